import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerogaze.gaze import make_sequences, relative_features


def numbered_windows(step, count=12):
    start = 0.1 + step * np.arange(count)
    times = {"start": start, "end": start + 5, "ready": start + 6}
    return pd.DataFrame(times).assign(recording="a", tracked=1.0, number=range(count), label=False)


@given(st.sets(st.integers(2, 11)), st.sampled_from([0.7, 4, 5]), st.integers(1, 4))
def test_no_sequence_reaches_across_a_missing_window(missing, step, steps):
    windows = numbered_windows(step).drop(missing).sample(frac=1, random_state=0)
    runs = [list(range(first, first + steps)) for first in range(13 - steps)]
    found = make_sequences(windows, steps, ["number"]).values[..., 0]
    assert found.tolist() == [run for run in runs if not missing & set(run)]


def test_windows_that_never_meet_make_no_sequence():
    assert make_sequences(numbered_windows(4)[::2], 2, ["number"]).index.empty


def test_two_recordings_of_one_name_or_the_label_as_a_feature_are_refused():
    windows = numbered_windows(4)
    with pytest.raises(ValueError, match="its own name"):
        make_sequences(pd.concat([windows, windows]), 2, ["number"])
    with pytest.raises(ValueError, match="cannot be a feature"):
        make_sequences(windows, 2, ["label"])


def test_relative_features_worked_by_hand():
    # With no forgetting or smoothing: 2 is 1 above the mean of 0 and 2, whose SD is the root of 2.
    windows = numbered_windows(4, 3).assign(number=[0, 2, 1])
    found = relative_features(windows, 1e12, 1e-3, ["number"])["number"]
    np.testing.assert_allclose(found, [np.nan, 2**-0.5, 0], atol=1e-6)


@given(st.integers(2, 11), st.floats(0.1, 50), st.floats(-50, 50))
def test_relative_features_ignore_the_future_other_people_and_units(now, scale, offset):
    own = numbered_windows(4).assign(number=np.random.default_rng(0).normal(size=12))
    moved = own[:now].assign(number=scale * own["number"] + offset)
    mixed = pd.concat([numbered_windows(4).assign(recording="b"), moved])[::-1]
    alone, together = (relative_features(w, features=["number"]) for w in (own, mixed))
    np.testing.assert_allclose(together["number"][:now][::-1], alone["number"][:now], atol=1e-6)
