"""The steps that every reader shares, from a table's columns to recordings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings.labels import Marks, labels_of, messages_of, split_recordings
from aerogaze.recordings.log import EXCLUDED, ReadLog
from aerogaze.recordings.names import PER_SECOND
from aerogaze.recordings.recording import CENTRED, ORIGINS, InputError, Recording
from aerogaze.recordings.tables import is_excluded

SIDES = ("left", "right")
NOT_A_POSITION = 1e6  # trackers write numbers this large for a lost eye
CODES = (9999, 32767, 32768, 65535, 99999, 999999)  # and these, with either sign
SAMPLE_INTERVAL_S = (0.0004, 0.15)  # narrower than the factor between two units, so only one fits
PAUSE_S = (60, 1800)  # a hole between these is a pause unless it dwarfs the samples
FEWEST_ON_A_CLOCK = 20


def eye(x: pd.Series, y: pd.Series, pupil: Any = np.nan, lost: Any = False) -> pd.DataFrame:
    """Columns x, y and pupil. Gaze is NaN where it is `lost`, and each where it is no measure."""
    values = np.empty((3, len(x)))
    values[0], values[1], values[2] = x, y, pupil
    size = np.maximum(*np.abs(values[:2]))
    unseen = np.isnan(size) | np.asarray(lost)
    far = np.flatnonzero(size >= CODES[0])
    unseen[far] |= (size[far] >= NOT_A_POSITION) | np.isin(abs(values[:2, far]), CODES).any(axis=0)
    np.copyto(values[:2], np.nan, where=unseen)
    np.copyto(values[2], np.nan, where=(values[2] <= 0) | (values[2] >= NOT_A_POSITION))
    return pd.DataFrame(values.T, x.index, ["x", "y", "pupil"], copy=False)


def eye_of(rows: pd.DataFrame, side: str, lost: Any = False) -> pd.DataFrame:
    """The `eye` whose columns end in this side."""
    return eye(rows[f"x_{side}"], rows[f"y_{side}"], rows[f"pupil_{side}"], lost)


def is_loss_code(x: pd.Series, y: pd.Series, pupil: pd.Series, centred: bool = False) -> np.ndarray:
    """Where a program wrote a code of its own choice, such as 0,0 or -1,-1, for a lost eye."""
    size = pupil.to_numpy()
    no_pupil = (size <= 0) & (size > 0).any()
    is_negative = np.maximum(x.to_numpy(), y.to_numpy()) <= (-999 if centred else 0)
    suspects = np.flatnonzero(no_pupil | is_negative)
    point = x.to_numpy()[suspects] + 1j * y.to_numpy()[suspects]
    # A real eye is never twice at the very same place, as with minus the screen's size.
    is_repeat = (np.diff(point) == 0) & (np.diff(suspects) == 1)
    codes = point[1:][is_repeat & is_negative[suspects][1:]]
    lost = np.zeros(len(x), bool)
    lost[suspects] = (x.to_numpy()[suspects] == y.to_numpy()[suspects]) | np.isin(point, codes)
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


def subsample(values: Any) -> Any:
    """An even sample of the rows, enough to judge them by."""
    return values[:: 1 + len(values) // 10_000]


def judge_time_unit(time: pd.Series, notes: list[str]) -> str:
    """The only unit in which these times give an eye tracker's rate. Says so in `notes`."""
    intervals = np.abs(np.diff(time))
    interval = pd.Series(subsample(intervals[intervals > 0])).median()
    for unit in ("s", "ms", "us", "ns"):
        if SAMPLE_INTERVAL_S[0] <= interval / PER_SECOND[unit] <= SAMPLE_INTERVAL_S[1]:
            notes.append(
                f"Time has no stated unit; from its step of {interval:.4g} it is in {unit}."
            )
            return unit
    raise InputError(
        "The unit of time is not stated and cannot be told from its steps. Check that each row "
        "is a sample, not a fixation, and give time_unit (s, ms, us, ns) in `columns`."
    )


def usual_origin(positions: pd.DataFrame, unit: str) -> str:
    """For an `x` and a `y` whose origin nobody has stated, unless they cannot be from there."""
    origin = ORIGINS[unit][0]
    if origin not in CENTRED and (positions[["x", "y"]].dropna() < 0).mean().max() > 0.25:
        raise InputError(
            "Much of the gaze is negative, so it may not be measured from the top left. "
            f"Give origin ({', '.join(ORIGINS[unit])}) in `columns`."
        )
    return origin


def assemble(
    rows: pd.DataFrame,
    eyes: Mapping[str, pd.DataFrame],
    time_unit: str,
    log: ReadLog,
    /,
    *,
    combined: pd.DataFrame | None = None,
    marks: pd.DataFrame | None = None,
    **facts: Any,
) -> list[Recording]:
    """A recording for each person, recording, trial and clock in `rows`, in seconds from its start.

    `rows` has `time`, any labels, and `blink` if the vendor marks them. The `time_unit`, which is
    that of `marks` too, is judged if it is "". Each of the `eyes` has some or all of these rows,
    and `combined` is the vendor's own gaze from them. `facts` are fields of Recording.
    """
    samples, apart = _combine(eyes, combined)
    clock = rows["time"].to_numpy()
    timed = np.isfinite(clock)
    if not timed.any():
        raise InputError("It holds no gaze samples. Export the raw samples, not only the events.")
    log.count(rows.index[~timed], "no time")
    time_unit = time_unit or judge_time_unit(rows["time"], log.notes)
    per_second = PER_SECOND[time_unit]
    excluded = is_excluded(rows)
    recordings = []
    marked = Marks(marks)
    columns = {name: samples[name].to_numpy(copy=True) for name in samples}
    for label, own in split_recordings(rows, np.flatnonzero(timed), clock, clock):
        parts, strays, tangled = _on_one_clock(clock[own] / per_second)
        log.count(rows.index[own[strays]], "on another clock than its neighbours")
        for number, part in enumerate(parts, start=1):
            at = own[part]
            start = clock[at].min()
            logged = marked.of(label)
            names = list(label.values())
            notes = []
            if len(parts) > 1:
                logged = _near(logged, start - per_second, clock[at].max() + per_second, rows, at)
                names.append(str(number))
                notes.append(f"The clock restarts or leaps, so this is one of {len(parts)} parts.")
            # Time counts from the first sample even if that is excluded, as a sheet's times do.
            log.count(rows.index[at[excluded[at]]], EXCLUDED)
            at = at[~excluded[at]]
            if not at.size:
                continue
            time = (clock[at] - start) / per_second
            intervals = np.diff(time)
            _refuse_rounded(time, intervals, time_unit)
            if backward := (intervals < 0).sum():
                order = time.argsort(kind="stable")
                at, time = at[order], time[order]
                notes.append(f"Time steps backward {backward} times; sorted.")
            whole = len(at) == len(rows) and at[0] == 0 and not backward
            part_of = {name: column if whole else column[at] for name, column in columns.items()}
            recordings.append(
                Recording(
                    pd.DataFrame({"time": time, **part_of}, copy=False),
                    name="/".join(names),
                    time_restarts=tangled,
                    clock_start=float(start / per_second),
                    notes=tuple(notes),
                    each_eye={
                        name: _rows_of(one, samples.index[at], time) for name, one in apart.items()
                    },
                    blinks=_marked(time, rows["blink"].to_numpy()[at]) if "blink" in rows else None,
                    rows=len(at),
                    log=log,
                    **labels_of(rows, at, time, messages_of(logged, start, per_second)),
                    **facts,
                )
            )
    return recordings


def _near(marks: Any, first: float, last: float, rows: pd.DataFrame, at: np.ndarray) -> Any:
    """Where a clock restarts, a mark's time fits several recordings, but its line only one."""
    if marks is None:
        return None
    lines = rows.index[at]
    line = marks.get("line", pd.Series(lines.min(), marks.index))
    among = line.between(lines.min() - FEWEST_ON_A_CLOCK, lines.max() + FEWEST_ON_A_CLOCK)
    return marks[marks["time"].between(first, last) & among]


def _combine(
    eyes: Mapping[str, pd.DataFrame], combined: pd.DataFrame | None
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The samples, and the eyes apart if two of them have something of their own."""
    samples = mean_of(eyes)
    gaze = ["x", "y"]
    own_gaze = True
    if combined is not None:
        # Glasses correct their combined gaze for parallax, so an eye's own is no part of it.
        astray = subsample((samples[gaze] - combined[gaze]).dropna()).abs().max(axis=1).median()
        own_gaze = astray <= 0.002 * combined[gaze].abs().max().min()
        own_gaze &= all(one["x"].notna().any() for one in eyes.values())
        has_pupil = combined["pupil"].notna().any()
        samples = combined if has_pupil else combined.assign(pupil=samples["pupil"])
    seen = samples["x"].notna()
    samples = samples.assign(pupil=np.where(seen, samples["pupil"], np.nan))
    if len(eyes) == 1:
        return samples, {}
    apart = {}
    for name, one in eyes.items():
        if own_gaze:
            apart[name] = one.where(seen & one["x"].notna(), axis=0)
        else:
            apart[name] = one.assign(x=np.nan, y=np.nan).where(seen, axis=0)
    return samples, apart if all(one.notna().any(axis=None) for one in apart.values()) else {}


def _rows_of(one: pd.DataFrame, lines: pd.Index, time: np.ndarray) -> pd.DataFrame:
    """An eye's rows among these lines, with their times."""
    at = one.index.get_indexer(lines)
    columns = {name: one[name].to_numpy()[at[at >= 0]] for name in one}
    return pd.DataFrame({"time": time[at >= 0]} | columns, copy=False)


def _on_one_clock(time: np.ndarray) -> tuple[list[Any], Any, bool]:
    """The rows between the clock's restarts and leaps, the stray rows, and if there is no order."""

    def parts(rows: np.ndarray) -> list[np.ndarray]:
        times = time[rows]
        intervals = np.diff(times)
        longest = np.clip(10 * intervals[(intervals > 0) & (intervals < 1)].sum(), *PAUSE_S)
        anew = (intervals < -1) | ((intervals < -0.2) & (times[1:] < times[0] + 0.05))
        return np.split(rows, 1 + np.flatnonzero(anew | (intervals > longest)))

    intervals = np.diff(time)
    if not intervals.size or (intervals.min() >= -0.2 and intervals.max() <= PAUSE_S[0]):
        return [slice(None)], [], False
    rows = np.arange(len(time))[:: -1 if np.median(intervals) < 0 else 1]
    kept = [part for part in parts(rows) if len(part) >= FEWEST_ON_A_CLOCK]
    if sum(map(len, kept)) < 0.9 * len(time):
        return [slice(None)], [], bool(intervals.min() < -1)
    on_a_clock = np.concatenate(kept)
    return parts(on_a_clock), np.setdiff1d(rows, on_a_clock, assume_unique=True), False


def _refuse_rounded(time: np.ndarray, intervals: np.ndarray, unit: str) -> None:
    if len(time) <= 20:
        return
    has_short_intervals = ((intervals > 0) & (intervals < 0.5)).any()
    is_coarse = (intervals == 0).mean() > 0.75 and not has_short_intervals
    if is_coarse or time.max() < len(time) / 20_000:
        raise InputError(
            f"Time hardly advances: {len(time)} samples at {len(np.unique(time))} times, in "
            f"{time.max():.3g} s. Its unit is not {unit}, or a spreadsheet has rounded it; use the "
            "tracker's own export."
        )


def _marked(time: np.ndarray, marks: np.ndarray) -> tuple[tuple[float, float], ...]:
    """From the first sample of each run of marks to one step after its last."""
    edges = np.flatnonzero(np.diff(marks, prepend=0, append=0))
    interval = np.median(np.diff(time[:1000])) if len(time) > 1 else 0
    onsets, offsets = time[edges[::2]], time[edges[1::2] - 1] + interval
    return tuple(zip(onsets.tolist(), offsets.tolist(), strict=True))
