"""Tables of fixations and the markers of exports, on files written to the vendors' layouts."""

import json

import numpy as np
import pandas as pd
import pytest

from aerogaze.recordings import InputError, read, read_fixations
from aerogaze.study.cli import main

T0 = 1_700_000_000 * 10**9
PRO_LAB = (
    "Recording timestamp [ms]|Participant name|Event|Eye movement type|Eye movement type index"
)
PRO_LAB += "|AOI hit [Cockpit - panel]|AOI hit [Cockpit - ASI]\n5000|Ann|Go||||\n"
PRO_LAB += "".join(
    f"{5000 + 100 * n}|Ann||{row}\n"
    for n, row in enumerate(
        ["Saccade|1|0|0"] + ["Fixation|1|1|1"] * 3 + ["Fixation|2|0|0"] * 4 + ["Fixation|3|1|0"] * 2
    )
)
# Each has the same three fixations: on the ASI, on nothing, and on the panel.
TABLES = {
    "plain": "person,onset,duration,area\nAnn,0.1,0.3,ASI\nAnn,0.4,0.4,\nAnn,0.8,0.2,panel\n",
    "typed": "Flug 1;;;;\nSubject;Type;Start (ms);End (ms);AOI\nAnn;Fixation;800;1000;panel\n"
    ";Saccade;790;800;\nANN;Fixation;100;400;ASI\n;Fixation;400,0;800;-\n",
    "pro_lab": PRO_LAB.replace("|", "\t"),
    "data_viewer": "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tCURRENT_FIX_START\tCURRENT_FIX_DURATION\t"
    "CURRENT_FIX_INTEREST_AREA_LABEL\nAnn\t1\t100\t300\tASI \nAnn\t1\t400\t400\t.\n"
    "Ann\t1\t800\t200\tpanel\n",
    "gazepoint": "MEDIA_ID,TIME(2026/01/05 10:00:00),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,BPOGX,"
    "BPOGY,BPOGV,AOI,\n0,.4,.5,.5,.1,.3,1,1,.5,.5,1,ASI,\n0,.8,.1,.1,.4,.4,2,1,.1,.1,1,,\n"
    "0,1,.6,.6,.8,.2,3,1,.6,.6,1,panel,\n",
    "neon": "section id,recording id,fixation id,start timestamp [ns],end timestamp [ns]\n"
    + "".join(
        f"s,r,{n},{T0 + a * 10**8},{T0 + b * 10**8}\n"
        for n, (a, b) in enumerate([(1, 4), (4, 8), (8, 10)], 1)
    ),
}
BESIDE = {
    "aoi_fixations.csv": "aoi label,recording id,fixation id\npanel,r,1\nASI,r,1\npanel,r,3\n",
    "events.csv": f"recording id,timestamp [ns],name,type\nr,{T0},recording.begin,recording\n",
    "sections.csv": "section id,recording id,wearer name\ns,r,Ann\n",
}


def saved(folder, text, **beside):
    for name, content in {"file.csv": text, **beside}.items():
        (folder / name).write_text(content, "utf-8")
    return folder / "file.csv"


@pytest.mark.parametrize("layout", TABLES)
def test_every_layout_gives_the_same_fixations(tmp_path, layout, capsys):
    path = saved(tmp_path, TABLES[layout], **BESIDE)
    (found,) = read_fixations(path)
    assert found.looks["area"].tolist() == ["ASI", "", "panel"]
    expected = [[0.1, 0.4, 0.3], [0.4, 0.8, 0.4], [0.8, 1, 0.2]]
    np.testing.assert_allclose(found.looks[["onset", "offset", "duration"]], expected, atol=1e-6)
    assert found.person == ("" if layout == "gazepoint" else "Ann")
    with pytest.raises(InputError, match=r"each fixation.*study file"):
        read(path)
    assert main(["inspect", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["areas"] == ["ASI", "panel"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,300,A\n350,250,B\n", "time_unit"),
        ("0,0.3,A\n0.01,0.3,A\n", "Lines 2 and 3 overlap"),
        ("0,0.3,A\n0.4,,B\n", "Line 3.*a duration"),
        ("0,-0.3,A\n", "Line 2.*zero or more"),
    ],
)
def test_impossible_fixations_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_fixations(saved(tmp_path, f"onset,duration,area\n{rows}"))


def samples(row, start, step):
    return "".join(row.format(start + step * n) + "\n" for n in range(30))


EXPORTS = {
    "pro_lab": "Recording timestamp [ms]|Recording name|Event|Event value|"
    "Gaze point X|Gaze point Y\n"
    + samples("{}|other|||5|6", 7000, 10)
    + samples("{}|ours|||5|6", 7000, 10)
    + "7100|ours|Probe|3||\n",
    "restarted": "Recording timestamp [ms]|Event|Event value|Gaze point X|Gaze point Y\n"
    + samples("{}|||5|6", 7000, 10)
    + samples("{}|||5|6", 7000, 10)
    + "7100|Probe|3||\n",
    "iview": "Time|Type|Trial|L POR X [px]|L POR Y [px]\n"
    + samples("{}|SMP|1|5|6", 10**6, 10**4)
    + "7100000|MSG|2|# Message: Probe 3\n"
    + samples("{}|SMP|2|5|6", 7 * 10**6, 10**4),
    "begaze": "RecordingTime [ms]|Category Group|Point of Regard Left X [px]|"
    "Point of Regard Left Y [px]|Annotation Name\n7100|Annotation|-|-|Probe 3\n"
    + samples("{}|Eye|5|6|-", 7000, 10),
    "eyelink": "** CONVERTED FROM a.edf\nSTART|1000|LEFT\n"
    + samples("{}|5.0|6.0|900.0|...", 1000, 10)
    + "END|1300\nMSG|6990 TRIALID 2\nSTART|7000|LEFT\nMSG|7100 Probe 3\n"
    + samples("{}|5.0|6.0|900.0|...", 7000, 10),
    "core": "gaze_timestamp|confidence|norm_pos_x|norm_pos_y\n" + samples("{}|1|.5|.6", 7, 0.01),
    "neon": "recording id|timestamp [ns]|gaze x [px]|gaze y [px]\n"
    + samples("r|{}|5|6", 7 * 10**9, 10**7),
}


@pytest.mark.parametrize("layout", EXPORTS)
def test_a_marker_goes_to_its_own_recording_and_is_listed(tmp_path, layout, capsys):
    beside = {
        "annotations.csv": "index,timestamp,label,duration\n1,7.1,Probe 3,0\n",
        "events.csv": "recording id,timestamp [ns],name,type\nr,7100000000,Probe 3,recording\n",
    }
    path = saved(tmp_path, EXPORTS[layout].replace("|", "\t"), **beside)
    *others, ours = read(path)
    assert ours.messages[-1] == (pytest.approx(0.1), "Probe 3")
    assert not any(other.messages for other in others)
    main(["inspect", str(path)])
    shown = capsys.readouterr().out
    assert "marker 'Probe 3' at 0.100 s" in shown
    assert "7.000 s on the file's clock" in shown


@pytest.mark.parametrize("retyped", ["Ann–Marie O’Neil", "Ann-Marie\xa0O'Neil", "ann-marie o'neil"])
def test_a_name_retyped_in_one_row_is_still_one_person(tmp_path, retyped):
    name, path = "Ann-Marie O'Neil", tmp_path / "looks.csv"
    rows = pd.DataFrame({"person": [retyped, name, name], "onset": [0, 1, 2], "duration": 0.5})
    rows.assign(area=["Air–speed", "Air-speed", "Air-speed"]).to_csv(path, index=False)
    (found,) = read_fixations(path)
    assert (found.person, found.looks["area"].tolist()) == (name, ["Air-speed"] * 3)
    rows[["person"]].assign(time_s=[0, 0.01, 0.02], x=500, y=300).to_csv(path, index=False)
    assert [(one.person, len(one.samples)) for one in read(path)] == [(name, 3)]


def test_a_row_of_units_under_a_pro_lab_header_names_nobody(tmp_path):
    header = "Recording timestamp [ms]\tParticipant name\tEye movement type\tAOI hit [Map – North]"
    rows = [f"{10 * n}\tP1\tFixation\t1" for n in range(20)]
    (tmp_path / "hits.tsv").write_text("\n".join([header, "ms\t\t\t", *rows, ""]), "utf-8")
    (found,) = read_fixations(tmp_path / "hits.tsv")
    assert (found.person, found.looks["area"].tolist()) == ("P1", ["North"])
