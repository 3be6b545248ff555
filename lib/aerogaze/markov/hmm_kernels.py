"""The textbook recursions of a plain HMM (Rabiner 1989), which need no table of durations.

They serve an HSMM with geometric durations, several times as fast as `kernels`. Step t has the
likelihoods ``b[rows[t]]``.
"""

import numpy as np
from numpy import ndarray as Array

from aerogaze.compiled import kernel

# With no probability of a start or a transition below this, scaling alone prevents underflow.
LEAST_PROBABILITY = 1e-30


@kernel(error_model="numpy")
def forward(start: Array, a: Array, b: Array, rows: Array, alpha: Array) -> float:
    """The log-likelihood. Each row of `alpha` [T, N] becomes a filtered posterior, up to scale."""
    n_states = len(start)
    log_likelihood = 0.0
    total = 1.0
    for t in range(len(rows)):
        if total < LEAST_PROBABILITY:  # scaling only when it is needed saves a logarithm a step
            log_likelihood += np.log(total)
            for j in range(n_states):
                alpha[t - 1, j] /= total
        total = 0.0
        for j in range(n_states):
            predicted = start[j] if t == 0 else _dot(alpha, t - 1, a.T, j)
            alpha[t, j] = predicted * b[rows[t], j]
            total += alpha[t, j]
    return log_likelihood + np.log(total)


@kernel(error_model="numpy")
def smooth(a: Array, b: Array, rows: Array, alpha: Array) -> None:
    """The backward pass, which turns the `alpha` of `forward` into the smoothed posteriors."""
    n_states = len(a)
    beta = np.ones(n_states)
    ahead = np.empty((1, n_states))
    for t in range(len(rows) - 1, -1, -1):
        total = 0.0
        largest = 0.0
        for j in range(n_states):
            alpha[t, j] *= beta[j]
            total += alpha[t, j]
            largest = max(largest, beta[j])
        scale = 1 / largest if largest < LEAST_PROBABILITY else 1.0
        for j in range(n_states):
            alpha[t, j] /= total
            ahead[0, j] = beta[j] * scale * b[rows[t], j]
        for j in range(n_states):
            beta[j] = _dot(ahead, 0, a, j)


@kernel(inline="always")
def _dot(x: Array, i: int, y: Array, j: int) -> float:
    total = 0.0
    for k in range(x.shape[1]):
        total += x[i, k] * y[j, k]
    return total


@kernel
def viterbi(log_start: Array, log_a: Array, log_b: Array, rows: Array) -> tuple[float, Array]:
    """The log probability of the most probable path, and its states."""
    n_steps, n_states = len(rows), len(log_start)
    delta = np.empty((n_steps, n_states))  # of the best path into each state
    for j in range(n_states):
        delta[0, j] = log_start[j] + log_b[rows[0], j]
    for t in range(1, n_steps):
        for j in range(n_states):
            best = delta[t - 1, 0] + log_a[0, j]
            for i in range(1, n_states):
                best = max(best, delta[t - 1, i] + log_a[i, j])
            delta[t, j] = best + log_b[rows[t], j]

    path = np.empty(n_steps, np.int64)
    state = path[-1] = delta[-1].argmax()
    for t in range(n_steps - 2, -1, -1):
        source = 0
        for i in range(1, n_states):
            if delta[t, i] + log_a[i, state] > delta[t, source] + log_a[source, state]:
                source = i
        state = path[t] = source
    return delta[-1, path[-1]], path
