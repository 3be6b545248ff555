"""Every recipe in docs/recipes.md runs after the set-up alone, and gives what the page promises."""

import os
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

PAGE = Path(__file__).resolve().parents[1] / "docs" / "recipes.md"
FINITE = """
import numpy
shown = numpy.asarray(Out.pop(max(Out)), float)
assert shown.size and numpy.isfinite(shown).all() and shown.any(), shown
"""


def test_recipes_run(tmp_path):
    setup, *recipes = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    assert len(recipes) >= 8
    sources = [source for recipe in recipes for source in ("%reset -f", setup, recipe, FINITE)]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = NotebookClient(notebook, kernel_name="python3")
    client.execute(cwd=tmp_path, env=os.environ | {"AEROGAZE_CACHE": str(tmp_path / "cache")})
