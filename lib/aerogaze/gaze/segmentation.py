"""Saccades that noise hides from a speed threshold, found as shifts in the mean position.

This is least-squares binary segmentation, in a window that slides so that it looks little ahead.
"""

import numpy as np

from aerogaze.compiled import kernel
from aerogaze.gaze.clock import samples_lasting
from aerogaze.gaze.eyes import squared
from aerogaze.gaze.thresholds import Detection

BLOCK_S = 0.03  # noise is measured on means over this long, since trackers smooth their samples


@kernel
def _sum_and_count(gaze: np.ndarray, measured: np.ndarray, start: int, stop: int) -> tuple:
    total = 0j
    count = 0
    for t in range(start, stop):
        if measured[t]:
            total += gaze[t]
            count += 1
    return total, count


@kernel
def shift_scores(gaze: np.ndarray, measured: np.ndarray, block: int) -> np.ndarray:
    """The fall in squared error from a shift between each `block` of samples and the one before."""
    scores = np.full(gaze.size // block, np.nan)
    last_mean, last_count = 0j, 0
    for number in range(scores.size):
        total, count = _sum_and_count(gaze, measured, number * block, (number + 1) * block)
        if count:
            mean = total * (1 / count)
            if last_count:
                change = squared(mean - last_mean)
                scores[number] = change * count * last_count / (count + last_count)
            last_mean, last_count = mean, count
    return scores


@kernel
def find_shifts(
    gaze: np.ndarray,
    measured: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    variance: np.ndarray,
    hidden: np.ndarray,
    interval: float,
    limits: Detection,
) -> np.ndarray:
    """The first and last sample of each shift inside the runs where speed shows no movement.

    A saccade faster than `hidden` would have shown, so a shift too large to be slower is pursuit.
    """
    behind = samples_lasting(limits.look_behind, interval)
    ahead = samples_lasting(limits.look_ahead, interval)
    hop = samples_lasting(limits.hop, interval)
    run_up = samples_lasting(limits.pso_within, interval)
    found = [(0, 0)]  # numba needs a first row to know the type
    for run in range(starts.size):
        begin, end = starts[run], stops[run] + 1
        now = begin + ahead - hop
        while begin < end - 1:
            now = min(max(now + hop, begin + 2), end)
            low = max(begin, now - behind)
            high = now
            earliest = max(begin, now - ahead)
            recent = slice(min(earliest, now - 2), now - 1)
            spacing = interval * (now - low) / max(measured[low:now].sum(), 1)
            largest_hidden = hidden[recent].max() * max(2 * spacing, limits.small_saccade)

            # The best shift may not be the first, so look again before it.
            first = last = -1
            while largest_hidden > limits.smallest_shift:
                noise = variance[recent].max()
                split, size = _best_split(gaze, measured, low, high, earliest, noise, limits)
                if not split:
                    break
                start, stop = _fit_ramp(gaze, low, split, high, noise, interval, limits)
                is_too_new = now < end and split > now - hop
                is_run_up = first >= 0 and first - stop <= run_up
                if size <= largest_hidden and not is_too_new and not is_run_up:
                    first, last = start, stop
                high = start + 1

            if first >= 0:
                found.append((first, last))
                begin = last
                now = max(now - hop, last + 1)
            elif now == end:
                break
    return np.array(found)[1:].T


@kernel
def _best_split(
    gaze: np.ndarray,
    measured: np.ndarray,
    low: int,
    high: int,
    earliest: int,
    noise: float,
    limits: Detection,
) -> tuple[int, float]:
    """The first sample after the best shift, and its size. Zeros if it is noise or pursuit."""
    total, count = _sum_and_count(gaze, measured, low, high)
    mean = total * (1 / max(count, 1))
    best = limits.shift_over_noise * noise
    split, squared_size = 0, 0.0
    excess, before = 0j, 0  # the sum of the residuals before a sample, and their number
    for t in range(low, high):
        if not measured[t]:
            continue
        if before and t >= earliest:
            weight = before * (count - before) / count
            if squared(excess) > best * weight:
                best = squared(excess) / weight
                split, squared_size = t, best / weight
        excess = excess + gaze[t] - mean
        before += 1
    is_small = squared_size < limits.smallest_shift**2
    if is_small or best < _pursuit_score(gaze[low:high], measured[low:high], mean, count):
        return 0, 0.0
    return split, np.sqrt(squared_size)


@kernel
def _pursuit_score(gaze: np.ndarray, measured: np.ndarray, mean: complex, count: int) -> float:
    """The fall in squared error from a quadratic: smooth pursuit, or a turning head."""
    slope = curvature = 0j
    slope_norm = curvature_norm = 0.0
    linear = (1 - count) / 2
    for t in range(gaze.size):
        if measured[t]:
            quadratic = linear**2 - (count**2 - 1) / 12  # orthogonal to a constant and to `linear`
            slope += (gaze[t] - mean) * linear
            curvature += (gaze[t] - mean) * quadratic
            slope_norm += linear**2
            curvature_norm += quadratic**2
            linear += 1
    score = squared(slope) / slope_norm
    if count > 5:
        score += squared(curvature) / curvature_norm
    return score


@kernel
def _fit_ramp(
    gaze: np.ndarray,
    low: int,
    split: int,
    high: int,
    noise: float,
    interval: float,
    limits: Detection,
) -> tuple[int, int]:
    """The first and last sample of the S-shaped movement that best fits around a split.

    The less the samples tell, the nearer its length is to the usual one for its size.
    """
    flank = samples_lasting(0.1, interval)
    rough_jump = gaze[split : min(split + flank, high)].mean()
    rough_jump -= gaze[max(split - flank, low) : split].mean()
    seconds = limits.shortest_shift + limits.usual_duration_per_degree * abs(rough_jump)
    reach = samples_lasting(min(seconds, 0.08), interval)
    first = max(split - 1 - reach, low)
    last = min(split + reach, high - 1)

    origin = gaze[max(first - flank, low) : first + 1].mean()
    jump = gaze[last : min(last + flank, high)].mean() - origin
    usual = (limits.usual_duration + limits.usual_duration_per_degree * abs(jump)) / interval
    usual += 0.25  # its ends fall between samples

    stride = samples_lasting(0.004, interval)
    shortest = samples_lasting(limits.shortest_shift, interval)
    best, ends = np.inf, (first, last)
    for start in range(split - 1, first - 1, -stride):
        for stop in range(max(split, start + shortest), last + 1, stride):
            error = noise / 2 * (np.log((stop - start) / usual) / limits.duration_spread) ** 2
            for t in range(first, last + 1):
                part = min(max((t - start) / (stop - start), 0), 1)
                error += squared(gaze[t] - origin - jump * (part * part * (3 - 2 * part)))
            if error < best:
                best, ends = error, (start, stop)
    return ends
