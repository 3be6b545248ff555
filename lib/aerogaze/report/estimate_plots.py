"""Estimates with their intervals, as dots and as text."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from aerogaze.report.theme import COLOURS, GREY, INK, colour_of, label_of
from aerogaze.report.words import span

MARKERS = "osD^v"  # so that groups differ without colour too


def plot_estimates(
    ax: Axes,
    rows: pd.DataFrame,
    by: str = "model",
    hue: str | None = None,
    chance: float | None = None,
    upright: bool = False,
) -> None:
    """Draw estimates as dots with intervals.

    Parameters
    ----------
    ax
        Where to draw.
    rows
        With ``value``, ``low`` and ``high``.
    by, hue
        Columns, or levels of the index. Each value of `by` has a row of the plot, and within it
        each value of `hue` has a dot.
    chance
        Where to draw a dashed line.
    upright
        Give each value of `by` a column of the plot instead.
    """
    rows = rows.reset_index()
    places = pd.Index(rows[by].unique())
    groups = list(rows.groupby(hue, sort=False)) if hue else [(None, rows)]
    bars, line, axis = (ax.vlines, ax.axhline, "x") if upright else (ax.hlines, ax.axvline, "y")
    for order, (name, part) in enumerate(groups):
        shift = min(0.28, 0.7 / len(groups)) * (order - (len(groups) - 1) / 2)
        place = places.get_indexer(pd.Index(part[by])) + shift
        colours = [COLOURS.get(str(name), [INK, GREY][order % 2])] * len(part)
        colours = colours if hue else list(map(colour_of, part[by]))
        bars(place, part["low"], part["high"], colors=colours, lw=2)
        x, y = (place, part["value"]) if upright else (part["value"], place)
        label = label_of(name) if hue else None
        ax.scatter(x, y, 30, colours, marker=MARKERS[order % len(MARKERS)], label=label, zorder=3)
    if chance is not None:
        line(chance, color=GREY, ls="--", lw=1, zorder=0)
    ends = (-0.6, len(places) - 0.4)
    ticks = {"ticks": np.arange(len(places)), "ticklabels": list(map(label_of, places))}
    ticks["lim"] = ends if upright else ends[::-1]
    ax.set(**{axis + name: value for name, value in ticks.items()})
    ax.locator_params("y" if upright else "x", nbins=5)


def interval_table(estimates: pd.DataFrame, across: str, form: str = ".3f") -> pd.DataFrame:
    """Rows of `value`, `low` and `high` as text, with one level of their index as the columns."""
    rows = estimates[["value", "low", "high"]].itertuples(index=False)
    text = pd.Series([span(row, form, brief=True) for row in rows], estimates.index)
    wide = text.unstack(across).reindex(
        index=text.droplevel(across).index.unique(), columns=text.index.unique(across)
    )
    wide = wide.rename(index=label_of, columns=label_of).fillna("")
    wide.index.names, wide.columns.name = [None] * wide.index.nlevels, None
    return wide
