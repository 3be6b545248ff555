"""Sentences that follow from numbers, so that a rerun never contradicts its own text."""

import math
import re
from collections.abc import Iterable

Interval = tuple[float, float, float]


def number(value: float, form: str = ".2f") -> str:
    """A number with a true minus sign, or "n/a"."""
    return "n/a" if math.isnan(value) else format(value, form).replace("-", "−")


def span(estimate: Interval, form: str = ".2f", brief: bool = False) -> str:
    """An estimate with its interval.

    >>> span((0.71, 0.68, 0.74))
    '0.71 (95% interval 0.68 to 0.74)'
    """
    value, low, high = (number(part, form) for part in estimate)
    if "n/a" in (value, low, high):
        return value
    return f"{value} ({'' if brief else '95% interval '}{low} to {high})"


def points(difference: Interval, brief: bool = False) -> str:
    """A difference between two shares, in percentage points.

    >>> points((0.081, 0.05, 0.112))
    '+8.1 points (95% interval +5.0 to +11.2)'
    """
    value, low, high = (100 * part for part in difference)
    first, *rest = span((value, low, high), "+.1f", brief).split(" ", 1)
    return " ".join([first, "points", *rest])


def compare(
    difference: Interval,
    above: str = "higher than",
    below: str = "lower than",
    level: str = "not clearly different from",
) -> str:
    """The words for a difference: `level` unless its whole interval lies on one side of zero."""
    _, low, high = difference
    return above if low > 0 else below if high < 0 else level


def listed(words: Iterable[str], empty: str = "none") -> str:
    """
    >>> listed(["A", "B", "C"])
    'A, B and C'
    """
    *first, last = list(words) or [empty]
    return f"{', '.join(first)} and {last}" if first else last


def escape(text: object) -> str:
    """Somebody's text, made inert in Markdown: no markup, HTML, mathematics or new line."""
    line = " ".join(str(text).split())
    inert = re.sub(r"[\\`*_{}\[\]<>#|~&!:@]", lambda mark: f"&#{ord(mark[0])};", line)
    # MathJax reads the rendered page, and pairs dollar signs only within one element.
    return inert.replace("$", "<span>&#36;</span>")
