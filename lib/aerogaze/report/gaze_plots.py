"""Gaze drawn on the screen, and over time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Polygon
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from aerogaze.report.theme import COLOURS, GREY, LABELS

# `screen` is a recordings.Screen and `areas` are gaze.Area, which this package may not import.


def frame_screen(ax: Axes, screen: Any) -> None:
    """Make the axes the screen: pixels, with the origin at the top left."""
    ax.set(xlim=(0, screen.width_px), ylim=(screen.height_px, 0), aspect="equal")
    ax.set(xlabel="x (px)", ylabel="y (px)")
    ax.spines[:].set_visible(True)


def plot_scanpath(ax: Axes, fixations: pd.DataFrame, screen: Any, numbered: bool = False) -> None:
    """Draw fixations as joined discs, whose areas show their durations.

    Parameters
    ----------
    ax
        Becomes the screen.
    fixations
        With ``x`` and ``y`` in degrees and ``duration`` in seconds.
    screen
        A `Screen`.
    numbered
        Write each fixation's place in the order.
    """
    x, y = screen.to_pixels(fixations["x"], fixations["y"])
    colour = COLOURS["fixation"]
    ax.plot(x, y, color=COLOURS["saccade"], lw=1, zorder=3)
    ax.scatter(x, y, 350 * fixations["duration"], color=colour, alpha=0.55, lw=0, zorder=4)
    if numbered:
        for order, point in enumerate(zip(x, y, strict=True), start=1):
            ax.annotate(str(order), point, (7, 7), textcoords="offset points", size=8, zorder=5)
    frame_screen(ax, screen)


def draw_picture(ax: Axes, path: Path, screen: Any) -> None:
    """A picture of the scene, stretched over the screen, and under any heat that is drawn."""
    with Image.open(path) as image:
        picture = ImageOps.exif_transpose(image).convert("RGB")
    picture.thumbnail((1600, 1600))
    for heat in ax.images:
        heat.set_alpha(np.sqrt(np.asarray(heat.get_array())))
    ax.imshow(picture, extent=(0, screen.width_px, screen.height_px, 0), alpha=0.35, zorder=-1)


def plot_heat(ax: Axes, fixations: pd.DataFrame, screen: Any) -> AxesImage:
    """Draw a heat map of fixation time, relative to the busiest spot.

    Parameters
    ----------
    ax
        Becomes the screen.
    fixations
        With ``x`` and ``y`` in degrees and ``duration`` in seconds.
    screen
        A `Screen`.

    Returns
    -------
    matplotlib.image.AxesImage
        For a colour bar.
    """
    x, y = screen.to_pixels(fixations["x"], fixations["y"])
    bins = (max(1, round(160 * screen.height_px / screen.width_px)), 160)
    limits = [(0, screen.height_px), (0, screen.width_px)]
    seconds, _, _ = np.histogram2d(y, x, bins, limits, weights=fixations["duration"])
    heat = gaussian_filter(seconds, sigma=2)
    extent = (0, screen.width_px, screen.height_px, 0)
    image = ax.imshow(heat / (heat.max() or 1), extent=extent, cmap="Blues", vmin=0, vmax=1)
    frame_screen(ax, screen)
    return image


def shade_events(ax: Axes, events: pd.DataFrame) -> None:
    """Shade the time span of each event.

    Parameters
    ----------
    ax
        With time along x.
    events
        With ``kind``, ``onset`` and ``duration``.
    """
    for kind, group in events.groupby("kind", sort=False):
        ax.broken_barh(
            group[["onset", "duration"]].to_numpy().tolist(),
            (0, 1),
            transform=ax.get_xaxis_transform(),
            color=COLOURS[str(kind)],
            label=LABELS[str(kind)],
            alpha=0.35,
            lw=0,
        )


def draw_panel(
    ax: Axes, areas: Sequence[Any], screen: Any, labels: Mapping[str, str] | None = None
) -> None:
    """Outline each area and write its name, or its entry in `labels`."""
    for area in areas:
        colour = COLOURS.get(area.name, GREY)
        ax.add_patch(Polygon(area.corners, fc=(colour, 0.18), ec=colour))
        text = (labels or {}).get(area.name, area.name)
        corner = np.min(area.corners, axis=0)
        ax.annotate(text, tuple(corner), (2, -2), textcoords="offset points", va="top", size=7)
    frame_screen(ax, screen)
