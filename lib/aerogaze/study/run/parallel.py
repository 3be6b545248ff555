"""Independent jobs, side by side on this machine's cores or on a Dask cluster."""

import gc
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import joblib
import psutil
from threadpoolctl import threadpool_limits

# A worker that trains a network holds about 1 GB.
MOST_LOCAL_WORKERS = 6


def in_parallel(
    jobs: Iterable[tuple[str, Callable[[], Any]]], cluster: str | None = None
) -> Iterator[tuple[str, Any]]:
    """Yield each job's name and result as it finishes. `cluster` is a Dask scheduler's address."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # joblib replaces a worker that has grown, and Dask sends the data along: both as intended.
        warnings.filterwarnings("ignore", "A worker stopped while|Sending large graph")
        if cluster:
            from dask.distributed import Client

            stack.enter_context(Client(cluster))
            stack.enter_context(joblib.parallel_config("dask", n_jobs=-1))
        else:
            workers = min(joblib.cpu_count(), MOST_LOCAL_WORKERS)
            # Two at least: with one, joblib would load a job's framework into this process.
            local = joblib.parallel_config(
                "loky",
                n_jobs=max(2, workers),
                max_nbytes=None,
                initializer=_prepare,
                initargs=(os.getpid(),),
            )
            stack.enter_context(local)
        # The data travels inside the task. As an argument, joblib would scatter it to one Dask
        # worker, and it would be lost with that worker.
        tasks = (joblib.delayed(partial(_run, name, job))() for name, job in jobs)
        yield from joblib.Parallel(return_as="generator_unordered", batch_size=1)(tasks)


def _prepare(parent: int) -> None:
    """Have this worker end when its parent does, even if that is killed outright."""
    gc.set_threshold(100_000)  # imports and tracing make many objects, and hardly any garbage

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(name: str, job: Callable[[], Any]) -> tuple[str, Any]:
    # One thread, so that sums round alike on every machine's workers.
    with threadpool_limits(1):
        return name, job()
