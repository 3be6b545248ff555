"""The benchmarks' results as text.

Run as a script, it copies reports/results/benchmarks.csv into the table of docs/performance.md.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.paths import project_root


def readable(results: Iterable[dict] | pd.DataFrame) -> pd.DataFrame:
    """For the notebook and the manual alike."""

    def figure(value: float, suffix: str) -> str:
        rounded = f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
        return "" if np.isnan(value) else rounded + suffix

    def amount(value: float, unit: str) -> str:
        return (
            figure(1000 * value, " ms") if unit == "s" and value < 1 else figure(value, f" {unit}")
        )

    def cells(r: Any) -> dict[str, str]:
        ratio = figure(r.value, "× faster") if r.value >= 1 else figure(1 / r.value, "× as much")
        notes = [
            ratio,
            r.answers and f"answers {r.answers}",
            ": ".join(filter(None, (r.target, r.verdict))),
        ]
        return {
            "Work": r.work,
            "aerogaze": amount(r.ours, r.unit),
            "At a tenth": amount(r.tenth, r.unit),
            "At ten times": figure(r.growth, "×"),
            "Against": ": ".join(filter(None, (r.against, amount(r.theirs, r.unit)))),
            "Ratio, and any target": "; ".join(filter(None, notes)),
        }

    blanks = dict.fromkeys(["against", "answers", "target", "verdict"], "")
    words = pd.DataFrame(results).fillna(blanks)
    return pd.DataFrame(map(cells, words.itertuples()))


def refresh_manual(results: pd.DataFrame, manual: Path) -> None:
    """Replace what stands between the manual's two marks with these results."""
    table = readable(results)
    lines = [list(table), ["---"] * table.shape[1], *table.to_numpy()]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    where = f"Measured on {results['machine'].iloc[0]}."
    block = f"<!-- benchmarks -->\n\n{where}\n\n{body}\n\n<!-- /benchmarks -->"
    marked = re.compile(r"<!-- benchmarks -->.*<!-- /benchmarks -->", re.S)
    manual.write_text(marked.sub(lambda _: block, manual.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    source = sys.argv[1] if sys.argv[1:] else project_root() / "reports/results/benchmarks.csv"
    refresh_manual(pd.read_csv(source), project_root() / "docs/performance.md")
