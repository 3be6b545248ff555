"""Fitting a model of hidden states to dwells, and applying it to somebody new."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aerogaze import markov
from aerogaze.markov import HSMM, Durations, LogLikelihoods, PomegranateHMM, Pooled
from aerogaze.markov.tables import by_row
from aerogaze.study.perception.labels import STATES, beats_chance, name_states, numbered
from aerogaze.study.perception.observers import OBSERVERS, Observer

MODELS = ("hsmm", "hmm")
OBSERVATIONS = tuple(OBSERVERS)
FITTINGS = ("supervised", "guided", "unsupervised")
START_DWELLS = 30  # the mean state duration of a random start
LONGEST_DWELLS = 500
LONGEST_STAYS = 4  # a fixed duration is cut off at this many times its mean
NO_STATES = "no_states"
LogLikelihoodRows = Iterable[tuple[np.ndarray, np.ndarray]]


class Method(NamedTuple):
    """How to fit a model of perception to dwells.

    Parameters
    ----------
    model
        "hsmm"; "hmm", the same with geometric durations and the same starts; or "no_states", a
        baseline with the same emissions.
    observations
        "pooled", "pooled_rules", "areas", "plain" (equation 4 of Gao et al.), "plain_per_leg" or
        "gaussian"; or a function from training dwells to an `Observer`. docs/evaluation.md
        describes them.
    fitting
        "supervised" holds labelled dwells to their labels. "guided" starts from them, and with
        pooled observations keeps them as noisy labels. "unsupervised" is the best of random starts.
    family
        Of the HSMM's durations; see `markov.Durations`.
    max_duration
        In dwells. By default 500, or with pooled observations as much as the data needs.
    n_iter
        Of EM. By default 30, or with pooled observations 60.
    restarts
        The number of starts.
    pomegranate
        Let that library decode the HMM, which loads torch.
    states
        Their number, if unsupervised.
    stay
        Fix every state's mean duration at this many dwells, where EM would learn it.
    """

    model: str = "hsmm"
    observations: str | Callable[[pd.DataFrame], Observer] = "pooled"
    fitting: str = "unsupervised"
    family: str | Callable = "normal"
    max_duration: int | None = None  # in dwells; by default 500, or if pooled, all it takes
    n_iter: int | None = None  # by default 30, or if pooled, 60
    restarts: int = 3
    pomegranate: bool = False
    states: int = len(STATES)
    stay: float | None = None


@dataclass(frozen=True)
class Recogniser:
    """A fitted model of perception, from `fit_perception`.

    Its methods take dwells with the columns that it was fitted on. A pooled model first fits each
    person's random effects to the dwells that it is given, with no labels.

    Attributes
    ----------
    observer : Observer
        Turns dwells into observations.
    model : HSMM
        Its parameters.
    names : tuple of str
        Of the states.
    pomegranate : bool
        Whether pomegranate decodes it, as an HMM.
    """

    observer: Observer
    model: HSMM
    names: tuple[str, ...]
    pomegranate: bool = False

    def decode(self, dwells: pd.DataFrame) -> pd.Series:
        """Find each dwell's most probable state, given its whole recording.

        Parameters
        ----------
        dwells
            Of any people.

        Returns
        -------
        pandas.Series
            The name of a state for each dwell.
        """
        return self._states(dwells, self._log_likelihoods(dwells, past_only=False))

    def smooth(self, dwells: pd.DataFrame) -> pd.DataFrame:
        """Decode the dwells in two ways, given their whole recording.

        Parameters
        ----------
        dwells
            Of any people.

        Returns
        -------
        pandas.DataFrame
            Each dwell's most probable ``state``, and its state on the ``viterbi`` path.
        """
        whole = list(self._log_likelihoods(dwells, past_only=False))
        path = _joined(self._decoder().predict, whole)
        return self._states(dwells, whole).to_frame().assign(viterbi=np.array(self.names)[path])

    def filter(self, dwells: pd.DataFrame) -> pd.DataFrame:
        """Compute the filtered posteriors, as a live system would.

        Parameters
        ----------
        dwells
            Of any people.

        Returns
        -------
        pandas.DataFrame
            For each dwell, the probability of each state given that dwell and earlier ones.
        """
        return self._filtered(dwells, self._log_likelihoods(dwells, past_only=True))

    def score(self, dwells: pd.DataFrame) -> pd.Series:
        """Compute how well the model predicts each dwell from the past alone.

        Parameters
        ----------
        dwells
            Of any people.

        Returns
        -------
        pandas.Series
            For each dwell, its recording's log-likelihood per dwell.
        """
        return self._scores(dwells, self._log_likelihoods(dwells, past_only=True))

    def answer(self, dwells: pd.DataFrame) -> pd.DataFrame:
        """Decode the dwells given their whole recording, and from the past alone.

        Parameters
        ----------
        dwells
            Of any people.

        Returns
        -------
        pandas.DataFrame
            The columns of `smooth`, and from the past alone: the ``filtered`` state, the
            probability of low perception, ``p_low``, and the ``log_likelihood``.
        """
        past = list(self._log_likelihoods(dwells, past_only=True))
        posteriors = self._filtered(dwells, past)
        return self.smooth(dwells).assign(
            filtered=posteriors.idxmax(axis=1),
            p_low=posteriors.get("low", np.nan),
            log_likelihood=self._scores(dwells, past),
        )

    def _states(self, dwells: pd.DataFrame, recordings: LogLikelihoodRows) -> pd.Series:
        found = _joined(self._decoder().predict_proba, recordings).argmax(1)
        return pd.Series(np.array(self.names)[found], dwells.index, name="state")

    def _filtered(self, dwells: pd.DataFrame, recordings: LogLikelihoodRows) -> pd.DataFrame:
        posteriors = _joined(self._chain().filter, recordings)
        return pd.DataFrame(posteriors, dwells.index, list(self.names))

    def _scores(self, dwells: pd.DataFrame, recordings: LogLikelihoodRows) -> pd.Series:
        score = self._chain().score
        fit = _joined(lambda log_b: np.full(len(log_b), score(log_b) / len(log_b)), recordings)
        return pd.Series(fit, dwells.index)

    def _decoder(self) -> HSMM:
        return PomegranateHMM(self._chain()) if self.pomegranate else self._chain()

    def _chain(self) -> HSMM:
        return self.model.with_emissions(LogLikelihoods())

    def _log_likelihoods(self, dwells: pd.DataFrame, past_only: bool) -> LogLikelihoodRows:
        """Each recording's row numbers, and their log-likelihoods in each state."""
        observed = np.asarray(self.observer.observe(dwells))
        is_pooled = isinstance(self.model.emissions, Pooled)
        by_person = defaultdict(list)
        for rows in _recordings(dwells):
            by_person[_people(dwells).iloc[rows[0]]].append(rows)
        for recordings in by_person.values():
            emissions = self.model.emissions
            if is_pooled and not past_only:
                emissions = markov.adapt(
                    self.model, [observed[rows] for rows in recordings]
                ).emissions
            for rows in recordings:
                if is_pooled and past_only:
                    yield rows, markov.log_likelihoods_so_far(self.model, observed[rows])
                else:
                    values, value_at = emissions.encode(observed[rows])
                    yield rows, emissions.log_likelihoods(values)[value_at]


def _joined(answer: Callable, recordings: LogLikelihoodRows) -> np.ndarray:
    """The answers for each recording's log-likelihoods, in the order of the dwells."""
    in_order = sorted(recordings, key=lambda recording: recording[0][0])
    return np.concatenate([answer(log_b) for _, log_b in in_order])


def _people(dwells: pd.DataFrame) -> pd.Series:
    return dwells["person" if "person" in dwells else "recording"]


def _recordings(dwells: pd.DataFrame) -> list[np.ndarray]:
    """The row numbers of each recording."""
    names = np.column_stack([_people(dwells), dwells["recording"]])
    return np.split(np.arange(len(names)), np.flatnonzero((names[1:] != names[:-1]).any(1)) + 1)


def fit_perception(dwells: pd.DataFrame, method: Method, seed: int = 0) -> Recogniser:
    """Fit hidden states to dwells, and name them by any labels.

    Parameters
    ----------
    dwells
        With ``person``, ``recording``, ``area``, ``onset``, ``offset`` and ``duration`` (s), each
        recording's rows together and in order, and any ``phase`` and ``label``.
    method
        The model, its observations, and the part that labels play.
    seed
        Of the random starts.

    Returns
    -------
    Recogniser
        States that agree with the labels no better than chance are numbered, not named.
    """
    recogniser, path = fit_and_pair(dwells, method, seed)
    n_states = len(recogniser.names)
    if path is not None and beats_chance(path, dwells["label"], n_states):
        return recogniser
    return replace(recogniser, names=numbered(n_states))


def fit_and_pair(
    dwells: pd.DataFrame, method: Method, seed: int
) -> tuple[Recogniser, np.ndarray | None]:
    """A recogniser whose states bear the likeliest names, and any path that they came from."""
    fit_observer: Any = method.observations
    if isinstance(fit_observer, str):
        fit_observer = OBSERVERS.get(fit_observer.lower())
    models = (*MODELS, NO_STATES)
    if method.model not in models or method.fitting not in FITTINGS or not callable(fit_observer):
        raise ValueError(f"Choose among {models}, {OBSERVATIONS} and {FITTINGS}, not {method[:3]}.")
    if method.model == NO_STATES and method.fitting != "unsupervised":
        raise ValueError("A model with no states cannot be fitted to labels.")
    labels = dwells.get("label", pd.Series(None, dwells.index, dtype=object))
    if unknown := set(labels.dropna()) - set(STATES):
        raise ValueError(f"A label is one of {', '.join(STATES)}, not {sorted(map(str, unknown))}.")

    observer = fit_observer(dwells)
    observed = np.asarray(observer.observe(dwells))
    sequences = [observed[rows] for rows in _recordings(dwells)]
    # Rivals get the same number of iterations, and null data is meant to give equal states.
    with warnings.catch_warnings(action="ignore", category=markov.ConvergenceWarning):
        if method.model == NO_STATES:
            model = _fit_without_states(sequences, observer.emissions())
        elif method.fitting == "unsupervised":
            model = _fit_without_labels(sequences, observer.emissions(), method, seed)
        else:
            model = _fit_with_labels(sequences, labels, observer.emissions(), method, seed)

    names = numbered(model.n_states)
    path = None
    if labels.notna().any():
        path = _path_from_gaze(model, sequences, observer, labels, method.fitting)
        names = name_states(path, labels, model.n_states)
    if method.fitting == "supervised":
        names, _ = _label_codes(labels)
    if isinstance(model.emissions, Pooled):
        model.emissions = model.emissions.for_new_source()  # which forgets the training people
    return Recogniser(observer, model, names, method.pomegranate and method.model == "hmm"), path


def _settings(method: Method, emissions: markov.Emissions, seed: int) -> dict[str, Any]:
    """The method as keywords of `markov.fit_pooled` and `HSMM.from_restarts`."""
    is_pooled = isinstance(emissions, Pooled)
    settings: dict[str, Any] = {
        "family": method.family if method.model == "hsmm" else "geometric",
        "max_duration": method.max_duration or (None if is_pooled else LONGEST_DWELLS),
        "n_iter": method.n_iter or (60 if is_pooled else 30),
        "restarts": method.restarts,
        "seed": seed,
    }
    if method.stay:
        settings["mean_duration"] = method.stay
        settings["max_duration"] = round(LONGEST_STAYS * method.stay)
        settings["learn_durations"] = False
    return settings


def _fit_without_labels(
    sequences: list[np.ndarray], emissions: markov.Emissions, method: Method, seed: int
) -> HSMM:
    settings = _settings(method, emissions, seed)
    if isinstance(emissions, Pooled):
        return markov.fit_pooled(sequences, method.states, emissions, **settings)
    settings.setdefault("mean_duration", START_DWELLS)
    return HSMM.from_restarts(sequences, method.states, emissions, **settings)


def _fit_with_labels(
    sequences: list[np.ndarray],
    labels: pd.Series,
    emissions: markov.Emissions,
    method: Method,
    seed: int,
) -> HSMM:
    settings = _settings(method, emissions, seed)
    levels, codes = _label_codes(labels)
    n_states = len(levels)
    if n_states < 2:
        raise ValueError("Fitting to labels needs labels of at least two levels.")
    known = _split_like(sequences, codes)
    if isinstance(emissions, Pooled) and method.fitting == "guided":
        return markov.fit_pooled(sequences, n_states, emissions, known, **settings)

    # Start by counting. A user's own labels may hold one level for longer than the usual limit.
    family, longest = settings["family"], settings["max_duration"]
    if longest:
        run_lengths = labels.groupby((labels != labels.shift()).cumsum()).count()
        longest = max(longest, int(run_lengths.max()))
    model = HSMM.from_labels(sequences, known, n_states, emissions, family, longest, n_iter=0)
    if method.stay:
        model.durations = Durations.broad(family, n_states, method.stay, longest)

    # Then EM, which keeps labelled dwells in their states only if it is supervised.
    is_supervised = method.fitting == "supervised"
    if is_supervised and labels.notna().all():
        return model
    fixed = known if is_supervised else None
    return model.fit(sequences, settings["n_iter"], labels=fixed, learn_durations=not method.stay)


def _split_like(sequences: list[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, np.cumsum([len(sequence) for sequence in sequences])[:-1])


def _fit_without_states(sequences: list[np.ndarray], emissions: markov.Emissions) -> HSMM:
    """Two identical states, which predict as one does and can use the same code."""
    values, rows = emissions.encode(np.concatenate(sequences))
    halves = by_row(rows, np.full((len(rows), 2), 0.5), len(values))
    for _ in range(10):  # pooled emissions take a limited number of steps each time
        emissions = emissions.refit(values, halves, 0.5)
    return HSMM([0.5, 0.5], [[0, 1], [1, 0]], Durations.geometric([0.5, 0.5]), emissions)


def _label_codes(labels: pd.Series) -> tuple[tuple[str, ...], np.ndarray]:
    """The levels that occur, and each label's number among them, or -1."""
    present = tuple(state for state in STATES if (labels == state).any())
    return present, pd.Index(present).get_indexer(pd.Index(labels))


def _path_from_gaze(
    model: HSMM, sequences: list[np.ndarray], observer: Observer, labels: pd.Series, fitting: str
) -> np.ndarray:
    """The training dwells' most probable states, to set against their labels.

    Emissions that were fitted with a label remember it a little. So each half of every recording
    is then decoded with emissions fitted to the other halves.
    """
    posteriors = np.concatenate([model.predict_proba(seen) for seen in sequences])
    if fitting == "unsupervised":
        return posteriors.argmax(1)
    if fitting == "supervised":
        posteriors = 1.0 * (_label_codes(labels)[1][:, None] == np.arange(model.n_states))
    blank = observer.emissions()
    log_b = np.zeros_like(posteriors)
    values, rows = blank.encode(np.concatenate(sequences))
    late = np.concatenate([np.arange(len(seen)) >= len(seen) / 2 for seen in sequences])
    for half in (late, ~late):
        others = blank.refit(values, by_row(rows[~half], posteriors[~half], len(values)), 0.5)
        log_b[half] = others.log_likelihoods(values)[rows[half]]
    chain = model.with_emissions(LogLikelihoods())
    parts = _split_like(sequences, log_b)
    return np.concatenate([chain.predict_proba(part).argmax(1) for part in parts])
