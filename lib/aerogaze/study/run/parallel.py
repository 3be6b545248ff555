"""Independent jobs, side by side on this machine's cores or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

# A worker that trains a network holds about 1 GB.
MOST_LOCAL_WORKERS = 6


def in_parallel(
    jobs: Mapping[str, Callable[[], Any]], cluster: str | None = None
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
            local = joblib.parallel_config("loky", n_jobs=max(2, workers), max_nbytes=None)
            stack.enter_context(local)
        # The data travels inside the task. As an argument, joblib would scatter it to one Dask
        # worker, and it would be lost with that worker.
        tasks = (joblib.delayed(partial(_run, name, job))() for name, job in jobs.items())
        yield from joblib.Parallel(return_as="generator_unordered", batch_size=1)(tasks)


def _run(name: str, job: Callable[[], Any]) -> tuple[str, Any]:
    # One thread, so that sums round alike on every machine's workers.
    with threadpool_limits(1):
        return name, job()
