import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from aerogaze.classifiers import make_classifier
from aerogaze.gaze import clean
from aerogaze.study.run import PROFILES, Run
from aerogaze.study.run import fingerprint as fingerprints
from aerogaze.study.run.fingerprint import fingerprint

CELL = """
SCALE = 2
def helper(x, depth=1):
    return helper(x, 0) if depth else [v * SCALE + 1 for v in x]
class Model:
    @property
    def size(self):
        return 5
def stage(x):
    return helper(x), Model().size
"""


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["stage"]


@pytest.mark.parametrize(
    "edit", [("SCALE = 2", "SCALE = 3"), ("+ 1", "- 1"), ("depth=1", "depth=2"), ("5", "6")]
)
def test_an_edit_to_anything_that_a_notebook_function_uses_is_seen(edit):
    assert fingerprint(defined(CELL)) == fingerprint(defined("\n# moved down\n" + CELL))
    assert fingerprint(defined(CELL)) != fingerprint(defined(CELL.replace(*edit)))
    wrapped = [{"extra": partial(defined(cell))} for cell in (CELL, CELL.replace(*edit))]
    assert fingerprint(wrapped[0]) != fingerprint(wrapped[1])


@pytest.mark.parametrize(
    ("module", "affected"),
    [("gaze.runs", "clean"), ("recordings.recording", "clean"), ("classifiers.networks", "model")],
)
def test_an_edit_to_the_library_voids_what_imports_it_and_no_more(module, affected, monkeypatch):
    values = {"clean": clean, "model": make_classifier("logistic")}
    sources = fingerprints.library_sources()
    before = {name: fingerprint(value) for name, value in values.items()}
    sources[f"aerogaze.{module}"] += "# edited"
    monkeypatch.setattr(fingerprints, "library_sources", lambda: sources)
    assert [name for name, v in values.items() if fingerprint(v) != before[name]] == [affected]


def test_data_counts_by_content():
    frame = pd.DataFrame({"a": np.arange(3000.0), "b": "text"})
    assert fingerprint(frame) == fingerprint(frame[["a"]].assign(b="text"))
    changed = frame.copy()
    changed.loc[1500, "a"] += 1e-9
    others = [frame, changed, frame.rename(columns={"a": "c"}), frame.set_axis(frame.index + 1)]
    assert len(set(map(fingerprint, others))) == 4


def test_a_failed_run_resumes_without_repeating_finished_jobs(tmp_path):
    def job(n):
        with open(tmp_path / "calls", "a") as calls:
            calls.write(f"{n}\n")
        if n == 9 and not (tmp_path / "mended").exists():
            raise RuntimeError("broken")
        return n * n

    run, jobs = Run(PROFILES["quick"], 0, tmp_path / "cache"), [(n,) for n in range(10)]
    with pytest.raises(RuntimeError, match="broken"):
        run.map(job, jobs, "Squares")
    kept = len(list(run.cache.iterdir()))
    (tmp_path / "mended").touch()
    (tmp_path / "calls").unlink()
    assert run.map(job, jobs, "Squares") == [n * n for n in range(10)]
    assert kept > 0
    assert len((tmp_path / "calls").read_text().split()) == 10 - kept


def test_importing_the_library_loads_neither_framework():
    code = """
import importlib, pkgutil, sys, aerogaze
for module in pkgutil.walk_packages(aerogaze.__path__, "aerogaze."):
    importlib.import_module(module.name)
print(sorted({"tensorflow", "keras", "torch"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
