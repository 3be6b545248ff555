"""Results on disk, each with a checksum and a note of the files that were read to make it."""

import hashlib
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import cloudpickle

from aerogaze.study.run.sources import is_installed_file

_CODE = (".py", ".pyc", ".nbi", ".nbc")  # the fingerprint covers code, and numba's copies of it
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


def make_entry(call: Callable[[], Any]) -> bytes:
    """Make a call, and pack its result for the cache."""
    opened: set[str] = set()
    outer = _opened.set(opened)
    try:
        result = call()
    finally:
        _opened.reset(outer)
    read = {path: file_digest(path) for path in opened if _is_data(path)}
    packed = cloudpickle.dumps((read, result))
    return hashlib.sha256(packed).digest() + packed


def open_entry(entry: bytes) -> tuple[dict[str, str], Any]:
    """The digests of the files that a call read, and its result."""
    checksum, packed = entry[:32], memoryview(entry)[32:]
    if hashlib.sha256(packed).digest() != checksum:
        raise ValueError("The entry is damaged.")
    return cloudpickle.loads(packed)


def recall(path: Path) -> Any:
    """The result that is kept there. Raises KeyError if there is none that can be trusted."""
    try:
        read, result = open_entry(path.read_bytes())
    except Exception as error:  # unpickling can raise anything
        raise KeyError(path) from error
    if any(file_digest(file) != digest for file, digest in read.items()):
        raise KeyError(path)
    return result


def keep(path: Path, entry: bytes) -> None:
    """Write an entry whole, or warn and write nothing: the run can go on without it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, suffix=".part") as folder:
            Path(folder, path.name).write_bytes(entry)
            Path(folder, path.name).replace(path)
    except OSError as error:
        warnings.warn(
            f"Results are not being cached in {path.parent}: {error.strerror}", stacklevel=2
        )


def file_digest(path: str | Path) -> str:
    """A file's SHA-256, or "" if it cannot be read."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_data(path: str) -> bool:
    return not (path.endswith(_CODE) or path.startswith(_SYSTEM) or is_installed_file(path))


def _note_reading(event: str, details: tuple) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        path, _, flags = details
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT):
            opened.add(os.fsdecode(path))


sys.addaudithook(_note_reading)
