"""A model with pooled emissions meets a new source, whose offsets it learns without labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov.emissions import LogLikelihoods
from aerogaze.markov.hsmm import HSMM, encode
from aerogaze.markov.pooled import Pooled

FIRST_UPDATE, UPDATE_GROWTH = 12, 1.5  # in steps; growing gaps keep the total work linear


def adapt(model: HSMM, sequences: Sequence[ArrayLike], n_iter: int = 4) -> HSMM:
    """The model for the one source of these sequences. Only that source's offsets are fitted."""
    emissions, chain = _pooled(model).for_new_source(), model.with_emissions(LogLikelihoods())
    values, _, bounds = encode(emissions, sequences)
    # At first the states are taken to be as common as usual. Otherwise a source's habits would
    # pass for a state, and stay that way.
    log_b = np.zeros((len(values), model.n_states))
    for _ in range(n_iter):
        weights = [chain.predict_proba(part) for part in np.split(log_b, bounds[1:-1])]
        emissions = emissions.refit(values, np.concatenate(weights), 0)
        log_b = emissions.log_likelihoods(values)
    return model.with_emissions(emissions)


def log_likelihoods_so_far(model: HSMM, sequence: ArrayLike) -> np.ndarray:
    """Each step's log-likelihoods [T, N], with offsets learned from earlier steps alone.

    Give them to ``model.with_emissions(LogLikelihoods())`` to filter or to score.
    """
    emissions = _pooled(model).for_new_source()
    values = encode(emissions, [sequence])[0]
    parts, done, due = [], 0, FIRST_UPDATE
    while done < len(values):
        known = adapt(model, [values[:done]], n_iter=2).emissions if done else emissions
        parts.append(known.log_likelihoods(values[done:due]))
        done, due = due, round(due * UPDATE_GROWTH)
    return np.concatenate(parts)


def _pooled(model: HSMM) -> Pooled:
    if not isinstance(model.emissions, Pooled):
        raise TypeError("only a model with Pooled emissions can adapt to a source")
    return model.emissions
