"""One model on one fold."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from aerogaze.evaluation.folds import Fold


def fit_fold(classifier: Any, x: np.ndarray, y: np.ndarray, fold: Fold) -> Any:
    """A fitted copy. With no validation rows the test rows are plotted, and steer nothing."""
    held = {"validation": fold.validation} if fold.validation.size else {"watch": fold.test}
    extra = {role: (x[rows], y[rows]) for role, rows in held.items()}
    return clone(classifier, safe=False).fit(x[fold.train], y[fold.train], **extra)


def predict_fold(
    classifier: Any, x: np.ndarray, y: np.ndarray, fold: Fold
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The test rows' balanced `score` and true-rate `probability`, and any learning curves."""
    fitted = fit_fold(classifier, x, y, fold)
    score = fitted.balanced_proba(x[fold.test])
    predicted = pd.DataFrame({"score": score, "probability": fitted.at_true_rate(score)}, fold.test)
    return predicted, getattr(fitted.estimator_, "history_", pd.DataFrame())
