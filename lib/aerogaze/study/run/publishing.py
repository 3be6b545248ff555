"""Moving a finished draft into the folder that people read: all of it, or none."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from aerogaze.study.run.cache import file_digest

HIDDEN = ".aerogaze-"  # how the names of a run's working files begin


@contextmanager
def drafting(folder: Path, name: str, before: Iterable[str]) -> Iterator[Path]:
    """An empty draft inside `folder`, for one run of `name` at a time. It is removed afterwards.

    Raises OSError at once if another run is writing, or if `folder` or the files that the last run
    wrote there, `before`, could not be replaced.
    """
    draft, lock = folder / f"{HIDDEN}{name}.draft", folder / f"{HIDDEN}{name}.lock"
    with termination_as_interrupt(), ExitStack() as cleaning:
        if not folder.exists():
            cleaning.callback(_if_possible, folder.rmdir)
        require_writable(
            folder, *{(folder / file).parent for file in before if (folder / file).exists()}
        )
        try:
            cleaning.enter_context(FileLock(lock, blocking=False))
        except Timeout:
            raise OSError(f"Another run is writing {folder}. Let it finish first.") from None
        cleaning.callback(_if_possible, lock.unlink)
        shutil.rmtree(draft, ignore_errors=True)  # left by a run that was killed outright
        cleaning.callback(shutil.rmtree, draft, ignore_errors=True)
        draft.mkdir()
        yield draft


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Have SIGTERM, or the terminal's closing, tidy up as Ctrl-C does."""

    def interrupt(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # `timeout` sends it twice
        raise KeyboardInterrupt

    with ExitStack() as restoring:
        for number in signal.Signals:
            wanted = (
                number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL
            )
            if wanted and threading.current_thread() is threading.main_thread():
                restoring.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


def require_writable(*folders: Path) -> None:
    """Make each folder if need be, and raise OSError if no file can be written in it."""
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise OSError(f"Cannot write in {folder} ({error.strerror}), so nothing ran.") from None


def digests(folder: Path) -> dict[str, str]:
    """The digest of each file at any depth, by name."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}


def write_record(path: Path, written: Mapping[str, str]) -> None:
    """Keep the `digests` of what a run wrote, for the next run to know its own files by."""
    path.write_text("".join(f"{name}\t{digest}\n" for name, digest in written.items()), "utf-8")


def read_record(path: Path, folder: Path) -> dict[str, str]:
    """What `write_record` kept about `folder`. A record may be absent, or lack the digests."""
    written = {}
    lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
    for line in lines:
        name, _, digest = line.partition("\t")
        # A record that came with somebody's folder may name anything.
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            written[name] = digest
    return written


def publish(
    draft: Path, folder: Path, before: Mapping[str, str], precious: Container[str] = ()
) -> Path | None:
    """Put the files of `draft` in `folder`, in place of those of the same names and of `before`.

    `before` is the digest of each file that the last run wrote. A file that has changed since, or
    is `precious`, is kept in a new numbered folder under `earlier/`, which is returned. After any
    failure, `folder` is as it was.
    """
    new = digests(draft)
    old = {name: file_digest(folder / name) for name in (*before, *new) if (folder / name).exists()}
    kept = next(path for n in count(1) if not (path := folder / "earlier" / str(n)).exists())
    # Even what is to be deleted goes there first, so that a power cut part-way loses nothing.
    moves = [(folder / name, kept / name) for name in old]
    moves += [(draft / name, folder / name) for name in new]
    with ExitStack() as cleaning, ExitStack() as undoing:
        for source, target in moves:
            for parent in reversed(target.parents):
                if not parent.exists():
                    parent.mkdir()
                    cleaning.callback(_if_possible, parent.rmdir)
            undoing.callback(_move_back, source, target)
            source.rename(target)
        undoing.pop_all()
        for name, digest in old.items():
            unedited = digest and digest in (before.get(name, digest), new.get(name))
            if unedited and name not in precious:
                (kept / name).unlink()
    return kept if kept.exists() else None


def _move_back(source: Path, target: Path) -> None:
    if target.exists() and not source.exists():
        target.rename(source)


def _if_possible(removal: Callable[[], None]) -> None:
    with suppress(OSError):
        removal()
