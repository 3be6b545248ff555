"""Which sides are compared and by which test, against SciPy and worked examples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aerogaze.evaluation.groups import adjusted, contrasts, differences


@pytest.mark.parametrize("seed", range(5))
def test_a_missing_condition_does_not_move_the_difference_between_groups(seed):
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(8), [*"xyz"]])
    own_level = rng.normal(size=8)
    values = pd.DataFrame({"m": own_level.repeat(3) + np.tile([0, 10, 50], 8)}, index)
    values = values.drop([(person, rng.choice([*"xyz"])) for person in range(4)])
    tests = differences(values, {person: "GH"[person // 4] for person in range(8)})
    found = tests.set_index("contrast")["value"]["G − H"]
    assert found == pytest.approx(own_level[:4].mean() - own_level[4:].mean())


def test_kinds_of_people_that_match_the_groups_are_as_likely_as_a_count_says():
    index = pd.MultiIndex.from_product([range(6), ["all"]])
    values = pd.DataFrame({"m": [0, 0.01, 0.02, 0.98, 0.99, 1], "same": [0, 0, 0, 1, 1, 1]}, index)
    tests = differences(values, dict(enumerate("GGGHHH")), bimodal=["m"])
    assert tests["p"].tolist() == pytest.approx([2 / 20, 2 / 20])  # of the ways to choose three


def test_differences_agree_with_scipy_and_a_worked_example():
    index = pd.MultiIndex.from_product([list("abcdefg"), ["x", "y"]])
    values = pd.DataFrame({"m": [1, 2, 2, 4, 3, 6, 5, 5, 7, 8, 9, 9, 11, 14]}, index, dtype=float)
    tests = adjusted(differences(values, dict(zip("abcdefg", "GGGHHHH", strict=True))))
    tests = tests.set_index("contrast")
    x, y = values["m"].unstack().to_numpy().T
    assert tests["p"]["y − x"] == pytest.approx(stats.ttest_rel(y, x).pvalue)
    welch = stats.ttest_ind(x[:3], x[3:], equal_var=False)
    expected = [*welch.confidence_interval(), welch.pvalue]
    assert tests.loc["G − H in x", ["low", "high", "p"]].tolist() == pytest.approx(expected)
    # The means are 2 and 8, and the pooled variance is (2 + 20) / 5.
    assert tests["value"]["G − H in x"] == -6
    assert tests["effect_size"]["G − H in x"] == pytest.approx(-6 / 4.4**0.5 * 16 / 19)
    assert tests["value"]["G − H in (y − x)"] == 1
    assert tests["p_adjusted"].min() == pytest.approx(5 * tests["p"].min())


def test_few_null_studies_report_any_difference(monkeypatch):
    monkeypatch.setattr("gc.collect", int)  # statsmodels calls it, and it would take all the time
    rng, index = np.random.default_rng(0), pd.MultiIndex.from_product([range(12), ["x", "y"]])
    groups, alarms = {person: "GH"[person % 2] for person in range(12)}, 0
    for _ in range(300):
        values = rng.lognormal(0, 0.3, (24, 3)) + rng.normal(size=(12, 3)).repeat(2, axis=0)
        alarms += (
            adjusted(differences(pd.DataFrame(values, index), groups))["p_adjusted"].min() < 0.05
        )
    assert alarms <= 21  # 5% of them, and two standard errors


def test_phases_are_paired_where_people_have_both_and_else_compared_by_welch():
    index = [(n, phase) for n in range(10) for phase in ("base", ["hud", "none"][n % 2])]
    values = pd.DataFrame(
        {"m": np.random.default_rng(0).normal(size=20)}, pd.MultiIndex.from_tuples(index)
    )
    wide = values["m"].unstack()
    found = differences(values).set_index("contrast")["p"]
    paired = stats.ttest_rel(wide["hud"], wide["base"], nan_policy="omit")
    welch = stats.ttest_ind(wide["hud"].dropna(), wide["none"].dropna(), equal_var=False)
    assert found[["hud − base", "hud − none"]].tolist() == pytest.approx(
        [paired.pvalue, welch.pvalue]
    )


def test_the_same_change_in_everybody_gets_a_sign_test():
    values = pd.DataFrame({"m": [0.0, 1] * 7}, pd.MultiIndex.from_product([range(7), [*"xy"]]))
    assert differences(values)["p"].tolist() == pytest.approx([stats.binomtest(7, 7).pvalue])


@given(*[st.lists(st.sampled_from("123ab"), min_size=2, max_size=3, unique=True)] * 2)
def test_no_coding_of_the_levels_loses_a_contrast(phases, levels):
    values = pd.DataFrame({"m": 0.0}, pd.MultiIndex.from_product([range(6), phases]))
    found = contrasts(values, {person: levels[person % len(levels)] for person in range(6)})
    changes, pairs = (len(names) * (len(names) - 1) // 2 for names in (phases, levels))
    assert len({one.name for one in found}) == changes + pairs * (1 + len(phases) + changes)
