"""Each eye judged on its own, and two eyes made into one signal. Gaze is x + iy, in degrees."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from aerogaze.compiled import kernel
from aerogaze.gaze.clock import Clock, resample, samples_lasting, samples_within
from aerogaze.gaze.runs import find_runs, flag_runs, run_sums, spread_runs
from aerogaze.gaze.thresholds import Cleaning
from aerogaze.recordings import Recording

ROUNDING_DEG = 0.15
PUPIL_MM = (1.0, 10.0)
PUPIL_LEAP = 2.5  # no pupil grows to this multiple of its recent size
PUPIL_LEVEL_S = 2.0  # how recent that is
EYES_APART_DEG = 6.0  # further apart than usual by this much, one of the eyes is wrong
BLEND_S = 0.3


class Track(NamedTuple):
    """Gaze and pupil at each sample of the clock."""

    gaze: np.ndarray
    pupil: np.ndarray
    measured: np.ndarray  # the gaze is a fresh sample, not an interpolation
    seen: np.ndarray  # the tracker had the eye
    logged: np.ndarray  # the file has rows


def track_eyes(recording: Recording, clock: Clock, limits: Cleaning) -> Track:
    """The recording's one signal: from its two eyes where it has them."""
    if len(recording.each_eye) != 2:
        return _track(recording, recording.samples, clock, limits)[0]
    left_rows, right_rows = recording.each_eye.values()
    left, left_fit = _track(recording, left_rows, clock, limits)
    right, right_fit = _track(recording, right_rows, clock, limits)
    blend = min(1.0, clock.interval / BLEND_S)
    pupil = _combine(left.pupil, right.pupil, left_fit, right_fit, np.inf, blend)
    if not (left.seen.any() or right.seen.any()):  # the file has only each eye's pupil
        combined, _ = _track(recording, recording.samples, clock, limits)
        return combined._replace(pupil=pupil)
    gaze = _combine(left.gaze, right.gaze, left_fit, right_fit, EYES_APART_DEG, blend)
    measured = left.measured | right.measured
    return Track(gaze, pupil, measured, left.seen | right.seen, left.logged | right.logged)


def _track(
    recording: Recording, eye: pd.DataFrame, clock: Clock, limits: Cleaning
) -> tuple[Track, np.ndarray]:
    """One eye, and where it is fit to be averaged: neither frozen nor at or beside a loss."""
    time, gaze, pupil = _rows(recording, eye)
    position = (time - clock.start) / clock.interval
    shortest = samples_lasting(limits.shortest_loss, clock.interval)
    longest = samples_within(limits.longest_fill, clock.interval)
    seen, logged = _coverage(position, ~np.isnan(gaze), clock.size, shortest)

    starts, stops = find_runs(gaze[1:] == gaze[:-1])
    frozen = time[stops] - time[starts] > limits.longest_fill
    gaze[_sample_and_hold(starts[~frozen], stops[~frozen], time, gaze, limits)] = np.nan
    _drop_outliers(time, gaze, limits)
    _drop_pupil_outliers(pupil, min(1.0, clock.interval / PUPIL_LEVEL_S), PUPIL_LEAP)
    gaze, measured = resample(position, gaze, clock.size, longest)
    pupil, _ = resample(position, pupil, clock.size, longest)

    lost, found = find_runs(~seen)
    shortest_edge = samples_lasting(limits.shortest_edge, clock.interval)
    edge = np.where(found - lost >= shortest, shortest_edge, 0)
    near_loss = flag_runs(lost - edge, found + edge, clock.size)
    first, last = np.rint(position[[starts[frozen], stops[frozen]]]).astype(int)
    fit = ~near_loss & ~flag_runs(first, last + 1, clock.size)
    return Track(gaze, pupil, measured, seen, logged), fit


def _rows(recording: Recording, eye: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Time, gaze and pupil, in order, one row for each time, and NaN for what cannot be."""
    time = eye["time"].to_numpy(float)
    x, y = recording.degrees(eye)
    gaze = np.empty(len(eye), complex)
    gaze.real, gaze.imag = x, y
    # Beside a loss, trackers write 0 for one coordinate. That is no gaze at the screen's edge.
    wrong = ((eye["x"].to_numpy() == 0) & (x != 0)) | ((eye["y"].to_numpy() == 0) & (y != 0))
    wrong |= ~((x >= -360) & (x <= 360) & (y >= -360) & (y <= 360))
    if recording.screen and recording.gaze_unit != "deg":
        # A code for a lost eye, such as -1 or 9999, is one unchanging point beyond a corner.
        left, top = recording.screen.to_degrees(0, 0)
        same = np.flatnonzero(gaze[1:] == gaze[:-1])
        code = same[(np.abs(x[same]) > -left) & (np.abs(y[same]) > -top)]
        wrong[code] = wrong[code + 1] = True
    gaze[wrong] = np.nan

    pupil = eye["pupil"].to_numpy(float) if "pupil" in eye else np.full(len(eye), np.nan)
    least, most = PUPIL_MM if _in_millimetres(recording, pupil) else (0, np.inf)
    pupil = np.where((pupil > least) & (pupil < most), pupil, np.nan)
    if (time[1:] > time[:-1]).all():
        return time, gaze, pupil
    order = np.lexsort((wrong, time))[: np.isfinite(time).sum()]
    order = order[np.diff(time[order], prepend=-np.inf) > 0]
    return time[order], gaze[order], pupil[order]


def _in_millimetres(recording: Recording, pupil: np.ndarray) -> bool:
    """`pupil_unit` is "mm" unless set, so sizes of quite another order are taken as they are."""
    first = pupil[np.flatnonzero(pupil > 0)[:5]]
    return recording.pupil_unit == "mm" and bool(((first > 0.1) & (first < 40)).any())


@kernel
def _coverage(
    position: np.ndarray, valid: np.ndarray, size: int, shortest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The clock's samples with a valid row, and with any row. Rows may come more slowly."""
    seen = np.zeros(size, np.bool_)
    logged = np.zeros(size, np.bool_)
    for row in range(position.size):
        first = int(position[row] + 0.25)
        last = int(position[row] + 0.75)
        reach = first
        if row and position[row] - position[row - 1] < shortest + 0.5:
            reach = int(position[row - 1] + 0.75)
        for t in range(max(reach, 0), min(last + 1, size)):
            logged[t] = True
            seen[t] |= valid[row] and (t >= first or valid[row - 1])
    return seen, logged


def _sample_and_hold(
    starts: np.ndarray, stops: np.ndarray, time: np.ndarray, gaze: np.ndarray, limits: Cleaning
) -> np.ndarray:
    """The rows that only repeat a slower tracker's last sample, given the runs of repeats.

    Rounding makes repeats too, but they are irregular and end in the smallest of moves.
    """
    if not starts.size:
        return starts
    period = np.diff(starts)
    is_regular = np.abs(np.diff(period, prepend=period[:1])) <= 1
    has_moved = np.abs(gaze[stops[:-1] + 1] - gaze[stops[:-1]]) > ROUNDING_DEG
    is_soon = np.diff(time[starts]) <= limits.longest_fill * 1.1
    like_a_hold = np.append(is_soon & (is_regular | has_moved), False)
    # A run is a hold if most of the last 24 are like one.
    so_far = np.arange(1, starts.size + 1)
    recent = np.minimum(so_far, 24)
    held = run_sums(like_a_hold, so_far - recent, so_far) > 0.75 * recent
    return spread_runs(starts[held] + 1, stops[held] + 1)[0]


@kernel
def _drop_outliers(time: np.ndarray, gaze: np.ndarray, limits: Cleaning) -> None:
    """Blank the samples that jump away and back: at once, or faster than an eye can move."""
    rows = np.flatnonzero(~np.isnan(gaze))
    usual_jump = 0.0  # all jumps are squared distances
    at = 1
    while at < rows.size - 1:
        origin = gaze[rows[at - 1]]
        jump = squared(gaze[rows[at]] - origin)
        spike = max(limits.spike_size**2, 9 * usual_jump)
        rate = 0.02 if at > 50 else 1 / at
        usual_jump += rate * (min(jump, 4 * usual_jump + 0.1) - usual_jump)
        if jump > spike:
            reachable = limits.leap_speed * (time[rows[at]] - time[rows[at - 1]])
            is_leap = jump > max(limits.leap_size, reachable) ** 2
            longest = limits.longest_leap  # the next sample may always be the return
            for back in range(at + 1, rows.size):
                if time[rows[back]] - time[rows[at]] > longest:
                    break
                is_home = 4 * squared(gaze[rows[back]] - origin) < jump
                is_sudden = squared(gaze[rows[back]] - gaze[rows[back - 1]]) > max(spike, jump / 4)
                if is_home and is_sudden:
                    gaze[rows[at:back]] = np.nan
                    at = back
                    break
                if not is_leap:
                    longest = limits.longest_spike + 1e-4
        at += 1


@kernel
def squared(z: complex) -> float:
    """The square of a length, which is much quicker than the length."""
    return z.real**2 + z.imag**2


@kernel
def _drop_pupil_outliers(pupil: np.ndarray, rate: float, largest_ratio: float) -> None:
    """Blank the sizes far above the running mean, whatever their unit."""
    level = np.inf
    count = 0
    for row in range(pupil.size):
        size = pupil[row]
        if size > 0:
            count += 1
            if size > largest_ratio * level:
                pupil[row] = np.nan
                size = 1.5 * level  # so that a true change of level is followed in the end
            level = size if count == 1 else level + max(rate, 1 / count) * (size - level)


@kernel
def _combine(
    left: np.ndarray,
    right: np.ndarray,
    left_fit: np.ndarray,
    right_fit: np.ndarray,
    most_apart: float,
    blend: float,
) -> np.ndarray:
    """The mean of two eyes. One alone is moved by half of what lately lay between them."""
    out = np.full_like(left, np.nan)
    apart = last = np.zeros(1, left.dtype)[0]
    share, begun = 0.5, False  # the left eye's share of the mean
    for t in range(left.size):
        a, b = left[t] - apart / 2, right[t] + apart / 2
        use_a = not np.isnan(a)
        use_b = not np.isnan(b)
        if use_a and use_b and left_fit[t] != right_fit[t]:
            use_a, use_b = left_fit[t], right_fit[t]
        elif use_a and use_b and squared(a - b) > most_apart**2:
            use_a = squared(a - last) < squared(b - last)
            use_b = not use_a
        if use_a and use_b:
            # An eye that returns is blended in, since it may not be where it was left.
            share += blend * (0.5 - share)
            apart += (blend if begun else 1.0) * (a - b)
            last = share * a + (1 - share) * b
        elif use_a or use_b:
            share, last = (1.0, a) if use_a else (0.0, b)
        else:
            continue
        out[t], begun = last, True
    return out
