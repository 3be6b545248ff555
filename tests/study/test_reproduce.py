import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from aerogaze.study.findings import Results
from aerogaze.study.reproduce import copy_findings, main

PARAMETERS = 'PROFILE = "quick"\nSEED = 1\nOUTPUT = "build/lab"'
WRITE = "import pathlib\npathlib.Path(OUTPUT, 'result.txt').write_text(PROFILE + {!r});"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "Makefile").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_notebook(name, *cells):
    first = new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})
    notebook = new_notebook(cells=[first, *map(new_code_cell, cells)])
    nbformat.write(notebook, f"notebooks/{name}.ipynb")  # with no kernelspec: a run needs none


def reports(project):
    return {path.name: path.read_bytes() for path in (project / "reports").iterdir()}


def test_only_what_is_stale_reruns_and_a_failure_leaves_the_report_alone(project, capsys):
    write_notebook("01_a", WRITE.format(" one"))
    assert main([]) == 0
    first = reports(project)
    assert first["result.txt"] == b"default one"
    assert main([]) == 0
    assert capsys.readouterr().out.count("up to date") == 1

    # A fresh clone has the reports but not the stamps. It reruns, to the same bytes.
    (project / "build").rename(project / "elsewhere")
    assert main([]) == 0
    assert "up to date" not in capsys.readouterr().out
    assert reports(project) == first

    write_notebook("01_a", WRITE.format(" two"), "1 / 0")
    assert main([]) == 1
    assert "01_a.ipynb stopped in code cell 3:\n    1 / 0" in capsys.readouterr().err
    assert reports(project) == first


@pytest.mark.parametrize("leave", ["sys.exit()", "sys.exit(0)", "sys.exit(3)"])
def test_a_notebook_that_exits_early_fails_and_keeps_its_earlier_results(project, capsys, leave):
    write_notebook("01_a", WRITE.format(""))
    assert main([]) == 0
    first = reports(project)
    write_notebook("01_a", f"import sys; {leave}", WRITE.format(""))
    assert main([]) == 1
    assert f"stopped in code cell 2:\n    import sys; {leave}" in capsys.readouterr().err
    assert reports(project) == first


@pytest.mark.parametrize("stop", ["os.kill(os.getppid(), 2); time.sleep(60)", "os._exit(1)"])
def test_an_interrupt_or_a_dead_kernel_names_the_cell_and_writes_nothing(project, stop):
    write_notebook("01_a", WRITE.format(""), f"import os, time; {stop}", "1")
    command = [sys.executable, "-m", "aerogaze.study.reproduce"]
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job would not
    finished = subprocess.run(
        command, capture_output=True, text=True, timeout=120, preexec_fn=listen
    )
    assert finished.returncode == 1
    assert "01_a.ipynb stopped in code cell 3:\n    import os" in finished.stderr
    assert "Traceback" not in finished.stderr
    assert not (project / "reports").exists()


def test_a_failure_stops_the_notebook_beside_it_and_the_findings_come_last(project, capsys):
    write_notebook("01_slow", "import time; time.sleep(3)", WRITE.format(""))
    write_notebook("10_findings", "assert open('../reports/result.txt').read() == 'default'")
    assert main([]) == 0
    write_notebook("01_broken", "1 / 0")
    write_notebook("01_slow", "import time; time.sleep(1000)")
    assert main([]) == 1
    said = capsys.readouterr().err
    assert "01_broken.ipynb stopped" in said
    assert "01_slow" not in said
    assert sorted(reports(project)) == ["01_slow.ipynb", "10_findings.ipynb", "result.txt"]


def test_a_damaged_stamp_an_edited_module_or_an_edited_report_reruns(project, capsys):
    (project / "notebooks/helper.py").write_text("from deeper import WORD")
    (project / "notebooks/deeper.py").write_text("WORD = 'one'")
    write_notebook("01_a", "import helper\nPROFILE = helper.WORD", WRITE.format(""))
    assert main([]) == 0
    next(project.glob("build/stamps/*/*")).write_text("")
    assert main([]) == 0
    (project / "notebooks/deeper.py").write_text("WORD = 'three'")
    assert main([]) == 0
    assert reports(project)["result.txt"] == b"three"
    (project / "reports/result.txt").write_text("mine")
    assert main([]) == 0
    assert (project / "reports/earlier/1/result.txt").read_text() == "mine"
    assert "up to date" not in capsys.readouterr().out


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_nothing_in_the_temporary_folder(project, stop):
    busy = """import pathlib, time, numpy
from aerogaze.study.run import PROFILES, Run
def job(n, values):
    pathlib.Path("busy").touch()
    time.sleep(100)
Run(PROFILES["quick"], 0).map(job, [(n, numpy.ones(10**6)) for n in (1, 2)], "")"""
    write_notebook("01_a", WRITE.format(""), busy)
    (project / "tmp").mkdir()
    started = psutil.Popen(
        [sys.executable, "-m", "aerogaze.study.reproduce"],
        env=os.environ | {"TMPDIR": str(project / "tmp")},
        stderr=subprocess.PIPE,
    )
    while not (project / "notebooks/busy").exists() and started.poll() is None:
        time.sleep(0.1)
    children = started.children(recursive=True)
    started.send_signal(stop)
    _, said = started.communicate(timeout=60)  # a worker that lived on would hold the pipe open
    _, left = psutil.wait_procs(children, timeout=3)
    assert len(children) >= 3
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)
    assert not list((project / "tmp").rglob("result.txt"))
    if stop == signal.SIGTERM:
        assert b"Traceback" not in said
        assert not list(project.rglob("*.npy"))
        assert not (project / "reports").exists()


def test_without_public_data_the_rest_runs_and_the_end_says_what_did_not(project, capsys):
    write_notebook("01_real", "from aerogaze.datasets.download import *\nraise Unavailable('down')")
    write_notebook("02_simulated", WRITE.format(""))
    assert main(["--profile", "quick"]) == 0
    assert (project / "build" / "quick" / "result.txt").read_text() == "quick"
    assert not (project / "reports").exists()
    ending = capsys.readouterr().out.split("Not rerun")[1]
    assert "01_real: down" in ending
    assert "AEROGAZE_MIRROR" in ending


def test_the_findings_replace_only_the_marked_part(tmp_path):
    (tmp_path / "from").write_text(r"x <!-- findings -->new \1<!-- /findings --> y")
    (tmp_path / "to").write_text("a <!-- findings -->old<!-- /findings --> b")
    copy_findings(tmp_path / "from", tmp_path / "to")
    assert (tmp_path / "to").read_text() == r"a <!-- findings -->new \1<!-- /findings --> b"


OPENING = "from aerogaze.study import begin\nrun, page = begin({!r}, PROFILE, SEED, OUTPUT)"


def test_a_run_ends_by_comparing_its_findings_with_those_that_it_replaced(project, capsys):
    def run(value, verdict):
        write_notebook(
            "10_findings",
            OPENING.format("10_findings"),
            f"page.record({value}, dataset='', metric='headline', finding='The score')",
            f"page.record(0, dataset='', metric='claim', finding='It wins', verdict={verdict!r})",
            "page.finish('')",
        )
        assert main(["--profile", "quick"]) == 0
        return capsys.readouterr().out

    assert "replaced" not in run(0.75, "Supported")
    said = run(0.752, "Not shown")
    assert "0.002, within the tolerance of 0.02: The score went from 0.750 to 0.752" in said
    assert said.endswith('It wins: was "Supported", is "Not shown".\n')


def test_a_renamed_copy_of_a_notebook_writes_results_of_its_own(project):
    for name, value in {"04_forgetting": 0.57, "04_mine": 0.99}.items():
        recording = f"page.record({value}, dataset='', metric='accuracy')"
        write_notebook(name, OPENING.format("04_forgetting"), recording, "page.finish('')")
    assert main([]) == 0
    results = Results(project / "reports/results")
    assert results.get("04_forgetting").value == 0.57
    assert results.get("04_mine").value == 0.99
    with pytest.raises(ValueError, match="04_forgetting and 04_mine"):
        results.get("04")


def test_a_run_uses_its_own_interpreter_whatever_jupyter_lists(project, monkeypatch):
    (project / "jupyter/kernels/python3").mkdir(parents=True)
    foreign = {"argv": ["no-such-python", "{connection_file}"], "language": "python"}
    (project / "jupyter/kernels/python3/kernel.json").write_text(json.dumps(foreign))
    monkeypatch.setenv("JUPYTER_PATH", str(project / "jupyter"))
    write_notebook("01_a", "import sys\nPROFILE = sys.executable", WRITE.format(""))
    assert main([]) == 0
    assert reports(project)["result.txt"].decode() == sys.executable


def test_the_answer_is_lifted_to_the_top_and_progress_stays_out_of_a_log(project, capsys):
    opening = "from aerogaze.study import begin\nrun, page = begin('a', PROFILE, 0, OUTPUT)"
    bar = "import sys, tqdm\nlist(tqdm.tqdm(range(3), 'Folds'))\nprint('Careful', file=sys.stderr)"
    write_notebook("01_a", opening, bar, "print('Middle')", "page.finish('Yes.')")
    assert main([]) == 0
    assert capsys.readouterr().err == "Careful\n"
    cells = nbformat.read(project / "reports/01_a.ipynb", 4).cells
    answer, middle = (output for cell in cells for output in cell.outputs)
    assert answer.data["text/markdown"] == "**Answer.** Yes."
    assert middle.text == "Middle\n"
