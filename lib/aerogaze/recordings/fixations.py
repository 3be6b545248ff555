"""Recognising a table with a row for each fixation or dwell, and reading a plain one."""

from collections.abc import Callable, Mapping
from os import PathLike

import numpy as np
import pandas as pd

from aerogaze.recordings.cells import how_to_ignore, refuse
from aerogaze.recordings.files import as_path, naming, texts_in
from aerogaze.recordings.fixation_rows import (
    NUMBERS,
    TEXT,
    Fixations,
    assemble_fixations,
    is_left_out,
)
from aerogaze.recordings.labels import by_recording, named_after
from aerogaze.recordings.log import NOT_A_FIXATION
from aerogaze.recordings.names import check_columns, key, usual
from aerogaze.recordings.recording import InputError
from aerogaze.recordings.tables import Table, find_table
from aerogaze.recordings.times import check_spans
from aerogaze.recordings.vendors import eyelink, gazepoint, hits, pupil_labs

OWN_ROLES = ("onset", "offset", "duration", "area", "kind")  # in `columns`, these mean such a table
FIXATION = "(whole|partial)?(e?fix(ation)?|dwell)s?(event|\\d+)?|visualintake"
OTHER_EVENT = "e?(sacc?(ade)?|blink|glissade|pso)s?|unclassified|eyesnotfound.*|separator|userevent"
BLINK = ("blink", "eblink")
# With no stated unit, a longer median may be the milliseconds of a row for each sample.
LONGEST_UNQUESTIONED_S = 3
VENDORS: dict[str, tuple[tuple[str, ...], Callable[[Table], list[Fixations]]]] = {
    "pro_lab_fixations": (("recordingtimestamp.*", "aoihit.+"), hits.read_pro_lab_fixations),
    "data_viewer_fixations": (
        ("currentfixstart", "currentfix(end|duration)"),
        eyelink.read_fixation_report,
    ),
    "gazepoint_fixations": (("fpogs", "fpogd"), gazepoint.read_gazepoint_fixations),
    "neon_fixations": (
        ("fixationid", "starttimestampns", "endtimestampns"),
        pupil_labs.read_neon_fixations,
    ),
    "pupil_core_fixations": (
        ("starttimestamp", "duration", "normposx"),
        pupil_labs.read_core_fixations,
    ),
}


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
    rows = table.read(NUMBERS, TEXT | usual("kind") | others, by_hand=True)
    if "onset" not in table.chosen:
        rows["onset"] = _onsets(rows, table)
    is_blink = np.any([rows[role].map(key).isin(BLINK) for role in ("kind", *others)], axis=0)
    blinks = rows[is_blink].fillna({"offset": rows["onset"] + rows["duration"]})
    if "kind" in table.chosen:
        is_fixation = rows["kind"].map(key).str.fullmatch(FIXATION)
        if not is_fixation.any():
            raise InputError(f"No row says fixation under kind. {how_to_ignore('kind')}")
        rows = table.log.leave_out(rows, ~is_fixation, NOT_A_FIXATION)
    else:
        for role in others:
            rows = table.log.leave_out(rows, _other_events(rows[role]), NOT_A_FIXATION)
    counted = rows[~is_left_out(rows, table)]
    check_spans(counted)
    untimed = counted["onset"].isna() | (counted["offset"].isna() & counted["duration"].isna())
    if untimed.any():
        raise InputError(f"Line {untimed.idxmax()} needs an onset, and a duration or an offset.")
    _require_time_unit(counted, table)
    if unused := table.unused(table.chosen.keys() - others.keys()):
        table.log.notes.append(f"These columns are not used: {unused[:12]}.")
    return assemble_fixations(rows, table, blinks=blinks if len(blinks) else None)


def _require_time_unit(rows: pd.DataFrame, table: Table) -> None:
    """Refuse durations that could be milliseconds as well as seconds."""
    role = "duration" if "duration" in table.chosen else "offset"
    durations = rows["duration"].fillna(rows["offset"] - rows["onset"])
    is_whole = (durations % 1 == 0).all() and durations.any()
    if not table.units[role] and (is_whole or durations.median() > LONGEST_UNQUESTIONED_S):
        raise InputError(
            f"Its rows usually last {durations.median():g}, in no stated unit. Give time_unit = "
            '"ms" or "s" in `columns`, or end the name of each column of times in _ms or _s.'
        )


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
