"""Fitting a new participant's random effects, without labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov.emissions import Emissions, LogLikelihoods
from aerogaze.markov.hsmm import HSMM
from aerogaze.markov.pooled import Pooled
from aerogaze.markov.sequences import encode

FIRST_UPDATE, UPDATE_GROWTH = 12, 1.5  # in steps; growing gaps keep the total work linear
ENOUGH = 2000  # steps: the first update past this is the last, so that memory is bounded


def adapt(model: HSMM, sequences: Sequence[ArrayLike], n_iter: int = 4) -> HSMM:
    """Fit a new participant's random effects, without labels and with all else held fixed.

    Parameters
    ----------
    model
        With `Pooled` emissions.
    sequences
        Those of one participant. Their column of sources is not read.
    n_iter
        Iterations of EM.

    Returns
    -------
    HSMM
        The model for that participant.
    """
    average = _pooled(model).for_new_source()
    chain = model.with_emissions(LogLikelihoods())
    if average.alike:  # it has no random effects
        return model.with_emissions(average)
    values, _, bounds = encode(average, sequences)

    def fitted(log_b: np.ndarray) -> tuple[Pooled, np.ndarray]:
        emissions = average
        for _ in range(n_iter):
            weights = [chain.predict_proba(part) for part in np.split(log_b, bounds[1:-1])]
            emissions = emissions.refit(values, np.concatenate(weights), 0)
            log_b = emissions.log_likelihoods(values)
        return emissions, log_b

    def merit(emissions: Pooled, log_b: np.ndarray) -> float:
        return sum(map(chain.score, np.split(log_b, bounds[1:-1]))) + emissions.log_prior

    # At first the states are taken to be as common as usual. Otherwise the random effects would
    # pass for a state, and stay that way.
    best, log_b = fitted(np.zeros((len(values), model.n_states)))
    as_average = average.log_likelihoods(values)
    if merit(best, log_b) < merit(average, as_average):
        best, _ = fitted(
            as_average
        )  # a short stretch of one distinct state passed for a random effect
    return model.with_emissions(best)


def log_likelihoods_so_far(model: HSMM, sequence: ArrayLike) -> np.ndarray:
    """Compute each step's log-likelihoods, with random effects from earlier steps alone.

    Parameters
    ----------
    model
        With `Pooled` emissions.
    sequence
        Of one new participant.

    Returns
    -------
    numpy.ndarray
        [T, N]. Give it to ``model.with_emissions(LogLikelihoods())`` to filter or to score.
    """
    return Adapting(model).update(sequence)


class Adapting:
    """`log_likelihoods_so_far` for a sequence that comes in parts.

    Parameters
    ----------
    model
        With `Pooled` emissions.
    """

    def __init__(self, model: HSMM) -> None:
        self.model, self._due = model, FIRST_UPDATE
        self._emissions: Emissions = _pooled(model).for_new_source()
        self._seen: np.ndarray | None = np.empty((0, 3 + len(_pooled(model).n_contexts)))

    def update(self, observations: ArrayLike) -> np.ndarray:
        """Take the next observations.

        Parameters
        ----------
        observations
            T of them, shaped as `Pooled` describes.

        Returns
        -------
        numpy.ndarray
            Their log-likelihoods, [T, N].
        """
        values = encode(self._emissions, [observations])[0]
        parts = []
        while len(values):
            if self._seen is not None and len(self._seen) == self._due:
                self._emissions = adapt(self.model, [self._seen], n_iter=2).emissions
                self._seen = self._seen if self._due < ENOUGH else None
                self._due = round(self._due * UPDATE_GROWTH)
            count = len(values)
            if self._seen is not None:
                count = self._due - len(self._seen)
                self._seen = np.concatenate([self._seen, values[:count]])
            parts.append(self._emissions.log_likelihoods(values[:count]))
            values = values[count:]
        return np.concatenate(parts)


def _pooled(model: HSMM) -> Pooled:
    if not isinstance(model.emissions, Pooled):
        raise TypeError("only a model with Pooled emissions can adapt to a source")
    return model.emissions
