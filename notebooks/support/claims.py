"""For the findings page: saved results as linked text, and the rule that gives a verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

from aerogaze.evaluation import Estimate, select
from aerogaze.report import number, points, span
from aerogaze.study.findings import NOT_RUN, Results

# How far rounding on another processor may move a result. By the format of the number:
# a difference in accuracy, a lift, and a difference in log-likelihood or AUC.
ROUNDING = {"points": 0.005, ".2f": 0.02, "+.3f": 0.002}


@dataclass(frozen=True)
class Result:
    """An estimate over all seeds, with its value in each, and the section that shows it."""

    estimate: Estimate
    form: str = "points"
    source: str = ""
    se: float = np.nan
    df: float = np.nan
    by_seed: Sequence[float] = ()

    @property
    def value(self) -> float:
        return self.estimate.value

    @property
    def short(self) -> str:
        """The value alone, as a link."""
        if self.form == "points":
            return self._link(f"{number(100 * self.value, '+.1f')} points")
        return self._link(number(self.value, self.form))

    def __str__(self) -> str:
        """The value and its 95% interval, as a link."""
        if self.form == "points":
            return self._link(points(self.estimate, brief=True))
        return self._link(span(self.estimate, self.form, brief=True))

    def _link(self, text: str) -> str:
        return "(not run)" if np.isnan(self.value) else f"[{text}]({self.source})"


class Section:
    """One section of a notebook, and the `common` values of the results that it shows."""

    def __init__(self, results: Results, notebook: str, heading: str, **common: object) -> None:
        self.rows = results.rows(notebook)
        self.source = f"{notebook}.ipynb#{heading.replace(' ', '-')}"
        self.common = common

    def get(self, form: str = "points", **wanted: object) -> Result:
        """The one result with these values. Give `against` for a paired difference."""
        rows = select(self.rows, **self.common | wanted)
        overall = select(self.rows, **self.common | wanted, seed="all")
        if overall.empty:
            return Result(NOT_RUN, form)
        if len(overall) > 1:
            raise ValueError(f"{len(overall)} results have {self.common | wanted}.")
        row = overall.iloc[0]
        estimate = Estimate(row["value"], row["low"], row["high"])
        by_seed = rows["value"].drop(overall.index).tolist()
        return Result(estimate, form, self.source, row["se"], row["df"], by_seed)

    def closest_rival(self, **wanted: object) -> Result:
        """Of the paired differences with these values, the smallest."""
        rivals = self.rows["against"].dropna().unique() if "against" in self.rows else []
        found = [self.get("points", **wanted, against=rival) for rival in rivals]
        found = [result for result in found if not np.isnan(result.value)]
        return min(found, key=lambda result: result.value, default=Result(NOT_RUN))


@dataclass(frozen=True)
class Evidence:
    """A result that a claim says should exceed `over`, and its `control`, which should not.

    An advantage of a model that does not itself `beat_majority` shows nothing.
    """

    result: Result
    control: Result | None = None
    over: float = 0
    beat_majority: bool = True

    def p(self, nudge: int = 0) -> float:
        """Of a two-sided t test, with the effect made larger (+1) or smaller (-1) by rounding."""
        effect = abs(self.result.value - self.over) + nudge * ROUNDING[self.result.form]
        if not (effect > 0 and self.result.se > 0):
            return 1.0
        return 2 * stats.t.sf(effect / self.result.se, self.result.df)

    def verdict(self, significant: bool) -> str:
        """The rule that the findings page states, given the outcome of the test."""
        result = self.result
        if np.isnan(result.value):
            return "Not run"
        if not (significant and self.beat_majority and len(result.by_seed) > 1):
            return "Not shown"
        if max(result.by_seed) < self.over:
            return "Contradicted"
        beats_control = self.control is None or result.estimate.low > self.control.value
        return "Supported" if min(result.by_seed) > self.over and beats_control else "Not shown"

    def __str__(self) -> str:
        control = f"; control {self.control.short}" if self.control else ""
        remark = "" if self.beat_majority else ", but neither beats the majority guess"
        return f"{self.result}{control}{remark}"


def verdicts(family: Mapping[str, Evidence]) -> dict[str, str]:
    """Each claim's verdict, after Holm's correction. Rounding could tip a "Borderline" one."""
    smaller, larger = (
        multipletests([evidence.p(nudge) for evidence in family.values()], method="holm")[0]
        for nudge in (-1, +1)
    )
    found = {}
    for (claim, evidence), surely, possibly in zip(family.items(), smaller, larger, strict=True):
        agreed = evidence.verdict(surely) == evidence.verdict(possibly)
        found[claim] = evidence.verdict(surely) if agreed else "Borderline"
    return found


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown, so that cells can hold links and emphasis."""
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
