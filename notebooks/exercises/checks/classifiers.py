"""Checks for 4_classifiers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aerogaze.classifiers import Classifier
from aerogaze.classifiers.networks import import_keras

from .feedback import NotYet, check, expect, require, same


@check
def chance(accuracy: float, balanced_accuracy: float, precision: float) -> str:
    label = np.repeat([True, False], [80, 920])
    never = np.zeros(1000, bool)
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
    hits = 0.8 * label.sum()
    false_alarms = 0.2 * (~label).sum()
    expect(
        precision,
        hits / (hits + false_alarms),
        "precision: count the hits among the 80, and the false alarms among the 920. What share "
        "of all those warnings are hits? Round it to two decimals or more.",
        (0.8, "precision: 0.8 would hold with even classes. Here 20% of 920 are false alarms."),
        tolerance=0.005,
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
    fitted = Classifier(model).fit(x[:1000], y[:1000])
    auc = roc_auc_score(y[1000:], fitted.balanced_proba(x[1000:]))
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
        _require_sizes(model)
    return (
        f"At the study's size it has {function(6, 44).count_params():,} weights. None belongs to "
        "one step alone: both layers use the same weights all along the sequence."
    )


def _require_sizes(model: Any) -> None:
    layers = {type(layer).__name__: layer.get_config() for layer in model.layers}
    filters = layers["Conv1D"]["filters"]
    (width,) = layers["Conv1D"]["kernel_size"]
    require(
        filters == 16 and width == 2,
        f"Your Conv1D has filters={filters} and kernel_size={width}. It should have 16 filters, "
        "each 2 windows wide: the number of filters comes first.",
    )
    require(
        "ReLU" in layers or any(layer.get("activation") == "relu" for layer in layers.values()),
        'Without a ReLU the convolution is only a weighted sum. Give it activation="relu".',
    )
    units = layers["LSTM"]["units"]
    require(units == 16, f"Your LSTM has {units} units, and should have 16.")


@check
def held_out_scores(function: Callable) -> str:
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(100, 500))
    y = np.arange(100) % 2
    folds = list(KFold(4, shuffle=True, random_state=0).split(noise))
    tested = folds[0][1]

    def scores(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        result = function(x.copy(), labels.copy(), folds)
        require(np.shape(result) == y.shape, "Return one score for each row of x.")
        return np.asarray(result, float)

    usual = scores(noise, y)
    flipped = y.copy()
    flipped[tested] ^= 1
    require(
        same(scores(noise, flipped)[tested], usual[tested]),
        "Flipping a test fold's labels changed that fold's scores, so some step has seen its "
        "answers. Which line is given all of y? (A model that draws random numbers needs a seed.)",
    )
    moved = noise.copy()
    moved[tested[0]] += 50
    require(
        same(scores(moved, y)[tested[1:]], usual[tested[1:]]),
        "The labels are safe now. But changing one test row changed the scores of the others, so "
        "some step still learns from the test fold's features. Which line is given all of x?",
    )
    signal = noise + 2 * np.outer(y, np.arange(500) >= 495)
    signal *= rng.uniform(0.1, 10, 500)  # unlike units, so that the scaling matters
    given = scores(signal, y)
    require(
        roc_auc_score(y, given) > 0.1,
        "Nothing leaks, but these scores are high for no. P(yes) is column 1 of `predict_proba`.",
    )
    require(
        len(set(given)) != 2,
        "Nothing leaks, but these are decisions, and AUC needs a ranking. Use `predict_proba`.",
    )

    def scores_after(*steps: Any) -> np.ndarray:
        model = make_pipeline(*steps, LogisticRegression(max_iter=1000))
        return cross_val_predict(model, signal, y, cv=folds, method="predict_proba")[:, 1]

    expect(
        given,
        scores_after(StandardScaler(), SelectKBest(k=20)),
        "Nothing leaks, but these are not the scores of the three steps. Keep each as it was, fit "
        "it on the training rows, and return P(yes): column 1 of `predict_proba`.",
        (scores_after(StandardScaler()), "Feature selection is gone. Do it inside each fold."),
        (scores_after(SelectKBest(k=20)), "The scaling is gone. Do it inside each fold."),
        tolerance=0.02,
    )
    return "Choosing features and scaling them are learning too, and belong inside the fold."


@check
def person_folds(function: Callable) -> str:
    rng = np.random.default_rng(0)
    for person in (rng.integers(10, size=200), rng.choice(np.arange(101, 137, 3), size=150)):
        _require_folds(function(person.copy()), person)
    return "With participants left out, a nearest neighbour has no overlapping row to copy from."


def _require_folds(given: Any, person: np.ndarray) -> None:
    require(given is not None, "Does your function end with `return`?")
    try:
        folds = [(np.asarray(train), np.asarray(test)) for train, test in given]
    except (TypeError, ValueError):
        raise NotYet(
            "Return a list with a pair for each fold: (training rows, test rows)."
        ) from None
    rows = list(range(len(person)))
    require(
        len(folds) > 1 and sorted(np.concatenate([test for _, test in folds])) == rows,
        "Make two folds or more, and test every row once. Give row numbers, training rows first. "
        f"Here there are {len(person)} rows, of participants {person.min()} to {person.max()}.",
    )
    for train, test in folds:
        require(test.size > 0, "A fold tests nobody. Take the participants from `person`.")
        require(set(train) <= set(rows), f"Give row numbers from 0 to {rows[-1]} to train on.")
        require(train.size > 0, "Each fold needs rows to train on: the other participants'.")
        require(
            set(person[train]).isdisjoint(person[test]),
            "Somebody is on both sides of a fold. Split the participants, then find their rows.",
        )
        require(
            sorted([*train, *test]) == rows,
            "Nothing leaks, but a fold should train on every row that it does not test, once.",
        )
