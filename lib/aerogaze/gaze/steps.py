"""Saccades that noise hides from a speed threshold, found as steps in the mean position.

This is least-squares binary segmentation, in a window that slides so that it looks little ahead.
"""

import numpy as np
from numba import njit

from aerogaze.gaze.clock import ticks
from aerogaze.gaze.eyes import squared

STEP_OVER_NOISE = 9.0  # the fall in squared error that a step must bring, in variances of x + iy
SMALLEST_STEP_DEG = 0.8
BEHIND_S, AHEAD_S, HOP_S = 0.7, 0.3, 0.1
BLOCK_S = 0.03  # noise is measured on means over this long, since trackers smooth their samples
GRAIN_S = 0.004  # a step's ends are sought no more finely than this
BRIEFEST_S, SMALL_SACCADE_S = 0.015, 0.025  # the shortest step, and one of about a degree
USUAL_S, USUAL_S_PER_DEG, USUAL_SPREAD = 0.021, 0.0022, 0.25  # the main sequence
RUN_UP_S = 0.04  # a lesser step this soon before another is part of it


@njit(cache=True)
def step_scores(gaze: np.ndarray, measured: np.ndarray, step: float) -> tuple[np.ndarray, int]:
    """The score of a step between each short block of samples and the next; the block's size."""
    block = ticks(BLOCK_S, step)
    scores, last, behind = np.full(gaze.size // block, np.nan), 0j, 0
    for number in range(scores.size):
        total, count = 0j, 0
        for tick in range(number * block, (number + 1) * block):
            if measured[tick]:
                total, count = total + gaze[tick], count + 1
        if count:
            mean = total * (1 / count)
            if behind:
                scores[number] = squared(mean - last) * count * behind / (count + behind)
            last, behind = mean, count
    return scores, block


@njit(cache=True)
def find_steps(
    gaze: np.ndarray,
    measured: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    variance: np.ndarray,
    peak: np.ndarray,
    step: float,
) -> np.ndarray:
    """The first and last sample of each step inside the runs where speed shows no movement.

    A movement faster than `peak` would have shown, so a step too large to be slower is a glide.
    """
    behind, ahead, hop = ticks(BEHIND_S, step), ticks(AHEAD_S, step), ticks(HOP_S, step)
    found = [(0, 0)]
    for run in range(starts.size):
        begin, end = starts[run], stops[run] + 1
        now = begin + ahead - hop
        while begin < end - 1:
            now = min(max(now + hop, begin + 2), end)
            low, high, earliest = max(begin, now - behind), now, max(begin, now - ahead)
            near = slice(min(earliest, now - 2), now - 1)
            first = last = -1
            spacing = step * (now - low) / max(measured[low:now].sum(), 1)
            hidden = peak[near].max() * max(2 * spacing, SMALL_SACCADE_S)
            # The best step may not be the first, so look again before it.
            while hidden > SMALLEST_STEP_DEG:
                noise = variance[near].max()
                split, size = _best_split(gaze, measured, low, high, earliest, noise)
                if not split:
                    break
                start, stop = _ramp(gaze, low, split, high, noise, step)
                too_new = now < end and split > now - hop
                its_run_up = first >= 0 and first - stop <= ticks(RUN_UP_S, step)
                if size <= hidden and not too_new and not its_run_up:
                    first, last = start, stop
                high = start + 1
            if first >= 0:
                found.append((first, last))
                begin, now = last, max(now - hop, last + 1)
            elif now == end:
                break
    return np.array(found)[1:].T


@njit(cache=True)
def _best_split(
    gaze: np.ndarray, measured: np.ndarray, low: int, high: int, earliest: int, noise: float
) -> tuple[int, float]:
    """The first sample after the best step, and its size. Zeros if noise or a glide explains it."""
    total, count = 0j, 0
    for tick in range(low, high):
        if measured[tick]:
            total, count = total + gaze[tick], count + 1
    mean = total * (1 / max(count, 1))
    best, split, size, excess, before = STEP_OVER_NOISE * noise, 0, 0.0, 0j, 0
    for tick in range(low, high):
        if measured[tick]:
            if before and tick >= earliest:
                weight = before * (count - before) / count
                if squared(excess) > best * weight:
                    best, split = squared(excess) / weight, tick
                    size = best / weight
            excess, before = excess + gaze[tick] - mean, before + 1
    window = slice(low, high)
    if size < SMALLEST_STEP_DEG**2 or best < _glide(gaze[window], measured[window], mean, count):
        return 0, 0.0
    return split, np.sqrt(size)


@njit(cache=True)
def _glide(gaze: np.ndarray, measured: np.ndarray, mean: complex, count: int) -> float:
    """The fall in squared error that a smooth curve brings: pursuit, or a turning head."""
    along, bend, along_norm, bend_norm, place = 0j, 0j, 0.0, 0.0, (1 - count) / 2
    for tick in range(gaze.size):
        if measured[tick]:
            curve = place**2 - (count**2 - 1) / 12  # orthogonal to a constant and to `place`
            along, bend = along + (gaze[tick] - mean) * place, bend + (gaze[tick] - mean) * curve
            along_norm, bend_norm, place = along_norm + place**2, bend_norm + curve**2, place + 1
    return squared(along) / along_norm + (squared(bend) / bend_norm if count > 5 else 0)


@njit(cache=True)
def _ramp(
    gaze: np.ndarray, low: int, split: int, high: int, noise: float, step: float
) -> tuple[int, int]:
    """The first and last sample of the S-shaped movement that best fits around a split.

    The less the samples tell, the nearer its length is to the usual one for its size.
    """
    flank, grain, briefest = ticks(0.1, step), ticks(GRAIN_S, step), ticks(BRIEFEST_S, step)
    rough = gaze[split : min(split + flank, high)].mean()
    rough -= gaze[max(split - flank, low) : split].mean()
    reach = ticks(min(BRIEFEST_S + USUAL_S_PER_DEG * abs(rough), 0.08), step)
    first, last = max(split - 1 - reach, low), min(split + reach, high - 1)
    origin = gaze[max(first - flank, low) : first + 1].mean()
    jump = gaze[last : min(last + flank, high)].mean() - origin
    usual = (USUAL_S + USUAL_S_PER_DEG * abs(jump)) / step + 0.25  # its ends fall between samples
    best, ends = np.inf, (first, last)
    for start in range(split - 1, first - 1, -grain):
        for stop in range(max(split, start + briefest), last + 1, grain):
            error = noise / 2 * (np.log((stop - start) / usual) / USUAL_SPREAD) ** 2
            for tick in range(first, last + 1):
                part = min(max((tick - start) / (stop - start), 0), 1)
                error += squared(gaze[tick] - origin - jump * (part * part * (3 - 2 * part)))
            if error < best:
                best, ends = error, (start, stop)
    return ends
