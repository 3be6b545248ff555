import ast
import re
from pathlib import Path
from pkgutil import resolve_name

import nbformat
import numpy as np
import pytest

from aerogaze.gaze import FEATURES

ROOT = Path(__file__).resolve().parents[2]
NUMBERED = sorted(path.name for path in (ROOT / "notebooks").glob("[0-9A]*.ipynb"))
HELPERS = ("paths", "compiled", "progress")  # any package may import these


def library_imports():
    """Each module's name, and the names under `aerogaze` that it imports."""
    for path in (ROOT / "lib").rglob("*.py"):
        names = []
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
        module = ".".join(path.relative_to(ROOT / "lib").with_suffix("").parts)
        yield module.removesuffix(".__init__"), [n for n in names if n.startswith("aerogaze.")]


def test_packages_import_only_what_the_architecture_allows():
    rows = re.findall(
        r"^\| (`.*?`) \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M
    )
    allowed = {
        name: None if may == "any" else {*HELPERS, *re.findall(r"`([\w.]+)`", names + may)}
        for names, may in rows
        for name in re.findall(r"`([\w.]+)`", names)
    } | {name: set() for name in HELPERS}

    def package(module):
        parts = module.split(".")[1:3]
        return ".".join(parts) if ".".join(parts) in allowed else parts[0]

    for module, names in library_imports():
        if module.count(".") >= 1 + module.startswith("aerogaze.study"):
            assert package(module) != "study", f"{module} is in no package"
            imported = {package(name) for name in names} - {"study"}
            if package(module).startswith("study.") and package(module) != "study.run":
                imported = {name for name in imported if name.startswith("study.")}
            if package(module) == "study.run":
                imported -= {"report"}  # `begin` opens a notebook's page
            if allowed[package(module)] is not None:
                assert imported <= allowed[package(module)] | {package(module)}, module


def examples_of(page):
    made = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
        exec(example, made)
    return made


def test_the_readmes_examples_give_what_can_be_worked_by_hand():
    made = examples_of("README.md")
    supports = made["patterns"].set_index("pattern")["support"].to_dict()
    assert supports == {(("A",),): 2, (("B",),): 2, (("A",), ("B",)): 2}
    assert made["states"].tolist() == [0, 0, 1, 0]
    assert np.exp(made["log_probability"]) == pytest.approx(0.9 * 0.9**2 * 0.5 * 0.8 * 0.9)


@pytest.mark.filterwarnings("error::aerogaze.markov.ConvergenceWarning")
def test_the_hsmm_examples_recover_what_they_plant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = examples_of("docs/hsmm.md")
    variances = made["best"].emissions.covariances.ravel()
    assert len(variances) == 2
    assert variances.min() < variances.max() / 4
    calm_years = made["years"][made["regimes"] == variances.argmin()].astype(int)
    assert calm_years[0] == 1984
    assert not np.isin([2008, 2009], calm_years).any()
    assert made["model"].durations.means == pytest.approx([3, 1.5], abs=0.1)
    assert sorted(made["counting"].emissions.rates) == pytest.approx([2, 6], abs=0.3)
    agreement = (made["smoothed"].argmax(axis=1) == made["hidden"]).mean()
    assert max(agreement, 1 - agreement) > 0.95  # the states come in no set order


def test_the_features_example_gives_every_feature():
    assert examples_of("docs/features.md")["windows"][list(FEATURES)].notna().any().all()


def test_the_example_of_what_gaze_adds_finds_the_planted_gain(tmp_path, monkeypatch):
    monkeypatch.setenv("AEROGAZE_CACHE", str(tmp_path))
    made = examples_of("docs/evaluation.md")
    assert made["added"].low > 0
    assert made["ratio"].low > 1


def test_notebooks_are_committed_without_outputs():
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells), path.name


@pytest.mark.parametrize("name", NUMBERED)
def test_a_report_is_its_notebook_run_in_full_and_fit_to_read(name, reports):
    source, report = (nbformat.read(folder / name, 4) for folder in (ROOT / "notebooks", reports))
    expected = [
        cell.source.replace('PROFILE = "quick"', 'PROFILE = "default"')
        for cell in source.cells
        if "report" not in cell.metadata.get("tags", [])
    ]
    assert [cell.source for cell in report.cells if cell.source] == expected
    outputs = [output for cell in report.cells for output in cell.get("outputs", [])]
    assert {output.output_type for output in outputs} <= {
        "display_data",
        "execute_result",
        "stream",
    }
    assert outputs[0].data["text/markdown"].startswith("**Answer.**")
    for output in outputs:
        assert not re.search(
            r"\bnan\b|/tmp/|/home/", output.get("data", {}).get("text/markdown", "")
        )
        if "image/png" in output.get("data", {}):
            assert output.metadata["image/png"]["alt"]


def test_the_reports_stay_small(reports):
    assert sum(path.stat().st_size for path in reports.rglob("*")) < 20e6


def test_the_reading_order_names_what_exists():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    stops = re.findall(r"`([\w/]+)\.py`: ([^;|]*)", text)
    assert len(stops) > 10
    for file, names in stops:
        for name in re.findall(r"`([\w.]+)`", names):
            assert callable(resolve_name(f"aerogaze.{file.replace('/', '.')}:{name}"))
