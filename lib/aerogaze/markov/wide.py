"""Forward-backward in numbers that cannot underflow: slower than `kernels`, and always exact.

A wide number is a mantissa and a power of two, each a float; zero has the power -inf. Unlike
logarithms, these add up with no exponential for each term. A table has the two on its first axis.
"""

from functools import reduce
from typing import Any

import numpy as np
from numba import njit
from numpy import ndarray as Array

from aerogaze.markov import kernels, tables

NEGLIGIBLE = -37.0  # the log of a share that is below the last bit of a sum
FRACTION_BITS, BIAS = 52, 1023  # the layout of a float
# No NaN can arise here, and saying so lets the search for the largest term vectorise.
_FLAGS = {"nnan", "nsz", "reassoc", "contract"}


class Forward:
    """The forward pass of one sequence, which may come in parts. It keeps one longest segment.

    If `begun`, segments of every age are already open, each with a weight of one.
    """

    def __init__(self, start: Array, a: Array, log_p: Array, begun: bool = False) -> None:
        self._into = _widened(tables.log(a.T))
        self._ending, self._lasting = _dial(log_p), _dial(kernels.log_survival(log_p))
        entering = _widened(tables.log(start[None]))[:, 0]
        ring = np.ones((2, len(start), self._ending.shape[2] // 2))
        ring[1] = 0.0 if begun else -np.inf
        self._state, self._steps, self._shared = (entering, ring, np.ones(len(start))), 0, 0.0

    def advance(
        self, log_b: Array, rows: Array, beliefs: Array | None = None, trace: Array | None = None
    ) -> float:
        """The log-likelihood of all steps so far. If that is -inf, these steps are forgotten.

        `beliefs` [T, N] receives P(state | the past). `trace` [2, T, N] receives the log
        probability of the past and a segment that starts at each step, then one that ends there.
        """
        (entering, ring, gain), n = map(np.copy, self._state), log_b.shape[1]
        beliefs = np.empty((0, n)) if beliefs is None else beliefs
        trace = np.empty((2, 0, n)) if trace is None else trace
        relative, shared = _relative(log_b, rows)
        model = self._into, self._ending, self._lasting, _widened(relative)
        total = _advance(*model, rows, self._steps, entering, ring, gain, beliefs, trace)
        if total > -np.inf:
            self._state, self._steps = (entering, ring, gain), self._steps + len(rows)
            self._shared += shared
        return total + self._shared


def counts(
    start: Array, a: Array, log_p: Array, log_b: Array, rows: Array
) -> tuple[float, Array, Array, Array]:
    """One sequence's log-likelihood, expected transitions and durations, and posterior [T, N]."""
    past, future = np.empty((2, 2, len(rows), len(start)))
    used, rows = np.unique(rows, return_inverse=True)  # the table may hold many other sequences
    log_b, shared = _relative(log_b[used], rows)
    total = Forward(start, a, log_p).advance(log_b, rows, trace=past)
    # The backward pass is a forward one in reversed time, where the censored segment comes first.
    reverse = Forward(np.ones_like(start), a.T, log_p, begun=True)
    reverse.advance(log_b, rows[::-1].copy(), trace=future)
    found = _shares(tables.log(a), log_p, log_b, rows, past, future[:, ::-1], total)
    return total + shared, *found


def _relative(log_b: Array, rows: Array) -> tuple[Array, float]:
    """Each row less its largest, which might swamp all else; and the sum of what was taken off."""
    largest = reduce(np.maximum, log_b.T)
    largest[largest == -np.inf] = 0
    return log_b - largest[:, None], float(largest[rows].sum())


def _dial(by_age: Array) -> Array:
    """The table backwards, twice over: each stretch of it matches one position of the ring."""
    backwards = kernels.padded(by_age, -np.inf)[:, ::-1]
    return np.tile(_widened(backwards), 2)


def _widened(logs: Array) -> Array:
    wide = np.empty((2, *logs.shape))
    with np.errstate(invalid="ignore", over="ignore"):
        in_bits = logs * np.log2(np.e)
        np.floor(in_bits, out=wide[1])
        np.exp2(np.fmax(in_bits - wide[1], 0), out=wide[0])
    return wide


@njit(cache=True, inline="always")
def _normalised(mantissa: float, power: float) -> tuple[float, float]:
    """The same number, with a mantissa from 1 to 2."""
    bits: Any = np.float64(mantissa).view(np.int64)
    fraction = (bits & ((1 << FRACTION_BITS) - 1)) | (BIAS << FRACTION_BITS)
    return np.int64(fraction).view(np.float64), power + ((bits >> FRACTION_BITS) - BIAS)


@njit(cache=True, inline="always")
def _two_to(power: float) -> float:
    """For a whole power of zero or less. Its bits are written directly, which vectorises."""
    power = power if power > -BIAS else -float(BIAS)
    bits: Any = np.float64(power + (2.0**FRACTION_BITS + BIAS)).view(np.int64)
    return np.int64(bits << FRACTION_BITS).view(np.float64)


@njit(cache=True, inline="always")
def _dot(x: Array, i: int, y: Array, j: int, skip: int) -> tuple[float, float]:
    """Row i of x times row j of y, from its column `skip`. Slices would cost more than the sum."""
    top, total, skip = -np.inf, 0.0, max(skip, 0)
    for k in range(x.shape[2]):
        power = x[1, i, k] + y[1, j, skip + k]
        top = power if power > top else top
    unit = top if top > -np.inf else 0.0
    for k in range(x.shape[2]):
        total += x[0, i, k] * y[0, j, skip + k] * _two_to(x[1, i, k] + y[1, j, skip + k] - unit)
    return total, top


@njit(cache=True, inline="always")
def _log(mantissa: float, power: float) -> float:
    return np.log(mantissa) + power * np.log(2)


@njit(cache=True, nogil=True, fastmath=_FLAGS, error_model="numpy")
def _advance(
    into: Array, ending: Array, lasting: Array, b: Array, rows: Array, earlier: int,
    entering: Array, ring: Array, gain: Array, beliefs: Array, trace: Array,
) -> float:  # fmt: skip
    """`Forward.advance`, after so many `earlier` steps.

    The segment that begins at step t keeps place t of the `ring` until it is too old. All of a
    state's segments see the same emissions, so `gain` gathers their mantissas for them.
    """
    _, n, width = ring.shape
    leaving, covering, ones = np.empty((2, 1, n)), np.empty((2, 1, n)), np.zeros((2, 1, n))
    for j in range(n):
        ones[0, 0, j] = 1.0
    place, total, top = earlier % width, 1.0, 0.0
    for t in range(len(rows)):
        skip, row = width - 1 - place, rows[t]
        for j in range(n):
            newest = _normalised(entering[0, j] / gain[j], entering[1, j])
            gain[j], seen = _normalised(gain[j] * b[0, row, j], b[1, row, j])
            for k in range(width):
                ring[1, j, k] += seen
            ring[0, j, place], ring[1, j, place] = newest[0], newest[1] + seen
        for j in range(n):
            mantissa, leaving[1, 0, j] = _dot(ring, j, ending, j, skip)
            leaving[0, 0, j] = mantissa * gain[j]
        for j in range(n if trace.shape[1] else 0):
            trace[0, t, j] = _log(entering[0, j], entering[1, j])
            trace[1, t, j] = _log(leaving[0, 0, j], leaving[1, 0, j])
        for j in range(n):
            entering[0, j], entering[1, j] = _dot(leaving, 0, into, j, 0)
        if len(beliefs) or t == len(rows) - 1:
            for j in range(n):
                mantissa, covering[1, 0, j] = _dot(ring, j, lasting, j, skip)
                covering[0, 0, j] = mantissa * gain[j]
            total, top = _dot(covering, 0, ones, 0, 0)
            if top == -np.inf:
                break
            for j in range(n if len(beliefs) else 0):
                beliefs[t, j] = covering[0, 0, j] * _two_to(covering[1, 0, j] - top) / total
        place = place + 1 if skip else 0
    return _log(total, top)


@njit(cache=True, nogil=True)
def _shares(
    log_a: Array, log_p: Array, log_b: Array, rows: Array, past: Array, future: Array, total: float
) -> tuple[Array, Array, Array]:
    """From the two passes' traces: the expected transitions and durations, and the posterior."""
    steps, (n, longest), enter, leave = len(rows), log_p.shape, past[0], past[1]
    after, ahead, by_length = future[0], future[1], np.empty(longest)
    moves, lengths, posterior = np.zeros((n, n)), np.zeros((n, longest)), np.zeros((steps, n))
    for t in range(steps if total > -np.inf else 0):
        for j in range(n):
            for k in range(n if t < steps - 1 else 0):
                moves[j, k] += _share(leave[t, j] + log_a[j, k] + ahead[t + 1, k] - total)
            weight, covering = enter[t, j] - total, 0.0
            if weight + ahead[t, j] < NEGLIGIBLE:
                continue
            for d in range(longest):
                weight += log_b[rows[t + d], j] if t + d < steps else 0.0
                by_length[d] = _share(weight + log_p[j, d] + after[min(t + d, steps - 1), j])
            for d in range(longest - 1, -1, -1):
                lengths[j, d] += by_length[d]
                covering += by_length[d]
                if t + d < steps:
                    posterior[t + d, j] += covering
    return moves, lengths, posterior


@njit(cache=True, inline="always")
def _share(log: float) -> float:
    return np.exp(log) if log > NEGLIGIBLE else 0.0
