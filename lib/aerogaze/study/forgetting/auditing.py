"""What a protocol scores when there is nothing to find."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from aerogaze.classifiers import Classifier, make_classifier
from aerogaze.evaluation import scores
from aerogaze.evaluation.folds import can_train
from aerogaze.gaze import Sequences, label_windows, make_sequences
from aerogaze.study.forgetting.comparison import cross_validate
from aerogaze.study.run import Run

LABEL_RULES = ("onset", "touches", "anywhere")
OVERLAPS, BALANCINGS = ("overlapping", "disjoint"), ("undersampled", "oversampled")
DESIGN = ["label_rule", "overlap", "balancing", "protocol"]
# Every design under the paper's protocol, and the usual one of each label rule on new people.
DESIGNS = (
    *product(LABEL_RULES, OVERLAPS, BALANCINGS, ["shuffled"]),
    *product(LABEL_RULES, OVERLAPS[:1], BALANCINGS[:1], ["by_person"]),
)
EVENT_S, STEPS = 5.0, 6
MOST_WINDOWS = 30_000  # the time to find nearest neighbours grows with the square of this


def audit(
    run: Run,
    windows: pd.DataFrame,
    onsets: pd.DataFrame,
    models: Mapping[str, Classifier] | None = None,
    designs: Iterable[tuple[str, str, str, str]] = DESIGNS,
) -> pd.DataFrame:
    """Score cross-validation designs on null data: the same gaze, with the events moved in time.

    Whatever a row scores above 0.5 does not come from the gaze around an event. Of a large study,
    the start of each recording is used.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    windows
        The features, with ``person`` and ``recording``.
    onsets
        The ``recording`` and ``onset`` (s) of each event.
    models
        By name. By default, a nearest neighbour and logistic regression.
    designs
        Each is a label rule, "overlapping" or "disjoint", "undersampled" or "oversampled", and a
        protocol.

    Returns
    -------
    pandas.DataFrame
        The balanced accuracy of each design and model. A design with too few people or events has
        no row.
    """
    models = models or {n: make_classifier(n, run.seed) for n in ("nearest_neighbour", "logistic")}
    place = windows.groupby("recording")["start"].rank(pct=True)
    windows = windows[place * len(windows) <= MOST_WINDOWS]
    moved = shift_onsets(windows, onsets, run.seed)
    rows = []
    for design in designs:
        label_rule, overlap, balancing, protocol = design
        data = _sampled(label_sequences(windows, moved, label_rule), overlap, balancing)
        if not can_train(data.index, protocol, run.profile.folds, run.seed):
            continue
        found = cross_validate(run, data, models, [protocol]).predictions
        for model, own in found.groupby("model", sort=False):
            rows.append((*design, model, "accuracy", *scores(own, run.seed)["accuracy"]))
    return pd.DataFrame(rows, columns=[*DESIGN, "model", "metric", "value", "low", "high"])


def shift_onsets(windows: pd.DataFrame, onsets: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each recording's onsets, moved round it together by a quarter to three quarters of it."""
    rng = np.random.default_rng(seed)
    moved = []
    for name, own in windows.groupby("recording"):
        first = own["start"].min()
        length = own["end"].max() - own["start"].min()
        times = onsets.loc[onsets["recording"] == name, "onset"].to_numpy(float) - first
        times = times[(times >= 0) & (times < length)]
        times = (times + rng.uniform(0.25, 0.75) * length) % length
        moved += [(name, first + time) for time in times]
    return pd.DataFrame(moved, columns=["recording", "onset"])


def label_sequences(windows: pd.DataFrame, onsets: pd.DataFrame, label_rule: str) -> Sequences:
    """Sequences of six windows, labelled by one reading of Jin et al.'s label.

    Parameters
    ----------
    windows
        The features, with ``recording``, and ``start`` and ``end`` in seconds.
    onsets
        The ``recording`` and ``onset`` (s) of each event, which lasts 5 s.
    label_rule
        A sequence is positive if an event begins in its last window ("onset"), overlaps that
        window ("touches"), or overlaps any of its windows ("anywhere").

    Returns
    -------
    Sequences
        One for every window that has five before it.
    """
    data = make_sequences(windows.assign(opens=windows["start"], closes=windows["end"]), STEPS)
    index = data.index
    since = {
        "onset": index["opens"],
        "touches": index["opens"] - EVENT_S,
        "anywhere": index["start"] - EVENT_S,
    }
    if label_rule not in since:
        raise ValueError(f"Unknown label rule {label_rule!r}: choose from {', '.join(since)}.")
    spans = pd.DataFrame({"start": since[label_rule], "end": index["closes"]})
    label = np.zeros(len(index), bool)
    for name, own in index.groupby("recording").indices.items():
        times = onsets.loc[onsets["recording"] == name, "onset"]
        label[own] = label_windows(spans.iloc[own], times)
    return replace(data, index=index.assign(label=label))


def _sampled(data: Sequences, overlap: str, balancing: str) -> Sequences:
    """The sequences that a design keeps, with any copies that it makes."""
    label = data.index["label"].to_numpy()
    stride = {"overlapping": 1, "disjoint": STEPS + 1}[overlap]
    rows = np.flatnonzero(data.index.groupby("recording").cumcount() % stride == 0)
    if {"undersampled": False, "oversampled": True}[balancing] and len(set(label[rows])) == 2:
        rarer, commoner = sorted((rows[label[rows]], rows[~label[rows]]), key=len)
        rows = np.sort(np.append(commoner, np.resize(rarer, commoner.size)))
    index = data.index.iloc[rows].reset_index(drop=True)
    return Sequences(data.values[rows], index, data.features)
