import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from traces import SCREEN, in_degrees, lose

from aerogaze.gaze import clean, detect_events, quality, window_features
from aerogaze.recordings import InputError, Recording

TIME = np.arange(400) / 100


def ramp():
    return in_degrees(TIME, x=TIME, pupil=3 + TIME / 10)


def test_a_short_dropout_is_filled_from_its_neighbours():
    samples = clean(lose(ramp(), 1.0, 1.04))
    assert list(samples["status"][99:105]) == ["tracked", *["filled"] * 4, "tracked"]
    np.testing.assert_allclose(samples["x"], TIME)


def test_a_blink_leaves_gaze_empty_and_bridges_the_pupil_past_its_edges():
    recording = lose(ramp(), 1.0, 1.2)
    recording.samples.loc[[97, 98, 99, 120, 121], "pupil"] = 1.0
    samples = clean(recording)
    assert list(samples["status"][95:125]) == ["edge"] * 5 + ["blink"] * 20 + ["edge"] * 5
    assert list(np.flatnonzero(samples["x"].isna())) == list(range(95, 125))
    np.testing.assert_allclose(samples["pupil"], 3 + TIME / 10)


@pytest.mark.parametrize(("length", "status"), [(0.05, "blink"), (0.5, "blink"), (0.51, "lost")])
def test_the_limits_of_a_blink_are_inclusive(length, status):
    samples = clean(lose(ramp(), 1.0, 1.0 + length))
    assert samples["status"][102] == status
    assert np.isnan(samples["pupil"][102]) == (status == "lost")


def test_missing_rows_are_a_gap_and_no_blink():
    samples = clean(Recording(ramp().samples.drop(range(100, 120)), SCREEN))
    assert len(samples) == 400
    assert set(samples["status"][100:120]) == {"lost"}


def test_a_loss_at_either_end_is_never_invented():
    samples = clean(lose(lose(ramp(), 0, 0.02), 3.8, 4))
    assert samples[["x", "pupil"]].iloc[[0, 1, 380, 399]].isna().all(axis=None)


def test_a_wild_sample_is_replaced():
    recording = ramp()
    recording.samples.loc[200, "y"] = 9.0
    samples = clean(recording)
    assert samples["y"].abs().max() == 0
    assert samples["status"][200] == "filled"


def test_one_coordinate_of_zero_pixels_is_no_look_at_the_edge():
    raw = pd.DataFrame({"time": TIME, "x": 960.0, "y": 540.0})
    raw.loc[100:103, "y"] = 0
    assert clean(Recording(raw, SCREEN))["y"].abs().max() == 0


def test_a_tracker_that_drops_every_tenth_row_loses_nothing():
    time = np.arange(2000) / 500
    samples = clean(in_degrees(np.delete(time, np.s_[5::10]), 1.0))
    assert len(samples) == 2000
    assert samples["x"].notna().all()


@given(st.randoms(use_true_random=False))
def test_the_order_of_rows_and_their_repeats_change_nothing(random):
    recording = lose(ramp(), 1.0, 1.2)
    rows = list(range(400)) + random.choices(range(400), k=5)
    np.random.default_rng(random.randrange(99)).shuffle(rows)
    shuffled = in_degrees(**recording.samples.iloc[rows])
    pd.testing.assert_frame_equal(clean(shuffled), clean(recording))


def test_quality_counts_each_status():
    recording = lose(lose(ramp(), 1.0, 1.2), 2.0, 3.0)
    found = quality(recording, clean(recording))
    assert found["rate_hz"] == pytest.approx(100)
    assert (found["blink"], found["edge"], found["lost"]) == (20 / 400, 10 / 400, 110 / 400)
    assert found["lost_as_read"] == 120 / 400


def test_a_recording_that_is_all_loss_has_no_events():
    samples = clean(lose(ramp(), 0, 4))
    events = detect_events(samples)
    assert events.empty
    assert list(window_features(samples, events, SCREEN, 2, 0)["tracked"]) == [0, 0]


def test_unusable_clocks_are_refused():
    with pytest.raises(ValueError, match="two or more different times"):
        clean(in_degrees([1.0, 1.0], 0.0))
    with pytest.raises(ValueError, match="split the file"):
        clean(in_degrees(np.append(TIME, 1.7e9), 0.0))
    with pytest.raises(ValueError, match="jumps by 43,196 s at 4"):
        clean(in_degrees(np.append(TIME, TIME + 12 * 3600), 0.0))
    with pytest.raises(ValueError, match="starts again"):
        clean(in_degrees(np.append(TIME, TIME), 0.0))


@pytest.mark.parametrize("rate", [30, 60, 2000])
def test_times_in_milliseconds_are_refused(rate):
    samples = pd.DataFrame({"time": 1000 * np.arange(300) / rate, "x": 0.0, "y": 0.0})
    with pytest.raises(InputError, match="divide milliseconds by 1000"):
        clean(Recording(samples, gaze_unit="deg", origin="centre-down"))
