"""Timing a piece of work at three sizes, beside a peer."""

import multiprocessing
import os
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

Call = Callable[[], Any]
Peer = tuple[float, bool | None]  # its seconds, and whether its answer agrees
NOT_RUN: Peer = (np.nan, None)
NO_PEER = NOT_RUN  # for a row that is set against nothing
ENOUGH_S = 2.0  # no call is repeated once this much has been spent on it


def timed(call: Call, repeats: int = 7, threads: int = 1, clock: Call = time.process_time) -> tuple:
    """The least time (s) of several calls, and the last result."""
    seconds: list[float] = []
    with threadpool_limits(threads):
        while len(seconds) < repeats and sum(seconds) < ENOUGH_S:
            result = None  # freeing the previous result is no part of the next call
            started = clock()
            result = call()
            seconds.append(clock() - started)
    return min(seconds), result


def baseline(call: Call) -> Peer:
    """Other work to stand beside ours, with no answer to compare."""
    return timed(call)[0], None


def apart(function: Callable, *args: Any) -> Any:
    """Call in a fresh process, for code that can crash or that loads TensorFlow or torch."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def machine() -> str:
    """The processor, system and versions behind a run's figures."""
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "tensorflow"))
    return (
        f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores, "
        f"{platform.system()} {platform.machine()}; Python {platform.python_version()}, {versions}"
    )


@dataclass(frozen=True)
class Bench:
    """`scales` are the multiples of each usual size to try: 1, and any of 0.1 and 10."""

    seed: int
    scales: tuple[float, ...] = (0.1, 1, 10)

    def times(self, prepare: Callable[[int], Call], size: int, **how: Any) -> dict[float, float]:
        """Seconds by scale, for the call that `prepare` makes for each size."""
        prepare(round(size * self.scales[0]))()  # which loads any kernels
        return {scale: timed(prepare(round(size * scale)), **how)[0] for scale in self.scales}


def row(
    name: str,
    work: str,
    ours: dict[float, float],
    against: str,
    peer: Peer,
    *,
    least: float | None = None,
    most: float | None = None,
    unit: str = "s",
) -> dict[str, Any]:
    """One result. A target is a speed-up of at `least`, or a cost of at `most`, so many times."""
    (theirs, agrees), usual = peer, ours[1]
    target = f"at least {least}× faster" if least else f"at most {most}× as much" if most else ""
    met = theirs >= least * usual if least else usual <= most * theirs if most else None
    verdict = {None: "", True: "met", False: "missed"}[met if met is None else bool(met)]
    if (against and np.isnan(theirs)) or (agrees is not None and not agrees):
        verdict = "not run" if np.isnan(theirs) else "answers differ"
    return {
        **{"dataset": "synthetic", "metric": name, "value": theirs / usual, "work": work},
        **{"ours": usual, "tenth": ours.get(0.1, np.nan), "growth": ours.get(10, np.nan) / usual},
        **{"against": against, "theirs": theirs, "unit": unit, "target": target},
        **{"verdict": verdict, "answers": {None: "", True: "agree", False: "differ"}[agrees]},
    }
