"""Checks for 1_events."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from aerogaze.gaze import detect_events

from .feedback import check, expect, expect_change


@check
def speed(function: Callable) -> str:
    across = np.array([0.0, 3, 3, -2])
    down = np.array([0.0, 4, 4, -8])
    distances = np.array([5.0, 0, 13])
    for time in (np.arange(4) / 100, np.array([0, 0.002, 0.004, 0.008])):
        steps = np.diff(time)
        expect(
            function(time.copy(), across.copy(), down.copy()),
            distances / steps,
            "From (0, 0) to (3, 4) in 0.01 s is 500 degrees a second. Try your function on that, "
            "and return one speed for each pair of neighbours: one fewer than the samples.",
            (distances, "These are distances. Divide each by the time that it took."),
            (distances / steps / 1000, "Time is in seconds here, so nothing needs converting."),
            (distances * 100, "This is right at 100 Hz alone. Take each step from `time`."),
            (distances / steps[0], "A tracker can drop a sample. Use every step's own length."),
            (distances / steps.mean(), "A tracker can drop a sample. Use every step's own length."),
            (np.abs(np.diff(across)) / steps, "The eye moves in y as well as in x."),
            (np.array([7, 0, 17]) / steps, "The eye cuts the corner: use Pythagoras, not a sum."),
            (distances**2 / steps, "These distances are still squared."),
        )
    expect(
        function(np.array([7.0, 7.5, 8]), np.array([1.0, 7, 7]), np.array([2.0, 10, 9])),
        [20, 2],
        "From (1, 2) at 7 s to (7, 10) at 7.5 s is 20 degrees a second. Work from the arguments, "
        "for any number of samples.",
    )
    return "In degrees a second, one threshold serves every screen and sampling rate."


@check
def shortest_fixation(
    samples: pd.DataFrame, fixation_count: str, mean_duration: str, saccade_count: str
) -> str:
    def measure(shortest: float) -> list[float]:
        durations = detect_events(samples, shortest).groupby("kind")["duration"]
        counts = durations.size()
        return [counts["fixation"], durations.mean()["fixation"], counts["saccade"]]

    hints = {
        "fixation_count": "a still stretch that is too short is dropped, and nothing replaces it.",
        "mean_duration": "which fixations are lost? What does that do to the mean of the rest?",
        "saccade_count": "saccades are found first, from speed alone. Does the setting reach them?",
    }
    before = measure(0.06)
    after = measure(0.2)
    answers = (fixation_count, mean_duration, saccade_count)
    for prediction in zip(hints, answers, before, after, strict=True):
        expect_change(*prediction, hints)
    return (
        f"In this simulated minute {before[0]} fixations become {after[0]}, and their mean goes "
        f"from {before[1]:.3f} s to {after[1]:.3f} s. The eyes did nothing different, so compare "
        "fixation times between studies only when their settings match."
    )


@check
def kappa(function: Callable) -> str:
    usual = np.repeat([True, False], [8, 2])
    cases = [
        (np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 1], bool), usual),
        (np.ones(10, bool), usual),
        (usual, usual),
        (~usual, usual),
        (np.array([1, 1, 0, 0, 0], bool), np.array([1, 0, 0, 0, 0], bool)),
    ]
    for found, true in cases:
        agree = np.mean(found == true)
        p = found.mean()
        q = true.mean()
        chance = p * q + (1 - p) * (1 - q)
        wanted = cohen_kappa_score(found, true)
        expect(
            function(found.copy(), true.copy()),
            wanted,
            f"Take labellings that say yes {p:.0%} and {q:.0%} of the time, and agree on "
            f"{agree:.0%} of {len(true)} samples. Their chance agreement is {chance:.2f}, and "
            f"their kappa {wanted:.2f}. Are yours?",
            (agree, "That is the plain agreement. Kappa takes away what chance would give."),
            (agree - chance, "Now divide by the most that could be gained: 1 minus chance."),
            (2 * agree - 1, "Chance is not one half: it depends on how often each says yes."),
            ((agree - p * q) / (1 - p * q), "Two labellings also agree when both say no."),
        )
    return 'A detector that always says "fixation" now scores 0, however common fixations are.'
