"""Areas of interest: named rectangles and polygons, in pixels."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.path import Path as Outline
from numpy.typing import ArrayLike

from aerogaze.recordings import Screen
from aerogaze.recordings.names import OUTSIDE


@dataclass(frozen=True)
class Area:
    """A named polygon. `corners` are (x, y) pixels, in order round its edge."""

    name: str
    corners: tuple[tuple[float, float], ...]

    @property
    def size(self) -> float:
        """Square pixels, by the shoelace formula."""
        x, y = np.transpose(self.corners)
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    def contains(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Which positions lie inside. Like a pixel, an area owns its left and top edges."""
        return Outline(self.corners).contains_points(np.column_stack([x, y]) + 1e-6)


Areas = Sequence[Area] | Mapping[str, Any]


def as_areas(areas: Areas) -> Sequence[Area]:
    """Areas, whether or not they have been through `parse_areas`."""
    return parse_areas(areas) if isinstance(areas, Mapping) else areas


def parse_areas(table: Mapping[str, object]) -> list[Area]:
    """Make areas of interest (AOIs) from a dictionary, such as the ``[areas]`` of a study file.

    Parameters
    ----------
    table
        For each name, ``{"rectangle": [left, top, right, bottom]}`` or ``{"polygon": [[x, y],
        ...]}``, in pixels from the top left.

    Returns
    -------
    list of Area
        In the same order.

    Examples
    --------
    >>> parse_areas({"dial": {"rectangle": [0, 0, 20, 10]}})[0].size
    200.0
    """
    return [_parse_area(name, shape) for name, shape in table.items()]


def _parse_area(name: str, shape: Any) -> Area:
    if name == OUTSIDE:
        raise ValueError(f'areas.{name}: "{OUTSIDE}" means "in no area". Choose another name.')
    advice = (
        f"areas.{name}: give either rectangle = [left, top, right, bottom], with left < right and "
        "top < bottom, or polygon = [[x, y], ...], with three or more corners in order round its "
        "edge. All are numbers of pixels."
    )
    match shape:
        case {"rectangle": [left, top, right, bottom], **others} if not others:
            corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
        case {"polygon": [_, _, _, *_] as polygon, **others} if not others:
            corners = list(polygon)
        case _:
            raise ValueError(advice)
    try:
        area = Area(name, tuple((float(x), float(y)) for x, y in corners))
    except (TypeError, ValueError):
        raise ValueError(advice) from None
    reversed_sides = "rectangle" in shape and np.greater(area.corners[0], area.corners[2]).any()
    if reversed_sides or not np.isfinite(area.corners).all() or area.size == 0:
        raise ValueError(advice)
    return area


def read_areas(path: str | Path) -> list[Area]:
    """Read areas of interest (AOIs) from a TOML file.

    Parameters
    ----------
    path
        Its table ``[areas]`` is as in `parse_areas`.

    Returns
    -------
    list of Area
        In the file's order.
    """
    settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    if not isinstance(settings.get("areas"), dict):
        raise ValueError(f"{Path(path).name} has no [areas] table.")
    return parse_areas(settings["areas"])


def locate(x: ArrayLike, y: ArrayLike, areas: Sequence[Area]) -> np.ndarray:
    """The name of the area at each position in pixels: `OUTSIDE` in none, None where x or y is NaN.

    Where areas overlap the smallest wins, and among equal sizes the one listed first.
    """
    names = np.full(np.shape(x), OUTSIDE, dtype=object)
    for area in sorted(areas, key=lambda area: area.size)[::-1]:
        names[area.contains(x, y)] = area.name
    names[np.isnan(x) | np.isnan(y)] = None
    return names


def assign_areas(events: pd.DataFrame, areas: Areas, screen: Screen) -> pd.DataFrame:
    """Name the area of interest (AOI) in which each event lies.

    Parameters
    ----------
    events
        With ``x`` and ``y`` in degrees.
    areas
        From `parse_areas`, or the dictionary that it takes. Where they overlap, the smallest wins.
    screen
        Converts degrees to the areas' pixels.

    Returns
    -------
    pandas.DataFrame
        The same rows with ``area``: "outside" in no AOI, and missing where there is no position.
    """
    x, y = screen.to_pixels(events["x"], events["y"])
    return events.assign(area=locate(x, y, as_areas(areas)))
