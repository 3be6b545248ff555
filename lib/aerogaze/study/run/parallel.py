"""Independent jobs, side by side on this machine's cores or on a Dask cluster."""

import gc
import math
import os
import platform
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor, process_executor
from threadpoolctl import threadpool_limits

Jobs = Iterable[tuple[str, Callable[[], Any]]]

MOST_LOCAL_WORKERS = 6  # a worker that trains a network holds about 1 GB
IDLE_S = 300  # after this long without a job, a worker gives its memory back
COLLECT_AFTER = 100_000  # objects: imports and tracing make many, and hardly any garbage
SHARING = "AEROGAZE_SHARING"  # names a file that exists while two notebooks share the cores
# So that sums round alike on every machine's workers.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"
# For our own workers and kernels alone: quiet, repeatable, and on one core of the CPU.
TENSORFLOW = {
    "KERAS_BACKEND": "tensorflow",
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_DETERMINISTIC_OPS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
}
if platform.machine() in ("x86_64", "AMD64"):  # TensorFlow does so itself only on the newest
    TENSORFLOW["TF_ENABLE_ONEDNN_OPTS"] = "1"


def in_parallel(jobs: Jobs, cluster: str | None = None) -> Iterator[tuple[str, Any]]:
    """Yield each job's name and result as it finishes. `cluster` is a Dask scheduler's address."""
    with warnings.catch_warnings():
        # joblib replaces a worker that has grown, and Dask sends the data along: both as intended.
        warnings.filterwarnings("ignore", "A worker stopped while|Sending large graph")
        yield from _on_cluster(jobs, cluster) if cluster else _on_this_machine(jobs)


def _own_cores() -> int:
    is_sharing = os.path.exists(os.environ.get(SHARING, ""))
    return math.ceil(joblib.cpu_count() / 2) if is_sharing else joblib.cpu_count()


def stop_workers() -> None:
    """End this process's workers. The next job starts fresh ones."""
    while _workers:
        _workers.popitem()[1].shutdown(kill_workers=True)


def _on_this_machine(jobs: Jobs) -> Iterator[tuple[str, Any]]:
    """No more workers than free cores, since each must load, trace and compile for itself."""
    waiting = iter(jobs)
    running: dict[Future, tuple[int, str]] = {}
    try:
        while True:
            busy = {number for number, _ in running.values()}
            n_workers = min(_own_cores(), MOST_LOCAL_WORKERS)
            free = [number for number in range(n_workers) if number not in busy]
            for number, (name, job) in zip(free, waiting, strict=False):
                running[_submit(number, job)] = number, name
            if not running:
                return
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(done)[1], done.result()
    except BaseException:
        stop_workers()
        raise


def _submit(number: int, job: Callable[[], Any]) -> Future:
    try:
        future = _workers[number].submit(job)
    except BrokenExecutor:  # it was killed while it had no job
        del _workers[number]
        future = _workers[number].submit(job)
    # A pool that is stopped before it has passed a job on ends in a traceback of its own.
    while not (future.running() or future.done()):
        time.sleep(0.001)
    return future


def _new_worker() -> ProcessPoolExecutor:
    """A pool of one: joblib's own pools cannot be so small, nor grow while they work."""
    return ProcessPoolExecutor(
        1,
        timeout=IDLE_S,
        initializer=_prepare,
        initargs=(os.getpid(),),
        env=ONE_THREAD | TENSORFLOW,
    )


_workers: dict[int, ProcessPoolExecutor] = defaultdict(_new_worker)


def _prepare(parent: int) -> None:
    """Have this worker end when its parent does, even if that is killed outright."""
    gc.set_threshold(COLLECT_AFTER)
    # joblib would take TensorFlow's graphs for a leak, and replace the worker that has traced them.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2 * 10**9

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(jobs: Jobs, address: str) -> Iterator[tuple[str, Any]]:
    """Every job goes to the cluster, however few workers it has at the moment."""
    from dask.distributed import Client, as_completed

    waiting = iter(jobs)
    with Client(address) as client:
        running = as_completed(loop=client.loop)
        while True:
            # Each job carries its data, so only a few more are sent than can run at once.
            threads = sum(client.nthreads().values())
            room = max(0, 2 * threads + 1 - running.count())
            for name, job in islice(waiting, room):
                running.add(client.submit(partial(_on_one_thread, name, job), pure=False))
            if running.is_empty():
                return
            yield next(running).result()


def _on_one_thread(name: str, job: Callable[[], Any]) -> tuple[str, Any]:
    os.environ.update(TENSORFLOW)
    with threadpool_limits(1):
        return name, job()
