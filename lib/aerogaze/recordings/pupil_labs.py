"""Pupil Core (`gaze_positions.csv`) and Neon (`gaze.csv`). Pupil size is in another file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye, within
from aerogaze.recordings.cells import says
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.names import GAZE_UNITS, unit_named
from aerogaze.recordings.recording import InputError, NoTable, Recording, SceneCamera
from aerogaze.recordings.tables import Table, find_table

CORE = ("(gaze|pupil|world)?timestamp", "confidence", "normposx", "normposy")
SURFACE = ("gazetimestamp", "xnorm", "ynorm", "on(surf|srf)")
NEON_GAZE = "gaze{0}px|gazeposition(onsurface|inreferenceimage){0}(px|normalized)"
NEON = ("timestampns", NEON_GAZE.format("x"), NEON_GAZE.format("y"))
NEON_CAMERA = SceneCamera.from_field_of_view(1600, 1200, 103, 77)
MIN_CONFIDENCE = 0.6  # the vendor's suggested limit
PUPIL_WITHIN_S = 0.02
BESIDE = (
    *("pupil_positions.csv", "3d_eye_states.csv", "blinks.csv", "annotations.csv", "events.csv"),
    *("aoi_fixations.csv", "sections.csv"),
)


def read_core(table: Table) -> list[Recording]:
    """Seconds, and fractions of the scene image or of a surface, from its bottom left."""
    if table.has("eyeid"):
        raise InputError("It holds positions in the eye cameras. Read gaze_positions.csv instead.")
    rows = table.read(
        {"time": ("gazetimestamp", CORE[0]), "confidence": "confidence"}
        | {axis: (f"normpos{axis}", f"{axis}norm") for axis in "xy"},
        {"from": "basedata"},
        {"time": "s"},
    )
    doubtful = ~(rows["confidence"] >= MIN_CONFIDENCE) & ("confidence" in table.chosen)
    pupils = beside(
        table,
        "pupil_positions.csv",
        {"time": "(pupil)?timestamp", "eye": "eyeid", "trust": "confidence"}
        | {"mm": "diameter3d", "arbitrary": "diameter"},
    )
    unit = "mm" if (pupils["mm"] > 0).any() else "arbitrary"
    pupils = pupils[(pupils["trust"] >= MIN_CONFIDENCE) & (pupils[unit] > 0)]
    eyes, sizes = {}, {}
    for side, camera in zip(SIDES, (1, 0), strict=True):
        sizes[side] = _nearest(rows["time"], pupils[pupils["eye"] == camera], unit, PUPIL_WITHIN_S)
        # A row names the camera frames that it was made from, as in "12.304-0 12.301-1".
        own = rows["from"].str.contains(rf"\d-{camera}(?: |$)")
        one = eye(rows["x"], rows["y"], sizes[side], doubtful | ~own)
        eyes[side] = one[own] if own.any() else one
    gaze = eye(rows["x"], rows["y"], pd.DataFrame(sizes).mean(axis=1), doubtful)
    blinks = beside(table, "blinks.csv", {"time": "starttimestamp", "end": "endtimestamp"})
    if len(spans := blinks[["time", "end"]].dropna().to_numpy()):
        rows["blink"] = within(rows["time"], spans)
    facts = {"gaze_unit": "norm", "origin": "bottom-left", "pupil_unit": unit}
    return assemble(rows, eyes, table.units["time"], table.log, gaze, core_marks(table), **facts)


def read_neon(table: Table) -> list[Recording]:
    """Nanoseconds, and scene pixels or mapped gaze; positions go on through blinks."""
    rows = table.read(
        {"time": "timestampns", "blink id": "blinkid", "azimuth": "azimuthdeg"}
        | {axis: (f"gaze{axis}px", NEON_GAZE.format(axis)) for axis in "xy"},
        {"recording": "recordingid", "valid": "worn"},
    )
    blink = rows["blink id"].notna()
    if table.has("blinkid"):
        rows["blink"] = blink
    gaze = eye(rows["x"], rows["y"], lost=blink | says(False, rows["valid"], highest_yes=np.inf))
    sizes = {side: f"pupildiameter({side})?mm" for side in SIDES}
    pupils = beside(table, "3d_eye_states.csv", {"time": "timestampns", **sizes})
    eyes = {
        side: eye(
            rows["x"], rows["y"], _nearest(rows["time"], pupils, side, PUPIL_WITHIN_S * 1e9), True
        )
        for side in SIDES
    }
    # Pupil Invisible writes the same columns for another camera; the file's own angles tell.
    error = (rows["azimuth"] - NEON_CAMERA.to_degrees(rows["x"], rows["y"])[0]).abs().median()
    facts = {
        "screen": NEON_CAMERA if error < 5 else None,
        "gaze_unit": unit_named(table.chosen["x"], GAZE_UNITS) or "px",
    }
    return assemble(rows, eyes, table.units["time"], table.log, gaze, neon_marks(table), **facts)


def _nearest(time: pd.Series, measured: pd.DataFrame, column: str, reach: float) -> pd.Series:
    """For each gaze time, the nearest value of a table that has its own `time`."""
    sizes = measured.dropna(subset="time").astype({"time": float}).groupby("time")[column].mean()
    if sizes.empty:
        return time * np.nan
    return sizes.reindex(time.astype(float), method="nearest", tolerance=reach).set_axis(time.index)


def core_marks(table: Table) -> pd.DataFrame:
    """The annotations of a Pupil Player export, in seconds."""
    return beside(table, "annotations.csv", {"time": "timestamp"}, {"text": "label"})


def neon_marks(table: Table) -> pd.DataFrame:
    """The events of a Pupil Cloud export, in nanoseconds."""
    return beside(table, "events.csv", {"time": "timestampns"}, {"text": "name"})


def companions(path: Path) -> list[Path]:
    """Where the other files of a Pupil Labs export would be."""
    folder = path.absolute().parent
    return [(folder.parent if folder.name == "surfaces" else folder) / name for name in BESIDE]


def beside(
    table: Table, name: str, numbers: Mapping[str, str], text: Mapping[str, str] = {}
) -> pd.DataFrame:
    """Columns of another file of the same export, with `recording`; no rows if it has none."""
    path = companions(table.text.path)[BESIDE.index(name)]
    wanted = {**numbers, **text}
    first = next(iter(wanted.values()))
    notes = table.log.notes
    if path.exists():
        try:
            with naming(name):
                other = find_table(texts_in(path), lambda t: t.has(first), "not Pupil Labs' own.")
                rows = other.read(numbers, {"recording": "recordingid", **text})
            notes += [f"{name}: {note}" for note in other.log.sentences()]
            return rows.assign(recording=rows.get("recording", ""))
        except NoTable as error:
            notes.append(f"{error} It is not used.")
    elif name in BESIDE[:2]:
        notes.append(f"Pupil size is in {name}, which is not beside this file.")
    return pd.DataFrame(columns=list(dict.fromkeys([*wanted, "recording"])), dtype=float)
