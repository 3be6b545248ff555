"""Pupil Core (`gaze_positions.csv`) and Neon (`gaze.csv`). Pupil size is in another file."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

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
BESIDE = (
    *("pupil_positions.csv", "3d_eye_states.csv", "blinks.csv", "annotations.csv", "events.csv"),
    *("aoi_fixations.csv", "sections.csv"),
)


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
    # Marks are optional, and a blinks.csv may be empty or someone's own.
    with suppress(InputError):
        marks = beside(table, "blinks.csv", {"time": "starttimestamp", "end": "endtimestamp"})
        if len(spans := marks.dropna().to_numpy()):
            rows["blink"] = within(rows["time"], spans)
    marks = _marks(table, "annotations.csv", "timestamp", {"text": "label"})
    facts = {"gaze_unit": "norm", "origin": "bottom-left", "pupil_unit": unit}
    return assemble(rows, eyes, "s", table.notes, gaze, marks, **facts)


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
    pupils = beside(table, "3d_eye_states.csv", {"time": "timestampns", **sizes})
    eyes = {
        side: eye(
            rows["x"], rows["y"], _nearest(rows["time"], pupils, side, PUPIL_WITHIN_S * 1e9), True
        )
        for side in SIDES
    }
    # Pupil Invisible writes the same columns for another camera; the file's own angles tell.
    error = (rows["azimuth"] - NEON_CAMERA.to_degrees(rows["x"], rows["y"])[0]).abs().median()
    screen = NEON_CAMERA if error < 5 else None
    return assemble(rows, eyes, "ns", table.notes, gaze, neon_marks(table), screen=screen)


def _nearest(time: pd.Series, measured: pd.DataFrame, column: str, reach: float) -> pd.Series:
    """For each gaze time, the nearest value of a table that has its own `time`."""
    sizes = measured.dropna(subset="time").astype({"time": float}).groupby("time")[column].mean()
    if sizes.empty:
        return time * np.nan
    return sizes.reindex(time.astype(float), method="nearest", tolerance=reach).set_axis(time.index)


def neon_marks(table: Table) -> pd.DataFrame:
    """The events of a Pupil Cloud export, in nanoseconds."""
    return _marks(table, "events.csv", "timestampns", {"text": "name", "recording": "recordingid"})


def _marks(table: Table, name: str, time: str, text: Mapping[str, str]) -> pd.DataFrame:
    with suppress(InputError):  # the file may be empty, or someone's own
        return beside(table, name, {"time": time}, text).astype(dict.fromkeys(text, str))
    return pd.DataFrame(columns=["time", *text], dtype=float)


def companions(path: Path) -> list[Path]:
    """Where the other files of a Pupil Labs export would be."""
    folder = path.absolute().parent
    return [(folder.parent if folder.name == "surfaces" else folder) / name for name in BESIDE]


def beside(
    table: Table, name: str, numbers: Mapping[str, str], text: Mapping[str, str] = {}
) -> pd.DataFrame:
    """Columns of another file of the same export; no rows if it is not there."""
    path, wanted = companions(table.text.path)[BESIDE.index(name)], {**numbers, **text}
    if not path.exists():
        if name in BESIDE[:2]:
            table.notes.append(f"Pupil size is in {name}, which is not beside this file.")
        return pd.DataFrame({role: np.empty(0) for role in wanted})
    with naming(name):
        first = next(iter(wanted.values()))
        other = find_table(texts_in(path), lambda t: t.has(first), "it needs Pupil Labs' own.")
        rows = other.read(numbers, text)
    table.notes += [f"{name}: {note}" for note in other.notes]
    return rows
