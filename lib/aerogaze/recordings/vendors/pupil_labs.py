"""Pupil Core and Neon: gaze or fixations, mapped or not, and the files that lie beside them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye, within
from aerogaze.recordings.cells import says
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.fixation_rows import (
    NUMBERS,
    TEXT,
    Fixations,
    assemble_fixations,
    without_repeats,
)
from aerogaze.recordings.names import GAZE_UNITS, key, unit_named
from aerogaze.recordings.recording import InputError, NoTable, Recording, SceneCamera
from aerogaze.recordings.tables import Table, find_table
from aerogaze.recordings.vendors.hits import rarest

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
    unsure = ~(rows["confidence"] >= MIN_CONFIDENCE) & ("confidence" in table.chosen)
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
        one = eye(rows["x"], rows["y"], sizes[side], unsure | ~own)
        eyes[side] = one[own] if own.any() else one
    gaze = eye(rows["x"], rows["y"], pd.DataFrame(sizes).mean(axis=1), unsure)
    marks, blinks = _core_events(table)
    if blinks is not None:
        rows["blink"] = within(rows["time"], blinks[["onset", "offset"]].to_numpy())
    facts = {"gaze_unit": "norm", "origin": "bottom-left", "pupil_unit": unit}
    return assemble(rows, eyes, table.units["time"], table.log, combined=gaze, marks=marks, **facts)


def read_neon(table: Table) -> list[Recording]:
    """Nanoseconds, and scene pixels or mapped gaze; positions go on through blinks."""
    rows = table.read(
        {"time": "timestampns", "blink id": "blinkid", "azimuth": "azimuthdeg"}
        | {axis: (f"gaze{axis}px", NEON_GAZE.format(axis)) for axis in "xy"},
        {"recording": "recordingid", "valid": "worn"},
    )
    rows, marks, blinks = _with_neon_files(rows, table)
    if table.has("blinkid"):
        rows["blink"] = rows["blink id"].notna()
    elif blinks is not None:
        rows["blink"] = within(rows["time"] / 1e9, blinks[["onset", "offset"]].to_numpy())
    lost = rows.get("blink", False) | says(False, rows["valid"], highest_yes=np.inf)
    gaze = eye(rows["x"], rows["y"], lost=lost)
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
    return assemble(rows, eyes, table.units["time"], table.log, combined=gaze, marks=marks, **facts)


def read_core_fixations(table: Table) -> list[Fixations]:
    """Onsets in seconds, durations in milliseconds, and fractions from the bottom left."""
    rows = table.read(NUMBERS | {"x": "normposx", "y": "normposy"}, TEXT, {"duration": "ms"})
    rows = without_repeats(rows, table, "onset")  # on a surface, each video frame has a row
    table.log.notes.append("Time counts from the first fixation.")
    rows = rows.assign(y=1 - rows["y"], zero=rows["onset"].min())
    marks, blinks = _core_events(table)
    return assemble_fixations(rows, table, marks=marks, blinks=blinks, gaze_unit="norm")


def read_neon_fixations(table: Table) -> list[Fixations]:
    """Nanoseconds since 1970. A fixation that nobody has mapped yet says nothing of areas."""
    ids = {"recording": "recordingid", "fixation": "fixationid"}
    rows = table.read(NUMBERS, TEXT | ids | {"status": "fixationstatus"})
    rows = table.log.leave_out(rows, rows["status"].map(key) == "notmapped", "not mapped")
    rows = without_repeats(rows, table, "fixation")  # sections may overlap
    rows, marks, blinks = _with_neon_files(rows, table)
    if "area" not in table.chosen:
        found = beside(table, "aoi_fixations.csv", {}, ids | {"area": "aoi(name|label)"})
        found = _of_recordings(found, rows).astype(str)
        area = rarest(found.set_index(list(ids))["area"])
        rows["area"] = area.reindex(pd.MultiIndex.from_frame(rows[list(ids)])).to_numpy()
    marks = marks.assign(time=marks["time"] / 1e9)
    begun = marks[marks["text"] == "recording.begin"].groupby("recording")["time"].min()
    first = rows.groupby("recording")["onset"].transform("min")
    rows["zero"] = rows["recording"].astype(str).map(begun).fillna(first)
    if not rows["recording"].isin(begun.index).all():
        table.log.notes.append(
            "With no recording.begin in an events.csv, time counts from the first fixation."
        )
    unit = "norm" if unit_named(table.chosen.get("x", ""), GAZE_UNITS) == "norm" else ""
    return assemble_fixations(rows, table, marks=marks, blinks=blinks, gaze_unit=unit)


def _core_events(table: Table) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The annotations and any blinks of a Pupil Player export, in seconds."""
    marks = beside(table, "annotations.csv", {"time": "timestamp"}, {"text": "label"})
    blinks = beside(table, "blinks.csv", {"onset": "starttimestamp", "offset": "endtimestamp"})
    return marks, blinks.dropna() if len(blinks) else None


def _with_neon_files(
    rows: pd.DataFrame, table: Table
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None]:
    """The rows with their `recording` and wearer; their events (ns); and any blinks (s)."""
    sections = beside(table, "sections.csv", {}, {"wearer": "wearername"})
    marks = beside(table, "events.csv", {"time": "timestampns"}, {"text": "name"})
    blinks = beside(table, "blinks.csv", {"onset": "starttimestampns", "offset": "endtimestampns"})
    rows = rows.assign(recording=rows.get("recording", ""))
    if "person" not in rows and len(sections):
        wearers = dict(_of_recordings(sections, rows)[["recording", "wearer"]].to_numpy())
        rows["person"] = rows["recording"].map(lambda name: wearers.get(name, ""))
    own_blinks = _of_recordings(blinks, rows).dropna() if len(blinks) else None
    return rows, _of_recordings(marks, rows), own_blinks


def _of_recordings(other: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Another file's rows for these recordings. An export of one may omit its id from any file."""
    names = rows["recording"].unique()
    lacks_id = "" in names or (other["recording"] == "").all()
    if lacks_id and len(names) == other["recording"].nunique() == 1:
        return other.assign(recording=names[0])
    return other[other["recording"].isin(names)]


def _nearest(time: pd.Series, measured: pd.DataFrame, column: str, reach: float) -> pd.Series:
    """For each gaze time, the nearest value of a table that has its own `time`."""
    sizes = measured.dropna(subset="time").astype({"time": float}).groupby("time")[column].mean()
    if sizes.empty:
        return time * np.nan
    return sizes.reindex(time.astype(float), method="nearest", tolerance=reach).set_axis(time.index)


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
