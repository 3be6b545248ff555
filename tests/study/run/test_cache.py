import errno
import importlib
import pkgutil
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from aerogaze import gaze
from aerogaze.classifiers import Network, make_classifier
from aerogaze.evaluation import folds
from aerogaze.evaluation.folds import predict_fold
from aerogaze.study.radar import radar_windows
from aerogaze.study.run import PROFILES, Run, sources
from aerogaze.study.run.fingerprint import Fingerprints
from aerogaze.study.run.parallel import stop_workers

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # no quiet retreat from the workers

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


def fingerprint(value):
    return Fingerprints().of(value)[0]


@pytest.fixture
def run(tmp_path):
    return Run(PROFILES["quick"], 0, tmp_path / "cache")


@pytest.fixture(scope="module")
def own_folder(tmp_path_factory):
    """On the path before any worker starts, as a notebook's folder is."""
    folder = tmp_path_factory.mktemp("own")
    stop_workers()
    with pytest.MonkeyPatch.context() as patching:
        patching.syspath_prepend(folder)
        patching.setattr(sys, "dont_write_bytecode", True)  # edits come within one second
        yield folder


@pytest.fixture
def write_module(own_folder):
    def write(name, source):
        (own_folder / f"{name}.py").write_text(source)
        shutil.rmtree(own_folder / "__pycache__", ignore_errors=True)
        importlib.invalidate_caches()
        sys.modules.pop(name, None)
        return importlib.import_module(name)

    return write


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
    "cell",
    [
        "import functools\n@functools.cache\ndef gain(): return 1\ndef stage(): return gain()",
        "import numba\n@numba.njit\ndef gain(): return 1\ndef stage(): return gain()",
        "import contextlib\n@contextlib.contextmanager\ndef g(): yield 1\ndef stage(): g()",
        "import functools\nclass stage:\n @functools.cached_property\n def gain(self): return 1",
        "import dataclasses\n@dataclasses.dataclass\nclass stage:\n gain: int = 1",
        "import enum\nclass stage(enum.Enum):\n GAIN = 1",
        "def stage(): return stage.gain\nstage.gain = 1",
    ],
)
def test_an_edit_is_seen_through_a_decorator_or_a_class(cell):
    first, again, edited = (fingerprint(defined(c)) for c in (cell, cell, cell.replace("1", "2")))
    assert first == again != edited


@pytest.mark.parametrize(
    "cell",
    [
        "import helper\ndef stage(): return helper.gain()",
        "from helper import gain as stage",
        "def stage():\n from helper import gain\n return gain()",
        "def stage():\n import helper\n return helper.gain()",
        "import helper\ndef stage(): return getattr(helper, 'gain')()",
        "import helper\ndef stage(): return helper.Model().gain()",
    ],
)
def test_an_edit_to_a_users_file_is_seen_however_it_is_reached(cell, write_module, run):
    helper = "import deeper\ndef gain(): return deeper.K\nclass Model:\n gain = staticmethod(gain)"
    for gain in (1, 2):
        write_module("deeper", f"K = {gain}")
        write_module("helper", helper)
        assert run.cached(defined(cell)) == gain


def test_workers_follow_a_reloaded_file_and_never_answer_for_other_code(write_module, run):
    for gain in (1, 2):
        module = write_module("reloaded", f"def scale(x): return {gain} * x")
        assert run.map(module.scale, [(n,) for n in range(4)], "") == [gain * n for n in range(4)]
    write_module("reloaded", "def scale(x): return 3 * x")
    stop_workers()
    with (
        patch.dict(sys.modules, reloaded=module),  # edited on disk, and not reloaded
        pytest.warns(UserWarning, match="restart the kernel"),
    ):
        assert run.map(module.scale, [(10,)], "") == [20]


@pytest.mark.parametrize("way", ["cached", "map"])
def test_a_patched_constant_is_used_and_never_passes_for_the_real_one(way, run):
    index = pd.DataFrame({"person": range(20)})

    def stopping_people(seed):
        job = (index, "by_person", 2, seed)
        if way == "cached":
            return len(run.cached(folds.make_folds, *job)[0].validation)
        return len(run.map(folds.make_folds, [job], "")[0][0].validation)

    assert stopping_people(0) == 2
    with patch.object(folds, "STOPPING_SHARE", 0.5):
        assert [stopping_people(seed) for seed in (0, 1)] == [5, 5]
    assert [stopping_people(seed) for seed in (0, 1, 2, 3)] == [2] * 4


def test_a_patched_function_or_method_reaches_the_workers(run):
    mine = defined("def stage(*_): return ['mine']")
    with patch.object(folds, "_blocked_fold", mine):
        assert run.map(folds.make_folds, [(None, "blocked", 1, 0)], "") == [[["mine"]]]
    with patch.object(Network, "predict", mine):
        assert run.map(defined("def stage(n): return n.predict()"), [(Network(),)], "") == [
            ["mine"]
        ]


def test_a_memo_does_not_outlive_the_constant_that_it_read(run):
    stage = defined(
        "import functools\nK = 1\n@functools.cache\ndef gain(): return K\n"
        "def stage(x): return x * gain()"
    )
    assert run.cached(stage, 10) == 10
    stage.__globals__["K"] = 2
    assert (run.cached(stage, 10), run.map(stage, [(20,)], "")) == (20, [40])


def test_a_result_follows_the_file_that_it_read(run, tmp_path):
    stage = defined(
        "import pandas as pd\ndef stage(folder):\n"
        " with open(f'{folder}/calls', 'a') as calls: calls.write('.')\n"
        " return pd.read_csv(f'{folder}/gain.csv').iat[0, 0]"
    )
    for gain in (1, 1, 2):
        (tmp_path / "gain.csv").write_text(f"gain\n{gain}")
        assert run.cached(stage, tmp_path) == gain
    assert (tmp_path / "calls").read_text() == ".."


def test_what_cannot_be_described_is_computed_every_time(run):
    stage = defined("numbers = (n for n in range(9))\ndef stage(): return next(numbers)")
    with pytest.warns(UserWarning, match="not caching"):
        assert [run.cached(stage), *run.map(stage, [()], "")] == [0, 1]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:-9], lambda old: old.replace(b"GAZE", b"MAZE")]
)
def test_a_damaged_entry_is_computed_again(damage, run):
    run.cached(str.upper, "gaze")
    (entry,) = run.cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert run.cached(str.upper, "gaze") == "GAZE"
    assert entry.read_bytes() == whole


@pytest.mark.parametrize("package", ["pomegranate", "torch", "keras"])
def test_a_new_version_of_a_numerical_package_is_seen(package, tmp_path, monkeypatch):
    before = fingerprint(abs)
    (tmp_path / f"{package}-99.dist-info").mkdir()
    (tmp_path / f"{package}-99.dist-info/METADATA").write_text(f"Name: {package}\nVersion: 99")
    monkeypatch.syspath_prepend(tmp_path)
    sources.numerical_versions.cache_clear()
    after = fingerprint(abs)
    sources.numerical_versions.cache_clear()
    assert after != before


def test_a_network_depends_on_its_own_code_and_windows_on_no_figure():
    def packages(value):
        return {owner.split(".")[1] for owner, _ in Fingerprints().of(value)[1]}

    assert packages((predict_fold, make_classifier("cnn_lstm"))) == {"classifiers", "evaluation"}
    assert packages(gaze.clean) <= {"gaze", "recordings"}
    assert packages(radar_windows) == {"study", "datasets", "gaze", "recordings"}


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


def test_every_module_of_the_library_can_be_described():
    """State that cannot be, such as an open file in a global, would turn the cache off."""
    modules = [
        importlib.import_module(found.name)
        for found in pkgutil.walk_packages([str(sources.LIBRARY)], "aerogaze.")
    ]
    assert fingerprint(modules) == fingerprint(modules)


def test_importing_the_library_loads_neither_framework():
    code = """
import importlib, pkgutil, sys, aerogaze
for module in pkgutil.walk_packages(aerogaze.__path__, "aerogaze."):
    importlib.import_module(module.name)
print(sorted({"tensorflow", "keras", "torch"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_full_disk_loses_no_result_and_leaves_no_file(tmp_path, monkeypatch):
    def half_written(path, content):
        with open(path, "wb") as file:
            file.write(content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half_written)
    with pytest.warns(UserWarning, match="not being cached.*No space left"):
        assert Run(PROFILES["quick"], 0, tmp_path).cached(str.upper, "gaze") == "GAZE"
    assert not list(tmp_path.iterdir())
