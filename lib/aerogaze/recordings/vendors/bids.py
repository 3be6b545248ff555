"""BIDS eye tracking: a `_physio.tsv.gz` per eye, with no header, described by JSON sidecars."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import assemble, eye, is_loss_code
from aerogaze.recordings.files import decode, naming, texts_in
from aerogaze.recordings.log import ReadLog
from aerogaze.recordings.names import GAZE_UNITS, TIME_UNITS, unit_named
from aerogaze.recordings.recording import ORIGINS, InputError, Recording, Screen
from aerogaze.recordings.tables import Table

FILE_NAME = re.compile(r".*_(physio|eyetrack)\.tsv(\.gz)?", re.IGNORECASE)
EYE_LABEL = re.compile(r"_recording-[^_]+")
SCREEN_ORIGINS = {"center-center": "centre-up"}


def read_bids(path: Path, time_unit: str) -> list[Recording]:
    """The recording that this file is one eye of, with the files of its other eyes."""
    try:
        return _read(path, time_unit)
    except (TypeError, AttributeError, LookupError, json.JSONDecodeError) as error:
        raise InputError(f"A JSON sidecar does not follow BIDS ({error}). Validate it.") from None


def _read(path: Path, time_unit: str) -> list[Recording]:
    about = _sidecar(path)
    if not {"x_coordinate", "y_coordinate"} <= set(about.get("Columns", ())):
        raise InputError("BIDS needs a JSON sidecar with x_coordinate and y_coordinate in Columns.")
    log = ReadLog()
    events = path.with_name(path.name.replace("_physio.", "_physioevents."))
    if events != path and events.exists():
        log.notes.append(f"The markers and blinks in {events.name} are not read.")
    eyes = {
        other: described
        for other in sorted(path.parent.iterdir())
        if EYE_LABEL.sub("", other.name) == EYE_LABEL.sub("", path.name)
        and "x_coordinate" in (described := _sidecar(other)).get("Columns", ())
    }
    # A cyclopean file is already the mean of the eyes.
    eyes = {p: d for p, d in eyes.items() if d.get("RecordedEye") == "cyclopean"} or eyes
    stated = {
        (_unit(d, "x_coordinate", GAZE_UNITS), _unit(d, "timestamp", TIME_UNITS))
        for d in eyes.values()
    }
    (gaze_unit, timed), *other_units = stated
    if not gaze_unit or other_units or len(eyes) > 2:
        raise InputError(
            "Set x_coordinate's Units to pixel or degree in the JSON sidecar, with the same "
            "units for the files of both eyes."
        )
    shown = (about | _sidecar(path, "events")).get("StimulusPresentation", {})
    origin = "-".join(shown.get("ScreenOrigin", ())) if gaze_unit != "deg" else ""
    origin = SCREEN_ORIGINS.get(origin, origin)
    if origin in ("", "centre-up"):
        origin = origin or ORIGINS[gaze_unit][0]
        log.notes.append(f"The sidecars do not fix the axes; gaze is taken as from {origin}.")
    names = [described.get("RecordedEye", "one") for described in eyes.values()]
    keys = names if len(set(names)) == len(names) else [other.name for other in eyes]
    tables = [_eye(other, described, origin, log) for other, described in eyes.items()]
    samples = tables[0]
    if len(tables) > 1:
        # A time that an eye repeats, as at 2000 Hz, is matched by its turn.
        timed_rows = [log.leave_out(table, table["time"].isna(), "no time") for table in tables]
        turns = [
            pd.MultiIndex.from_arrays([t["time"], t.groupby("time").cumcount()]) for t in timed_rows
        ]
        every = turns[0].union(turns[1])
        tables = [
            t.set_axis(every.get_indexer(at)) for t, at in zip(timed_rows, turns, strict=True)
        ]
        samples = pd.DataFrame({"time": every.get_level_values(0)})
    timed = timed if "timestamp" in about["Columns"] else "s"
    person = re.match(r"sub-([^_]+)", path.name)
    return assemble(
        samples.assign(person=person[1] if person else ""),
        {key: table[["x", "y", "pupil"]] for key, table in zip(keys, tables, strict=True)},
        time_unit or timed,
        log,
        screen=_screen(shown),
        gaze_unit=gaze_unit,
        origin=origin,
        pupil_unit="mm"
        if _unit(about, "pupil_size", {"mm": "mm|millimet(re|er)s?"})
        else "arbitrary",
        eyes=" and ".join(names),
    )


def _unit(about: dict[str, Any], column: str, units: dict[str, str]) -> str:
    return unit_named(about.get(column, {}).get("Units", ""), units)


def _eye(path: Path, about: dict[str, Any], origin: str, log: ReadLog) -> pd.DataFrame:
    (text,) = texts_in(path)
    above = [line for line in text.head[:1] if "x_coordinate" in line]
    table = Table(text, about["Columns"], above=above, log=log)
    rows = table.read(
        {"time": "timestamp", "x": "xcoordinate", "y": "ycoordinate", "pupil": "pupilsize"}
    )
    if not table.has("timestamp"):
        rows["time"] = np.arange(len(rows)) / about.get("SamplingFrequency", np.nan)
    x, y, pupil = rows["x"], rows["y"], rows["pupil"]
    return eye(x, y, pupil, is_loss_code(x, y, pupil, origin.startswith("centre"))).assign(
        time=rows["time"]
    )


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
        wanted = f"{suffix or own_suffix}.json"
        for file in sorted(folder.glob(f"*{wanted}"), key=lambda f: len(f.name)):
            *needed, last = file.name.split("_")
            if last == wanted and set(needed) <= set(entities):
                with naming(file.name):
                    merged |= json.loads(decode(file.read_bytes()))
    return merged
