"""Ceilings, other cuts of the gaze and longer training, for notebook 04."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import gcd

import numpy as np
import pandas as pd

from aerogaze.classifiers import make_classifier
from aerogaze.datasets.radar import EFFECT
from aerogaze.gaze import (
    FEATURES,
    Sequences,
    make_sequences,
    relative_features,
)
from aerogaze.study.forgetting.comparison import train_on_all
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


def taught_the_state(
    run: Run, further: Sequence[pd.DataFrame], cohorts: Mapping[int, pd.DataFrame]
) -> pd.DataFrame:
    """Candidates for the ceiling for gaze, on each `seed`'s cohort of windows.

    They are trained on the true lapses of the `further` cohorts, with each kind of features.
    """
    taught = pd.concat(
        own.assign(person=own["person"] + f"/{n}", recording=own["recording"] + f"/{n}")
        for n, own in enumerate(further)
    )
    taught, found = taught.assign(label=taught["lapsed"] > 0.5), []
    kinds: dict[str, Callable] = {"": pd.DataFrame, "_relative": relative_features}
    for suffix, prepare in kinds.items():
        lapses = make_sequences(prepare(taught))
        tested = {seed: make_sequences(prepare(own)) for seed, own in cohorts.items()}
        for name in ("logistic", "boosting"):
            model = train_on_all(run, lapses, make_classifier(name, run.seed))
            for seed, data in tested.items():
                score = model.balanced_proba(data.values)
                found.append(data.index.assign(score=score, model=name + suffix, seed=seed))
    return pd.concat(found).assign(probability=np.nan, protocol="by_person")


def longer_training(curves: pd.DataFrame, epochs: int) -> pd.DataFrame:
    """For each network and protocol, how the `curves` of `cross_validate` go on after `epochs`.

    `value` is the mean gain in accuracy of the folds. Under `shuffled` it is that of the last
    epoch, on even classes of the test fold. The others keep their best epoch, so there it is that
    of the best, on the data set aside for stopping.
    """
    gains = {}
    folds = curves.dropna(subset="epoch").groupby(["model", "protocol", "fold"], sort=False)
    for (model, protocol, fold), curve in folds:
        accuracy = curve.set_index("epoch")["val_accuracy"]
        kept = accuracy if protocol == "shuffled" else accuracy.cummax()
        gains[model, protocol, fold] = kept.iloc[-1] - kept[kept.index <= epochs].iloc[-1]
    by_fold = pd.Series(gains).rename_axis(["model", "protocol", "fold"])
    return by_fold.groupby(["model", "protocol"], sort=False).mean().to_frame("value")
