"""Checks for 4_classifiers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import KFold

from aerogaze.classifiers import Classifier
from aerogaze.classifiers.networks import import_keras

from .feedback import check, expect, require, same


@check
def chance(accuracy: float, balanced_accuracy: float, precision: float) -> str:
    label, never = np.repeat([True, False], [80, 920]), np.zeros(1000, bool)
    expect(
        accuracy,
        accuracy_score(label, never),
        'accuracy: on what share of the 1,000 sequences is "no" right? Give it from 0 to 1.',
    )
    expect(
        balanced_accuracy,
        balanced_accuracy_score(label, never),
        "balanced_accuracy: it finds none of the positives, and clears every negative. "
        "Take the mean of those two shares.",
    )
    hits, false_alarms = 0.8 * label.sum(), 0.2 * (~label).sum()
    expect(
        precision,
        hits / (hits + false_alarms),
        "precision: count the hits among the 80, and the false alarms among the 920. What share "
        "of all those warnings are hits? Two decimals will do.",
        (0.8, "precision: 0.8 would hold with even classes. Here 20% of 920 are false alarms."),
        tolerance=0.01,
    )
    return "With a rare event, a model that is right 80% of the time is wrong in most warnings."


@check
def estimator(model: Any) -> str:
    require(not isinstance(model, type), "That is the class. Call it, with (), to make a model.")
    require(
        hasattr(model, "predict_proba"),
        "The study ranks sequences by probability, and this model has no `predict_proba`.",
    )
    x = np.random.default_rng(1).normal(size=(2000, 2, 2))
    y = np.abs(x[:, -1, 0]) > 1
    auc = roc_auc_score(
        y[1000:], Classifier(model).fit(x[:1000], y[:1000]).balanced_proba(x[1000:])
    )
    require(
        auc > 0.9,
        f"Its AUC on new data is {auc:.2f}, short of 0.9. A linear model can only say that more is "
        "worse, or that less is. Choose one that can cut a feature in two places, as a tree can.",
    )
    return f"Its AUC on new made-up data is {auc:.2f}. A model can find only shapes it can express."


@check
def network(function: Callable) -> str:
    keras = import_keras()
    for steps, n_features in ((6, 44), (3, 5)):
        model = function(steps, n_features)
        require(isinstance(model, keras.Model), "Return a keras.Sequential or a keras.Model.")
        require(model.built, "Begin with keras.Input((steps, n_features)).")
        require(
            model.input_shape == (None, steps, n_features),
            f"Asked for {steps} steps of {n_features} features, your model reads "
            f"{model.input_shape[1:]}. Take its input's shape from the arguments.",
        )
        kinds = [type(layer).__name__ for layer in model.layers]
        require(
            "Conv1D" in kinds and "LSTM" in kinds[kinds.index("Conv1D") :],
            f"A CNN-LSTM has a Conv1D and then an LSTM. Your layers are {', '.join(kinds)}.",
        )
        x = np.random.default_rng(0).random((8, steps, n_features), np.float32)
        output = np.asarray(model(x))
        require(
            output.ndim == 2,
            "Your model answers at every step, but a sequence has one label. Keep the LSTM's last "
            "output alone (its default), or flatten.",
        )
        require(output.shape[1] == 2, "End with two units: one for no, and one for yes.")
        require(
            same(output.sum(axis=1), np.ones(8), 1e-4) and output.min() >= 0,
            'The two outputs must be probabilities that sum to 1: use activation="softmax".',
        )
    return (
        f"At the study's size it has {function(6, 44).count_params():,} weights. None belongs to "
        "one step alone: both layers use the same weights all along the sequence."
    )


@check
def held_out_scores(function: Callable) -> str:
    rng = np.random.default_rng(1)
    noise, y = rng.normal(size=(100, 500)), np.arange(100) % 2
    folds = list(KFold(4, shuffle=True, random_state=0).split(noise))
    tested = folds[0][1]

    def scores(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        result = function(x.copy(), labels.copy(), folds)
        require(np.shape(result) == y.shape, "Return one score for each row of x.")
        return np.asarray(result, float)

    usual, flipped, moved = scores(noise, y), y.copy(), noise.copy()
    flipped[tested] ^= 1
    require(
        same(scores(noise, flipped)[tested], usual[tested]),
        "Flipping a test fold's labels changed that fold's scores, so some step has seen its "
        "answers. Which line is given all of y? (A model that draws random numbers needs a seed.)",
    )
    moved[tested[0]] += 50
    require(
        same(scores(moved, y)[tested[1:]], usual[tested[1:]]),
        "The labels are safe now. But changing one test row changed the scores of the others, so "
        "some step still learns from the test fold's features. Which line is given all of x?",
    )
    signal = noise + 2 * np.outer(y, np.arange(500) >= 495)
    require(
        roc_auc_score(y, scores(signal, y)) > 0.9,
        "Nothing leaks, but it now misses a strong effect. Keep every step, fit each on the "
        "training rows, and return P(yes): column 1 of `predict_proba`.",
    )
    return "Choosing features and scaling them are learning too, and belong inside the fold."


@check
def person_folds(function: Callable) -> str:
    person = np.random.default_rng(0).integers(10, size=200)
    given = function(person.copy())
    require(given is not None, "Does your function end with `return`?")
    folds = [(np.asarray(train), np.asarray(test)) for train, test in given]
    require(
        len(folds) > 1 and sorted(np.concatenate([test for _, test in folds])) == [*range(200)],
        "Make two folds or more, and test every row once. Give row numbers, and not people.",
    )
    for train, test in folds:
        require(train.size > 0, "Each fold needs rows to train on: those of the other people.")
        require(
            set(person[train]).isdisjoint(person[test]),
            "Somebody is on both sides of a fold. Split the people first, then find their rows.",
        )
    return "With whole people held out, a neighbour has no overlapping row to copy from."
