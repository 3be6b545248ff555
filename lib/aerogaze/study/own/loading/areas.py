"""Areas of interest that change with the person, the recording, the phase or the time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.gaze.runs import spread_runs
from aerogaze.recordings import InputError
from aerogaze.recordings.log import ReadLog
from aerogaze.recordings.names import normalise, one_spelling
from aerogaze.study.own.loading.sheets import Sheet
from aerogaze.study.own.loading.study_file import Study, suggest
from aerogaze.study.own.loading.timeline import NOT_READ, OF_EXCLUDED, align, finder


def match_areas(
    sheet: Sheet, recordings: pd.DataFrame, trials: pd.DataFrame, *, lenient: bool
) -> Sheet:
    """The sheet's rows, once for each analysed `recording` that they hold in.

    If `lenient`, a name may fit no recording, since it may be of a file that could not be read.
    """
    find = finder(recordings)
    written = sheet.rows["as_written"]
    fits = written.map(lambda names: sorted(find(*names)))
    unknown = fits.map(len) == 0
    if unknown.any() and not lenient:
        name = " ".join(filter(None, written[unknown].iloc[0]))
        advice = suggest(name, [*recordings["name"].unique(), *recordings.index])
        raise InputError(f"Line {unknown.idxmax()}: {name!r} fits no recording. {advice}")
    phases = list(trials["phase"].unique())
    spellings = {"": ""} | {normalise(phase, "phase"): phase for phase in phases}
    phase = sheet.rows["phase"].map(lambda name: spellings.get(normalise(name, "phase")))
    for line, name in sheet.rows["phase"][phase.isna()].items():
        raise InputError(f"Line {line}: {name!r} is no phase. {suggest(name, phases)}")

    named = written.map(lambda names: sum(map(bool, names)))
    sheet = sheet.assign(
        recording=fits,
        phase=phase,
        area=one_spelling(sheet.rows["value"], "area"),
        detail=named + (phase != "") + sheet.rows["onset"].notna(),
    ).without(unknown, NOT_READ)
    analysed = set(trials["recording"])
    sheet = sheet.without(sheet.rows["recording"].map(analysed.isdisjoint), OF_EXCLUDED)
    rows = sheet.rows.explode("recording").rename_axis("line").reset_index()
    return Sheet(rows[rows["recording"].isin(analysed)], sheet.log)


def apply_areas(
    sheet: Sheet,
    study: Study,
    *,
    recordings: pd.DataFrame,
    markers: pd.DataFrame,
    fixations: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame, Sheet]:
    """From the matched sheet: the fixations in its areas, the areas shown, and its used rows."""
    if fixations.empty:
        raise InputError("The recordings have no fixations to place in these areas.")
    rows = sheet.rows
    is_timed = rows["onset"].notna() | rows["offset"].notna()
    timed = align(Sheet(rows[is_timed], ReadLog()), study.clocks["areas"], recordings, markers)
    placed = pd.concat([rows[~is_timed], timed.rows])
    areas, shown = _locate(fixations, _closed(placed), study.areas)
    lines = Sheet(rows.drop_duplicates("line").set_index("line"), sheet.log)
    used = lines.without(~lines.rows.index.isin(placed["line"]), "its recording lacks the marker")
    return fixations.assign(area=areas), shown, used.noting(*timed.log.notes)


def _closed(rows: pd.DataFrame) -> pd.DataFrame:
    """With no offset, a row holds until the same area's next one."""
    rows = rows.fillna({"onset": -np.inf}).sort_values("onset")
    same = ["recording", "area", "phase", "detail"]
    starts = rows[[*same, "onset"]].drop_duplicates()
    starts["next"] = starts.groupby(same)["onset"].shift(-1, fill_value=np.inf)
    rows = rows.merge(starts, on=[*same, "onset"])
    return rows.assign(offset=rows["offset"].fillna(rows["next"]))


def _locate(
    fixations: pd.DataFrame, rows: pd.DataFrame, fixed: Sequence[gaze.Area]
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each fixation's area at its onset, and for each trial, which of the rows' areas it has.

    Of an area's rows, those that say most about where they hold replace the others. Where they
    overlap each other or the `fixed` areas, the smallest wins.
    """
    x = fixations["x_px"].to_numpy(float)
    y = fixations["y_px"].to_numpy(float)
    unplaced = fixations["x_px"].isna().groupby(fixations["recording"]).all()
    if unplaced.any():
        raise InputError(f"{unplaced.idxmax()} has no positions in pixels, which areas need.")
    names = gaze.areas.locate(x, y, fixed)
    sizes = pd.Series(names).map({area.name: area.size for area in fixed}).to_numpy()
    phases = fixations["phase"].to_numpy()
    trial = fixations["trial"].to_numpy()
    area_names = pd.Index(rows["area"].unique())
    shown = np.zeros((trial.max() + 1, len(area_names)), bool)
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
        shown[trial[which], area_names.get_indexer(pd.Index(pairs["area"]))] = True
        inside = (pairs["left"] <= x[which]) & (pairs["right"] > x[which])
        inside &= (pairs["top"] <= y[which]) & (pairs["bottom"] > y[which])
        hits = pairs[inside & ~(pairs["size"] >= sizes[which])]
        hits = hits.sort_values(["size", "line"]).drop_duplicates("fixation")
        names[hits["fixation"]] = hits["area"]
    return np.where(pd.isna(names), gaze.OUTSIDE, names), pd.DataFrame(shown, columns=area_names)
