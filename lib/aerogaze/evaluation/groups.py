"""Differences between groups of people, and between conditions within them."""

import warnings
from collections.abc import Iterator, Mapping
from itertools import combinations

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


def _tests(contrast: str, *sides: pd.DataFrame) -> Iterator[tuple]:
    """One side is tested against zero, and two against each other."""
    for measure in sides[0]:
        samples = [side[measure].dropna().to_numpy(float) for side in sides]
        if min(map(len, samples)) < FEWEST_IN_A_GROUP:
            continue
        people, paired = sum(map(len, samples)), len(samples) == 1
        freedom = people - len(samples)
        spread = np.sqrt(sum(len(sample) * sample.var() for sample in samples) / freedom)
        if spread < 1e-9:
            continue
        with warnings.catch_warnings(action="ignore"):  # about a group whose values are all equal
            test = (
                stats.ttest_1samp(*samples, 0)
                if paired
                else stats.ttest_ind(*samples, equal_var=False)
            )
        value = samples[0].mean() - (0 if paired else samples[1].mean())
        size = value / spread * (1 - 3 / (4 * freedom - 1))
        design = "within" if paired else "between"
        yield (
            measure,
            contrast,
            value,
            *test.confidence_interval(),
            test.pvalue,
            size,
            people,
            design,
        )


def adjusted(tests: pd.DataFrame) -> pd.DataFrame:
    """With Holm's `p_adjusted`. If nothing differs, 5% of studies at most have any under 0.05."""
    tests = tests.reset_index(drop=True)
    holm = multipletests(tests["p"].to_numpy(float), method="holm")[1] if len(tests) else np.nan
    tests.insert(COLUMNS.index("p") + 1, "p_adjusted", holm)
    return tests
