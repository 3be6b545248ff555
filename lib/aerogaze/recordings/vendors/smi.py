"""SMI iView X (IDF Converter) and BeGaze text exports."""

import re

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import SIDES, assemble, eye
from aerogaze.recordings.log import NOT_A_SAMPLE
from aerogaze.recordings.names import WHOSE, key
from aerogaze.recordings.recording import Recording, Screen
from aerogaze.recordings.tables import Table

IVIEW = ("time", "type", "[lrb]porx(px)?", "[lrb]pory(px)?")
BEGAZE = ("recordingtimems", "pointofregard(binocular|left|right)xpx", "pointofregard.*ypx")
ENDINGS = {"left": "_left", "right": "_right", "binocular": ""}  # of each eye's roles


def read_iview(table: Table) -> list[Recording]:
    """Microseconds and screen pixels; an eye at 0,0 is lost, whatever its validity says."""
    numbers = {"time": "time"}
    for side, ending in ENDINGS.items():
        numbers |= {axis + ending: f"{side[0]}por{axis}(px)?" for axis in "xy"}
        numbers[f"pupil{ending}"] = f"{side[0]}(mapped|pupil)diametermm"
    rows = table.read(numbers, {"type": "type", "marker": "trigger"}, {"time": "us"})
    rows = table.log.leave_out(rows, rows["type"].map(key) != "smp", NOT_A_SAMPLE)
    if events := table.find("[lrb]eventinfo"):
        table.log.notes.append(f"The blinks and other events under {events} are not used.")

    cut = re.escape(table.separator)
    said = rf'^(\d+){cut}MSG{cut}(\w*){cut}"?(?:# Message: *)?(.*?)["{cut}]*$'
    marks = pd.DataFrame(
        re.findall(said, "\n".join(table.logged), re.MULTILINE),
        columns=["time", "trial", "text"],
    )

    def header(label: str) -> str:
        line = re.search(rf"## *{re.escape(label)}:(.*)", "\n".join(table.above), re.IGNORECASE)
        return line[1].strip(' \t;,"') if line else ""

    stated = map(header, ["Calibration Area", "Stimulus Dimension [mm]", "Head Distance [mm]"])
    pixels, size, distance = ([float(n) for n in re.findall(r"\d+\.?\d*", s)] for s in stated)
    if size and size == pixels:
        table.log.notes.append("Its millimetres repeat its pixels, as for glasses: not used.")
        size = []
    geometry = pixels + size + distance
    return assemble(
        rows if "person" in rows else rows.assign(person=header("Subject")),
        {side: _eye(rows, f"_{side}") for side in SIDES},
        table.units["time"],
        table.log,
        combined=None if table.has("[lr]porx(px)?") else _eye(rows, ""),
        marks=marks.astype({"time": float}),
        screen=Screen(*geometry) if len(geometry) == 5 and all(geometry) else None,
        resolution=(int(pixels[0]), int(pixels[1])) if len(pixels) == 2 else None,
    )


def read_begaze(table: Table) -> list[Recording]:
    """Milliseconds and stimulus pixels; rows marked Blink are lost although they hold numbers."""
    judged = ["binocular"] if table.has("pointofregardbinocularxpx") else SIDES
    numbers = {"time": "recordingtimems"}
    for side, ending in ENDINGS.items():
        numbers |= {axis + ending: f"pointofregard{side}{axis}px" for axis in "xy"}
        numbers[f"pupil{ending}"] = f"pupildiameter{side}mm"
    rows = table.read(
        numbers,
        {"category": "categorygroup", "person": "participant", "trial": "trial"}
        | {side: f"category{side}" for side in ENDINGS}
        | {"annotation": "annotationname", "content": "content"},
    )
    said = rows[["annotation", "content"]].isin(["", "-"])
    events = rows[~said.all(axis=1)].astype({"annotation": str, "content": str})
    text = events["annotation"].mask(said["annotation"], events["content"])
    marks = events.filter(["time", *WHOSE]).assign(text=text, line=events.index)
    kinds = rows[list(ENDINGS)].apply(lambda column: column.str.lower())
    if table.has("categorygroup"):
        is_sample = rows["category"].str.lower() == "eye"
    else:
        is_sample = ~kinds[list(judged)].isin(["user event", "separator"]).any(axis=1)
    rows = table.log.leave_out(rows, ~is_sample, NOT_A_SAMPLE)
    kinds = kinds[is_sample]
    eyes = {side: _eye(rows, ending, kinds[side] == "blink") for side, ending in ENDINGS.items()}
    if table.has(f"category({'|'.join(judged)})"):
        # In mapped gaze only an event's first row has its category, and the rest have "-".
        shut = [
            (kinds[side].mask(kinds[side] == "-").ffill() == "blink", eyes[side]["x"].isna())
            for side in judged
        ]
        marked, lost = np.array(shut).swapaxes(0, 1)
        rows = rows.assign(blink=marked.any(axis=0) & lost.all(axis=0))
    both = eyes.pop("binocular")
    combined = both if len(judged) == 1 else None
    return assemble(
        rows, eyes, table.units["time"] or "ms", table.log, combined=combined, marks=marks
    )


def _eye(rows: pd.DataFrame, ending: str, blink: pd.Series | bool = False) -> pd.DataFrame:
    x, y = rows[f"x{ending}"], rows[f"y{ending}"]
    return eye(x, y, rows[f"pupil{ending}"], lost=((x == 0) & (y == 0)) | blink)
