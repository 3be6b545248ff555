"""Teaching cells, run on a student's own input."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest


def teaching_cells(name, first, last):
    """The code from the teaching cell that holds `first` to the one that holds `last`."""
    cells = nbformat.read(Path(__file__).parents[2] / "notebooks" / name, 4).cells
    code = [c.source for c in cells if c.cell_type == "code" and not c.metadata.get("tags")]
    start, stop = (next(n for n, s in enumerate(code) if text in s) for text in (first, last))
    return "\n".join(code[start : stop + 1])


def miner_cells(dwells):
    made = {"dwells": dwells, "MIN_SUPPORT": 0.05, "MAX_GAP": 1, "SEED": 0}
    imports = teaching_cells("03_scan_patterns.ipynb", "import PrefixSpan", "import PrefixSpan")
    cells = teaching_cells("03_scan_patterns.ipynb", "four = ", "long_rules = ")
    equal_scans = cells.replace('"BEDC", "DBC"]', '"BDC", "BDC", "BDC"]')
    exec(imports.partition("run, page =")[0] + equal_scans, made)
    return made


@pytest.mark.parametrize("scan", ["ABC" * 3, "AB"])
def test_the_miners_cells_count_equal_scans_and_take_a_small_table(scan):
    rows = [(p, p, "cruise", a, t, t + 1) for p in "PQRST" for t, a in enumerate(scan)]
    columns = ["person", "recording", "phase", "area", "onset", "offset"]
    made = miner_cells(pd.DataFrame(rows, columns=columns))
    assert made["counts"].loc["B → D → C", "no limit"] == 5
    assert made["ours"]["A → B"] == 5
    assert len(made["best_rules"]) == (len(scan) > 2)
