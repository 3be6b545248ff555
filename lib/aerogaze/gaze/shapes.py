"""The shape of each small group of points, which are x + iy."""

import numpy as np

from aerogaze.compiled import kernel
from aerogaze.gaze.eyes import squared


@kernel
def shapes(points: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each group between two bounds: its hull's area, and the mean distance to a neighbour.

    >>> shapes(np.array([0, 4, 3j]), np.array([0, 3]))[0]
    array([6.])
    """
    areas = np.full(bounds.size - 1, np.nan)
    distances = np.full(bounds.size - 1, np.nan)
    for group in range(areas.size):
        every = points[bounds[group] : bounds[group + 1]]
        known = every[~np.isnan(every)]
        ordered = known.copy()  # by x, then y
        total = 0.0
        for k, point in enumerate(known):
            nearest = np.inf
            rank = 0
            for other in range(known.size):
                away = known[other] - point
                if other != k:
                    nearest = min(nearest, squared(away))
                rank += (away.real, away.imag, other) < (0.0, 0.0, k)
            ordered[rank] = point
            total += np.sqrt(nearest)
        if known.size == every.size:
            areas[group] = abs(_under_chain(ordered) + _under_chain(ordered[::-1].copy())) / 2
        if known.size > 1:
            distances[group] = total / known.size
    return areas, distances


@kernel
def _under_chain(ordered: np.ndarray) -> float:
    """Half of the shoelace sum, by Andrew's monotone chain. Qhull refuses points on a line."""
    chain = np.empty_like(ordered)
    size = 0
    swept = 0.0
    for point in ordered:
        while size > 1 and _cross(chain[size - 1] - chain[size - 2], point - chain[size - 2]) <= 0:
            size -= 1
        chain[size], size = point, size + 1
    for k in range(size - 1):
        swept += _cross(chain[k], chain[k + 1])
    return swept


@kernel
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real
