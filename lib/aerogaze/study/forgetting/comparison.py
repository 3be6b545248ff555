"""Classifiers compared on the same folds."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aerogaze.classifiers import Classifier, Network
from aerogaze.evaluation import make_folds
from aerogaze.evaluation.folds import final_fold
from aerogaze.evaluation.training import fit_fold, predict_fold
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
) -> Comparison:
    """Train and test every model on the same folds. `data.index` needs a `label`."""
    labels = data.index["label"].to_numpy(bool)
    jobs = {}
    for protocol in protocols:
        folds = make_folds(data.index, protocol, n_folds or run.profile.folds, run.seed)
        for name, model in models.items():
            for number, fold in enumerate(folds):
                jobs[name, protocol, number] = (model, data.values, labels, fold)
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


def train_on_all(run: Run, data: Sequences, model: Classifier) -> Classifier:
    """A model to keep, trained as under `by_person`: a fifth of the people stop or tune it."""
    labels, fold = data.index["label"].to_numpy(bool), final_fold(data.index, run.seed)
    if len(set(labels[fold.train])) < 2:  # every event belongs to those set aside
        fold = fold._replace(train=np.arange(labels.size), validation=fold.validation[:1])
    return run.cached(fit_fold, model, data.values, labels, fold)
