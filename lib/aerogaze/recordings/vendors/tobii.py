"""Tobii Studio (versions 2 and 3), Tobii Pro Lab, and PyGaze's log of a Tobii tracker."""

import re
from collections.abc import Mapping

import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye, eye_of, judge_time_unit
from aerogaze.recordings.log import NOT_A_SAMPLE
from aerogaze.recordings.names import PER_SECOND, WHOSE, key
from aerogaze.recordings.recording import InputError, Recording
from aerogaze.recordings.tables import Table

STUDIO_2 = ("timestamp", "gazepointx", "gazepointy", "validity(left|right)")
STUDIO_3 = ("recordingtimestamp", "gazepointxadcspx", "gazepointyadcspx")
PYGAZE = (*STUDIO_2, "pupil(size|validity)(left|right)")
PRO_LAB = (
    "recordingtimestamp.*",
    *(f"gazepoint(left|right)?{a}(dacspx|mcspx|px)?|mappedgazedata{a}.*" for a in "xy"),
)
MAPPED = "mappedgazedata{}(?!.*norm$).*"  # the rest of the name is that of a reference image
NAMES = {"person": "participantname", "recording": "recordingname"}


class SeveralImages(InputError):
    """Gaze that is mapped to more than one image. Its AOI hits can still be used."""


def read_studio(table: Table) -> list[Recording]:
    """Milliseconds and screen pixels; an eye is valid at 0 or 1, and an event row has neither.

    PyGaze's log has the same names, but there 1 is valid and 0 is lost.
    """
    rows = table.read(
        {"time": ("recordingtimestamp", "timestamp")}
        | {axis: f"gazepoint{axis}(adcspx)?" for axis in "xy"}
        | {f"{a}_{s}": f"gazepoint({a}{s}|{s}{a}adcspx)" for a in "xy" for s in SIDES}
        | {f"pupil_{side}": f"pupil(size)?{side}" for side in SIDES}
        | {side: f"validity{side}" for side in SIDES},
        NAMES
        | {event: event for event in ("studioevent", "mouseevent", "keypressevent")}
        | {"event": ("event", "studioevent"), "value": ("descriptor", "studioeventdata")},
        {"time": "ms"},
    )
    marks = _marks(rows)
    if table.has("validity(left|right)"):
        is_event = rows[list(SIDES)].isna().all(axis=1)
    else:
        is_event = (rows[["studioevent", "mouseevent", "keypressevent"]] != "").any(axis=1)
    rows = table.log.leave_out(rows, is_event, NOT_A_SAMPLE)
    codes = rows[list(SIDES)]
    if table.has(*PYGAZE) and not (codes > 1).any(axis=None):
        codes = 4 * (1 - codes)
    eyes = {}
    for side in SIDES:
        x, y = rows[f"x_{side}"], rows[f"y_{side}"]
        eyes[side] = eye_of(rows, side, (codes[side] > 1) | ((x == y) & (x <= 0)))
    lost = (codes.min(axis=1) > 1) | ((rows["x"] == rows["y"]) & rows["x"].isin([0, -1]))
    gaze = eye(rows["x"], rows["y"], lost=lost)
    return assemble(rows, eyes, table.units["time"], table.log, combined=gaze, marks=marks)


def names_image(table: Table) -> bool:
    """Whether `columns` only picks one of the images that Pro Lab mapped gaze to."""
    picked = key(table.given.get("x", ""))
    return "time" not in table.given and bool(re.fullmatch(MAPPED.format("x"), picked))


def read_pro_lab(table: Table) -> list[Recording]:
    """Milliseconds or microseconds, and pixels; a lost sample is empty."""
    on_screen = table.has("gazepoint(left|right)?x(dacspx|px)?")
    pixels = "(dacspx|px)?" if on_screen else "mcspx"
    across, down = (sorted(table.find(MAPPED.format(axis))) for axis in "xy")
    rows, marks = pro_lab_rows(
        table,
        {role + a: f"gazepoint{a}{pixels}" for role in ("", "unmapped ") for a in "xy"}
        | {f"{a}_{side}": f"gazepoint{side}{a}{pixels}" for side in SIDES for a in "xy"}
        | {name: name for name in across + down}
        | {f"pupil_{side}": f"pupildiameter{side}(mm)?" for side in SIDES}
        | {side: f"recordingresolution{side}(px)?" for side in ("width", "height")},
    )
    unit = table.units["time"] or judge_time_unit(rows["time"], table.log.notes)
    sizes = rows[["width", "height"]].dropna().drop_duplicates().to_numpy(int).tolist()
    gaze = eye(rows["x"], rows["y"]) if "x" in table.chosen else None
    images = [pair for pair in zip(across, down, strict=False) if rows[pair[0]].notna().any()]
    if names_image(table):
        images = [(table.chosen["x"], table.chosen["y"])]
    if len(images) > 1:
        raise SeveralImages(
            f"Gaze is mapped to several images. Give an x and a y in `columns`: {images}"
        )
    if images:
        if "unmapped x" in table.chosen:
            # Mapped gaze is also missing while the wearer looks elsewhere, which is no blink.
            lost = eye(rows["unmapped x"], rows["unmapped y"])["x"].isna()
            run = rows["time"].groupby(lost.ne(lost.shift()).cumsum())
            seconds = (run.transform("max") - run.transform("min")) / PER_SECOND[unit]
            rows = rows.assign(blink=lost & seconds.between(0.045, 0.5))
        x, y = images[0]
        table.log.notes.append(f"Gaze is taken from {x!r}, in the pixels of that image.")
        gaze = eye(rows[x], rows[y])
        sizes = []
    elif not on_screen:
        table.log.notes.append("Gaze is in the pixels of the scene video or the stimulus (MCS).")
    eyes = {side: eye_of(rows, side) for side in SIDES}
    resolution = tuple(sizes[0]) if len(sizes) == 1 else None
    return assemble(rows, eyes, unit, table.log, combined=gaze, marks=marks, resolution=resolution)


def pro_lab_rows(
    table: Table, numbers: Mapping[str, str], text: Mapping[str, str] = {}
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples with these columns, and the events."""
    rows = table.read(
        {"time": "recordingtimestamp.*", **numbers},
        NAMES | {"sensor": "sensor", "event": "event", "value": "eventvalue", **text},
    )
    if "sensor" in table.chosen:
        is_sample = rows["sensor"].str.lower() == "eye tracker"
    else:
        is_sample = rows["event"] == ""
    return table.log.leave_out(rows, ~is_sample, NOT_A_SAMPLE), _marks(rows)


def _marks(rows: pd.DataFrame) -> pd.DataFrame:
    events = rows[rows["event"] != ""]
    text = (events["event"].astype(str) + " " + events["value"].astype(str)).str.strip()
    return events.filter(["time", *WHOSE]).assign(text=text, line=events.index)
