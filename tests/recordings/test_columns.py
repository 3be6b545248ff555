"""A column means the same in every table, and the advice of each error works when followed."""

import json
from datetime import time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerogaze.recordings import InputError, read, read_fixations
from aerogaze.study import own
from aerogaze.study.own.loading.sheets import read_sheet

FIXATIONS = "person,onset,duration,area\n" + "".join(
    f"P1,{n},0.5,{'AB'[n % 2]}\n" for n in range(9)
)
SCREEN = "width_px = 1000, height_px = 800, width_mm = 500, height_mm = 400, distance_mm = 600"


def study_of(folder, gaze=FIXATIONS, columns=None, **sheets):
    (folder / "gaze.csv").write_text(gaze, "utf-8")
    pairs = ", ".join(f"{role} = {json.dumps(name)}" for role, name in (columns or {}).items())
    lines = ["format = 1", f"screen = {{ {SCREEN} }}", "[[recordings]]", 'file = "gaze.csv"']
    lines += [f"columns = {{ {pairs} }}", "[sheets]"]
    for kind, sheet in sheets.items():
        if isinstance(sheet, str):
            (folder / f"{kind}.csv").write_text(sheet, "utf-8")
        else:
            sheet.save(folder / f"{kind}.xlsx")
        lines.append(f'{kind} = "{kind}.{"csv" if isinstance(sheet, str) else "xlsx"}"')
    (folder / "study.toml").write_text("\n".join(lines), "utf-8")
    return own.load_study(folder / "study.toml")


def rows(header, row, count=100):
    return "\n".join([header, *map(row, range(count)), ""])


LAYOUTS = {
    "plain": ("time_ms,x,y", "{ms},{x},400"),
    "tobii_pro_lab": ("Recording timestamp [ms],Gaze point X,Gaze point Y", "{ms},{x},400"),
    "gazepoint": ("TIME,BPOGX,BPOGY,BPOGV", "{s},0.{x},0.5,1"),
    "plain_fixations": ("onset_ms,duration_ms,area", "{ms},20,A"),
    "data_viewer_fixations": ("CURRENT_FIX_START,CURRENT_FIX_DURATION", "{ms},20"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("renamed", [False, True])
def test_labels_mean_the_same_in_every_layout(tmp_path, layout, renamed):
    def row(n):
        person = "P01" if n < 100 else "p1"
        group = ["1", "1.0", "n/a", "1"][n % 4]
        labels = [person, 1 + n // 100, "up" if n % 100 < 50 else "Down", group, n >= 200]
        cells = LAYOUTS[layout][1].format(ms=20 * (n % 100), s=n % 100 / 50, x=500 + n % 3)
        return ",".join([cells, *map(str, labels)])

    roles = ["person", "trial", "phase", "group", "exclude"]
    names = ["Wer", "Lauf", "Abschnitt", "Gruppe", "Weg"] if renamed else roles
    gaze = rows(",".join([LAYOUTS[layout][0], *names]), row, 300)
    columns = dict(zip(roles, names, strict=True)) if renamed else {}
    sheet = "subject,trial,onset,correct,exclude\nP_1,2,1,no,no\n,1,1.5,yes,\n,1,,,yes\n,3,1,no,\n"
    data = own.measure(study_of(tmp_path, gaze, columns, probes=sheet))
    assert list(data.quality.index) == ["gaze.csv#1", "gaze.csv#2"]
    assert set(data.quality["format"]) == {layout}
    assert data.groups == {"p1": "1"}
    assert data.sheets["phases"][["onset", "value"]].to_numpy().tolist() == (
        [[0, "up"]] * 2 + [[1, "Down"]] * 2
    )
    assert data.sheets["probes"]["recording"].tolist() == ["gaze.csv#2", "gaze.csv#1"]
    assert data.accounting["rows"].tolist() == [200, 100, 2, 1, 1]


def test_excluded_samples_do_not_move_the_clock(tmp_path):
    gaze = rows("time_ms,x,y,keep", lambda n: f"{10 * n},500,400,{'no' if n < 30 else ''}")
    (recording,) = read(study_of(tmp_path, gaze).sources[0].path)
    assert recording.samples["time"].iloc[[0, -1]].tolist() == [0.3, 0.99]


def test_excluded_rows_excuse_their_own_person_in_a_sheet_and_no_typing_error(tmp_path):
    gaze = "person,onset,duration_s,area,exclude\nAnn,0,1,A,no\nBob,0,1,A,yes\n"
    sheet = "person,onset,phase\nAnn,0,up\nBob,0,up\n"
    assert len(own.measure(study_of(tmp_path, gaze, phases=sheet)).sheets["phases"]) == 1
    with pytest.raises(InputError, match="'Anne' fits no recording"):
        own.measure(study_of(tmp_path, gaze, phases=sheet.replace("Ann", "Anne")))


def test_a_blank_under_an_excluded_trial_is_no_other_trial(tmp_path):
    gaze = "person,trial,onset,duration_s,area,exclude\nAnn,1,0,1,A,no\nAnn,2,0,1,A,yes\n"
    sheet = "person,trial,onset,phase\nAnn,1,0,up\nAnn,2,0,down\nAnn,,0.5,left\n"
    phases = own.measure(study_of(tmp_path, gaze, phases=sheet)).sheets["phases"]
    assert phases["value"].tolist() == ["up"]


def test_a_trial_in_a_sheet_needs_no_trials_in_the_recording(tmp_path):
    sheet = "person,trial,onset,phase,exclude\nP1,1,0,up,\nP1,2,3,up,yes\nP1,3,6,down,\n"
    dwells = own.measure(study_of(tmp_path, phases=sheet)).dwells
    assert dwells["phase"].tolist() == ["up"] * 3 + ["no phase"] * 3 + ["down"] * 3


def test_rows_of_a_sheet_may_name_people_or_recordings_in_turn(tmp_path):
    gaze = "person,recording,onset,duration_s,area\nA,a,0,1,x\nB,b,0,1,x\nC,c,0,1,x\n"
    sheet = "person,recording,onset,phase\nA,,0,up\n,b,0,up\nC,,0,up\n"
    phases = own.measure(study_of(tmp_path, gaze, phases=sheet)).sheets["phases"]
    assert phases["recording"].tolist() == ["gaze.csv#A/a", "gaze.csv#B/b", "gaze.csv#C/c"]


@pytest.mark.parametrize("name", ["type", "category", "event"])
@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        (["fixed-wing", "helicopter"], 10),
        (["fixation cross", "stimulus"], 10),
        (["Fixation", "SACCADE"], 5),
    ],
)
def test_only_a_row_that_names_another_eye_movement_is_left_out(tmp_path, name, cells, kept):
    gaze = rows(f"onset,duration,area,{name}", lambda n: f"{n},0.5,A,{cells[n % 2]}", 10)
    assert len(own.measure(study_of(tmp_path, gaze)).events) == kept


def test_areas_merge_only_in_their_typography_and_letter_case(tmp_path):
    names = ["CS+", "CS-", "CS–", "Outside", "", "1.11", "11.1", "n/a", "cs+", "OUTSIDE"]
    gaze = rows("onset,duration,area", lambda n: f"{n},0.5,{names[n]}", len(names))
    data = own.measure(study_of(tmp_path, gaze))
    expected = ["CS+", "CS-", "Outside", "outside", "1.11", "11.1", "outside", "CS+", "Outside"]
    assert data.dwells["area"].tolist() == expected


def test_the_sheet_of_people_excludes_and_leaves_groups_blank(tmp_path):
    gaze = rows("person,onset,duration_s,area", lambda n: f"P{n},0,1,A", 5)
    sheet = "person,group,exclude\nP0,1,\nP1,1.0,no\nP2,n/a,no\nP3,-,\nP4,2,yes\n"
    data = own.measure(study_of(tmp_path, gaze, people=sheet))
    assert (data.groups, list(data.excluded)) == ({"P0": "1", "P1": "1"}, ["gaze.csv#P4"])


def workbook(header, cells):
    book = openpyxl.Workbook()
    book.active.append(["person", header, "phase"])
    for value, shown in cells:
        book.active.append(["P1", value, "up"])
        book.active.cell(book.active.max_row, 2).number_format = shown
    return book


def onsets(folder, sheet):
    return read_sheet(study_of(folder, phases=sheet), "phases").rows["onset"].tolist()


# How Excel stores and saves seconds that were typed as mm:ss, or that are true times.
STORED = {
    "typed": lambda s: (timedelta(minutes=s), "h:mm" if s < 24 * 60 else "[h]:mm:ss"),
    "true": lambda s: (timedelta(seconds=s), "mm:ss"),
    "true and elapsed": lambda s: (timedelta(seconds=s), "[mm]:ss"),
    "typed, and shown within a day": lambda s: (timedelta(minutes=s), "h:mm"),
}
SAVED = {
    "as typed": lambda s: f"{s // 60:02}:{s % 60:02}",
    "by Excel": lambda s: f"{s // 60}:{s % 60:02}" + ("" if s < 24 * 60 else ":00"),
}


@given(
    st.lists(st.integers(0, 200).map(lambda n: 60 * n) | st.integers(0, 12_000), min_size=1),
    st.sampled_from([*STORED, *SAVED]),
)
def test_minutes_and_seconds_survive_a_spreadsheet(tmp_path_factory, seconds, how):
    if how in STORED:
        sheet = workbook("onset (mm:ss)", map(STORED[how], seconds))
    else:
        sheet = "person,onset (mm:ss),phase\n" + "".join(
            f"P1,{SAVED[how](s)},up\n" for s in seconds
        )
    assert onsets(tmp_path_factory.mktemp("sheet"), sheet) == seconds


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("onset (mm:ss)", ["00:01:30", "00:02:00", "01:10:00"], [90, 120, 4200]),
        ("onset (mm:ss)", ["00:30:00", "02:00:00"], [30, 120]),
        ("onset (mm:ss)", ["0", "59:30", "1:10:00"], [0, 3570, 4200]),
        ("onset (hh:mm)", ["00:02", "01:30"], [120, 5400]),
        ("onset", ["7", "0 days 00:02:00", "90:30.5"], [7, 120, 5430.5]),
        ("onset (min)", ["1.5", "0:02:00"], [90, 120]),
    ],
)
def test_a_column_of_times_has_one_rule(tmp_path, header, cells, expected):
    sheet = f"person,{header},phase\n" + "".join(f"P1,{cell},up\n" for cell in cells)
    assert onsets(tmp_path, sheet) == expected
    gaze = f"{header},duration,area\n" + "".join(f"{cell},0.5,A\n" for cell in cells)
    (found,) = read_fixations(study_of(tmp_path, gaze).sources[0].path)
    assert found.looks["onset"].tolist() == expected


def test_a_hidden_worksheet_is_no_table(tmp_path):
    book = workbook("onset", [(time(0, 0, 5), "h:mm:ss")])
    old = book.copy_worksheet(book.active)
    old["B2"], old.sheet_state = 99, "hidden"
    assert onsets(tmp_path, book) == [5]


def trials(name):
    header = f"onset,duration,area,{name}"
    return rows(header, lambda n: f"{n % 5 / 50},0.02,A,{n // 5}", 10)


def in_ms(onset, duration, step):
    return rows(f"{onset},{duration},area", lambda n: f"{step * n},250,A", 20)


def samples(header, extra="", step=10):
    return rows(header, lambda n: f"{step * n},{500 + n % 3},400{extra}", max(100, int(200 / step)))


def centred(x):
    return rows("time_ms,x,y", lambda n: f"{10 * n},{x + n % 3 / 100},4")


def kinds(name, *cells):
    return rows(f"onset,duration,area,{name}", lambda n: f"{n},0.5,A,{cells[n % 2]}", 10)


def phases(header, cells):
    return {"phases": f"person,phase,{header}\nP1,up,{cells}\n"}


# What goes wrong, the advice, and each way of following it.
ADVICE = [
    ({"gaze": trials("Lauf")}, "call the column that says so trial", {"gaze": trials("trial")}),
    ({"gaze": trials("Lauf")}, 'give trial = "ITS NAME"', {"columns": {"trial": "Lauf"}}),
    ({"gaze": in_ms("onset", "dur", 300)}, 'time_unit = "ms"', {"columns": {"time_unit": "ms"}}),
    ({"gaze": in_ms("onset", "dur", 0.3)}, "in _ms", {"gaze": in_ms("onset", "dur_ms", 0.3)}),
    ({"gaze": kinds("kind", "jet", "glider")}, 'kind = ""', {"columns": {"kind": ""}}),
    ({"gaze": kinds("type", "Fixation", "cue")}, 'kind = ""', {"columns": {"kind": ""}}),
    (
        {"gaze": kinds("type", "Fixation", "cue")},
        "rename the column kind",
        {"gaze": kinds("kind", "Fixation", "cue")},
    ),
    ({"gaze": kinds("exclude", "no", "late")}, 'exclude = ""', {"columns": {"exclude": ""}}),
    ({"gaze": kinds("keep", "yes", "")}, "Write no", {"gaze": kinds("keep", "yes", "no")}),
    ({"gaze": kinds("valid", "no", "cue")}, "it note", {"gaze": kinds("note", "no", "cue")}),
    (
        {"gaze": kinds("group", "a", "b")},
        "rename the column phase",
        {"gaze": kinds("phase", "a", "b")},
    ),
    ({"gaze": kinds("AOI", "a", "b")}, "Rename all but one", {"gaze": kinds("old", "a", "b")}),
    ({"gaze": kinds("size", 3, 4), "columns": {"pupil": "size"}}, "Take it out", {"columns": {}}),
    ({"gaze": kinds("valid", "no", "yes")}, 'valid = ""', {"columns": {"valid": ""}}),
    ({"gaze": kinds("valid", "no", "yes")}, 'valid = "valid"', {"columns": {"valid": "valid"}}),
    (
        {"gaze": "onset,end,dur,area\n0,2,0.5,A\n"},
        "one note",
        {"gaze": "onset,note,dur,area\n0,2,0.5,A\n"},
    ),
    ({"gaze": "onset,duration,area\n0,2,A\n"}, 'or "s"', {"columns": {"time_unit": "s"}}),
    (
        {"gaze": "onset,duration,x,y\n0,0.2,-90,5\n"},
        "Give origin",
        {"columns": {"origin": "centre-up"}},
    ),
    (
        {"gaze": samples("Zeit,Blick X,Blick Y")},
        'time = "Zeit", x = "Blick X", y = "Blick Y"',
        {"columns": {"time": "Zeit", "x": "Blick X", "y": "Blick Y"}},
    ),
    ({"gaze": samples("time,x,y", step=0.2)}, "give time_unit", {"columns": {"time_unit": "ms"}}),
    ({"gaze": centred(5)}, "Give gaze_unit", {"columns": {"gaze_unit": "deg"}}),
    ({"gaze": centred(-300)}, "Give origin", {"columns": {"origin": "centre-up"}}),
    ({"gaze": samples("time,x,y,sensor", ",cam")}, 'sensor = ""', {"columns": {"sensor": ""}}),
    (
        {"gaze": samples("time,x,y,confidence", ",5")},
        'confidence = ""',
        {"columns": {"confidence": ""}},
    ),
    (
        {"gaze": samples("time_ms,x,y,duration_ms", ",250", 300)},
        'onset = "time"',
        {"columns": {"onset": "time_ms"}},
    ),
    (
        {
            "gaze": samples("Recording timestamp,Gaze point X,Gaze point Y,ok", ",1"),
            "columns": {"valid": "ok"},
        },
        "name time, x and y too",
        {
            "columns": {"valid": "ok", "time": "Recording timestamp"}
            | {"x": "Gaze point X", "y": "Gaze point Y"}
        },
    ),
    (phases("onset", "00:05"), r"name in \(mm:ss\)", phases("onset (mm:ss)", "00:05")),
    (phases("onset", "00:05"), "hours:minutes:seconds", phases("onset", "0:00:05")),
    (phases("onset (mm:ss)", "0:05:00"), "as minutes:seconds", phases("onset (mm:ss)", "0:05")),
    (phases("onset (mm:ss)", "5"), "Write it as 01:30", phases("onset (mm:ss)", "00:05")),
    (phases("onset_ms", "1.250"), "Write 1250 or 1.2500", phases("onset_ms", "1250")),
    (phases("onset_ms", "1.250"), "Write 1250 or 1.2500", phases("onset_ms", "1.2500")),
    (phases("onset,end at", "1,3"), "Call it offset", phases("onset,offset", "1,3")),
    (
        {"phases": "person,onset,phase,skip\nP1,0,up,x\nP1,3,up,\n"},
        "Rename it include or exclude",
        {"phases": "person,onset,phase,exclude\nP1,0,up,x\nP1,3,up,\n"},
    ),
    (
        {"forgetting": "person,onset,response\nP1,1,slow\n"},
        "rename the column note",
        {"forgetting": "person,onset,note\nP1,1,slow\n"},
    ),
    (
        {"gaze": trials("trial"), "phases": "file,onset,phase\ngaze,0,up\n"},
        "recording, such as 'gaze.csv#0'",
        {"phases": "recording,onset,phase\ngaze.csv#0,0,up\n"},
    ),
]


@pytest.mark.parametrize(("wrong", "advice", "followed"), ADVICE, ids=[case[1] for case in ADVICE])
def test_the_advice_of_an_error_works(tmp_path, wrong, advice, followed):
    with pytest.raises(InputError, match=advice):
        own.measure(study_of(tmp_path, **wrong))
    data = own.measure(study_of(tmp_path, **wrong | followed))
    assert len(data.events)
    assert not data.failures
