"""One model on one fold."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from aerogaze.evaluation.folds import Fold


def fit_fold(classifier: Any, x: np.ndarray, y: np.ndarray, fold: Fold, watch: bool = False) -> Any:
    """A fitted copy. With `watch`, the test rows get a learning curve, and steer nothing."""
    extra = {}
    if fold.validation.size:
        extra["validation"] = x[fold.validation], y[fold.validation]
    elif watch:
        extra["watch"] = x[fold.test], y[fold.test]
    return clone(classifier, safe=False).fit(x[fold.train], y[fold.train], **extra)


def predict_fold(
    classifier: Any, x: np.ndarray, y: np.ndarray, fold: Fold, watch: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The test rows' balanced `score` and true-rate `probability`, and any learning curves."""
    fitted = fit_fold(classifier, x, y, fold, watch)
    score = fitted.balanced_proba(x[fold.test])
    predicted = pd.DataFrame({"score": score, "probability": fitted.at_true_rate(score)}, fold.test)
    return predicted, getattr(fitted.estimator_, "history_", pd.DataFrame())
