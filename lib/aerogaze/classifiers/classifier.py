"""What every model shares: balanced classes, imputation and min-max scaling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import check_is_fitted

from aerogaze.classifiers.networks import NETWORKS, Labelled, Network, SequenceClassifier

MODELS = ("majority", "logistic", *NETWORKS)
PENALTIES = (0.01, 0.03, 0.1, 0.3, 1)  # as scikit-learn's C


@dataclass(eq=False, repr=False)
class Classifier(SequenceClassifier):
    """Predict a yes-or-no label from sequences, with balanced classes, imputation and scaling.

    Min-max scaling is equation 1 of Jin et al. (2023). All that is learned comes from the arguments
    of `fit`, and ends in an underscore.

    Parameters
    ----------
    estimator
        A `Network`, or any scikit-learn classifier with ``predict_proba``, which sees each sequence
        flattened.
    seed
        Of the undersampling. In a comparison, the run's seed replaces it.
    grid
        Hyperparameters of a scikit-learn classifier to choose among.
    """

    estimator: Any
    seed: int = 0
    grid: Mapping[str, Sequence] | None = None

    def fit(
        self,
        x: np.ndarray,
        y: np.ndarray,
        validation: Labelled | None = None,
        watch: Labelled | None = None,
    ) -> "Classifier":
        """Train on undersampled classes.

        Parameters
        ----------
        x
            Sequences [sequence, window, feature].
        y
            Their labels, of 0 and 1.
        validation
            Another (x, y), whose loss stops a network early or chooses from `grid`.
        watch
            Another (x, y), which only gives a network a second learning curve.

        Returns
        -------
        Classifier
            This one, fitted.
        """
        x = np.asarray(x)
        y = np.asarray(y)
        if x.ndim != 3 or len(x) != len(y):
            raise ValueError("Give sequences as [sequence, step, feature], and one label for each.")
        if set(np.unique(y)) != {0, 1}:
            raise ValueError("Training needs labels of 0 and 1, and at least one of each.")
        self.classes_ = np.unique(y)
        self.steps_ = x.shape[1]
        self.rate_ = float(y.mean())
        self.fill_, self.low_, high = _median_and_ends(x.reshape(-1, x.shape[-1]))
        self.range_ = np.where(high > self.low_, high - self.low_, 1)
        self.estimator_ = clone(self.estimator, safe=False)
        training = self._balanced(x, y)
        shown = validation or watch
        held = self._balanced(*shown) if shown and len(set(shown[1])) == 2 else None
        if validation and not held:
            training, held = _last_fifth_apart(*training)
        if isinstance(self.estimator_, Network):
            self.estimator_.fit(*training, held, bool(validation and held))
        elif self.grid and validation and held:
            tried = [clone(self.estimator).set_params(**one) for one in ParameterGrid(self.grid)]
            losses = [log_loss(held[1], one.fit(*training).predict_proba(held[0])) for one in tried]
            self.estimator_ = tried[np.argmin(losses)]
        else:
            self.estimator_.fit(*training)
        return self

    def balanced_proba(self, x: np.ndarray) -> np.ndarray:
        """Predict the probability of yes, if yes and no were equally common.

        Parameters
        ----------
        x
            Sequences [sequence, window, feature].

        Returns
        -------
        numpy.ndarray
            One for each sequence. Above 0.5 counts as a yes.
        """
        check_is_fitted(self)
        x = np.asarray(x)
        if x.shape[1:] != (self.steps_, self.fill_.size):
            raise ValueError(
                f"The model reads sequences of {self.steps_} steps and {self.fill_.size} features, "
                f"not of shape {x.shape[1:]}."
            )
        if not len(x):
            return np.empty(0)
        return self.estimator_.predict_proba(self._scaled(x))[:, 1].astype(float)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Predict yes where `balanced_proba` is above 0.5, as the study's balanced accuracy does.

        At the true rate, the likelier answer for a rare event would nearly always be no.

        Parameters
        ----------
        x
            Sequences [sequence, window, feature].

        Returns
        -------
        numpy.ndarray
            A label for each sequence.
        """
        yes = self.balanced_proba(x) > 0.5
        return self.classes_[yes.astype(int)]

    def at_true_rate(self, balanced: np.ndarray) -> np.ndarray:
        """Undo the balancing, by Bayes' rule with the training data's share of yes.

        Parameters
        ----------
        balanced
            Probabilities of yes, from a model that was trained on even classes.

        Returns
        -------
        numpy.ndarray
            The probabilities at the true rate.
        """
        yes, no = balanced * self.rate_, (1 - balanced) * (1 - self.rate_)
        return yes / (yes + no)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Predict probabilities at the training data's true rate.

        Parameters
        ----------
        x
            Sequences [sequence, window, feature].

        Returns
        -------
        numpy.ndarray
            Of no and of yes, [sequence, 2].
        """
        yes = self.at_true_rate(self.balanced_proba(x))
        return np.column_stack([1 - yes, yes])

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        scaled = (np.where(np.isfinite(x), x, self.fill_) - self.low_) / self.range_
        if isinstance(self.estimator_, SequenceClassifier):
            return scaled.astype(np.float32)
        return scaled.reshape(len(x), -1).astype(float)

    def _balanced(self, x: np.ndarray, y: np.ndarray) -> Labelled:
        rows = balanced_rows(y, self.seed)
        return self._scaled(x[rows]), np.asarray(y)[rows].astype(np.int32)


class NearestNeighbour(SequenceClassifier):
    """Copies the label of the training sequence whose mean over its steps is nearest."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> "NearestNeighbour":
        """Remember every sequence."""
        self.remembered_ = KNeighborsClassifier(1, algorithm="brute").fit(x.mean(axis=1), y)
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """[sequence, class] probabilities, each 0 or 1."""
        return self.remembered_.predict_proba(x.mean(axis=1))


def balanced_rows(y: np.ndarray, seed: int) -> np.ndarray:
    """Undersample the commoner class.

    Parameters
    ----------
    y
        Labels of 0 and 1.
    seed
        Of the draw.

    Returns
    -------
    numpy.ndarray
        The row numbers of all of the rarer class, and of as many of the other, in order.
    """
    rng = np.random.default_rng(seed)
    classes = [np.flatnonzero(y == label) for label in (0, 1)]
    size = min(map(len, classes))
    return np.sort(np.concatenate([rng.permutation(rows)[:size] for rows in classes]))


def _median_and_ends(windows: np.ndarray) -> np.ndarray:
    """Of each column's finite values, or zeros. One sort is several times as quick as nanmedian."""
    found = []
    for column in np.asfortranarray(windows, np.result_type(windows, np.float32)).T:
        known = np.sort(column[np.isfinite(column)])
        known = known if known.size else np.zeros(1, known.dtype)
        found.append((known[[(known.size - 1) // 2, known.size // 2]].mean(), known[0], known[-1]))
    return np.transpose(found)


def _last_fifth_apart(x: np.ndarray, y: np.ndarray) -> tuple[Labelled, Labelled | None]:
    """Stand-ins for validation rows that lack a class, from the end of each class in training."""
    last = pd.Series(y).groupby(y).cumcount(ascending=False).to_numpy() < len(y) // 10
    return (x[~last], y[~last]), (x[last], y[last]) if last.any() else None


def penalty(c: Any) -> dict[str, Any]:
    """The keyword that gives LogisticRegression this C: from scikit-learn 1.10, its inverse."""
    return {"alpha": 1 / c} if hasattr(LogisticRegression(), "alpha") else {"C": c}


def make_classifier(
    name: str, seed: int = 0, epochs: int = 40, n_independent: int = 21
) -> Classifier:
    """Make one of the study's classifiers.

    Parameters
    ----------
    name
        "logistic", "cnn", "lstm" or "cnn_lstm", as in Jin et al. (2023); or "majority", "boosting"
        or "nearest_neighbour". A network's name may end in "_published", for no early stopping.
    seed
        Of the undersampling and the initial weights.
    epochs
        The most that a network trains for.
    n_independent
        How many features, at the end, go to a network's time-independent branch.

    Returns
    -------
    Classifier
        Unfitted.

    Examples
    --------
    >>> x = np.arange(40.0).reshape(20, 2, 1)
    >>> make_classifier("logistic").fit(x, np.arange(20) >= 10).predict(x[[0, -1]])
    array([False,  True])
    """
    if (architecture := name.removesuffix("_published")) in NETWORKS:
        network = Network(architecture, epochs, seed, n_independent, architecture != name)
        return Classifier(network, seed)
    trees = {"max_depth": 3, "max_features": 0.2, "max_bins": 63, "early_stopping": False}
    baselines = {
        "majority": (DummyClassifier(), None),
        "logistic": (LogisticRegression(max_iter=2000), penalty(np.array(PENALTIES))),
        "boosting": (
            HistGradientBoostingClassifier(**trees, random_state=seed),
            {"learning_rate": [0.02, 0.06]},
        ),
        "nearest_neighbour": (NearestNeighbour(), None),
    }
    if name not in baselines:
        known = ", ".join([*baselines, *NETWORKS, "cnn_lstm_published"])
        raise ValueError(f"Unknown model {name!r}: choose from {known}.")
    estimator, grid = baselines[name]
    return Classifier(estimator, seed, grid)
