"""Scores of yes-or-no predictions, with intervals and paired differences over people.

A table of predictions has a `person`, a true `label`, a balanced `score` and a `probability`.
Each score is worked out from per-person counts, so that a resample costs a matrix product where
scikit-learn would sort every row again. The tests hold the two to the same values.
"""

import numpy as np
import pandas as pd

from aerogaze.evaluation.intervals import SHARE, Estimate, resampled_counts
from aerogaze.evaluation.results import Resampled

MOST_LEVELS = 512  # for the resamples alone, which give only the width of an interval


def resampled_scores(predictions: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Each score (a column) in the sample itself (row 0) and in each resample of its people."""
    person, names = pd.factorize(predictions["person"], sort=True)
    drawn = resampled_counts(len(names), seed).astype(float)
    label = predictions["label"].to_numpy(bool)
    score = predictions["score"].to_numpy()

    def per_person(values: np.ndarray) -> np.ndarray:
        return np.bincount(person, values, len(names))

    yes = per_person(label)
    no = per_person(~label)
    hits = per_person(label & (score > 0.5))
    alarms = per_person(~label & (score > 0.5))
    errors = per_person((predictions["probability"].to_numpy() - label) ** 2)

    ranks = pd.Series(score).groupby(person).rank().to_numpy()

    with np.errstate(invalid="ignore", divide="ignore"):
        own_auc = (per_person(ranks * label) - yes * (yes + 1) / 2) / (yes * no)
        auc, precision = _ranking_scores(person, label, score, drawn, MOST_LEVELS)
        exact = _ranking_scores(0 * person, label, score, np.ones((1, 1)), len(score))
        auc[:1], precision[:1] = exact
        scores = {
            "accuracy": (drawn @ hits / (drawn @ yes) + 1 - drawn @ alarms / (drawn @ no)) / 2,
            "auc": auc,
            "auc_within_person": drawn @ np.nan_to_num(own_auc) / (drawn @ np.isfinite(own_auc)),
            "average_precision": precision,
            "f1": 2 * drawn @ hits / (drawn @ (yes + hits + alarms)),
            "brier": drawn @ errors / (drawn @ (yes + no)),
        }
    return pd.DataFrame(scores)


def _ranking_scores(
    person: np.ndarray, label: np.ndarray, score: np.ndarray, drawn: np.ndarray, most_levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """AUC and average precision for each row of `drawn`, with scores rounded to so many levels."""
    levels = np.unique(-score)
    if levels.size > most_levels:
        # Half of the levels follow the yeses, which may be few and bunched at the top.
        shares = np.linspace(0, 1, most_levels // 2)
        groups = (part for part in (score, score[label]) if part.size)
        levels = np.unique([np.quantile(-part, shares, method="nearest") for part in groups])
    counts = np.zeros((2, drawn.shape[1], levels.size + 1))
    np.add.at(counts, (label.astype(int), person, np.searchsorted(levels, -score)), 1)
    no, yes = drawn @ counts  # by level, from the highest score down
    found = yes.cumsum(axis=1)
    false = no.cumsum(axis=1)
    auc = (no * (found - yes / 2)).sum(axis=1) / (found[:, -1] * false[:, -1])
    return auc, (yes * found / np.maximum(found + false, 1)).sum(axis=1) / found[:, -1]


def score_statistics(predictions: pd.DataFrame, seed: int = 0) -> dict[str, Resampled]:
    """Each score by name, as `result_table` takes it."""
    people = sorted(predictions["person"].unique())
    draws = resampled_scores(predictions, seed)
    counted = {"auc_within_person": (predictions.groupby("person")["label"].nunique() > 1).sum()}
    return {
        name: Resampled(draws[name].to_numpy(), people, SHARE, counted.get(name, np.inf))
        for name in draws.columns
    }


def scores(predictions: pd.DataFrame, seed: int = 0) -> dict[str, Estimate]:
    """Score yes-or-no predictions, with a participant-level bootstrap.

    Parameters
    ----------
    predictions
        With ``person``, the true ``label``, a ``score`` for even classes, and a ``probability`` at
        the true rate.
    seed
        Of the bootstrap.

    Returns
    -------
    dict of Estimate
        Balanced ``accuracy``, ``auc``, ``auc_within_person``, ``average_precision``, ``f1`` and
        ``brier``.
    """
    return {name: score.estimate() for name, score in score_statistics(predictions, seed).items()}
