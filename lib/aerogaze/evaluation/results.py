"""The table of results: a row for each estimate, and columns that say what it is of.

Every such table has `against`, `value`, `low` and `high`. A row with something in `against` is
a paired difference.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.evaluation.intervals import (
    ANY,
    Estimate,
    Limits,
    resampled_counts,
    standard_error,
    t_interval,
)


@dataclass(frozen=True)
class Resampled:
    """A statistic in each resample of a participant-level bootstrap.

    One less another, of the same people, is their paired difference.

    Parameters
    ----------
    draws
        The statistic for each row of `intervals.resampled_counts`. The first is the sample itself.
    people
        Who was drawn from, in order.
    limits
        The range that its interval must stay in.
    counted
        How many of the people it rests on, if not all.
    """

    draws: np.ndarray
    people: Sequence
    limits: Limits = ANY
    counted: float = np.inf

    def __sub__(self, other: Any) -> "Resampled":
        if list(self.people) != list(other.people):
            raise ValueError("A paired difference needs predictions for the same people.")
        limits = (self.limits[0] - other.limits[1], self.limits[1] - other.limits[0])
        counted = min(self.counted, other.counted)
        return Resampled(self.draws - other.draws, self.people, limits, counted)

    def standard_error(self, by_seed: Sequence[float] = ()) -> tuple[float, float]:
        """See `intervals.standard_error`."""
        return standard_error(self.draws[1:], int(min(len(self.people), self.counted)), by_seed)

    def estimate(self) -> Estimate:
        """The statistic in the sample itself, with its interval."""
        return t_interval(self.draws[0], *self.standard_error(), self.limits)


@dataclass(frozen=True)
class PersonMean:
    """A mean over people. One less another is their paired difference, in those who have both.

    Parameters
    ----------
    values
        Indexed by person.
    seed
        Of the participant-level bootstrap.
    """

    values: pd.Series
    seed: int = 0

    def __sub__(self, other: Any) -> "PersonMean":
        return PersonMean(self.values - other.values, self.seed)

    def resampled(self) -> Resampled:
        """The mean in each resample of the people who have a value."""
        known = self.values.dropna()
        if known.empty:
            return Resampled(np.full(1, np.nan), [])
        sums = resampled_counts(len(known), self.seed) @ known.to_numpy(float)
        return Resampled(sums / len(known), list(known.index))

    def estimate(self) -> Estimate:
        """The mean, with its interval."""
        return self.resampled().estimate()


Statistics = Mapping[tuple, Resampled | PersonMean]
Pairs = Sequence[tuple[object, object]]


def result_table(
    statistics: Statistics, columns: Sequence[str], pairs: Pairs = (), across: str = "model"
) -> pd.DataFrame:
    """Tabulate statistics and their paired differences, with 95% intervals.

    Parameters
    ----------
    statistics
        Each `Resampled` or `PersonMean`, under a tuple that says what it is of.
    columns
        The names of the parts of those tuples.
    pairs
        Each (first, second) names two values of the column `across`. Wherever two keys differ in
        that alone, a row holds the first's statistic less the second's.
    across
        One of `columns`.

    Returns
    -------
    pandas.DataFrame
        With `columns`, ``value``, ``low``, ``high``, and ``against``, which names the second of a
        pair and is otherwise "".

    Examples
    --------
    >>> ours, theirs = (PersonMean(pd.Series(values)) for values in ([3, 5], [1, 3]))
    >>> table = result_table({("a",): ours, ("b",): theirs}, ["model"], pairs=[("a", "b")])
    >>> pick(table, model="a", against="b")
    Estimate(value=2.0, low=2.0, high=2.0)
    """
    found = _with_differences(statistics, columns, pairs, across)
    rows = [(*key, *statistic.estimate()) for key, statistic in found.items()]
    return pd.DataFrame(rows, columns=[*columns, "against", *Estimate._fields])


def table_over_seeds(
    rows: pd.DataFrame,
    statistics: Callable[[pd.DataFrame], Statistics],
    columns: Sequence[str],
    pairs: Pairs = (),
    across: str = "model",
    same_people: bool = False,
) -> pd.DataFrame:
    """A `result_table` for an experiment that was repeated with several random seeds.

    Parameters
    ----------
    rows
        Held-out predictions or scores, with the columns ``seed`` and ``person``.
    statistics
        Takes some of the rows, and returns their statistics by key.
    columns
        The names of the parts of the statistics' keys.
    pairs
        Each (first, second) adds rows of paired differences, as in `result_table`.
    across
        The one of `columns` whose values the pairs name.
    same_people
        Whether every seed has the same people. Otherwise each has a cohort of its own.

    Returns
    -------
    pandas.DataFrame
        The results of each ``seed``, and of "all" together, with their standard error ``se`` and
        degrees of freedom ``df``. The intervals of "all" include the variance between seeds.
    """
    together = rows
    if not same_people:
        together = rows.assign(person=rows.groupby(["seed", "person"]).ngroup().to_numpy())
    parts = {"all": together} | {str(seed): own for seed, own in rows.groupby("seed")}
    found = {
        seed: _with_differences(statistics(part), columns, pairs, across)
        for seed, part in parts.items()
    }
    repeats = [own for seed, own in found.items() if seed != "all"]
    table = []
    for seed, own in found.items():
        for key, statistic in own.items():
            by_seed = [repeat[key].draws[0] for repeat in repeats if key in repeat]
            error, df = statistic.standard_error(by_seed if seed == "all" else ())
            estimate = t_interval(statistic.draws[0], error, df, statistic.limits)
            table.append((*key, *estimate, error, df, seed))
    return pd.DataFrame(table, columns=[*columns, "against", *Estimate._fields, "se", "df", "seed"])


def _with_differences(
    statistics: Statistics, columns: Sequence[str], pairs: Pairs, across: str
) -> dict[tuple, Resampled]:
    """The statistics and their paired differences. Each key ends in what it is `against`."""
    found = {(*key, ""): statistic for key, statistic in statistics.items()}
    for key, statistic in statistics.items():
        for first, second in pairs:
            place = columns.index(across)
            partner = (*key[:place], first, *key[place + 1 :])
            if key[place] == second != first and partner in statistics:
                found[*partner, second] = statistics[partner] - statistic
    return {
        key: statistic.resampled() if isinstance(statistic, PersonMean) else statistic
        for key, statistic in found.items()
    }


def select(table: pd.DataFrame, against: object = "", **wanted: object) -> pd.DataFrame:
    """Find rows in a table of results.

    An empty cell or a missing column is "", and 15 finds "15", so a table that was read from a file
    answers as the one that was written.

    Parameters
    ----------
    table
        Any table of results.
    against
        Paired differences count only if this names what they are against.
    **wanted
        Values of columns, or of levels of the index.

    Returns
    -------
    pandas.DataFrame
        The rows that have them all.
    """
    named = table.index.to_frame(index=False).assign(**table.reset_index(drop=True))
    chosen = np.ones(len(table), bool)
    for column, value in {"against": against, **wanted}.items():
        cells = named.get(column, pd.Series("", named.index)).astype(object).fillna("")
        chosen &= cells.isin([value, str(value)]).to_numpy()
    return table[chosen]


def pick(table: pd.DataFrame, against: object = "", **wanted: object) -> Estimate:
    """Look up one estimate in a table of results.

    Parameters
    ----------
    table
        Any table of results.
    against
        For a paired difference, what it is against.
    **wanted
        Values of columns, or of levels of the index. Exactly one row must have them all.

    Returns
    -------
    Estimate
        Its ``value``, ``low`` and ``high``.
    """
    chosen = select(table, against, **wanted)
    if len(chosen) != 1:
        raise ValueError(f"{len(chosen)} rows have {wanted | {'against': against}}.")
    return Estimate(*map(float, chosen[list(Estimate._fields)].iloc[0]))
