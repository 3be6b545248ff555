"""Every row that a user brings is used or counted under a reason, and so is every person."""

import gzip
import json
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aerogaze import gaze
from aerogaze.recordings import read, read_fixations
from aerogaze.recordings.log import NOT_A_SAMPLE
from aerogaze.report import Page
from aerogaze.study import own
from aerogaze.study.own.report.closing import left_out_people, much_unused
from aerogaze.study.own.report.page import Report

SCREEN = """format = 1
screen = { width_px = 1000, height_px = 800, width_mm = 500, height_mm = 400, distance_mm = 600 }
[[recordings]]
file = "gaze*"
"""


def measured(folder, more="", steps=None, **files):
    for name, lines in files.items():
        (folder / f"{name}.csv").write_text("\n".join([*lines, ""]), "utf-8")
    (folder / "study.toml").write_text(SCREEN + more, "utf-8")
    return own.measure(own.load_study(folder / "study.toml"), **steps or {})


def fates(data, source):
    return dict(data.accounting.query("source == @source")[["fate", "rows"]].to_numpy())


def samples(person, count=100):
    return ["person,time_ms,x,y", *(f"{person},{10 * n},{500 + n % 3},400" for n in range(count))]


# A row for each fate. None is the fate of a line that is no row of data.
SAMPLE_ROWS = {
    "used": "A,{ms},500,400,",
    "of an excluded recording": "B,{ms},500,400,",
    "could not be analysed": "C,{ms},,,",
    "marked as excluded": "A,{ms},500,400,yes",
    "no time": "A,,500,400,",
    "a comment or a total": "# calm",
    None: ",,,,",
}
FIXATION_ROWS = {
    "used": "D,{s},0.5,dial,fixation,",
    "of an excluded recording": "B,{s},0.5,dial,fixation,",
    "not a fixation": "D,{s},0.1,,saccade,",
    "marked as excluded": "D,{s},,dial,fixation,1",
    "a comment or a total": "Total,,9",
    None: "",
}
SHEET_ROWS = {
    "used": "D,0,yes,",
    "of an excluded recording": "E,0,yes,no",
    "marked as excluded": "D,0,,yes",
    "names no recording that was read": "Z,0,yes,",
    None: " ",
}


@settings(max_examples=20)
@given(
    *(st.lists(st.sampled_from(list(rows))) for rows in (SAMPLE_ROWS, FIXATION_ROWS, SHEET_ROWS))
)
def test_each_row_has_its_fate_and_they_add_up(tmp_path_factory, first, second, third):
    drawn = {
        "gaze1": ["used"] * 30 + ["of an excluded recording", "could not be analysed"] * 3 + first,
        "gaze2": ["used", "of an excluded recording", *second],
        "probes": ["used", *third],
    }
    layouts = {
        "gaze1": ("person,time_ms,x_px,y_px,exclude", SAMPLE_ROWS),
        "gaze2": ("person,onset,duration,area,type,exclude", FIXATION_ROWS),
        "probes": ("person,onset,correct,exclude", SHEET_ROWS),
    }
    files = {
        name: ["A title", header]
        + [rows[fate].format(ms=n, s=n) for n, fate in enumerate(drawn[name])]
        for name, (header, rows) in layouts.items()
    }
    more = '[sheets]\nprobes = "probes.csv"\n[choices]\nexclude = ["B", "E"]'
    files["gaze3"] = ["person,onset,duration,area", "E,0,0.5,dial"]
    data = measured(tmp_path_factory.mktemp("study"), more, **files)
    for name, expected in drawn.items():
        assert fates(data, f"{name}.csv") == Counter(filter(None, expected))
    assert len(data.sheets["probes"]) == drawn["probes"].count("used")
    assert (data.events["person"] == "D").sum() == drawn["gaze2"].count("used")


def test_the_rows_of_real_exports_add_up_to_their_lines(shared):
    expected = pd.read_csv(shared / "tracker_exports/expected.csv")
    for file, count in expected[["file", "samples"]].to_numpy():
        path = shared / "tracker_exports" / file
        lines = [line for line in path.read_bytes().splitlines() if line.strip()]
        header = 0 if file.startswith("eyelink") else 1 + sum(n[:2] == b"##" for n in lines)
        for reader in (read, read_fixations) if "pro_lab" in file else (read,):
            found = reader(path)
            used = sum(one.rows for one in found)
            assert used + found[0].log.left_out.total() == len(lines) - header, file
            assert used == count or reader is read_fixations


def test_an_eyelink_file_counts_stray_samples_and_a_cut_line(tmp_path):
    lines = ["START\t0 \tLEFT", *(f"{n}\t5.0\t6.0\t7.0\t..." for n in range(3)), "END\t3"]
    lines += ["4\t5.0\t6.0\t7.0\t...", "", "START\t9 \tLEFT", "9\t5.0\t6.0\t7.0\t...", "10\t5.0"]
    (tmp_path / "a.asc").write_text("\n".join(lines))
    first, second = read(tmp_path / "a.asc")
    assert (first.rows, second.rows) == (3, 1)
    assert first.log.left_out == {NOT_A_SAMPLE: 3, "after an END line": 1, "cut off": 1}


def test_any_failure_of_one_file_is_counted_and_the_rest_go_on(tmp_path):
    def clean(recording):
        return {"A": gaze.clean}[recording.person](recording)

    files = {"gaze1": samples("A"), "gaze2": samples("B"), "gaze3": ["item,price", "tea,2"]}
    data = measured(tmp_path, steps={"clean": clean}, **files)
    assert data.failures["gaze2.csv"] == "KeyError: 'B'"
    assert fates(data, "gaze2.csv") == {"used": 0, "could not be analysed": 100}
    assert fates(data, "gaze3.csv") == {"used": 0, "could not be analysed": 1}
    assert data.absent == {"B": "KeyError: 'B'"}


def test_both_files_of_a_bids_recording_give_its_events_once(tmp_path):
    about = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"]}
    (tmp_path / "physio.json").write_text(json.dumps(about | {"x_coordinate": {"Units": "px"}}))
    rows = "".join(f"{10 * n}\t{500 + n % 2}\t400\n" for n in range(100))
    for name in ("eye1_physio", "eye2_physio", "eye1_physioevents"):
        (tmp_path / f"gaze_recording-{name}.tsv.gz").write_bytes(gzip.compress(rows.encode()))
    data = measured(tmp_path)
    assert len(data.events) == 1
    (recording,) = read(tmp_path / "gaze_recording-eye1_physio.tsv.gz")
    assert any("physioevents" in note for note in recording.notes)


def test_a_recording_without_the_sheets_marker_loses_only_its_own_rows(tmp_path):
    fixations = ["person,onset,duration_s,area,marker", "A,0,1,x,", "A,2,1,y,Go", "B,0,9,x,"]
    legs = ["person,onset,phase", "A,0,up", "A,0.5,down", "A,5,late", "B,0,up"]
    more = '[sheets]\nphases = { file = "legs.csv", marker = "Go" }'
    data = measured(tmp_path, more, gaze=fixations, legs=legs)
    assert fates(data, "legs.csv") == {
        "used": 2,
        "its recording has no marker 'Go'": 1,
        "outside its recording": 1,
    }


@pytest.mark.parametrize(("saccades", "said"), [(1, False), (2, True)])
def test_over_a_tenth_unused_is_said(tmp_path, saccades, said):
    kinds = ["saccade"] * saccades + ["fixation"] * (10 - saccades)
    fixations = ["onset,duration_s,area,kind", *(f"{n},1,x,{kind}" for n, kind in enumerate(kinds))]
    expected = {"gaze.csv": "20% of its rows (not a fixation: 2)."} if said else {}
    assert much_unused(measured(tmp_path, gaze=fixations)) == expected


def test_whoever_drops_out_of_an_analysis_is_named_with_the_reason(tmp_path, run):
    fixations = ["person,onset,duration,area,phase,exclude", "Ann,0,1,x,up,", "Ann,1,1,y,down,"]
    fixations += ["Bo,0,1,x,up,", "Cy,0,0.1,x,up,", "Di,0,1,x,up,yes"]
    people = ["person,group", "Ann,a", "Bo,n/a", "Cy,b", "Ed,b"]
    data = measured(tmp_path, '[sheets]\npeople = "people.csv"', gaze=fixations, people=people)
    report = Report(Page("page", tmp_path / "out"), run, data)
    report.analysed["dwells", "no dwell"] = data.dwells
    assert left_out_people(report).to_numpy().tolist() == [
        ["every analysis", "Di", "Their file marks their rows as excluded."],
        ["dwells", "Cy", "They have no dwell."],
    ]
    assert fates(data, "people.csv") == {
        "used": 2,
        "names nobody who was recorded": 1,
        "no group": 1,
    }


def test_a_sheet_of_people_may_list_more_than_were_recorded(tmp_path):
    people = ["person,group,age", *(f"P{n},{'ab'[n % 2]},{20 + n}" for n in range(30))]
    data = measured(tmp_path, '[sheets]\npeople = "people.csv"', gaze=samples("P3"), people=people)
    assert data.groups == {"P3": "b"}
    assert data.covariates["age"].tolist() == [23]
    assert (data.absent, much_unused(data)) == ({}, {})
