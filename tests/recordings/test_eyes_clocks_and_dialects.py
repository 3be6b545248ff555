"""What the readers keep of a file: each eye, blink marks, whose gaze it is, and on which clock."""

import gzip
import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aerogaze.recordings import InputError, Screen, files, read

NAN = np.nan
TWO_EYES = "time_ms,left_x,left_y,right_x,right_y\n0,500,400,520,400\n4,0,0,521,400\n8,502,400,,\n"


@pytest.fixture
def write(tmp_path):
    def save(text, name="file.txt", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        data = text.replace("|", "\t").encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


def of_each_eye(recording, column):
    return {name: eye[column].fillna(-1).tolist() for name, eye in recording.each_eye.items()}


def timed(times):
    return "time_s,x,y\n" + "".join(f"{t:.2f},{500 + n},400\n" for n, t in enumerate(times))


@pytest.mark.parametrize(
    "text",
    [
        TWO_EYES,
        "time_ms,xL,yL,xR,yR,valid_left,validity_right\n"
        "0,500,400,520,400,ja,0\n4,7,8,521,400,nein,1\n8,502,400,7,8,ja,4\n",
        "Timestamp|GazePointX|GazePointY|GazePointXLeft|GazePointYLeft|ValidityLeft|"
        "GazePointXRight|GazePointYRight|ValidityRight\n0|510|400|500|400|0|520|400|0\n"
        "4|521|400|-1280|-1024|4|521|400|0\n8|502|400|502|400|0|-1280|-1024|4\n",
        "START|0 |LEFT|RIGHT\n0|500.0|400.0|9.0|520.0|400.0|9.0\n"
        "4|-1.0|-1.0|0.0|521.0|400.0|9.0\n8|502.0|400.0|9.0|.|.|0.0\n",
    ],
)
def test_each_eye_is_kept_beside_their_mean(write, text):
    (recording,) = read(write(text))
    assert recording.samples["x"].tolist() == [510, 521, 502]
    assert of_each_eye(recording, "x") == {"left": [500, -1, 502], "right": [520, 521, -1]}


@pytest.mark.parametrize(
    "text",
    [
        "time_s,x,y,eye\n0,0.4,0.5,left\n0.01,0.5,0.5,right\n0.02,0.41,0.5,left\n",
        "gaze_timestamp,confidence,norm_pos_x,norm_pos_y,base_data\n"
        "0,1,0.4,0.5,-0.0-1\n0.01,1,0.5,0.5,0.01-0\n0.02,1,0.41,0.5,0.02-1\n",
    ],
)
def test_eyes_that_take_turns_keep_their_own_times(write, text):
    (recording,) = read(write(text))
    assert of_each_eye(recording, "time") == {"left": [0, 0.02], "right": [0.01]}
    assert of_each_eye(recording, "x") == {"left": [0.4, 0.41], "right": [0.5]}


def test_combined_gaze_that_is_not_the_mean_leaves_each_eye_only_its_pupil(write):
    text = "time_ms,x,y,xL,yL,xR,yR,pupil_left,pupil_right\n0,700,300,500,400,520,400,3,4\n"
    (recording,) = read(write(text))
    assert of_each_eye(recording, "x") == {"left": [-1], "right": [-1]}
    assert of_each_eye(recording, "pupil") == {"left": [3], "right": [4]}


def test_eyes_and_marks_follow_samples_that_are_cut_or_changed(write):
    recording = replace(read(write(TWO_EYES))[0], blinks=((0.004, 0.008),))
    recording = pickle.loads(pickle.dumps(recording))
    samples = recording.samples
    cut = replace(recording, samples=samples[1:].reset_index(drop=True))
    assert (of_each_eye(cut, "x")["left"], cut.blinks) == ([-1, 502], recording.blinks)
    corrected = replace(recording, samples=samples.assign(x=samples["x"] + 9))
    assert (corrected.each_eye, corrected.blinks) == ({}, recording.blinks)
    assert replace(recording, samples=samples.assign(time=samples["time"] + 0.004)).blinks is None
    assert len(recording.each_eye) == 2
    samples.loc[0, "x"] = 0
    assert not recording.each_eye


@pytest.mark.parametrize(
    "text",
    [
        "START|0 |LEFT\n0|5.0|6.0|7.0\nSBLINK L 10\n10|.|.|0.0\n20|.|.|0.0\nEBLINK L 10|20|20\n"
        "30|5.0|6.0|7.0\n40|.|.|0.0\n",
        "RecordingTime [ms]|Category Binocular|Point of Regard Binocular X [px]|"
        "Point of Regard Binocular Y [px]\n"
        "0|-|5|6\n10|Blink|5|6\n20|-|0|0\n30|Saccade|5|6\n40|-|0|0\n",
        "TIME,BPOGX,BPOGY,BPOGV,BKID\n0,.5,.5,1,0\n.01,.5,.5,0,7\n.02,.5,.5,0,7\n.03,.5,.5,1,0\n",
        "timestamp [ns],gaze x [px],gaze y [px],blink id\n0,5,6,\n1e7,5,6,1\n2e7,5,6,1\n3e7,5,6,\n",
    ],
)
def test_the_vendors_blink_marks(write, text):
    np.testing.assert_allclose(read(write(text))[0].blinks, [(0.01, 0.03)])
    assert read(write(TWO_EYES))[0].blinks is None


def test_a_surface_is_read_from_its_bottom_left_with_the_blinks_of_its_export(write):
    write("id,start_timestamp,end_timestamp\n1,5.005,5.015\n", "blinks.csv")
    rows = "".join(f"5,{5 + n / 100},0.5,1,True,1\n" for n in range(3))
    header = "world_timestamp,gaze_timestamp,x_norm,y_norm,on_surf,confidence\n"
    (recording,) = read(write(header + rows, "surfaces/a.csv"), Screen(100, 100, 500, 500, 250))
    np.testing.assert_allclose(recording.degrees()[1], -45)
    np.testing.assert_allclose(recording.blinks, [(0.01, 0.02)])


def test_mapped_gaze_is_used_and_looking_away_is_no_blink(write):
    rows = pd.DataFrame({"Recording timestamp [ms]": 10 * np.arange(60), "Sensor": "Eye Tracker"})
    rows[["Gaze point X", "Gaze point Y"]] = 900.0, 500.0
    rows[["Mapped gaze data X [a]", "Mapped gaze data Y [a]"]] = 100.0, 200.0
    rows.iloc[10:20, 4:] = rows.iloc[40:50, 2:] = NAN
    (recording,) = read(write(rows.to_csv(index=False)))
    assert (recording.samples["x"].count(), recording.samples["x"].max()) == (40, 100)
    np.testing.assert_allclose(recording.blinks, [(0.4, 0.5)])
    names = {"x": "Mapped gaze data X [b]", "y": "Mapped gaze data Y [b]"}
    rows[list(names.values())] = 300, 400
    path = write(rows.to_csv(index=False) + "600,Gyroscope\n")
    with pytest.raises(InputError, match="several images"):
        read(path)
    assert read(path, columns=names)[0].samples["x"].tolist() == [300] * 60


def test_data_viewer_sessions_are_people(write):
    header = "RECORDING_SESSION_LABEL|TRIAL_INDEX|RIGHT_GAZE_X|RIGHT_GAZE_Y|TIMESTAMP\n"
    rows = "MSG|1|500|400|0\nMSG|1|.|.|2\nMSG|2|500|400|4\nb|1|500|400|6\n"
    found = [(r.person, len(r.samples)) for r in read(write(header + rows))]
    assert found == [("MSG", 2), ("MSG", 1), ("b", 1)]


def test_millimetres_that_repeat_the_pixels_are_no_screen(write):
    header = "## Calibration Area:|1280|960\n## Stimulus Dimension [mm]:|1280|960\n"
    header += "## Head Distance [mm]:|1450\nTime|Type|B POR X [px]|B POR Y [px]\n"
    (recording,) = read(write(header + "0|SMP|5|6\n"))
    assert (recording.screen, recording.resolution) == (None, (1280, 960))


def test_bids_sidecars_with_no_entities_and_eyes_described_differently(write):
    about = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "timestamp": {"Units": "ms"}}
    write(json.dumps(about), "physio.json")
    for side, x in ("left", 900), ("right", 920):
        name = f"sub-01/sub-01_recording-{side}_physio"
        described = {"RecordedEye": side, "x_coordinate": {"Units": "pixel", "Description": side}}
        write(json.dumps(described), f"{name}.json")
        path = write(f"0|{x}|500\n0|{x + 1}|500\n", f"{name}.tsv.gz")
    (recording,) = read(path)
    assert recording.samples["x"].tolist() == [910, 911]
    assert of_each_eye(recording, "x") == {"left": [900, 901], "right": [920, 921]}


STRETCH = np.arange(200) / 100


@pytest.mark.parametrize(
    ("times", "parts"),
    [
        ([*STRETCH, *STRETCH], [(500, 200), (700, 200)]),
        ([*STRETCH[:50], *STRETCH[:50]], [(500, 50), (550, 50)]),
        ([*STRETCH + 3600, *STRETCH + 2], [(500, 200), (700, 200)]),
        ([*STRETCH, *STRETCH + 5 * 86400], [(500, 200), (700, 200)]),
        ([*STRETCH, *STRETCH + 30], [(500, 400)]),
        ([*STRETCH[:4], *STRETCH + 9000], [(504, 200)]),
        ([*STRETCH + 500, 0, *STRETCH + 502], [(500, 400)]),
        ([*STRETCH, *STRETCH + 30][::-1], [(899, 400)]),
    ],
)
def test_a_clock_that_restarts_or_leaps_begins_a_recording(write, times, parts):
    recordings = read(write(timed(times)))
    assert [(r.samples["x"][0], len(r.samples)) for r in recordings] == parts
    assert len({r.name for r in recordings}) == len(parts)
    assert all(r.samples["time"].max() < 33 and not r.time_restarts for r in recordings)


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("valid", "WAHR", "FALSCH"),
        ("valid", "vrai", "faux"),
        ("is_valid", "Y", "N"),
        ("validity", "Valid", "Invalid"),
        ("validity", "0", "4"),
        ("validity", "1", "0"),
        ("confidence", "1.0001", "0.3"),
        ("confidence", "95", "30"),
    ],
)
def test_ways_to_say_that_a_sample_is_invalid(write, column, good, bad):
    (recording,) = read(write(f"time_ms,x,y,{column}\n0,500,400,{good}\n4,510,400,{bad}\n"))
    np.testing.assert_array_equal(recording.samples["x"], [500, NAN])


def test_minus_the_size_of_the_screen_is_a_code(write):
    rows = ["500,400"] * 20 + ["-1280,-1024", "-1280,-1024", "-3,-8", "-1280,-1024"]
    text = "time_ms,x,y\n" + "".join(f"{4 * n},{row}\n" for n, row in enumerate(rows))
    np.testing.assert_array_equal(read(write(text))[0].samples["x"][20:], [NAN, NAN, -3, NAN])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_name_far_down_a_file_is_decoded(write, encoding, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 100)
    text = "person,time_ms,x,y\n" + "a,0,500,400\n" * 20 + "Höhe,0,500,400\n"
    assert read(write(text, encoding=encoding))[1].person == "Höhe"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.one_of(st.none(), st.integers(10_000, 190_000)), min_size=1, max_size=30),
    st.sampled_from([",.", ";,", "\t.", "\t,", "|."]),
    st.sampled_from(["utf-8-sig", "cp1252", "utf-16"]),
    st.integers(1, 300),
)
def test_numbers_survive_any_dialect_and_block_size(tmp_path_factory, xs, marks, encoding, block):
    x, path = np.array(xs, float) / 100, tmp_path_factory.mktemp("table") / "a.csv"
    table = pd.DataFrame({"time_ms": 4 * np.arange(len(x)), "x": x, "y": 50, "person": "Zoë"})
    table.to_csv(path, sep=marks[0], decimal=marks[1], encoding=encoding, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK", block)
        (recording,) = read(path, columns={"gaze_unit": "px"})
    np.testing.assert_allclose(recording.samples["x"], x)
    assert recording.person == "Zoë"


def test_a_workbook_gives_the_one_worksheet_that_holds_gaze(tmp_path):
    times = pd.Timestamp("2025-01-06 10:00") + pd.to_timedelta([0, 17], "ms")
    gaze, path = pd.DataFrame({"time": times, "x": [500.5, 510], "y": 400}), tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["calm"]}).to_excel(book, sheet_name="about")
        gaze.to_excel(book, sheet_name="gaze", startrow=2, index=False)
    np.testing.assert_allclose(read(path)[0].samples[["time", "x"]], [[0, 500.5], [0.017, 510]])
    with pd.ExcelWriter(path, mode="a") as book:
        gaze.to_excel(book, sheet_name="more", index=False)
    with pytest.raises(InputError, match="'gaze', 'more'"):
        read(path)


def test_a_line_has_a_limit(write, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 10_000)
    with pytest.raises(InputError, match="a line of over 10,000 characters"):
        read(write(timed(np.arange(1000) / 100) + "\0" * 10_002))
