from math import sqrt

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from traces import SCREEN

from aerogaze.gaze import (
    FEATURES,
    TIME_INDEPENDENT,
    TIME_RELATED,
    label_windows,
    make_sequences,
    window_features,
)
from aerogaze.gaze.shapes import shapes

NAN = np.nan
# The window runs from 0 to 5 s. The first fixation began before it and the last outlasts it.
# The five that count lie at (0, 0), (3, 0), (3, 4), (9, 12) and (0, 0) degrees.
EVENTS = pd.DataFrame(
    [
        ("fixation", -0.2, 0.4, 1, 0, NAN),
        ("saccade", 0.2, 0.02, 0, 0, 1),
        ("fixation", 0.3, 0.2, 0, 0, NAN),
        ("saccade", 0.5, 0.03, 3, 0, 3),
        ("fixation", 0.6, 0.4, 3, 0, NAN),
        ("blink", 1.1, 0.3, NAN, NAN, NAN),
        ("blink", 1.6, 0.1, NAN, NAN, NAN),
        ("saccade", 1.9, 0.04, 3, 4, 4),
        ("fixation", 2.0, 0.4, 3, 4, NAN),
        ("saccade", 2.4, 0.06, 9, 12, 12),
        ("fixation", 2.5, 0.5, 9, 12, NAN),
        ("blink", 3.2, 0.2, NAN, NAN, NAN),
        ("fixation", 4.5, 1.0, 0, 0, NAN),
    ],
    columns=["kind", "onset", "duration", "x", "y", "amplitude"],
).assign(offset=lambda events: events["onset"] + events["duration"])
STATUS = ["tracked"] * 390 + ["blink"] * 60 + ["lost"] * 50
SAMPLES = pd.DataFrame(
    {"time": np.arange(500) / 100, "pupil": [3] * 300 + [4.5] * 150 + [NAN] * 50, "status": STATUS}
)
ON_PAPER = {
    "fixation_count": 5,
    "fixation_rate": 5 / 3.9,
    "fixation_mean": 0.5,
    "fixation_hull": 18,  # (3, 4) lies on an edge of the triangle (0, 0), (3, 0), (9, 12)
    "fixation_neighbour": (0 + 3 + 4 + 10 + 0) / 5,
    "fixation_total": 0.2 + 0.2 + 0.4 + 0.4 + 0.5 + 0.5,
    "fixation_max": 1,
    "fixation_density": 3 / 100,  # cells are about 4.7° by 2.6°: (0, 0) and (3, 0) share one
    "blink_count": 3,
    "blink_rate": 3 / 4.5 * 60,
    "blink_max": 0.3,
    "blink_latest": 0.2,
    "blink_total": 0.6,
    "saccade_count": 4,
    "saccade_length_total": 20,
    "saccade_length_max": 12,
    "saccade_length_mean": 5,
    "saccade_time_total": 0.15,
    "saccade_time_mean": 0.0375,
    "saccade_time_max": 0.06,
    "saccade_speed_mean": (50 + 100 + 100 + 200) / 4,
    "saccade_speed_overall": 20 / 0.15,
    "pupil_mean": 3.5,
    "fixation_median": 0.4,
    "fixation_ratio": 2.2 / 5,
    "fixation_spread": sqrt((54 + 108.8) / 5),
    "fixation_range_x": 9,
    "fixation_sd": 0.3,  # deviations -0.3, -0.1, -0.1, 0 and 0.5
    "fixation_skew": 5 / (4 * 3) * 0.096 / 0.3**3,
    "fixation_kurtosis": 5 * 6 / (4 * 3 * 2) * 0.0708 / 0.3**4 - 3 * 16 / (3 * 2),
    "fixation_first": 0,
    "blink_count_sd": sqrt(0.8),  # 0, 2, 0, 1 and 0 blinks
    "fixation_areas": 2,  # all in the middle ninth of the screen, but (9, 12)
    "fixation_returns": 1,
    "fixation_centre": sqrt(3**2 + 3.2**2),
    "fixation_centre_weighted": sqrt(6.9**2 + 7.6**2) / 2.5,
    "fixation_range_y": 12,
    "saccade_length_median": 3.5,
    "saccade_length_sd": sqrt(70 / 3),  # deviations -4, -2, -1 and 7
    "saccade_length_skew": 4 / (3 * 2) * 270 / (70 / 3) ** 1.5,
    "saccade_length_kurtosis": 4 * 5 / (3 * 2) * 2674 / (70 / 3) ** 2 - 3 * 9 / 2,
    "fixation_path": 3 + 4 + 10 + 15,
    "saccade_global_local": (3 + 1) / (1 + 1),
    "saccade_spread": sqrt((42.75 + 96) / 4),
}


def test_the_features_are_the_papers_23_and_21():
    assert (len(TIME_RELATED), len(TIME_INDEPENDENT)) == (23, 21)
    assert list(ON_PAPER) == list(FEATURES)


def test_every_feature_of_a_window_worked_out_on_paper():
    window = window_features(SAMPLES, EVENTS, SCREEN).iloc[0]
    assert window[list(FEATURES)].to_dict() == pytest.approx(ON_PAPER)
    assert window["ready"] == 5.5 + 1


def test_the_first_fixation_is_measured_from_the_centre():
    assert window_features(SAMPLES, EVENTS[8:], SCREEN)["fixation_first"][0] == 5


def test_a_fixation_with_no_position_is_nobodys_neighbour():
    events = EVENTS.copy()
    events.loc[10, ["x", "y"]] = NAN
    (neighbour,) = window_features(SAMPLES, events, SCREEN)["fixation_neighbour"]
    assert neighbour == pytest.approx((0 + 3 + 4 + 0) / 4)


def test_named_areas_replace_the_grid_and_outside_is_none_of_them():
    events = EVENTS.assign(area=None)
    events.loc[[2, 4, 8, 10, 12], "area"] = ["a", "b", "outside", "b", "c"]
    window = window_features(SAMPLES, events, SCREEN).iloc[0]
    assert (window["fixation_areas"], window["fixation_returns"]) == (3, 1)


def test_a_count_of_nothing_is_zero_and_a_mean_of_nothing_is_missing():
    window = window_features(SAMPLES, EVENTS[:0], SCREEN).iloc[0]
    assert window[["fixation_count", "blink_max", "saccade_length_total", "blink_rate"]].eq(0).all()
    assert window[["fixation_mean", "saccade_speed_overall", "fixation_spread"]].isna().all()
    assert np.isnan(window_features(SAMPLES, EVENTS[:5], SCREEN)["fixation_skew"][0])


def test_windows_are_500_samples_and_overlap_by_100():
    samples = pd.DataFrame({"time": np.arange(1400) / 100, "pupil": 3.0, "status": "tracked"})
    extra = {"first": lambda own, _: own.index[0], "size": lambda own, _: len(own)}
    windows = window_features(samples, EVENTS, SCREEN, extra=extra)
    assert (list(windows["first"]), list(windows["size"])) == ([0, 400, 800], [500] * 3)
    assert list(windows["fixation_count"]) == [5, 1, 0]
    assert window_features(samples[:499], EVENTS, SCREEN).empty


@pytest.mark.parametrize(
    "name", ["pupil_mean", "tracked", "start", "label", "person", "recording", "lapsed"]
)
def test_an_extra_feature_may_not_take_another_columns_name(name):
    with pytest.raises(ValueError, match=f"{name!r} has the name of another column"):
        window_features(SAMPLES, EVENTS, SCREEN, extra={name: lambda *_: 1.0})


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=3, max_size=12))
def test_the_hull_agrees_with_qhull(points):
    assume(np.linalg.matrix_rank(np.subtract(points, points[0])) == 2)
    (area,), _ = shapes(np.array(points) @ [1, 1j], np.array([0, len(points)]))
    assert area == pytest.approx(ConvexHull(points).volume)


def numbered_windows():
    start = np.tile(4.0 * np.arange(5), 2)
    return pd.DataFrame(
        {"recording": list("aaaaabbbbb"), "start": start, "end": start + 5, "ready": start + 6}
    ).assign(tracked=1.0, value=np.arange(10.0), label=np.arange(10) == 3)


def test_sequences_span_no_two_recordings_and_hold_some_gaze():
    windows = numbered_windows()
    windows.loc[5:7, "tracked"] = 0
    data = make_sequences(windows, steps=3, features=["value"])
    assert data.values[..., 0].tolist() == [[0, 1, 2], [1, 2, 3], [2, 3, 4], [6, 7, 8], [7, 8, 9]]
    assert list(data.index["label"]) == [False, True, False, False, False]
    assert data.index.loc[1, ["start", "end"]].tolist() == [4, 18]


def test_a_window_is_positive_if_it_holds_the_onset():
    windows = numbered_windows()[:5]
    assert list(label_windows(windows, [4.5, 13])) == [True, True, False, True, False]
    assert list(label_windows(windows, [13], horizon=4)) == [False, False, True, False, False]
