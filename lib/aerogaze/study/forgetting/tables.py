"""Scores and paired differences of held-out predictions."""

from collections.abc import Sequence
from typing import Any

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
    predictions: pd.DataFrame, pairs: Sequence[tuple[str, str]] = (), seed: int = 0
) -> pd.DataFrame:
    """Scores and the leads in `pairs`, for each `seed`'s cohort and for "all" together."""
    cohort = predictions["seed"].astype(str)
    everyone = predictions.assign(person=predictions["person"] + " of " + cohort.to_numpy())
    parts = [("all", everyone), *predictions.groupby(cohort.to_numpy())]
    tables = [
        result_table(_statistics(own, seed), LEVELS, pairs).assign(seed=n) for n, own in parts
    ]
    return pd.concat(tables, ignore_index=True).dropna(subset="value")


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
