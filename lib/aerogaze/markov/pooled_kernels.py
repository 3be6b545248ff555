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


@kernel(error_model="numpy", fastmath={"reassoc"})
def misfit(
    design: Array, weights: Array, count: Array, precision: Array, pull: Array, gradient: Array
) -> float:
    """Minus the expected log-likelihood, up to a constant. It fills in `gradient`.

    By [cell, state, symbol], `count` is the expected number of steps, and `precision` and `pull`
    are the number and the sum of their measures, over the variance.
    """
    n_cells, n_states, n_symbols = count.shape
    odds = np.empty(n_symbols)
    residual = np.empty(n_symbols)
    gradient[:] = 0.0
    total = 0.0
    for c in range(n_cells):
        for j in range(n_states):
            odds[:] = 0.0
            for row in design[c, j]:
                for k in range(n_symbols):
                    odds[k] += weights[row, k]
            odds -= odds.max()
            for k in range(n_symbols):
                residual[k] = np.exp(odds[k])
            normaliser = residual.sum()
            steps = count[c, j].sum()
            total += steps * np.log(normaliser)
            for k in range(n_symbols):
                total -= count[c, j, k] * odds[k]
                residual[k] = residual[k] * (steps / normaliser) - count[c, j, k]
            for row in design[c, j]:
                for k in range(n_symbols):
                    gradient[row, k] += residual[k]

            # The measure matters only for the few symbols that occur in this cell.
            for k in range(n_symbols):
                if precision[c, j, k] > 0:
                    mean = 0.0
                    for row in design[c, j]:
                        mean += weights[row, n_symbols + k] + weights[row, -1]
                    slope = precision[c, j, k] * mean - pull[c, j, k]
                    total += mean * (slope - pull[c, j, k]) / 2
                    for row in design[c, j]:
                        gradient[row, n_symbols + k] += slope
                        gradient[row, -1] += slope
    return total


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
