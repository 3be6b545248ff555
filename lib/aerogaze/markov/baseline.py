"""The HMM baseline, computed by pomegranate. Using it loads torch."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov import tables
from aerogaze.markov.hsmm import HSMM, IMPOSSIBLE

NOT_INSTALLED = (
    "This needs pomegranate, an optional extra that brings PyTorch. In the project's folder, run "
    'pip install ".[pomegranate]". An HSMM with family="geometric" gives the same answers without.'
)


class PomegranateHMM(HSMM):
    """A hidden Markov model whose forward-backward and Viterbi passes are pomegranate's.

    The emissions and the M-step are the `HSMM`'s, so the two differ in their durations alone.
    pomegranate's own ``fit`` would also learn where sequences end, and can express neither contexts
    nor pseudocounts.

    Parameters
    ----------
    model
        The parameters to start from, with geometric durations.
    """

    def __init__(self, model: HSMM) -> None:
        if model.durations.family != "geometric":
            raise ValueError('an HMM has geometric durations: build it with family="geometric"')
        parts = (model.start, model.transitions, model.durations, model.emissions)
        super().__init__(*parts, model.smoothing)

    @property
    def model(self) -> HSMM:
        """The same parameters in our own engine, which needs no torch."""
        return self.with_emissions(self.emissions)

    def score(self, sequence: ArrayLike) -> float:
        """The log-likelihood of one sequence; -inf if it is impossible."""
        log_b, rows = self._observe(sequence)
        return float(self._expect(log_b, rows, np.array([0, len(rows)]))[0][0])

    def decode(self, sequence: ArrayLike) -> tuple[float, np.ndarray]:
        """The most probable states [T] (Viterbi), after their joint log probability."""
        log_b, rows = self._observe(sequence)
        start, moves, _ = self._chain()
        path = self._dense().viterbi(emissions=log_b[rows][None])[0].numpy()
        chances = np.r_[start[path[0]], moves[path[:-1], path[1:]]]
        log_probability = float(tables.log(chances).sum() + log_b[rows, path].sum())
        if log_probability == -np.inf:
            raise ValueError(f"the sequence {IMPOSSIBLE}")
        return log_probability, path

    def _is_dense_hmm(self) -> bool:
        return False  # so that every pass is pomegranate's

    def _dense(self) -> Any:
        try:
            from pomegranate.distributions import Categorical
            from pomegranate.hmm import DenseHMM
        except ImportError:
            raise ImportError(NOT_INSTALLED) from None

        start, moves, _ = self._chain()
        unused = [Categorical([[1.0]]) for _ in start]  # emissions arrive as log-likelihoods
        # Without ends of one, every log-likelihood would be off by log(1 / N).
        return DenseHMM(unused, edges=moves, starts=start, ends=np.ones_like(start)).double()

    def _expect(
        self, log_b: np.ndarray, rows: np.ndarray, bounds: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        # One batch, padded with missing steps, which change no likelihood or posterior.
        lengths = np.diff(bounds)
        real = np.arange(lengths.max() + 1) < lengths[:, None]
        batch = np.zeros((*real.shape, self.n_states))
        batch[real] = log_b[rows]
        results = self._dense().forward_backward(emissions=batch)
        moves, log_posterior, first, _, totals = (result.numpy() for result in results)
        posterior = np.exp(log_posterior)
        seen = np.zeros_like(log_b)
        np.add.at(seen, rows, posterior[real])
        into_padding = posterior[:, :-1][~real[:, 1:]].sum(0)[:, None] * self._chain()[1]
        moves = (moves.sum(0) - into_padding).clip(0)
        totals = np.where(np.isnan(totals), -np.inf, totals)
        return totals, first.sum(0), moves, np.empty(0), seen
