"""Figures with a panel for each condition or contrast."""

from collections.abc import Iterator
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from aerogaze import gaze
from aerogaze.report import plot_heat
from aerogaze.report.gaze_plots import draw_panel, draw_picture
from aerogaze.report.state_plots import plot_shares
from aerogaze.report.theme import BLUE, COLOURS, GREY
from aerogaze.study.own import Measured

MOST_PANELS = 24
BINS = 15  # of time in a trial


def _panels(parts: Any, height: float, **shared: Any) -> Iterator[tuple[Any, pd.DataFrame]]:
    """A new figure's titled axes, each with the rows of one of these (title, rows)."""
    shown = list(parts)[:MOST_PANELS]
    across = 2 if len(shown) == 4 else min(len(shown), 3)
    down = -(-len(shown) // across)
    size = (3 + 2.3 * across, 0.4 + height * down)
    _, axes = plt.subplots(down, across, figsize=size, squeeze=False, **shared)
    for ax in axes.flat[len(shown) :]:
        ax.remove()
    for ax, (title, rows) in zip(axes.flat, shown, strict=False):
        ax.set_title(fill(title, 34), size=10)
        ax.tick_params(labelbottom=True)
        yield ax, rows


def plot_share_differences(tests: pd.DataFrame, areas: list[str]) -> Figure:
    """Each contrast's differences in these areas' shares, with their intervals."""
    by_contrast = tests.groupby("contrast", sort=False)
    for ax, rows in _panels(by_contrast, 0.7 + 0.24 * len(areas), sharex=True, sharey=True):
        place = rows["measure"].str.removeprefix("share_").map(areas.index)
        colours = np.where(rows["p_adjusted"] < 0.05, BLUE, GREY)
        ax.axvline(0, color=GREY, ls="--", lw=1)
        ax.hlines(place, 100 * rows["low"], 100 * rows["high"], colours, lw=2)
        ax.scatter(100 * rows["value"], place, 30, colours, zorder=3)
    ax.set(yticks=range(len(areas)), yticklabels=areas, ylim=(len(areas) - 0.5, -0.5))
    ax.figure.supxlabel("Difference in the share of dwell time (percentage points)", size=10)
    return ax.figure


def plot_heat_maps(conditions: Any, data: Measured) -> Figure:
    """Each condition's fixations, on its commonest screen."""
    for ax, fixations in _panels(conditions, 2.2):
        screens = fixations["recording"].map(data.screens)
        screen = screens.value_counts().idxmax()
        plot_heat(ax, fixations[screens == screen], screen)
        if data.study.picture:
            draw_picture(ax, data.study.picture, screen)
        draw_panel(ax, data.study.areas, screen)
        ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
    return ax.figure


def plot_transitions(conditions: Any, areas: list[str]) -> Figure:
    """Each condition's transition matrix."""
    for ax, dwells in _panels(conditions, 1.6 + 0.25 * len(areas)):
        moves = gaze.transition_matrix(dwells.assign(recording=dwells["trial"]))
        moves = moves.reindex(index=areas, columns=areas)
        plot_shares(ax, moves.mask(np.eye(len(areas), dtype=bool)), 1)
        ax.set(xlabel="To", ylabel="From")
        ax.tick_params("x", rotation=90 if max(map(len, areas)) > 3 else 0)
    return ax.figure


def plot_time_course(conditions: Any, areas: list[str], trials: pd.DataFrame) -> Figure:
    """Each condition's `shares_over_time`, stacked."""
    colours = [COLOURS.get(area, f"C{number}") for number, area in enumerate(areas)]
    for ax, dwells in _panels(conditions, 2.3):
        shares = 100 * shares_over_time(dwells, trials).reindex(columns=areas)
        ax.stackplot(shares.index, shares.T.fillna(0), colors=colours, lw=0.5)
        ax.set(xlabel="Time in the trial (s)", ylabel="Share of gaze (%)", xlim=0, ylim=(0, 100))
    ax.figure.legend(ax.collections, areas, loc="outside right upper", reverse=True)
    return ax.figure


def shares_over_time(dwells: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """By time up to the median trial's length, each area's share of gaze, averaged over people."""
    step = trials["seconds"][dwells["trial"].unique()].median() / BINS
    start = dwells["trial"].map(trials["onset"])
    aligned = dwells.assign(
        recording="", onset=dwells["onset"] - start, offset=dwells["offset"] - start
    )
    edges = pd.DataFrame({"recording": "", "time": step * np.arange(BINS + 1)})
    pieces = gaze.cut_dwells(aligned, edges)
    pieces["time"] = ((pieces["onset"] + 1e-6) // step + 0.5) * step
    shares = gaze.dwell_shares(pieces[pieces["time"] < step * BINS], ["time", "person"])
    return shares.groupby("time").mean()
