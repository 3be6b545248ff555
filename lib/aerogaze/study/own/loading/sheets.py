"""Sheets typed by the experimenter. Each column is used, refused, or listed as unused."""

import re
from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from aerogaze.gaze import OUTSIDE
from aerogaze.recordings import InputError
from aerogaze.recordings.cells import NO, YES, refuse
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.log import EXCLUDED, ReadLog
from aerogaze.recordings.names import BLANKS, COLUMNS, SYNC, WHOSE, key, normalise
from aerogaze.recordings.tables import Patterns, Table, find_table, is_excluded
from aerogaze.recordings.times import check_durations, check_spans
from aerogaze.study.own.loading.measured import NO_PHASE
from aerogaze.study.own.loading.study_file import Study, suggest
from aerogaze.study.perception import STATES

RIGHT = "correct|right|hit|remembered|pass"
WRONG = "wrong|incorrect|error|miss(ed)?|forgot(ten)?|fail"
# The names that a column of answers may have, and the cells that mean right and wrong in it.
ANSWERS = {
    f"(is|was)?({RIGHT}|accuracy)": (f"1|{YES}|{RIGHT}", f"0|{NO}|{WRONG}"),
    f"(is|was)?({WRONG}|forgetting)": (f"0|{NO}|{RIGHT}", f"1|{YES}|{WRONG}"),
} | dict.fromkeys(["result|outcome", "answer", "response"], (RIGHT, WRONG))
# For each kind of sheet, the role of the column that says what a row is about, and its names.
VALUES: dict[str, tuple[str, Patterns]] = {
    "people": ("group", COLUMNS["group"]),
    "phases": ("phase", COLUMNS["phase"]),
    "perception": ("label", ("label", "perception", "level")),
    "reports": ("task", "task"),
    "probes": ("correct", tuple(ANSWERS)),
    "forgetting": ("correct", tuple(ANSWERS)),
    "areas": ("area", COLUMNS["area"]),
}
EDGES = {edge: f"{edge}(px|pixels?)?" for edge in ("left", "top", "right", "bottom")}
SPANNING = ("phases", "perception", "areas")  # the sheets whose rows may have an end
REMARKS = "comments?|notes?|remarks?"


class Sheet(NamedTuple):
    """A sheet's `rows`, indexed by line, and the `log` of those left out."""

    rows: pd.DataFrame
    log: ReadLog

    def without(self, unwanted: Any, reason: str) -> "Sheet":
        """The sheet with these rows left out, and counted."""
        log = deepcopy(self.log)
        return Sheet(log.leave_out(self.rows, unwanted, reason), log)

    def noting(self, *notes: str) -> "Sheet":
        """The sheet with these notes too."""
        return Sheet(self.rows, replace(self.log, notes=[*self.log.notes, *notes]))

    def assign(self, **columns: Any) -> "Sheet":
        """The sheet with these columns too."""
        return Sheet(self.rows.assign(**columns), self.log)


def read_sheet(study: Study, kind: str) -> Sheet:
    """Whose each row is, if it is `excluded`, its times (s), and its `value` or `correct`.

    `names` has the row's person, recording and trial, and `as_written` has them before blanks were
    filled in. An excluded row stays only where it says something: of a person, or of a phase.
    People have their other columns as `covariates`, and areas their edges.
    """
    with naming(study.sheets[kind]):
        wanted = f"a sheet of {kind} needs the columns {list(_needed(kind))}."
        table = find_table(texts_in(study.sheets[kind]), lambda t: _fits(t, kind), wanted)
        role, patterns = VALUES[kind]
        times = _time_columns(table, kind)
        edges = EDGES if kind == "areas" else {}
        single = [name for name in table.names if name and table.names.count(name) == 1]
        verbatim = {f"column {name}": name for name in single}
        cells = table.read(times | edges, {role: patterns} | verbatim, by_hand=True)

        def as_written(role: str) -> pd.Series:
            blank = pd.Series("", cells.index)
            return cells.get(f"column {table.chosen.get(role)}", blank).astype(str).rename(role)

        rows = cells.reindex(columns=["onset", "offset", "duration", "sync", *edges]).assign(
            names=cells.reindex(columns=WHOSE, fill_value="").apply(tuple, axis=1),
            as_written=pd.concat(map(as_written, WHOSE), axis=1).apply(tuple, axis=1),
            phase=as_written("phase"),
            excluded=is_excluded(cells),
            value=cells[role].astype(str) if role in cells else "",
        )
        if kind != "people":
            ends_a_phase = rows["onset"].notna() & (kind == "phases")
            rows = table.log.leave_out(rows, rows["excluded"] & ~ends_a_phase, EXCLUDED)
        for time in times:
            written = as_written(time)[rows.index]
            allowed = BLANKS if time != "onset" or kind == "areas" else []
            no_event = (written.str.lower() == "none") & (kind == "forgetting")
            unread = rows[time].isna() & ~written.isin(allowed) & ~no_event
            refuse(written, unread, "Give seconds from the first sample.")
        check_spans(rows)
        check_durations(rows)
        rows["offset"] = rows["offset"].fillna(rows["onset"] + rows.pop("duration")).round(9)
        if rows["sync"].notna().any() and "marker" not in study.clocks.get(kind, {}):
            raise InputError(f'Its column sync needs {kind} = {{ file = "...", marker = "..." }}.')
        used = [role, *times, *edges, *WHOSE, "exclude", "include"]
        unused = table.unused(used if kind == "people" else [*used, "phase"])
        unknown = {f"column {name}": name for name in unused if name in single}
        others = cells[list(unknown)].rename(columns=unknown)
        for _, column in others.items():
            _refuse_meaningful(column, kind, rows, table)
        if kind == "people":
            rows["covariates"] = pd.Series(others.to_dict("index"))
            unused = [name for name in unused if name not in single]
        if unused:
            table.log.notes.append(f"These columns are not used: {unused}.")
        return Sheet(_with_values(rows, table, kind, study), table.log)


def _needed(kind: str) -> dict[str, Patterns]:
    """The columns that a sheet must have."""
    role, patterns = VALUES[kind]
    if kind == "areas":
        return {role: patterns, **EDGES}
    whose = COLUMNS["person"] + COLUMNS["recording"] + COLUMNS["trial"]
    needed: dict[str, Patterns] = {"recording or person": whose}
    if kind == "people":
        return needed
    needed["onset"] = COLUMNS["onset"]
    return needed if kind == "forgetting" else needed | {role: patterns}


def _fits(table: Table, kind: str) -> bool:
    return all(table.candidates(role, patterns) for role, patterns in _needed(kind).items())


def _time_columns(table: Table, kind: str) -> dict[str, Patterns]:
    if kind == "people":
        return {}
    times: dict[str, Patterns] = {"onset": COLUMNS["onset"], "sync": SYNC}
    if kind in SPANNING:
        # Beside an onset, columns called from and to are places.
        places = table.has("from") and table.candidates("onset", times["onset"][:-1])
        times["offset"] = COLUMNS["offset"][0] if places else COLUMNS["offset"]
        times["duration"] = COLUMNS["duration"]
    return times


def _with_values(rows: pd.DataFrame, table: Table, kind: str, study: Study) -> pd.DataFrame:
    """The rows with each `value` checked, or with `correct` in its place."""
    role = VALUES[kind][0]
    value = rows["value"].rename(table.chosen.get(role))
    if kind == "phases":
        refuse(value, (value == "") & ~rows["excluded"], "Name the phase.")
        return rows.assign(value=value.mask(rows["excluded"], NO_PHASE))
    if kind == "areas":
        taken = {normalise(name, role) for name in ("", OUTSIDE, *(a.name for a in study.areas))}
        is_taken = value.map(lambda name: normalise(name, role) in taken)
        refuse(value, is_taken, f"Give a name that is not {OUTSIDE!r} or one of [areas].")
        is_rectangle = (rows["left"] < rows["right"]) & (rows["top"] < rows["bottom"])
        refuse(value, ~is_rectangle, "Give it pixels, with left < right and top < bottom.")
    if kind in ("perception", "reports"):
        return rows.assign(value=_one_of(STATES if kind == "perception" else study.tasks, value))
    if role == "correct" and role in table.chosen:
        name = key(table.chosen[role])
        meanings = next(ANSWERS[pattern] for pattern in ANSWERS if re.fullmatch(pattern, name))
        words = value.map(lambda cell: normalise(cell, role).strip("!?"))
        right, wrong = (words.str.fullmatch(meaning) for meaning in meanings)
        advice = "That is unclear. Write correct or wrong, or rename the column note."
        refuse(value, ~(right | wrong) & rows["onset"].notna(), advice)
        return rows.assign(correct=right)
    return rows


def _refuse_meaningful(cells: pd.Series, kind: str, rows: pd.DataFrame, table: Table) -> None:
    """Stop at an unknown column that may say which rows count, or how long they last."""
    name = str(cells.name)
    words = cells.map(key)
    if re.fullmatch(REMARKS, key(name)):
        return
    lacks_answers = kind == "forgetting" and "correct" not in table.chosen
    selects = re.search("valid|clude|^use|keep|skip|ignore|discard", key(name))
    flags = words.str.fullmatch(f"|0|1|x|{YES}|{NO}|{RIGHT}|{WRONG}").all()
    if (lacks_answers or selects) and flags and words.nunique() > 1:
        names = "correct, forgot, include or exclude" if lacks_answers else "include or exclude"
        raise InputError(
            f"The column {name!r} may say which rows count. Rename it {names} if it does, and "
            "note if it does not."
        )
    lasts = re.search(r"(?<![a-z])(offset|end|stop|finish|until|dur|length)", name.lower())
    endless = kind in SPANNING and rows["offset"].isna().all()
    if lasts and endless and words.str.contains(r"\d").any():
        raise InputError(
            f"The column {name!r} may say how long a row lasts. Call it offset or duration, "
            "with its unit if that is not seconds, or else note."
        )


def _one_of(choices: Collection[str], cells: pd.Series) -> pd.Series:
    """Each cell as the choice that it spells."""
    known = {normalise(choice, "label"): choice for choice in choices}
    spelled = cells.map(lambda cell: known.get(normalise(cell, "label")))
    for cell in cells[spelled.isna()]:
        refuse(cells, spelled.isna(), f"That is not known. {suggest(cell, choices)}")
    return spelled
