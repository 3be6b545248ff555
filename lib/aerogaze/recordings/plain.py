"""Any table with a row per sample, and columns of time and gaze position."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, coded, eye, judge_time_unit, mean_of, some
from aerogaze.recordings.cells import PER_SECOND, TIME_UNITS, key, refuse, says_no, unit_named
from aerogaze.recordings.pupil_labs import MIN_CONFIDENCE
from aerogaze.recordings.recording import ORIGINS, InputError, Recording
from aerogaze.recordings.tables import Table

GAZE_UNITS = {"px": "px|pix(els?)?", "norm": "norm(ali[sz]ed)?", "deg": "deg(rees?)?|dva"}
_TIME_UNIT, _GAZE_UNIT = ("|".join(units.values()) for units in (TIME_UNITS, GAZE_UNITS))
_GAZE = "(gaze|eye|por)?(pos|position|point|coord|coordinate)?(onsurface|inreferenceimage)?"
_PUPIL = "pupil(size|dia|diam|diameter|area)?"


EVERY = ("", "_left", "_right")  # the endings of a role: for both eyes, and for each
_EYE = {side: f"({side}|{side[0]})(eye)?" for side in SIDES}


def _of_each_eye(role: str, name: str, unit: str = "") -> dict[str, str]:
    return {f"{role}_{side}": f"({e}{name}|{name}{e}){unit}" for side, e in _EYE.items()}


NUMBERS = {
    "time": f"(t|(sample|gaze|recording|elapsed)?time(stamps?)?)(in)?({_TIME_UNIT})?",
    "x": f"({_GAZE}x|x{_GAZE})({_GAZE_UNIT})?",
    "y": f"({_GAZE}y|y{_GAZE})({_GAZE_UNIT})?",
    **{
        f"{a}_{side}": f"({e}{_GAZE}{a}|{_GAZE}{a}{e}|{_GAZE}{e}{a})({_GAZE_UNIT})?"
        for side, e in _EYE.items()
        for a in "xy"
    },
    "pupil": f"{_PUPIL}(mm|px)?",
    **_of_each_eye("pupil", _PUPIL, "(mm|px)?"),
    "confidence": "confidence",
}
TEXT = {
    "person": "(person|participant|subject)(id|name)?",
    "recording": "(recording|trial)(id|name|number)?",
    "valid": "(is)?valid",
    **_of_each_eye("valid", "(is|gaze)?valid(ity)?"),
    "eye": "eye(id)?",
    "sensor": "sensor",
}
# Names that count only where there is none of the above, as in a Data Viewer sample report.
SECOND_CHOICE = {
    "time": "datetime",
    "person": "recordingsessionlabel|(participant|subject|subj)(nr|no|num|number|code)?",
    "recording": "trial(index|nr|no|num)",
    "valid": "validity|gazevalid",
}
UNITS = {
    "time_unit": tuple(PER_SECOND),
    "gaze_unit": tuple(ORIGINS),
    "origin": ORIGINS["px"],
    "pupil_unit": ("mm", "arbitrary"),
}


def patterns(columns: Mapping[str, str], table: Table | None = None) -> dict[str, str]:
    """The pattern of each role: the usual names, unless `columns` gives another ("" for none)."""
    for role, value in columns.items():
        if role not in NUMBERS | TEXT | UNITS or not isinstance(value, str):
            raise InputError(
                f"`columns` cannot have {role} = {value!r}. It maps a role to a column's name or "
                f"a unit, and the roles are {', '.join(NUMBERS | TEXT | UNITS)}."
            )
        if role in UNITS and value not in UNITS[role]:
            raise InputError(f"{role} cannot be {value!r}; choose from {', '.join(UNITS[role])}.")
    given = {role: key(name) for role, name in columns.items() if role not in UNITS}
    # A column that was given one role is not also found for another by its usual name.
    free = f"(?!({'|'.join(given.values())})$)"
    usual = {role: f"{free}({pattern})" for role, pattern in (NUMBERS | TEXT).items()}
    for role, pattern in SECOND_CHOICE.items() if table else ():
        usual[role] = table.first_of(usual[role], f"{free}({pattern})")  # type: ignore[union-attr]
    return usual | given


def is_plain(table: Table, columns: Mapping[str, str]) -> bool:
    """Whether the header has time, a position and every column that was named."""
    wanted = patterns(columns, table)
    named = [wanted[role] for role in columns if wanted.get(role)]
    return table.has(wanted["time"], *named) and bool(_sides(table, wanted, columns))


def _sides(table: Table, wanted: Mapping[str, str], columns: Mapping[str, str]) -> list[str]:
    sides = [s for s in EVERY if table.has(wanted[f"x{s}"], wanted[f"y{s}"])]
    return [s for s in sides if f"x{s}" in columns] or ([""] if "" in sides else sides)


def read_plain(table: Table, columns: Mapping[str, str]) -> list[Recording]:
    """Units come from `columns`, else from the columns' names, else from the values with a note."""
    wanted, notes = patterns(columns, table), table.notes
    sides = _sides(table, wanted, columns)
    time_unit = columns.get("time_unit") or unit_named(table.find(wanted["time"])[0], TIME_UNITS)
    for role in wanted.keys() - columns.keys():
        spare = role in ("eye", "sensor") or ("_" in role and table.has(wanted[role.split("_")[0]]))
        if spare and len(table.find(wanted[role])) > 1:
            wanted[role] = ""
    rows = table.read(
        {role: wanted[role] for role in NUMBERS},
        {role: wanted[role] for role in TEXT if table.has(wanted[role])},
        time_unit=time_unit,
    )
    if "sensor" in rows and (is_sample := rows["sensor"].str.lower() == "eye tracker").any():
        rows = rows[is_sample]
    invalid = {
        side: _invalid(rows, f"valid{side}", table.find(wanted[f"valid{side}"])) for side in EVERY
    }
    lost = invalid[""] | (invalid["_left"] & invalid["_right"]) | _doubtful(rows["confidence"])
    present = [s for s in EVERY if table.has(wanted[f"x{s}"]) or table.has(wanted[f"pupil{s}"])]

    def read_eyes(centred: bool) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
        eyes = {}
        for side in present:
            x, y, pupil = (rows[part + side] for part in ("x", "y", "pupil"))
            unseen = lost | invalid[side] | coded(x, y, pupil, centred)
            eyes[side] = eye(x, y, np.where(invalid[side], np.nan, pupil), unseen)
        return eyes, mean_of({side: eyes[side] for side in sides})

    eyes, gaze = read_eyes(centred=False)
    seen = some(gaze)[["x", "y"]].dropna()
    gaze_unit = (
        columns.get("gaze_unit")
        or unit_named(table.find(wanted[f"x{sides[0]}"])[0], GAZE_UNITS)
        or _judge_gaze_unit(seen, notes)
    )
    origin = columns.get("origin") or _judge_origin(seen, gaze_unit, notes)
    if origin.startswith("centre"):
        eyes, gaze = read_eyes(centred=True)
    apart = {side[1:]: eyes[side] for side in present if side}
    if apart:
        gaze = gaze.assign(pupil=eyes[""]["pupil"] if "" in eyes else np.nan)
    elif "eye" in rows and len(named := set(rows["eye"][rows["time"].notna()].unique())) == 2:
        apart = {name: gaze[rows["eye"] == name] for name in sorted(named)}
    pupil = pd.concat([some(one["pupil"].dropna()) for one in eyes.values()]).median()
    return assemble(
        rows,
        apart or {"": gaze},
        time_unit or judge_time_unit(rows["time"], notes),
        notes,
        gaze if apart else None,
        gaze_unit=gaze_unit,
        origin=origin,
        pupil_unit=columns.get("pupil_unit") or ("mm" if 1.5 < pupil < 9 else "arbitrary"),
    )


def _invalid(rows: pd.DataFrame, role: str, names: list[str]) -> np.ndarray:
    if not names:
        return np.zeros(len(rows), bool)
    flags = rows[role][rows["time"].notna()]
    codes = set(flags.unique()) - {""}
    # Tobii's "validity" runs from 0, the best, to 4.
    is_tobii = "validity" in key(names[0]) and ("4" in codes or codes == {"0"})
    invalid = flags.isin(list("234")) if is_tobii and codes <= set("01234") else says_no(flags)
    return invalid.reindex(rows.index, fill_value=False).to_numpy()


def _doubtful(confidence: pd.Series) -> np.ndarray:
    highest = some(confidence).quantile(0.99)
    if 1.5 < highest <= 10 or highest > 150:
        advice = 'Its scale is not to 1 or to 100. Put confidence = "" in `columns` to ignore it.'
        refuse(confidence, confidence >= highest, advice)
    return confidence.to_numpy() < MIN_CONFIDENCE * (100 if highest > 10 else highest > 0)


def _judge_gaze_unit(gaze: pd.DataFrame, notes: list[str]) -> str:
    if gaze.empty or gaze.abs().quantile(0.95).max() > 90:
        unit = "px"
    elif gaze.quantile(0.1).min() >= 0 and gaze.quantile(0.9).max() <= 1:
        unit = "norm"
    else:
        raise InputError(
            "Gaze has no stated unit, and is too small for pixels. "
            f"Give gaze_unit ({', '.join(ORIGINS)}) in `columns`."
        )
    notes.append(f"Gaze has no stated unit; from its range it is in {unit}.")
    return unit


def _judge_origin(gaze: pd.DataFrame, unit: str, notes: list[str]) -> str:
    if unit != "deg" and (gaze < 0).mean().max() > 0.25:
        raise InputError(
            "Much of the gaze is negative, so it may not be measured from the top left. "
            f"Give origin ({', '.join(ORIGINS[unit])}) in `columns`."
        )
    notes.append(f"Gaze is taken as from {ORIGINS[unit][0]}; if not, give origin in `columns`.")
    return ORIGINS[unit][0]
