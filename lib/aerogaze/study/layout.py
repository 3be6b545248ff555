"""Laying out a copy of the study from the installed package."""

import shutil
import tomllib
from pathlib import Path

from aerogaze.recordings import InputError

PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED = PACKAGE / "bundled"  # only in a wheel


def study_files() -> Path:
    """Find the notebooks and the example studies that came with the library.

    Returns
    -------
    pathlib.Path
        The folder that holds them: in the wheel, or the checkout.
    """
    return BUNDLED if BUNDLED.is_dir() else PACKAGE.parents[1]


def lay_out(folder: Path) -> int:
    """Copy the study and the library's source into `folder`, and count the files.

    With its source the copy installs itself, and needs no aerogaze from a package index. If any
    file is there already, nothing is written.
    """
    root = study_files()
    build = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]
    wheel = build["targets"]["wheel"]
    sources = {
        Path(name): root / name for name in (*wheel["only-include"], *wheel["force-include"])
    }
    copies = {
        folder / name / file.relative_to(source): file
        for name, source in (sources | {Path("lib/aerogaze"): PACKAGE}).items()
        for file in (source, *source.rglob("*"))
        if file.is_file()
        and not {"__pycache__", ".ipynb_checkpoints", BUNDLED.name}
        & set(file.relative_to(source).parts)
    }
    folders = {parent for copy in copies for parent in copy.parents}
    taken = [copy for copy in copies if copy.exists() or copy.is_symlink()]
    if taken := taken + [path for path in folders if path.is_file()]:
        raise InputError(f"{min(taken)} exists, so nothing was written. Choose a new folder.")
    for copy, file in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return len(copies)
