"""The paper's table 1, and the HSMM beside the HMM, for notebook 05 and appendix A2."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from aerogaze.evaluation import Resampled, result_table
from aerogaze.evaluation.intervals import POSITIVE, SHARE, resampled_counts
from aerogaze.report import interval_table, label_of
from aerogaze.study.perception import STATES


def side_by_side(results: pd.DataFrame, by: str, metric: str = "accuracy") -> pd.DataFrame:
    """Shares in per cent as text: a column for each model, and one for each paired difference."""
    rows = results[results["metric"] == metric]
    names = rows["model"].map(label_of) + (" less " + rows["against"].map(label_of))
    rows = rows.assign(column=names.str.removesuffix(" less ")).set_index([by, "column"])
    return interval_table(100 * rows[["value", "low", "high"]], "column", ".1f")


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
