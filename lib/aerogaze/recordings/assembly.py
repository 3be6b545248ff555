"""The steps that every reader shares, from a table's columns to recordings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings.cells import PER_SECOND
from aerogaze.recordings.frames import frame_of
from aerogaze.recordings.recording import InputError, Recording

SIDES = ("left", "right")
NOT_A_POSITION = 1e6  # trackers write numbers this large for a lost eye
CODES = (9999, 32767, 32768, 65535, 99999, 999999)  # and these, with either sign
SAMPLE_STEP_S = (0.0004, 0.15)  # narrower than the factor between two units, so only one fits
PAUSE_S = (60, 1800)  # a hole between these is a pause unless it dwarfs the samples
FEWEST_ON_A_CLOCK = 20


def eye(x: pd.Series, y: pd.Series, pupil: Any = np.nan, lost: Any = False) -> pd.DataFrame:
    """Columns x, y and pupil. Gaze is NaN where it is `lost`, and each where it is no measure."""
    values = np.empty((3, len(x)))
    values[0], values[1], values[2] = x, y, pupil
    size = np.maximum(*np.abs(values[:2]))
    unseen, far = np.isnan(size) | np.asarray(lost), np.flatnonzero(size >= CODES[0])
    unseen[far] |= (size[far] >= NOT_A_POSITION) | np.isin(abs(values[:2, far]), CODES).any(axis=0)
    np.copyto(values[:2], np.nan, where=unseen)
    np.copyto(values[2], np.nan, where=(values[2] <= 0) | (values[2] >= NOT_A_POSITION))
    return pd.DataFrame(values.T, x.index, ["x", "y", "pupil"], copy=False)


def coded(x: pd.Series, y: pd.Series, pupil: pd.Series, centred: bool = False) -> np.ndarray:
    """Where a program wrote a code of its own choice, such as 0,0 or -1,-1, for a lost eye."""
    across, down, size = x.to_numpy(), y.to_numpy(), pupil.to_numpy()
    no_pupil = (size <= 0) & (size > 0).any()
    behind = np.maximum(across, down) <= (-999 if centred else 0)
    # A real eye is never twice at the very same place, as with minus the screen's size.
    odd = np.flatnonzero(no_pupil | behind)
    again = (np.diff(across[odd]) == 0) & (np.diff(down[odd]) == 0) & (np.diff(odd) == 1)
    codes = (across[odd] + 1j * down[odd])[1:][again & behind[odd][1:]]
    lost = np.zeros(len(x), bool)
    lost[odd] = (across[odd] == down[odd]) | np.isin(across[odd] + 1j * down[odd], codes)
    return lost


def mean_of(eyes: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """In each row and column, the mean of the eyes that have a value."""
    mean, *others = eyes.values()
    for other in others:
        mean, other = mean.align(other)
        mean = ((mean + other) / 2).fillna(mean).fillna(other)
    return mean


def within(time: pd.Series, spans: np.ndarray) -> np.ndarray:
    """Which times lie in one of the spans, which are rows of first and last time."""
    begun = np.searchsorted(np.sort(spans[:, 0]), time, side="right")
    return begun > np.searchsorted(np.sort(spans[:, 1]), time)


def some(values: Any) -> Any:
    """An even sample of the rows, enough to judge them by."""
    return values[:: 1 + len(values) // 10_000]


def judge_time_unit(time: pd.Series, notes: list[str]) -> str:
    """The only unit in which these times give an eye tracker's rate. Says so in `notes`."""
    steps = np.abs(np.diff(time))
    step = pd.Series(some(steps[steps > 0])).median()
    for unit, per_second in PER_SECOND.items():
        if SAMPLE_STEP_S[0] <= step / per_second <= SAMPLE_STEP_S[1]:
            notes.append(f"Time has no stated unit; from its step of {step:.4g} it is in {unit}.")
            return unit
    raise InputError(
        "The unit of time is not stated and cannot be told from its steps. Check that each row "
        f"is a sample, not a fixation, and give time_unit ({', '.join(PER_SECOND)}) in `columns`."
    )


def assemble(
    rows: pd.DataFrame,
    eyes: Mapping[str, pd.DataFrame],
    time_unit: str,
    notes: Sequence[str],
    /,
    combined: pd.DataFrame | None = None,
    marks: pd.DataFrame | None = None,
    **facts: Any,
) -> list[Recording]:
    """A recording for each `person`, `recording` and clock in `rows`, in seconds from its start.

    `rows` has `time`, in `time_unit` as in `marks`, and `blink` if the vendor marks them. Each
    of the `eyes` has some or all of these rows, and `combined` is the vendor's own gaze from them.
    `marks` has `text`, and may have the rows' labels and a `line` among them.
    `facts` are fields of Recording.
    """
    samples, apart = _combine(eyes, combined)
    clock, per_second = rows["time"].to_numpy(), PER_SECOND[time_unit]
    timed = np.isfinite(clock)
    if not timed.any():
        raise InputError("It holds no gaze samples. Export the raw samples, not only the events.")
    if not timed.all():
        first = rows.index[~timed][0]
        notes = [*notes, f"Rows with no time, first on line {first}, were left out."]
    recordings, marked = [], marks_by_label(marks)
    columns = {name: samples[name].to_numpy(copy=True) for name in samples}
    for label, person, own in labelled(rows, np.flatnonzero(timed)):
        ticking = clock[own]
        parts, said, tangled = _on_one_clock(ticking / per_second)
        for number, part in enumerate(parts, start=1):
            at, ticks = own[part], ticking[part]
            start, logged = ticks.min(), marked(label)
            if len(parts) > 1 and logged is not None:
                logged = _near(logged, start - per_second, ticks.max() + per_second, rows.index[at])
            time = (ticks - start) / per_second
            steps = np.diff(time)
            _refuse_rounded(time, steps, time_unit)
            if backward := (steps < 0).sum():
                order = time.argsort(kind="stable")
                at, time = at[order], time[order]
            whole = len(at) == len(rows) and at[0] == 0 and not backward
            part_of = {name: column if whole else column[at] for name, column in columns.items()}
            sorted_note = [f"Time steps backward {backward} times; sorted."] * bool(backward)
            recordings.append(
                Recording(
                    frame_of({"time": time, **part_of}),
                    name="/".join([*label.values(), *[str(number)] * (len(parts) > 1)]),
                    person=person,
                    time_restarts=tangled,
                    messages=messages_of(logged, start, per_second),
                    clock_start=float(start / per_second),
                    notes=(*notes, *said, *sorted_note),
                    each_eye={
                        name: _rows_of(one, samples.index[at], time) for name, one in apart.items()
                    },
                    blinks=_marked(time, rows["blink"].to_numpy()[at]) if "blink" in rows else None,
                    **facts,
                )
            )
    return recordings


def marks_by_label(marks: pd.DataFrame | None) -> Callable[[Mapping[str, str]], Any]:
    """A function that gives the marks of the recording with these labels."""

    @cache
    def groups(*names: str) -> dict[tuple, pd.DataFrame]:
        return {key: own for key, own in marks.groupby(list(names))}  # type: ignore[union-attr]  # noqa: C416

    def marked(label: Mapping[str, str]) -> pd.DataFrame | None:
        names = [name for name in label if marks is not None and name in marks]
        return groups(*names).get(tuple(label[name] for name in names)) if names else marks

    return marked


def messages_of(marks: Any, start: float, per_second: int) -> tuple[tuple[float, str], ...]:
    """Marks as seconds from `start`, with their texts."""
    pairs = () if marks is None else zip(marks["time"], marks["text"], strict=True)
    return tuple((float(t - start) / per_second, text) for t, text in pairs if text and t == t)


def _near(marks: pd.DataFrame, first: float, last: float, lines: pd.Index) -> pd.DataFrame:
    """Where a clock restarts, a mark's time fits several recordings, but its line only one."""
    line = marks.get("line", pd.Series(lines.min(), marks.index))
    among = line.between(lines.min() - FEWEST_ON_A_CLOCK, lines.max() + FEWEST_ON_A_CLOCK)
    return marks[marks["time"].between(first, last) & among]


def _combine(
    eyes: Mapping[str, pd.DataFrame], combined: pd.DataFrame | None
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The samples, and the eyes apart if two of them have something of their own."""
    samples, gaze, own_gaze = mean_of(eyes), ["x", "y"], True
    if combined is not None:
        # Glasses correct their combined gaze for parallax, so an eye's own is no part of it.
        astray = some((samples[gaze] - combined[gaze]).dropna()).abs().max(axis=1).median()
        own_gaze = astray <= 0.002 * combined[gaze].abs().max().min()
        own_gaze &= all(one["x"].notna().any() for one in eyes.values())
        has_pupil = combined["pupil"].notna().any()
        samples = combined if has_pupil else combined.assign(pupil=samples["pupil"])
    seen = samples["x"].notna()
    samples = samples.assign(pupil=np.where(seen, samples["pupil"], np.nan))
    if len(eyes) == 1:
        return samples, {}
    apart = {
        name: one.where(seen & one["x"].notna(), axis=0)
        if own_gaze
        else one.assign(x=np.nan, y=np.nan).where(seen, axis=0)
        for name, one in eyes.items()
    }
    return samples, apart if all(one.notna().any(axis=None) for one in apart.values()) else {}


def _rows_of(one: pd.DataFrame, lines: pd.Index, time: np.ndarray) -> pd.DataFrame:
    """An eye's rows among these lines, with their times."""
    at = one.index.get_indexer(lines)
    columns = {name: one[name].to_numpy()[at[at >= 0]] for name in one}
    return frame_of({"time": time[at >= 0]} | columns)


def labelled(
    rows: pd.DataFrame, at: np.ndarray
) -> Iterator[tuple[dict[str, str], str, np.ndarray]]:
    """The labels that set each group of these rows apart, its person, and its row numbers."""
    codes, names = {}, {}
    for role in ("person", "recording"):
        if role in rows and (rows[role] != "").any():
            typed = rows[role].take(at).astype("category").cat
            # A spreadsheet's merged cells leave a label on its first row only.
            blank = (typed.categories == "")[typed.codes]
            above = np.maximum.accumulate(np.where(blank, 0, np.arange(len(at))))
            codes[role], names[role] = typed.codes.to_numpy()[above], list(typed.categories)
    varying = [role for role, own in codes.items() if (own != own[0]).any()]
    groups: Any = (
        pd.DataFrame(codes).groupby(varying).indices.values() if varying else [slice(None)]
    )
    for group in sorted(groups, key=lambda group: at[group][0]):
        first = {role: str(names[role][own[group][0]]) for role, own in codes.items()}
        yield {role: first[role] for role in varying}, first.get("person", ""), at[group]


def _on_one_clock(time: np.ndarray) -> tuple[list[Any], list[str], bool]:
    """The rows between the clock's restarts and leaps, notes, and whether no such parts exist."""

    def parts(rows: np.ndarray) -> list[np.ndarray]:
        times = time[rows]
        steps = np.diff(times)
        longest = np.clip(10 * steps[(steps > 0) & (steps < 1)].sum(), *PAUSE_S)
        anew = (steps < -1) | ((steps < -0.2) & (times[1:] < times[0] + 0.05))
        return np.split(rows, 1 + np.flatnonzero(anew | (steps > longest)))

    steps = np.diff(time)
    if not steps.size or (steps.min() >= -0.2 and steps.max() <= PAUSE_S[0]):
        return [slice(None)], [], False
    rows = np.arange(len(time))[:: -1 if np.median(steps) < 0 else 1]
    kept = [part for part in parts(rows) if len(part) >= FEWEST_ON_A_CLOCK]
    strays = len(time) - sum(map(len, kept))
    if strays > len(time) / 10:
        return [slice(None)], [], bool(steps.min() < -1)
    kept = parts(np.concatenate(kept))
    notes = [f"{strays} rows are on another clock than their neighbours, and were left out."]
    split = [f"The clock restarts or leaps, so this is one of {len(kept)} separate recordings."]
    return kept, notes * bool(strays) + split * (len(kept) > 1), False


def _refuse_rounded(time: np.ndarray, steps: np.ndarray, unit: str) -> None:
    coarse = (
        (steps == 0).mean() > 0.75 and not ((steps > 0) & (steps < 0.5)).any() if steps.size else 0
    )
    if len(time) > 20 and (coarse or time.max() < len(time) / 20_000):
        raise InputError(
            f"Time hardly advances: {len(time)} samples at {len(np.unique(time))} times, in "
            f"{time.max():.3g} s. Its unit is not {unit}, or a spreadsheet has rounded it; use the "
            "tracker's own export."
        )


def _marked(time: np.ndarray, marks: np.ndarray) -> tuple[tuple[float, float], ...]:
    """From the first sample of each run of marks to one step after its last."""
    edges = np.flatnonzero(np.diff(marks, prepend=0, append=0))
    step = np.median(np.diff(time[:1000])) if len(time) > 1 else 0
    onsets, offsets = time[edges[::2]], time[edges[1::2] - 1] + step
    return tuple(zip(onsets.tolist(), offsets.tolist(), strict=True))
