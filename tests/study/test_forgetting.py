"""The forgetting experiment's baselines, audit and controls."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from aerogaze.classifiers import Classifier, make_classifier
from aerogaze.datasets.gear import load_gear, recording_from
from aerogaze.evaluation import pick, select
from aerogaze.evaluation.folds import final_fold, overlaps
from aerogaze.gaze import FEATURES, Sequences, label_windows, make_sequences, measure
from aerogaze.study import forgetting
from aerogaze.study.forgetting.auditing import _sampled, shift_onsets
from aerogaze.study.forgetting.comparison import with_seed
from aerogaze.study.forgetting.history import outcome_history
from aerogaze.study.radar import forgetting_onsets, radar_windows
from aerogaze.study.run import Profile, Run
from support.radar_experiment import one_shuffled_fold, recut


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
    onsets = pd.DataFrame({"recording": ["0"], "onset": [42]})
    index = forgetting.label_sequences(noise_windows(1, 30), onsets, rule).index
    assert (index.loc[index["label"], "start"] + 20).tolist() == last_windows


def test_disjoint_sequences_share_nothing_and_copies_even_the_classes():
    onsets = pd.DataFrame({"recording": ["0"], "onset": [50]})
    data = forgetting.label_sequences(noise_windows(1, 90), onsets, "onset")
    index = _sampled(data, "disjoint", "oversampled").index
    assert index["label"].mean() == 0.5
    distinct = index.drop_duplicates("start")
    assert (distinct["start"].to_numpy()[1:] >= distinct["end"].to_numpy()[:-1]).all()


def test_the_audit_removes_a_real_signal_and_finds_the_leak(run):
    windows, rng = noise_windows(), np.random.default_rng(1)
    onsets = pd.DataFrame({"recording": list("012345") * 25, "onset": rng.uniform(0, 1200, 150)})
    for name, own in windows.groupby("recording"):
        times = onsets.loc[onsets["recording"] == name, "onset"]
        windows.loc[own.index, "pupil_mean"] += 9 * label_windows(own, times)
    assert len(shift_onsets(windows, onsets, 0)) == 150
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


def test_the_whole_pipeline_tells_gears_tasks_apart(public, run):
    windows = pd.concat(
        measure(r).windows().assign(person=r.person, recording=r.name, label="Search" in r.name)
        for r in public(load_gear)
    )
    models = {"logistic": make_classifier("logistic")}
    found = forgetting.cross_validate(run, make_sequences(windows), models).predictions
    assert pick(forgetting.score_table(found), metric="accuracy").value > 0.85


def test_a_seed_reaches_a_random_state_at_any_depth():
    forest = with_seed(Classifier(make_pipeline(RandomForestClassifier(random_state=0))), 7)
    assert (forest.seed, forest.estimator[0].random_state) == (7, 7)
    assert with_seed(make_classifier("boosting"), 7).estimator.random_state == 7
    assert with_seed(make_classifier("cnn"), 7).estimator.seed == 7


def test_a_model_gets_the_same_rows_and_answers_however_it_was_made(run):
    data = make_sequences(noise_windows(5, 40).assign(label=np.arange(200) % 4 == 0))
    models = {
        "bare": RandomForestClassifier(3),
        "unseeded": Classifier(RandomForestClassifier(3)),
        "other seed": Classifier(RandomForestClassifier(3, random_state=run.seed), seed=9),
    }
    once = forgetting.cross_validate(run, data, models).predictions
    repeated = forgetting.over_seeds(run, {run.seed: data}, models)
    scores = pd.concat([once, repeated])["score"].to_numpy().reshape(6, -1)
    assert (scores == scores[0]).all()


@pytest.mark.parametrize("model", [SVC(), RandomForestClassifier, "logistic"])
def test_a_model_without_probabilities_is_refused_plainly(run, model):
    data = make_sequences(noise_windows(5, 10).assign(label=True))
    with pytest.raises(TypeError, match="not a model that gives probabilities"):
        forgetting.over_seeds(run, {1: data}, {"mine": model})


@pytest.mark.filterwarnings("error:.*not caching")
def test_a_fit_is_cached(run):
    data = make_sequences(noise_windows(5, 10).assign(label=np.arange(50) % 2 == 0))
    forgetting.train_on_all(run, data, make_classifier("logistic"))
    assert any(run.cache.iterdir())


def test_as_published_trains_untuned_on_everybody_else_and_scores_the_folds_asked_for(run):
    data = make_sequences(noise_windows(10, 40).assign(label=np.arange(400) % 3 == 0))
    model = make_classifier("logistic", run.seed)
    found = forgetting.cross_validate(run, data, {"m": model}, scored_folds=1, as_published=True)
    test = data.index["person"].isin(found.predictions["person"])
    assert data.index["person"][test].nunique() == 2
    model.fit(data.values[~test], data.index["label"][~test].to_numpy())
    np.testing.assert_allclose(found.predictions["score"], model.balanced_proba(data.values[test]))


def test_shorter_lapses_cluster_the_forgetting_less(run):
    run = Here(Profile("test", controllers=4, minutes=20), 1, run.cache)

    def share_soon_after_another(lapse_s):
        onsets = forgetting_onsets(run, lapse_s=lapse_s)
        return (onsets.groupby("person")["onset"].diff() < 30).mean()

    assert share_soon_after_another(180) > share_soon_after_another(5) + 0.15


def test_history_worked_by_hand():
    index = pd.DataFrame({"recording": "r", "end": [0, 4, 8, 12], "label": [False, True] * 2})
    history = np.expm1(outcome_history(index, delay=0))
    np.testing.assert_allclose(history["positives_inf"], [0, 0, 1, 1])
    np.testing.assert_allclose(history["negatives_1"], [0, 1, 0.5, 1.25])
    np.testing.assert_allclose(history["since_positive"], [0, 4, 4, 8])
    late = np.expm1(outcome_history(index, delay=5))
    np.testing.assert_allclose(late["positives_inf"], [0, 0, 0, 1])


@given(st.lists(st.tuples(st.integers(0, 20), st.booleans()), min_size=1), st.integers(0, 6))
def test_no_label_reaches_a_row_before_it_is_known(rows, delay):
    index = pd.DataFrame(rows, columns=["end", "label"]).assign(recording="r")
    now = index["end"].iloc[0]
    unknown = (index["end"] >= now) | (index["end"] + delay > now)
    changed = index.assign(label=index["label"] ^ unknown)
    before, after = (outcome_history(table, delay).iloc[0] for table in (index, changed))
    pd.testing.assert_series_equal(before, after)
    assert np.expm1(before["positives_inf"]) == pytest.approx(index["label"][~unknown].sum())


def drifting_study(signal):
    """Lapses grow commoner with time. One feature is a clock, and one may hold a real signal."""
    rng = np.random.default_rng(0)
    person, trial = np.divmod(np.arange(30 * 40), 40)
    label = rng.random(trial.size) < expit((trial - 20) / 10 + rng.normal(size=30)[person])
    values = rng.normal(size=(trial.size, 1, 20))
    values[:, 0, 0] += trial / 5
    values[:, 0, 1] += signal * label
    index = pd.DataFrame({"person": person, "recording": person, "trial": trial, "label": label})
    return Sequences(values, index, tuple(map(str, range(20))))


@pytest.mark.parametrize(("signal", "least", "most"), [(0, -0.01, 0.01), (1, 0.04, 0.15)])
def test_gaze_adds_a_planted_signal_and_nothing_as_a_clock(run, signal, least, most):
    model = make_classifier("logistic")
    found = forgetting.gaze_beyond_history(run, drifting_study(signal), model, 0, "trial")
    table = forgetting.seed_table(found, [("time_history_and_gaze", "time_and_history")])
    assert pick(table, model="gaze", metric="auc", seed="all").low > 0.6
    assert least < pick(table, "time_and_history", metric="auc", seed="all").value < most


def gaze_scores(log_odds_ratio, seed=0):
    """Labels that follow time, and the gaze score by so much for each of its SDs."""
    rng = np.random.default_rng(seed)
    person, trial = np.divmod(np.arange(100 * 60), 60)
    clock = (trial - trial.mean()) / trial.std()
    gaze = 0.6 * clock + 0.8 * rng.normal(size=trial.size)
    label = rng.random(trial.size) < expit(clock + log_odds_ratio * gaze)
    index = pd.DataFrame({"person": person, "recording": person, "end": trial, "label": label})
    return index.assign(model="gaze", score=expit(gaze / 3), seed=seed)


@pytest.mark.parametrize("planted", [1, 2])
def test_the_odds_ratio_is_the_planted_one_with_time_held_fixed(planted):
    table = forgetting.gaze_odds_ratio(gaze_scores(np.log(planted)), 0)
    ratio = pick(table, metric="odds_ratio", seed="all")
    assert ratio.low < planted < ratio.high < 1.2 * planted


def test_seeds_widen_the_odds_ratios_interval_only_if_they_disagree():
    def error(*parts):
        table = forgetting.gaze_odds_ratio(pd.concat(parts), 0)
        return select(table, metric="log_odds_ratio", seed="all")["se"].item()

    one = gaze_scores(0.5)
    assert error(one, one.assign(seed=1)) == pytest.approx(error(one), rel=0.01)
    assert error(one, gaze_scores(0, seed=1)) == pytest.approx(0.25, abs=0.05)


def test_one_shuffled_fold_is_the_papers_and_its_model_meets_the_new_people(run):
    data = make_sequences(noise_windows(5, 40).assign(label=np.arange(200) % 3 == 0))
    models = {"logistic": make_classifier("logistic")}
    expected = forgetting.cross_validate(run, data, models, ["shuffled"], 5, scored_folds=1)
    found, _ = one_shuffled_fold(run, data, data, models)
    shuffled, new = (select(found, protocol=name)["score"] for name in ("shuffled", "by_person"))
    pd.testing.assert_series_equal(shuffled, expected.predictions["score"])
    assert len(new) == len(data.index)
    np.testing.assert_allclose(new[shuffled.index], shuffled)


def test_a_tested_persons_last_label_moves_no_prediction_of_their_fold(run):
    data, model = drifting_study(1), make_classifier("logistic")
    before = forgetting.gaze_beyond_history(run, data, model, 0, "trial").query("fold == 0")
    data.index.loc[before.index[before["trial"] == 39].unique(), "label"] ^= True
    after = forgetting.gaze_beyond_history(run, data, model, 0, "trial").query("fold == 0")
    np.testing.assert_array_equal(before["score"], after["score"])


def test_the_control_says_what_it_lacks(run):
    data, model = drifting_study(0), make_classifier("logistic")
    with pytest.raises(ValueError, match="end"):
        forgetting.gaze_beyond_history(run, data, model, 0)
    three = Sequences(data.values[:120], data.index[:120], data.features)
    with pytest.raises(ValueError, match="3 people to learn from"):
        forgetting.gaze_beyond_history(run, three, model, 0, "trial")
