"""Gazepoint Analysis exports (`*all_gaze.csv`)."""

from aerogaze.recordings.assembly import assemble, eye
from aerogaze.recordings.recording import NotSamples, Recording
from aerogaze.recordings.tables import Table

GAZEPOINT = (r"time\d*", "bpogx", "bpogy", "bpogv")


def read_gazepoint(table: Table) -> list[Recording]:
    """Seconds and fractions of the screen; a row flagged invalid repeats earlier numbers."""
    names = [f"{side}{part}" for side in "blr" for part in ("pogx", "pogy", "pogv", "pmm", "pmmv")]
    rows = table.read(
        {"time": r"time\d*"} | {name: name for name in [*names, "bkid", "fpogid"]},
        {"recording": "mediaid"},
    )
    if len(rows) > 2 and (rows["fpogid"].diff().abs() > 0).mean() > 0.6:
        raise NotSamples(f"{NotSamples.ADVICE} The samples are in all_gaze.csv.")
    best, left, right = (
        eye(
            rows[f"{side}pogx"],
            rows[f"{side}pogy"],
            rows[f"{side}pmm"].mask(rows[f"{side}pmmv"] == 0),
            lost=rows[f"{side}pogv"] != 1,
        )
        for side in "blr"
    )
    if table.has("bkid"):
        rows["blink"] = rows["bkid"] > 0
    eyes = {"left": left, "right": right}
    return assemble(rows, eyes, "s", table.notes, combined=best, gaze_unit="norm")
