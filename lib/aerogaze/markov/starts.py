"""Starts for fitting without labels: quick HMMs, from clusters of the observations."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aerogaze.markov import clustering, tables
from aerogaze.markov.diagnostics import divergences
from aerogaze.markov.durations import Durations
from aerogaze.markov.emissions import Emissions
from aerogaze.markov.hsmm import HSMM, USUAL_DURATION, likeliest, state_count
from aerogaze.markov.sequences import encode

# Of the moving averages, in steps. A narrow one keeps brief states; a wide one shows faint ones.
WIDTHS = (9, 1, 27, 3)
QUICK_STEPS = 10_000  # a short series gets more iterations, until EM has passed this many steps
MOST_MERGES = 3
SIMILAR = 1.0  # a divergence per step, below which two states may be one
UNSURE = 0.7  # a posterior, below which a step is not well explained by any state


def first_hmms(
    sequences: list[np.ndarray],
    n_states: int,
    emissions: Emissions,
    mean_duration: float | None,
    seed: int | list[int],
    smoothing: float,
    restarts: int = len(WIDTHS),
) -> Iterator[HSMM]:
    """The best HMM from several clusterings, or with nothing to cluster, each random start."""
    n = state_count(n_states)
    values, rows, _ = encode(emissions, sequences)
    maker = _HmmMaker(sequences, values, rows, n, emissions, mean_duration, smoothing)
    rng = np.random.default_rng(seed)
    points = clustering.as_points(emissions, values, rows, rng)
    if points is None:
        for _ in range(restarts):
            yield maker.at_random(rng)
        return
    hmms = []
    for width in np.resize(WIDTHS, restarts):
        # Only a long average of the changes is steady enough to cluster.
        own = clustering.with_variability(points) if width == max(WIDTHS) else points
        by_windows = maker.from_clusters(clustering.cluster_windows(own, width, n, rng))
        path = np.concatenate([by_windows.predict(sequence) for sequence in sequences])
        by_segments = maker.from_clusters(clustering.cluster_segments(own, path, n, rng))
        hmms += [by_windows, by_segments]
    # As in AIC, a spare state gains about one unit of log-likelihood for each of its parameters.
    yield maker.merge_similar(likeliest(hmms), chance_gain=points.shape[1] + n)


@dataclass(frozen=True)
class _HmmMaker:
    """Makes HMMs of one data set. With a `mean_duration`, they hold their durations at that."""

    sequences: list[np.ndarray]
    values: np.ndarray
    rows: np.ndarray
    n_states: int
    emissions: Emissions
    mean_duration: float | None
    smoothing: float

    def at_random(self, rng: np.random.Generator) -> HSMM:
        """Each state's emissions come half from three random stretches, and half from all steps."""
        width = round(self.mean_duration or USUAL_DURATION)
        weights = np.full((len(self.rows), self.n_states), 0.5)
        for state in range(self.n_states):
            firsts = rng.integers(len(self.rows), size=(3, 1))
            steps = (firsts + np.arange(width)).ravel() % len(self.rows)
            np.add.at(weights[:, state], steps, 0.5 * len(self.rows) / len(steps))
        return self._from_weights(weights)

    def from_clusters(self, clusters: np.ndarray, n_iter: int = 5, tol: float = 1e-3) -> HSMM:
        """Count each step as its cluster's, and refine that by a little EM."""
        n = self.n_states
        # A trace of every step and every move leaves no state empty, and no move impossible.
        hmm = self._from_weights(np.eye(n)[clusters] + 0.01 / len(clusters))
        moves = np.full((n, n), 1 / n)
        np.add.at(moves, (clusters[:-1], clusters[1:]), 1)
        hmm._refit_transitions(np.ones(n), moves)
        learn_durations = self.mean_duration is None
        if learn_durations:
            hmm.durations = Durations.geometric(moves.diagonal() / moves.sum(1))
        n_iter = max(n_iter, QUICK_STEPS // len(clusters))
        return hmm._em(self.sequences, n_iter, tol, learn_durations=learn_durations)

    def merge_similar(self, hmm: HSMM, chance_gain: float) -> HSMM:
        """Merge two similar states, and restart the freed one on the steps that remain in doubt.

        A rare state that the clusters missed lies there. The change stays unless it loses more than
        dividing a state would gain by chance.
        """
        for _ in range(MOST_MERGES):
            posteriors = np.concatenate([hmm.predict_proba(part) for part in self.sequences])
            apart = divergences(hmm._log_likelihoods(self.values)[self.rows], posteriors)
            if apart.min() > SIMILAR:
                break
            kept, freed = np.unravel_index(apart.argmin(), apart.shape)
            posteriors[:, kept] += posteriors[:, freed]
            posteriors[:, freed] = UNSURE
            merged = self.from_clusters(posteriors.argmax(1), n_iter=15, tol=1e-5)
            if merged.history_[-1] < hmm.history_[-1] - chance_gain:
                break
            hmm = merged
        return hmm

    def _from_weights(self, weights: np.ndarray) -> HSMM:
        n = self.n_states
        by_value = tables.by_row(self.rows, weights, len(self.values))
        emissions = self.emissions.refit(self.values, by_value, self.smoothing)
        durations = Durations.broad("geometric", n, self.mean_duration or USUAL_DURATION, 1)
        transitions = (1 - np.eye(n)) / (n - 1)
        return HSMM(np.full(n, 1 / n), transitions, durations, emissions, self.smoothing)
