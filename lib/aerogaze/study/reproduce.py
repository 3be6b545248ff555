"""Run the notebooks through papermill, and publish each one's report only when it succeeds."""

import argparse
import hashlib
import re
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

import nbformat
from papermill.exceptions import PapermillExecutionError
from tqdm import tqdm

from aerogaze.paths import cache_folder, project_root
from aerogaze.study.findings import compare_runs, read_results
from aerogaze.study.run import PROFILES
from aerogaze.study.run.cache import file_digest
from aerogaze.study.run.notebooks import describe_failure, execute, side_by_side
from aerogaze.study.run.publishing import (
    digests,
    drafting,
    publish,
    read_record,
    require_writable,
    write_record,
)
from aerogaze.study.run.sources import LIBRARY, numerical_versions

FINDINGS = "10_findings"
ALONE = (FINDINGS, "benchmarks")
# The first two compile different kernels for the rest. Then the slowest, so that no core waits.
EARLY = ("A1", "A2", "09", "04", "07", "06", "05")
INPUTS = "inputs"  # in a stamp, beside the files that the notebook wrote
KEPT = "Its report is as it was. The next run keeps the finished folds."
_PUBLISHING = threading.Lock()  # notebooks share the folder in which changed files are kept


def _inputs_digest(notebook: Path, parameters: Mapping, results: Path) -> str:
    """Changes when the notebook's cells do, or any code or data that they could read."""
    files = [file for kind in ("py", "toml", "csv") for file in LIBRARY.rglob(f"*.{kind}")]
    files += notebook.parent.rglob("*.py")
    if notebook.stem == FINDINGS:
        files += results.glob("[0A]*.csv")
    cells = [cell.source for cell in nbformat.read(notebook, 4).cells]
    code = [file_digest(file) for file in sorted(files)]
    return _digest(f"{cells}{code}{numerical_versions()}{parameters}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def refresh(notebook: Path, output: Path, parameters: dict, force: bool = False) -> bool:
    """Run a notebook unless this checkout made its report from the same inputs. True if it ran.

    The stamps are not committed, so a fresh clone runs everything.
    """
    if notebook.stem == FINDINGS:
        parameters = {**parameters, "RESULTS": str(output / "results")}
    stamp = project_root() / "build/stamps" / _digest(str(output))[:12] / f"{notebook.stem}.tsv"
    inputs = _inputs_digest(notebook, parameters, output / "results")
    before = read_record(stamp, output)
    has_same_inputs = before.pop(INPUTS, None) == inputs
    is_intact = all(file_digest(output / name) == digest for name, digest in before.items())
    if has_same_inputs and is_intact and not force:
        return False
    require_writable(stamp.parent)
    with drafting(output, notebook.stem, before) as draft:
        execute(notebook, draft, parameters, cache_folder())
        written = digests(draft)
        with _PUBLISHING:
            kept = publish(draft, output, before)
        if kept:
            print(f"Files that had changed since the last run are kept in {kept}")
        write_record(stamp, {INPUTS: inputs, **written})
    return True


def main(argv: list[str] | None = None) -> int:
    """Bring the reports up to date."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="how the notebooks' names start; default: all")
    parser.add_argument("--profile", choices=list(PROFILES), default="default")
    parser.add_argument("--seed", type=int, help="default: each notebook's SEED")
    parser.add_argument("--output", type=Path, help="default: reports/ or build/<profile>/")
    parser.add_argument("--force", action="store_true", help="rerun even what is up to date")
    options = parser.parse_args(argv)

    root = project_root()
    notebooks = []
    for pattern in [f"{name}*.ipynb" for name in options.names] or ["[0-9A][0-9]_*.ipynb"]:
        notebooks += sorted((root / "notebooks").glob(pattern)) or parser.error(
            f"no notebook matches notebooks/{pattern}"
        )
    parameters: dict[str, object] = {"PROFILE": options.profile}
    usual = Path("reports" if options.profile == "default" else f"build/{options.profile}")
    if options.seed is not None:
        parameters["SEED"] = options.seed
        usual = Path(f"build/{options.profile}-seed-{options.seed}")
    output = (options.output or root / usual).resolve()
    rerun: set[str] = set()

    def timed(notebook: Path) -> str:
        started = time.monotonic()
        if not refresh(notebook, output, parameters, options.force):
            return "up to date"
        rerun.add(notebook.stem)
        return f"{time.monotonic() - started:.0f} s"

    # The findings read the others' results, and benchmarks need the machine to themselves.
    together = [n for n in dict.fromkeys(notebooks) if n.stem not in ALONE]
    together.sort(key=lambda n: EARLY.index(n.stem[:2]) if n.stem[:2] in EARLY else len(EARLY))
    findings = output / "results" / f"{FINDINGS}.csv"
    replaced = read_results(findings) if findings.exists() else None
    unavailable: dict[str, str] = {}
    for group in [together, *([n] for n in dict.fromkeys(notebooks) if n.stem in ALONE)]:
        if not _run_all(timed, group, unavailable):
            return 1

    if output == (root / "reports").resolve() and FINDINGS in (n.stem for n in notebooks):
        copy_findings(output / "README.md", root / "README.md")
    print(f"The reports are in {options.output or usual}/")
    if FINDINGS in rerun and replaced is not None:
        print(*compare_runs(replaced, read_results(findings)), sep="\n")
    if unavailable:
        print("\nNot rerun, because their public data could not be fetched:")
        print("\n".join(f"  {name}: {reason}" for name, reason in sorted(unavailable.items())))
        print(
            "To run them, connect to the internet, or set AEROGAZE_MIRROR to a folder or URL "
            "that holds the files (see data/README.md). Then repeat this command."
        )
    return 0


def _run_all(
    run: Callable[[Path], str], notebooks: list[Path], unavailable: dict[str, str]
) -> bool:
    """Say how each notebook ends, and note those that lack their data. False if one fails."""
    try:
        with closing(side_by_side(run, notebooks)) as finished:
            for notebook, done in finished:
                try:
                    outcome = done.result()
                except PapermillExecutionError as error:
                    if error.ename != "Unavailable":
                        tqdm.write(f"{describe_failure(notebook, error)}\n{KEPT}", sys.stderr)
                        return False
                    unavailable[notebook.stem], outcome = error.evalue, "not rerun: no data"
                except OSError as error:
                    print(f"{notebook.name} stopped. {error}", file=sys.stderr)
                    return False
                tqdm.write(f"{notebook.stem:24} {outcome}")
                sys.stdout.flush()
    except KeyboardInterrupt:
        print("The run was stopped.", file=sys.stderr)
        return False
    return True


def copy_findings(source: Path, readme: Path) -> None:
    """Replace the part of the README that lies between its marks with that of `source`."""
    marked = re.compile("<!-- findings -->.*<!-- /findings -->", re.S)
    if readme.exists() and (part := marked.search(source.read_text("utf-8"))):
        findings = part[0].replace("](../reports/", "](reports/")
        readme.write_text(marked.sub(lambda _: findings, readme.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    sys.exit(main())
