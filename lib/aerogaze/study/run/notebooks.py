"""Executing a notebook through papermill."""

import logging
import os
import re
import shutil
import sys
from asyncio import CancelledError
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

import joblib
import nbformat
import papermill
import psutil
from ipykernel.kernelspec import get_kernel_dict
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.exceptions import PapermillExecutionError
from tqdm import tqdm

from aerogaze.progress import NOTEBOOK
from aerogaze.study.run.parallel import COLLECT_AFTER, SHARING, TENSORFLOW
from aerogaze.study.run.publishing import termination_as_interrupt

ROOM_FOR_TWO = 12 * 2**30  # bytes of memory, with which two notebooks may run at once

KERNEL_OPTIONS = [
    f"--IPKernelApp.exec_lines=__import__('gc').set_threshold({COLLECT_AFTER})",
    # Jupyter interrupts a kernel as it shuts it down, and the kernel may log that as an error.
    "--log-level=CRITICAL",
    "--IPKernelApp.exec_lines=__import__('logging').getLogger('asyncio').setLevel('CRITICAL')",
]


def execute(notebook: Path, draft: Path, parameters: Mapping[str, object], cache: Path) -> None:
    """Run a notebook, leaving it and all that it writes in the folder `draft`.

    A failure, an interrupt or an early exit raises PapermillExecutionError.
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    logging.getLogger("papermill").setLevel(logging.ERROR)
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # it reports an interrupt at length
    copy = Path(shutil.copyfile(notebook, draft / notebook.name))
    literal = str(copy).replace("{", "{{").replace("}", "}}")  # papermill formats its paths
    # The workers have the cores. A kernel's own threads would only spin while they wait for one.
    surroundings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | os.environ
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)  # a killed kernel cannot tidy up
    surroundings |= {"PATH": path, "AEROGAZE_CACHE": str(cache), "TMPDIR": scratch.name}
    surroundings |= {NOTEBOOK: notebook.stem, **TENSORFLOW}
    surroundings["TQDM_BAR_FORMAT"] = "{desc}: {n} of {total}, {remaining} left"
    surroundings["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # older kernels warn of it at every start

    # papermill would change this process's own folder, which notebooks side by side share.
    class Kernel(AsyncKernelManager):
        @property
        def kernel_spec(self) -> KernelSpec:
            """This interpreter, whatever kernels Jupyter lists."""
            return KernelSpec(**get_kernel_dict())

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, cwd=str(notebook.parent), env=surroundings)

    progress = _Progress(notebook)
    try:
        executed = papermill.execute_notebook(
            literal,
            literal,
            {**parameters, "OUTPUT": str(draft)},
            kernel_name="python3",
            language="python",
            kernel_manager_class=Kernel,
            progress_bar=False,
            stderr_file=progress,
            on_cell_start=lambda **_: progress.bar.update(),
            extra_arguments=[*KERNEL_OPTIONS],
        )
    except (DeadKernelError, CancelledError, KeyboardInterrupt) as error:
        reason = "The kernel was interrupted, or ran out of memory."
        raise _stopped(nbformat.read(copy, 4), reason) from error
    finally:
        progress.close()
        scratch.cleanup()
    if executed.metadata.papermill.exception:  # papermill takes this one for a success
        raise _stopped(executed, "A cell called sys.exit(), so the notebook did not finish.")
    nbformat.write(_tidy(executed, parameters), copy)


class _Progress:
    """A notebook's own line in a terminal, which also shows any bar that its kernel draws."""

    def __init__(self, notebook: Path) -> None:
        cells = len(nbformat.read(notebook, 4).cells) + 1  # papermill adds one
        form = "{desc:22} cell {n} of {total}{postfix}"
        self.bar = tqdm(desc=notebook.stem, total=cells, bar_format=form, leave=False, disable=None)

    def write(self, stderr: str) -> None:
        for line in stderr.split("\n"):
            if "\r" in line:
                self.bar.set_postfix_str(line.rpartition("\r")[2].strip())
            elif line:
                tqdm.write(line, sys.stderr)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        self.bar.close()
        if sys.stderr.isatty():  # tqdm leaves the cursor indented after any bar but the first
            sys.stderr.write("\r")


def side_by_side(
    run: Callable[[Path], Any], notebooks: Sequence[Path]
) -> Generator[tuple[Path, Future]]:
    """Yield each notebook as `run` ends. Two share the cores, and the last has them all.

    An interrupt ends the kernels, and so makes their runs fail. Closing this does the same.
    """
    roomy = psutil.virtual_memory().total >= ROOM_FOR_TWO and joblib.cpu_count() > 1
    others = set(psutil.Process().children())
    with (
        termination_as_interrupt(),
        NamedTemporaryFile() as sharing,
        ThreadPoolExecutor(2 if roomy else 1) as pool,
    ):
        if roomy and notebooks[1:]:
            os.environ[SHARING] = sharing.name  # it means nothing once the file is gone
        waiting = {pool.submit(run, notebook): notebook for notebook in notebooks}
        try:
            for done in as_completed(list(waiting)):
                if len(waiting) <= 2:
                    sharing.close()
                yield waiting.pop(done), done
        except KeyboardInterrupt:
            stopped = _stop(list(waiting), others)
            for done in stopped:
                if isinstance(done.exception(), PapermillExecutionError):
                    yield waiting[done], done
            raise
        finally:
            _stop(list(waiting), others)


def _stop(runs: list[Future], spared: set[psutil.Process]) -> list[Future]:
    """Cancel the runs that have not begun, and end the kernels of the rest, which are returned."""
    begun = [run for run in runs if not run.cancel()]
    while wait(begun, 0.1).not_done:
        for kernel in set(psutil.Process().children()) - spared:
            with suppress(psutil.NoSuchProcess):
                kernel.kill()
    return begun


def _stopped(draft: nbformat.NotebookNode, reason: str) -> PapermillExecutionError:
    """An error that names the cell which was running when the notebook stopped."""
    code = [cell for cell in draft.cells if cell.cell_type == "code"]
    begun = [cell for cell in code if cell.metadata.get("papermill", {}).get("start_time")]
    last = begun[-1] if begun else code[0]
    return PapermillExecutionError(0, len(begun), last.source, "Stopped", reason, [reason])


def _tidy(notebook: nbformat.NotebookNode, parameters: Mapping) -> nbformat.NotebookNode:
    """Drop clock times, paths and progress bars, so that equal results give an equal file."""
    del notebook.metadata["papermill"]
    notebook.metadata.language_info.pop("version", None)
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    _lift_answer([cell for cell in notebook.cells if cell.cell_type == "code"])
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.tags else {}
        if "report" in cell.metadata.get("tags", []):  # a reader needs only its output
            cell.source, cell.metadata.jupyter = "", {"source_hidden": True}
        if "parameters" in cell.metadata.get("tags", []):
            for name in parameters.keys() & {"PROFILE", "SEED"}:
                line = f"{name} = {parameters[name]!r}".replace("'", '"')
                cell.source = re.sub(rf"^{name} = .*", line, cell.source, flags=re.M)
    for before, cell in reversed(list(pairwise(notebook.cells))):
        if before.cell_type == "code" and not cell.source:  # which spares an empty box
            before.outputs += cell.pop("outputs", [])
    notebook.cells = [cell for cell in notebook.cells if cell.source or cell.get("outputs")]
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), start=1):
        cell.outputs = [shown for shown in cell.outputs if shown.get("name") != "stderr"]
        for numbered in (cell, *cell.outputs):
            if "execution_count" in numbered:
                numbered.execution_count = count
    return notebook


def _lift_answer(cells: list[nbformat.NotebookNode]) -> None:
    """Move the output of `Page.finish` up to the cell that began the page."""
    opening = next((cell for cell in cells if "begin(" in cell.source), None)
    for cell in cells:
        for output in list(cell.outputs):
            if opening and output.get("metadata", {}).pop("answer", False):
                cell.outputs.remove(output)
                opening.outputs.append(output)


def describe_failure(notebook: Path, error: PapermillExecutionError) -> str:
    """The failing cell and its error, for a terminal."""
    source = "\n".join(f"    {line}" for line in error.source.splitlines())
    trace = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(error.traceback[-3:]))
    count = max(1, error.exec_count - 1)  # papermill adds a cell of its own
    return f"{trace}\n\n{notebook.name} stopped in code cell {count}:\n{source}\n"
