"""Tables with a row for each fixation or dwell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from aerogaze.recordings import gazepoint, hits, pupil_labs
from aerogaze.recordings.cells import how_to_ignore, refuse
from aerogaze.recordings.files import as_path, naming, texts_in
from aerogaze.recordings.labels import (
    Marks,
    by_recording,
    labels_of,
    messages_of,
    named_after,
    split_recordings,
)
from aerogaze.recordings.log import EXCLUDED, NOT_A_FIXATION
from aerogaze.recordings.names import (
    COLUMNS,
    GAZE_UNITS,
    WHOSE,
    check_columns,
    key,
    unit_named,
    usual,
)
from aerogaze.recordings.recording import InputError, Labelled
from aerogaze.recordings.tables import Patterns, Table, find_table, is_excluded
from aerogaze.recordings.times import check_spans

OWN_ROLES = ("onset", "offset", "duration", "area", "kind")  # in `columns`, these mean such a table
NUMBERS: dict[str, Patterns] = {**usual("onset", "offset", "duration")}
for _axis in "xy":
    _own = f"(fix(ation)?|dwell|event)(pos(ition)?)?{_axis}(px|norm(ali[sz]ed)?)?"
    NUMBERS[_axis] = (_own, *COLUMNS[_axis])
TEXT: dict[str, Patterns] = {"area": COLUMNS["area"], "valid": COLUMNS["valid"][0]}
FIXATION = "(whole|partial)?(e?fix(ation)?|dwell)s?(event|\\d+)?|visualintake"
OTHER_EVENT = "e?(sacc?(ade)?|blink|glissade|pso)s?|unclassified|eyesnotfound.*|separator|userevent"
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
    name, person, messages, notes
        As in a `Recording`.
    """

    looks: pd.DataFrame
    name: str = ""
    person: str = ""

    def __repr__(self) -> str:
        return f"<Fixations {self.name!r}: {len(self.looks):,} rows in `looks`>"


def read_fixations(
    path: str | PathLike[str], columns: Mapping[str, str] | None = None
) -> list[Fixations]:
    """Read a table with a row for each fixation or dwell; see docs/formats.md.

    Parameters
    ----------
    path
        A vendor's export of fixations, or a plain table.
    columns
        Maps roles to column names and states units: ``{"trial": "Target", "time_unit": "ms"}``.
        It adds to a recognised export, but with `onset` it reads the file as a plain table.

    Returns
    -------
    list of Fixations
        One for each recording, named as `read` names them.

    Raises
    ------
    InputError
        With the cause and the fix, for a file that cannot be read for certain.
    """
    path = as_path(path)
    columns = columns or {}
    with naming(path):
        check_columns(columns)
        if "origin" in columns:
            raise InputError("Fixations are read from the top left. Take origin out of `columns`.")
        table = find_table(
            texts_in(path),
            lambda table: bool(layout_of(table)),
            "fixations need a duration, or an onset and an offset; and an area, or an x and a y.",
            columns,
        )
        layout = layout_of(table)
        found = VENDORS[layout][1](table) if layout in VENDORS else _read_plain(table)
        return named_after(path.name, found, format=layout)


def layout_of(table: Table) -> str:
    """The name of a header's format, or "" if it is not that of fixations."""
    found = {role for role, names in (NUMBERS | TEXT).items() if table.candidates(role, names)}
    timed = "duration" in found or {"onset", "offset"} <= found
    plain = ["plain_fixations"] if timed and ("area" in found or {"x", "y"} <= found) else []
    vendors = [name for name, (needed, _) in VENDORS.items() if table.has(*needed)]
    fitting = plain + vendors if "onset" in table.given else vendors + plain
    return fitting[0] if fitting else ""


def _read_plain(table: Table) -> list[Fixations]:
    # Such a column may hold the kind of event, or something of the experiment's.
    may_be_kind = table.candidates("kind", "type|category|event")
    others = {f"column {name}": name for name in may_be_kind}
    rows = table.read(NUMBERS, TEXT | usual("kind") | others, typed=True)
    if "onset" not in table.chosen:
        rows["onset"] = _onsets(rows, table)
    if "kind" in table.chosen:
        is_fixation = rows["kind"].map(key).str.fullmatch(FIXATION)
        if not is_fixation.any():
            raise InputError(f"No row says fixation under kind. {how_to_ignore('kind')}")
        rows = table.log.leave_out(rows, ~is_fixation, NOT_A_FIXATION)
    else:
        for role in others:
            rows = table.log.leave_out(rows, _other_events(rows[role]), NOT_A_FIXATION)
    counted = rows[~is_excluded(rows, "valid")]
    check_spans(counted)
    untimed = counted["onset"].isna() | (counted["offset"].isna() & counted["duration"].isna())
    if untimed.any():
        raise InputError(f"Line {untimed.idxmax()} needs an onset, and a duration or an offset.")
    if unused := table.unused(table.chosen.keys() - others.keys()):
        table.log.notes.append(f"These columns are not used: {unused[:12]}.")
    return _assemble(rows, table)


def _onsets(rows: pd.DataFrame, table: Table) -> pd.Series:
    """For a table without any. Rows that are left out later still take up their time."""
    if "offset" in table.chosen:
        return (rows["offset"] - rows["duration"]).round(9)
    table.log.notes.append("It has no onsets, so each recording's rows are laid end to end.")
    return (by_recording(rows)["duration"].cumsum() - rows["duration"]).round(9)


def _other_events(cells: pd.Series) -> pd.Series:
    """Which cells name an eye movement that is no fixation."""
    words = cells.map(key)
    is_event = words.str.fullmatch(f"{FIXATION}|{OTHER_EVENT}")
    if is_event.any():
        advice = "Other rows name eye movements. If only fixations count, rename the column kind. "
        refuse(cells, ~is_event, advice + how_to_ignore("kind"))
    return words.str.fullmatch(OTHER_EVENT)


def _read_data_viewer(table: Table) -> list[Fixations]:
    """Milliseconds from each trial's start; a full stop means no interest area."""
    names = {"onset": "start", "offset": "end", "duration": "duration", "x": "x", "y": "y"}
    labels = {"person": "recordingsessionlabel", "trial": "TRIAL_INDEX"}
    rows = table.read(
        {role: f"currentfix{name}" for role, name in names.items()},
        TEXT | labels | {"area": "currentfixinterestarealabel"},
        dict.fromkeys(names, "ms"),
    )
    if not {"recording", "trial"} & table.chosen.keys():
        table.log.notes.append("It has no TRIAL_INDEX, so a trial begins where time starts again.")
        before = by_recording(rows)[["onset", "offset", "duration"]].shift()
        ended = before["offset"].fillna(before["onset"] + before["duration"])
        rows["starts again"] = rows["onset"] < (before["onset"] + ended) / 2
        rows["trial"] = (1 + by_recording(rows)["starts again"].cumsum()).astype(str)
    return _assemble(rows, table)


def _read_gazepoint(table: Table) -> list[Fixations]:
    """Seconds and fractions of the screen. A fixation's last valid row has its whole duration."""
    names = {"onset": "fpogs", "duration": "fpogd", "x": "fpogx", "y": "fpogy", "seen": "fpogv"}
    rows = table.read(names | {"offset": ""}, TEXT | gazepoint.LABELS)
    rows = table.log.leave_out(rows, rows["seen"] == 0, NOT_A_FIXATION)
    rows = _without_repeats(rows, table, "onset")
    area = hits.rarest(hits.split_joined(rows["area"], table.log.notes))
    return _assemble(rows.assign(area=area, hits=rows["area"]), table, gaze_unit="norm")


def _read_pupil_player(table: Table) -> list[Fixations]:
    """Onsets in seconds, durations in milliseconds, and fractions from the bottom left."""
    rows = table.read(NUMBERS | {"x": "normposx", "y": "normposy"}, TEXT, {"duration": "ms"})
    rows = _without_repeats(rows, table, "onset")  # on a surface, each video frame has a row
    table.log.notes.append("Time counts from the first fixation.")
    rows = rows.assign(y=1 - rows["y"], zero=rows["onset"].min())
    return _assemble(rows, table, pupil_labs.core_marks(table), gaze_unit="norm")


def _read_neon(table: Table) -> list[Fixations]:
    """Nanoseconds since 1970. Areas, wearers and events are in other files of the export."""
    ids = {"recording": "recordingid", "fixation": "fixationid"}
    rows = _without_repeats(table.read(NUMBERS, TEXT | ids), table, "fixation")  # sections overlap
    rows["recording"] = rows.get("recording", "")
    if "area" not in table.chosen:
        found = pupil_labs.beside(table, "aoi_fixations.csv", {}, ids | {"area": "aoi(name|label)"})
        area = hits.rarest(found.astype(str).set_index(list(ids))["area"])
        rows["area"] = area.reindex(pd.MultiIndex.from_frame(rows[list(ids)])).to_numpy()
    if "person" not in rows:
        wearers = pupil_labs.beside(table, "sections.csv", {}, {"wearer": "wearername"})
        wearer_of = dict(wearers[["recording", "wearer"]].to_numpy())
        rows["person"] = [wearer_of.get(recording, "") for recording in rows["recording"]]
    marks = pupil_labs.neon_marks(table)
    marks = marks.assign(time=marks["time"] / 1e9)
    begun = marks[marks["text"] == "recording.begin"].groupby("recording")["time"].min()
    first = rows.groupby("recording")["onset"].transform("min")
    rows["zero"] = rows["recording"].astype(str).map(begun).fillna(first)
    if not rows["recording"].isin(begun.index).all():
        table.log.notes.append("With no events.csv beside it, time counts from the first fixation.")
    return _assemble(rows, table, marks)


def _read_pro_lab(table: Table) -> list[Fixations]:
    rows, marks = hits.pro_lab_fixations(table)
    return _assemble(rows, table, marks, gaze_unit="px")


def _without_repeats(rows: pd.DataFrame, table: Table, identifier: str) -> pd.DataFrame:
    """The last of the rows that describe one fixation."""
    repeats = rows.duplicated([*rows.filter(WHOSE), identifier], keep="last")
    return table.log.leave_out(rows, repeats, "repeats a fixation")


def _assemble(
    rows: pd.DataFrame, table: Table, marks: pd.DataFrame | None = None, gaze_unit: str = ""
) -> list[Fixations]:
    """Split rows, indexed by line, into recordings whose times count from any `zero`."""
    rows = rows.assign(zero=rows.get("zero", 0.0), rows=rows.get("rows", 1))
    fixations = rows.filter(["x", "y", "hits"]).assign(
        area=rows["area"].astype(object).fillna("").astype(str),
        onset=rows["onset"] - rows["zero"],
        offset=rows["offset"].fillna(rows["onset"] + rows["duration"]) - rows["zero"],
        duration=rows["duration"].fillna(rows["offset"] - rows["onset"]),
    )
    onset, offset, duration = fixations[["onset", "offset", "duration"]].to_numpy().T
    excluded = is_excluded(rows, "valid")
    timed = np.isfinite(onset) & np.isfinite(duration) & (duration >= 0)
    if not timed.any():
        raise InputError("It holds no fixations.")
    counts = rows["rows"].to_numpy()
    table.log.count(rows.index[excluded].repeat(counts[excluded]), EXCLUDED)
    table.log.count(rows.index[~excluded & ~timed], "no time")
    gaze_unit = table.given.get("gaze_unit") or gaze_unit or _gaze_unit(rows, table)
    found = []
    marked = Marks(marks)
    for label, at in split_recordings(rows, np.flatnonzero(timed)):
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
                notes=_check_times(onset[at], offset[at], rows.index[at]),
                clock_start=start,
                rows=int(counts[at].sum()),
                log=table.log,
                **labels_of(rows, at, onset[at], messages_of(marked.of(label), start, 1)),
            )
        )
    return found


def _gaze_unit(rows: pd.DataFrame, table: Table) -> str:
    named = unit_named(table.chosen.get("x", ""), GAZE_UNITS)
    if not named and rows["x"].max() < 2:
        table.log.notes.append("Positions have no stated unit; from their range it is norm.")
        return "norm"
    return named or "px"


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


VENDORS: dict[str, tuple[tuple[str, ...], Callable[[Table], list[Fixations]]]] = {
    "pro_lab_fixations": (("recordingtimestamp.*", "aoihit.+"), _read_pro_lab),
    "data_viewer_fixations": (("currentfixstart", "currentfix(end|duration)"), _read_data_viewer),
    "gazepoint_fixations": (("fpogs", "fpogd"), _read_gazepoint),
    "neon_fixations": (("fixationid", "starttimestampns", "endtimestampns"), _read_neon),
    "pupil_core_fixations": (("starttimestamp", "duration", "normposx"), _read_pupil_player),
}
