"""Fitting a model of hidden states to dwells, and applying it to somebody new."""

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
START_DWELLS = 30  # the mean spell of a random start
LONGEST_DWELLS = 500
LONGEST_STAYS = 4  # a fixed duration is cut off at this many times its mean
NO_STATES = "no_states"
LogLikelihoodRows = Iterable[tuple[np.ndarray, np.ndarray]]


class Method(NamedTuple):
    """How to fit. The HMM is the same with geometric durations, and shares every start.

    `observations` is one of OBSERVATIONS, or a function from training dwells to an `Observer`.
    `fitting` says what part the labels play. "supervised" holds labelled dwells to their labels.
    "guided" starts from them, and with pooled observations keeps them as noisy evidence.
    "unsupervised" is the best of random starts, with as many `states` as asked for.
    With `pomegranate`, which loads torch, that library decodes the HMM.
    `stay` fixes every state's mean duration, in dwells, where EM would learn it.
    The `model` "no_states" is a baseline with the same emissions and no hidden state.
    """

    model: str = "hsmm"
    observations: str | Callable[[pd.DataFrame], Observer] = "pooled"
    fitting: str = "unsupervised"
    family: str | Callable = "normal"
    longest: int | None = None  # dwells in a spell; by default 500, or if pooled, all it takes
    n_iter: int | None = None  # by default 30, or if pooled, 60
    restarts: int = 3
    pomegranate: bool = False
    states: int = len(STATES)
    stay: float | None = None


@dataclass(frozen=True)
class Recogniser:
    """A fitted model, with how it sees dwells and what its states are called.

    A pooled model learns each person's habits from the dwells that it is given, with no labels.
    """

    observer: Observer
    model: HSMM
    names: tuple[str, ...]
    pomegranate: bool = False

    def decode(self, dwells: pd.DataFrame) -> pd.Series:
        """Each dwell's most probable state, given its whole recording."""
        return self._states(dwells, self._log_likelihoods(dwells, past_only=False))

    def look_back(self, dwells: pd.DataFrame) -> pd.DataFrame:
        """Each dwell's most probable `state`, and its state on the likeliest path (`viterbi`)."""
        whole, decoder = list(self._log_likelihoods(dwells, past_only=False)), self._decoder()
        path = np.zeros(len(dwells), int)
        for rows, log_b in whole:
            path[rows] = decoder.decode(log_b)[1]
        return self._states(dwells, whole).to_frame().assign(viterbi=np.array(self.names)[path])

    def filter(self, dwells: pd.DataFrame) -> pd.DataFrame:
        """P(state | this dwell and earlier ones), with a column for each state."""
        return self._beliefs(dwells, self._log_likelihoods(dwells, past_only=True))

    def score(self, dwells: pd.DataFrame) -> pd.Series:
        """For each dwell, its recording's log-likelihood per dwell, from the past alone."""
        return self._scores(dwells, self._log_likelihoods(dwells, past_only=True))

    def answer(self, dwells: pd.DataFrame) -> pd.DataFrame:
        """`look_back`, and from the past alone: the `filtered` state, `p_low`, `log_likelihood`."""
        past = list(self._log_likelihoods(dwells, past_only=True))
        beliefs = self._beliefs(dwells, past)
        return self.look_back(dwells).assign(
            filtered=beliefs.idxmax(axis=1),
            p_low=beliefs.get("low", np.nan),
            log_likelihood=self._scores(dwells, past),
        )

    def _states(self, dwells: pd.DataFrame, recordings: LogLikelihoodRows) -> pd.Series:
        decoder, found = self._decoder(), np.zeros(len(dwells), int)
        for rows, log_b in recordings:
            found[rows] = decoder.predict_proba(log_b).argmax(1)
        return pd.Series(np.array(self.names)[found], dwells.index, name="state")

    def _beliefs(self, dwells: pd.DataFrame, recordings: LogLikelihoodRows) -> pd.DataFrame:
        chain, beliefs = self._chain(), np.zeros((len(dwells), len(self.names)))
        for rows, log_b in recordings:
            beliefs[rows] = chain.filter(log_b)
        return pd.DataFrame(beliefs, dwells.index, list(self.names))

    def _scores(self, dwells: pd.DataFrame, recordings: LogLikelihoodRows) -> pd.Series:
        chain, fit = self._chain(), np.zeros(len(dwells))
        for rows, log_b in recordings:
            fit[rows] = chain.score(log_b) / len(rows)
        return pd.Series(fit, dwells.index)

    def _decoder(self) -> HSMM:
        return PomegranateHMM(self._chain()) if self.pomegranate else self._chain()

    def _chain(self) -> HSMM:
        return self.model.with_emissions(LogLikelihoods())

    def _log_likelihoods(self, dwells: pd.DataFrame, past_only: bool) -> LogLikelihoodRows:
        """Each recording's row numbers, and their log-likelihoods in each state."""
        seen, model = np.asarray(self.observer.observe(dwells)), self.model
        pooled, people = isinstance(model.emissions, Pooled), _people(dwells).to_numpy()
        recordings = _recordings(dwells)
        for _, own in pd.Series(recordings).groupby(people[[rows[0] for rows in recordings]]):
            if pooled and not past_only:
                model = markov.adapt(self.model, [seen[rows] for rows in own])
            for rows in own:
                if pooled and past_only:
                    yield rows, markov.log_likelihoods_so_far(model, seen[rows])
                else:
                    values, steps = model.emissions.encode(seen[rows])
                    yield rows, model.emissions.log_likelihoods(values)[steps]


def _people(dwells: pd.DataFrame) -> pd.Series:
    return dwells["person" if "person" in dwells else "recording"]


def _recordings(dwells: pd.DataFrame) -> list[np.ndarray]:
    """The row numbers of each recording."""
    names = np.column_stack([_people(dwells), dwells["recording"]])
    return np.split(np.arange(len(names)), np.flatnonzero((names[1:] != names[:-1]).any(1)) + 1)


def fit_perception(dwells: pd.DataFrame, method: Method, seed: int = 0) -> Recogniser:
    """Learn the observer, the model and the states' names from these dwells alone.

    States that agree with the labels no better than chance are numbered.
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
    wanted = method.observations
    make = OBSERVERS.get(wanted.lower()) if isinstance(wanted, str) else wanted
    models = (*MODELS, NO_STATES)
    if method.model not in models or method.fitting not in FITTINGS or not callable(make):
        raise ValueError(f"Choose among {models}, {OBSERVATIONS} and {FITTINGS}, not {method[:3]}.")
    if method.model == NO_STATES and method.fitting != "unsupervised":
        raise ValueError("A model with no states cannot be fitted to labels.")
    labels = dwells["label"] if "label" in dwells else pd.Series(None, dwells.index, dtype=object)
    if unknown := set(labels.dropna()) - set(STATES):
        raise ValueError(f"A label is one of {', '.join(STATES)}, not {sorted(map(str, unknown))}.")
    observer, recordings = make(dwells), _recordings(dwells)
    seen = np.asarray(observer.observe(dwells))
    sequences = [seen[rows] for rows in recordings]
    model = _fit(sequences, labels, observer.emissions(), method, seed)

    names, path = numbered(model.n_states), None
    if labels.notna().any():
        path = _path_from_gaze(model, sequences, observer, labels, method.fitting)
        names = name_states(path, labels, len(names))
    if method.fitting == "supervised":
        names = _label_codes(labels)[0]
    if isinstance(model.emissions, Pooled):
        model.emissions = model.emissions.for_new_source()  # which forgets the training people
    return Recogniser(observer, model, names, method.pomegranate and method.model == "hmm"), path


def _fit(
    sequences: list[np.ndarray],
    labels: pd.Series,
    emissions: markov.Emissions,
    method: Method,
    seed: int,
) -> HSMM:
    if method.model == NO_STATES:
        return _fit_without_states(sequences, emissions)
    pooled = isinstance(emissions, Pooled)
    family = method.family if method.model == "hsmm" else "geometric"
    n_iter = method.n_iter or (60 if pooled else 30)
    longest = method.longest or (None if pooled else LONGEST_DWELLS)
    search: dict[str, Any] = {"seed": seed, "restarts": method.restarts, "n_iter": n_iter}
    if method.stay:
        search |= {"mean_duration": method.stay, "learn_durations": False}
        longest = round(LONGEST_STAYS * method.stay)
    if method.fitting == "unsupervised":
        if isinstance(emissions, Pooled):
            return markov.fit_pooled(
                sequences, method.states, emissions, None, family, longest, **search
            )
        search.setdefault("mean_duration", START_DWELLS)
        return HSMM.from_restarts(sequences, method.states, emissions, family, longest, **search)

    present, codes = _label_codes(labels)
    if len(present) < 2:
        raise ValueError("Fitting to labels needs labels of at least two levels.")
    hints = np.split(codes, np.cumsum(list(map(len, sequences)))[:-1])
    if isinstance(emissions, Pooled) and method.fitting == "guided":
        return markov.fit_pooled(
            sequences, len(present), emissions, hints, family, longest, **search
        )
    # A user's own labels may hold one level for longer than `longest` allows.
    runs = labels.groupby((labels != labels.shift()).cumsum()).count()
    longest = longest and max(longest, int(runs.max()))
    model = HSMM.from_labels(sequences, hints, len(present), emissions, family, longest, n_iter=0)
    if method.stay:
        model.durations = Durations.broad(family, len(present), method.stay, longest or 1)
    supervised = method.fitting == "supervised"
    if supervised and labels.notna().all():
        return model
    held = hints if supervised else None
    return model.fit(sequences, n_iter, labels=held, learn_durations=not method.stay)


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
    beliefs = np.concatenate([model.predict_proba(seen) for seen in sequences])
    if fitting == "unsupervised":
        return beliefs.argmax(1)
    if fitting == "supervised":
        beliefs = 1.0 * (_label_codes(labels)[1][:, None] == np.arange(model.n_states))
    blank, log_b = observer.emissions(), np.zeros_like(beliefs)
    values, rows = blank.encode(np.concatenate(sequences))
    late = np.concatenate([np.arange(len(seen)) >= len(seen) / 2 for seen in sequences])
    for half in (late, ~late):
        others = blank.refit(values, by_row(rows[~half], beliefs[~half], len(values)), 0.5)
        log_b[half] = others.log_likelihoods(values)[rows[half]]
    chain = model.with_emissions(LogLikelihoods())
    parts = np.split(log_b, np.cumsum(list(map(len, sequences)))[:-1])
    return np.concatenate([chain.predict_proba(part).argmax(1) for part in parts])
