"""A column of times, as trackers log them, people type them and spreadsheets store them."""

import re

import numpy as np
import pandas as pd

from aerogaze.recordings.cells import numbers, refuse

CLOCK = (
    r"^(?:(?P<days>\d+) days?\.? )?(?:(?P<hours>\d+):(?=[0-5]?\d:))?"
    r"(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
)
DATE = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*"
MINUTES_FIRST = re.compile(r"(?<![:\w])(mm?|min):s", re.IGNORECASE)
HOURS_FIRST = re.compile(r"h:mm?(?![:m])", re.IGNORECASE)
# A duration may differ from the offset less the onset by a sample, and by rounding.
SLACK_S, SLACK_SHARE = 0.05, 0.05


def times(cells: pd.Series, header: str, per_second: float, notes: list[str]) -> pd.Series:
    """Numbers and clock times, in the column's unit. The `header` may say what 01:30 means."""
    everything = "".join(cells.tolist())
    seconds = pd.Series(dtype=float)
    if "E+1" in everything:
        advice = "A spreadsheet has rounded it, so time hardly advances. Use the original."
        refuse(cells, cells.str.fullmatch(r"\d([.,]\d{1,5})?E\+1\d"), advice)
    if ":" in everything:
        seconds = _clock_times(cells, header, notes)
    others = cells.drop(seconds.index)
    values = numbers(others, ", or a time as hours:minutes:seconds")
    if MINUTES_FIRST.search(header) or HOURS_FIRST.search(header):
        refuse(others, values.abs() > 0, "Write it as 01:30, like the column's name.")
    return values if seconds.empty else pd.concat([values, seconds * per_second]).sort_index()


def _clock_times(cells: pd.Series, header: str, notes: list[str]) -> pd.Series:
    """The cells that are clock times, in seconds."""
    text = cells.str.strip(' "').str.replace(",", ".")
    fields = text.str.extract(CLOCK).dropna(subset="seconds")
    clock = fields.astype(float)
    seconds = clock.fillna(0) @ np.array([86400, 3600, 60, 1])
    # With a fraction, 01:30.5 can only be minutes and seconds.
    two_fields = clock["hours"].isna() & (fields["seconds"].str.len() == 2)
    if MINUTES_FIRST.search(header):
        if _taken_for_hours(cells[clock.index], clock):
            notes.append(f"Under {header!r}, a time such as 01:30:00 is taken as 90 s.")
            return seconds.mask(clock["hours"].notna(), seconds / 60)
    elif HOURS_FIRST.search(header):
        return seconds.mask(two_fields, seconds * 60)
    else:
        advice = "Write hours:minutes:seconds, or end the column's name in (mm:ss) or (hh:mm)."
        refuse(cells[clock.index], two_fields, advice)
    return seconds


def _taken_for_hours(cells: pd.Series, clock: pd.DataFrame) -> bool:
    """Whether a spreadsheet took minutes and seconds for hours and minutes, and added :00."""
    three_fields = clock.dropna(subset="hours")
    if three_fields["seconds"].any():
        return False
    if len(three_fields) < len(clock):
        return three_fields["hours"].min() >= 24  # Excel leaves an earlier time as it was typed
    if not three_fields["hours"].any():
        advice = "Write it as minutes:seconds, or end the column's name in (hh:mm:ss)."
        refuse(cells, clock["minutes"] > 0, f"It could be minutes or seconds. {advice}")
    return True


def dates(cells: pd.Series) -> pd.Series:
    """ISO dates with their times, in UTC if they state a zone. NaT where a cell has no digit."""
    text = cells.str.strip(' "').str.replace(",", ".")
    moments = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_convert(None)
    unread = cells[moments.isna()]
    refuse(unread, unread.str.contains(r"\d"), "Write a date as 2025-01-06 10:00:00.017.")
    return moments


def check_spans(rows: pd.DataFrame) -> None:
    """Refuse an `onset`, `offset` or `duration` that is negative, or an end before its start."""
    for _, seconds in rows.filter(["onset", "offset", "duration"]).items():
        refuse(seconds, (seconds < 0) | np.isinf(seconds), "A time is zero or more.")
    refuse(rows["offset"], rows["offset"] < rows["onset"], "It is before the onset.")


def check_durations(rows: pd.DataFrame) -> None:
    """Refuse a `duration` that is not the time from `onset` to `offset`."""
    span = rows["offset"] - rows["onset"]
    refuse(
        rows["duration"],
        (rows["duration"] - span).abs() > SLACK_S + SLACK_SHARE * span,
        "In seconds, that is not its offset less its onset. End each name in its unit, such as "
        "_ms; or name the right columns as onset, offset and duration in `columns`; or rename "
        "the wrong one note.",
    )
