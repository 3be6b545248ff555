"""Checks for 5_durations."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from aerogaze.markov import HSMM, Durations, adapt

from .feedback import NotYet, check, expect, require, same


@check
def geometric(mean_duration: float, likeliest_duration: int, steps_left: float) -> str:
    durations = Durations.geometric([0.9])
    chances = durations.pmf(1000)[0]
    steps = np.arange(1, 1001)
    expect(
        mean_duration,
        durations.means[0],
        "mean_duration: the state ends at one step in ten. So how many steps does it last?",
        (9, "mean_duration: it stays nine times on average, and its first step counts as well."),
    )
    expect(
        likeliest_duration,
        steps[chances.argmax()],
        "likeliest_duration: 1 step has probability 0.1, and 2 steps have 0.9 × 0.1. Go on.",
        (10, "likeliest_duration: that is the mean. Compare the chances of 1, 2 and 3 steps."),
    )
    expect(
        steps_left,
        np.average(steps[20:] - 20, weights=chances[20:]),
        "steps_left: the chance of staying is still 0.9. Does the model know how long it has been?",
        (9, "steps_left: count step 21 itself, as you counted the first step of the whole state."),
    )
    return (
        "An HMM has no clock: its durations are geometric, so the likeliest is one step, and an "
        "old state is as good as new. An HSMM exists to say otherwise."
    )


@check
def table(rows: Any) -> str:
    require(
        np.iterable(rows) and [np.shape(row) for row in rows] == [(6,), (6,)],
        "Give two rows, high and then low, each with six numbers: for durations 1 to 6.",
    )
    require(same(np.sum(rows, axis=1), [1, 1], 0.02), "Each row is a distribution, and sums to 1.")
    wanted = np.array([[0, 0, 0, 0, 0.5, 0.5], [0, 0, 0.5, 0.5, 0, 0]])
    expect(
        rows,
        wanted,
        "Each row has two equal entries, in the columns of the durations that it allows.",
        (wanted[::-1], "The rows are swapped: state 0 is high."),
        (np.roll(wanted, -1, axis=1), "These are a step short. Column 0 is a duration of 1."),
    )
    return "A duration of one step is now impossible, so a stray fixation cannot change the state."


@check
def family(function: Callable) -> str:
    parameters = list(inspect.signature(function).parameters.values())
    require(
        len(parameters) == 2 and parameters[1].default is not inspect.Parameter.empty,
        "Keep the arguments (d, rate=10.0). Fitting starts from the default.",
    )
    start = parameters[1].default
    require(
        isinstance(start, int | float) and start > 0,
        "Fitting starts from the default, so it must be a rate above 0. Keep rate=10.0.",
    )
    d = np.arange(1.0, 31)
    for rate in (4.0, 9.5):
        weights = function(d.copy(), rate)
        wanted = stats.poisson.logpmf(d - 1, rate)
        require(np.shape(weights) == d.shape, "Return one number for each duration in the array d.")
        require(not same(weights, np.exp(wanted)), "Those are probabilities. Return their logs.")
        unshifted = stats.poisson.logpmf(d, rate)
        # A family is normalised for you, so any constant may be added.
        expect(
            np.subtract(weights, weights[0]),
            wanted - wanted[0],
            "Each weight should be the log of P(d - 1) under a Poisson with this rate.",
            (unshifted - unshifted[0], "No state lasts 0 steps: it is d - 1 that is Poisson."),
        )
    observed = 1 + np.random.default_rng(0).poisson(7, 500)
    fitted = Durations.fit(function, [observed], max_duration=40).parameters[0, 0]
    return (
        f"On 500 made-up durations with a rate of 7, the library fits {fitted:.2f}. It normalised "
        "your function and climbed its likelihood, as EM can when the states are hidden."
    )


@check
def pooled_shares(function: Callable) -> str:
    _require_pooling(function, np.array([2, 3, 1]), np.array([2, 30, 8]), strength=10)
    _require_pooling(function, np.array([1, 9, 0, 5]), np.array([4, 12, 3, 6]), strength=3)
    return (
        "This is *shrinkage*: a pilot with few fixations is drawn towards the others, and one with "
        "many hardly moves."
    )


def _require_pooling(
    function: Callable, hits: np.ndarray, fixations: np.ndarray, strength: int
) -> None:
    own = hits / fixations
    everybody = hits.sum() / fixations.sum()
    pooled_hits = hits + strength * everybody
    total = fixations + strength
    expect(
        function(hits.copy(), fixations.copy(), strength),
        pooled_hits / total,
        f"A pilot hits with {hits[0]} of {fixations[0]} fixations, and everybody with "
        f"{everybody:.0%}. A strength of {strength} makes that {pooled_hits[0]:g} of {total[0]}. "
        "Return such a share for each pilot, from the arguments alone.",
        (own, "These are the pilots' own shares. Add the imaginary fixations, and their hits."),
        ((own + everybody) / 2, "A pilot with many fixations should move less than one with few."),
        (
            (hits + strength * own.mean()) / total,
            "Everybody's share is all hits over all fixations.",
        ),
        ((hits + strength / 2) / total, "Imaginary fixations hit as often as real ones, not half."),
        (pooled_hits / fixations, "The imaginary fixations count as fixations too."),
    )


@check
def new_participant(function: Callable, model: HSMM) -> str:
    rng = np.random.default_rng(9)
    for random_effect in (2, -2):
        # These states change at uneven times, so the notebook's `hidden` says nothing of them.
        hidden = np.repeat(np.arange(20) % 2, rng.integers(10, 31, size=20))
        dwells = np.zeros((len(hidden), 3))
        dwells[:, 1] = rng.normal(random_effect + hidden, 0.7)
        states = function(model, dwells.copy())
        _require_decoding(states, model, dwells)
    agreement = np.mean(states == hidden)
    accuracy = max(agreement, 1 - agreement)  # with no labels, EM may number the states either way
    return (
        f"{accuracy:.0%} of a new participant's states are right, with no label. The price: one "
        "who really is always in one state now seems to have a large random effect."
    )


def _require_decoding(states: Any, model: HSMM, dwells: np.ndarray) -> None:
    require(states is not None, "Does your function end with `return`?")
    require(
        not isinstance(states, tuple) and np.ndim(states) == 1 and set(states) <= {0, 1},
        "Return an array with one state, 0 or 1, for each dwell: see `argmax`.",
    )
    require(
        len(states) == len(dwells),
        f"You gave {len(states)} states for {len(dwells)} dwells. Give one for each row of the "
        "argument `dwells`. The notebook's `hidden` and `new_dwells` are another participant's.",
    )

    def close_to(other: np.ndarray) -> bool:
        return bool(np.mean(np.asarray(states) == other) >= 0.98)

    adapted = adapt(model, [dwells])
    posteriors = adapted.predict_proba(dwells)
    _, viterbi_path = adapted.decode(dwells)
    if close_to(posteriors.argmax(axis=1)) or close_to(viterbi_path):
        return
    require(
        not close_to(posteriors.argmin(axis=1)),
        "That is the least probable state of each dwell. Take the largest probability: `argmax`.",
    )
    require(
        not close_to(adapted.filter(dwells).argmax(axis=1)),
        "Those are filtered posteriors, which use earlier dwells alone. `predict_proba` smooths: "
        "it uses the whole sequence.",
    )
    raise NotYet(
        "These are not the adapted model's states. `adapt` leaves `model` as it was, and returns a "
        "new one. Give it the argument `dwells`, and decode with what it returns."
    )
