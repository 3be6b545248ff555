"""Shuffles that keep every transition count, and so have no memory beyond the last item."""

import numpy as np
import pandas as pd

from aerogaze.compiled import kernel


def markov_surrogates(
    sequences: pd.DataFrame, n_copies: int, rng: np.random.Generator
) -> np.ndarray:
    """Items [copy, row], with each `recording` drawn from the orders with its transitions.

    A recording's sequences are shuffled as one, and keep their lengths. With no such column, the
    whole table is one recording. A plain shuffle would make repeats, which dwells cannot have, and
    a chain with estimated rates is biased in short recordings.
    """
    codes, items = pd.factorize(sequences["item"])
    sequence = pd.factorize(sequences["sequence"])[0]
    recording = pd.factorize(sequences["recording"])[0] if "recording" in sequences else 0 * codes
    order = np.lexsort((sequence, recording))
    copies = np.empty((n_copies, len(sequences)), int)
    for rows in np.split(order, np.flatnonzero(np.diff(recording[order])) + 1):
        # Where a sequence begins with the item that the last one ended on, that is one visit.
        visit = np.r_[True, (np.diff(codes[rows]) != 0) | (np.diff(sequence[rows]) == 0)]
        walk = codes[rows][visit]
        exits = walk[1:][walk[:-1].argsort(kind="stable")]
        bounds = np.r_[0, np.bincount(walk[:-1], minlength=walk.max() + 1).cumsum()]
        copies[:, rows] = _shuffled(walk, exits, bounds, n_copies, rng)[:, visit.cumsum() - 1]
    return np.asarray(items)[copies]


@kernel
def _shuffled(
    walk: np.ndarray, exits: np.ndarray, bounds: np.ndarray, n_copies: int, rng: np.random.Generator
) -> np.ndarray:
    """Uniform draws from the walks with the same start and moves (Kandel et al. 1996).

    Each item's `exits` lie between two `bounds`. They can come in any order, provided that the
    last exits form a tree that leads to the final item. Wilson's algorithm draws that tree.
    """
    n = len(bounds) - 1
    copies = np.empty((n_copies, len(walk)), np.int64)
    last = np.empty(n, np.int64)
    joined = np.empty(n, np.bool_)
    for copy in copies:
        for item in range(n):
            joined[item] = bounds[item + 1] == bounds[item] or item == walk[-1]
        for first in range(n):
            item = first
            while not joined[item]:
                last[item] = bounds[item] + int(rng.random() * (bounds[item + 1] - bounds[item]))
                item = exits[last[item]]
            item = first
            while not joined[item]:
                joined[item], item = True, exits[last[item]]
        for item in range(n):
            for end in range(bounds[item + 1] - 1, bounds[item], -1):
                chosen = bounds[item] + int(rng.random() * (end + 1 - bounds[item]))
                if end == bounds[item + 1] - 1 and item != walk[-1]:
                    chosen = last[item]
                exits[end], exits[chosen] = exits[chosen], exits[end]
        used = bounds.copy()
        item = walk[0]
        for t in range(len(walk)):
            copy[t] = item
            if t < len(exits):
                used[item] += 1
                item = exits[used[item] - 1]
    return copies
