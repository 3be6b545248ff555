"""Finding the recording that a sheet's row names, and putting the row on its clock."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings import InputError
from aerogaze.recordings.names import normalise
from aerogaze.study.own.loading.sheets import Sheet
from aerogaze.study.own.loading.study_file import stem, suggest

OF_EXCLUDED = "of an excluded recording"
NOT_READ = "names no recording that was read"
SAME_MOMENT_S = 0.002
STALEST_S = 10  # a probe with no sequence or dwell this shortly before it is left out


def finder(recordings: pd.DataFrame) -> Callable[..., set[str]]:
    """A function from a person's, a recording's and a trial's name, or "", to those that fit.

    `recordings` has each one's person by `name`, the name `exported`, and a `trial`.
    """
    by_name = defaultdict(set)
    by_person = defaultdict(set)
    by_export = defaultdict(set)
    for name, person, exported in recordings[["name", "exported"]].itertuples():
        file, mark, labels = name.partition("#")
        # Its labels may begin with its person, which is no name for a recording.
        rest = labels.removeprefix(f"{exported}/")
        files = (file, file.rpartition("/")[2], stem(file))
        in_full = (start + mark + end for start in files for end in (labels, rest))
        for alias in {*files, *in_full, labels, *rest.split("/")}:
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


def match_recordings(sheet: Sheet, recordings: pd.DataFrame, excused: Callable) -> Sheet:
    """The sheet with each row's `recording`. Only an `excused` person's row may fit none."""
    find = finder(recordings)
    found = []
    notes = {}
    above = ""
    about = sheet.rows[["names", "as_written", "phase", "excluded"]]
    for line, names, written, phase, excluded in about.itertuples():
        person, name, trial = names
        fits = find(*names)
        # Rows may name people and recordings in turn. Then a blank does not repeat the row above.
        if not fits and (written[1] or person != above):
            fits = find(written[0], written[1], trial)
        if len(fits) > 1:  # each phase may number its own trials
            fits = {fit for fit in fits if _has_phase(recordings["phases"][fit], phase)} or fits
        above = person
        whose = " of ".join(repr(text) for text in names[::-1] if text) or "An unnamed row"
        if len(fits) > 1:
            raise InputError(
                f"Line {line}: {whose} fits {len(fits)} recordings. Say which in a column called "
                f"recording, such as {min(fits)!r}."
            )
        if not (fits or excluded or excused(person)):
            by_person = not (name or find(person, ""))
            known = sorted(set(recordings["name"]) if by_person else recordings.index)
            raise InputError(
                f"Line {line}: {whose} fits no recording. {suggest(name or person, known)}"
            )
        if not fits:
            notes[whose] = f"{whose} fits no recording that was read."
        found.append(min(fits, default=None))
    sheet = sheet.assign(recording=np.array(found, object)).noting(*notes.values())
    return sheet.without(sheet.rows["recording"].isna(), NOT_READ)


def _has_phase(changes: tuple, phase: str) -> bool:
    return normalise(phase, "phase") in {normalise(name, "phase") for _, name in changes if name}


def align(
    sheet: Sheet, clock: Mapping[str, Any], recordings: pd.DataFrame, markers: pd.DataFrame
) -> Sheet:
    """The sheet in its recordings' seconds, by the `clock` in the study file."""
    if "marker" in clock:
        first = marked(markers, clock["marker"]).groupby("recording")["onset"].min()
        unmarked = ~sheet.rows["recording"].isin(first.index)
        sheet = sheet.without(unmarked, f"its recording has no marker {clock['marker']!r}")
    rows = sheet.rows
    whose = rows["recording"]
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
        sheet = sheet.noting("Its times lie before the first fixations, so they count from those.")
        shift += begins
    elif not clock and start.min() > 1 and (rows["onset"] - start).between(-1, ends).all():
        if _on_markers(rows.assign(onset=rows["onset"] - start), markers):
            sheet = sheet.noting("Its times are those of markers on the export's clock.")
            shift -= start
        else:
            sheet = sheet.noting(
                f"Its times count from the first sample, which is at {start.iloc[0]:g} s on the "
                'export\'s clock. If they are on that clock, give the sheet clock = "export".'
            )
    onset = (rows["onset"] + shift).round(9)
    # A probe may follow the end of its recording.
    late = (onset > ends + STALEST_S) | (onset.groupby(whose).transform("max") < begins - length)
    if late.mean() > 0.5:
        raise InputError(
            f"Line {late.idxmax()}: {onset[late].iloc[0]:g} s is after its recording's end "
            "or long before its start, like most. Give seconds from the first sample, or give the "
            "sheet a marker, an offset or a clock in the study file."
        )
    return sheet.assign(onset=onset, offset=(rows["offset"] + shift).round(9))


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
