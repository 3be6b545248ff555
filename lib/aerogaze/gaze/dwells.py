"""Dwells on areas, and what Gao et al. (2023, section 4) count over them.

A table of dwells has `area`, `onset`, `offset` and `duration` (s), in time order. Several
recordings can share one table, told apart by a `recording` column.
"""

import numpy as np
import pandas as pd
from scipy.special import entr

from aerogaze.gaze.areas import OUTSIDE
from aerogaze.gaze.runs import spread_runs

SHORTEST_DWELL_S = 0.2
# Over a longer hole nobody knows where the eyes went, so nothing is joined or timed across it.
LONGEST_HOLE_S = 2.0


def find_dwells(events: pd.DataFrame, shortest: float = SHORTEST_DWELL_S) -> pd.DataFrame:
    """Merge consecutive fixations on one area of interest into dwells.

    Parameters
    ----------
    events
        A row for each fixation, in any order, with ``area``, and ``onset``, ``offset`` and
        ``duration`` in seconds. With a ``kind``, only fixations count. A blank area is `OUTSIDE`.
        Any of ``person``, ``recording`` and ``trial`` tell recordings apart.
    shortest
        Shorter dwells are dropped, in seconds, and the repeats that this leaves are merged.
        Gao et al. (2023) use 0.2.

    Returns
    -------
    pandas.DataFrame
        A row for each dwell, with ``area``, ``onset``, ``offset`` and ``duration``, which is the
        sum of its fixations'. Where there are several recordings, ``recording`` names them.
    """
    fixations = events[events["kind"] == "fixation"] if "kind" in events else events
    fixations = _with_recordings(fixations)
    names = [pd.factorize(fixations["recording"])[0]] if "recording" in fixations else []
    fixations = fixations.iloc[np.lexsort([fixations["onset"].to_numpy(), *names])]
    area = fixations["area"]
    if (blank := area.isna() | (area.astype(str).str.strip() == "")).any():
        fixations = fixations.assign(area=area.astype(object).mask(blank, OUTSIDE))
    runs = _merge_repeats(fixations)
    return _merge_repeats(runs[runs["duration"].round(6) >= shortest])


def _with_recordings(fixations: pd.DataFrame) -> pd.DataFrame:
    """With a `recording` such as "P1/3", if it takes the person or the trial to tell them apart."""
    whose = fixations.filter(["person", "recording", "trial"])
    named = fixations["recording"].nunique(dropna=False) if "recording" in fixations else 1
    if whose.columns.difference(["recording"]).empty or len(whose.drop_duplicates()) <= named:
        return fixations
    return fixations.assign(recording=["/".join(map(str, row)) for row in whose.to_numpy()])


def _merge_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    starts = (rows["area"] != rows["area"].shift()) | _follows_break(rows)
    how = {"recording": "first", "area": "first", "onset": "min", "offset": "max"}
    how = {column: rule for column, rule in how.items() if column in rows} | {"duration": "sum"}
    return rows.groupby(starts.cumsum().to_numpy()).agg(how).reset_index(drop=True)


def cut_dwells(dwells: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """The dwells, split at each edge (`recording`, `time`), with their durations shared out.

    A later piece is `continued`: it is neither a transition nor a return.
    """
    first, stop = np.zeros((2, len(dwells)), int)
    times, onset, offset = [np.nan], dwells["onset"].to_numpy(), dwells["offset"].to_numpy()
    rows_of = dwells.groupby("recording").indices
    for name, own in edges.dropna(subset="time").groupby("recording")["time"]:
        rows, at = rows_of.get(name, []), np.unique(own)
        first[rows] = len(times) + np.searchsorted(at, onset[rows] + 1e-6)
        stop[rows] = len(times) + np.searchsorted(at, offset[rows] - 1e-6)
        times += at.tolist()
    edge, row = spread_runs(first - 1, np.maximum(first, stop))
    continued = edge >= first[row]
    begins = np.where(continued, np.array(times)[edge], onset[row])
    ends = np.where(np.roll(continued, -1), np.roll(begins, -1), offset[row])
    pieces = dwells.iloc[row].reset_index(drop=True)
    share = ((ends - begins) / (pieces["offset"] - pieces["onset"])).fillna(1)
    return pieces.assign(
        onset=begins, offset=ends, duration=pieces["duration"] * share, continued=continued
    )


def _follows_break(dwells: pd.DataFrame) -> np.ndarray:
    broken = ~(dwells["onset"] - dwells["offset"].shift() <= LONGEST_HOLE_S)
    if "recording" in dwells:
        broken |= dwells["recording"] != dwells["recording"].shift()
    return broken.to_numpy()


def unbroken_parts(dwells: pd.DataFrame) -> np.ndarray:
    """A number for each dwell, which goes up at each new recording and after each long hole."""
    return _follows_break(dwells).cumsum()


def previous_area(dwells: pd.DataFrame) -> pd.Series:
    """The area of the dwell before; missing at the start of each unbroken part."""
    return dwells["area"].shift().mask(_follows_break(dwells) | dwells.get("continued", False))


def dwell_shares(dwells: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    """Each area's share of dwell time: a row for each group of `by`, a column for each area."""
    time = dwells.pivot_table("duration", by, "area", "sum", fill_value=0, observed=True)
    return time.div(time.sum(axis=1), axis=0)


def transition_matrix(dwells: pd.DataFrame) -> pd.DataFrame:
    """P(next area | area), by row. The row of an area that was never left is NaN."""
    areas = sorted(dwells["area"].unique())
    before, after = previous_area(dwells).to_numpy(), dwells["area"].to_numpy()
    counts = pd.crosstab(before, after, rownames=["from"], colnames=["to"])
    counts = counts.reindex(index=areas, columns=areas, fill_value=0)
    return counts.div(counts.sum(axis=1), axis=0)


def entropies(dwells: pd.DataFrame) -> pd.Series:
    """In bits: the `stationary_entropy` of the dwells' areas, and the `transition_entropy`.

    The second is that of the next area given this one (Krejtz et al. 2015).
    """
    moves = pd.DataFrame({"before": previous_area(dwells), "area": dwells["area"]}).dropna()
    spread, pairs, origins = (
        entr(part.value_counts(normalize=True).to_numpy()).sum() / np.log(2)
        if len(part)
        else np.nan
        for part in (dwells["area"], moves, moves["before"])
    )
    return pd.Series({"stationary_entropy": spread, "transition_entropy": pairs - origins})


def non_dwell_times(dwells: pd.DataFrame) -> pd.Series:
    """Seconds for which each dwell's area had gone unchecked; NaN on a first visit."""
    left = dwells.groupby([unbroken_parts(dwells), "area"])["offset"].shift()
    return dwells["onset"] - (left.mask(dwells["continued"]) if "continued" in dwells else left)


def behavior_database(dwells: pd.DataFrame) -> pd.DataFrame:
    """The Visual Behavior Database: `count`, `mean`, `sd` and `limit` of non-dwell times (s).

    The limit is equation 21, the mean plus one SD. It is NaN with fewer than two returns.
    """
    times = (
        non_dwell_times(dwells).groupby(dwells["area"]).agg(count="count", mean="mean", sd="std")
    )
    return times.assign(limit=times["mean"] + times["sd"]).drop(OUTSIDE, errors="ignore")
