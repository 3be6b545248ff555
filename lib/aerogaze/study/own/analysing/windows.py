"""Measures of a window of time. A whole trial is one window.

A window has a `recording`, an `onset` and an `offset`, and windows are numbered from 0.
"""

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.gaze.dwells import LONGEST_HOLE_S
from aerogaze.gaze.runs import spread_runs
from aerogaze.study.own.loading.measured import Measured
from aerogaze.study.own.loading.trials import moments

# Past these, the rarer ones are no features: there would be more of them than windows.
MOST_SHARES, MOST_TRANSITIONS = 200, 400


def tile(spans: pd.DataFrame, length: float, hop: float) -> pd.DataFrame:
    """Each span's row, once for each window in it. A span that is too short is one window."""
    counts = (1 + (spans["offset"] - spans["onset"] - length + 1e-6) // hop).clip(lower=1)
    windows = spans.loc[spans.index.repeat(counts.astype(int))]
    onset = windows["onset"] + hop * windows.groupby(level=0).cumcount()
    windows = windows.assign(onset=onset).reset_index(drop=True)
    return windows.assign(offset=windows["offset"].clip(upper=windows["onset"] + length))


def within(data: Measured, events: pd.DataFrame, windows: pd.DataFrame) -> pd.DataFrame:
    """Each of these events, once for each `window` that holds all of it."""
    onsets = moments(data.trials, events, "onset")
    order = onsets.argsort(kind="stable")
    edges = [moments(data.trials, windows, edge) for edge in ("onset", "offset")]
    rows, window = spread_runs(*np.searchsorted(onsets[order], edges))
    found = events.iloc[order[rows]].assign(window=window).reset_index(drop=True)
    return found[found["offset"] <= windows["offset"].to_numpy()[window] + 1e-6]


def event_measures(data: Measured, windows: pd.DataFrame) -> pd.DataFrame:
    """Means over each window's events. Only the spread depends on a window's length.

    A window's end may have cut its last fixation, so only those with a successor are timed.
    """
    events = within(data, data.events, windows)
    fixations = events[events["kind"] == "fixation"]
    unit = "" if data.events["x"].notna().any() else "_px"
    x, y = f"x{unit}", f"y{unit}"
    step = -fixations.groupby("window")[["onset", x, y]].diff(-1)
    is_joined = step["onset"] - fixations["duration"] <= LONGEST_HOLE_S
    saccades = events[events["kind"] == "saccade"]
    each = {
        "fixation_interval": step["onset"].where(is_joined),
        "fixation_mean": fixations["duration"].where(step["onset"].notna()),
        f"fixation_distance{unit}": ((step[x] ** 2 + step[y] ** 2) ** 0.5).where(is_joined),
        "saccade_length_mean": saccades["amplitude"],
        "saccade_speed_mean": saccades["amplitude"] / saccades["duration"],
        "pupil_mean": fixations["pupil"],
    }
    found = pd.DataFrame(each).groupby(events["window"]).mean().reindex(windows.index)
    variance = fixations.groupby("window")[[x, y]].var().sum(axis=1, min_count=2)
    found[f"fixation_spread{unit}"] = variance**0.5

    blinks = events.loc[events["kind"] == "blink", "window"].value_counts()
    seconds = (windows["offset"] - windows["onset"]) * (1 - windows.get("lost", 0))
    lists_blinks = windows["recording"].map(data.quality["blinks"]).notna()
    rate = 60 * blinks.reindex(windows.index, fill_value=0) / seconds
    found["blink_rate"] = rate.where(lists_blinks)
    return found.replace(np.inf, np.nan).dropna(axis=1, how="all")


def features(data: Measured, windows: pd.DataFrame) -> pd.DataFrame:
    """What a classifier reads of each window that holds a fixation."""
    parts = [event_measures(data, windows)]
    if len(data.fixations):
        parts += _area_features(within(data, data.fixations, windows))
    found = pd.concat(parts, axis=1).sort_index()
    return found.dropna(how="all", subset=found.columns.difference(["blink_rate"]))


def _area_features(fixations: pd.DataFrame) -> list[pd.DataFrame]:
    """Each area's share of a window's fixation time, and each transition's of its saccades."""
    common = fixations["area"].value_counts().index[:MOST_SHARES]
    fixations = fixations.assign(area=fixations["area"].where(fixations["area"].isin(common), ""))
    before = fixations.groupby("window")["area"].shift()
    moves = (before + " → " + fixations["area"]).where(before != fixations["area"])
    moves = moves.where(moves.isin(moves.value_counts().index[:MOST_TRANSITIONS]))
    counts = moves.groupby([fixations["window"], moves]).size().unstack(fill_value=0)
    steps = before.groupby(fixations["window"]).count()
    transitions = counts.reindex(steps.index, fill_value=0).div(steps, axis=0)
    shares = gaze.dwell_shares(fixations, "window")
    return [shares.add_prefix("share_"), transitions.add_prefix("transition_")]
