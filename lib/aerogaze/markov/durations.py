"""How long each state lasts, in steps.

A parametric family is one function ``f(d, first=default, second=default, ...)`` that gives a log
density, up to a constant, at d = 1..D. It is normalised on that grid. The defaults are where
fitting starts, and a parameter whose default is positive stays positive.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov import kernels, tables

Family = str | Callable[..., np.ndarray]
MAX_DURATION = 100_000


def normal(d: np.ndarray, mean: float = 0.0, sd: float = 10.0) -> np.ndarray:
    return -0.5 * ((d - mean) / sd) ** 2


def gamma(d: np.ndarray, shape: float = 2.0, scale: float = 10.0) -> np.ndarray:
    return (shape - 1) * np.log(d) - d / scale


def lognormal(d: np.ndarray, mu: float = 0.0, sigma: float = 2.0) -> np.ndarray:
    return -np.log(d) - 0.5 * ((np.log(d) - mu) / sigma) ** 2


DENSITIES: dict[str, Callable[..., np.ndarray]] = {
    "normal": normal,
    "gamma": gamma,
    "lognormal": lognormal,
}
FAMILIES = (*DENSITIES, "geometric", "tabulated")


@dataclass(frozen=True, eq=False)
class Durations:
    """One distribution of lengths for each of N states.

    ``log_table[j, d - 1]`` is log P(state j lasts d steps), and ``parameters`` is [N, P]. The
    geometric family has no longest duration: its one parameter is the chance of staying another
    step, and its table the single step of an HMM.

    >>> Durations.fit("geometric", [[1, 3, 4], [2, 2]], max_duration=10).means.round(2)
    array([2.67, 2.  ])
    """

    family: Family
    log_table: np.ndarray
    parameters: np.ndarray

    @classmethod
    def from_table(cls, table: ArrayLike) -> Self:
        """Tabulated durations: ``table[j, d - 1]`` is P(state j lasts d steps)."""
        table = tables.checked("durations", table, 2)
        return cls("tabulated", tables.log(table), np.empty((len(table), 0)))

    @classmethod
    def geometric(cls, stay: ArrayLike) -> Self:
        """The durations of an HMM whose self-transitions are ``stay`` [N]."""
        stay = np.array(stay, dtype=float).reshape(-1, 1)
        if not ((stay >= 0) & (stay <= 1)).all():
            raise ValueError("the chance of staying must be between 0 and 1")
        return cls("geometric", np.zeros_like(stay), stay)

    @classmethod
    def from_parameters(cls, family: Family, parameters: ArrayLike, max_duration: int) -> Self:
        """A parametric family with one row of ``parameters`` for each state."""
        density, grid = _density(family), _grid(max_duration)
        parameters = np.array(parameters, dtype=float, ndmin=2)
        log_table = np.array([_log_pmf(density, grid, row) for row in parameters])
        if np.isnan(log_table).any():
            raise ValueError(f"the parameters {parameters.tolist()} give no distribution")
        return cls(family, log_table, parameters)

    @classmethod
    def fit(
        cls,
        family: Family,
        lengths: Sequence[ArrayLike],
        max_duration: int,
        censored: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Maximum likelihood, from one array of ``lengths`` for each state.

        Where ``censored`` is true, the segment lasted at least that long. "tabulated" is the
        Kaplan-Meier estimate with one more segment spread over all lengths, so none is impossible.
        """
        flags = [None] * len(lengths) if censored is None else censored
        segments = [_segments(*pair) for pair in zip(lengths, flags, strict=True)]
        if empty := [j for j, (steps, _) in enumerate(segments) if len(steps) == 0]:
            raise ValueError(f"state {empty[0]} has no segment to learn a duration from")
        if family == "geometric":
            stays = np.array([(steps - 1).sum() for steps, _ in segments])
            ends = np.array([max((~cut).sum(), 0.5) for _, cut in segments])
            return cls.geometric(stays / (stays + ends))
        grid, longest = _grid(max_duration), max(steps.max() for steps, _ in segments)
        if longest > max_duration:
            raise ValueError(f"a segment lasts {longest} steps: raise max_duration to that or more")
        ended = np.array([np.bincount(s[~cut] - 1, minlength=len(grid)) for s, cut in segments])
        open_ = np.array([np.bincount(s[cut] - 1, minlength=len(grid)) for s, cut in segments])
        if family == "tabulated":
            ended = ended + 1 / max_duration
            hazard = ended / ((ended + open_)[:, ::-1].cumsum(1)[:, ::-1] - open_)
            reached = np.c_[np.ones(len(hazard)), (1 - hazard[:, :-1]).cumprod(1)]
            return cls.from_table(hazard * reached)
        density = _density(family)
        fitted = [_climb(density, _defaults(density), *c) for c in zip(ended, open_, strict=True)]
        return cls.from_parameters(family, fitted, max_duration)

    @classmethod
    def broad(cls, family: Family, n_states: int, mean: float, max_duration: int) -> Self:
        """A start for EM that takes no side: lengths spread evenly from 1 to twice ``mean``."""
        if not mean > 1:
            raise ValueError("mean_duration must be more than one step")
        lengths = np.linspace(1, 2 * mean - 1, 101).round()
        lengths = lengths if family == "geometric" else lengths.clip(max=max_duration)
        return cls.fit(family, [lengths] * n_states, max_duration)

    def refit(self, counts: np.ndarray, smoothing: float) -> Self:
        """The M-step, from expected counts [N, D] of whole lengths; it never fits them worse."""
        longest = counts.shape[1]
        if self.family == "tabulated":
            return self.from_table(tables.reestimate(self.pmf(), counts, smoothing / longest))
        density, none = _density(self.family), np.zeros(longest)
        fitted = []
        for values, ended, log_p in zip(self.parameters, counts, self.log_table, strict=True):
            # A bell whose peak has slid off the grid never finds its way back: start afresh too.
            starts = [values, _defaults(density)] if log_p.argmax() == 0 else [values]
            found = [_climb(density, start, ended, none) for start in starts]
            seen, grid = ended > 0, _grid(longest)
            fitted.append(max(found, key=lambda v: ended[seen] @ _log_pmf(density, grid, v)[seen]))
        return self.from_parameters(self.family, fitted, longest)

    @property
    def name(self) -> str:
        """The family's name."""
        return self.family if isinstance(self.family, str) else self.family.__name__

    @property
    def cramped(self) -> bool:
        """Whether some state often lasts nearly as long as it may."""
        near_limit = self.log_table[:, int(0.8 * self.log_table.shape[1]) :]
        return self.family != "geometric" and bool(np.exp(near_limit).sum(1).max() > 0.02)

    @property
    def stay(self) -> np.ndarray:
        """The self-transition [N] that the recursions use: zero, unless geometric."""
        return (
            self.parameters[:, 0] if self.family == "geometric" else np.zeros(len(self.log_table))
        )

    @property
    def means(self) -> np.ndarray:
        """Mean duration [N], in steps."""
        return np.exp(self.log_table) @ _grid(self.log_table.shape[1]) / (1 - self.stay)

    @property
    def sds(self) -> np.ndarray:
        """Standard deviation [N] of the duration, in steps."""
        if self.family == "geometric":
            return np.sqrt(self.stay) * self.means
        deviations = _grid(self.log_table.shape[1]) - self.means[:, None]
        return np.sqrt((self.pmf() * deviations**2).sum(1))

    def pmf(self, longest: int | None = None) -> np.ndarray:
        """P(duration = 1..longest), as [N, longest]; by default all, or ten geometric means."""
        whole = 10 * self.means.max() if self.family == "geometric" else self.log_table.shape[1]
        grid = _grid(longest or int(min(whole, MAX_DURATION)))
        return np.exp([self.log_likelihood(j, grid) for j in range(len(self.log_table))])

    def log_likelihood(
        self, state: int, lengths: ArrayLike, censored: ArrayLike | None = None
    ) -> np.ndarray:
        """Log probability of each length in ``state``; of at least that length, if censored."""
        steps, cut = _segments(lengths, censored)
        if self.family == "geometric":
            stay = self.stay[state]
            stays = (steps - 1) * tables.log(np.where(steps > 1, stay, 1))
            return stays + tables.log(np.where(cut, 1, 1 - stay))
        log_p = np.append(self.log_table[state], -np.inf)
        index = np.minimum(steps, len(log_p)) - 1
        return np.where(cut, kernels.log_survival(log_p[None])[0, index], log_p[index])


def _grid(max_duration: int) -> np.ndarray:
    if not 1 <= max_duration <= MAX_DURATION or max_duration % 1:
        raise ValueError(f"max_duration must be a whole number from 1 to {MAX_DURATION:,}")
    return np.arange(1.0, max_duration + 1)


def _segments(lengths: ArrayLike, censored: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    steps = np.asarray(lengths, dtype=float)
    cut = np.zeros(steps.shape, bool) if censored is None else np.asarray(censored, dtype=bool)
    if steps.ndim != 1 or cut.shape != steps.shape:
        raise ValueError("give each state a 1-D array of lengths, and as many censoring flags")
    if not (np.isfinite(steps) & (steps >= 1) & (steps == steps.round())).all():
        raise ValueError("durations are counted in steps: whole numbers from 1")
    return steps.astype(np.int64), cut


def _density(family: Family) -> Callable[..., np.ndarray]:
    if isinstance(family, str) and family not in DENSITIES:
        raise ValueError(f"{family!r} is no parametric family; the families are {FAMILIES}")
    return DENSITIES[family] if isinstance(family, str) else family


def _defaults(density: Callable[..., np.ndarray]) -> np.ndarray:
    defaults = [p.default for p in inspect.signature(density).parameters.values()][1:]
    if not defaults or inspect.Parameter.empty in defaults:
        raise ValueError("a family needs starting values, as in f(d, shape=1.5, scale=10.0)")
    return np.array(defaults, dtype=float)


def _log_pmf(
    density: Callable[..., np.ndarray], grid: np.ndarray, values: np.ndarray
) -> np.ndarray:
    with np.errstate(all="ignore"):  # a wild trial step gives NaN, and is refused
        weights = density(grid, *values)
        weights = weights - weights.max()
        return weights - np.log(np.exp(weights).sum())


def _climb(
    density: Callable[..., np.ndarray], values: np.ndarray, ended: np.ndarray, open_: np.ndarray
) -> np.ndarray:
    """Raise the likelihood of counts of whole and of censored lengths, by damped Fisher scoring.

    Matching moments would not do: truncation and the grid move them, and EM could then fall.
    From a warm start this needs about ten evaluations, where a general optimiser needs a hundred.
    """
    grid, positive = _grid(len(ended)), _defaults(density) > 0
    whole, cut, total = ended > 0, open_ > 0, ended.sum() + open_.sum()

    def moved(step: np.ndarray) -> np.ndarray:
        return np.where(positive, values * np.exp(step), values + step)

    def assess(trial: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        log_p = _log_pmf(density, grid, trial)
        log_s = np.logaddexp.accumulate(log_p[::-1])[::-1] if censoring else log_p
        return ended[whole] @ log_p[whole] + open_[cut] @ log_s[cut], log_p, log_s

    censoring, damping = cut.any(), 1e-6
    with np.errstate(all="ignore"):
        fit, log_p, log_s = assess(values)
        if not np.isfinite(fit):
            raise ValueError(f"{density.__name__} gives the data no chance at {values.tolist()}")
        for _ in range(500 if total > 1e-9 else 0):
            p, counts = np.exp(log_p), ended
            if censoring:  # share each censored segment among the lengths that it may reach
                reach = np.logaddexp.accumulate(np.where(cut, np.log(open_) - log_s, -np.inf))
                counts = ended + np.exp(log_p + reach)
            nudged = [_log_pmf(density, grid, moved(h)) for h in 1e-6 * np.eye(len(values))]
            slopes = (nudged - log_p) / 1e-6
            slopes[~np.isfinite(slopes)] = 0
            information, gradient = total * (slopes * p) @ slopes.T, slopes @ counts
            before = fit
            while fit == before and damping < 1e30:
                ridge = np.diag(damping * information.diagonal() + 1e-12)
                step = np.linalg.solve(information + ridge, gradient)
                if step @ gradient < 1e-10 * total:
                    break
                # A long step can land on a spike, where the slopes no longer show the way back.
                modest = step @ information @ step < total
                if modest and (result := assess(moved(step)))[0] > fit:
                    values, (fit, log_p, log_s), damping = moved(step), result, damping / 100
                damping = max(damping * 10, 1e-9)
            if fit - before < 1e-8 * total:
                break
    return values
