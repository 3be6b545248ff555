"""Where a study keeps its files."""

import os
from pathlib import Path


def project_root() -> Path:
    """Find the project that this process is working in.

    Returns
    -------
    pathlib.Path
        The nearest folder at or above the current one that holds a study, or else the current one.
    """
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "Makefile").is_file() and (folder / "notebooks").is_dir():
            return folder
    return here


def cache_folder(usual: Path | None = None) -> Path:
    """The folder in AEROGAZE_CACHE, or else the `usual` one, or else the project's."""
    chosen = os.environ.get("AEROGAZE_CACHE") or usual or project_root() / "data" / "derived"
    return Path(chosen).expanduser().absolute()


def report_folder(study_file: Path) -> Path:
    """Where a study's report goes: beside its file."""
    return study_file.with_name(f"{study_file.stem}_report")
