"""Comparisons of planted experiments: what nuisances must not move, and what they must mark."""

import pickle

import numpy as np
import pandas as pd
import pytest
from experiments import (
    NUISANCES,
    compared,
    cut_trials,
    each_second,
    experiment,
    findings,
    measured,
    trial,
)

from aerogaze.study import own

NO_HABIT = np.zeros(5)


@pytest.mark.parametrize("with_group", [True, False])
def test_a_condition_between_people_is_compared(tmp_path, with_group):
    table = experiment(0, effect=True)
    side = np.where(table["person"].str[1:].astype(int) % 2, "drilled", "free")
    table = table.assign(group=side)[table["phase"] == side]
    data = measured(tmp_path, table if with_group else table.drop(columns="group"))
    people = own.people_table(data)
    (test,) = own.comparisons(data, people).query("measure == 'share_D'").itertuples()
    means = people.groupby("phase")["share_D"].mean()
    assert (test.mean_first, test.mean_second) == pytest.approx((means["drilled"], means["free"]))
    assert test.p_adjusted < 0.05


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_nuisance_is_marked_or_said_and_hides_no_effect(tmp_path, nuisance):
    null = compared(measured(tmp_path, experiment(0, nuisance)))
    caveats = {"unequal lengths": "trials lasted", "drift": "everybody had free before drilled"}
    if nuisance in caveats:
        assert null["caveat"].str.startswith(caveats[nuisance]).all()
    else:
        assert not findings(null)
        assert set(null["caveat"]) == {""}
    assert nuisance == "drift" or "mean_dwell" not in findings(null)
    assert "share_D" in findings(compared(measured(tmp_path, experiment(0, nuisance, True))))


def test_loss_confounds_what_it_can_explain(tmp_path):
    tests = compared(measured(tmp_path, experiment(0, "unequal loss"))).set_index("measure")
    assert tests["confounded"]["transition_entropy"] == "tracking loss"
    assert np.isnan(tests["p_adjusted"]["transition_entropy"])
    assert tests["confounded"]["share_A"] == ""
    assert tests["family"][["share_A", "mean_dwell_A"]].tolist() == ["primary", "exploratory"]


def test_a_measure_of_the_users_own_is_confounded_too(tmp_path):
    data = measured(tmp_path, experiment(0, "unequal loss", people=4))
    people = own.people_table(data)
    tests = own.comparisons(data, people.assign(mine=people["share_A"])).set_index("measure")
    assert tests["confounded"]["mine"] == "tracking loss"


def test_an_area_of_one_phase_confounds_the_measures_of_areas(tmp_path, run):
    table = experiment(0, people=6)
    gone = (table["phase"] == "free") & (table["area"] == "D")
    data = measured(tmp_path, table.assign(area=table["area"].mask(gone, "")))
    tests = own.comparisons(data, own.people_table(data))
    assert set(tests.query("family == 'primary'")["confounded"]) == {"the set of areas"}
    assert set(own.coefficients(data, "phase")["feature"]) == {"fixation_interval", "fixation_mean"}


def test_a_dwell_that_a_short_trials_end_cuts_does_not_shorten_the_mean(tmp_path, run):
    data = measured(tmp_path, cut_trials(np.random.default_rng(0), [3, 12] * 15))
    naive = data.dwells.groupby("phase")["duration"].mean()
    means = own.people_table(data).groupby("phase")[["mean_dwell", "fixation_mean"]].mean()
    assert naive["3 s"] < 0.485  # the truth is 0.5
    np.testing.assert_allclose(means, 0.5, atol=0.012)
    predictions = own.classify(run, data, "phase")
    assert len(predictions) == len(data.trials)
    assert own.balanced_accuracy(predictions).low < 0.5


def test_the_order_of_rows_changes_no_test_and_no_analysis_changes_the_study(tmp_path, run):
    table = experiment(0, effect=True, people=6).astype({"trial": str})
    table["trial"] = "picture " + table["trial"]
    data = measured(tmp_path, table)
    before = pickle.loads(pickle.dumps(data))
    tests = own.comparisons(data, own.people_table(data))
    recogniser = own.fit_states(run, data)
    decoded = own.people_table(data, own.decode_states(data, recogniser))
    pd.testing.assert_frame_equal(own.people_table(data, recogniser), decoded)
    pd.testing.assert_frame_equal(own.trials_table(data), own.trials_table(before))
    data = measured(tmp_path, table.sort_values("phase", ascending=False))
    others = own.comparisons(data, own.people_table(data))
    counted = ~tests["measure"].str.endswith("entropy")  # its blocks run across trials
    pd.testing.assert_frame_equal(tests[counted], others[counted])
    assert "share_D" in findings(others)


def test_a_pattern_is_typical_only_of_where_it_is_commoner(tmp_path):
    rng = np.random.default_rng(0)
    counts = {"calm": lambda: rng.choice([2, 3, 4, 5]), "busy": lambda: 9}
    rows = [
        (person, f"{phase} {n}", phase, 6 * step / count, 5.9 / count, "AB"[step % 2])
        for person, n in np.ndindex(8, 4)
        for phase in counts
        for count in [counts[phase]()]
        for step in range(count)
    ]
    table = pd.DataFrame(rows, columns=["person", "trial", "phase", "onset", "duration", "area"])
    patterns, _ = own.distinctive_patterns(measured(tmp_path, table.round(3)), 0)
    assert set(patterns["typical_of"]) == {"busy"}


def occupancy(folder, run, trials):
    """The test of it. Each trial has its columns, its length and when it leaves the slow state."""
    rng = np.random.default_rng(0)
    table = pd.concat(
        trial(rng, seconds, NO_HABIT, slow_until=switch).assign(trial=number, **columns)
        for number, (columns, seconds, switch) in enumerate(trials)
    )
    data = measured(folder, table, "[choices]\nstates = 2")
    tests = own.comparisons(data, own.people_table(data, own.fit_states(run, data)))
    return tests.set_index("measure").loc["occupancy_state 1"]


@pytest.mark.parametrize(("seconds", "switch", "expected"), [(30, 7, 0), (15, 3, 0.27)])
def test_occupancy_follows_the_switch_and_not_the_length(tmp_path, run, seconds, switch, expected):
    sides = {"a": (15, 7), "b": (seconds, switch)}
    trials = [({"person": p, "phase": s}, *sides[s]) for p in range(10) for s in "abbaab"]
    test = occupancy(tmp_path, run, trials)
    assert abs(test["value"]) == pytest.approx(expected, abs=0.08)
    assert (test["p_adjusted"] < 0.05) == bool(expected)


@pytest.mark.parametrize("column", ["group", "phase"])
def test_no_term_of_the_model_absorbs_a_difference_in_occupancy(tmp_path, run, column):
    trials = [({"person": n // 2, column: "ab"[n % 2]}, 100, (5, 95)[n % 2]) for n in range(16)]
    if column == "group":
        trials = [(names | {"person": n}, *rest) for n, (names, *rest) in enumerate(trials)]
    assert abs(occupancy(tmp_path, run, trials)["value"]) == pytest.approx(0.9, abs=0.1)


def test_too_many_areas_skip_the_hsmm(tmp_path, run):
    data = measured(tmp_path, each_second([f"word {n}" for n in range(300)], person="P"))
    with pytest.raises(own.Skip, match="300 areas, and the HSMM takes at most 200"):
        own.fit_states(run, data)
