"""Tables with a row for each fixation or dwell, and the areas that a vendor's program assigned."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings import plain, pupil_labs, tobii
from aerogaze.recordings.assembly import labelled, marks_by_label, messages_of
from aerogaze.recordings.cells import PER_SECOND, key, refuse, unit_named
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.recording import InputError
from aerogaze.recordings.spans import SPANS, in_seconds
from aerogaze.recordings.tables import Table, find_table

_OF = "(fix(ation)?|dwell|event)?"
TIMES = {role: f"{_OF}{pattern}" for role, pattern in SPANS.items()}
PLACES = {axis: f"{_OF}(pos(ition)?)?{axis}(px|norm(ali[sz]ed)?)?" for axis in "xy"}
TEXT = {
    "area": "(area|aoi|roi|areaofinterest|interestarea|instrument)(name|label)?",
    "person": f"{plain.TEXT['person']}|{plain.SECOND_CHOICE['person']}",
    "recording": f"{plain.TEXT['recording']}|{plain.SECOND_CHOICE['recording']}",
    "phase": "phase|leg|condition",
    "group": "group",
    "kind": "kind|type|category|event(type)?|eyemovementtype",
}
OWN_ROLES = {*TIMES, "area", "phase", "group", "kind"}  # in `columns`, these mean such a table
NO_AREA = ["", "-", ".", "n/a", "NA", "NaN", "nan", "None"]
LONGEST_USUAL_S = 20  # a longer median is milliseconds


@dataclass(frozen=True)
class Fixations:
    """One recording's `looks`: `onset`, `offset` and `duration` (s), `area`, `x` and `y`.

    An area is "" where the table names none. `phase` and `group` are there if the table has them.
    The other fields are those of a `Recording`.
    """

    looks: pd.DataFrame
    name: str = ""
    person: str = ""
    format: str = ""
    gaze_unit: str = "px"
    messages: tuple[tuple[float, str], ...] = ()
    notes: tuple[str, ...] = ()
    clock_start: float = 0.0


def read_fixations(
    path: str | PathLike[str], columns: Mapping[str, str] | None = None
) -> list[Fixations]:
    """The recordings in a table of fixations or dwells, named as `read` names them."""
    path, columns = Path(path), columns or {}
    with naming(path):
        check_columns(columns)
        table = find_table(
            texts_in(path),
            lambda table: bool(layout_of(table, columns)),
            "fixations need an onset, a duration or an offset, and an area or an x and a y.",
        )
        layout = layout_of(table, columns)
        found = VENDORS[layout][1](table) if layout in VENDORS else _read_plain(table, columns)
    return [
        replace(one, name=f"{path.name}#{one.name}" if one.name else path.name, format=layout)
        for one in found
    ]


def check_columns(columns: Mapping[str, str]) -> None:
    """Refuse a role that neither samples nor fixations have."""
    if not columns.keys() & OWN_ROLES:
        plain.patterns(columns)
        return
    roles = [*TIMES, *PLACES, *TEXT, "time_unit"]
    for role, name in columns.items():
        if role not in roles or not isinstance(name, str):
            raise InputError(f"`columns` cannot have {role} = {name!r}. Fixations have {roles}.")
    plain.patterns({role: unit for role, unit in columns.items() if role == "time_unit"})


def layout_of(table: Table, columns: Mapping[str, str]) -> str:
    """The name of a header's format, or "" if it is not that of fixations."""
    for name, (needed, _) in VENDORS.items():
        if not columns and table.has(*needed):
            return name
    wanted = _patterns(table, columns)
    named = [wanted[role] for role in columns if wanted.get(role)]
    timed = table.has(wanted["onset"], f"{wanted['offset']}|{wanted['duration']}", *named)
    placed = table.has(wanted["area"]) or table.has(wanted["x"], wanted["y"])
    return "plain_fixations" if timed and placed else ""


def _patterns(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    onset = table.first_of(TIMES["onset"], plain.NUMBERS["time"])
    given = {role: key(name) for role, name in columns.items() if role != "time_unit"}
    free = f"(?!({'|'.join(given.values())})$)"
    usual = TIMES | PLACES | TEXT | {"onset": onset}
    return {role: f"{free}({pattern})" for role, pattern in usual.items()} | given


def _read_plain(table: Table, columns: Mapping[str, str]) -> list[Fixations]:
    wanted = _patterns(table, columns)
    text = {role: wanted[role] for role in (*TIMES, *TEXT)}
    rows = table.read({axis: wanted[axis] for axis in PLACES}, text, sheet=True)
    if (is_look := rows["kind"].str.contains("fix|dwell", case=False)).any():
        rows = rows[is_look]
    else:
        wanted.pop("kind")
    times = in_seconds(table, rows, {r: wanted[r] for r in TIMES}, columns.get("time_unit", ""))
    for role in ("onset", "offset"):
        typed = rows[role if table.has(wanted[role]) else "duration"]
        refuse(typed, times[role].isna(), "Each row needs an onset, and a duration or an offset.")
    if unused := table.other_than(*wanted.values()):
        table.notes.append(f"These columns are not used: {unused[:12]}.")
    kept = [role for role in ("phase", "group") if table.has(wanted[role])]
    rows = rows[["person", "recording", "area", "x", "y", *kept]].assign(**times)
    unit = unit_named("".join(table.find(wanted["x"])), plain.GAZE_UNITS)
    return _assemble(rows, table, gaze_unit=unit or ("norm" if rows["x"].max() < 2 else "px"))


def _read_data_viewer(table: Table) -> list[Fixations]:
    """Milliseconds from each trial's start; a full stop means no interest area."""
    times = {"onset": "start", "offset": "end", "duration": "duration"}
    rows = table.read(
        {role: f"currentfix{name}" for role, name in (times | {"x": "x", "y": "y"}).items()},
        {"person": "recordingsessionlabel", "area": "currentfixinterestarealabel"}
        | {"recording": table.first_of("trialindex", "triallabel")},
        time_unit="ms",
    )
    return _assemble(rows.assign(**rows[list(times)] / 1000), table)


def _read_gazepoint(table: Table) -> list[Fixations]:
    """Seconds and fractions of the screen. A fixation's last valid row has its whole duration."""
    rows = table.read(
        {"onset": "fpogs", "duration": "fpogd", "x": "fpogx", "y": "fpogy", "valid": "fpogv"},
        {"recording": "mediaid", "area": "aoi"},
    )
    rows = rows[rows["valid"] != 0].drop_duplicates(["recording", "onset"], keep="last")
    return _assemble(rows, table, gaze_unit="norm")


def _read_neon(table: Table) -> list[Fixations]:
    """Nanoseconds since 1970. Areas, wearers and events are in other files of the export."""
    ids = {"recording": "recordingid", "fixation": "fixationid"}
    rows = table.read(
        {"onset": "starttimestampns", "offset": "endtimestampns"}
        | {axis: f"fixation{axis}(px|normalized)" for axis in "xy"},
        ids,
    ).drop_duplicates(list(ids))  # sections may overlap
    hits = pupil_labs.beside(table, "aoi_fixations.csv", {}, ids | {"area": "aoi(name|label)"})
    hits = _rarest_first(hits.astype(str)).drop_duplicates(list(ids)).set_index(list(ids))
    whose = {"recording": "recordingid", "person": "wearername"}
    wearers = dict(pupil_labs.beside(table, "sections.csv", {}, whose).to_numpy())
    rows = rows.astype(dict.fromkeys(ids, str)).join(hits, on=list(ids)).fillna({"area": ""})
    rows = rows.assign(person=rows["recording"].map(wearers).fillna(""))
    rows[["onset", "offset"]] = rows[["onset", "offset"]] / 1e9
    marks = pupil_labs.neon_marks(table)
    marks = marks.assign(time=marks["time"] / 1e9)
    begun = marks[marks["text"] == "recording.begin"].groupby("recording")["time"].min()
    first = rows.groupby("recording")["onset"].transform("min")
    rows["zero"] = rows["recording"].map(begun).fillna(first)
    if not rows["recording"].isin(begun.index).all():
        table.notes.append("With no events.csv beside it, time counts from the first fixation.")
    return _assemble(rows, table, marks, gaze_unit="px" if table.has("fixationxpx") else "norm")


def _read_pro_lab(table: Table) -> list[Fixations]:
    """A row for each sample. A fixation is in the area that at least half of its samples hit."""
    hits = {name: re.escape(key(name)) for name in table.find("aoihit.+")}
    rows, marks, unit = tobii.pro_lab_rows(
        table, hits | {"number": "eyemovementtypeindex"}, {"kind": "eyemovementtype"}
    )
    rows = rows.assign(time=rows["time"] / PER_SECOND[unit], line=rows.index)
    rows = rows.assign(kind=rows["kind"].str.lower())[np.isfinite(rows["time"])]
    whose, step = list(tobii.NAMES), rows["time"].diff().abs().median()
    rows["zero"] = rows.groupby(whose)["time"].transform("min")
    event = rows[[*whose, "kind"]].assign(number=rows["number"].fillna(0))
    rows = rows.assign(event=(event != event.shift()).any(axis=1).cumsum())
    rows = rows[rows["kind"] == "fixation"]
    looks = rows.groupby("event").agg(
        **{name: (name, "first") for name in (*whose, "zero", "line")},
        onset=("time", "min"),
        offset=("time", "max"),
    )
    shares = (rows[list(hits)] == 1).groupby(rows["event"]).mean()
    shares = shares.rename(columns=lambda name: re.sub(r"^.*?\[(.*?\s[-–\s]\s)?|\]$", "", name))
    hit = shares.rename_axis(columns="area").stack().loc[lambda share: share >= 0.5].reset_index()
    area = _rarest_first(hit).drop_duplicates("event").set_index("event")["area"]
    looks = looks.assign(offset=looks["offset"] + step, area=area).fillna({"area": ""})
    marks = marks.assign(time=marks["time"] / PER_SECOND[unit])
    return _assemble(looks.set_index("line"), table, marks)


def _rarest_first(hits: pd.DataFrame) -> pd.DataFrame:
    """An area inside another has fewer hits, so it wins, as the smaller of two shapes does."""
    return hits.iloc[hits.groupby("area")["area"].transform("size").argsort(kind="stable")]


def _assemble(
    rows: pd.DataFrame, table: Table, marks: pd.DataFrame | None = None, **facts: Any
) -> list[Fixations]:
    """Split rows, indexed by line, into recordings whose times count from any `zero`."""
    rows = rows.assign(**{c: np.nan for c in ("offset", "duration", "x", "y") if c not in rows})
    if "recording" in rows:
        names = rows["recording"].astype(str)
        rows["recording"] = names.groupby(names.str.casefold()).transform("first")
    zero, area = rows.get("zero", pd.Series(0.0, rows.index)), rows["area"].astype(str)
    looks = rows.filter(["x", "y", "phase", "group"]).assign(
        area=area.mask(area.isin(NO_AREA), ""),
        onset=rows["onset"] - zero,
        offset=rows["offset"].fillna(rows["onset"] + rows["duration"]) - zero,
        duration=rows["duration"].fillna(rows["offset"] - rows["onset"]),
    )
    onset, duration = looks["onset"].to_numpy(), looks["duration"].to_numpy()
    usable = np.flatnonzero(np.isfinite(onset) & np.isfinite(duration) & (duration >= 0))
    if not usable.size:
        raise InputError("It holds no fixations.")
    if left_out := len(looks) - usable.size:
        table.notes.append(f"{left_out} rows have no time, and were left out.")
    found, marked = [], marks_by_label(marks)
    for label, person, at in labelled(rows, usable):
        at = at[onset[at].argsort(kind="stable")]
        _refuse_impossible(onset[at], duration[at], rows.index[at])
        start = float(zero.iloc[at[0]])
        found.append(
            Fixations(
                looks.take(at).reset_index(drop=True),
                "/".join(label.values()),
                person,
                messages=messages_of(marked(label), start, 1),
                notes=tuple(table.notes),
                clock_start=start,
                **facts,
            )
        )
    return found


def _refuse_impossible(onset: np.ndarray, duration: np.ndarray, lines: pd.Index) -> None:
    units = (
        'If times are in ms, name the columns onset_ms and duration_ms, or give time_unit = "ms"'
    )
    spacing = np.median(np.diff(onset)) if len(onset) > 10 else 0
    if (usual := np.median(duration)) > LONGEST_USUAL_S or spacing > 200 * usual:
        raise InputError(f"Its rows usually last {usual:g} s, {spacing:g} s apart. {units}.")
    # Rounded times overlap a little.
    overlap = np.diff(onset) < np.minimum(duration[:-1] / 2, duration[:-1] - 0.05)
    if overlap.mean() > 0.05 if overlap.size else False:
        first, second = lines[overlap.argmax()], lines[overlap.argmax() + 1]
        raise InputError(
            f"Lines {first} and {second} overlap in time, like many. Keep one eye and one area for "
            "each fixation, and tell trials apart in a column called recording."
        )


VENDORS: dict[str, tuple[tuple[str, ...], Callable[[Table], list[Fixations]]]] = {
    "pro_lab_fixations": (("recordingtimestamp.*", "eyemovementtype", "aoihit.+"), _read_pro_lab),
    "data_viewer_fixations": (("currentfixstart", "currentfix(end|duration)"), _read_data_viewer),
    "gazepoint_fixations": (("fpogs", "fpogd"), _read_gazepoint),
    "neon_fixations": (("fixationid", "starttimestampns", "endtimestampns"), _read_neon),
}
