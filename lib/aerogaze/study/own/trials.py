"""The table of trials. A trial is a recording, or one unbroken phase of it."""

import numpy as np
import pandas as pd

from aerogaze.study.own.measured import Measured
from aerogaze.study.own.timeline import NO_PHASE, value_during

SHORTEST_TRIAL_S = 5.0  # a phase of shorter trials sets no length for the other phases
LEAST_FILLED = 0.8  # of a stretch or window, by a trial that is shorter than one
UNEQUAL_LENGTHS = 1.05  # the ratio of two mean lengths


def find_trials(data: Measured, recordings: pd.DataFrame) -> pd.DataFrame:
    """Cut the recordings, which have `begins` and `ends`, wherever a phase begins or ends."""
    edges = [recordings["begins"], recordings["ends"]]
    if "phases" in data.sheets:
        phases = data.sheets["phases"].set_index("recording")
        edges += [phases["onset"], phases["offset"].dropna()]
    trials = pd.concat(edges).astype(float).rename_axis("recording").reset_index(name="onset")
    limits = recordings.loc[trials["recording"]].reset_index()
    trials["onset"] = trials["onset"].clip(limits["begins"], limits["ends"])
    trials["order"] = recordings.index.get_indexer(pd.Index(trials["recording"]))
    trials = trials.drop_duplicates().sort_values(["order", "onset"]).drop(columns="order")
    trials["offset"] = trials.groupby("recording")["onset"].shift(-1)
    trials = trials.dropna().reset_index(drop=True).rename_axis("trial")
    trials["seconds"] = trials["offset"] - trials["onset"]
    trials["phase"] = "all"
    if "phases" in data.sheets:
        trials["phase"] = value_during(trials, data.sheets["phases"]).fillna(NO_PHASE)
    recordings = data.by_individual(recordings)
    starts = pd.concat(_session_starts(own) for _, own in recordings.groupby("person"))
    trials["person"] = trials["recording"].map(recordings["person"])
    trials["group"] = [data.groups.get(person, "") for person in trials["person"]]
    trials["session_time"] = trials["onset"] + trials["recording"].map(starts)
    return trials


def _session_starts(own: pd.DataFrame) -> pd.Series:
    """What to add to each recording's times to lay one person's end to end, or NaN.

    Their order is that of their clock, or else of their trial numbers, or else of their one file.
    """
    own = own.assign(
        first=own["clock_start"] + own["begins"],
        last=own["clock_start"] + own["ends"],
        number=pd.to_numeric(own["trial"], errors="coerce"),
    )
    by_clock = own.sort_values("first")
    if not (by_clock["first"] < by_clock["last"].shift()).any():
        own = by_clock
    elif own["number"].nunique() == len(own):
        own = own.sort_values("number")
    elif len({name.partition("#")[0] for name in own.index}) > 1:
        return pd.Series(np.nan, own.index)
    return (own["ends"] - own["begins"]).cumsum() - own["ends"]


def trial_at(trials: pd.DataFrame, recording: pd.Series, time: pd.Series) -> np.ndarray:
    """The number of the trial that holds each time."""
    numbers = np.zeros(len(time), int)
    trials_of = trials.groupby("recording").indices
    onsets = trials["onset"].to_numpy()
    times = time.to_numpy(float) + 1e-6
    for name, rows in recording.groupby(recording).indices.items():
        own = trials_of[name]
        numbers[rows] = own[(np.searchsorted(onsets[own], times[rows], "right") - 1).clip(0)]
    return numbers


def in_a_phase(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that are compared."""
    return table[table["phase"] != NO_PHASE]


def compared_groups(data: Measured) -> dict[str, str]:
    """Each person's group. With no groups, a phase that is a person's only one serves as such."""
    phases = in_a_phase(data.trials).drop_duplicates(["person", "phase"])
    if data.groups or phases["person"].duplicated().any() or phases["phase"].nunique() < 2:
        return data.groups
    return dict(zip(phases["person"], phases["phase"], strict=True))


def _lengths(trials: pd.DataFrame) -> list[pd.Series]:
    """The trials' lengths in each group and phase, without phases that are only a moment long."""
    cells = [own for _, own in in_a_phase(trials).groupby(["group", "phase"])["seconds"]]
    lasting = [own for own in cells if own.median() >= SHORTEST_TRIAL_S]
    return lasting or cells or [trials["seconds"]]


def fitting_seconds(trials: pd.DataFrame, longest: float) -> float:
    """The time that nine in ten trials of every group and phase last, up to `longest`."""
    return min([longest, *(own.quantile(0.1, "higher") for own in _lengths(trials))])


def matched_ends(data: Measured, trials: pd.DataFrame) -> pd.Series:
    """Where to end each of these trials, so that every group and phase has the same lengths."""
    cells = _lengths(trials)
    means = [own.mean() for own in cells]
    if max(means) < UNEQUAL_LENGTHS * min(means):
        return trials["offset"]
    lengths = trials.groupby(["group", "phase"])["seconds"]
    rank = (lengths.rank() - 0.5) / lengths.transform("size")
    shortest = np.min([np.quantile(own, rank) for own in cells], axis=0)
    kept = trials["seconds"].clip(upper=shortest)
    # The end of a short trial cuts off its last dwell, so the last moments of all are left out.
    long_dwell = float(data.dwells["duration"].quantile(0.95)) if len(data.dwells) else 0
    return trials["onset"] + (kept - long_dwell).clip(lower=kept / 2)
