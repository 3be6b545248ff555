"""The miner, beside pycspade and prefixspan."""

import itertools
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from prefixspan import PrefixSpan

from aerogaze.mining import count_support, mine
from aerogaze.mining.rules import count_against_chance, mine_rules
from workloads.clocks import NOT_RUN, Bench, Peer, apart, baseline, row, timed

ITEMS = np.array(list("ABCDEF"))
SUPPORT = 0.1


def rows(bench: Bench) -> Iterator[dict]:
    def mining(
        name: str,
        work: str,
        shape: tuple[int, int],
        peer: Callable,
        least: float = 2,
        **limits: Any,
    ) -> dict:
        limits = {"max_length": 6} | limits
        table = partial(events, length=shape[1], seed=bench.seed, real_time="min_gap" in limits)
        ours = bench.times(lambda n: partial(mine, table(n), SUPPORT, **limits), shape[0])
        found = len(mine(table(shape[0]), SUPPORT, **limits))
        work = f"`mine`, {shape[0]:,} × {shape[1]:,} events, {work} ({found:,} patterns)"
        return row(name, work, ours, peer.__name__, peer(table(shape[0]), **limits), least=least)

    usual, few, long = (3000, 60), (300, 60), (30, 6000)
    yield mining("mine_no_gap", "no gap limit", usual, pycspade, least=100)
    yield mining("mine_gap_2", "gap to 2", usual, pycspade, least=30, max_gap=2)
    yield mining("mine_gap_1", "gap to 1", usual, pycspade, least=8, max_gap=1)
    yield mining("mine_real_time", "gaps of 0.3 to 2 s", usual, pycspade, min_gap=0.3, max_gap=2.0)
    yield mining("mine_long", "gap to 2", long, pycspade, max_gap=2)
    yield mining("mine_prefixspan", "no gap limit", few, prefixspan)
    yield mining("mine_window", "window of 10", few, prefixspan, max_window=10)

    table = cache(partial(events, length=60, seed=bench.seed))
    limits, rng = {"max_gap": 1}, np.random.default_rng(bench.seed)
    seconds, found = timed(partial(mine, table(3000), SUPPORT, 6, **limits))
    ours = bench.times(lambda n: partial(count_support, table(n), found["pattern"], **limits), 3000)
    agrees = (count_support(table(3000), found["pattern"], **limits) == found["support"]).all()
    work = f"`count_support`, 3,000 × 60 events, {len(found)} patterns"
    yield row("count_support", work, ours, "`mine`", (seconds, agrees))
    ours = bench.times(lambda n: partial(mine_rules, table(n), SUPPORT, 6), 3000)
    yield row("mine_rules", "`mine_rules`, 3,000 × 60 events", ours, "`mine`", (seconds, None))
    best = mine_rules(table(300), SUPPORT, 6)["pattern"].tolist()[:50]
    ours = bench.times(lambda n: partial(count_against_chance, table(n), best, rng), 300)
    work = "Lift of 50 patterns over 100 surrogates, 300 × 60 events"
    again = baseline(lambda: [mine(table(300), SUPPORT, 6, **limits) for _ in range(100)])
    yield row("lift", work, ours, "`mine`, 100 times", again)


def events(sequences: int, length: int, seed: int, real_time: bool = False) -> pd.DataFrame:
    """Six equally likely items, one a step, or 0.2 to 1.5 s apart in hundredths."""
    rng, shape = np.random.default_rng(seed), (sequences, length)
    gaps = rng.integers(20, 151, shape) if real_time else np.ones(shape, int)
    return pd.DataFrame(
        {
            "sequence": np.arange(sequences).repeat(length),
            "time": gaps.cumsum(1).ravel() / 100 if real_time else gaps.cumsum(1).ravel(),
            "item": rng.choice(ITEMS, sequences * length),
        }
    )


def _agrees(table: pd.DataFrame, limits: dict, supports: dict[str, int]) -> bool:
    found = mine(table, SUPPORT, **limits)
    words = ("".join(item for (item,) in pattern) for pattern in found["pattern"])
    return dict(zip(words, found["support"], strict=True)) == supports


def _count(table: pd.DataFrame) -> int:
    return round(SUPPORT * table["sequence"].nunique())


def pycspade(table: pd.DataFrame, **limits: Any) -> Peer:
    """It agrees if it finds our patterns, with our supports."""
    if not find_spec("pycspade"):
        return NOT_RUN
    seconds, supports = apart(_pycspade, table, limits)
    return seconds, _agrees(table, limits, supports)


def _pycspade(table: pd.DataFrame, limits: dict) -> tuple[float, dict[str, int]]:
    from pycspade import spade

    ticks = 100 if table["time"].dtype.kind == "f" else 1  # it takes whole numbers only
    options = {
        name.replace("_", ""): round(ticks * limits[name]) for name in limits if "gap" in name
    }
    rows = [table["sequence"] + 1, (table["time"] * ticks).round(), np.ones(len(table))]
    # Given exactly k / n, it can lose the patterns of support k.
    options["support"] = (_count(table) - 0.5) / table["sequence"].nunique()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        np.savetxt("events", np.c_[*rows, ITEMS.searchsorted(table["item"].tolist()) + 1], "%d")
        seconds, result = timed(lambda: spade("events", maxlen=limits["max_length"], **options), 1)
    return seconds, {
        "".join(ITEMS[int(code) - 1] for code in found.name.split("->")): found.noccurs
        for found in result["mined_objects"]
    }


def prefixspan(table: pd.DataFrame, **limits: Any) -> Peer:
    """It knows no time. For a window, it mines each sequence's slices of that span."""
    sequences, needed = table.groupby("sequence")["item"].agg(list).tolist(), _count(table)

    def frequent(database: list, count: int) -> dict[str, int]:
        miner = PrefixSpan(database)
        miner.maxlen = limits["max_length"]
        return {"".join(pattern): support for support, pattern in miner.frequent(count)}

    def in_windows() -> dict[str, int]:
        span = limits["max_window"] + 1
        slices = ([items[t : t + span] for t in range(len(items))] for items in sequences)
        counts = Counter(itertools.chain.from_iterable(frequent(each, 1) for each in slices))
        return {pattern: count for pattern, count in counts.items() if count >= needed}

    search = in_windows if "max_window" in limits else lambda: frequent(sequences, needed)
    seconds, supports = timed(search, 1)
    return seconds, _agrees(table, limits, supports)
