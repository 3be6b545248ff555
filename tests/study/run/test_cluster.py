import importlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dask.distributed import LocalCluster

from aerogaze.classifiers import make_classifier
from aerogaze.datasets.radar import SCREEN, simulate_radar
from aerogaze.gaze import detect_events, make_sequences
from aerogaze.study import own
from aerogaze.study.forgetting import cross_validate
from aerogaze.study.radar import radar_windows
from aerogaze.study.run import Profile, Run
from aerogaze.study.run.parallel import stop_workers

TINY = Profile("tiny", controllers=6, minutes=10, folds=2)
OPTIONS = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, **OPTIONS) as started:
        yield started


def test_a_cluster_gives_the_local_results(cluster, tmp_path, monkeypatch):
    def study(folder):
        run = Run(TINY, 1, tmp_path / folder)
        models = {name: make_classifier(name, epochs=2) for name in ("logistic", "cnn")}
        predictions = cross_validate(run, make_sequences(radar_windows(run)), models).predictions
        return predictions, run.map(os.getpid, [()], "Processes")[0]

    local, _ = study("local")
    monkeypatch.setenv("AEROGAZE_CLUSTER", cluster.scheduler_address)
    remote, process = study("remote")
    assert process in [nanny.pid for nanny in cluster.workers.values()]
    pd.testing.assert_frame_equal(remote, local, check_exact=True)


@pytest.mark.parametrize("at_first", [0, 1])
def test_a_cluster_with_one_worker_or_none_yet_still_runs_the_jobs(tmp_path, monkeypatch, at_first):
    with LocalCluster(n_workers=at_first, **OPTIONS) as small:
        monkeypatch.setenv("AEROGAZE_CLUSTER", small.scheduler_address)
        small.scale(1)
        (process,) = Run(TINY, 1, tmp_path).map(os.getpid, [()], "Processes")
        assert process in [nanny.pid for nanny in small.workers.values()]


def test_a_worker_that_dies_loses_nothing(cluster, tmp_path, monkeypatch):
    def total(n, values):
        if n == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return values.sum() + n

    monkeypatch.setenv("AEROGAZE_CLUSTER", cluster.scheduler_address)
    values = np.ones(100_000)
    totals = Run(TINY, 1, tmp_path / "cache").map(total, [(n, values) for n in range(12)], "Sums")
    assert (tmp_path / "died").exists()
    assert totals == [100_000 + n for n in range(12)]


@pytest.mark.parametrize("shared_disk", [True, False])
def test_own_files_are_measured_where_they_can_be_seen(cluster, tmp_path, monkeypatch, shared_disk):
    def detect(samples):
        return detect_events(samples).assign(process=os.getpid())

    simulate_radar(1, minutes=1).recording.samples.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "study.toml").write_text('format = 1\n[[recordings]]\nfile = "a.csv"')
    study = own.load_study(tmp_path / "study.toml")
    # The cluster's workers started in another folder, so they do not find a relative path.
    monkeypatch.chdir(tmp_path)
    stop_workers()
    path = tmp_path / "a.csv" if shared_disk else Path("a.csv")
    study = replace(study, sources=[replace(study.sources[0], path=path, screen=SCREEN)])
    monkeypatch.setenv("AEROGAZE_CLUSTER", cluster.scheduler_address)
    events = own.measure(study, Run(TINY, 1, tmp_path / "cache"), detect=detect).events
    workers = [nanny.pid for nanny in cluster.workers.values()]
    assert (events["process"].iloc[0] in workers) == shared_disk
    assert len(events) == len(own.measure(study).events) > 50


def test_a_package_beside_the_notebooks_reaches_workers_that_lack_it(
    cluster, tmp_path, monkeypatch
):
    (tmp_path / "beside").mkdir()
    (tmp_path / "beside/__init__.py").touch()
    (tmp_path / "beside/deep.py").write_text("FACTOR = 2\ndef scale(n):\n    return FACTOR * n")
    (tmp_path / "beside/top.py").write_text(
        "import os\nfrom beside import deep\ndef job(n):\n    return deep.scale(n), os.getpid()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("AEROGAZE_CLUSTER", cluster.scheduler_address)
    top = importlib.import_module("beside.top")
    top.deep.FACTOR = 3
    ((answer, process),) = Run(TINY, 1, tmp_path / "cache").map(top.job, [(7,)], "Jobs")
    assert answer == 21
    assert process in [nanny.pid for nanny in cluster.workers.values()]
