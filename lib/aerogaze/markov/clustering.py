"""First guesses at each step's state, for fitting without labels."""

import warnings

import numpy as np
from scipy.ndimage import uniform_filter1d

from aerogaze.markov.emissions import Categorical, Emissions, LogLikelihoods, noise_variance
from aerogaze.markov.expectation import thread_pools
from aerogaze.markov.pooled import Pooled
from aerogaze.markov.sequences import segments

MOST_DIMENSIONS = 32  # more symbols than this are projected at random


def as_points(
    emissions: Emissions, values: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """Each step as a vector to cluster, with zero for what is missing; None if there is none."""
    if isinstance(emissions, Categorical):
        return _symbol_points(emissions, rows, rng)[rows]
    if isinstance(emissions, Pooled | LogLikelihoods) or values.dtype.kind not in "biuf":
        return None
    numbers = values[rows].reshape(len(rows), -1).astype(float)
    numbers[np.isinf(numbers)] = np.nan
    noise = np.sqrt([noise_variance(column) for column in numbers.T])
    return np.nan_to_num((numbers - np.nanmean(numbers, 0)) / noise)


def _symbol_points(
    emissions: Categorical, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A one-hot code for each symbol in each context, less that context's mean."""
    shape = (emissions.n_contexts, emissions.n_symbols)
    size = shape[0] * shape[1]
    codes = np.eye(size) if size <= MOST_DIMENSIONS else rng.normal(size=(size, MOST_DIMENSIONS))
    codes = codes.reshape(*shape, -1)
    counts = np.bincount(rows, minlength=size + 1)[1:].reshape(shape)
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    centred = (codes - shares[:, None] @ codes).reshape(size, -1)
    return np.vstack([np.zeros(centred.shape[1]), centred])


def with_variability(points: np.ndarray) -> np.ndarray:
    """One more column, the log size of each step's change, for states that differ in variance."""
    changes = np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1)
    return np.c_[points, np.log(changes + 0.1)]


def cluster_windows(
    points: np.ndarray, width: int, n_states: int, rng: np.random.Generator
) -> np.ndarray:
    """Each step's cluster, by the moving average around it."""
    stride = max(1, width // 3)  # neighbouring averages are nearly the same
    averages = uniform_filter1d(points, width, axis=0)[::stride]
    return _k_means(averages, np.full(len(averages), stride), n_states, 1, rng)[: len(points)]


def cluster_segments(
    points: np.ndarray, path: np.ndarray, n_states: int, rng: np.random.Generator
) -> np.ndarray:
    """Each step's cluster, by the average of its segment in a path.

    Long and brief stays are then each averaged over their own length. That joins two states that
    had divided a long one between them, and frees one for something rare.
    """
    _, lengths, _ = segments(path)
    averages = np.add.reduceat(points, lengths.cumsum() - lengths) / lengths[:, None]
    return _k_means(averages, lengths, n_states, 2, rng)


def _k_means(
    averages: np.ndarray, lengths: np.ndarray, n_states: int, n_init: int, rng: np.random.Generator
) -> np.ndarray:
    """Cluster stretches of these lengths by their averages, and give each step its cluster."""
    from sklearn.cluster import KMeans  # a second to import, which only fitting needs

    n_clusters = min(n_states, len(averages))
    k_means = KMeans(n_clusters, n_init=n_init, max_iter=10, random_state=rng.integers(2**31))
    # Threads cost more than they save here. Equal points, as symbols give, need no warning.
    with thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
        return k_means.fit_predict(averages, sample_weight=lengths).repeat(lengths)
