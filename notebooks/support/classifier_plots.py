"""Figures of the classifiers, for notebook 04."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from aerogaze.report.theme import BLUE, GREY, ORANGE, RED, SKY, label_of


def plot_learning(curves: pd.DataFrame) -> Figure:
    """Accuracy and loss by epoch for each network, on its training rows and on the test fold."""
    models = curves["model"].unique()
    figure, axes = plt.subplots(
        2, len(models), figsize=(8.5, 4.6), sharex=True, sharey="row", squeeze=False
    )
    for column, model in zip(axes.T, models, strict=True):
        own = curves[curves["model"] == model].set_index("epoch")
        for ax, measure in zip(column, ("accuracy", "loss"), strict=True):
            ax.plot(own[measure], color=GREY, label="Training")
            ax.plot(own[f"val_{measure}"], color=RED, label="Test fold")
        column[0].set_title(label_of(model))
        column[1].set_xlabel("Epoch")
        column[1].locator_params("x", integer=True)
    axes[0, 0].set_ylabel("Balanced accuracy")
    axes[1, 0].set_ylabel("Loss")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def plot_splits(index: pd.DataFrame, folds: Mapping[str, Sequence[np.ndarray]]) -> Figure:
    """One fold of each protocol: a row for each person, and a cell for each sequence."""
    roles = {"Gap": "w", "Train": SKY, "Decide when to stop": BLUE, "Test": ORANGE}
    figure, axes = plt.subplots(1, len(folds), figsize=(8.5, 2.2), sharey=True)
    for ax, (protocol, fold) in zip(axes, folds.items(), strict=True):
        role = np.zeros(len(index))
        for code, rows in enumerate(fold, start=1):
            role[rows] = code
        grid = index.assign(role=role).pivot_table("role", "person", "start")
        ax.pcolormesh(
            grid, cmap=ListedColormap(list(roles.values())), vmin=0, vmax=3, ec="w", lw=0.2
        )
        ax.set(title=label_of(protocol), xlabel="Sequences, in order of time", xticks=[])
        ax.set_yticks(np.arange(len(grid)) + 0.5, grid.index)
    axes[0].invert_yaxis()
    handles = [Patch(fc=colour, ec=GREY, label=role) for role, colour in roles.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(roles))
    return figure
