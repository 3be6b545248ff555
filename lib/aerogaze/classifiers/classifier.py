"""What every model shares: balanced classes, imputation and min-max scaling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from aerogaze.classifiers.networks import NETWORKS, Labelled, Network, SequenceClassifier

MODELS = ("majority", "logistic", *NETWORKS)


@dataclass(eq=False, repr=False)
class Classifier(SequenceClassifier):
    """Predicts a yes-or-no label from sequences shaped [sequence, step, feature].

    `estimator` is a `Network`, or any scikit-learn classifier, which sees each sequence flattened.
    All that is learned comes from the arguments of `fit`, and ends in an underscore.
    """

    estimator: Any
    seed: int = 0

    def fit(
        self,
        x: np.ndarray,
        y: np.ndarray,
        validation: Labelled | None = None,
        watch: Labelled | None = None,
    ) -> "Classifier":
        """A network stops early on `validation`. Without it, `watch` only gives a second curve."""
        x, y = np.asarray(x), np.asarray(y)
        if x.ndim != 3 or len(x) != len(y):
            raise ValueError("Give sequences as [sequence, step, feature], and one label for each.")
        if set(np.unique(y)) != {0, 1}:
            raise ValueError("Training needs labels of 0 and 1, and at least one of each.")
        self.classes_, self.steps_, self.rate_ = np.unique(y), x.shape[1], float(y.mean())
        windows = pd.DataFrame(np.where(np.isfinite(x), x, np.nan).reshape(-1, x.shape[-1]))
        self.fill_, self.low_, high = windows.agg(["median", "min", "max"]).fillna(0).to_numpy()
        self.range_ = np.where(high > self.low_, high - self.low_, 1)
        self.estimator_ = clone(self.estimator, safe=False)
        if isinstance(self.estimator_, Network):
            shown = validation or watch
            usable = self._balanced(*shown) if shown and len(set(shown[1])) == 2 else None
            self.estimator_.fit(*self._balanced(x, y), usable, bool(validation and usable))
        else:
            self.estimator_.fit(*self._balanced(x, y))
        return self

    def balanced_proba(self, x: np.ndarray) -> np.ndarray:
        """P(yes) if yes and no were equally common. Above 0.5 counts as a yes."""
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
        """Yes where `balanced_proba` is above 0.5, as in the study's balanced accuracy.

        At the true rate, the likelier answer for a rare event would nearly always be no.
        """
        yes = self.balanced_proba(x) > 0.5
        return self.classes_[yes.astype(int)]

    def at_true_rate(self, balanced: np.ndarray) -> np.ndarray:
        """Undo the balancing, by Bayes' rule with the training data's share of yes."""
        yes, no = balanced * self.rate_, (1 - balanced) * (1 - self.rate_)
        return yes / (yes + no)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """[sequence, (no, yes)] probabilities, at the training data's true rate."""
        yes = self.at_true_rate(self.balanced_proba(x))
        return np.column_stack([1 - yes, yes])

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        scaled = (np.where(np.isfinite(x), x, self.fill_) - self.low_) / self.range_
        if isinstance(self.estimator_, Network):
            return scaled.astype(np.float32)
        return scaled.reshape(len(x), -1).astype(float)

    def _balanced(self, x: np.ndarray, y: np.ndarray) -> Labelled:
        """All of the rarer class, and as many of the other, drawn at random."""
        rng = np.random.default_rng(self.seed)
        classes = [np.flatnonzero(y == label) for label in (0, 1)]
        size = min(map(len, classes))
        rows = np.sort(np.concatenate([rng.permutation(rows)[:size] for rows in classes]))
        return self._scaled(x[rows]), np.asarray(y)[rows].astype(np.int32)


def make_classifier(
    name: str, seed: int = 0, epochs: int = 40, n_independent: int = 21
) -> Classifier:
    """One of MODELS, or "boosting". The baselines keep scikit-learn's defaults, untuned."""
    if name in NETWORKS:
        return Classifier(Network(name, epochs, seed, n_independent), seed)
    baselines = {
        "majority": DummyClassifier(),
        "logistic": LogisticRegression(max_iter=2000),
        "boosting": HistGradientBoostingClassifier(early_stopping=False, random_state=seed),
    }
    if name not in baselines:
        raise ValueError(f"Unknown model {name!r}: choose from {', '.join(MODELS)} and boosting.")
    return Classifier(baselines[name], seed)
