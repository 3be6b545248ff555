"""A model's parameters as plain arrays, so that opening one runs no code."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from aerogaze.markov.durations import FAMILIES, Durations, Family
from aerogaze.markov.emissions import Categorical, Gaussian, LogLikelihoods
from aerogaze.markov.pooled import Pooled

FORMAT_VERSION = 2
KINDS = {kind.__name__: kind for kind in (Categorical, Gaussian, LogLikelihoods, Pooled)}
# The emissions' fields follow these, each under its name, which since format 2 has a prefix.
CHAIN = ("start", "transitions", "smoothing", "history", "log_table", "parameters")
NAMES = ("version", "family", "built_in", "emissions")
PREFIX = "emissions."


def write(model: Any, path: str | Path) -> None:
    """Save an HSMM as a NumPy .npz archive."""
    durations = model.durations
    kind = type(model.emissions)
    fields: dict[str, Any] = {
        "start": model.start,
        "transitions": model.transitions,
        "smoothing": model.smoothing,
        "history": model.history_,
        "log_table": durations.log_table,
        "parameters": durations.parameters,
        "version": FORMAT_VERSION,
        "family": durations.name,
        "built_in": durations.family in FAMILIES,
        # The dot keeps a user's class from passing for one of ours with the same name.
        "emissions": kind.__name__ if kind in KINDS.values() else f".{kind.__name__}",
    }
    for name, value in vars(model.emissions).items():
        if value is not None and np.asarray(value).dtype.hasobject:
            raise ValueError(f"only numbers, text and arrays can be saved, and not {name}")
        if value is not None:
            fields[PREFIX + name] = value
    with open(path, "wb") as file:
        np.savez(file, **fields)


def read(path: str | Path, family: Family | None, kind: type | None) -> tuple[tuple, list[float]]:
    """The arguments of a saved HSMM, and its history."""
    with open(path, "rb") as file:
        try:
            saved = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            version = saved["version"]
        except Exception as error:  # a damaged archive fails in many ways
            raise ValueError(f"{path} is not a saved HSMM") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"{path} has format version {version}, which needs a newer aerogaze")
    if missing := sorted({*CHAIN, *NAMES} - saved.keys()):
        raise ValueError(f"{path} has format version {version}, but lacks {missing}")
    start, transitions, smoothing, history, log_table, parameters = map(saved.pop, CHAIN)
    _, family_name, built_in, kind_name = (saved.pop(name).item() for name in NAMES)
    if not built_in and not callable(family):
        raise ValueError(f"pass the function {family_name} as family to load {path}")
    if (kind := KINDS.get(kind_name, kind)) is None:
        raise ValueError(f"pass the class {kind_name.lstrip('.')} as emissions to load {path}")
    saved.pop("allow_pickle", None)  # which earlier releases stored by mistake, under NumPy < 2.2
    fields = {name.removeprefix(PREFIX): v if v.ndim else v.item() for name, v in saved.items()}
    if kind in KINDS.values():
        expected = {field.name for field in dataclasses.fields(kind)}
        if missing := sorted(expected - fields.keys()):
            raise ValueError(f"{path} has format version {version}, but lacks {missing}")
    durations = Durations(family if family and not built_in else family_name, log_table, parameters)
    return (start, transitions, durations, kind(**fields), float(smoothing)), history.tolist()
