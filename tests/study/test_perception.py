"""Labels, fitting without leaks, scores and warnings."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from aerogaze import gaze
from aerogaze.datasets import cockpit
from aerogaze.study import perception, perception_scores, scanning
from aerogaze.study.perception import (
    MODELS,
    STATES,
    Method,
    controls,
    validation,
)
from aerogaze.study.perception.recogniser import FITTINGS, OBSERVATIONS
from aerogaze.study.run import PROFILES, Run
from support.cockpit_experiment import side_by_side, state_table


class Here(Run):
    def map(self, function, jobs, label, local=False):
        return [function(*job) for job in jobs]


def hold_out(dwells, tested, method, seed, stays=(None,)):
    """The answers and the recogniser of `cross_validate`, with one given fold in place of all."""
    run = Here(replace(PROFILES["quick"], folds=1), seed)
    with patch.object(validation, "person_folds", return_value=[dwells["person"].isin(tested)]):
        answers, recognisers = perception.cross_validate(run, dwells, [method], stays)
    return answers, next(iter(recognisers.values()))[0]


@pytest.fixture(scope="module")
def dwells():
    flights = [scanning.observe_flight(pilot, 1, 0, cockpit.Perception()) for pilot in range(4)]
    table, reports = (pd.concat(part, ignore_index=True) for part in zip(*flights, strict=True))
    return perception.with_labels(table, reports, cockpit.TASKS)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Run(PROFILES["quick"], seed=5, cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def other(run):
    return controls.labelled_cohort(
        replace(run, profile=replace(run.profile, pilots=9, circuits=3)), "cockpit_other"
    )


def test_reports_are_matched_within_a_second_and_labelled_by_the_nearest_five():
    looks = pd.DataFrame({"area": ["B", "A"], "onset": [0, 30], "offset": [30, 70], "recording": 1})
    tasks = {"speed": ["B", "D"], "turn": ["D"], "gear": ["A"]}
    times = [2, 11, 21, 30.9, 31.1, 45, 55, 40]
    reports = pd.DataFrame({"time": times, "task": ["speed"] * 7 + ["gear"], "recording": 1})
    labelled = perception.label_reports(reports, looks, tasks)
    assert list(labelled["matched"]) == [True] * 4 + [False] * 3
    assert list(labelled["label"]) == ["high"] * 3 + ["moderate", "moderate", "low", "low"]
    assert perception.label_reports(reports[:4], looks, tasks)["label"].isna().all()
    with pytest.raises(ValueError, match="speed"):
        perception.label_reports(reports, looks, {"gear": ["A"]})


def test_a_label_goes_to_the_nearest_dwell_or_to_none():
    looks = pd.DataFrame({"onset": [0, 2, 9], "offset": [1, 3, 10], "recording": 1})
    given = pd.DataFrame({"time": [1.8, 6], "label": ["low", "high"], "recording": 1})
    assert perception.label_dwells(looks, given).dropna().to_dict() == {1: "low"}


def test_gaussian_observations_on_a_case_worked_by_hand():
    looks = pd.DataFrame({"area": list("ABAB"), "onset": [0, 1, 2, 6], "offset": [1, 2, 6, 7]})
    looks = looks.assign(duration=looks["offset"] - looks["onset"], phase="up")
    supports = {("up", "A", "B"): 0.5, ("up", "B", "A", "B"): 0.25, ("down", "B", "A"): 1.0}
    seen = perception.observers.GaussianObserver(supports, {"B": 2.0}).observe(looks)
    assert list(seen["agreement"]) == [0, 0.5, 0, 0.75]
    np.testing.assert_allclose(np.exp(seen["overdue"]), [np.nan, np.nan, np.nan, 2])


def fitted_numbers(recogniser):
    model = recogniser.model
    tables = (model.start, model.transitions, model.durations.parameters)
    arrays = [np.asarray(part).tolist() for part in (*tables, *vars(model.emissions).values())]
    return recogniser.observer, recogniser.names, arrays


@pytest.mark.parametrize(
    "choice",
    [*product(["hsmm"], OBSERVATIONS, FITTINGS), ("hmm", "pooled", "guided")],
    ids="-".join,
)
def test_neither_a_held_out_pilot_nor_the_truth_changes_what_is_fitted(dwells, choice):
    method, tested = Method(*choice, n_iter=3, restarts=2), ["cadet 02"]

    def fitted(table):
        return fitted_numbers(hold_out(table, tested, method, seed=0, stays=(None, 20))[1])

    def scrambled(person):
        table, own = dwells.drop(columns=["true_state", "true_area"]), dwells["person"] == person
        table.loc[own, "area"] = table.loc[own, "area"].replace({"B": "new", "D": "B"})
        table.loc[own, ["onset", "offset", "duration"]] *= 1.5
        table.loc[own, "label"] = "low"
        return table

    original = fitted(dwells)
    assert fitted(scrambled("cadet 02")) == original
    assert fitted(scrambled("cadet 01")) != original


@pytest.mark.parametrize("observations", ["pooled", "areas"])
def test_pomegranates_hmm_decodes_a_held_out_pilot_as_ours_does(dwells, observations):
    method, tested = Method("hmm", observations, "guided", n_iter=3), [dwells["person"].iloc[0]]
    test = dwells["person"].isin(tested)
    ours = perception.fit_perception(dwells[~test], method)
    # pomegranate loads torch, so it gets a process of its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        job = pool.submit(replace(ours, pomegranate=True).answer, dwells[test])
        pd.testing.assert_frame_equal(job.result(), ours.answer(dwells[test]))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("observations", ["plain_per_leg", "pooled"])
@pytest.mark.parametrize("fitting", FITTINGS)
def test_a_held_duration_is_not_learned(dwells, model, observations, fitting):
    method = Method(model, observations, fitting, n_iter=4, restarts=1, stay=20)
    means = perception.fit_perception(dwells, method).model.durations.means
    np.testing.assert_allclose(means, 20, rtol=0.01)


def test_the_training_labels_choose_between_a_sound_duration_and_an_absurd_one(other):
    method = Method("hmm", "pooled", "guided", n_iter=12)
    for stays in ((1.5, 40), (40, 1.5)):
        _, chosen = hold_out(other, ["cadet 01"], method, 0, stays)
        np.testing.assert_allclose(chosen.model.durations.means, 40, rtol=0.01)


def test_states_without_labels_are_numbered(dwells):
    recogniser = perception.fit_perception(dwells.drop(columns="label"), Method(n_iter=2))
    assert recogniser.names == ("state 1", "state 2", "state 3")
    labels = pd.Series(["low", None, "high", "high", "low"])
    assert perception.name_states(np.array([0, 1, 2, 2, 2]), labels, 3) == (
        "low",
        "state 2",
        "high",
    )


@pytest.mark.parametrize(
    ("label", "method", "message"),
    [
        ("medium", Method(), "A label is one of"),
        ("low", Method(fitting="guided"), "at least two levels"),
        ("low", Method(observations="pupil"), "Choose among"),
    ],
)
def test_bad_input_is_explained(dwells, label, method, message):
    with pytest.raises(ValueError, match=message):
        perception.fit_perception(dwells.assign(label=label), method)


@pytest.mark.parametrize(
    ("model", "observations"), [*product(["hsmm"], OBSERVATIONS), ("hmm", "pooled")]
)
def test_later_samples_change_no_earlier_warning(dwells, model, observations):
    recogniser = perception.fit_perception(dwells, Method(model, observations, "guided", n_iter=2))
    recording, _ = cockpit.record_flight(9, 1, 0, cockpit.Perception())

    def warnings(samples):
        events = gaze.detect_events(gaze.clean(replace(recording, samples=samples)))
        events = gaze.assign_areas(events, gaze.read_areas(cockpit.PANEL), cockpit.SCREEN)
        own = gaze.find_dwells(events).assign(phase="downwind", recording="r", person="p")
        return own.assign(belief=recogniser.filter(own).iloc[:, 0])

    whole = warnings(recording.samples)
    for now in (41.3, 150.0, 222.2):
        changed, later = recording.samples.copy(), recording.samples["time"] > now
        changed.loc[later, ["x", "y"]] = changed.loc[later, ["x", "y"]].to_numpy()[::-1]
        # A dwell is settled once the next one, and the cleaning's look-ahead, are over.
        settled = whole[whole["offset"].shift(-1) < now - gaze.LOOK_AHEAD_S]
        other = warnings(changed)
        pd.testing.assert_frame_equal(other[: len(settled)], settled)
        assert len(settled) > 20
        assert not other.equals(whole)


def test_delay_and_false_alarms_on_a_case_worked_by_hand():
    low = np.array([0, 0, 1, 1, 1, 0, 0, 1, 1, 0], bool)
    warned = np.array([1, 0, 0, 1, 1, 1, 0, 0, 0, 0], bool)
    looks = pd.DataFrame({"onset": np.arange(10.0), "true_state": np.where(low, "low", "high")})
    scores = perception_scores.replay_warnings(looks.assign(offset=looks["onset"] + 1), warned)
    assert scores == pytest.approx(
        {"events": 2, "caught": 1, "delay_s": 3.0, "false_alarms": 1, "hours": 10 / 3600}
    )


def test_warnings_at_a_rate_of_false_alarms_on_a_case_worked_by_hand():
    # An hour of dwells of 100 s. Two spells of low, a false peak, and lesser belief in the second.
    looks = pd.DataFrame({"onset": 100.0 * np.arange(36), "true_state": "high", "p_low": 0.0})
    looks.loc[[2, 3, 10, 11], "true_state"] = "low"
    looks.loc[[2, 6, 11], "p_low"] = [0.95, 0.5, 0.5]
    looks = looks.assign(offset=looks["onset"] + 100, model="hsmm")
    counts = perception_scores.warning_counts(pd.concat(looks.assign(person=p) for p in "ab"))
    table = perception_scores.warning_scores(counts, false_per_hour=0.5, seed=0)
    found = table.set_index(["model", "metric", "against"])["value"]
    # Half-way from 1 caught after 200 s with no false alarm, to 2 caught after 500 s in all with 1.
    assert found["hsmm", "caught", ""] == pytest.approx(1.5 / 2)
    assert found["hsmm", "delay_s", ""] == pytest.approx(350 / 1.5)
    assert found["shifted", "caught", ""] == 0
    assert found["hsmm", "caught", "shifted"] == pytest.approx(0.75)


def test_models_stand_beside_their_paired_difference_in_per_cent():
    index = pd.MultiIndex.from_product(
        [["a"], MODELS, [*"pq"]], names=["reading", "model", "person"]
    )
    scores = pd.DataFrame({"accuracy": [0.8, 0.8, 0.7, 0.7]}, index)
    table = side_by_side(perception_scores.paired_summary(scores, 0), "reading")
    assert table.loc["a"].to_dict() == {
        "HSMM": "80.0 (80.0 to 80.0)",
        "HMM": "70.0 (70.0 to 70.0)",
        "HSMM less HMM": "10.0 (10.0 to 10.0)",
    }


def test_pooling_finds_the_states_of_new_people_where_free_tables_do_not(other):
    methods = [Method("hsmm", seen, "guided", restarts=1) for seen in ("pooled", "areas")]
    held_out = pd.concat(hold_out(other, ["cadet 01", "cadet 02"], m, 0)[0] for m in methods)
    held_out = held_out.reset_index(drop=True)
    scores = perception_scores.person_scores(held_out, "true_state").groupby("observations").mean()
    assert scores.loc["pooled", "accuracy"] > scores.loc["areas", "accuracy"] + 0.1
    assert scores.loc["pooled", "accuracy_filtered"] < scores.loc["pooled", "accuracy"]


def test_two_families_are_compared_in_one_call(run, dwells):
    methods = [Method("hsmm", "plain", "guided", f, n_iter=2) for f in ("normal", "gamma")]
    held_out, _ = perception.cross_validate(
        run, dwells, [*methods, methods[0]._replace(model="hmm")]
    )
    families = held_out.groupby("model")["family"].first().to_dict()
    assert families == {"hmm": "geometric", "hsmm_gamma": "gamma", "hsmm_normal": "normal"}
    summary = perception_scores.paired_summary(perception_scores.person_scores(held_out), 0)
    assert np.isfinite(
        perception_scores.pick(summary, "hmm", model="hsmm_gamma", metric="accuracy")
    ).all()
    with pytest.raises(ValueError, match="listed twice"):
        perception.cross_validate(run, dwells, methods[:1] * 2)


@pytest.mark.parametrize("fitting", FITTINGS)
def test_states_are_named_only_by_labels_that_beat_chance(other, fitting):
    method, rng = (
        Method(fitting=fitting, restarts=1, n_iter=15, max_duration=200),
        np.random.default_rng(0),
    )
    # Labels in runs, as real ones come, agree by luck far more often than independent ones.
    random = np.array(STATES)[rng.integers(3, size=len(other))[other.index // 40]]
    for labels, named in ((random, False), (other["true_state"], True)):
        sparse = other.assign(label=labels)["label"].where(other.index % 5 == 0)
        names = perception.fit_perception(other.assign(label=sparse), method).names
        assert sorted(names) == (sorted(STATES) if named else ["state 1", "state 2", "state 3"])


def test_a_state_keeps_its_meaning_across_legs(other):
    unlabelled = other.drop(columns="label")
    state = perception.fit_perception(unlabelled, Method(max_duration=200)).decode(unlabelled)
    meanings = state.groupby([other["true_state"], other["phase"]]).agg(lambda s: s.mode()[0])
    assert (meanings.groupby("true_state").nunique() == 1).all()
    assert meanings.nunique() == 3


def test_scores_agree_with_scikit_learn(dwells):
    tested = ["cadet 01", "cadet 02"]
    methods = [Method(model, "areas", "guided", n_iter=2) for model in MODELS]
    held_out = pd.concat([hold_out(dwells, tested, m, 0)[0] for m in methods], ignore_index=True)
    table = state_table(held_out, "true_state", seed=0)
    own = held_out.query("model == 'hsmm'")
    expected = precision_recall_fscore_support(own["true_state"], own["state"], labels=STATES)
    for metric, values in zip(("precision", "recall", "f1"), expected, strict=False):
        ours = [perception_scores.pick(table, model="hsmm", metric=metric, state=s) for s in STATES]
        np.testing.assert_allclose([estimate.value for estimate in ours], values)

    summary = perception_scores.paired_summary(
        perception_scores.person_scores(held_out, "true_state"), 0
    )
    right = held_out["state"] == held_out["true_state"]
    means = right.groupby([held_out["model"], held_out["person"]]).mean()
    gain = perception_scores.pick(summary, "hmm", model="hsmm", metric="accuracy")
    assert gain.value == pytest.approx((means["hsmm"] - means["hmm"]).mean())
    kappas = [
        cohen_kappa_score(one["state"], one["true_state"]) for _, one in own.groupby("person")
    ]
    kappa = perception_scores.pick(summary, model="hsmm", metric="kappa")
    assert kappa.value == pytest.approx(np.mean(kappas))
