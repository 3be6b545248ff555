"""What a reader can take away: each notebook, the example studies, and the whole study."""

import base64
import html
import re
import tomllib
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

FOLDER = "downloads"  # among the book's sources
STUDY = "aerogaze.zip"
# For each example's study file: its archive, and the data beside it that the study reads.
EXAMPLES = {
    "example/study.toml": ("gaze_example.zip", ["recordings/*", "sheets/*"]),
    "example/fixations/study.toml": ("fixations_example.zip", ["*.csv", "*.csv.gz"]),
}
ANSWERS = ("solutions", "test_exercises.py")
LEFT_BY_A_RUN = ("__pycache__", ".ipynb_checkpoints", ".aerogaze*", "*_report", "earlier")


def pack_study(root: Path, reports: Path, sources: Path) -> None:
    """Archive what the wheel carries, and the reports, which the findings notebook reads."""
    settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    places = {name: root / name for name in (*wheel["only-include"], *wheel["force-include"])}
    places["reports"] = reports
    files = {
        Path(name, file.relative_to(place)): file
        for name, place in places.items()
        for file in _files_in(place)
    }
    _pack(files, sources / FOLDER / STUDY)


def offer_notebook(page: NotebookNode, name: str, root: Path) -> None:
    """Below the page's title, offer the runnable notebook that has this path in the project."""
    notebook = root / name
    if not notebook.is_file():  # a report can outlive its notebook
        return
    folder = Path(name).parent
    needs = "the library"
    if folder.name == "exercises":
        needs += " and the folder `checks/`"
    elif re.search(r"\b(from|import) support\b", notebook.read_text("utf-8")):
        needs += " and the folder `support/`"
    elif notebook.stem == "benchmarks":
        needs += ", `benchmarking.py` and the folder `workloads/`"
    # The link holds the notebook itself: from disk, a browser would show a linked one as raw text.
    content = base64.b64encode(notebook.read_bytes()).decode()
    address = f"data:application/x-ipynb+json;base64,{content}"
    link = f'<a download="{html.escape(notebook.name)}" href="{address}">Download this notebook</a>'
    offer = (
        f"{link}. It needs {needs}, so run it in "
        f"`{folder.as_posix()}/` of a copy of the study. If you have none, "
        f"{_link('download the study', STUDY)}, unpack it and run `make lab`."
    )
    title, _, introduction = page.cells[0].source.partition("\n")
    texts = [title, f"```{{container}} take-away\n{offer}\n```", introduction]
    page.cells[:1] = [new_markdown_cell(text) for text in texts]


def offer_examples(text: str, root: Path, sources: Path) -> str:
    """Follow each of a page's links to an example's study file with one to it and its data."""
    for name, (archive, patterns) in EXAMPLES.items():
        if f"{name})" not in text:
            continue
        folder = (root / name).parent
        data = [file for pattern in patterns for file in folder.glob(pattern)]
        files = {file.relative_to(folder): file for file in (root / name, *data)}
        _pack(files, sources / FOLDER / archive)
        offer = _link("download it with its data", archive)
        text = re.sub(rf"\]\([./]*{re.escape(name)}\)", rf"\g<0> ({offer})", text)
    return text


def _link(words: str, name: str) -> str:
    return f"{{download}}`{words} </{FOLDER}/{name}>`"


def _files_in(place: Path) -> Iterator[Path]:
    for file in (place, *place.rglob("*")):
        if file.is_file() and not _left_out(file.relative_to(place).parts):
            yield file


def _left_out(parts: Iterable[str]) -> bool:
    return any(fnmatch(part, pattern) for part in parts for pattern in (*ANSWERS, *LEFT_BY_A_RUN))


def _pack(files: dict[Path, Path], archive: Path) -> None:
    """Write each file under its new path, in one folder that is named after the archive."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name, file in sorted(files.items()):
            packed.write(file, archive.stem / name)
