"""Forward-backward in logarithms: slower than the scaled pass in `kernels`, and always exact."""

import numpy as np
from numpy import ndarray as Array

from aerogaze.compiled import kernel
from aerogaze.markov import kernels, tables


class Forward:
    """The forward pass of one sequence, which may come in parts.

    With `censored_start`, segments of every age are already under way, each with a weight of one.
    """

    def __init__(self, start: Array, a: Array, log_p: Array, censored_start: bool = False) -> None:
        self._model = tables.log(a), log_p, kernels.log_survival(log_p)
        self._entering = tables.log(start)
        self._by_age = np.full(log_p.shape, 0.0 if censored_start else -np.inf)

    def advance(self, log_b: Array, rows: Array) -> tuple[float, Array, Array, Array]:
        """Take the next steps. If they are impossible, they are forgotten.

        Returns their log-likelihood, and three arrays [T, N]: the filtered posteriors, and the
        log probability of the past with a segment that starts at each step, or that ends there.
        """
        relative, offset = _relative(log_b, rows)
        entering = self._entering.copy()
        by_age = self._by_age.copy()
        total, filtered, starts, ends = _advance(*self._model, relative, entering, by_age)
        if total > -np.inf:
            self._entering, self._by_age = entering, by_age
        return total + offset, filtered, starts, ends


def counts(
    start: Array, a: Array, log_p: Array, log_b: Array, rows: Array
) -> tuple[float, Array, Array, Array]:
    """One sequence's log-likelihood, expected transitions and durations, and posterior [T, N]."""
    relative, offset = _relative(log_b, rows)
    steps = np.arange(len(rows))
    total, _, starts, ends = Forward(start, a, log_p).advance(relative, steps)
    if total == -np.inf:
        return total, np.zeros_like(a), np.zeros_like(log_p), np.zeros_like(relative)
    # The backward pass is a forward one in reversed time, where the censored segment comes first.
    backward = Forward(np.ones_like(start), a.T, log_p, censored_start=True)
    _, _, after_end, from_start = backward.advance(relative, steps[::-1])
    future = after_end[::-1], from_start[::-1]
    moves, lengths, posterior = _expected(
        tables.log(a), log_p, relative, starts, ends, *future, total
    )
    return total + offset, moves, lengths, posterior


def _relative(log_b: Array, rows: Array) -> tuple[Array, float]:
    """Each step less its largest, which might swamp all else; and the sum of what was taken off."""
    by_step = log_b[rows]
    largest = np.nan_to_num(by_step.max(axis=1, keepdims=True), neginf=0)
    return by_step - largest, float(largest.sum())


@kernel
def _log_dot(x: Array, y: Array) -> float:
    """log(sum(exp(x + y)))."""
    largest = -np.inf
    for k in range(len(x)):
        largest = max(largest, x[k] + y[k])
    total = 0.0
    for k in range(len(x)):
        if x[k] + y[k] >= largest - 37 > -np.inf:  # anything less is below the last bit of the sum
            total += np.exp(x[k] + y[k] - largest)
    return largest + np.log(total)


@kernel(nogil=True)
def _advance(
    log_a: Array, log_p: Array, log_survival: Array, log_b: Array, entering: Array, by_age: Array
) -> tuple[float, Array, Array, Array]:
    """`by_age[j, d]` is the log weight of a segment of state j that began d steps ago."""
    n_states, longest = log_p.shape
    filtered = np.empty(log_b.shape)
    starts = np.empty(log_b.shape)
    ends = np.empty(log_b.shape)
    total = 0.0
    for t in range(len(log_b)):
        for j in range(n_states):
            for d in range(longest - 1, 0, -1):
                by_age[j, d] = by_age[j, d - 1] + log_b[t, j]
            by_age[j, 0] = entering[j] + log_b[t, j]
            starts[t, j] = entering[j]
            ends[t, j] = _log_dot(by_age[j], log_p[j])
            filtered[t, j] = _log_dot(by_age[j], log_survival[j])
        if filtered[t].max() == -np.inf:
            return -np.inf, filtered, starts, ends
        largest = filtered[t].max()
        filtered[t] = np.exp(filtered[t] - largest)
        step = largest + np.log(filtered[t].sum())
        filtered[t] /= filtered[t].sum()
        # Normalising each step keeps the numbers near zero, where they are most precise.
        by_age -= step
        for j in range(n_states):
            entering[j] = _log_dot(ends[t], log_a[:, j]) - step
        starts[t] += total
        ends[t] += total
        total += step
    return total, filtered, starts, ends


@kernel(nogil=True)
def _expected(
    log_a: Array,
    log_p: Array,
    log_b: Array,
    starts: Array,
    ends: Array,
    after_end: Array,
    from_start: Array,
    total: float,
) -> tuple[Array, Array, Array]:
    """From the two passes: the expected transitions and durations, and the posterior."""
    n_steps, n_states = log_b.shape
    longest = log_p.shape[1]
    moves = np.zeros(log_a.shape)
    lengths = np.zeros(log_p.shape)
    posterior = np.zeros(log_b.shape)
    by_length = np.empty(longest)
    for t in range(n_steps):
        for j in range(n_states):
            if t + 1 < n_steps:
                for k in range(n_states):
                    moves[j, k] += np.exp(ends[t, j] + log_a[j, k] + from_start[t + 1, k] - total)
            weight = starts[t, j] - total
            if weight + from_start[t, j] < -37:  # no segment of this state starts here
                continue
            for d in range(longest):
                last = min(t + d, n_steps - 1)  # the sequence may end before the segment does
                if last == t + d:
                    weight += log_b[last, j]
                by_length[d] = np.exp(weight + log_p[j, d] + after_end[last, j])
            at_least = 0.0
            for d in range(longest - 1, -1, -1):
                lengths[j, d] += by_length[d]
                at_least += by_length[d]
                if t + d < n_steps:
                    posterior[t + d, j] += at_least
    return moves, lengths, posterior
