"""What a table's names and cells say: units, numbers, clock times, and yes or no."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd

from aerogaze.recordings.recording import InputError

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
TIME_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis(econds?)?",
    "us": "us|usecs?|micros(econds?)?",
    "ns": "ns|nanoseconds?",
}
# 01:30 could be minutes or hours; with a fraction it is minutes.
CLOCK = r"(?:(\d+) days?,? )?(?:(\d+):|(?=.*[.,]))([0-5]?\d):([0-5]\d(?:[.,]\d+)?)"
DATE = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*"
YES = "true|t|yes|y|valid|ok|good|wahr|ja|j|gültig|vrai|oui|o|valide|verdader[oa]|s[iíì]|vero|v"
YES += "|v[aá]lido|verdadeiro|sim|waar|geldig|sant|sann|sand|tosi|prawda|tak|истина|да"
NO = "false|f|no|n|invalid|notvalid|bad|lost|falsch|nein|ungültig|faux|non|invalide|falso|não"
NO += "|inv[aá]lido|onwaar|nee|ongeldig|falskt?|usann|nej|epätosi|fałsz|nie|ложь|нет"
_TYPESET = str.maketrans("‐‑‒–—−‘’‚ʼ´“”„", "------'''''\"\"\"")


def tidy(text: str) -> str:
    """Text without padding or NULs, with accents composed, so that equal names compare equal."""
    return unicodedata.normalize("NFC", text).replace("\0", "").strip()


def untypeset(text: str) -> str:
    """Text without what a word processor or a keyboard does to dashes, quotation marks and spaces.

    >>> untypeset("Ann\u2013Marie \u00a0O\u2019Neil")
    "Ann-Marie O'Neil"
    """
    return " ".join(text.translate(_TYPESET).split())


def folded(name: str) -> str:
    """What the ways of typing one name share, letter case among them."""
    return unicodedata.normalize("NFKC", untypeset(name)).casefold()


def key(name: str) -> str:
    """A name without case, spaces or punctuation.

    >>> key("Recording timestamp [µs] ")
    'recordingtimestampus'
    """
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold().replace("μ", "u"))


def unit_named(name: str, units: Mapping[str, str]) -> str:
    """The unit that a name ends in, or "".

    >>> [unit_named(name, TIME_UNITS) for name in ("Time (ms)", "timeSec", "timestamps")]
    ['ms', 's', '']
    """
    words = re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name)) or [""]
    last = re.sub("^(timestamp|time(?!stamp)|[xy])(?=..)", "", key(words[-1]))
    return next((unit for unit, pattern in units.items() if re.fullmatch(pattern, last)), "")


def refuse(cells: pd.Series, wrong: pd.Series | np.ndarray, advice: str) -> None:
    """Name the first wrong cell of a column that is indexed by line."""
    for line, cell in cells[wrong].head(1).items():
        raise InputError(f"Line {line} has {str(cell)[:40]!r} for {cells.name}. {advice}")


def numbers(cells: pd.Series, per_second: int | None = None) -> pd.Series:
    """NaN where a cell has no digit. A column of times, `per_second`, may have clock times."""
    plain = "\0".join(cells.tolist()).replace(",", ".").replace("−", "-").replace('"', "")
    text = pd.Series(plain.split("\0"), cells.index, dtype=object)
    values = pd.to_numeric(text, errors="coerce")
    unread = text[values.isna()]
    if per_second and ":" in plain:
        parts = unread.str.extract(rf"^\s*{CLOCK}\s*$").astype(float).dropna(subset=3)
        values = values.fillna(parts.fillna(0) @ np.array([86400, 3600, 60, 1]) * per_second)
        unread = unread.drop(parts.index)
    # "#DIV/0!" and "1.#INF" have digits, but mean that there is no number.
    wrong = [cell for cell in unread.unique() if re.search(r"\d", cell) and "#" not in cell]
    advice = "Write a plain number, with no unit or thousands separator"
    advice += ", or a time as hours:minutes:seconds." if per_second else "."
    refuse(cells[unread.index], unread.isin(wrong), advice)
    return values


def dates(cells: pd.Series) -> pd.Series:
    """ISO dates with their times, in UTC if they state a zone. NaT where a cell has no digit."""
    text = cells.str.strip(' "').str.replace(",", ".")
    moments = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_convert(None)
    unread = cells[moments.isna()]
    refuse(unread, unread.str.contains(r"\d"), "Write a date as 2025-01-06 10:00:00.017.")
    return moments


def refuse_thousands(cells: pd.DataFrame, values: pd.DataFrame, separator: str) -> None:
    """Stop at a number like 1.300 where the table suggests that it means 1300."""
    texts = {role: "\n".join(cells[role].tolist()) for role in cells}
    texts = {role: text for role, text in texts.items() if ":" not in text}
    everything = "\n".join(texts.values())
    for mark, other in (".,", ",."):
        grouped = rf' *"?-?[1-9]\d?\d?[{mark}]\d{{3}}"? *$'
        decimal = re.compile(rf"^(?!{grouped})[^\n{mark}]*[{mark}]\d", re.MULTILINE)
        if mark not in everything:
            continue
        contradicted = not decimal.search(everything) and (
            mark == separator or re.search(rf"\d[{other}]\d++(?![eE])", everything)
        )
        for role, text in texts.items():
            if mark not in text or decimal.search(text):
                continue
            marked, size = cells[role].str.match(grouped).to_numpy(bool), values[role].abs()
            dwarfed = separator + mark not in (",.", ";,") and (
                size[~marked].max() > 10 * size[marked].max()
            )
            if marked.any() and (contradicted or dwarfed):
                cell = cells[role][marked].iloc[0].strip()
                advice = "It could be a decimal or hold a thousands separator. "
                refuse(cells[role], marked, f"{advice}Write {cell.replace(mark, '')} or {cell}0.")


def says_no(cells: pd.Series, highest_yes: float = 1) -> pd.Series:
    """Which cells are 0, or a word for no or invalid. A blank says nothing."""
    meaning: dict[str, bool] = {}
    for cell in cells.unique():
        number, word = pd.to_numeric(cell.replace(",", "."), errors="coerce"), key(cell)
        if 0 <= number <= highest_yes or re.fullmatch(f"|na|nan|{YES}|{NO}", word):
            meaning[cell] = number == 0 or bool(re.fullmatch(NO, word))
    advice = f'Write 1 or 0, true or false; or put {cells.name} = "" in `columns` to ignore it.'
    refuse(cells, ~cells.isin(list(meaning)), advice)
    return cells.isin([cell for cell, no in meaning.items() if no])
