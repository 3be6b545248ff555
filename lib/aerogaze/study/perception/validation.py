"""Methods compared on the same folds of whole people."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import pandas as pd

from aerogaze.evaluation import person_folds
from aerogaze.study.perception.recogniser import Method, Recogniser, fit_and_pair
from aerogaze.study.run import Run


class HeldOut(NamedTuple):
    """What each method says of people that it never saw.

    `dwells` has every dwell once for each method: its `model`, `observations`, `fitting` and
    `family`, and the columns of `Recogniser.answer`.
    """

    dwells: pd.DataFrame
    recognisers: dict[tuple, list[Recogniser]]  # one a fold, by (model, observations, fitting)


def hold_out(
    dwells: pd.DataFrame, tested: Sequence[str], method: Method, seed: int
) -> tuple[pd.DataFrame, Recogniser]:
    """Fit to everybody but the people `tested`, and apply the result to them.

    The states always take their likeliest names: the score is what tests those.
    """
    test = dwells[dwells["person"].isin(tested)]
    recogniser, _ = fit_and_pair(dwells[~dwells["person"].isin(tested)], method, seed)
    answers = test.assign(
        **dict(zip(Method._fields[:3], map(_name, method), strict=False)),
        family=recogniser.model.durations.name,
        **recogniser.answer(test),
    )
    return answers, recogniser


def cross_validate(run: Run, dwells: pd.DataFrame, methods: Sequence[Method]) -> HeldOut:
    """Score every method on the same folds of whole people.

    Methods that share a model, observations and fitting are told apart by what else differs, so
    two families give the models "hsmm_normal" and "hsmm_gamma".
    """
    keys = _keys(methods)
    n_folds = min(run.profile.folds, dwells["person"].nunique())
    folds = [list(tested) for _, tested in person_folds(dwells["person"], n_folds, run.seed)]
    jobs = [(dwells, tested, method, run.seed) for method, tested in product(methods, folds)]
    local = any(method.pomegranate for method in methods)
    answers, fitted = zip(*run.map(hold_out, jobs, "Folds", local=local), strict=True)
    named = [table.assign(model=keys[job // n_folds][0]) for job, table in enumerate(answers)]
    by_method = {key: list(fitted[k * n_folds :][:n_folds]) for k, key in enumerate(keys)}
    return HeldOut(pd.concat(named, ignore_index=True), by_method)


def _name(setting: object) -> str:
    return getattr(setting, "__name__", str(setting))


def _keys(methods: Sequence[Method]) -> list[tuple[str, ...]]:
    names, keys = [tuple(map(_name, method)) for method in methods], []
    for own in names:
        alike = [other for other in names if other[:3] == own[:3]]
        differing = [own[k] for k in range(3, len(own)) if len({other[k] for other in alike}) > 1]
        keys.append(("_".join([own[0], *differing]), *own[1:3]))
    if repeated := [key for key, count in Counter(keys).items() if count > 1]:
        raise ValueError(f"The method {repeated[0]} is listed twice.")
    return keys
