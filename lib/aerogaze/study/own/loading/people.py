"""Who is who, so that nobody is on both sides of a split or counted twice, and in which group."""

import re
from collections.abc import Collection

import pandas as pd

from aerogaze.recordings import InputError
from aerogaze.recordings.log import EXCLUDED
from aerogaze.recordings.names import BLANKS, normalise, one_spelling
from aerogaze.study.own.loading.sheets import Sheet
from aerogaze.study.own.loading.study_file import Choices, suggest
from aerogaze.study.own.loading.timeline import OF_EXCLUDED, finder

# What trackers call somebody whose name was never typed in.
DEFAULT_NAME = re.compile(
    r"(new ?)?(participant|subject|user|wearer|test|default|unknown|anonymous|none|n/?a|)[01]?"
)
NOBODYS = "names nobody who was recorded"
BY_NAME = "The study file or the sheet of people excludes it by name."


def name_people(recordings: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The recordings with the `name` that each goes by, if it `is_named`, and its `person`; notes.

    `recordings` has the `file`, the name `given` in the study file, whether that is `from_path`,
    and the name `exported`. Names from paths are one person where their exports say so.
    """
    exported, notes = recordings["exported"], []
    keys = set(exported.map(normalise)) - {""}
    if len(keys) == 1 and recordings["file"].nunique() > 1 and DEFAULT_NAME.fullmatch(min(keys)):
        notes.append(f"The exports all say {exported.max()!r}, which is taken as nobody's name.")
        exported = exported.str[:0]
    stated = recordings["given"].where(recordings["given"] != "", exported)
    spelled = stated.where(stated != "", recordings["file"])
    name = spelled.groupby(spelled.map(normalise)).transform("first")
    for spellings in spelled.groupby(name).unique():
        if len(spellings) > 1:
            notes.append(f"{list(spellings)} are taken as one person.")

    same = {one: {one} for one in name}
    inside = exported[recordings["from_path"] & (exported != "")]
    for _, names in inside.groupby(inside.map(normalise)):
        joined = set().union(*(same[one] for one in name[names.index]))
        same.update(dict.fromkeys(joined, joined))
        if len(joined) > 1:
            notes.append(
                f"The exports of {sorted(joined)} all name {names.iloc[0]!r}, so they count as one "
                "person. If they are not, name each in the study file."
            )
    person = name.map(lambda one: " + ".join(sorted(same[one])))
    return recordings.assign(name=name, is_named=stated != "", person=person), notes


def match_people(sheet: Sheet, recordings: pd.DataFrame) -> Sheet:
    """The sheet of people, with the `recordings` that each row names."""
    find = finder(recordings)
    found = [
        (find(*names) or find(*written)) if any(written) else set()
        for names, written in sheet.rows[["names", "as_written"]].to_numpy()
    ]
    return sheet.assign(recordings=pd.Series(found, sheet.rows.index))


def exclusions(
    recordings: pd.DataFrame, choices: Choices, people: Sheet | None, failed: Collection[str]
) -> dict[str, str]:
    """Why each recording, or file that `failed`, is excluded."""
    named: set[str] = set()
    if people:
        named = named.union(*people.rows.loc[people.rows["excluded"], "recordings"])
    if choices.exclude:
        unread = pd.DataFrame({"name": "", "exported": "", "trial": ""}, list(failed))
        find = finder(pd.concat([recordings, unread]))
        for name in choices.exclude:
            # A person comes first: "3" is also a name of everybody's third trial.
            if not (fits := find(name, "") or find("", name)):
                known = [*recordings.index, *recordings["name"].unique()]
                raise InputError(f"choices.exclude: {name!r} fits nothing. {suggest(name, known)}")
            named |= fits
    reasons = dict.fromkeys(sorted(named), BY_NAME)
    for name, tracked, warnings in recordings[["tracked", "warnings"]].itertuples():
        if tracked < choices.least_tracked:
            reasons[name] = f"Only {tracked:.0%} of it is tracked."
        elif warnings and choices.exclude_doubtful:
            reasons[name] = warnings
    return reasons


def of_analysed(people: Sheet, analysed: pd.DataFrame) -> Sheet:
    """The rows of the matched sheet that say something about the analysed recordings."""
    people = people.without(people.rows["recordings"].map(len) == 0, NOBODYS)
    people = people.without(people.rows["excluded"], EXCLUDED)
    is_excluded = people.rows["recordings"].map(set(analysed.index).isdisjoint)
    people = people.without(is_excluded, OF_EXCLUDED)
    rows = people.rows
    is_blank = (rows["value"] == "") & (rows["covariates"].map(len) == 0)
    return people.without(is_blank & any(rows["value"]), "no group")


def covariates_of(people: Sheet | None) -> pd.DataFrame:
    """The sheet's other columns, by recording."""
    pairs = people.rows[["recordings", "covariates"]].to_numpy() if people else ()
    covariates = {name: own for names, own in pairs for name in names}
    return pd.DataFrame(covariates.values(), list(covariates)).apply(_as_numbers)


def _as_numbers(cells: pd.Series) -> pd.Series:
    """A column as numbers, if every filled cell is one. A comma may be the decimal mark."""
    filled = cells.mask(cells.isin(BLANKS))
    pointed = filled.astype(str).str.normalize("NFKC").str.replace(r",(?!\d{3}$)", ".", regex=True)
    numbers = pd.to_numeric(pointed, errors="coerce")
    return numbers if numbers.count() == filled.count() else filled


def groups_of(analysed: pd.DataFrame, people: Sheet | None) -> dict[str, str]:
    """Each person's group: from the sheet if it gives any, or else from the files."""
    stated = analysed["groups"].explode().dropna()
    if people and people.rows["value"].any():
        stated = people.rows.explode("recordings").set_index("recordings")["value"]
        stated = stated[(stated != "") & stated.index.isin(analysed.index)]
    groups: dict[str, str] = {}
    persons = analysed["person"].loc[stated.index]
    for person, group in zip(persons, one_spelling(stated, "group"), strict=True):
        if groups.setdefault(person, group) != group:
            raise InputError(
                f"{person!r} is in the groups {groups[person]!r} and {group!r}. A person has one "
                "group. If it changes within a person, rename the column phase."
            )
    return groups
