"""Fitting pooled emissions: in stages, and with labels that are often wrong as evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov import tables
from aerogaze.markov.durations import Durations, Family
from aerogaze.markov.hsmm import HSMM, likeliest, with_enough_duration
from aerogaze.markov.pooled import Pooled
from aerogaze.markov.sequences import as_sequences, known_states

FIRST_TRUST = 0.5  # before any error rate is learned, half of the labels are guesses
FIRST_MAX_DURATION = 15  # mean durations: the first limit, which is raised if it binds
STAGES = (1 / 6, 1 / 3, 1 / 2)  # shares of the rounds: simplified; in full; the best alone


@dataclass(eq=False)
class NoisyLabels:
    """Pooled emissions, and a last column with a noisy label of the state, or -1.

    ``errors`` is P(label | state), and one label counts as ``weight`` independent ones.
    """

    inner: Pooled
    errors: np.ndarray
    weight: float

    @property
    def log_prior(self) -> float:
        return self.inner.log_prior

    def encode(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, rows = self.inner.encode(x[:, :-1])
        return np.c_[values, x[:, -1]], rows

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        by_label = np.vstack([self.weight * np.log(self.errors.T), np.zeros(len(self.errors))])
        return self.inner.log_likelihoods(values[:, :-1]) + by_label[values[:, -1].astype(int)]

    def refit(self, values: np.ndarray, weights: np.ndarray, smoothing: float) -> "NoisyLabels":
        counts = weights.T @ (values[:, -1:] == np.arange(len(self.errors)))
        inner = self.inner.refit(values[:, :-1], weights, smoothing)
        return NoisyLabels(inner, tables.reestimate(self.errors, counts, smoothing), self.weight)


def label_weight(labels: np.ndarray) -> float:
    """How often the labels change, over how often independent ones would; at most 1.

    Neighbouring labels often rest on the same evidence, which must not be counted again.

    >>> label_weight(np.array([0, 0, 0, -1, 1, 1, 1]))
    0.4
    """
    given = labels[labels >= 0]
    if np.unique(given).size < 2:
        return 1.0
    by_chance = 1 - np.square(np.bincount(given) / given.size).sum()
    return min(1.0, float((np.diff(given) != 0).mean() / by_chance))


def fit_pooled(
    sequences: Iterable[ArrayLike],
    n_states: int,
    emissions: Pooled,
    hints: Iterable[ArrayLike] | None = None,
    family: Family = "normal",
    max_duration: int | None = None,
    mean_duration: float = 20,
    seed: int = 0,
    restarts: int = 3,
    n_iter: int = 60,
    learn_durations: bool = True,
) -> HSMM:
    """Fit an HSMM with `Pooled` emissions: the best of several runs of EM in stages.

    Parameters
    ----------
    sequences
        A list of arrays, shaped as `Pooled` describes.
    n_states
        From 2.
    emissions
        Unfitted.
    hints
        Noisy labels: for each sequence, each step's likely state, or -1. They are the first run's
        start, and one more observation throughout, whose error rates are learned.
    family
        Of the durations; see `Durations`.
    max_duration
        In steps. By default it is raised for as long as it truncates the durations.
    mean_duration
        The durations start broad, around this many steps.
    seed
        Of the random starts.
    restarts
        The number of starts.
    n_iter
        The most iterations of EM, in all stages together.
    learn_durations
        If false, the durations stay around `mean_duration`.

    Returns
    -------
    HSMM
        It needs no labels to be used, and its states are in no set order.
    """
    if restarts < 1:
        raise ValueError("restarts must be at least 1")
    parts = as_sequences(emissions, sequences)
    bounds = np.cumsum([0, *map(len, parts)])
    given = np.full(bounds[-1], -1) if hints is None else known_states(hints, bounds, n_states)
    labels = np.split(given, bounds[1:-1])
    weight = label_weight(given)
    both = [np.column_stack(pair) for pair in zip(parts, labels, strict=True)]
    guesses = np.full((n_states, n_states), 1 / n_states)
    early, middle, late = (max(1, round(share * n_iter)) for share in STAGES)

    def improve(model: HSMM, rounds: int) -> HSMM:
        return model._em(both, rounds, learn_durations=learn_durations)

    def run(number: int, longest: int) -> HSMM:
        # Left free from the first, a state can come to mean different things in different
        # contexts, and random effects can swallow a state that only some sources have.
        simple = replace(emissions, tied=True, alike=emissions.alike or number % 2 == 1)
        if hints is not None and number == 0:
            model = HSMM.from_labels(parts, labels, n_states, simple, "geometric", n_iter=0)
            # Runs of wrong labels say little about how long a state lasts.
            model.durations = Durations.broad(family, n_states, mean_duration, longest)
            errors = FIRST_TRUST * np.eye(n_states) + (1 - FIRST_TRUST) * guesses
        else:
            shape = (n_states, simple, family, longest, mean_duration, [seed, number])
            model = HSMM.initial(parts, *shape)
            errors = guesses
        model.emissions = NoisyLabels(cast(Pooled, model.emissions), errors, weight)
        noisy = cast(NoisyLabels, improve(model, early).emissions)
        noisy.inner = replace(noisy.inner, tied=False, alike=emissions.alike)
        return improve(model, middle)

    def fit(longest: int | None) -> HSMM:
        runs = [
            run(i, longest or round(FIRST_MAX_DURATION * mean_duration)) for i in range(restarts)
        ]
        best = likeliest(runs)
        # The start from the labels may be slow and still win, so it always finishes.
        finalists = dict.fromkeys([best] if hints is None else [runs[0], best])
        return likeliest(improve(model, late) for model in finalists)

    model = with_enough_duration(fit, max_duration, max(map(len, parts)))
    model.emissions = cast(NoisyLabels, model.emissions).inner
    return model._warn_if_poor()
