"""From a tracker's raw samples to an even, cleaned signal in degrees."""

import numpy as np
import pandas as pd

from aerogaze.gaze.blinks import FILLED, LOST, STATUS, classify
from aerogaze.gaze.clock import Clock, even_clock, ticks_within
from aerogaze.gaze.eyes import track_eyes
from aerogaze.gaze.runs import find_runs, flag_runs, spread_runs
from aerogaze.recordings import Recording
from aerogaze.recordings.frames import frame_of

PUPIL_GAP_S = 0.7  # the longest blink and its edges, or the step of a slow pupil signal
LOOK_AHEAD_S = 1.0  # no sample further ahead than this changes a cleaned sample or an event's end


def clean(recording: Recording, clock: Clock | None = None) -> pd.DataFrame:
    """Evenly spaced samples: `time` (s), `x` and `y` (degrees), `pupil`, and a `status`.

    | status  | what it was                                      | gaze         | pupil        |
    |---------|--------------------------------------------------|--------------|--------------|
    | tracked | a good sample of either eye                      | kept         | kept         |
    | filled  | an outlier, a held sample or a brief loss        | interpolated | interpolated |
    | blink   | the lid was down                                 | NaN          | interpolated |
    | edge    | the lid was moving: 50 ms or more on each side   | NaN          | interpolated |
    | lost    | any other loss or missing rows, and their edges  | NaN          | NaN          |

    docs/features.md gives the rules. Part of a longer recording needs that one's `clock`.
    """
    clock = clock or even_clock(recording)
    track, marked = track_eyes(recording, clock), None
    if recording.blinks is not None:
        marks = (np.reshape(recording.blinks, (-1, 2)) - clock.start) / clock.step
        onsets, offsets = np.rint(marks).astype(int).T
        marked = flag_runs(onsets, offsets, clock.size)
    status, pupil = classify(track, marked, clock.step)
    _bridge(pupil, ticks_within(PUPIL_GAP_S, clock.step))
    pupil[status == LOST] = np.nan
    has_gaze = status <= FILLED
    columns = {
        "time": clock.start + clock.step * np.arange(clock.size),
        "x": np.where(has_gaze, track.gaze.real, np.nan),
        "y": np.where(has_gaze, track.gaze.imag, np.nan),
        "pupil": pupil,
        "status": pd.Categorical.from_codes(status, dtype=STATUS),
    }
    return frame_of(columns)


def _bridge(values: np.ndarray, longest: int) -> None:
    """Fill each short gap with a straight line."""
    starts, stops = find_runs(np.isnan(values))
    short = (stops - starts <= longest) & (starts > 0) & (stops < values.size)
    before, after = starts[short] - 1, stops[short]
    tick, gap = spread_runs(before + 1, after)
    slope = (values[after] - values[before]) / (after - before)
    values[tick] = values[before][gap] + slope[gap] * (tick - before[gap])
