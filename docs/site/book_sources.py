"""Lay out the book's sources. Pages keep their places in the project, so links keep theirs."""

import base64
import re
import shutil
from pathlib import Path

import nbformat
from book_downloads import offer_examples, offer_notebook, pack_study
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

FINDINGS = "10_findings"
PICTURES = {"image/png": ".png", "image/gif": ".gif", "image/jpeg": ".jpg"}
COURSE = ("docs/teaching.md", "docs/recipes.md", "docs/glossary.md")


def stage(root: Path, reports: Path, sources: Path) -> None:
    """Write every page into `sources`. The README is the cover, and holds the contents."""

    def copy(*patterns: str) -> list[str]:
        found = [path for pattern in patterns for path in sorted(root.glob(pattern))]
        return [_page(path, root, sources) for path in found]

    pack_study(root, reports, sources)
    executed = [_report(path, root, sources) for path in sorted(reports.glob("*.ipynb"))]
    readme = (root / "README.md").read_text("utf-8")
    manual = copy("docs/*.md", "data/README.md", "CHANGELOG.md")
    manual = [name for name in manual if name not in COURSE]
    manual.sort(key=lambda name: (name not in readme, readme.rfind(name)))  # as its table has them
    reference = root / "docs" / "site" / "api"
    if reference.is_dir():
        shutil.copytree(reference, sources / "api")
    parts = {
        "Findings": [name for name in executed if FINDINGS in name],
        "Notebooks": [name for name in executed if FINDINGS not in name],
        "Manual": manual,
        "Coursework": copy("notebooks/exercises/*.md", "notebooks/exercises/*.ipynb", *COURSE),
        "Library": ["api/index"] if reference.is_dir() else [],
    }
    contents = [
        "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *names, "```"])
        for caption, names in parts.items()
        if names
    ]
    cover = offer_examples(readme, root, sources)
    (sources / "index.md").write_text("\n\n".join([cover, *contents]), "utf-8")


def _page(path: Path, root: Path, sources: Path) -> str:
    """Copy a page of the docs or an exercise, with its downloads."""
    name = path.relative_to(root).as_posix()
    copy = sources / name
    copy.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".ipynb":
        notebook = nbformat.read(path, 4)
        offer_notebook(notebook, name, root)
        nbformat.write(notebook, copy)
    else:
        copy.write_text(offer_examples(path.read_text("utf-8"), root, sources), "utf-8")
    return name


def _report(path: Path, root: Path, sources: Path) -> str:
    """Fold a notebook's set-up, and set its prose and pictures in the page like any other."""
    notebook, folder = nbformat.read(path, 4), sources / "reports"
    folder.mkdir(parents=True, exist_ok=True)
    cells = []
    for number, cell in enumerate(notebook.cells):
        if cell.source:  # a report cell has only its output
            cells.append(cell)
        if cell.cell_type == "code":
            outputs, cell.outputs = cell.outputs, []
            # The prose speaks of the teaching cells, and never of those that make the page.
            sets_up = re.search(r"\bpage(\.\w| = )", cell.source)
            cell.metadata.tags = ["hide-input"] if sets_up else []
            if path.stem == FINDINGS:  # a page to read, with nothing to change
                cell.metadata.tags = ["remove-input"]
            for part, output in enumerate(outputs):
                cells.append(_output_cell(output, folder / f"{path.stem}_{number}_{part}"))
    notebook.cells = cells
    offer_notebook(notebook, f"notebooks/{path.name}", root)
    nbformat.write(notebook, folder / path.name)
    return f"reports/{path.name}"


def _output_cell(output: NotebookNode, stem: Path) -> NotebookNode:
    shown = output.get("data", {})
    if "text/markdown" in shown:
        return new_markdown_cell(shown["text/markdown"])
    if kind := next((kind for kind in PICTURES if kind in shown), None):
        picture = stem.with_name(stem.name + PICTURES[kind])
        picture.write_bytes(base64.b64decode(shown[kind]))
        alt = " ".join(output.metadata.get(kind, {}).get("alt", "").split())
        return new_markdown_cell(f"```{{image}} {picture.name}\n:alt: {alt}\n```")
    # MyST-NB drops a cell with no source, outputs and all.
    return new_code_cell("pass", outputs=[output], metadata={"tags": ["remove-input"]})
