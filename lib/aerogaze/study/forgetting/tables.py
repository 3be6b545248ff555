"""Scores and paired differences of held-out predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.evaluation import Estimate, Resampled, paired_differences, pick, result_table
from aerogaze.evaluation.scoring import score_statistics

LEVELS = ["model", "protocol", "metric"]


def score_table(predictions: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """`value`, `low` and `high`, indexed by model, protocol and metric."""
    table = result_table(_statistics(predictions, seed), LEVELS)
    return table.drop(columns="against").set_index(LEVELS)


def lead_table(predictions: pd.DataFrame, model: str, seed: int = 0) -> pd.DataFrame:
    """By how much `model` beats each other one, indexed by that other, protocol and metric."""
    pairs = [(model, other) for other in predictions["model"].unique()]
    table = result_table(_statistics(predictions, seed), LEVELS, pairs)
    return table[table["against"] != ""].drop(columns="model").set_index(["against", *LEVELS[1:]])


def seed_table(
    predictions: pd.DataFrame,
    pairs: Sequence[tuple[str, str]] = (),
    seed: int = 0,
    same_people: bool = False,
) -> pd.DataFrame:
    """Scores and the leads in `pairs`, for each `seed` of the predictions and for "all" together.

    Each seed is a fresh cohort, unless they all have the `same_people`.
    """
    together = predictions if same_people else _named_apart(predictions)
    parts = [("all", together), *predictions.groupby("seed")]
    tables = [
        result_table(_statistics(own, seed), LEVELS, pairs).assign(seed=str(name))
        for name, own in parts
    ]
    return pd.concat(tables, ignore_index=True).dropna(subset="value")


def lead_error(predictions: pd.DataFrame, model: str, over: str, seed: int) -> tuple[int, float]:
    """The number of people in all cohorts, and the standard error of a lead in accuracy."""
    statistics = _statistics(_named_apart(predictions), seed)
    lead = statistics[model, "by_person", "accuracy"] - statistics[over, "by_person", "accuracy"]
    return len(lead.people), float(np.nanstd(lead.draws[1:]))


def _named_apart(predictions: pd.DataFrame) -> pd.DataFrame:
    return predictions.assign(person=predictions.groupby(["seed", "person"]).ngroup().to_numpy())


def protocol_gain(
    predictions: pd.DataFrame, model: str, protocol: str, over: str, seed: int = 0
) -> dict[str, Estimate]:
    """One model's scores under `protocol` less its scores under `over`, paired by person."""
    own = predictions[predictions["model"] == model]
    return paired_differences(own[own["protocol"] == protocol], own[own["protocol"] == over], seed)


def estimate(table: pd.DataFrame, *key: Any) -> Estimate:
    """`pick` from a `score_table` or `lead_table`, with a value for each level of its index."""
    return pick(table, **dict(zip(map(str, table.index.names), key, strict=True)))


def _statistics(predictions: pd.DataFrame, seed: int) -> dict[tuple, Resampled]:
    return {
        (*key, metric): statistic
        for key, group in predictions.groupby(["model", "protocol"], sort=False)
        for metric, statistic in score_statistics(group, seed).items()
    }
