"""Where the HSMM's advantage comes from: spread and contrast, swept on true dwells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aerogaze.datasets import cockpit
from aerogaze.evaluation import person_folds
from aerogaze.markov import HSMM, Categorical, Durations
from aerogaze.study import perception
from aerogaze.study.perception import AreaObserver, Method, Recogniser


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


def sweep_cell(
    knobs: cockpit.Perception, methods: Mapping[str, Method], size: tuple[int, int, int], seed: int
) -> pd.DataFrame:
    """Accuracy by `parameters` ("true", or "fitted" to other cadets), `model` and `person`.

    `size` counts the cadets, their circuits and the folds; `methods` names the fitted models.
    """
    pilots, circuits, n_folds = size
    tables = []
    accuracy: dict[tuple, float] = {}
    for pilot in range(pilots):
        flight = cockpit.plan_flight(pilot, circuits, seed, knobs)
        own = flight.true_dwells.rename(columns={"state": "true_state"})
        own = own.assign(person=flight.pilot, recording=flight.pilot)
        reports = flight.reports.assign(recording=flight.pilot)
        labelled = perception.label_reports(reports, own, cockpit.TASKS)
        tables.append(own.assign(label=perception.label_dwells(own, labelled)))
        for model in perception.MODELS:
            decoded = true_recogniser(flight, knobs, model).decode(own)
            accuracy["true", model, flight.pilot] = (decoded == own["true_state"]).mean()
    dwells = pd.concat(tables, ignore_index=True)
    for _, tested in person_folds(dwells["person"], n_folds, seed):
        for model, method in methods.items():
            answers, _ = perception.hold_out(dwells, list(tested), method, seed)
            right = (answers["state"] == answers["true_state"]).groupby(answers["person"]).mean()
            accuracy |= {("fitted", model, person): share for person, share in right.items()}
    return pd.Series(accuracy).rename_axis(["parameters", "model", "person"]).to_frame("accuracy")
