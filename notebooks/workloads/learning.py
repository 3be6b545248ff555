"""Classifiers, scores and recognisers, beside plain Keras, scikit-learn and SciPy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from aerogaze.classifiers import make_classifier
from aerogaze.classifiers.networks import BATCH, LEARNING_RATE, Network, build_network, import_keras
from aerogaze.evaluation import make_folds, scores
from aerogaze.evaluation.groups import differences
from aerogaze.study.perception import Method, controls, fit_perception
from aerogaze.study.run import PROFILES, Run
from workloads.clocks import Bench, Call, apart, baseline, row, timed


def rows(bench: Bench) -> Iterator[dict]:
    yield from apart(_network_rows, bench)
    rng, data = np.random.default_rng(bench.seed), cache(partial(_sequences, seed=bench.seed))

    ours = bench.times(lambda n: partial(make_classifier("logistic").fit, *data(n)), 3520)
    x, y = data(3520)
    plain = baseline(
        partial(LogisticRegression(max_iter=2000).fit, x.reshape(len(x), -1).astype(float), y)
    )
    yield row(
        "logistic",
        "`Classifier.fit`: logistic, 3,520 sequences",
        ours,
        "scikit-learn, no scaling",
        plain,
    )

    @cache
    def predictions(people: int) -> pd.DataFrame:
        person, score = np.arange(people).repeat(1350), rng.random(1350 * people)
        start, label = np.tile(4.0 * np.arange(1350), people), rng.random(score.size) < score / 8
        columns = {"person": person, "recording": person, "start": start, "end": start + 25}
        return pd.DataFrame(columns | {"score": score, "probability": score / 8, "label": label})

    usual = predictions(20)
    ours = bench.times(lambda n: partial(scores, predictions(n)), 20)
    once, auc = timed(partial(roc_auc_score, usual["label"], usual["score"]))
    peer = once, np.isclose(auc, scores(usual)["auc"].value)
    work = "`scores`: six scores with 2,000 resamples, 20 people"
    yield row("scores", work, ours, "scikit-learn, one AUC", peer)
    if 10 in ours:
        yield row(
            "scores_scale",
            "`scores`, 200 people",
            {1: ours[10]},
            "20 people",
            (ours[1], None),
            most=12,
        )
    ours = bench.times(lambda n: partial(make_folds, predictions(n), "blocked", 5, 0), 20)
    grouped = baseline(lambda: list(GroupKFold(5).split(usual, groups=usual["person"])))
    yield row("make_folds", "`make_folds`: blocked, 20 people", ours, "`GroupKFold`", grouped)

    def comparing(people: int) -> Call:
        index = pd.MultiIndex.from_product([range(people), ["cruise", "approach"]])
        groups = {person: "ab"[person % 2] for person in range(people)}
        return partial(differences, pd.DataFrame(rng.random((len(index), 30)), index), groups)

    sides = rng.random((2, 30))
    tests = baseline(lambda: [stats.ttest_ind(*sides, equal_var=False) for _ in range(150)])
    work = "Group comparisons: 150 tests, 60 people"
    yield row("differences", work, bench.times(comparing, 60), "SciPy, test by test", tests)
    yield from _recogniser_rows(bench)


def _sequences(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    return rng.random((count, 6, 44), "float32"), rng.permutation(count) % 2


def _recogniser_rows(bench: Bench) -> Iterator[dict]:
    @cache
    def dwells(circuits: int) -> pd.DataFrame:
        size = replace(PROFILES["default"], pilots=5, circuits=circuits)
        return controls.labelled_cohort(Run(size, bench.seed), "cockpit_other")

    method, size = Method("hsmm", "pooled", "guided"), f"{len(dwells(10)):,} dwells"
    ours = bench.times(lambda n: partial(fit_perception, dwells(n), method), 10, repeats=1)
    hmm = baseline(partial(fit_perception, dwells(10), method._replace(model="hmm")))
    yield row("fit_pooled", f"`fit_perception`: pooled HSMM, {size}", ours, "the same HMM", hmm)
    recogniser = fit_perception(dwells(10), method)
    ours = bench.times(lambda n: partial(recogniser.filter, dwells(n)), 10)
    decoding = baseline(partial(recogniser.decode, dwells(10)))
    yield row(
        "adapt",
        f"`Recogniser.filter`, adapting to each person, {size}",
        ours,
        "its `decode`",
        decoding,
    )


def _network_rows(bench: Bench) -> list[dict]:
    keras, data = import_keras(), cache(partial(_sequences, seed=bench.seed))
    (x, y), network = data(55 * BATCH), Network("cnn_lstm", epochs=1, seed=bench.seed)
    network.fit(x, y)
    training = bench.times(lambda n: partial(network.fit, *data(n)), len(x))
    predicting = bench.times(lambda n: partial(network.predict_proba, data(n)[0]), len(x))
    plain = build_network("cnn_lstm", unroll=False)
    plain.set_weights(network.weights_)
    predict = partial(plain.predict, x, batch_size=512, verbose=0)
    agrees = np.allclose(predict(), network.predict_proba(x), atol=1e-4)
    loss = "sparse_categorical_crossentropy"
    plain.compile(keras.optimizers.Adam(LEARNING_RATE), loss, metrics=["accuracy"])
    fit = partial(plain.fit, x, y, batch_size=BATCH, verbose=0)
    fit(), predict()  # the first calls trace their graphs
    size = f"{len(x):,} sequences"
    epoch, predicted = ((timed(call)[0], agrees) for call in (fit, predict))
    return [
        row("epoch", f"CNN-LSTM: one epoch, {size}", training, "plain Keras", epoch, least=1.3),
        row("predict", f"CNN-LSTM: predicting {size}", predicting, "plain Keras", predicted),
    ]
