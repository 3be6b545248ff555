"""Every "Try it" of the numbered notebooks, made as a student makes it, in the quick profile.

Each runs a whole notebook, so pytest passes this file by unless it is named: `make try-it`. The
changed pages are left in build/try-it/.
"""

import re
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from papermill.exceptions import PapermillExecutionError

from aerogaze.evaluation import pick, select
from aerogaze.paths import cache_folder
from aerogaze.study.reproduce import refresh
from aerogaze.study.run.notebooks import execute

ROOT = Path(__file__).resolve().parents[2]
QUICK = {"PROFILE": "quick"}


class Report:
    """An executed notebook: its `answer`, all its `text`, and its `results`."""

    def __init__(self, folder, notebook):
        cells = nbformat.read(folder / notebook.name, 4).cells
        shown = [output.get("data", output) for cell in cells for output in cell.get("outputs", [])]
        kinds = ("text/markdown", "text/html", "text/plain", "text")
        self.parts = [next((data[kind] for kind in kinds if kind in data), "") for data in shown]
        self.text = "\n".join(self.parts)
        (self.answer,) = (part for part in self.parts if part.startswith("**Answer.**"))
        self.results = pd.read_csv(folder / "results" / f"{notebook.stem}.csv")

    def rows(self, **wanted):
        return select(self.results, **wanted)

    def get(self, **wanted):
        return pick(self.results, **wanted)


@pytest.fixture
def notebook(request, monkeypatch):
    monkeypatch.chdir(ROOT)
    return next(ROOT.glob(f"notebooks/{request.node.name.split('_')[1]}_*.ipynb"))


@pytest.fixture
def usual(notebook):
    """The notebook as it stands, which `make test` has often just run."""
    refresh(notebook, ROOT / "build" / "quick", QUICK)
    return Report(ROOT / "build" / "quick", notebook)


@pytest.fixture
def change(notebook, request):
    """Run the notebook with each piece of code replaced by its value."""

    def run(edits):
        copy = nbformat.read(notebook, 4)
        for old, new in edits.items():
            (cell,) = (c for c in copy.cells if c.cell_type == "code" and old in c.source)
            cell.source = cell.source.replace(old, new, 1)
        folder = ROOT / "build" / "try-it" / request.node.name
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "report").mkdir(parents=True)
        shutil.copytree(notebook.parent / "support", folder / "support")
        nbformat.write(copy, folder / notebook.name)
        execute(folder / notebook.name, folder / "report", QUICK, cache_folder())
        return Report(folder / "report", notebook)

    return run


def counts_in_01(report):
    """The detector's fixations and saccades, and the fixed threshold's saccades."""
    said = r"finds (\d+) fixations and (\d+) saccades, where the fixed threshold found (\d+)"
    return tuple(map(int, re.search(said, report.text).groups()))


def test_01_1_noise_defeats_a_fixed_threshold(usual, change):
    assert counts_in_01(usual) == (10, 8, 8)
    _, saccades, by_threshold = counts_in_01(change({"NOISE_PX = 2": "NOISE_PX = 10"}))
    assert saccades == 8
    assert by_threshold > 20


def test_01_2_a_long_blink_hides_a_fixation_and_is_not_bridged(usual, change):
    long = change({"BLINK_S = 0.2": "BLINK_S = 0.7"})
    assert "the pupil is bridged" in usual.text
    assert "the pupil is left empty" in long.text
    assert counts_in_01(long)[0] == 9
    assert re.search(r"<th>blink</th>\s*<td>\d</td>(\s*<td>1</td>){5}", long.text)  # from 60 Hz


def test_01_3_a_high_threshold_misses_small_saccades_first(usual, change):
    high, higher = (change({"PEAK_SPEED = 30": f"PEAK_SPEED = {speed}"}) for speed in (100, 200))
    assert counts_in_01(high) == counts_in_01(usual)
    assert counts_in_01(higher)[1] < counts_in_01(usual)[1]
    for kind in ("saccade", "fixation"):
        found = [report.get(metric=f"count_ratio_{kind}").value for report in (higher, high, usual)]
        assert found[0] < found[1] < found[2]
    assert "a threshold of 100°/s" in high.answer


def test_02_1_no_effect_leaves_chance_shifts(usual, change):
    null = change({"EFFECT = 2": "EFFECT = 0"})
    assert "applies 2 times the shifts" in usual.text
    assert "times the shifts" not in null.text
    assert "moves none of them" in null.answer
    closed = {"metric": "lapse_shift", "feature": "blink_total"}
    assert usual.get(**closed).value > 2 * abs(null.get(**closed).value)


def test_02_2_a_new_feature_joins_the_rest(change):
    feature = '{"pupil_sd": lambda samples, events: samples["pupil"].std()}'
    more = change({"extra = {}": f"extra = {feature}"})
    assert np.isfinite(more.get(metric="lapse_shift", feature="pupil_sd")).all()
    assert "what the 45 say" in more.answer
    assert "In a lapse `pupil_sd` shifts by" in more.text
    assert "The added features." in more.text


def test_02_2_a_constant_feature_is_named_and_left_out(change):
    constant = change({"extra = {}": 'extra = {"one": lambda samples, events: 1}'})
    assert "never vary: ['one']" in constant.text
    assert "what the 44 say" in constant.answer


@pytest.mark.parametrize(
    ("body", "said"),
    [("None", "must `return` one number"), ("samples['size']", "in <lambda>\nKeyError: 'size'")],
)
def test_02_2_a_mistake_in_a_feature_is_reported_in_a_few_lines(change, body, said):
    with pytest.raises(PapermillExecutionError) as failure:
        change({"extra = {}": f'extra = {{"mine": lambda samples, events: {body}}}'})
    shown = "\n".join(failure.value.traceback)
    assert said in shown
    assert len(shown.splitlines()) <= 5


LONG_LIFT = {"metric": "lift_three_areas", "source": "flights", "length": "6+", "seed": "all"}


def test_03_1_a_wider_gap_does_not_raise_the_lift(usual, change):
    wide = change({"MAX_GAP = 1": "MAX_GAP = 2", "MIN_SUPPORT = 0.05": "MIN_SUPPORT = 0.4"})
    assert wide.get(**LONG_LIFT).value < usual.get(**LONG_LIFT).value
    assert f"called lift, is {wide.get(**LONG_LIFT).value:.2f}" in wide.answer


def test_03_2_without_contrast_long_patterns_are_chance(usual, change):
    alike = change({"settings = cockpit.Perception()": "settings = cockpit.Perception(contrast=0)"})
    assert alike.get(**LONG_LIFT).low < 1 < usual.get(**LONG_LIFT).value
    assert "not clearly commoner" in alike.answer


def test_04_1_a_later_label_is_harder(usual, change):
    later = change({"HORIZON = 0": "HORIZON = 20"})
    assert "begins 20 s after the last window" in later.answer
    assert "begins in the last window" not in later.text
    gaze = {"model": "logistic_relative", "metric": "accuracy_over_seeds", "seed": "all"}
    assert later.get(**gaze).value < usual.get(**gaze).value
    assert f"{later.get(**gaze).value:.0%}" in later.answer
    assert "A warning lasts 15 s" in usual.text
    assert "A warning lasts 35 s" in later.text


def test_04_2_a_forest_joins_the_comparison(change):
    added = (
        "from sklearn.ensemble import RandomForestClassifier\n"
        'models["forest"] = RandomForestClassifier()\n'
    )
    report = change({"list(models)": added})
    assert report.get(model="forest", protocol="shuffled", metric="accuracy_fixed_epochs").low > 0.5
    assert report.get(model="forest", protocol="by_person", metric="accuracy").low > 0.5
    assert "CNN-LSTM less forest" in report.text


def test_04_3_random_heads_start_with_a_higher_loss(usual, change):
    def first_loss(report):
        curve = next(part for part in report.parts if "val_loss" in part)
        return float(re.search(r"<td>([\d.]+)</td>", curve)[1])

    random = change({', kernel_initializer="zeros"': ""})
    assert first_loss(usual) < np.log(2) < first_loss(random)
    assert random.answer == usual.answer


POOLED = {"metric": "accuracy", "truth": "true_state", "observations": "pooled", "model": "hsmm"}


def test_05_1_geometric_durations_make_the_hsmm_an_hmm(change):
    report = change({'FAMILY = "normal"': 'FAMILY = "geometric"'})
    assert report.get(against="hmm", **POOLED) == (0, 0, 0)
    assert "not clearly ahead of the HMM: +0.0 points" in report.answer


def test_05_1_gamma_durations_keep_the_lead(usual, change):
    report = change({'FAMILY = "normal"': 'FAMILY = "gamma"'})
    assert report.get(**POOLED) != usual.get(**POOLED)
    assert report.get(against="hmm", **POOLED).value > 0


def test_05_2_free_tables_become_the_headline(usual, change):
    report = change({'OBSERVATIONS = "pooled"': 'OBSERVATIONS = "areas"'})
    free = report.get(**POOLED | {"observations": "areas"}).value
    assert f"“Free tables” gets {free:.0%}" in report.answer
    assert free < usual.get(**POOLED).value
    assert "of the states are right." in usual.text
    assert "they are numbered, not named" in report.text
    assert "of the states are right." not in report.text


def test_06_1_boosting_joins_the_models_on_new_people(change):
    report = change({"list(models)": 'models["boosting"] = make_classifier("boosting")'})
    assert report.get(model="boosting", metric="auc_over_seeds", seed="all").low > 0.5
    assert "<th>Boosting</th>" in report.text
    assert "CNN less Boosting" in report.text


def test_06_2_one_window_changes_the_lapses_alone(usual, change):
    loading = "data = Sequences(*load_mind_wandering())"
    last = change({loading: loading + "\ndata = replace(data, values=data.values[:, -1:])"})
    score = {"model": "logistic", "metric": "accuracy_over_seeds", "seed": "all"}
    lapses, tasks = (score | {"dataset": name} for name in ("mind_wandering", "gear"))
    assert last.get(**lapses) != usual.get(**lapses)
    assert last.get(**tasks) == usual.get(**tasks)
    assert "25 to 20 s before" not in last.text


def test_07_1_short_glances_change_the_lift_of_alternations(usual, change):
    short = change({"SHORTEST = 0.2": "SHORTEST = 0.1"})
    lift = LONG_LIFT | {"metric": "lift_two_areas", "source": "real"}
    assert short.get(**lift) != usual.get(**lift)
    assert f"a lift of {short.get(**lift).value:.2f}" in short.answer


def test_07_2_geometric_durations_gain_nothing_over_the_hmm(usual, change):
    report = change({'quick=["lognormal"]': 'quick=["geometric"]'})
    pooled = {"model": "hsmm", "observations": "pooled", "seed": "all"}
    assert report.get(against="hmm", **pooled) == (0, 0, 0)
    assert usual.get(against="hmm", **pooled).value != 0
    assert report.get(against="second_order", **pooled).value != 0


def gains_in_08(report):
    return report.results.loc[report.results["metric"].str.endswith("gain_over_hmm"), "value"]


def test_08_1_geometric_durations_gain_nothing(change):
    report = change({'FAMILY = "lognormal"': 'FAMILY = "geometric"'})
    assert list(gains_in_08(report)) == [0] * 18
    assert "above zero for 0 of these 18 differences, and below for 0" in report.text


def test_08_1_gamma_durations_change_the_gains(usual, change):
    report = change({'FAMILY = "lognormal"': 'FAMILY = "gamma"'})
    assert 0 < (gains_in_08(report) - gains_in_08(usual)).abs().max() < 0.1


def test_08_2_a_slow_tracker_blurs_saccades(change):
    report = change({"(100, 60)": "(100, 60, 30)"})
    assert "Detector at 30 Hz" in report.text
    row = {"dataset": "lund_img", "coder": "RA", "metric": "kappa_saccade_blinks_aside"}
    assert report.get(model="detector_30hz", **row).high < report.get(model="detector", **row).low


def test_09_1_shuffled_folds_score_on_random_events(usual, change):
    def score(report):
        return float(re.search(r"on random events: ([\d.]+)", report.text)[1])

    shuffled = {
        "import GroupKFold": "import KFold",
        "groups=person, cv=GroupKFold(5)": "cv=KFold(5, shuffle=True, random_state=0)",
    }
    assert score(usual) < 0.6 < 0.75 < score(change(shuffled))


def test_09_2_commoner_events_still_leak(usual, change):
    common = change({"EVENT_EVERY_S = 70": "EVENT_EVERY_S = 30"})
    gain = {"dataset": "gear_null", "label_rule": "anywhere", "against": "by_person", "seed": "all"}
    assert common.get(**gain) != usual.get(**gain)
    assert common.get(**gain).low > 0.1
