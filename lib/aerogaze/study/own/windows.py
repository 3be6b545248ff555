"""The classifiers' windows, which suit the trials' lengths and need only fixations."""

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.gaze.features import event_features, events_within
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.own.trials import LEAST_FILLED, fitting_seconds

LONGEST_WINDOW_S = 25.0  # the span of Jin et al.'s six windows
# Past these, the rarer ones are no features: there would be more of them than windows.
MOST_SHARES, MOST_TRANSITIONS = 200, 400


def window_seconds(data: Measured) -> float:
    """The length of a classifier's window: the study's `window`, or what its trials allow."""
    return data.study.choices.window or fitting_seconds(data.trials, LONGEST_WINDOW_S)


def tile(spans: pd.DataFrame, length: float, hop: float) -> pd.DataFrame:
    """Each span's row, once for the `start` and `end` of each window between onset and offset."""
    seconds = spans["offset"] - spans["onset"]
    counts = (1 + (seconds - length + 1e-6) // hop).clip(lower=1)
    counts = counts.where(seconds >= LEAST_FILLED * length, 0).astype(int)
    windows = spans.loc[spans.index.repeat(counts)]
    start = windows["onset"] + hop * windows.groupby(level=0).cumcount()
    windows = windows.assign(start=start).reset_index(drop=True)
    return windows.assign(end=(windows["start"] + length).clip(upper=windows["offset"]))


def describe(data: Measured, windows: pd.DataFrame) -> pd.DataFrame:
    """The features of each window that holds a fixation, from the events wholly within it."""
    # Laid end to end, the recordings share one clock.
    ends = data.trials.groupby("recording")["offset"].max()
    begins = data.trials.groupby("recording")["onset"].min()
    shifts = (ends - begins + 1).cumsum() - ends

    def moved(table: pd.DataFrame, *times: str) -> pd.DataFrame:
        shift = table["recording"].map(shifts)
        return table.assign(**{time: table[time] + shift for time in times})

    def within(table: pd.DataFrame) -> pd.DataFrame:
        return events_within(moved(table, "onset", "offset").sort_values("onset"), windows)

    windows = moved(windows, "start", "end")
    has_samples = data.quality["rate_hz"].notna().all()
    events = within(data.events if has_samples else data.events.query("kind == 'fixation'"))
    if not (events["kind"] == "fixation").any():
        raise Skip(f"no window of {window_seconds(data):.3g} s fits a trial and holds a fixation")
    parts = [event_features(events, windows)]
    if has_samples and len(data.windows) and data.quality["pupil_unit"].nunique() == 1:
        pupils = within(data.windows.rename(columns={"start": "onset", "end": "offset"}))
        parts.append(pupils.groupby("window")[["pupil_mean"]].mean())
    if len(data.fixations):
        parts += _area_features(within(data.fixations))
    features = pd.concat(parts, axis=1).loc[parts[0].index]
    return features.replace([np.inf, -np.inf], np.nan).dropna(axis=1, how="all")


def _area_features(fixations: pd.DataFrame) -> list[pd.DataFrame]:
    """Each area's share of a window's fixation time, and each transition's share of all."""
    common = fixations["area"].value_counts().index[:MOST_SHARES]
    fixations = fixations.assign(area=fixations["area"].where(fixations["area"].isin(common), ""))
    before = fixations.groupby("window")["area"].shift()
    moves = (before + " → " + fixations["area"]).where(before != fixations["area"])
    moves = moves.where(moves.isin(moves.value_counts().index[:MOST_TRANSITIONS]))
    counts = moves.groupby([fixations["window"], moves]).size().unstack(fill_value=0)
    transitions = counts.div(counts.sum(axis=1), axis=0)
    shares = gaze.dwell_shares(fixations, "window")
    return [shares.add_prefix("share_"), transitions.add_prefix("transition_")]
