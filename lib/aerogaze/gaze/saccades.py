"""Saccades: by their speed where noise allows, and as shifts in position where it hides them.

The two speed thresholds are those of Nyström and Holmqvist (2010): 6 and 3 SDs above the mean speed
of the noise. Noise in x and y makes that speed Rayleigh-distributed, so they come to 4.4 and 2.7
times its median, which saccades hardly move.

Positions in time are sample numbers, `interval` seconds apart. Gaze is x + iy, in degrees.
"""

from typing import NamedTuple

import numpy as np

from aerogaze.compiled import kernel
from aerogaze.gaze.clock import samples_lasting, samples_within
from aerogaze.gaze.eyes import squared
from aerogaze.gaze.runs import find_runs, flag_runs, run_means
from aerogaze.gaze.segmentation import BLOCK_S, find_shifts, shift_scores
from aerogaze.gaze.thresholds import Detection

NOISE_FROM_S = 10
LEVEL_S = 0.1  # a shift's two ends are means over this long
# What noise can hide is set by the defaults, or raising a threshold would find more shifts.
HIDDEN_OVER_NOISE = Detection().peak_over_noise
HIDDEN_SPEED = Detection().lowest_peak_speed
PEAK_OVER_MEAN = 1.5  # of the speed in an S-shaped movement


class Saccades(NamedTuple):
    """Each saccade's first and last sample, and the gaze there."""

    starts: np.ndarray
    stops: np.ndarray
    takeoff: np.ndarray
    landing: np.ndarray


def find_saccades(
    gaze: np.ndarray, measured: np.ndarray, interval: float, skipped: int, limits: Detection
) -> tuple[Saccades, np.ndarray]:
    """The saccades, and whether the eye is still from each sample to the next.

    `skipped` samples of the recording came before these.
    """
    velocity, speed = _velocity(gaze, interval, limits)
    has_speed = ~np.isnan(speed)

    # 1. The noise of the last ten seconds, in speed and in position, sets the thresholds.
    usual_speed = _recent_quantile(speed, 0.5, 1, interval, skipped)[: speed.size]
    block = samples_lasting(BLOCK_S, interval)
    # Scores of noise are exponential, and their lower part is free of saccades.
    scores = shift_scores(gaze, measured, block) / -np.log(1 - 0.4)
    variance = _recent_quantile(scores, 0.4, block, interval, skipped)[: speed.size]
    burst_speed = _burst_noise(velocity, interval, limits)
    onset, peak, hidden = _thresholds(usual_speed, burst_speed, variance, limits)

    # 2. Fast movements. Each is a saccade with any post-saccadic oscillation.
    begin, end, starts, stops = _fast_runs(gaze, velocity, speed, onset, peak, interval, limits)
    by_speed = Saccades(starts, stops, gaze[starts], gaze[stops])
    still = has_speed & ~flag_runs(begin, end, speed.size)

    # 3. Shifts in the mean position, where speed showed nothing.
    first, last = find_shifts(gaze, measured, *find_runs(still), variance, hidden, interval, limits)
    by_position = _as_saccades(gaze, still, first, last, interval, limits)
    first, last, before, after = by_position
    still &= ~flag_runs(first, last, speed.size)

    # 4. Both kinds together, in order of time.
    order = np.argsort(np.append(begin, first))
    size = np.abs(np.append(gaze[end] - gaze[begin], after - before))[order]
    begin = np.append(begin, first)[order]
    end = np.append(end, last)[order]

    # 5. Leave out what touches a loss, is too fast for an eye, or is the last saccade settling.
    is_tracked = np.concatenate(([True], has_speed, [True]))
    kept = is_tracked[begin] & is_tracked[end + 1]
    kept &= np.fmax.reduceat(speed, begin) <= limits.highest_speed + onset[begin]
    is_apart = begin[1:] - end[:-1] > samples_within(limits.pso_within, interval)
    kept[1:] &= is_apart | (size[1:] > size[:-1])
    columns = [np.append(*pair)[order[kept]] for pair in zip(by_speed, by_position, strict=True)]
    return Saccades(*columns), still


def _as_saccades(
    gaze: np.ndarray,
    still: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    interval: float,
    limits: Detection,
) -> Saccades:
    """The shifts that are as large, long and fast as any saccade must be."""
    # Their ends are the mean gaze before and after, short of any other movement or loss.
    span = samples_lasting(LEVEL_S, interval)
    is_break = ~still | flag_runs(first, last, still.size)
    breaks = np.flatnonzero(np.concatenate(([True], is_break, [True])))
    earliest = np.maximum(breaks[np.searchsorted(breaks, first + 1) - 1], first - span)
    latest = np.minimum(breaks[np.searchsorted(breaks, last + 1)], last + span)
    before = run_means(gaze, earliest, first + 1)
    after = run_means(gaze, last, latest)

    size = np.abs(after - before)
    # Noise hides a shift's speed, so the main sequence stands in for it.
    usual_duration = limits.usual_duration + limits.usual_duration_per_degree * size
    kept = PEAK_OVER_MEAN * size / usual_duration >= limits.lowest_peak_speed
    kept &= size >= limits.smallest_saccade
    kept &= last - first >= samples_lasting(limits.shortest_saccade, interval)
    return Saccades(first[kept], last[kept], before[kept], after[kept])


@kernel
def _velocity(
    gaze: np.ndarray, interval: float, limits: Detection
) -> tuple[np.ndarray, np.ndarray]:
    """Velocity and speed from each sample to the next: over 10 ms, or one interval if that is more.

    Part of any smooth movement that goes on both before and after is taken off, or pursuit and a
    turning head would pass for noise and lengthen saccades.
    """
    # The span reaches `whole` samples and a `part` of one more to each side.
    reach = max(limits.speed_span / interval - 1, 0) / 2
    whole = int(reach + 0.01)
    part = reach - whole if reach - whole > 0.01 else 0.0
    per_span = 1 / ((1 + 2 * (whole + part)) * interval)
    flank = samples_lasting(limits.pursuit_span, interval)
    per_flank = limits.pursuit_share / (flank * interval)
    largest_pursuit = (limits.fastest_pursuit * flank * interval) ** 2

    last = gaze.size - 1
    velocity = np.empty(last, gaze.dtype)
    speed = np.empty(last)
    for t in range(last):
        change = gaze[min(t + 1 + whole, last)] - gaze[max(t - whole, 0)]
        if part:
            wider = gaze[min(t + 2 + whole, last)] - gaze[max(t - whole - 1, 0)]
            change += part * (wider - change)
        if np.isnan(gaze[t] + gaze[t + 1]):  # a long span must not bridge a loss
            change = complex(np.nan, np.nan)
        across = change.real * per_span
        down = change.imag * per_span
        if 2 * flank <= t < last - 2 * flank:
            before = gaze[t - flank] - gaze[t - 2 * flank]
            after = gaze[t + 1 + 2 * flank] - gaze[t + 1 + flank]
            pursuit = complex(_shared(before.real, after.real), _shared(before.imag, after.imag))
            if squared(pursuit) < largest_pursuit and not np.isnan(before.real + after.real):
                across -= pursuit.real * per_flank
                down -= pursuit.imag * per_flank
        velocity[t] = complex(across, down)
        speed[t] = np.sqrt(across**2 + down**2)
    return velocity, speed


@kernel
def _shared(a: float, b: float) -> float:
    """The lesser of two changes if they go the same way, or else 0."""
    return max(min(a, b), 0.0) + min(max(a, b), 0.0)


def _recent_quantile(
    values: np.ndarray, quantile: float, block: int, interval: float, skipped: int
) -> np.ndarray:
    """For each sample, the median of this quantile in each of the ten seconds before.

    There is one value for each `block` samples. The first second uses its own.
    """
    per_second = max(1, samples_within(1.0, block * interval))
    # Padding makes each row one whole second of the recording.
    padding = skipped // block % per_second
    values = np.append(np.full(padding, np.nan), values)
    values = np.append(values, np.full(per_second - values.size % per_second, np.nan))
    seconds = values.reshape(-1, per_second)
    seconds.sort()
    rank = (np.isfinite(seconds).sum(axis=1) * quantile).astype(int)
    level = _median_before(seconds[np.arange(rank.size), rank], NOISE_FROM_S)
    return level.repeat(per_second * block)[padding * block :]


@kernel
def _median_before(values: np.ndarray, span: int) -> np.ndarray:
    """The last known median of the `span` values before each, or with none, of those up to it."""
    before = np.empty(values.size)
    level = np.nan
    for t in range(values.size):
        earlier = level
        recent = values[max(0, t + 1 - span) : t + 1]
        recent = recent[np.isfinite(recent)]
        if recent.size:
            level = np.median(recent)
        before[t] = level if np.isnan(earlier) else earlier
    return before


@kernel
def _burst_noise(velocity: np.ndarray, interval: float, limits: Detection) -> np.ndarray:
    """The noise's median speed just before or just after each sample, whichever is more.

    It comes from changes of velocity, which pursuit lacks, and from the least of three changes
    50 ms apart, which one saccade cannot raise.
    """
    size = velocity.size
    lag = samples_lasting(limits.speed_span, interval)
    change = np.zeros(size)
    for t in range(lag, size):
        value = squared(velocity[t] - velocity[t - lag])
        change[t] = value if value > 0 else 0

    apart = samples_lasting(0.05, interval)
    total = np.zeros(size + 1)
    for t in range(size):
        least = min(change[max(t - apart, 0)], change[t], change[min(t + apart, size - 1)])
        total[t + 1] = total[t] + least

    span = samples_lasting(limits.burst_span, interval)
    noise = np.empty(size)
    for t in range(size):
        before = total[t] - total[max(t - span, 0)]
        after = total[min(t + span, size)] - total[t]
        noise[t] = np.sqrt(max(before, after) * (np.log(2) / span))
    return noise


@kernel
def _thresholds(
    usual: np.ndarray, burst: np.ndarray, variance: np.ndarray, limits: Detection
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The onset and peak speeds, and the speed that noise can hide.

    A burst of noise raises them, and `variance` in place. The last two are infinite where noise
    leaves the saccades to `find_shifts`.
    """
    onset = np.empty(usual.size)
    peak = np.empty(usual.size)
    hidden = np.empty(usual.size)
    for t in range(usual.size):
        noise = burst[t] - limits.burst_tolerance * usual[t]
        if noise > usual[t] > 0:
            variance[t] *= (noise / usual[t]) ** 2
        else:
            noise = usual[t] if usual[t] > 0 else 0.0
        onset[t] = max(limits.onset_over_noise * noise, limits.lowest_onset_speed)
        peak[t] = max(limits.peak_over_noise * noise, limits.lowest_peak_speed)
        onset[t] = min(onset[t], peak[t])
        hidden[t] = max(HIDDEN_OVER_NOISE * noise, HIDDEN_SPEED)
        if noise > limits.highest_noise:
            peak[t] = hidden[t] = np.inf
    return onset, peak, hidden


@kernel
def _fast_runs(
    gaze: np.ndarray,
    velocity: np.ndarray,
    speed: np.ndarray,
    onset: np.ndarray,
    peak: np.ndarray,
    interval: float,
    limits: Detection,
) -> np.ndarray:
    """The start and stop of each fast movement with its oscillation, and of its outward part."""
    found = [(0, 0, 0, 0)]  # numba needs a first row to know the type
    stop = 0
    for start in range(speed.size):
        if start < stop:
            continue
        stop = fastest = start
        while stop < speed.size and speed[stop] > onset[stop]:
            if speed[stop] > speed[fastest]:
                fastest = stop
            stop += 1
        if stop == start or peak[fastest] == np.inf:
            continue

        # The outward part is where the eye goes the same way as at its fastest.
        heading = np.conj(velocity[fastest])
        first, last = fastest, fastest + 1
        while first > start and (velocity[first - 1] * heading).real > 0:
            first -= 1
        while last < stop and (velocity[last] * heading).real > 0:
            last += 1

        is_large = squared(gaze[stop] - gaze[start]) >= limits.smallest_saccade**2
        is_long = last - first >= samples_lasting(limits.shortest_saccade, interval)
        earlier_start, _, earlier_first, earlier_last = found[-1]
        if is_large and is_long and speed[fastest] > peak[fastest]:
            found.append((start, stop, first, last))
        elif stop - earlier_last <= samples_within(limits.pso_within, interval):
            found[-1] = (earlier_start, stop, earlier_first, earlier_last)
    return np.array(found)[1:].T
