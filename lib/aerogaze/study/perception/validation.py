"""Methods compared on the same folds of whole people."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import mutual_info_score

from aerogaze.evaluation import person_folds
from aerogaze.study.perception.recogniser import Method, Recogniser, fit_and_pair, fit_perception
from aerogaze.study.run import Run

STAYS = (None, 20, 40)  # mean durations to choose among, in dwells; None leaves them to EM


class HeldOut(NamedTuple):
    """What each method says of people that it never saw.

    `dwells` has every dwell once for each method: its `model`, `observations`, `fitting` and
    `family`, and the columns of `Recogniser.answer`.
    """

    dwells: pd.DataFrame
    recognisers: dict[tuple, list[Recogniser]]  # one a fold, by (model, observations, fitting)


def cross_validate(
    run: Run,
    dwells: pd.DataFrame,
    methods: Sequence[Method],
    stays: Sequence[float | None] = STAYS,
) -> HeldOut:
    """Leave-participants-out cross-validation of several methods, on the same folds.

    Parameters
    ----------
    run
        Gives the number of folds and their seed, and caches each fit.
    dwells
        A stacked table (see `scanning`), with a ``label`` for some of them.
    methods
        Those that share a model, observations and fitting are told apart by what else differs, so
        two families give the models "hsmm_normal" and "hsmm_gamma".
    stays
        An HMM fitted by EM can spend a state on something brief. So each method that is fitted to
        labels tries these values of `Method.stay` within each training fold, and keeps the one
        whose states have the most mutual information with the training labels.

    Returns
    -------
    HeldOut
        The states always take their likeliest names: the score is what tests those.
    """
    by_key = dict(zip(_keys(methods), methods, strict=True))
    tested = person_folds(dwells["person"], run.profile.folds, run.seed)
    n_folds = len(tested)
    training = [dwells[~test] for test in tested]
    trials = [
        (key, fold, candidate)
        for key, fold in product(by_key, range(n_folds))
        for candidate in candidates(by_key[key], stays)
    ]
    jobs = [(training[fold], candidate, run.seed) for _, fold, candidate in trials]
    fits = defaultdict(list)
    for (key, fold, _), fit in zip(trials, run.map(fit_and_rate, jobs, "Fits"), strict=True):
        fits[key, fold].append(fit)
    chosen = {trial: best(own) for trial, own in fits.items()}

    tests = [(recogniser, dwells[tested[fold]], key) for (key, fold), recogniser in chosen.items()]
    local = any(method.pomegranate for method in methods)
    answers = pd.concat(run.map(_answers, tests, "Folds", local=local), ignore_index=True)
    return HeldOut(answers, {key: [chosen[key, n] for n in range(n_folds)] for key in by_key})


def candidates(method: Method, stays: Sequence[float | None] = STAYS) -> list[Method]:
    """The method with each of `stays`, unless it has its own, or no labels to choose by."""
    if method.stay or method.fitting == "unsupervised":
        return [method]
    # With fixed durations, further starts end in the same place.
    return [method._replace(stay=stay, restarts=1) if stay else method for stay in stays]


def fit_and_rate(dwells: pd.DataFrame, method: Method, seed: int) -> tuple[Recogniser, float]:
    """A fitted model, and the mutual information of its states and these dwells' labels."""
    recogniser, path = fit_and_pair(dwells, method, seed)
    if path is None:
        return recogniser, 0.0
    labelled = dwells["label"].notna().to_numpy()
    return recogniser, mutual_info_score(dwells["label"][labelled], path[labelled])


def best(fits: Iterable[tuple[Recogniser, float]]) -> Recogniser:
    """Of several results of `fit_and_rate`, the one with the most information."""
    return max(fits, key=lambda fit: fit[1])[0]


def _answers(recogniser: Recogniser, test: pd.DataFrame, key: tuple[str, ...]) -> pd.DataFrame:
    names = dict(zip(("model", "observations", "fitting"), key, strict=True))
    return test.assign(**names, family=recogniser.model.durations.name, **recogniser.answer(test))


def _name(setting: object) -> str:
    return getattr(setting, "__name__", str(setting))


def _keys(methods: Sequence[Method]) -> list[tuple[str, ...]]:
    names = [tuple(map(_name, method)) for method in methods]
    keys = []
    for own in names:
        variants = [name for name in names if name[:3] == own[:3]]
        differing = [own[k] for k in range(3, len(own)) if len({name[k] for name in variants}) > 1]
        keys.append(("_".join([own[0], *differing]), *own[1:3]))
    if repeated := [key for key, count in Counter(keys).items() if count > 1]:
        raise ValueError(f"The method {repeated[0]} is listed twice.")
    return keys


def held_out_likelihoods(
    dwells: pd.DataFrame, test: np.ndarray, method: Method, seed: int
) -> pd.Series:
    """Each test person's log-likelihood per dwell, under a model of the others."""
    recogniser = fit_perception(dwells[~test], method, seed)
    return recogniser.score(dwells[test]).groupby(dwells["person"]).mean()
