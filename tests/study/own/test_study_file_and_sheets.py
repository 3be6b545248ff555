"""A user's study file, sheets, saved models and report, and `aerogaze new`."""

import datetime
from dataclasses import replace

import matplotlib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib import font_manager
from PIL import Image

from aerogaze import gaze
from aerogaze.classifiers import make_classifier
from aerogaze.recordings import InputError
from aerogaze.report.theme import find_fonts
from aerogaze.study import own
from aerogaze.study.cli import main
from aerogaze.study.layout import study_files
from aerogaze.study.own.report.page import write_csv
from aerogaze.study.run import PROFILES, Run

STUDY = """format = 1
[screen]
width_px = 1000
height_px = 800
width_mm = 500
height_mm = 400
distance_mm = 600
[[recordings]]
file = "*.csv"
person = "{file}"
[areas]
"Höhe".rectangle = [100, 100, 400, 400]
"=1+1".polygon = [[600, 100], [900, 100], [750, 500]]
[sheets]
phases = "phases.csv"
"""
PHASES = "person,onset,phase\nZoë,0,climb\nZoë,2.5,cruise\n007,0,cruise\n"


@pytest.fixture
def folder(tmp_path):
    """Two people who look at each of two areas in turn, for a second each, for six seconds."""
    time = np.arange(600)
    noise = np.random.default_rng(0).normal(0, 0.5, (2, 600))
    table = pd.DataFrame({"time_ms": 10 * time, "x": 250 + 500 * (time // 100 % 2), "y": 250})
    for person in ("Zoë", "007"):
        (table + np.c_[0 * time, noise.T]).to_csv(tmp_path / f"{person}.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY, "utf-8")
    (tmp_path / "phases.csv").write_text(PHASES, "utf-8")
    return tmp_path


def measured(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_bytes(text.encode())
    return own.measure(own.load_study(folder / "study.toml"))


@pytest.mark.parametrize(
    "phases",
    [
        PHASES,
        "\ufeffFlüge;;\r\n\r\nPerson ;Start (s);PHASE\r\nZOË;0;climb\r\n;;\r\n"
        "Zoe\u0308;2,5;cruise\r\n007;0;Cruise",
        "leg\tonset_ms\tfile\ncruise\t0\t007.csv\ncruise\t2500\tZoë\nclimb\t0\tZoë\n",
    ],
)
def test_dwells_take_their_phase_however_the_sheet_was_saved(folder, phases):
    study = "\ufeff" + STUDY.replace("[screen]", "[Screen]").replace("\n", "\r\n")
    dwells = measured(folder, phases_csv=phases, study_toml=study).dwells
    assert dwells["area"][~dwells["continued"]].tolist() == ["Höhe", "=1+1"] * 6
    assert dwells["person"].tolist() == ["007"] * 6 + ["Zoë"] * 7
    assert dwells["phase"].tolist() == ["cruise"] * 6 + ["climb"] * 3 + ["cruise"] * 4
    assert dwells["duration"][8:10].tolist() == pytest.approx([0.5, 0.5], abs=0.02)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format: .*reads format 1"),
        ("width_mm", "widht_mm", "screen.widht_mm: no such key. Did you mean 'width_mm'"),
        ("distance_mm = 600", "", "screen.distance_mm: add it"),
        ("distance_mm = 600", "distance_mm = 60", "screen.distance_mm: .*in mm"),
        ("distance_mm = 600", 'distance_mm = "600"', "screen.distance_mm: .*a number"),
        ("distance_mm = 600", "distance_mm = 600,5", "line 7.*decimal needs a point"),
        ("[sheets]", '[sheets]\ntitle = "x"', "sheets.title: .*Move it above"),
        ("[[recordings]]", "[recordings]", "recordings: .*two pairs of brackets"),
        ("*.csv", "*.asc", r"recordings\[1\].file: nothing"),
        ("*.csv", "study_report/a.csv", "each run rewrites"),
        ("[areas]", '[[recordings]]\nfile = "007.csv"\n[areas]', "listed twice"),
        ("[areas]", 'columns = { zeit = "t" }\n[areas]', r"recordings\[1\].columns: .*zeit"),
        ("100, 400, 400]", "100, 400]", "areas.Höhe: give either"),
        ("phases.csv", "gone.csv", "sheets.phases: 'gone.csv' does not exist"),
        ("[sheets]", "[choices]\nstates = 1\n[sheets]", "choices.states: give whole"),
        ("[sheets]", '[choices]\npredict = "age"\n[sheets]', 'choices.predict: give "phase"'),
        ("[sheets]", "[choices]\nwindow = 5000\n[sheets]", "choices.window: give seconds"),
        ("[sheets]", '[choices]\nexclude = "Zoe"\n[sheets]', "exclude: .*Did you mean 'Zoë'"),
        ("[sheets]", '[markers]\nforgetting = "Miss"\n[sheets]', "No recording has the marker"),
        ("format = 1", 'format = 1\npicture = "phases.csv"', "picture: cannot identify"),
        ("phases =", "reports =", r"needs a \[tasks\]"),
        ("[sheets]", '[tasks]\nup = ["Hohe"]\n[sheets]', "tasks.up: .*Did you mean 'Höhe'"),
    ],
)
def test_a_mistake_in_the_study_file_names_the_key_and_the_fix(folder, old, new, message):
    with pytest.raises(InputError, match=message):
        measured(folder, study_toml=STUDY.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Zoë,2.5", "Zoe,2.5", "Line 3: 'Zoe' fits no recording. Did you mean 'Zoë'"),
        ("Zoë,0", ",0", "Line 2: An unnamed row fits 2"),
        ("2.5", "0:02", "Line 3 has '0:02'"),
        ("2.5", "2025-01-06 10:00:00", "Line 3 has '2025"),
        ("2.5", "", "Line 3 has '' for onset"),
        (",0,", ",9000,", "after its recording's end"),
        ("onset", "when", "needs the columns"),
    ],
)
def test_a_mistake_in_a_sheet_names_its_line(folder, old, new, message):
    with pytest.raises(InputError, match=f"phases.csv: .*{message}"):
        measured(folder, phases_csv=PHASES.replace(old, new))


@pytest.mark.parametrize("saved", ["cp1252", "utf-16", "clock times", "workbook"])
def test_a_sheet_reads_the_same_in_any_encoding_or_as_a_workbook(folder, saved):
    expected, study = measured(folder).sheets["phases"], STUDY
    if saved == "workbook":
        onsets = [0, datetime.time(0, 0, 2, 500_000), datetime.timedelta(0)]
        book = openpyxl.Workbook()
        for row in [
            ("person", "onset", "phase"),
            *zip(["Zoë", "Zoë", "007"], onsets, ["climb", "cruise", "cruise"], strict=True),
        ]:
            book.active.append(row)
        book.save(folder / "phases.xlsx")
        (folder / "phases.csv").unlink()
        study = STUDY.replace("phases.csv", "phases.xlsx")
    elif saved == "clock times":
        text = PHASES.replace("onset", "onset_ms").replace("2.5", "00:00:02.5")
        (folder / "phases.csv").write_text(text, "utf-8")
    else:
        (folder / "phases.csv").write_text(PHASES, saved)
    (folder / "study.toml").write_text(study, saved if saved[-1].isdigit() else "utf-8")
    pd.testing.assert_frame_equal(measured(folder).sheets["phases"], expected, check_dtype=False)


@pytest.mark.parametrize(
    "sheet",
    [
        "person,onset,duration,label\n7,1.5,3,low",
        "person,onset,offset,from,to,label\n7,1.5,4.5,EDDF,EDDM,low",
        "person,from,Stop,label\n7,1.5,4.5,low",
        "person,onset (min),until (min),label\n7,0.025,0.075,low",
        "person,start (mm:ss),end (mm:ss),label\n7,00:01.5,0:04.5,low",
    ],
)
def test_a_span_may_end_in_any_usual_way(folder, sheet):
    data = measured(folder, study_toml=STUDY + 'perception = "labels.csv"', labels_csv=sheet)
    assert data.sheets["perception"][["onset", "offset"]].to_numpy().tolist() == [[1.5, 4.5]]


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("onset,forgot\n7,1,yes\n,2,no", [1]),
        ("onset,answer\n7,1,Correct\n7,2,wrong", [2]),
        ("onset,answer,correct\n7,1,270,0\n7,2,right,1", [1]),
        ("onset,weather\n7,1,fog\n7,2,rain", [1, 2]),
        ("onset,label\n7,1,1\n7,2,0", "'label' may say which rows count"),
        ("onset,answer\n7,1,yes\n7,2,no", "Line 2 has 'yes' for answer.*unclear"),
        ("onset,correct\n7,1,yes\n7,2,", "Line 3.*unclear"),
        ('onset_ms\n7,"1,250"', "thousands"),
    ],
)
def test_a_column_is_used_refused_or_listed(folder, sheet, expected):
    files = {"study_toml": STUDY + 'forgetting = "slips.csv"', "slips_csv": f"person,{sheet}"}
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            measured(folder, **files)
        return
    data = measured(folder, **files)
    assert data.sheets["forgetting"]["onset"].tolist() == expected
    assert ("weather" in sheet) == ("weather" in str(data.notes)) == ("probes" not in data.sheets)


@pytest.mark.parametrize(
    ("inside", "given", "people", "individuals", "unnamed"),
    [
        (("P01", "p1"), "", 1, 1, 0),
        (("P01", "P01"), "{file}", 2, 1, 0),
        (("P01", "P02"), "{file}", 2, 2, 0),
        (("Participant1", "Participant1"), "{file}", 2, 2, 0),
        (("Participant1", "Participant1"), "", 2, 2, 2),
    ],
)
def test_who_is_one_person(folder, inside, given, people, individuals, unnamed):
    for file, name in zip(("Zoë.csv", "007.csv"), inside, strict=True):
        pd.read_csv(folder / file).assign(participant=name).to_csv(folder / file, index=False)
    phases = PHASES.replace("person", "file")
    data = measured(folder, study_toml=STUDY.replace("{file}", given), phases_csv=phases)
    assert data.quality["name"].nunique() == people
    assert own.people_table(data)["person"].nunique() == individuals
    assert len(data.unnamed) == unnamed


@pytest.mark.parametrize("choice", ['exclude = ["7"]', "least_tracked = 0.8"])
def test_an_excluded_recording_is_in_no_table(folder, choice):
    table = pd.read_csv(folder / "007.csv")
    table.assign(x=table["x"].where(table.index < 300)).to_csv(folder / "007.csv", index=False)
    data = measured(folder, study_toml=f"{STUDY}[choices]\n{choice}")
    assert list(data.excluded) == ["007.csv"]
    for rows in (data.quality.reset_index(), data.events, data.dwells, data.sheets["phases"]):
        assert set(rows["recording"]) == {"Zoë.csv"}


def test_the_study_screen_only_fills_what_a_file_lacks(folder):
    rows = "".join(f"{5_000_000 * n},{955 + n % 2},600,10\n" for n in range(400))
    neon = "timestamp [ns],gaze x [px],gaze y [px],azimuth [deg]\n" + rows
    data = measured(folder, neon_csv=neon)
    assert [data.screens[name].width_px for name in ("neon.csv", "007.csv")] == [1600, 1000]
    assert "own geometry" in " ".join(data.notes["neon.csv"])
    own_screen = "screen = { width_px = 1500, height_px = 1200, width_deg = 90, height_deg = 70 }"
    data = measured(folder, study_toml=STUDY.replace("[areas]", f"{own_screen}\n[areas]"))
    assert data.screens["neon.csv"].width_px == 1500


def test_perception_labels_cover_a_span_or_the_nearest_dwell(folder):
    data = measured(
        folder,
        study_toml=STUDY + 'perception = "labels.csv"',
        labels_csv="person,onset,offset,label\n007,0,2,High\n007,4.5,,low\n",
    )
    assert data.dwells["label"].fillna("").tolist() == ["high", "high", "", "", "low"] + [""] * 8


def test_unusable_files_are_named_and_the_rest_go_on(folder):
    data = measured(
        folder,
        empty_csv="",
        lost_csv="time_ms,x,y\n0,0,0\n10,0,0\n",
        prices_csv="item,price\ntea,2\n",
        phases_csv=PHASES + "lost,0,climb\n",
    )
    assert list(data.quality.index) == ["007.csv", "Zoë.csv"]
    assert "empty" in data.failures["empty.csv"]
    assert "lost" in data.failures["lost.csv"]
    assert "need a time" in data.failures["prices.csv"]


def test_too_little_data_is_said_plainly(folder):
    run = Run(PROFILES["quick"], 0, folder / "cache")
    study = STUDY + 'forgetting = "slips.csv"'
    data = measured(folder, study_toml=study, slips_csv="person,onset\n007,3\nZoë,none\n")
    for analysis, reason in [
        (lambda: own.forgetting_sequences(data), "too few people"),
        (lambda: own.fit_states(run, data), "13 dwells"),
        (lambda: own.distinctive_patterns(data, 0), "half of"),
        (lambda: own.compare_recognisers(run, data), "no sheet"),
    ]:
        with pytest.raises(own.Skip, match=reason):
            analysis()


def test_saved_models_answer_as_the_trained_ones_did(tmp_path, folder):
    run, saved = Run(PROFILES["quick"], 0, tmp_path / "cache"), own.SavedModels(tmp_path / "models")
    data = own.measure(own.load_study(study_files() / "example" / "study.toml"))
    sequences = own.forgetting_sequences(data)
    classifier = own.train_on_all(run, sequences, make_classifier("logistic"))
    recogniser = own.fit_states(run, data)
    saved.save_classifier("logistic", classifier, data)
    saved.save_states(recogniser, data)

    expected = classifier.predict_proba(sequences.values)[:, 1]
    events = sequences.index.query("label").merge(data.sheets["forgetting"], on="recording")
    ahead = (events["onset"] - events["end"]).between(0, 4)
    assert ahead.groupby([events["recording"], events["end"]]).any().all()
    np.testing.assert_allclose(saved.predict_forgetting("logistic", data)["probability"], expected)
    assert saved.decode_states(data)["state"].equals(recogniser.decode(data.dwells))
    assert "6 simulated people" in saved.provenance("logistic")
    assert not saved.cautions("logistic", data)
    data.quality.iloc[0, data.quality.columns.get_loc("precision_deg")] = 2
    (caution,) = saved.cautions("logistic", data)
    assert "cadet1.csv.gz is unlike its training data (noise" in caution
    with pytest.raises(own.Skip, match="trained with the areas"):
        saved.decode_states(measured(folder))
    data = replace(data, unnamed=frozenset(data.quality.index))
    with pytest.raises(own.Skip, match="cannot be counted or held out"):
        own.forgetting_sequences(data)


def test_figures_use_an_installed_font_that_has_a_name(monkeypatch):
    other = font_manager.findfont("STIXGeneral")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [other])
    with matplotlib.rc_context({"font.family": ["DejaVu Sans"]}):
        assert find_fonts(["Zoë", "𝒜", "高"]) == "高"
        assert matplotlib.rcParams["font.family"] == ["DejaVu Sans", "STIXGeneral"]


def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path):
    names = ["=1+1", " @x", "a;-2", "Zoë"]
    write_csv(pd.DataFrame({"+name": names, "x": -1.5}), tmp_path / "t.csv")
    back = pd.read_csv(tmp_path / "t.csv")
    assert back["'+name"].tolist() == ["'=1+1", "' @x", "a;'-2", "Zoë"]
    assert (back["x"] == -1.5).all()


def test_the_report_goes_beside_the_study_and_names_stay_text(folder, monkeypatch, capsys):
    monkeypatch.setenv("AEROGAZE_CACHE", str(folder / "cache"))
    monkeypatch.setenv("AEROGAZE_STUDY", str(folder / "study.toml"))
    study = 'picture = "panel.png"\n' + STUDY.replace("=1+1", "<script>$x$高度计")
    (folder / "study.toml").write_text(study, "utf-8")
    Image.new("RGB", (50, 40), "red").save(folder / "panel.png")
    (folder / "[a](b).csv").write_text("")
    assert main(["run-study", "--profile", "quick"]) == 0, capsys.readouterr().err
    page = (folder / "study_report" / "report.html").read_text("utf-8")
    assert "2 of 3 recordings were analysed" in page
    assert "Skipped the comparison of forgetting models" in page
    assert "&lt;script&gt;" in page
    assert "Left out of every analysis:</strong> [a](b)" in page
    accounting = pd.read_csv(folder / "study_report/tables/accounting.csv")
    assert accounting.groupby("source")["rows"].sum().tolist() == [600, 600, 0, 3]
    assert "<script" not in page
    order = ["<h1>study</h1>", ">Results", ">Methods", ">Data quality"]
    assert sorted(order, key=page.index) == order
    assert "Try it" not in page
    assert "This page needs" not in page
    assert 'href="b"' not in page
    assert "Glyph" not in page + capsys.readouterr().err
    assert "at least 200 ms" in (folder / "study_report/methods.txt").read_text("utf-8")
    assert (folder / "study_report/figures/your_recordings_gaze.pdf").is_file()
    features = pd.read_csv(folder / "study_report" / "tables" / "features.csv")
    assert set(gaze.FEATURES) <= set(features)


def test_new_lays_out_a_whole_study_and_never_overwrites(tmp_path, capsys):
    assert main(["new", str(tmp_path / "a")]) == 0
    for name in ("Makefile", "notebooks/your_recordings.ipynb", "lib/aerogaze/study/layout.py"):
        assert (tmp_path / "a" / name).read_bytes() == (study_files() / name).read_bytes()
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "README.md").write_text("mine")
    assert main(["new", str(tmp_path / "b")]) == 1
    assert "README.md exists" in capsys.readouterr().err
    assert [path.read_text() for path in (tmp_path / "b").iterdir()] == ["mine"]
