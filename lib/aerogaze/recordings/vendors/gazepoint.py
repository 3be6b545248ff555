"""Gazepoint Analysis exports (`*all_gaze.csv` and `*fixations.csv`)."""

from aerogaze.recordings.assembly import SIDES, assemble, eye, eye_of
from aerogaze.recordings.fixation_rows import TEXT, Fixations, assemble_fixations, without_repeats
from aerogaze.recordings.log import NOT_A_FIXATION
from aerogaze.recordings.recording import NotSamples, Recording
from aerogaze.recordings.tables import Table
from aerogaze.recordings.vendors import hits

GAZEPOINT = (r"time\d*", "bpogx", "bpogy", "bpogv")
LABELS = {"trial": "mediaid", "marker": "user(data)?"}


def read_gazepoint(table: Table) -> list[Recording]:
    """Seconds and fractions of the screen; a row flagged invalid repeats earlier numbers."""
    numbers = {"time": r"time\d*", "x": "bpogx", "y": "bpogy", "seen": "bpogv"}
    numbers |= {"blink id": "bkid", "fixation": "fpogid"}
    of_an_eye = {"x": "pogx", "y": "pogy", "seen": "pogv", "pupil": "pmm", "measured": "pmmv"}
    for side in SIDES:
        numbers |= {f"{role}_{side}": side[0] + name for role, name in of_an_eye.items()}
    rows = table.read(numbers, LABELS, {"time": "s"})
    if len(rows) > 2 and (rows["fixation"].diff().abs() > 0).mean() > 0.6:
        raise NotSamples(f"{NotSamples.ADVICE} The samples are in all_gaze.csv.")
    eyes = {}
    for side in SIDES:
        rows[f"pupil_{side}"] = rows[f"pupil_{side}"].mask(rows[f"measured_{side}"] == 0)
        eyes[side] = eye_of(rows, side, lost=rows[f"seen_{side}"] != 1)
    if "blink id" in table.chosen:
        rows["blink"] = rows["blink id"] > 0
    best = eye(rows["x"], rows["y"], lost=rows["seen"] != 1)
    return assemble(rows, eyes, table.units["time"], table.log, combined=best, gaze_unit="norm")


def read_gazepoint_fixations(table: Table) -> list[Fixations]:
    """Seconds and fractions of the screen. A fixation's last valid row has its whole duration."""
    names = {"onset": "fpogs", "duration": "fpogd", "x": "fpogx", "y": "fpogy", "seen": "fpogv"}
    rows = table.read(names | {"offset": ""}, TEXT | LABELS)
    rows = table.log.leave_out(rows, rows["seen"] == 0, NOT_A_FIXATION)
    rows = without_repeats(rows, table, "onset")
    area = hits.rarest(hits.split_joined(rows["area"], table.log.notes))
    return assemble_fixations(rows.assign(area=area, hits=rows["area"]), table, gaze_unit="norm")
