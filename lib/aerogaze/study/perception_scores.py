"""Scores for the held-out dwells of `perception.cross_validate`, with intervals over people."""

from functools import partial

import numpy as np
import pandas as pd

from aerogaze.evaluation import PersonMean, Resampled, at_false_alarm_rate, pick, result_table
from aerogaze.evaluation.results import Pairs, table_over_seeds
from aerogaze.gaze.runs import find_runs

__all__ = [
    "paired_summary",
    "person_scores",
    "pick",
    "replay_warnings",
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
    """Average scores over people, with each model's paired difference from a baseline.

    Parameters
    ----------
    scores
        Such as from `person_scores`: indexed by ``model``, ``person`` and any more, with a column
        for each metric.
    seed
        Of the participant-level bootstrap.
    baseline
        One of the models.

    Returns
    -------
    pandas.DataFrame
        A table of results for `pick`. Rows with the baseline in ``against`` are paired differences.
    """
    rows, columns = _long(scores)
    pairs = [(model, baseline) for model in rows["model"].unique()]
    return result_table(_means(rows, columns, seed), columns, pairs)


def summary_over_seeds(
    scores: pd.DataFrame, seed: int, pairs: Pairs = (("hsmm", "hmm"),), same_people: bool = False
) -> pd.DataFrame:
    """Make a `paired_summary` of an experiment that was repeated with several seeds.

    Parameters
    ----------
    scores
        As in `paired_summary`, and also indexed by ``seed``.
    seed
        Of the participant-level bootstrap.
    pairs
        Each (first, second) names two models, and adds rows of the first's scores less the
        second's.
    same_people
        Whether every seed has the same people. Otherwise each has a cohort of its own.

    Returns
    -------
    pandas.DataFrame
        As from `evaluation.table_over_seeds`.
    """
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


def replay_warnings(dwells: pd.DataFrame, warned: np.ndarray) -> dict[str, float]:
    """How warnings, one truth value a dwell, meet one recording's true low periods (`events`).

    A period is `caught` if a warning is on at any of its dwells, and `delay_s` adds up the time
    from its start to the first such. A false alarm comes on outside any period. A short glance
    away does not end a dwell, so a dwell's warning sounds when the next one ends.
    """
    low = (dwells["true_state"] == "low").to_numpy()
    onsets = dwells["onset"].to_numpy()
    times = dwells["offset"].shift(-1).fillna(dwells["offset"]).to_numpy()
    periods = np.transpose(find_runs(low))
    delays = [times[a + warned[a:b].argmax()] - onsets[a] for a, b in periods if warned[a:b].any()]
    return {
        "events": len(periods),
        "caught": len(delays),
        "delay_s": sum(delays),
        "false_alarms": ((np.diff(np.r_[0, warned]) > 0) & ~low).sum(),
        "hours": (times[-1] - onsets[0]) / 3600,
    }


def warning_counts(held_out: pd.DataFrame) -> pd.DataFrame:
    """Replay warnings of low perception at many thresholds.

    Parameters
    ----------
    held_out
        The dwells of `perception.cross_validate`, with one recording a person and a ``true_state``.

    Returns
    -------
    pandas.DataFrame
        For each ``model``, ``person`` and ``threshold``: the low periods (``events``), those
        ``caught``, their total ``delay_s``, the ``false_alarms`` and the ``hours``. The model
        "shifted" is chance: the HSMM's own warnings, moved by half the recording.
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
    """Score warnings at one rate of false alarms.

    Parameters
    ----------
    counts
        From `warning_counts`. If they have a ``seed``, each is a fresh cohort.
    false_per_hour
        The rate.
    seed
        Of the participant-level bootstrap.

    Returns
    -------
    pandas.DataFrame
        A table of results, with the share "caught" and their mean "delay_s".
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
