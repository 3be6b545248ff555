"""Saccades: by their speed where noise allows, and as steps in position where it hides them.

The two speed thresholds are those of Nyström and Holmqvist (2010): 6 and 3 SDs above the mean speed
of the noise. Noise in x and y makes that speed Rayleigh-distributed, so they come to 4.4 and 2.7
times its median, which saccades hardly move. Gaze is x + iy, in degrees.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from aerogaze.gaze.clock import ticks, ticks_within
from aerogaze.gaze.eyes import FASTEST_DEG_S, squared
from aerogaze.gaze.runs import find_runs, flag_runs, run_means
from aerogaze.gaze.steps import find_steps, step_scores

PEAK_OVER_NOISE, ONSET_OVER_NOISE = 4.4, 2.7
LOWEST_PEAK_DEG_S, LOWEST_ONSET_DEG_S = 30.0, 15.0
NOISIEST_DEG_S = 20.0  # in more noise than this, speed shows only the middle of a saccade
SPEED_SPAN_S = 0.01
NOISE_FROM_S = 10
BURST_S, BURST_DOUBT = 0.2, 0.7  # so brief a measure may pass the usual noise by this share
SMALLEST_SACCADE_DEG, BRIEFEST_S = 0.5, 0.008
WOBBLE_S = 0.04  # a smaller movement this soon after a saccade is the eye settling
GLIDE_S, GLIDE_SHARE, FASTEST_GLIDE_DEG_S = 0.05, 0.5, 40.0
LEVEL_S = 0.1  # a step's two ends are means over this long


class Saccades(NamedTuple):
    """Each saccade's first and last sample, and the gaze there."""

    starts: np.ndarray
    stops: np.ndarray
    takeoff: np.ndarray
    landing: np.ndarray


def find_saccades(
    gaze: np.ndarray, measured: np.ndarray, step: float, skipped: int = 0
) -> tuple[Saccades, np.ndarray]:
    """The saccades, and whether the eye is still from each sample to the next."""
    velocity, speed = _velocity(gaze, step)
    known = ~np.isnan(speed)
    scores, block = step_scores(gaze, measured, step)
    usual = _recent(speed, 1, 0.5, step, speed.size, skipped)
    # Scores of noise are exponential, and their lower part is free of saccades.
    variance = _recent(scores / -np.log(1 - 0.4), block, 0.4, step, speed.size, skipped)
    onset, peak = _thresholds(usual, _bursts(velocity, step), variance)
    begin, end, starts, stops = _fast_runs(gaze, velocity, speed, onset, peak, step)
    still = known & ~flag_runs(begin, end, speed.size)
    first, last = find_steps(gaze, measured, *find_runs(still), variance, peak, step)
    still &= ~flag_runs(first, last, speed.size)
    before, after = _levels(gaze, still, first, last, ticks(LEVEL_S, step))

    order = np.argsort(np.append(begin, first))
    size = np.abs(np.append(gaze[end] - gaze[begin], after - before))[order]
    pairs = (starts, first), (stops, last), (gaze[starts], before), (gaze[stops], after)
    saccades = [np.append(*pair)[order] for pair in pairs]
    begin, end = np.append(begin, first)[order], np.append(end, last)[order]
    beside = np.concatenate(([True], known, [True]))
    real = (
        beside[begin]
        & beside[end + 1]
        & (np.fmax.reduceat(speed, begin) <= FASTEST_DEG_S + onset[begin])
    )
    real[1:] &= (begin[1:] - end[:-1] > ticks_within(WOBBLE_S, step)) | (size[1:] > size[:-1])
    return Saccades(*(column[real] for column in saccades)), still


def _levels(
    gaze: np.ndarray, still: np.ndarray, first: np.ndarray, last: np.ndarray, span: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean gaze before and after each step, short of any other movement or loss."""
    breaks = np.flatnonzero(np.concatenate(([True], ~still, [True])))
    earliest = np.maximum(breaks[np.searchsorted(breaks, first + 1) - 1], first - span)
    latest = np.minimum(breaks[np.searchsorted(breaks, last + 1)], last + span)
    return run_means(gaze, earliest, first + 1), run_means(gaze, last, latest)


@njit(cache=True)
def _velocity(gaze: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Velocity and speed from each sample to the next: over 10 ms, or one step if that is more.

    Part of any glide that goes on both before and after is taken off, or pursuit and a turning
    head would pass for noise and lengthen saccades.
    """
    reach = max(SPEED_SPAN_S / step - 1, 0) / 2
    whole, last, flank = int(reach + 0.01), gaze.size - 1, ticks(GLIDE_S, step)
    part = reach - whole if reach - whole > 0.01 else 0.0
    per_span, per_flank = 1 / ((1 + 2 * (whole + part)) * step), GLIDE_SHARE / (flank * step)
    fastest = (FASTEST_GLIDE_DEG_S * flank * step) ** 2
    velocity, speed = np.empty(last, gaze.dtype), np.empty(last)
    for tick in range(last):
        change = gaze[min(tick + 1 + whole, last)] - gaze[max(tick - whole, 0)]
        if part:
            wider = gaze[min(tick + 2 + whole, last)] - gaze[max(tick - whole - 1, 0)]
            change += part * (wider - change)
        across, down = change.real * per_span, change.imag * per_span
        if 2 * flank <= tick < last - 2 * flank:
            before = gaze[tick - flank] - gaze[tick - 2 * flank]
            after = gaze[tick + 1 + 2 * flank] - gaze[tick + 1 + flank]
            glide = complex(_shared(before.real, after.real), _shared(before.imag, after.imag))
            if squared(glide) < fastest and not np.isnan(before.real + after.real):
                across, down = across - glide.real * per_flank, down - glide.imag * per_flank
        velocity[tick], speed[tick] = complex(across, down), np.sqrt(across**2 + down**2)
    return velocity, speed


@njit(cache=True)
def _shared(a: float, b: float) -> float:
    """The lesser of two changes if they go the same way, or else 0."""
    return max(min(a, b), 0.0) + min(max(a, b), 0.0)


def _recent(
    values: np.ndarray, block: int, quantile: float, step: float, size: int, skipped: int
) -> np.ndarray:
    """For each of `size` samples, a quantile of the ten seconds before. The first uses its own.

    There is one value for each `block` samples.
    """
    per_second = max(1, ticks_within(1, block * step))
    lead = skipped // block % per_second
    values = np.append(np.full(lead, np.nan), values)
    seconds = np.append(values, np.full(per_second - values.size % per_second, np.nan))
    ordered = seconds.reshape(-1, per_second)
    ordered.sort()
    rank = (np.isfinite(ordered).sum(axis=1) * quantile).astype(int)
    level = _median_before(ordered[np.arange(rank.size), rank])
    return level.repeat(per_second * block)[lead * block :][:size]


@njit(cache=True)
def _median_before(each: np.ndarray) -> np.ndarray:
    """The last known median of the ten values before each, or with none, of those up to it."""
    before, level = np.empty(each.size), np.nan
    for second in range(each.size):
        recent = each[max(0, second + 1 - NOISE_FROM_S) : second + 1]
        recent, earlier = recent[np.isfinite(recent)], level
        level = np.median(recent) if recent.size else level
        before[second] = level if np.isnan(earlier) else earlier
    return before


@njit(cache=True)
def _bursts(velocity: np.ndarray, step: float) -> np.ndarray:
    """The noise's median speed just before or just after each step, whichever is more.

    It comes from changes of velocity, which pursuit lacks, and from the least of three changes
    50 ms apart, which one saccade cannot raise.
    """
    lag, apart, span = ticks(SPEED_SPAN_S, step), ticks(0.05, step), ticks(BURST_S, step)
    size = velocity.size
    change, total = np.zeros(size), np.zeros(size + 1)
    for tick in range(lag, size):
        value = squared(velocity[tick] - velocity[tick - lag])
        change[tick] = value if value > 0 else 0
    for tick in range(size):
        least = min(change[max(tick - apart, 0)], change[tick], change[min(tick + apart, size - 1)])
        total[tick + 1] = total[tick] + least
    for tick in range(size):
        before = total[tick] - total[max(tick - span, 0)]
        after = total[min(tick + span, size)] - total[tick]
        change[tick] = np.sqrt(max(before, after) * (np.log(2) / span))
    return change


@njit(cache=True)
def _thresholds(
    usual: np.ndarray, burst: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The onset and peak speeds, in the room of the first two arrays. A burst raises `variance`.

    The peak is infinite where noise leaves the saccades to `find_steps`.
    """
    onset, peak = usual, burst
    for tick in range(usual.size):
        noise = burst[tick] - BURST_DOUBT * usual[tick]
        if noise > usual[tick] > 0:
            variance[tick] *= (noise / usual[tick]) ** 2
        else:
            noise = usual[tick] if usual[tick] > 0 else 0.0
        onset[tick] = max(ONSET_OVER_NOISE * noise, LOWEST_ONSET_DEG_S)
        peak[tick] = max(PEAK_OVER_NOISE * noise, LOWEST_PEAK_DEG_S)
        if noise > NOISIEST_DEG_S:
            peak[tick] = np.inf
    return onset, peak


@njit(cache=True)
def _fast_runs(
    gaze: np.ndarray,
    velocity: np.ndarray,
    speed: np.ndarray,
    onset: np.ndarray,
    peak: np.ndarray,
    step: float,
) -> np.ndarray:
    """The start and stop of each fast movement with its wobble, and of its outward part."""
    found, stop = [(0, 0, 0, 0)], 0
    for start in range(speed.size):
        if start < stop:
            continue
        stop = fastest = start
        while stop < speed.size and speed[stop] > onset[stop]:
            fastest = stop if speed[stop] > speed[fastest] else fastest
            stop += 1
        if stop == start or peak[fastest] == np.inf:
            continue
        first, last, heading = fastest, fastest + 1, np.conj(velocity[fastest])
        while first > start and (velocity[first - 1] * heading).real > 0:
            first -= 1
        while last < stop and (velocity[last] * heading).real > 0:
            last += 1
        moved = squared(gaze[stop] - gaze[start]) >= SMALLEST_SACCADE_DEG**2
        if moved and speed[fastest] > peak[fastest] and last - first >= ticks(BRIEFEST_S, step):
            found.append((start, stop, first, last))
        elif stop - found[-1][3] <= ticks_within(WOBBLE_S, step):
            found[-1] = (found[-1][0], stop, found[-1][2], found[-1][3])
    return np.array(found)[1:].T
