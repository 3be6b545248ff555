"""The E-step: by the quickest pass that is exact for each sequence, on the threads allowed."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numba
import numpy as np
from numpy import ndarray as Array
from threadpoolctl import ThreadpoolController

from aerogaze.markov import kernels, log_space

BATCH_WORK = 3 * 10**7  # steps × states × durations: ten milliseconds, which repay a thread
thread_pools = cache(ThreadpoolController)  # finding them takes milliseconds


def expect(
    start: Array, a: Array, log_p: Array, log_b: Array, rows: Array, bounds: Array
) -> tuple[Array, ...]:
    """The E-step over the sequences ``rows[bounds[i]:bounds[i + 1]]``.

    Returns each one's log-likelihood, and the expected counts of first states [N], transitions
    [N, N], durations [N, D] and observations (shaped like ``log_b``). A censored segment counts
    towards every length that it may reach.
    """
    # The batches depend on the data alone, so the number of threads cannot change a sum.
    work = bounds[:-1] * (log_p.size + kernels.LANES * len(start))
    edges = [*np.flatnonzero(np.diff(work // BATCH_WORK, prepend=-1)), len(work)]
    if len(edges) == 2:
        return _counts(start, a, log_p, log_b, rows, bounds)

    def batch(span: tuple[int, int]) -> tuple[slice, tuple[Array, ...]]:
        own = bounds[span[0] : span[1] + 1]
        part = rows[own[0] : own[-1]]
        used = slice(0, None) if len(log_b) < len(part) else slice(part.min(), part.max() + 1)
        part = part - used.start if used.start else part
        return used, _counts(start, a, log_p, log_b[used], part, own - own[0])

    totals = []
    seen = np.zeros(log_b.shape)
    chain: list[Array] = []
    with ThreadPoolExecutor(threads := _threads()) as pool:
        done = (pool.map if threads > 1 else map)(batch, pairwise(edges))
        for used, (own_totals, *own_chain, own_seen) in done:
            totals.append(own_totals)
            chain = list(map(np.add, chain, own_chain)) if chain else own_chain
            seen[used] += own_seen
    return np.concatenate(totals), *chain, seen


def log_likelihood(start: Array, a: Array, log_p: Array, log_b: Array, rows: Array) -> float:
    """Of one sequence, with no backward pass in logarithms."""
    total = kernels.scaled_counts(start, a, log_p, log_b, rows, np.array([0, len(rows)]))[0][0]
    if np.isnan(total):
        total = log_space.Forward(start, a, log_p).advance(log_b, rows)[0]
    return float(total)


def _threads() -> int:
    """As many as other numerical libraries may use, which in a pool's worker is one."""
    limits = [pool["num_threads"] for pool in thread_pools().info()]
    return min([numba.config.NUMBA_NUM_THREADS, *limits])  # type: ignore[attr-defined]


def _counts(
    start: Array, a: Array, log_p: Array, log_b: Array, rows: Array, bounds: Array
) -> tuple[Array, ...]:
    totals, first, moves, lengths, seen = kernels.scaled_counts(
        start, a, log_p, log_b, rows, bounds
    )
    for i in np.flatnonzero(np.isnan(totals)):
        part = rows[bounds[i] : bounds[i + 1]]
        totals[i], moved, lasted, posterior = log_space.counts(start, a, log_p, log_b, part)
        first, moves, lengths = first + posterior[0], moves + moved, lengths + lasted
        np.add.at(seen, part, posterior)
    return totals, first, moves, lengths, seen
