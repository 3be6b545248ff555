"""Where code comes from: the installed packages, or files that a user may edit."""

import site
import sys
import sysconfig
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[2]
SENT_BY_VALUE = "<dynamic-code>"  # what cloudpickle calls the file of a function that it sends
# These call each other, so the version of each counts for every result. By module, then package.
NUMERICAL = {"sklearn": "scikit-learn"} | {
    name: name
    for name in (
        *("numpy", "scipy", "pandas", "statsmodels", "numba", "cloudpickle"),
        *("keras", "tensorflow", "pomegranate", "torch"),
    )
}
_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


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


def is_users(path: str) -> bool:
    """Whether a worker's code is from a notebook's cell, or a module beside the notebooks."""
    if path.startswith("<"):
        return path == SENT_BY_VALUE
    return Path(path).is_absolute() and not (
        is_installed_file(path) or LIBRARY in Path(path).parents
    )
