"""Folds, scores, intervals, and the table of results."""

from aerogaze.evaluation.alarms import at_false_alarm_rate, catch_curve
from aerogaze.evaluation.folds import PROTOCOLS, Fold, make_folds, overlaps, person_folds
from aerogaze.evaluation.intervals import Estimate, mean_interval
from aerogaze.evaluation.results import (
    PersonMean,
    Resampled,
    pick,
    result_table,
    select,
    table_over_seeds,
)
from aerogaze.evaluation.scoring import scores

__all__ = [
    "PROTOCOLS",
    "Estimate",
    "Fold",
    "PersonMean",
    "Resampled",
    "at_false_alarm_rate",
    "catch_curve",
    "make_folds",
    "mean_interval",
    "overlaps",
    "person_folds",
    "pick",
    "result_table",
    "scores",
    "select",
    "table_over_seeds",
]
