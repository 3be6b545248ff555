"""A digest of everything that a result depends on: its data, and the code that it can reach.

Code is read as it stands in memory, name by name, whether it is a notebook's, a user's own file's
or the library's. So a patched constant counts, and an edit to something never called does not.
"""

import dis
import hashlib
import sys
import threading
from functools import cache, cached_property
from importlib.util import resolve_name as absolute_name
from itertools import takewhile
from pathlib import Path
from pkgutil import resolve_name
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from aerogaze.study.run.sources import LIBRARY, installation, is_installed, numerical_versions

Name = tuple[str, str]  # an owner, as "module:" or "module:Class", and one of its attributes
_HEAP_TYPE = 1 << 9  # the flag of a class that is made at run time
_LOCKS = (type(threading.Lock()), type(threading.RLock()))


class Unsure(Exception):
    """Something that a result depends on cannot be described."""


class Fingerprints:
    """Takes the fingerprints of calls made at one moment, describing what they share once."""

    def __init__(self) -> None:
        self.arrays: dict[int, tuple[np.ndarray, str]] = {}
        self.memos: list[Any] = []  # the functions under functools.cache that were met
        self._named: dict[Name, _Description] = {}

    def of(self, value: object) -> tuple[str, dict[Name, str]]:
        """A value's fingerprint, and the digest of each name in a module that it reaches."""
        first = _Description(value, self)
        waiting = list(first.names)
        packages = set(first.packages)
        reached = {}
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached[name] = self.digest(name)
                waiting += self._named[name].names
                packages |= self._named[name].packages
        installed = numerical_versions(), sorted(set(map(installation, packages)) - {""})
        text = repr((first.digest, sorted(reached.items()), installed))
        return hashlib.sha256(text.encode()).hexdigest(), reached

    def digest(self, name: Name) -> str:
        """Of what a name holds, short of the other names that this refers to."""
        if name not in self._named:
            self._named[name] = _Description(_shallow(look_up(name)), self)
        return self._named[name].digest

    def forget_memos(self) -> None:
        """Empty each functools.cache, whose answers may be older than the values that it reads."""
        for memo in self.memos:
            memo.cache_clear()


def look_up(name: Name) -> Any:
    """What a name holds in this process, or Unsure (the class) if there is no such name."""
    return vars(resolve_name(name[0])).get(name[1], Unsure)


class _Description(cloudpickle.Pickler):
    """Pickles a value by content alone, noting the `names` and `packages` that it refers to."""

    def __init__(self, value: object, shared: Fingerprints) -> None:
        hasher = hashlib.sha256()
        super().__init__(SimpleNamespace(write=hasher.update), protocol=5)
        self.fast = True  # no memo: equal values give equal bytes, shared or not
        self.names: set[Name] = set()
        self.packages: set[str] = set()
        self._shared = shared
        self._met: dict[Any, int] = {}
        self._followed: set[tuple] = set()
        try:
            self.dump(value)
        except Exception as error:
            raise Unsure(str(error)) from error
        self.digest = hasher.hexdigest()

    def persistent_id(self, value: Any) -> Any:
        if type(value) in (str, bytes, int, float, tuple, list, dict):
            return None
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition(value)
        if isinstance(value, CodeType):
            return ["code", _code_digest(value)]
        if isinstance(value, cached_property):
            return [value.func]
        if "__wrapped__" in getattr(value, "__dict__", ()) and is_installed(type(value).__module__):
            # As functools.cache and numba make: pickle would give no more than a name.
            self._shared.memos += [value] if hasattr(value, "cache_clear") else []
            return [type(value), value.__wrapped__, getattr(value, "targetoptions", None)]
        return self._data(value)

    def _data(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            return ["frame", value.index, value.columns, value.attrs, list(value.items())]
        if isinstance(value, pd.Series | pd.Index):
            index = value.index if isinstance(value, pd.Series) else list(value.names)
            kind = value.dtype if isinstance(value.dtype, pd.CategoricalDtype) else str(value.dtype)
            if isinstance(value.dtype, pd.StringDtype):  # as one text, which is far quicker
                return ["texts", value.name, kind, index, repr(value.tolist())]
            return ["column", value.name, kind, index, value.to_numpy()]
        if isinstance(value, pd.CategoricalDtype):
            return ["levels", value.categories, value.ordered]
        if type(value) is np.ndarray:
            if value.dtype.hasobject:
                return ["objects", value.shape, value.tolist()]
            if id(value) not in self._shared.arrays:
                self._shared.arrays[id(value)] = value, hashlib.sha256(value.tobytes()).hexdigest()
            return ["array", str(value.dtype), value.shape, self._shared.arrays[id(value)][1]]
        if isinstance(value, set | frozenset):
            return ["set", sorted(value, key=repr)]
        if (
            isinstance(value, Path)
            and value.is_absolute()
            and value.resolve().is_relative_to(LIBRARY)
        ):
            # Not by its place, which differs between the machines of a cluster.
            return ["library", value.name, value.is_file() and value.read_bytes()]
        return ["lock"] if isinstance(value, _LOCKS) else None

    def _definition(self, value: Any) -> list:
        """An installed thing counts by its name, and any other by what it is made of."""
        if _is_importable(value):
            self._follow(value, ())
            return [value.__name__]
        if value in self._met:
            return [self._met[value]]
        if isinstance(value, ModuleType):
            self._met[value] = len(self._met)
            return [_members(value)]
        module = value.__module__
        name = value.__qualname__
        at_home = _is_at_home(value)
        compiled = isinstance(value, type) and not value.__flags__ & _HEAP_TYPE
        if compiled or (at_home and is_installed(module)):
            self.packages.add(module)
            return [module, name]
        self._met[value] = len(self._met)
        if at_home:
            self.names.add((f"{module}:", name.partition(".")[0]))
        if isinstance(value, FunctionType):
            return [name, self._function(value)]
        members = _members(value)
        if at_home:
            self.names.update((f"{module}:{name}", member) for member in members)
        return [module, name, value.__bases__, list(members) if at_home else members]

    def _function(self, function: FunctionType) -> list:
        space, used = function.__globals__, []
        home = sys.modules.get(space.get("__name__", ""))
        at_home = home is not None and vars(home) is space and _is_importable(home)
        for name, *attributes in _globals_read(function.__code__):
            if name not in space:
                continue
            if home and at_home:
                self._follow(home, (name, *attributes))
            else:
                used.append((name, _shallow(space[name])))
                self._follow(space[name], tuple(attributes))
        if not (home and at_home and is_installed(home.__name__)):
            for module, members, level in _imports(function.__code__):
                self._import(absolute_name("." * level + module, space.get("__package__")), members)
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = function.__defaults__, function.__kwdefaults__
        return [function.__code__, defaults, closure, used, vars(function)]

    def _import(self, module: str, members: tuple[str, ...] | None) -> None:
        """Follow an import inside a function, leaving a package such as Keras unloaded."""
        if is_installed(module):
            self.packages.add(module)
            return
        try:
            imported = __import__(module, fromlist=members or ())
        except ImportError:  # the function may well expect that
            return
        for member in members or ("*",):
            self._follow(imported, (member,))

    def _follow(self, module: Any, attributes: tuple[str, ...]) -> None:
        """Note what `module.a.b` reads. With no such attribute, any part of it may be read."""
        if not _is_importable(module) or (module, attributes) in self._followed:
            return
        self._followed.add((module, attributes))
        if is_installed(module.__name__):
            self.packages.add(module.__name__)
            return
        named = bool(attributes) and attributes[0] in vars(module)
        read = {attributes[0]} - {"__file__"} if named else _members(module)
        for name in read:
            self.names.add((f"{module.__name__}:", name))
            self._follow(vars(module)[name], attributes[1:] if named else ())


def _is_importable(value: object) -> bool:
    """Whether this is a module that another process could import."""
    if not isinstance(value, ModuleType) or value.__name__ == "__main__":
        return False
    on_disk = sys.modules.get(value.__name__) is value and value.__spec__ is not None
    return on_disk or is_installed(value.__name__)


def _is_at_home(value: FunctionType | type) -> bool:
    """Whether importing a function or class by its name gives this very one."""
    found: Any = sys.modules.get(value.__module__)
    if not _is_importable(found):
        return False
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is value


def _shallow(value: object) -> object:
    """A module's name stands for it where `_follow` notes the parts that are used."""
    return ("module", vars(value)["__name__"]) if _is_importable(value) else value


def _members(owner: type | ModuleType) -> dict[str, Any]:
    """What a class or module defines, without Python's own records."""
    return {
        name: member
        for name, member in sorted(vars(owner).items())
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc"))
    }


@cache
def _code_digest(code: CodeType) -> str:
    """Of what some code does, and not of where it stands."""
    shape = code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable
    parts = [code.co_code, code.co_consts, code.co_names, code.co_varnames, shape]
    return _Description(parts, Fingerprints()).digest


@cache
def _globals_read(code: CodeType) -> list[tuple[str, ...]]:
    """Each global name that some code reads, with the attributes that it takes of it."""
    instructions = _instructions(code)
    read = set()
    for place, instruction in enumerate(instructions):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            taken = takewhile(
                lambda s: s.opname in ("LOAD_ATTR", "LOAD_METHOD"), instructions[place + 1 :]
            )
            read.add((instruction.argval, *(attribute.argval for attribute in taken)))
    return sorted(read)


@cache
def _imports(code: CodeType) -> list[tuple[str, tuple[str, ...] | None, int]]:
    """Each import in some code: the module, the names taken from it, and its leading dots."""
    instructions = _instructions(code)
    return [
        (instruction.argval, members.argval, level.argval)
        for level, members, instruction in zip(
            instructions, instructions[1:], instructions[2:], strict=False
        )
        if instruction.opname == "IMPORT_NAME"
    ]


def _instructions(code: CodeType) -> list[dis.Instruction]:
    """The instructions of some code and of the functions inside it."""
    instructions = [
        instruction
        for instruction in dis.get_instructions(code)
        if instruction.opname != "EXTENDED_ARG"
    ]
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return instructions + [instruction for part in inner for instruction in _instructions(part)]
