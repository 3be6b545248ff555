"""Lay out the book's sources. Pages keep their places in the project, so links keep theirs."""

import base64
import importlib
import pkgutil
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

import aerogaze

FINDINGS = "10_findings"
PICTURES = {"image/png": ".png", "image/gif": ".gif", "image/jpeg": ".jpg"}
COURSE = ("docs/teaching.md", "docs/recipes.md", "docs/glossary.md")


def stage(root: Path, reports: Path, sources: Path) -> None:
    """Write every page into `sources`. The README is the cover, and holds the contents."""

    def copy(*patterns: str) -> list[str]:
        found = [path for pattern in patterns for path in sorted(root.glob(pattern))]
        names = [path.relative_to(root).as_posix() for path in found]
        for name in names:
            (sources / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / name, sources / name)
        return names

    executed = [_report(path, sources) for path in sorted(reports.glob("*.ipynb"))]
    readme = (root / "README.md").read_text("utf-8")
    manual = [name for name in copy("docs/*.md", "data/README.md") if name not in COURSE]
    manual.sort(key=lambda name: (name not in readme, readme.rfind(name)))  # as its table has them
    parts = {
        "Findings": [name for name in executed if FINDINGS in name],
        "Notebooks": [name for name in executed if FINDINGS not in name],
        "Manual": manual,
        "Coursework": copy("notebooks/exercises/*.md", "notebooks/exercises/*.ipynb", *COURSE),
        "API reference": list(_reference(sources)),
    }
    contents = [
        "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *names, "```"])
        for caption, names in parts.items()
        if names
    ]
    (sources / "index.md").write_text("\n\n".join([readme, *contents]), "utf-8")


def _report(path: Path, sources: Path) -> str:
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


def _reference(sources: Path) -> Iterator[str]:
    """A page for each package, with a section for each of its modules."""
    (sources / "api").mkdir(parents=True)
    for found in pkgutil.iter_modules(aerogaze.__path__, "aerogaze."):
        if not found.ispkg:
            continue
        package = importlib.import_module(found.name)
        lines = [found.name, "=" * len(found.name), "", f".. automodule:: {found.name}", ""]
        if names := ", ".join(_mention(package, name) for name in getattr(package, "__all__", [])):
            lines += [f"Import these from ``{found.name}``, and others from their modules:", names]
        for module in pkgutil.walk_packages(package.__path__, f"{found.name}."):
            title = module.name.removeprefix(f"{found.name}.")
            lines += ["", title, "-" * len(title), ""]
            lines += [f".. automodule:: {module.name}", f"   :members: {_own_names(module.name)}"]
        name = f"api/{found.name.removeprefix('aerogaze.')}.rst"
        (sources / name).write_text("\n".join(lines) + "\n", "utf-8")
        yield name


def _own_names(module: str) -> str:
    """Unless told, autodoc also reads what a module imports, and some of SciPy defeats it."""
    members = vars(importlib.import_module(module)).items()
    own = (name for name, value in members if getattr(value, "__module__", None) == module)
    return ", ".join(name for name in own if not name.startswith("_"))


def _mention(package: ModuleType, name: str) -> str:
    home = getattr(getattr(package, name), "__module__", None)
    return f":py:obj:`~{home}.{name}`" if home else f"``{name}``"
