"""cSPADE: frequent sequential patterns under time constraints (Zaki 2000, CIKM)."""

import math
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.mining import kernels

Pattern = tuple[tuple[Any, ...], ...]
MAX_ITEMS = 10_000
MAX_INDEX_BYTES = 2**31
MAX_ITEMS_IN_RESULT = 10**8  # about 1 GB of tuples


class TooManyPatterns(ValueError):
    """A search found more patterns than it was allowed."""


def mine(
    events: pd.DataFrame,
    min_support: float | Mapping[Any, float],
    max_length: int | None = None,
    max_width: int | None = None,
    min_gap: float | None = None,
    max_gap: float | None = None,
    max_window: float | None = None,
    *,
    classes: str | None = None,
    stop_when_pure: bool = False,
    max_patterns: int = 250_000,
) -> pd.DataFrame:
    """Find every frequent sequential pattern under time constraints, by cSPADE (Zaki 2000).

    This is algorithm 1 of Gao et al. (2023). A sequence holds a pattern if one and the same
    occurrence meets every limit. Limits are inclusive, and None is no limit.

    Parameters
    ----------
    events
        With the columns ``sequence``, ``time`` (in any unit) and ``item``. Items at one time form
        one event.
    min_support
        An int is a count of sequences, and a float a share of them.
    max_length
        The most elements in a pattern.
    max_width
        The most items in one element.
    min_gap
        The least time from one element to the next.
    max_gap
        The most time from one element to the next.
    max_window
        The most time from the first element to the last.
    classes
        A column with each sequence's class. `min_support` then holds within a class, and may be a
        mapping by class. A pattern need only be frequent in one class.
    stop_when_pure
        Report a pattern that is found in one class only, but do not extend it.
    max_patterns
        Past this many, raise `TooManyPatterns`.

    Returns
    -------
    pandas.DataFrame
        The most frequent first: each ``pattern``, a tuple of elements that are sorted tuples of
        items; its ``support``, a count of sequences; and with classes, ``support_<class>``.

    Examples
    --------
    >>> events = pd.DataFrame({"sequence": [1, 1, 1, 2, 2], "time": range(5), "item": [*"ABCAC"]})
    >>> mine(events, min_support=2)
            pattern  support
    0       ((A,),)        2
    1       ((C,),)        2
    2  ((A,), (C,))        2
    """
    sizes = {"max_length": max_length, "max_width": max_width}
    limits = {name: size for name, size in sizes.items() if size is not None}
    for name, limit in (limits | {"max_patterns": max_patterns}).items():
        if not (isinstance(limit, Integral) and limit >= 1):
            raise ValueError(f"{name} must be a whole number from 1, not {limit!r}")
    if classes is None and (stop_when_pure or isinstance(min_support, Mapping)):
        raise ValueError("stop_when_pure and a min_support by class need the column of classes")
    table = _Table(events, classes)
    needed = np.array([_needed(min_support, *pair) for pair in table.class_sizes.items()], int)
    names = table.items_in_at_least(needed.min()) if len(needed) else []
    found = np.empty((0, 3), int)
    supports = np.empty((0, len(needed)), int)
    _check_spans(min_gap, max_gap, max_window)
    if names:
        index = table.index(names, min_gap, max_gap, max_window)
        length = int(max_length or len(events))
        width = int(max_width or len(names)) if table.has_itemsets else 1
        deepest = min(_deepest(index), math.isqrt(2 * MAX_ITEMS_IN_RESULT))
        found, supports, too_deep = kernels.search(
            index, needed, length, width, stop_when_pure, max_patterns, deepest
        )
        too_large = too_deep or kernels.total_size(found) > MAX_ITEMS_IN_RESULT
        if too_large and len(found) <= max_patterns:
            raise TooManyPatterns(
                "the frequent patterns are too long to hold in memory. Set max_length (now "
                f"{max_length}) or max_window ({max_window}), or merge repeats into one event."
            )
    if len(found) > max_patterns:
        raise TooManyPatterns(
            f"more than {max_patterns:,} patterns are frequent. Raise min_support (now "
            f"{min_support}), or tighten max_length ({max_length}), max_gap ({max_gap}) or "
            f"max_window ({max_window}). To keep them all, raise max_patterns."
        )
    patterns: list[Pattern] = [()]
    alone = [((name,),) for name in names]
    for parent, item, joins in zip(*found.T.tolist(), strict=True):
        prefix = patterns[parent]
        patterns.append(
            (*prefix[:-1], prefix[-1] + alone[item][0]) if joins else prefix + alone[item]
        )
    columns = {"pattern": np.fromiter(patterns[1:], object), "support": supports.sum(1)}
    if classes is not None:
        columns |= {f"support_{name}": supports[:, c] for c, name in enumerate(table.class_sizes)}
    order = np.argsort(-columns["support"], kind="stable")
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def count_support(
    events: pd.DataFrame,
    patterns: Iterable[Pattern],
    min_gap: float | None = None,
    max_gap: float | None = None,
    max_window: float | None = None,
) -> np.ndarray:
    """Count the sequences that hold each given pattern, frequent or not.

    Parameters
    ----------
    events
        With the columns ``sequence``, ``time`` and ``item``, as in `mine`.
    min_gap
        The least time from one element to the next.
    max_gap
        The most time from one element to the next.
    max_window
        The most time from the first element to the last.
    patterns
        Each a tuple of tuples of items, such as ``(("A",), ("B",))``.

    Returns
    -------
    numpy.ndarray
        A count for each pattern.
    """
    _check_spans(min_gap, max_gap, max_window)
    table = _Table(events, None)
    paths = []
    codes: dict[Hashable, int] = {}
    for pattern in patterns:
        if not (pattern and all(isinstance(e, tuple | list) and e for e in pattern)):
            raise ValueError(f"a pattern is a tuple of tuples, like (('A',), ('B',)): {pattern!r}")
        paths.append(
            [(codes.setdefault(x, len(codes)), k > 0) for e in pattern for k, x in enumerate(e)]
        )
    if events.empty or not paths:
        return np.zeros(len(paths), int)
    # In sorted order the patterns walk a tree, so a shared prefix is joined once.
    walk: list[tuple[int, int, int]] = []
    previous: list[tuple[int, bool]] = []
    rows = np.empty(len(paths), int)
    for i in sorted(range(len(paths)), key=paths.__getitem__):
        path, shared = paths[i], 0
        while shared < min(len(path), len(previous)) and path[shared] == previous[shared]:
            shared += 1
        walk += [(depth + 1, *path[depth]) for depth in range(shared, len(path))]
        rows[i] = len(walk) - 1
        previous = path
    index = table.index(list(codes), min_gap, max_gap, max_window)
    if max(map(len, paths)) > (deepest := _deepest(index)):
        raise ValueError(f"in this many events a pattern can have at most {deepest:,} items")
    return kernels.count(index, np.array(walk, int))[rows]


class _Table:
    """Checked events as arrays, sorted by class, sequence and time."""

    def __init__(self, events: pd.DataFrame, classes: str | None) -> None:
        columns = ["sequence", "time", "item", *([] if classes is None else [classes])]
        if missing := [name for name in columns if name not in events]:
            raise ValueError(f"events lacks the column {missing[0]!r}; it needs {columns}")
        sequence, ids = _codes(events["sequence"])
        item, self.names = _codes(events["item"])
        time = events["time"].to_numpy() if len(events) else np.empty(0)
        if time.dtype.kind not in "iuf" or not np.isfinite(time).all():
            raise ValueError("time must hold finite numbers, such as seconds or positions")
        if (sequence < 0).any() or (item < 0).any():
            raise ValueError("every event needs a sequence and an item, but some are missing")
        self.class_sizes: dict[Any, int] = {None: len(ids)}
        if classes is not None:
            label, names = _codes(events[classes], sort=True)
            of_sequence = np.zeros(len(ids), int)
            of_sequence[sequence] = label
            if (label < 0).any() or (of_sequence[sequence] != label).any():
                raise ValueError(f"each sequence needs exactly one value of {classes!r}")
            sequence = of_sequence.argsort(kind="stable").argsort()[sequence]
            self.class_sizes = dict(zip(names, np.bincount(of_sequence).tolist(), strict=True))
        # Times are rounded, so 0.4 - 0.1 exceeds 0.3: allow for their last bits.
        exact = time.dtype.kind != "f"
        self.rounding = 0.0 if exact else 2 * float(np.spacing(abs(time).max(initial=0)))
        time = time.astype(np.int64 if exact else float, order="C")
        advance = np.diff(sequence)
        if ((advance < 0) | ((advance == 0) & (time[1:] < time[:-1]))).any():
            order = np.lexsort((time, sequence))
            sequence, time, item = sequence[order], time[order], item[order]
        self.sequence, self.time, self.item = sequence, time, item
        self.bit, self.words = kernels.positions(sequence, time, len(ids))
        self.has_itemsets = bool((self.bit[1:] == self.bit[:-1]).any())

    def items_in_at_least(self, rows: int) -> list[Any]:
        """Sorted items with that many rows: no rarer one can be frequent."""
        common = self.names[np.bincount(self.item, minlength=len(self.names)) >= rows].tolist()
        try:
            return sorted(common)
        except TypeError as error:
            raise ValueError("items must be of one kind, so that they can be sorted") from error

    def index(
        self, names: list[Any], min_gap: float | None, max_gap: float | None, window: float | None
    ) -> kernels.Index:
        """Bitmaps of the items ``names``, and how far each event reaches."""
        if len(names) > MAX_ITEMS or 8 * len(names) * self.words[-1] > MAX_INDEX_BYTES:
            raise ValueError(
                f"{len(names):,} items are too many for these events (the limits are {MAX_ITEMS:,} "
                "items and 2 GB of bitmaps): raise min_support, or group the items"
            )

        def beyond(span: float | None, side: int = 1) -> np.ndarray:
            span = math.inf if span is None else span
            if 0 < span < math.inf:
                slack = self.rounding + 1e-9 * span if self.rounding else min(1e-9 * span, 0.5)
                span = max(span + side * max(slack, math.ulp(span)), 0)
            return kernels.first_beyond(self.sequence, self.time, self.bit, float(span))

        code = {name: i for i, name in enumerate(names)}
        item = np.array([code.get(name, -1) for name in self.names])[self.item]
        gaps = beyond(min_gap or 0, side=-1), beyond(max_gap)
        shiftable = max_gap is not None and window is None
        return kernels.Index(
            kernels.bitmaps(self.bit, item, len(names), self.words[-1]),
            self.words,
            np.cumsum([0, *self.class_sizes.values()]),
            *gaps,
            np.empty(0, np.int32) if window is None else beyond(window),
            kernels.hops(*gaps) if shiftable else np.empty((0, 0), np.uint64),
            *(bool(min_gap), max_gap is not None, window is not None),
        )


def _deepest(index: kernels.Index) -> int:
    """The longest pattern that 1 GB can follow: each item keeps two bitmaps and any deadlines."""
    return max(16, 2**30 // (2 * index.items[0].nbytes + index.window_stop.nbytes))


def _codes(column: pd.Series, sort: bool = False) -> tuple[np.ndarray, pd.Index]:
    try:
        return pd.factorize(column, sort=sort)
    except TypeError as error:
        raise ValueError(
            f"each cell of {column.name!r} must hold one value of one kind ({error}). For lists "
            "of items, give each item a row with the same time: events.explode('item')"
        ) from None


def _check_spans(min_gap: float | None, max_gap: float | None, max_window: float | None) -> None:
    for name, span in {"min_gap": min_gap, "max_gap": max_gap, "max_window": max_window}.items():
        if span is not None and not (isinstance(span, Real) and span >= 0):
            raise ValueError(f"{name} must be a number from 0, in the unit of time, not {span!r}")
    if min_gap is not None and max_gap is not None and min_gap > max_gap:
        raise ValueError(f"min_gap ({min_gap}) is above max_gap ({max_gap})")


def _needed(min_support: float | Mapping[Any, float], label: Any, size: int) -> int:
    """The count that ``min_support`` asks of a class with ``size`` sequences."""
    if isinstance(min_support, Mapping):
        if label not in min_support:
            raise ValueError(f"min_support has no entry for the class {label!r}")
        min_support = min_support[label]
    if isinstance(min_support, Integral) and min_support >= 1:
        return int(min_support)
    if isinstance(min_support, Real) and 0 < min_support <= 1:
        # As a fraction, because 0.07 * 100 is a little over 7 in floating point.
        return max(1, math.ceil(Fraction(float(min_support)).limit_denominator(10**7) * size))
    raise ValueError(
        f"min_support must be a count (an int from 1) or a share (a float above 0, up to 1), "
        f"not {min_support!r}"
    )
