"""The radar scene, and the features measured on it."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from aerogaze.report.theme import COLOURS, GREY, INK, LABELS

Places = Mapping[str, tuple[float, float]]


def draw_radar(
    ax: Axes, sector: Sequence[float], exits: Places, airports: Places, controls: Places
) -> None:
    """The sector (left, top, right, bottom) and its fixed places, in pixels."""
    left, top, right, bottom = sector
    ax.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, ec=GREY))
    for places, marker, name in ((exits, "D", "Exit"), (airports, "s", "Airport")):
        ax.plot(*np.transpose(list(places.values())), marker, mfc="none", c=INK, label=name)
    for name, (x, y) in controls.items():
        ax.add_patch(Rectangle((x - 150, y - 120), 300, 240, fill=False, ec=GREY))
        ax.text(x - 135, y - 105, name, va="top", size=8, color=INK)


def plot_distributions(windows: pd.DataFrame, features: Sequence[str]) -> Figure:
    """A small histogram of each feature, in alert and in lapsed windows."""
    rows = -(-len(features) // 5)
    figure, axes = plt.subplots(rows, 5, figsize=(9, 1.1 * rows + 0.5), layout="constrained")
    states = {"alert": windows["lapsed"] == 0, "lapsed": windows["lapsed"] == 1}
    for ax, feature in zip(axes.flat, features, strict=False):
        values = windows[feature].dropna().astype(float).round(6)
        values = values[values.between(*values.quantile([0.002, 0.998]))]
        # Bins end between the values that occur, or counts would be drawn as a comb.
        levels = np.unique(values)
        cuts = np.searchsorted(levels, np.linspace(levels[0], levels[-1], 26)[1:-1], "right")
        cuts = np.unique(cuts[cuts < levels.size])
        bins = [levels[0], *(levels[cuts - 1] + levels[cuts]) / 2, levels[-1]]
        for state, chosen in states.items():
            counts, _ = np.histogram(values[chosen], bins)
            ax.stairs(counts / max(counts.sum(), 1), bins, color=COLOURS[state], lw=1.2)
        ax.set_title(feature, size=8)
        ax.tick_params(labelsize=7, left=False, labelleft=False)
        ax.spines["left"].set_visible(False)
    for ax in axes.flat[len(features) :]:
        ax.axis("off")
    lines = [plt.Line2D([], [], color=COLOURS[state], label=LABELS[state]) for state in states]
    figure.legend(handles=lines, loc="outside upper right", ncols=2)
    plt.close(figure)  # or a notebook would show it twice
    return figure
