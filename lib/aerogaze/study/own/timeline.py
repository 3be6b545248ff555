"""Putting a sheet's rows and an export's markers on the clock of the recording that they name."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.recordings import InputError
from aerogaze.recordings.log import ReadLog
from aerogaze.recordings.names import normalise
from aerogaze.study.own.settings import stem, suggest

NO_PHASE = "no phase"
NOT_READ = "names no recording that was read"
SAME_MOMENT_S = 0.002
STALEST_S = 10  # a probe with no sequence or dwell this shortly before it is left out


def finder(recordings: pd.DataFrame) -> Callable[..., set[str]]:
    """A function from a person's, a recording's and a trial's name, or "", to those that fit.

    `recordings` is indexed by name, and has a `person`, the name `exported`, and a `trial`.
    """
    by_name = defaultdict(set)
    by_person = defaultdict(set)
    by_export = defaultdict(set)
    for name, person, exported in recordings[["person", "exported"]].itertuples():
        file, mark, labels = name.partition("#")
        # Its labels may begin with its person, which is no name for a recording.
        parts = labels.removeprefix(f"{exported}/").split("/")
        shorter = (file, file.rpartition("/")[2], stem(file))
        endings = (labels, *parts)
        for alias in (*shorter, *(start + mark + labels for start in shorter), *endings):
            by_name[normalise(alias)].add(name)
        by_person[normalise(person)].add(name)
        by_export[normalise(exported)].add(name)
    by_name[""] = by_person[""] = set(recordings.index)
    trials = recordings["trial"].map(normalise).to_dict()

    def find(person: str, name: str, trial: str = "") -> set[str]:
        named = {name} if name in by_name[""] else by_name[normalise(name)]
        fits = named & (by_person[normalise(person)] or by_export[normalise(person)])
        if not trial or "#" in name:
            return fits
        # A recording that is not cut into trials holds them all.
        return {fit for fit in fits if trials[fit] in ("", normalise(trial))}

    return find


def match_recordings(
    rows: pd.DataFrame, recordings: pd.DataFrame, log: ReadLog, lenient: bool, excused: list[str]
) -> pd.DataFrame:
    """The rows with the full name of their `recording`.

    A name that fits none is an error, unless its person is `excused`, or `lenient` is set because
    it may belong to a file that could not be read.
    """
    find = finder(recordings)
    found = []
    above = ""
    for line, names, typed, excluded in rows[["names", "typed", "excluded"]].itertuples():
        person, name, trial = names
        fits = find(*names)
        # Rows may name people and recordings in turn. Then a blank does not repeat the row above.
        if not fits and (typed[1] or person != above):
            fits = find(typed[0], typed[1], trial)
        above = person
        whose = " of ".join(repr(text) for text in names[::-1] if text) or "An unnamed row"
        if len(fits) > 1:
            raise InputError(
                f"Line {line}: {whose} fits {len(fits)} recordings. Say which in a column called "
                f"recording, such as {min(fits)!r}."
            )
        if not (fits or lenient or excluded or normalise(person) in map(normalise, excused)):
            by_person = not (name or find(person, ""))
            known = sorted(set(recordings["person"]) if by_person else recordings.index)
            raise InputError(
                f"Line {line}: {whose} fits no recording. {suggest(name or person, known)}"
            )
        note = f"{whose} fits no recording that was read."
        if not fits and note not in log.notes:
            log.notes.append(note)
        found.append(min(fits, default=None))
    rows = rows.assign(recording=np.array(found, object)).drop(columns=["names", "typed"])
    return log.leave_out(rows, rows["recording"].isna(), NOT_READ)


def align(
    rows: pd.DataFrame,
    clock: Mapping[str, Any],
    recordings: pd.DataFrame,
    markers: pd.DataFrame,
    log: ReadLog,
) -> pd.DataFrame:
    """The rows in their recordings' seconds, by the `clock` in the study file."""
    if "marker" in clock:
        first = marked(markers, clock["marker"]).groupby("recording")["onset"].min()
        unmarked = ~rows["recording"].isin(first.index)
        rows = log.leave_out(rows, unmarked, f"its recording has no marker {clock['marker']!r}")
    whose, notes = rows["recording"], log.notes
    start, begins, ends = (
        whose.map(recordings[name]).astype(float) for name in ("clock_start", "begins", "ends")
    )
    length = ends - begins
    early = rows["onset"] < begins - STALEST_S
    shift = pd.Series(clock.get("offset", 0.0), rows.index)
    if "marker" in clock:
        sync = rows["sync"].groupby(whose).transform("first")
        if sync.isna().any() and sync.notna().any():
            raise InputError(f"Line {sync.isna().idxmax()}: its recording has no time under sync.")
        shift += whose.map(first) - sync.fillna(0)
    elif clock.get("clock") == "export":
        shift -= start
    elif early.mean() > 0.5 and not ((rows["onset"] < 0) | (rows["onset"] > length)).any():
        notes.append("Its times lie before the first fixations, so they are counted from those.")
        shift += begins
    elif (
        not clock
        and len(rows)
        and (rows["onset"] - start).between(-1, ends).all()
        and start.min() > 1
    ):
        if _on_markers(rows.assign(onset=rows["onset"] - start), markers):
            notes.append("Its times are those of markers on the export's clock, and are read so.")
            shift -= start
        else:
            notes.append(
                f"Its times count from the first sample, which is at {start.iloc[0]:g} s on the "
                'export\'s clock. If they are on that clock, give the sheet clock = "export".'
            )
    moved = {time: (rows[time] + shift).round(9) for time in ("onset", "offset")}
    rows = rows.assign(**moved).drop(columns="sync")
    last = rows["onset"].groupby(whose).transform("max")
    # A probe may follow the end of its recording.
    late = (rows["onset"] > ends + STALEST_S) | (last < begins - length)
    if late.sum() > len(rows) / 2:
        raise InputError(
            f"Line {late.idxmax()}: {rows['onset'][late].iloc[0]:g} s is after its recording's end "
            "or long before its start, like most. Give seconds from the first sample, or give the "
            "sheet a marker, an offset or a clock in the study file."
        )
    return rows


def _on_markers(rows: pd.DataFrame, markers: pd.DataFrame) -> bool:
    times = markers.groupby("recording")["onset"].agg(list)
    gaps = (
        np.abs(np.array(times.get(name, [np.inf])) - onset).min()
        for name, onset in zip(rows["recording"], rows["onset"], strict=True)
    )
    return all(gap < SAME_MOMENT_S for gap in gaps)


def marked(markers: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """The markers whose text begins with these words, in which * stands for anything."""
    wanted = ".*".join(map(re.escape, pattern.split("*"))) + r"(\s|$)"
    fits = [markers[column].str.match(wanted, case=False) for column in ("text", "as_logged")]
    found = markers[fits[0] | fits[1]]
    if found.empty:
        known = list(markers["text"].unique())
        advice = suggest(pattern, known) if known else "These exports have none."
        raise InputError(f"No recording has the marker {pattern!r}. {advice}")
    return found


def rows_from_markers(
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


def in_phases(dwells: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """The dwells, cut where a phase begins or ends, each with its `phase`."""
    edges = pd.DataFrame(
        {
            "recording": np.tile(spans["recording"], 2),
            "time": np.r_[spans["onset"], spans["offset"]],
        }
    )
    dwells = gaze.cut_dwells(dwells, edges)
    return dwells.assign(phase=value_during(dwells, spans).fillna(NO_PHASE))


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
