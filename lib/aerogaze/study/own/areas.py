"""Areas of interest that change with the person, the recording, the phase or the time."""

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.gaze.runs import spread_runs
from aerogaze.recordings import InputError
from aerogaze.recordings.log import ReadLog
from aerogaze.recordings.names import normalise, one_spelling
from aerogaze.study.own import timeline
from aerogaze.study.own.accounting import OF_EXCLUDED
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.settings import suggest
from aerogaze.study.own.sheets import Sheet


def apply_areas(
    data: Measured, fixations: pd.DataFrame, sheet: Sheet, recordings: pd.DataFrame
) -> int:
    """Set the `area` of the fixations and their events. Returns how many rows of the sheet hold."""
    if fixations.empty:
        raise InputError("The recordings have no fixations to place in these areas.")
    rows = _placed(data, sheet.rows, sheet.log, recordings)
    fixations["area"] = areas = _located(data, fixations, rows)
    data.events.loc[data.events["kind"] == "fixation", "area"] = areas
    data.notes["the sheet of areas"] = sheet.log.sentences()
    return rows["line"].nunique()


def _placed(
    data: Measured, rows: pd.DataFrame, log: ReadLog, recordings: pd.DataFrame
) -> pd.DataFrame:
    """The sheet's rows, once for each recording that they hold in, and on its clock."""
    find = timeline.finder(recordings)
    fits = pd.Series([sorted(find(*names)) for names in rows["typed"]], rows.index, dtype=object)
    unknown = fits.map(len) == 0
    if unknown.any() and not data.failures:
        name = " ".join(filter(None, rows["typed"][unknown].iloc[0]))
        advice = suggest(name, [*recordings["person"].unique(), *recordings.index])
        raise InputError(f"Line {unknown.idxmax()}: {name!r} fits no recording. {advice}")
    phases = list(data.sheets["phases"]["value"].unique()) if "phases" in data.sheets else []
    spellings = {"": ""} | {normalise(phase, "phase"): phase for phase in phases}
    phase = rows["phase"].map(lambda name: spellings.get(normalise(name, "phase")))
    for line, name in rows["phase"][phase.isna()].items():
        raise InputError(f"Line {line}: {name!r} is no phase. {suggest(name, phases)}")

    rows = rows.assign(recording=fits, phase=phase, area=one_spelling(rows["value"], "area"))
    rows = log.leave_out(rows, unknown, timeline.NOT_READ)
    analysed = set(data.quality.index)
    rows = log.leave_out(rows, rows["recording"].map(analysed.isdisjoint), OF_EXCLUDED)
    named = rows["typed"].map(lambda names: sum(map(bool, names)))
    rows["detail"] = named + (rows["phase"] != "") + rows["onset"].notna()
    rows = rows.explode("recording").rename_axis("line").reset_index()
    rows = rows[rows["recording"].isin(analysed)]
    timed = rows["onset"].notna() | rows["offset"].notna()
    clock = data.study.clocks["areas"]
    moved = timeline.align(rows[timed], clock, recordings, data.markers, ReadLog(notes=log.notes))
    rows = pd.concat([rows[~timed], moved]).fillna({"onset": -np.inf}).sort_values("onset")
    # With no offset, a row holds until the same area's next one.
    same = ["recording", "area", "phase", "detail"]
    starts = rows[[*same, "onset"]].drop_duplicates()
    starts["next"] = starts.groupby(same)["onset"].shift(-1, fill_value=np.inf)
    rows = rows.merge(starts, on=[*same, "onset"])
    return rows.assign(offset=rows["offset"].fillna(rows["next"]))


def _located(data: Measured, fixations: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Each fixation's area at its onset, among the `_placed` rows and the study's [areas].

    Of an area's rows, those that say most about where they hold replace the others. Where areas
    overlap the smallest wins.
    """
    x = fixations["x_px"].to_numpy(float)
    y = fixations["y_px"].to_numpy(float)
    unplaced = fixations["x_px"].isna().groupby(fixations["recording"]).all()
    if unplaced.any():
        raise InputError(f"{unplaced.idxmax()} has no positions in pixels, which areas need.")
    names = gaze.areas.locate(x, y, data.study.areas)
    sizes = pd.Series(names).map({area.name: area.size for area in data.study.areas}).to_numpy()
    phases = fixations["trial"].map(data.trials["phase"]).to_numpy()
    onsets = fixations["onset"].to_numpy() + 1e-6
    rows = rows.assign(size=(rows["right"] - rows["left"]) * (rows["bottom"] - rows["top"]))
    fixations_of = fixations.groupby("recording").indices
    for recording, own in rows.groupby("recording"):
        at = np.asarray(fixations_of.get(recording, []), int)
        first, stop = np.searchsorted(onsets[at], own[["onset", "offset"]].to_numpy(float).T)
        fixation, row = spread_runs(first, stop)
        pairs = own.iloc[row].assign(fixation=at[fixation]).reset_index(drop=True)
        pairs = pairs[(pairs["phase"] == "") | (pairs["phase"] == phases[pairs["fixation"]])]
        most = pairs.groupby(["fixation", "area"])["detail"].transform("max")
        pairs = pairs[pairs["detail"] == most]
        which = pairs["fixation"].to_numpy()
        inside = (pairs["left"] <= x[which]) & (pairs["right"] > x[which])
        inside &= (pairs["top"] <= y[which]) & (pairs["bottom"] > y[which])
        hits = pairs[inside & ~(pairs["size"] >= sizes[which])]
        hits = hits.sort_values(["size", "line"]).drop_duplicates("fixation")
        names[hits["fixation"]] = hits["area"]
    return np.where(pd.isna(names), gaze.OUTSIDE, names)
