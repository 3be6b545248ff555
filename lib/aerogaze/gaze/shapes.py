"""The shape of each small group of points, which are x + iy."""

import numpy as np
from numba import njit

from aerogaze.gaze.eyes import squared


@njit(cache=True)
def shapes(points: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each group between two bounds: its hull's area, and the mean distance to a neighbour.

    >>> shapes(np.array([0, 4, 3j]), np.array([0, 3]))[0]
    array([6.])
    """
    areas, distances = np.empty(bounds.size - 1), np.full(bounds.size - 1, np.nan)
    for group in range(areas.size):
        every, total = points[bounds[group] : bounds[group + 1]], 0.0
        own = every[~np.isnan(every)]
        ordered = own.copy()
        for k, point in enumerate(own):
            nearest, rank = np.inf, 0
            for other in range(own.size):
                away = own[other] - point
                nearest = nearest if other == k else min(nearest, squared(away))
                rank += (away.real, away.imag, other) < (0.0, 0.0, k)
            ordered[rank], total = point, total + np.sqrt(nearest)
        twice = _under_chain(ordered) + _under_chain(ordered[::-1].copy())
        areas[group] = np.nan if own.size < every.size else abs(twice) / 2
        if own.size > 1:
            distances[group] = total / own.size
    return areas, distances


@njit(cache=True)
def _under_chain(ordered: np.ndarray) -> float:
    """Half of the shoelace sum, by Andrew's monotone chain. Qhull refuses points on a line."""
    chain, size, swept = np.empty_like(ordered), 0, 0.0
    for point in ordered:
        while size > 1 and _cross(chain[size - 1] - chain[size - 2], point - chain[size - 2]) <= 0:
            size -= 1
        chain[size], size = point, size + 1
    for k in range(size - 1):
        swept += _cross(chain[k], chain[k + 1])
    return swept


@njit(cache=True)
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real
