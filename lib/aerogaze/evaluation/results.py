"""The table of results: a row for each estimate, and columns that say what it is of.

Every such table ends in `against`, `value`, `low` and `high`. A row with something in `against` is
a paired difference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.evaluation.intervals import ANY, Estimate, Limits, mean_interval, summarise


@dataclass(frozen=True)
class Resampled:
    """A statistic of each row of `resampled_counts`, and the people who were drawn, in order.

    `counted` is how many of them the statistic rests on, if not all.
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

    def estimate(self) -> Estimate:
        """The statistic in the sample itself, with its interval."""
        return summarise(self.draws, int(min(len(self.people), self.counted)), self.limits)


@dataclass(frozen=True)
class PersonMean:
    """The mean of `values`, indexed by person. A difference counts those who have both."""

    values: pd.Series
    seed: int = 0

    def __sub__(self, other: Any) -> "PersonMean":
        return PersonMean(self.values - other.values, self.seed)

    def estimate(self) -> Estimate:
        """The mean, with its interval."""
        return mean_interval(self.values, self.seed)


def result_table(
    statistics: Mapping[tuple, Resampled | PersonMean],
    columns: Sequence[str],
    pairs: Sequence[tuple[object, object]] = (),
    across: str = "model",
) -> pd.DataFrame:
    """A row for each statistic, whose key gives its `columns`; then the paired differences.

    Each (first, second) in `pairs` names two values of the column `across`. Wherever two keys
    differ in that alone, a row holds the first's statistic less the second's, `against` the second.

    >>> ours, theirs = (PersonMean(pd.Series(values)) for values in ([3, 5], [1, 3]))
    >>> table = result_table({("a",): ours, ("b",): theirs}, ["model"], pairs=[("a", "b")])
    >>> pick(table, model="a", against="b")
    Estimate(value=2.0, low=2.0, high=2.0)
    """
    rows = [(*key, "", *statistic.estimate()) for key, statistic in statistics.items()]
    for key, statistic in statistics.items():
        for first, second in pairs:
            place = columns.index(across)
            partner = (*key[:place], first, *key[place + 1 :])
            if key[place] == second != first and partner in statistics:
                rows.append((*partner, second, *(statistics[partner] - statistic).estimate()))
    return pd.DataFrame(rows, columns=[*columns, "against", *Estimate._fields])


def select(table: pd.DataFrame, against: object = "", **wanted: object) -> pd.DataFrame:
    """The rows with these values, in a column or a level of the index.

    Paired differences count only if `against` is given. An empty cell or a missing column is "",
    and 15 finds "15", so a table that was read from a file answers as the one that was written.
    """
    named = table.index.to_frame(index=False).assign(**table.reset_index(drop=True))
    chosen = np.ones(len(table), bool)
    for column, value in {"against": against, **wanted}.items():
        cells = named.get(column, pd.Series("", named.index)).astype(object).fillna("")
        chosen &= cells.isin([value, str(value)]).to_numpy()
    return table[chosen]


def pick(table: pd.DataFrame, against: object = "", **wanted: object) -> Estimate:
    """The estimate in the one row that `select` finds."""
    chosen = select(table, against, **wanted)
    if len(chosen) != 1:
        raise ValueError(f"{len(chosen)} rows have {wanted | {'against': against}}.")
    return Estimate(*map(float, chosen[list(Estimate._fields)].iloc[0]))
