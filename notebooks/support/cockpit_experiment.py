"""The true model's answers, the paper's table 1 and the sweep, for notebooks 05 and 09."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from aerogaze.datasets import cockpit
from aerogaze.evaluation import Resampled, person_folds, result_table
from aerogaze.evaluation.intervals import POSITIVE, SHARE, resampled_counts
from aerogaze.study.perception import STATES
from aerogaze.study.perception.controls import (
    COCKPITS,
    stack_flights,
    true_recogniser,
)
from aerogaze.study.perception.recogniser import MODELS, Method
from aerogaze.study.perception.validation import best, candidates, fit_and_rate


def true_answers(
    dwells: pd.DataFrame,
    circuits: int,
    seed: int,
    settings: cockpit.Perception = COCKPITS["cockpit"],
) -> pd.DataFrame:
    """A simulated cohort's dwells as `cross_validate` gives them, decoded by `true_recogniser`."""
    tables = []
    for pilot in range(dwells["person"].nunique()):
        flight = cockpit.plan_flight(pilot, circuits, seed, settings)
        own = dwells[dwells["person"] == flight.pilot]
        for model in MODELS:
            answers = true_recogniser(flight, settings, model).answer(own)
            tables.append(own.assign(model=model, observations="true", fitting="none", **answers))
    return pd.concat(tables, ignore_index=True)


def sweep_cell(
    settings: cockpit.Perception,
    methods: Mapping[str, Method],
    size: tuple[int, int, int],
    seed: int,
) -> pd.DataFrame:
    """Accuracy on true dwells by `parameters` ("true", or "fitted" to others), `model`, `person`.

    `size` counts the cadets, their circuits and the folds; `methods` names the fitted models.
    """
    pilots, circuits, n_folds = size
    flights = [cockpit.plan_flight(pilot, circuits, seed, settings) for pilot in range(pilots)]
    dwells = stack_flights([(flight.true_dwells, flight.reports) for flight in flights])
    tables = []
    for flight, model in product(flights, MODELS):
        own = dwells[dwells["person"] == flight.pilot]
        state = true_recogniser(flight, settings, model).decode(own)
        tables.append(own.assign(parameters="true", model=model, state=state))
    for test in person_folds(dwells["person"], n_folds, seed):
        for model, method in methods.items():
            fits = [fit_and_rate(dwells[~test], tried, seed) for tried in candidates(method)]
            state = best(fits).decode(dwells[test])
            tables.append(dwells[test].assign(parameters="fitted", model=model, state=state))
    answers = pd.concat(tables, ignore_index=True)
    answers["accuracy"] = answers["state"] == answers["true_state"]
    return answers.groupby(["parameters", "model", "person"], sort=False)[["accuracy"]].mean()


def precision_recall(n1: np.ndarray, n2: np.ndarray, n3: np.ndarray) -> dict[str, np.ndarray]:
    """The paper's P, R and F from hits, false alarms and misses. NaN where undefined."""
    with np.errstate(invalid="ignore"):
        f1 = 2 * n1 / (2 * n1 + n2 + n3)
        return {"precision": n1 / (n1 + n2), "recall": n1 / (n1 + n3), "f1": f1}


def state_table(held_out: pd.DataFrame, truth: str, seed: int) -> pd.DataFrame:
    """The paper's table 1 for one pair of models, as result rows by `state`, pooled over people."""
    known = held_out.dropna(subset=truth)
    names = [*STATES, *sorted(set(known["state"]) - set(STATES))]
    people = sorted(known["person"].unique())
    weights = resampled_counts(len(people), seed)
    draws: dict[tuple, Resampled] = {}
    for model, part in known.groupby("model", sort=False):
        own = [
            confusion_matrix(p[truth], p["state"], labels=names) for _, p in part.groupby("person")
        ]
        confusion = np.tensordot(weights, own, 1)
        n1 = confusion.diagonal(axis1=1, axis2=2)
        counts = {"n1": n1, "n2": confusion.sum(axis=1) - n1, "n3": confusion.sum(axis=2) - n1}
        for metric, values in (counts | precision_recall(**counts)).items():
            draws |= {
                (model, s, metric): Resampled(
                    values[:, j], people, POSITIVE if metric in counts else SHARE
                )
                for j, s in enumerate(STATES)
            }
    return result_table(draws, ["model", "state", "metric"], [("hsmm", "hmm")])
