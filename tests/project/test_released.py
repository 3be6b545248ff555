"""What each released version documented still runs, and what it stored still opens."""

import io
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from pkgutil import resolve_name

import api_names
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from aerogaze.classifiers import load_classifier
from aerogaze.markov import HSMM
from aerogaze.study import own

ROOT = Path(__file__).resolve().parents[2]
RELEASES = ("c2982e4", "ae426ab", "925fc89")
RECIPES = "docs/recipes.md"
RUN_BY_OTHER_TESTS = (
    "README.md",
    "docs/features.md",
    "docs/hsmm.md",
    "docs/evaluation.md",
    RECIPES,
)


def git(*arguments):
    try:
        return subprocess.check_output(["git", "-C", ROOT, *arguments], stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this copy has no git history that reaches its releases")


def blocks(text):
    return re.findall(r"```python\n(.*?)```", text, re.S)


def released_blocks(release):
    """By page, leaving out what another test runs, unchanged, from today's pages."""
    names = git("ls-tree", "-r", "--name-only", release, "README.md", "docs").decode().split()
    for page in (name for name in names if name.endswith(".md")):
        then = blocks(git("show", f"{release}:{page}").decode())
        now = blocks((ROOT / page).read_text("utf-8")) if page in RUN_BY_OTHER_TESTS else []
        if page == RECIPES and then[0] == now[0]:  # each recipe needs the set-up
            changed = [block for block in then if block not in now]
            yield page, changed and [then[0], *changed]
        else:
            yield page, [] if set(then) <= set(now) else then


def run_pages(pages, folder):
    sources = [source for page in pages if page for source in ("%reset -f", *page)]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = NotebookClient(notebook, kernel_name="python3")
    client.execute(cwd=folder, env=os.environ | {"AEROGAZE_CACHE": str(folder / "cache")})


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def stored(shared, release):
    return shared / "released" / release


def test_the_released_examples_run(release, tmp_path):
    pages = dict(released_blocks(release))
    del pages["docs/your-study.md"]  # it needs stored models, and is run below
    recording = "example/recordings/cadet1.csv.gz"
    (tmp_path / recording).parent.mkdir(parents=True)
    (tmp_path / recording).write_bytes(git("show", f"{release}:{recording}"))
    rows = "".join(f"{10 * n},{900 + n % 7},{500 + n % 5}\n" for n in range(100))
    (tmp_path / "blick.csv").write_text(f"Zeit,Blick X,Blick Y\n{rows}")
    assert sum(map(len, pages.values())) >= 3
    run_pages(pages.values(), tmp_path)


def test_the_released_example_of_saved_models_runs(release, stored, tmp_path, monkeypatch):
    (example,) = dict(released_blocks(release))["docs/your-study.md"]
    (tmp_path / "new").symlink_to(stored)
    (tmp_path / RELEASES[0]).symlink_to(stored.with_name(RELEASES[0]))  # it has the recordings
    (tmp_path / "first_study").mkdir()
    (tmp_path / "first_study/study_report").symlink_to(stored)
    monkeypatch.chdir(tmp_path)
    exec(example, made := {})
    assert len(made["data"].quality) == 6


def test_every_name_in_the_released_api_reference_is_still_there(tmp_path):
    archive = git("archive", "--format=zip", "925fc89", "lib", "docs/site/api")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    # Only that commit's library can say which members and parameters its pages showed.
    command = [sys.executable, api_names.__file__, tmp_path / "docs/site/api"]
    released = os.environ | {"PYTHONPATH": str(tmp_path / "lib")}
    shown = subprocess.check_output(command, env=released, text=True).splitlines()
    assert "aerogaze.markov:HSMM.decode self sequence" in shown
    for name, *parameters in map(str.split, shown):
        assert set(parameters) <= set(api_names.parameters(resolve_name(name))), name


def test_stored_models_give_the_answers_that_they_gave(stored):
    with np.load(stored / "expected.npz") as expected:
        for name, tolerance in (("logistic", 1e-9), ("cnn_lstm", 1e-4)):
            found = load_classifier(stored / f"models/{name}.npz").predict_proba(expected["x"])
            np.testing.assert_allclose(found, expected[name], atol=tolerance)
        score = HSMM.load(stored / "models/hsmm.npz").score(expected["sequence"])
        assert score == pytest.approx(expected["score"])


def test_stored_models_apply_to_the_study_beside_them(stored):
    data, saved = (
        own.measure(own.load_study(stored / "study.toml")),
        own.SavedModels(stored / "models"),
    )
    for name in ("logistic", "cnn_lstm"):
        risk = saved.predict_forgetting(name, data)
        assert risk["person"].nunique() == 6
        assert risk["probability"].between(0, 1).all()
        assert risk["probability"].std() > 0
    states = saved.decode_states(data)["state"]
    assert len(states) == len(data.dwells)
    assert states.notna().all()
    assert states.nunique() > 1


@pytest.mark.parametrize("folder", ["ae426ab", "925fc89", "925fc89/fixations"])
def test_a_stored_pooled_model_decodes_the_states_that_it_did(shared, folder):
    stored = shared / "released" / folder
    data = own.measure(own.load_study(stored / "study.toml"))
    found = own.SavedModels(stored / "models").decode_states(data)
    expected = pd.read_csv(stored / "states.csv")
    pd.testing.assert_frame_equal(
        found[expected.columns].reset_index(drop=True), expected, check_dtype=False, atol=1e-3
    )


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_stored_study_of_fixations_opens_whole(shared, stored):
    data = own.measure(own.load_study(stored / "fixations/study.toml"))
    folder = shared / "released/ae426ab/fixations"  # it has the tables
    assert len(data.events) == len(pd.read_csv(folder / "fixations.csv.gz"))
    assert len(data.groups) == len(pd.read_csv(folder / "people.csv"))
