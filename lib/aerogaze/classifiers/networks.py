"""Jin et al.'s CNN-LSTM and its two ablations, in Keras."""

import os
import random
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

NETWORKS = ("cnn", "lstm", "cnn_lstm")
BATCH, LEARNING_RATE = 64, 1e-4
# Stopping waits for this many epochs, and in a small set for as long as batch norm takes to settle.
PATIENCE, PATIENCE_BATCHES = 2, 60
FUSED_FROM = 1000  # sequences: with fewer, compiling the step takes longer than it saves
TENSORFLOWS_DEFAULT_SEED = 87654321

Labelled = tuple[np.ndarray, np.ndarray]

# Keras keeps its seed and its settings in globals, which a Dask worker's threads would share.
_ONE_AT_A_TIME = threading.RLock()
KERAS_DEFAULTS = {
    "dtype_policy": "float32",
    "floatx": "float32",
    "epsilon": 1e-7,
    "image_data_format": "channels_last",
}


@cache
def import_keras() -> ModuleType:
    """Import Keras without TensorFlow's start-up logs. No setting of the process is changed.

    Returns
    -------
    module
        Keras, on TensorFlow.
    """
    # TensorFlow's native code writes to descriptor 2 as it loads, whatever the log level.
    stderr = os.dup(2)
    with tempfile.TemporaryFile() as discarded:
        os.dup2(discarded.fileno(), 2)
        try:
            import keras
            import tensorflow as tf

            tf.config.list_physical_devices()  # the first search for a GPU logs an error if none
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
    if keras.backend.backend() != "tensorflow":
        raise RuntimeError("The networks need KERAS_BACKEND=tensorflow, set before Python starts.")
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "3":  # its Python half ignores that request
        tf.get_logger().setLevel("ERROR")
    return keras


@contextmanager
def _keras_defaults() -> Iterator[None]:
    """Keras for this thread alone, with the user's settings, such as keras.json's, set aside."""
    config = import_keras().config
    with _ONE_AT_A_TIME:
        users = {name: getattr(config, name)() for name in KERAS_DEFAULTS}
        try:
            for name, value in KERAS_DEFAULTS.items():
                getattr(config, f"set_{name}")(value)
            yield
        finally:
            for name, value in users.items():
                getattr(config, f"set_{name}")(value)


def build_network(
    name: str,
    steps: int = 6,
    n_related: int = 23,
    n_independent: int = 21,
    unroll: bool = True,
    seed: int = 0,
    published: bool = False,
) -> Any:
    """Build Jin et al.'s CNN-LSTM, or one of its two ablations, in Keras.

    Parameters
    ----------
    name
        "cnn_lstm"; "cnn", which lacks the LSTM layers; or "lstm", which lacks the convolutions.
    steps
        Windows in a sequence.
    n_related
        The number of time-related features, which come first.
    n_independent
        The number of time-independent features, which come last.
    unroll
        Changes the LSTMs' speed alone.
    seed
        Of the initial weights.
    published
        Start each branch's head at random. Otherwise it starts at zero, so that the untrained
        network answers a half.

    Returns
    -------
    keras.Model
        Uncompiled, from [steps, features] to two probabilities.
    """
    if name not in NETWORKS:
        raise ValueError(f"Unknown network {name!r}: choose from {', '.join(NETWORKS)}.")
    keras = import_keras()
    layers = keras.layers
    rng = np.random.default_rng(seed)

    # Left unseeded, these draw on Python's global generator, which a Dask worker also uses.
    def start(kind: str = "HeNormal") -> Any:
        return getattr(keras.initializers, kind)(seed=int(rng.integers(2**31)))

    def he(name: str) -> dict[str, Any]:
        return {"name": name, "kernel_initializer": start()}

    def normalise(x: Any, name: str | None = None) -> Any:
        # At Keras's momentum of 0.99 the running statistics would lag by several short epochs.
        return layers.BatchNormalization(momentum=0.9, name=name)(x)

    def convolve(x: Any, branch: str) -> Any:
        deep = x
        for n in (1, 2, 3):
            deep = layers.Conv1D(64, 2, padding="same", **he(f"{branch}_conv{n}"))(deep)
            deep = layers.ReLU()(normalise(deep))
        return layers.Concatenate(name=f"{branch}_joined")([deep, x])

    def branch(x: Any, branch: str, recurrent: bool) -> Any:
        x = layers.Identity(name=branch)(x)
        x = normalise(x if name == "lstm" else convolve(x, branch), f"{branch}_norm")
        if recurrent:
            for n in (1, 2, 3):
                weights = he(f"lstm{n}") | {"recurrent_initializer": start("Orthogonal")}
                x = layers.LSTM(128, return_sequences=True, unroll=unroll, **weights)(x)
        head = he(f"{branch}_output")
        if not published:
            head["kernel_initializer"] = "zeros"
        return layers.Dense(2, **head)(layers.Flatten()(x))

    with _keras_defaults():
        sequence = keras.Input((steps, n_related + n_independent))
        related = branch(sequence[..., :n_related], "related", recurrent=name != "cnn")
        independent = branch(sequence[..., n_related:], "independent", recurrent=False)
        final = layers.Concatenate(name="final")([related, independent])
        probabilities = layers.Dense(2, "softmax", **he("softmax"))(final)
        return keras.Model(sequence, probabilities, name=name)


def _compiled(model: Any, fused: bool = False) -> Any:
    import tensorflow as tf

    if fused:  # by XLA. Keras declines this for repeatable runs, though on one core it repeats
        model.train_step = tf.function(model.train_step, jit_compile=True)
    model.compile(
        import_keras().optimizers.Adam(LEARNING_RATE),
        "sparse_categorical_crossentropy",
        metrics=["accuracy"],
        steps_per_execution=256,  # usually a whole epoch without Python
        jit_compile=False,
    )
    # Variables that first appear while the step is traced would have it traced a second time.
    model.optimizer.build(model.trainable_variables)
    model.compute_metrics(None, tf.zeros(1, tf.int32), tf.fill((1, 2), 0.5))
    return model


class SequenceClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of two classes, whose input is [sequence, step, feature]."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(eq=False, repr=False)
class Network(SequenceClassifier):
    """A Keras network as a scikit-learn classifier of sequences.

    Given a validation set, its heads start at zero and the epoch of lowest loss is kept. Without
    one, it starts at random and runs every epoch, as in the paper.

    Parameters
    ----------
    architecture
        A name for `build_network`, or a function from (windows, features) to an uncompiled Keras
        model that ends in a softmax of two.
    epochs
        The most to train for.
    seed
        Of the initial weights and the batches.
    n_independent
        How many features, at the end, go to the time-independent branch.
    published
        Train as in the paper even when there is a validation set.

    Attributes
    ----------
    weights_ : list of numpy.ndarray
        What `fit` learned.
    history_ : pandas.DataFrame
        The learning curves, with a row for each epoch.
    """

    architecture: str | Callable[[int, int], Any] = "cnn_lstm"
    epochs: int = 40
    seed: int = 0
    n_independent: int = 21
    published: bool = False

    def fit(
        self, x: np.ndarray, y: np.ndarray, watch: Labelled | None = None, stop_early: bool = False
    ) -> "Network":
        """Train on sequences as they are. `Classifier` balances and scales them first.

        Parameters
        ----------
        x
            Sequences [sequence, window, feature].
        y
            Their labels, of two kinds.
        watch
            Another (x, y), which is scored after each epoch.
        stop_early
            Let the loss on `watch` stop the training.

        Returns
        -------
        Network
            This one, fitted.
        """
        self.classes_ = np.unique(y)
        if self.classes_.size != 2:
            raise ValueError("Training needs two kinds of label, and at least one of each.")
        x, y = self._encoded(x, y)
        keras = import_keras()
        careful = stop_early and not self.published
        with _keras_defaults():
            model = self._model(x.shape, not careful, fused=len(x) >= FUSED_FROM)
            patience = max(PATIENCE, PATIENCE_BATCHES // max(1, len(x) // BATCH))
            stopping = keras.callbacks.EarlyStopping(patience=patience, restore_best_weights=True)
            history = model.fit(
                self._batches(x, y),
                epochs=self.epochs,
                shuffle=False,
                validation_data=watch and self._whole(*self._encoded(*watch)),
                callbacks=[stopping] if careful else [],
                verbose=0,
            )
            self.weights_: list[np.ndarray] = model.get_weights()
        self.history_ = pd.DataFrame(history.history).assign(epoch=np.add(history.epoch, 1))
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        x
            Sequences [sequence, window, feature].

        Returns
        -------
        numpy.ndarray
            Shaped [sequence, 2].
        """
        check_is_fitted(self, "weights_")
        x = np.asarray(x, np.float32)
        with _keras_defaults():
            model = self._model(x.shape, self.published)
            model.set_weights(self.weights_)
            chunks = np.array_split(x, len(x) // 512 + 1)
            return np.concatenate([model.predict_on_batch(chunk) for chunk in chunks])

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Predict the likelier class.

        Parameters
        ----------
        x
            Sequences [sequence, window, feature].

        Returns
        -------
        numpy.ndarray
            A label for each sequence.
        """
        likelier = self.predict_proba(x).argmax(axis=1)
        return self.classes_[likelier]

    def _encoded(self, x: np.ndarray, y: np.ndarray) -> Labelled:
        return np.asarray(x, np.float32), (np.asarray(y) == self.classes_[1]).astype(np.int32)

    def _model(self, shape: tuple[int, ...], published: bool, fused: bool = False) -> Any:
        """A compiled model at its start. A named one is traced once a process, then reset."""
        keras = import_keras()
        _, steps, n_features = shape
        if callable(self.architecture):
            # Keras seeds new layers from Python's generator, which is left as it was found.
            callers_state = random.getstate()
            random.seed(self.seed)
            try:
                return _compiled(self.architecture(steps, n_features))
            finally:
                random.setstate(callers_state)
        if not 0 < self.n_independent < n_features:
            raise ValueError(
                f"With {n_features} features, n_independent={self.n_independent} leaves a branch "
                "empty. Set it to the number of time-independent features, which come last."
            )
        # Kept with Keras, since the graphs last as long as it does, and are no part of a result.
        kept = vars(keras).setdefault("_aerogaze", {})
        design = self.architecture, steps, n_features - self.n_independent, self.n_independent
        key = design, fused, LEARNING_RATE, build_network
        if (start := (key, self.seed, published)) not in kept:
            fresh = build_network(*design, seed=self.seed, published=published)
            kept[start] = fresh.get_weights()
            if key not in kept:
                kept[key] = _compiled(fresh, fused), [v.numpy() for v in fresh.optimizer.variables]
        model, unused_optimizer = kept[key]
        model.set_weights(kept[start])
        model.optimizer.set_weights(unused_optimizer)
        return model

    def _batches(self, x: np.ndarray, y: np.ndarray) -> Any:
        import tensorflow as tf

        rows = tf.data.Dataset.from_tensor_slices((x, y))
        # This is `rows.shuffle`, which would take its first seed from `tf.random.set_seed`.
        shuffled = tf.raw_ops.ShuffleDatasetV3(
            input_dataset=tf.data.experimental.to_variant(rows),
            buffer_size=len(x),
            seed=TENSORFLOWS_DEFAULT_SEED,
            seed2=self.seed,
            seed_generator=tf.raw_ops.DummySeedGenerator(),
            output_types=[x.dtype, y.dtype],
            output_shapes=[x.shape[1:], ()],
        )
        rows = tf.data.experimental.from_variant(shuffled, rows.element_spec)
        # Whole batches only, reshuffled each epoch: a last batch of one would upset batch norm.
        return _untuned(rows.batch(min(BATCH, len(x)), drop_remainder=True))

    def _whole(self, x: np.ndarray, y: np.ndarray) -> Any:
        import tensorflow as tf

        return _untuned(tf.data.Dataset.from_tensor_slices((x, y)).batch(2048))


def _untuned(batches: Any) -> Any:
    """With no threads that tune or fetch ahead: each epoch would wait for them to wake and end."""
    import tensorflow as tf

    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return batches.with_options(options)
