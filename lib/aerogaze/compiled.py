"""Compiling a function with numba, and keeping the result on disk for as long as it is valid."""

import hashlib
import marshal
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from numbers import Number
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """A decorator like ``numba.njit(cache=True, **options)``."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = njit(**options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """numba's own notices neither a patched constant nor an edit to a kernel in another file."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        digest = hashlib.sha256(b"".join(_compiled_in(self._py_func))).hexdigest()
        return *super()._index_key(signature, codegen), digest


def _compiled_in(function: Callable) -> Iterator[bytes]:
    """The constants that a kernel reads, and the code of the kernels that it calls."""
    for name in function.__code__.co_names:
        value: Any = function.__globals__.get(name)
        if isinstance(value, Number):
            yield repr(value).encode()
        elif is_jitted(value):
            yield marshal.dumps(value.py_func.__code__, 2)  # later versions vary from run to run
            yield from _compiled_in(value.py_func)
