"""One run of a notebook: its size, its seed, and its cached, parallel stages."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from aerogaze.paths import cache_folder
from aerogaze.progress import progress
from aerogaze.study.run.cache import keep, make_entry, open_entry, recall
from aerogaze.study.run.fingerprint import Fingerprints, Name, Unsure
from aerogaze.study.run.jobs import (
    OtherCode,
    pack,
    pack_name,
    pack_with_modules,
    perform,
    shorten_traceback,
)
from aerogaze.study.run.parallel import Jobs, in_parallel
from aerogaze.study.run.profiles import Profile

T = TypeVar("T")
Calls = dict[str, tuple[partial, dict[Name, str]]]  # by key, with the names they reach


@dataclass(frozen=True)
class Run:
    """A run's size and seed, with its cache and its parallel workers.

    Parameters
    ----------
    profile
        One of ``PROFILES``, or your own.
    seed
        Draws the simulated people and the folds.
    cache
        The folder that keeps results, under a fingerprint of their code and their arguments.
    steps
        Functions of your own to use as `gaze.measure`'s "clean", "detect" or "features".
    """

    profile: Profile
    seed: int
    cache: Path = field(default_factory=cache_folder)
    steps: Mapping[str, Callable] = field(default_factory=dict, hash=False)

    def pick(self, default: T, quick: T) -> T:
        """Choose a setting by the size of the run.

        Parameters
        ----------
        default
            The setting for every profile but the quick one.
        quick
            The setting for the quick profile.

        Returns
        -------
        object
            One of the two.
        """
        return quick if self.profile.name == "quick" else default

    def cached(self, function: Callable[..., T], *args: Any) -> T:
        """Call a function in this process, unless its result is in the cache.

        Parameters
        ----------
        function
            What to call. docs/running.md says which changes compute it again.
        *args
            Its arguments.

        Returns
        -------
        object
            Its result.
        """
        return self._results(function, [args], lambda missing, results: None)[0]

    def map(
        self, function: Callable[..., T], jobs: Iterable[tuple], label: str, local: bool = False
    ) -> list[T]:
        """Call a function for each job, in parallel, unless its result is in the cache.

        Each result is kept as it arrives, so an interrupted run resumes where it stopped.

        Parameters
        ----------
        function
            It may be defined in a notebook.
        jobs
            The arguments of each call.
        label
            For the progress bar.
        local
            Stay on this machine, even if AEROGAZE_CLUSTER names a Dask scheduler.

        Returns
        -------
        list
            The results, in the order of the jobs.
        """
        cluster = None if local else os.environ.get("AEROGAZE_CLUSTER")
        return self._results(function, list(jobs), partial(self._share_out, label, cluster))

    def _results(
        self, function: Callable[..., T], jobs: list[tuple], delegate: Callable
    ) -> list[T]:
        """What is not kept goes to `delegate`, and what that leaves missing is computed here."""
        fingerprints = Fingerprints()
        try:
            found = [fingerprints.of((function, job)) for job in jobs]
        except Unsure as reason:
            warnings.warn(f"Computing in this process, and not caching: {reason}", stacklevel=3)
            return [function(*job) for job in jobs]
        results, missing = {}, {}
        for job, (key, reached) in zip(jobs, found, strict=True):
            try:
                results[key] = recall(self.cache / key)
            except KeyError:
                missing[key] = partial(function, *job), reached
        if missing:
            delegate(missing, results)
        for key, (call, _) in missing.items():
            fingerprints.forget_memos()
            results[key] = self._keep(key, make_entry(call))
        return [results[key] for key, _ in found]

    def _share_out(self, label: str, cluster: str | None, missing: Calls, results: dict) -> None:
        """Move each call from `missing` to `results`, as a worker finishes it."""
        # A failure ends the local workers, so those of a second try import every file afresh.
        for _ in range(2):
            try:
                finished = in_parallel(_jobs(dict(missing), cluster), cluster)
                for key, entry in progress(finished, label, len(missing)):
                    results[key] = self._keep(key, entry)
                    del missing[key]
                return
            except OtherCode as error:
                if cluster:
                    raise OtherCode(
                        f"The cluster has other code than this process ({error}). Restart its "
                        "workers and this kernel from the same files."
                    ) from None
                name = str(error)
            except Exception as error:
                shorten_traceback(error)
                raise
        warnings.warn(
            f"The workers have other code than this process ({name}), so the jobs run here, one "
            "by one. If you have edited a file, restart the kernel.",
            stacklevel=4,
        )

    def _keep(self, key: str, entry: bytes) -> Any:
        keep(self.cache / key, entry)
        return open_entry(entry)[1]


def _jobs(calls: Calls, cluster: str | None) -> Jobs:
    packed = cache(pack_name)
    for key, (call, reached) in calls.items():
        expected = {name: (digest, packed(name)) for name, digest in reached.items()}
        job = pack_with_modules(call, reached) if cluster else pack(call)
        yield key, partial(perform, job, expected)
