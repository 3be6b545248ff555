"""Differences between groups of people, and between conditions within them."""

import warnings
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.stats.multitest import multipletests

FEWEST_IN_A_GROUP = 3
FEWEST_UNANIMOUS = 6  # fewer people may all show the very same difference by chance
COLUMNS = ["measure", "contrast", "value", "low", "high", "p", "effect_size", "people", "design"]
COLUMNS += ["first", "second", "mean_first", "sd_first", "mean_second", "sd_second", "t", "df"]


class Contrast(NamedTuple):
    """Two sides, each with a row for each person, and the `conditions` that they come from."""

    first: pd.DataFrame
    second: pd.DataFrame
    design: str  # "within" people, or "between" them
    conditions: tuple[str, ...]
    names: tuple[str, str]  # of the sides


def contrasts(values: pd.DataFrame, groups: Mapping[str, str] = {}) -> dict[str, Contrast]:
    """Each pair of conditions, and of groups: overall, in each condition, and in each change."""
    names = tuple(values.index.unique(1))
    each = {name: pd.DataFrame(values.xs(name, level=1)) for name in names}
    found = {}
    between = {"": (_person_means(values), names)} if groups else {}
    if len(names) > 1:
        between |= {f" in {name}": (each[name], (name,)) for name in names}
    for earlier, later in combinations(names, 2):
        name, change = f"{later} − {earlier}", each[later] - each[earlier]
        # Adding no change leaves out whoever lacks either value.
        sides = each[later] + 0 * change, each[earlier] + 0 * change
        found[name] = Contrast(*sides, "within", (earlier, later), (later, earlier))
        between[f" in ({name})"] = (change, (earlier, later))
    for first, second in combinations(dict.fromkeys(groups.values()), 2):
        for where, (table, conditions) in between.items():
            group = table.index.map(groups.get)
            sides = table[group == first], table[group == second]
            name = f"{first} − {second}{where}"
            found[name] = Contrast(*sides, "between", conditions, (first, second))
    return found


def _person_means(values: pd.DataFrame) -> pd.DataFrame:
    """Each person's mean over conditions, which missing one of them does not move.

    The conditions' effects are estimated within people, so they hold no difference between groups.
    """
    person = pd.factorize(values.index.get_level_values(0))[0]
    conditions = pd.get_dummies(values.index.get_level_values(1)).to_numpy(float)
    people = np.eye(person.max() + 1)[person]
    levelled = values.to_numpy(float, copy=True)
    for column in levelled.T:
        known = np.isfinite(column)
        counts = people[known].sum(axis=0).clip(1)
        usual = people[known].T @ conditions[known] / counts[:, None]
        within = conditions[known] - usual[person[known]]
        column -= conditions @ np.linalg.lstsq(within, column[known], rcond=1e-9)[0]
    return pd.DataFrame(levelled, values.index, values.columns).groupby(level=0).mean()


def differences(
    values: pd.DataFrame, groups: Mapping[str, str] = {}, bimodal: Collection[str] = ()
) -> pd.DataFrame:
    """Test every contrast of every measure.

    Parameters
    ----------
    values
        Indexed by person and condition, with a column for each measure.
    groups
        Each person's group.
    bimodal
        Measures that may sort people into kinds. A t test makes too much of kinds that happen to
        match the groups, so its p is kept above the chance of such a match.

    Returns
    -------
    pandas.DataFrame
        A row for each `measure` and `contrast`. Conditions are compared by paired t tests, and
        groups by Welch's. `value` is the first side less the second, and `effect_size` Hedges' g.
    """
    each = contrasts(values, groups)
    tests = [t_tests(each[name], bimodal).assign(contrast=name) for name in each]
    tests = [table for table in tests if len(table)]
    return pd.concat(tests, ignore_index=True)[COLUMNS] if tests else pd.DataFrame(columns=COLUMNS)


def t_tests(contrast: Contrast, bimodal: Collection[str] = ()) -> pd.DataFrame:
    """A row for each measure that enough people have, and that is not the same in all of them."""
    first, second = contrast.first, contrast.second
    enough = (first.count() >= FEWEST_IN_A_GROUP) & (second.count() >= FEWEST_IN_A_GROUP)
    if not enough.any():
        return pd.DataFrame(columns=COLUMNS)
    first = first.loc[:, enough].astype(float)
    second = second.loc[:, enough].astype(float)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of no variance
        if contrast.design == "within":
            result = stats.ttest_rel(first, second, nan_policy="omit")
            people = first.count()
            pooled_df = people - 1
            spread = (first - second).std()
        else:
            result = stats.ttest_ind(first, second, equal_var=False, nan_policy="omit")
            people = first.count() + second.count()
            pooled_df = people - 2
            squares = sum(side.var() * (side.count() - 1) for side in (first, second))
            spread = (squares / pooled_df) ** 0.5
        low, high = result.confidence_interval()
    value = first.mean() - second.mean()
    varies = spread > 1e-9
    p = pd.Series(result.pvalue, first.columns)
    if contrast.design == "between":
        perfect_match = 2 / special.comb(people, first.count())
        p = p.mask(p.index.isin(bimodal) | ~varies, np.maximum(p, perfect_match))
    columns = {
        "measure": first.columns,
        "value": value,
        "low": value.mask(varies, low),
        "high": value.mask(varies, high),
        "p": p,
        "effect_size": value / spread.where(varies) * (1 - 3 / (4 * pooled_df - 1)),
        "people": people,
        "design": contrast.design,
        "first": contrast.names[0],
        "second": contrast.names[1],
        "mean_first": first.mean(),
        "sd_first": first.std(),
        "mean_second": second.mean(),
        "sd_second": second.std(),
        "t": result.statistic,
        "df": result.df,
    }
    unanimous = (value.abs() > 1e-9) & (people >= FEWEST_UNANIMOUS)
    return pd.DataFrame(columns)[varies | unanimous]


def adjusted(tests: pd.DataFrame) -> pd.DataFrame:
    """With Holm's `p_adjusted`. If nothing differs, 5% of studies at most have any under 0.05."""
    tests = tests.reset_index(drop=True)
    holm = multipletests(tests["p"].to_numpy(float), method="holm")[1] if len(tests) else np.nan
    tests.insert(COLUMNS.index("p") + 1, "p_adjusted", holm)
    return tests
