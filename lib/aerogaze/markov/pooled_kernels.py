"""The compiled sums of pooled emissions.

``design[cell, state]`` lists the rows of ``weights`` that add up there. With M symbols, a row has
M log-odds, M means of the measure, and one more mean that all symbols share.
"""

import numpy as np
from numpy import ndarray as Array

from aerogaze.compiled import kernel


@kernel(error_model="numpy")
def predict(design: Array, weights: Array) -> tuple[Array, Array, Array]:
    """P(symbol), its log, and the measure's mean: each [cell, state, symbol]."""
    cells, n, terms = design.shape
    m = weights.shape[1] // 2
    p, log_p, mean = np.empty((3, cells, n, m))
    sums = np.empty(2 * m + 1)
    for c in range(cells):
        for j in range(n):
            sums[:] = 0.0
            for term in range(terms):
                row = design[c, j, term]
                for k in range(len(sums)):
                    sums[k] += weights[row, k]
            top, total = -np.inf, 0.0
            for k in range(m):
                top = max(top, sums[k])
            for k in range(m):
                p[c, j, k] = np.exp(sums[k] - top)
                total += p[c, j, k]
            top += np.log(total)
            for k in range(m):
                p[c, j, k] /= total
                log_p[c, j, k], mean[c, j, k] = sums[k] - top, sums[m + k] + sums[2 * m]
    return p, log_p, mean


@kernel
def by_weight(design: Array, odds: Array, mean: Array, n_rows: int) -> Array:
    """For each weight, the sum of `odds` or `mean` [cell, state, symbol] wherever it has a part."""
    cells, n, terms = design.shape
    m = odds.shape[2]
    out = np.zeros((n_rows, 2 * m + 1))
    own = np.empty(2 * m + 1)
    for c in range(cells):
        for j in range(n):
            shared = 0.0
            for k in range(m):
                own[k], own[m + k], shared = odds[c, j, k], mean[c, j, k], shared + mean[c, j, k]
            own[2 * m] = shared
            for term in range(terms):
                row = design[c, j, term]
                for k in range(len(own)):
                    out[row, k] += own[k]
    return out


@kernel
def tally(cell: Array, symbol: Array, z: Array, weights: Array, cells: int, m: int) -> Array:
    """By [cell, state, symbol]: the steps, those with a measure z, and the sums of z and of z²."""
    out = np.zeros((4, cells, weights.shape[1], m))
    for t in range(len(cell)):
        c, k = cell[t], symbol[t]
        if k < 0:
            continue
        for j in range(weights.shape[1]):
            weight = weights[t, j]
            out[0, c, j, k] += weight
            if not np.isnan(z[t]):
                out[1, c, j, k] += weight
                out[2, c, j, k] += weight * z[t]
                out[3, c, j, k] += weight * z[t] * z[t]
    return out


@kernel(error_model="numpy")
def log_likelihoods(
    cell: Array, symbol: Array, z: Array, log_p: Array, mean: Array, variances: Array, scale: float
) -> Array:
    """Log P(symbol and measure | state), as [T, N]."""
    out = np.zeros((len(cell), log_p.shape[1]))
    constant = np.log(2 * np.pi * variances * scale**2)
    for t in range(len(cell)):
        c, k = cell[t], symbol[t]
        if k < 0:
            continue
        for j in range(out.shape[1]):
            out[t, j] = log_p[c, j, k]
            if not np.isnan(z[t]):
                out[t, j] -= ((z[t] - mean[c, j, k]) ** 2 / variances[k] + constant[k]) / 2
    return out
