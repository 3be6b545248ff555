"""Whether a notebook's cells have run in order, as they must for its page to be true."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import cast

from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult


class Progress:
    """The cells that have run in order, from the one that began the page.

    JupyterLab names each cell that it runs, and the saved notebook gives their order. A cell that
    is not saved yet may run at any time. Other programs, such as papermill, name no cells, and
    there only the one that finishes the page is known when it runs again.
    """

    def __init__(self) -> None:
        self.done: list[str] = []
        self.in_order = True  # of the cell that is running
        self._first: str | None = None
        self._saved: list[str] = []

    def starting(self, info: ExecutionInfo) -> bool:
        """Forget the cells that this one outdates. True if it comes after the page's first."""
        with suppress(KeyError, OSError, ValueError):
            cells = json.loads(Path(os.environ["JPY_SESSION_NAME"]).read_bytes())["cells"]
            code = (cell for cell in cells if cell["cell_type"] == "code")
            self._saved = [cell["id"] for cell in code if "".join(cell["source"]).strip()]
        cell = self._name(info)
        saved = self._saved if self._first in self._saved else []
        onward = saved[saved.index(cell) :] if cell in saved else [] if saved else [cell]
        kept = next((n for n, ran in enumerate(self.done) if ran in onward), len(self.done))
        # A cell of unknown place may have changed what the cells above this one made.
        strayed = any(ran not in saved for ran in self.done[kept + 1 :])
        del self.done[0 if strayed else kept :]
        if cell in saved:
            above = saved[saved.index(self._first or "") : saved.index(cell)]
            self.in_order = all(name in self.done for name in above)
        self.in_order &= bool(self.done)
        return self._first not in onward

    def finished(self, result: ExecutionResult) -> None:
        """Count the cell, unless it failed or ran out of turn."""
        cell = self._name(cast(ExecutionInfo, result.info))
        self._first = self._first or cell
        if result.success and self.in_order:
            self.done.append(cell)

    def _name(self, info: ExecutionInfo) -> str:
        last = "page.finish(" in str(info.raw_cell)
        return info.cell_id or ("last" if last else f"#{len(self.done)}")
