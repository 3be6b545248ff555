import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerogaze.gaze import make_sequences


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
