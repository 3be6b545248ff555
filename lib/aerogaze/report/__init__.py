"""The plot theme, figures and named results."""

from aerogaze.report.estimate_plots import interval_table, plot_estimates
from aerogaze.report.gaze_plots import plot_heat, plot_scanpath, shade_events
from aerogaze.report.page import Page
from aerogaze.report.theme import COLOURS, LABELS, label_of, use_theme
from aerogaze.report.words import compare, escape, listed, number, points, span

__all__ = [
    "COLOURS",
    "LABELS",
    "Page",
    "compare",
    "escape",
    "interval_table",
    "label_of",
    "listed",
    "number",
    "plot_estimates",
    "plot_heat",
    "plot_scanpath",
    "points",
    "shade_events",
    "span",
    "use_theme",
]
