"""Pupil Core (`gaze_positions.csv`) and Neon (`gaze.csv`). Pupil size is in another file."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye, nearest_pupil, within
from aerogaze.recordings.files import naming
from aerogaze.recordings.recording import InputError, Recording, SceneCamera
from aerogaze.recordings.tables import Table, find_table

CORE = ("(gaze|pupil|world)?timestamp", "confidence", "normposx", "normposy")
NEON = ("timestampns", "gazexpx", "gazeypx")
NEON_CAMERA = SceneCamera.from_field_of_view(1600, 1200, 103, 77)
MIN_CONFIDENCE = 0.6  # the vendor's suggested limit
PUPIL_WITHIN_S = 0.02


def read_core(table: Table) -> list[Recording]:
    """Seconds, and fractions of the scene image from its bottom left."""
    if table.has("eyeid"):
        raise InputError("It holds positions in the eye cameras. Read gaze_positions.csv instead.")
    time = "gazetimestamp" if table.has("gazetimestamp") else CORE[0]
    rows = table.read(
        {"time": time, "x": "normposx", "y": "normposy", "trust": "confidence"},
        {"from": "basedata"},
    )
    gaze = eye(rows["x"], rows["y"], lost=~(rows["trust"] >= MIN_CONFIDENCE))
    pupils = _beside(
        table,
        "pupil_positions.csv",
        {"time": "(pupil)?timestamp", "eye": "eyeid", "trust": "confidence"}
        | {"mm": "diameter3d", "arbitrary": "diameter"},
    )
    unit = "mm" if (pupils["mm"] > 0).any() else "arbitrary"
    pupils = pupils.assign(pupil=pupils[unit])
    pupils = pupils[(pupils["trust"] >= MIN_CONFIDENCE) & (pupils[unit] > 0)]
    eyes = {}
    for side, camera in zip(SIDES, (1, 0), strict=True):
        size = nearest_pupil(rows["time"], pupils[pupils["eye"] == camera], PUPIL_WITHIN_S)
        # A row names the camera frames that it was made from, as in "12.304-0 12.301-1".
        own = rows["from"].str.contains(rf"\d-{camera}(?: |$)")
        eyes[side] = gaze.assign(pupil=size)[own] if own.any() else eye(*[size * np.nan] * 2, size)
    sizes = {
        side: nearest_pupil(rows["time"], pupils[pupils["eye"] == n], PUPIL_WITHIN_S)
        for n, side in enumerate(SIDES)
    }
    gaze["pupil"] = pd.DataFrame(sizes).mean(axis=1)
    if table.path.with_name("blinks.csv").exists():
        spans = _beside(table, "blinks.csv", {"time": "starttimestamp", "end": "endtimestamp"})
        rows["blink"] = within(rows["time"], spans.dropna().to_numpy())
    return assemble(
        rows, eyes, "s", table.notes, gaze, gaze_unit="norm", origin="bottom-left", pupil_unit=unit
    )


def read_neon(table: Table) -> list[Recording]:
    """Nanoseconds and scene pixels; positions go on through blinks and while not worn."""
    rows = table.read(
        {"time": "timestampns", "x": "gazexpx", "y": "gazeypx"}
        | {"blink": "blinkid", "azimuth": "azimuthdeg"},
        {"recording": "recordingid", "worn": "worn"},
    )
    taken_off = rows["worn"].str.fullmatch(r"0[.,]?0*|false", case=False)
    rows["blink"] = rows["blink"].notna()
    gaze = eye(rows["x"], rows["y"], lost=rows["blink"] | taken_off)
    sizes = {side: f"pupildiameter{side}mm" for side in SIDES}
    pupils = _beside(table, "3d_eye_states.csv", {"time": "timestampns", **sizes})
    eyes = {}
    for side in SIDES:
        size = nearest_pupil(rows["time"], pupils.assign(pupil=pupils[side]), PUPIL_WITHIN_S * 1e9)
        eyes[side] = eye(size * np.nan, size * np.nan, size)
    if not table.has("blinkid"):
        del rows["blink"]
    # Pupil Invisible writes the same columns for another camera; the file's own angles tell.
    error = (rows["azimuth"] - NEON_CAMERA.to_degrees(rows["x"], rows["y"])[0]).abs().median()
    screen = NEON_CAMERA if error < 5 else None
    return assemble(rows, eyes, "ns", table.notes, gaze, screen=screen)


def _beside(table: Table, name: str, numbers: Mapping[str, str]) -> pd.DataFrame:
    """Columns of another file in the same folder; no rows if it is not there."""
    path = table.path.with_name(name)
    if not path.exists():
        table.notes.append(f"Pupil size is in {name}, which is not beside this file.")
        return pd.DataFrame({role: np.empty(0) for role in numbers})
    with naming(name):
        other = find_table(path, lambda t: t.has(numbers["time"]), "it needs a timestamp.")
        rows = other.read(numbers)
    table.notes += [f"{name}: {note}" for note in other.notes]
    return rows
