"""Scores and paired differences of held-out predictions."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from aerogaze.evaluation import Estimate, paired_differences, scores


def score_table(predictions: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """`value`, `low` and `high`, indexed by model, protocol and metric."""
    groups = predictions.groupby(["model", "protocol"], sort=False)
    return _stack({key: scores(group, seed) for key, group in groups})


def lead_table(predictions: pd.DataFrame, model: str, seed: int = 0) -> pd.DataFrame:
    """By how much `model` beats each other one, indexed by that other, protocol and metric."""
    groups = dict(iter(predictions.groupby(["model", "protocol"], sort=False)))
    leads = {
        (other, protocol): paired_differences(groups[model, protocol], group, seed)
        for (other, protocol), group in groups.items()
        if other != model and (model, protocol) in groups
    }
    return _stack(leads).rename_axis(index={"model": "against"})


def protocol_gain(
    predictions: pd.DataFrame, model: str, protocol: str, over: str, seed: int = 0
) -> dict[str, Estimate]:
    """One model's scores under `protocol` less its scores under `over`, paired by person."""
    own = predictions[predictions["model"] == model]
    return paired_differences(own[own["protocol"] == protocol], own[own["protocol"] == over], seed)


def estimate(table: pd.DataFrame, *key: Any) -> Estimate:
    """One row of a `score_table` or `lead_table`."""
    return Estimate(*table[list(Estimate._fields)].loc[key if len(key) > 1 else key[0]])


def _stack(estimates: Mapping[tuple, Mapping[str, Estimate]]) -> pd.DataFrame:
    rows = {(*key, metric): e for key, found in estimates.items() for metric, e in found.items()}
    index = pd.MultiIndex.from_tuples(list(rows), names=["model", "protocol", "metric"])
    return pd.DataFrame(list(rows.values()), index)
