"""The rule base, its surrogates and its lift."""

from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerogaze.evaluation import select
from aerogaze.mining.rules import count_against_chance, mine_rules
from aerogaze.mining.surrogates import markov_surrogates
from aerogaze.study import scanning


def steps_of(*words):
    rows = [(number, item) for number, word in enumerate(words) for item in word]
    return pd.DataFrame(rows, columns=["sequence", "item"])


WORDS = st.lists(st.text("ABC", min_size=1, max_size=8), min_size=1, max_size=6)


@given(WORDS)
def test_support_and_confidence_match_substring_counts(words):
    def holders(part):
        return sum(part in word for word in words)

    parts = {w[i : i + n] for w in words for n in (2, 3) for i in range(len(w) - n + 1)}
    expected = {
        tuple(part): (holders(part) / len(words), holders(part) / holders(part[:-1]))
        for part in parts
    }
    rules = mine_rules(steps_of(*words), 1, max_length=3)
    assert {r.pattern: (r.support, r.confidence) for r in rules.itertuples()} == expected


def moves(items):
    return Counter(pairwise(items))


@given(st.text("ABC", min_size=1, max_size=6))
def test_surrogates_are_uniform_over_the_orders_with_the_same_transitions(word):
    possible = {p for p in permutations(word) if p[0] == word[0] and moves(p) == moves(word)}
    drawn = Counter(map(tuple, markov_surrogates(steps_of(word), 3000, np.random.default_rng(0))))
    assert set(drawn) == possible
    np.testing.assert_allclose(list(drawn.values()), 3000 / len(possible), rtol=0.2)


def test_each_recording_keeps_its_own_transitions_and_gains_no_repeats():
    steps = steps_of("ABACA", "ACABA", "CBCAC").assign(recording=[1] * 10 + [2] * 5)
    for copy in markov_surrogates(steps, 50, np.random.default_rng(0)):
        assert moves(copy[:5]) + moves(copy[5:10]) == moves("ABACACABA")
        assert moves(copy[10:]) == moves("CBCAC")


def test_habits_of_one_occasion_earn_no_lift():
    # One person alternates A and B on some days, and A and C on others: no memory is needed.
    steps = steps_of(*["ABABAB", "ACACAC"] * 10).assign(person="p")
    rules = pd.DataFrame({"pattern": [tuple("BABAB")]})
    found = scanning.held_out_lift(rules, steps.assign(recording=steps["sequence"]))
    assert found[["held_out", "lift"]].iloc[0].tolist() == [0.5, 1]


def test_telling_rules_are_those_that_one_leg_has_and_the_other_lacks():
    steps = steps_of(*["ABCXYZ"] * 4, *["CBAXYZ"] * 4).assign(phase=["up"] * 24 + ["down"] * 24)
    telling = scanning.distinctive_rules(steps, per_phase=1).set_index("phase")
    assert telling["pattern"].map("".join).to_dict() == {"down": "AXY", "up": "ABC"}
    assert (telling["support"] - telling["elsewhere"]).tolist() == [1, 1]


def test_expected_count_on_a_case_worked_by_hand():
    # After X comes B or D, evenly: a chain without memory turns A X into A X B half of the time.
    steps = steps_of(*["AXB", "CXD"] * 20)
    patterns = [tuple("AXB"), tuple("AXD"), tuple("AZ")]
    counts = count_against_chance(steps, patterns, np.random.default_rng(0), n_copies=500)
    np.testing.assert_allclose(counts, [[20, 10], [0, 10], [0, 0]], atol=0.4)


def test_lift_finds_planted_memory_and_none_in_the_control():
    steps = steps_of(*["AXB", "CXD"] * 300).assign(phase="one")
    steps["person"] = steps["recording"] = steps["sequence"] // 100

    def lift(source):
        counts = scanning.cross_count(
            source, lambda known: scanning.top_rules(scanning.mine_phases(known), 3, 2), 2, seed=0
        )
        return scanning.pooled_lift(counts, seed=0).value

    assert lift(steps) == pytest.approx(2, abs=0.05)
    assert lift(scanning.markov_null(steps, seed=0)) == pytest.approx(1, abs=0.1)


def test_stretches_are_whole_and_stay_within_a_leg_and_a_recording():
    onset = np.r_[0:120, 0:40].astype(float)
    dwells = pd.DataFrame({"onset": onset, "offset": onset + 1, "area": "A", "person": "p"})
    dwells["recording"] = ["first"] * 120 + ["second"] * 40
    dwells["phase"] = ["up"] * 70 + ["down"] * 90
    steps = scanning.stretches(dwells)
    bounds = [(part.index[0], len(part)) for _, part in steps.groupby("sequence")]
    assert bounds == [(0, 30), (30, 30), (70, 30), (120, 30)]
    nothing = scanning.mine_phases(scanning.stretches(dwells[:20]))
    assert scanning.held_out_lift(nothing, steps).empty


def test_the_lift_of_scans_is_kept_apart_from_that_of_alternations():
    counts = pd.DataFrame(
        {"pattern": map(tuple, ["ABABAB", "ABCABCA", "BABABAB", "ABC"]), "seen": [40, 9, 30, 20]}
    ).assign(expected=10.0, source="real", seed=1)
    table = scanning.lift_table(pd.concat(counts.assign(person=p) for p in "pq"), seed=0)
    long = select(table, length="6+", seed="all").set_index("metric")["value"]
    assert long.to_dict() == pytest.approx(
        {"lift": 79 / 30, "lift_two_areas": 3.5, "lift_three_areas": 0.9}
    )


def test_a_short_table_is_one_scanpath():
    dwells = pd.DataFrame({"area": [*"ABA"], "onset": range(3), "offset": range(1, 4)})
    assert scanning.stretches(dwells).to_dict("list") == {"sequence": [0] * 3, "item": [*"ABA"]}
