"""Planted events stay the same whatever the tracker does to them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from traces import SCREEN, counts, in_degrees, lid, lose, of_gaze, scan, staircase, two_eyes

from aerogaze.datasets.radar import simulate_radar
from aerogaze.gaze import LOOK_AHEAD_S, clean, detect_events, doubts, window_features
from aerogaze.recordings import Recording

RATES = [30, 50, 60, 90, 100, 120, 200, 250, 300, 500, 1000]
SEEDED = settings(derandomize=True, deadline=None, max_examples=60)


def clock(seconds, rate):
    return np.arange(round(seconds * rate)) / rate


def still(seconds=10, rate=120, x=0.0, pupil=3.5, seed=0):
    time = clock(seconds, rate)
    noise = np.random.default_rng(seed).normal(0, 0.03, (3, time.size))
    return in_degrees(time, x + noise[0], noise[1], pupil + noise[2] / 2)


def assert_near(recording, saccades, within=0.1):
    assert counts(recording) == pytest.approx((saccades + 1, saccades, 0), rel=within)


@SEEDED
@given(
    rate=st.sampled_from(RATES),
    off=st.sampled_from([0.999, 1, 1.001]),
    noise=st.sampled_from([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8]),
    drops_out=st.booleans(),
    seed=st.integers(0, 999),
)
def test_counts_stay_within_a_tenth_at_any_rate_and_noise_and_with_an_eye_dropping_out(
    rate, off, noise, drops_out, seed
):
    time, rng = clock(30, rate * off), np.random.default_rng(seed)
    gaze, saccades = scan(time, 0, seed=seed)
    left, right = (
        of_gaze(time, gaze + apart + rng.normal(0, noise, (time.size, 2)) @ [1, 1j])
        for apart in (0, 1.5 - 0.5j)
    )
    for start in rng.uniform(0, 30, 20):
        lose(right, start, start + rng.exponential(0.4))
    assert_near(two_eyes(left, right) if drops_out else left, saccades)


@pytest.mark.parametrize("noise", [0.05, 0.1, 0.2, 0.3])
def test_saccades_of_one_or_two_degrees_survive_at_120_hz(noise):
    time = clock(30, 120)
    gaze, saccades = scan(time, noise, sizes=(1, 2))
    assert_near(of_gaze(time, gaze), saccades)


@pytest.mark.parametrize("rate", [60, 250])
@pytest.mark.parametrize("noise", [0.05, 0.3, 0.8])
def test_noise_alone_makes_no_saccades_even_when_it_comes_suddenly(rate, noise):
    time = clock(30, rate)
    size = np.where(time % 10 < 8, 0.05, noise)
    assert (
        counts(in_degrees(time, *size * np.random.default_rng(0).normal(size=(2, time.size))))[1]
        <= 1
    )


@pytest.mark.parametrize(("tracker", "log"), [(30, 120), (30, 60), (50, 60), (50, 120), (60, 1000)])
@pytest.mark.parametrize("noise", [0.02, 0.15, 0.4])
def test_held_samples_make_no_events(tracker, log, noise):
    gaze, saccades = scan(clock(30, tracker), noise)
    time = clock(30, log)
    assert_near(of_gaze(time, gaze[(time * tracker + 1e-6).astype(int)]), saccades, 0.05)


def test_rounded_samples_are_not_taken_for_held_ones():
    time = clock(30, 60)
    gaze, _ = scan(time, 0.01)
    exact, rounded = (
        detect_events(clean(of_gaze(time, g))) for g in (gaze, (gaze * 30).round() / 30)
    )
    np.testing.assert_allclose(rounded["duration"], exact["duration"], atol=0.035)


@pytest.mark.parametrize("rates", [(120, 30, 120), (30, 250, 60), (500, 60, 500)])
@pytest.mark.parametrize("noise", [0.03, 0.3])
def test_a_rate_that_changes_makes_no_events_and_no_loss(rates, noise):
    time = np.concatenate([12 * part + clock(12, rate) for part, rate in enumerate(rates)])
    gaze, saccades = scan(time, noise)
    assert_near(of_gaze(time, gaze), saccades, 0.05)
    assert clean(of_gaze(time, gaze))["x"].notna().all()


@pytest.mark.parametrize("first_loss", [0, 0.5])
def test_one_eye_dropping_out_moves_neither_gaze_nor_pupil(first_loss):
    right = still(x=2.0, pupil=4.3, seed=1)
    for start in np.arange(first_loss, 10):
        lose(right, start, start + 0.17)
    recording = two_eyes(still(), right)
    assert counts(recording) == (1, 0, 0)
    settled = clean(recording).query("time > 3")
    np.testing.assert_allclose(settled["x"], 1, atol=0.15)
    np.testing.assert_allclose(settled["pupil"], 3.9, atol=0.08)


@pytest.mark.parametrize("fault", ["wild", "frozen", "winks"])
def test_the_good_eye_is_used_while_the_other_is_wrong(fault):
    time = clock(5, 120)
    left, right = staircase(time), staircase(time, seed=1)
    during = (time > 0.7) & (time < 1.5)
    if fault == "wild":
        right.samples.loc[during, "x"] -= 25
    elif fault == "frozen":
        right.samples.loc[during, ["x", "y"]] = 0.01
    else:
        lose(lid(right, 1.3, 1.5, 0.04, 0.05), 1.3, 1.5)
    samples = clean(two_eyes(left, right))
    np.testing.assert_allclose(samples[["x", "y"]], left.samples[["x", "y"]], atol=0.15)


def test_eyes_that_take_turns_in_the_rows_are_one_steady_signal():
    time = clock(5, 120)
    left, right = staircase(time), staircase(time + 1 / 240, seed=1)
    right.samples["x"] += 1.5
    assert counts(two_eyes(left, lose(right, 1.5, 3.5))) == (5, 4, 0)


def test_a_blink_needs_both_eyes():
    recording = two_eyes(lose(still(), 2, 2.3), lose(lose(still(seed=1), 2.1, 2.35), 5, 5.2))
    blinks = detect_events(clean(recording)).query("kind == 'blink'")
    np.testing.assert_allclose(blinks[["onset", "offset"]], [[2.1, 2.3]], atol=0.01)


@pytest.mark.parametrize("rate", [60, 120, 500])
def test_flicker_is_no_blink_and_hides_none(rate):
    recording = lose(still(20, rate), 10, 10.2)
    dropped = np.random.default_rng(0).random(20 * rate) < 0.4
    dropped[: rate // 5] = dropped[:: rate // 12] = (
        False  # an unbroken gap of over 100 ms would be a blink
    )
    recording.samples.loc[dropped, ["x", "y"]] = np.nan
    assert counts(recording) == (2, 0, 1)


def test_a_tracker_of_five_samples_a_second_has_no_saccades_to_show():
    assert counts(still(100, rate=5)) == (1, 0, 0)


def test_a_blink_may_hold_one_island():
    assert counts(lose(lose(still(rate=100), 2, 2.03), 2.04, 2.07)) == (2, 0, 1)


@pytest.mark.parametrize("rate", [59.94, 60, 60.06])
def test_three_lost_samples_at_about_60_hz_are_a_blink(rate):
    assert counts(lose(still(rate=rate), 99.5 / rate, 102.5 / rate))[2] == 1


def test_the_vendors_marks_say_which_losses_are_blinks():
    recording = lose(lose(lose(still(), 2, 2.2), 4, 4.2), 6, 7.5)
    blinks = detect_events(clean(replace(recording, blinks=((4, 4.2), (6, 7.5)))))
    np.testing.assert_allclose(
        blinks.query("kind == 'blink'")[["onset", "offset"]], [[4, 4.2], [6, 7.5]]
    )
    assert counts(replace(recording, blinks=()))[2] == 0


@pytest.mark.parametrize("rate", [30, 120, 1000])
@pytest.mark.parametrize(
    ("seconds", "closing", "opening", "closed"),
    [
        (0.6, 0.1, 0.2, 0.6),
        (3, 0.3, 0.3, 3),
        (3, None, None, 0),
        (3, 0.1, 1e-9, 0),
        (6, 0.1, 0.2, 0),
    ],
)
def test_a_long_loss_is_a_closure_if_the_lid_closes_and_soon_opens(
    rate, seconds, closing, opening, closed
):
    recording = still(rate=rate)
    if closing:
        lid(recording, 1, 1 + seconds - 1e-6, closing, opening)
    samples = clean(lose(recording, 1, 1 + seconds))
    window = window_features(samples, detect_events(samples), SCREEN, length=10).iloc[0]
    assert window["blink_total"] == pytest.approx(closed, abs=0.04)
    assert window["saccade_count"] == 0
    assert samples["pupil"].min() > 3.3


@pytest.mark.parametrize("rate", [60, 120, 500])
@pytest.mark.parametrize("depth", [0.25, 0.5])
def test_a_half_closed_lid_is_a_blink_and_no_pair_of_saccades(rate, depth):
    recording = lid(still(rate=rate), 2, 2.05, depth=depth)
    assert counts(recording) == (2, 0, 1)
    assert clean(recording)["pupil"].min() > 3.3


@pytest.mark.parametrize("rate", [60, 120, 500])
def test_a_glitch_is_no_blink_but_a_slow_drag_is(rate):
    glitch, time = still(rate=rate), still(rate=rate).samples["time"]
    glitch.samples.loc[[2 * rate - 2, 2 * rate - 1], "y"] += [6, 12]
    assert counts(lose(glitch, 2, 2 + 1 / rate))[2] == 0
    dragged = still(rate=rate)
    dragged.samples["y"] += np.interp(time, [1.95, 2, 2.05], [0, 12, 0])
    blinks = detect_events(clean(lose(dragged, 2, 2 + 1 / rate))).query("kind == 'blink'")
    assert blinks["duration"].tolist() == [pytest.approx(0.09, abs=0.02)]


@pytest.mark.parametrize(("with_pupil", "opening"), [(True, 0.4), (False, 0.25)])
def test_a_blinks_edge_lasts_until_the_lid_is_up(with_pupil, opening):
    recording = lose(lid(still(rate=250), 2, 2.15, opening=opening), 2, 2.15)
    if not with_pupil:
        recording.samples["pupil"] = np.nan
    assert clean(recording)["y"].abs().max() < 0.6
    assert counts(recording) == (2, 0, 1)


@pytest.mark.parametrize(
    ("unit", "usual", "wrong"), [("mm", 3.5, 24), ("mm", 3.5, 0.3), ("arbitrary", 40, 300)]
)
def test_an_impossible_pupil_is_left_out(unit, usual, wrong):
    recording = still(pupil=usual)
    recording.samples.loc[300:420, "pupil"] = wrong
    np.testing.assert_allclose(
        clean(replace(recording, pupil_unit=unit))["pupil"].dropna(), usual, atol=0.1
    )
    assert counts(replace(recording, pupil_unit=unit)) == (1, 0, 0)


@pytest.mark.parametrize("code", [-1, 9999, -32768])
def test_a_numeric_code_for_a_lost_eye_is_a_loss(code):
    raw = still().samples
    raw[["x", "y"]] = 500 + 40 * raw[["x", "y"]]
    raw.loc[300:320, ["x", "y"]] = code
    assert counts(Recording(raw, SCREEN)) == (2, 0, 1)


@pytest.mark.parametrize(("seconds", "fixations"), [(0.05, 1), (0.2, 2), (9, 2)])
@pytest.mark.parametrize("rate", [100, 120, 1000])
def test_a_leap_faster_than_an_eye_is_no_saccade(rate, seconds, fixations):
    recording = still(rate=rate)
    recording.samples.loc[recording.samples["time"].between(3, 3 + seconds), "x"] += 14
    assert counts(recording) == (fixations, 0, 0)


def troubled(rate, noise, seed):
    """Two eyes with blinks, closures, half-closed lids, flicker and losses, close together."""
    time, rng = clock(24, rate), np.random.default_rng(seed)
    gaze = scan(time, 0, (1, 10), seed)[0]
    eyes = [
        of_gaze(time, gaze + x + rng.normal(0, noise, (time.size, 2)) @ [1, 1j]) for x in (0, 1)
    ]
    for start in rng.uniform(0, 24, 25):
        stop = start + rng.choice(
            [0.02, 0.06, 0.2, 0.45, 0.6, 2, 5], p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.07, 0.03]
        )
        with_lid, hidden = rng.random(2) < 0.7
        for eye in eyes[: rng.choice([1, 2, 2, 2])]:
            if with_lid:
                lid(eye, start, stop)
            if hidden:
                lose(eye, start, stop)
    return two_eyes(*eyes)


@SEEDED
@given(
    rate=st.sampled_from([30, 60, 250]),
    noise=st.sampled_from([0.03, 0.15, 0.6]),
    seed=st.integers(0, 9999),
    now=st.floats(11, 23),
)
def test_nothing_waits_for_more_than_the_look_ahead(rate, noise, seed, now):
    def settled(recording):
        samples = clean(recording)
        events = detect_events(samples)
        windows = window_features(samples, events, SCREEN, length=1, overlap=0.5)
        until = now - LOOK_AHEAD_S
        return (
            samples[samples["time"] < until],
            events[events["offset"] < until],
            windows[windows["ready"] < now],
        )

    whole = troubled(rate, noise, seed)
    so_far = replace(whole, samples=whole.samples[whole.samples["time"] <= now])
    for live, later in zip(settled(so_far), settled(whole), strict=True):
        pd.testing.assert_frame_equal(live, later)


def said(recording):
    samples = clean(recording)
    return " ".join(doubts(recording, samples, detect_events(samples)))


def test_good_recordings_raise_no_doubts():
    time = clock(60, 60)
    assert said(of_gaze(time, scan(time, 0.8)[0])) == said(lose(still(1), 0.4, 0.6)) == ""
    assert said(lose(still(), 0, 10)) == ""
    assert [said(simulate_radar(n, 2, seed=1).recording) for n in range(4)] == [""] * 4


def test_doubts_name_what_is_wrong():
    time, blinking = clock(30, 60), still(30)
    for start in np.arange(0.2, 30, 0.5):
        lose(blinking, start, start + 0.15)
    assert "120 blinks a minute" in said(blinking)
    assert "480 saccades a minute" in said(
        in_degrees(time, 5 * ((time + 0.06) * 8 // 1 % 2) + still(30, 60).samples["x"])
    )
    assert "0 saccades in 2 minutes" in said(still(120, 30))
    marked = replace(
        lose(lose(still(30), 2, 5.5), 8, 11.5), blinks=((2, 5.5), (8, 11.5), (20, 23.5))
    )
    assert "shut for 35%" in said(marked)
    assert "75% repeat" in said(of_gaze(time, scan(time)[0][::4].repeat(4)))
    assert "noise is about 1." in said(of_gaze(time, scan(time, 1.5)[0]))
    assert "pupil sizes are impossible" in said(still(pupil=24))
