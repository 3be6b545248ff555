"""Hidden states over time, and the moves between areas."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from aerogaze.report.theme import COLOURS, LABELS, UNNAMED


def plot_shares(ax: Axes, table: pd.DataFrame, most: float | None = None) -> None:
    """A grid of shares, such as a transition matrix, with each written in while they fit."""
    fits = table.shape[1] <= 10
    options = {"annot": fits, "fmt": ".0%", "annot_kws": {"size": 8}, "cbar": not fits}
    sns.heatmap(table, ax=ax, vmin=0, vmax=most, cmap="Blues", **options)
    ax.tick_params(axis="y", rotation=0)


def plot_bands(ax: Axes, dwells: pd.DataFrame, rows: Mapping[str, str]) -> None:
    """One recording's states over time: a band for each column in `rows`, which gives its title."""
    names = sorted({name for column in rows for name in dwells[column].dropna()})
    names.sort(key=lambda name: list(COLOURS).index(name) if name in COLOURS else len(COLOURS))
    spare = cycle(UNNAMED)
    colours = {name: COLOURS.get(name) or next(spare) for name in names}
    ends = dwells["onset"].shift(-1).fillna(dwells["offset"])
    for height, column in enumerate(rows):
        for _, segment in dwells.groupby((dwells[column] != dwells[column].shift()).cumsum()):
            name, start = segment[column].iloc[0], segment["onset"].iloc[0]
            if name in colours:
                ax.barh(height, ends[segment.index[-1]] - start, left=start, fc=colours[name], lw=0)
    ax.set_yticks(range(len(rows)), list(rows.values()))
    ax.set(
        xlabel="Time (s)", xlim=(dwells["onset"].min(), ends.max()), ylim=(len(rows) - 0.5, -0.5)
    )
    keys = [Patch(fc=colour, label=LABELS.get(name, name)) for name, colour in colours.items()]
    ax.legend(handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=7, borderaxespad=0)
