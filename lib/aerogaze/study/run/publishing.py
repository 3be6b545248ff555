"""Moving a finished draft into the folder that people read."""

import shutil
from collections.abc import Iterable
from pathlib import Path


def files_in(folder: Path) -> set[str]:
    """The names of the files at any depth."""
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def publish(draft: Path, folder: Path, before: Iterable[str]) -> None:
    """Replace the files that the last run wrote, `before`, with those in `draft`."""
    for name in set(before) & files_in(folder):
        (folder / name).unlink()
    for name in files_in(draft):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft / name, folder / name)
