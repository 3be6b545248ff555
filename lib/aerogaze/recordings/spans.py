"""Columns of onsets, offsets and durations, as people type them in sheets and fixation tables."""

import re
from collections.abc import Mapping

import pandas as pd

from aerogaze.recordings import cells
from aerogaze.recordings.cells import PER_SECOND, TIME_UNITS, unit_named
from aerogaze.recordings.tables import Table

UNITS = TIME_UNITS | {"min": "mins?|minutes?", "h": "h|hours?"}
SECONDS = {unit: 1 / count for unit, count in PER_SECOND.items()} | {"min": 60, "h": 3600}
UNIT = f"(time(stamp)?)?(in)?({'|'.join(UNITS.values())}|(h+)?m+s+|minsec)?"
SPANS = {
    "onset": f"(onset|start|begin|from){UNIT}",
    "offset": f"(offset|end|stop|finish|until|to){UNIT}",
    "duration": f"(duration|dur|length){UNIT}",
}
MINUTES_FIRST = re.compile(r"(?<![:\w])(mm?|min):s", re.IGNORECASE)


def in_seconds(
    table: Table, typed: pd.DataFrame, patterns: Mapping[str, str], time_unit: str = ""
) -> pd.DataFrame:
    """The columns of text with these roles, in seconds. An `offset` may come from a `duration`."""
    text, values, units = typed[list(patterns)].astype(str), {}, {}
    for role, pattern in patterns.items():
        name = "".join(table.find(pattern))
        units[role] = time_unit or unit_named(name, UNITS) or "s"
        if MINUTES_FIRST.search(name):
            cells.refuse(text[role], text[role].str.fullmatch(r"\d+[.,]\d+"), "Write it as 01:30.")
            parts = text[role].str.extract(r"^(\d+):(\d\d(?:[.,]\d+)?)(:00)?$").dropna(subset=0)
            # A spreadsheet takes 01:30 for a time of day, and saves it as 01:30:00.
            text.loc[parts.index, role] = [
                f"{int(minutes) // 60}:{int(minutes) % 60}:{seconds}"
                for minutes, seconds in zip(parts[0], parts[1], strict=True)
            ]
        values[role] = cells.numbers(text[role], 1)
    cells.refuse_thousands(text, pd.DataFrame(values), table.separator)
    _refuse_grouped(text[[role for role in text if SECONDS[units[str(role)]] < 1]])
    times = pd.DataFrame(values, dtype=float)
    for role in patterns:
        if (unit := SECONDS[units[role]]) != 1:
            times[role] = times[role].where(text[role].str.contains(":"), times[role] * unit)
        odd = text.loc[~times[role].between(0, float("inf"), "left"), role]
        if role == "onset":
            wrong = times.loc[odd.index, role].notna()
        else:
            wrong = odd.isin([cell for cell in odd.unique() if re.search(r"\d", cell)])
        cells.refuse(odd, wrong, "A time is zero or more.")
    times["offset"] = times["offset"].fillna(times["onset"] + times["duration"])
    cells.refuse(text["offset"], times["offset"] < times["onset"], "It is before the onset.")
    return times.round(9)


def _refuse_grouped(text: pd.DataFrame) -> None:
    """In milliseconds, 30.125 is likelier thousands, unless some cell shows a true decimal."""
    grouped = {role: text[role].str.fullmatch(r"[1-9]\d?\d?[.,]\d{3}") for role in text}
    if not any((text[r].str.fullmatch(r"\d*[.,]\d+") & ~grouped[r]).any() for r in text):
        for role in text:
            advice = "It could be a decimal or hold a thousands separator. Write it without one, "
            cells.refuse(text[role], grouped[role], f"{advice}or add a 0 to a decimal.")
