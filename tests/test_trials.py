"""A study's table of trials, its areas, and comparisons that nuisances must not move."""

import numpy as np
import pandas as pd
import pytest
from experiments import NUISANCES, compared, experiment, findings, measured, trial

from aerogaze.evaluation.groups import differences
from aerogaze.recordings import InputError
from aerogaze.study import own
from aerogaze.study.run import PROFILES, Run

NO_HABIT = np.zeros(5)


@pytest.fixture
def run(tmp_path):
    return Run(PROFILES["quick"], 0, tmp_path / "cache")


def each_second(areas, start=0, **columns):
    onset = start + np.arange(len(areas))
    return pd.DataFrame({"onset": onset, "duration": 0.9, "area": list(areas), **columns})


def test_a_row_for_each_trial_agrees_with_a_count_by_hand(tmp_path):
    people = 'person,age,hand,dwells\nP1,31,left,x\nP2,"40,5",right,y\n'
    phases = "person,onset,phase\nP1,0,up\nP1,3.95,down\nP2,0,up\n"
    table = pd.concat([each_second("AABACCAB", person="P1"), each_second("BA", 0.5, person="P2")])
    trials = own.trials_table(measured(tmp_path, table, people=people, phases=phases))
    assert trials["phase"].tolist() == ["up", "down", "up"]
    assert trials["age"].tolist() == [31, 31, 40.5]
    assert trials["dwells (people)"].tolist() == ["x", "x", "y"]
    assert trials["visits_A"].tolist() == [2, 1, 1]
    assert trials["visits_C"].tolist() == [0, 1, 0]
    np.testing.assert_allclose(trials["share_A"], [0.75, 0.25, 0.5])
    np.testing.assert_allclose(trials["first_fixation_B"], [2, 3.05, 0.5])
    np.testing.assert_allclose(trials["first_fixation_C"], [np.nan, 0.05, np.nan])


@pytest.mark.parametrize("seed", range(8))
def test_any_sheet_of_phases_cuts_a_recording_as_a_plain_search_does(tmp_path, seed):
    rng = np.random.default_rng(seed)
    onsets = np.sort(rng.choice(55, 5, replace=False)) - 0.05
    offsets = np.where(rng.random(5) < 0.5, onsets + rng.integers(1, 20, 5), np.nan)
    sheet = pd.DataFrame({"onset": onsets, "offset": offsets, "phase": rng.choice([*"xyz"], 5)})
    text = sheet.assign(person="P").sample(frac=1, random_state=seed).to_csv(index=False)
    data = measured(tmp_path, each_second("AB" * 30, person="P"), phases=text)
    ends = np.where(np.isnan(offsets), [*onsets[1:], np.inf], offsets)
    for dwell in data.dwells.itertuples():
        holding = sheet["phase"][(onsets <= dwell.onset) & (dwell.onset < ends)]
        assert dwell.phase == ["no phase", *holding][-1] == data.trials["phase"][dwell.trial]
    assert data.trials["seconds"].sum() == pytest.approx(59.9)


@pytest.mark.parametrize("zero", [0, 5000])
def test_a_sheet_may_count_from_the_first_fixation_or_on_the_trackers_clock(tmp_path, zero):
    phases = f"person,onset,phase\nP,{zero},up\nP,{zero + 30},down\n"
    data = measured(tmp_path, each_second("AB" * 30, 5000, person="P"), phases=phases)
    assert data.dwells["phase"].tolist() == ["up"] * 30 + ["down"] * 30


def test_a_sheet_on_an_unknown_clock_is_refused(tmp_path):
    phases = "person,onset,phase\nP,900,up\nP,930,down\n"
    with pytest.raises(InputError, match="long before its start"):
        measured(tmp_path, each_second("AB" * 30, 5000, person="P"), phases=phases)


def test_a_number_excludes_the_person_and_not_the_trial(tmp_path):
    table = pd.concat(each_second("AB", person=p, trial=t) for p in (1, 2, 3) for t in (1, 2, 3))
    data = measured(tmp_path, table, '[choices]\nexclude = ["3"]')
    assert data.quality["person"].tolist() == [*"111222"]


def test_the_path_names_the_person_and_the_phase(tmp_path):
    for name in ("easy/s_01_a.csv", "very hard/s_01_b.csv", "easy/s_02_c.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        each_second("ABAB").to_csv(tmp_path / name, index=False)
    study = tmp_path / "study.toml"
    study.write_text('format = 1\n[[recordings]]\nfile = "{phase}/s_{person}_*.csv"')
    trials = own.measure(own.load_study(study)).trials[["person", "phase"]]
    assert trials.to_numpy().tolist() == [["01", "easy"], ["02", "easy"], ["01", "very hard"]]


def test_areas_follow_the_person_the_phase_and_the_time(tmp_path):
    table = pd.concat(each_second("------", person=p, x=50, y=50) for p in ("P1", "P2"))
    phases = "person,onset,phase\nP1,0,old\nP1,3,new\nP2,0,old\n"
    areas = """area,left,top,right,bottom,person,phase,onset,offset
map,0,0,100,100,,,,
map,200,0,300,100,,New,,
menu,0,0,100,100,,new,,
target,40,40,60,60,P2,,1,
target,70,40,90,60,P2,,3,
target,45,45,55,55,P2,,4,5
"""
    data = measured(tmp_path, table.drop(columns="area"), phases=phases, areas=areas)
    expected = ["map"] * 3 + ["menu"] * 3 + ["map", "target", "target", "map", "target", "map"]
    assert data.fixations["area"].tolist() == data.events["area"].tolist() == expected
    assert data.accounting.query("source == 'areas.csv'")["rows"].tolist() == [6]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("map,9,0,5,5,,", "Line 2.*left < right"),
        ("map,0,0,,5,,", "Line 2.*left < right"),
        ("outside,0,0,5,5,,", "Line 2.*not 'outside'"),
        ("map,0,0,5,5,P7,", "Line 2: 'P7' fits no recording"),
        ("map,0,0,5,5,,up", "Line 2: 'up' is no phase"),
    ],
)
def test_a_mistake_in_the_sheet_of_areas_names_its_line(tmp_path, row, message):
    areas = f"area,left,top,right,bottom,person,phase\n{row}\n"
    with pytest.raises(InputError, match=message):
        measured(tmp_path, each_second("AB", person="P1", x=50, y=50), areas=areas)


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


@pytest.mark.parametrize("with_group", [True, False])
def test_a_condition_between_people_is_compared(tmp_path, with_group):
    table = experiment(0, effect=True)
    side = np.where(table["person"].str[1:].astype(int) % 2, "drilled", "free")
    table = table.assign(group=side)[table["phase"] == side]
    data = measured(tmp_path, table if with_group else table.drop(columns="group"))
    people = own.people_table(data)
    (test,) = own.comparisons(data, people).query("measure == 'share_D'").itertuples()
    means = people.groupby("phase")["share_D"].mean()
    assert (test.mean_first, test.mean_second) == pytest.approx((means["free"], means["drilled"]))
    assert test.p_adjusted < 0.05


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_nuisance_is_no_finding_and_hides_none(tmp_path, nuisance):
    null = compared(measured(tmp_path, experiment(0, nuisance)))
    assert not findings(null)
    causes = {"unequal lengths": "trial length", "drift": "time in the session"}
    if nuisance in causes:
        assert set(null.query("measure == 'mean_dwell'")["confounded"]) == {causes[nuisance]}
    assert "share_D" in findings(compared(measured(tmp_path, experiment(0, nuisance, True))))


def test_loss_confounds_what_it_can_explain(tmp_path):
    tests = compared(measured(tmp_path, experiment(0, "unequal loss"))).set_index("measure")
    assert tests["confounded"]["transition_entropy"] == "tracking loss"
    assert np.isnan(tests["p_adjusted"]["transition_entropy"])
    assert tests["confounded"]["share_A"] == ""
    assert tests["family"][["share_A", "mean_dwell_A"]].tolist() == ["primary", "exploratory"]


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
