"""The readers, on small files written here and on real exports."""

import gzip
import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerogaze.recordings import (
    InputError,
    Recording,
    SceneCamera,
    Screen,
    files,
    problems,
    read,
    summarise,
)
from aerogaze.study.cli import main

NAN = np.nan
SCREEN = Screen(1000, 800, 500, 400, 250)
PLAIN = "time_ms,x,y,pupil\n0,500.5,400,3.5\n4,1200.25,410,3.25\n8,,,\n12,520,420.75,3\n"
SAMPLES = [
    [0, 500.5, 400, 3.5],
    [0.004, 1200.25, 410, 3.25],
    [0.008, NAN, NAN, NAN],
    [0.012, 520, 420.75, 3],
]

# Each export holds the four samples above in its vendor's terms. "|" stands for a tab.
EXPORTS = {
    "smi_iview": """## [iView]
## Subject:|Zoë
## Calibration Area:|1000|800
## Stimulus Dimension [mm]:|500|400
## Head Distance [mm]:|250
Time|Type|Trial|L POR X [px]|L POR Y [px]|R POR X [px]|R POR Y [px]|L Mapped Diameter [mm]|R Mapped Diameter [mm]
7000000|SMP|1|490.50|390.00|510.50|410.00|3.00|4.00
7000100|MSG|1|# Message: "picture 1.bmp
7004000|SMP|1|0.00|0.00|1200.25|410.00|0.00|3.25
7008000|SMP|1|0.00|0.00|0.00|0.00|0.00|3.10
7012000|SMP|1|520.00|420.75|520.00|420.75|3.00|3.00
""",  # noqa: E501
    "smi_begaze": """RecordingTime [ms]|Category Binocular|Point of Regard Binocular X [px]|Point of Regard Binocular Y [px]|Pupil Diameter Left [mm]
0|User Event|-|-|-
100|Visual Intake|500.5|400|3.5
104|-|1200.25|410|3.25
108|Blink|700|700|2
112|Saccade|520|420.75|3
""",  # noqa: E501
    "smi_begaze remote": """RecordingTime [ms]|Category Group|Category Right|Point of Regard Right X [px]|Point of Regard Right Y [px]|Pupil Diameter Right [mm]
0|Information|Separator|-|-|-
100|Eye|Fixation|500.5|400|3.5
104|Eye|Fixation|1200.25|410|3.25
108|Eye|-|0.0|0.0|0
112|Eye|Saccade|520|420.75|3
""",  # noqa: E501
    "tobii_studio": """Data properties:

Recording date:|01.02.2011

Timestamp|PupilLeft|ValidityLeft|PupilRight|ValidityRight|GazePointX|GazePointY|Event|
18|3|0|4|0|500,5|400||
20|||||||KeyPress|
22|-1|4|3,25|1|1200,25|410||
26|-1|4|-1|4|0|0||
30|3|0|3|0|520|420,75||
""",
    "tobii_studio 3": """ParticipantName|RecordingTimestamp|StudioEvent|GazePointX (MCSpx)|GazePointX (ADCSpx)|GazePointY (ADCSpx)|PupilLeft|ValidityLeft|ValidityRight
P1|0|ImageStart||||||
P1|10||1|500.5|400|3.5|0|0
P1|14||1|1200.25|410|3.25|0|4
P1|18||||||4|4
P1|22||1|520|420.75|3|0|0
""",  # noqa: E501
    "tobii_pro_lab": """\ufeffRecording timestamp [μs]|Sensor|Gaze point X [MCS norm]|Gaze point X [DACS px]|Gaze point Y [DACS px]|Pupil diameter left [mm]
0|||||
1000|Eye Tracker|0,5|500,5|400|3,500
2000|Mouse||||
5000|Eye Tracker|0,5|1200,25|410|3,250
9000|Eye Tracker||||
13000|Eye Tracker|0,5|520|420,75|3,000
""",  # noqa: E501
    "tobii_pro_lab unitless": """Recording timestamp|Event|Gaze point X|Gaze point Y|Pupil diameter right
1000||500.5|400|3.5
1001|Key|||
5000||1200.25|410|3.25
9000||||
13000||520|420.75|3
""",  # noqa: E501
    "pygaze_tobii": """display resolution: 1000x800
TimeStamp|Event|ValidityLeft|ValidityRight|GazePointX|GazePointY|PupilSizeLeft|PupilValidityLeft
10||1|1|500.5|400|3.5|1
12|start_trial 1
14||1|0|1200.25|410|3.25|1
18||0|0|-1|-1|-1|0
22||1|1|520|420.75|3|1
""",
    "tobii_pro_lab glasses": """Recording timestamp [ms]|Sensor|Gaze point X [MCS px]|Gaze point Y [MCS px]|Pupil diameter left [mm]
0|Eye Tracker|500.5|400|3.5
1|Gyroscope
4|Eye Tracker|1200.25|410|3.25
8|Eye Tracker|||
12|Eye Tracker|520|420.75|3
""",  # noqa: E501
    "eyelink with -miss": """START|100 |LEFT|SAMPLES
100|  500.5|  400.0|    3.5|...
104| 1200.25|  410.0|    3.25|...
108|  777.0|  777.0|    0.0|...
112|  520.0|  420.75|    3.0|...
""",
    "eyelink": """** CONVERTED FROM a.edf
MSG|90 DISPLAY_COORDS = 0 0 999 799
   12  34  56  78
START|100 |LEFT|RIGHT|SAMPLES|EVENTS
100|  490.5|  390.0|    3.0|  510.5|  410.0|    4.0|.....
MSG|102 \ufeffHöhe prüfen
104|   .|   .|    0.0| 1200.25|  410.0|    3.25|.C...
108|   .|   .|    0.0|   .|   .|    0.0|.....
112|  520.0|  420.75|    3.0|  520.0|  420.75|    3.0|.....
END|999 |SAMPLES
""",
    "eyelink remote, samples only": """100|  500.5|  400.0|    3.5|... | 5010.0| 3320.0|  648.5 .............
104| 1200.25|  410.0|    3.25|... |   .|   .|   . M............
108|   .|   .|    0.0|...
112|  520.0|  420.75|    3.0|...
""",  # noqa: E501
    "gazepoint": """MEDIA_ID,TIME(2025/01/06 10:00:00.000),TIMETICK(f=10000000),BPOGX,BPOGY,BPOGV,LPMM,LPMMV,RPMM,RPMMV,
0,0.000,1,500.5,400,1,3,1,4,1,
0,0.004,2,1200.25,410,1,3.25,1,9,0,
0,0.008,3,1200.25,410,0,3.25,1,9,0,
0,0.012,4,520,420.75,1,3,1,3,1,
""",  # noqa: E501
    "plain": PLAIN,
    "plain, two eyes": """Timestamp (s);left_x;left_y;xR;yR;pupil_left;Pupil Right
5,000;490,5;390;510,5;410;3;4
5,004;0;0;1200,25;410;0;3,25
5,008;-1;-1;1e8;1e8;;
5,012;520;420,75;520;420,75;3;3
""",
}


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def reverse_columns(text):
    return "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines())


SAME = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "semicolons and decimal commas": semicolons,
    "tabs": lambda text: text.replace(",", "\t"),
    "titles": lambda text: 'sep=,\n"Flüge, März",,,\n\n# time, x and y follow\n' + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n  \n"),
    "capitals and spaces": lambda text: text.upper().replace(",", " , ").replace("_MS", " [ms]"),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "column order": reverse_columns,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "row of units": lambda text: text.replace("pupil\n", "pupil\nms,px,px,mm\n"),
    "words for loss": lambda text: text.replace("8,,,", "8,n/a,#DIV/0!,NaN"),
    "zeros for loss": lambda text: text.replace("8,,,", "8,0,0,0"),
    "a code for loss": lambda text: text.replace("8,,,", "8,-32768,400,"),
    "any code with no pupil": lambda text: text.replace("8,,,", "8,2000,2000,0"),
    "messages": lambda text: text.replace("\n8,", "\nMSG,5,trial 1,a,b\n6,MSG trial 2\n8,"),
    "a remark of two lines": lambda text: text.replace("l\n", "l,note\n").replace(
        "3.5", '3.5,"a\n"'
    ),
    "clock times": lambda text: re.sub(r"\n(\d+)", lambda n: f"\n00:01:30.{n[1]:0>3}", text),
    "times past midnight": lambda text: re.sub(
        r"\n([1-9]\d*)", lambda n: f"\n0:00:00.{int(n[1]) - 4:03}", text
    ).replace("\n0,", "\n23:59:59.996,"),
    "dates": lambda text: re.sub(r"\n(\d+)", lambda n: f"\n2025-01-06T10:00:00.{n[1]:0>3}Z", text),
    "cut off": lambda text: text + "16,53",
}
REFUSED = {
    "": "empty",
    "time_ms,x,y\n": "no rows",
    "name,age\nAda,36\n": r"\['name', 'age'\].*need a time",
    "Dear reader, this is a letter.\n": "need a time",
    "SR_RESEARCH_1000FILE\n\0\1\2": "edf2asc",
    "PK\3\4\0\0": "binary",
    PLAIN.replace("1200.25", '"1,200.25"'): "Line 3 has '1,200.25' for x",
    PLAIN.replace("1200.25", "1200,25"): "Line 3 has more cells",
    semicolons(PLAIN).replace("1200,25", "1.200"): "Line 3 has '1.200'.*thousands",
    "time_ms;x;y\n0;900;400\n4;1.200;400\n": "Line 3 has '1.200'.*thousands",
    PLAIN.replace("\n4,", "\n4 ms,"): "Line 3 has '4 ms'",
    PLAIN.replace("\n4,", '\n"4,'): "Line 3 opens a quotation mark",
    PLAIN.replace("\n4,", "\n01:30,"): "Line 3 has '01:30'.*hours:minutes:seconds",
    "time_ms,x,y,valid\n0,500,400,1\n4,500,400,kanske\n": "Line 3 has 'kanske' for valid",
    "time_ms,x,y,confidence\n0,500,400,5\n": "scale is not to 1 or to 100",
    "time_s,x,y\n" + "10:00:00,500,400\n" * 30 + "10:00:01,500,400\n" * 30: "rounded",
    "TIME,FPOGID,BPOGX,BPOGY,BPOGV\n1,1,.5,.5,1\n2,2,.5,.5,1\n3,3,.5,.5,1\n": "each fixation",
    "START|1 |LEFT\nSFIX L 1\n1|  5.0|  6.0|  7.0\n2|  5.0\n": "Line 4 is not a time",
    "time,x,gaze_x,y\n0,1,2,3\n": "could be x",
    "time,x,y\n0,500,400\n250,500,400\n": "time_unit",
    "time_s,x,y\n0,5,-4\n0.01,5,-4\n": "gaze_unit",
    "time_s,x,y\n0,-300,40\n0.01,-305,40\n": "origin",
    "time_ms,x,y\n" + "1.7E+12,500,400\n" * 30: "hardly advances",
    "** CONVERTED FROM a.edf\nSTART\t1 \tLEFT\tEVENTS\nSFIX L 1\n": "no gaze samples",
    "pupil_timestamp,eye_id,confidence,norm_pos_x,norm_pos_y\n1,0,1,.5,.5\n": "gaze_positions.csv",
}


@pytest.fixture
def write(tmp_path):
    def save(text, name="file.txt", encoding="utf-8"):
        data = text.replace("|", "\t").encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


def assert_samples(recordings, expected=SAMPLES):
    (recording,) = recordings
    np.testing.assert_allclose(recording.samples[["time", "x", "y", "pupil"]], expected, atol=1e-9)


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n"])
def test_each_export_gives_the_same_samples(write, kind, line_end):
    recordings = read(write(EXPORTS[kind].replace("\n", line_end)))
    assert recordings[0].format == kind.split()[0].strip(",")
    assert_samples(recordings)


@pytest.mark.parametrize("kind", EXPORTS)
def test_each_export_in_utf_16_and_in_small_blocks(write, kind, monkeypatch):
    path = write(EXPORTS[kind].lstrip("\ufeff"), encoding="utf-16")
    monkeypatch.setattr(files, "BLOCK", 7)
    assert_samples(read(path))


@pytest.mark.parametrize("kind", EXPORTS)
def test_a_file_cut_anywhere_gives_a_start_of_it_or_a_message(write, kind):
    text = EXPORTS[kind]
    for length in range(len(text) - 1, 0, -7):
        try:
            (recording,) = read(write(text[:length]))
        except InputError:
            continue
        # Only a row's very last cell can be cut unnoticed, and that is never a coordinate here.
        got = recording.samples[["x", "y"]]
        np.testing.assert_allclose(got, np.array(SAMPLES)[: len(got), 1:3])


@pytest.mark.parametrize("saved", SAME)
@pytest.mark.parametrize("block", [3, 10_000])
def test_a_table_reads_the_same_however_it_was_saved(write, saved, block, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", block)
    assert_samples(read(write(SAME[saved](PLAIN))))


def test_a_vendor_export_saved_again_by_a_spreadsheet(write):
    text = semicolons(EXPORTS["smi_begaze"].replace("|", ",")).upper()
    assert_samples(read(write("Übersicht;;;;\n" + text, encoding="cp1252")))


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_what_cannot_be_read_for_certain_names_the_cause(write, text):
    with pytest.raises(InputError, match=f"file.txt: .*{REFUSED[text]}"):
        read(write(text))


def test_files_that_cannot_be_opened_as_text(write, tmp_path):
    cut = write(PLAIN, "cut.csv.gz")
    cut.write_bytes(cut.read_bytes()[:-9])
    for path, cause in [
        (write("PK\3\4 and no more", "a.xlsx"), "workbook cannot be opened"),
        (write("\0\0\1", "a.idf"), "IDF Converter"),
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "folder"),
        (cut, "cut off"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(path)


def test_a_file_too_large_for_memory_is_refused_before_it_is_parsed(write, monkeypatch):
    monkeypatch.setattr(files, "BYTES_PER_ROW", 10**18)
    with pytest.raises(InputError, match="memory holds"):
        read(write("not even a table\n"))


def test_columns_names_other_columns_and_units(write):
    path = write(PLAIN.replace("time_ms,x,y,pupil", "Zeit,Blick X,x,Größe"))
    names = {"time": "zeit", "x": "Blick X", "y": "x", "pupil": "Größe", "time_unit": "ms"}
    assert_samples(read(path, columns=names))
    with pytest.raises(InputError, match="Blick Z"):
        read(path, columns=names | {"x": "Blick Z"})
    with pytest.raises(InputError, match="roles are time"):
        read(path, columns={"Zeit": "time"})


def test_what_a_file_states_about_itself(write):
    (iview,), (eyelink,) = read(write(EXPORTS["smi_iview"])), read(write(EXPORTS["eyelink"]))
    assert (iview.screen, iview.person) == (SCREEN, "Zoë")
    assert (eyelink.resolution, eyelink.pupil_unit) == ((1000, 800), "arbitrary")
    assert eyelink.messages[-1] == (0.002, "Höhe prüfen")


def test_separate_recordings_are_split(write):
    table = (
        "person,trial,time_ms,x,y\n007,1,0,500,400\n007,2,0,600,400\n,,4,610,400\nNA,1,0,700,4\n"
    )
    found = [(r.name, r.person, len(r.samples)) for r in read(write(table))]
    assert found == [
        ("file.txt#007/1", "007", 1),
        ("file.txt#007/2", "007", 2),
        ("file.txt#NA/1", "NA", 1),
    ]
    blocks = "START|1 |LEFT\n1|  5.0|  6.0|  7.0|...\nSTART|9 |RIGHT\n9|  8.0|  6.0|  7.0|...\n"
    assert [(r.eyes, r.samples["x"][0]) for r in read(write(blocks))] == [("left", 5), ("right", 8)]


def test_neon_joins_its_pupil_file_and_keeps_nanoseconds(write):
    start = 1736157600123456789
    gaze = "timestamp [ns],gaze x [px],gaze y [px],worn,blink id,azimuth [deg]\n"
    rows = ["800,600,1.0,,0", "955,600,255,,10", "800,600,1.0,1,0", "800,600,0.0,,0"]
    gaze += "".join(f"{start + n * 5_000_001},{row}\n" for n, row in enumerate(rows))
    sizes = "timestamp [ns],pupil diameter left [mm],pupil diameter right [mm]\n"
    write(f"{sizes}{start},3,4\n{start + 5_000_001},5,\n", "3d_eye_states.csv")
    (recording,) = read(write(gaze, "gaze.csv").parent)
    assert recording.samples["time"][1] == 0.005000001
    np.testing.assert_array_equal(recording.samples["pupil"], [3.5, 5, NAN, NAN])
    np.testing.assert_allclose(recording.degrees()[0], [0, 10, NAN, NAN], atol=0.1)


def test_pupil_core_averages_the_confident_eyes(write):
    write(
        "pupil_timestamp,eye_id,confidence,diameter,method,diameter_3d\n"
        "-1.001,0,1,40,2d c++,\n-1.001,0,1,40,pye3d,3\n-0.999,1,1,50,pye3d,4\n"
        "-0.95,0,0.1,9,pye3d,1\n-0.95,1,1,50,pye3d,5\n",
        "pupil_positions.csv",
    )
    gaze = (
        "gaze_timestamp,confidence,norm_pos_x,norm_pos_y\n-1,1,.5,1\n-.95,.6,.5,.5\n-.9,.5,.5,.5\n"
    )
    recordings = read(write(gaze), SceneCamera.from_field_of_view(800, 600, 80, 60))
    assert_samples(recordings, [[0, 0.5, 1, 3.5], [0.05, 0.5, 0.5, 5], [0.1, NAN, NAN, NAN]])
    np.testing.assert_allclose(recordings[0].degrees()[1], [-30, 0, NAN])


def test_bids_averages_the_eyes_and_inherits_sidecars(write):
    columns = ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"]
    units = {"timestamp": {"Units": "ms"}, "x_coordinate": {"Units": "pixel"}}
    write(json.dumps({"Columns": columns} | units), "task-fly_physio.json")
    shown = {"ScreenDistance": 0.25, "ScreenSize": [0.5, 0.4], "ScreenResolution": [1000, 800]}
    shown["ScreenOrigin"] = ["bottom", "left"]
    write(json.dumps({"StimulusPresentation": shown}), "sub-01_task-fly_events.json")
    name = "sub-01_task-fly_recording-eye{}_physio.tsv.gz"
    write("0|490.5|390|3\n4|n/a|n/a|0\n8|n/a|n/a|0\n12|520|420.75|3\n", name.format(1))
    path = write("0|510.5|410|4\n4|1200.25|410|3.25\n8|n/a|n/a|0\n", name.format(2))
    (recording,) = recordings = read(path)
    assert_samples(recordings)
    assert (recording.screen, recording.origin, recording.person) == (SCREEN, "bottom-left", "01")
    write("{", "task-fly_physio.json")
    with pytest.raises(InputError, match="sidecar"):
        read(path)


@pytest.mark.parametrize(
    ("unit", "origin", "x", "y"),
    [
        ("px", "top-left", 1000, 0),
        ("px", "bottom-left", 1000, 800),
        ("px", "centre-up", 500, 400),
        ("px", "centre-down", 500, -400),
        ("norm", "top-left", 1, 0),
        ("norm", "bottom-left", 1, 1),
        ("deg", "centre-up", 45, 38.66),
        ("deg", "centre-down", 45, -38.66),
    ],
)
def test_the_top_right_corner_in_every_unit_and_origin(unit, origin, x, y):
    samples = pd.DataFrame({"time": [0], "x": [x], "y": [y]})
    degrees = Recording(samples, SCREEN, gaze_unit=unit, origin=origin).degrees()
    np.testing.assert_allclose(np.ravel(degrees), [45, -38.66], atol=0.01)


@given(st.floats(-500, 2000), st.floats(-500, 2000))
def test_pixels_survive_the_trip_through_degrees(x, y):
    for screen in (SCREEN, SceneCamera.from_field_of_view(1600, 1200, 103, 77)):
        np.testing.assert_allclose(screen.to_pixels(*screen.to_degrees(x, y)), (x, y), atol=1e-6)


def test_geometry_is_never_guessed(write):
    with pytest.raises(InputError, match="size and distance"):
        read(write(PLAIN))[0].degrees()
    with pytest.raises(InputError, match="distance_mm"):
        Screen(1000, 800, 500, 400, 0)


def test_faults_in_time_are_measured_and_named(write):
    times = [0, 10, 30, 20, 30, 40, 3040, 3050]
    recordings = read(write("time_ms,x,y\n" + "".join(f"{t},500,400\n" for t in times)))
    assert summarise(recordings)["rate_hz"] == pytest.approx(6 / 0.05)
    said = " ".join(problems(recordings[0]))
    assert all(fault in said for fault in ("backward", "repeat", "Holes in time: 1, 3 s"))
    assert not recordings[0].time_restarts
    assert read(write("time_ms,x,y\n0,500,400\n5000,500,400\n0,500,400\n"))[0].time_restarts


def test_inspect_reports_total_loss_and_fails_without_a_traceback(write, capsys):
    path = str(write("time_ms,x,y\n0,0,0\n4,,\n"))
    assert main(["inspect", path]) == 0
    assert "All gaze is lost" in capsys.readouterr().out
    assert main(["inspect", path, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["lost_share"], found["median_x"], found["pupil_unit"]) == (1, None, None)
    assert main(["inspect", str(write(""))]) == 1
    assert "empty" in capsys.readouterr().err


@pytest.mark.parametrize("folder", ["tracker_exports", "awkward_inputs"])
def test_real_and_awkward_files_give_their_expected_rows(shared, folder, capsys):
    expected = pd.read_csv(shared / folder / "expected.csv", dtype=str, keep_default_na=False)
    for row in expected.set_index("file").loc[:, :"pupil_unit"].itertuples():
        assert main(["inspect", str(shared / folder / row.Index), "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        for name, text in list(row._asdict().items())[1:]:
            if "." in text:
                value = pytest.approx(float(text), abs=1.001 * 10 ** -len(text.split(".")[1]))
            else:
                value = int(text) if text.isdigit() else text or None
            assert found[name] == value, (row.Index, name)


def test_inspect_prints_any_name_in_a_windows_encoding(tmp_path):
    rows = ["person,time_ms,x,y", *(f"Łukasz,{10 * n},{500 + n},600" for n in range(40))]
    (tmp_path / "gaze.csv").write_text("\n".join([*rows, ""]), "utf-8")
    command = [sys.executable, "-m", "aerogaze.study.cli", "inspect", tmp_path / "gaze.csv"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"\\u0141ukasz" in said
