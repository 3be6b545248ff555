"""The miner against reference answers, a search of all embeddings, and prefixspan."""

import itertools
import json
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prefixspan import PrefixSpan

from aerogaze.mining import TooManyPatterns, count_support, cspade, mine

SPANS = ("min_gap", "max_gap", "max_window")


def table(rows):
    return pd.DataFrame(rows, columns=["sequence", "time", "item"])


def from_strings(*sequences):
    return table([(s, t, x) for s, items in enumerate(sequences) for t, x in enumerate(items)])


def as_dict(found):
    assert found.pattern.is_unique
    return dict(zip(found.pattern, found.support, strict=True))


def holders(events, max_length, max_width, min_gap, max_gap, max_window):
    """The sequences that hold each pattern, from every embedding, with no pruning."""
    found = defaultdict(set)
    for sequence, rows in events.groupby("sequence"):
        subsets = {
            time: [c for k in range(max_width or 9) for c in itertools.combinations(items, k + 1)]
            for time, items in rows.groupby("time").item.agg(lambda x: sorted(set(x))).items()
        }
        for length in range(1, (max_length or len(subsets)) + 1):
            for times in itertools.combinations(subsets, length):
                gaps = np.diff(times)
                if (
                    (min_gap is None or all(gaps >= min_gap))
                    and (max_gap is None or all(gaps <= max_gap))
                    and (max_window is None or sum(gaps) <= max_window)
                ):
                    for pattern in itertools.product(*(subsets[t] for t in times)):
                        found[pattern].add(sequence)
    return found


event_tables = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 8), st.sampled_from("ABC")), min_size=8, max_size=26
).map(table)
constraints = st.fixed_dictionaries(
    {
        "max_length": st.integers(1, 4),
        "max_width": st.none() | st.integers(1, 2),
        "min_gap": st.none() | st.integers(0, 2),
        "max_gap": st.none() | st.integers(2, 4),
        "max_window": st.none() | st.integers(0, 6),
    }
)


@pytest.mark.parametrize("number", range(1, 13))
def test_reference_case(shared, number):
    (case,) = (shared / "reference/cspade").glob(f"{number:02d}_*")
    events, limits = pd.read_csv(case / "input.csv"), json.loads((case / "params.json").read_text())
    expected = {
        tuple(tuple(element.split()) for element in pattern.split(" -> ")): support
        for pattern, support in pd.read_csv(case / "expected.csv").to_numpy()
    }
    assert as_dict(mine(events, **limits)) == expected
    counted = count_support(events, expected, *(limits[name] for name in SPANS))
    assert counted.tolist() == list(expected.values())


@settings(max_examples=120)
@given(event_tables, st.integers(1, 3), constraints)
def test_mining_agrees_with_all_embeddings(events, min_support, limits):
    expected = {p: len(s) for p, s in holders(events, **limits).items() if len(s) >= min_support}
    assert as_dict(mine(events, min_support, **limits)) == expected


@given(event_tables, constraints, st.integers(55, 64))
def test_counting_agrees_with_all_embeddings_across_a_word_boundary(events, limits, padding):
    held = holders(events, **limits)
    patterns = list(holders(events, 2, 2, None, None, None) | held)
    patterns = [p for p in patterns if p in held or len(p) <= limits["max_length"]]
    patterns = [p for p in patterns if max(map(len, p)) <= (limits["max_width"] or 9)]
    padded = pd.concat(
        [events, table([(s, -1 - t, "Z") for s in range(4) for t in range(padding)])]
    )
    counted = count_support(padded, [*patterns, (("unseen",),)], *(limits[name] for name in SPANS))
    assert counted.tolist() == [len(held.get(p, ())) for p in patterns] + [0]


@given(event_tables, constraints, st.sampled_from([0.0, 0.1, 1.7e9]))
def test_rounded_times_meet_inclusive_bounds(events, limits, origin):
    seconds = events.assign(time=origin + 0.1 * events.time)
    scaled = {name: limits[name] / 10 for name in SPANS if limits[name] is not None}
    assert as_dict(mine(seconds, 1, **limits | scaled)) == as_dict(mine(events, 1, **limits))


def test_bounds_are_not_widened():
    pair = [(("A",), ("B",))]
    assert count_support(table([(0, 0.0, "A"), (0, 0.300001, "B")]), pair, max_gap=0.3) == [0]
    nanoseconds = table([(0, 17 * 10**17, "A"), (0, 17 * 10**17 + 10**10 + 1, "B")])
    assert count_support(nanoseconds, pair, max_gap=10**10) == [0]
    assert count_support(nanoseconds, pair, max_gap=10**10 + 1, min_gap=10**10 + 1) == [1]


@given(event_tables, constraints, st.booleans())
def test_support_by_class_and_the_stop_at_a_pure_pattern(events, limits, stop):
    events["leg"] = np.where(events.sequence % 2, "base", "final")
    held, needed = holders(events, **limits), {"base": 1, "final": 2}

    def by_class(pattern):
        return {"base": len(held[pattern] & {1, 3}), "final": len(held[pattern] & {0, 2})}

    def kept(pattern):
        prefix = pattern[:-1] + ((pattern[-1][:-1],) if len(pattern[-1]) > 1 else ())
        stopped = stop and prefix and 0 in by_class(prefix).values()
        return not stopped and any(by_class(pattern)[leg] >= needed[leg] for leg in needed)

    found = mine(events, needed, **limits, classes="leg", stop_when_pure=stop)
    assert set(found.pattern) == set(filter(kept, list(held)))
    for leg in set(events.leg):
        assert found[f"support_{leg}"].tolist() == [by_class(p)[leg] for p in found.pattern]


@pytest.mark.parametrize("longest", [12, 150])
def test_unconstrained_counts_equal_prefixspan(longest):
    rng = np.random.default_rng(0)
    sequences = [rng.choice(list("ABCDEF"), rng.integers(1, longest)).tolist() for _ in range(30)]
    peer = PrefixSpan(sequences)
    peer.maxlen = 4
    expected = {tuple((x,) for x in pattern): n for n, pattern in peer.frequent(3)}
    assert as_dict(mine(from_strings(*sequences), 0.1, max_length=4)) == expected


@pytest.mark.parametrize(("min_gap", "max_gap"), [(0.5, 3.0), (20.0, 70.0), (60.0, None)])
def test_short_and_long_gaps_in_long_sequences_of_real_times(min_gap, max_gap):
    rng = np.random.default_rng(0)
    times, items = rng.exponential(size=(6, 200)).cumsum(1), rng.integers(40, size=(6, 200))
    events = table([(s, times[s, t], items[s, t]) for s in range(6) for t in range(200)])
    pairs = events.merge(events, on="sequence")
    pairs = pairs[(pairs.time_y - pairs.time_x).between(min_gap, max_gap or np.inf)]
    supports = pairs.groupby(["item_x", "item_y"]).sequence.nunique()
    found = as_dict(mine(events, 1, max_length=2, min_gap=min_gap, max_gap=max_gap))
    assert {(p[0][0], p[1][0]): n for p, n in found.items() if len(p) == 2} == supports.to_dict()


def test_a_share_is_not_rounded_past_its_count():
    events = from_strings(*["A"] * 7, *["B"] * 93)
    assert len(mine(events, 0.07)) == 2
    assert len(mine(events, 0.071)) == 1
    assert len(mine(events, 1)) == 2 and mine(events, 1.0).empty


def test_no_events_give_no_patterns():
    assert mine(table([]), 0.5).columns.tolist() == ["pattern", "support"]
    assert count_support(table([]), [(("A",),)]).tolist() == [0]


def test_an_exploding_search_stops_and_says_what_to_tighten():
    with pytest.raises(TooManyPatterns, match=r"250,000 patterns.*min_support.*max_length"):
        mine(from_strings("ABCDEF" * 500, "ABCDEF" * 500), 2)
    assert len(mine(from_strings("AB"), 1, max_patterns=3)) == 3


def test_patterns_too_long_for_memory_are_refused(monkeypatch):
    stare = from_strings("A" * 30_000, "A" * 30_000)
    with pytest.raises(TooManyPatterns, match=r"too long.*max_length"):
        mine(stare, 2)
    assert len(mine(stare, 2, max_length=500)) == 500
    # Seven patterns with twelve items in all, and none of them long.
    monkeypatch.setattr(cspade, "MAX_ITEMS_IN_RESULT", 12)
    assert len(mine(from_strings("ABC"), 1)) == 7
    monkeypatch.setattr(cspade, "MAX_ITEMS_IN_RESULT", 11)
    with pytest.raises(TooManyPatterns, match="too long"):
        mine(from_strings("ABC"), 1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda e: e.drop(columns="time"), {}, "lacks the column 'time'"),
        (lambda e: e.assign(time=np.nan), {}, "finite numbers"),
        (lambda e: e.assign(time="noon"), {}, "finite numbers"),
        (lambda e: e.assign(item=None), {}, "missing"),
        (lambda e: e.assign(item=["A", 1, "B"]), {}, "one kind"),
        (lambda e: e.assign(item=[["A", "B"], ["C"], []]), {}, r"explode\('item'\)"),
        (lambda e: e.assign(sequence=[[1], [1], [1]]), {}, "'sequence' must hold one value"),
        (lambda e: e.assign(leg=[0, 1, 1]), {"classes": "leg"}, "exactly one value"),
        (lambda e: e, {"min_support": 0}, "min_support"),
        (lambda e: e, {"min_support": 2.0}, "min_support"),
        (lambda e: e, {"max_length": 0}, "max_length"),
        (lambda e: e, {"max_gap": -1}, "max_gap"),
        (lambda e: e, {"min_gap": 3, "max_gap": 2}, "above max_gap"),
        (lambda e: e, {"stop_when_pure": True}, "classes"),
    ],
)
def test_bad_input_is_explained(change, options, message):
    with pytest.raises(ValueError, match=message):
        mine(change(from_strings("ABC")), **{"min_support": 1} | options)
