"""Every recipe in docs/recipes.md runs after the set-up alone, and does what its text says."""

import os
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

PAGE = Path(__file__).resolve().parents[2] / "docs" / "recipes.md"
FINITE = """
import numpy as np
shown = Out.pop(max(Out))
assert np.size(shown) and np.isfinite(np.asarray(shown, float)).all(), shown
"""
DIFFERS = "(row,) = shown.itertuples(); assert row.low < row.value < row.high and row.value\n"
# By each recipe's heading. `shown` is what it ends on.
PROMISES = {
    "A new feature": DIFFERS
    + "assert more.values.shape[2] == 45 and np.nanmin(more.values[..., 0]) >= 0",
    "A new classifier": DIFFERS + "assert row.Index[0] == 'logistic'",
    "A new network": DIFFERS + "assert row.Index[0] == 'logistic'",
    "A new duration family": "assert set(held_out['family']) == {'weibull', 'geometric'}\n"
    "assert scores.xs('hsmm', level='model')['kappa'].mean() > 0.2",
    "Another window": DIFFERS
    + "assert longer.values.shape[1] == 3 and longer.index['start'].iloc[1] == 8",
    "Another effect": "(row,) = shown.itertuples(); assert row.low < 0.5 < row.high",
    "Another seed": "assert shown['value'].nunique() == 2",
    "A detector of your own": DIFFERS
    + "assert mine.values[..., 0].sum() < data.values[..., 0].sum()  # fewer fixations",
    "Other areas": "assert list(shown) == ['lower', 'outside', 'upper']\n"
    "assert np.allclose(shown.sum(axis=1), 1, atol=0.02) and not np.diag(shown).any()",
    "A live monitor": "since = shown.index.get_level_values('risk_since')\n"
    "assert 25 < since[0] < 30 and 3 < np.diff(since).mean() < 5 and shown.between(0, 1).all()",
    # Experts were simulated to look more at the window.
    "A mixed model of trials": "assert shown.loc['group[T.novice]', 1] < 0",
    "Samples with an area and no position": "assert shown.to_numpy().tolist() == "
    "[[0, 400], [400, 1000]]",
    # With normal tests, 2 (3.02 + 0.84)² / 0.8² is 47 and half of that 23. t tests need a few more.
    "How many people a comparison needs": "assert shown.tolist() == [49, 28]",
}


def test_recipes_do_what_they_say(tmp_path):
    sections = re.findall(r"## (.*?)\n.*?```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    (_, setup), *recipes = sections
    assert [heading for heading, _ in recipes] == list(PROMISES)
    sources = []
    for heading, recipe in recipes:
        sources += ["%reset -f", setup, recipe, FINITE + PROMISES[heading]]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = NotebookClient(notebook, kernel_name="python3")
    client.execute(cwd=tmp_path, env=os.environ | {"AEROGAZE_CACHE": str(tmp_path / "cache")})
