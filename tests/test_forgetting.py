"""The forgetting experiment's baselines, audit and controls."""

import numpy as np
import pandas as pd
import pytest

from aerogaze.classifiers import make_classifier
from aerogaze.datasets.gear import load_gear, recording_from
from aerogaze.evaluation import pick, select
from aerogaze.evaluation.folds import final_fold, overlaps
from aerogaze.gaze import FEATURES, label_windows, make_sequences, measure
from aerogaze.study import forgetting
from aerogaze.study.forgetting.auditing import _designed, shift_onsets
from aerogaze.study.radar import radar_windows, recut
from aerogaze.study.run import Profile, Run


class Here(Run):
    def map(self, function, jobs, label, local=False):
        return [function(*job) for job in jobs]


@pytest.fixture
def run(tmp_path):
    return Here(Profile("test", controllers=2, minutes=3), 1, tmp_path)


def noise_windows(people=6, count=300):
    person, start = np.divmod(np.arange(people * count), count)
    values = np.random.default_rng(0).normal(size=(start.size, len(FEATURES)))
    times = {"start": 4.0 * start, "end": 4.0 * start + 5, "ready": 4.0 * start + 6}
    whose = {"person": person.astype(str), "recording": person.astype(str)}
    return pd.DataFrame(values, columns=FEATURES).assign(**times, **whose, tracked=1.0)


@pytest.mark.parametrize(("horizon", "first_to_know"), [(0, 5), (20, 10)])
def test_a_miss_is_known_only_once_its_window_is_over(horizon, first_to_know):
    windows = noise_windows(2, 12).assign(label=np.arange(24) == 3)  # from 12 to 17 s
    known = forgetting.recent_misses(windows, horizon).gt(0).any(axis=1)
    assert np.flatnonzero(known).tolist() == list(range(first_to_know, 12))


@pytest.mark.parametrize(
    ("rule", "last_windows"),
    [("onset", [40]), ("touches", [40, 44]), ("anywhere", [40, 44, 48, 52, 56, 60, 64])],
)
def test_each_label_rule_on_an_event_from_42_to_47_s(rule, last_windows):
    index = _designed(noise_windows(1, 30), {"0": [42]}, rule, "overlapping", "undersampled").index
    assert (index.loc[index["label"], "start"] + 20).tolist() == last_windows


def test_disjoint_sequences_share_nothing_and_copies_even_the_classes():
    index = _designed(noise_windows(1, 90), {"0": [50]}, "onset", "disjoint", "oversampled").index
    assert index["label"].mean() == 0.5
    distinct = index.drop_duplicates("start")
    assert (distinct["start"].to_numpy()[1:] >= distinct["end"].to_numpy()[:-1]).all()


def test_the_audit_removes_a_real_signal_and_finds_the_leak(run):
    windows, rng = noise_windows(), np.random.default_rng(1)
    onsets = pd.DataFrame({"recording": list("012345") * 25, "onset": rng.uniform(0, 1200, 150)})
    for name, own in windows.groupby("recording"):
        times = onsets.loc[onsets["recording"] == name, "onset"]
        windows.loc[own.index, "pupil_mean"] += 9 * label_windows(own, times)
    assert sum(map(len, shift_onsets(windows, onsets, 0).values())) == 150
    found = forgetting.audit(run, windows, onsets)
    assert len(found) == 30
    assert select(found, protocol="by_person")["value"].between(0.42, 0.58).all()
    usual = {"model": "nearest_neighbour", "label_rule": "anywhere", "balancing": "undersampled"}
    leaky, apart = (
        pick(found, protocol="shuffled", overlap=overlap, **usual).value
        for overlap in ("overlapping", "disjoint")
    )
    assert leaky > 0.8
    assert apart < 0.6


def test_an_audit_of_too_little_has_no_rows(run):
    onsets = pd.DataFrame({"recording": ["0"], "onset": [np.nan]})
    assert forgetting.audit(run, noise_windows(1, 40), onsets).empty
    assert forgetting.audit(run, noise_windows(2, 3), onsets).empty


@pytest.mark.parametrize("people", [1, 2, 10])
def test_a_kept_model_is_stopped_on_gaze_that_it_did_not_train_on(people):
    index = make_sequences(noise_windows(people)).index
    fold = final_fold(index, 0)
    assert 0.15 < fold.validation.size / len(index) <= 0.5
    assert not overlaps(index, index.index.isin(fold.train))[fold.validation].any()


def test_a_kept_network_gives_noise_its_base_rate(run):
    data = make_sequences(noise_windows().assign(label=np.arange(1800) % 11 == 0))
    kept = forgetting.train_on_all(run, data, make_classifier("cnn"))
    fresh = np.random.default_rng(5).normal(size=(500, 6, 44))
    assert kept.predict_proba(fresh)[:, 1].mean() == pytest.approx(1 / 11, abs=0.02)


@pytest.mark.parametrize("steps", [1, 3, 6, 12])
def test_another_cut_holds_the_same_gaze(run, steps):
    data = make_sequences(radar_windows(run))
    whole, cut = (recut(run, data, n, 2, run.seed).values for n in (1, steps))
    longest = FEATURES.index("fixation_max")
    assert cut.shape == (len(data.index), steps, 44)
    np.testing.assert_allclose(np.nanmax(cut[..., longest], axis=1), whole[:, 0, longest])
    if steps == 6:
        np.testing.assert_array_equal(cut, data.values)


def test_fresh_cohorts_are_different_people_even_with_the_same_names():
    rows = pd.DataFrame({"person": "a", "label": [True, False] * 2, "seed": [1, 1, 2, 2]})
    rows = rows.assign(model="m", protocol="by_person", score=[0.9, 0.1, 0.1, 0.9], probability=0.5)
    fresh, same = (
        select(forgetting.seed_table(rows, same_people=flag), metric="accuracy")
        for flag in (False, True)
    )
    assert fresh.set_index("seed")["value"].to_dict() == {"all": 0.5, "1": 1, "2": 0}
    assert pick(fresh, seed="all").low < 0.5
    assert np.isnan(pick(same, seed="all").low)


def test_gear_directions_become_degrees_even_behind_the_wearer():
    turn, tilt = np.radians([170, 190, 0]), np.radians(30)
    directions = {"x": np.sin(turn) * np.cos(tilt), "y": 0.5, "z": np.cos(turn) * np.cos(tilt)}
    rows = pd.DataFrame(directions).add_prefix("gazeDirection_")
    rows = rows.assign(eyeDataTimestamp=[5000, 5033, 5066], gazeHasValue=[True, True, False])
    samples = recording_from(rows, "01_Search").samples[["time", "x", "y"]]
    np.testing.assert_allclose(samples, [[0, -10, -30], [0.033, 10, -30], [0.066, np.nan, np.nan]])


def test_the_whole_pipeline_tells_gears_tasks_apart(shared, run):
    windows = pd.concat(
        measure(r).windows().assign(person=r.person, recording=r.name, label="Search" in r.name)
        for r in load_gear()
    )
    models = {"logistic": make_classifier("logistic")}
    found = forgetting.cross_validate(run, make_sequences(windows), models).predictions
    assert pick(forgetting.score_table(found), metric="accuracy").value > 0.85
