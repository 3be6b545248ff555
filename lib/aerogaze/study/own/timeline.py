"""Putting a sheet's rows and an export's markers on the clock of the recording that they name."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.recordings import InputError
from aerogaze.study.own.people import identity
from aerogaze.study.own.settings import stem, suggest

NO_PHASE = "no phase"
SAME_MOMENT_S = 0.002


def finder(recordings: pd.DataFrame) -> Callable[[str, str], set[str]]:
    """A function from a recording's and a person's name, or "", to the recordings that fit.

    `recordings` is indexed by name, and has a `person` and the name `exported`.
    """
    by_name, by_person, by_export = defaultdict(set), defaultdict(set), defaultdict(set)
    for name, person, exported in recordings[["person", "exported"]].itertuples():
        file, mark, trial = name.partition("#")
        shorter = (file, file.rpartition("/")[2], stem(file))
        endings = (trial, trial.rpartition("/")[2])
        for alias in (*shorter, *(start + mark + trial for start in shorter), *endings):
            by_name[identity(alias)].add(name)
        by_person[identity(person)].add(name)
        by_export[identity(exported)].add(name)
    by_name[""] = by_person[""] = set(recordings.index)

    def find(name: str, person: str) -> set[str]:
        named = {name} if name in by_name[""] else by_name[identity(name)]
        return named & (by_person[identity(person)] or by_export[identity(person)])

    return find


def match_recordings(
    rows: pd.DataFrame, recordings: pd.DataFrame, lenient: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The rows with the full name of their `recording`, and notes on those left out.

    A name that fits none is an error unless `lenient`, which is for when it may belong to a file
    that could not be read.
    """
    find, found, notes = finder(recordings), {}, []
    for line, name, person in rows[["recording", "person"]].drop_duplicates().itertuples():
        fits = find(name, person)
        whose = " of ".join(repr(text) for text in (name, person) if text) or "An unnamed row"
        if len(fits) > 1:
            raise InputError(
                f"Line {line}: {whose} fits {len(fits)} recordings. Say which in a column called "
                f"recording, such as {min(fits)!r}."
            )
        if fits:
            found[name, person] = min(fits)
        elif lenient:
            notes.append(f"The rows for {whose} fit no recording that was read, and are left out.")
        else:
            known = sorted(recordings.index if name else set(recordings["person"]))
            raise InputError(
                f"Line {line}: {whose} fits no recording. {suggest(name or person, known)}"
            )
    names = [found.get(pair) for pair in zip(rows["recording"], rows["person"], strict=True)]
    rows = rows.assign(recording=np.array(names, object))
    return rows.dropna(subset="recording").drop(columns="person"), notes


def align(
    rows: pd.DataFrame, clock: Mapping[str, Any], recordings: pd.DataFrame, markers: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """The rows in their recordings' seconds, by the `clock` in the study file; and notes."""
    whose, notes = rows["recording"], []
    start, ends = (whose.map(recordings[name]).astype(float) for name in ("clock_start", "ends"))
    shift = pd.Series(clock.get("offset", 0.0), rows.index)
    if "marker" in clock:
        first = marked(markers, clock["marker"]).groupby("recording")["onset"].min()
        sync = rows["sync"].groupby(whose).transform("first")
        if not whose.isin(first.index).all():
            raise InputError(
                f"{min(set(whose) - {*first.index})} has no marker {clock['marker']!r}."
            )
        if sync.isna().any() and sync.notna().any():
            raise InputError(f"Line {sync.isna().idxmax()}: its recording has no time under sync.")
        shift += whose.map(first) - sync.fillna(0)
    elif clock.get("clock") == "export":
        shift -= start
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
    rows = rows.assign(**moved).drop(columns="sync", errors="ignore")
    late = (rows["onset"] > ends) | (rows["onset"] < -ends)
    if late.sum() > len(rows) / 2:
        raise InputError(
            f"Line {late.idxmax()}: {rows['onset'][late].iloc[0]:g} s is after its recording's end "
            "or long before its start, like most. Give seconds from the first sample, or give the "
            "sheet a marker, an offset or a clock in the study file."
        )
    if late.any():
        notes.append(f"Lines {list(rows.index[late])[:12]} begin outside their recording.")
    return rows, notes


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
    found = markers[markers["text"].str.match(wanted, case=False)]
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
    return rows.drop(columns="text").assign(offset=np.nan)


def rows_from_looks(looks: pd.DataFrame) -> pd.DataFrame:
    """What a sheet of phases would say, from the `phase` of each fixation."""
    looks = looks.dropna(subset="phase")
    phase, whose = looks["phase"].astype(str), looks["recording"]
    named = phase.mask(phase == "")
    if not (named == named.groupby(whose).shift()).any():  # merged cells
        named = named.groupby(whose).ffill()
    named = named.fillna(NO_PHASE)
    begins = named != named.groupby(whose).shift()
    return looks.loc[begins, ["recording", "onset"]].assign(offset=np.nan, value=named)


def in_phases(dwells: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """The dwells, cut where a phase begins or ends, each with its phase as its `leg`."""
    edges = pd.DataFrame(
        {
            "recording": np.tile(spans["recording"], 2),
            "time": np.r_[spans["onset"], spans["offset"]],
        }
    )
    dwells = gaze.cut_dwells(dwells, edges)
    return dwells.assign(leg=value_during(dwells, spans).fillna(NO_PHASE))


def value_during(dwells: pd.DataFrame, spans: pd.DataFrame) -> pd.Series:
    """The `value` of the last span begun at each dwell's onset, unless its `offset` has passed."""
    values, times = np.full(len(dwells), None), dwells["onset"].to_numpy() + 1e-6
    rows_of = dwells.groupby("recording").indices
    for name, onset, offset, value in spans[["recording", "onset", "offset", "value"]].to_numpy():
        rows = np.asarray(rows_of.get(name, []), int)
        values[rows[(times[rows] >= onset) & ~(times[rows] >= offset)]] = value
    return pd.Series(values, dwells.index, dtype=object)
