"""The even clock that cleaned samples are put on."""

from typing import NamedTuple

import numpy as np
from numba import njit

from aerogaze.recordings import InputError, Recording

RATE_FROM_S = 10.0
LONGEST_STEP_S = 0.25  # less than the step in milliseconds of the fastest tracker
RATE_SLACK = 0.005  # a limit of three samples at 60 Hz is still three at 60.06 Hz
MOST_SAMPLES_PER_ROW, MOST_ADDED_SAMPLES = 10, 1_000_000


class Clock(NamedTuple):
    """`size` ticks, `step` seconds apart."""

    start: float
    step: float
    size: int


def even_clock(recording: Recording) -> Clock:
    """The clock that spans a recording. One that restarts or leaps is refused."""
    time = recording.samples["time"].to_numpy(float)
    restarts = recording.time_restarts
    if not (time[1:] > time[:-1]).all():
        steps = np.diff(time[np.isfinite(time)])
        # Rows in no order at all are only sorted.
        restarts |= bool((steps < -1).any() and (steps >= 0).mean() > 0.9)
        time = np.unique(time[np.isfinite(time)])
    if restarts:
        raise InputError(
            "Its time starts again part-way. Export the column of trials too, or split the file "
            "where the clock restarts."
        )
    if time.size < 2:
        raise InputError("A recording needs samples at two or more different times.")
    step = sampling_step(time)
    if step > LONGEST_STEP_S:
        raise InputError(
            f"Its samples are {step:.3g} s apart, which is too slow for an eye tracker. Give "
            "`time` in seconds: divide milliseconds by 1000."
        )
    size = round((time[-1] - time[0]) / step) + 1
    if size > MOST_SAMPLES_PER_ROW * time.size + MOST_ADDED_SAMPLES:
        leap = np.diff(time).argmax()
        raise InputError(
            f"The clock jumps by {time[leap + 1] - time[leap]:,.0f} s at {time[leap]:,.1f} s, so "
            "most of the recording has no rows. Check the time column, or split the file there."
        )
    return Clock(float(time[0]), step, size)


def sampling_step(time: np.ndarray) -> float:
    """The usual step of increasing times, from their start so that the future cannot move it."""
    steps = np.diff(time[: max(100, np.searchsorted(time, time[0] + RATE_FROM_S))])
    brief = steps <= 0.1
    delivered = (steps if brief.all() else steps[brief | (steps <= 2 * np.median(steps))]).mean()
    # Dropped rows and bursts stray from the mean; steps rounded to milliseconds stay near it.
    usual = steps[np.abs(steps - delivered) < delivered / 2]
    return float(usual.mean() if 2 * usual.size > steps.size else delivered)


@njit(cache=True)
def ticks(seconds: float, step: float) -> int:
    """The fewest samples that last this long."""
    return int(np.ceil(seconds / step * (1 - RATE_SLACK)))


@njit(cache=True)
def ticks_within(seconds: float, step: float) -> int:
    """The most samples that last no longer than this."""
    return int(seconds / step * (1 + RATE_SLACK))


@njit(cache=True)
def resample(
    position: np.ndarray, values: np.ndarray, size: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The value at each tick, and whether one was measured within three quarters of a step.

    `position` is each value's time in ticks. NaN is skipped, and bridged for `longest` ticks.
    """
    out, near = np.full(size, np.nan, values.dtype), np.zeros(size, np.bool_)
    last = -1
    for row in range(position.size):
        at, value = position[row], values[row]
        if np.isnan(value) or not -0.75 < at < size - 0.25:
            continue
        tick = int(at + 0.5)
        if last == row - 1 and abs(at - tick) < 1e-4 and at - position[last] < 1.001 and row:
            near[tick], out[tick], last = True, value, row  # the usual case, made quick
            continue
        for tick in (int(at + 0.25), min(int(at + 0.75), size - 1)):
            if not near[tick]:
                near[tick], out[tick] = True, value
        if last >= 0 and at - position[last] < longest + 1.5:
            slope = (value - values[last]) * (1 / (at - position[last]))
            for tick in range(int(position[last] + 1), int(at) + 1):
                out[tick] = value - slope * (at - tick)
        last = row
    return out, near
