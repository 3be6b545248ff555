"""Running the notebook on a study, and writing its report beside the study file."""

from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from typing import Any

from papermill.exceptions import PapermillExecutionError

from aerogaze.paths import cache_folder, project_root, report_folder
from aerogaze.recordings import InputError
from aerogaze.recordings.files import naming
from aerogaze.study.layout import study_files
from aerogaze.study.run.cache import file_digest
from aerogaze.study.run.notebooks import describe_failure, execute
from aerogaze.study.run.publishing import (
    HIDDEN,
    digests,
    drafting,
    publish,
    read_record,
    require_writable,
    write_record,
)

NOTEBOOK = Path("notebooks/your_recordings.ipynb")
CACHE = ".aerogaze_cache"
WRITTEN = f"{HIDDEN}files"  # lists what the last run wrote: nothing else is ever replaced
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
td {{ max-width: 26rem }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def run_study(path: Path, profile: str, seed: int | None = None) -> tuple[Path, Path | None]:
    """Write the report. On any failure the last one stays.

    Returns its HTML page, and the folder in which any edited files or earlier models were kept.
    """
    path = path.expanduser().absolute()
    with naming(path):
        path.read_bytes()  # the notebook checks the rest
    folder = report_folder(path)
    notebook = project_root() / NOTEBOOK
    cache = cache_folder()
    if not notebook.exists():  # no project is here, and people's data must not go in the package
        notebook = study_files() / NOTEBOOK
        cache = cache_folder(folder.parent / CACHE)
    parameters = {"PROFILE": profile, "STUDY": str(path)}
    with drafting(folder, "report", _written_before(folder)) as draft, ThreadPoolExecutor() as pool:
        require_writable(cache)
        # These two take seconds to import, which they do while the notebook runs.
        title = pool.submit(_title, path)
        exporter = pool.submit(_exporter)
        try:
            execute(notebook, draft, parameters | ({} if seed is None else {"SEED": seed}), cache)
        except PapermillExecutionError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            mistake = error.ename == "InputError"
            raise InputError(
                error.evalue if mistake else describe_failure(notebook, error)
            ) from None
        body, _ = exporter.result().from_filename(str(draft / notebook.name))
        page = PAGE.format(title=escape(title.result()), body=body)
        (draft / "report.html").write_text(page, "utf-8")
        return folder / "report.html", _publish(draft, folder)


def _exporter() -> Any:
    from nbconvert import HTMLExporter
    from nbconvert.preprocessors import TagRemovePreprocessor

    exporter = HTMLExporter(
        template_name="basic",
        exclude_input=True,
        exclude_output_prompt=True,
        exclude_input_prompt=True,
    )
    exporter.register_preprocessor(TagRemovePreprocessor(remove_cell_tags={"instructions"}), True)
    return exporter


def _title(path: Path) -> str:
    from aerogaze.study.own import load_study

    return load_study(path).title


def _written_before(folder: Path) -> dict[str, str]:
    """The digest of each file that the last run wrote, or "" where it recorded none."""
    if (folder / WRITTEN).is_file():
        listed = read_record(folder / WRITTEN, folder)
        return {name: digest for name, digest in listed.items() if (folder / name).is_file()}
    if folder.is_file() or any(not file.name.startswith(HIDDEN) for file in folder.glob("*")):
        raise InputError(f"{folder} exists and is no report of aerogaze's. Move or rename it.")
    return {}


def _publish(draft: Path, folder: Path) -> Path | None:
    before = _written_before(folder)
    new = digests(draft)
    for name in sorted(new.keys() - before.keys()):
        if (folder / name).exists() and file_digest(folder / name) != new[name]:
            raise InputError(
                f"The report would replace your own {folder / name}. Move or rename it."
            )
    write_record(draft / WRITTEN, new)
    # Models take long to train, and each needs the file beside it, so they are kept as a set.
    models = [name for name in before if name.startswith("models/")]
    changed = any(file_digest(folder / name) != new.get(name) for name in models)
    return publish(draft, folder, before, precious=models if changed else ())
