"""Run the notebooks through papermill, and publish each one's report only when it succeeds."""

import argparse
import hashlib
import re
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import nbformat
from papermill.exceptions import PapermillExecutionError

from aerogaze.paths import project_root
from aerogaze.study.run import PROFILES
from aerogaze.study.run.fingerprint import imported_modules, library_digest, library_sources
from aerogaze.study.run.notebooks import describe_failure, execute
from aerogaze.study.run.publishing import files_in, publish

FINDINGS = "10_findings"


def _inputs_digest(notebook: Path, parameters: Mapping, results: Path) -> str:
    """Changes when anything does that the notebook reads."""
    text = "\n".join(cell.source for cell in nbformat.read(notebook, 4).cells)
    library = library_digest([__spec__.name, *imported_modules(text)], library_sources())
    read = sorted(results.glob("0*.csv")) if notebook.stem == FINDINGS else []
    return _digest(f"{text}{library}{parameters}", read)


def _digest(text: str, files: list[Path]) -> str:
    contents = b"".join(file.read_bytes() for file in files if file.exists())
    return hashlib.sha256(text.encode() + contents).hexdigest()


def refresh(notebook: Path, output: Path, parameters: dict, force: bool = False) -> bool:
    """Run a notebook unless this checkout made its report from the same inputs. True if it ran.

    The stamps are not committed, so a fresh clone runs everything.
    """
    root = project_root()
    if notebook.stem == FINDINGS:
        parameters = {**parameters, "RESULTS": str(output / "results")}
    stamp = root / "build" / "stamps" / _digest(str(output), [])[:12] / notebook.stem
    inputs = _inputs_digest(notebook, parameters, output / "results")
    digest, *names = stamp.read_text("utf-8").splitlines() if stamp.exists() else [""]
    before = [output / name for name in names]
    if not force and digest == _digest(inputs, before):
        return False
    with tempfile.TemporaryDirectory() as draft:
        execute(notebook, Path(draft), parameters)
        written = sorted(output / name for name in files_in(Path(draft)))
        publish(Path(draft), output, names)
    stamp.parent.mkdir(parents=True, exist_ok=True)
    lines = [_digest(inputs, written), *(str(path.relative_to(output)) for path in written)]
    stamp.write_text("\n".join(lines), "utf-8")
    return True


def main(argv: list[str] | None = None) -> int:
    """Bring the reports up to date."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="how the notebooks' names start; default: 01-10")
    parser.add_argument("--profile", choices=list(PROFILES), default="default")
    parser.add_argument("--seed", type=int, help="default: each notebook's SEED")
    parser.add_argument("--output", type=Path, help="default: reports/ or build/<profile>/")
    parser.add_argument("--force", action="store_true", help="rerun even what is up to date")
    options = parser.parse_args(argv)

    root = project_root()
    notebooks = []
    for pattern in [f"{name}*.ipynb" for name in options.names] or ["[0-9][0-9]_*.ipynb"]:
        notebooks += sorted((root / "notebooks").glob(pattern)) or parser.error(
            f"no notebook matches notebooks/{pattern}"
        )
    parameters: dict[str, object] = {"PROFILE": options.profile}
    usual = Path("reports" if options.profile == "default" else f"build/{options.profile}")
    if options.seed is not None:
        parameters["SEED"] = options.seed
        usual = Path(f"build/{options.profile}-seed-{options.seed}")
    output = (options.output or root / usual).resolve()

    unavailable = {}
    for notebook in notebooks:
        started = time.monotonic()
        try:
            ran = refresh(notebook, output, parameters, options.force)
            outcome = f"{time.monotonic() - started:.0f} s" if ran else "up to date"
        except PapermillExecutionError as error:
            if error.ename != "Unavailable":
                print(describe_failure(notebook, error), file=sys.stderr)
                print(
                    "Its report is as it was. The next run keeps the finished folds.",
                    file=sys.stderr,
                )
                return 1
            unavailable[notebook.stem], outcome = error.evalue, "not rerun: no data"
        print(f"{notebook.stem:24} {outcome}", flush=True)

    if output == (root / "reports").resolve() and FINDINGS in (n.stem for n in notebooks):
        copy_headlines(output / "README.md", root / "README.md")
    print(f"The reports are in {options.output or usual}/")
    if unavailable:
        print("\nNot rerun, because their public data could not be fetched:")
        print("\n".join(f"  {name}: {reason}" for name, reason in unavailable.items()))
        print(
            "To run them, connect to the internet, or set AEROGAZE_MIRROR to a folder or URL "
            "that holds the files (see data/README.md). Then repeat this command."
        )
    return 0


def copy_headlines(source: Path, readme: Path) -> None:
    """Replace the part of the README between its headline marks with that of `source`."""
    marked = re.compile(r"<!-- headlines -->.*<!-- /headlines -->", re.S)
    if readme.exists() and (table := marked.search(source.read_text("utf-8"))):
        readme.write_text(marked.sub(lambda _: table[0], readme.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    sys.exit(main())
