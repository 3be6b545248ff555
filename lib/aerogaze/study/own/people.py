"""Who is who, so that nobody is on both sides of a split or counted twice."""

import re
from collections import defaultdict

import pandas as pd

from aerogaze.recordings.names import normalise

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
