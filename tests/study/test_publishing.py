"""A user's report is replaced whole or not at all, and nothing of theirs is lost."""

import errno
import shutil
import tempfile
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from aerogaze.study.cli import main
from aerogaze.study.cli import study_report as running
from aerogaze.study.run.publishing import digests, publish

FIRST = {"tables/a.csv": "a", "tables/b.csv": "b", "models/m.npz": "trained", "models/m.json": "{}"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    return {name: (folder / name).read_text() for name in digests(folder)}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A study outside any project, whose notebook is replaced by the files that it would write."""
    text = 'format = 1\n[[recordings]]\nfile = "a.csv"'
    write(tmp_path, {"study.toml": text, "a.csv": "time,x,y"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AEROGAZE_CACHE", raising=False)
    exporter = SimpleNamespace(from_filename=lambda _: ("page", None))
    monkeypatch.setattr(running, "_exporter", lambda: exporter)

    def run(files, meanwhile=lambda: None):
        def execute(notebook, draft, parameters, cache):
            study.caches.append(cache)
            meanwhile()
            write(draft, files)

        monkeypatch.setattr(running, "execute", execute)
        return main(["run-study", "study.toml"])

    study = SimpleNamespace(run=run, report=tmp_path / "study_report", caches=[])
    return study


def test_a_report_replaces_only_what_the_last_one_wrote(study, capsys):
    assert study.run({"old.csv": "ours"}) == 0
    write(study.report, {"mine.csv": "mine"})
    assert study.run({"new.csv": "ours"}) == 0
    assert sorted(path.name for path in study.report.rglob("*.csv")) == ["mine.csv", "new.csv"]
    assert study.run({"mine.csv": "ours"}) == 1
    (study.report / running.WRITTEN).unlink()
    assert study.run({}) == 1
    assert "no report of aerogaze's" in capsys.readouterr().err
    assert (study.report / "mine.csv").read_text() == "mine"


def test_edited_files_are_kept_aside_whether_rewritten_or_dropped(study, capsys):
    study.run(FIRST)
    study.run(FIRST | {"tables/a.csv": "newer"})
    assert not (study.report / "earlier").exists()
    edits = {"tables/a.csv": "my a", "tables/b.csv": "my b"}
    write(study.report, edits)
    assert study.run({name: FIRST[name] for name in FIRST.keys() - {"tables/b.csv"}}) == 0
    assert read(study.report / "tables") == {"a.csv": "a"}
    assert read(study.report / "earlier/1") == edits
    assert str(study.report / "earlier/1") in capsys.readouterr().out


def test_models_that_are_replaced_or_dropped_are_kept_as_a_set(study):
    study.run(FIRST)
    study.run(FIRST | {"models/m.npz": "quick"})
    study.run({})
    assert read(study.report / "earlier/1/models") == {"m.npz": "trained", "m.json": "{}"}
    assert read(study.report / "earlier/2/models") == {"m.npz": "quick", "m.json": "{}"}


def test_a_report_that_lists_no_digests_loses_nothing(study, tmp_path):
    listed = "\n".join([*FIRST, "../a.csv"])
    write(study.report, FIRST | {"tables/a.csv": "edited", running.WRITTEN: listed})
    assert study.run(FIRST) == 0
    assert read(study.report / "earlier/1") == {"tables/a.csv": "edited"}
    assert (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("failure", [PermissionError, KeyboardInterrupt])
def test_a_failure_at_any_move_leaves_the_folder_as_it_was(failure, tmp_path, monkeypatch):
    folder, draft, rename = tmp_path / "report", tmp_path / "draft", Path.rename
    new = {"tables/a.csv": "new", "figures/c.png": "c"}
    write(folder, FIRST)
    before, paths = digests(folder), set(folder.rglob("*"))
    for failing in range(len(FIRST) + len(new)):
        write(draft, new)

        def flaky(source, target, failing=failing, moves=count()):  # noqa: B008
            if next(moves) == failing:
                raise failure
            return rename(source, target)

        monkeypatch.setattr(Path, "rename", flaky)
        with pytest.raises(failure):
            publish(draft, folder, before)
        assert (read(folder), set(folder.rglob("*"))) == (FIRST, paths)
    assert publish(draft, folder, before) is None
    assert read(folder) == new


@pytest.mark.parametrize("locked", ["study_report", "tables", running.CACHE])
def test_an_unwritable_folder_is_refused_before_the_work(locked, study, monkeypatch, capsys):
    study.run(FIRST)
    before, make = read(study.report), tempfile.TemporaryFile

    def refusing(dir):  # root, who may run the tests, ignores a folder's permissions
        if dir.name == locked:
            raise PermissionError(errno.EACCES, "Permission denied")
        return make(dir=dir)

    monkeypatch.setattr(tempfile, "TemporaryFile", refusing)
    assert study.run({}) == 1
    assert f"{locked} (Permission denied)" in capsys.readouterr().err
    assert (len(study.caches), read(study.report)) == (1, before)


def test_a_second_run_at_the_same_time_is_told_so(study, capsys):
    second = []
    assert study.run(FIRST, lambda: second.append(main(["run-study", "study.toml"]))) == 0
    assert second == [1]
    assert "Another run is writing" in capsys.readouterr().err
    assert read(study.report).keys() == {*FIRST, "report.html", running.WRITTEN}


def test_the_next_run_clears_up_after_one_that_was_killed(study, tmp_path):
    study.run({}, lambda: shutil.copytree(study.report, tmp_path / "killed"))
    shutil.rmtree(study.report)
    (tmp_path / "killed").rename(study.report)
    write(next(study.report.glob("*.draft")), {"half.csv": ""})
    assert study.run(FIRST) == 0
    assert read(study.report).keys() == {*FIRST, "report.html", running.WRITTEN}


def test_outside_a_project_the_cache_is_beside_the_study(study, tmp_path, monkeypatch):
    study.run({})
    monkeypatch.setenv("AEROGAZE_CACHE", "chosen")
    study.run({})
    assert study.caches == [tmp_path / ".aerogaze_cache", tmp_path / "chosen"]
