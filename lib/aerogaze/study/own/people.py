"""Who is who, so that nobody is on both sides of a split or counted twice, and in which group."""

import re
from collections import defaultdict

import pandas as pd

from aerogaze.recordings import InputError
from aerogaze.recordings.log import EXCLUDED, ReadLog
from aerogaze.recordings.names import BLANKS, normalise, one_spelling
from aerogaze.study.own import timeline
from aerogaze.study.own.accounting import OF_EXCLUDED
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.sheets import Sheet

# What trackers call somebody whose name was never typed in.
DEFAULT_NAME = re.compile(
    r"(new ?)?(participant|subject|user|wearer|test|default|unknown|anonymous|none|n/?a|)[01]?"
)


def name_people(rows: pd.DataFrame) -> tuple[pd.Series, set[str], dict[str, str], list[str]]:
    """Each recording's person, the recordings with none, each person's individual, and notes.

    `rows` is indexed by recording. It has the `file`, the name `given` in the study file, whether
    that is `from_path`, and the name `exported`.
    """
    exported, notes = rows["exported"], []
    keys = set(exported.map(normalise)) - {""}
    if len(keys) == 1 and rows["file"].nunique() > 1 and DEFAULT_NAME.fullmatch(min(keys)):
        notes.append(f"The exports all say {exported.max()!r}, which is taken as nobody's name.")
        exported = exported.str[:0]
    typed = rows["given"].where(rows["given"] != "", exported)
    unnamed = set(rows.index[typed == ""])
    typed = typed.where(typed != "", rows["file"])
    person = typed.groupby(typed.map(normalise)).transform("first")
    for spellings in typed.groupby(person).unique():
        if len(spellings) > 1:
            notes.append(f"{list(spellings)} are taken as one person.")

    same = defaultdict(set, {name: {name} for name in person})
    inside = exported[rows["from_path"] & (exported != "")]
    for _, names in inside.groupby(inside.map(normalise)):
        joined = set().union(*(same[name] for name in person[names.index]))
        same.update(dict.fromkeys(joined, joined))
        if len(joined) > 1:
            notes.append(
                f"The exports of {sorted(joined)} all name {names.iloc[0]!r}, so they are held out "
                "together and count as one person. If they are not, name each in the study file."
            )
    return person, unnamed, {name: " + ".join(sorted(same[name])) for name in same}, notes


def match_people(data: Measured, sheet: Sheet | None) -> pd.DataFrame:
    """The rows of any sheet of people, each with the `recordings` that it names."""
    if sheet is None:
        return pd.DataFrame(columns=["excluded", "recordings"], dtype=bool)
    find = timeline.finder(data.quality)
    rows = sheet.rows
    found = [
        (find(*names) or find(*typed)) if any(typed) else set()
        for names, typed in rows[["names", "typed"]].to_numpy()
    ]
    return rows.assign(recordings=pd.Series(found, rows.index))


def groups_from_sheet(data: Measured, rows: pd.DataFrame, log: ReadLog) -> int:
    """Set the groups from `match_people`. Returns how many of the rows were used."""
    unread = rows["recordings"].map(len) == 0
    data.absent.update(names[0] or names[1] for names in rows.loc[unread, "names"])
    rows = log.leave_out(rows, unread, timeline.NOT_READ)
    rows = log.leave_out(rows, rows["excluded"], EXCLUDED)
    analysed = set(data.quality.index)
    rows = log.leave_out(rows, rows["recordings"].map(analysed.isdisjoint), OF_EXCLUDED)
    pairs = rows[["recordings", "covariates"]].to_numpy()
    covariates = {name: own for names, own in pairs for name in names}
    data.covariates = pd.DataFrame(covariates.values(), list(covariates)).apply(_as_numbers)
    if rows["value"].any():
        if data.covariates.empty:
            rows = log.leave_out(rows, rows["value"] == "", "no group")
        pairs = rows.loc[rows["value"] != "", ["recordings", "value"]].to_numpy()
        set_groups(data, [(name, group) for names, group in pairs for name in sorted(names)])
    return len(rows)


def _as_numbers(cells: pd.Series) -> pd.Series:
    """A column as numbers, if every filled cell is one. A comma may be the decimal mark."""
    filled = cells.mask(cells.isin(BLANKS))
    pointed = filled.astype(str).str.replace(r",(?!\d{3}$)", ".", regex=True)
    numbers = pd.to_numeric(pointed, errors="coerce")
    return numbers if numbers.count() == filled.count() else filled


def set_groups(data: Measured, pairs: list[tuple]) -> None:
    """Set the groups from pairs of a recording and its group."""
    rows = pd.DataFrame(pairs, columns=["recording", "group"])
    rows["person"] = rows["recording"].map(data.quality["person"])
    rows = data.by_individual(rows.dropna())
    for who, group in zip(rows["person"], one_spelling(rows["group"], "group"), strict=True):
        if data.groups.setdefault(who, group) != group:
            raise InputError(
                f"{who!r} is in the groups {data.groups[who]!r} and {group!r}. A person has one "
                "group. If it changes within a person, rename the column phase."
            )
    missing = set(data.by_individual(data.quality)["person"]) - data.groups.keys()
    if data.groups and missing:
        note = f"{sorted(missing)} have no group, and are left out where groups are compared."
        data.notes["groups"] = [note]
