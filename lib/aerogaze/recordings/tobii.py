"""Tobii Studio (versions 2 and 3), Tobii Pro Lab, and PyGaze's log of a Tobii tracker."""

import re
from collections.abc import Mapping

import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye, judge_time_unit
from aerogaze.recordings.cells import PER_SECOND, key
from aerogaze.recordings.recording import InputError, Recording
from aerogaze.recordings.tables import Table

STUDIO_2 = ("timestamp", "gazepointx", "gazepointy", "validity(left|right)")
STUDIO_3 = ("recordingtimestamp", "gazepointxadcspx", "gazepointyadcspx")
PYGAZE = (*STUDIO_2, "pupil(size|validity)(left|right)")
PRO_LAB = (
    "recordingtimestamp.*",
    *(f"gazepoint(left|right)?{a}(dacspx|mcspx|px)?|mappedgazedata{a}.*" for a in "xy"),
)
NAMES = {"person": "participantname", "recording": "recordingname"}


def read_studio(table: Table) -> list[Recording]:
    """Milliseconds and screen pixels; an eye is valid at 0 or 1, and an event row has neither.

    PyGaze's log has the same names, but there 1 is valid and 0 is lost.
    """
    rows = table.read(
        {"time": table.first_of("recordingtimestamp", "timestamp")}
        | {axis: f"gazepoint{axis}(adcspx)?" for axis in "xy"}
        | {f"{a} {s}": f"gazepoint({a}{s}|{s}{a}adcspx)" for a in "xy" for s in SIDES}
        | {f"pupil {side}": f"pupil(size)?{side}" for side in SIDES}
        | {side: f"validity{side}" for side in SIDES},
        NAMES
        | {event: event for event in ("studioevent", "mouseevent", "keypressevent")}
        | {"event": table.first_of("event", "studioevent")}
        | {"value": table.first_of("descriptor", "studioeventdata")},
        time_unit="ms",
    )
    marks = _marks(rows)
    if table.has("validity(left|right)"):
        rows = rows.dropna(subset=list(SIDES), how="all")
    else:
        rows = rows[(rows[["studioevent", "mouseevent", "keypressevent"]] == "").all(axis=1)]
    codes = rows[list(SIDES)]
    if table.has(*PYGAZE) and not (codes > 1).any(axis=None):
        codes = 4 * (1 - codes)
    eyes = {}
    for side in SIDES:
        x, y, pupil = (rows[f"{part} {side}"] for part in ("x", "y", "pupil"))
        eyes[side] = eye(x, y, pupil, (codes[side] > 1) | ((x == y) & (x <= 0)))
    lost = (codes.min(axis=1) > 1) | ((rows["x"] == rows["y"]) & rows["x"].isin([0, -1]))
    return assemble(rows, eyes, "ms", table.notes, eye(rows["x"], rows["y"], lost=lost), marks)


def read_pro_lab(table: Table) -> list[Recording]:
    """Milliseconds or microseconds, and pixels; a lost sample is empty."""
    on_screen = table.has("gazepoint(left|right)?x(dacspx|px)?")
    pixels = "(dacspx|px)?" if on_screen else "mcspx"
    # The rest of such a name is that of a reference image.
    images = {
        name: re.escape(key(name).removeprefix("mappedgazedatax"))
        for name in table.find("mappedgazedatax(?!.*norm$).*")
    }
    rows, marks, unit = pro_lab_rows(
        table,
        {side + a: f"gazepoint{side}{a}{pixels}" for side in ("", *SIDES) for a in "xy"}
        | {name + a: f"mappedgazedata{a}{image}" for name, image in images.items() for a in "xy"}
        | {f"{side} pupil": f"pupildiameter{side}(mm)?" for side in SIDES}
        | {side: f"recordingresolution{side}(px)?" for side in ("width", "height")},
    )
    sizes = rows[["width", "height"]].dropna().drop_duplicates().to_numpy(int).tolist()
    eyes = {side: eye(rows[f"{side}x"], rows[f"{side}y"], rows[f"{side} pupil"]) for side in SIDES}
    gaze = eye(rows["x"], rows["y"]) if table.has(f"gazepointx{pixels}") else None
    if image := _mapped(rows, list(images)):
        if gaze is not None:
            # Mapped gaze is also missing while the wearer looks elsewhere, which is no blink.
            lost = gaze["x"].isna()
            run = rows["time"].groupby(lost.ne(lost.shift()).cumsum())
            seconds = (run.transform("max") - run.transform("min")) / PER_SECOND[unit]
            rows = rows.assign(blink=lost & seconds.between(0.045, 0.5))
        table.notes.append(f"Gaze is taken from {image!r}, in the pixels of that image.")
        gaze, sizes = eye(rows[f"{image}x"], rows[f"{image}y"]), []
    elif not on_screen:
        table.notes.append("Gaze is in the pixels of the scene video or the stimulus (MCS).")
    resolution = tuple(sizes[0]) if len(sizes) == 1 else None
    return assemble(rows, eyes, unit, table.notes, gaze, marks, resolution=resolution)


def pro_lab_rows(
    table: Table, numbers: Mapping[str, str], text: Mapping[str, str] = {}
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The samples with these columns, the events, and the unit of their times."""
    rows = table.read(
        {"time": "recordingtimestamp.*", **numbers},
        NAMES | {"sensor": "sensor", "event": "event", "value": "eventvalue", **text},
    )
    is_sample = rows["sensor"].str.lower() == "eye tracker"
    samples = rows[is_sample if table.has("sensor") else rows["event"] == ""]
    stated = [unit for unit in ("ms", "us") if table.has(f"recordingtimestamp{unit}")]
    unit = stated[0] if stated else judge_time_unit(samples["time"], table.notes)
    return samples, _marks(rows), unit


def _marks(rows: pd.DataFrame) -> pd.DataFrame:
    events = rows[rows["event"] != ""]
    text = (events["event"].astype(str) + " " + events["value"].astype(str)).str.strip()
    return events[["time", *NAMES]].assign(text=text, line=events.index)


def _mapped(rows: pd.DataFrame, images: list[str]) -> str:
    used = [image for image in images if rows[f"{image}x"].notna().any()]
    if len(used) > 1:
        raise InputError(
            f"Gaze is mapped to several images: {used}. Give one as x and y in `columns`."
        )
    return used[0] if used else ""
