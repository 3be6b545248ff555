"""A session replayed as a live system would see it: warnings from the past alone."""

import numpy as np
import pandas as pd

from aerogaze.evaluation.intervals import Estimate, resampled_counts, summarise

THRESHOLDS = np.append(1.01, 1 / (1 + np.exp(-np.linspace(7, -1, 49))))


def raise_warnings(times: np.ndarray, alarming: np.ndarray, horizon: float) -> np.ndarray:
    """When warnings begin. One stays on for `horizon` seconds, and no other begins meanwhile.

    >>> raise_warnings(np.array([4, 8, 12, 16]), np.array([True, True, False, True]), horizon=10)
    array([ 4., 16.])
    """
    begun: list[float] = []
    for time in times[alarming].tolist():
        if not begun or time >= begun[-1] + horizon:
            begun.append(time)
    return np.array(begun, float)


def replay(predictions: pd.DataFrame, onsets: pd.DataFrame, horizon: float) -> pd.DataFrame:
    """For each person and threshold: `events`, those `caught`, `false_alarms` and `hours`.

    A prediction is known at its `end`. An event is caught if it begins while a warning is on; a
    warning during which none begins is a false alarm.
    """
    rows = []
    for person, own in predictions.sort_values("end").groupby("person"):
        times, score = own["end"].to_numpy(), own["score"].to_numpy()
        events = np.sort(onsets.loc[onsets["person"] == person, "onset"].to_numpy())
        for threshold in THRESHOLDS:
            begun = raise_warnings(times, score > threshold, horizon)
            inside = np.diff(np.searchsorted(events, [begun, begun + horizon], "right"), axis=0)
            counts = (events.size, inside.sum(), (inside == 0).sum(), times[-1] / 3600)
            rows.append((person, threshold, *counts))
    columns = ["person", "threshold", "events", "caught", "false_alarms", "hours"]
    return pd.DataFrame(rows, columns=columns)


def mistimed(predictions: pd.DataFrame) -> pd.DataFrame:
    """Chance for a warning: each person's own scores, moved by a third of the session."""
    ordered = predictions.sort_values("end").reset_index(drop=True)
    moved = ordered.groupby("person")["score"].transform(lambda s: np.roll(s, len(s) // 3))
    return ordered.assign(score=moved)


def catch_curve(counts: pd.DataFrame) -> pd.DataFrame:
    """The share `caught` against `false_per_hour`, from the strictest threshold down."""
    total = counts.drop(columns="person").groupby("threshold", sort=False).sum()
    caught, false = total["caught"] / total["events"], total["false_alarms"] / total["hours"]
    return pd.DataFrame({"caught": caught, "false_per_hour": false})


def caught_at(
    counts: pd.DataFrame, false_per_hour: float, seed: int, less: pd.DataFrame | None = None
) -> Estimate:
    """The curve's height at a rate of false alarms, or its lead there over the curve of `less`."""
    drawn = resampled_counts(counts["person"].nunique(), seed)

    def heights(table: pd.DataFrame) -> np.ndarray:
        events, caught, false, hours = (
            drawn @ table[name].to_numpy().reshape(-1, THRESHOLDS.size)
            for name in ("events", "caught", "false_alarms", "hours")
        )
        curves = zip(np.maximum.accumulate(false / hours, axis=1), caught / events, strict=True)
        return np.array([np.interp(false_per_hour, *curve) for curve in curves])

    return summarise(heights(counts) - (0 if less is None else heights(less)), drawn.shape[1])
