"""Forward-backward in logarithms: slower than `kernels`, and exact at any likelihood ratio.

Each state has a row of log weights for its open segments, the oldest first, that shifts each step.
"""

import numpy as np
from numba import njit
from numpy import ndarray as Array

NEGLIGIBLE = -37.0  # the log of a share that is below the last bit of a sum
# No NaN can arise here, and saying so lets the search for the largest term vectorise.
_compiled = njit(cache=True, nogil=True, fastmath={"nnan", "nsz", "reassoc"})


@njit(cache=True, inline="always")
def _log_dot(x: Array, i: int, y: Array, j: int) -> float:
    """The log of the sum of exp(x[i] + y[j]). Rows go by number, as slicing costs more."""
    top, size = -np.inf, y.shape[1]
    for k in range(size):
        top = x[i, k] + y[j, k] if x[i, k] + y[j, k] > top else top
    first, last, total = size, -1, 0.0
    for k in range(size):
        counts = x[i, k] + y[j, k] > top + NEGLIGIBLE
        first, last = min(first, k if counts else size), max(last, k if counts else -1)
    if first >= last:
        return top
    for k in range(first, last + 1):
        total += np.exp(x[i, k] + y[j, k] - top)
    return top + np.log(total)


@njit(cache=True, inline="always")
def _shift(weights: Array, j: int, newest: float, seen: float) -> None:
    longest = weights.shape[1]
    for d in range(longest - 1):
        weights[j, d] = weights[j, d + 1] + seen
    weights[j, longest - 1] = newest + seen


@_compiled
def forward(
    entering: Array, a: Array, log_p: Array, log_b: Array, rows: Array, begun: Array, log_s: Array
) -> tuple[Array, Array, Array]:
    """Log P(the past, and a segment of j starts at t [T + 1, N]; ends at t; covers t).

    ``entering`` is the first row of the first. ``begun`` [N, D] holds the segments already open,
    and is brought up to date. If the survivals ``log_s`` are empty, so is the last result.
    """
    steps, n = len(rows), len(log_p)
    into, ending, lasting = np.log(a).T.copy(), log_p[:, ::-1].copy(), log_s[:, ::-1].copy()
    enter, leave = np.empty((steps + 1, n)), np.empty((steps, n))
    cover = np.empty((steps, len(log_s)))
    for j in range(n):
        enter[0, j] = entering[j]
    for t in range(steps):
        for j in range(n):
            _shift(begun, j, enter[t, j], log_b[rows[t], j])
        for j in range(n):
            leave[t, j] = _log_dot(begun, j, ending, j)
        for j in range(len(log_s)):
            cover[t, j] = _log_dot(begun, j, lasting, j)
        for j in range(n):
            enter[t + 1, j] = _log_dot(leave, t, into, j)
    return enter, leave, cover


@_compiled
def backward(
    a: Array, log_p: Array, log_b: Array, rows: Array, enter: Array, leave: Array, total: float
) -> tuple[Array, Array, Array]:
    """The expected counts of transitions and durations, and the posterior [T, N]."""
    steps, (n, longest), log_a, ending = len(rows), log_p.shape, np.log(a), log_p[:, ::-1].copy()
    moves, lengths, posterior = np.zeros((n, n)), np.zeros((n, longest)), np.zeros((steps, n))
    future, ahead = np.zeros((n, longest)), np.zeros((1, n))
    for t in range(steps - 1, -1, -1):
        for j in range(n):
            after = _log_dot(ahead, 0, log_a, j) if t < steps - 1 else 0.0
            _shift(future, j, after, log_b[rows[t], j])
            for k in range(n if t < steps - 1 else 0):
                moves[j, k] += np.exp(leave[t, j] + log_a[j, k] + ahead[0, k] - total)
        for j in range(n):
            ahead[0, j], start, covering = _log_dot(future, j, ending, j), enter[t, j] - total, 0.0
            for k in range(longest if start + ahead[0, j] > NEGLIGIBLE else 0):
                d, log_share = longest - 1 - k, start + ending[j, k] + future[j, k]
                share = np.exp(log_share) if log_share > NEGLIGIBLE else 0.0
                lengths[j, d] += share
                covering += share
                if t + d < steps:
                    posterior[t + d, j] += covering
    return moves, lengths, posterior
