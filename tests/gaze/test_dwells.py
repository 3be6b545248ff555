"""Areas, dwells and the Visual Behavior Database, on cases worked out on paper."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerogaze import gaze
from aerogaze.gaze import areas, dwells


def looks(*rows, recording="r"):
    table = pd.DataFrame(rows, columns=["area", "onset", "offset"])
    return table.assign(duration=table["offset"] - table["onset"], recording=recording)


def test_smallest_area_wins_in_any_order():
    table = {
        "panel": {"rectangle": [0, 0, 100, 100]},
        "dial": {"polygon": [[10, 10], [50, 10], [10, 50]]},
    }
    for order in (table, dict(reversed(table.items()))):
        found = areas.locate([20, 45, 150, np.nan], [20, 45, 20, 1], areas.parse_areas(order))
        assert list(found) == ["dial", "panel", "outside", None]


def test_neighbours_share_no_edge():
    pair = areas.parse_areas(
        {"left": {"rectangle": [0, 0, 10, 10]}, "right": {"rectangle": [10, 0, 20, 10]}}
    )
    found = areas.locate([0, 10, 20, 5], [0, 5, 5, 10], pair)
    assert list(found) == ["left", "right", "outside", "outside"]


def test_overlapping_areas_of_the_awkward_inputs(shared):
    folder = shared / "awkward_inputs"
    boxes = pd.read_csv(folder / "overlapping_areas_aois.csv", index_col="name")
    panel = areas.parse_areas({name: {"rectangle": list(box)} for name, box in boxes.iterrows()})
    gaze = pd.read_csv(folder / "overlapping_areas.csv")
    found = pd.Series(areas.locate(gaze["x"], gaze["y"], panel))
    steady = found.groupby((found != found.shift()).cumsum()).agg(["first", "size"])
    assert list(steady.query("size > 25")["first"]) == ["panel", "gauge", "window", "outside"]


@pytest.mark.parametrize(
    "shape",
    [
        [0, 0, 5, 5],
        {"rectangle": [5, 0, 0, 5]},
        {"rectangle": [0, 0, 5]},
        {"rectangle": [0, 0, "wide", 5]},
        {"rectangle": [0, 0, float("nan"), 5]},
        {"polygon": [[0, 0], [1, 1], [2, 2]]},
        {"polygon": [0, 1, 2]},
        {"rectangle": [0, 0, 5, 5], "polygon": [[0, 0], [1, 0], [0, 1]]},
    ],
)
def test_bad_area_is_named(shape):
    with pytest.raises(ValueError, match=r"areas\.dial: give either"):
        areas.parse_areas({"dial": shape})


def test_short_runs_go_and_repeats_merge():
    fixations = looks(
        ("A", 0, 0.15), ("A", 0.2, 0.3), ("B", 0.35, 0.5), ("A", 0.55, 0.85), ("C", 0.9, 1.1)
    )
    found = dwells.find_dwells(fixations)
    assert list(found["area"]) == ["A", "C"]
    np.testing.assert_allclose(
        found[["onset", "offset", "duration"]], [[0, 0.85, 0.55], [0.9, 1.1, 0.2]]
    )
    assert dwells.find_dwells(fixations[:0]).empty


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.integers(5, 50)), min_size=1))
def test_dwells_are_long_distinct_and_stable(plan):
    edges = np.cumsum([0] + [length for _, length in plan]) / 100
    found = dwells.find_dwells(
        looks(*zip([area for area, _ in plan], edges, edges[1:], strict=False))
    )
    assert (found["duration"] > 0.1999).all()
    assert not (found["area"] == dwells.previous_area(found)).any()
    pd.testing.assert_frame_equal(dwells.find_dwells(found), found)


SCAN = looks(("A", 0, 1), ("B", 1, 2), ("A", 2, 3), ("C", 3, 6), ("A", 6, 8))


def test_shares_transitions_and_limits():
    assert list(dwells.dwell_shares(SCAN, "recording").loc["r"]) == [0.5, 0.125, 0.375]
    assert list(dwells.transition_matrix(SCAN).loc["A"]) == [0, 0.5, 0.5]
    database = dwells.behavior_database(SCAN)
    assert database.loc["A", "limit"] == pytest.approx(2 + 2**0.5)  # away for 1 s and for 3 s
    assert np.isnan(database.loc["B", "limit"])


@pytest.mark.parametrize(
    "later", [looks(("A", 60, 61)), looks(("A", 8, 9), recording="other")], ids=["hole", "new"]
)
def test_nothing_is_joined_or_timed_across_a_break(later):
    both = pd.concat([SCAN, later], ignore_index=True)
    assert len(dwells.find_dwells(both)) == 6
    pd.testing.assert_frame_equal(dwells.behavior_database(both), dwells.behavior_database(SCAN))
    pd.testing.assert_frame_equal(dwells.transition_matrix(both), dwells.transition_matrix(SCAN))


def test_row_order_is_nothing_and_a_blank_area_is_outside():
    one = looks(("A", 0, 0.3), ("A", 0.3, 0.6), (None, 0.6, 1), (" ", 1, 1.4), ("B", 1.4, 2))
    both = pd.concat([one, one.assign(recording="s")])
    for rows in (both, both.sort_values("onset", kind="stable"), both[::-1]):
        found = dwells.find_dwells(rows)
        assert list(found["area"]) == ["A", "outside", "B"] * 2
        np.testing.assert_allclose(found["duration"], [0.6, 0.8, 0.6] * 2)


def test_a_cut_shares_out_time_and_makes_no_transition_or_return():
    whole = looks(("A", 0, 1), ("B", 1, 5), ("A", 5, 6))
    edges = pd.DataFrame({"recording": [*"rrrr", "other"], "time": [4, 2, 1, np.nan, 5.5]})
    cut = dwells.cut_dwells(whole, edges)
    assert cut[["onset", "duration"]].to_numpy().tolist() == [
        [0, 1],
        [1, 1],
        [2, 2],
        [4, 1],
        [5, 1],
    ]
    for table in (dwells.transition_matrix, dwells.behavior_database):
        pd.testing.assert_frame_equal(table(cut), table(whole))


@pytest.mark.parametrize("column", ["person", "trial"])
def test_people_or_trials_that_share_a_table_are_not_mixed(column):
    onset = np.tile(0.3 * np.arange(10), 2)
    table = pd.DataFrame({column: np.repeat([1, 2], 10), "area": np.repeat(["PFD", "ND"], 10)})
    found = dwells.find_dwells(table.assign(onset=onset, offset=onset + 0.28, duration=0.28))
    assert found[["recording", "area"]].to_numpy().tolist() == [["1", "PFD"], ["2", "ND"]]
    assert found["duration"].tolist() == pytest.approx([2.8, 2.8])


def test_entropies_worked_by_hand():
    dwells = pd.DataFrame({"area": list("ABACABAC"), "onset": range(8), "offset": range(1, 9)})
    # A takes half of the dwells. Four of the seven moves leave it, evenly; the rest are certain.
    assert gaze.entropies(dwells).tolist() == pytest.approx([1.5, 4 / 7])
