"""The instrument panel, and the lift of scan patterns."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from aerogaze.report.estimate_plots import plot_estimates
from aerogaze.report.gaze_plots import frame_screen
from aerogaze.report.theme import COLOURS, GREY, label_of

# `areas` are gaze.Area and `screen` a recordings.Screen, which this package may not import.


def draw_panel(
    ax: Axes, areas: Sequence[Any], screen: Any, labels: Mapping[str, str] | None = None
) -> None:
    """Outline each area and write its name, or its entry in `labels`."""
    for area in areas:
        colour = COLOURS.get(area.name, GREY)
        ax.add_patch(Polygon(area.corners, fc=(colour, 0.18), ec=colour))
        text, corner = (labels or {}).get(area.name, area.name), np.min(area.corners, axis=0)
        ax.annotate(text, tuple(corner), (2, -2), textcoords="offset points", va="top", size=7)
    frame_screen(ax, screen)


def plot_lifts(lifts: pd.DataFrame) -> Figure:
    """A `lift_table` against length, with a panel for alternations and one for scans."""
    figure, axes = plt.subplots(1, 2, figsize=(8.5, 3.2), sharey=True)
    overall = lifts[lifts["seed"] == "all"].dropna(subset="value")
    for ax, metric in zip(axes, ("lift_two_areas", "lift_three_areas"), strict=True):
        rows = overall[overall["metric"] == metric]
        plot_estimates(ax, rows, "length", hue="source", chance=1, upright=True)
        ax.set(title=label_of(metric), xlabel="Pattern length (dwells)")
    axes[0].set_ylabel("Lift (seen / expected)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
