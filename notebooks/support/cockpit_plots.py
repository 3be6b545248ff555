"""Scan patterns and a moving scan, for notebooks 03 and 05."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aerogaze.datasets.cockpit import WINDOW_PX
from aerogaze.report.gaze_plots import draw_panel
from aerogaze.report.state_plots import plot_bands
from aerogaze.report.theme import INK


def plot_pattern(ax: Axes, pattern: Sequence[str], areas: Sequence[Any], screen: Any) -> None:
    """A scan pattern as numbered visits, joined in order. "Outside" is drawn at the window."""
    draw_panel(ax, areas, screen)
    centres = {area.name: np.mean(area.corners, axis=0) for area in areas}
    spots = []
    for turn, name in enumerate(pattern):
        aside = 85 * np.array([np.sin(turn), -np.cos(turn)])  # so that no return hides a visit
        spots.append(centres.get(name, WINDOW_PX) + aside)
        ax.annotate(str(turn + 1), spots[-1], ha="center", va="center", size=8)
    ax.plot(*np.transpose(spots), "o-", c=INK, mfc="w", ms=11, lw=0.8)
    ax.set(xlim=(360, 1560), ylim=(1080, 40))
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
