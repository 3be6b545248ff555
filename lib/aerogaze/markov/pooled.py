"""Emissions for many contexts and many sources, which share what they can."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize

from aerogaze.markov import pooled_kernels as kernels
from aerogaze.markov.emissions import codes, fitted

SYMBOL, MEASURE, SOURCE = 0, 1, 2  # a sequence's first columns; its contexts follow
MAX_WEIGHTS = 50_000_000
MOST_AT_ONCE = 10_000  # weights that one M-step changes


class Prior(NamedTuple):
    """How far a term's weights usually stray from zero. A zero here leaves that part out.

    The priors are Cauchy, so the odd large effect, such as a habit in one transition, survives.
    """

    odds: float  # the log-odds of each symbol
    measure_by_symbol: float  # the mean of the measure, in its own standard deviations
    measure: float  # the same, for all symbols at once


INTERCEPT = Prior(3.0, 3.0, 3.0)
CONTEXT = Prior(2.0, 0.1, 0.2)
CONTEXT_PAIR = Prior(0.7, 0, 0)
STATE = Prior(1.0, 0.04, 0.5)
STATE_IN_CONTEXT = Prior(0.12, 0, 0)
STATE_IN_PAIR = Prior(0.2, 0, 0)
SOURCE_EFFECT = Prior(0.5, 0.05, 0.4)
SOURCE_IN_CONTEXT = Prior(0.1, 0, 0)


@dataclass(eq=False)
class Pooled:
    """Each state emits a symbol and a continuous measure, by a regression with random effects.

    The log-odds of a symbol are a sum of terms for the contexts, the state, the state in each
    context, and the source, which is usually a participant. The measure is normal, around terms for
    the symbol, the state and the source. All terms are shrunk towards zero. So a state means the
    same in every context, and is not spent on telling participants apart.

    A sequence is [T, 3 + len(n_contexts)]: the symbol, the measure, the number of the source, and a
    code for each context. -1 or NaN is unknown.

    Parameters
    ----------
    n_symbols
        The number of symbols, such as areas of interest.
    n_contexts
        The number of levels of each context, such as the previous area and the phase.
    n_sources
        The number of participants.
    n_states
        The number of states. Fitting fills in this and the next four.
    weights
        The regression's coefficients: a row for each level of each term, the sources' last.
    centre
        What is subtracted from the measure, to standardise it.
    scale
        What the measure is then divided by.
    variances
        Of the standardised measure, for each symbol.
    settled
        Refit only the random effects of one new source, and hold the fixed effects.
    tied
        Hold the interactions of state and context, so that they stay at zero in a new model.
    alike
        Hold the random effects, so that a new model has none.
    """

    n_symbols: int
    n_contexts: tuple[int, ...] = ()
    n_sources: int = 1
    n_states: int = 0
    weights: np.ndarray | None = None
    centre: float = 0.0
    scale: float = 1.0
    variances: np.ndarray | None = None
    # Saved models store the fields under these names.
    settled: bool = False
    tied: bool = False
    alike: bool = False

    def __post_init__(self) -> None:
        self.n_contexts = tuple(map(int, np.ravel(self.n_contexts)))

    def for_new_source(self) -> "Pooled":
        """The same emissions, with one source that starts as the average and can be refitted."""
        new = replace(self, n_sources=1, settled=True)
        prior, own, _ = new._priors()
        weights = np.zeros_like(prior)
        weights[~own] = fitted(self.weights)[: (~own).sum()]
        return replace(new, weights=weights)

    @property
    def log_prior(self) -> float:
        """What the shrinking costs. EM raises the sum of this and the log-likelihood."""
        prior = self._priors()[0]
        return -_penalty(fitted(self.weights)[prior > 0], prior[prior > 0])[0]

    def encode(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if x.shape[1:] != (3 + len(self.n_contexts),):
            raise ValueError(
                f"a sequence must have the shape [T, {3 + len(self.n_contexts)}]: a symbol, a "
                f"measure, a source and each context; not {list(x.shape)}"
            )
        values = x.astype(float)
        if np.isinf(values[:, MEASURE]).any():
            raise ValueError("measures must be finite, or NaN where missing")
        values[:, SYMBOL] = codes("symbols", values[:, SYMBOL], self.n_symbols)
        sources = np.zeros(len(x)) if self.settled else values[:, SOURCE]
        values[:, SOURCE] = codes("sources", sources, self.n_sources)
        for column, count in enumerate(self.n_contexts, SOURCE + 1):
            values[:, column] = codes("contexts", values[:, column], count)
        return values, np.arange(len(values))

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        design, cell = self._design(values)
        seen = self._symbols_and_scores(values)
        expected = self._predict(design)[1:]
        return kernels.log_likelihoods(cell, *seen, *expected, fitted(self.variances), self.scale)

    def refit(self, values: np.ndarray, weights: np.ndarray, smoothing: float) -> "Pooled":
        """The M-step. The priors do the work of ``smoothing``."""
        if self.weights is None:
            return self._blank(values, weights.shape[1]).refit(values, weights, smoothing)
        design, cell = self._design(values)
        seen = self._symbols_and_scores(values)
        if weights.shape != (len(values), self.n_states):
            raise ValueError(f"expected a weight for each step in each of {self.n_states} states")
        # All that the data has to say.
        count, measured, first, second = kernels.tally(
            cell, *seen, np.ascontiguousarray(weights, float), len(design), self.n_symbols
        )
        found = self._maximise(design, count, measured, first)
        if self.settled:
            return replace(self, weights=found)
        mean = kernels.predict(design, found)[2]
        squares = (second - 2 * mean * first + measured * mean**2).sum((0, 1))
        # One step of the overall spread keeps a rare symbol's variance from collapsing.
        variances = (squares + 1) / (measured.sum((0, 1)) + 1)
        return replace(self, weights=found, variances=variances)

    def sample(
        self, states: np.ndarray, rng: np.random.Generator, contexts: ArrayLike | None
    ) -> np.ndarray:
        """``contexts`` is [T, 1 + len(n_contexts)]: each step's source and contexts."""
        if contexts is None or len(np.asarray(contexts)) != len(states):
            raise ValueError("these emissions need a source and contexts: give them for every step")
        values, steps = self.encode(np.c_[np.zeros((len(states), 2)), contexts])
        design, cell = self._design(values)
        _, log_p, mean = (part[cell, states] for part in self._predict(design))
        symbol = (log_p + rng.gumbel(size=log_p.shape)).argmax(1)
        z = rng.normal(mean[steps, symbol], np.sqrt(fitted(self.variances)[symbol]))
        values[:, SYMBOL], values[:, MEASURE] = symbol, self.centre + self.scale * z
        return values

    def _blank(self, values: np.ndarray, n_states: int) -> "Pooled":
        known = values[np.isfinite(values[:, MEASURE]), MEASURE]
        centre, scale = (known.mean(), known.std()) if known.size else (0.0, 0.0)
        scale = scale if scale > 1e-9 * abs(centre) else 1.0
        blank = replace(self, n_states=n_states, centre=centre, scale=scale)
        if (size := math.prod(blank._shape())) > MAX_WEIGHTS:
            raise ValueError(f"that takes {size:,.0f} weights, and the limit is {MAX_WEIGHTS:,}")
        return replace(blank, weights=np.zeros(blank._shape()), variances=np.ones(self.n_symbols))

    def _shape(self) -> tuple[int, int]:
        return sum(math.prod(shape) for _, shape, _ in self._terms()), 2 * self.n_symbols + 1

    def _symbols_and_scores(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[:, SYMBOL].astype(int), (values[:, MEASURE] - self.centre) / self.scale

    def _terms(self) -> list[tuple[tuple[int, ...], tuple[int, ...], Prior]]:
        """Each term's factors, their numbers of levels, and its prior.

        Factor 0 is the source and the last is the state. An unknown code is a level of its own.
        """
        levels = (self.n_sources + 1, *(n + 1 for n in self.n_contexts), self.n_states)
        state = len(levels) - 1
        singles, pairs = (list(combinations(range(1, state), size)) for size in (1, 2))
        terms = [
            ((), INTERCEPT),
            *((context, CONTEXT) for context in singles),
            *((pair, CONTEXT_PAIR) for pair in pairs),
            ((state,), STATE),
            *(((*context, state), STATE_IN_CONTEXT) for context in singles),
            *(((*pair, state), STATE_IN_PAIR) for pair in pairs),
            ((0,), SOURCE_EFFECT),
            *(((0, *context), SOURCE_IN_CONTEXT) for context in singles),
        ]
        return [(factors, tuple(levels[f] for f in factors), prior) for factors, prior in terms]

    def _priors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each weight's prior scale; which rows are a source's, and which a state's in context."""
        factors, shapes, priors = zip(*self._terms(), strict=True)
        sizes = [math.prod(shape) for shape in shapes]
        by_column = np.repeat(np.array(priors, float), [self.n_symbols, self.n_symbols, 1], axis=1)
        own = [0 in f for f in factors]
        local = [len(f) > 1 and len(self.n_contexts) + 1 in f for f in factors]
        return by_column.repeat(sizes, axis=0), np.repeat(own, sizes), np.repeat(local, sizes)

    def _design(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which weights add up in each cell and state, and each step's cell.

        A cell is a source with its contexts. Only those that occur are worked out.
        """
        levels = (self.n_sources + 1, *(n + 1 for n in self.n_contexts))
        key = np.ravel_multi_index(tuple(values[:, SOURCE:].T.astype(int) + 1), levels)
        cell, cells = pd.factorize(key)
        return _rows_of(cells.tobytes(), (*levels, self.n_states), tuple(self._terms())), cell

    def _predict(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights = fitted(self.weights)
        m = self.n_symbols
        if weights.shape != self._shape() or fitted(self.variances).size != m:
            raise ValueError("the weights do not fit the numbers of symbols, contexts and sources")
        return kernels.predict(design, weights)

    def _maximise(
        self, design: np.ndarray, count: np.ndarray, measured: np.ndarray, first: np.ndarray
    ) -> np.ndarray:
        """Better weights, by L-BFGS from the present ones."""
        prior, own, local = self._priors()
        start = fitted(self.weights)
        variances = fitted(self.variances)
        held = (own & self.alike) | (local & self.tied) | (~own & self.settled)
        free = np.flatnonzero((prior > 0) & ~held[:, None])
        scale = prior.take(free)
        data = count, measured / variances, first / variances

        # Steps are in units of each weight's own uncertainty, or rare levels would hardly move.
        p = self._predict(design)[0]
        curvature = count.sum(-1, keepdims=True) * p * (1 - p)
        information = kernels.by_weight(design, curvature, data[1], len(start)).take(free)
        unit = (information + scale**-2) ** -0.5
        weights = start.copy()
        origin = start.take(free)
        gradient = np.empty_like(start)

        def cost(step: np.ndarray) -> tuple[float, np.ndarray]:
            weights.ravel()[free] = tried = origin + unit * step
            misfit = kernels.misfit(design, weights, *data, gradient)
            penalty, penalty_gradient = _penalty(tried, scale)
            return misfit + penalty, unit * (gradient.take(free) + penalty_gradient)

        if free.size > MOST_AT_ONCE:  # most are then of pairs that never occur, and barely move
            steepest = np.argpartition(np.abs(cost(0 * unit)[1]), -MOST_AT_ONCE)[-MOST_AT_ONCE:]
            free, origin, unit, scale = (
                each[np.sort(steepest)] for each in (free, origin, unit, scale)
            )
        options = {"maxiter": 15 if start.any() else 100, "gtol": 0.05, "maxcor": 5}
        best = optimize.minimize(cost, 0 * unit, jac=True, method="L-BFGS-B", options=options)
        weights.ravel()[free] = origin + unit * best.x
        return weights


@lru_cache(maxsize=4)  # every round of EM meets the same cells
def _rows_of(cells: bytes, levels: tuple[int, ...], terms: tuple) -> np.ndarray:
    """For [cell, state, term], the row of the weights."""
    keys = np.frombuffer(cells, np.intp)[:, None] * levels[-1] + np.arange(levels[-1])
    code = np.unravel_index(keys.ravel(), levels)
    columns = []
    used = 0
    for factors, shape, _ in terms:
        level = np.ravel_multi_index([code[f] for f in factors], shape) if factors else 0 * code[0]
        columns.append(used + level)
        used += math.prod(shape)
    return np.column_stack(columns).astype(np.uint32).reshape(*keys.shape, -1)


def _penalty(weights: np.ndarray, scale: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log of the prior, up to a constant, and its gradient."""
    width = 2 * scale**2
    return float(np.log1p(weights**2 / width).sum()), 2 * weights / (width + weights**2)
