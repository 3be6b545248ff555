import html

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from nbconvert.filters import markdown2html

from aerogaze.report import Page, compare, escape, span
from aerogaze.report.model_plots import plot_leak, standing
from support.radar_plots import plot_distributions


def test_words_follow_the_interval_and_not_the_value():
    assert compare((0.2, 0.1, 0.3)) == "higher than"
    assert compare((-0.2, -0.3, -0.1)) == "lower than"
    assert (
        compare((0.2, -0.1, 0.5)) == compare((0.2, np.nan, np.nan)) == "not clearly different from"
    )
    assert span((-0.25, np.nan, np.nan)) == "−0.25"


@given(st.text("ab<>&*_`[]()|#$\\!~:/", max_size=20))
def test_escaped_text_renders_as_itself(text):
    rendered = markdown2html(f"x {escape(text)} x").replace("<span>", "").replace("</span>", "")
    assert rendered.count("<") == 2
    assert html.unescape(rendered).strip() == f"<p>x {text} x</p>"


def test_running_a_cell_again_replaces_its_results(tmp_path):
    page = Page("01", tmp_path)
    page.record((0.1, 0, 1), dataset="radar", metric="auc", model="cnn")
    page.record((0.7, 0.6, 0.8), dataset="radar", metric="auc", model="cnn")
    page.record(3, dataset="radar", metric="count", leg="final")
    page.finish("Done.")
    saved = pd.read_csv(tmp_path / "results" / "01.csv")
    assert list(saved) == ["dataset", "model", "protocol", "metric", "value", "low", "high", "leg"]
    assert list(saved["value"]) == [0.7, 3]


def test_distributions_take_a_yes_or_no_feature_and_keep_the_legend_clear():
    windows = pd.DataFrame({"lapsed": [0, 0, 0, 0, 1, 1], "shut": [0, 0, 0, 1, 1, 1], "flat": 2.0})
    figure = plot_distributions(windows.astype({"shut": bool}), ["shut", "flat"])
    alert, lapsed = (line.get_xdata() for line in figure.axes[0].lines)
    assert (alert[49], alert[-1].round(), set(lapsed)) == (0, 1, {1})
    figure.draw_without_rendering()
    legend = figure.legends[0].get_window_extent()
    assert not any(legend.overlaps(ax.bbox) for ax in figure.axes)


def test_rivals_with_one_verdict_share_its_words():
    rows = [("cnn", 2, 1, 3), ("logistic", -2, -3, -1), ("lstm", 2, 1, 3)]
    differences = pd.DataFrame(rows, columns=["against", "value", "low", "high"])
    assert standing(differences) == "ahead of CNN and LSTM and behind Logistic"


def test_the_leak_is_drawn_from_the_first_models_scores_over_all_seeds():
    row = {"dataset": "gear_null", "model": "cnn_lstm", "label_rule": "onset", "seed": "all"}
    row |= {"protocol": "shuffled", "against": None, "value": 0.75, "low": 0.5, "high": 1}
    others = [{"seed": "1"}, {"model": "cnn"}, {"against": "by_person"}, {"dataset": "radar_null"}]
    rows = [row, row | {"protocol": "by_person", "value": 0.5}, *(row | one for one in others)]
    figure = plot_leak(pd.DataFrame(rows), 0.792)
    dots, labels = figure.axes[0].get_legend_handles_labels()
    assert [series.get_offsets()[:, 0].tolist() for series in dots[:2]] == [[75], [50]]
    assert labels[1] == "New people"
