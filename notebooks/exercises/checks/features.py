"""Checks for 2_features."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from aerogaze.datasets.radar import SCREEN
from aerogaze.gaze import detect_events, make_sequences, window_features

from .feedback import check, expect, require, same


@check
def counts(samples: pd.DataFrame, n_windows: int, n_sequences: int, span_s: float) -> str:
    windows = window_features(samples, detect_events(samples), SCREEN, length=10, overlap=4)
    expect(
        n_windows,
        len(windows),
        "n_windows: write down the first few starts. What is the last that leaves 10 s?",
        (6, "n_windows: that would be so with no overlap. A new window starts every 10 - 4 s."),
        (10, "n_windows: a window that starts at 54 s would run past the end, and is left out."),
        (13, "n_windows: the overlap is what neighbours share, not the step between them."),
    )
    expect(
        n_sequences,
        len(make_sequences(windows.assign(recording="one", tracked=1.0), steps=6).index),
        "n_sequences: one sequence ends at the sixth window, and one at each window after it.",
        (1, "n_sequences: sequences overlap too. Each starts one window after the last."),
    )
    expect(
        span_s,
        windows["end"].iloc[5] - windows["start"].iloc[0],
        "span_s: when does the sixth window start, and so when does it end?",
        (60, "span_s: that counts the shared seconds twice."),
        (36, "span_s: five steps bring you to the sixth window's start. Then add all of it."),
    )
    return (
        "Neighbouring sequences share five of their six windows. They are near copies, which is "
        "why shuffling them into training and test sets flatters a model."
    )


@check
def long_share(function: Callable) -> str:
    def share(*events: tuple[str, float]) -> float:
        table = pd.DataFrame(events, columns=["kind", "duration"]).astype({"duration": float})
        table["offset"] = table["duration"].cumsum()
        table = table.assign(onset=table["offset"] - table["duration"], x=0.0, y=0.0)
        samples = pd.DataFrame({"time": np.arange(500) / 100, "x": 0.0, "y": 0.0, "pupil": 4.0})
        return function(samples.assign(status="tracked"), table.assign(amplitude=np.nan))

    # No two slips give the same number on these, and none gives the right one.
    durations = np.array([0.4, 0.1, 0.2, 0.3, 0.35, 0.39, 0.41, 0.8])
    fixations = [("fixation", seconds) for seconds in durations]
    others = "Saccades and blinks are events too. Keep the rows whose kind is 'fixation'."
    expect(
        share(*fixations, ("saccade", 0.04), ("blink", 0.45)),
        2 / 8,
        "Fixations of 0.1, 0.2, 0.3, 0.35, 0.39, 0.4, 0.41 and 0.8 s should give 2 out of 8, as a "
        "single number.",
        *[(slip, others) for slip in (3 / 10, 2 / 10, 3 / 9)],
        *[
            (slip, "That is the share of short fixations. Turn it round.")
            for slip in (5 / 8, 6 / 8)
        ],
        (3 / 8, "That is one too many. Exactly 0.4 s is not longer, and a blink is no fixation."),
        (2, "That is the count. Divide it by the number of fixations."),
        (25, "Give a share from 0 to 1, not a percentage."),
        (0, "Durations are in seconds, not milliseconds."),
        (durations.mean(), "That is the mean duration. Compare each with 0.4 s, then average."),
        (
            durations[durations > 0.4].sum() / durations.sum(),
            "That is the share of fixation time. Count the fixations themselves.",
        ),
    )
    nothing = (
        "A window with no fixation should give NaN. Zero would claim that its fixations were "
        "short, while NaN lets the classifier fill in a usual value."
    )
    try:
        empty = share(("blink", 0.2))
    except ZeroDivisionError:
        empty = np.inf
    expect(empty, np.nan, nothing)
    expect(
        share(("fixation", 0.5), ("fixation", 0.1), ("fixation", 0.9)),
        2 / 3,
        "Fixations of 0.5, 0.1 and 0.9 s should give 2 out of 3. Work from the `events` given.",
    )
    return "One function is all that a new feature takes. The next cell puts it to work."


@check
def smooth(function: Callable) -> str:
    pupil = np.array([3.0, 4, 8, 3, 7, 5, 6, 2, 4, 9])
    windows = pd.DataFrame({"recording": np.repeat(["A", "B"], 5), "pupil_mean": pupil})

    def after_changing(row: int | None) -> np.ndarray:
        changed = windows.assign(pupil_mean=pupil + 10 * (windows.index == row))
        result = function(changed)
        require(result is not None, "Does your function end with `return`?")
        require(np.shape(result) == pupil.shape, "Return one number for each row of `windows`.")
        return np.asarray(result, float)

    usual = after_changing(None)
    require(
        same(after_changing(3)[:3], usual[:3]),
        "Changing window 3 changed the value of an earlier window. A live system could not know "
        "that yet: the future is leaking in.",
    )
    require(
        same(after_changing(4)[5:], usual[5:]),
        "Changing the last window of recording A changed the start of recording B. If B is the "
        "test participant, a training one has leaked in. Treat each recording by itself.",
    )
    require(not np.isnan(usual).any(), "Let the first two windows use as many as there are.")
    hint = "Nothing leaks, but a value should be the mean of its own window and the two before."
    expect(usual, [3, 3.5, 5, 5, 6, 5, 5.5, 13 / 3, 4, 5], hint)
    uneven = pd.DataFrame({"recording": list("CCDEEEE"), "pupil_mean": [2.0, 4, 7, 1, 3, 5, 7]})
    expect(
        function(uneven),
        [2, 3, 7, 1, 2, 3, 5],
        "That fails on three recordings of 2, 1 and 4 windows. Take their names and lengths from "
        "the column `recording`.",
    )
    return (
        "The check found both leaks without reading your code: it changed what should not matter, "
        "and looked for a change in the result. That test works on any pipeline."
    )
