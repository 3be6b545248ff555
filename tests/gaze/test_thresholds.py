"""Each threshold of `clean` and `detect_events` moves the result the way that its name says."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from traces import in_degrees, lid, lose, of_gaze, scan, staircase

from aerogaze.gaze import clean, detect_events
from aerogaze.gaze.thresholds import Cleaning, Detection

RATE = 250
TIME = np.arange(10 * RATE) / RATE
DEFAULTS = Cleaning()._asdict() | Detection()._asdict() | {"shortest_fixation": 0.06}


def moving(x=0.0, y=0.0, pupil=3.5, noise=0.02):
    jitter = np.random.default_rng(0).normal(0, noise, (2, TIME.size))
    return in_degrees(TIME, x + jitter[0], y + jitter[1], pupil)


def gap(seconds):
    return lose(moving(), 2, 2 + seconds)


def closure(seconds, **how):
    return lose(lid(moving(), 2, 2 + seconds, **how), 2, 2 + seconds)


def jump(degrees, seconds):
    back = 2 + seconds - 1e-9
    return moving(degrees * ((TIME >= 2) & (back > TIME)))


def through(*corners):
    """A signal that runs straight between these (time, value) pairs."""
    return np.interp(TIME, *np.transpose(corners))


def noisy(noise=0.5):
    return of_gaze(TIME, scan(TIME, noise, sizes=(1, 12))[0])


def stairs(noise=0.02):
    """Saccades of 6°, 10°, 7° and 7° that take 40 ms: 150, 250, 175 and 175°/s."""
    return staircase(TIME, noise)


def burst():
    """No saccade, and half a second of noise that could pass for many."""
    return moving(noise=np.where((TIME > 5) & (TIME < 5.5), 0.25, 0.02))


def pursuit():
    """A saccade of 5° in the course of 0.5 s of pursuit at 25°/s."""
    return moving(through((2, 0), (2.5, 12.5)) + through((2.24, 0), (2.27, 5)))


def outcome(recording, name, value):
    """Counts of events, their seconds, and the seconds of each status, under one threshold."""
    cleaning, detection = ({name: value}, {}) if name in Cleaning._fields else ({}, {name: value})
    samples = clean(recording, **cleaning)
    events = detect_events(samples, **detection)
    found = (samples["status"].value_counts() / RATE).to_dict()
    found["no pupil"] = samples["pupil"].isna().sum() / RATE
    for kind in ("fixation", "saccade", "blink"):
        durations = events.loc[events["kind"] == kind, "duration"]
        found |= {f"{kind}s": len(durations), f"{kind} time": durations.sum()}
    return found


WITH_OVERSHOOT = moving(through((2, 0), (2.04, 8), (2.1, 8), (2.12, 6)))
DRAGGED = lose(moving(y=through((1.95, 0), (2, 12), (2.05, 0))), 2, 2.004)  # 90 ms beyond 1°
HALF_LIFTED = moving(
    y=through((1.95, 0), (2, 5), (2.05, 5), (2.1, 0)),
    pupil=through((1.95, 4), (2, 2), (2.05, 2), (2.1, 3.4)),  # back to 85%
)
SLOW_LID = lose(moving(y=through((2.2, 5), (2.45, 0))), 2, 2.2)  # 20°/s for 0.25 s

# The threshold, a recording, what is measured, and the right answer for each value.
PLANTED = [
    ("shortest_loss", gap(0.07), "blinks", {0.01: 1, 0.06: 1, 0.09: 0, 1: 0}),
    ("shortest_loss", gap(0.2), "filled", {0.15: 0, 0.25: 0.2}),
    ("longest_fill", replace(gap(0.08), blinks=()), "filled", {0.06: 0, 0.1: 0.08}),
    ("longest_fill", gap(0.04), "filled", {0.02: 0, 0.05: 0.04}),
    ("longest_blink", gap(0.6), "blinks", {0.5: 0, 0.7: 1}),
    ("longest_blink", gap(5), "blinks", {4.5: 0, 6: 1}),
    ("longest_closure", closure(2), "blinks", {1.5: 0, 2.5: 1}),
    ("longest_closure", closure(0.3), "blinks", {0.2: 0, 0.4: 1}),
    ("shortest_valid", lose(gap(0.12), 2.28, 2.4), "blinks", {0.1: 2, 0.2: 1}),
    ("longest_pupil_gap", gap(0.3), "no pupil", {0.3: 0.4, 0.5: 0}),
    ("shortest_edge", gap(0.2), "edge", {0.02: 0.04, 0.16: 0.32, 0.6: 1.2}),
    ("longest_closing", closure(0.2, closing=0.4, opening=1e-9), "edge", {0.02: 0.07, 0.3: 0.35}),
    ("longest_opening", closure(0.2, closing=1e-9, opening=0.4), "edge", {0.02: 0.07, 0.3: 0.35}),
    ("longest_half_blink", lid(moving(), 2, 2.15), "blinks", {0.15: 0, 0.4: 1}),
    ("pupil_covered", closure(2, depth=0.2), "blinks", {0.7: 0, 0.9: 1}),
    ("pupil_lifted", HALF_LIFTED, "blinks", {0.8: 1, 0.9: 0}),
    ("drag_size", lid(moving(), 2, 2.05, depth=0.25), "blinks", {1: 1, 3: 0}),
    ("shortest_drag", DRAGGED, "blinks", {0.06: 1, 0.12: 0}),
    ("shortest_drag", gap(0.04), "blinks", {0.01: 0}),  # a loss is no drag
    ("spike_size", jump(3, 0.004), "filled", {2: 0.004, 4: 0}),
    ("longest_spike", jump(3, 0.02), "filled", {0.01: 0, 0.03: 0.02}),
    ("leap_size", jump(14, 0.04), "filled", {10: 0.04, 20: 0}),
    ("leap_speed", jump(14, 0.04), "filled", {3000: 0.04, 4000: 0}),
    ("longest_leap", jump(14, 0.04), "filled", {0.02: 0, 0.06: 0.04}),
    ("shortest_fixation", stairs(), "fixations", {0.5: 5, 2: 1}),
    ("lowest_peak_speed", stairs(), "saccades", {30: 4, 160: 3, 200: 1, 400: 0, 2000: 0}),
    ("lowest_peak_speed", moving(through((2, 0), (2.1, 1.2)), noise=0), "saccades", {10: 1, 14: 0}),
    ("lowest_peak_speed", stairs(0.5), "saccades", {30: 4, 310: 1, 400: 0}),
    ("peak_over_noise", stairs(), "saccades", {4: 4, 200: 0, 1000: 0}),
    ("highest_speed", stairs(), "saccades", {100: 0, 200: 3, 300: 4}),
    ("smallest_saccade", stairs(), "saccades", {5: 4, 8: 1, 12: 0}),
    ("smallest_saccade", stairs(0.5), "saccades", {5: 4, 8: 1, 12: 0}),
    ("shortest_saccade", stairs(), "saccades", {0.03: 4, 0.08: 0}),
    ("shortest_saccade", stairs(0.5), "saccades", {0.02: 4, 0.08: 0}),
    ("pso_within", WITH_OVERSHOOT, "saccades", {0.04: 2, 0.08: 1}),
    ("smallest_shift", stairs(0.5), "saccades", {5: 4, 8: 1, 12: 0}),
]

# The threshold, a recording, what is measured, and values in the order in which that rises.
RISING = [
    ("pupil_open", closure(0.2, opening=0.5, depth=0.3), "edge", [0.8, 0.93, 0.99]),
    ("drag_speed", SLOW_LID, "edge", [30, 10]),
    ("peak_over_noise", noisy(0.05), "saccades", [60, 30, 15, 4.4]),
    ("onset_over_noise", noisy(0.05), "saccade time", [20, 8, 2.7]),
    ("lowest_onset_speed", noisy(0.01), "saccade time", [100, 50, 15]),
    # Only a saccade that is found by speed can be smaller than `smallest_shift`.
    ("highest_noise", moving(through((2, 0), (2.012, 0.7))), "saccades", [1, 20]),
    ("speed_span", stairs(), "saccade time", [0.004, 0.01, 0.03]),
    ("burst_span", burst(), "saccades", [0.2, 5]),
    ("burst_tolerance", burst(), "saccades", [0.7, 50]),
    ("pursuit_span", pursuit(), "saccade time", [0.05, 0.3]),
    ("pursuit_share", pursuit(), "saccade time", [0.9, 0.1]),
    ("fastest_pursuit", pursuit(), "saccade time", [40, 20]),
    ("shift_over_noise", noisy(), "saccades", [2000, 300, 9]),
    ("shortest_shift", noisy(), "saccade time", [0.005, 0.03, 0.06]),
    ("small_saccade", moving(through((2, 0), (2.1, 1.2))), "saccades", [0.025, 0.05]),
    ("look_behind", noisy(), "saccades", [0.15, 0.7]),
    ("look_ahead", noisy(), "saccades", [0.12, 0.3]),
    ("hop", noisy(), "saccades", [0.25, 0.1]),
    ("usual_duration", noisy(), "saccade time", [0.01, 0.021, 0.04]),
    ("usual_duration_per_degree", noisy(), "saccade time", [0.001, 0.0022, 0.005]),
    # These saccades last longer than is usual for their size.
    ("duration_spread", stairs(0.5), "saccade time", [0.01, 1]),
]


@pytest.mark.parametrize("case", PLANTED, ids=lambda case: case[0])
def test_a_threshold_divides_what_was_planted(case):
    name, recording, measured, answers = case
    found = {value: outcome(recording, name, value)[measured] for value in answers}
    assert found == pytest.approx(answers, rel=0.05)


@pytest.mark.parametrize("case", RISING, ids=lambda case: case[0])
def test_a_threshold_moves_the_result_one_way(case):
    name, recording, measured, values = case
    found = [outcome(recording, name, value)[measured] for value in values]
    assert (np.diff(found) > 0).all(), found


def test_a_cap_that_is_given_holds_in_either_order():
    for thresholds in (
        {"shortest_loss": 0.3, "longest_fill": 0.1},
        {"longest_fill": 0.1, "shortest_loss": 0.3},
    ):
        assert clean(gap(0.2), **thresholds)["status"][2 * RATE + 5] == "lost"


def test_a_long_speed_span_does_not_bridge_a_blink():
    events = detect_events(clean(gap(0.1)), speed_span=0.5)
    (blink,) = events.query("kind == 'blink'").itertuples()
    fixations = events.query("kind == 'fixation'")
    assert not fixations["offset"].between(blink.onset, blink.offset).any()
    assert fixations["x"].notna().all()


def test_every_threshold_is_tested_and_documented_with_its_default():
    assert {case[0] for case in PLANTED + RISING} == set(DEFAULTS)
    page = (Path(__file__).parents[2] / "docs/features.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+\.?\d*)", page, re.M)
    assert {name: float(default.replace(",", "")) for name, default in rows} == DEFAULTS
