"""What a model sees of each dwell. No observer looks at a later dwell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from aerogaze.gaze.dwells import behavior_database, non_dwell_times, previous_area, unbroken_parts
from aerogaze.markov import Categorical, Emissions, Gaussian, Pooled
from aerogaze.study.scanning import mine_phases, stretches


class Observer(Protocol):
    """Made from training dwells. It turns any dwells into numbers that its emissions read."""

    def emissions(self) -> Emissions: ...

    def observe(self, dwells: pd.DataFrame) -> pd.DataFrame: ...


def _known(dwells: pd.DataFrame, column: str) -> tuple[str, ...]:
    return tuple(sorted(dwells[column].dropna().unique())) if column in dwells else ()


def _codes(values: pd.Series, known: Sequence[str]) -> np.ndarray:
    """What training never saw is -1, which means missing."""
    return pd.Index(known).get_indexer(pd.Index(values))


@dataclass(frozen=True)
class PlainObserver:
    """Sees each dwell as its area: equation 4 of Gao et al. Any `phases` have a table each."""

    areas: tuple[str, ...]
    phases: tuple[str, ...] = ()

    @classmethod
    def fit(cls, dwells: pd.DataFrame) -> "PlainObserver":
        return cls(_known(dwells, "area"))

    @classmethod
    def fit_per_phase(cls, dwells: pd.DataFrame) -> "PlainObserver":
        return cls(_known(dwells, "area"), _known(dwells, "phase"))

    def emissions(self) -> Categorical:
        return Categorical(len(self.areas), max(1, len(self.phases)))

    def observe(self, dwells: pd.DataFrame) -> pd.DataFrame:
        codes = {"area": _codes(dwells["area"], self.areas)}
        if self.phases:
            codes["phase"] = _codes(dwells["phase"], self.phases)
        return pd.DataFrame(codes, dwells.index)


@dataclass(frozen=True)
class AreaObserver:
    """Sees each dwell as its area, with a free table for each phase and area before."""

    areas: tuple[str, ...]
    phases: tuple[str, ...]

    @classmethod
    def fit(cls, dwells: pd.DataFrame) -> "AreaObserver":
        return cls(_known(dwells, "area"), _known(dwells, "phase"))

    def emissions(self) -> Categorical:
        return Categorical(len(self.areas), max(1, len(self.phases)) * len(self.areas))

    def observe(self, dwells: pd.DataFrame) -> pd.DataFrame:
        before = _codes(previous_area(dwells), self.areas)
        phase = _codes(dwells["phase"], self.phases) if self.phases else 0
        context = np.where((before < 0) | (phase < 0), -1, phase * len(self.areas) + before)
        codes = {"area": _codes(dwells["area"], self.areas), "context": context}
        return pd.DataFrame(codes, dwells.index)


@dataclass(frozen=True)
class PooledObserver:
    """Sees each dwell's area and log length, given the person, the area before and the phase."""

    areas: tuple[str, ...]
    phases: tuple[str, ...]
    n_people: int = 1

    @classmethod
    def fit(cls, dwells: pd.DataFrame) -> "PooledObserver":
        return cls(_known(dwells, "area"), _known(dwells, "phase"), dwells["person"].nunique())

    def emissions(self) -> Pooled:
        # A single phase is no context, and would only repeat the other terms.
        phases = [len(self.phases)] if len(self.phases) > 1 else []
        return Pooled(len(self.areas), (len(self.areas), *phases), self.n_people)

    def observe(self, dwells: pd.DataFrame) -> pd.DataFrame:
        columns = {
            "area": _codes(dwells["area"], self.areas),
            "log_seconds": np.log(dwells["duration"].where(dwells["duration"] > 0)),
            "person": pd.factorize(dwells["person"])[0],
            "before": _codes(previous_area(dwells), self.areas),
        }
        phases = {"phase": _codes(dwells["phase"], self.phases)} if len(self.phases) > 1 else {}
        return pd.DataFrame(columns | phases, dwells.index)


@dataclass(frozen=True)
class RuleObserver:
    """Pooled, and told which area the longest mined rule that fits the last dwells expects next.

    So each state can learn how closely it follows the rule base.
    """

    pooled: PooledObserver
    expected: dict[tuple[str, ...], str]  # by (phase, *the dwells so far)

    @classmethod
    def fit(cls, dwells: pd.DataFrame) -> "RuleObserver":
        rules = mine_phases(stretches(dwells)).query("length > 2").sort_values("support")
        rows = rules[["phase", "pattern"]].to_numpy()  # the best supported comes last, and stays
        return cls(PooledObserver.fit(dwells), {(phase, *p[:-1]): p[-1] for phase, p in rows})

    def emissions(self) -> Pooled:
        usual = self.pooled.emissions()
        return Pooled(usual.n_symbols, (*usual.n_contexts, usual.n_symbols), usual.n_sources)

    def observe(self, dwells: pd.DataFrame) -> pd.DataFrame:
        recent = _recent_scans(dwells, max(map(len, self.expected), default=2) - 1)
        after = [next(filter(None, map(self.expected.get, scans)), None) for scans in recent]
        expected = pd.Series(after, dwells.index).shift().where(previous_area(dwells).notna())
        return self.pooled.observe(dwells).assign(expected=_codes(expected, self.pooled.areas))


@dataclass(frozen=True)
class GaussianObserver:
    """Sees each dwell as three numbers, which use no later dwell."""

    supports: dict[tuple[str, ...], float]  # by (phase, *pattern)
    limits: dict[str, float]  # seconds, by area

    @classmethod
    def fit(cls, dwells: pd.DataFrame) -> "GaussianObserver":
        rules = mine_phases(stretches(dwells))
        limits = behavior_database(dwells)["limit"].dropna()
        if rules.empty or limits.empty:
            raise ValueError("Too few dwells for a rule base and limits: observe areas instead.")
        rows = rules[["phase", "pattern", "support"]].to_numpy()
        return cls({(phase, *pattern): support for phase, pattern, support in rows}, dict(limits))

    def emissions(self) -> Gaussian:
        return Gaussian()

    def observe(self, dwells: pd.DataFrame) -> pd.DataFrame:
        """`dwell` is log seconds, and `agreement` sums the supports of the rules it completes.

        `overdue` is log(the time its area went unchecked / the limit), or NaN with either unknown.
        """
        recent = _recent_scans(dwells, max(map(len, self.supports)) - 1)
        columns = {
            "dwell": np.log(dwells["duration"]),
            "agreement": [sum(self.supports.get(scan, 0.0) for scan in scans) for scans in recent],
            "overdue": np.log(non_dwell_times(dwells) / dwells["area"].map(self.limits)),
        }
        return pd.DataFrame(columns)


def _recent_scans(dwells: pd.DataFrame, longest: int) -> Iterator[list[tuple[str, ...]]]:
    """For each dwell, the runs of areas that end with it, as (phase, *areas), the longest first."""
    recent: tuple[str, ...] = ()
    starts = np.diff(unbroken_parts(dwells), prepend=0) > 0
    for phase, area, start in zip(dwells["phase"], dwells["area"], starts, strict=True):
        recent = (area,) if start else (*recent, area)[-longest:]
        yield [(phase, *recent[k:]) for k in range(len(recent))]


OBSERVERS: dict[str, Callable[[pd.DataFrame], Observer]] = {
    "plain": PlainObserver.fit,
    "plain_per_leg": PlainObserver.fit_per_phase,
    "areas": AreaObserver.fit,
    "pooled": PooledObserver.fit,
    "pooled_rules": RuleObserver.fit,
    "gaussian": GaussianObserver.fit,
}
