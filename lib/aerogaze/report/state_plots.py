"""Hidden states over time, and the moves between areas."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from aerogaze.report.theme import COLOURS, INK, LABELS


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
    colours = {name: COLOURS.get(name, f"C{order}") for order, name in enumerate(names)}
    ends = dwells["onset"].shift(-1).fillna(dwells["offset"])
    for height, column in enumerate(rows):
        for _, spell in dwells.groupby((dwells[column] != dwells[column].shift()).cumsum()):
            name, start = spell[column].iloc[0], spell["onset"].iloc[0]
            if name in colours:
                ax.barh(height, ends[spell.index[-1]] - start, left=start, fc=colours[name], lw=0)
    ax.set_yticks(range(len(rows)), list(rows.values()))
    ax.set(
        xlabel="Time (s)", xlim=(dwells["onset"].min(), ends.max()), ylim=(len(rows) - 0.5, -0.5)
    )
    keys = [Patch(fc=colour, label=LABELS.get(name, name)) for name, colour in colours.items()]
    ax.legend(handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=7, borderaxespad=0)


def draw_chain(ax: Axes, states: Sequence[str], symbols: Sequence[str], spells: bool) -> None:
    """A diagram of hidden states over observations: one state a step, or one a spell."""
    starts = [t for t in range(len(states)) if not (spells and t and states[t] == states[t - 1])]
    arrow = {"arrowstyle": "-|>", "color": INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    for first, after in pairwise([*starts, len(states)]):
        width, state = after - first - 0.4, states[first]
        ax.barh(1, width, 0.5, left=first - 0.3, fc=(COLOURS[state], 0.6), ec=INK, lw=0.6)
        text = f"{state}, lasts {after - first}" if spells else state[0].upper()
        ax.text((first + after - 1) / 2, 1, text, ha="center", va="center")
        if first:
            ax.annotate("", (first - 0.3, 1), (first - 0.7, 1), arrowprops=arrow)
    for step, symbol in enumerate(symbols):
        ax.annotate("", (step, 0.22), (step, 0.75), arrowprops=arrow)
        ax.text(
            step,
            0,
            symbol,
            ha="center",
            va="center",
            bbox={"boxstyle": "circle", "fc": "w", "ec": INK},
        )
    ax.set(xlim=(-0.5, len(states) - 0.5), ylim=(-0.3, 1.35), xticks=[])
    ax.set_yticks([0, 1], ["Seen", "Hidden"])
    ax.spines[:].set_visible(False)
