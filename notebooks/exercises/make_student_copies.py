"""Write the student notebooks from solutions/. Run it after changing a solution."""

import re
from pathlib import Path

import nbformat

HERE = Path(__file__).resolve().parent
VALUE = re.compile(r"^(\w+) = .*  # SOLUTION$", re.M)
BODY = re.compile(r"^( +)# BEGIN SOLUTION\n.*?# END SOLUTION$", re.M | re.S)


def student_copy(solution: Path) -> nbformat.NotebookNode:
    """The notebook with its answers blanked, and without its outputs or `solution` cells."""
    notebook = nbformat.read(solution, 4)
    notebook.cells = [c for c in notebook.cells if "solution" not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace("](../", "](")  # the copy is one folder up
            continue
        cell.source = VALUE.sub(r"\1 = ...", cell.source)
        cell.source = BODY.sub(r"\1raise NotImplementedError", cell.source)
        cell.outputs = []
        cell.execution_count = None
        if "SOLUTION" in cell.source:
            raise ValueError(f"{solution.name} has a misplaced SOLUTION mark in:\n{cell.source}")
    return notebook


if __name__ == "__main__":
    for path in sorted(HERE.glob("solutions/*.ipynb")):
        nbformat.write(student_copy(path), HERE / path.name)
        print(f"Wrote {path.name}")
