"""Fixations, saccades and blinks."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aerogaze.gaze.blinks import BLINK, LOST, TRACKED, status_codes
from aerogaze.gaze.clock import Clock, samples_lasting, sampling_interval
from aerogaze.gaze.runs import find_runs, run_means
from aerogaze.gaze.saccades import find_saccades
from aerogaze.gaze.thresholds import Detection, with_keywords
from aerogaze.recordings.recording import require_columns

KINDS = ("fixation", "saccade", "blink")
FIXATION, SACCADE = 0, 1


def detect_events(
    samples: pd.DataFrame,
    shortest_fixation: float = 0.06,
    whole: Clock | None = None,
    **thresholds: float,
) -> pd.DataFrame:
    """Find fixations, saccades and blinks, with velocity thresholds that follow the noise.

    Parameters
    ----------
    samples
        From `clean`.
    shortest_fixation
        Shorter fixations are dropped, in seconds.
    whole
        If the samples are part of a recording, the clock of the whole, so that noise is estimated
        over the same stretches as there.
    **thresholds
        What counts as a saccade. Each must be above zero. docs/features.md describes them.

    Returns
    -------
    pandas.DataFrame
        A row for each event, in order of time: its ``kind``; ``onset``, ``offset`` and ``duration``
        (s); ``x`` and ``y``, a fixation's mean position or a saccade's landing point; and a
        saccade's ``amplitude`` (degrees). Fast movement that touches a loss is no event.

    Examples
    --------
    >>> from aerogaze.datasets.radar import simulate_radar
    >>> from aerogaze.gaze import clean
    >>> events = detect_events(clean(simulate_radar(controller=0, minutes=1).recording))
    >>> sorted(set(events["kind"]))
    ['blink', 'fixation', 'saccade']
    """
    require_columns(samples, ["time", "x", "y", "status"], "Pass the samples that `clean` returns.")
    limits = with_keywords(Detection, thresholds)
    time = samples["time"].to_numpy()
    interval = whole.interval if whole else sampling_interval(time)
    skipped = round((time[0] - whole.start) / interval) if whole else 0
    gaze = np.empty(time.size, complex)
    gaze.real = samples["x"].to_numpy()
    gaze.imag = samples["y"].to_numpy()
    status = status_codes(samples)

    saccades, still = find_saccades(gaze, status == TRACKED, interval, skipped, limits)
    starts, stops = find_runs(still)
    is_long = stops - starts >= samples_lasting(shortest_fixation, interval)
    starts, stops = starts[is_long], stops[is_long]
    closes, opens = find_runs(status == BLINK)
    # A closure that runs into a loss, or off the end, was never seen to open.
    is_blink = ~np.append(status == LOST, True)[opens]

    first = np.concatenate([starts, saccades.starts, closes[is_blink]])
    stop = np.concatenate([stops, saccades.stops, opens[is_blink]])
    kind = np.repeat(np.arange(len(KINDS)), [starts.size, saccades.starts.size, is_blink.sum()])
    position = np.full(kind.size, complex(np.nan, np.nan))
    position[kind == FIXATION] = run_means(gaze, starts, stops + 1)
    position[kind == SACCADE] = saccades.landing
    amplitude = np.full(kind.size, np.nan)
    amplitude[kind == SACCADE] = np.abs(saccades.landing - saccades.takeoff)
    duration = ((stop - first) * interval).round(9)
    columns: dict = {
        "kind": pd.array(KINDS, "str").take(kind),
        "onset": time[first],
        "offset": time[first] + duration,
        "duration": duration,
        "x": position.real,
        "y": position.imag,
        "amplitude": amplitude,
    }
    order = time[first].argsort()
    return pd.DataFrame({name: column[order] for name, column in columns.items()}, copy=False)


def label_samples(events: pd.DataFrame, time: ArrayLike) -> np.ndarray:
    """Give each sample the kind of event that it lies in.

    Parameters
    ----------
    events
        In order of time, with ``kind``, and ``onset`` and ``offset`` in seconds.
    time
        The samples' times, in seconds.

    Returns
    -------
    numpy.ndarray
        A kind for each time, or "other" between events.
    """
    moments = np.asarray(time) + 1e-7  # so that rounding cannot move a sample across an edge
    latest = np.searchsorted(events["onset"], moments, "right") - 1
    kinds = np.append(events["kind"].to_numpy(object), "other")
    offsets = np.append(events["offset"], -np.inf)
    return np.where(moments < offsets[latest], kinds[latest], "other")
