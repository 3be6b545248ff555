"""Measures of each trial, and of each person in each phase."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import entr

from aerogaze import gaze
from aerogaze.gaze.dwells import previous_area
from aerogaze.study.own.analysis import decode_states
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.own.timeline import NO_PHASE
from aerogaze.study.own.trials import matched_ends, trial_at
from aerogaze.study.perception import Recogniser

KEYS = ["person", "phase"]
FEWEST_FOR_ENTROPY, MOST_BLOCKS = 20, 8


def people_table(data: Measured, recogniser: Recogniser | None = None) -> pd.DataFrame:
    """Measure each person in each phase. These are the values that `comparisons` tests.

    Parameters
    ----------
    data
        A measured study.
    recogniser
        From `fit_states`. Each dwell's state is then kept as ``data.states``.

    Returns
    -------
    pandas.DataFrame
        A row for each `person` and `phase`, with any `group`, and a column for each measure.
        Entropy is taken over equal numbers of transitions, and occupancy over trials that are
        cut to equal lengths.
    """
    data.states = decode_states(data, recogniser) if recogniser else None
    table = by_phase(data, summarise(observations(data), KEYS)).reset_index()
    table.insert(1, "group", [data.groups.get(person, "") for person in table["person"]])
    return table.sort_values("person", kind="stable", ignore_index=True)


def trials_table(data: Measured) -> pd.DataFrame:
    """Measure each recording in each phase.

    Parameters
    ----------
    data
        A measured study. It has occupancy once `people_table` has been given a recogniser.

    Returns
    -------
    pandas.DataFrame
        A row for each `recording` and `phase`, with the people sheet's columns, the measures of
        `people_table`, and each area's `visits_` and `first_fixation_` (s from the trial's onset).
        Where a phase recurs in a recording, visits are summed and first fixations averaged.
    """
    keys = ["recording", "phase"]
    about = {"person": "first", "group": "first", "onset": "min", "session_time": "min"}
    parts = [data.trials.groupby(keys, sort=False).agg(about)]
    found = observations(data)
    parts.append(summarise(found, keys))
    if "dwells" in found:
        visits = found["dwells"].groupby([*keys, "area"]).size().unstack(fill_value=0)
        first = data.with_trials(data.fixations.drop_duplicates(["trial", "area"]))
        first["latency"] = first["onset"] - first["trial"].map(data.trials["onset"])
        parts.append(visits.reindex(parts[0].index, fill_value=0).add_prefix("visits_"))
        parts.append(first.pivot_table("latency", keys, "area").add_prefix("first_fixation_"))
    table = pd.concat(parts, axis=1).reset_index()
    covariates = data.covariates.reindex(table["recording"]).set_axis(table.index)
    taken = {name: f"{name} (people)" for name in covariates if name in table}
    leading = ["person", "recording", "phase", "group"]
    parts = [table[leading], covariates.rename(columns=taken), table.drop(columns=leading)]
    return pd.concat(parts, axis=1)


def by_phase(data: Measured, values: pd.DataFrame) -> pd.DataFrame:
    """The rows in the order in which phases first begin, so that every contrast runs one way."""
    named = list(data.sheets["phases"]["value"]) if "phases" in data.sheets else []
    order = pd.Index(dict.fromkeys([*named, NO_PHASE, "all"]))
    phases = values.index.get_level_values("phase")
    return values.iloc[order.get_indexer(phases).argsort(kind="stable")]


def observations(data: Measured) -> dict[str, pd.DataFrame]:
    """What `summarise` reads: any `dwells`, and any `windows` that lie within one trial."""
    found = {}
    if len(data.dwells):
        dwells = data.with_trials(data.dwells)
        dwells["before"] = previous_area(dwells)
        # A dwell that was cut at a phase's edge has its whole length where it began.
        whole = dwells["duration"].groupby((~dwells["continued"]).cumsum()).transform("sum")
        dwells["whole"] = whole.mask(dwells["continued"])
        if data.states is not None:
            matched = dwells["onset"] < dwells["trial"].map(matched_ends(data, data.trials))
            dwells["state"] = data.states.where(matched)
        found["dwells"] = dwells
    if len(data.windows):
        windows = data.windows[data.windows["tracked"] >= 0.5].rename(columns={"start": "onset"})
        first = trial_at(data.trials, windows["recording"], windows["onset"])
        last = trial_at(data.trials, windows["recording"], windows["end"] - 1e-3)
        found["windows"] = data.with_trials(windows.assign(trial=first)[first == last])
    if not found:
        raise Skip("there are neither dwells nor windows")
    return found


def summarise(found: Mapping[str, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    """Every measure of the `observations`, with a row for each value of the keys."""
    parts: list = []
    if "dwells" in found:
        dwells = found["dwells"]
        parts += [
            dwells.groupby(keys)["duration"].agg(dwells="size", seconds="sum"),
            gaze.dwell_shares(dwells, keys).add_prefix("share_"),
            dwells.groupby(keys)["whole"].mean().rename("mean_dwell"),
            dwells.pivot_table("whole", keys, "area").add_prefix("mean_dwell_"),
            *_matched_entropies(dwells.dropna(subset="before"), keys),
        ]
        if "state" in dwells:
            occupancy = gaze.dwell_shares(dwells.assign(area=dwells["state"]), keys)
            parts.append(occupancy.add_prefix("occupancy_"))
    if "windows" in found:
        parts.append(found["windows"].groupby(keys)[list(gaze.FEATURES)].mean())
    return pd.concat(parts, axis=1)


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
