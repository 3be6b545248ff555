"""The paper's own training, and other cuts of the gaze, for notebooks 04, 09 and A1."""

from collections.abc import Mapping
from dataclasses import replace
from math import gcd

import numpy as np
import pandas as pd

from aerogaze.classifiers import Classifier
from aerogaze.datasets.radar import EFFECT
from aerogaze.evaluation import Fold, make_folds
from aerogaze.evaluation.folds import fit_fold
from aerogaze.gaze import FEATURES, Sequences
from aerogaze.study.forgetting.comparison import Comparison, with_seed
from aerogaze.study.radar import radar_windows
from aerogaze.study.run import Run


def learnable(run: Run) -> tuple[Run, float]:
    """The run and the effect. A quick one gets enough people and signal for a network to learn."""
    larger = replace(run.profile, controllers=20, minutes=20, epochs=10)
    return run.pick((run, EFFECT), quick=(replace(run, profile=larger), 3 * EFFECT))


def recut(run: Run, data: Sequences, steps: int, effect: float, seed: int) -> Sequences:
    """The same stretches of gaze and the same labels, with each 25 s cut into `steps` windows.

    As in the paper, neighbouring windows share 1 s.
    """
    if 24 % steps:
        raise ValueError("25 s can be cut into 1, 2, 3, 4, 6, 8, 12 or 24 such windows.")
    stride = 24 // steps
    windows = radar_windows(
        run, effect, seed=seed, length=stride + 1, overlap=stride + 1 - gcd(stride, 4)
    )
    found = windows.round({"start": 0}).set_index(["recording", "start"])[list(FEATURES)]
    whose, start = data.index["recording"], data.index["start"].round()
    parts = [
        found.loc[pd.MultiIndex.from_arrays([whose, start + n * stride])] for n in range(steps)
    ]
    return Sequences(np.stack(parts, axis=1).astype(np.float32), data.index, FEATURES)


def one_shuffled_fold(
    run: Run, data: Sequences, new_people: Sequences, models: Mapping[str, Classifier]
) -> Comparison:
    """Train on four of five shuffled folds. Test each fit on the fifth, and on other people."""
    fold = make_folds(data.index, "shuffled", 5, run.seed)[0]
    jobs = [
        (name, with_seed(one, run.seed), data, fold, new_people) for name, one in models.items()
    ]
    predictions, curves = zip(*run.map(_test_twice, jobs, "Models"), strict=True)
    return Comparison(pd.concat(predictions).assign(seed=run.seed), pd.concat(curves))


def _test_twice(
    name: str, model: Classifier, data: Sequences, fold: Fold, new_people: Sequences
) -> tuple[pd.DataFrame, pd.DataFrame]:
    fitted = fit_fold(model, data.values, data.index["label"].to_numpy(), fold, watch=True)
    tests = {
        "shuffled": (data.index.iloc[fold.test], data.values[fold.test]),
        "by_person": (new_people.index, new_people.values),
    }
    predictions = pd.concat(
        index.assign(model=name, protocol=protocol, score=fitted.balanced_proba(values))
        for protocol, (index, values) in tests.items()
    )
    predictions["probability"] = fitted.at_true_rate(predictions["score"].to_numpy())
    curves = getattr(fitted.estimator_, "history_", pd.DataFrame())
    return predictions, curves.assign(model=name)
