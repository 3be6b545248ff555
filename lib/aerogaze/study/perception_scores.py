"""Scores for the held-out dwells of `perception.cross_validate`, with intervals over people."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from aerogaze.evaluation import PersonMean, Resampled, at_false_alarm_rate, pick, result_table
from aerogaze.evaluation.intervals import POSITIVE, SHARE, resampled_counts
from aerogaze.evaluation.results import Pairs, table_over_seeds
from aerogaze.gaze.runs import find_runs
from aerogaze.study.perception import STATES

__all__ = [
    "paired_summary",
    "person_scores",
    "pick",
    "precision_recall",
    "replay_warnings",
    "state_table",
    "summary_over_seeds",
    "warning_counts",
    "warning_scores",
]

METHOD = ["observations", "fitting", "model"]
ANSWERS = {"accuracy": "state", "accuracy_viterbi": "viterbi", "accuracy_filtered": "filtered"}
THRESHOLDS = np.append(1.01, 1 / (1 + np.exp(-np.linspace(7, -2, 37))))


def person_scores(held_out: pd.DataFrame, truth: str = "label") -> pd.DataFrame:
    """Score each method for each person, on the dwells where the column `truth` is known.

    Parameters
    ----------
    held_out
        The dwells of `perception.cross_validate`.
    truth
        "label", or in a simulation "true_state".

    Returns
    -------
    pandas.DataFrame
        The ``accuracy`` of each dwell's most probable state and its Cohen's ``kappa``; the accuracy
        of Viterbi's path and of filtering; ``chance``, that of always giving the other people's
        commonest answer; and the ``log_likelihood`` per dwell.
    """
    known = held_out.dropna(subset=truth).reset_index(drop=True)
    tally = pd.crosstab(known["person"], known[truth])
    usual = (tally.sum() - tally).idxmax(axis=1)
    whose = [known[name] for name in (*METHOD, "person")]

    right = {name: known[c] == known[truth] for name, c in ANSWERS.items() if c in known}
    by_dwell = pd.DataFrame(right).assign(
        chance=known[truth] == known["person"].map(usual), **known.filter(["log_likelihood"])
    )
    scores = by_dwell.groupby(whose, sort=False).mean()
    true, said = (pd.get_dummies(known[c]).groupby(whose).mean() for c in (truth, "state"))
    expected = (true * said).sum(axis=1)
    return scores.assign(kappa=(scores["accuracy"] - expected) / (1 - expected))


def paired_summary(scores: pd.DataFrame, seed: int, baseline: str = "hmm") -> pd.DataFrame:
    """Result rows from a table indexed by `model`, `person` and any more, with a column a metric.

    Rows with the baseline in `against` are paired differences; those with "" there are means.
    """
    rows, columns = _long(scores)
    pairs = [(model, baseline) for model in rows["model"].unique()]
    return result_table(_means(rows, columns, seed), columns, pairs)


def summary_over_seeds(
    scores: pd.DataFrame, seed: int, pairs: Pairs = (("hsmm", "hmm"),), same_people: bool = False
) -> pd.DataFrame:
    """`paired_summary` of a table that is also indexed by `seed`. See `table_over_seeds`."""
    rows, columns = _long(scores)
    columns.remove("seed")
    means = partial(_means, columns=columns, seed=seed)
    return table_over_seeds(rows, means, columns, pairs, same_people=same_people)


def _long(scores: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A row for each score, and the columns that say what it is of."""
    levels = [str(name) for name in scores.index.names if name not in ("model", "person")]
    rows = scores.melt(var_name="metric", value_name="score", ignore_index=False).reset_index()
    return rows, [*levels, "metric", "model"]


def _means(rows: pd.DataFrame, columns: list[str], seed: int) -> dict[tuple, PersonMean]:
    return {
        key: PersonMean(part.groupby("person")["score"].mean(), seed)
        for key, part in rows.groupby(columns, sort=False)
    }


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


def replay_warnings(dwells: pd.DataFrame, warned: np.ndarray) -> dict[str, float]:
    """How warnings, one truth value a dwell, meet one recording's true spells of low (`events`).

    A spell is `caught` if a warning is on at any of its dwells, and `delay_s` adds up the time from
    its start to the first such. A false alarm comes on outside any spell. A short glance away does
    not end a dwell, so a dwell's warning sounds when the next one ends.
    """
    low, onsets = (dwells["true_state"] == "low").to_numpy(), dwells["onset"].to_numpy()
    times = dwells["offset"].shift(-1).fillna(dwells["offset"]).to_numpy()
    spells = np.transpose(find_runs(low))
    delays = [times[a + warned[a:b].argmax()] - onsets[a] for a, b in spells if warned[a:b].any()]
    return {
        "events": len(spells),
        "caught": len(delays),
        "delay_s": sum(delays),
        "false_alarms": ((np.diff(np.r_[0, warned]) > 0) & ~low).sum(),
        "hours": (times[-1] - onsets[0]) / 3600,
    }


def warning_counts(held_out: pd.DataFrame) -> pd.DataFrame:
    """`replay_warnings` by `model`, `person` (one recording each) and `threshold` on `p_low`.

    The model "shifted" is chance: the HSMM's own warnings, moved by half the recording.
    """
    counts = {}
    for (model, person), own in held_out.groupby(["model", "person"], sort=False):
        for threshold in THRESHOLDS:
            warned = (own["p_low"] >= threshold).to_numpy()
            counts[model, person, threshold] = replay_warnings(own, warned)
            if model == "hsmm":
                moved = np.roll(warned, len(own) // 2)
                counts["shifted", person, threshold] = replay_warnings(own, moved)
    return pd.DataFrame(counts).T.rename_axis(["model", "person", "threshold"]).reset_index()


def warning_scores(counts: pd.DataFrame, false_per_hour: float, seed: int) -> pd.DataFrame:
    """Result rows at one rate of false alarms: the share `caught`, and their mean `delay_s`.

    If the counts have a `seed`, each is a fresh cohort, and the rows are `table_over_seeds`'.
    """

    def statistics(rows: pd.DataFrame) -> dict[tuple, Resampled]:
        return {
            (model, part): at_false_alarm_rate(own, false_per_hour, seed, part, whole)
            for model, own in rows.groupby("model", sort=False)
            for part, whole in (("caught", "events"), ("delay_s", "caught"))
        }

    columns, pairs = ["model", "metric"], [("hsmm", "hmm"), ("hsmm", "shifted")]
    if "seed" in counts:
        return table_over_seeds(counts, statistics, columns, pairs)
    return result_table(statistics(counts), columns, pairs)
