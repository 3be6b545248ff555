"""Levels of perception from spoken reports, and the names that they give to hidden states."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

STATES = ("high", "moderate", "low")
MATCH_WITHIN_S = 1.0
NEAREST_REPORTS = 5
LABEL_BY_MATCHES = ("low", "low", "low", "moderate", "high", "high")
SHIFTS, BY_CHANCE = 500, 0.01


def label_reports(
    reports: pd.DataFrame, dwells: pd.DataFrame, tasks: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """Label spoken reports by how well gaze bears them out, as Gao et al. (2023) do.

    A report counts if one of its task's areas serves another task too, and matches if a dwell on
    any of them comes within 1 s. Of the nearest five, itself included, four or five matches are
    high, three moderate, and fewer low.

    Parameters
    ----------
    reports
        With ``recording``, ``time`` (s) and ``task``.
    dwells
        With ``recording``, ``area``, ``onset`` and ``offset``.
    tasks
        The areas that each task needs.

    Returns
    -------
    pandas.DataFrame
        The reports that count, with ``matched`` and a ``label``. A recording with under five gets
        no labels.
    """
    if unknown := set(reports["task"]) - set(tasks):
        raise ValueError(f"No areas are given for the tasks {sorted(map(str, unknown))}.")
    uses = pd.Series([area for areas in tasks.values() for area in set(areas)]).value_counts()
    shared = [task for task, areas in tasks.items() if (uses[list(areas)] > 1).any()]
    kept = reports[reports["task"].isin(shared)].reset_index(drop=True)
    matched = np.zeros(len(kept), bool)
    labels = np.full(len(kept), None)
    for recording, spoken in kept.groupby("recording"):
        rows = spoken.index.to_numpy()
        own = dwells[dwells["recording"] == recording]
        onset, offset, area = (own[column].to_numpy() for column in ("onset", "offset", "area"))
        times = spoken["time"].to_numpy()
        for row, time, task in zip(rows, times, spoken["task"], strict=True):
            near = (onset <= time + MATCH_WITHIN_S) & (offset >= time - MATCH_WITHIN_S)
            matched[row] = not set(tasks[task]).isdisjoint(area[near])
        if len(rows) >= NEAREST_REPORTS:
            nearest = (np.argsort(abs(times - t), kind="stable")[:NEAREST_REPORTS] for t in times)
            labels[rows] = [LABEL_BY_MATCHES[matched[rows[five]].sum()] for five in nearest]
    return kept.assign(matched=matched, label=labels)


def label_dwells(dwells: pd.DataFrame, labelled: pd.DataFrame) -> pd.Series:
    """Give each label to the nearest dwell within 1 s of it.

    Parameters
    ----------
    dwells
        With ``recording``, ``onset`` and ``offset``.
    labelled
        With ``recording``, ``time`` (s) and ``label``.

    Returns
    -------
    pandas.Series
        Each dwell's label, which most lack.
    """
    labels = pd.Series(None, dwells.index, dtype=object, name="label")
    for recording, own in dwells.groupby("recording"):
        onset = own["onset"].to_numpy()
        offset = own["offset"].to_numpy()
        given = labelled[labelled["recording"] == recording].dropna(subset=["time", "label"])
        distances = (np.maximum(onset - time, time - offset) for time in given["time"])
        nearest = zip(distances, given["label"], strict=True)
        found = {own.index[d.argmin()]: label for d, label in nearest if d.min() <= MATCH_WITHIN_S}
        labels.loc[list(found)] = list(found.values())
    return labels


def with_labels(
    dwells: pd.DataFrame, reports: pd.DataFrame, tasks: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """Add the noisy labels of perception that spoken reports give.

    Parameters
    ----------
    dwells
        With ``recording``, ``area``, ``onset`` and ``offset``.
    reports
        The spoken reports, with ``recording``, ``time`` (s) and ``task``.
    tasks
        The areas that each task needs.

    Returns
    -------
    pandas.DataFrame
        The dwells with a column ``label``: "high", "moderate", "low" or missing.
    """
    return dwells.assign(label=label_dwells(dwells, label_reports(reports, dwells, tasks)))


def numbered(n_states: int) -> tuple[str, ...]:
    """Names for states that nothing is known about."""
    return tuple(f"state {state + 1}" for state in range(n_states))


def name_states(path: np.ndarray, labels: pd.Series, n_states: int) -> tuple[str, ...]:
    """Pair states with labels one to one, to agree most beyond chance. The rest are numbered."""
    given = labels.notna().to_numpy()
    codes = pd.Index(STATES).get_indexer(pd.Index(labels[given]))
    pairs = _pairing(path[given], codes, n_states)[0]
    return tuple(STATES[pairs[j]] if j in pairs else n for j, n in enumerate(numbered(n_states)))


def beats_chance(path: np.ndarray, labels: pd.Series, n_states: int) -> bool:
    """Whether states and labels agree better than they do with the states moved in time.

    Moving keeps the runs of both, which a shuffle would not.
    """
    given = np.flatnonzero(labels.notna())
    codes = pd.Index(STATES).get_indexer(pd.Index(labels.iloc[given]))
    shifts = (np.linspace(0.05, 0.95, SHIFTS) * len(path)).astype(int)
    agreed, *moved = (
        _pairing(path[(given + shift) % len(path)], codes, n_states)[1] for shift in (0, *shifts)
    )
    return bool(np.mean(np.array(moved) >= agreed) < BY_CHANCE)


def _pairing(states: np.ndarray, codes: np.ndarray, n_states: int) -> tuple[dict[int, int], float]:
    """The label of each state that gets one, and how many more dwells agree than by chance.

    Plain counts would give the commonest label to the commonest state, whatever it means.
    """
    together = np.bincount(states * len(STATES) + codes, minlength=n_states * len(STATES))
    together = together.reshape(n_states, len(STATES))
    present = np.flatnonzero(together.any(axis=0))
    by_chance = np.outer(together.sum(1), together.sum(0)) / max(len(codes), 1)
    excess = (together - by_chance)[:, present]
    rows, columns = linear_sum_assignment(excess, maximize=True)
    return dict(zip(rows, present[columns], strict=True)), excess[rows, columns].sum()
