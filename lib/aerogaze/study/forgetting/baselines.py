"""Ceilings, and predictions that need no gaze, to set beside the classifiers'."""

import numpy as np
import pandas as pd

from aerogaze.gaze import Sequences

MISSES_HALF_LIVES = (3, 12, 75)  # in windows: about 12 s, a minute and five minutes


def oracle(data: Sequences, protocol: str = "by_person") -> pd.DataFrame:
    """Give the ceiling in a simulation: the predictions of an observer who sees each lapse.

    Parameters
    ----------
    data
        Sequences of `radar_windows`.
    protocol
        The name to give the rows.

    Returns
    -------
    pandas.DataFrame
        Predictions like those of `cross_validate`, of the model "oracle".
    """
    return data.index.assign(
        score=data.index["lapsed"], probability=np.nan, model="oracle", protocol=protocol
    )


def recent_misses(windows: pd.DataFrame, horizon: float = 0) -> pd.DataFrame:
    """Compute features that need no gaze: running means of a recording's earlier labels.

    Parameters
    ----------
    windows
        With ``recording``, ``label``, and ``start`` and ``end`` in seconds.
    horizon
        A label that lies this many seconds ahead is known that much later.

    Returns
    -------
    pandas.DataFrame
        For each window, three means with half-lives of 3, 12 and 75 windows, over the labels known
        before it began.
    """
    parts = []
    for _, own in windows.sort_values("start").groupby("recording"):
        n_known = np.searchsorted(own["end"] + horizon, own["start"] + 1e-6)
        labels = pd.Series(np.append(0.0, own["label"]))
        rates = {
            f"misses_{n}": labels.ewm(halflife=n, adjust=False).mean() for n in MISSES_HALF_LIVES
        }
        # The root, since the first miss says more than the fifth.
        parts.append(pd.DataFrame(rates).iloc[n_known].set_axis(own.index) ** 0.5)
    return pd.concat(parts).loc[windows.index]


def usual_answer(predictions: pd.DataFrame) -> pd.DataFrame:
    """Make a baseline without gaze, on the same folds: each person's rate in the other folds.

    Parameters
    ----------
    predictions
        From `cross_validate`.

    Returns
    -------
    pandas.DataFrame
        Predictions of the model "usual_answer".
    """
    rows = predictions[predictions["model"] == predictions["model"].iloc[0]]
    tested = []
    for (protocol, fold), test in rows.groupby(["protocol", "fold"], sort=False):
        train = rows[(rows["protocol"] == protocol) & (rows["fold"] != fold)]
        rate = train["label"].mean()
        usual = test["person"].map(train.groupby("person")["label"].mean()).fillna(rate)
        yes, no = usual / rate, (1 - usual) / (1 - rate)
        tested.append(test.assign(model="usual_answer", probability=usual, score=yes / (yes + no)))
    return pd.concat(tested)
