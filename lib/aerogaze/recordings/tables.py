"""The one place that reads tables: tracker exports, plain tables and sheets.

It finds the header under any title rows, the separator and the decimal sign, and names the line
of anything that it cannot read for certain.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings import cells
from aerogaze.recordings.cells import PER_SECOND, TIME_UNITS, key, tidy, unit_named, untypeset
from aerogaze.recordings.files import Text, check_size
from aerogaze.recordings.recording import InputError

SEPARATORS = "\t;,| "
TITLE_LINES = 300
TIMES = ("time", "onset", "offset")  # the roles that may be written as a clock time
NAMES = ("person", "recording", "area", "phase", "group")
USUAL_BLANKS = ["", "-", ".", "n/a", "NA", "NaN", "nan"]


@dataclass
class Table:
    """A table whose header has been found. Columns are asked for by a pattern over their keys."""

    text: Text
    names: list[str]
    separator: str = "\t"
    above: Sequence[str] = ()  # the lines before the data, header included
    notes: list[str] = field(default_factory=list)
    logged: list[str] = field(default_factory=list)  # the lines that `read` left out as no rows

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        return [(name, key(name)) for name in self.names]

    def find(self, pattern: str) -> list[str]:
        """The names of the columns that match."""
        return [name for name, plain in self._keys if plain and re.fullmatch(pattern, plain)]

    def has(self, *patterns: str) -> bool:
        """Whether each pattern matches some column."""
        return all(self.find(pattern) for pattern in patterns)

    def other_than(self, *patterns: str) -> list[str]:
        """The names of the columns that match none."""
        used = {name for pattern in patterns for name in self.find(pattern)}
        return [name for name in self.names if name and name not in used]

    def first_of(self, *patterns: str) -> str:
        """The first pattern that matches a column, or else the last."""
        return next(filter(self.find, patterns), patterns[-1])

    def read(
        self,
        numbers: Mapping[str, str],
        text: Mapping[str, str] = {},
        sheet: bool = False,
        time_unit: str = "",
    ) -> pd.DataFrame:
        """The columns that match, under the names given, indexed by line number.

        An absent column is NaN or "". A cell without a digit ("-", "n/a") is a missing number.
        Clock times and dates become `time_unit`, else the unit in the column's name, else seconds.
        A `sheet` was typed by hand: it has no dates, and its last row is never taken as cut off.
        """
        places, per_second = {}, {}
        for role, pattern in {**numbers, **text}.items():
            if len(found := self.find(pattern)) > 1:
                raise InputError(
                    f"Each of the columns {found} could be {role}. Rename or pick one."
                )
            for name in found:
                places[role] = self.names.index(name)
                if role in TIMES:
                    per_second[role] = PER_SECOND[time_unit or unit_named(name, TIME_UNITS) or "s"]
        body = _Body(self, places, [role for role in numbers if role in places], per_second, sheet)
        # Text is kept as codes, since it mostly repeats.
        codes: dict[str, dict[str, int]] = {role: {} for role in text}
        chunks = []
        for chunk in filter(len, body.chunks()):
            for role in text.keys() & places.keys():
                at, words = pd.factorize(chunk[role].to_numpy())
                known = codes[role]
                found_codes = [known.setdefault(tidy(w).strip('"'), len(known)) for w in words]
                chunk[role] = np.array(found_codes, np.int32)[at]
            chunks.append(chunk)
        if not chunks:
            raise InputError("It has a header but no rows of data.")
        rows = pd.concat(chunks)
        columns: dict = {r: rows.get(r, np.broadcast_to(np.nan, len(rows))) for r in numbers}
        for role, known in codes.items():
            at = rows[role].to_numpy() if known else np.zeros(len(rows), np.int8)
            columns[role] = _labels(at, list(known) or [""], role)
        if body.has_clock and not sheet:
            time = rows["time"].dropna()
            day = 86400 * per_second["time"]  # a time of day starts again at midnight
            columns["time"] = time + day * (time.diff() < -0.99 * day).cumsum()
        return pd.DataFrame(columns, rows.index, copy=False)


def _labels(codes: np.ndarray, typed: list[str], role: str) -> Any:
    """Coded texts. A name is in the commonest of its spellings."""
    plain = [untypeset(text) for text in typed] if role in NAMES else []
    plain = [text.casefold() for text in plain] if role == "person" else plain
    if len(set(plain)) < len(plain):
        rarest_first = np.argsort(-np.bincount(codes, minlength=len(typed)), kind="stable")[::-1]
        usual = {plain[code]: typed[code] for code in rarest_first}
        merged, kept = pd.factorize(np.array([usual[text] for text in plain], object))
        codes, typed = merged[codes], list(kept)
    return pd.Categorical.from_codes(codes, pd.Index(typed))


@dataclass
class _Body:
    """One pass over a table's rows. pandas parses them; only an unusual block is read as text."""

    table: Table
    places: dict[str, int]
    numbers: list[str]
    per_second: dict[str, int]
    sheet: bool
    has_clock: bool = False
    first_date: pd.Timestamp | None = None

    def chunks(self) -> Iterator[pd.DataFrame]:
        line, before = len(self.table.above) + 1, ""
        for block in self.table.text.blocks(
            line - 1, "strict" if self.sheet else "backslashreplace"
        ):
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
        return self.sheet or self.table.separator != "\t"

    def _with_last_line_end(self, block: str, before: str, line: int) -> str:
        whole, end, last = block.rpartition("\n")
        if not self.sheet and last.strip():
            line += block.count("\n")
            *widths, width = map(len, self._cells((before + block).rsplit("\n", 50)[-50:]))
            if width < min(len(self.table.names), max(widths, default=0) or len(self.table.names)):
                self.table.notes.append(f"The file is cut off in line {line}, which was left out.")
                return whole + end
            self.table.notes.append(
                f"Line {line} has no line end, so its last cell may be cut off."
            )
        return block + "\n"

    def _only_rows(self, block: str, line: int) -> str:
        """The block with its comments, messages and totals made blank."""
        if not any(letter in block for letter in "#`MTt"):
            return block
        cut = re.escape(self.table.separator)
        total, block = f'"?(?:Total|TOTAL|total)"?(?=[{cut}\n])', "\n" + block
        if "otal" in block or "OTAL" in block:
            for found in list(re.finditer(f"\n{total}", block))[:12]:
                at = line + block.count("\n", 0, found.start())
                self.table.notes.append(f"Line {at} is a row of totals, and was left out.")
        others = f"{total}.*|(?:#|```)[^{cut}\n]*(?=\n)"
        labels = [self.places.get(role) for role in ("person", "recording")]
        if not self.sheet and 0 not in labels:  # someone's initials may be MSG
            after_time = "" if 1 in labels else rf"(?:\d[^{cut}\n]*+{cut})?"
            others += f"|{after_time}MSG[ {cut}].*|# .*"
        parts = re.split(f"\n({others})", block)
        self.table.logged += parts[1::2]
        return "\n".join(parts[::2])[1:]

    def _line_numbers(self, data: bytes, lines: pd.Index) -> pd.Index:
        """The line on which each row ends, since a quoted cell may take several."""
        if not self._quoted or b'"' not in data:
            return lines
        # After the block, a row of one empty cell shows whether every quotation mark was closed.
        ends, width = [0], len(self.table.names)
        reader = self._cells([f"{line}\n" for line in data.decode().split("\n")])
        for row in reader:
            first, last = ends[-1], reader.line_num  # type: ignore[attr-defined]
            if last > first + 1 and (
                last > len(lines)
                or any(c.count(self.table.separator) >= width - 1 > 0 for c in row)
            ):
                raise InputError(
                    f"Line {lines[first]} opens a quotation mark and does not close it."
                )
            ends.append(last)
        return lines[np.array(ends[1:-1]) - 1]

    def _parse(self, data: bytes, lines: pd.Index) -> pd.DataFrame:
        separator, width = self.table.separator, len(self.table.names)
        # A header one cell too wide lets rows be short, and catches what spills past the last name.
        header = separator.join(map(str, range(width + 1))).encode() + b"\n"
        used = sorted({*self.places.values(), width})

        def parsed(**options: object) -> pd.DataFrame:
            frame = pd.read_csv(  # type: ignore[call-overload]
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
            spilled = frame[str(width)]
            for line, cell in () if self.table.text.worksheet else spilled.dropna().items():
                if str(cell).strip():
                    raise InputError(
                        f"Line {line} has more cells than the header's {width}. "
                        f"A number or a text that holds {separator!r} needs quotation marks."
                    )
            named = frame.take([used.index(place) for place in self.places.values()], axis=1)
            return named.set_axis(list(self.places), axis=1)

        texts = {str(at): object for role, at in self.places.items() if role not in self.numbers}
        blanks = {str(self.places[role]): USUAL_BLANKS for role in self.numbers}
        commas = separator != "," and b"," in data
        for decimal in "" if self.sheet else ",." if commas else ".":
            rows = parsed(dtype=texts, na_values=blanks | {str(width): [""]}, decimal=decimal)
            values = [rows[role].to_numpy() for role in self.numbers]
            certain = all(_is_certain(column, separator + decimal) for column in values)
            untimed = certain and values and np.isnan(values[0])
            if certain and not np.any(untimed):
                return rows
            # Beside a blank, integers are read as floats, which lose the digits of nanoseconds.
            if certain and not (values[0] > 2**53).any():
                return self._without_blanks(rows, untimed, data)
        rows = parsed(dtype=object, na_filter=False)
        rows = self._without_blanks(rows, rows.iloc[:, 0].str.strip() == "", data)
        return self._from_text(rows) if len(rows) else rows

    def _without_blanks(self, rows: pd.DataFrame, suspects: Any, data: bytes) -> pd.DataFrame:
        typed, padding = data.decode().split("\n"), f' \t\xa0"{self.table.separator}'
        first = rows.index[-1] - len(typed) + 2
        lines = rows.index[suspects].tolist()
        # The last line of a quoted cell may look blank, but the line above it starts no row.
        blank = [n for n in lines if not typed[n - first].strip(padding)]
        return rows.drop([n for n in blank if n == first or n - 1 in rows.index])

    def _from_text(self, rows: pd.DataFrame) -> pd.DataFrame:
        values = rows.copy()
        for role in self.numbers:
            per_second, typed = self.per_second.get(role), rows[role]
            clock = per_second and not self.sheet and typed.head(100).str.contains(":").any()
            if clock and typed.head(100).str.contains(cells.DATE).any():
                moments = cells.dates(typed)
                self.first_date = self.first_date or moments.min()
                values[role] = (moments - self.first_date) / pd.Timedelta(1, "s") * per_second  # type: ignore[operator]
            else:
                values[role] = cells.numbers(typed, per_second)
                self.has_clock |= bool(clock)
        cells.refuse_thousands(rows[self.numbers], values, self.table.separator)
        return values


def _is_certain(column: np.ndarray, marks: str) -> bool:
    """Whether pandas read numbers, of which none could be thousands taken for a decimal."""
    if column.dtype.kind != "f" or marks in (",.", ";,"):
        return column.dtype.kind in "iuf"
    size = np.abs(column[np.isfinite(column)])
    small = size < size.max(initial=0) / 10
    return not (small & (size >= 1) & (size < 1000)).any() or (size[~small] % 1 > 0).any()


def possible_tables(text: Text) -> Iterator[Table]:
    """Each way to read one of the first lines as a header, from the top down."""
    lines = text.head[:TITLE_LINES]
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            # Spaces separate only where nothing else does.
            if separator in line and (separator != " " or not set(line) & set(SEPARATORS[:-1])):
                names = next(
                    csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
                )
                yield Table(text, [tidy(name) for name in names], separator, lines[: number + 1])


def find_table(texts: Sequence[Text], recognise: Callable[[Table], bool], wanted: str) -> Table:
    """The first header that is recognised; else an error with `wanted` and what is there."""
    found = [t for text in texts if (t := next(filter(recognise, possible_tables(text)), None))]
    if len(found) > 1:
        names = [table.text.worksheet for table in found]
        raise InputError(f"The worksheets {names} each hold such a table. Save one to a file.")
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
    raise InputError(f"{seen}, but {wanted}")
