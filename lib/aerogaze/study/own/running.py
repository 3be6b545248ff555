"""Running the notebook on a study, and writing its report beside the study file."""

import tempfile
from html import escape
from pathlib import Path

from nbconvert import HTMLExporter
from papermill.exceptions import PapermillExecutionError

from aerogaze.paths import project_root
from aerogaze.recordings import InputError
from aerogaze.study.layout import study_files
from aerogaze.study.own.settings import load_study, report_folder
from aerogaze.study.own.sheets import read_sheet
from aerogaze.study.run.notebooks import describe_failure, execute
from aerogaze.study.run.publishing import files_in, publish

NOTEBOOK = Path("notebooks/your_recordings.ipynb")
WRITTEN = ".aerogaze-files"  # lists what the last run wrote: nothing else is ever replaced
# Self-contained, and forbidden to run a script or fetch anything.
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 60rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }}
img {{ max-width: 100%; height: auto }} .anchor-link {{ display: none }}
table {{ display: block; overflow-x: auto; border-collapse: collapse; font-size: 14px }}
th, td {{ padding: .2rem .6rem; border-bottom: 1px solid #ddd; text-align: left }}
td {{ max-width: 12rem }}
</style>
{body}
</html>
"""


def run_study(path: Path, profile: str, seed: int | None = None) -> Path:
    """Write the report and return its HTML page. On any failure the last report stays."""
    study = load_study(path)
    for kind in study.sheets:
        read_sheet(study, kind)  # a mistake is reported now, before the slow start
    folder = report_folder(study.path)
    before = _written_before(folder)
    notebook = project_root() / NOTEBOOK
    notebook = notebook if notebook.exists() else study_files() / NOTEBOOK
    parameters = {"PROFILE": profile, "STUDY": str(study.path)}
    with tempfile.TemporaryDirectory() as temporary:
        staging = Path(temporary)
        try:
            execute(notebook, staging, parameters | ({} if seed is None else {"SEED": seed}))
        except PapermillExecutionError as error:
            mistake = error.ename == "InputError"
            raise InputError(
                error.evalue if mistake else describe_failure(notebook, error)
            ) from None
        exporter = HTMLExporter(
            template_name="basic",
            exclude_input=True,
            exclude_output_prompt=True,
            exclude_input_prompt=True,
        )
        body, _ = exporter.from_filename(str(staging / notebook.name))
        html = PAGE.format(title=escape(study.title), body=body)
        (staging / "report.html").write_text(html, "utf-8")
        new = files_in(staging)
        for name in sorted((new & files_in(folder)) - before):
            raise InputError(
                f"The report would replace your own {folder / name}. Move or rename it."
            )
        (staging / WRITTEN).write_text("\n".join(sorted(new)), "utf-8")
        publish(staging, folder, before)
    return folder / "report.html"


def _written_before(folder: Path) -> set[str]:
    if (folder / WRITTEN).is_file():
        return set((folder / WRITTEN).read_text("utf-8").splitlines())
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is no report of aerogaze's. Move or rename it.")
    return set()
