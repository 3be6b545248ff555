"""Figures of the classifiers, for notebooks 04 and 09."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from aerogaze.report.estimate_plots import plot_estimates
from aerogaze.report.theme import BLUE, COLOURS, GREY, INK, ORANGE, SKY, colour_of, label_of


def plot_learning(curves: pd.DataFrame) -> Figure:
    """Accuracy and loss by epoch for each network: every fold thin, and their mean bold."""
    models = curves["model"].unique()
    figure, axes = plt.subplots(
        2, len(models), figsize=(8.5, 4.6), sharex=True, sharey="row", squeeze=False
    )
    for column, model in zip(axes.T, models, strict=True):
        own = curves[curves["model"] == model]
        for ax, measure in zip(column, ("accuracy", "loss"), strict=True):
            sides = {"Training": (measure, GREY), "Test fold": (f"val_{measure}", colour_of(model))}
            for label, (name, colour) in sides.items():
                by_fold = own.pivot_table(name, "epoch", "fold")
                ax.plot(by_fold, color=colour, lw=0.5, alpha=0.5)
                ax.plot(by_fold.mean(axis=1), color=colour, lw=2, label=label)
        column[0].set_title(label_of(model))
        column[1].legend(loc="upper center", bbox_to_anchor=(0.5, -0.3), ncols=2, fontsize=8)
        column[1].set_xlabel("Epoch")
        column[1].locator_params("x", integer=True)
    axes[0, 0].set_ylabel("Balanced accuracy")
    axes[1, 0].set_ylabel("Cross-entropy loss")
    return figure


def plot_audit(audited: pd.DataFrame, published: float | None = None) -> Figure:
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
        if published:
            ax.axhline(published, color=GREY, lw=1, label="Jin et al.", zorder=0)
    axes[0, 0].set_ylabel(label_of("accuracy"))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def plot_roc(ax: Axes, predictions: pd.DataFrame) -> None:
    """Each model's ROC curve, pooled over the test folds."""
    for model, own in predictions.groupby("model", sort=False):
        alarms, hits, _ = roc_curve(own["label"], own["score"])
        ax.plot(alarms, hits, color=colour_of(model), label=label_of(model))
    ax.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1, label="Chance")
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    ax.legend(loc="lower right")


def plot_confusions(predictions: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """Each model's confusion matrix: counts, and shares of the true class."""
    panels = predictions[predictions["model"] != "majority"].groupby("model", sort=False)
    figure, axes = plt.subplots(1, len(panels), figsize=(0.7 + 2 * len(panels), 2.5), sharey=True)
    for ax, (model, own) in zip(np.atleast_1d(axes), panels, strict=True):
        counts = confusion_matrix(own["label"], own["score"] > 0.5)
        shares = counts / counts.sum(axis=1, keepdims=True)
        ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(shares):
            text, colour = f"{share:.0%}\n{counts[row, column]:,}", "w" if share > 0.55 else INK
            ax.text(column, row, text, ha="center", va="center", color=colour)
        ax.set(title=label_of(model), xlabel="Predicted", xticks=[0, 1], yticks=[0, 1])
        ax.set(xticklabels=classes, yticklabels=classes)
    figure.axes[0].set_ylabel("True")
    return figure


def plot_calibration(ax: Axes, predictions: pd.DataFrame) -> None:
    """How often the label is true against its predicted probability, in ten equal groups."""
    for model, own in predictions[predictions["model"] != "majority"].groupby("model", sort=False):
        seen, said = calibration_curve(
            own["label"], own["probability"], n_bins=10, strategy="quantile"
        )
        ax.plot(said, seen, "o-", ms=4, color=colour_of(model), label=label_of(model))
    # Roots spread out the small probabilities of a rare event.
    roots = (lambda p: np.sqrt(np.abs(p)), np.square)
    ax.set_xscale("function", functions=roots)
    ax.set_yscale("function", functions=roots)
    ax.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1, label="Perfect")
    ticks = [0, 0.02, 0.1, 0.25, 0.5, 1]
    ax.set(xlabel="Predicted probability", xticks=ticks, xlim=(0, 1))
    ax.set(ylabel="Observed share", yticks=ticks, ylim=(0, 1))
    ax.legend()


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
    figure.legend(handles=handles, loc="outside lower center", ncols=len(roles))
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
