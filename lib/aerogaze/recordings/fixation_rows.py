"""The steps that every reader of fixations shares, from a table's rows to recordings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import usual_origin
from aerogaze.recordings.cells import ask_about_quality, says
from aerogaze.recordings.labels import Marks, labels_of, messages_of, split_recordings
from aerogaze.recordings.log import EXCLUDED
from aerogaze.recordings.names import COLUMNS, GAZE_UNITS, WHOSE, unit_named, usual
from aerogaze.recordings.recording import InputError, Labelled, check_origin
from aerogaze.recordings.tables import Patterns, Table, is_excluded
from aerogaze.recordings.times import check_durations

NUMBERS: dict[str, Patterns] = {**usual("onset", "offset", "duration")}
for _axis in "xy":
    _own = f"(fix(ation)?|dwell|event)(pos(ition)?)?{_axis}(px|norm(ali[sz]ed)?)?"
    NUMBERS[_axis] = (_own, *COLUMNS[_axis])
TEXT: dict[str, Patterns] = {"area": COLUMNS["area"], "valid": COLUMNS["valid"][0]}
LONGEST_USUAL_S = 20  # a longer median is milliseconds


@dataclass(frozen=True, repr=False)
class Fixations(Labelled):
    """One recording's fixations, as `read_fixations` returns them.

    Attributes
    ----------
    looks : pandas.DataFrame
        A row for each fixation, with ``onset``, ``offset`` and ``duration`` (s), ``x`` and ``y`` in
        the file's unit, and ``area``, which is "" where the table names none. Gazepoint's also have
        their ``hits``, as it joined them.
    name : str
        The file's name, followed by "#" and its labels if the file has several recordings.
    person : str
        Whose it is, if the file says.
    origin : str
        Where ``x`` and ``y`` count from, as in a `Recording`.
    blinks : tuple or None
        The (onset, offset) of each blink, or None if the export lists none.
    messages : tuple
        The (time, text) of each marker.
    notes : tuple of str
        What the reader assumed or found wrong.
    has_areas : bool
        Whether the table names areas. If so, a blank one is gaze in none.
    gaze_unit : str
        The unit of ``x`` and ``y``, as in a `Recording`.
    format : str
        The kind of export, as docs/formats.md names it.
    clock_start : float
        The time of its zero on the file's own clock, in seconds.
    trial : str
        Its trial, if the file has a column of them.
    groups : tuple
        The names in its column of groups.
    phases : tuple
        The (time, name) of each change in its column of phases.
    as_logged : tuple
        The markers' texts before any offset was taken off them.
    rows : int
        How many of the file's rows it is made of.
    log : ReadLog
        The whole file's notes, and its rows that were left out.
    """

    looks: pd.DataFrame
    name: str = ""
    person: str = ""
    origin: str = "top-left"
    blinks: tuple[tuple[float, float], ...] | None = None
    has_areas: bool = False

    def __repr__(self) -> str:
        return f"<Fixations {self.name!r}: {len(self.looks):,} rows in `looks`>"


def without_repeats(rows: pd.DataFrame, table: Table, identifier: str) -> pd.DataFrame:
    """The last of the rows that describe one fixation."""
    repeats = rows.duplicated([*rows.filter(WHOSE), identifier], keep="last")
    return table.log.leave_out(rows, repeats, "repeats a fixation")


def is_left_out(rows: pd.DataFrame, table: Table) -> np.ndarray:
    """Which rows are excluded, or are not `valid` where the user has said what that means."""
    if "valid" not in table.chosen:
        return is_excluded(rows)
    invalid = says(False, rows["valid"]).to_numpy()
    if invalid.any() and "valid" not in table.given:
        raise ask_about_quality("valid", table.chosen["valid"])
    return is_excluded(rows) | invalid


def assemble_fixations(
    rows: pd.DataFrame,
    table: Table,
    *,
    marks: pd.DataFrame | None = None,
    blinks: pd.DataFrame | None = None,
    gaze_unit: str = "",
) -> list[Fixations]:
    """Split rows, indexed by line, into recordings whose times count from any `zero`.

    `marks` have a `time`, and `blinks` an `onset` and an `offset`, on the rows' clock.
    """
    rows = rows.assign(zero=rows.get("zero", 0.0), rows=rows.get("rows", 1))
    fixations = rows.filter(["x", "y", "hits"]).assign(
        area=rows["area"].astype(object).fillna("").astype(str),
        onset=rows["onset"] - rows["zero"],
        offset=rows["offset"].fillna(rows["onset"] + rows["duration"]) - rows["zero"],
        duration=rows["duration"].fillna(rows["offset"] - rows["onset"]),
    )
    onset, offset, duration = fixations[["onset", "offset", "duration"]].to_numpy().T
    excluded = is_left_out(rows, table)
    timed = np.isfinite(onset) & np.isfinite(duration) & (duration >= 0)
    if not timed.any():
        raise InputError("It holds no fixations.")
    counts = rows["rows"].to_numpy()
    table.log.count(rows.index[excluded].repeat(counts[excluded]), EXCLUDED)
    table.log.count(rows.index[~excluded & ~timed], "no time")
    gaze_unit, origin = _coordinates(rows, table, gaze_unit)
    has_areas = "area" in table.chosen or any(fixations["area"])
    found = []
    marked, blinked = Marks(marks), Marks(blinks)
    for label, at in split_recordings(rows, np.flatnonzero(timed), onset, onset + duration / 2):
        at = at[~excluded[at]]
        if not at.size:
            continue
        at = at[onset[at].argsort(kind="stable")]
        start = float(rows["zero"].iat[at[0]])
        found.append(
            Fixations(
                fixations.take(at).reset_index(drop=True),
                name="/".join(label.values()),
                gaze_unit=gaze_unit,
                origin=origin,
                blinks=None if blinks is None else _spans(blinked.of(label), start),
                has_areas=has_areas,
                notes=_check_times(onset[at], offset[at], rows.index[at]),
                clock_start=start,
                rows=int(counts[at].sum()),
                log=table.log,
                **labels_of(rows, at, onset[at], messages_of(marked.of(label), start, 1)),
            )
        )
    check_durations(rows[~excluded])
    return found


def _spans(rows: pd.DataFrame | None, start: float) -> tuple[tuple[float, float], ...]:
    if rows is None:
        return ()
    return tuple(zip(rows["onset"] - start, rows["offset"] - start, strict=True))


def _coordinates(rows: pd.DataFrame, table: Table, vendors_unit: str) -> tuple[str, str]:
    """The unit and the origin of the positions."""
    named = unit_named(table.chosen.get("x", ""), GAZE_UNITS)
    unit = table.given.get("gaze_unit") or vendors_unit or named
    if not unit and rows["x"].abs().max() < 2:
        table.log.notes.append("Positions have no stated unit; from their range it is norm.")
        unit = "norm"
    unit = unit or "px"
    origin = table.given.get("origin") or ("top-left" if vendors_unit else usual_origin(rows, unit))
    check_origin(unit, origin)
    return unit, origin


def _check_times(onset: np.ndarray, offset: np.ndarray, lines: pd.Index) -> tuple[str, ...]:
    """Refuse times that cannot be those of one recording's fixations. Returns any note."""
    duration = offset - onset
    intervals = np.diff(onset)
    if len(onset) > 2 and not (intervals.any() and np.median(duration)):
        raise InputError(
            f"Time hardly advances from line {lines[0]} on, as if a spreadsheet had rounded it. "
            "Use the tracker's own export."
        )
    spacing = np.median(intervals) if len(onset) > 10 else 0
    if (typical := np.median(duration)) > LONGEST_USUAL_S or spacing > 200 * typical > 0:
        raise InputError(
            f"Its rows usually last {typical:g} s, {spacing:g} s apart. If a column is in ms, end "
            'its name in _ms. If all are, give time_unit = "ms" in `columns`.'
        )
    overlap = intervals < duration[:-1] / 2  # rounded times overlap a little
    if not overlap.any():
        return ()
    pair = f"Lines {lines[overlap.argmax()]} and {lines[overlap.argmax() + 1]} overlap in time"
    if overlap.mean() > 0.05:
        raise InputError(
            f"{pair}, like many. If they are of different trials, call the column that says so "
            'trial, or give trial = "ITS NAME" in `columns`. Else keep one eye and one area for '
            "each fixation, and see that no spreadsheet has rounded the times."
        )
    return (f"{pair}; {overlap.sum()} such pairs are kept as they are.",)
