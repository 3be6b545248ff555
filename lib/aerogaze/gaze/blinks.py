"""Which losses are blinks, and how far on each side the lid distorts gaze and pupil."""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from aerogaze.gaze.clock import ticks, ticks_within
from aerogaze.gaze.eyes import LONGEST_FILL_S, SHORTEST_LOSS_S, Track
from aerogaze.gaze.runs import find_runs, run_sums

STATUSES = ("tracked", "filled", "blink", "edge", "lost")
TRACKED, FILLED, BLINK, EDGE, LOST = range(5)
STATUS = pd.CategoricalDtype(list(STATUSES))

LONGEST_BLINK_S, LONGEST_CLOSURE_S = 0.5, 4.0
ISLAND_S = 0.04  # a shorter valid run between two losses is part of the loss
EDGE_S, CLOSING_S, OPENING_S = 0.05, 0.2, 0.5  # the shortest edge, and the longest two
COVERED, LIFTED, OPEN = 0.86, 0.9, 0.96  # shares of the pupil's size a moment before or after
HALF_BLINK_S = 0.4
SWEEP_DEG_S, DRAG_DEG = 10.0, 1.0  # the lid drags gaze up or down at least this fast and far
SHORTEST_DRAG_S = 0.06  # no lid comes down and lifts again sooner


def status_codes(samples: pd.DataFrame) -> np.ndarray:
    """Each clean sample's place in STATUSES."""
    status: Any = samples["status"].array
    return (status if status.dtype is STATUS else pd.Categorical(status, STATUSES)).codes


def classify(track: Track, marked: np.ndarray | None, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Each tick's status, and the pupil without what the lid did to it.

    `marked` flags the vendor's blinks, and is None for a file that has no such marks.
    """
    gaze, pupil = track.gaze, np.where(track.seen, track.pupil, np.nan)
    covered, half_blink = _dips(gaze, pupil, track.seen, step)
    known = half_blink if marked is None else half_blink | marked
    starts, stops, flicker = _losses(~track.seen | known, step)
    status = np.where(track.measured, np.int8(TRACKED), np.int8(FILLED))
    _judge(status, starts, stops, flicker, known, marked is None, track.logged, gaze, pupil, step)
    pupil[covered | (status > FILLED)] = np.nan
    status[(status <= FILLED) & np.isnan(track.gaze)] = LOST
    return status, pupil


def _losses(lost: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gaps joined across short islands, and which are only one of many: a tracker's flicker."""
    starts, stops = find_runs(lost)
    lengths, number = stops - starts, np.arange(starts.size)
    close = np.searchsorted(starts, stops + ticks(0.1, step))
    close -= np.searchsorted(stops, starts - ticks(0.2, step))
    lately = number - np.searchsorted(stops, starts - ticks(2.0, step))
    flicker = (lengths <= ticks_within(LONGEST_FILL_S, step)) & ((close > 2) | (lately > 3))

    island = starts[1:] - stops[:-1]
    joined = (island < ticks(ISLAND_S, step)) & (island <= lengths[:-1] + lengths[1:])
    joined &= ~(flicker[:-1] & flicker[1:]) | (4 * island < np.minimum(lengths[:-1], lengths[1:]))
    first, last = (np.delete(number, np.flatnonzero(joined) + side) for side in (1, 0))
    return starts[first], stops[last], run_sums(~flicker, first, last + 1) == 0


@njit(cache=True)
def _judge(
    status: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    flicker: np.ndarray,
    known: np.ndarray,
    unmarked: bool,
    logged: np.ndarray,
    gaze: np.ndarray,
    pupil: np.ndarray,
    step: float,
) -> None:
    """Write each loss and its edges into `status`.

    A closure is judged as it begins, so that nothing waits for its end. If it outlasts
    LONGEST_CLOSURE_S or the lid is not seen to open, `lost` follows it in place of `edge`.
    """
    blink, longest_fill = ticks_within(LONGEST_BLINK_S, step), ticks_within(LONGEST_FILL_S, step)
    for start, stop, flickers in zip(starts, stops, flicker):  # noqa: B905 (numba has no strict)
        enclosed = start > 0 and stop < status.size
        brief = stop - start < ticks(SHORTEST_LOSS_S, step)
        if brief:
            drag_start, drag_stop = _drag_around(gaze, start, stop, step)
            if drag_stop - drag_start < ticks(SHORTEST_DRAG_S, step):
                status[start:stop] = FILLED if enclosed else LOST
                continue
            start, stop = drag_start, drag_stop
        length = stop - start
        sure = brief or known[start : min(stop, start + blink)].any()
        closing = _is_covered(pupil, start - 1, -1, step)
        assumed = unmarked and not flickers and enclosed and length <= blink
        assumed = assumed and 2 * logged[start:stop].sum() > length
        shut = start > 0 and (sure or closing or assumed)
        dropout = length <= longest_fill and status[start:stop].min() > TRACKED
        if dropout and not shut and (flickers or not unmarked):
            continue
        end = min(stop, start + blink) if shut else start
        last = min(stop, start + ticks_within(LONGEST_CLOSURE_S, step))
        while shut and end < last and (closing or (known[end] and logged[end])):
            end += 1
        status[start:end], status[end:stop] = BLINK, LOST
        opens = end == stop and (sure or assumed or _is_covered(pupil, stop, 1, step))
        most = CLOSING_S if closing else CLOSING_S / 2
        before = _edge(gaze.imag, pupil, start - 1, -1, most, step)
        after = _edge(gaze.imag, pupil, stop, 1, OPENING_S, step)
        for side, of_blink in (
            (status[max(start - before, 0) : start], shut),
            (status[stop : stop + after], opens),
        ):
            side[side <= FILLED] = EDGE if of_blink else LOST


@njit(cache=True)
def _at(values: np.ndarray, tick: int) -> Any:
    return values[tick] if 0 <= tick < values.size else np.nan


@njit(cache=True)
def _is_covered(pupil: np.ndarray, beside: int, away: int, step: float) -> bool:
    """Whether the pupil is much smaller beside a loss than a little further `away` (1 or -1)."""
    near = _at(pupil, beside)
    for tick in range(1, ticks(EDGE_S / 2, step)):
        near = np.fmin(near, _at(pupil, beside + away * tick))
    smaller = 0
    for seconds in (0.06, 0.12, 0.18, 0.24, 0.3):
        smaller += near < COVERED * _at(pupil, beside + away * ticks(seconds, step))
    return smaller >= 2


@njit(cache=True)
def _is_dragged(gaze: np.ndarray, start: int, stop: int, degrees: float, step: float) -> bool:
    """Whether gaze goes up or down this far for the length of a run, and comes back."""
    inside, away = gaze[start:stop].mean(), ticks(EDGE_S, step)
    there, back = inside - _at(gaze, start - 1 - away), inside - _at(gaze, stop + away)
    return there.imag * back.imag > max(degrees**2, there.real * back.real)


@njit(cache=True)
def _drag_around(gaze: np.ndarray, start: int, stop: int, step: float) -> tuple[int, int]:
    """A brief loss, widened over the ticks in which gaze is dragged into it and back."""
    if not _is_dragged(gaze, start, stop, 4 * DRAG_DEG, step):
        return start, stop
    y, away = gaze.imag, ticks(EDGE_S, step)
    before, after = y[start - 1 - away], y[stop + away]
    while abs(y[start - 1] - before) > DRAG_DEG:
        start -= 1
    while abs(y[stop] - after) > DRAG_DEG:
        stop += 1
    return start, stop


@njit(cache=True)
def _edge(
    y: np.ndarray, pupil: np.ndarray, beside: int, away: int, most: float, step: float
) -> int:
    """For how many ticks from `beside` the pupil is still growing or gaze is still being swept."""
    slow, quick = away * ticks(0.1, step), away * ticks(0.03, step)
    sweep = (SWEEP_DEG_S * quick * step) ** 2
    for count in range(ticks(EDGE_S, step), ticks(most, step)):
        tick = beside + away * count
        growing = _at(pupil, tick) < OPEN * _at(pupil, tick + slow)
        here = _at(y, tick)
        nearer, further = here - _at(y, tick - quick), _at(y, tick + quick) - here
        # The lid's drag dies away, while a saccade gathers speed.
        swept = sweep < min(nearer * further, further**2) and abs(further) < 2 * abs(nearer)
        if not (growing or swept):
            return count
    return ticks(most, step)


@njit(cache=True)
def _dips(
    gaze: np.ndarray, pupil: np.ndarray, seen: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the pupil shrinks faster than an iris can, and where that is a half-closed lid.

    A lid soon lifts again, and it drags gaze or hides the eye for a moment.
    """
    covered, half_blink = np.zeros(pupil.size, np.bool_), np.zeros(pupil.size, np.bool_)
    lag, longest = ticks(0.1, step), ticks(HALF_BLINK_S, step)
    shortest, stop = ticks(SHORTEST_LOSS_S, step), 0
    for start in range(2 * lag, pupil.size):
        size = pupil[start] / COVERED
        if start < stop or not (size < pupil[start - lag] and size < pupil[start - 2 * lag]):
            continue
        usual, stop = min(pupil[start - lag], pupil[start - 2 * lag]), start
        while stop < min(start + longest, pupil.size) and not pupil[stop] > LIFTED * usual:
            stop += 1
        hidden = stop - start - seen[start:stop].sum()
        lifted = shortest <= stop - start < longest and hidden < shortest
        deep = np.nanmean(pupil[start:stop]) < COVERED**2 * usual
        if lifted and ((hidden and deep) or _is_dragged(gaze, start, stop, DRAG_DEG, step)):
            half_blink[start:stop] = True
        first = start
        while first > start - lag and pupil[first - 1] < OPEN * usual:
            first -= 1
        last = stop
        while last < min(stop + shortest, pupil.size) and pupil[last] < OPEN * usual:
            last += 1
        covered[first:last] = True
    return covered, half_blink
