"""The local workers: how many there are, what they are sent, and how they recover."""

import os
import signal
import threading
import time

import joblib
import nbformat
import numpy as np
import psutil
import pytest
from nbclient import NotebookClient
from threadpoolctl import threadpool_info

from aerogaze.study.run import PROFILES, Run
from aerogaze.study.run.parallel import SHARING, in_parallel, stop_workers


def processes(count):
    return [process for _, process in in_parallel((str(n), os.getpid) for n in range(count))]


def test_a_notebook_takes_half_the_cores_until_the_other_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setenv(SHARING, str(tmp_path / "sharing"))
    (tmp_path / "sharing").touch()
    shared = set(processes(4))
    assert len(shared) == 1 and os.getpid() not in shared
    (tmp_path / "sharing").unlink()
    assert len(alone := set(processes(4))) == 2 and shared < alone


def test_workers_use_one_thread_whatever_the_caller_does(monkeypatch):
    stop_workers()
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    ((_, libraries),) = in_parallel([("", threadpool_info)])
    assert {library["num_threads"] for library in libraries} == {1}


def test_a_worker_that_was_killed_between_jobs_is_replaced():
    stop_workers()
    (first,) = processes(1)
    (watcher,) = [thread for thread in threading.enumerate() if "ExecutorManager" in thread.name]
    os.kill(first, signal.SIGKILL)
    watcher.join()
    assert processes(1) != [first]


def test_a_failure_ends_the_other_job(tmp_path, monkeypatch):
    def sleep():
        (tmp_path / "draft").write_text(str(os.getpid()))
        (tmp_path / "draft").rename(tmp_path / "sleeper")
        time.sleep(600)

    def fail():
        while not (tmp_path / "sleeper").exists():
            time.sleep(0.05)
        return 1 / 0

    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    with pytest.raises(ZeroDivisionError):
        list(in_parallel([("", fail), ("", sleep)]))
    assert not psutil.pid_exists(int((tmp_path / "sleeper").read_text()))


@pytest.mark.parametrize("order", ["C", "F"])
def test_each_job_has_its_own_copy_of_a_large_array(tmp_path, order):
    def spoil(n, values):
        corner = values[0, 1]
        values[0, 1] = -1
        return n, corner, type(values), values.flags.f_contiguous

    values = np.arange(400_000.0).reshape(1000, -1).copy(order)
    run = Run(PROFILES["quick"], 0, tmp_path / "cache")
    found = run.map(spoil, [(n, values) for n in range(5)], "")
    assert found == [(n, 1, np.ndarray, order == "F") for n in range(5)]
    assert values[0, 1] == 1


def test_an_error_in_a_notebooks_function_shows_its_line_and_no_other(tmp_path):
    function = "import pandas as pd\ndef mine(n):\n    return pd.DataFrame()['size']"
    call = "from aerogaze.study.run import *\nRun(PROFILES['quick'], 0).map(mine, [(1,)], '')"
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, (function, call))])
    client = NotebookClient(notebook, kernel_name="python3", allow_errors=True)
    client.execute(env=os.environ | {"AEROGAZE_CACHE": str(tmp_path)})
    where, what = notebook.cells[1].outputs[-1].traceback
    assert where.endswith("line 3, in mine\n    return pd.DataFrame()['size']")
    assert what == "KeyError: 'size'"
