"""Simulated cohorts with known states."""

import pandas as pd

from aerogaze.datasets import cockpit, other_cockpit
from aerogaze.study import scanning
from aerogaze.study.perception.labels import with_labels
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
