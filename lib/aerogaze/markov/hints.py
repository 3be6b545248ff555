"""Fitting to labels that are often wrong: they count as evidence, with learned error rates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov import tables
from aerogaze.markov.durations import Durations, Family
from aerogaze.markov.emissions import Emissions
from aerogaze.markov.hsmm import HSMM, as_sequences, known_states, with_room

FIRST_TRUST = 0.5  # before any error rate is learned, half of the hints are guesses
FIRST_ROOM = 15  # mean durations: the first limit, which is raised if it binds
TRIAL_SHARE = 0.25  # of the rounds, after which the best start goes on alone


@dataclass(eq=False)
class Hinted:
    """Other emissions, and a last column with a hint at the state, or -1.

    ``errors`` is P(hint | state), and one hint counts as ``worth`` independent ones.
    """

    inner: Emissions
    errors: np.ndarray
    worth: float

    @property
    def log_prior(self) -> float:
        return getattr(self.inner, "log_prior", 0.0)

    def encode(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return x, np.arange(len(x))

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        seen, rows = self.inner.encode(values[:, :-1])
        by_hint = np.vstack([self.worth * np.log(self.errors.T), np.zeros(len(self.errors))])
        return self.inner.log_likelihoods(seen)[rows] + by_hint[values[:, -1].astype(int)]

    def refit(self, values: np.ndarray, weights: np.ndarray, smoothing: float) -> "Hinted":
        seen, rows = self.inner.encode(values[:, :-1])
        counts = weights.T @ (values[:, -1:] == np.arange(len(self.errors)))
        return replace(
            self,
            inner=self.inner.refit(seen, tables.by_row(rows, weights, len(seen)), smoothing),
            errors=tables.reestimate(self.errors, counts, max(smoothing, 1e-3)),
        )


def worth_of_a_hint(hints: np.ndarray) -> float:
    """How often the hints change, over how often independent ones would; at most 1.

    Neighbouring labels often rest on the same evidence, which must not be counted again.

    >>> worth_of_a_hint(np.array([0, 0, 0, -1, 1, 1, 1]))
    0.4
    """
    given = hints[hints >= 0]
    by_chance = 1 - np.square(np.bincount(given) / given.size).sum()
    return min(1.0, float((np.diff(given) != 0).mean() / by_chance))


def fit_to_hints(
    sequences: Iterable[ArrayLike],
    hints: Iterable[ArrayLike],
    n_states: int,
    emissions: Emissions,
    family: Family = "normal",
    max_duration: int | None = None,
    mean_duration: float = 20,
    seed: int = 0,
    restarts: int = 2,
    n_iter: int = 60,
) -> HSMM:
    """EM in which each step's hint (a state, or -1) is one more observation.

    It starts from the hints, and from ``restarts - 1`` random models. The model returned needs no
    hints, and its states come in no particular order.
    """
    parts = as_sequences(emissions, sequences)
    bounds = np.cumsum([0, *map(len, parts)])
    given = known_states(hints, bounds, n_states)
    hinted_at = np.split(given, bounds[1:-1])
    both = [np.column_stack(pair) for pair in zip(parts, hinted_at, strict=True)]
    counted = HSMM.from_labels(parts, hinted_at, n_states, emissions, "geometric", n_iter=0)
    guesses, worth = np.full((n_states, n_states), 1 / n_states), worth_of_a_hint(given)
    trusting = FIRST_TRUST * np.eye(n_states) + (1 - FIRST_TRUST) * guesses

    def fit(longest: int | None) -> HSMM:
        longest = longest or round(FIRST_ROOM * mean_duration)
        # Runs of wrong labels say little about how long a state lasts.
        lasting = Durations.broad(family, n_states, mean_duration, longest)
        first = Hinted(counted.emissions, trusting, worth)
        models = [HSMM(counted.start, counted.transitions, lasting, first, counted.smoothing)]
        for i in range(1, restarts):
            drawn = HSMM.initial(
                parts, n_states, emissions, family, longest, mean_duration, [seed, i]
            )
            models.append(drawn.with_emissions(Hinted(drawn.emissions, guesses, worth)))
        trial = max(1, round(TRIAL_SHARE * n_iter))
        best = max((model.fit(both, trial) for model in models), key=lambda m: m.history_[-1])
        return best.fit(both, n_iter - trial)

    model = with_room(fit, max_duration, max(map(len, parts)))
    assert isinstance(model.emissions, Hinted)
    model.emissions = model.emissions.inner
    return model
