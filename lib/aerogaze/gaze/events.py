"""Fixations, saccades and blinks."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aerogaze.gaze.blinks import BLINK, LOST, TRACKED, status_codes
from aerogaze.gaze.clock import Clock, sampling_step, ticks
from aerogaze.gaze.runs import find_runs, run_means
from aerogaze.gaze.saccades import find_saccades
from aerogaze.recordings.frames import frame_of

KINDS = ("fixation", "saccade", "blink")
_NAMES = pd.array(KINDS, "str")


def detect_events(
    samples: pd.DataFrame, shortest_fixation: float = 0.06, whole: Clock | None = None
) -> pd.DataFrame:
    """Events in the output of `clean`, in order of time.

    The columns are `kind` (fixation, saccade or blink); `onset`, `offset` and `duration` (s); `x`
    and `y`, a fixation's mean position or a saccade's landing point; and a saccade's `amplitude`
    (degrees). Fast movement that touches a loss is neither a saccade nor a fixation.

    If the samples are part of a recording, give the clock of the `whole`, so that noise is judged
    over the same stretches as there.
    """
    time = samples["time"].to_numpy()
    step = whole.step if whole else sampling_step(time)
    skipped = round((time[0] - whole.start) / step) if whole else 0
    gaze = np.empty(time.size, complex)
    gaze.real, gaze.imag = samples["x"].to_numpy(), samples["y"].to_numpy()
    status = status_codes(samples)
    saccades, still = find_saccades(gaze, status == TRACKED, step, skipped)

    starts, stops = find_runs(still)
    kept = stops - starts >= ticks(shortest_fixation, step)
    starts, stops = starts[kept], stops[kept]

    shut, opened = find_runs(status == BLINK)
    # A closure that runs into a loss, or off the end, was never seen to open.
    blinked = ~np.append(status == LOST, True)[opened]

    first = np.concatenate([starts, saccades.starts, shut[blinked]])
    stop = np.concatenate([stops, saccades.stops, opened[blinked]])
    kind = np.repeat(np.arange(3), [starts.size, saccades.starts.size, blinked.sum()])
    place, amplitude = np.full(kind.size, complex(np.nan, np.nan)), np.full(kind.size, np.nan)
    place[kind == 0], place[kind == 1] = run_means(gaze, starts, stops + 1), saccades.landing
    amplitude[kind == 1] = np.abs(saccades.landing - saccades.takeoff)
    onset, duration = time[first], ((stop - first) * step).round(9)
    columns = {"kind": _NAMES.take(kind), "onset": onset, "offset": onset + duration}
    columns |= {"duration": duration, "x": place.real, "y": place.imag, "amplitude": amplitude}
    order = onset.argsort()
    return frame_of({name: column[order] for name, column in columns.items()})


def label_samples(events: pd.DataFrame, time: ArrayLike) -> np.ndarray:
    """The kind of event at each time, or "other" between events."""
    moments = np.asarray(time) + 1e-7  # so that rounding cannot move a sample across an edge
    latest = np.searchsorted(events["onset"], moments, "right") - 1
    kinds = np.append(events["kind"].to_numpy(object), "other")
    return np.where(moments < np.append(events["offset"], -np.inf)[latest], kinds[latest], "other")
