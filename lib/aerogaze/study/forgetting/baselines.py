"""Ceilings, and predictions that need no gaze, to set beside the classifiers'."""

import numpy as np
import pandas as pd

from aerogaze.gaze import Sequences

MISSES_HALF_LIVES = (3, 12, 75)  # in windows: about 12 s, a minute and five minutes


def knowing_the_state(data: Sequences, protocol: str = "by_person") -> pd.DataFrame:
    """The ceiling in a simulation: the predictions of an observer who sees each lapse."""
    return data.index.assign(
        score=data.index["lapsed"], probability=np.nan, model="oracle", protocol=protocol
    )


def recent_misses(windows: pd.DataFrame, horizon: float = 0) -> pd.DataFrame:
    """Running means of each recording's labels, over the windows settled before each one began.

    A label that lies `horizon` seconds ahead is settled that much later.
    """
    parts = []
    for _, own in windows.sort_values("start").groupby("recording"):
        settled = np.searchsorted(own["end"] + horizon, own["start"] + 1e-6)
        labels = pd.Series(np.append(0.0, own["label"]))
        rates = {
            f"misses_{n}": labels.ewm(halflife=n, adjust=False).mean() for n in MISSES_HALF_LIVES
        }
        # The root, since the first miss says more than the fifth.
        parts.append(pd.DataFrame(rates).iloc[settled].set_axis(own.index) ** 0.5)
    return pd.concat(parts).loc[windows.index]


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
