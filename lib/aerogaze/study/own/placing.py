"""A study's phases, probes, events and labels, from its sheets, markers and files."""

import numpy as np
import pandas as pd

from aerogaze.recordings.files import naming
from aerogaze.recordings.log import EXCLUDED, ReadLog
from aerogaze.recordings.names import one_spelling
from aerogaze.study.own import timeline
from aerogaze.study.own.accounting import OF_EXCLUDED
from aerogaze.study.own.files import MeasuredFile
from aerogaze.study.own.measured import Measured


def place_sheet(
    data: Measured, kind: str, rows: pd.DataFrame, log: ReadLog, recordings: pd.DataFrame
) -> int:
    """Put a sheet's rows on their recordings' clocks. Returns how many of them have an effect."""
    study = data.study
    rows = log.leave_out(rows, ~rows["recording"].isin(data.quality.index), OF_EXCLUDED)
    rows = timeline.align(rows, study.clocks.get(kind, {}), recordings, data.markers, log)
    data.sheets[kind] = rows.drop(columns="excluded")
    rows = log.leave_out(rows, rows["excluded"], EXCLUDED)
    if kind == "forgetting" and "correct" not in rows and "probes" in study.sheets | study.markers:
        rows = log.leave_out(rows, np.ones(len(rows)), "the probes are used instead")
    # A probe may follow the end of its recording.
    reach = timeline.STALEST_S if kind in ("probes", "forgetting") else 0
    outside = rows["onset"] > rows["recording"].map(recordings["ends"]) + reach
    if kind == "phases":  # which last until the next
        ended = timeline.closed(rows)["offset"].reindex(rows.index)
        outside |= ended <= rows["recording"].map(recordings["begins"])
    else:
        outside |= rows[["onset", "offset"]].max(axis=1) < rows["recording"].map(
            recordings["begins"]
        )
    return len(log.leave_out(rows, outside, "outside its recording"))


def complete_sheets(data: Measured, files: list[MeasuredFile], recordings: pd.DataFrame) -> None:
    """Add what markers and the files' own columns of phases say, and sort the rows by time."""
    sheets = data.sheets
    if "correct" in sheets.get("forgetting", ()):
        answers = sheets["forgetting"]
        sheets["forgetting"] = answers[~answers["correct"]]
        sheets["probes"] = pd.concat([sheets.get("probes"), answers.dropna(subset="onset")])
        data.notes["the sheet of forgetting"].append("It has answers, so its rows are probes.")
    elif {"forgetting", "probes"} <= {*sheets, *data.study.markers}:
        data.notes["forgetting"] = ["The probes are used, and the other events are not."]
    for kind, patterns in data.study.markers.items():
        with naming(f"markers.{kind}"):
            rows = timeline.rows_from_markers(data.markers, kind, patterns)
        sheets[kind] = pd.concat([sheets.get(kind), rows])
        if late := (rows["onset"] > rows["recording"].map(recordings["ends"])).sum():
            data.notes[f"markers.{kind}"] = [f"{late} markers come after their recording's end."]
    changes = [change for file in files for change in file.phases]
    rows = pd.DataFrame(changes, columns=["recording", "onset", "value"]).assign(offset=np.nan)
    rows = rows[rows["recording"].isin(data.quality.index)]
    if len(rows) and "phases" in sheets:
        data.notes["phases"] = ["The study file's phases are used, not the files' own column."]
    elif len(rows):
        phases = one_spelling(rows["value"], "phase").replace("", timeline.NO_PHASE)
        sheets["phases"] = rows.assign(value=phases)
    for kind, rows in sheets.items():
        sheets[kind] = rows.sort_values("onset", kind="stable")
