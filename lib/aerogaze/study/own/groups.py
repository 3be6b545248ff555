"""Each person's group, from the sheet of people or from a column of the files."""

import pandas as pd

from aerogaze.recordings import InputError
from aerogaze.recordings.log import EXCLUDED, ReadLog
from aerogaze.recordings.names import BLANKS, one_spelling
from aerogaze.study.own import timeline
from aerogaze.study.own.accounting import OF_EXCLUDED
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.sheets import Sheet


def match_people(data: Measured, sheet: Sheet | None) -> pd.DataFrame:
    """The rows of any sheet of people, each with the `recordings` that it names."""
    if sheet is None:
        return pd.DataFrame(columns=["excluded", "recordings"], dtype=bool)
    find, rows = timeline.finder(data.quality), sheet.rows
    found = [
        (find(*names) or find(*typed)) if any(typed) else set()
        for names, typed in rows[["names", "typed"]].to_numpy()
    ]
    return rows.assign(recordings=pd.Series(found, rows.index))


def from_sheet(data: Measured, rows: pd.DataFrame, log: ReadLog) -> int:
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
