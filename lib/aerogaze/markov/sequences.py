"""Checking the sequences and labels that a model is given, and laying them end to end."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov.emissions import Emissions, codes


def as_sequences(emissions: Emissions, sequences: Iterable[ArrayLike]) -> list[np.ndarray]:
    """A list of arrays, or a ValueError if what was given may be one bare sequence."""
    try:
        parts = [np.asarray(sequence) for sequence in sequences]
    except ValueError:
        raise ValueError("every step of a sequence must have the same shape") from None
    advice = "for a single one, pass [sequence]"
    if not parts or any(part.ndim == 0 or part.size == 0 for part in parts):
        raise ValueError(f"expected sequences of at least one step; {advice}")
    if len({part.shape[1:] for part in parts}) > 1:
        raise ValueError("all sequences must have the same columns")
    if len(parts) > 1 and max(map(len, parts)) == 1:
        raise ValueError(f"each of the {len(parts)} sequences has a single step; {advice}")
    if isinstance(sequences, np.ndarray) and sequences.ndim == 2:
        readable = False
        with suppress(ValueError):
            readable = bool(emissions.encode(sequences))
        if readable:
            raise ValueError(f"a table may be one sequence or many; {advice}, or else list(table)")
    return parts


def encode(
    emissions: Emissions, sequences: Iterable[ArrayLike]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All sequences end to end: distinct values, each step's row among them, and the bounds."""
    parts = as_sequences(emissions, sequences)
    bounds = np.cumsum([0, *map(len, parts)])
    return *emissions.encode(np.concatenate(parts) if len(parts) > 1 else parts[0]), bounds


def known_states(labels: Iterable[ArrayLike], bounds: np.ndarray, n: int) -> np.ndarray:
    """All labels end to end, checked against the sequences' ``bounds``."""
    parts = [np.asarray(part) for part in labels]
    if [part.shape for part in parts] != [(length,) for length in np.diff(bounds)]:
        raise ValueError("labels need one array for each sequence, with one label for each step")
    return codes("labels", np.concatenate(parts), n)


def segments(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """State, length and censoring of each run, once unknown steps have the nearest label."""
    known = np.flatnonzero(labels >= 0)
    changes = np.flatnonzero(np.diff(labels[known]))
    edges = np.r_[0, (known[changes] + known[changes + 1]) // 2 + 1, len(labels)]
    return labels[known[np.r_[0, changes + 1]]], np.diff(edges), edges[1:] == len(labels)
