import os
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from aerogaze.classifiers import (
    Classifier,
    Network,
    build_network,
    load_classifier,
    make_classifier,
    save_classifier,
)
from aerogaze.classifiers.classifier import penalty
from aerogaze.classifiers.networks import import_keras
from aerogaze.evaluation import Fold, make_folds, scores
from aerogaze.evaluation.folds import fit_fold, predict_fold


def toy_data(n=600, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.25
    x = rng.normal(size=(n, 2, 4)).astype(np.float32)
    x[:, :, [0, 3]] += 1.5 * y[:, None, None]
    x[::7, 0, 1], x[::11, 1, 2] = np.nan, np.inf
    return x, y


def test_the_cnn_lstm_has_the_papers_shapes():
    network = build_network("cnn_lstm")
    shapes = {layer.name: layer.output.shape[1:] for layer in network.layers}
    expected = {"related": (6, 23), "related_joined": (6, 87), "related_norm": (6, 87)}
    expected |= {f"{b}_conv{n}": (6, 64) for b in ("related", "independent") for n in (1, 2, 3)}
    expected |= {f"lstm{n}": (6, 128) for n in (1, 2, 3)}
    expected |= {"independent": (6, 21), "related_output": (2,), "independent_output": (2,)}
    expected |= {"final": (4,), "softmax": (2,)}
    assert {name: shapes[name] for name in expected} == expected
    assert network.get_layer("related_conv1").kernel.shape == (2, 23, 64)


@pytest.mark.parametrize(("name", "convolutions", "lstms"), [("cnn", 6, 0), ("lstm", 0, 3)])
def test_each_ablation_drops_one_kind_of_layer(name, convolutions, lstms):
    kinds = [type(layer).__name__ for layer in build_network(name).layers]
    assert (kinds.count("Conv1D"), kinds.count("LSTM")) == (convolutions, lstms)


def test_starting_weights_follow_the_seed_and_no_global_generator():
    first, again, other = (build_network("lstm", seed=seed).get_weights() for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again))
    assert not all(map(np.array_equal, first, other))


def test_unrolling_changes_no_output():
    unrolled, plain = build_network("lstm"), build_network("lstm", unroll=False)
    plain.set_weights(unrolled.get_weights())
    x = np.random.default_rng(0).random((3, 6, 44), np.float32)
    np.testing.assert_allclose(unrolled(x), plain(x), atol=1e-5)


@pytest.mark.parametrize("n", [100, 101])
def test_filling_and_scaling_come_from_each_features_finite_values(n):
    x, y = toy_data(n)
    x[..., 3] = np.nan
    fitted = make_classifier("majority").fit(x, y)
    known = np.where(np.isfinite(x), x, np.nan).reshape(-1, 4)[:, :3]
    low, median, high = np.nanpercentile(known, [0, 50, 100], axis=0)
    found = fitted.fill_, fitted.low_, fitted.range_
    np.testing.assert_allclose(found, [[*median, 0], [*low, 0], [*high - low, 1]], rtol=1e-6)


def test_the_training_step_is_traced_once():
    keras, traces = import_keras(), []

    class Counting(keras.Model):
        def train_step(self, data):
            traces.append(data)
            return super().train_step(data)

    def architecture(steps, n_features):
        sequence = keras.Input((steps, n_features))
        return Counting(sequence, keras.layers.Dense(2, "softmax")(sequence[:, 0]))

    x, y = toy_data()
    Network(architecture, epochs=2).fit(np.nan_to_num(x, posinf=0), y)
    assert len(traces) == 1


def test_probabilities_are_at_the_true_rate():
    x, y = toy_data(6000)
    fitted = make_classifier("logistic").fit(x, y)
    assert fitted.predict_proba(x)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert fitted.balanced_proba(x).mean() > y.mean() + 0.05
    majority = make_classifier("majority").fit(x, y)
    assert majority.predict_proba(x[:1])[0, 1] == pytest.approx(y.mean())


def learned(fitted):
    inner = fitted.estimator_
    weights = (
        inner.weights_ if hasattr(inner, "weights_") else [fitted.balanced_proba(toy_data()[0])]
    )
    arrays = [fitted.fill_, fitted.low_, fitted.range_, fitted.rate_, *weights]
    return np.concatenate([np.ravel(array) for array in arrays])


@pytest.mark.parametrize(
    ("name", "protocol"),
    [
        ("logistic", "by_person"),
        ("boosting", "blocked"),
        ("cnn_lstm", "by_person"),
        ("cnn", "shuffled"),
    ],
)
def test_changing_held_out_data_changes_nothing_that_was_fitted(name, protocol):
    x, y = toy_data()
    person, start = np.divmod(np.arange(600), 100)
    index = pd.DataFrame({"person": person, "recording": person, "start": start, "end": start + 3})
    fold = make_folds(index, protocol, 3, seed=0)[0]
    model = make_classifier(name, epochs=2, n_independent=2)

    def after_changing(rows):
        changed_x, changed_y = x.copy(), y.copy()
        changed_x[rows], changed_y[rows] = 50 - 9 * x[rows], ~y[rows]
        return learned(fit_fold(model, changed_x, changed_y, fold))

    original = after_changing([])
    np.testing.assert_array_equal(after_changing(fold.test), original)
    if name == "logistic":
        assert not np.array_equal(after_changing(fold.train[:1]), original)


@pytest.mark.parametrize("name", ["logistic", "lstm"])
def test_a_classifier_learns_and_a_saved_one_predicts_the_same(name, tmp_path):
    fitted = make_classifier(name, epochs=60, n_independent=2).fit(*toy_data())
    x, y = toy_data(seed=1)
    assert ((fitted.balanced_proba(x) > 0.5) == y).mean() > 0.75
    save_classifier(fitted, tmp_path / "model.npz")
    loaded = load_classifier(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(x), fitted.predict_proba(x))


def test_careful_training_beats_a_half_and_keeps_the_epoch_of_lowest_loss():
    # Inputs as narrow as min-max scaling leaves them, so that batch norm takes epochs to settle.
    (x, y), (other_x, other_y) = (toy_data(seed=seed) for seed in (0, 1))
    x, other_x = (np.nan_to_num(part, posinf=0) / 20 + 0.5 for part in (x, other_x))
    network = Network("cnn", epochs=200, n_independent=2)
    network.fit(x, y.astype(int), (other_x, other_y.astype(int)), stop_early=True)
    losses = network.history_["val_loss"]
    assert log_loss(other_y, network.predict_proba(other_x)) == pytest.approx(losses.min(), 1e-4)
    assert losses.min() < np.log(2) - 0.2
    assert len(losses) == losses.idxmin() + 7 < 200  # 60 batches are six epochs here


def test_an_untrained_network_answers_a_half_unless_it_starts_as_published():
    x = np.random.default_rng(0).random((3, 6, 44), np.float32)
    np.testing.assert_allclose(build_network("cnn")(x), 0.5)
    assert not np.allclose(build_network("cnn", published=True)(x), 0.5, atol=0.01)


def test_the_published_network_never_stops_and_is_the_one_that_shuffled_folds_train():
    x, y = toy_data()
    usual, published = (make_classifier(n, 0, 9, 2) for n in ("cnn", "cnn_published"))
    published.fit(x, y, validation=(x, ~y))
    assert len(published.estimator_.history_) == 9
    np.testing.assert_array_equal(learned(usual.fit(x, y)), learned(published))


@pytest.mark.parametrize("rows", [600, 2400])  # the larger is compiled
def test_a_network_trained_before_leaves_no_trace_on_the_next(rows):
    vars(import_keras()).pop("_aerogaze", None)
    first, other, again = (
        learned(make_classifier("cnn", seed, 2, 2).fit(*toy_data(rows, seed))) for seed in (1, 2, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def with_dropout(steps, n_features):
    keras = import_keras()
    hidden = [keras.layers.Conv1D(3, 2), keras.layers.Dropout(0.5), keras.layers.Flatten()]
    ends = keras.Input((steps, n_features)), keras.layers.Dense(2, "softmax")
    return keras.Sequential([ends[0], *hidden, ends[1]])


@pytest.mark.parametrize("architecture", ["cnn", with_dropout])
def test_a_seeded_network_ignores_the_global_seed_and_settings_and_leaves_them(architecture):
    x, y = toy_data()
    keras = import_keras()

    def probabilities():
        vars(keras).pop("_aerogaze", None)
        return Classifier(Network(architecture, 2, 1, 2)).fit(x, y).predict_proba(x)

    before = probabilities()
    keras.utils.set_random_seed(42)
    keras.config.set_image_data_format("channels_first")
    keras.config.set_floatx("float16")
    keras.config.set_dtype_policy("float16")
    try:
        np.testing.assert_array_equal(probabilities(), before)
        assert keras.config.image_data_format() == "channels_first"
        assert keras.config.floatx() == keras.config.dtype_policy().name == "float16"
    finally:
        keras.config.set_image_data_format("channels_last")
        keras.config.set_floatx("float32")
        keras.config.set_dtype_policy("float32")


def test_each_epoch_has_whole_batches_in_a_new_order():
    rows = np.arange(150)
    batches = Network(seed=1)._batches(rows, rows)
    first, second = (np.array([x for x, _ in batches]) for _ in range(2))
    assert first.shape == (len(batches), 64)
    assert np.unique(first).size == 128
    assert not np.array_equal(first, second)


def test_validation_shrinks_a_model_only_if_that_helps_there():
    x, y = toy_data()
    helped, misled = (make_classifier("logistic").fit(x, y, (x, labels)) for labels in (y, ~y))
    assert penalty(1).items() <= helped.estimator_.get_params().items()
    assert penalty(0.01).items() <= misled.estimator_.get_params().items()


@pytest.mark.filterwarnings("error::FutureWarning")
def test_the_penalty_is_c_in_every_version_of_scikit_learn():
    # With x = ±1, the slope w of least w²/2 + 2C log(1 + exp(-w)) has w = 2C / (1 + exp(w)).
    fitted = LogisticRegression(**penalty(0.1), tol=1e-9).fit([[-1], [1]], [0, 1])
    slope = fitted.coef_.item()
    assert slope == pytest.approx(0.2 / (1 + np.exp(slope)), rel=1e-4)


def test_a_network_still_stops_when_validation_lacks_a_class():
    x, y = toy_data()
    noise = np.random.default_rng(1).permutation(y)
    fitted = make_classifier("cnn", 0, 200, 2).fit(x, noise, validation=(x[:9], np.zeros(9, bool)))
    assert len(fitted.estimator_.history_) < 100


def test_bad_input_is_named(tmp_path):
    x, y = toy_data()
    with pytest.raises(ValueError, match="at least one of each"):
        make_classifier("logistic").fit(x, y * 0)
    with pytest.raises(ValueError, match="2 steps and 4 features"):
        make_classifier("logistic").fit(x, y).predict_proba(x[:, :1])
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], object))
    with pytest.raises(ValueError, match="not a saved aerogaze classifier"):
        load_classifier(tmp_path / "pickled.npz")


@pytest.mark.parametrize("name", ["logistic", "cnn"])
def test_cross_val_score_gives_the_studys_accuracy(name):
    (x, y), model = toy_data(), make_classifier(name, epochs=2, n_independent=2)
    train, test = next(KFold(3).split(x))
    (found,) = cross_val_score(model, x, y, cv=[(train, test)], scoring="balanced_accuracy")
    predicted, _ = predict_fold(model, x, y, Fold(train, np.array([], int), test))
    assert found == pytest.approx(
        scores(predicted.assign(label=y[test], person=0))["accuracy"].value
    )


def test_a_clone_has_the_settings_and_nothing_learned():
    x, y = toy_data()
    network = clone(make_classifier("lstm", 3).set_params(estimator__epochs=7)).estimator
    assert network.get_params() == {
        "architecture": "lstm",
        "epochs": 7,
        "seed": 3,
        "n_independent": 21,
        "published": False,
    }
    for model in (network, clone(make_classifier("logistic").fit(x, y))):
        assert is_classifier(model)
        with pytest.raises(NotFittedError):
            model.predict(x)


def test_a_grid_search_reaches_the_inner_model():
    grid = {"estimator__tol": [1e9, 1e-4]}  # the first stops before anything is learned
    search = GridSearchCV(make_classifier("logistic"), grid, scoring="neg_log_loss")
    assert search.fit(*toy_data()).best_estimator_.estimator_.tol == 1e-4


def test_a_bare_network_predicts_the_labels_that_it_was_given():
    x, y = toy_data()
    x, words = np.nan_to_num(x, posinf=0), np.where(y, "lapsed", "alert")
    network = Network("cnn", epochs=30, n_independent=2)
    assert cross_val_score(network, x, words, cv=[next(KFold(3).split(x))]) > 0.85


def test_any_flipped_bit_is_refused_or_changes_nothing(tmp_path):
    x, y = toy_data()
    fitted, path = make_classifier("logistic").fit(x, y), tmp_path / "model.npz"
    save_classifier(fitted, path)
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        )
        try:
            loaded = load_classifier(path)
        except ValueError as error:
            refused += "not a saved aerogaze classifier" in str(error)
        else:
            np.testing.assert_array_equal(loaded.predict_proba(x[:5]), fitted.predict_proba(x[:5]))
    assert refused > len(whole) / 2


def test_training_a_network_changes_no_setting_of_the_users_process():
    program = """
import os, numpy, tensorflow as tf
from joblib.externals.loky import process_executor
from aerogaze.classifiers import Network

def settings():
    drawn = tf.random.uniform([2]).shape  # refused, without a seed, if operations must repeat
    return dict(os.environ), process_executor._MAX_MEMORY_LEAK_SIZE, tf.get_logger().level, drawn

before = settings()
Network("cnn", 1, n_independent=1).fit(numpy.zeros((8, 2, 2)), [0, 1] * 4)
assert settings() == before
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    subprocess.run([sys.executable, "-c", program], env=clean, check=True)


def test_a_network_of_ones_own_repeats_and_leaves_the_generators_alone():
    def small(steps, n_features):
        import keras

        layers = [
            keras.layers.Flatten(),
            keras.layers.Dropout(0.5),
            keras.layers.Dense(2, "softmax"),
        ]
        return keras.Sequential([keras.Input((steps, n_features)), *layers])

    def fitted(seed):
        x = np.random.default_rng(0).normal(size=(20, 2, 3))
        return Network(small, 1, seed).fit(x, np.arange(20) % 2).weights_[0]

    first = fitted(1)
    before = random.getstate()
    assert np.array_equal(fitted(1), first)
    assert not np.array_equal(fitted(2), first)
    assert random.getstate() == before
