"""The docstrings that the API reference shows."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import api_names
import pytest

PAGES = sorted((Path(__file__).parents[2] / "docs" / "site" / "api").glob("*.rst"))
SECTION = r"^(Parameters|Attributes|Returns)\n-+\n((?:.+\n?)*)"
ENTRY = r"^(\S.*?)(?: : .*)?\n((?: .*\n?)*)"


def faults_of(thing):
    """Where a function or class has a parameter with no meaning of its own."""
    faults = []
    meanings = {}
    for section, body in re.findall(SECTION, f"{inspect.getdoc(thing)}\n", re.M):
        for name, meaning in re.findall(ENTRY, body, re.M):
            # The book would copy the sentence to each name, or garble the names.
            if re.fullmatch(r"[\w*]+(, [\w*]+)+", name):
                faults.append(f"{name} share an entry")
            elif section != "Returns" and meaning in meanings.values():
                faults.append(f"{name} repeats another's meaning")
            elif section != "Returns" and meaning:
                meanings[name] = meaning
    named = [name for name in api_names.parameters(thing) if not re.fullmatch("self|_.*", name)]
    return faults + [f"{name} has no entry" for name in named if name not in meanings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_parameter_has_a_meaning_of_its_own(page):
    names = api_names.names_shown(page.read_text("utf-8"))
    faults = [f"{name}: {fault}" for name in names for fault in faults_of(resolve_name(name))]
    assert not faults, "\n".join(faults)


def test_shared_repeated_and_missing_entries_are_found():
    def function(low, high, first, second, seed):
        """Do nothing.

        Parameters
        ----------
        low, high : float
            The ends.
        first
            A model.
        second
            A model.
        """

    faults = faults_of(function)
    assert faults[:2] == ["low, high share an entry", "second repeats another's meaning"]
    assert faults[-1] == "seed has no entry"
