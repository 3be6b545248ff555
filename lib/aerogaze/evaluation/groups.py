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
COLUMNS = ["measure", "contrast", "value", "low", "high", "p", "effect_size", "people", "design"]
COLUMNS += ["first", "second", "mean_first", "sd_first", "mean_second", "sd_second", "t", "df"]
COLUMNS += ["factor"]


class Contrast(NamedTuple):
    """Two sides, each with a row for each person."""

    first: pd.DataFrame
    second: pd.DataFrame
    names: tuple[str, str]  # of the sides
    factor: str  # the sides are two levels of "phase" or of "group"
    design: str  # "within" people, or "between" them
    where: str = ""  # such as " in cruise"

    @property
    def name(self) -> str:
        return f"{self.names[0]} − {self.names[1]}{self.where}"


def contrasts(values: pd.DataFrame, groups: Mapping[str, str] = {}) -> list[Contrast]:
    """Each pair of conditions, and of groups: overall, in each condition, and in each change."""
    each = {name: pd.DataFrame(values.xs(name, level=1)) for name in values.index.unique(1)}
    found = [_of_conditions(each, *pair) for pair in combinations(each, 2)]
    levels = sorted(set(groups.values()))
    cells = {(groups[person], condition) for person, condition in values.index if person in groups}
    repeats_conditions = len(cells) == len(levels) == len({condition for _, condition in cells})
    if repeats_conditions or not levels:
        return found

    tables = [("", _person_means(values))]
    if len(each) > 1:
        tables += [(f" in {name}", table) for name, table in each.items()]
    paired = [pair for pair in found if pair.design == "within"]
    tables += [(f" in ({pair.name})", pair.first - pair.second) for pair in paired]
    prefix = "group " if each.keys() & levels else ""  # both may be coded 1 and 2
    for first, second in combinations(levels, 2):
        for where, table in tables:
            group = table.index.map(groups.get)
            sides = table[group == first], table[group == second]
            names = prefix + first, prefix + second
            found.append(Contrast(*sides, names, "group", "between", where))
    return found


def _of_conditions(each: Mapping[str, pd.DataFrame], earlier: str, later: str) -> Contrast:
    """Paired in the people who had both, unless on each side more people had only one."""
    change = (each[later] - each[earlier]).dropna(how="all")
    only = [each[name].drop(change.index) for name in (earlier, later)]
    if min(map(len, only)) > len(change):
        return Contrast(only[0], only[1], (earlier, later), "phase", "between")
    # Adding no change leaves out whoever lacks either value.
    sides = [each[name].loc[change.index] + 0 * change for name in (later, earlier)]
    return Contrast(sides[0], sides[1], (later, earlier), "phase", "within")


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
        A row for each `measure` and `contrast`, by a paired t test if the same people are on both
        sides, and by Welch's if not. `value` is the first side less the second, and `effect_size`
        is Hedges' g.
    """
    tests = [t_tests(contrast, bimodal) for contrast in contrasts(values, groups)]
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
    # With no variance there is no t, and p is that of an exact permutation test or sign test.
    if contrast.design == "between":
        perfect_match = 2 / special.comb(people, first.count())
        p = p.mask(p.index.isin(bimodal) | ~varies, np.maximum(p, perfect_match))
    else:
        p = p.where(varies, 2 * 0.5**people)
    columns = {
        "measure": first.columns,
        "contrast": contrast.name,
        "factor": contrast.factor,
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
        "t": np.where(varies, result.statistic, np.nan),
        "df": result.df,
    }
    return pd.DataFrame(columns)[varies | (value.abs() > 1e-9)]


def adjusted(tests: pd.DataFrame) -> pd.DataFrame:
    """With Holm's `p_adjusted`. If nothing differs, 5% of studies at most have any under 0.05."""
    tests = tests.reset_index(drop=True)
    holm = multipletests(tests["p"].to_numpy(float), method="holm")[1] if len(tests) else np.nan
    tests.insert(COLUMNS.index("p") + 1, "p_adjusted", holm)
    return tests
