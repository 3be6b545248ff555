"""One run of a notebook: its size, its seed, and its cached, parallel stages."""

import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
from tqdm import tqdm

from aerogaze.paths import project_root
from aerogaze.study.run.fingerprint import fingerprint
from aerogaze.study.run.parallel import in_parallel
from aerogaze.study.run.profiles import Profile

T = TypeVar("T")


def _cache_folder() -> Path:
    return Path(os.environ.get("AEROGAZE_CACHE") or project_root() / "data" / "derived")


@dataclass(frozen=True)
class Run:
    """Results are kept in `cache` under a fingerprint of their code and their arguments."""

    profile: Profile
    seed: int
    cache: Path = field(default_factory=_cache_folder)

    def pick(self, default: T, quick: T) -> T:
        """One setting for a full run, and another for a quick one."""
        return quick if self.profile.name == "quick" else default

    def cached(self, function: Callable[..., T], *args: Any) -> T:
        """`function(*args)`, computed here unless its result is already kept."""
        key = fingerprint((function, args))
        if not (self.cache / key).exists():
            self._keep(key, function(*args))
        return self._load(key)

    def map(
        self, function: Callable[..., T], jobs: Iterable[tuple], label: str, local: bool = False
    ) -> list[T]:
        """`function(*job)` for each job, in parallel, and in the order given.

        Each result is kept as it arrives, so an interrupted run resumes where it stopped. Jobs go
        to the Dask scheduler in AEROGAZE_CLUSTER, if any, unless `local`.
        """
        calls = [(fingerprint((function, job)), partial(function, *job)) for job in jobs]
        missing = {key: call for key, call in calls if not (self.cache / key).exists()}
        if missing:
            finished = in_parallel(missing, None if local else os.environ.get("AEROGAZE_CLUSTER"))
            for key, result in tqdm(finished, label, len(missing), leave=False, delay=3):
                self._keep(key, result)
        return [self._load(key) for key, _ in calls]

    def _load(self, key: str) -> Any:
        return cloudpickle.loads((self.cache / key).read_bytes())

    def _keep(self, key: str, result: object) -> None:
        self.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.cache, suffix=".part", delete=False) as file:
            file.write(cloudpickle.dumps(result))
        os.replace(file.name, self.cache / key)
