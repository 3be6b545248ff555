"""Where code comes from: the installed packages, the library's own files, and their imports."""

import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[2]
# These call each other, so the version of each counts for every result. By module, then package.
NUMERICAL = {"sklearn": "scikit-learn"} | {
    name: name
    for name in (
        *("numpy", "scipy", "pandas", "statsmodels", "numba", "cloudpickle"),
        *("keras", "tensorflow", "pomegranate", "torch"),
    )
}
_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_IMPORT = re.compile(r"^\s*(?:from|import) (aerogaze[\w.]*)(?: import (\([^)]*\)|.*))?", re.M)


@cache
def numerical_versions() -> str:
    """The versions of Python and of the NUMERICAL packages that are installed."""
    found = [one.version for name in NUMERICAL.values() for one in distributions(name=name)]
    return " ".join([str(sys.version_info[:2]), *found])


def is_installed(module: str) -> bool:
    """Whether a module is Python's or a package's, and so nothing that a user edits."""
    if module.partition(".")[0] == "aerogaze":
        return module.startswith(__package__)  # how a job is run is no part of its result
    origin = _origin(module)
    if origin is None:
        return False
    return origin.endswith(("built-in", "frozen", *EXTENSION_SUFFIXES)) or is_installed_file(origin)


@cache
def is_installed_file(path: str) -> bool:
    """Whether a file lies among Python's own or in site-packages."""
    return any(Path(path).is_relative_to(folder) for folder in _INSTALLED)


def installation(module: str) -> str:
    """What changes when any other package is installed again, even under the same version."""
    package = module.partition(".")[0]
    if package in {"aerogaze", *NUMERICAL, *sys.stdlib_module_names}:
        return ""
    origin = Path(_origin(package) or "missing")
    return f"{package} {origin.exists() and origin.stat().st_mtime_ns}"


def _origin(module: str) -> str | None:
    """Where a module's package is, without importing it."""
    try:
        spec = None if module == "__main__" else find_spec(module.partition(".")[0])
    except ValueError:  # made in memory
        return None
    return spec.origin or next(iter(spec.submodule_search_locations or ()), None) if spec else None


def library_sources() -> dict[str, str]:
    """The text of each module by its dotted name, with any data files beside it."""
    sources = {}
    for path in LIBRARY.rglob("*.py"):
        parts = path.relative_to(LIBRARY.parent).with_suffix("").parts
        files = [path, *sorted(path.parent.glob("*.toml")), *sorted(path.parent.glob("*.csv"))]
        name = ".".join(parts).removesuffix(".__init__")
        sources[name] = "".join(file.read_text("utf-8") for file in files)
    return sources


def imported_modules(source: str) -> Iterator[str]:
    """The names under `aerogaze` that some code imports."""
    for module, names in _IMPORT.findall(source):
        yield module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))


def own_modules(sources: list[str], folder: Path) -> list[str]:
    """The text of the modules in `folder` that some code imports, directly or through others."""
    unread, found = sorted(folder.rglob("*.py")), list(sources)
    for source in found:  # which grows as it is read
        named = re.findall(r"\w+", " ".join(re.findall(r".*import.*", source)))
        for file in [f for f in unread if Path(f.relative_to(folder).parts[0]).stem in named]:
            found.append(file.read_text("utf-8", "replace"))
            unread.remove(file)
    return found[len(sources) :]


def library_digest(modules: Iterable[str]) -> str:
    """A digest of some modules, of all that they import, and of the numerical stack's versions."""
    sources, reached, waiting = library_sources(), set(), list(modules)
    while waiting:
        name = waiting.pop()
        if name in sources and name not in reached:
            reached.add(name)
            waiting += imported_modules(sources[name])
    text = "".join(sources[name] for name in sorted(reached)) + numerical_versions()
    return hashlib.sha256(text.encode()).hexdigest()
