"""Rules from mined patterns, and how often chance alone would produce them.

These functions take DataFrame[sequence, item]: one item a step, each sequence's rows in order.
Gaps count steps, and a pattern is a plain tuple of items.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from aerogaze.mining import count_support, mine
from aerogaze.mining.surrogates import markov_surrogates

Pattern = tuple[str, ...]
EVENTS_AT_ONCE = 300_000  # of the surrogates: so many stay in the processor's cache


def mine_rules(
    sequences: pd.DataFrame, min_support: float, max_length: int, max_gap: int = 1
) -> pd.DataFrame:
    """Mine frequent patterns of two or more items, as rules that predict their last item.

    Parameters
    ----------
    sequences
        With ``sequence`` and ``item``, and each sequence's rows in order.
    min_support, max_length
        As in `mine`.
    max_gap
        In rows: 1 allows only adjacent items.

    Returns
    -------
    pandas.DataFrame
        Each ``pattern`` (a tuple of items) and its ``length``; its ``support``, the share of
        sequences that hold it; and its ``confidence``, that share among the sequences that hold all
        of it but the last item.
    """
    found = mine(_events(sequences), min_support, max_length=max_length, max_gap=max_gap)
    patterns = [tuple(item for (item,) in pattern) for pattern in found["pattern"]]
    counts = dict(zip(patterns, found["support"], strict=True))
    total = sequences["sequence"].nunique()
    rows = [(p, len(p), n / total, n / counts[p[:-1]]) for p, n in counts.items() if len(p) > 1]
    rules = pd.DataFrame(rows, columns=["pattern", "length", "support", "confidence"])
    rules = rules.astype({"length": int, "support": float, "confidence": float})
    return rules.sort_values(["support", "pattern"], ascending=[False, True], ignore_index=True)


def support_of(sequences: pd.DataFrame, patterns: Iterable[Pattern]) -> np.ndarray:
    """The share of sequences that hold each pattern, with no item skipped."""
    wanted = [tuple((item,) for item in pattern) for pattern in patterns]
    return count_support(_events(sequences), wanted, max_gap=1) / sequences["sequence"].nunique()


def count_against_chance(
    sequences: pd.DataFrame,
    patterns: Iterable[Pattern],
    rng: np.random.Generator,
    max_gap: int = 1,
    n_copies: int = 100,
) -> np.ndarray:
    """[pattern, 2]: the sequences that hold each pattern, and the mean of that over surrogates."""
    codes, items = pd.factorize(sequences["item"])
    code_of = {item: code for code, item in enumerate(items)}
    wanted = [tuple((code_of.get(item, -1),) for item in pattern) for pattern in patterns]
    events = _events(sequences).assign(sequence=pd.factorize(sequences["sequence"])[0], item=codes)
    surrogates = markov_surrogates(events, n_copies, rng)
    by_chance = np.zeros(len(wanted))
    at_once = 1 + EVENTS_AT_ONCE // (1 + len(sequences))
    for some in np.split(surrogates, range(at_once, n_copies, at_once)):
        copies = {
            "sequence": (
                events["sequence"].to_numpy() + len(sequences) * np.c_[: len(some)]
            ).ravel(),
            "time": np.tile(events["time"], len(some)),
            "item": some.ravel(),
        }
        by_chance += count_support(pd.DataFrame(copies), wanted, max_gap=max_gap)
    return np.column_stack([count_support(events, wanted, max_gap=max_gap), by_chance / n_copies])


def _events(sequences: pd.DataFrame) -> pd.DataFrame:
    return sequences.filter(["recording", "sequence", "item"]).assign(
        time=sequences.groupby("sequence").cumcount()
    )
