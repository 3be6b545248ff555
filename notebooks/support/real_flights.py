"""Comparing models by their likelihood on new people, for notebook 07 and appendix A2."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aerogaze.datasets import cockpit
from aerogaze.evaluation import person_folds
from aerogaze.gaze.dwells import previous_area
from aerogaze.markov import Pooled
from aerogaze.study.perception import MODELS, Method, PooledObserver
from aerogaze.study.perception.validation import held_out_likelihoods
from aerogaze.study.run import Run

INNER_FOLDS = 3
FEWEST_DWELLS = 150  # in one simulated circuit, even of a slow cadet


class SecondOrderObserver(PooledObserver):
    """Pooled, with the area before last as one more context."""

    def emissions(self) -> Pooled:
        usual = super().emissions()
        return replace(usual, n_contexts=(*usual.n_contexts, usual.n_symbols))

    def observe(self, dwells: pd.DataFrame) -> pd.DataFrame:
        before_last = previous_area(dwells.assign(area=previous_area(dwells)))
        codes = pd.Index(self.areas).get_indexer(pd.Index(before_last))
        return super().observe(dwells).assign(before_last=codes)


def candidates(observations: str, families: Sequence[str], restarts: int) -> list[Method]:
    """The HSMM in each family and the HMM, and both with their mean duration held at 20 dwells."""
    usual = Method("hsmm", observations, family=families[0], max_duration=300, restarts=restarts)
    learned = [usual._replace(family=family) for family in families]
    held = [usual._replace(model=model, stay=20, restarts=1) for model in MODELS]
    return [*learned, usual._replace(model="hmm"), *held]


def choose_and_test(run: Run, dwells: pd.DataFrame, candidates: Sequence[Method]) -> pd.DataFrame:
    """The `log_likelihood` per dwell of each `model` and `person`, with the person held out.

    In each `fold`, a model is that one of its candidates which, from one start, best predicts a
    third of the training people from the rest.
    """
    folds = person_folds(dwells["person"], run.profile.folds, run.seed)
    trials = []
    for test in folds:
        known = dwells[~test]
        inner = person_folds(known["person"], INNER_FOLDS, run.seed)[0]
        trials += [(known, inner, method._replace(restarts=1), run.seed) for method in candidates]
    merits = np.reshape(
        [m.mean() for m in run.map(held_out_likelihoods, trials, "Choices")], (len(folds), -1)
    )
    models = pd.Series([method.model for method in candidates])
    chosen = [
        (fold, candidates[best])
        for fold, merit in enumerate(merits)
        for best in pd.Series(merit).groupby(models, sort=False).idxmax()
    ]
    jobs = [(dwells, folds[fold], method, run.seed) for fold, method in chosen]
    scores = run.map(held_out_likelihoods, jobs, "Folds")
    keys = [(fold, method.model) for fold, method in chosen]
    return pd.concat(scores, keys=keys, names=["fold", "model"]).reset_index(name="log_likelihood")


def short_flights(real: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Simulated dwells, with as many in each person and recording as the real table has."""
    flights = []
    for number, (person, own) in enumerate(real.groupby("person")):
        circuits = 1 + len(own) // FEWEST_DWELLS
        flown = cockpit.plan_flight(number, circuits, seed, cockpit.Perception()).true_dwells
        flights.append(flown[: len(own)].assign(person=person, recording=own["recording"].array))
    return pd.concat(flights, ignore_index=True).drop(columns="state")
