"""From labelled windows to the sequences that the classifiers read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aerogaze.gaze.features import FEATURES
from aerogaze.recordings.recording import require_columns

MOST_SDS = 3.0  # so that one wild window cannot outweigh its neighbours


@dataclass(frozen=True)
class Sequences:
    """The input of a classifier.

    Attributes
    ----------
    values : numpy.ndarray
        Shaped [sequence, window, feature].
    index : pandas.DataFrame
        A row for each sequence, with its ``label``, ``person``, ``recording``, ``start`` and
        ``end``.
    features : tuple of str
        The names along the last axis.
    """

    values: np.ndarray
    index: pd.DataFrame
    features: tuple[str, ...]

    def __repr__(self) -> str:
        return "<Sequences: {:,} of {} windows and {} features>".format(*self.values.shape)


def label_windows(windows: pd.DataFrame, onsets: ArrayLike, horizon: float = 0) -> np.ndarray:
    """Mark the windows in which an event begins.

    Parameters
    ----------
    windows
        With ``start`` and ``end`` in seconds.
    onsets
        The events' times, in seconds.
    horizon
        Look this many seconds later than each window.

    Returns
    -------
    numpy.ndarray
        A truth value for each window.
    """
    edges = windows[["start", "end"]].to_numpy().T + horizon
    before, until = np.searchsorted(np.sort(np.asarray(onsets, float)), edges)
    return until > before


def make_sequences(
    windows: pd.DataFrame, steps: int = 6, features: Sequence[str] = FEATURES
) -> Sequences:
    """Stack consecutive windows into the sequences that the classifiers read.

    No sequence spans two recordings or a missing window. One in which the eyes were mostly shut or
    lost is kept, since that is evidence too, unless it holds no gaze at all.

    Parameters
    ----------
    windows
        From `window_features`, with a column ``recording``.
    steps
        Windows in a sequence. Jin et al. use 6.
    features
        The columns to use, in order.

    Returns
    -------
    Sequences
        Each takes its last window's other columns, its ``label`` among them. Its ``start`` and
        ``end`` span every sample that it was made from.
    """
    require_columns(windows, ["recording", *features], 'Try windows.assign(recording="first").')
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
    """Standardise each feature against its recording's own past, and smooth it.

    Nothing comes from a label or from the future.

    Parameters
    ----------
    windows
        From `window_features`, with a column ``recording``.
    memory
        The half-life of the running mean and SD, in seconds.
    smoothing
        The half-life of the smoothing, in seconds.
    features
        The columns to change.

    Returns
    -------
    pandas.DataFrame
        The same windows, with those features in SDs, between -3 and 3.
    """
    columns = list(features)
    parts = []
    ordered = windows.reset_index(drop=True).sort_values("start")
    for _, own in ordered.groupby("recording"):
        values = own[columns].astype(float)
        step = np.nan_to_num(own["start"].diff().min(), nan=1)
        past = values.ewm(halflife=memory / step)
        unusual = (values - past.mean()) / past.std().replace(0, np.inf)
        parts.append(unusual.clip(-MOST_SDS, MOST_SDS).ewm(halflife=smoothing / step).mean())
    return windows.assign(**pd.concat(parts).sort_index().set_axis(windows.index))
