import numpy as np
import pandas as pd
import pytest

from aerogaze.datasets.eye import TRAITS, Eye
from aerogaze.datasets.mind_wandering import load_eye_measures
from aerogaze.datasets.radar import EFFECT, FORGETTING_S, simulate_radar
from aerogaze.evaluation import select
from aerogaze.gaze.runs import find_runs
from aerogaze.study.calibration import MEASURES, eye_statistics, simulated_measures


def test_a_session_is_raw_samples_at_100_hz_and_follows_its_seed():
    first, again, other = (simulate_radar(0, 2, seed=seed).recording.samples for seed in (1, 1, 2))
    assert list(first) == ["time", "x", "y", "pupil", "confidence"]
    np.testing.assert_allclose(first["time"], np.arange(12_000) / 100)
    pd.testing.assert_frame_equal(first, again)
    assert not first["x"].equals(other["x"])


def test_forgetting_belongs_to_the_task_and_not_to_the_eyes():
    weak, strong = (simulate_radar(3, 20, effect) for effect in (1, 4))
    assert weak.forgetting.size > 0
    np.testing.assert_array_equal(weak.forgetting, strong.forgetting)
    assert not weak.recording.samples["x"].equals(strong.recording.samples["x"])


def test_the_task_meets_its_stated_assumptions():
    sessions = [simulate_radar(n, 30) for n in range(16)]
    in_lapse = np.concatenate([s.lapsed[s.forgetting.astype(int)] for s in sessions])
    assert np.mean([s.lapsed for s in sessions]) == pytest.approx(0.2, abs=0.05)
    assert in_lapse.mean() == pytest.approx(0.9, abs=0.05)
    assert in_lapse.size * 5 / (16 * 1800) == pytest.approx(0.08, abs=0.02)
    assert min(np.diff(s.forgetting).min(initial=99) for s in sessions) >= FORGETTING_S


def test_a_lapse_shifts_each_trait_by_the_effect():
    eye = Eye.draw(np.random.default_rng(0))
    alert, lapsed = (eye.over_time(np.full(9, e), np.random.default_rng(1)) for e in (0, 2))
    expected = {name: 1 + 2 * trait.lapse for name, trait in TRAITS.items()}
    assert (lapsed / alert).mean().to_dict() == pytest.approx(expected)


def test_a_lapse_that_builds_up_is_missed_more_towards_its_end():
    late = []
    for controller in range(8):
        session = simulate_radar(controller, 30, scenario="build_up")
        starts, stops = find_runs(session.lapsed)
        onsets = session.forgetting[session.lapsed[session.forgetting.astype(int)]]
        lapse = np.searchsorted(starts, onsets, "right") - 1
        late += list((onsets - starts[lapse]) / (stops - starts)[lapse] > 0.5)
    assert np.mean(late) == pytest.approx(0.72, abs=0.08)  # 0.75, less misses that run together


def test_a_reminder_widens_the_pupil_after_forgetting_and_not_before():
    steady, reminded = (simulate_radar(3, 20, scenario=name) for name in ("steady", "reminder"))
    np.testing.assert_array_equal(steady.forgetting, reminded.forgetting)
    ratio = reminded.recording.samples["pupil"] / steady.recording.samples["pupil"]
    before, after = (ratio.reindex((100 * (steady.forgetting + s)).astype(int)) for s in (-1, 3))
    assert (before.median(), after.median()) == pytest.approx((1, 1.05), abs=0.015)


def test_eye_statistics_worked_by_hand():
    # Alert spans have means of 1 and 5 and an SD of 1, and a lapse adds 2 and 4.
    values = [0, 1, 2, 3, 4, 5, 6, 9]
    spans = pd.DataFrame({"person": list("aaaabbbb"), "lapsed": [0, 0, 0, 1] * 2})
    found = eye_statistics(spans.assign(**dict.fromkeys(MEASURES, values)), effect=2)
    assert select(found, measure="gap_count")["value"].tolist() == pytest.approx([3, 2, 1, 1.5])


def test_each_simulated_shift_lies_within_the_real_interval(public):
    spans = pd.concat(simulated_measures(n, 30, EFFECT, seed=50) for n in range(60))
    made = select(eye_statistics(spans, EFFECT), statistic="lapse")
    real = select(eye_statistics(public(load_eye_measures)), statistic="lapse")
    assert made["value"].between(real["low"], real["high"]).all(), made
