"""The even clock that cleaned samples are put on."""

from typing import NamedTuple

import numpy as np

from aerogaze.compiled import kernel
from aerogaze.recordings import InputError, Recording

RATE_FROM_S = 10.0
LONGEST_INTERVAL_S = 0.25  # less than the interval in milliseconds of the fastest tracker
RATE_SLACK = 0.005  # a limit of three samples at 60 Hz is still three at 60.06 Hz
MOST_SAMPLES_PER_ROW = 10
MOST_ADDED_SAMPLES = 1_000_000


class Clock(NamedTuple):
    """`size` samples, `interval` seconds apart."""

    start: float
    interval: float
    size: int


def even_clock(recording: Recording) -> Clock:
    """The clock that spans a recording. One that restarts or leaps is refused."""
    time = recording.samples["time"].to_numpy(float)
    restarts = recording.time_restarts
    if not (time[1:] > time[:-1]).all():
        intervals = np.diff(time[np.isfinite(time)])
        # Rows in no order at all are only sorted.
        restarts |= bool((intervals < -1).any() and (intervals >= 0).mean() > 0.9)
        time = np.unique(time[np.isfinite(time)])
    if restarts:
        raise InputError(
            "Its time starts again part-way. Export the column of trials too, or split the file "
            "where the clock restarts."
        )
    if time.size < 2:
        raise InputError("A recording needs samples at two or more different times.")
    interval = sampling_interval(time)
    if interval > LONGEST_INTERVAL_S:
        raise InputError(
            f"Its samples are {interval:.3g} s apart, which is too slow for an eye tracker. Give "
            "`time` in seconds: divide milliseconds by 1000."
        )
    size = round((time[-1] - time[0]) / interval) + 1
    if size > MOST_SAMPLES_PER_ROW * time.size + MOST_ADDED_SAMPLES:
        leap = np.diff(time).argmax()
        raise InputError(
            f"The clock jumps by {time[leap + 1] - time[leap]:,.0f} s at {time[leap]:,.1f} s, so "
            "most of the recording has no rows. Check the time column, or split the file there."
        )
    return Clock(float(time[0]), interval, size)


def sampling_interval(time: np.ndarray) -> float:
    """The usual interval of increasing times, from their start so that no later one counts."""
    intervals = np.diff(time[: max(100, np.searchsorted(time, time[0] + RATE_FROM_S))])
    is_sampled = intervals <= 0.1  # and not a hole in the recording
    if not is_sampled.all():
        is_sampled |= intervals <= 2 * np.median(intervals)
    delivered = intervals[is_sampled].mean()
    # Dropped rows and bursts stray from the mean; intervals rounded to milliseconds stay near it.
    usual = intervals[np.abs(intervals - delivered) < delivered / 2]
    return float(usual.mean() if 2 * usual.size > intervals.size else delivered)


@kernel
def samples_lasting(seconds: float, interval: float) -> int:
    """The fewest samples that last this long."""
    return int(np.ceil(seconds / interval * (1 - RATE_SLACK)))


@kernel
def samples_within(seconds: float, interval: float) -> int:
    """The most samples that last no longer than this."""
    return int(seconds / interval * (1 + RATE_SLACK))


@kernel
def resample(
    position: np.ndarray, values: np.ndarray, size: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The value at each sample of the clock, and whether one was measured within 0.75 of it.

    `position` is each value's time in samples. NaN is skipped, and bridged for `longest` samples.
    """
    resampled = np.full(size, np.nan, values.dtype)
    measured = np.zeros(size, np.bool_)
    last = -1  # the last row with a value
    for row in range(position.size):
        at, value = position[row], values[row]
        if np.isnan(value) or not -0.75 < at < size - 0.25:
            continue
        nearest = int(at + 0.5)
        gap = at - position[last]
        if last == row - 1 >= 0 and abs(at - nearest) < 1e-4 and gap < 1.001:  # the usual case
            measured[nearest] = True
            resampled[nearest] = value
        else:
            for sample in (int(at + 0.25), min(int(at + 0.75), size - 1)):
                if not measured[sample]:
                    measured[sample] = True
                    resampled[sample] = value
            if last >= 0 and gap < longest + 1.5:
                slope = (value - values[last]) * (1 / gap)
                for sample in range(int(position[last] + 1), int(at) + 1):
                    resampled[sample] = value - slope * (at - sample)
        last = row
    return resampled, measured
