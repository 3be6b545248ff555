"""Figures of the classifiers, for notebook 04 and appendix A1."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from aerogaze.report.estimate_plots import plot_estimates
from aerogaze.report.theme import BLUE, COLOURS, GREY, INK, ORANGE, RED, SKY, label_of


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


def plot_audit(audited: pd.DataFrame, published: float) -> Figure:
    """The rows of an audit: a panel for each design, with a column for each label rule."""
    titles = {
        "overlapping": "Overlapping,",
        "disjoint": "No overlap,",
        "undersampled": "negatives dropped",
        "oversampled": "positives copied",
    }
    panels = audited.groupby(["protocol", "overlap", "balancing"], sort=False)
    figure, axes = plt.subplots(1, len(panels), figsize=(10, 3.6), sharey=True, squeeze=False)
    for ax, ((protocol, *design), panel) in zip(axes[0], panels, strict=True):
        plot_estimates(ax, panel, "label_rule", hue="model", chance=0.5, upright=True)
        ax.set_title("\n".join([label_of(protocol), *(titles[str(part)] for part in design)]))
        ax.tick_params("x", labelsize=8)
        ax.axhline(published, color=INK, ls=":", lw=1, label="Jin et al.", zorder=0)
    axes[0, 0].set_ylabel(label_of("accuracy"))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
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


def draw_network(shapes: Mapping[str, Sequence[int]]) -> Figure:
    """The CNN-LSTM as boxes, given the output shape of each of its layers by name."""
    figure, ax = plt.subplots(figsize=(9, 3.2))
    boxes = {}

    def box(layer: str, x: float, y: float, text: str, colour: str, after: Sequence[str]) -> None:
        style = {"boxstyle": "round,pad=0.45", "fc": (colour, 0.25), "ec": colour}
        label = f"{text}\n{' × '.join(map(str, shapes[layer]))}"
        boxes[layer] = ax.text(x, y, label, ha="center", va="center", size=8.5, bbox=style)
        for source in after:
            arrow = {"arrowstyle": "->", "color": INK, "patchB": boxes[layer].get_bbox_patch()}
            arrow["patchA"] = boxes[source].get_bbox_patch()
            if layer.endswith("joined") and source == after[0]:
                arrow["connectionstyle"] = f"arc3,rad={-0.45 if y else 0.45}"
            ax.annotate("", (x, y), boxes[source].get_position(), arrowprops=arrow)

    for name, y, title in (("related", 1, "Time-related"), ("independent", 0, "Time-independent")):
        box(name, 0, y, f"{title}\nfeatures", GREY, [])
        box(f"{name}_conv3", 1.15, y, "3 × Conv1D,\nnorm, ReLU", COLOURS["cnn"], [name])
        box(f"{name}_joined", 2.2, y, "Join, then\nnormalise", GREY, [name, f"{name}_conv3"])
    box("lstm3", 3.15, 1, "3 × LSTM", COLOURS["lstm"], ["related_joined"])
    box("related_output", 4, 1, "Flatten,\ndense", GREY, ["lstm3"])
    box("independent_output", 4, 0, "Flatten,\ndense", GREY, ["independent_joined"])
    ends = ["related_output", "independent_output"]
    box("softmax", 4.95, 0.5, "Join, dense,\nsoftmax", COLOURS["cnn_lstm"], ends)
    ax.set(xlim=(-0.55, 5.4), ylim=(-0.75, 1.75))
    ax.axis("off")
    return figure
