"""How long each state lasts, in steps.

A parametric family is one function ``f(d, first=default, second=default, ...)`` that gives a log
density, up to a constant, at d = 1..D. It is normalised on that grid. The defaults are where
fitting starts, and a parameter whose default is positive stays positive.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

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
    """The distribution of each of N states' duration, in steps.

    Attributes
    ----------
    family : str or callable
        "normal", "gamma", "lognormal", "tabulated", "geometric", or a log density of your own. The
        geometric family has no longest duration, and makes the model an HMM.
    log_table : numpy.ndarray
        ``log_table[j, d - 1]`` is the log probability that state j lasts d steps. For the geometric
        family it is the single step of an HMM.
    parameters : numpy.ndarray
        A row for each state. For the geometric family, the probability of staying another step.

    Examples
    --------
    >>> Durations.fit("geometric", [[1, 3, 4], [2, 2]], max_duration=10).means.round(2)
    array([2.67, 2.  ])
    """

    family: Family
    log_table: np.ndarray = field(repr=False)
    parameters: np.ndarray

    @classmethod
    def from_table(cls, table: ArrayLike) -> Self:
        """Make tabulated durations.

        Parameters
        ----------
        table
            ``table[j, d - 1]`` is the probability that state j lasts d steps.

        Returns
        -------
        Durations
            Of the family "tabulated".
        """
        table = tables.checked("durations", table, 2)
        return cls("tabulated", tables.log(table), np.empty((len(table), 0)))

    @classmethod
    def geometric(cls, stay: ArrayLike) -> Self:
        """Make the durations of an HMM.

        Parameters
        ----------
        stay
            Each state's self-transition probability, [N].

        Returns
        -------
        Durations
            Whose means are ``1 / (1 - stay)``.
        """
        stay = np.array(stay, dtype=float).reshape(-1, 1)
        if not ((stay >= 0) & (stay <= 1)).all():
            raise ValueError("the chance of staying must be between 0 and 1")
        return cls("geometric", np.zeros_like(stay), stay)

    @classmethod
    def from_parameters(cls, family: Family, parameters: ArrayLike, max_duration: int) -> Self:
        """Make durations of a parametric family.

        Parameters
        ----------
        family
            A name, or a log density of your own.
        parameters
            A row for each state, such as the mean and SD of a normal.
        max_duration
            The density is truncated to 1 to this many steps.

        Returns
        -------
        Durations
            Normalised on those steps.
        """
        density = _density(family)
        grid = _grid(max_duration)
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
        smoothing: float = 0.0,
    ) -> Self:
        """Fit a family to observed durations, by maximum likelihood.

        Parameters
        ----------
        family
            "tabulated" is the Kaplan-Meier estimate, with one more segment spread over all
            durations so that none is impossible.
        lengths
            For each state, an array of durations in steps.
        max_duration
            The longest that is allowed.
        censored
            For each state, which of its segments lasted at least that long.
        smoothing
            For a parametric family, this many more segments are spread around each state's mean.

        Returns
        -------
        Durations
            With a row for each state.
        """
        flags = [None] * len(lengths) if censored is None else censored
        segments = [_segments(*pair) for pair in zip(lengths, flags, strict=True)]
        if empty := [j for j, (n_steps, _) in enumerate(segments) if len(n_steps) == 0]:
            raise ValueError(f"state {empty[0]} has no segment to learn a duration from")
        if family == "geometric":
            stays = np.array([(n_steps - 1).sum() for n_steps, _ in segments])
            ends = np.array([max((~cut).sum(), 0.5) for _, cut in segments])
            return cls.geometric(stays / (stays + ends))
        grid = _grid(max_duration)
        longest = max(n_steps.max() for n_steps, _ in segments)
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
        ended = ended + smoothing * _around_mean(ended + open_)
        fitted = [
            _maximise(density, _first_guess(density, whole + cut), whole, cut)
            for whole, cut in zip(ended, open_, strict=True)
        ]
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
        density = _density(self.family)
        grid = _grid(longest)
        none = np.zeros(longest)
        smoothed = counts + smoothing * _around_mean(counts)
        fitted = self.parameters.copy()
        for j, log_p in enumerate(self.log_table):
            # A bell whose peak has slid off the grid never finds its way back: start afresh too.
            adrift = log_p.argmax() == 0 and counts[j].argmax() > 0
            starts = [fitted[j], _first_guess(density, smoothed[j])] if adrift else [fitted[j]]
            found = [fitted[j], *(_maximise(density, start, smoothed[j], none) for start in starts)]
            seen = counts[j] > 0
            fitted[j] = max(found, key=lambda v: counts[j, seen] @ _log_pmf(density, grid, v)[seen])
        return self.from_parameters(self.family, fitted, longest)

    @property
    def name(self) -> str:
        """The family's name."""
        return self.family if isinstance(self.family, str) else self.family.__name__

    @property
    def n_parameters(self) -> int:
        """How many are free, in all states together."""
        n_states, longest = self.log_table.shape
        return n_states * (longest - 1) if self.family == "tabulated" else self.parameters.size

    @property
    def truncated(self) -> bool:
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
        """Tabulate the probability of each duration.

        Parameters
        ----------
        longest
            In steps. By default all, or for the geometric family ten times the longest mean.

        Returns
        -------
        numpy.ndarray
            For 1 to `longest` steps, [N, longest].
        """
        whole = 10 * self.means.max() if self.family == "geometric" else self.log_table.shape[1]
        grid = _grid(longest or int(min(whole, MAX_DURATION)))
        return np.exp([self.log_likelihood(j, grid) for j in range(len(self.log_table))])

    def log_likelihood(
        self, state: int, lengths: ArrayLike, censored: ArrayLike | None = None
    ) -> np.ndarray:
        """Compute the log probability of some durations.

        Parameters
        ----------
        state
            Its number.
        lengths
            Durations in steps.
        censored
            Which of them lasted at least that long.

        Returns
        -------
        numpy.ndarray
            One value for each duration.
        """
        n_steps, cut = _segments(lengths, censored)
        if self.family == "geometric":
            stay = self.stay[state]
            stays = (n_steps - 1) * tables.log(np.where(n_steps > 1, stay, 1))
            return stays + tables.log(np.where(cut, 1, 1 - stay))
        log_p = np.append(self.log_table[state], -np.inf)
        index = np.minimum(n_steps, len(log_p)) - 1
        return np.where(cut, kernels.log_survival(log_p[None])[0, index], log_p[index])


def _grid(max_duration: int) -> np.ndarray:
    if not 1 <= max_duration <= MAX_DURATION or max_duration % 1:
        raise ValueError(f"max_duration must be a whole number from 1 to {MAX_DURATION:,}")
    return np.arange(1.0, max_duration + 1)


def _segments(lengths: ArrayLike, censored: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    n_steps = np.asarray(lengths, dtype=float)
    cut = np.zeros(n_steps.shape, bool) if censored is None else np.asarray(censored, dtype=bool)
    if n_steps.ndim != 1 or cut.shape != n_steps.shape:
        raise ValueError("give each state a 1-D array of lengths, and as many censoring flags")
    if not (np.isfinite(n_steps) & (n_steps >= 1) & (n_steps == n_steps.round())).all():
        raise ValueError("durations are counted in steps: whole numbers from 1")
    return n_steps.astype(np.int64), cut


def _around_mean(counts: np.ndarray) -> np.ndarray:
    """For each row of counts, a Poisson distribution of the same mean, with no length of zero.

    As a pseudocount it keeps a few equal lengths from giving an SD of zero. An even spread over the
    grid would do that too, but would lengthen a brief state.
    """
    grid = _grid(counts.shape[1])
    means = (counts @ grid + 1e-9) / (counts.sum(1) + 1e-9)
    weights = special.softmax(np.outer(np.log(means), grid) - special.gammaln(grid + 1), axis=1)
    return np.where(weights > 1e-6 * weights.max(1, keepdims=True), weights, 0)


def _density(family: Family) -> Callable[..., np.ndarray]:
    if isinstance(family, str) and family not in DENSITIES:
        raise ValueError(f"{family!r} is no parametric family; the families are {FAMILIES}")
    return DENSITIES[family] if isinstance(family, str) else family


def _first_guess(density: Callable[..., np.ndarray], counts: np.ndarray) -> np.ndarray:
    """Where fitting starts: at the defaults, or for the normal family at the counts' moments."""
    if density is not normal:
        return _defaults(density)
    grid = _grid(len(counts))
    mean = np.average(grid, weights=counts)
    return np.array([mean, np.sqrt(np.average((grid - mean) ** 2, weights=counts) + 0.1)])


@lru_cache(maxsize=16)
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


def _maximise(
    density: Callable[..., np.ndarray], values: np.ndarray, ended: np.ndarray, open_: np.ndarray
) -> np.ndarray:
    """Raise the likelihood of counts of whole and of censored lengths, by damped Fisher scoring.

    Matching moments would not do: truncation and the grid move them, and EM could then fall.
    From a warm start this needs about ten evaluations, where a general optimiser needs a hundred.
    """
    grid = _grid(len(ended))
    positive = _defaults(density) > 0
    whole = ended > 0
    cut = open_ > 0
    total = ended.sum() + open_.sum()

    def moved(step: np.ndarray) -> np.ndarray:
        return np.where(positive, values * np.exp(step), values + step)

    def assess(trial: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        log_p = _log_pmf(density, grid, trial)
        log_s = np.logaddexp.accumulate(log_p[::-1])[::-1] if censoring else log_p
        return ended[whole] @ log_p[whole] + open_[cut] @ log_s[cut], log_p, log_s

    censoring = cut.any()
    damping = 1e-6
    with np.errstate(all="ignore"):
        fit, log_p, log_s = assess(values)
        if not np.isfinite(fit):
            raise ValueError(f"{density.__name__} gives the data no chance at {values.tolist()}")
        for _ in range(500 if total > 1e-9 else 0):
            p = np.exp(log_p)
            counts = ended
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
                if step @ gradient < 1e-8 * total:
                    break
                # A long step can land on a spike, where the slopes no longer show the way back.
                modest = step @ information @ step < total
                if modest and (result := assess(moved(step)))[0] > fit:
                    values = moved(step)
                    fit, log_p, log_s = result
                    damping = damping / 100
                damping = max(damping * 10, 1e-9)
            if fit - before < 1e-8 * total:
                break
    return values
