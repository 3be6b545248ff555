"""For the findings page: saved results as linked text, and the rule that gives a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

from aerogaze.evaluation import Estimate, select
from aerogaze.report import number, points, span
from aerogaze.study.findings import NOT_RUN, Results

SMALL_GAIN = 0.03  # in accuracy or AUC; an interval that rules it out needs no planted control


@dataclass(frozen=True)
class Result:
    """An estimate over all seeds, with its value in each, and the place that shows it.

    In an f-string it is a link. ``{result:.0%}`` gives the value, ``{result:points}`` a difference
    in percentage points, and ``{result:.2f±}`` the value with its 95% interval.
    """

    estimate: Estimate
    place: str = ""
    se: float = np.nan
    df: float = np.nan
    by_seed: Sequence[float] = ()

    @property
    def value(self) -> float:
        return self.estimate.value

    def __format__(self, form: str) -> str:
        if np.isnan(self.value):
            return "(not run)"
        if form == "points":
            text = points(self.estimate, brief=True)
        elif form.endswith("±"):
            text = span(self.estimate, form[:-1], brief=True)
        else:
            text = number(self.value, form)
        return f"[{text}]({self.place})"


class Source:
    """A table or sentence of a report, and the `common` values of the results that it shows."""

    def __init__(self, results: Results, notebook: str, anchor: str, **common: object) -> None:
        self.rows = results.rows(notebook)
        # From a notebook too, this leads to the report, which has the outputs.
        self.place = f"../reports/{notebook}.ipynb#{anchor}"
        self.common = common

    def get(self, **wanted: object) -> Result:
        """The one result with these values. Give `against` for a paired difference."""
        rows = select(self.rows, **self.common | wanted)
        overall = select(self.rows, **self.common | wanted, seed="all")
        if overall.empty:
            return Result(NOT_RUN)
        if len(overall) > 1:
            raise ValueError(f"{len(overall)} results have {self.common | wanted}.")
        row = overall.iloc[0]
        estimate = Estimate(row["value"], row["low"], row["high"])
        by_seed = rows["value"].drop(overall.index).tolist()
        return Result(estimate, self.place, row.get("se", np.nan), row.get("df", np.nan), by_seed)

    def each(self, column: str, **wanted: object) -> list[Result]:
        """The result for each value of a column that has one, from the lowest up."""
        values = self.rows[column].dropna().unique() if column in self.rows else []
        found = [self.get(**wanted, **{column: value}) for value in values]
        found = [result for result in found if not np.isnan(result.value)]
        return sorted(found, key=lambda result: result.value) or [Result(NOT_RUN)]


@dataclass(frozen=True)
class Claim:
    """Results that should all exceed `null`, and what to say of them.

    `can_tell` is for a result that is no accuracy or AUC: whether its test has passed a control.
    """

    results: Sequence[Result]
    text: str
    null: float = 0
    can_tell: bool | None = None

    def p_values(self) -> list[float]:
        """Of a two-sided t test of each result."""
        return [
            2 * stats.t.sf(abs(each.value - self.null) / each.se, each.df) if each.se > 0 else 1.0
            for each in self.results
        ]

    def verdict(self, significant: Sequence[bool]) -> str:
        """The rule that the findings page states, given the outcome of each test."""
        if any(np.isnan(each.value) for each in self.results):
            return "Not run"
        signs = [
            np.sign(np.subtract(each.by_seed, self.null)).mean()
            for each, passed in zip(self.results, significant, strict=True)
            if passed and len(each.by_seed) > 1
        ]
        if -1 in signs:
            return "Contradicted"
        if signs == [1] * len(self.results):
            return "Supported"
        can_tell = self.can_tell
        if can_tell is None:
            can_tell = any(each.estimate.high < SMALL_GAIN for each in self.results)
        return "Not shown" if can_tell else "Cannot tell"


def verdicts(claims: Mapping[str, Claim]) -> dict[str, str]:
    """Each claim's verdict, after Holm's correction for all their tests together."""
    p_values = [p for claim in claims.values() for p in claim.p_values()]
    significant = iter(multipletests(p_values, method="holm")[0])
    return {
        name: claim.verdict([next(significant) for _ in claim.results])
        for name, claim in claims.items()
    }
