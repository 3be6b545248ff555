"""Figures and tables that compare models, or patterns with their surrogates."""

from collections import defaultdict

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from aerogaze.report.estimate_plots import interval_table, plot_estimates
from aerogaze.report.theme import GREY, INK, label_of
from aerogaze.report.words import compare, listed


def plot_leak(results: pd.DataFrame, published: float, dataset: str = "gear_null") -> Figure:
    """From notebook 09's results, its first model by label rule and protocol, in one data set."""
    titles = {
        "gear_null": "real gaze with events drawn at random",
        "radar_null": "simulated gaze that is unrelated to the events",
    }
    rules = {
        "onset": "Onset: an event\nbegins in the last 5 s",
        "touches": "Touches: an event\noverlaps the last 5 s",
        "anywhere": "Anywhere: an event\noverlaps any of the 25 s",
    }
    protocols = {"shuffled": "Shuffled folds,\nas in the paper", "by_person": "New people"}
    rows = results[(results["dataset"] == dataset) & (results["seed"] == "all")]
    model = rows["model"].iloc[0]
    rows = rows[(rows["model"] == model) & (rows["against"].fillna("") == "")]
    percent = 100 * rows.set_index(["label_rule", "protocol"])[["value", "low", "high"]]
    figure, ax = plt.subplots(figsize=(9, 3.2))
    plot_estimates(ax, percent.rename(index=rules), "label_rule", hue="protocol")
    dots, _ = ax.get_legend_handles_labels()
    for series, protocol in zip(dots, percent.index.unique("protocol"), strict=True):
        series.set_label(protocols[protocol])
    ax.locator_params("x", nbins=8, steps=[1, 10])
    ax.axvline(50, color=GREY, ls="--", lw=1, zorder=0, label="Chance")
    ax.axvline(
        100 * published, color=INK, ls=":", lw=1, zorder=0, label="Jin et al., on\ntheir own data"
    )
    ax.set(xlabel="Balanced accuracy (%)", ylabel="What counts as forgetting")
    figure.suptitle(f"{label_of(model)} on {titles[dataset]}", weight="bold")
    figure.legend(loc="outside right center")
    return figure


def differences_by_seed(results: pd.DataFrame) -> pd.DataFrame:
    """The paired differences in accuracy of a `seed_table`, as text in points."""
    differences = results[(results["metric"] == "accuracy") & (results["against"] != "")]
    pair = differences["model"].map(label_of) + " less " + differences["against"].map(label_of)
    seed = ("Seed " + differences["seed"]).replace("Seed all", "All seeds")
    in_points = 100 * differences.set_index([pair, seed])[["value", "low", "high"]]
    return interval_table(in_points, "seed", "+.1f")


def standing(differences: pd.DataFrame) -> str:
    """Words for one model's paired differences, such as "ahead of CNN and behind LSTM"."""
    rivals = defaultdict(list)
    for rival, value, low, high in differences[["against", "value", "low", "high"]].to_numpy():
        rivals[compare((value, low, high), "ahead of", "behind")].append(label_of(rival))
    return listed(f"{words} {listed(names)}" for words, names in rivals.items())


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
