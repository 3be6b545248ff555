"""Scan patterns and a moving scan, for notebooks 03 and 05."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aerogaze.report.gaze_plots import draw_panel
from aerogaze.report.state_plots import plot_bands
from aerogaze.report.theme import INK


def plot_pattern(ax: Axes, pattern: Sequence[str], areas: Sequence[Any], screen: Any) -> None:
    """A scan pattern as arrows, each area marked with its turns. "Outside" lies above the areas."""
    draw_panel(ax, areas, screen)
    corners = np.concatenate([area.corners for area in areas])
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    above = np.array([(left + right) / 2, top - 0.2 * (bottom - top)])
    centres = {area.name: np.mean(area.corners, axis=0) for area in areas}
    spots = {name: tuple(centres.get(name, above)) for name in pattern}
    arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 9, "shrinkB": 9}
    for start, end in pairwise(pattern):
        bent = arrow | {"connectionstyle": "arc3,rad=0.2"}
        ax.annotate("", spots[end], spots[start], arrowprops=bent)
    for name, spot in spots.items():
        turns = ",".join(str(turn) for turn, item in enumerate(pattern, 1) if item == name)
        ax.annotate(turns, spot, ha="center", va="center", weight="bold", size=8)
    ax.set(xlim=(left - 10, right + 10), ylim=(bottom + 10, top - 0.3 * (bottom - top)))
    ax.set_axis_off()


def animate_flight(
    path: Path, dwells: pd.DataFrame, gaze: pd.DataFrame, rows: Mapping[str, str], panel: tuple
) -> Figure:
    """Write a GIF of simulated gaze (time, x, y in pixels) over `plot_bands`, at thrice real time.

    `panel` holds the arguments of `draw_panel`. Returns the figure at its last frame.
    """
    figure, (top, bottom) = plt.subplots(2, figsize=(6.4, 5), height_ratios=[5, 1])
    draw_panel(top, *panel)
    plot_bands(bottom, dwells, rows)
    top.set(title="Simulated flight", ylim=(None, 60), xlim=(200, 1720))
    start, end = bottom.get_xlim()
    (trail,), (spot,) = top.plot([], c=INK, lw=0.7), top.plot([], "o", c=INK, ms=8)
    future = bottom.axvspan(start, end, color="white", zorder=2)

    def show(now: float) -> list:
        recent = gaze[gaze["time"].between(now - 2, now)].dropna(subset="x")
        trail.set_data(recent["x"], recent["y"])
        spot.set_data(recent["x"].tail(1), recent["y"].tail(1))
        future.set_x(now)
        return []

    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # laying out every frame afresh is slow, and jitters
    frames = np.arange(start, end, 0.6)
    FuncAnimation(figure, show, frames).save(path, "pillow", fps=5, dpi=80)
    return figure
