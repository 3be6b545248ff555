"""Differences between groups of people, and between conditions within them."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

FEWEST_IN_A_GROUP = 3
COLUMNS = ["measure", "contrast", "value", "low", "high", "p", "effect_size", "people", "design"]


def differences(values: pd.DataFrame, groups: Mapping[str, str] = {}) -> pd.DataFrame:
    """Every contrast of every measure (a column). `values` is indexed by person and condition.

    Conditions are compared by paired t tests, and `groups` (by person) by Welch's: overall, in each
    condition, and in their change between two. `effect_size` is Hedges' g.
    """
    names = values.index.unique(1)
    each = {name: values.xs(name, level=1) for name in names}
    changes = {f"{b} − {a}": each[b] - each[a] for a, b in combinations(names, 2)}
    # With each condition's mean taken off, missing one does not move a person's average.
    overall = (values - values.groupby(level=1).transform("mean")).groupby(level=0).mean()
    between = {"": overall} | {f" in {name}": each[name] for name in names if changes}
    between |= {f" in ({name})": change for name, change in changes.items()}
    rows = [row for name, change in changes.items() for row in _tests(name, change)]
    for first, second in combinations(dict.fromkeys(groups.values()), 2):
        for where, table in between.items():
            group = table.index.map(groups.get)
            pair = table[group == first], table[group == second]
            rows += _tests(f"{first} − {second}{where}", *pair)
    return pd.DataFrame(rows, columns=COLUMNS)


def _tests(contrast: str, *sides: Any) -> list[tuple]:
    """One side is tested against zero, and two against each other, in all measures at once."""
    samples = [side.to_numpy(float) for side in sides]
    count = np.array([np.isfinite(sample).sum(axis=0) for sample in samples])
    enough = count.min(axis=0) >= FEWEST_IN_A_GROUP
    samples, count = [sample[:, enough] for sample in samples], count[:, enough]
    mean = np.array([np.nanmean(sample, axis=0) for sample in samples])
    variance = np.array([np.nanvar(sample, axis=0, ddof=1) for sample in samples]).clip(1e-30)
    value, pooled = mean[0] - mean[1:].sum(axis=0), (count - 1).sum(axis=0)
    error = np.sqrt((variance / count).sum(axis=0))
    freedom = error**4 / ((variance / count) ** 2 / (count - 1)).sum(axis=0)  # Welch's
    reach, p = error * stats.t.ppf(0.975, freedom), 2 * stats.t.sf(abs(value) / error, freedom)
    spread = np.sqrt((variance * (count - 1)).sum(axis=0) / pooled)
    size = value / spread * (1 - 3 / (4 * pooled - 1))
    found = zip(value, value - reach, value + reach, p, size, count.sum(axis=0), strict=True)
    return [
        (measure, contrast, *row, "between" if len(sides) > 1 else "within")
        for measure, row, varies in zip(sides[0].columns[enough], found, spread > 1e-9, strict=True)
        if varies
    ]


def adjusted(tests: pd.DataFrame) -> pd.DataFrame:
    """With Holm's `p_adjusted`. If nothing differs, 5% of studies at most have any under 0.05."""
    tests = tests.reset_index(drop=True)
    holm = multipletests(tests["p"].to_numpy(float), method="holm")[1] if len(tests) else np.nan
    tests.insert(COLUMNS.index("p") + 1, "p_adjusted", holm)
    return tests
