"""What a table's cells say: numbers, and yes or no."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from aerogaze.recordings.names import key
from aerogaze.recordings.recording import InputError

YES = "true|t|yes|y|valid|ok|good|wahr|ja|j|gültig|vrai|oui|o|valide|verdader[oa]|s[iíì]|vero|v"
YES += "|v[aá]lido|verdadeiro|sim|waar|geldig|sant|sann|sand|tosi|prawda|tak|истина|да"
NO = "false|f|no|n|invalid|notvalid|bad|lost|falsch|nein|ungültig|faux|non|invalide|falso|não"
NO += "|inv[aá]lido|onwaar|nee|ongeldig|falskt?|usann|nej|epätosi|fałsz|nie|ложь|нет"


def refuse(cells: pd.Series, wrong: pd.Series | np.ndarray, advice: str) -> None:
    """Name the first wrong cell of a column that is indexed by line."""
    if wrong.any():
        line, cell = next(iter(cells[wrong].items()))
        raise InputError(f"Line {line} has {str(cell)[:40]!r} for {cells.name}. {advice}")


def numbers(cells: pd.Series, alternative: str = "") -> pd.Series:
    """NaN where a cell has no digit. `alternative` is what else the advice should allow."""
    plain = "\0".join(cells.tolist()).replace(",", ".").replace("−", "-").replace('"', "")
    text = pd.Series(plain.split("\0")[: len(cells)], cells.index, dtype=object)
    values = pd.to_numeric(text, errors="coerce")
    unread = text[values.isna()]
    # "#DIV/0!" and "1.#INF" have digits, but mean that there is no number.
    wrong = [cell for cell in unread.unique() if re.search(r"\d", cell) and "#" not in cell]
    advice = f"Write a plain number, with no unit or thousands separator{alternative}."
    refuse(cells[unread.index], unread.isin(wrong), advice)
    return values


def refuse_thousands(
    cells: pd.DataFrame, values: pd.DataFrame, separator: str, usually_whole: Collection[str]
) -> None:
    """Stop at a number like 1.300 where the table, or its column, suggests that it means 1300."""
    texts = {role: "\n".join(cells[role].tolist()) for role in cells}
    texts = {role: text for role, text in texts.items() if ":" not in text}
    everything = "\n".join(texts.values())
    for mark, other in (".,", ",."):
        grouped = rf' *"?-?[1-9]\d?\d?[{mark}]\d{{3}}"? *$'
        decimal = re.compile(rf"^(?!{grouped})[^\n{mark}]*[{mark}]\d", re.MULTILINE)
        if mark not in everything:
            continue
        never_decimal = not decimal.search(everything)
        other_decimal = mark == separator or re.search(rf"\d[{other}]\d++(?![eE])", everything)
        for role, text in texts.items():
            if mark not in text or decimal.search(text):
                continue
            marked = cells[role].str.match(grouped).to_numpy(bool)
            size = values[role].abs()
            dwarfed = separator + mark not in (",.", ";,") and (
                size[~marked].max() > 10 * size[marked].max()
            )
            contradicted = never_decimal and (other_decimal or role in usually_whole)
            if marked.any() and (contradicted or dwarfed):
                cell = cells[role][marked].iloc[0].strip()
                advice = "It could be a decimal or hold a thousands separator. "
                refuse(cells[role], marked, f"{advice}Write {cell.replace(mark, '')} or {cell}0.")


def says(answer: bool, cells: pd.Series, highest_yes: float = 1) -> pd.Series:
    """Which cells give this answer, as 1 or 0 or as a word for yes or no. A blank gives neither."""
    meaning: dict[str, bool | None] = {}
    for cell in cells.unique():
        number = pd.to_numeric(cell.replace(",", "."), errors="coerce")
        word = key(cell)
        if 0 <= number <= highest_yes:
            meaning[cell] = number > 0
        elif re.fullmatch(f"{YES}|{NO}", word):
            meaning[cell] = bool(re.fullmatch(YES, word))
        elif word in ("", "na", "nan"):
            meaning[cell] = None
    advice = f"Write 1 or 0, yes or no. {how_to_ignore(str(cells.name))}"
    refuse(cells, ~cells.isin(list(meaning)), advice)
    return cells.isin([cell for cell in meaning if meaning[cell] == answer])


def how_to_ignore(role: str) -> str:
    """Advice for a column that does not mean what its name suggests."""
    return f'To ignore the column, rename it note, or for gaze put {role} = "" in `columns`.'


def ask_about_quality(role: str, name: str) -> InputError:
    """The question for a column that may describe either the tracking or the experiment."""
    return InputError(
        f"Its column {name!r} may be about the tracking, or about the experiment, as a cue's "
        f'validity is. To keep every row, put {role} = "" in `columns`. To drop the rows that it '
        f'marks as bad, put {role} = "{name}".'
    )
