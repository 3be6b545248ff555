"""From a tracker's raw samples to an even, cleaned signal in degrees."""

import numpy as np
import pandas as pd

from aerogaze.gaze.blinks import FILLED, LOST, STATUS, classify
from aerogaze.gaze.clock import Clock, even_clock, samples_within
from aerogaze.gaze.eyes import track_eyes
from aerogaze.gaze.runs import find_runs, flag_runs, spread_runs
from aerogaze.gaze.thresholds import Cleaning, with_keywords
from aerogaze.recordings import InputError, Recording
from aerogaze.recordings.recording import require_recording

LOOK_AHEAD_S = 1.0  # no sample further ahead than this changes a cleaned sample or an event's end


def clean(recording: Recording, clock: Clock | None = None, **thresholds: float) -> pd.DataFrame:
    """Remove outliers, find blinks and tracking loss, and resample to an even rate.

    Parameters
    ----------
    recording
        One of those from `read`, or from a simulator.
    clock
        For part of a longer recording, the times to resample to.
    **thresholds
        What counts as an outlier, a blink or a loss. Each must be above zero. docs/features.md
        describes them.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with ``time`` (s), ``x`` and ``y`` (degrees right of and below the
        centre), ``pupil`` and ``status``. Gaze is NaN unless the status is "tracked" or "filled"
        (interpolated). The pupil is also interpolated over a "blink" and its "edge", and is NaN
        where "lost". docs/features.md gives the rules.

    Examples
    --------
    >>> from aerogaze.datasets.radar import simulate_radar
    >>> samples = clean(simulate_radar(controller=0, minutes=1).recording, longest_blink=0.4)
    >>> len(samples), list(samples.columns)
    (6000, ['time', 'x', 'y', 'pupil', 'status'])
    """
    require_recording(recording)
    _refuse_fractions(recording)
    limits = with_keywords(Cleaning, thresholds)
    clock = clock or even_clock(recording)
    track = track_eyes(recording, clock, limits)
    marked = None
    if recording.blinks is not None:
        marks = (np.reshape(recording.blinks, (-1, 2)) - clock.start) / clock.interval
        onsets, offsets = np.rint(marks).astype(int).T
        marked = flag_runs(onsets, offsets, clock.size)
    status, pupil = classify(track, marked, clock.interval, limits)
    _interpolate(pupil, samples_within(limits.longest_pupil_gap, clock.interval))
    pupil[status == LOST] = np.nan
    has_gaze = status <= FILLED
    columns = {
        "time": clock.start + clock.interval * np.arange(clock.size),
        "x": np.where(has_gaze, track.gaze.real, np.nan),
        "y": np.where(has_gaze, track.gaze.imag, np.nan),
        "pupil": pupil,
        "status": pd.Categorical.from_codes(status, dtype=STATUS),
    }
    return pd.DataFrame(columns, copy=False)


def _refuse_fractions(recording: Recording) -> None:
    """Refuse "pixels" that nearly all lie within one of the screen's corner."""
    if recording.gaze_unit != "px" or recording.origin.startswith("centre"):
        return
    x, y = (recording.samples[axis].to_numpy(float) for axis in "xy")
    further = np.maximum(x, y)
    if (further > 0).sum() > 10 * (further > 1.5).sum() + 50:
        raise InputError(
            'Gaze lies between 0 and 1, so it is not in pixels. Give gaze_unit="norm" to the '
            "Recording, or multiply by the screen's size."
        )


def _interpolate(values: np.ndarray, longest: int) -> None:
    """Fill each short gap with a straight line."""
    starts, stops = find_runs(np.isnan(values))
    short = (stops - starts <= longest) & (starts > 0) & (stops < values.size)
    before, after = starts[short] - 1, stops[short]
    sample, gap = spread_runs(before + 1, after)
    slope = (values[after] - values[before]) / (after - before)
    values[sample] = values[before][gap] + slope[gap] * (sample - before[gap])
