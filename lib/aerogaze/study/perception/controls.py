"""Simulated cohorts with known states, and the model that made them."""

import numpy as np
import pandas as pd

from aerogaze.datasets import cockpit, other_cockpit
from aerogaze.markov import HSMM, Categorical, Durations
from aerogaze.study import scanning
from aerogaze.study.perception.labels import with_labels
from aerogaze.study.perception.observers import AreaObserver
from aerogaze.study.perception.recogniser import Recogniser
from aerogaze.study.run import Run

COCKPITS = {
    "cockpit": cockpit.Perception(),
    "cockpit_variable": cockpit.Perception(spread=0.5),
    "cockpit_geometric": cockpit.Perception(spread=None),
    "cockpit_null": cockpit.Perception(contrast=0),
}


def labelled_cohort(run: Run, dataset: str = "cockpit") -> pd.DataFrame:
    """Simulate a run's cadets, and label their dwells from their spoken reports.

    Parameters
    ----------
    run
        Gives the cohort's size and seed.
    dataset
        "cockpit"; "cockpit_variable", whose durations have twice the spread; "cockpit_geometric";
        "cockpit_null", whose states look the same; or "cockpit_other", from the second simulator.

    Returns
    -------
    pandas.DataFrame
        The dwells, with their ``label`` and ``true_state``.
    """
    if dataset in COCKPITS:
        return with_labels(*scanning.observe_cohort(run, COCKPITS[dataset]), cockpit.TASKS)
    if dataset != "cockpit_other":
        raise ValueError(f"Choose among {[*COCKPITS, 'cockpit_other']}, not {dataset!r}.")
    pilots = range(run.profile.pilots)
    flights = [other_cockpit.fly(pilot, run.profile.circuits, run.seed) for pilot in pilots]
    names = [cockpit.cadet(pilot) for pilot in pilots]
    dwells, reports = (
        pd.concat(tables, keys=names, names=["recording"]).reset_index(0).reset_index(drop=True)
        for tables in zip(*flights, strict=True)
    )
    dwells = dwells.rename(columns={"state": "true_state"})
    dwells["person"] = dwells["recording"]
    return with_labels(dwells, reports, cockpit.TASKS)


def true_recogniser(flight: cockpit.Flight, settings: cockpit.Perception, model: str) -> Recogniser:
    """Build the model that generated a simulated flight's areas.

    Parameters
    ----------
    flight, settings
        From `cockpit.plan_flight`, and what that was given.
    model
        "hsmm", or "hmm" for the same emissions and mean durations.

    Returns
    -------
    Recogniser
        With the true parameters.
    """
    durations = Durations.from_table(settings.durations(5 * cockpit.STATE_DWELLS.max()))
    if model == "hmm" or settings.spread is None:
        durations = Durations.geometric(1 - 1 / (settings.durations() @ np.arange(1, 1001)))
    n_states = len(cockpit.STATES)
    emissions = Categorical.from_table(flight.true_moves.reshape(n_states, -1, len(cockpit.AREAS)))
    truth = HSMM(np.full(n_states, 1 / n_states), cockpit.STATE_CHANGES, durations, emissions)
    observer = AreaObserver(tuple(cockpit.AREAS), tuple(cockpit.LEGS))
    return Recogniser(observer, truth, tuple(cockpit.STATES))
