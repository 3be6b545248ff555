"""Predictions that need no gaze, to set beside the classifiers'."""

import numpy as np
import pandas as pd

from aerogaze.gaze import Sequences


def knowing_the_state(data: Sequences, protocol: str = "by_person") -> pd.DataFrame:
    """The ceiling in a simulation: the predictions of an observer who sees each lapse."""
    return data.index.assign(
        score=data.index["lapsed"], probability=np.nan, model="oracle", protocol=protocol
    )


def usual_answer(predictions: pd.DataFrame) -> pd.DataFrame:
    """A baseline without gaze, on the same folds: each person's rate in the other folds."""
    rows = predictions[predictions["model"] == predictions["model"].iloc[0]]
    tested = []
    for (protocol, fold), test in rows.groupby(["protocol", "fold"], sort=False):
        train = rows[(rows["protocol"] == protocol) & (rows["fold"] != fold)]
        rate = train["label"].mean()
        usual = test["person"].map(train.groupby("person")["label"].mean()).fillna(rate)
        yes, no = usual / rate, (1 - usual) / (1 - rate)
        tested.append(test.assign(model="usual_answer", probability=usual, score=yes / (yes + no)))
    return pd.concat(tested)
