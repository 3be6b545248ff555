"""A user's study, the command line and a fresh process: times as a person waits for them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from aerogaze import gaze
from aerogaze.classifiers import make_classifier
from aerogaze.datasets import cockpit
from aerogaze.recordings import Recording
from aerogaze.study import own
from aerogaze.study.perception import Method, controls, fit_perception
from aerogaze.study.radar import radar_windows
from aerogaze.study.run import PROFILES, Run
from workloads.clocks import NO_PEER, Bench, Call, baseline, row, timed
from workloads.files import fixation_table, plain_table

WAITING = {"clock": time.perf_counter}
SETTINGS = """format = 1
screen = {{ width_px = 1920, height_px = 1080, width_mm = 531, height_mm = 299, distance_mm = 650 }}
areas = {{ left.rectangle = [0, 0, 960, 1080], right.rectangle = [960, 0, 1920, 1080] }}
recordings = [{{ file = "{}" }}]
"""
FIRST_CALLS = {
    "HSMM": "from aerogaze.markov import HSMM\n"
    "m = HSMM.from_tables([1, 0], [[0, 1], [1, 0]], [[0.5, 0.5]] * 2, [[0.5, 0.5]] * 2)\n"
    "m.fit([[0, 1, 1]], 1).decode([0, 1, 1])",
    "miner": "import pandas as pd\nfrom aerogaze.mining import mine\n"
    "mine(pd.DataFrame({'sequence': 1, 'time': [1, 2], 'item': ['A', 'B']}), 1, max_gap=1)",
}


def rows(bench: Bench, folder: Path) -> Iterator[dict]:
    table = cache(partial(plain_table, seed=bench.seed, folder=folder))

    def measuring(minutes: int, trials: int = 0, run: Run | None = None) -> Call:
        study = own.load_study(_study_of(table(minutes, trials=trials)))
        return partial(own.measure, study, run)

    whole, reading = bench.times(measuring, 90), baseline(partial(pd.read_csv, table(90, trials=0)))
    yield row("measure", "`own.measure`, 90 minutes", whole, "`pandas.read_csv`", reading)
    ours = bench.times(lambda n: measuring(n, 10 * n // 3), 90)
    work = "`own.measure`, the same rows as 300 trials"
    yield row("measure_trials", work, ours, "one trial", baseline(measuring(90, 1)))
    run = Run(PROFILES["default"], bench.seed, folder / "cache")
    for scale in bench.scales:
        measuring(round(90 * scale), run=run)()
    ours = bench.times(partial(measuring, run=run), 90)
    yield row(
        "measure_cached", "`own.measure`, from the cache", ours, "measuring", (whole[1], None)
    )

    yield from _experiment_rows(bench, run, folder)

    def following(seconds: int) -> Call:
        recording, _ = cockpit.record_flight(
            0, seconds // 250 + 1, bench.seed, cockpit.Perception()
        )
        samples = recording.samples[["time", "x", "y", "pupil"]]
        chunks = [samples[first : first + 10] for first in range(0, 100 * seconds, 10)]
        return lambda: list(map(monitor(recording).update, chunks))

    monitor = _monitoring(run)
    work = "`Monitor`: risk and state, 200 s in chunks of 100 ms"
    yield row("monitor", work, bench.times(following, 200), "real time", (200, None), least=10)

    loading = timed(_python("-c", "import pandas"), **WAITING)[0], None
    command = partial(_python, "-m", "aerogaze.study.cli")
    ours = bench.times(lambda n: command("inspect", table(n, trials=0)), 90, **WAITING)
    yield row("inspect", "`aerogaze inspect`, 90 minutes", ours, "`import pandas`", loading)
    for engine, code in FIRST_CALLS.items():
        _python("-c", code)()
        ours = {1: timed(_python("-c", code), **WAITING)[0]}
        work = f"A fresh process's first call of the {engine}"
        yield row(f"first_call_{engine.lower()}", work, ours, "`import pandas`", loading)

    def reporting(people: int) -> Call:
        study = _study_of(fixation_table(people, bench.seed, Path(tempfile.mkdtemp(dir=folder))))
        return command("run-study", study, cache=study.parent / "cache")

    first = {}
    for scale in bench.scales:
        call = reporting(max(2, round(20 * scale)))
        first[scale] = timed(call, 1, **WAITING)[0]
        if scale == 1:
            again = timed(call, 1, **WAITING)[0], None
    work = "`make reproduce STUDY=`: 20 people's fixations, to a report"
    yield row("run_study", work, first, "a second run", again)


def _experiment_rows(bench: Bench, run: Run, folder: Path) -> Iterator[dict]:
    """Each step of a study of two groups, whose fixations are cut into trials of 10 s."""

    @cache
    def study(people: int) -> own.Study:
        fixations = pd.read_csv(fixation_table(people, bench.seed, folder))
        fixations["trial"] = (fixations["onset"] // 10).astype(int)
        fixations["phase"] = (fixations["trial"] % 2).map({0: "cruise", 1: "approach"})
        fixations["group"] = (fixations["person"] % 2).map({0: "novice", 1: "expert"})
        fixations.to_csv(path := folder / f"trials_{people}.csv", index=False)
        return own.load_study(_study_of(path))

    measured = cache(lambda people: own.measure(study(people)))

    def compare(data: own.Measured) -> pd.DataFrame:
        return own.comparisons(data, own.people_table(data))

    stages: dict[str, Callable[[int], Call]] = {
        "`own.measure`": lambda n: partial(own.measure, study(n)),
        "`own.trials_table`": lambda n: partial(own.trials_table, measured(n)),
        "`own.comparisons`": lambda n: partial(compare, measured(n)),
        "`own.classify`": lambda n: partial(own.classify, run, measured(n), "phase"),
    }
    for work, prepare in stages.items():
        name = "trials_" + work.strip("`").removeprefix("own.")
        yield row(
            name, f"{work}: 60 people's 3,600 short trials", bench.times(prepare, 60), "", NO_PEER
        )


def _study_of(file: Path) -> Path:
    file.with_suffix(".toml").write_text(SETTINGS.format(file.name), "utf-8")
    return file.with_suffix(".toml")


def _python(*arguments: Any, cache: Path | None = None) -> Call:
    surroundings = os.environ | ({"AEROGAZE_CACHE": str(cache)} if cache else {})
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, env=surroundings, check=True, capture_output=True)


def _monitoring(run: Run) -> Callable[[Recording], own.Monitor]:
    """Monitors with a classifier and a recogniser that were fitted to small simulations."""
    small = replace(run, profile=PROFILES["quick"])
    data = gaze.make_sequences(radar_windows(small))
    classifier = make_classifier("logistic").fit(data.values, data.index["label"])
    recogniser = fit_perception(controls.labelled_cohort(small), Method(fitting="guided"))
    areas = gaze.read_areas(cockpit.PANEL)
    return lambda like: own.Monitor(like, areas, classifier, recogniser, 0.2)
