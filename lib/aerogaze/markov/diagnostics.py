"""Signs that a fit should not be trusted."""

import numpy as np

LEAST_DIVERGENCE = 0.1  # between two states' emissions over one stay; below it they are the same


class ConvergenceWarning(UserWarning):
    """EM ran out of iterations, or ended with two states that are the same."""


def divergences(log_b: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Jeffreys's divergence between each two states' emissions, per step; inf on the diagonal.

    ``counts`` holds each value's expected count in each state.
    """
    totals = np.einsum("rn->n", counts).clip(min=1e-9)
    # The mean log-likelihood of each state's steps (rows), in each state (columns).
    cross = counts.T @ log_b.clip(min=-1e6) / totals[:, None]
    losses = cross.diagonal()[:, None] - cross
    np.fill_diagonal(losses, np.inf)
    return np.abs(losses + losses.T)


def same_states(log_b: np.ndarray, counts: np.ndarray, stays: np.ndarray) -> list[int]:
    """Two states that a whole stay in either, of these mean lengths, could not tell apart."""
    over_a_stay = divergences(log_b, counts) * np.maximum.outer(stays, stays)
    pairs = np.argwhere(over_a_stay < LEAST_DIVERGENCE)
    return pairs[0].tolist() if len(pairs) else []
