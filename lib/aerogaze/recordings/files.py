"""A user's file as text, a block at a time. One that is binary or too large is refused early."""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import psutil
from charset_normalizer import from_bytes

from aerogaze.recordings.recording import InputError, NoTable

LONGEST_LINE = BLOCK = 4_000_000  # characters
LARGEST_WORKBOOK = 4 * 10**9  # bytes when unpacked: a full worksheet of a hundred columns
HEAD_LINES = 1000
UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
BYTES_PER_ROW = 250  # the memory that reading two eyes takes at its peak
SAVE_AS_TEXT = 'In a spreadsheet, save it as .xlsx or "CSV UTF-8".'
EXPORTS = {
    ".edf": "Convert it with SR Research's edf2asc, keeping the samples, and read the .asc file.",
    ".idf": "Export its samples as text with SMI's IDF Converter, or its raw data from BeGaze.",
    ".pldata": "Export the recording from Pupil Player, and read gaze_positions.csv.",
    ".raw": "Download the time-series export from Pupil Cloud, and read gaze.csv.",
    ".zip": "Unpack it first.",
}


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Turn any failure to read `source` into an InputError that begins with its name."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{source}: Its encoding is not known. {SAVE_AS_TEXT}") from None
    except MemoryError:
        raise InputError(f"{source}: It does not fit in memory. Split it by recording.") from None
    except (EOFError, zlib.error):
        raise InputError(f"{source}: The archive is cut off or damaged. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}.") from None
    except csv.Error as error:
        raise InputError(f"{source}: {error}. Look for a quotation mark left open.") from None
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None


def as_path(path: Any) -> Path:
    """A path, or an error that says what to do with a table."""
    if not isinstance(path, str | PathLike):
        raise InputError(
            f"Give the path of a file, not a {type(path).__name__}. A table of samples can go to "
            "Recording(table, screen), and one of fixations to gaze.find_dwells(table)."
        )
    return Path(path)


def decode(data: bytes, errors: str = "strict") -> str:
    """Text from UTF-8, UTF-16 or Windows-1252."""
    # Tables are not prose, so no reading is too messy; and what is valid UTF-8 is UTF-8.
    fits = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9)
    encoding = min((fit.encoding for fit in fits), key="cp1252".__eq__, default="utf_8")
    return data.decode(encoding, errors).removeprefix("\ufeff")


def check_size(rows: float) -> None:
    """Refuse more rows than this computer's memory holds."""
    limit = psutil.virtual_memory().total // BYTES_PER_ROW
    if rows > limit:
        raise InputError(
            f"It has about {rows:,.0f} rows, and this computer's memory holds {limit:,}. "
            "Export each recording to its own file."
        )


@dataclass(frozen=True)
class Text:
    """A text file, which may be gzipped, or one worksheet of a workbook as commas and lines."""

    path: Path
    worksheet: str = ""
    cells: str = ""

    def blocks(
        self, skip: int = 0, errors: str = "backslashreplace", size: int = 0
    ) -> Iterator[str]:
        """Whole lines, after the first `skip`. Trackers log in any encoding, hence the escapes."""
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        with io.BytesIO(self.cells.encode()) if self.worksheet else opener(self.path, "rb") as raw:
            wide = raw.read(2) in UTF_16_MARKS
            raw.seek(0)
            # Latin-1 leaves bytes as they are, so a block can end with a line and be decoded after.
            file = io.TextIOWrapper(raw, "utf_16" if wide else "latin_1", errors)  # type: ignore[type-var]
            for _ in range(skip):
                file.readline(LONGEST_LINE)
            while block := file.read(size or BLOCK) + file.readline(LONGEST_LINE + 1):
                if len(block) - block.rfind("\n", 0, -1) - 2 > LONGEST_LINE:
                    raise InputError(
                        f"It has a line of over {LONGEST_LINE:,} characters, so it is damaged or "
                        "not a table. If a program crashed while writing it, cut off its end."
                    )
                if '"' in block and block.count('"') % 2:  # a quoted cell may go on below
                    for _ in range(100):
                        block += (line := file.readline(LONGEST_LINE // 100))
                        if line.count('"') % 2 and line.endswith("\n"):
                            break
                    block += "" if block.endswith("\n") else file.readline(LONGEST_LINE)
                yield block if wide or block.isascii() else decode(block.encode("latin_1"), errors)

    @cached_property
    def head(self) -> list[str]:
        """The first lines."""
        return next(self.blocks(size=500_000), "").split("\n", HEAD_LINES)[:HEAD_LINES]


def texts_in(path: Path) -> list[Text]:
    """The file, or each worksheet, if it is text, is not empty, and looks small enough to read."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        start = file.read(10_000)
    if start.startswith(b"PK\3\4") and path.suffix.lower() in (".xlsx", ".xlsm"):
        texts = _worksheets(path)
    else:
        is_edf = start.startswith(b"SR_RESEARCH")
        has_nuls = b"\0" in start[:12] or start.count(0) > 500
        if is_edf or (has_nuls and start[:2] not in UTF_16_MARKS):
            advice = EXPORTS.get(".edf" if is_edf else path.suffix.lower())
            advice = advice or f"Export the samples from the tracker as text. {SAVE_AS_TEXT}"
            raise InputError(f"It is a binary file. {advice}")
        texts = [Text(path)]
        check_size(path.stat().st_size / len("\n".join([*texts[0].head, " "])) * len(texts[0].head))
    if filled := [text for text in texts if "".join(text.head).strip(", \t")]:
        return filled
    raise NoTable("The file is empty.")


def count_rows(path: Path) -> int:
    """For a file that is no table that we know: its lines below the first, or 0 if not text."""
    try:
        with naming(path):
            blocks = (block for text in texts_in(path) for block in text.blocks())
            return sum(len(re.findall(r"(?m)^.*\w", block)) for block in blocks) - 1
    except InputError:
        return 0


def _worksheets(path: Path) -> list[Text]:
    import openpyxl  # takes longer to load than most files take to read

    texts = []
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > LARGEST_WORKBOOK:
                raise ValueError(f"it unpacks to over {LARGEST_WORKBOOK // 10**9} GB")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            for worksheet in workbook.worksheets:
                if worksheet.sheet_state != "visible":
                    continue
                worksheet.reset_dimensions()  # some programs state them wrongly
                rows = ([_as_text(cell, workbook.epoch) for cell in row] for row in worksheet.rows)
                csv.writer(cells := io.StringIO()).writerows(rows)
                texts.append(Text(path, worksheet.title, cells.getvalue()))
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"The workbook cannot be opened: {error}. {SAVE_AS_TEXT}") from None
    return texts


def _as_text(cell: Any, epoch: datetime) -> Any:
    """A cell's value. A time keeps the fields that its format shows, since those were typed."""
    value = cell.value
    if isinstance(value, time):
        value = datetime.combine(epoch, value) - epoch
    elif isinstance(value, datetime) and value.year in (1900, 1904):  # a time of over a day
        value -= epoch if value.year == 1904 else datetime(1899, 12, 31)
    if not isinstance(value, timedelta):
        return value
    shown = cell.number_format.lower()
    minutes, seconds = divmod(value.total_seconds(), 60)
    if "h" not in shown:
        return f"{minutes:.0f}:{seconds:09.6f}"
    hours_and_minutes = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    return f"{hours_and_minutes}:{seconds:09.6f}" if seconds or "s" in shown else hours_and_minutes
