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
    steps: pd.DataFrame, min_support: float, max_length: int, max_gap: int = 1
) -> pd.DataFrame:
    """Frequent patterns of two or more items: `pattern`, `length`, `support` and `confidence`.

    Support is the share of sequences that hold the pattern. Confidence is that share among the
    sequences that hold all of it but the last item.
    """
    found = mine(_events(steps), min_support, max_length=max_length, max_gap=max_gap)
    patterns = [tuple(item for (item,) in pattern) for pattern in found["pattern"]]
    counts, total = dict(zip(patterns, found["support"], strict=True)), steps["sequence"].nunique()
    rows = [(p, len(p), n / total, n / counts[p[:-1]]) for p, n in counts.items() if len(p) > 1]
    rules = pd.DataFrame(rows, columns=["pattern", "length", "support", "confidence"])
    rules = rules.astype({"length": int, "support": float, "confidence": float})
    return rules.sort_values(["support", "pattern"], ascending=[False, True], ignore_index=True)


def support_of(steps: pd.DataFrame, patterns: Iterable[Pattern], max_gap: int = 1) -> np.ndarray:
    """The share of sequences that hold each pattern."""
    wanted = [tuple((item,) for item in pattern) for pattern in patterns]
    return count_support(_events(steps), wanted, max_gap=max_gap) / steps["sequence"].nunique()


def count_against_chance(
    steps: pd.DataFrame,
    patterns: Iterable[Pattern],
    rng: np.random.Generator,
    max_gap: int = 1,
    n_copies: int = 100,
) -> np.ndarray:
    """[pattern, 2]: the sequences that hold each pattern, and the mean of that over surrogates."""
    codes, items = pd.factorize(steps["item"])
    code_of = {item: code for code, item in enumerate(items)}
    wanted = [tuple((code_of.get(item, -1),) for item in pattern) for pattern in patterns]
    events = _events(steps).assign(sequence=pd.factorize(steps["sequence"])[0], item=codes)
    surrogates, by_chance = markov_surrogates(events, n_copies, rng), np.zeros(len(wanted))
    at_once = 1 + EVENTS_AT_ONCE // (1 + len(steps))
    for some in np.split(surrogates, range(at_once, n_copies, at_once)):
        copies = {
            "sequence": (events["sequence"].to_numpy() + len(steps) * np.c_[: len(some)]).ravel(),
            "time": np.tile(events["time"], len(some)),
            "item": some.ravel(),
        }
        by_chance += count_support(pd.DataFrame(copies), wanted, max_gap=max_gap)
    return np.column_stack([count_support(events, wanted, max_gap=max_gap), by_chance / n_copies])


def _events(steps: pd.DataFrame) -> pd.DataFrame:
    return steps.filter(["recording", "sequence", "item"]).assign(
        time=steps.groupby("sequence").cumcount()
    )
