"""A digest of everything that a result depends on: data, notebook code and library code."""

import dis
import hashlib
import pickle
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

LIBRARY = Path(__file__).resolve().parents[2]
NUMERICAL = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "keras", "tensorflow")
_IMPORT = re.compile(r"^\s*(?:from|import) (aerogaze[\w.]*)(?: import (\([^)]*\)|.*))?", re.M)


def fingerprint(value: object) -> str:
    """Changes when the value does, or any notebook or library code that it can reach."""
    digest = hashlib.sha256()
    pickler = _Describer(SimpleNamespace(write=digest.update), protocol=5)
    pickler.dump(value)
    # After an edit, this process runs the old library and a new worker the new one. Taking both
    # versions keeps such a result from passing for that of either.
    for sources in (_SOURCES_AT_IMPORT, library_sources()):
        digest.update(library_digest(pickler.modules, sources).encode())
    return digest.hexdigest()


def library_sources() -> dict[str, str]:
    """The text of each module by its dotted name, with any settings files beside it."""
    sources = {}
    for path in LIBRARY.rglob("*.py"):
        parts = path.relative_to(LIBRARY.parent).with_suffix("").parts
        files = [path, *sorted(path.parent.glob("*.toml"))]
        name = ".".join(parts).removesuffix(".__init__")
        sources[name] = "".join(file.read_text("utf-8") for file in files)
    return sources


def imported_modules(source: str) -> Iterator[str]:
    """The names under `aerogaze` that some code imports."""
    for module, names in _IMPORT.findall(source):
        yield module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))


def library_digest(modules: Iterable[str], sources: dict[str, str]) -> str:
    """A digest of some modules, of all that they import, and of the numerical stack's versions."""
    reached, waiting = set(), list(modules)
    while waiting:
        name = waiting.pop()
        if name in sources and name not in reached:
            reached.add(name)
            waiting += imported_modules(sources[name])
    text = "".join(sources[name] for name in sorted(reached)) + _versions()
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _versions() -> str:
    return " ".join(map(version, NUMERICAL))


class _Describer(pickle.Pickler):
    """Pickles by content alone, and notes the modules that it meets."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fast = True  # no memo: equal values give equal bytes, shared or not
        self.modules: set[str] = set()
        self._described: set[int] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            return ["frame", value.index, value.attrs, list(value.items())]
        if isinstance(value, pd.Series | pd.Index):
            index = value.index if isinstance(value, pd.Series) else value.names
            levels = getattr(value.dtype, "categories", None)
            return ["column", value.name, str(value.dtype), levels, index, value.to_numpy()]
        if isinstance(value, np.ndarray):
            content = value.tolist() if value.dtype.hasobject else value.tobytes()
            return ["array", str(value.dtype), value.shape, content]
        if isinstance(value, set | frozenset):
            return ["set", sorted(value, key=repr)]
        if isinstance(value, CodeType):
            self.modules.update(value.co_names)  # an import inside a function is among these
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            if value.__name__ == "aerogaze":
                self.modules.update(_SOURCES_AT_IMPORT)
            return ["module", value.__name__]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, FunctionType | type):
            self.modules.add(value.__module__)
            if value.__module__ == "__main__" or "<" in value.__qualname__:
                return [value.__qualname__, self._definition(value)]
        return None

    def _definition(self, value: FunctionType | type) -> list:
        """The code of a function or class that no module holds, and all that it refers to."""
        if id(value) in self._described:
            return []
        self._described.add(id(value))
        if isinstance(value, type):
            members = [
                (name, member)
                for name, member in vars(value).items()
                if isinstance(member, FunctionType) or not name.startswith(("__", "_abc"))
            ]
            return [value.__bases__, members]
        names = sorted(_global_names(value.__code__) & value.__globals__.keys())
        used = [(name, value.__globals__[name]) for name in names]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]


def _global_names(code: CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names.union(*map(_global_names, inner))


_SOURCES_AT_IMPORT = library_sources()
