"""Saccades: by their speed where noise allows, and as steps in position where it hides them.

The two speed thresholds are those of Nyström and Holmqvist (2010): 6 and 3 SDs above the mean speed
of the noise. Noise in x and y makes that speed Rayleigh-distributed, so they come to 4.4 and 2.7
times its median, which saccades hardly move. Gaze is x + iy, in degrees.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from aerogaze.gaze.clock import ticks
from aerogaze.gaze.eyes import FASTEST_DEG_S, squared
from aerogaze.gaze.runs import find_runs, flag_runs, run_means
from aerogaze.gaze.steps import find_steps, step_noise

PEAK_OVER_NOISE, ONSET_OVER_NOISE = 4.4, 2.7
LOWEST_PEAK_DEG_S, LOWEST_ONSET_DEG_S = 30.0, 15.0
NOISIEST_DEG_S = 20.0  # in more noise than this, speed shows only the middle of a saccade
SPEED_SPAN_S = 0.01
NOISE_FROM_S, BURST_S = 10, 0.2
SMALLEST_SACCADE_DEG = 0.5
WOBBLE_S = 0.04  # a smaller movement this soon after a saccade is the eye settling
LEVEL_S = 0.1  # in noise, a saccade's two ends are means over this long
BURST = 0.6


class Saccades(NamedTuple):
    """Each saccade's first and last sample, and the gaze there."""

    starts: np.ndarray
    stops: np.ndarray
    takeoff: np.ndarray
    landing: np.ndarray


def find_saccades(gaze: np.ndarray, measured: np.ndarray, step: float) -> tuple[Saccades, np.ndarray]:
    """The saccades, and whether the eye is still from each sample to the next."""
    velocity, speed = _velocity(gaze, step)
    second = ticks(1, step)
    usual = _recent(speed, second, 0.5).repeat(second)[: speed.size]
    noise = np.fmax(usual, _bursts(velocity, step))
    fast = _fast_runs(gaze, velocity, speed, noise, step)
    known = ~np.isnan(speed)
    still = known & ~flag_runs(fast[0], fast[1], speed.size)

    scores, block = step_noise(gaze, measured, step)
    per_second = ticks(1, block * step)
    variance = _recent(scores, per_second, 0.4) / -np.log(0.6)
    slow = find_steps(gaze, measured, *find_runs(still), variance, per_second * block, noise, usual, step)
    still &= ~flag_runs(slow[0], slow[1], speed.size)

    # A step's ends are means, which stop short of the next movement or loss.
    level = ticks(LEVEL_S, step)
    moving = np.flatnonzero(np.pad(~still, 1, constant_values=True))
    earliest = np.maximum(moving[np.searchsorted(moving, slow[0] + 1) - 1], slow[0] - level)
    latest = np.minimum(moving[np.searchsorted(moving, slow[1] + 1)], slow[1] + level)
    takeoff = np.append(gaze[fast[2]], run_means(gaze, earliest, slow[0] + 1))
    landing = np.append(gaze[fast[3]], run_means(gaze, slow[1], latest))
    size = np.append(np.abs(gaze[fast[1]] - gaze[fast[0]]), np.abs(landing - takeoff)[fast.shape[1] :])
    runs = np.hstack([fast, np.vstack([slow, slow])])
    order = np.argsort(runs[0], kind="stable")
    (begin, end, starts, stops), size = runs[:, order], size[order]

    beside = np.pad(known, 1, constant_values=True)
    real = beside[begin] & beside[end + 1] & (size <= FASTEST_DEG_S * (end - begin) * step)
    real[1:] &= ((begin[1:] - end[:-1]) * step > WOBBLE_S * 1.005) | (size[1:] > size[:-1])
    return Saccades(starts[real], stops[real], takeoff[order][real], landing[order][real]), still


@njit(cache=True)
def _velocity(gaze: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Velocity and speed from each sample to the next: over 10 ms, or one step if that is more."""
    reach = max(SPEED_SPAN_S / step - 1, 0) / 2
    whole, last = int(reach + 0.01), gaze.size - 1
    part = reach - whole if reach - whole > 0.01 else 0.0
    per_span = 1 / ((1 + 2 * (whole + part)) * step)
    velocity, speed = np.empty(last, gaze.dtype), np.empty(last)
    for tick in range(last):
        change = gaze[min(tick + 1 + whole, last)] - gaze[max(tick - whole, 0)]
        if part:
            wider = gaze[min(tick + 2 + whole, last)] - gaze[max(tick - whole - 1, 0)]
            change += part * (wider - change)
        velocity[tick] = change * per_span
        speed[tick] = np.sqrt(squared(velocity[tick]))
    return velocity, speed


def _recent(values: np.ndarray, per_second: int, quantile: float) -> np.ndarray:
    """For each second, a quantile of the ten before it. The first second uses its own."""
    seconds = np.append(values, np.full(per_second - values.size % per_second, np.nan))
    ordered = seconds.reshape(-1, per_second)
    ordered.sort()
    rank = (np.isfinite(ordered).sum(axis=1) * quantile).astype(int)
    each = pd.Series(ordered[np.arange(rank.size), rank])
    level = each.rolling(NOISE_FROM_S, min_periods=1).median().ffill()
    return level.shift().fillna(level).to_numpy()


@njit(cache=True)
def _bursts(velocity: np.ndarray, step: float) -> np.ndarray:
    """A low estimate of the noise's median speed just before or after each step, whichever is more.

    It comes from changes of velocity, which pursuit lacks, and from the least of three changes
    50 ms apart, which one saccade cannot raise.
    """
    lag, apart, span = ticks(SPEED_SPAN_S, step), ticks(0.05, step), max(ticks(BURST_S, step), 10)
    size = velocity.size
    change, total, out = np.zeros(size), np.zeros(size + 1), np.empty(size)
    for tick in range(lag, size):
        value = squared(velocity[tick] - velocity[tick - lag])
        change[tick] = value if value > 0 else 0
    for tick in range(size):
        least = min(change[max(tick - apart, 0)], change[tick], change[min(tick + apart, size - 1)])
        total[tick + 1] = total[tick] + least
    for tick in range(size):
        before = total[tick] - total[max(tick - span, 0)]
        after = total[min(tick + span, size)] - total[tick]
        out[tick] = BURST * np.sqrt(max(before, after) * (np.log(2) / span))
    return out


@njit(cache=True)
def _fast_runs(
    gaze: np.ndarray, velocity: np.ndarray, speed: np.ndarray, noise: np.ndarray, step: float
) -> np.ndarray:
    """The start and stop of each fast movement, and of its outward part: without overshoot."""
    found, stop = [(0, 0, 0, 0)], 0
    for start in range(speed.size):
        if start < stop:
            continue
        stop, peak, peaked = start, start, False
        while stop < speed.size and speed[stop] > max(ONSET_OVER_NOISE * noise[stop], LOWEST_ONSET_DEG_S):
            peaked |= speed[stop] > max(PEAK_OVER_NOISE * noise[stop], LOWEST_PEAK_DEG_S)
            peak = stop if speed[stop] > speed[peak] else peak
            stop += 1
        if not peaked or noise[start] > NOISIEST_DEG_S:
            continue
        if squared(gaze[stop] - gaze[start]) >= SMALLEST_SACCADE_DEG**2:
            first, last, heading = peak, peak + 1, np.conj(velocity[peak])
            while first > start and (velocity[first - 1] * heading).real > 0:
                first -= 1
            while last < stop and (velocity[last] * heading).real > 0:
                last += 1
            found.append((start, stop, first, last))
    return np.array(found)[1:].T
