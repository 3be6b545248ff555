"""What the trials say of an experiment's design: its order, its sides, and its lengths."""

import numpy as np
import pandas as pd

from aerogaze.evaluation.groups import Contrast, contrasts
from aerogaze.study.own.loading.measured import Measured, in_a_phase

KEYS = ["person", "phase"]
BRIEF_S = 5.0  # a phase of shorter trials sets no length while two longer ones can be compared
UNEQUAL_LENGTHS = 1.05  # the ratio of two mean lengths


def phase_order(data: Measured) -> pd.Index:
    """The phases in the order in which people mostly met them, or else by name."""
    began = data.trials.groupby(KEYS)["session_time"].min()
    places = began.groupby("person").rank().groupby("phase").mean()
    return places.sort_values(kind="stable").index


def by_phase(data: Measured, values: pd.DataFrame) -> pd.DataFrame:
    """The rows in the `phase_order`, so that every contrast runs one way."""
    places = phase_order(data).get_indexer(values.index.get_level_values("phase"))
    return values.iloc[places.argsort(kind="stable")]


def sides_of(data: Measured, facts: pd.DataFrame) -> list[Contrast]:
    """Each person's mean of some facts about trials, in each contrast that has two sides."""
    trials = in_a_phase(data.trials)
    values = trials[KEYS].join(facts.astype(float)).groupby(KEYS).mean().assign(had=1.0)
    found = contrasts(by_phase(data, values), data.groups)
    return [one for one in found if one.first["had"].count() and one.second["had"].count()]


def _lengths(trials: pd.DataFrame) -> list[pd.Series]:
    """The trials' lengths in each group and phase."""
    cells = in_a_phase(trials).groupby(["group", "phase"])["seconds"]
    return [own for _, own in cells] or [trials["seconds"]]


def lengths_differ(trials: pd.DataFrame) -> bool:
    """Whether the trials of some group or phase are longer than another's."""
    means = [own.mean() for own in _lengths(trials)]
    return max(means) > UNEQUAL_LENGTHS * min(means)


def fitting_seconds(trials: pd.DataFrame, shortest: float, longest: float) -> float:
    """The time that nine in ten trials of every group and phase last, up to `longest`.

    A phase whose trials are below the `shortest` sets no length, unless they all are.
    """
    cells = _lengths(trials)
    lasting = [own for own in cells if own.median() >= shortest]
    return min([longest, *(own.quantile(0.1, "higher") for own in lasting or cells)])


def equal_ends(trials: pd.DataFrame) -> pd.Series:
    """Where to end each trial, so that every group and phase has the same lengths."""
    cells = _lengths(trials)
    lasting = [own for own in cells if own.median() >= BRIEF_S]
    lengths = trials.groupby(["group", "phase"])["seconds"]
    rank = (lengths.rank() - 0.5) / lengths.transform("size")
    quantiles = [np.quantile(own, rank) for own in (lasting if len(lasting) > 1 else cells)]
    return trials["onset"] + trials["seconds"].clip(upper=np.min(quantiles, axis=0))
