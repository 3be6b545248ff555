"""Dwells on areas, and what Gao et al. (2023, section 4) count over them.

A table of dwells has `area`, `onset`, `offset` and `duration` (s), in time order. Several
recordings can share one table, told apart by a `recording` column.
"""

import numpy as np
import pandas as pd
from scipy.special import entr

from aerogaze.gaze.areas import OUTSIDE
from aerogaze.gaze.runs import spread_runs
from aerogaze.recordings.recording import require_columns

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
    require_columns(events, ["area", "onset", "offset", "duration"], "See `assign_areas`.")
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
    times = [np.nan]
    onset = dwells["onset"].to_numpy()
    offset = dwells["offset"].to_numpy()
    rows_of = dwells.groupby("recording").indices
    for name, own in edges.dropna(subset="time").groupby("recording")["time"]:
        rows = rows_of.get(name, [])
        at = np.unique(own)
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
    """Give each dwell the area of the one before.

    Parameters
    ----------
    dwells
        From `find_dwells`.

    Returns
    -------
    pandas.Series
        Missing at the start of a recording, and after a hole of over 2 s.
    """
    return dwells["area"].shift().mask(_follows_break(dwells) | dwells.get("continued", False))


def dwell_shares(dwells: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    """Compute each area's share of the dwell time.

    Parameters
    ----------
    dwells
        With ``area`` and ``duration``.
    by
        The columns to group by, such as "person".

    Returns
    -------
    pandas.DataFrame
        A row for each group and a column for each area. Each row sums to 1.
    """
    time = dwells.pivot_table("duration", by, "area", "sum", fill_value=0, observed=True)
    return time.div(time.sum(axis=1), axis=0)


def transition_matrix(dwells: pd.DataFrame) -> pd.DataFrame:
    """Estimate the probability of the next area, given the present one.

    Parameters
    ----------
    dwells
        From `find_dwells`. No transition is counted between recordings or across a hole of over 2
        s.

    Returns
    -------
    pandas.DataFrame
        A row for each area left and a column for each entered. The row of an area that was never
        left is NaN.

    Examples
    --------
    >>> dwells = pd.DataFrame({"area": [*"ABAC"], "onset": range(4), "offset": range(1, 5)})
    >>> transition_matrix(dwells).loc["A"].tolist()
    [0.0, 0.5, 0.5]
    """
    areas = sorted(dwells["area"].unique())
    before = previous_area(dwells).to_numpy()
    after = dwells["area"].to_numpy()
    counts = pd.crosstab(before, after, rownames=["from"], colnames=["to"])
    counts = counts.reindex(index=areas, columns=areas, fill_value=0)
    return counts.div(counts.sum(axis=1), axis=0)


def entropies(dwells: pd.DataFrame) -> pd.Series:
    """Compute the stationary and the transition entropy of gaze (Krejtz et al. 2015).

    Parameters
    ----------
    dwells
        From `find_dwells`.

    Returns
    -------
    pandas.Series
        In bits: the ``stationary_entropy`` of the dwells' areas, and the ``transition_entropy`` of
        the next area given the present one.
    """

    def bits(rows: pd.Series | pd.DataFrame) -> float:
        shares = rows.value_counts(normalize=True).to_numpy()
        return entr(shares).sum() / np.log(2) if len(rows) else np.nan

    moves = pd.DataFrame({"before": previous_area(dwells), "area": dwells["area"]}).dropna()
    transition = bits(moves) - bits(moves["before"])
    return pd.Series({"stationary_entropy": bits(dwells["area"]), "transition_entropy": transition})


def non_dwell_times(dwells: pd.DataFrame) -> pd.Series:
    """Measure how long each dwell's area had gone unchecked.

    Parameters
    ----------
    dwells
        From `find_dwells`.

    Returns
    -------
    pandas.Series
        Seconds since the last dwell on the same area ended; NaN on a first visit.
    """
    left = dwells.groupby([unbroken_parts(dwells), "area"])["offset"].shift()
    return dwells["onset"] - (left.mask(dwells["continued"]) if "continued" in dwells else left)


def behavior_database(dwells: pd.DataFrame) -> pd.DataFrame:
    """Build Gao et al.'s Visual Behavior Database of non-dwell times.

    Parameters
    ----------
    dwells
        From `find_dwells`.

    Returns
    -------
    pandas.DataFrame
        For each area, the ``count``, ``mean`` and ``sd`` of its non-dwell times (s), and the
        ``limit`` of equation 21: the mean plus one SD. That is NaN with fewer than two returns.
    """
    times = (
        non_dwell_times(dwells).groupby(dwells["area"]).agg(count="count", mean="mean", sd="std")
    )
    return times.assign(limit=times["mean"] + times["sd"]).drop(OUTSIDE, errors="ignore")
