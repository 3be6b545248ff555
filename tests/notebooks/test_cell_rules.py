"""The numbered notebooks teach in short cells, and keep their bookkeeping in report cells."""

import ast
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("[0-9A][0-9]_*.ipynb"))
pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem[:2])


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def is_report(cell):
    return "report" in cell.metadata.get("tags", [])


def names(cell, context):
    nodes = list(ast.walk(ast.parse(cell.source)))
    found = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, context)}
    if context is ast.Store:
        found |= {n.asname or n.name for n in nodes if isinstance(n, ast.alias)}
        found |= {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
        found |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    return found


def test_teaching_cells_are_short(path):
    sources = [cell.source for cell in code_cells(path) if not is_report(cell)]
    lengths = [sum(map(bool, source.splitlines())) for source in sources]
    assert np.median(lengths) <= 6, lengths
    assert sum(length > 14 for length in lengths) <= len(lengths) / 10, lengths


def test_teaching_cells_use_neither_the_page_nor_what_a_report_cell_made(path):
    taught, reported = set(), {"page"}
    for cell in code_cells(path):
        if is_report(cell):
            reported |= names(cell, ast.Store) - taught
        else:
            taught |= names(cell, ast.Store) - {"page"}
            assert not names(cell, ast.Load) & (reported - taught), cell.source


def test_no_assertion_stops_a_student_who_changed_something(path):
    for cell in code_cells(path):
        nodes = ast.walk(ast.parse(cell.source))
        assert not any(isinstance(node, ast.Assert) for node in nodes), cell.source


def test_report_cells_are_collapsed(path):
    for cell in filter(is_report, code_cells(path)):
        assert cell.metadata.get("jupyter", {}).get("source_hidden"), cell.source


def test_every_try_it_has_a_test(path):
    prose = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown"]
    asked = [
        n for text in prose for n in re.findall(r"^(\d)\. ", text.partition("# Try it")[2], re.M)
    ]
    tests = Path(__file__).with_name("try_it.py").read_text("utf-8")
    assert set(asked) == set(re.findall(rf"def test_{path.stem[:2]}_(\d)_", tests))
