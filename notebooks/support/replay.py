"""A session replayed as a live system would see it: warnings from the past alone."""

import numpy as np
import pandas as pd
from scipy.special import expit

# Closest together near a half, where the scores of a network that stopped early lie.
LOG_ODDS = np.append(np.geomspace(7, 0.01, 56), np.linspace(0, -1, 4))
THRESHOLDS = np.append(1.01, expit(LOG_ODDS))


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
