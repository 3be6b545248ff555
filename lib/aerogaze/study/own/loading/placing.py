"""A study's phases, probes, events and labels, from its sheets, markers and files."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aerogaze.recordings import InputError
from aerogaze.recordings.files import naming
from aerogaze.recordings.log import EXCLUDED
from aerogaze.recordings.names import one_spelling
from aerogaze.study.own.loading.measured import NO_PHASE
from aerogaze.study.own.loading.sheets import Sheet
from aerogaze.study.own.loading.study_file import Study
from aerogaze.study.own.loading.timeline import STALEST_S, marked
from aerogaze.study.own.loading.trials import closed

COLUMNS = ["onset", "offset", "value", "recording", "correct"]


def with_effect(sheet: Sheet, kind: str, study: Study, recordings: pd.DataFrame) -> Sheet:
    """The rows of an aligned sheet that count as used."""
    sheet = sheet.without(sheet.rows["excluded"], EXCLUDED)
    rows = sheet.rows
    if kind == "forgetting" and "correct" not in rows and "probes" in study.sheets | study.markers:
        return sheet.without(np.ones(len(rows)), "the probes are used instead")
    begins = rows["recording"].map(recordings["begins"])
    ends = rows["recording"].map(recordings["ends"])
    if kind == "phases":  # which last until the next
        is_early = closed(rows)["offset"].reindex(rows.index) <= begins
    else:
        is_early = rows[["onset", "offset"]].max(axis=1) < begins
    reach = STALEST_S if kind in ("probes", "forgetting") else 0  # a probe may follow the end
    return sheet.without(is_early | (rows["onset"] > ends + reach), "outside its recording")


def timed_rows(
    aligned: Mapping[str, Sheet], study: Study, recordings: pd.DataFrame, markers: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """By kind and in order of time, what the sheets, the markers and the files say; and notes."""
    found = {kind: sheet.rows.filter(COLUMNS) for kind, sheet in aligned.items()}
    notes = []
    if "correct" in found.get("forgetting", ()):
        answers = found["forgetting"]
        found["forgetting"] = answers[~answers["correct"]]
        found["probes"] = pd.concat([found.get("probes"), answers.dropna(subset="onset")])
        notes.append("The sheet of forgetting has answers, so its rows are probes.")
    elif {"forgetting", "probes"} <= {*found, *study.markers}:
        notes.append("The probes are used, and the other events of forgetting are not.")
    for kind, patterns in study.markers.items():
        with naming(f"markers.{kind}"):
            rows = _rows_from_markers(markers, kind, patterns)
        found[kind] = pd.concat([found.get(kind), rows])
        if late := (rows["onset"] > rows["recording"].map(recordings["ends"])).sum():
            notes.append(f"{late} markers of {kind} come after their recording's end.")
    phases = _phases_in_files(recordings)
    if len(phases) and found.setdefault("phases", phases) is not phases:
        notes.append("The study file's phases are used, not the files' own column.")
    return {kind: rows.sort_values("onset", kind="stable") for kind, rows in found.items()}, notes


def _phases_in_files(recordings: pd.DataFrame) -> pd.DataFrame:
    """The first of a recording's phases holds from its very beginning."""
    changes = [
        (name, onset if number else begins, phase)
        for name, phases, begins in recordings[["phases", "begins"]].itertuples()
        for number, (onset, phase) in enumerate(phases)
    ]
    rows = pd.DataFrame(changes, columns=["recording", "onset", "value"])
    phases = one_spelling(rows["value"], "phase").replace("", NO_PHASE)
    return rows.assign(value=phases, offset=np.nan)


def _rows_from_markers(
    markers: pd.DataFrame, kind: str, patterns: Mapping[str, str]
) -> pd.DataFrame:
    """What a sheet of this kind would say. `patterns` gives the marker of each of its values."""
    rows = pd.concat(marked(markers, text).assign(value=value) for value, text in patterns.items())
    if rows.index.duplicated().any():
        raise InputError(
            f"The marker {rows['text'][rows.index.duplicated()].iloc[0]!r} fits twice."
        )
    if kind == "forgetting":  # a recording with other markers and none of these had no such event
        rows = pd.concat([rows, markers[["recording"]].drop_duplicates()])
    if kind == "probes":
        rows["correct"] = rows["value"] == "correct"
    return rows.drop(columns=["text", "as_logged"]).assign(offset=np.nan)
