"""Figures and tables that compare models, or patterns with their surrogates."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from aerogaze.report.estimate_plots import interval_table, plot_estimates
from aerogaze.report.theme import INK, label_of


def plot_null_models(scores: pd.DataFrame, published: Mapping[str, float]) -> Figure:
    """Balanced accuracy by `model` and `protocol`, with a panel for each `label_rule`."""
    titles = {
        "onset": "Forgetting begins\nin the last 5 s",
        "touches": "Forgetting overlaps\nthe last 5 s",
        "anywhere": "Forgetting overlaps\nany of the 25 s",
    }
    protocols = {"shuffled": "Shuffled folds, as in the paper", "by_person": "New people"}
    panels = scores.groupby("label_rule", sort=False)
    figure, axes = plt.subplots(1, len(panels), figsize=(9, 3.2), sharex=True, sharey=True)
    for ax, (rule, own) in zip(axes, panels, strict=True):
        own[["value", "low", "high"]] *= 100
        plot_estimates(ax, own, hue="protocol", chance=50)
        reported = [100 * published[model] for model in own["model"].unique()]
        ax.plot(reported, range(len(reported)), "x", c=INK, label="Jin et al., on their real data")
        ax.set(title=titles[str(rule)], xlabel="Balanced accuracy (%)", xlim=(35, 90))
    handles, labels = axes[0].get_legend_handles_labels()
    labels[: len(protocols)] = protocols.values()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=True)
    figure.suptitle("Simulated gaze that is unrelated to forgetting: chance is 50%", weight="bold")
    return figure


def differences_by_seed(results: pd.DataFrame) -> pd.DataFrame:
    """The paired differences in accuracy of a `seed_table`, as text in points."""
    differences = results[(results["metric"] == "accuracy") & (results["against"] != "")]
    pair = differences["model"].map(label_of) + " over " + differences["against"].map(label_of)
    seed = ("Seed " + differences["seed"]).replace("Seed all", "All seeds")
    in_points = 100 * differences.set_index([pair, seed])[["value", "low", "high"]]
    return interval_table(in_points, "seed", "+.1f")


def gaze_gain_table(results: pd.DataFrame) -> pd.DataFrame:
    """The scores in a `seed_table` of `gaze_beyond_history`, and what gaze adds, as text."""
    rows = results.query("seed == 'all' and metric in ['auc', 'auc_within_person', 'brier']")
    scores = rows[rows["against"] == ""].set_index(["model", "metric"])
    gains = rows[rows["against"] != ""]
    names = "What gaze adds to " + gains["against"].map(label_of).str.lower()
    gains = gains.set_index([names, "metric"])
    return pd.concat([interval_table(scores, "metric"), interval_table(gains, "metric", "+.3f")])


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
