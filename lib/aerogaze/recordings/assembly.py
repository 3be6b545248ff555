"""The steps that every reader shares, from a table's columns to recordings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings.recording import InputError, Recording

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SIDES = ("left", "right")
NOT_A_POSITION = 1e6  # trackers write numbers this large for a lost eye
SAMPLE_STEP_S = (0.0004, 0.15)  # narrower than the factor between two units, so only one fits


def eye(
    x: pd.Series, y: pd.Series, pupil: pd.Series | float = np.nan, lost: pd.Series | bool = False
) -> pd.DataFrame:
    """Columns x, y and pupil. Gaze is NaN where it is `lost`, and each where it is no measure."""
    valid = (x.abs() < NOT_A_POSITION) & (y.abs() < NOT_A_POSITION) & np.logical_not(lost)
    size = np.where((pupil > 0) & (pupil < NOT_A_POSITION), pupil, np.nan)
    return pd.DataFrame({"x": x.where(valid), "y": y.where(valid), "pupil": size}, dtype=float)


def mean_of(eyes: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """In each row and column, the mean of the eyes that have a value."""
    first, *others = eyes.values()
    total, count = first.fillna(0), first.notna() * 1
    for other in others:
        total = total.add(other.fillna(0), fill_value=0)
        count = count.add(other.notna() * 1, fill_value=0)
    return total / count


def within(time: pd.Series, spans: np.ndarray) -> np.ndarray:
    """Which times lie in one of the spans, which are rows of first and last time."""
    begun = np.searchsorted(np.sort(spans[:, 0]), time, side="right")
    return begun > np.searchsorted(np.sort(spans[:, 1]), time)


def nearest_pupil(time: pd.Series, measured: pd.DataFrame, reach: float) -> pd.Series:
    """For each gaze time, the nearest `pupil` of a table that has its own `time`."""
    sizes = measured.dropna(subset="time").astype({"time": float}).groupby("time")["pupil"].mean()
    if sizes.empty:
        return time * np.nan
    nearest = sizes.reindex(time.astype(float), method="nearest", tolerance=reach)
    return nearest.set_axis(time.index)


def judge_time_unit(time: pd.Series, notes: list[str]) -> str:
    """The only unit in which these times give an eye tracker's rate. Says so in `notes`."""
    steps = time.dropna().diff().abs()
    step = steps[steps > 0].median()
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
    messages: Sequence[tuple[float, str]] = (),
    **facts: Any,
) -> list[Recording]:
    """One recording for each `person` and `recording` in `rows`, in seconds from its start.

    `rows` has `time`, in `time_unit` as in `messages`, and `blink` if the vendor marks them. Each
    of the `eyes` has some or all of these rows, and `combined` is the vendor's own gaze from them.
    `facts` are fields of Recording.
    """
    samples, apart = _combine(eyes, combined)
    samples = samples.assign(time=rows["time"])
    timed = np.isfinite(rows["time"])
    if not timed.any():
        raise InputError("It holds no gaze samples. Export the raw samples, not only the events.")
    if not timed.all():
        notes = [*notes, f"Rows with no time, first on line {timed.idxmin()}, were left out."]
        samples, rows = samples[timed], rows[timed]
    labels = [name for name in ("person", "recording") if name in rows and (rows[name] != "").any()]
    # A spreadsheet's merged cells leave a label on its first row only.
    named = rows[labels].replace("", np.nan).ffill().fillna("")
    varying = [name for name in labels if named[name].nunique() > 1]
    parts = samples.groupby([named[name] for name in varying], sort=False) if varying else None
    recordings = []
    for label, part in parts or [((), samples)]:
        start = part["time"].min()
        time = (part["time"].to_numpy() - start) / PER_SECOND[time_unit]
        if len(time) > 20 and time.max() < len(time) / 20_000:
            raise InputError(
                f"Time hardly advances: {len(time)} samples in {time.max():.3g} s. Its unit is "
                f"not {time_unit}, or a spreadsheet has rounded it; use the tracker's own export."
            )
        steps = np.diff(time)
        backward = [f"Time steps backward {n} times; sorted."] if (n := (steps < 0).sum()) else []
        ordered = part.assign(time=time)[["time", "x", "y", "pupil"]]
        ordered = ordered.sort_values("time", kind="stable")
        recordings.append(
            Recording(
                ordered.reset_index(drop=True),
                each_eye={
                    name: ordered[["time"]].join(one, how="inner").reset_index(drop=True)
                    for name, one in apart.items()
                },
                blinks=_marked(ordered["time"], rows["blink"]) if "blink" in rows else None,
                name="/".join(map(str, label)),
                person=str(named.at[part.index[0], "person"]) if "person" in labels else "",
                time_restarts=bool((steps < -1).any()),
                messages=tuple((float(t - start) / PER_SECOND[time_unit], m) for t, m in messages),
                notes=(*notes, *backward),
                **facts,
            )
        )
    return recordings


def _combine(
    eyes: Mapping[str, pd.DataFrame], combined: pd.DataFrame | None
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The samples, and the eyes apart if two of them have something of their own."""
    samples, gaze = mean_of(eyes), ["x", "y"]
    own_gaze = True
    if combined is not None:
        # Glasses correct their combined gaze for parallax, so an eye's own is no part of it.
        astray = (samples[gaze] - combined[gaze]).abs().mean(axis=1).dropna()
        own_gaze = len(astray) > 0 and astray.median() <= 0.003 * combined[gaze].abs().max().min()
        own_gaze &= all(one["x"].notna().any() for one in eyes.values())
        pupil = combined["pupil"] if combined["pupil"].notna().any() else samples["pupil"]
        samples = combined.assign(pupil=pupil)
    seen = samples["x"].notna()
    samples["pupil"] = samples["pupil"].where(seen)
    apart = {
        name: one.where(seen & one["x"].notna(), axis=0)
        if own_gaze
        else one.assign(x=np.nan, y=np.nan).where(seen, axis=0)
        for name, one in eyes.items()
    }
    return samples, apart if sum(one.notna().any(axis=None) for one in apart.values()) > 1 else {}


def _marked(time: pd.Series, marks: pd.Series) -> tuple[tuple[float, float], ...]:
    """From the first sample of each run of marks to one step after its last."""
    edges = np.flatnonzero(np.diff(marks.loc[time.index].to_numpy(bool), prepend=0, append=0))
    at = time.to_numpy()
    step = np.median(np.diff(at)) if len(at) > 1 else 0
    return tuple(zip(at[edges[::2]].tolist(), (at[edges[1::2] - 1] + step).tolist(), strict=True))
