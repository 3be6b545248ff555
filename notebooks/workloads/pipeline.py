"""The simulators, and each step from samples to sequences and dwells."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd
import psutil

from aerogaze import gaze
from aerogaze.datasets import cockpit
from aerogaze.datasets.radar import SCREEN, simulate_radar
from aerogaze.gaze import clean, detect_events
from aerogaze.study.radar import radar_windows
from aerogaze.study.run import PROFILES, Run
from aerogaze.study.run.parallel import stop_workers
from workloads.clocks import Bench, Call, apart, baseline, row

MINUTES = 90


def rows(bench: Bench) -> Iterator[dict]:
    session = cache(lambda minutes: simulate_radar(0, minutes, seed=bench.seed).recording)
    areas = gaze.read_areas(cockpit.PANEL)
    measured = cache(lambda minutes: gaze.measure(session(minutes), areas))
    dwells = cache(lambda minutes: measured(minutes).dwells())
    with tempfile.TemporaryFile() as file:
        session(MINUTES).samples.round(3).to_csv(file, index=False)
        parsing = baseline(lambda: (file.seek(0), pd.read_csv(file)))

    def placed(events: pd.DataFrame) -> pd.DataFrame:
        return gaze.find_dwells(gaze.assign_areas(events, areas, SCREEN))

    def scan_measures(table: pd.DataFrame) -> list:
        return [f(table) for f in (gaze.transition_matrix, gaze.entropies, gaze.behavior_database)]

    steps: dict[str, Callable[[int], Call]] = {
        "`clean`": lambda n: partial(clean, session(n)),
        "`detect_events`": lambda n: partial(detect_events, measured(n).samples),
        "`window_features`": lambda n: measured(n).windows,
        "`assign_areas` and `find_dwells`": lambda n: partial(placed, measured(n).events),
        "`transition_matrix`, entropies and limits": lambda n: partial(scan_measures, dwells(n)),
    }
    for work, prepare in steps.items():
        function, ours = work.split("`")[1], bench.times(prepare, MINUTES)
        yield row(function, f"{work}, {MINUTES} minutes", ours, "`pandas.read_csv`", parsing)

    counts = {scale: round(20 * scale) for scale in bench.scales}
    found = apart(_many_recordings, list(counts.values()), bench.seed)
    seconds, memory = ({scale: found[n][k] for scale, n in counts.items()} for k in (0, 1))
    work, each = "`radar_windows`: 20 controllers, on all workers", (20 * parsing[0], None)
    yield row("controllers", work, seconds, "`pandas.read_csv` of each", each)
    if 10 in memory:
        work, usual = "A worker's peak memory, 200 controllers", (memory[1], None)
        yield row("memory", work, {1: memory[10]}, "20 controllers", usual, most=1.1, unit="MB")


def _many_recordings(counts: list[int], seed: int) -> dict[int, tuple[float, float]]:
    """Simulate and preprocess each number of controllers as the study does, on local workers.

    Gives the seconds of all processes, and a worker's peak memory (MB).
    """
    os.environ.pop("AEROGAZE_CLUSTER", None)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # no progress bars
    found, me, used = {}, psutil.Process(), {}
    for count in [2, *counts]:  # the first round starts the workers
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
            run = Run(replace(PROFILES["default"], controllers=count), seed, Path(folder))
            before, peak = sum(used.values()) + time.process_time() - time.thread_time(), 0
            job = thread.submit(radar_windows, run)
            while not job.done():
                wait([job], 0.005)
                for worker in me.children():
                    with suppress(psutil.NoSuchProcess):
                        used[worker.pid] = sum(worker.cpu_times()[:2])
                        peak = max(peak, worker.memory_info().rss)
            seconds = sum(used.values()) + time.process_time() - time.thread_time() - before
            job.result()
        found[count] = seconds, peak / 1e6
    stop_workers()
    return found
