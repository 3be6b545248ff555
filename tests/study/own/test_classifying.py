"""The miner and the classifiers on trials of 10 s, from fixations and from raw gaze."""

import numpy as np
import pandas as pd
import pytest
from experiments import compared, experiment, findings, measured, paired_differences, trial
from sklearn.metrics import balanced_accuracy_score

from aerogaze.study import own
from aerogaze.study.own.analysing.patterns import stretches

RAW = """format = 1
[[recordings]]
file = "gaze.csv"
"""
PANEL = """[screen]
width_px = 1200
height_px = 800
width_mm = 450
height_mm = 300
distance_mm = 600
[areas]
""" + "".join(
    f"{a}.rectangle = [{300 * n}, 0, {300 * n + 300}, 800]\n" for n, a in enumerate("ABCD")
)


def samples_of(table, rate=50):
    """Simulated samples of a table's fixations."""
    rng, parts, time = np.random.default_rng(0), [], np.arange(0, 10, 1 / rate)
    for (person, number, phase), rows in table.groupby(["person", "trial", "phase"]):
        places = 300 * rows["area"].map("ABCD".index).to_numpy() + rng.uniform(80, 220, len(rows))
        x = places[(np.searchsorted(rows["onset"], time, "right") - 1).clip(0)]
        noise = rng.normal(0, 1.5, (2, time.size))
        columns = {"time_s": time, "x_px": x + noise[0], "y_px": 400 + noise[1]}
        parts.append(pd.DataFrame(columns).assign(person=person, trial=number, phase=phase))
    return pd.concat(parts).round(3)


def raw(folder, samples, more=PANEL):
    samples.to_csv(folder / "gaze.csv", index=False)
    (folder / "study.toml").write_text(RAW + more)
    return own.measure(own.load_study(folder / "study.toml"))


@pytest.mark.parametrize("source", ["fixations", "raw gaze"])
def test_the_miner_and_a_classifier_find_a_planted_scan(tmp_path, run, source):
    table = experiment(1, effect=True, people=16)
    data = measured(tmp_path, table) if source == "fixations" else raw(tmp_path, samples_of(table))
    assert stretches(data)["sequence"].nunique() == len(data.trials) == 160
    patterns = [name for name in findings(compared(data)) if name.startswith("pattern")]
    assert any(name.removeprefix("pattern ") in "A → B → C → " * 4 for name in patterns)
    predictions = own.classify(run, data, "phase")
    accuracy = own.balanced_accuracy(predictions)
    assert accuracy.low > 0.75
    assert accuracy.value == pytest.approx(
        balanced_accuracy_score(predictions["label"], predictions["predicted"])
    )
    assert predictions["trial"].tolist() == list(range(160))
    weights = own.coefficients(data, "phase").set_index(["label", "feature"])["coefficient"]
    assert weights["free", "share_D"] > 0


@pytest.mark.parametrize("target", ["phase", "group"])
def test_a_classifier_finds_nothing_in_null_data(tmp_path, run, target):
    table = experiment(1, people=18)
    data = measured(tmp_path, table.assign(group=table["person"].str[1:].astype(int) % 3))
    accuracy = own.balanced_accuracy(own.classify(run, data, target))
    assert accuracy.low < {"phase": 1 / 2, "group": 1 / 3}[target] < accuracy.high


def test_the_lengths_can_be_set(tmp_path, run):
    table = experiment(1, "drift")
    data = measured(tmp_path, table, "[choices]\nstretch = 4\nwindow = 3")
    assert stretches(data)["sequence"].nunique() == 2 * 120
    windows = own.classify(run, data, "phase")
    np.testing.assert_allclose(windows["offset"] - windows["onset"], 3)
    with pytest.raises(own.Skip, match="no trial has 60 s"):
        own.distinctive_patterns(measured(tmp_path, table, "[choices]\nstretch = 60"), 0)


def test_gaze_in_degrees_needs_no_screen(tmp_path):
    samples = samples_of(experiment(1, people=1))
    samples = samples.assign(x_deg=samples.pop("x_px") / 30 - 20, y_deg=samples.pop("y_px") / 30)
    data = raw(tmp_path, samples, "")
    fixations = data.events.query("kind == 'fixation'")
    assert fixations["y"].median() == pytest.approx(-400 / 30, abs=0.05)
    assert len(data.windows) == 2 * 10


def test_groups_at_different_rates_are_confounded_and_not_told_apart(tmp_path, run):
    table = experiment(1, people=4).assign(phase="all")
    fast = samples_of(table, 100).assign(group="fast")
    slow = fast[::2].assign(person=lambda rows: rows["person"] + "b", group="slow")
    data = raw(tmp_path, pd.concat([fast, slow]))
    tests = own.comparisons(data, own.people_table(data)).set_index("measure")
    assert tests["p"]["saccade_time_mean"] < 0.05
    assert tests["confounded"]["saccade_time_mean"] == "sampling rate"
    assert tests.index[tests["p_adjusted"] < 0.05].tolist() == []
    assert own.balanced_accuracy(own.classify(run, data, "group")).low < 0.5


def test_blinks_are_no_loss_and_short_trials_have_their_rate_and_pupil(tmp_path):
    samples = samples_of(experiment(1, people=4), 100).query("time_s < 4")
    is_tired = samples["phase"] == "drilled"
    samples["pupil_mm"] = 4 - 0.5 * is_tired
    shut = samples["time_s"].between(1, 1.3) | (is_tired & samples["time_s"].between(2.5, 2.8))
    samples.loc[shut, ["x_px", "y_px", "pupil_mm"]] = np.nan
    data = raw(tmp_path, samples)
    tests = own.comparisons(data, own.people_table(data)).set_index("measure")
    assert set(tests["confounded"]) == {""}
    found = tests["value"][["blink_rate", "pupil_mean"]].abs()
    assert found.tolist() == pytest.approx([15, 0.5], rel=0.05)


def test_dropouts_that_pass_for_blinks_are_tracking_loss(tmp_path):
    samples = samples_of(experiment(1, people=3), 100)
    second = samples["time_s"] % 1
    lost = (second.between(0.2, 0.22) | second.between(0.6, 0.75)) & (samples["phase"] == "free")
    data = raw(tmp_path, samples.assign(x_px=samples["x_px"].mask(lost)))
    tests = own.comparisons(data, own.people_table(data)).set_index("measure")
    assert tests["confounded"]["blink_rate"] == "tracking loss"


def test_a_perfect_score_of_few_people_keeps_an_interval():
    predictions = pd.DataFrame({"person": range(8), "label": [*"ab"] * 4, "predicted": [*"ab"] * 4})
    assert own.balanced_accuracy(predictions) == pytest.approx((1, 0.025 ** (1 / 8), 1))


def gaze_adds(predictions):
    each = dict(list(predictions.groupby("model")))
    return paired_differences(each["time_history_and_gaze"], each["time_and_history"])["auc"]


@pytest.mark.parametrize("planted", [True, False])
def test_gaze_adds_to_time_only_if_it_knows_more(tmp_path, run, planted):
    """Late answers are mostly wrong, and gaze drifts, so gaze alone predicts them either way."""
    rng, parts, sheet = np.random.default_rng(0), [], ["person,trial,onset,correct"]
    for person, number in np.ndindex(10, 24):
        wrong = rng.random() < 0.1 + number / 30
        rows = trial(rng, 10, np.zeros(5), wrong and planted, drift=number / 24)
        parts.append(rows.assign(person=person, trial=number))
        sheet.append(f"{person},{number},10,{'no' if wrong else 'yes'}")
    data = measured(tmp_path, pd.concat(parts), probes="\n".join(sheet))
    assert len(own.forgetting_sequences(data).index) == 240
    model, predictions = own.gaze_beyond_history(run, data)
    added = gaze_adds(predictions)
    assert model == "logistic"
    assert added.low > 0.05 if planted else added.low < 0


def test_no_fixation_after_a_probe_reaches_its_window(tmp_path):
    table = experiment(1, people=6)
    asked = table[["person", "trial"]].drop_duplicates().assign(onset=6, correct=[0, 1] * 30)
    late = table["onset"] + table["duration"] > 6
    changed = table.assign(area=table["area"].mask(late, "A"))
    first, second = (
        own.forgetting_sequences(measured(tmp_path, rows, probes=asked.to_csv(index=False)))
        for rows in (table, changed)
    )
    np.testing.assert_array_equal(first.values, second.values)


@pytest.mark.parametrize("scheduled", [True, False])
def test_wrong_answers_listed_alone_get_no_verdict(tmp_path, run, scheduled):
    rng, parts, sheet = np.random.default_rng(0), [], ["person,onset"]
    for person in range(6):
        gaps = rng.uniform(26, 34, 30) if scheduled else 10 + rng.exponential(20, 30)
        onsets = gaps.cumsum()
        parts.append(trial(rng, onsets[-1] + 5, np.zeros(5)).assign(person=person))
        sheet += [f"{person},{onset}" for onset in onsets[rng.random(30) < 0.4]]
    data = measured(tmp_path, pd.concat(parts), forgetting="\n".join(sheet))
    if scheduled:
        with pytest.raises(own.Skip, match="multiples of about"):
            own.gaze_beyond_history(run, data)
    else:
        assert gaze_adds(own.gaze_beyond_history(run, data)[1]).low < 0
