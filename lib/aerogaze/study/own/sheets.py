"""Sheets typed by the experimenter. Each column is used, refused, or listed as unused."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from aerogaze.recordings import InputError
from aerogaze.recordings.cells import NO, YES, folded, key
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.spans import SPANS, UNIT, in_seconds
from aerogaze.recordings.tables import Table, find_table
from aerogaze.study.own.settings import Study, suggest
from aerogaze.study.perception import STATES

TIMES = SPANS | {"onset": f"{SPANS['onset']}|time(stamp)?{UNIT}", "sync": f"sync{UNIT}"}
WHOSE = {"recording": "recording|file", "person": "(person|participant|subject)(id|name)?"}
VALUES = {
    "phases": "phase|leg|condition",
    "perception": "label|perception|level",
    "reports": "task",
    "people": "group",
}
RIGHT, WRONG = (
    "correct|right|hit|remembered|pass",
    "wrong|incorrect|error|miss(ed)?|forgot(ten)?|fail",
)
# The names that a column of outcomes may have, and the cells that mean right and wrong in it.
OUTCOMES = {
    f"(is|was)?({RIGHT}|accuracy)": (f"1|{YES}|{RIGHT}", f"0|{NO}|{WRONG}"),
    f"(is|was)?({WRONG}|forgetting)": (f"0|{NO}|{RIGHT}", f"1|{YES}|{WRONG}"),
    "answer|response|result|outcome": (RIGHT, WRONG),
}
SPANNING = ("phases", "perception")  # the sheets whose rows may have an end
REMARKS = "comments?|notes?|remarks?"


def read_sheet(study: Study, kind: str) -> tuple[pd.DataFrame, list[str]]:
    """`recording`, `person`, `onset` and `offset` (s), and `value` or `correct`; and notes.

    The rows are indexed by line. A sheet of people has no times.
    """
    path, value = study.sheets[kind], {"value": VALUES[kind]} if kind in VALUES else {}
    times = TIMES if kind in SPANNING else TIMES | {"offset": "", "duration": ""}
    times = {} if kind == "people" else times
    needs = {"recording or person": "|".join(WHOSE.values())}
    needs |= {"onset": times["onset"]} if times else {}
    needs |= {pattern.split("|")[0]: pattern for pattern in value.values()}
    with naming(path):
        table = find_table(
            texts_in(path),
            lambda t: t.has(*needs.values()),
            f"a sheet of {kind} needs the columns {list(needs)}.",
        )
        value = {role: table.first_of(*names.split("|")) for role, names in value.items()}
        times = {
            role: table.first_of(f"(?!begin|from|to|length)({names})", names)
            for role, names in times.items()
        }
        roles = WHOSE | value | times
        spare = list(dict.fromkeys(table.other_than(*roles.values())))
        single = [name for name in spare if len(table.find(re.escape(key(name)))) == 1]
        others = {f"column {name}": re.escape(key(name)) for name in single}
        typed = table.read({}, roles | others, sheet=True).astype(str)
        extra = typed[list(others)].set_axis(single, axis=1)
        rows = _filled_down(typed[[*WHOSE, *value]])
        if times:
            rows = rows.join(_times(table, typed, times, kind, study.clocks.get(kind, {})))
        if kind in ("probes", "forgetting") and (outcomes := _outcomes(extra, rows, kind)):
            rows["correct"] = outcomes[1]
            spare.remove(outcomes[0])
        elif times:
            _refuse_meaningful(extra, kind, has_ends=rows["offset"].count() > 0)
        if kind in ("phases", "people"):
            _refuse(rows["value"], rows["value"] == "", f"is no {list(needs)[-1]}. Name it.")
            rows["value"] = one_spelling(rows["value"])
        elif value:
            choices = STATES if kind == "perception" else study.tasks
            rows["value"] = _spelled_as(rows["value"], choices)
    return rows, [*table.notes, *[f"These columns are not used: {spare}."] * bool(spare)]


def _filled_down(rows: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet's merged cells leave a name on its first row only."""
    named = rows.mask(rows == "")
    person = named["person"].ffill().fillna("")
    person = person.mask(named["recording"].notna() & named["person"].isna(), "")
    block = (
        named["person"].notna() & (named["person"] != named["person"].ffill().shift())
    ).cumsum()
    return rows.assign(
        person=person, recording=named["recording"].groupby(block).ffill().fillna("")
    )


def _times(
    table: Table, typed: pd.DataFrame, patterns: dict, kind: str, clock: dict
) -> pd.DataFrame:
    times = in_seconds(table, typed, patterns)
    never = (typed["onset"].str.lower() == "none") & (kind == "forgetting")
    timeless = times["onset"].isna() & ~never
    _refuse(typed["onset"], timeless, "is no onset. Give seconds from the first sample.")
    for role in ("offset", "duration"):
        if typed[role].str.contains(r"\d").any():  # a column called "to" may hold airports
            _refuse(typed[role], times[role].isna() & (typed[role] != ""), f"is no {role}.")
    if times["sync"].notna().any() and "marker" not in clock:
        raise InputError(f'Its column sync needs {kind} = {{ file = "...", marker = "..." }}.')
    return times[["onset", "offset", *["sync"] * ("marker" in clock)]]


def _outcomes(extra: pd.DataFrame, rows: pd.DataFrame, kind: str) -> tuple[str, pd.Series] | None:
    """The column that says which answers were right, and what it says."""
    for pattern, meanings in OUTCOMES.items():
        for name in (name for name in extra if re.fullmatch(pattern, key(str(name)))):
            words = extra[name].str.replace(r"[.,]0+$", "", regex=True)
            words = words.where(words.str.contains(r"\d"), words.map(key))
            right, wrong = (words.str.fullmatch(meaning) for meaning in meanings)
            if (right | wrong).any():
                unclear = ~(right | wrong) & rows["onset"].notna()
                _refuse(extra[name], unclear, f"under {name!r} is unclear. Write correct or wrong.")
                return str(name), right
    if kind == "probes":
        raise InputError("A sheet of probes needs a column called correct, with yes or no.")
    return None


def _refuse_meaningful(extra: pd.DataFrame, kind: str, has_ends: bool) -> None:
    """Stop at an unknown column that may say which rows count, or how long they last."""
    events = kind in ("forgetting", "probes")
    for name in (name for name in map(str, extra) if not re.fullmatch(REMARKS, key(name))):
        words = extra[name].map(key)
        flags = f"|0|1|{YES}|{NO}|{RIGHT}|{WRONG}"
        selects = re.search("valid|clude|^use|keep|skip|ignore|discard", key(name))
        if (events or selects) and words.str.fullmatch(flags).all() and words.nunique() > 1:
            advice = (
                "Call it correct or forgot if it holds answers. Else delete" if events else "Delete"
            )
            raise InputError(
                f"The column {name!r} may say which rows count. {advice} the rows that do not, "
                "and call it note."
            )
        lasts = re.search(r"(?<![a-z])(offset|end|stop|finish|until|dur|length)", name.lower())
        if lasts and kind in SPANNING and not has_ends and words.str.contains(r"\d").any():
            raise InputError(
                f"The column {name!r} may say how long a row lasts. Call it offset or duration, "
                "with its unit if that is not seconds, or else note."
            )


def _refuse(cells: pd.Series, wrong: pd.Series, advice: str) -> None:
    if wrong.any():
        raise InputError(f"Line {wrong.idxmax()}: {cells[wrong].iloc[0]!r} {advice}")


def one_spelling(cells: pd.Series) -> pd.Series:
    """Each cell in the commonest of its spellings."""
    return _spelled_as(cells, cells.value_counts().index[::-1])


def _spelled_as(cells: pd.Series, choices: Collection[str]) -> pd.Series:
    """Each cell as the choice that it equals, letter case and a full stop aside. The last wins."""

    def plain(text: str) -> str:
        return folded(text).rstrip(".")

    known = {plain(choice): choice for choice in choices}
    spelled = cells.map({cell: known.get(plain(cell), np.nan) for cell in cells.unique()})
    for cell in cells[spelled.isna()]:
        _refuse(cells, spelled.isna(), f"is not known. {suggest(cell, choices)}")
    return spelled
