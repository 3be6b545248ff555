"""Which losses are blinks, and how far on each side the lid distorts gaze and pupil.

Positions in time are sample numbers, `interval` seconds apart. Gaze is x + iy, in degrees.
"""

from typing import Any

import numpy as np
import pandas as pd

from aerogaze.compiled import kernel
from aerogaze.gaze.clock import samples_lasting, samples_within
from aerogaze.gaze.eyes import Track
from aerogaze.gaze.runs import find_runs, run_sums
from aerogaze.gaze.thresholds import Cleaning

STATUSES = ("tracked", "filled", "blink", "edge", "lost")
TRACKED, FILLED, BLINK, EDGE, LOST = range(5)
STATUS = pd.CategoricalDtype(list(STATUSES))
BEFORE, AFTER = -1, 1  # directions in time
LID_S = 0.05  # signs of the lid are sought this near to a loss


def status_codes(samples: pd.DataFrame) -> np.ndarray:
    """Each clean sample's place in STATUSES."""
    status: Any = samples["status"].array
    return (status if status.dtype is STATUS else pd.Categorical(status, STATUSES)).codes


def classify(
    track: Track, marked: np.ndarray | None, interval: float, limits: Cleaning
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's status, and the pupil without what the lid did to it.

    `marked` flags the vendor's blinks, and is None for a file that has no such marks.
    """
    pupil = np.where(track.seen, track.pupil, np.nan)
    covered, known_blink = _pupil_dips(track.gaze, pupil, track.seen, interval, limits)
    has_marks = marked is not None
    if has_marks:
        known_blink |= marked
    losses = _losses(~track.seen | known_blink, interval, limits)
    status = np.where(track.measured, np.int8(TRACKED), np.int8(FILLED))
    track = track._replace(pupil=pupil)
    _label_losses(status, *losses, track, known_blink, has_marks, interval, limits)
    pupil[covered | (status > FILLED)] = np.nan
    status[(status <= FILLED) & np.isnan(track.gaze)] = LOST
    return status, pupil


def _losses(
    lost: np.ndarray, interval: float, limits: Cleaning
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start and stop of each loss, and whether it is flicker: one of many brief gaps."""
    starts, stops = find_runs(lost)
    lengths = stops - starts
    number = np.arange(starts.size)

    nearby = np.searchsorted(starts, stops + samples_lasting(0.1, interval))
    nearby -= np.searchsorted(stops, starts - samples_lasting(0.2, interval))
    recent = number - np.searchsorted(stops, starts - samples_lasting(2.0, interval))
    is_brief = lengths <= samples_within(limits.longest_fill, interval)
    flicker = is_brief & ((nearby > 2) | (recent > 3))

    # Two gaps are one loss if the valid run between them is short.
    between = starts[1:] - stops[:-1]
    joined = between < samples_lasting(limits.shortest_valid, interval)
    joined &= between <= lengths[:-1] + lengths[1:]
    joined &= ~(flicker[:-1] & flicker[1:]) | (4 * between < np.minimum(lengths[:-1], lengths[1:]))
    first = np.delete(number, np.flatnonzero(joined) + 1)
    last = np.delete(number, np.flatnonzero(joined))
    return starts[first], stops[last], run_sums(~flicker, first, last + 1) == 0


@kernel
def _label_losses(
    status: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    flicker: np.ndarray,
    track: Track,
    known_blink: np.ndarray,
    has_marks: bool,
    interval: float,
    limits: Cleaning,
) -> None:
    """Write each loss and its edges into `status`.

    A closure is labelled as it begins, so that nothing waits for its end. If it lasts too long or
    the lid is not seen to open, `lost` follows it in place of `edge`.
    """
    longest_blink = samples_within(min(limits.longest_blink, limits.longest_closure), interval)
    for loss in range(starts.size):
        start, stop = starts[loss], stops[loss]
        is_enclosed = start > 0 and stop < status.size

        # 1. A brief loss is filled, unless the lid dragged gaze into it and back.
        is_brief = stop - start < samples_lasting(limits.shortest_loss, interval)
        if is_brief:
            drag_start, drag_stop = _drag_around(track.gaze, start, stop, interval, limits)
            if drag_stop - drag_start < samples_lasting(limits.shortest_drag, interval):
                status[start:stop] = FILLED if is_enclosed else LOST
                continue
            start, stop = drag_start, drag_stop
        length = stop - start

        # 2. The evidence that the lid came down.
        is_certain = is_brief or known_blink[start : min(stop, start + longest_blink)].any()
        pupil_shrinks = _is_covered(track.pupil, start - 1, BEFORE, interval, limits)
        has_rows = 2 * track.logged[start:stop].sum() > length
        may_be_blink = is_enclosed and has_rows and length <= longest_blink
        is_assumed = may_be_blink and not (has_marks or flicker[loss])
        lid_closes = start > 0 and (is_certain or pupil_shrinks or is_assumed)

        # 3. A short dropout that is evidently no blink stays filled.
        is_short = length <= samples_within(limits.longest_fill, interval)
        is_dropout = is_short and status[start:stop].min() > TRACKED
        if is_dropout and not lid_closes and (flicker[loss] or has_marks):
            continue

        # 4. A closure outlasts a usual blink only while there is evidence of it.
        closure_stop = start
        if lid_closes:
            closure_stop = min(stop, start + longest_blink)
            latest = min(stop, start + samples_within(limits.longest_closure, interval))
            while closure_stop < latest:
                is_marked = known_blink[closure_stop] and track.logged[closure_stop]
                if not (pupil_shrinks or is_marked):
                    break
                closure_stop += 1
        status[start:closure_stop] = BLINK
        status[closure_stop:stop] = LOST

        # 5. The distorted samples on each side.
        pupil_grows = _is_covered(track.pupil, stop, AFTER, interval, limits)
        lid_opens = closure_stop == stop and (is_certain or is_assumed or pupil_grows)
        closing = limits.longest_closing
        if not pupil_shrinks:
            closing = min(closing, max(closing / 2, limits.shortest_edge))
        before = _edge_length(track, start - 1, BEFORE, closing, interval, limits)
        after = _edge_length(track, stop, AFTER, limits.longest_opening, interval, limits)
        _label_edge(status[max(start - before, 0) : start], lid_closes)
        _label_edge(status[stop : stop + after], lid_opens)


@kernel
def _label_edge(status: np.ndarray, is_of_blink: bool) -> None:
    for sample in range(status.size):
        if status[sample] <= FILLED:
            status[sample] = EDGE if is_of_blink else LOST


@kernel
def _at(values: np.ndarray, sample: int) -> Any:
    return values[sample] if 0 <= sample < values.size else np.nan


@kernel
def _is_covered(
    pupil: np.ndarray, beside: int, direction: int, interval: float, limits: Cleaning
) -> bool:
    """Whether the pupil is much smaller beside a loss than a little further from it."""
    near = _at(pupil, beside)
    for distance in range(1, samples_lasting(LID_S / 2, interval)):
        near = np.fmin(near, _at(pupil, beside + direction * distance))
    times_smaller = 0
    for seconds in (0.06, 0.12, 0.18, 0.24, 0.3):
        further = _at(pupil, beside + direction * samples_lasting(seconds, interval))
        times_smaller += near < limits.pupil_covered * further
    return times_smaller >= 2


@kernel
def _is_dragged(gaze: np.ndarray, start: int, stop: int, degrees: float, edge: int) -> bool:
    """Whether gaze goes up or down this far for the length of a run, and comes back."""
    inside = gaze[start:stop].mean()
    there = inside - _at(gaze, start - 1 - edge)
    back = inside - _at(gaze, stop + edge)
    return there.imag * back.imag > max(degrees**2, there.real * back.real)


@kernel
def _drag_around(
    gaze: np.ndarray, start: int, stop: int, interval: float, limits: Cleaning
) -> tuple[int, int]:
    """The run in which gaze is dragged into a brief loss and back, which is empty if it is not."""
    edge = samples_lasting(LID_S, interval)
    if not _is_dragged(gaze, start, stop, 4 * limits.drag_size, edge):
        return start, start
    y = gaze.imag
    before, after = y[start - 1 - edge], y[stop + edge]
    while abs(y[start - 1] - before) > limits.drag_size:
        start -= 1
    while abs(y[stop] - after) > limits.drag_size:
        stop += 1
    return start, stop


@kernel
def _edge_length(
    track: Track, beside: int, direction: int, longest: float, interval: float, limits: Cleaning
) -> int:
    """For how many samples from `beside` the pupil is still growing or gaze is still dragged."""
    y = track.gaze.imag
    pupil_lag = direction * samples_lasting(0.1, interval)
    gaze_lag = direction * samples_lasting(0.03, interval)
    least_drag = (limits.drag_speed * gaze_lag * interval) ** 2
    most = samples_lasting(longest, interval)
    for length in range(samples_lasting(limits.shortest_edge, interval), most):
        sample = beside + direction * length
        open_size = limits.pupil_open * _at(track.pupil, sample + pupil_lag)
        is_growing = _at(track.pupil, sample) < open_size
        nearer = _at(y, sample) - _at(y, sample - gaze_lag)
        further = _at(y, sample + gaze_lag) - _at(y, sample)
        is_moving = least_drag < min(nearer * further, further**2)
        # The lid's drag dies away, while a saccade gathers speed.
        is_dragged = is_moving and abs(further) < 2 * abs(nearer)
        if not (is_growing or is_dragged):
            return length
    return most


@kernel
def _pupil_dips(
    gaze: np.ndarray, pupil: np.ndarray, seen: np.ndarray, interval: float, limits: Cleaning
) -> tuple[np.ndarray, np.ndarray]:
    """Where the pupil shrinks faster than an iris can, and where that is a half-closed lid.

    A lid soon lifts again, and it drags gaze or hides the eye for a moment.
    """
    covered = np.zeros(pupil.size, np.bool_)
    half_blink = np.zeros(pupil.size, np.bool_)
    lag = samples_lasting(0.1, interval)
    edge = samples_lasting(LID_S, interval)
    shortest = samples_lasting(limits.shortest_loss, interval)
    longest = samples_lasting(limits.longest_half_blink, interval)
    stop = 0
    for start in range(2 * lag, pupil.size):
        size = pupil[start] / limits.pupil_covered
        if start < stop or not (size < pupil[start - lag] and size < pupil[start - 2 * lag]):
            continue
        usual = min(pupil[start - lag], pupil[start - 2 * lag])
        stop = start
        latest = min(start + longest, pupil.size)
        while stop < latest and not pupil[stop] > limits.pupil_lifted * usual:
            stop += 1

        hidden = stop - start - seen[start:stop].sum()
        has_lifted = shortest <= stop - start < longest and hidden < shortest
        is_deep = np.nanmean(pupil[start:stop]) < limits.pupil_covered**2 * usual
        is_lid = (hidden > 0 and is_deep) or _is_dragged(gaze, start, stop, limits.drag_size, edge)
        if has_lifted and is_lid:
            half_blink[start:stop] = True

        first = start
        while first > start - lag and pupil[first - 1] < limits.pupil_open * usual:
            first -= 1
        last = stop
        while last < min(stop + edge, pupil.size) and pupil[last] < limits.pupil_open * usual:
            last += 1
        covered[first:last] = True
    return covered, half_blink
