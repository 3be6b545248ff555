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
    """Each feature's cumulative distribution, in alert and in lapsed windows."""
    rows = -(-len(features) // 5)
    figure, axes = plt.subplots(rows, 5, figsize=(9, 1.2 * rows + 0.5), sharey=True)
    shares = np.linspace(0.01, 0.99, 99)  # the extremes would set every panel's scale
    for ax, feature in zip(axes.flat, features, strict=False):
        for lapsed, state in enumerate(["alert", "lapsed"]):
            values = windows.loc[windows["lapsed"] == lapsed, feature].astype(float)
            ax.plot(values.quantile(shares), shares, color=COLOURS[state], label=LABELS[state])
        ax.set_title(feature, size=8)
    for ax in axes.flat[len(features) :]:
        ax.remove()
    figure.legend(handles=axes.flat[0].lines, loc="outside upper right", ncols=2)
    return figure
