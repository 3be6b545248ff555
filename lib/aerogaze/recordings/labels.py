"""Whose rows are whose, and what the columns of labels say about each recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings.log import EXCLUDED
from aerogaze.recordings.names import WHOSE
from aerogaze.recordings.recording import InputError

Timed = list[tuple[float, str]]


def by_recording(rows: pd.DataFrame) -> Any:
    """The rows grouped by person, recording and trial, or as one group if they have none."""
    return rows.groupby([np.zeros(len(rows)), *rows.filter(WHOSE)])


def split_recordings(
    rows: pd.DataFrame, at: np.ndarray, onset: np.ndarray, middle: np.ndarray
) -> Iterator[tuple[dict[str, str], np.ndarray]]:
    """The labels that set each recording among the rows `at` apart, and its row numbers.

    Each row begins at its `onset`, and is half over at its `middle`.
    """
    labels = rows.filter(["person", "recording", "phase", "trial"]).take(at)
    labels = _telling_apart(labels, onset[at], middle[at])
    varying = [role for role in labels.columns if labels[role].nunique() > 1]
    groups: Any = labels.groupby(varying).indices.values() if varying else [slice(None)]
    cells = {role: labels[role].array for role in varying}
    for group in sorted(groups, key=lambda group: at[group][0]):
        yield {role: str(cells[role][group[0]]) for role in varying}, at[group]


def _telling_apart(labels: pd.DataFrame, onset: np.ndarray, middle: np.ndarray) -> pd.DataFrame:
    """The labels that name a recording. The phase and a `round` do only if trial numbers recur."""
    plain = labels.filter(WHOSE)
    if "trial" not in labels:
        return plain
    trial = part = by_recording(labels).ngroup().to_numpy()
    if "phase" in labels:
        phase = labels["phase"]  # which merged cells leave blank
        labels = labels.assign(phase=phase.mask(phase == "").ffill().fillna(phase))
        part = labels.groupby([trial, "phase"]).ngroup().to_numpy()

    def overlaps(order: np.ndarray) -> np.ndarray:
        return onset[order][1:] <= middle[order][:-1]

    # Where time starts again in each trial, two phases of one number take up the same time.
    if part.max() > trial.max():
        order = np.lexsort([onset, trial])
        is_next_phase = (np.diff(trial[order]) == 0) & (np.diff(part[order]) != 0)
        if (is_next_phase & overlaps(order)).sum() > trial.max() / 2:
            return labels
    # Where it runs on, a number comes back after whole other trials.
    session = by_recording(plain.drop(columns="trial")).ngroup().to_numpy()
    order = np.lexsort([onset, session])
    is_next_trial = np.diff(trial[order]) != 0
    if is_next_trial.sum() == trial.max():
        return plain
    runs = pd.Series(np.append(0, is_next_trial.cumsum()), order)
    is_interleaved = (is_next_trial & overlaps(order) & (np.diff(session[order]) == 0)).any()
    if is_interleaved or runs.value_counts().median() < 2:
        return plain
    return labels.assign(round=runs.sort_index().groupby(part).rank("dense").to_numpy(int))


@dataclass
class Marks:
    """An export's markers: `time` and `text`, and perhaps labels and a `line` of the file."""

    table: pd.DataFrame | None
    _by_label: dict[Any, pd.DataFrame] = field(default_factory=dict)

    def of(self, label: Mapping[str, str]) -> pd.DataFrame | None:
        """Those of the recording with these labels."""
        if self.table is None or not (roles := [role for role in label if role in self.table]):
            return self.table
        self._by_label = self._by_label or dict(iter(self.table.groupby(roles)))
        return self._by_label.get(tuple(label[role] for role in roles))


def messages_of(marks: Any, start: float, per_second: float) -> Timed:
    """Marks as seconds from `start`, with their texts."""
    pairs = () if marks is None else zip(marks["time"], marks["text"], strict=True)
    return [(float(t - start) / per_second, text) for t, text in pairs if text and t == t]


def labels_of(
    rows: pd.DataFrame, at: np.ndarray, time: np.ndarray, messages: Timed
) -> dict[str, Any]:
    """The fields of the recording that has these rows at these times."""
    fields: dict = {role: rows[role].iat[at[0]] for role in ("person", "trial") if role in rows}
    if "group" in rows:
        fields["groups"] = tuple(name for _, name in _changes(rows["group"], at, time) if name)
    if "phase" in rows:
        phases = _changes(rows["phase"], at, time)
        named = [change for change in phases if change[1]]
        # Merged cells leave each name on one row only. Otherwise a blank is no phase.
        merged = named == phases or len(named) == (rows["phase"].array[at] != "").sum()
        fields["phases"] = tuple(named if merged else phases)
    if "marker" in rows:
        # Gazepoint repeats a marker until the next, and Data Viewer joins those of one sample.
        for moment, cell in _changes(rows["marker"], at, time):
            texts = [text.strip() for text in cell.split(";")]
            messages += [(moment, text) for text in texts if text not in ("", "0")]
    return fields | {"messages": tuple(messages)}


def _changes(column: pd.Series, at: np.ndarray, time: np.ndarray) -> Timed:
    """The first of these cells, and each that differs from the one before, with their times."""
    cells: Any = column.array
    first = np.flatnonzero(np.diff(cells.codes[at], prepend=-1))
    return [(float(time[row]), cells[at[row]]) for row in first]


def named_after(file: str, found: Sequence[Any], **fields: Any) -> list[Any]:
    """A file's recordings, with its name before theirs, its notes, and these fields."""
    if not found:
        raise InputError(f"Every row is {EXCLUDED}.")
    notes = found[0].log.sentences()
    return [
        replace(
            one,
            name=f"{file}#{one.name}" if one.name else file,
            notes=(*notes, *one.notes),
            **fields,
        )
        for one in found
    ]
