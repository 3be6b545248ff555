"""Areas, markers and fixations as vendors really write them, on files made to those layouts."""

import numpy as np
import pandas as pd
import pytest

from aerogaze.recordings import InputError, read, read_fixations
from aerogaze.study import own

STUDY = """format = 1
screen = { width_px = 1000, height_px = 800, width_mm = 500, height_mm = 400, distance_mm = 600 }
[[recordings]]
file = "export*.csv"
"""


@pytest.fixture
def save(tmp_path):
    def write(table, name="export.csv"):
        text = table if isinstance(table, str) else pd.DataFrame(table).to_csv(index=False)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def measured(save):
    return lambda more="": own.measure(own.load_study(save(STUDY + more, "study.toml")))


def pro_lab(**per_fixation):
    """Four fixations of 15 samples, with these columns."""
    columns = {name: np.repeat(cells, 15) for name, cells in per_fixation.items()}
    gaze = {"Gaze point X": 500 + np.arange(60) % 2, "Gaze point Y": 400}
    return pd.DataFrame({"Recording timestamp [ms]": 20 * np.arange(60)} | gaze | columns)


UNMAPPED = {"Eye movement type": ["Fixation"] * 4, "Eye movement type index": [1, 2, 3, 4]}


def test_pro_lab_areas_repeat_across_stimuli_and_differ_in_punctuation(save, measured):
    names = ["one - CS+", "one - CS-", "two - CS+", "two - CS-"]
    hits = {f"AOI hit [{name}]": hit for name, hit in zip(names, np.eye(4, dtype=int), strict=True)}
    save(pro_lab(**UNMAPPED, **hits))
    assert measured().dwells["area"].tolist() == ["CS+", "CS-", "CS+", "CS-"]


@pytest.mark.parametrize("unmapped", [{}, UNMAPPED | {"Eye movement type": ["Saccade"] * 4}])
def test_pro_lab_hits_follow_the_fixations_mapped_to_each_image(save, measured, unmapped):
    columns = dict(unmapped)
    for image, seen in {"panel": [1, 1, 0, 0], "map": [0, 0, 1, 0]}.items():
        columns[f"Mapped eye movement type [{image}]"] = np.where(seen, "Fixation", "EyesNotFound")
        columns[f"Mapped eye movement type index [{image}]"] = [1, 2, 1, 1]
        for axis in "XY":
            columns[f"Mapped gaze data {axis} [{image}]"] = np.where(seen, 99, np.nan)
    columns |= {"AOI hit [panel - ASI]": [1, 0, 0, 0], "AOI hit [panel - ALT]": [0, 1, 0, 0]}
    path = save(pro_lab(**columns, **{"AOI hit [map - route]": [0, 0, 1, 0]}))
    data = measured()
    assert data.dwells["area"].tolist() == ["ASI", "ALT", "route"]
    assert data.dwells["duration"].tolist() == pytest.approx([0.3] * 3)
    assert "several images" in " ".join(data.notes["export.csv"])
    (picked,) = read(path, columns={axis: f"Mapped gaze data {axis} [map]" for axis in "xy"})
    assert (picked.format, picked.samples["x"].count()) == ("tobii_pro_lab", 15)


def test_hits_that_cannot_be_used_are_not_passed_over(save, measured):
    save(pro_lab(**{"AOI hit [one - face]": [1, 0, 0, 0]}))
    assert "need the column Eye movement type" in " ".join(measured().notes["export.csv"])


def test_columns_adds_to_an_export_until_it_names_the_gaze(save):
    path = save(pro_lab(Smooth=[3, 3, 4, 4], Event=["", "", "", "Go"]))
    (added,) = read(path, columns={"pupil": "Smooth"})
    assert (added.format, added.samples["pupil"].max()) == ("tobii_pro_lab", 4)
    assert added.messages[0] == (0.9, "Go")
    (plain,) = read(path, columns={"x": "Gaze point Y", "y": "Gaze point X"})
    assert (plain.format, plain.samples["x"].max()) == ("plain", 400)


def test_gazepoint_joins_hits_with_dashes_that_a_name_may_have_too(save):
    joined = ["Panel", "Panel-Air-speed", "Panel-Height", "", "Left-wing", "Height-Panel", "Panel"]
    joined += ["Panel-Air-speed-Height"]
    (found,) = read_fixations(save({"FPOGS": range(8), "FPOGD": 0.5, "AOI": joined}))
    expected = ["Panel", "Air-speed", "Height", "", "Left-wing", "Height", "Panel", "Air-speed"]
    assert found.looks["area"].tolist() == expected


def test_a_gazepoint_area_has_one_name_in_all_files(save, measured):
    save({"FPOGS": range(3), "FPOGD": 0.5, "AOI": ["Panel", "Panel-Speed", ""]})
    save({"FPOGS": range(2), "FPOGD": 0.5, "AOI": ["Panel-Speed", "Panel-Height"]}, "export2.csv")
    assert measured().dwells["area"].tolist() == ["Panel", "Speed", "outside", "Speed", "Height"]


def eyelink(*between):
    """Two recordings of a second, from 1 s and from 5 s, with these lines between them."""
    lines = ["** CONVERTED FROM a.edf"]
    for start in (1000, 5000):
        lines.append(f"START\t{start} \tLEFT\tSAMPLES")
        lines += [f"{start + n}\t{500 + n % 3}.0\t400.0\t900.0\t..." for n in range(0, 1000, 4)]
        lines += [f"END\t{start + 1000}", *(between if start == 1000 else ())]
    return "\n".join([*lines, ""])


@pytest.mark.parametrize("pattern", ["Target", "* Target", "-14 Target"])
def test_an_eyelink_offset_is_subtracted_and_any_pattern_still_fits(save, measured, pattern):
    text = eyelink().replace("\n1500\t", "\nMSG\t1500 -14 Target\nMSG\t1500 7\n1500\t")
    assert read(save(text))[0].messages == ((0.514, "Target"), (0.5, "7"))
    phases = measured(f'[markers.phases]\nsearch = "{pattern}"').sheets["phases"]
    assert phases["onset"].tolist() == [0.514]


@pytest.mark.parametrize(
    ("messages", "of_the_first"),
    [
        (["2010 score 3", "4960 cond hard"], 1),
        (["2010 score 3", "2020 start_trial", "2030 cond hard"], 1),
        (["4000 score 3", "4010 TRIAL_RESULT 0", "4960 cond hard"], 2),
        (["4000 score 3", "4500 0 TRIALID 2", "4960 cond hard"], 1),
    ],
)
def test_eyelink_messages_between_recordings_go_to_their_own_trial(save, messages, of_the_first):
    first, second = read(save(eyelink(*(f"MSG\t{message}" for message in messages))))
    assert (len(first.messages), first.messages[0][1]) == (of_the_first, "score 3")
    assert second.messages[-1][1] == "cond hard"


def test_markers_in_a_column_or_on_the_input_port(save):
    user = ["0", "0", "Takeoff", "Takeoff", "Failure", ""]
    gazepoint = {"TIME": np.arange(6) / 100, "BPOGX": 0.5, "BPOGY": 0.5, "BPOGV": 1, "USER": user}
    assert read(save(gazepoint))[0].messages == ((0.02, "Takeoff"), (0.04, "Failure"))
    report = {"TIMESTAMP": [0, 2, 4], "RIGHT_GAZE_X": [500, ".", 500], "RIGHT_GAZE_Y": 400}
    report |= {"SAMPLE_MESSAGE": [".", "Go;Probe 1", "."], "RIGHT_IN_BLINK": [0, 1, 0]}
    (recording,) = read(save(report))
    assert recording.messages == ((0.002, "Go"), (0.002, "Probe 1"))
    assert recording.blinks == ((0.002, 0.004),)
    text = eyelink().replace("\n1500\t", "\nINPUT\t1500\t12\n1500\t")
    assert read(save(text))[0].messages == ((0.5, "INPUT 12"),)


@pytest.mark.parametrize("states", ["", "recording id,timestamp [ns],pupil diameter [mm]\n"])
@pytest.mark.parametrize(
    ("name", "unit"), [("gaze {} [px]", "px"), ("gaze position on surface {} [normalized]", "norm")]
)
def test_a_pupil_cloud_folder_with_no_eye_states_mapped_or_not(save, states, name, unit):
    save(states, "3d_eye_states.csv")
    save("recording id,timestamp [ns],name\nr,10000000,Go\n", "events.csv")
    gaze = {"timestamp [ns]": [0, 10**7, 2 * 10**7], "blink id": [None, 1, None]}
    (recording,) = read(save(gaze | {name.format(axis): 0.5 for axis in "xy"}))
    assert (recording.gaze_unit, recording.messages) == (unit, ((0.01, "Go"),))
    assert recording.blinks == ((0.01, 0.02),)
    assert any("3d_eye_states.csv" in note for note in recording.notes)


@pytest.mark.parametrize("frames", [1, 3])
def test_pupil_players_fixations_in_the_scene_or_on_a_surface(save, frames):
    onsets = np.repeat([-5, -4.7, -4.4], frames)
    table = {"start_timestamp": onsets, "duration": 250, "norm_pos_x": 0.2, "norm_pos_y": 0.9}
    (found,) = read_fixations(save(table))
    expected = [[onset, 0.25, 0.2, 0.1] for onset in (0, 0.3, 0.6)]
    np.testing.assert_allclose(found.looks[["onset", "duration", "x", "y"]], expected)
    assert (found.gaze_unit, found.clock_start) == ("norm", -5)


def test_data_viewers_trials_are_found_with_or_without_their_index(save):
    report = {"RECORDING_SESSION_LABEL": [*"aaaabb"], "CURRENT_FIX_DURATION": 200}
    report |= {"CURRENT_FIX_START": [4, 300, 2, 9, 3, 250]}
    expected = [("a/1", 2), ("a/2", 1), ("a/3", 1), ("b/1", 2)]
    for more in ({}, {"TRIAL_INDEX": [1, 1, 2, 3, 1, 1], "Trial_Index_": 7}):
        found = read_fixations(save(report | more))
        assert [(one.name.partition("#")[2], len(one.looks)) for one in found] == expected


def test_durations_alone_are_laid_end_to_end(save):
    table = {"person": [*"ABAAB"], "duration_ms": [200, 300, 50, 400, 100], "area": "dial"}
    first, second = read_fixations(save(table | {"kind": ["fix"] * 2 + ["saccade"] + ["fix"] * 2}))
    assert first.looks["onset"].tolist() == [0, 0.25]
    assert second.looks["onset"].tolist() == [0, 0.3]
    assert "end to end" in first.notes[0]


def test_rounding_noise_is_zero(save):
    (found,) = read_fixations(save("onset,duration,area\n-1.9e-16,0.3,A\n0.3,0.3,B\n"))
    assert found.looks["onset"].tolist() == [0, 0.3]


@pytest.mark.parametrize(
    "header", ["fixation id,start timestamp [ns],end timestamp [ns]", "area,onset_ms,offset_ms"]
)
def test_fixations_rounded_to_one_time_are_refused(save, header):
    rows = "".join(f"{n},1.67041E+18,1.67041E+18\n" for n in range(9))
    with pytest.raises(InputError, match="rounded"):
        read_fixations(save(f"{header}\n{rows}"))


def test_a_few_overlapping_rows_are_noted(save):
    (found,) = read_fixations(save({"onset": [0, *range(40)], "duration": 0.5, "area": "A"}))
    assert "Lines 2 and 3 overlap" in found.notes[0]


@pytest.mark.parametrize("stimuli", [("PFD - up", "PFD - down"), ("a - Copy", "a")])
def test_a_stimulus_and_an_area_may_each_have_a_dash(save, stimuli):
    hits = {f"AOI hit [{name} - V - S]": np.eye(2)[n].repeat(2) for n, name in enumerate(stimuli)}
    shown = {"Presented Stimulus name": np.repeat(stimuli, 2)}
    (found,) = read_fixations(save(pro_lab(**UNMAPPED, **hits, **shown)))
    assert found.looks["area"].tolist() == ["V - S"] * 4


@pytest.mark.parametrize("ids", [{}, {"recording id": "r1"}])
def test_the_files_beside_a_mapped_export_serve_gaze_and_fixations_alike(save, ids):
    begin = 1_750_000_000 * 10**9
    save(f"recording id,timestamp [ns],name\nr1,{begin},recording.begin\n", "events.csv")
    save("recording id,wearer name\nr1,Ann\n", "sections.csv")
    blink = {"start timestamp [ns]": [begin + 10**9], "end timestamp [ns]": [begin + 11 * 10**8]}
    save(blink | {"recording id": "r1"}, "blinks.csv")
    gaze = {f"gaze position on surface {axis} [normalized]": 0.5 for axis in "xy"}
    (recording,) = read(save({"timestamp [ns]": begin + np.arange(200) * 10**7} | gaze | ids))
    onset = begin + np.array([2, 3, 4]) * 10**9
    spans = {"start timestamp [ns]": onset, "end timestamp [ns]": onset + 10**8}
    status = {"fixation id": [1, 2, 3], "fixation status": ["Not mapped", "True", "False"]}
    (table,) = read_fixations(save(spans | status | ids))
    assert table.looks["onset"].tolist() == [3, 4]
    assert table.log.left_out == {"not mapped": 1}
    for found in (recording, table):
        assert (found.person, found.messages) == ("Ann", ((0, "recording.begin"),))
        np.testing.assert_allclose(found.blinks, [(1, 1.1)], atol=0.011)


@pytest.mark.parametrize(
    ("unit", "x", "y"), [("px", -250, 200), ("norm", -0.5, 0.5), ("height", -0.3125, 0.25)]
)
def test_psychopys_centred_units_place_samples_and_fixations_alike(save, measured, unit, x, y):
    columns = f'columns = {{ gaze_unit = "{unit}", origin = "centre-up" }}'
    for times in ({"time_ms": 10 * np.arange(50)}, {"onset": [0], "duration": [0.5]}):
        save(times | {"x": x, "y": y})
        np.testing.assert_allclose(measured(columns).events[["x_px", "y_px"]], [[250, 200]])


@pytest.mark.parametrize(
    "header", ["Recording timestamp [ms],Gaze point X,Gaze point Y", "onset_ms,x,y,duration_ms"]
)
def test_pixels_that_are_largely_negative_get_the_question_about_origin(save, measured, header):
    cells = ",20" if "duration" in header else ""
    save(header + "".join(f"\n{20 * n},{n - 30},7{cells}" for n in range(60)) + "\n")
    with pytest.raises(InputError, match="Give origin"):
        measured()


@pytest.mark.parametrize("step", [20, 16.667])
def test_brief_rows_with_no_unit_get_the_question_about_time_unit(save, step):
    path = save({"start": step * np.arange(50), "duration": step, "area": "A"})
    with pytest.raises(InputError, match="time_unit"):
        read_fixations(path)
    (found,) = read_fixations(path, {"time_unit": "ms"})
    assert found.looks["duration"].sum() == pytest.approx(step / 20)


@pytest.mark.parametrize(("role", "bad", "good"), [("valid", 0, 1), ("confidence", 20, 90)])
def test_a_column_that_marks_whole_trials_of_samples_is_asked_about(save, role, bad, good):
    table = {"time_ms": 10 * np.arange(60), "x": 500, "y": 400, "trial": np.repeat([1, 2], 30)}
    path = save(table | {role: np.repeat([bad, good], 30)})
    with pytest.raises(InputError, match=f'{role} = ""'):
        read(path)
    for name, lost in (("", 0), (role, 30)):
        assert read(path, columns={role: name})[0].samples["x"].isna().sum() == lost
