"""What a report tells the user about the parts it left out, and tables safe for a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts so. Some split cells at semicolons, whatever the quoting.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")


class Skip(Exception):
    """An analysis that this study cannot support. The message says why."""


@dataclass
class Skipped:
    """The analyses that a study could not support.

    Attributes
    ----------
    reasons : dict
        Why not, by analysis.
    """

    reasons: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def if_impossible(self, analysis: str) -> Iterator[None]:
        """Run a block; at a Skip, leave it and keep the reason."""
        self.reasons.pop(analysis, None)
        try:
            yield
        except Skip as reason:
            self.reasons[analysis] = str(reason)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """UTF-8 that Excel recognises, with an apostrophe before any text that would be a formula."""

    def inert(cell: object) -> object:
        return FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell

    safe = table.round(6).rename(columns=inert)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(inert)
    safe.to_csv(path, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
