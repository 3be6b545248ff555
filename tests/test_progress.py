"""A page whose cells are run again in part says so, and writes no mixed results."""

import nbformat
import pandas as pd
import pytest
from jupyter_client.manager import start_new_kernel

CELLS = {
    "settings": "SIZE = 1",
    "begin": "from aerogaze.study import begin\nrun, page = begin('page', 'default', 0, '.')",
    "fit": "fit = 10 * SIZE",
    "first": "page.record(fit, dataset='toy', metric='fit', size=SIZE)",
    "second": "page.record(-fit, dataset='toy', metric='other', size=SIZE)",
    "last": "page.finish(f'Size {SIZE} gives {fit}.')",
}


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel(kernel_name="python3")
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


class Lab:
    """Runs cells as JupyterLab does, or without their names, and keeps what the page shows."""

    def __init__(self, kernel, folder):
        self.kernel, self.folder, self.cells, self.named = kernel, folder, dict(CELLS), True
        self.answer, self.shown = "", {}
        path = folder / "page.ipynb"
        cells = [nbformat.v4.new_code_cell(source, id=name) for name, source in CELLS.items()]
        cells.insert(3, nbformat.v4.new_code_cell(" \n"))  # JupyterLab never sends a blank cell
        nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
        place = (
            f"import os; os.chdir({str(folder)!r}); os.environ['JPY_SESSION_NAME'] = {str(path)!r}"
        )
        kernel.execute_interactive(place, silent=True)

    def run(self, *names, **edits):
        self.cells |= edits
        for name in names or CELLS:
            content = {"code": self.cells[name], "silent": False, "stop_on_error": False}
            metadata = {"cellId": name} if self.named else {}
            self.shown[name] = ""
            request = self.kernel.session.msg("execute_request", content, metadata=metadata)
            self.kernel.shell_channel.send(request)
            self._listen(name, request["msg_id"])

    def _listen(self, name, request):
        while True:
            message = self.kernel.get_iopub_msg(timeout=120)
            content = message["content"]
            text = content.get("data", {}).get("text/markdown", "")
            if content.get("transient", {}).get("display_id"):
                self.answer = text
            else:
                self.shown[name] += text
            ours = message["parent_header"].get("msg_id") == request
            if ours and content.get("execution_state") == "idle":
                return

    @property
    def results(self):
        return list(pd.read_csv(self.folder / "results" / "page.csv")["value"])


@pytest.fixture
def lab(kernel, tmp_path):
    return Lab(kernel, tmp_path)


@pytest.mark.parametrize(
    "rerun",
    [
        ["settings"],
        ["settings", "last"],
        ["settings", "fit", "first", "last"],
        ["settings", "begin", "fit", "second", "last"],
        ["settings", "begin", "first", "fit", "second", "last"],
        ["unsaved", "last"],
        ["unsaved", "second", "last"],
    ],
)
def test_a_partial_rerun_is_out_of_date_until_every_cell_runs(lab, rerun):
    lab.run()
    assert (lab.answer, lab.results) == ("**Answer.** Size 1 gives 10.", [10, -10])
    lab.run(*rerun, settings="SIZE = 2", unsaved="SIZE = 2")
    assert "Out of date" in lab.answer
    assert ("Out of date" in lab.shown["last"]) == ("last" in rerun)
    assert lab.results == [10, -10]
    lab.run()
    assert (lab.answer, lab.results) == ("**Answer.** Size 2 gives 20.", [20, -20])
    assert not any(lab.shown[name] for name in CELLS)


def test_running_on_from_an_edit_replaces_the_old_rows(lab):
    lab.run()
    lab.run("fit", "first", "second", "last", fit="SIZE = 3; fit = 7")
    assert (lab.answer, lab.results) == ("**Answer.** Size 3 gives 7.", [7, -7])


def test_a_failed_cell_must_be_mended(lab):
    lab.run(second="1 / 0")
    assert "Out of date" in lab.answer
    assert not (lab.folder / "results").exists()
    lab.run("second", "last", second=CELLS["second"])
    assert lab.results == [10, -10]


def test_a_new_cell_may_join_a_run_or_look_at_its_end(lab):
    lab.run("settings", "begin", "new", "fit", "first", "second", "last", new="SIZE = 4")
    lab.run("look", "look", look="fit")
    assert lab.answer == "**Answer.** Size 4 gives 40."


def test_cells_without_names_may_repeat_until_the_page_is_finished(lab):
    lab.named = False
    lab.run("settings", "begin", "fit", "first", "fit", "second", "last")
    assert (lab.answer, lab.results) == ("**Answer.** Size 1 gives 10.", [10, -10])
    lab.run("settings", "fit", "first", "last", settings="SIZE = 2")
    assert "Out of date" in lab.answer
    assert lab.results == [10, -10]
