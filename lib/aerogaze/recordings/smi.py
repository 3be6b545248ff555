"""SMI iView X (IDF Converter) and BeGaze text exports."""

import re

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye
from aerogaze.recordings.cells import key
from aerogaze.recordings.recording import Recording, Screen
from aerogaze.recordings.tables import Table

IVIEW = ("time", "type", "[lrb]porx(px)?", "[lrb]pory(px)?")
BEGAZE = ("recordingtimems", "pointofregard(binocular|left|right)xpx", "pointofregard.*ypx")


def read_iview(table: Table) -> list[Recording]:
    """Microseconds and screen pixels; an eye at 0,0 is lost, whatever its validity says."""
    numbers = {"time": "time"}
    for side in (*SIDES, "binocular"):
        numbers |= {f"{axis} {side}": f"{side[0]}por{axis}(px)?" for axis in "xy"}
        numbers[f"pupil {side}"] = f"{side[0]}(mapped|pupil)diametermm"
    rows = table.read(numbers, {"type": "type", "recording": "trial"}, time_unit="us")
    rows = rows[rows["type"].map(key) == "smp"]

    cut = re.escape(table.separator)
    said = rf'^(\d+){cut}MSG{cut}(\w*){cut}"?(?:# Message: *)?(.*?)["{cut}]*$'
    marks = pd.DataFrame(
        re.findall(said, "\n".join(table.logged), re.MULTILINE),
        columns=["time", "recording", "text"],
    )

    def header(label: str) -> str:
        line = re.search(rf"## *{re.escape(label)}:(.*)", "\n".join(table.above), re.IGNORECASE)
        return line[1].strip(' \t;,"') if line else ""

    stated = map(header, ["Calibration Area", "Stimulus Dimension [mm]", "Head Distance [mm]"])
    pixels, size, distance = ([float(n) for n in re.findall(r"\d+\.?\d*", s)] for s in stated)
    if size and size == pixels:
        table.notes.append("Its millimetres repeat its pixels, as for glasses, and are not used.")
        size = []
    geometry = pixels + size + distance
    return assemble(
        rows.assign(person=header("Subject")),
        {side: _eye(rows, side) for side in SIDES},
        "us",
        table.notes,
        combined=None if table.has("[lr]porx(px)?") else _eye(rows, "binocular"),
        marks=marks.astype({"time": float}),
        screen=Screen(*geometry) if len(geometry) == 5 and all(geometry) else None,
        resolution=(int(pixels[0]), int(pixels[1])) if len(pixels) == 2 else None,
    )


def read_begaze(table: Table) -> list[Recording]:
    """Milliseconds and stimulus pixels; rows marked Blink are lost although they hold numbers."""
    judged = ["binocular"] if table.has("pointofregardbinocularxpx") else SIDES
    numbers = {"time": "recordingtimems"}
    for side in (*SIDES, "binocular"):
        numbers |= {f"{axis} {side}": f"pointofregard{side}{axis}px" for axis in "xy"}
        numbers[f"pupil {side}"] = f"pupildiameter{side}mm"
    rows = table.read(
        numbers,
        {"group": "categorygroup", "person": "participant", "recording": "trial"}
        | {side: f"category{side}" for side in (*SIDES, "binocular")}
        | {"annotation": "annotationname", "content": "content"},
    )
    said = rows[["annotation", "content"]].isin(["", "-"])
    events = rows[~said.all(axis=1)].astype({"annotation": str, "content": str})
    text = events["annotation"].mask(said["annotation"], events["content"])
    marks = events[["time", "person", "recording"]].assign(text=text, line=events.index)
    kinds = rows[[*SIDES, "binocular"]].apply(lambda column: column.str.lower())
    if table.has("categorygroup"):
        is_sample = rows["group"].str.lower() == "eye"
    else:
        is_sample = ~kinds[list(judged)].isin(["user event", "separator"]).any(axis=1)
    rows, kinds = rows[is_sample], kinds[is_sample]
    eyes = {side: _eye(rows, side, kinds[side] == "blink") for side in kinds}
    if table.has(f"category({'|'.join(judged)})"):
        # In mapped gaze only an event's first row has its category, and the rest have "-".
        shut = [
            (kinds[side].mask(kinds[side] == "-").ffill() == "blink", eyes[side]["x"].isna())
            for side in judged
        ]
        marked, lost = np.array(shut).swapaxes(0, 1)
        rows = rows.assign(blink=marked.any(axis=0) & lost.all(axis=0))
    both = eyes.pop("binocular")
    return assemble(rows, eyes, "ms", table.notes, both if len(judged) == 1 else None, marks)


def _eye(rows: pd.DataFrame, side: str, blink: pd.Series | bool = False) -> pd.DataFrame:
    x, y = rows[f"x {side}"], rows[f"y {side}"]
    return eye(x, y, rows[f"pupil {side}"], lost=((x == 0) & (y == 0)) | blink)
