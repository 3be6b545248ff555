"""From labelled windows to the sequences that the classifiers read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aerogaze.gaze.features import FEATURES

MOST_SDS = 3.0  # so that one wild window cannot outweigh its neighbours


@dataclass(frozen=True)
class Sequences:
    """`values` is [sequence, step, feature], and `index` has a row about each sequence."""

    values: np.ndarray
    index: pd.DataFrame
    features: tuple[str, ...]


def label_windows(windows: pd.DataFrame, onsets: ArrayLike, horizon: float = 0) -> np.ndarray:
    """Whether each window, moved `horizon` seconds later, holds one of the onsets."""
    edges = windows[["start", "end"]].to_numpy().T + horizon
    before, until = np.searchsorted(np.sort(np.asarray(onsets, float)), edges)
    return until > before


def make_sequences(
    windows: pd.DataFrame, steps: int = 6, features: Sequence[str] = FEATURES
) -> Sequences:
    """Every run of `steps` consecutive windows of one `recording` that holds any gaze at all.

    A sequence takes its last window's other columns, its `label` among them. Its `start` and `end`
    span every sample that it was made from. No sequence reaches across a missing window. One
    in which the eyes were mostly shut or lost is kept, since that is evidence too.
    """
    if steps < 1:
        raise ValueError("A sequence has one step or more.")
    if taken := sorted({"label", "person", "recording"} & set(features)):
        raise ValueError(f"{taken[0]!r} says what a sequence is, and cannot be a feature.")
    windows = windows.iloc[np.lexsort((windows["start"], pd.factorize(windows["recording"])[0]))]
    rows = np.arange(steps - 1, len(windows))[:, None] + np.arange(1 - steps, 1)
    usable = (windows["tracked"].to_numpy() > 0)[rows].any(axis=1)
    rows = rows[usable & _follows_on(windows)[rows[:, 1:]].all(axis=1)]
    index = windows.iloc[rows[:, -1]].drop(columns=[*FEATURES, *features], errors="ignore")
    index = index.assign(start=windows["start"].to_numpy()[rows[:, 0]], end=index["ready"])
    values = windows[list(features)].to_numpy(np.float32)[rows]
    return Sequences(values, index.reset_index(drop=True), tuple(features))


def _follows_on(windows: pd.DataFrame) -> np.ndarray:
    """Whether each of the sorted windows is the very next of its recording after the row before."""
    windows = windows[["recording", "start", "end"]].reset_index(drop=True)
    earlier = windows.groupby("recording")[["start", "end"]].shift()
    step = windows["start"] - earlier["start"]
    if (step == 0).any():
        name = windows["recording"][step == 0].iloc[0]
        raise ValueError(
            f"Two windows of {name!r} start together. Give each recording its own name."
        )
    usual = step.groupby(windows["recording"]).transform("min")
    return ((step < 1.5 * usual) & (windows["start"] <= earlier["end"] + 1e-6)).to_numpy()


def relative_features(
    windows: pd.DataFrame,
    memory: float = 600,
    smoothing: float = 6,
    features: Sequence[str] = FEATURES,
) -> pd.DataFrame:
    """Each feature in SDs from its recording's own recent past, then smoothed.

    `memory` and `smoothing` are half-lives in seconds. Nothing comes from a label or the future.
    """
    columns, parts = list(features), []
    ordered = windows.reset_index(drop=True).sort_values("start")
    for _, own in ordered.groupby("recording"):
        values, step = own[columns].astype(float), np.nan_to_num(own["start"].diff().min(), nan=1)
        past = values.ewm(halflife=memory / step)
        unusual = (values - past.mean()) / past.std().replace(0, np.inf)
        parts.append(unusual.clip(-MOST_SDS, MOST_SDS).ewm(halflife=smoothing / step).mean())
    return windows.assign(**pd.concat(parts).sort_index().set_axis(windows.index))
