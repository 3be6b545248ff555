"""The table of trials. A trial is a recording, or one unbroken phase of it."""

import numpy as np
import pandas as pd

from aerogaze.study.own.loading.measured import NO_PHASE, ONLY_PHASE

LONGEST_SACCADE_S = 0.1  # a gap between events that outlasts the usual one by more is loss


def find_trials(
    recordings: pd.DataFrame, phases: pd.DataFrame | None, events: pd.DataFrame
) -> pd.DataFrame:
    """Cut the recordings, which have `begins` and `ends`, wherever a phase begins or ends."""
    edges = [recordings["begins"], recordings["ends"]]
    if phases is not None:
        spans = phases.set_index("recording")
        edges += [spans["onset"], spans["offset"].dropna()]
    trials = pd.concat(edges).astype(float).rename_axis("recording").reset_index(name="onset")
    limits = recordings.loc[trials["recording"], ["begins", "ends"]].reset_index()
    trials["onset"] = trials["onset"].clip(limits["begins"], limits["ends"])
    trials["order"] = recordings.index.get_indexer(pd.Index(trials["recording"]))
    trials = trials.drop_duplicates().sort_values(["order", "onset"]).drop(columns="order")
    trials["offset"] = trials.groupby("recording")["onset"].shift(-1)
    trials = trials.dropna().reset_index(drop=True).rename_axis("trial")
    trials["seconds"] = trials["offset"] - trials["onset"]
    trials["phase"] = (
        ONLY_PHASE if phases is None else value_during(trials, phases).fillna(NO_PHASE)
    )
    trials["session_time"] = trials["onset"] + trials["recording"].map(_session_starts(recordings))
    trials["lost"] = (_lost_seconds(events, trials) / trials["seconds"]).fillna(0).clip(upper=1)
    return trials.join(recordings[["person", "group"]], on="recording")


def _session_starts(recordings: pd.DataFrame) -> pd.Series:
    """What to add to each recording's times to lay its person's end to end, or NaN.

    Their order is that of their clock, or else of their trial numbers, or else unknown.
    """
    person = recordings["person"]
    first = (recordings["clock_start"] + recordings["begins"]).sort_values()
    last = (recordings["clock_start"] + recordings["ends"])[first.index]
    overlaps = (first < last.groupby(person).shift()).groupby(person).transform("any")
    number = pd.to_numeric(recordings["trial"], errors="coerce")
    by_person = number.groupby(person)
    numbered = number.where(by_person.transform("nunique") == by_person.transform("size"))
    in_order = first.mask(overlaps, numbered).dropna().sort_values().index
    lengths = (recordings["ends"] - recordings["begins"])[in_order]
    return lengths.groupby(person).cumsum() - recordings["ends"]


def _lost_seconds(events: pd.DataFrame, trials: pd.DataFrame) -> pd.Series:
    """Each trial's time in long gaps between its events. A blink is an event, and so no loss."""
    trial = trial_at(trials, events, "onset")
    gaps = events["onset"] - events["offset"].groupby(trial).cummax().groupby(trial).shift()
    between_fixations = gaps.mask(events["kind"].eq("blink") | events["kind"].shift().eq("blink"))
    usual = between_fixations.groupby(events["recording"]).transform("quantile", 0.25)
    return gaps.where(gaps > usual + LONGEST_SACCADE_S, 0).groupby(trial).sum()


def moments(trials: pd.DataFrame, table: pd.DataFrame, column: str) -> np.ndarray:
    """A column of times as keys that sort as the trials do: by recording, and then by time.

    NumPy orders complex numbers by their real part first, so one search serves every recording.
    """
    recording = pd.Index(trials["recording"].unique()).get_indexer(pd.Index(table["recording"]))
    return recording + 1j * table[column].to_numpy(float).round(6)


def trial_at(trials: pd.DataFrame, table: pd.DataFrame, column: str) -> np.ndarray:
    """The number of the trial that holds each time, or of its recording's nearest."""
    starts = moments(trials, trials, "onset")
    times = moments(trials, table, column)
    first = np.searchsorted(starts.real, times.real)
    return np.maximum(np.searchsorted(starts, times, "right") - 1, first)


def with_trials(table: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """The table with the `trial` and the `phase` in which each row begins."""
    trial = trial_at(trials, table, "onset")
    return table.assign(phase=trials["phase"].to_numpy()[trial], trial=trial)


def closed(spans: pd.DataFrame) -> pd.DataFrame:
    """The spans in order of time. One with no `offset` ends where its recording's next begins."""
    spans = spans.sort_values("onset", kind="stable")
    following = spans.groupby("recording")["onset"].shift(-1).to_numpy()
    return spans.assign(offset=spans["offset"].where(spans["offset"].notna(), following))


def value_during(dwells: pd.DataFrame, spans: pd.DataFrame) -> pd.Series:
    """The `value` of the last span begun at each dwell's onset, unless its `offset` has passed."""
    values = np.full(len(dwells), None)
    times = dwells["onset"].to_numpy() + 1e-6
    rows_of = dwells.groupby("recording").indices
    spans = closed(spans)
    for name, onset, offset, value in spans[["recording", "onset", "offset", "value"]].to_numpy():
        rows = np.asarray(rows_of.get(name, []), int)
        values[rows[(times[rows] >= onset) & ~(times[rows] >= offset)]] = value
    return pd.Series(values, dwells.index, dtype=object)
