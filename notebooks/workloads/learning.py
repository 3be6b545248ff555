"""Classifiers, scores and recognisers, beside plain Keras, scikit-learn and SciPy."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from aerogaze.classifiers import make_classifier
from aerogaze.classifiers.networks import BATCH, LEARNING_RATE, Network, build_network, import_keras
from aerogaze.evaluation import scores
from aerogaze.gaze import FEATURES, Sequences
from aerogaze.study.forgetting import gaze_beyond_history
from aerogaze.study.perception import Method, controls, fit_perception
from aerogaze.study.run import PROFILES, Run
from workloads.clocks import NO_PEER, Bench, Call, apart, baseline, row, timed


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

    def beyond_history(people: int) -> Call:
        index = predictions(max(people, 5))
        values = rng.random((len(index), 6, 44), "float32")
        sequences = Sequences(values, index, FEATURES)
        run = _Uncached(PROFILES["default"], bench.seed)
        return partial(gaze_beyond_history, run, sequences, make_classifier("logistic"), 5)

    ours = bench.times(beyond_history, 20, repeats=1)
    work = "`gaze_beyond_history`, 20 people's 27,000 sequences"
    yield row("beyond_history", work, ours, "", NO_PEER)
    yield from _recogniser_rows(bench)


class _Uncached(Run):
    def map(self, function: Callable, jobs: Iterable, label: str, local: bool = False) -> list:
        return [function(*job) for job in jobs]


def _sequences(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    return rng.random((count, 6, 44), "float32"), rng.permutation(count) % 2


def _scattered(n_dwells: int, n_areas: int) -> pd.DataFrame:
    """Eight people's dwells, on areas drawn evenly at random."""
    rng = np.random.default_rng(0)
    area = rng.integers(1, n_areas, n_dwells).cumsum() % n_areas
    duration = rng.lognormal(-0.7, 0.4, n_dwells)
    person = np.arange(n_dwells) * 8 // n_dwells
    offset = duration.cumsum()
    times = {"onset": offset - duration, "offset": offset, "duration": duration}
    return pd.DataFrame({"person": person, "recording": person, "area": area, **times})


def _recogniser_rows(bench: Bench) -> Iterator[dict]:
    @cache
    def dwells(circuits: int) -> pd.DataFrame:
        size = replace(PROFILES["default"], pilots=5, circuits=circuits)
        return controls.labelled_cohort(Run(size, bench.seed), "cockpit_other")

    method, size = Method("hsmm", "pooled", "guided"), f"{len(dwells(10)):,} dwells"
    ours = bench.times(lambda n: partial(fit_perception, dwells(n), method), 10, repeats=1)
    hmm = baseline(partial(fit_perception, dwells(10), method._replace(model="hmm")))
    yield row("fit_pooled", f"`fit_perception`: pooled HSMM, {size}", ours, "the same HMM", hmm)
    few = baseline(partial(fit_perception, _scattered(1852, 20), Method()))
    many = {1: timed(partial(fit_perception, _scattered(1852, 150), Method()))[0]}
    work = "`fit_perception`: 1,852 dwells over 150 areas"
    yield row("many_areas", work, many, "20 areas", few)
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
