"""Scores of yes-or-no predictions, with intervals and paired differences over people.

A table of predictions has a `person`, a true `label`, a balanced `score` and a `probability`.
Each score is worked out from per-person counts, so that a resample costs a matrix product where
scikit-learn would sort every row again. The tests hold the two to the same values.
"""

import numpy as np
import pandas as pd

from aerogaze.evaluation.intervals import SHARE, Estimate, resampled_counts
from aerogaze.evaluation.results import Resampled


def resampled_scores(predictions: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Each score (a column) in the sample itself (row 0) and in each resample of its people."""
    person, names = pd.factorize(predictions["person"], sort=True)
    drawn = resampled_counts(len(names), seed).astype(float)
    label, score = predictions["label"].to_numpy(bool), predictions["score"].to_numpy()

    def per_person(values: np.ndarray) -> np.ndarray:
        return np.bincount(person, values, len(names))

    yes, no = per_person(label), per_person(~label)
    hits, alarms = per_person(label & (score > 0.5)), per_person(~label & (score > 0.5))
    errors = per_person((predictions["probability"].to_numpy() - label) ** 2)

    # wins[i, j]: pairs of a yes of person i and a no of person j in which the yes scores higher.
    wins = np.zeros((len(names), len(names)))
    for j in range(len(names)):
        others = np.sort(score[~label & (person == j)])
        below = sum(np.searchsorted(others, score[label], side) for side in ("left", "right")) / 2
        wins[:, j] = np.bincount(person[label], below, len(names))

    with np.errstate(invalid="ignore", divide="ignore"):
        own_auc = np.diag(wins) / (yes * no)
        scores = {
            "accuracy": (drawn @ hits / (drawn @ yes) + 1 - drawn @ alarms / (drawn @ no)) / 2,
            "auc": ((drawn @ wins) * drawn).sum(axis=1) / (drawn @ yes) / (drawn @ no),
            "auc_within_person": drawn @ np.nan_to_num(own_auc) / (drawn @ np.isfinite(own_auc)),
            "average_precision": _average_precision(person, label, score, drawn),
            "f1": 2 * drawn @ hits / (drawn @ (yes + hits + alarms)),
            "brier": drawn @ errors / (drawn @ (yes + no)),
        }
    return pd.DataFrame(scores)


def _average_precision(
    person: np.ndarray, label: np.ndarray, score: np.ndarray, drawn: np.ndarray
) -> np.ndarray:
    cuts = np.unique(-score[label])
    reached = np.zeros((2, drawn.shape[1], cuts.size + 1))
    np.add.at(reached, (label.astype(int), person, np.searchsorted(cuts, -score)), 1)
    found, flagged = reached[1, :, :-1], reached.sum(axis=0)[:, :-1].cumsum(axis=1)
    found_so_far, total = found.cumsum(axis=1), np.zeros(len(drawn))
    for part in np.array_split(np.arange(cuts.size), cuts.size // 500 + 1):
        precision = drawn @ found_so_far[:, part] / np.maximum(drawn @ flagged[:, part], 1)
        total += (precision * (drawn @ found[:, part])).sum(axis=1)
    return total / (drawn @ found.sum(axis=1))


def score_statistics(predictions: pd.DataFrame, seed: int = 0) -> dict[str, Resampled]:
    """Each score by name, as `result_table` takes it."""
    people, draws = sorted(predictions["person"].unique()), resampled_scores(predictions, seed)
    counted = {"auc_within_person": (predictions.groupby("person")["label"].nunique() > 1).sum()}
    return {
        name: Resampled(draws[name].to_numpy(), people, SHARE, counted.get(name, np.inf))
        for name in draws.columns
    }


def scores(predictions: pd.DataFrame, seed: int = 0) -> dict[str, Estimate]:
    """Balanced `accuracy`, `auc`, `auc_within_person`, `average_precision`, `f1` and `brier`."""
    return {name: score.estimate() for name, score in score_statistics(predictions, seed).items()}


def paired_differences(
    first: pd.DataFrame, second: pd.DataFrame, seed: int = 0
) -> dict[str, Estimate]:
    """Each score of `first` less that of `second`, with the same people drawn for both."""
    ours, theirs = score_statistics(first, seed), score_statistics(second, seed)
    return {name: (ours[name] - theirs[name]).estimate() for name in ours}
