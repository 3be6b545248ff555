"""Print every name that a folder of API pages shows, as the importable aerogaze has them.

Each line is a dotted name, followed by the names of its parameters.
"""

import inspect
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

DIRECTIVE = r"^\.\. (currentmodule|auto\w+):: (\S+)(\n +:members:.*)?"


def parameters(thing):
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    named = inspect.signature(thing).parameters.values()
    single = [one.name for one in named if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    return [name for name in single if not name.startswith("_")]


def members(owner):
    """What autodoc shows for a bare `:members:`: the class's own, if public and documented."""
    return [
        name
        for name, member in vars(owner).items()
        if not re.fullmatch(r"_.*|set_\w+_request", name)
        and hasattr(member, "__get__")
        and getattr(owner, name).__doc__
    ]


def names_shown(page):
    for directive, name, option in re.findall(DIRECTIVE, page, re.M):
        if directive == "currentmodule":
            module = name
            continue
        dotted = f"{module}:{name}"
        yield dotted
        if option:
            listed = re.findall(r"\w+", option.partition(":members:")[2])
            yield from (f"{dotted}.{one}" for one in listed or members(resolve_name(dotted)))


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.rst")):
        for name in names_shown(path.read_text("utf-8")):
            print(name, *parameters(resolve_name(name)))
