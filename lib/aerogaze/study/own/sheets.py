"""Sheets typed by the experimenter: phases, forgetting, perception labels and spoken reports."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from aerogaze.recordings import InputError
from aerogaze.recordings.cells import PER_SECOND, TIME_UNITS, unit_named
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.tables import find_table
from aerogaze.study.own.settings import Study, stem, suggest
from aerogaze.study.perception import STATES

_UNIT = f"(time)?(in)?({'|'.join(TIME_UNITS.values())})?"
TIMES = {"onset": f"(onset|start|time){_UNIT}", "offset": f"(offset|end){_UNIT}"}
WHOSE = {"recording": "recording|file", "person": "(person|participant|subject)(id|name)?"}
VALUES = {"phases": "phase|leg", "perception": "label|perception|level", "reports": "task"}


def read_sheet(study: Study, kind: str) -> pd.DataFrame:
    """`recording`, `person`, `onset` and `offset` (s) and `value`, indexed by line."""
    path, value = study.sheets[kind], {"value": VALUES[kind]} if kind in VALUES else {}
    needs = ["recording or person", "onset", *(v.split("|")[0] for v in value.values())]
    with naming(path):
        table = find_table(
            texts_in(path),
            lambda t: t.has(TIMES["onset"], "|".join(WHOSE.values()), *value.values()),
            f"a sheet of {kind} needs the columns {needs}.",
        )
        rows = table.read(
            TIMES, WHOSE | value | {f"{t} typed": TIMES[t] for t in TIMES}, sheet=True
        )
        rows = rows.astype({column: str for column in rows if column not in TIMES})
        for time, pattern in TIMES.items():
            for name in table.find(pattern):
                rows[time] = rows[time] / PER_SECOND[unit_named(name, TIME_UNITS) or "s"]
        never = (rows["onset typed"].str.lower() == "none") & (kind == "forgetting")
        timeless = ~(rows["onset"].between(0, np.inf, "left") | never)
        _refuse(rows["onset typed"], timeless, "is no onset. Give seconds from the first sample.")
        backward = ~(rows["offset"] >= rows["onset"]) & (rows["offset typed"] != "")
        _refuse(rows["offset typed"], backward, "is no offset. Give seconds, after the onset.")
        if kind == "phases":
            _refuse(rows["value"], rows["value"] == "", "is no phase. Name it.")
            rows["value"] = _spelled_as(rows["value"], rows["value"].value_counts().index[::-1])
        elif value:
            rows["value"] = _spelled_as(
                rows["value"], STATES if kind == "perception" else study.tasks
            )
    return rows.drop(columns=[f"{time} typed" for time in TIMES])


def _refuse(cells: pd.Series, wrong: pd.Series, advice: str) -> None:
    if wrong.any():
        raise InputError(f"Line {wrong.idxmax()}: {cells[wrong].iloc[0]!r} {advice}")


def _spelled_as(cells: pd.Series, choices: Collection[str]) -> pd.Series:
    """Each cell as the choice that it equals, letter case and a full stop aside. The last wins."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFKC", text).casefold().rstrip(".")

    spelled = cells.map(plain).map({plain(choice): choice for choice in choices})
    for cell in cells[spelled.isna()]:
        _refuse(cells, spelled.isna(), f"is not known. {suggest(cell, choices)}")
    return spelled


def match_recordings(
    rows: pd.DataFrame, recordings: pd.DataFrame, lenient: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The rows with the full name of their `recording`, and notes on those left out.

    `recordings` is indexed by name, and has `person` and `minutes`. A name that fits none is an
    error unless `lenient`, which is for when it may belong to a file that could not be read.
    """
    by_name, by_person = defaultdict(set), defaultdict(set)
    for name, person in zip(recordings.index, recordings["person"], strict=True):
        file, mark, trial = name.partition("#")
        shorter = (file, file.rpartition("/")[2], stem(file))
        for alias in (*shorter, *(start + mark + trial for start in shorter), trial):
            by_name[alias.casefold()].add(name)
        by_person[person.casefold()].add(name)
    everything = by_name[""] = by_person[""] = set(recordings.index)
    found, notes = {}, []
    for line, name, person in rows[["recording", "person"]].drop_duplicates().itertuples():
        fits = by_name.get(name.casefold(), set()) & by_person.get(person.casefold(), set())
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
            known = sorted(everything if name else set(recordings["person"]))
            raise InputError(
                f"Line {line}: {whose} fits no recording. {suggest(name or person, known)}"
            )
    names = [found.get(pair) for pair in zip(rows["recording"], rows["person"], strict=True)]
    rows = (
        rows.assign(recording=np.array(names, object))
        .dropna(subset="recording")
        .drop(columns="person")
    )
    late = rows["onset"] > 60 * rows["recording"].map(recordings["minutes"])
    if late.sum() > len(rows) / 2:
        advice = "is after its recording's end, like most. Give seconds from the first sample."
        _refuse(rows["onset"].map("{:g}".format), late, advice)
    if late.any():
        notes.append(f"Lines {list(rows.index[late])[:12]} begin after their recording ends.")
    return rows.sort_values("onset", kind="stable"), notes


def value_during(dwells: pd.DataFrame, spans: pd.DataFrame) -> pd.Series:
    """The `value` of the last span begun at each dwell's onset, unless its `offset` has passed."""
    values = pd.Series(None, dwells.index, dtype=object)
    rows_of = dwells.groupby("recording").groups
    for name, onset, offset, value in spans[["recording", "onset", "offset", "value"]].to_numpy():
        own = dwells["onset"][rows_of.get(name, [])]
        values[own.index[(own >= onset) & ~(own >= offset)]] = value
    return values
