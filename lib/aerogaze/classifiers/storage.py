"""A trained classifier and its scaler as plain arrays, so that opening one runs no code."""

import io
import json
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from aerogaze.classifiers.classifier import Classifier
from aerogaze.classifiers.networks import Network

FORMAT_VERSION = 1


def save_classifier(classifier: Classifier, path: str | Path) -> None:
    """Write a classifier and its scaler as a NumPy archive that holds no pickle.

    Parameters
    ----------
    classifier
        A fitted logistic regression, CNN, LSTM or CNN-LSTM.
    path
        Usually ends in ".npz".
    """
    fitted = classifier.estimator_
    if isinstance(fitted, Network) and isinstance(fitted.architecture, str):
        network = fitted.get_params()
        weights = fitted.weights_
    elif isinstance(fitted, LogisticRegression):
        network, weights = None, [fitted.coef_, fitted.intercept_]
    else:
        raise ValueError("Only logistic regression and the three named networks can be saved.")
    header = {
        "classifier_format": FORMAT_VERSION,
        "network": network,
        "seed": classifier.seed,
        "steps": classifier.steps_,
        "rate": classifier.rate_,
    }
    scaler = np.array([classifier.fill_, classifier.low_, classifier.range_])
    text = json.dumps(header, default=int)  # a grid search may have set NumPy's integers
    with open(path, "wb") as file:
        np.savez_compressed(file, *weights, header=text, scaler=scaler)


def load_classifier(path: str | Path) -> Classifier:
    """Read a classifier that `save_classifier` wrote.

    Parameters
    ----------
    path
        The archive.

    Returns
    -------
    Classifier
        Fitted.

    Raises
    ------
    ValueError
        For any other file, or a damaged one.
    """
    content = io.BytesIO(Path(path).read_bytes())
    try:
        with np.load(content, allow_pickle=False) as arrays:
            if arrays.zip.testzip():
                raise ValueError("A checksum is wrong.")
            header = json.loads(str(arrays["header"]))
            if (version := header["classifier_format"]) == FORMAT_VERSION:
                weights = [arrays[f"arr_{n}"] for n in range(len(arrays) - 2)]
                return _restored(header, arrays["scaler"], weights)
    except Exception as error:  # zipfile, zlib and NumPy have many kinds for a damaged file
        raise ValueError(f"{path} is not a saved aerogaze classifier.") from error
    raise ValueError(f"{path} has format {version}, which needs a newer aerogaze.")


def _restored(header: dict, scaler: np.ndarray, weights: list[np.ndarray]) -> Classifier:
    unfitted = Network(**header["network"]) if header["network"] else LogisticRegression()
    classifier = Classifier(unfitted, header["seed"])
    fitted = clone(unfitted)
    if isinstance(fitted, LogisticRegression):
        fitted.coef_, fitted.intercept_ = weights
    elif weights[-2].shape == (4, 2):  # the softmax's, unless the archive's list was cut short
        fitted.weights_ = weights
    else:
        raise ValueError("Weights are missing.")
    classifier.classes_ = fitted.classes_ = np.array([0, 1])
    classifier.estimator_, classifier.steps_ = fitted, header["steps"]
    classifier.rate_ = header["rate"]
    classifier.fill_, classifier.low_, classifier.range_ = scaler
    return classifier
