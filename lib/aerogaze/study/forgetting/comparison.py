"""Classifiers compared on the same folds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from aerogaze.classifiers import Classifier, Network
from aerogaze.evaluation import make_folds
from aerogaze.evaluation.folds import final_fold, fit_fold, predict_fold
from aerogaze.gaze import Sequences
from aerogaze.study.run import Run

# Tables 3 and 4 of Jin et al. (2023).
PUBLISHED_ACCURACY = {"logistic": 0.713, "cnn": 0.746, "lstm": 0.751, "cnn_lstm": 0.792}
# The model to use on gaze alone: logistic regression on `relative_features`. Named before scoring.
RECOMMENDED = "logistic_relative"


class Comparison(NamedTuple):
    """Held-out `predictions` and learning `curves`, each by `model`, `protocol` and `fold`."""

    predictions: pd.DataFrame
    curves: pd.DataFrame


def cross_validate(
    run: Run,
    data: Sequences,
    models: Mapping[str, Classifier],
    protocols: Iterable[str] = ("by_person",),
    n_folds: int | None = None,
    *,
    scored_folds: int | None = None,
    as_published: bool = False,
    test_curves: bool = True,
) -> Comparison:
    """Train and test every model on the same folds, and the same training rows.

    Parameters
    ----------
    run
        Caches each fold. Its seed draws the folds and the undersampling, and is the
        ``random_state`` of any model that has none.
    data
        Its index needs a ``label``, a ``person`` and, for blocked folds, ``recording``, ``start``
        and ``end``.
    models
        By name. Each is a `Classifier`, or an estimator that one can hold.
    protocols
        Kinds of cross-validation: "shuffled", "blocked" or "by_person".
    n_folds
        By default, those of the run's profile.
    scored_folds
        To save time, use only so many of the folds. Each still trains on its full share.
    as_published
        Keep no validation set, so that nothing is tuned or stopped early. Shuffled folds never do.
    test_curves
        Where there is no validation set, score the test fold after each epoch, for the curves.

    Returns
    -------
    Comparison
        The held-out predictions, and the networks' learning curves.
    """
    labels = data.index["label"].to_numpy(bool)
    models = {name: _comparable(model, run.seed) for name, model in models.items()}
    jobs = {}
    for protocol in protocols:
        folds = make_folds(data.index, protocol, n_folds or run.profile.folds, run.seed)
        if as_published:
            folds = [fold.without_validation() for fold in folds]
        for name, model in models.items():
            for number, fold in enumerate(folds[:scored_folds]):
                watch = test_curves and not fold.validation.size
                jobs[name, protocol, number] = (model, data.values, labels, fold, watch)
    # The slow jobs go first, so that no core is left waiting for the last one.
    order = sorted(jobs, key=lambda key: not isinstance(models[key[0]].estimator, Network))
    done = dict(
        zip(order, run.map(predict_fold, map(jobs.__getitem__, order), "Folds"), strict=True)
    )
    predictions, curves = [], []
    for key in jobs:
        names: dict[str, Any] = dict(zip(("model", "protocol", "fold"), key, strict=True))
        predicted, history = done[key]
        predictions.append(data.index.iloc[predicted.index].assign(**predicted, **names))
        curves.append(history.assign(**names))
    return Comparison(pd.concat(predictions), pd.concat(curves, ignore_index=True))


def over_seeds(
    run: Run, data: Mapping[int, Sequences], models: Mapping[str, Classifier], **settings: Any
) -> pd.DataFrame:
    """Repeat `cross_validate` with the folds and the models drawn from each of several seeds.

    Parameters
    ----------
    run
        Gives the number of folds, and caches each of them.
    data
        The sequences for each seed.
    models
        By name. Each seed replaces every ``seed`` and ``random_state`` in them.
    **settings
        For `cross_validate`. By default, people are held out.

    Returns
    -------
    pandas.DataFrame
        The held-out predictions, with their ``seed``, as `seed_table` takes them.
    """
    settings.setdefault("test_curves", False)
    found = []
    for seed, own in data.items():
        seeded = {name: with_seed(model, seed) for name, model in models.items()}
        tested = cross_validate(replace(run, seed=seed), own, seeded, **settings)
        found.append(tested.predictions.assign(seed=seed))
    return pd.concat(found)


def with_seed(model: Classifier, seed: int) -> Classifier:
    """A copy in which every seed and `random_state`, at any depth, is `seed`."""
    model = _comparable(model, seed)
    random = [name for name in model.get_params() if "seed" in name or "random_state" in name]
    return model.set_params(**dict.fromkeys(random, seed))


def _comparable(model: Any, seed: int) -> Classifier:
    """A copy, as a `Classifier` that undersamples with `seed` and leaves nothing unseeded."""
    if not isinstance(model, Classifier):
        model = Classifier(model)
    if isinstance(model.estimator, type) or not hasattr(model.estimator, "predict_proba"):
        raise TypeError(
            f"{model.estimator!r} is not a model that gives probabilities. Give one that has "
            "predict_proba, such as RandomForestClassifier(), or Network(function) for Keras."
        )
    unset = [name for name, value in model.get_params().items() if value is None]
    states = {name: seed for name in unset if name.endswith("random_state")}
    return clone(model).set_params(seed=seed, **states)


def train_on_all(run: Run, data: Sequences, model: Classifier) -> Classifier:
    """Train a model to keep. A fifth of the people are its validation set.

    Parameters
    ----------
    run
        Gives the seed, and caches the fit.
    data
        With a ``label`` and a ``person`` in its index.
    model
        Unfitted.

    Returns
    -------
    Classifier
        A fitted copy.
    """
    labels = data.index["label"].to_numpy(bool)
    fold = final_fold(data.index, run.seed)
    if len(set(labels[fold.train])) < 2:  # every event belongs to those set aside
        fold = fold._replace(train=np.arange(labels.size), validation=fold.validation[:1])
    return run.cached(fit_fold, model, data.values, labels, fold)
