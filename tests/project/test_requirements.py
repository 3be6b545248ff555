"""The pins install on every Python that the project accepts, and the floors are high enough."""

import re
import tomllib
from importlib.metadata import distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# The first release of each minor version is the one that a pin is likeliest to shut out.
PYTHONS = list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}.0" for n in range(30)))


@pytest.mark.parametrize("file", ["requirements.txt", "requirements-dev.txt"])
def test_every_pin_installs_on_every_accepted_python(file):
    pins = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / file).read_text("utf-8"), re.M)
    installed = {(canonicalize_name(d.name), Version(d.version).public): d for d in distributions()}
    if absent := [name for name, version in pins if (name, version) not in installed]:
        pytest.skip(f"the pinned version of {absent[0]} is not installed, so its needs are unknown")
    needs = {pin: installed[pin].metadata.get("Requires-Python", "") for pin in pins}
    for python in PYTHONS:
        assert not {pin: need for pin, need in needs.items() if python not in SpecifierSet(need)}


def test_pandas_accepts_the_oldest_openpyxl_that_the_project_does():
    ours, theirs = (
        next(need for need in map(Requirement, needs) if need.name == "openpyxl")
        for needs in (PROJECT["dependencies"], requires("pandas"))
    )
    (floor,) = ours.specifier
    assert floor.version in theirs.specifier
