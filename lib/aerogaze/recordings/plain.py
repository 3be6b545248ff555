"""Any table with a row per sample, and columns of time and gaze position."""

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import (
    assemble,
    eye,
    is_loss_code,
    mean_of,
    subsample,
    usual_origin,
)
from aerogaze.recordings.cells import ask_about_quality, how_to_ignore, refuse, says
from aerogaze.recordings.labels import by_recording
from aerogaze.recordings.log import NOT_A_SAMPLE
from aerogaze.recordings.names import COLUMNS, GAZE_UNITS, key, unit_named, usual
from aerogaze.recordings.recording import ORIGINS, InputError, Recording
from aerogaze.recordings.tables import Table
from aerogaze.recordings.vendors.pupil_labs import MIN_CONFIDENCE

EVERY = ("", "_left", "_right")  # the endings of a role: for both eyes, and for each
NUMBERS = usual("time", "confidence", *(r + side for r in ("x", "y", "pupil") for side in EVERY))
NUMBERS |= {"blink_left": ("leftinblink",), "blink_right": ("rightinblink",)}  # Data Viewer's
TEXT = usual("eye", "sensor", *(f"valid{side}" for side in EVERY))


def is_plain(table: Table) -> bool:
    """Whether the header has a time and a position."""
    return bool(table.candidates("time", COLUMNS["time"]) and _sides(table))


def _sides(table: Table) -> list[str]:
    """The endings of the positions that give the gaze: the user's, or both eyes', or each eye's."""
    sides = []
    for side in EVERY:
        if all(table.candidates(role, COLUMNS[role]) for role in (f"x{side}", f"y{side}")):
            sides.append(side)
    if given := [side for side in sides if f"x{side}" in table.given]:
        return given
    return [""] if "" in sides else sides


def read_plain(table: Table) -> list[Recording]:
    """Units come from `columns`, else from the columns' names, else from the values with a note."""
    columns, notes = table.given, table.log.notes
    sides = _sides(table)
    rows = table.read(_needed(table, NUMBERS), _needed(table, TEXT))
    if "sensor" in table.chosen:
        is_sample = rows["sensor"].str.lower() == "eye tracker"
        if not is_sample.any():
            raise InputError(f"No row says Eye Tracker under sensor. {how_to_ignore('sensor')}")
        rows = table.log.leave_out(rows, ~is_sample, NOT_A_SAMPLE)
    invalid = {side: _invalid(rows, f"valid{side}", table) for side in EVERY}
    unsure = _low_confidence(rows["confidence"])
    for role, flags in {"valid": invalid[""], "confidence": unsure}.items():
        if role not in columns and _marks_whole_trials(flags, rows):
            raise ask_about_quality(role, table.chosen[role])
    lost = invalid[""] | (invalid["_left"] & invalid["_right"]) | unsure
    present = [side for side in EVERY if {f"x{side}", f"pupil{side}"} & table.chosen.keys()]

    def read_eyes(centred: bool) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
        eyes = {}
        for side in present:
            x, y, pupil = (rows[part + side] for part in ("x", "y", "pupil"))
            unseen = lost | invalid[side] | is_loss_code(x, y, pupil, centred)
            eyes[side] = eye(x, y, np.where(invalid[side], np.nan, pupil), unseen)
        return eyes, mean_of({side: eyes[side] for side in sides})

    eyes, gaze = read_eyes(centred=False)
    seen = subsample(gaze)[["x", "y"]].dropna()
    gaze_unit = (
        columns.get("gaze_unit")
        or unit_named(table.chosen[f"x{sides[0]}"], GAZE_UNITS)
        or _judge_gaze_unit(seen, notes)
    )
    origin = columns.get("origin") or usual_origin(seen, gaze_unit)
    if "origin" not in columns:
        notes.append(f"Gaze is taken as from {origin}; if not, give origin in `columns`.")
    if origin.startswith("centre"):
        eyes, gaze = read_eyes(centred=True)
    if {"blink_left", "blink_right"} & table.chosen.keys():
        marked = (rows["blink_left"] == 1) | (rows["blink_right"] == 1)
        rows = rows.assign(blink=marked & gaze["x"].isna())
    # Two eyes have columns of their own, or take turns in the rows.
    apart = {side.removeprefix("_"): eyes[side] for side in present if side}
    named_eyes = sorted(rows["eye"][rows["time"].notna()].unique())
    if apart:
        gaze = gaze.assign(pupil=eyes[""]["pupil"] if "" in eyes else np.nan)
    elif len(named_eyes) == 2:
        apart = {name: gaze[rows["eye"] == name] for name in named_eyes}

    pupil = pd.concat([subsample(one["pupil"].dropna()) for one in eyes.values()]).median()
    judged_pupil_unit = "mm" if 1.5 < pupil < 9 else "arbitrary"
    return assemble(
        rows,
        apart or {"": gaze},
        table.units["time"],
        table.log,
        combined=gaze if apart else None,
        gaze_unit=gaze_unit,
        origin=origin,
        pupil_unit=columns.get("pupil_unit") or judged_pupil_unit,
    )


def _needed(table: Table, roles: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """The roles, with no names for one that is ambiguous and that the table can do without."""
    needed = dict(roles)
    for role, patterns in roles.items():
        both_eyes = role.partition("_")[0]
        has_both = both_eyes != role and table.candidates(both_eyes, roles.get(both_eyes, ()))
        is_optional = has_both or role in ("eye", "sensor")
        if is_optional and len(table.candidates(role, patterns)) > 1:
            needed[role] = ()
    return needed


def _invalid(rows: pd.DataFrame, role: str, table: Table) -> np.ndarray:
    if role not in table.chosen:
        return np.zeros(len(rows), bool)
    flags = rows[role][rows["time"].notna()]
    name = table.chosen[role]
    codes = set(flags.unique()) - {""}
    is_tobii_scale = codes <= set("01234") and ("4" in codes or codes == {"0"})
    if "validity" in key(name) and is_tobii_scale:
        table.log.notes.append(f"{name!r} is taken as on Tobii's scale, from 0, the best, to 4.")
        invalid = flags.isin(list("234"))
    else:
        invalid = says(False, flags)
    return invalid.reindex(rows.index, fill_value=False).to_numpy()


def _marks_whole_trials(flags: np.ndarray, rows: pd.DataFrame) -> bool:
    """Whether the flags never change within a trial, as a tracker's would."""
    if not flags.any() or flags.all():
        return False
    return by_recording(rows.assign(flag=flags))["flag"].nunique().max() == 1


def _low_confidence(confidence: pd.Series) -> np.ndarray:
    highest = subsample(confidence).quantile(0.99)
    if 1.5 < highest <= 10 or highest > 150:
        advice = "Its scale is not to 1 or to 100. " + how_to_ignore("confidence")
        refuse(confidence, confidence >= highest, advice)
    if not highest > 0:  # the column is absent, or was never filled in
        return confidence.to_numpy() < 0
    scale = 100 if highest > 10 else 1
    return confidence.to_numpy() < MIN_CONFIDENCE * scale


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
