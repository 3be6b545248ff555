"""The forms that the arguments of `gaze` may take, and the advice for the wrong ones."""

from dataclasses import replace

import numpy as np
import pytest
from traces import SCREEN, lose, staircase

from aerogaze import gaze
from aerogaze.datasets.radar import simulate_radar
from aerogaze.recordings import InputError, Recording, read, read_fixations
from aerogaze.study.own import Monitor

TIME = np.arange(0, 5, 0.004)


def test_thresholds_are_keywords_and_leave_no_trace():
    recording = lose(staircase(TIME), 1.3, 1.55)

    def count(kind, samples, **thresholds):
        return (gaze.detect_events(samples, **thresholds)["kind"] == kind).sum()

    assert count("blink", gaze.clean(recording, longest_blink=0.1)) == 0
    assert count("blink", gaze.clean(recording)) == 1
    assert count("saccade", gaze.clean(recording), smallest_saccade=8) == 1  # of 6, 10, 7 and 7°
    assert count("saccade", gaze.clean(recording)) == 4
    with pytest.raises(TypeError, match="longest_blink"):
        gaze.clean(recording, longest_blnk=0.1)
    with pytest.raises(ValueError, match="above zero"):
        gaze.clean(recording, longest_blink=-1)


def test_a_table_or_a_list_gets_advice():
    recording = staircase(TIME)
    for reader in (read, read_fixations):
        with pytest.raises(InputError, match=r"Recording\(table, screen\)"):
            reader(recording.samples)
    with pytest.raises(InputError, match="take each in turn"):
        gaze.measure([recording])
    with pytest.raises(InputError, match="`clean` returns"):
        gaze.detect_events(recording.samples)


def test_areas_may_be_a_dictionary():
    halves = {
        "left": {"rectangle": [0, 0, 900, 1080]},
        "right": {"rectangle": [900, 0, 1920, 1080]},
    }
    dwells = gaze.measure(staircase(TIME), halves).dwells()
    assert dwells["area"].tolist() == ["right", "left", "right"]
    with pytest.raises(ValueError, match="rectangle = "):
        gaze.measure(staircase(TIME), {"left": [0, 0, 900, 1080]})


@pytest.mark.parametrize(
    ("scale", "said"), [([1000, 1, 1], "milliseconds"), ([1, 1 / 1920, 1 / 1080], "0 and 1")]
)
def test_wrong_units_are_refused_offline_and_live(scale, said):
    recording = simulate_radar(0, minutes=1).recording
    samples = recording.samples[["time", "x", "y"]] * scale
    with pytest.raises(InputError, match=said):
        gaze.measure(Recording(samples, SCREEN))
    with pytest.raises(InputError, match=said):
        Monitor(recording, (), None, None, 0.2).update(samples)


def test_results_have_a_short_repr():
    recording = staircase(TIME)
    measured = gaze.measure(replace(recording, name="P1"))
    sequences = gaze.make_sequences(measured.windows().assign(recording="P1"), steps=1)
    assert repr(measured.recording) == "<Recording 'P1': 1,250 samples in deg>"
    assert repr(measured) == "<Measurement of 'P1': 9 events>"
    assert repr(sequences) == "<Sequences: 1 of 1 windows and 44 features>"
