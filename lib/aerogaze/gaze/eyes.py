"""Each eye judged on its own, and two eyes made into one signal. Gaze is x + iy, in degrees."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from aerogaze.gaze.clock import Clock, resample, ticks, ticks_within
from aerogaze.gaze.runs import find_runs, flag_runs, run_sums, spread_runs
from aerogaze.recordings import Recording

SHORTEST_LOSS_S = 0.05
LONGEST_FILL_S = 0.1
SPIKE_S, SPIKE_DEG = 0.01, 2.0
FASTEST_DEG_S, LEAP_DEG, LEAP_S = 1000.0, 8.0, 0.3
ROUNDING_DEG = 0.15
PUPIL_MM = (1.0, 10.0)
PUPIL_LEAP, PUPIL_LEVEL_S = 2.5, 2.0  # no pupil grows to this multiple of its recent size
EYES_APART_DEG = 6.0  # further apart than usual by this much, one of the eyes is wrong
BLEND_S = 0.3


class Track(NamedTuple):
    """Gaze and pupil at each tick of the clock."""

    gaze: np.ndarray
    pupil: np.ndarray
    measured: np.ndarray  # the gaze is a fresh sample, not an interpolation
    seen: np.ndarray  # the tracker had the eye
    logged: np.ndarray  # the file has rows


def track_eyes(recording: Recording, clock: Clock) -> Track:
    """The recording's one signal: from its two eyes where it has them."""
    if len(recording.each_eye) != 2:
        return _track(recording, recording.samples, clock)[0]
    tables = recording.each_eye.values()
    (left, left_fit), (right, right_fit) = (_track(recording, eye, clock) for eye in tables)
    blend = min(1.0, clock.step / BLEND_S)
    pupil = _combine(left.pupil, right.pupil, left_fit, right_fit, np.inf, blend)
    if not (left.seen.any() or right.seen.any()):
        both = _track(recording, recording.samples, clock)[0]
        return both._replace(pupil=pupil)
    gaze = _combine(left.gaze, right.gaze, left_fit, right_fit, EYES_APART_DEG, blend)
    return Track(gaze, pupil, *(a | b for a, b in zip(left[2:], right[2:], strict=True)))


def _track(recording: Recording, eye: pd.DataFrame, clock: Clock) -> tuple[Track, np.ndarray]:
    """One eye, and where it is fit to be averaged: neither frozen nor at or beside a loss."""
    time, gaze, pupil = _rows(recording, eye)
    step, size = clock.step, clock.size
    position = (time - clock.start) / step
    shortest, longest = ticks(SHORTEST_LOSS_S, step), ticks_within(LONGEST_FILL_S, step)
    valid = ~np.isnan(gaze)
    seen, logged = _coverage(position, valid, size, shortest)

    starts, stops = find_runs(gaze[1:] == gaze[:-1])
    frozen = time[stops] - time[starts] > LONGEST_FILL_S
    gaze[_held(starts[~frozen], stops[~frozen], time, gaze)] = np.nan
    _drop_outliers(time, gaze)
    _drop_pupil_leaps(pupil, min(1.0, step / PUPIL_LEVEL_S))
    on_clock, measured = resample(position, gaze, size, longest)
    track = Track(on_clock, resample(position, pupil, size, longest)[0], measured, seen, logged)

    lost, found = find_runs(~seen)
    edge = np.where(found - lost >= shortest, shortest, 0)
    stuck = np.rint(position[[starts[frozen], stops[frozen]]]).astype(int)
    unfit = np.append(lost - edge, stuck[0]), np.append(found + edge, stuck[1] + 1)
    return track, ~flag_runs(*unfit, size)


def _rows(recording: Recording, eye: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Time, gaze and pupil, in order, one row for each time, and NaN for what cannot be."""
    time, gaze = eye["time"].to_numpy(float), np.empty(len(eye), complex)
    gaze.real, gaze.imag = x, y = recording.degrees(eye)
    # Beside a loss, trackers write 0 for one coordinate. That is no look at the screen's edge.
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


@njit(cache=True)
def _coverage(
    position: np.ndarray, valid: np.ndarray, size: int, shortest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ticks with a valid row, and with any row. Rows may come more slowly than ticks."""
    seen, logged = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    for row in range(position.size):
        first, last = int(position[row] + 0.25), int(position[row] + 0.75)
        reach = first
        if row and position[row] - position[row - 1] < shortest + 0.5:
            reach = int(position[row - 1] + 0.75)
        for tick in range(max(reach, 0), min(last + 1, size)):
            logged[tick] = True
            seen[tick] |= valid[row] and (tick >= first or valid[row - 1])
    return seen, logged


def _held(starts: np.ndarray, stops: np.ndarray, time: np.ndarray, gaze: np.ndarray) -> np.ndarray:
    """The rows that only repeat a slower tracker's last sample, given the runs of repeats.

    Rounding makes repeats too, but they keep no beat and end in the smallest of moves.
    """
    if not starts.size:
        return starts
    beat = np.diff(starts)
    regular = np.abs(np.diff(beat, prepend=beat[:1])) <= 1
    moved = np.abs(gaze[stops[:-1] + 1] - gaze[stops[:-1]]) > ROUNDING_DEG
    like_a_hold = (np.diff(time[starts]) <= LONGEST_FILL_S * 1.1) & (regular | moved)
    stop = np.arange(1, starts.size + 1)
    lately = np.minimum(stop, 24)
    held = np.flatnonzero(
        run_sums(np.append(like_a_hold, False), stop - lately, stop) > 0.75 * lately
    )
    return spread_runs(starts[held] + 1, stops[held] + 1)[0]


@njit(cache=True)
def _drop_outliers(time: np.ndarray, gaze: np.ndarray) -> None:
    """Blank the samples that jump away and back: at once, or faster than an eye can move."""
    rows = np.flatnonzero(~np.isnan(gaze))
    scatter, at = 0.0, 1  # the mean squared step
    while at < rows.size - 1:
        home, left = gaze[rows[at - 1]], time[rows[at]]
        jump = squared(gaze[rows[at]] - home)
        limit = max(SPIKE_DEG**2, 9 * scatter)
        scatter += (0.02 if at > 50 else 1 / at) * (min(jump, 4 * scatter + 0.1) - scatter)
        if jump > limit:
            leapt = jump > max(LEAP_DEG, FASTEST_DEG_S * (left - time[rows[at - 1]])) ** 2
            for back in range(at + 1, rows.size):
                away = time[rows[back]] - left
                if away > (LEAP_S if leapt or back == at + 1 else SPIKE_S + 1e-4):
                    break
                here, before = gaze[rows[back]], gaze[rows[back - 1]]
                if 4 * squared(here - home) < jump and squared(here - before) > max(
                    limit, jump / 4
                ):
                    gaze[rows[at:back]] = np.nan
                    at = back
                    break
        at += 1


@njit(cache=True)
def squared(z: complex) -> float:
    """The square of a length, which is much quicker than the length."""
    return z.real**2 + z.imag**2


@njit(cache=True)
def _drop_pupil_leaps(pupil: np.ndarray, rate: float) -> None:
    """Blank the sizes far above the recent ones, whatever their unit."""
    level, count = np.inf, 0
    for row in range(pupil.size):
        size = pupil[row]
        if size > 0:
            count += 1
            if size > PUPIL_LEAP * level:
                size, pupil[row] = 1.5 * level, np.nan
            level = size if count == 1 else level + max(rate, 1 / count) * (size - level)


@njit(cache=True)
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
    for tick in range(left.size):
        a, b = left[tick] - apart / 2, right[tick] + apart / 2
        use_a, use_b = not np.isnan(a), not np.isnan(b)
        if use_a and use_b and left_fit[tick] != right_fit[tick]:
            use_a, use_b = left_fit[tick], right_fit[tick]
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
        out[tick], begun = last, True
    return out
