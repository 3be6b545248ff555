"""Unbroken runs in a row of flags."""

import numpy as np

from aerogaze.compiled import kernel


def find_runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of True starts, and where it stops (exclusive).

    >>> find_runs(np.array([True, True, False, True]))
    (array([0, 3]), array([2, 4]))
    """
    padded = np.concatenate(([False], flags, [False]))
    changes = np.flatnonzero(padded[1:] != padded[:-1])
    return changes[::2], changes[1::2]


def spread_runs(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position inside some run, and the number of that run."""
    lengths = stops - starts
    run = np.repeat(np.arange(starts.size), lengths)
    return np.arange(run.size) + (stops - np.cumsum(lengths))[run], run


@kernel
def flag_runs(starts: np.ndarray, stops: np.ndarray, size: int) -> np.ndarray:
    """Flags that are True inside the runs, which may overlap or overhang."""
    flags = np.zeros(size, np.bool_)
    for run in range(starts.size):
        for place in range(max(starts[run], 0), min(stops[run], size)):
            flags[place] = True
    return flags


def run_sums(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The sum of the values in each run."""
    total = np.concatenate([[0], np.cumsum(values)])
    return total[stops] - total[starts]


@kernel
def run_means(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The mean of the values in each run, which no value outside it can move by rounding."""
    means = np.empty(starts.size, values.dtype)
    for run in range(starts.size):
        means[run] = values[starts[run] : stops[run]].mean()
    return means
