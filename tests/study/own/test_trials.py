"""A study's table of trials: its phases, its order and its areas."""

import numpy as np
import pandas as pd
import pytest
from experiments import each_second, measured

from aerogaze.recordings import InputError
from aerogaze.study import own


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


@pytest.mark.parametrize("step", [0, 5])
@pytest.mark.parametrize("order", [1, -1])
def test_trial_numbers_may_start_again_in_each_phase(tmp_path, step, order):
    parts = [
        each_second("ABAB", step * (3 * block + n), person="P", phase=phase, trial=n + 1)
        for block, phase in enumerate(["1", "2"])
        for n in range(3)
    ]
    probes = f"person,condition,trial,onset,correct\nP,2.0,2,{step * 4 + 1},yes\n"
    data = measured(tmp_path, pd.concat(parts)[::order], probes=probes)
    np.testing.assert_allclose(data.trials["seconds"], [3.9] * 6)
    assert data.sheets["probes"]["recording"].tolist() == ["fixations.csv#2/2"]
    assert data.trials["session_time"].notna().all() == bool(step)


@pytest.mark.parametrize("step", [0, 5])
def test_a_trial_may_have_several_phases(tmp_path, step):
    phases = ["cue", "search", "search", "cue"]
    parts = [each_second("ABAB", step * n, person="P", phase=phases, trial=n) for n in range(3)]
    data = measured(tmp_path, pd.concat(parts))
    assert (len(data.quality), len(data.trials)) == (3, 9)


@pytest.mark.parametrize(
    ("names", "expected"), [([2, 10, 1], [1.9, 3.8, 0]), ("bca", [np.nan] * 3)]
)
def test_the_order_of_trials_is_that_of_their_numbers_and_never_of_rows(tmp_path, names, expected):
    table = pd.concat(each_second("AB", person="P", trial=name) for name in names)
    np.testing.assert_allclose(measured(tmp_path, table).trials["session_time"], expected)


def test_an_area_that_does_not_exist_is_blank_and_not_zero(tmp_path):
    table = pd.concat(
        each_second("--", person="P", trial=p, phase=p, x=[50, 150], y=50) for p in "ab"
    )
    areas = "area,left,top,right,bottom,phase\nroad,0,0,100,100,\nmap,100,0,200,100,a\n"
    trials = own.trials_table(measured(tmp_path, table.drop(columns="area"), areas=areas))
    expected = [[0.5, 1, 0], [np.nan, np.nan, 0.5]]
    np.testing.assert_allclose(trials[["share_map", "visits_map", "share_outside"]], expected)


@pytest.mark.parametrize("area", [{}, {"area": ""}])
def test_fixations_with_no_areas_get_their_own_measures_and_no_dwells(tmp_path, area):
    columns = {"onset": [0, 0.25, 0.75], "duration": [0.2, 0.4, 0.05], "x": [100, 130, 160]}
    table = pd.DataFrame(columns | {"y": [100, 140, 180], "person": "P"} | area)
    (row,) = own.people_table(measured(tmp_path, table)).iloc[:, 3:].to_dict("records")
    expected = {"fixation_rate": 2 / 0.75, "fixation_mean": 0.3}  # the last may have been cut
    assert row == pytest.approx(expected | {"fixation_distance_px": 50, "fixation_spread_px": 50})


@pytest.mark.parametrize("phases", [[{}] * 4, [{"phase": name} for name in "abab"]])
def test_trial_numbers_may_start_again_in_each_block_on_one_clock(tmp_path, phases):
    parts = [
        each_second("ABAB", 5 * (2 * block + n), person="P", trial=n, **phases[block])
        for block, n in np.ndindex(4, 2)
    ]
    data = measured(tmp_path, pd.concat(parts).sample(frac=1, random_state=0))
    np.testing.assert_allclose(data.trials["seconds"], [3.9] * 8)
