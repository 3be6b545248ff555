"""Checks for 5_durations."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from aerogaze.markov import HSMM, Durations

from .feedback import check, expect, require, same


@check
def geometric(mean_length: float, likeliest_length: int, steps_left: float) -> str:
    durations = Durations.geometric([0.9])
    chances, lengths = durations.pmf(1000)[0], np.arange(1, 1001)
    expect(
        mean_length,
        durations.means[0],
        "mean_length: one step in ten is the last of its spell. How many steps is that a spell?",
        (9, "mean_length: it stays nine times on average, and its first step counts as well."),
    )
    expect(
        likeliest_length,
        lengths[chances.argmax()],
        "likeliest_length: a length of 1 has chance 0.1, and a length of 2 has 0.9 × 0.1. Go on.",
        (10, "likeliest_length: that is the mean. Compare the chances of 1, 2 and 3 steps."),
    )
    expect(
        steps_left,
        np.average(lengths[20:] - 20, weights=chances[20:]),
        "steps_left: the chance of staying is still 0.9. Does the model know how long it has been?",
        (9, "steps_left: count step 21 itself, as you counted the first step of a whole spell."),
    )
    return (
        "An HMM has no clock: its likeliest spell is one step, and an old spell is as good as new. "
        "An HSMM exists to say otherwise."
    )


@check
def table(rows: Any) -> str:
    require(
        np.iterable(rows) and [np.shape(row) for row in rows] == [(6,), (6,)],
        "Give two rows, high and then low, each with six numbers: for lengths 1 to 6.",
    )
    require(same(np.sum(rows, axis=1), [1, 1], 0.02), "Each row is a distribution, and sums to 1.")
    wanted = np.array([[0, 0, 0, 0, 0.5, 0.5], [0, 0, 0.5, 0.5, 0, 0]])
    expect(
        rows,
        wanted,
        "Each row has two equal entries, in the columns of the lengths that it allows.",
        (wanted[::-1], "The rows are swapped: state 0 is high."),
        (np.roll(wanted, -1, axis=1), "These spells are a step short. Column 0 is a length of 1."),
    )
    return "A spell of one step is now impossible, so a stray look cannot change the state."


@check
def family(function: Callable) -> str:
    parameters = list(inspect.signature(function).parameters.values())
    require(
        len(parameters) == 2 and parameters[1].default is not inspect.Parameter.empty,
        "Keep the arguments (d, rate=10.0). Fitting starts from the default.",
    )
    d = np.arange(1.0, 31)
    for rate in (4.0, 9.5):
        weights, wanted = function(d.copy(), rate), stats.poisson.logpmf(d - 1, rate)
        require(np.shape(weights) == d.shape, "Return one number for each length in the array d.")
        require(not same(weights, np.exp(wanted)), "Those are probabilities. Return their logs.")
        unshifted = stats.poisson.logpmf(d, rate)
        # A family is normalised for you, so any constant may be added.
        expect(
            np.subtract(weights, weights[0]),
            wanted - wanted[0],
            "The weight of length d should be the log of P(d - 1) under a Poisson with this rate.",
            (unshifted - unshifted[0], "No spell lasts 0 steps: it is d - 1 that is Poisson."),
        )
    lengths = 1 + np.random.default_rng(0).poisson(7, 500)
    fitted = Durations.fit(function, [lengths], max_duration=40).parameters[0, 0]
    return (
        f"On 500 made-up spells with a rate of 7, the library fits {fitted:.2f}. It normalised "
        "your function and climbed its likelihood, as EM can when the spells are hidden."
    )


@check
def pooled_shares(function: Callable) -> str:
    hits, looks = np.array([2, 3, 1]), np.array([2, 30, 8])
    own, everybody = hits / looks, hits.sum() / looks.sum()
    for strength in (10, 3):
        total = looks + strength
        expect(
            function(hits.copy(), looks.copy(), strength),
            (hits + strength * everybody) / total,
            "With 2 hits in 2 looks, a strength of 10 and 15% of all looks hitting, a pilot has "
            "3.5 hits in 12 looks. Return such a share for each pilot.",
            (own, "These are the pilots' own shares. Add the imaginary looks, and their hits."),
            ((own + everybody) / 2, "A pilot with many looks should move less than one with few."),
            (
                (hits + strength * own.mean()) / total,
                "Everybody's share is all hits over all looks.",
            ),
            ((hits + strength / 2) / total, "Imaginary looks hit as often as real ones, not half."),
            ((hits + strength * everybody) / looks, "The imaginary looks count as looks too."),
        )
    return "A pilot with few looks borrows from the others, and one with many speaks for themself."


@check
def stranger(function: Callable, model: HSMM) -> str:
    hidden, rng = np.arange(400) // 20 % 2, np.random.default_rng(9)
    for pace in (2, -2):
        dwells = np.column_stack([np.zeros(400), rng.normal(pace + hidden, 0.7), np.zeros(400)])
        states = function(model, dwells)
        require(
            getattr(states, "shape", None) == hidden.shape and set(states) <= {0, 1},
            "Return an array with one state, 0 or 1, for each dwell: see `argmax`.",
        )
        right = max(np.mean(states == hidden), np.mean(states != hidden))  # in either numbering
        require(
            right > 0.85,
            f"Only {right:.0%} of a stranger's states are right. `adapt` leaves the model as it "
            "was, and returns a new one: decode with that.",
        )
    return (
        f"{right:.0%} are right, with no label. The price: a stranger who really is always in one "
        "state now looks like a person with an unusual pace."
    )
