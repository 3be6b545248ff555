"""Measures of each trial, and of each person in each phase."""

import numpy as np
import pandas as pd
from scipy.special import entr

from aerogaze import gaze
from aerogaze.study.own.analysing.design import KEYS, by_phase, equal_ends, lengths_differ
from aerogaze.study.own.analysing.states import decode_states
from aerogaze.study.own.analysing.windows import event_measures
from aerogaze.study.own.loading.measured import Measured
from aerogaze.study.own.loading.trials import trial_at
from aerogaze.study.perception import Recogniser

FEWEST_FOR_ENTROPY, MOST_BLOCKS = 20, 8
States = Recogniser | pd.Series | None


def people_table(data: Measured, recogniser: States = None) -> pd.DataFrame:
    """Measure each person in each phase. These are the values that `comparisons` tests.

    Parameters
    ----------
    data
        A measured study.
    recogniser
        From `fit_states`, or the dwells' states that it decoded. It adds each state's occupancy.

    Returns
    -------
    pandas.DataFrame
        A row for each `person` and `phase`, with any `group`, and a column for each measure. One
        that is not defined is blank. Entropy is taken over equal numbers of transitions; mean
        dwell, occupancy and the spread of fixations over trials that are cut to equal lengths.
    """
    table = by_phase(data, _summarise(data, recogniser, KEYS)).reset_index()
    table.insert(1, "group", [data.groups.get(person, "") for person in table["person"]])
    return table.sort_values("person", kind="stable", ignore_index=True)


def trials_table(data: Measured, recogniser: States = None) -> pd.DataFrame:
    """Measure each recording in each phase.

    Parameters
    ----------
    data
        A measured study.
    recogniser
        From `fit_states`, or the dwells' states that it decoded. It adds each state's occupancy.

    Returns
    -------
    pandas.DataFrame
        A row for each `recording` and `phase`, with the people sheet's columns, the measures of
        `people_table`, and each area's `visits_` and `first_fixation_` (s from the trial's onset).
        Where a phase recurs in a recording, visits are summed and first fixations averaged.
    """
    keys = ["recording", "phase"]
    about = {"person": "first", "group": "first", "onset": "min", "session_time": "min"}
    parts = [data.trials.groupby(keys, sort=False).agg(about), _summarise(data, recogniser, keys)]
    if len(data.dwells):
        visits = _by_area(data, data.dwells.assign(visit=1), "visit")
        first = data.fixations.drop_duplicates(["trial", "area"])
        first["latency"] = first["onset"] - first["trial"].map(data.trials["onset"])
        parts.append(_summed(data, visits, keys).add_prefix("visits_"))
        parts.append(first.pivot_table("latency", keys, "area").add_prefix("first_fixation_"))
    table = pd.concat(parts, axis=1).reset_index()
    covariates = data.covariates.reindex(table["recording"]).set_axis(table.index)
    taken = {name: f"{name} (people)" for name in covariates if name in table}
    leading = ["person", "recording", "phase", "group"]
    parts = [table[leading], covariates.rename(columns=taken), table.drop(columns=leading)]
    return pd.concat(parts, axis=1)


def _summarise(data: Measured, recogniser: States, keys: list[str]) -> pd.DataFrame:
    """Every measure, with a row for each value of the keys that has any."""
    # On a single area, a dwell would only be the trial's length.
    has_dwells = len(data.dwells) and data.dwells["area"].nunique() > 1
    parts: list = _dwell_measures(data, recogniser, keys) if has_dwells else []
    parts.append(_event_means(data, keys))
    if len(data.windows):
        windows = data.windows[data.windows["tracked"] >= 0.5]
        first = trial_at(data.trials, windows, "start")
        last = trial_at(data.trials, windows.assign(end=windows["end"] - 1e-3), "end")
        windows = windows.assign(phase=data.trials["phase"].to_numpy()[first])[first == last]
        others = [name for name in gaze.FEATURES if name not in parts[-1]]
        parts.append(windows.groupby(keys)[others].mean())
    return pd.concat(parts, axis=1).dropna(how="all").dropna(axis=1, how="all")


def _summed(data: Measured, by_trial: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return by_trial.groupby([data.trials[key] for key in keys]).sum(min_count=1)


def _event_means(data: Measured, keys: list[str]) -> pd.DataFrame:
    """The trials' `event_measures`, weighted by the trials' lengths."""
    trials = data.trials
    values = event_measures(data, trials)
    if lengths_differ(trials) and len(spread := values.filter(like="spread").columns):
        cut = event_measures(data, trials.assign(offset=equal_ends(trials)))
        values[spread] = cut.reindex(columns=spread)
    weights = values.notna().mul(trials["seconds"], axis=0)
    means = _summed(data, values * weights, keys) / _summed(data, weights, keys)
    if "fixation_interval" in means:
        means.insert(0, "fixation_rate", 1 / means.pop("fixation_interval"))
    return means


def _by_area(data: Measured, dwells: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each trial's sum on each area, blank where the area does not exist."""
    sums = dwells.groupby(["trial", "area"])[column].sum().unstack(fill_value=0)
    sums = sums.reindex(data.trials.index[data.trials["recording"].isin(dwells["recording"])])
    return sums.fillna(0).where(data.shown.reindex_like(sums).ne(False))


def _dwell_measures(data: Measured, recogniser: States, keys: list[str]) -> list:
    dwells = data.dwells
    time = _by_area(data, dwells, "duration")
    available = time.notna().mul(time.sum(axis=1), axis=0)
    shares = _summed(data, time, keys) / _summed(data, available, keys)

    # A dwell that was cut at a phase's edge has its whole length where it began.
    whole = dwells["duration"].groupby((~dwells["continued"]).cumsum()).transform("sum")
    matched = dwells.assign(whole=whole.mask(dwells["continued"]))
    matched["state"] = (
        decode_states(data, recogniser) if isinstance(recogniser, Recogniser) else recogniser
    )
    if lengths_differ(data.trials):
        matched = _over_equal_lengths(matched, data.trials)
    moves = dwells.assign(before=gaze.previous_area(dwells)).dropna(subset="before")
    parts = [
        dwells.groupby(keys)["duration"].agg(dwells="size", seconds="sum"),
        shares.add_prefix("share_"),
        matched.groupby(keys)["whole"].mean().rename("mean_dwell"),
        matched.pivot_table("whole", keys, "area").add_prefix("mean_dwell_"),
        *_matched_entropies(moves, keys),
    ]
    if recogniser is not None:
        occupancy = gaze.dwell_shares(matched.assign(area=matched["state"]), keys)
        parts.append(occupancy.add_prefix("occupancy_"))
    return parts


def _over_equal_lengths(dwells: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """A short trial's end cuts its last dwell, so the last moments of every trial are left out."""
    ends = equal_ends(trials)
    long_dwell = float(dwells["duration"].quantile(0.95))
    margin = ((ends - trials["onset"]) / 2).clip(upper=long_dwell)
    remaining = dwells["trial"].map(ends) - dwells["onset"]
    dwells = dwells.assign(whole=dwells["whole"].clip(upper=remaining))
    return dwells[remaining > dwells["trial"].map(margin)]


def _matched_entropies(moves: pd.DataFrame, keys: list[str]) -> list[pd.Series]:
    """Entropy rises with the number of transitions, so it is averaged over blocks of one size."""
    cells = list(moves.groupby(keys).indices.values())
    sizes = pd.Series(map(len, cells), dtype=int)
    usable = sizes[sizes >= max(FEWEST_FOR_ENTROPY, sizes.median() / 4)]
    if usable.empty:
        return []
    size = usable.min()
    rows = []
    for cell, length in zip(usable.index, usable, strict=True):
        count = min(int(np.ceil(length / size)), MOST_BLOCKS)
        for start in np.linspace(0, length - size, count).astype(int):
            rows.append(cells[cell][start : start + size])
    blocks = moves[[*keys, "before", "area"]].iloc[np.concatenate(rows)]
    blocks = blocks.assign(block=np.arange(len(rows)).repeat(size))

    def bits(*columns: str) -> pd.Series:
        shares = blocks.groupby([*keys, "block", *columns]).size() / size
        return entr(shares).groupby([*keys, "block"]).sum().groupby(keys).mean() / np.log(2)

    transition = bits("before", "area") - bits("before")
    return [bits("area").rename("stationary_entropy"), transition.rename("transition_entropy")]
