"""BIDS eye tracking: a `_physio.tsv.gz` per eye, with no header, described by JSON sidecars."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import assemble, eye, judge_time_unit
from aerogaze.recordings.files import first_lines, naming, open_text
from aerogaze.recordings.plain import GAZE_UNITS, TIME_UNITS, unit_named
from aerogaze.recordings.recording import ORIGINS, InputError, Recording, Screen
from aerogaze.recordings.tables import Table

FILE_NAME = re.compile(r".*_(physio|eyetrack)\.tsv(\.gz)?", re.IGNORECASE)
EYE_LABEL = re.compile(r"_recording-[^_]+")
SCREEN_ORIGINS = {"center-center": "centre-up"}


def read_bids(path: Path) -> list[Recording]:
    """The recording that this file is one eye of, averaged with the files of its other eyes."""
    try:
        return _read(path)
    except (TypeError, AttributeError, LookupError, json.JSONDecodeError) as error:
        raise InputError(f"A JSON sidecar does not follow BIDS ({error}). Validate it.") from None


def _read(path: Path) -> list[Recording]:
    about = _sidecar(path)
    if not {"x_coordinate", "y_coordinate"} <= set(about.get("Columns", ())):
        raise InputError("BIDS needs a JSON sidecar with x_coordinate and y_coordinate in Columns.")
    notes: list[str] = []
    eyes = {
        other: described
        for other in sorted(path.parent.iterdir())
        if EYE_LABEL.sub("", other.name) == EYE_LABEL.sub("", path.name)
        and (described := _sidecar(other)).get("x_coordinate") == about.get("x_coordinate")
        and "x_coordinate" in described.get("Columns", ())
    }
    # A cyclopean file is already the mean of the eyes.
    eyes = {p: d for p, d in eyes.items() if d.get("RecordedEye") == "cyclopean"} or eyes
    names = [described.get("RecordedEye", "one") for described in eyes.values()]
    keys = names if len(set(names)) == len(names) else [other.name for other in eyes]
    tables = [_eye(other, described, notes) for other, described in eyes.items()]
    if len(tables) > 1:
        times = pd.Index(pd.concat(tables)["time"].dropna().unique()).sort_values()
        tables = [table.groupby("time").mean() for table in tables]
        tables = [table.set_axis(times.get_indexer(table.index)) for table in tables]
        samples = pd.DataFrame({"time": times})
    else:
        samples = tables[0]

    def units(column: str) -> str:
        return about.get(column, {}).get("Units", "")

    gaze_unit = unit_named(units("x_coordinate"), GAZE_UNITS)
    if not gaze_unit:
        raise InputError("Set x_coordinate's Units to pixel or degree in the JSON sidecar.")
    timed = unit_named(units("timestamp"), TIME_UNITS) if "timestamp" in about["Columns"] else "s"
    shown = (about | _sidecar(path, "events")).get("StimulusPresentation", {})
    origin = "-".join(shown.get("ScreenOrigin", ())) if gaze_unit != "deg" else ""
    origin = SCREEN_ORIGINS.get(origin, origin)
    if origin in ("", "centre-up"):
        origin = origin or ORIGINS[gaze_unit][0]
        notes.append(f"The sidecars do not fix the axes; gaze is taken as from {origin}.")
    person = re.match(r"sub-([^_]+)", path.name)
    return assemble(
        samples.assign(person=person[1] if person else ""),
        {key: table[["x", "y", "pupil"]] for key, table in zip(keys, tables, strict=True)},
        timed or judge_time_unit(samples["time"], notes),
        notes,
        screen=_screen(shown),
        gaze_unit=gaze_unit,
        origin=origin,
        pupil_unit="mm" if units("pupil_size") == "mm" else "arbitrary",
        eyes=" and ".join(names),
    )


def _eye(path: Path, about: dict[str, Any], notes: list[str]) -> pd.DataFrame:
    first = first_lines(path)[0]
    table = Table(path, about["Columns"], above=[first] * ("x_coordinate" in first), notes=notes)
    rows = table.read(
        {"time": "timestamp", "x": "xcoordinate", "y": "ycoordinate", "pupil": "pupilsize"}
    )
    if not table.has("timestamp"):
        rows["time"] = np.arange(len(rows)) / about.get("SamplingFrequency", np.nan)
    return eye(rows["x"], rows["y"], rows["pupil"]).assign(time=rows["time"])


def _screen(shown: dict[str, Any]) -> Screen | None:
    sizes = [shown.get(f"Screen{name}", "n/a") for name in ("Resolution", "Size", "Distance")]
    if "n/a" in sizes:
        return None
    pixels, metres, distance = sizes  # the distance may be a vector
    distance_mm = 1000 * float(np.linalg.norm(distance))
    return Screen(pixels[0], pixels[1], 1000 * metres[0], 1000 * metres[1], distance_mm)


def _sidecar(path: Path, suffix: str = "") -> dict[str, Any]:
    """The JSON that applies to a file, inherited from the data set's root downwards."""
    *entities, own_suffix = path.name.split(".")[0].split("_")
    merged: dict[str, Any] = {}
    folders: list[Path] = []
    for folder in path.absolute().parents[:4]:  # datatype, session, subject, root
        folders.insert(0, folder)
        if (folder / "dataset_description.json").exists():
            break
    for folder in folders:
        for file in sorted(
            folder.glob(f"*_{suffix or own_suffix}.json"), key=lambda f: len(f.name)
        ):
            if set(file.name.split("_")[:-1]) <= set(entities):
                with naming(file.name), open_text(file) as text:
                    merged |= json.load(text)
    return merged
