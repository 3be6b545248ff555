"""Pupil Core (`gaze_positions.csv`) and Neon (`gaze.csv`). Pupil size is in another file."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye, within
from aerogaze.recordings.cells import says_no
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.recording import InputError, Recording, SceneCamera
from aerogaze.recordings.tables import Table, find_table

CORE = ("(gaze|pupil|world)?timestamp", "confidence", "normposx", "normposy")
SURFACE = ("gazetimestamp", "xnorm", "ynorm", "on(surf|srf)")
NEON = ("timestampns", "gazexpx", "gazeypx")
NEON_CAMERA = SceneCamera.from_field_of_view(1600, 1200, 103, 77)
MIN_CONFIDENCE = 0.6  # the vendor's suggested limit
PUPIL_WITHIN_S = 0.02


def read_core(table: Table) -> list[Recording]:
    """Seconds, and fractions of the scene image or of a surface, from its bottom left."""
    if table.has("eyeid"):
        raise InputError("It holds positions in the eye cameras. Read gaze_positions.csv instead.")
    rows = table.read(
        {"time": table.first_of("gazetimestamp", CORE[0]), "trust": "confidence"}
        | {axis: table.first_of(f"normpos{axis}", f"{axis}norm") for axis in "xy"},
        {"from": "basedata"},
    )
    doubtful = ~(rows["trust"] >= MIN_CONFIDENCE) & table.has("confidence")
    pupils = _beside(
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
    # Marks are optional, and a blinks.csv may be empty or someone's own.
    with suppress(InputError):
        marks = _beside(table, "blinks.csv", {"time": "starttimestamp", "end": "endtimestamp"})
        if len(spans := marks.dropna().to_numpy()):
            rows["blink"] = within(rows["time"], spans)
    return assemble(
        rows, eyes, "s", table.notes, gaze, gaze_unit="norm", origin="bottom-left", pupil_unit=unit
    )


def read_neon(table: Table) -> list[Recording]:
    """Nanoseconds and scene pixels; positions go on through blinks and while not worn."""
    rows = table.read(
        {"time": "timestampns", "x": "gazexpx", "y": "gazeypx"}
        | {"blink id": "blinkid", "azimuth": "azimuthdeg"},
        {"recording": "recordingid", "worn": "worn"},
    )
    blink = rows["blink id"].notna()
    if table.has("blinkid"):
        rows["blink"] = blink
    gaze = eye(rows["x"], rows["y"], lost=blink | says_no(rows["worn"], highest_yes=np.inf))
    sizes = {side: f"pupildiameter{side}mm" for side in SIDES}
    pupils = _beside(table, "3d_eye_states.csv", {"time": "timestampns", **sizes})
    eyes = {
        side: eye(
            rows["x"], rows["y"], _nearest(rows["time"], pupils, side, PUPIL_WITHIN_S * 1e9), True
        )
        for side in SIDES
    }
    # Pupil Invisible writes the same columns for another camera; the file's own angles tell.
    error = (rows["azimuth"] - NEON_CAMERA.to_degrees(rows["x"], rows["y"])[0]).abs().median()
    return assemble(rows, eyes, "ns", table.notes, gaze, screen=NEON_CAMERA if error < 5 else None)


def _nearest(time: pd.Series, measured: pd.DataFrame, column: str, reach: float) -> pd.Series:
    """For each gaze time, the nearest value of a table that has its own `time`."""
    sizes = measured.dropna(subset="time").astype({"time": float}).groupby("time")[column].mean()
    if sizes.empty:
        return time * np.nan
    return sizes.reindex(time.astype(float), method="nearest", tolerance=reach).set_axis(time.index)


def _beside(table: Table, name: str, numbers: Mapping[str, str]) -> pd.DataFrame:
    """Columns of another file of the same export; no rows if it is not there."""
    folder = table.text.path.absolute().parent
    path = (folder.parent if folder.name == "surfaces" else folder) / name
    if not path.exists():
        if name != "blinks.csv":
            table.notes.append(f"Pupil size is in {name}, which is not beside this file.")
        return pd.DataFrame({role: np.empty(0) for role in numbers})
    with naming(name):
        other = find_table(
            texts_in(path), lambda t: t.has(numbers["time"]), "it needs a timestamp."
        )
        rows = other.read(numbers)
    table.notes += [f"{name}: {note}" for note in other.notes]
    return rows
