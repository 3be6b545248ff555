from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aerogaze.classifiers import make_classifier
from aerogaze.datasets.radar import SCREEN, simulate_radar
from aerogaze.evaluation import at_false_alarm_rate
from aerogaze.gaze import clean, detect_events, make_sequences, relative_features, window_features
from support.replay import mistimed, raise_warnings, replay


def sequences_of(recording):
    samples = clean(recording)
    windows = window_features(samples, detect_events(samples), SCREEN).assign(recording="a")
    return make_sequences(relative_features(windows))


@pytest.mark.parametrize("future", ["noise", "loss", "nothing"])
def test_later_samples_change_no_earlier_warning(future):
    recording = simulate_radar(4, minutes=2, effect=4).recording
    whole = sequences_of(recording)
    model = make_classifier("logistic").fit(whole.values, np.arange(len(whole.values)) % 2)
    for known in range(1, len(whole.index) - 1, 3):
        now = whole.index["end"][known]
        samples = recording.samples.copy()
        later = samples["time"] > now
        noise = np.random.default_rng(known).uniform(1, 1000, (later.sum(), 3))
        samples.loc[later, ["x", "y", "pupil"]] = noise if future == "noise" else np.nan
        changed = sequences_of(
            replace(recording, samples=samples[~later] if future == "nothing" else samples)
        )
        before, after = whole.values[: known + 1], changed.values[: known + 1]
        np.testing.assert_allclose(after, before, atol=1e-6)
        warnings = [
            raise_warnings(data.index["end"].to_numpy(), model.balanced_proba(data.values) > 0.5, 9)
            for data in (whole, changed)
        ]
        np.testing.assert_array_equal(*(times[times <= now] for times in warnings))


def test_a_replay_worked_out_on_paper():
    # Warnings of 10 s begin at 100, 200 and 300. The event at 99 came too soon to be caught.
    score = {100: 0.9, 104: 0.9, 200: 0.9, 300: 0.6, 3600: 0.1}
    predictions = pd.DataFrame({"person": "a", "end": list(score), "score": list(score.values())})
    onsets = pd.DataFrame({"person": "a", "onset": [99, 103, 110, 305]})
    counts = replay(predictions, onsets, horizon=10)
    strict = counts[counts["threshold"].between(0.7, 0.8)].iloc[0]
    assert strict[["events", "caught", "false_alarms", "hours"]].tolist() == [4, 2, 1, 1]
    assert at_false_alarm_rate(counts, per_hour=1, seed=0).estimate().value == 3 / 4


def test_chance_moves_each_persons_own_scores_by_a_third_of_their_session():
    ends = [1, 2, 3, 4, 5, 6, 1, 2, 3]
    rows = pd.DataFrame({"person": list("aaaaaabbb"), "end": ends, "score": [*range(6), 7, 8, 9]})
    moved = mistimed(rows.sample(frac=1, random_state=0)).sort_values(["person", "end"])
    assert moved["score"].tolist() == [4, 5, 0, 1, 2, 3, 9, 7, 8]
    assert moved["end"].tolist() == ends
