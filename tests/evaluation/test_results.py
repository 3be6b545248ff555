"""The table of results, and the forgetting experiment's numbers, worked by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from aerogaze.evaluation import PersonMean, intervals, pick, result_table, select, table_over_seeds
from aerogaze.study.forgetting import (
    lead_table,
    score_table,
    seed_table,
    usual_answer,
)

LABELS = [True, False, False, False, True, True, False, False]
PERFECT = [0.9, 0.1, 0.1, 0.1, 0.9, 0.9, 0.1, 0.1]
# Right about all of a. Of b it finds one yes of two, and clears one no of two.
FAIR = [0.9, 0.1, 0.2, 0.3, 0.8, 0.4, 0.6, 0.1]


def predictions(*entries):
    rows = pd.DataFrame({"person": list("aaaabbbb"), "label": LABELS})
    return pd.concat(
        rows.assign(model=model, protocol=protocol, score=score, probability=score)
        for model, protocol, score in entries
    )


def test_scores_worked_by_hand():
    table = score_table(predictions(("fair", "by_person", FAIR)))
    assert table.index.names == ["model", "protocol", "metric"]
    assert list(table.columns) == ["value", "low", "high"]
    assert table.loc["fair", "by_person"]["value"].to_dict() == pytest.approx(
        {
            "accuracy": (2 / 3 + 4 / 5) / 2,
            "auc": 14 / 15,  # only 0.4 against 0.6 is the wrong way round
            "auc_within_person": (1 + 3 / 4) / 2,
            "average_precision": (1 + 1 + 3 / 4) / 3,
            "f1": 2 * 2 / (2 * 2 + 1 + 1),
            "brier": (0.01 + 0.01 + 0.04 + 0.09 + 0.04 + 0.36 + 0.36 + 0.01) / 8,
        }
    )
    # Two people say next to nothing.
    assert pick(table, model="fair", metric="accuracy")[1:] == (0, 1)


def test_a_lead_is_the_model_less_each_other_under_the_same_protocol():
    rows = predictions(
        ("ours", "by_person", FAIR),
        ("perfect", "by_person", PERFECT),
        ("ours", "shuffled", PERFECT),
        ("never", "shuffled", 0.0),
        ("never", "blocked", 0.0),
    )
    leads = lead_table(rows, "ours")
    assert leads.index.names == ["against", "protocol", "metric"]
    accuracy = leads.xs("accuracy", level="metric")
    assert list(accuracy.index) == [("perfect", "by_person"), ("never", "shuffled")]
    np.testing.assert_allclose(accuracy, [[11 / 15 - 1, -1, 1], [0.5, 0.5, 0.5]])


def test_a_protocols_gain_is_paired_within_one_model():
    rows = predictions(
        ("other", "shuffled", 0.0), ("m", "shuffled", PERFECT), ("m", "blocked", FAIR)
    )
    table = seed_table(rows.assign(seed=1), [("shuffled", "blocked")], across="protocol")
    gains = select(table, "blocked", seed="all")
    assert pick(gains, "blocked", metric="accuracy") == pytest.approx((4 / 15, -1, 1))
    assert pick(gains, "blocked", metric="auc_within_person") == pytest.approx((1 / 8, -1, 1))


def mean_over_seeds(scores, same_people):
    """Of scores [seed, person]."""
    rows = pd.DataFrame(scores).stack().rename_axis(["seed", "person"]).reset_index(name="score")
    table = table_over_seeds(
        rows,
        lambda own: {("m",): PersonMean(own.groupby("person")["score"].mean())},
        ["model"],
        same_people=same_people,
    )
    return pick(table, seed="all")


def test_if_only_the_seeds_differ_the_interval_is_their_t_interval():
    by_seed = [0.4, -7.6, -1.8]
    found = mean_over_seeds(np.repeat(by_seed, 40).reshape(3, 40), same_people=True)
    assert found[1:] == pytest.approx(stats.ttest_1samp(by_seed, 0).confidence_interval())


@pytest.mark.parametrize("same_people", [True, False])
def test_an_interval_covers_the_luck_of_training(same_people, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 200)
    rng, missed = np.random.default_rng(0), []
    for _ in range(200):
        people = rng.normal(size=(1 if same_people else 3, 20))
        found = mean_over_seeds(people + rng.normal(0, 0.4, (3, 1)), same_people)
        missed.append(not found.low < 0 < found.high)
    # Over people alone, the intervals would miss about 15% of the time, or 30% with fresh cohorts.
    assert 0.01 < np.mean(missed) < 0.1


def test_other_people_cannot_be_paired():
    rows = predictions(("ours", "by_person", FAIR), ("theirs", "by_person", FAIR))
    rows.loc[(rows["model"] == "theirs") & (rows["person"] == "b"), "person"] = "c"
    with pytest.raises(ValueError, match="same people"):
        lead_table(rows, "ours")


def test_the_usual_answer_comes_from_the_other_folds_alone():
    rows = predictions(("m", "shuffled", 0.0)).assign(fold=[0, 0, 1, 1, 0, 1, 1, 1])
    usual = usual_answer(rows).sort_index()
    # Fold 0 learns from a's 0 of 2 and b's 1 of 3; fold 1 from a's 1 of 2 and b's 1 of 1.
    assert usual["probability"].tolist() == pytest.approx([0, 0, 1 / 2, 1 / 2, 1 / 3, 1, 1, 1])
    # Odds of 1 and 1/2, over the training folds' 2 and 1/4, are 1/2 and 2.
    assert usual["score"].tolist() == pytest.approx([0, 0, 1 / 3, 1 / 3, 2 / 3, 1, 1, 1])
    strangers = usual_answer(rows.assign(fold=[0] * 4 + [1] * 4))
    assert strangers["probability"].tolist() == [1 / 2] * 4 + [1 / 4] * 4
    assert (strangers["score"] == 0.5).all()


def test_a_table_answers_alike_when_indexed_or_read_from_a_file(tmp_path):
    statistics = {
        ("hsmm", 15): PersonMean(pd.Series({"a": 3, "b": 5, "c": 10})),
        ("hmm", 15): PersonMean(pd.Series({"b": 4, "a": 2})),
        ("hsmm", 30): PersonMean(pd.Series({"a": 1})),
    }
    table = result_table(statistics, ["model", "horizon"], [("hsmm", "hmm")])
    table.to_csv(file := tmp_path / "results.csv", index=False)
    for form in (table, table.set_index("model"), pd.read_csv(file), pd.read_csv(file, dtype=str)):
        assert pick(form, model="hsmm", horizon=15).value == 6
        assert pick(form, model="hsmm", against="hmm") == (1, 1, 1)  # c has no pair
        assert select(form, protocol="blocked").empty
        with pytest.raises(ValueError, match="2 rows"):
            pick(form, model="hsmm")
