"""Any table with a row per sample, and columns of time and gaze position."""

import re
from collections.abc import Mapping

import pandas as pd

from aerogaze.recordings.assembly import PER_SECOND, assemble, eye, judge_time_unit, mean_of
from aerogaze.recordings.pupil_labs import MIN_CONFIDENCE
from aerogaze.recordings.recording import ORIGINS, InputError, Recording
from aerogaze.recordings.tables import Table, key

TIME_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis(econds?)?",
    "us": "us|usecs?|micros(econds?)?",
    "ns": "ns|nanoseconds?",
}
GAZE_UNITS = {"px": "px|pix(els?)?", "norm": "norm(ali[sz]ed)?", "deg": "deg(rees?)?|dva"}
_TIME_UNIT, _GAZE_UNIT = ("|".join(units.values()) for units in (TIME_UNITS, GAZE_UNITS))
_GAZE = "(gaze|eye|por)?(pos|position|point|coord|coordinate)?"
_PUPIL = "pupil(size|dia|diam|diameter|area)?"


def _one_eye(side: str) -> dict[str, str]:
    eye = f"({side}|{side[0]})(eye)?"
    unit = f"({_GAZE_UNIT})?"
    names = {
        f"{axis}_{side}": f"({eye}{_GAZE}{axis}|{_GAZE}{axis}{eye}|{_GAZE}{eye}{axis}){unit}"
        for axis in "xy"
    }
    return names | {f"pupil_{side}": f"({eye}{_PUPIL}|{_PUPIL}{eye})(mm|px)?"}


NUMBERS = {
    "time": f"(t|(sample|gaze|recording|elapsed)?time(stamps?)?)(in)?({_TIME_UNIT})?",
    "x": f"({_GAZE}x|x{_GAZE})({_GAZE_UNIT})?",
    "y": f"({_GAZE}y|y{_GAZE})({_GAZE_UNIT})?",
    "pupil": f"{_PUPIL}(mm|px)?",
    "confidence": "confidence",
    **_one_eye("left"),
    **_one_eye("right"),
}
TEXT = {
    "person": "(person|participant|subject)(id|name)?",
    "recording": "(recording|trial)(id|name|number)?",
    "valid": "(is)?valid",
}
UNITS = {
    "time_unit": tuple(PER_SECOND),
    "gaze_unit": tuple(ORIGINS),
    "origin": ORIGINS["px"],
    "pupil_unit": ("mm", "arbitrary"),
}


def unit_named(name: str, units: Mapping[str, str]) -> str:
    """The unit that a name ends in, or "".

    >>> [unit_named(name, TIME_UNITS) for name in ("Time (ms)", "timeSec", "timestamps")]
    ['ms', 's', '']
    """
    words = re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name)) or [""]
    last = re.sub("^(timestamp|time(?!stamp)|[xy])(?=..)", "", key(words[-1]))
    return next((unit for unit, pattern in units.items() if re.fullmatch(pattern, last)), "")


def patterns(columns: Mapping[str, str]) -> dict[str, str]:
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
    return {role: f"{free}({pattern})" for role, pattern in (NUMBERS | TEXT).items()} | given


def is_plain(table: Table, columns: Mapping[str, str]) -> bool:
    """Whether the header has time, a position and every column that was named."""
    wanted = patterns(columns)
    named = [wanted[role] for role in columns if wanted.get(role)]
    return table.has(wanted["time"], *named) and bool(_sides(table, wanted, columns))


def _sides(table: Table, wanted: Mapping[str, str], columns: Mapping[str, str]) -> list[str]:
    sides = [s for s in ("", "_left", "_right") if table.has(wanted[f"x{s}"], wanted[f"y{s}"])]
    return [s for s in sides if f"x{s}" in columns] or ([""] if "" in sides else sides)


def read_plain(table: Table, columns: Mapping[str, str]) -> list[Recording]:
    """Units come from `columns`, else from the columns' names, else from the values with a note."""
    wanted, notes = patterns(columns), table.notes
    sides = _sides(table, wanted, columns)
    every = ["", "_left", "_right"]
    roles = ["time", "confidence", *(part + side for side in every for part in ("x", "y", "pupil"))]
    rows = table.read({role: wanted[role] for role in roles}, {r: wanted[r] for r in TEXT})
    lost = rows["valid"].str.fullmatch(r"0[.,]?0*|false|no|invalid", case=False)
    if 0 < rows["confidence"].max() <= 1:
        lost |= rows["confidence"] < MIN_CONFIDENCE
    raw = {s: eye(rows[f"x{s}"], rows[f"y{s}"], rows[f"pupil{s}"], lost) for s in every}

    def uncoded(highest: float) -> dict[str, pd.DataFrame]:
        # Programs write a lost sample as 0,0 or -1,-1 or -9999,-9999.
        return {
            side: eye(e["x"], e["y"], e["pupil"], (e["x"] == e["y"]) & (e["x"] <= highest))
            for side, e in raw.items()
        }

    eyes = uncoded(0)
    gaze = mean_of({side: eyes[side] for side in sides})[["x", "y"]]
    gaze_unit = (
        columns.get("gaze_unit")
        or unit_named(table.find(wanted[f"x{sides[0]}"])[0], GAZE_UNITS)
        or _judge_gaze_unit(gaze.dropna(), notes)
    )
    origin = columns.get("origin") or _judge_origin(gaze.dropna(), gaze_unit, notes)
    if origin.startswith("centre"):
        eyes = uncoded(-999)
    combined = mean_of({side: eyes[side] for side in sides}).assign(pupil=eyes[""]["pupil"])
    pupil = mean_of(eyes)["pupil"]
    return assemble(
        rows,
        {side[1:]: eyes[side] for side in every[1:]},
        columns.get("time_unit")
        or unit_named(table.find(wanted["time"])[0], TIME_UNITS)
        or judge_time_unit(rows["time"], notes),
        notes,
        combined,
        gaze_unit=gaze_unit,
        origin=origin,
        pupil_unit=columns.get("pupil_unit") or ("mm" if 1.5 < pupil.median() < 9 else "arbitrary"),
    )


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
