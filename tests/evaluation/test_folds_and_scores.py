import numpy as np
import pandas as pd
import pytest
from experiments import paired_differences
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from aerogaze.evaluation import (
    PROTOCOLS,
    at_false_alarm_rate,
    intervals,
    make_folds,
    mean_interval,
    overlaps,
    scores,
    scoring,
)
from aerogaze.evaluation.intervals import resampled_counts
from aerogaze.evaluation.scoring import resampled_scores
from aerogaze.study import scanning
from support.human_coded import agreement


def sequence_index(n_people=6, each=80):
    rows = [(f"p{person}", 4.0 * n) for person in range(n_people) for n in range(each)]
    index = pd.DataFrame(rows, columns=["person", "start"])
    return index.assign(recording=index["person"], end=index["start"] + 26)


def share_time(index, first, second):
    pairs = index.iloc[first].merge(index.iloc[second], on="recording")
    return ((pairs["start_x"] < pairs["end_y"]) & (pairs["start_y"] < pairs["end_x"])).any()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_row_is_tested_once_and_never_in_its_own_training(protocol):
    index = sequence_index()
    folds = make_folds(index, protocol, 5, seed=1)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(index)))
    for fold in folds:
        assert np.unique(np.concatenate(fold)).size == sum(map(len, fold))
        assert share_time(index, fold.train, fold.test) == (protocol == "shuffled")
        assert (fold.validation.size == 0) == (protocol == "shuffled")
        assert not share_time(index, fold.validation, np.append(fold.train, fold.test))


def test_held_out_people_are_on_one_side_only():
    index = sequence_index()
    for fold in make_folds(index, "by_person", 3, seed=1):
        assert sum(index["person"].iloc[rows].nunique() for rows in fold) == 6


def test_impossible_splits_are_refused():
    with pytest.raises(ValueError, match="1 people in 5 folds"):
        make_folds(sequence_index(1), "by_person", 5, 0)
    assert len(make_folds(sequence_index(3), "by_person", 5, 0)) == 3
    with pytest.raises(ValueError, match="Unknown protocol"):
        make_folds(sequence_index(), "random", 5, 0)


spans = st.tuples(st.sampled_from("ab"), st.integers(0, 20), st.integers(1, 6), st.booleans())


@given(st.lists(spans, min_size=1, max_size=10))
def test_overlaps_agrees_with_comparing_every_pair(rows):
    index = pd.DataFrame(rows, columns=["recording", "start", "length", "chosen"])
    index["end"] = index["start"] + index["length"]
    expected = [share_time(index, [n], np.flatnonzero(index["chosen"])) for n in range(len(index))]
    assert list(overlaps(index, index["chosen"].to_numpy())) == expected


def random_predictions(seed):
    rng = np.random.default_rng(seed)
    label = np.tile([True, False, False], 20)
    score = (0.2 * label + 0.8 * rng.random(60)).round(1)  # with ties
    person = np.repeat(list("abcd"), [9, 12, 15, 24])
    return pd.DataFrame(
        {"person": person, "label": label, "score": score, "probability": score / 2}
    )


@pytest.mark.parametrize("seed", range(8))
def test_scores_agree_with_scikit_learn_in_the_sample_and_in_resamples(seed):
    predictions = random_predictions(seed)
    found, drawn = resampled_scores(predictions, seed), resampled_counts(4, seed)
    for row in range(4):
        people = [
            predictions[predictions["person"] == p] for p in np.repeat(list("abcd"), drawn[row])
        ]
        label, score, probability = pd.concat(people)[["label", "score", "probability"]].T.to_numpy(
            float
        )
        assert found.iloc[row].to_dict() == pytest.approx(
            {
                "accuracy": metrics.balanced_accuracy_score(label, score > 0.5),
                "auc": metrics.roc_auc_score(label, score),
                "auc_within_person": np.mean(
                    [metrics.roc_auc_score(own["label"], own["score"]) for own in people]
                ),
                "average_precision": metrics.average_precision_score(label, score),
                "f1": metrics.f1_score(label, score > 0.5),
                "brier": metrics.brier_score_loss(label, probability),
            }
        )


def test_knowing_only_the_person_earns_pooled_auc_and_none_within():
    label = [1, 1, 1, 0, 1, 0, 0, 0]
    rows = pd.DataFrame(
        {"person": list("aaaabbbb"), "label": label, "score": [0.9] * 4 + [0.1] * 4}
    )
    found = scores(rows.assign(probability=0.5))
    assert (found["auc"].value, found["auc_within_person"].value) == (0.75, 0.5)


def test_a_model_does_not_differ_from_itself():
    predictions = random_predictions(0)
    assert paired_differences(predictions, predictions[::-1])["auc"] == (0, 0, 0)


def test_the_interval_of_a_mean_is_students():
    for n_people in (4, 40):
        values = np.random.default_rng(0).normal(size=n_people)
        expected = stats.ttest_1samp(values, 0).confidence_interval()
        _, *found = mean_interval([*values, np.nan])
        np.testing.assert_allclose(found, expected, atol=0.03 * (expected.high - expected.low))


def test_many_distinct_scores_give_the_exact_value_and_as_wide_an_interval(monkeypatch):
    rows = made_up_people(12, np.random.default_rng(0))
    rounded = scores(rows)
    monkeypatch.setattr(scoring, "MOST_LEVELS", len(rows))
    for name, exact in scores(rows).items():
        assert rounded[name].value == exact.value
        assert rounded[name].high - exact.value == pytest.approx(exact.high - exact.value, rel=0.02)


def made_up_people(n_people, rng):
    """Predictions for people who differ in their number of rows, their rate and their signal."""
    person = np.repeat(np.arange(n_people), rng.integers(60, 300, n_people))
    label = rng.random(person.size) < expit(rng.normal(-1.5, 0.4, n_people))[person]
    evidence = label * rng.normal(0.6, 0.3, n_people)[person] + rng.normal(size=person.size)
    score = expit(evidence + rng.normal(-0.3, 0.4, n_people)[person])
    return pd.DataFrame(
        {"person": person, "label": label, "score": score, "probability": score / 3}
    )


def every_kind_of_interval(rows, rng):
    found, people = scores(rows), rows["person"].nunique()
    said = rows.assign(said=rows["score"] > 0.5)
    expected = rng.lognormal(2, 0.5, people)
    seen = rng.poisson(expected * rng.gamma(8, 1.3 / 8, people))
    lifts = pd.DataFrame({"person": range(people), "seen": seen, "expected": expected})
    alarms = pd.concat(
        rows.assign(
            events=rows["label"],
            caught=on & rows["label"],
            false_alarms=on & ~rows["label"],
            hours=0.01,
        )
        .groupby("person")[["events", "caught", "false_alarms", "hours"]]
        .sum()
        .assign(threshold=threshold)
        for threshold in (1, 0.7, 0.5)
        for on in [rows["score"] > threshold]
    )
    return found | {
        "difference": paired_differences(rows, rows.assign(score=rows["score"] * 0.8))["accuracy"],
        "kappa": agreement.kappa(said, "said", "label", True, 0),
        "lift": scanning.pooled_lift(lifts, 0),
        "caught": at_false_alarm_rate(alarms.reset_index(), 10, 0).estimate(),
    }


@pytest.mark.parametrize("n_people", [4, 12])
def test_every_kind_of_interval_covers_the_truth(n_people, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(intervals, "RESAMPLES", 2)
    truth = {
        name: e.value for name, e in every_kind_of_interval(made_up_people(600, rng), rng).items()
    }
    monkeypatch.setattr(intervals, "RESAMPLES", 200)
    studies = (every_kind_of_interval(made_up_people(n_people, rng), rng) for _ in range(150))
    missed = pd.DataFrame(
        {name: not e.low <= truth[name] <= e.high for name, e in study.items()} for study in studies
    ).mean()
    # Percentile intervals miss about 20% of the time with four people.
    assert 0.03 < missed.mean() < 0.08
    assert missed.max() < 0.12, missed
