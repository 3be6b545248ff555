"""Simulated cohorts with known states, and the model that made them."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from aerogaze.datasets import cockpit, other_cockpit
from aerogaze.evaluation import person_folds
from aerogaze.markov import HSMM, Categorical, Durations
from aerogaze.study import scanning
from aerogaze.study.perception.labels import with_labels
from aerogaze.study.perception.observers import AreaObserver
from aerogaze.study.perception.recogniser import MODELS, Method, Recogniser
from aerogaze.study.perception.validation import best, candidates, fit_and_rate
from aerogaze.study.run import Run

# Fixed before any model was scored on them. Methods are developed on seeds below 100.
FRESH_SEEDS = (7101, 7102, 7103)
COCKPITS = {
    "cockpit": cockpit.Perception(),
    "cockpit_geometric": cockpit.Perception(spread=None),
    "cockpit_null": cockpit.Perception(contrast=0),
}


def labelled_cohort(run: Run, dataset: str = "cockpit") -> pd.DataFrame:
    """The dwells, with their `label`, of one of COCKPITS or of "cockpit_other"."""
    if dataset in COCKPITS:
        return with_labels(*scanning.observe_cohort(run, COCKPITS[dataset]), cockpit.TASKS)
    if dataset != "cockpit_other":
        raise ValueError(f"Choose among {[*COCKPITS, 'cockpit_other']}, not {dataset!r}.")
    size = run.profile
    return _stack([other_cockpit.fly(n, size.circuits, run.seed) for n in range(size.pilots)])


def _stack(flights: Sequence[tuple[pd.DataFrame, pd.DataFrame]]) -> pd.DataFrame:
    """One labelled table from each cadet's true dwells and reports."""
    names = [cockpit.cadet(pilot) for pilot in range(len(flights))]
    dwells, reports = (
        pd.concat(tables, keys=names, names=["recording"]).reset_index(0).reset_index(drop=True)
        for tables in zip(*flights, strict=True)
    )
    dwells = dwells.rename(columns={"state": "true_state"}).assign(person=dwells["recording"])
    return with_labels(dwells, reports, cockpit.TASKS)


def true_recogniser(flight: cockpit.Flight, knobs: cockpit.Perception, model: str) -> Recogniser:
    """The model that made a flight's areas, or the HMM with the same emissions and mean spells."""
    durations = Durations.from_table(knobs.durations(5 * cockpit.STATE_DWELLS.max()))
    if model == "hmm" or knobs.spread is None:
        durations = Durations.geometric(1 - 1 / (knobs.durations() @ np.arange(1, 1001)))
    n_states = len(cockpit.STATES)
    emissions = Categorical.from_table(flight.true_moves.reshape(n_states, -1, len(cockpit.AREAS)))
    truth = HSMM(np.full(n_states, 1 / n_states), cockpit.STATE_CHANGES, durations, emissions)
    observer = AreaObserver(tuple(cockpit.AREAS), tuple(cockpit.LEGS))
    return Recogniser(observer, truth, tuple(cockpit.STATES))


def true_answers(
    dwells: pd.DataFrame, circuits: int, seed: int, knobs: cockpit.Perception = COCKPITS["cockpit"]
) -> pd.DataFrame:
    """A simulated cohort's dwells as `cross_validate` gives them, decoded by `true_recogniser`."""
    tables = []
    for pilot in range(dwells["person"].nunique()):
        flight = cockpit.plan_flight(pilot, circuits, seed, knobs)
        own = dwells[dwells["person"] == flight.pilot]
        for model in MODELS:
            answers = true_recogniser(flight, knobs, model).answer(own)
            tables.append(own.assign(model=model, observations="true", fitting="none", **answers))
    return pd.concat(tables, ignore_index=True)


def sweep_cell(
    knobs: cockpit.Perception, methods: Mapping[str, Method], size: tuple[int, int, int], seed: int
) -> pd.DataFrame:
    """Accuracy on true dwells by `parameters` ("true", or "fitted" to others), `model`, `person`.

    `size` counts the cadets, their circuits and the folds; `methods` names the fitted models.
    """
    pilots, circuits, n_folds = size
    flights = [cockpit.plan_flight(pilot, circuits, seed, knobs) for pilot in range(pilots)]
    dwells = _stack([(flight.true_dwells, flight.reports) for flight in flights])
    tables = []
    for flight, model in product(flights, MODELS):
        own = dwells[dwells["person"] == flight.pilot]
        state = true_recogniser(flight, knobs, model).decode(own)
        tables.append(own.assign(parameters="true", model=model, state=state))
    for _, tested in person_folds(dwells["person"], n_folds, seed):
        test = dwells["person"].isin(tested)
        for model, method in methods.items():
            fits = [fit_and_rate(dwells[~test], tried, seed) for tried in candidates(method)]
            state = best(fits).decode(dwells[test])
            tables.append(dwells[test].assign(parameters="fitted", model=model, state=state))
    answers = pd.concat(tables, ignore_index=True)
    answers["accuracy"] = answers["state"] == answers["true_state"]
    return answers.groupby(["parameters", "model", "person"], sort=False)[["accuracy"]].mean()
