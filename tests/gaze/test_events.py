import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from traces import SCREEN, in_degrees, lose, staircase

from aerogaze.datasets.lund import load_lund
from aerogaze.datasets.radar import simulate_radar
from aerogaze.gaze import clean, detect_events, label_samples
from aerogaze.recordings import read
from support.human_coded import agreement


def counts(events):
    return tuple((events["kind"] == kind).sum() for kind in ("fixation", "saccade", "blink"))


@pytest.mark.parametrize("rate", [30, 60, 100, 120, 250, 300, 500, 1000])
@pytest.mark.parametrize("clock", ["even", "jittered", "whole milliseconds"])
def test_the_same_events_at_any_rate_and_on_any_clock(rate, clock):
    time = np.arange(5 * rate) / rate
    if clock == "jittered":
        time += np.random.default_rng(1).uniform(-0.3, 0.3, time.size) / rate
    recording = lose(staircase(time), 2.4, 2.6)
    if clock == "whole milliseconds":
        recording.samples["time"] = time.round(3)
    events = detect_events(clean(recording))
    assert counts(events) == (6, 4, 1)
    saccades = events[events["kind"] == "saccade"]
    # A last step slower than 15°/s is no part of a saccade, and at 30 Hz that can be 0.5°.
    np.testing.assert_allclose(saccades["amplitude"], [6, 10, 7, 7], atol=max(0.3, 15 / rate))
    np.testing.assert_allclose(saccades["offset"], [1, 2, 3, 4], atol=0.01 + 2 / rate)


@pytest.mark.parametrize("noise", [0.005, 0.05, 0.2])
def test_the_threshold_follows_the_noise(noise):
    assert counts(detect_events(clean(staircase(np.arange(500) / 100, noise)))) == (5, 4, 0)


def test_a_jump_hidden_by_a_blink_is_no_saccade():
    events = detect_events(clean(lose(staircase(np.arange(500) / 100), 0.9, 1.1)))
    assert counts(events) == (5, 3, 1)


def test_an_overshoot_is_not_part_of_the_saccade():
    time = np.arange(1000) / 500
    x = np.interp(time, [1, 1.04, 1.056], [0, 9, 8])
    events = detect_events(clean(in_degrees(time, x)))
    assert counts(events) == (2, 1, 0)
    assert events["offset"][1] == pytest.approx(1.04, abs=0.005)


def test_samples_take_the_kind_of_the_event_that_holds_them():
    events = pd.DataFrame({"kind": ["fixation", "blink"], "onset": [1, 3], "offset": [2, 4]})
    labels = label_samples(events, [0.5, 1, 1.9, 2, 3, 4])
    assert list(labels) == ["other", "fixation", "fixation", "other", "blink", "other"]


def test_the_detector_agrees_with_the_simulated_truth():
    session = simulate_radar(0, minutes=3)
    samples = clean(session.recording).dropna()
    events = detect_events(clean(session.recording))
    found, true = (label_samples(e, samples["time"]) for e in (events, session.true_events))
    assert cohen_kappa_score(found, true) > 0.75


def test_the_detector_keeps_its_agreement_with_a_human_coder(public):
    coded = public(load_lund)
    table = agreement.sample_table(coded).assign(found=agreement.detector_labels(coded))
    floors = {"img": (0.7397, 0.8439), "dots": (0.0271, 0.7176), "video": (0.0779, 0.7902)}
    for stimulus, part in table.groupby("stimulus"):
        for kind, floor in zip(("fixation", "saccade"), floors[stimulus], strict=True):
            assert cohen_kappa_score(part["found"] == kind, part["RA"] == kind) >= floor


def test_the_awkward_inputs_give_their_stated_events(shared):
    folder = shared / "awkward_inputs"
    expected = pd.read_csv(folder / "expected.csv", index_col="file").dropna(subset="fixations")
    cleaned = {name: clean(read(folder / name, screen=SCREEN)[0]) for name in expected.index}
    events = {name: detect_events(samples) for name, samples in cleaned.items()}
    assert {name: counts(found) for name, found in events.items()} == {
        row.Index: (row.fixations, row.saccades, row.blinks) for row in expected.itertuples()
    }
    assert min(samples["pupil"].min() for samples in cleaned.values()) >= 3.4
    assert cleaned["island_and_long_gap.csv"].query("2.399 < time < 4.397")["x"].isna().sum() == 500
    blink = events["island_and_long_gap.csv"].query("kind == 'blink'").iloc[0]
    assert (blink["onset"], blink["offset"]) == pytest.approx((1.628, 1.8))
    slow = events["low_rate_30hz.csv"].query("kind == 'fixation'")
    np.testing.assert_allclose(slow["onset"], [0, 0.6, 1.2, 2.2, 2.8], atol=0.001)
    last = events["ends_in_fixation.csv"].iloc[-1]
    assert (last["onset"], last["offset"]) == pytest.approx((1.2, 1.396), abs=0.009)
    np.testing.assert_allclose(SCREEN.to_pixels(last["x"], last["y"]), (1400, 350), atol=1)
