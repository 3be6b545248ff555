"""Warning systems compared at one rate of false alarms."""

import numpy as np
import pandas as pd

from aerogaze.evaluation.intervals import POSITIVE, SHARE, resampled_counts
from aerogaze.evaluation.results import Resampled


def at_false_alarm_rate(
    counts: pd.DataFrame, per_hour: float, seed: int, part: str = "caught", whole: str = "events"
) -> Resampled:
    """Score a warning system at one rate of false alarms, interpolating between thresholds.

    Parameters
    ----------
    counts
        With ``false_alarms``, ``hours``, `part` and `whole`, for each ``person`` and ``threshold``.
    per_hour
        The rate of false alarms.
    seed
        Of the participant-level bootstrap.
    part
        The column whose sum is the score's numerator.
    whole
        The column whose sum is its denominator.

    Returns
    -------
    Resampled
        The sum of `part` over that of `whole`.
    """
    wide = counts.pivot(index="person", columns="threshold").sort_index(axis=1, ascending=False)
    drawn = resampled_counts(len(wide), seed)
    false, hours, *sums = (
        drawn @ wide[name].to_numpy(float) for name in ("false_alarms", "hours", part, whole)
    )
    rates = np.maximum.accumulate(false / hours, axis=1)
    above, below = (
        np.array([np.interp(per_hour, *curve) for curve in zip(rates, total, strict=True)])
        for total in sums
    )
    limits = SHARE if part == "caught" else POSITIVE
    return Resampled(above / np.where(below > 0, below, np.nan), list(wide.index), limits)


def catch_curve(counts: pd.DataFrame) -> pd.DataFrame:
    """Trace the share of events caught against the rate of false alarms.

    Parameters
    ----------
    counts
        The ``events``, ``caught``, ``false_alarms`` and ``hours`` of each person at each
        ``threshold``.

    Returns
    -------
    pandas.DataFrame
        ``caught`` and ``false_per_hour``, from the strictest threshold down.
    """
    total = counts.groupby("threshold")[["caught", "events", "false_alarms", "hours"]].sum()[::-1]
    caught, false = total["caught"] / total["events"], total["false_alarms"] / total["hours"]
    return pd.DataFrame({"caught": caught, "false_per_hour": false})
