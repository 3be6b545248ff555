"""The report's sentences, figures and files."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from experiments import each_second, experiment, measured

from aerogaze import gaze
from aerogaze.report import Page
from aerogaze.study import own
from aerogaze.study.own.report import differences, figures, predictions
from aerogaze.study.own.report.page import Report
from aerogaze.study.own.report.wording import in_words, readable


def test_every_feature_has_words_of_its_own():
    words = {readable(name)[0] for name in gaze.FEATURES}
    assert len(words) == len(gaze.FEATURES)
    assert "_" not in "".join(words)
    assert readable("mine") == ("mine", "", 1)


def test_a_rerun_repeats_nothing_and_another_study_leaves_nothing_behind(tmp_path, run):
    data = measured(tmp_path, experiment(0, "drift", True, people=8))
    people = own.people_table(data)
    tests = own.comparisons(data, people)
    page = Page("page", tmp_path / "out")
    report = Report(page, run, data)
    report.vector_formats = ()
    predictions.show_classified(report, {"phase": own.classify(run, data, "phase")})
    said = []
    for _ in range(2):
        differences.show_comparisons(report, people, tests)
        said.append(dict(report.findings))
    assert said[0] == said[1]
    assert (
        "higher for free than for drilled, though everybody had free before" in said[0]["primary"]
    )
    for name, columns in [
        ("predictions", {"label", "predicted"}),
        ("coefficients", {"feature", "coefficient"}),
    ]:
        assert {"target", *columns} <= set(pd.read_csv(page.path(f"tables/{name}.csv")))

    kept = [page.path(name) for name in ("figures/01_other.png", "tables/mine.csv")]
    for file in [*kept, page.path("models/hsmm.npz")]:
        file.touch()
    Report(page, run, data)
    assert sorted(page.folder.rglob("*.*")) == kept


def test_every_share_is_drawn_whether_or_not_it_differs(tmp_path):
    data = measured(tmp_path, experiment(0, people=4))
    tests = own.comparisons(data, own.people_table(data)).query("measure.str.startswith('share')")
    figure = figures.plot_share_differences(tests, [*"ABCD"])
    dots = figure.axes[0].collections[-1].get_offsets()
    plt.close(figure)
    np.testing.assert_allclose(dots, np.c_[100 * tests["value"], range(4)])


def test_shares_over_time_count_from_each_trials_onset_and_weigh_people_equally(tmp_path):
    parts = [each_second("AAAAABBBBB", 100 * n, person="P", trial=n) for n in range(3)]
    data = measured(tmp_path, pd.concat([*parts, each_second("B" * 10, person="Q", trial=0)]))
    shares = figures.shares_over_time(data.dwells, data.trials)["A"]
    assert shares.drop(shares.index[7]).tolist() == pytest.approx([0.5] * 7 + [0] * 7)


def test_a_difference_with_no_variance_has_no_sd_and_no_t(tmp_path):
    table = pd.concat(each_second("AB"[n % 2] * 3, person=n, group="GH"[n % 2]) for n in range(12))
    data = measured(tmp_path, table, '[choices]\nmeasures = "share_A"')
    (test,) = own.comparisons(data, own.people_table(data)).itertuples()
    assert in_words(test)[1].startswith("by 100 points in every case")
