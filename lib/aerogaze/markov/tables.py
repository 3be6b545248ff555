"""Tables of probabilities, whose last axis sums to one."""

import numpy as np
from numpy.typing import ArrayLike


def checked(name: str, table: ArrayLike, ndim: int) -> np.ndarray:
    """A float copy of ``table``, or a ValueError that says what is wrong with it."""
    table = np.array(table, dtype=float, order="C")
    if table.ndim != ndim or table.size == 0:
        raise ValueError(f"{name} must be a {ndim}-D table, but has the shape {table.shape}")
    if not (table >= 0).all():
        raise ValueError(f"{name} must hold probabilities, but has a negative value or NaN")
    totals = table.sum(-1, keepdims=True)
    if abs(totals - 1).max() > 1e-6:
        worst = totals.flat[abs(totals - 1).argmax()]
        raise ValueError(f"each row of {name} must sum to 1, but one sums to {worst:.7g}")
    return table / totals


def log(table: np.ndarray) -> np.ndarray:
    """The logarithm, which is -inf at zero, without a warning."""
    with np.errstate(divide="ignore"):
        return np.log(table)


def cumulative(table: np.ndarray) -> np.ndarray:
    """Running sums that end in exactly 1, so that a uniform draw always lands inside."""
    sums = table.cumsum(-1)
    return sums / sums[..., -1:]


def by_row(rows: np.ndarray, weights: np.ndarray, n_rows: int) -> np.ndarray:
    """The steps' ``weights`` [T, N], summed over the steps that share a row."""
    return np.stack([np.bincount(rows, column, n_rows) for column in weights.T], axis=1)


def reestimate(old: np.ndarray, counts: np.ndarray, smoothing: float) -> np.ndarray:
    """The M-step of a table: ``smoothing`` is added to each count, and zeros stay zero.

    A row with no counts is kept. So is one that smoothing would make fit the counts worse,
    which is why smoothed EM never lowers the likelihood.
    """
    allowed = old > 0
    smoothed = (counts + smoothing) * allowed
    totals = smoothed.sum(-1, keepdims=True)
    new = np.divide(smoothed, totals, out=old.copy(), where=totals > 1e-9)
    if smoothing == 0:
        return new
    gain = counts * (log(np.where(allowed, new, 1)) - log(np.where(allowed, old, 1)))
    return np.where(gain.sum(-1, keepdims=True) >= 0, new, old)
