"""Tobii Studio (versions 2 and 3) and Tobii Pro Lab data exports."""

from aerogaze.recordings.assembly import SIDES, assemble, eye, judge_time_unit
from aerogaze.recordings.recording import Recording
from aerogaze.recordings.tables import Table

STUDIO_2 = ("timestamp", "gazepointx", "gazepointy", "validity(left|right)")
STUDIO_3 = ("recordingtimestamp", "gazepointxadcspx", "gazepointyadcspx")
PIXELS = "(dacspx|px)?"
PRO_LAB = ("recordingtimestamp.*", *(f"gazepoint(left|right)?{axis}{PIXELS}" for axis in "xy"))
NAMES = {"person": "participantname", "recording": "recordingname"}


def read_studio(table: Table) -> list[Recording]:
    """Milliseconds and screen pixels; an eye is valid at 0 or 1, and an event row has neither."""
    rows = table.read(
        {"time": "recordingtimestamp" if table.has(*STUDIO_3) else "timestamp"}
        | {axis: f"gazepoint{axis}(adcspx)?" for axis in "xy"}
        | {f"{a} {s}": f"gazepoint({a}{s}|{s}{a}adcspx)" for a in "xy" for s in SIDES}
        | {f"pupil {side}": f"pupil{side}" for side in SIDES}
        | {side: f"validity{side}" for side in ("left", "right")},
        NAMES | {event: event for event in ("studioevent", "mouseevent", "keypressevent")},
    )
    if table.has("validity(left|right)"):
        rows = rows.dropna(subset=["left", "right"], how="all")
    else:
        rows = rows[(rows[["studioevent", "mouseevent", "keypressevent"]] == "").all(axis=1)]
    lost = (rows[["left", "right"]].min(axis=1) > 1) | ((rows["x"] == 0) & (rows["y"] == 0))
    eyes = {
        side: eye(rows[f"x {side}"], rows[f"y {side}"], rows[f"pupil {side}"], rows[side] > 1)
        for side in SIDES
    }
    return assemble(rows, eyes, "ms", table.notes, combined=eye(rows["x"], rows["y"], lost=lost))


def read_pro_lab(table: Table) -> list[Recording]:
    """Milliseconds or microseconds, and screen pixels; a lost sample is empty."""
    rows = table.read(
        {"time": "recordingtimestamp.*"}
        | {side + axis: f"gazepoint{side}{axis}{PIXELS}" for side in ("", *SIDES) for axis in "xy"}
        | {f"{side} pupil": f"pupildiameter{side}(mm)?" for side in ("left", "right")}
        | {side: f"recordingresolution{side}(px)?" for side in ("width", "height")},
        NAMES | {"sensor": "sensor", "event": "event"},
    )
    is_sample = rows["sensor"].str.lower() == "eye tracker"
    rows = rows[is_sample if table.has("sensor") else rows["event"] == ""]
    stated = [unit for unit in ("ms", "us") if table.has(f"recordingtimestamp{unit}")]
    sizes = rows[["width", "height"]].dropna().drop_duplicates().to_numpy(int).tolist()
    return assemble(
        rows,
        {side: eye(rows[f"{side}x"], rows[f"{side}y"], rows[f"{side} pupil"]) for side in SIDES},
        stated[0] if stated else judge_time_unit(rows["time"], table.notes),
        table.notes,
        combined=eye(rows["x"], rows["y"]) if table.has(f"gazepointx{PIXELS}") else None,
        resolution=tuple(sizes[0]) if len(sizes) == 1 else None,
    )
