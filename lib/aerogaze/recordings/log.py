"""What a reader assumed about a file, and which of its rows it left out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

NOT_A_SAMPLE = "a marker or an event, or from another sensor"
NOT_A_FIXATION = "not a fixation"
EXCLUDED = "marked as excluded"


@dataclass
class ReadLog:
    """`left_out` counts rows by reason. `people` is everybody whom the file names."""

    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    first_line: dict[str, int] = field(default_factory=dict)
    people: set[str] = field(default_factory=set)

    def count(self, lines: Any, reason: str) -> None:
        """Count these lines as left out."""
        if len(lines):
            self.left_out[reason] += len(lines)
            self.first_line.setdefault(reason, lines[0])

    def leave_out(self, rows: pd.DataFrame, unwanted: Any, reason: str) -> pd.DataFrame:
        """The rows, which are indexed by line, without the `unwanted` ones."""
        unwanted = np.asarray(unwanted, bool)
        self.count(rows.index[unwanted], reason)
        return rows[~unwanted] if unwanted.any() else rows

    def sentences(self) -> list[str]:
        """The notes, and one for each reason to leave out rows that could have been samples."""
        return self.notes + [
            f"Rows left out ({reason}): {self.left_out[reason]:,}, the first on line {line}."
            for reason, line in self.first_line.items()
            if reason != NOT_A_SAMPLE
        ]
