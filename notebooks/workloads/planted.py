"""Planted problems for fitting an HSMM without labels, and how well a fit solves one."""

import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from aerogaze.markov import HSMM, Categorical, Gaussian
from workloads.clocks import timed

KINDS = ("numbers", "vectors", "symbols")
LONGEST_STAY = 300
VISITS = 12  # to each state, on average
ALLOWED_LOSS = 0.03  # of accuracy, against a fit from the true labels


class Problem(NamedTuple):
    """One sequence, its true states, and unfitted emissions for it."""

    x: np.ndarray
    states: np.ndarray
    emissions: Categorical | Gaussian

    @property
    def n_states(self) -> int:
        return int(self.states.max()) + 1

    def accuracy(self, path: np.ndarray) -> float:
        """The share of steps that are right, under the best numbering of the states."""
        counts = np.zeros((self.n_states, self.n_states))
        np.add.at(counts, (self.states, path), 1)
        return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(path)

    def is_recovered(self, path: np.ndarray) -> bool:
        """Whether a path is nearly as good as that of a fit from the true labels."""
        known = HSMM.from_labels([self.x], [self.states], self.n_states, self.emissions)
        return self.accuracy(path) >= self.accuracy(known.predict(self.x)) - ALLOWED_LOSS


def plant(seed: int) -> Problem:
    """2 to 12 states, whose mean stays lie anywhere from 1 to 300 steps."""
    rng = np.random.default_rng(seed)
    n_states = int(rng.integers(2, 13))
    states = _states(n_states, rng)
    kind = KINDS[seed % len(KINDS)]
    if kind == "symbols":
        n_symbols = n_states + int(rng.integers(0, 6))
        own_share = rng.uniform(0.6, 0.9)
        table = (1 - own_share) * rng.dirichlet(np.ones(n_symbols), n_states)
        table += own_share * np.eye(n_states, n_symbols)
        symbols = Categorical.from_table(table).sample(states, rng, None)
        return Problem(symbols, states, Categorical(n_symbols))
    if kind == "numbers":
        means = rng.permutation(np.cumsum(rng.uniform(3, 8, n_states)))[:, None]
    else:
        means = rng.normal(0, 4, (n_states, rng.integers(2, 7)))
    sds = rng.uniform(0.7, 1.3, means.shape)
    units = 10 ** rng.uniform(-2, 2, means.shape[1])
    return Problem(units * rng.normal(means[states], sds[states]), states, Gaussian())


def _states(n_states: int, rng: np.random.Generator) -> np.ndarray:
    """Half of the problems mix any stays; the others have brief, middling or long ones alone."""
    ranges = [(1, LONGEST_STAY)] * 3 + [(1, 4), (5, 40), (50, LONGEST_STAY)]
    shortest, longest = ranges[rng.integers(len(ranges))]
    stays = np.exp(rng.uniform(np.log(shortest), np.log(longest), n_states))
    spread = rng.uniform(0.1, 0.4)
    n_segments = max(VISITS * n_states, round(2000 / stays.mean()))
    order = np.cumsum(rng.integers(1, n_states, n_segments)) % n_states
    lengths = rng.normal(stays[order], spread * stays[order]).round().clip(min=1)
    return np.repeat(order, lengths.astype(int))


def fit_hsmm(problem: Problem) -> HSMM:
    return HSMM.from_restarts([problem.x], problem.n_states, problem.emissions)


def fit_hmmlearn(problem: Problem) -> Any:
    """The best of four starts, by its quicker implementation, with our tolerance and limit."""
    from hmmlearn.hmm import CategoricalHMM, GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    x = problem.x.reshape(len(problem.x), -1)
    kind = GaussianHMM if isinstance(problem.emissions, Gaussian) else CategoricalHMM
    build = partial(kind, problem.n_states, n_iter=50, tol=1e-6 * len(x))
    fits = []
    for seed in range(4):
        for implementation in ("scaling", "log"):  # it advises the second if the first underflows
            with suppress(ValueError):
                fit = build(random_state=seed, implementation=implementation).fit(x)
                fit.score(x[:1])  # which refuses a fit that ended in NaN
                fits.append(fit)
                break
    return max(fits, key=lambda fit: fit.monitor_.history[-1])


def solve(fit: Callable[[Problem], Any], problems: list[Problem]) -> tuple[float, int]:
    """The seconds that fitting them all takes, and how many it recovers."""
    total = 0.0
    recovered = 0
    for problem in problems:
        with warnings.catch_warnings(action="ignore"):
            seconds, model = timed(partial(fit, problem), repeats=1)
        total += seconds
        recovered += problem.is_recovered(model.predict(problem.x.reshape(len(problem.x), -1)))
    return total, recovered
