"""The explicit-duration hidden semi-Markov model (Yu 2010, Artificial Intelligence 174)."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov import expectation, hmm_kernels, kernels, log_space, storage, tables
from aerogaze.markov.diagnostics import ConvergenceWarning, same_states
from aerogaze.markov.durations import MAX_DURATION, Durations, Family
from aerogaze.markov.emissions import Categorical, Emissions, Gaussian
from aerogaze.markov.sequences import as_sequences, encode, known_states, segments

Model = TypeVar("Model", bound="HSMM")
MAX_STATES = 1000
LEAST_MAX_DURATION = 50  # steps: a limit on durations that follows the data is never below this
TOLERANCE = 1e-6  # of EM, in log-likelihood per step
USUAL_DURATION = 10  # steps, where neither the caller nor the data gives a mean
IMPOSSIBLE = (
    "has probability zero under the model: look for a zero in its tables, or a segment longer "
    "than its longest duration"
)
ONE_AT_A_TIME = (
    "If that is a list of sequences, pass one sequence at a time, as in "
    "sum(map(model.score, sequences))"
)


class HSMM:
    """An explicit-duration hidden semi-Markov model, with N states.

    A sequence of T steps is a chain of segments, each with a state, a duration, and one observation
    a step. The first segment starts at the first step, and the last is right-censored. With
    geometric durations the model is exactly an HMM. This is the standard recursion (Yu 2010), in
    place of equations 9 to 13 of Gao et al. (2023).

    Parameters
    ----------
    start
        The probability of each first state, [N].
    transitions
        The probability of the next segment's state, [N, N], with a zero diagonal.
    durations
        How long each state lasts.
    emissions
        `Categorical`, `Gaussian`, `Pooled`, `LogLikelihoods`, or your own `Emissions`.
    smoothing
        A pseudocount that EM adds to each expected count.

    Attributes
    ----------
    history_ : list of float
        The log-likelihood before each update of the last `fit`.
    converged_ : bool or None
        Whether that fit reached its tolerance. None if the model was built or loaded, not fitted.

    Examples
    --------
    >>> model = HSMM.from_tables(
    ...     [1, 0], [[0, 1], [1, 0]], [[0, 0, 1], [0.5, 0.5, 0]], [[0.8, 0.2], [0.2, 0.8]]
    ... )
    >>> model.decode([0, 1, 0, 1, 1, 0])[1]  # state 0 always lasts three steps
    array([0, 0, 0, 1, 1, 0])
    """

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        durations: Durations,
        emissions: Emissions,
        smoothing: float = 0.0,
    ) -> None:
        self.start = tables.checked("start", start, 1)
        self.transitions = tables.checked("transitions", transitions, 2)
        self.durations, self.emissions, self.smoothing = durations, emissions, smoothing
        self.n_states = n = state_count(len(self.start))
        self.history_: list[float] = []
        self.converged_: bool | None = None
        self._same_states: list[int] = []
        if not isinstance(durations, Durations) or not isinstance(emissions, Emissions):
            raise TypeError("give Durations and emissions objects, or use HSMM.from_tables")
        known = vars(emissions).values() if isinstance(emissions, Categorical | Gaussian) else ()
        per_state = [table for table in known if isinstance(table, np.ndarray)]
        if {*self.transitions.shape, *map(len, [durations.log_table, *per_state])} != {n}:
            raise ValueError(f"start has {n} states: every other table needs as many rows")
        if self.transitions.diagonal().any():
            raise ValueError("transitions must have a zero diagonal: staying is up to durations")
        if not smoothing >= 0:
            raise ValueError("smoothing must be zero or more")

    def __repr__(self) -> str:
        parts = f"{self.durations.name} durations, {type(self.emissions).__name__} emissions"
        return f"<{type(self).__name__}: {self.n_states} states, {parts}>"

    @classmethod
    def from_tables(
        cls, start: ArrayLike, transitions: ArrayLike, durations: ArrayLike, emissions: ArrayLike
    ) -> Self:
        """Build a model with categorical emissions from tables of probabilities.

        Parameters
        ----------
        start
            The probability of each first state, [N].
        transitions
            The probability of the next segment's state, [N, N], with a zero diagonal.
        durations
            The probability that each state lasts 1 to D steps, [N, D].
        emissions
            The probability of each of M symbols in each state, [N, M].

        Returns
        -------
        HSMM
            Ready to use, or to `fit`.
        """
        lasting = Durations.from_table(durations)
        emitting = Categorical.from_table(emissions)
        return cls(start, transitions, lasting, emitting)

    @classmethod
    def initial(
        cls,
        sequences: Iterable[ArrayLike],
        n_states: int,
        emissions: Emissions,
        family: Family = "normal",
        max_duration: int | None = None,
        mean_duration: float | None = None,
        seed: int | list[int] = 0,
        smoothing: float = 0.5,
    ) -> Self:
        """Find a start for EM, by clustering the observations and refining that with an HMM.

        Parameters
        ----------
        sequences
            A list of arrays, each shaped as the emissions ask.
        n_states
            From 2 to 1,000.
        emissions
            Unfitted, such as ``Categorical(n_symbols)``.
        family
            Of the durations; see `Durations`. Nothing else in the start depends on it.
        max_duration
            In steps. By default, twice the longest stay that the HMM finds.
        mean_duration
            If given, the durations start broad, around this many steps, and not from the data.
        seed
            Of the clustering.
        smoothing
            A pseudocount for EM.

        Returns
        -------
        HSMM
            Ready to `fit`.
        """
        from aerogaze.markov.starts import first_hmms  # which imports this module

        parts = as_sequences(emissions, sequences)
        hmm = next(first_hmms(parts, n_states, emissions, mean_duration, seed, smoothing))
        return cls._from_hmm(hmm, parts, family, max_duration, mean_duration)

    @classmethod
    def from_restarts(
        cls,
        sequences: Iterable[ArrayLike],
        n_states: int,
        emissions: Emissions,
        family: Family = "normal",
        max_duration: int | None = None,
        mean_duration: float | None = None,
        seed: int = 0,
        smoothing: float = 0.5,
        restarts: int = 4,
        n_iter: int = 200,
        learn_durations: bool = True,
    ) -> Self:
        """Fit without labels: make several starts as `initial` does, and run EM on the likeliest.

        Parameters
        ----------
        sequences
            A list of arrays, each shaped as the emissions ask.
        n_states
            From 2 to 1,000. Compare `bic` to choose it.
        emissions
            Unfitted, such as ``Gaussian()``.
        family
            Of the durations; see `Durations`.
        max_duration
            In steps. By default it is raised for as long as it truncates the durations.
        mean_duration
            If given, the durations start broad, around this many steps, and not from the data.
        seed
            Of the clustering.
        smoothing
            A pseudocount for EM.
        restarts
            The number of starts. They average the observations over 9, 1, 27 and 3 steps in turn.
        n_iter
            The most iterations of EM.
        learn_durations
            If false, the durations stay around `mean_duration`, or 10 steps.

        Returns
        -------
        HSMM
            Its states are in no particular order.

        Warns
        -----
        ConvergenceWarning
            As `fit` does.
        """
        from aerogaze.markov.starts import first_hmms  # which imports this module

        if restarts < 1:
            raise ValueError("restarts must be at least 1")
        if mean_duration is None and not learn_durations:
            mean_duration = USUAL_DURATION
        parts = as_sequences(emissions, sequences)
        hmms = [*first_hmms(parts, n_states, emissions, mean_duration, seed, smoothing, restarts)]

        def fit(longest: int | None) -> Any:
            models = (cls._from_hmm(hmm, parts, family, longest, mean_duration) for hmm in hmms)
            return likeliest(m._em(parts, n_iter, learn_durations=learn_durations) for m in models)

        return with_enough_duration(fit, max_duration, max(map(len, parts)))._warn_if_poor()

    @classmethod
    def _from_hmm(
        cls,
        hmm: "HSMM",
        parts: list[np.ndarray],
        family: Family,
        max_duration: int | None,
        mean_duration: float | None,
    ) -> Self:
        """The same model, with durations of this family that are fitted to its best path."""
        runs = [segments(hmm.predict(part)) for part in parts]
        state, length, censored = map(np.concatenate, zip(*runs, strict=True))
        if max_duration is None:
            max_duration = _duration_limit(2 * max(length.max(), mean_duration or 0))
        if mean_duration is not None:
            durations = Durations.broad(family, hmm.n_states, mean_duration, max_duration)
        elif family == "geometric":
            durations = hmm.durations
        else:
            # A state that the path never visits counts as lasting at least one step.
            numbers = range(hmm.n_states)
            lengths = [np.r_[length[state == j], 1].clip(max=max_duration) for j in numbers]
            flags = [np.r_[censored[state == j], True] for j in numbers]
            durations = Durations.fit(family, lengths, max_duration, flags, hmm.smoothing)
        return cls(hmm.start, hmm.transitions, durations, hmm.emissions, hmm.smoothing)

    @classmethod
    def from_labels(
        cls,
        sequences: Iterable[ArrayLike],
        labels: Iterable[ArrayLike],
        n_states: int,
        emissions: Emissions,
        family: Family = "normal",
        max_duration: int | None = None,
        n_iter: int = 20,
        smoothing: float = 0.5,
    ) -> Self:
        """Fit with known states, for some steps or for all.

        Complete labels are counted. Otherwise each unknown step first takes the nearest label, and
        then EM runs with the known steps held fixed.

        Parameters
        ----------
        sequences
            A list of arrays, each shaped as the emissions ask.
        labels
            For each sequence, each step's state, or -1 where that is unknown.
        n_states
            From 2 to 1,000.
        emissions
            Unfitted, such as ``Categorical(n_symbols)``.
        family
            Of the durations; see `Durations`.
        max_duration
            In steps. By default, twice the longest labelled run.
        n_iter
            The most iterations of EM.
        smoothing
            A pseudocount that is added to each count.

        Returns
        -------
        HSMM
            Its states are numbered as the labels are.
        """
        sequences = as_sequences(emissions, sequences)
        labels = list(labels)
        values, rows, bounds = encode(emissions, sequences)
        n = state_count(n_states)
        states = known_states(labels, bounds, n)
        known = states >= 0
        partial = (states < 0).any()
        weights = np.zeros((len(values), n))
        first = np.zeros(n)
        moves = np.zeros((n, n))
        np.add.at(weights, (rows[known], states[known]), 1)
        if (unseen := np.flatnonzero(weights.sum(0) == 0)).size:
            raise ValueError(f"no step is labelled with state {unseen[0]}")
        runs = [segments(part) for part in np.split(states, bounds[1:-1]) if part.max() >= 0]
        for state, _, _ in runs:
            first[state[0]] += 1
            np.add.at(moves, (state[:-1], state[1:]), 1)
        state, length, cut = map(np.concatenate, zip(*runs, strict=True))
        max_duration = _duration_limit(2 * length.max()) if max_duration is None else max_duration
        if partial and family != "geometric":  # a guessed run may well be several
            length = length.clip(max=max_duration)
        lengths, censored = ([column[state == j] for j in range(n)] for column in (length, cut))
        model = cls(
            tables.reestimate(np.full(n, 1 / n), first, smoothing),
            tables.reestimate((1 - np.eye(n)) / (n - 1), moves, smoothing),
            Durations.fit(family, lengths, max_duration, censored, smoothing),
            emissions.refit(values, weights, smoothing),
            smoothing,
        )
        # Counting gives a vector's missing entries the mean of all states, which EM then corrects.
        has_gaps = isinstance(emissions, Gaussian) and np.isnan(values).std(1).any()
        needs_em = partial or has_gaps
        model.converged_ = not needs_em
        return model.fit(sequences, n_iter, labels=labels) if needs_em and n_iter else model

    def fit(
        self,
        sequences: Iterable[ArrayLike],
        n_iter: int = 50,
        tol: float = TOLERANCE,
        labels: Iterable[ArrayLike] | None = None,
        learn_durations: bool = True,
    ) -> Self:
        """Run expectation-maximisation (EM) from the present parameters.

        Parameters
        ----------
        sequences
            A list of arrays, each shaped as the emissions ask.
        n_iter
            The most iterations.
        tol
            Stop when an iteration gains less than this in log-likelihood per step.
        labels
            For each sequence, each step's state, or -1. Labelled steps are held fixed.
        learn_durations
            If false, the durations stay as they are.

        Returns
        -------
        HSMM
            This model, changed in place. Its `history_` is the log-likelihood of the data and any
            labels, plus the emissions' ``log_prior`` if they have one.

        Warns
        -----
        ConvergenceWarning
            If EM has not converged after `n_iter` iterations, or two states are the same.
        """
        return self._em(sequences, n_iter, tol, labels, learn_durations)._warn_if_poor()

    def _em(
        self,
        sequences: Iterable[ArrayLike],
        n_iter: int,
        tol: float = TOLERANCE,
        labels: Iterable[ArrayLike] | None = None,
        learn_durations: bool = True,
    ) -> Self:
        """`fit` without its warnings, for one stage of a longer fit."""
        values, rows, bounds = encode(self.emissions, sequences)
        states = None if labels is None else known_states(labels, bounds, self.n_states)
        self.history_ = []
        self.converged_ = False
        self._same_states = []
        for _ in range(n_iter):
            log_b = self._log_likelihoods(values)
            if states is None:
                totals, first, moves, lengths, seen = self._expect(log_b, rows, bounds)
            else:
                allowed = (states[:, None] < 0) | (states[:, None] == np.arange(self.n_states))
                held = np.where(allowed, log_b[rows], -np.inf)
                steps = np.arange(len(rows))
                totals, first, moves, lengths, posterior = self._expect(held, steps, bounds)
                seen = tables.by_row(rows, posterior, len(values))
            if not np.isfinite(totals).all():
                raise ValueError(f"sequence {np.isfinite(totals).argmin()} {IMPOSSIBLE}")
            self.history_.append(float(totals.sum()) + getattr(self.emissions, "log_prior", 0.0))
            if len(self.history_) > 1 and self.history_[-1] - self.history_[-2] < tol * len(rows):
                self.converged_ = True
                break
            self._refit_transitions(first, moves)
            if learn_durations:
                self._refit_durations(moves, lengths)
            self.emissions = self.emissions.refit(values, seen, self.smoothing)
        if self.history_ and labels is None:
            self._same_states = same_states(log_b, seen, self.durations.means)
        return self

    def _warn_if_poor(self) -> Self:
        if not self.converged_:
            message = "EM has not converged: raise n_iter, or call fit again to go on."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if self._same_states:
            first, second = self._same_states
            message = (
                f"States {first} and {second} emit the same: try fewer states, or more restarts."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def score(self, sequence: ArrayLike) -> float:
        """Compute the log-likelihood, by the forward algorithm.

        Parameters
        ----------
        sequence
            T observations, shaped as the emissions ask.

        Returns
        -------
        float
            A natural logarithm; -inf if the sequence is impossible.
        """
        log_b, rows = self._observe(sequence)
        if self._is_dense_hmm():
            return self._hmm_forward(log_b, rows)[0]
        return expectation.log_likelihood(*self._chain(), log_b, rows)

    def decode(self, sequence: ArrayLike) -> tuple[float, np.ndarray]:
        """Find the most probable path of states, by the Viterbi algorithm.

        Parameters
        ----------
        sequence
            T observations, shaped as the emissions ask.

        Returns
        -------
        log_probability : float
            Of the path and the observations together.
        states : numpy.ndarray
            One for each step, [T].
        """
        log_b, rows = self._observe(sequence)
        start, moves, log_p = self._chain()
        if self.durations.family == "geometric":
            logs = tables.log(start), tables.log(moves)
            log_probability, path = hmm_kernels.viterbi(*logs, log_b, rows)
        else:
            log_probability, path = kernels.viterbi(start, moves, log_p, log_b, rows)
        _require_possible(log_probability)
        return log_probability, path

    def predict(self, sequence: ArrayLike) -> np.ndarray:
        """Find the most probable path of states, as `decode` does.

        Parameters
        ----------
        sequence
            T observations, shaped as the emissions ask.

        Returns
        -------
        numpy.ndarray
            A state for each step, [T].
        """
        return self.decode(sequence)[1]

    def predict_proba(self, sequence: ArrayLike) -> np.ndarray:
        """Compute the smoothed posteriors, by the forward-backward algorithm.

        Parameters
        ----------
        sequence
            T observations, shaped as the emissions ask.

        Returns
        -------
        numpy.ndarray
            The probability of each state given the whole sequence, [T, N].
        """
        log_b, rows = self._observe(sequence)
        if self._is_dense_hmm():
            log_likelihood, b, posterior = self._hmm_forward(log_b, rows)
            _require_possible(log_likelihood)
            hmm_kernels.smooth(self._chain()[1], b, rows, posterior)
            return posterior
        steps = np.arange(len(rows))
        totals, *_, posterior = self._expect(log_b.take(rows, 0), steps, np.array([0, len(rows)]))
        _require_possible(totals[0])
        return posterior / np.einsum("tn->t", posterior)[:, None]

    def filter(self, sequence: ArrayLike) -> np.ndarray:
        """Compute the filtered posteriors, as a live system would.

        Parameters
        ----------
        sequence
            T observations, shaped as the emissions ask.

        Returns
        -------
        numpy.ndarray
            The probability of each state given the sequence so far, [T, N].
        """
        filtered = kernels.scaled_filter(*self._chain(), *self._observe(sequence))
        return Filter(self).update(sequence) if filtered is None else filtered

    def aic(self, sequences: Iterable[ArrayLike]) -> float:
        """Compute Akaike's information criterion, for which lower is better.

        Parameters
        ----------
        sequences
            The list of arrays that the model was fitted to.

        Returns
        -------
        float
            Twice the number of free parameters, less twice the log-likelihood.
        """
        parts = as_sequences(self.emissions, sequences)
        return 2 * self._n_parameters() - 2 * sum(map(self.score, parts))

    def bic(self, sequences: Iterable[ArrayLike]) -> float:
        """Compute the Bayesian information criterion, for which lower is better.

        Parameters
        ----------
        sequences
            The list of arrays that the model was fitted to.

        Returns
        -------
        float
            The number of free parameters times the log of the number of steps, less twice the
            log-likelihood.
        """
        parts = as_sequences(self.emissions, sequences)
        penalty = self._n_parameters() * np.log(sum(map(len, parts)))
        return float(penalty - 2 * sum(map(self.score, parts)))

    def sample(
        self, n_steps: int, seed: int | np.random.Generator = 0, contexts: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw a sequence from the model.

        Parameters
        ----------
        n_steps
            Its length, T.
        seed
            Or a NumPy generator.
        contexts
            For emissions that depend on contexts, those of every step.

        Returns
        -------
        observations : numpy.ndarray
            A row for each of the T steps.
        states : numpy.ndarray
            The state that emitted each.
        """
        if not hasattr(self.emissions, "sample"):
            raise ValueError(f"{type(self.emissions).__name__} emissions cannot be sampled")
        rng = np.random.default_rng(seed)
        start, moves, log_p = self._chain()
        start, moves, lasting = map(tables.cumulative, (start, moves, np.exp(log_p)))
        states = kernels.draw_states(start, moves, lasting, rng.random((n_steps, 2)))
        return self.emissions.sample(states, rng, contexts), states

    def with_emissions(self, emissions: Emissions) -> "HSMM":
        """Keep the states and their durations, and change what they emit.

        Parameters
        ----------
        emissions
            Fitted, for the same number of states.

        Returns
        -------
        HSMM
            A new model.
        """
        return HSMM(self.start, self.transitions, self.durations, emissions, self.smoothing)

    def save(self, path: str | Path) -> None:
        """Write the model as a NumPy archive that holds no pickle.

        Parameters
        ----------
        path
            Usually ends in ".npz".
        """
        storage.write(self, path)

    @staticmethod
    def load(
        path: str | Path, family: Family | None = None, emissions: type | None = None
    ) -> "HSMM":
        """Read a model that `save` wrote, in this release or an earlier one.

        Parameters
        ----------
        path
            The archive.
        family
            A duration family of your own, if the model has one: no code is saved.
        emissions
            A class of emissions of your own, if the model has one.

        Returns
        -------
        HSMM
            With its `history_`.
        """
        arguments, history = storage.read(path, family, emissions)
        model = HSMM(*arguments)
        model.history_ = history
        return model

    def _n_parameters(self) -> int:
        if not hasattr(self.emissions, "n_parameters"):
            raise ValueError(
                f"AIC and BIC need a count of parameters, and {type(self.emissions).__name__} "
                "emissions have no n_parameters. Compare the scores of held-out sequences instead"
            )
        n = self.n_states
        in_chain = (n - 1) + n * (n - 2)
        return in_chain + self.durations.n_parameters + self.emissions.n_parameters

    def _is_dense_hmm(self) -> bool:
        if self.durations.family != "geometric":
            return False
        start, moves, _ = self._chain()
        return min(start.min(), moves.min()) > hmm_kernels.LEAST_PROBABILITY

    def _hmm_forward(
        self, log_b: np.ndarray, rows: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The log-likelihood, the likelihoods over each row's largest, and the forward terms."""
        start, moves, _ = self._chain()
        b, log_largest = kernels.relative(log_b, 0.0)
        alpha = np.empty((len(rows), self.n_states))
        log_likelihood = hmm_kernels.forward(start, moves, b, rows, alpha) + log_largest[rows].sum()
        return float(np.nan_to_num(log_likelihood, nan=-np.inf, neginf=-np.inf)), b, alpha

    def _chain(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kernels' tables. A geometric state is a one-step segment that may follow itself."""
        stay = self.durations.stay
        moves = np.diag(stay) + (1 - stay[:, None]) * self.transitions
        return self.start, moves, self.durations.log_table

    def _log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        log_b = np.ascontiguousarray(self.emissions.log_likelihoods(values), float)
        if log_b.ndim != 2 or len(log_b) != len(values) or not log_b.max() < np.inf:
            raise ValueError("emissions must give a row for each value, with no NaN and no +inf")
        if log_b.shape[1] != self.n_states:
            raise ValueError(f"expected {self.n_states} columns, one a state, not {log_b.shape[1]}")
        return log_b

    def _observe(self, sequence: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        try:
            values, rows, _ = encode(self.emissions, [sequence])
            return self._log_likelihoods(values), rows
        except ValueError as error:
            if isinstance(sequence, list | tuple) and not all(map(np.isscalar, sequence)):
                raise ValueError(f"{error}. {ONE_AT_A_TIME}") from None
            raise

    def _expect(
        self, log_b: np.ndarray, rows: np.ndarray, bounds: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        return expectation.expect(*self._chain(), log_b, rows, bounds)

    def _refit_transitions(self, first: np.ndarray, moves: np.ndarray) -> None:
        switches = moves - np.diag(moves.diagonal())
        self.start = tables.reestimate(self.start, first, self.smoothing)
        self.transitions = tables.reestimate(self.transitions, switches, self.smoothing)

    def _refit_durations(self, moves: np.ndarray, lengths: np.ndarray) -> None:
        if self.durations.family == "geometric":
            stays = moves.diagonal()
            leaves = (moves - np.diag(stays)).sum(1)
            old = np.c_[self.durations.stay, 1 - self.durations.stay]
            new = tables.reestimate(old, np.c_[stays, leaves], self.smoothing)
            self.durations = Durations.geometric(new[:, 0])
        else:
            self.durations = self.durations.refit(lengths, self.smoothing)


class Filter:
    """`HSMM.filter` for a sequence that comes in parts. Its memory does not grow.

    Parameters
    ----------
    model
        A fitted model.
    """

    def __init__(self, model: HSMM) -> None:
        self.model = model
        self._forward = log_space.Forward(*model._chain())

    def update(self, observations: ArrayLike) -> np.ndarray:
        """Take the next observations.

        Parameters
        ----------
        observations
            T of them, shaped as the emissions ask.

        Returns
        -------
        numpy.ndarray
            For each, the probability of each state given all so far, [T, N].
        """
        log_b, rows = self.model._observe(observations)
        log_likelihood, filtered, _, _ = self._forward.advance(log_b, rows)
        _require_possible(log_likelihood)
        return filtered


def state_count(n: int) -> int:
    if not 2 <= n <= MAX_STATES:
        raise ValueError(f"a model needs from 2 to {MAX_STATES} states, not {n}")
    return n


def _require_possible(log_probability: float) -> None:
    if not np.isfinite(log_probability):
        raise ValueError(f"the sequence {IMPOSSIBLE}")


def _duration_limit(steps: float) -> int:
    return int(np.clip(steps, LEAST_MAX_DURATION, MAX_DURATION))


def with_enough_duration(
    fit: Callable[[int | None], Model], max_duration: int | None, longest_sequence: int
) -> Model:
    """``fit(max_duration)``. If that is None, the limit is raised for as long as it binds."""
    model = fit(max_duration)
    while max_duration is None and model.durations.truncated:
        limit = model.durations.log_table.shape[1]
        if limit >= min(longest_sequence, MAX_DURATION):
            break
        model = fit(_duration_limit(3 * limit))
    return model


def likeliest(models: Iterable[Model]) -> Model:
    """Of several fits to the same data, the one that ended highest."""
    return max(models, key=lambda model: model.history_[-1:])
