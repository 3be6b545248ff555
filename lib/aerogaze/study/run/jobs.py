"""A call packed for another process, which must make it with the same code and constants."""

import io
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import cache, lru_cache, partial
from pkgutil import resolve_name
from typing import Any

import cloudpickle

from aerogaze.study.run.cache import make_entry
from aerogaze.study.run.fingerprint import Fingerprints, Name, Unsure, look_up
from aerogaze.study.run.sources import SENT_BY_VALUE, is_users

Expected = Mapping[Name, tuple[str, bytes]]  # each name's digest and packed value, as sent


class OtherCode(RuntimeError):
    """A worker has imported code that is not the sender's."""


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A notebook's function under functools.cache would go by a name that no worker has.
        if isinstance(value, type(cache(abs))) and value.__module__ == "__main__":
            return _memoised, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _memoised(function: Callable, parameters: dict) -> Callable:
    return lru_cache(**parameters)(function)


def pack(value: object) -> bytes:
    """A value as bytes for a worker."""
    _Packer(packed := io.BytesIO()).dump(value)
    return packed.getvalue()


def pack_with_modules(call: partial, reached: Iterable[Name]) -> bytes:
    """A call for a worker elsewhere. Modules beside the notebooks go with it, as it lacks them."""
    names = {owner.partition(":")[0] for owner, _ in reached}
    with ExitStack() as registered:
        for name in names - cloudpickle.list_registry_pickle_by_value():
            if name.partition(".")[0] != "aerogaze":
                cloudpickle.register_pickle_by_value(sys.modules[name])
                registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return pack(call)


def pack_name(name: Name) -> bytes:
    """What a name holds, for a worker in which it holds something else. Empty if it cannot go."""
    try:
        return pack(look_up(name))
    except Exception:  # such as a lock, of which the worker has its own
        return b""


def perform(call: bytes, expected: Expected) -> bytes:
    """In a worker: make a call with the sender's patches in place, and return its cache entry."""
    with ExitStack() as patches:
        here = Fingerprints()
        differing = [name for name, (digest, _) in expected.items() if _differs(here, name, digest)]
        for name in differing:
            try:
                value = cloudpickle.loads(expected[name][1])
                original = look_up(name)
                _assign(name, value)
                patches.callback(_assign, name, original)
            except Exception as error:
                raise OtherCode("".join(name)) from error
        patched = Fingerprints()
        for name in differing:
            if _differs(patched, name, expected[name][0]):
                raise OtherCode("".join(name))
        here.forget_memos()
        try:
            unpacked = cloudpickle.loads(call)
        except (ImportError, AttributeError) as error:
            raise OtherCode(str(error)) from error
        try:
            return make_entry(unpacked)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [(f.filename, f.lineno, f.name) for f in frames if is_users(f.filename)]
            vars(error)["own_frames"] = own
            raise


def _assign(name: Name, value: object) -> None:
    """Set what `look_up` finds, which is `Unsure` for a name that does not exist."""
    owner = resolve_name(name[0])
    if value is Unsure:
        delattr(owner, name[1])
    else:
        setattr(owner, name[1], value)


def _differs(here: Fingerprints, name: Name, digest: str) -> bool:
    try:
        return here.digest(name) != digest
    except ImportError:  # what this worker cannot import came with the call, or fails with it
        return False
    except (AttributeError, Unsure):
        return True


def shorten_traceback(error: Exception) -> None:
    """Have IPython show a worker's error with only the lines that the user wrote."""
    if not hasattr(error, "own_frames"):
        return
    frames = []
    for file, line, name in error.own_frames:
        if file == SENT_BY_VALUE:
            code = getattr(vars(sys.modules["__main__"]).get(name), "__code__", None)
            file = code.co_filename if code else "your notebook"
        frames.append(traceback.FrameSummary(file, line, name))
    lines = traceback.format_list(frames) + traceback.format_exception_only(error)
    vars(error)["_render_traceback_"] = lambda: [line.rstrip() for line in lines]
