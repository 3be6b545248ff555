"""Scores and paired differences of held-out predictions."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from aerogaze.evaluation import Resampled, result_table, table_over_seeds
from aerogaze.evaluation.scoring import score_statistics

LEVELS = ["model", "protocol", "metric"]


def score_table(predictions: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Score each model under each protocol, with a participant-level bootstrap.

    Parameters
    ----------
    predictions
        From `cross_validate`.
    seed
        Of the bootstrap.

    Returns
    -------
    pandas.DataFrame
        ``value``, ``low`` and ``high``, indexed by model, protocol and metric.
    """
    table = result_table(_statistics(predictions, seed), LEVELS)
    return table.drop(columns="against").set_index(LEVELS)


def lead_table(predictions: pd.DataFrame, model: str, seed: int = 0) -> pd.DataFrame:
    """Compute one model's paired difference from each of the others.

    Parameters
    ----------
    predictions
        From `cross_validate`.
    model
        The one whose scores come first in each difference.
    seed
        Of the participant-level bootstrap.

    Returns
    -------
    pandas.DataFrame
        ``value``, ``low`` and ``high``, indexed by the other model (``against``), protocol and
        metric.
    """
    pairs = [(model, other) for other in predictions["model"].unique()]
    table = result_table(_statistics(predictions, seed), LEVELS, pairs)
    return table[table["against"] != ""].drop(columns="model").set_index(["against", *LEVELS[1:]])


def seed_table(
    predictions: pd.DataFrame,
    pairs: Sequence[tuple[str, str]] = (),
    seed: int = 0,
    same_people: bool = False,
    across: str = "model",
) -> pd.DataFrame:
    """Scores and paired differences, for each seed and for all of them together.

    Parameters
    ----------
    predictions
        From `over_seeds`.
    pairs
        Each (first, second) names two models, and gives the first's scores less the second's.
    seed
        Of the bootstrap.
    same_people
        Whether every seed has the same people. Otherwise each has a cohort of its own.
    across
        "protocol" if the pairs name two protocols.

    Returns
    -------
    pandas.DataFrame
        As from `evaluation.table_over_seeds`, by ``model``, ``protocol`` and ``metric``.
    """
    statistics = partial(_statistics, seed=seed)
    table = table_over_seeds(predictions, statistics, LEVELS, pairs, across, same_people)
    return table.dropna(subset="value")


def _statistics(predictions: pd.DataFrame, seed: int) -> dict[tuple, Resampled]:
    return {
        (*key, metric): statistic
        for key, group in predictions.groupby(["model", "protocol"], sort=False)
        for metric, statistic in score_statistics(group, seed).items()
    }
