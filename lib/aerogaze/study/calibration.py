"""Fit the simulated eye to real eyes: `python -m aerogaze.study.calibration` prints its TRAITS.

It compares statistics of the eyes alone, and never trains or scores a model.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aerogaze.datasets.eye import TRAITS, Trait
from aerogaze.datasets.mind_wandering import SPAN_S, load_eye_measures
from aerogaze.datasets.radar import EFFECT, simulate_radar
from aerogaze.evaluation import Resampled, result_table
from aerogaze.evaluation.intervals import resampled_counts
from aerogaze.gaze import measure
from aerogaze.gaze.runs import find_runs
from aerogaze.gaze.thresholds import Cleaning

STATISTICS = Trait._fields
# Each fitted trait, and the measure that it follows.
FOLLOWS = {
    "fixation_s": "fixation_mean",
    "losses_per_s": "gap_count",
    "loss_s": "closed_or_lost",
    "pupil_mm": "pupil_mean",
    "amplitude_deg": "saccade_length_mean",
}
MEASURES = ["fixation_count", *FOLLOWS.values()]


def simulated_measures(
    controller: int, minutes: float, effect: float, seed: int, traits: Mapping[str, Trait] = TRAITS
) -> pd.DataFrame:
    """Measure a simulated controller as `load_eye_measures` does real people.

    Parameters
    ----------
    controller
        The person's number, from 0.
    minutes
        The length of the session.
    effect
        A lapse shifts the eyes by this many times the shifts measured in real ones.
    seed
        Of the cohort.
    traits
        The parameters of the simulated eye.

    Returns
    -------
    pandas.DataFrame
        A row for each span of 25 s that is wholly inside or outside a lapse.
    """
    session = simulate_radar(controller, minutes, effect, seed, traits=traits)
    spans = measure(session.recording).windows(SPAN_S, 0)
    time = session.recording.samples["time"]
    lost = session.recording.samples["x"].isna()
    begun, over = find_runs(lost.to_numpy())
    gaps = time[begun[(over - begun) * time[1] >= Cleaning().shortest_loss]]
    lapsed = pd.Series(session.lapsed).groupby(lambda second: second // SPAN_S).mean()
    spans = spans.assign(
        gap_count=np.histogram(gaps, SPAN_S * np.arange(len(spans) + 1))[0],
        closed_or_lost=lost.groupby((time // SPAN_S).astype(int)).mean(),
        person=session.recording.person,
        lapsed=lapsed,
    )
    return spans.loc[spans["lapsed"].isin([0, 1]), ["person", "lapsed", *MEASURES]]


def eye_statistics(spans: pd.DataFrame, effect: float | None = None, seed: int = 0) -> pd.DataFrame:
    """Summarise how eye measures vary between people, within them, and in a lapse.

    Parameters
    ----------
    spans
        From `load_eye_measures` or `simulated_measures`.
    effect
        For simulated spans, the simulator's. The shift is then per unit of it, and the rest
        describe the alert spans, which the effect leaves alone.
    seed
        Of the participant-level bootstrap.

    Returns
    -------
    pandas.DataFrame
        For each ``measure`` and ``statistic``: the "mean", the SD "between" people and within one
        ("wander"), and the shift in a "lapse", in SDs within a person.
    """
    alert, lapsed = (spans[spans["lapsed"] == s].groupby("person")[MEASURES] for s in (0, 1))
    usual = spans.groupby("person")[MEASURES] if effect is None else alert
    people = usual.mean().index
    drawn = resampled_counts(len(people), seed)

    def average(values: pd.DataFrame) -> np.ndarray:
        values = values.reindex(people)
        with np.errstate(invalid="ignore"):
            return drawn @ values.fillna(0).to_numpy() / (drawn @ values.notna().to_numpy())

    mean = average(usual.mean())
    within = np.sqrt(average(usual.var()))
    between = np.sqrt(np.maximum(average(usual.mean() ** 2) - mean**2, 0))
    shift = average(lapsed.mean() - alert.mean()) / within / (effect or 1)
    statistics = {
        (name, statistic): Resampled(draws[:, column], list(people))
        for statistic, draws in zip(STATISTICS, (mean, between, within, shift), strict=True)
        for column, name in enumerate(MEASURES)
    }
    return result_table(statistics, ["measure", "statistic"]).drop(columns="against")


def calibrate(rounds: int = 8, people: int = 80, minutes: float = 20) -> dict[str, Trait]:
    """Simulate a cohort, move each parameter towards its real statistic, and repeat."""
    levels = ["measure", "statistic"]
    real = eye_statistics(load_eye_measures()).set_index(levels)["value"]
    traits = dict(TRAITS)
    for seed in range(rounds):
        cohort = [simulated_measures(n, minutes, EFFECT, seed, traits) for n in range(people)]
        made = eye_statistics(pd.concat(cohort), EFFECT).set_index(levels)["value"]
        step = 1 / (1.5 + seed / 2)  # shrinks, so that the cohorts' luck averages out
        for name, followed in FOLLOWS.items():
            ours, theirs = made[followed], real[followed]
            *sizes, shift = traits[name]
            sizes *= (theirs / ours)[list(STATISTICS[:3])].to_numpy() ** step
            short = (theirs - ours)["lapse"]
            if name == "fixation_s":  # longer fixations are fewer, so both measures have a say
                short = (short - (real - made)["fixation_count", "lapse"]) / 2
            if name.startswith("loss"):  # losses overlap, so the measures answer weakly
                short *= 3
            shift += step * short * theirs["wander"] / theirs["mean"]
            traits[name] = Trait(*(round(float(value), 3) for value in (*sizes, shift)))
    return traits


if __name__ == "__main__":
    for name, trait in calibrate().items():
        print(f'    "{name}": Trait{tuple(trait)},')
