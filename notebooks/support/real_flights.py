"""Choosing a model by its likelihood, and recognising the flight mode, for notebook 07."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from aerogaze.evaluation import person_folds
from aerogaze.gaze.dwells import previous_area
from aerogaze.study.perception.recogniser import Method
from aerogaze.study.perception.validation import held_out_likelihoods
from aerogaze.study.run import Run

INNER_FOLDS = 3


def choose_and_test(run: Run, dwells: pd.DataFrame, candidates: Sequence[Method]) -> pd.DataFrame:
    """The `log_likelihood` per dwell of each `model` and `person`, with the person held out.

    In each `fold`, a model's `states`, `family` and `stay` are those of its candidate that, from
    one start, best predicts a third of the training people from the rest.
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
    tables = [
        scores.reset_index(name="log_likelihood").assign(
            fold=fold,
            model=m.model,
            states=m.states,
            stay=m.stay,
            family=m.family if m.model == "hsmm" else "geometric",
        )
        for (fold, m), scores in zip(
            chosen, run.map(held_out_likelihoods, jobs, "Folds"), strict=True
        )
    ]
    return pd.concat(tables, ignore_index=True)


def recognise_phases(run: Run, dwells: pd.DataFrame, seconds: Sequence[float]) -> pd.DataFrame:
    """Predictions, as `evaluation.scores` takes them, of which of two phases a stretch comes from.

    A stretch of so many `seconds` goes to the phase under whose counts, in other people, its dwells
    are likelier: the `model` "area_counts" counts areas alone, and "markov_chain" transitions.
    """
    phases = sorted(dwells["phase"].unique())
    if len(phases) != 2 or (dwells.groupby("recording")["phase"].nunique() > 1).any():
        raise ValueError("This needs two phases, and each recording must stay in one of them.")
    phase = (dwells["phase"] == phases[1]).to_numpy(int)
    area, areas = pd.factorize(dwells["area"])
    contexts = {
        "area_counts": 0 * area,
        "markov_chain": 1 + areas.get_indexer(pd.Index(previous_area(dwells))),
    }
    end, tables = dwells.groupby("recording")["offset"].transform("max"), []
    for model, before in contexts.items():
        odds = np.zeros(len(dwells))
        for test in person_folds(dwells["person"], run.profile.folds, run.seed):
            counts = np.full((2, len(areas) + 1, len(areas)), 0.5)
            np.add.at(counts, (phase[~test], before[~test], area[~test]), 1)
            log_p = np.log(counts / counts.sum(axis=-1, keepdims=True))
            odds[test] = (log_p[1] - log_p[0])[before[test], area[test]]
        for length in seconds:
            # A dwell counts in every stretch that it reaches into, so that none is empty.
            first, last = dwells["onset"] // length, np.ceil(dwells["offset"] / length) - 1
            spans = [np.arange(a, b + 1) for a, b in zip(first, last, strict=True)]
            seen = dwells.assign(
                odds=odds, label=phase, end=end, stretch=pd.Series(spans, dwells.index)
            ).explode("stretch")
            whole = seen[(seen["stretch"] + 1) * length <= seen["end"]]
            summed = whole.groupby(["person", "recording", "label", "stretch"])["odds"].sum()
            score = expit(summed).rename("score").reset_index()
            tables.append(score.assign(probability=score["score"], model=model, seconds=length))
    return pd.concat(tables, ignore_index=True)
