"""Measures and tests in words."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from aerogaze.report import escape, listed, number

# By the start of a measure's name: its words, and the unit and factor that it is shown with.
MEASURES = pd.read_csv(Path(__file__).with_name("measures.csv"), keep_default_na=False).to_numpy()


def readable(measure: str) -> tuple[str, str, float]:
    """A measure's words, unit and factor. One that the user added keeps its name.

    >>> readable("mean_dwell_window")
    ('mean dwell on window', ' ms', 1000)
    """
    start, words, unit, factor = next(row for row in MEASURES if measure.startswith(row[0]))
    return words.format(measure.removeprefix(start)), unit, factor


def some(names: Iterable[str], most: int = 5) -> str:
    """The first names, escaped.

    >>> some("ABCD", 2)
    'A, B and 2 more'
    """
    every = list(names)
    return escape(listed([*every[:most], f"{len(every) - most} more"] if every[most:] else every))


def in_words(test: Any) -> tuple[str, str]:
    """What a row of the comparisons found, with any caveat, and the statistics behind it."""
    name, unit, factor = readable(test.measure)

    def amount(value: float) -> str:
        shown = factor * value
        return number(shown, ",.0f" if abs(shown) >= 100 else ".1f" if unit == "%" else "#.3g")

    where = test.contrast.removeprefix(f"{test.first} − {test.second}")
    if where.startswith(" in ("):
        name = f"change in {name}"
    sides = [
        (test.first, test.mean_first, test.sd_first),
        (test.second, test.mean_second, test.sd_second),
    ]
    (higher, high, high_sd), (lower, low, low_sd) = sides if test.value > 0 else sides[::-1]
    caveat = f", though {test.caveat}" if test.caveat else ""
    claim = f"The {name}{where} was higher for {higher} than for {lower}{caveat}"
    if pd.isna(test.t):
        means = f"by {amount(high - low)}{unit.replace('%', ' points')} in every case (exact test)"
    else:
        means = (
            f"{amount(high)}{unit} (SD {amount(high_sd)}) against {amount(low)}{unit} "
            f"(SD {amount(low_sd)}); *t*({test.df:.3g}) = {abs(test.t):.2f}, "
            f"Hedges' *g* = {abs(test.effect_size):.2f}"
        )
    p = "< 0.001" if test.p_adjusted < 0.001 else f"= {test.p_adjusted:.3f}"
    return escape(claim), f"{means}; adjusted *p* {p}; {test.people} people"
