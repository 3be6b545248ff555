"""The one place that reads tables: tracker exports, plain tables and sheets.

It finds the header under any title rows, the separator and the decimal sign, and names the line
of anything that it cannot read for certain.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings import cells, times
from aerogaze.recordings.files import Text, check_size
from aerogaze.recordings.log import NOT_A_SAMPLE, ReadLog
from aerogaze.recordings.names import (
    BLANKS,
    COLUMNS,
    LABELS,
    PER_SECOND,
    TIME_UNITS,
    UNITS,
    WHOSE,
    key,
    one_spelling,
    tidy,
    unit_named,
)
from aerogaze.recordings.recording import InputError, NoTable

SEPARATORS = "\t;,| "
TITLE_LINES = 300
SPANS = ("onset", "offset", "duration", "sync")

Patterns = str | Sequence[str]  # several are tried in turn


@dataclass
class Table:
    """A table whose header has been found. A column is asked for by name, or by a pattern."""

    text: Text
    names: list[str]
    separator: str = "\t"
    above: Sequence[str] = ()  # the lines before the data, header included
    given: Mapping[str, str] = field(default_factory=dict)  # the user's `columns`
    log: ReadLog = field(default_factory=ReadLog)
    # These are filled in by `read`.
    chosen: dict[str, str] = field(default_factory=dict)  # each role's column
    units: dict[str, str] = field(default_factory=dict)  # of each time, or "" if none is stated
    logged: list[str] = field(default_factory=list)  # the lines that are no rows of the table

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        return [(name, key(name)) for name in self.names if name]

    def find(self, pattern: str) -> list[str]:
        """The columns with this very name, or else those whose key matches it."""
        exact = [name for name, _ in self._keys if name == pattern]
        return exact or [name for name, word in self._keys if word and re.fullmatch(pattern, word)]

    def has(self, *patterns: str) -> bool:
        """Whether each pattern matches some column."""
        return all(self.find(pattern) for pattern in patterns)

    def candidates(self, role: str, patterns: Patterns) -> list[str]:
        """The columns for a role: the one that the user gave it, or those of the first pattern."""
        if role in self.given:
            name = self.given[role]
            return self.find(name if name in self.names else key(name))
        if role == "trial" and "recording" in self.given:
            return []  # the user has said what tells recordings apart
        taken = {key(name) for other, name in self.given.items() if other not in UNITS}
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            found = self.find(pattern)
            if free := [name for name in found if key(name) not in taken or role not in COLUMNS]:
                return free
        return []

    def unused(self, roles: Iterable[str]) -> list[str]:
        """The columns that `read` gave none of these roles."""
        used = {"", *(self.chosen.get(role) for role in roles)}
        return [name for name in dict.fromkeys(self.names) if name not in used]

    def read(
        self,
        numbers: Mapping[str, Patterns],
        text: Mapping[str, Patterns] = {},
        units: Mapping[str, str] = {},
        *,
        by_hand: bool = False,
    ) -> pd.DataFrame:
        """These columns, and any of the LABELS, under their roles and indexed by line number.

        An absent column is NaN or "", but an absent label is not there. A cell without a digit is
        a missing number. SPANS become seconds, and `time` keeps its unit. `units` are those of
        times that state none. A table made `by_hand` has no dates, and is never cut off.
        """
        text = dict(text)
        for role, usual in LABELS.items():
            own = text.pop(role, ())  # a vendor's name for it comes first
            patterns = own if self.candidates(role, own) else usual
            if self.candidates(role, patterns):
                text[role] = patterns
        self._choose({**numbers, **text})
        for role in numbers.keys() & {"time", *SPANS}:
            named = unit_named(self.chosen.get(role, ""), TIME_UNITS)
            self.units[role] = self.given.get("time_unit") or named or units.get(role, "")
        body = _Body(self, [role for role in numbers if role in self.chosen], by_hand)
        chunks = list(filter(len, body.chunks()))
        if not chunks:
            raise NoTable("It has a header but no rows of data.")
        rows = pd.concat(chunks)
        columns: dict = {r: rows.get(r, np.broadcast_to(np.nan, len(rows))) for r in numbers}
        for role in text:
            columns[role] = _as_text(rows, role)
        for role in numbers.keys() & SPANS:
            columns[role] = np.round(columns[role] / self.per_second(role), 9)
        if body.has_clock and "time" in rows:
            time = rows["time"].dropna()
            day = 86400 * self.per_second("time")  # a time of day starts again at midnight
            columns["time"] = time + day * (time.diff() < -0.99 * day).cumsum()
        if "person" in columns:
            self.log.people.update(columns["person"].cat.categories)
        return pd.DataFrame(columns, rows.index, copy=False)

    def per_second(self, role: str) -> float:
        """How many of a time column's units make a second."""
        return PER_SECOND[self.units[role] or "s"]

    def _choose(self, roles: Mapping[str, Patterns]) -> None:
        for role, patterns in roles.items():
            found = self.candidates(role, patterns)
            if len(found) > 1:
                raise InputError(f"Each of {found} could be {role}. Rename all but one of them.")
            if found:
                self.chosen[role] = found[0]
        for role, name in self.given.items():
            if name and role not in roles and role not in UNITS:
                raise InputError(
                    f"This kind of table has no use for {role} = {name!r}. Take it out of "
                    "`columns`, or to read samples as a plain table, name time, x and y too."
                )


def _as_text(rows: pd.DataFrame, role: str) -> pd.Series:
    """A column as categories, since text mostly repeats.

    Names get one spelling, and those that a spreadsheet merged over several rows are filled down.
    """
    if role not in rows:
        return pd.Series(pd.Categorical([""]).repeat(len(rows)), rows.index)
    codes, texts = pd.factorize(rows[role])
    tidied = pd.Categorical([tidy(text).strip('"') for text in texts])
    column = pd.Series(tidied.take(codes), rows.index)
    if role in (*WHOSE, "phase", "group", "area", "marker"):
        column = one_spelling(column, role).astype("category")
    if role in WHOSE and "" in column.cat.categories:
        column = column.mask(column == "").ffill().fillna("")
    return column


def is_excluded(rows: pd.DataFrame) -> np.ndarray:
    """Which rows say yes under `exclude`, or no under `include`."""
    excluded = np.zeros(len(rows), bool)
    for role in rows.columns.intersection(["exclude", "include"]):
        answers = rows[role]
        if not any(answers.cat.categories):
            continue
        if role == "exclude":  # a cross ticks the row
            answers = answers.map(lambda cell: "yes" if key(cell) == "x" else cell)
        marked = cells.says(role == "exclude", answers).to_numpy()
        if role == "include" and not marked.any() and (answers != "").any():
            cells.refuse(answers, answers == "", "Beside yes alone, that is unclear. Write no.")
        excluded |= marked
    return excluded


@dataclass
class _Body:
    """One pass over a table's rows. pandas parses them; only an unusual block is read as text."""

    table: Table
    numbers: list[str]
    by_hand: bool
    has_clock: bool = False
    first_date: pd.Timestamp | None = None

    @cached_property
    def places(self) -> dict[str, int]:
        return {role: self.table.names.index(name) for role, name in self.table.chosen.items()}

    def chunks(self) -> Iterator[pd.DataFrame]:
        line = len(self.table.above) + 1
        before = ""
        errors = "strict" if self.by_hand else "backslashreplace"
        for block in self.table.text.blocks(line - 1, errors):
            block = block.replace("\0", "") if "\0" in block else block
            if not block.endswith("\n"):
                block = self._with_last_line_end(block, before, line)
            data = self._only_rows(block, line).encode()
            count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            check_size(line + count)
            if count:
                yield self._parse(data, self._line_numbers(data, pd.RangeIndex(line, line + count)))
            line, before = line + count, block

    def _cells(self, lines: Sequence[str]) -> Iterator[list[str]]:
        quote = '"' if self._quoted else None
        return csv.reader(
            lines, delimiter=self.table.separator, quotechar=quote, skipinitialspace=True
        )

    @property
    def _quoted(self) -> bool:
        # Trackers write a typed quotation mark between tabs as it is; it opens no quoted cell.
        return self.by_hand or self.table.separator != "\t"

    def _with_last_line_end(self, block: str, before: str, line: int) -> str:
        """The file's last block, without its last line if that has fewer cells than the others."""
        whole, end, last = block.rpartition("\n")
        if self.by_hand or not last.strip():
            return block + "\n"
        line += block.count("\n")
        last_lines = (before + block).rsplit("\n", 50)[-50:]
        *widths, last_width = map(len, self._cells(last_lines))
        usual_width = max(widths, default=0) or len(self.table.names)
        if last_width < min(len(self.table.names), usual_width):
            self.table.log.count([line], "cut off")
            return whole + end
        self.table.log.notes.append(
            f"Line {line} has no line end, so its last cell may be cut off."
        )
        return block + "\n"

    def _only_rows(self, block: str, line: int) -> str:
        """The block with its comments, messages and totals made blank."""
        if not any(letter in block for letter in "#`MTt"):  # far quicker than the search below
            return block
        cut = re.escape(self.table.separator)
        total = f'"?(?:Total|TOTAL|total)"?(?=[{cut}\n]).*'
        comment = f"(?:#|```)[^{cut}\n]*(?=\n)"
        patterns = [total, comment]
        # Someone's initials may be MSG, so it marks no message in a column of names.
        name_columns = [self.places.get(role) for role in WHOSE]
        if not self.by_hand and 0 not in name_columns:
            time_first = "" if 1 in name_columns else rf"(?:\d[^{cut}\n]*+{cut})?"
            patterns += [f"{time_first}MSG[ {cut}].*", "# .*"]

        parts = re.split(f"\n({'|'.join(patterns)})", "\n" + block)
        rows, others = parts[::2], parts[1::2]
        for before, other in zip(rows, others, strict=False):
            line += before.count("\n")
            self.table.log.count([line], NOT_A_SAMPLE if "MSG" in other else "a comment or a total")
            self.table.logged.append(other)
            line += 1
        return "\n".join(rows)[1:]

    def _line_numbers(self, data: bytes, lines: pd.Index) -> pd.Index:
        """The line on which each row ends, since a quoted cell may take several."""
        if not self._quoted or b'"' not in data:
            return lines
        # After the block, a row of one empty cell shows whether every quotation mark was closed.
        ends = [0]
        width = len(self.table.names)
        reader = self._cells([f"{line}\n" for line in data.decode().split("\n")])
        for row in reader:
            first, last = ends[-1], reader.line_num  # type: ignore[attr-defined]
            has_a_row_inside = any(c.count(self.table.separator) >= width - 1 > 0 for c in row)
            if last > first + 1 and (last > len(lines) or has_a_row_inside):
                raise InputError(
                    f"Line {lines[first]} opens a quotation mark and does not close it."
                )
            ends.append(last)
        return lines[np.array(ends[1:-1]) - 1]

    def _parse(self, data: bytes, lines: pd.Index) -> pd.DataFrame:
        """Let pandas read the numbers if it can do so for certain. Otherwise read them as text."""
        separator = self.table.separator
        texts = {str(at): object for role, at in self.places.items() if role not in self.numbers}
        blanks = {str(self.places[role]): BLANKS for role in self.numbers}
        blanks[str(len(self.table.names))] = [""]
        decimals = [",", "."] if separator != "," and b"," in data else ["."]
        has_clock_unit = ":" in "".join(self.table.chosen.values())
        if self.by_hand and (has_clock_unit or b"E+1" in data or not self.numbers):
            decimals = []
        for decimal in decimals:
            rows = self._read_csv(data, lines, dtype=texts, na_values=blanks, decimal=decimal)
            values = [rows[role].to_numpy() for role in self.numbers]
            if not all(_is_certain(column, separator + decimal) for column in values):
                continue
            if self.by_hand and not _shows_decimal_mark(values):  # a typed 1.300 may mean 1300
                continue
            if not values or not np.isnan(values[0]).any():
                return rows
            # Beside a blank, integers are read as floats, which lose the digits of nanoseconds.
            if not (values[0] > 2**53).any():
                return self._without_blanks(rows, np.isnan(values[0]), data)
        rows = self._read_csv(data, lines, dtype=object, na_filter=False)
        rows = self._without_blanks(rows, rows.iloc[:, 0].str.strip() == "", data)
        return self._from_text(rows) if len(rows) else rows

    def _read_csv(self, data: bytes, lines: pd.Index, **options: Any) -> pd.DataFrame:
        """The chosen columns, under their roles."""
        separator = self.table.separator
        width = len(self.table.names)
        # A header one cell too wide lets rows be short, and catches what spills past the last name.
        header = separator.join(map(str, range(width + 1))).encode() + b"\n"
        used = sorted({*self.places.values(), width})
        frame = pd.read_csv(
            io.BytesIO(header + data),
            sep=separator,
            usecols=used,
            index_col=False,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            skipinitialspace=b" " in data,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,
            **options,
        )
        frame.index = lines
        spilled = frame[str(width)].dropna()
        filled = [cell for cell in spilled.unique() if str(cell).strip()]
        if filled and not self.table.text.worksheet:
            raise InputError(
                f"Line {spilled.eq(filled[0]).idxmax()} has more cells than the header's {width}. "
                f"A number or a text that holds {separator!r} needs quotation marks."
            )
        chosen = frame.take([used.index(place) for place in self.places.values()], axis=1)
        return chosen.set_axis(list(self.places), axis=1)

    def _without_blanks(self, rows: pd.DataFrame, suspects: Any, data: bytes) -> pd.DataFrame:
        written = data.decode().split("\n")
        padding = f' \t\xa0"{self.table.separator}'
        first = rows.index[-1] - len(written) + 2
        lines = rows.index[suspects].tolist()
        # The last line of a quoted cell may look blank, but the line above it starts no row.
        blank = [n for n in lines if not written[n - first].strip(padding)]
        return rows.drop([n for n in blank if n == first or n - 1 in rows.index])

    def _from_text(self, rows: pd.DataFrame) -> pd.DataFrame:
        values = rows.copy()
        table = self.table
        for role in self.numbers:
            column = rows[role]
            first = rows[role].head(100)
            if role not in table.units:
                values[role] = cells.numbers(column)
            elif not self.by_hand and first.str.contains(times.DATE).any():
                moments = times.dates(column)
                self.first_date = self.first_date or moments.min()
                seconds = (moments - self.first_date).dt.total_seconds()
                values[role] = seconds * table.per_second(role)
            else:
                header = table.chosen[role]
                per_second = table.per_second(role)
                values[role] = times.times(column, header, per_second, table.log.notes)
                if ":" in "".join(first):
                    self.has_clock = True
                    table.units[role] = table.units[role] or "s"
        # Nobody types fractions of a millisecond.
        whole = [role for role in table.units if self.by_hand and table.per_second(role) > 1]
        cells.refuse_thousands(rows[self.numbers], values, table.separator, whole)
        return values


def _is_certain(column: np.ndarray, marks: str) -> bool:
    """Whether pandas read numbers, of which none could be thousands taken for a decimal."""
    if column.dtype.kind != "f" or marks in (",.", ";,"):
        return column.dtype.kind in "iuf"
    size = np.abs(column[np.isfinite(column)])
    small = size < size.max(initial=0) / 10
    return not (small & (size >= 1) & (size < 1000)).any() or (size[~small] % 1 > 0).any()


def _shows_decimal_mark(columns: list[np.ndarray]) -> bool:
    """Whether a number such as 0.25 shows what the mark means, if there is one at all."""
    fractional = [column for column in columns if column.dtype.kind == "f"]
    return not fractional or any(((column > 0) & (column < 1)).any() for column in fractional)


def possible_tables(text: Text, given: Mapping[str, str] = {}) -> Iterator[Table]:
    """Each way to read one of the first lines as a header, from the top down."""
    lines = text.head[:TITLE_LINES]
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            # Spaces separate only where nothing else does.
            if separator in line and (separator != " " or not set(line) & set(SEPARATORS[:-1])):
                names = next(
                    csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
                )
                yield Table(text, list(map(tidy, names)), separator, lines[: number + 1], given)


def find_table(
    texts: Sequence[Text],
    recognise: Callable[[Table], bool],
    wanted: str,
    given: Mapping[str, str] = {},
) -> Table:
    """The first header that is recognised and has the `given` columns.

    If there is none, the error says what is there and what is `wanted`.
    """
    named = {role: name for role, name in given.items() if name and role not in UNITS}
    if named:
        wanted = f"it must have those in `columns`, {list(named.values())}; and {wanted}"

    def fits(table: Table) -> bool:
        return recognise(table) and all(table.candidates(role, ()) for role in named)

    firsts = [next(filter(fits, possible_tables(text, given)), None) for text in texts]
    found = [table for table in firsts if table]
    if len(found) > 1:
        names = [table.text.worksheet for table in found]
        raise InputError(
            f"The worksheets {names} each hold such a table. Hide or delete all but one."
        )
    if found:
        return found[0]
    headers = (
        [name[:40] for name in table.names if re.match(r"[^\W\d]", name)]
        for text in texts
        for table in possible_tables(text)
        if table.separator != " "
    )
    nearest = max(headers, key=len, default=[])
    more = " and more" if len(nearest) > 12 else ""
    seen = f"Its columns are {nearest[:12]}{more}" if nearest else "It has no row of column names"
    raise NoTable(f"{seen}, but {wanted}")
