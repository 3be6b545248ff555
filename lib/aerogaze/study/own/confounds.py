"""What else could explain a difference: the recording, the trials' lengths, or the time."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from aerogaze.evaluation.groups import Contrast, contrasts, t_tests
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.summaries import KEYS, by_phase
from aerogaze.study.own.trials import (
    UNEQUAL_LENGTHS,
    compared_groups,
    in_a_phase,
    matched_ends,
    trial_at,
)

ALPHA = 0.05
# Where a confound shows an effect of its own, what is left has to pass a stricter test.
SUSPECT_ALPHA, STRICT_ALPHA = 0.1, 0.005
LEAST_EXPLAINED = 0.25  # of a difference, for a confound's effect to matter
LONGEST_SACCADE_S = 0.1  # a gap that outlasts the usual one by more is tracking loss
TIME, LENGTH = "time in the session", "trial length"
EVENTS = "(fixation|saccade|blink)_"
TIMING = f"{EVENTS}|mean_dwell|occupancy_|p_"
# Recording can move these a little: by this share of their size, or by twice the loss.
STEADY = "mean_dwell|fixation_(spread|centre(_weighted)?)|saccade_spread"
MOST_MOVED = 0.15
Tables = Mapping[str, pd.DataFrame]
Summary = Callable[[Tables, list[str]], pd.DataFrame]


class Limit(NamedTuple):
    """How far two sides' means may differ, and the measures that a larger difference explains."""

    most: float
    explains: str


LIMITS = {
    "sampling rate": Limit(np.log(1.1), TIMING),
    "tracking loss": Limit(0.05, "(?!share_)"),
    "pupil unit": Limit(0.01, "pupil_"),
    "gaze unit": Limit(0.1, EVENTS),
    "event detection": Limit(0.1, TIMING),
}


def recording_differences(data: Measured) -> pd.DataFrame:
    """The `contrast`, `design`, `cause` and `gap` wherever two sides were recorded differently.

    Thresholds decide, since a test would miss it in a few people.
    """
    trials = in_a_phase(data.trials)
    quality = data.quality.loc[trials["recording"]].set_axis(trials.index)
    facts = {
        "sampling rate": np.log(quality["rate_hz"]),
        "tracking loss": _lost_seconds(data) / trials["seconds"] + quality["filled"].fillna(0),
        "pupil unit": quality["pupil_unit"].map({"mm": 1, "arbitrary": 0}),
        "gaze unit": quality["gaze_unit"] == "deg",
        "event detection": quality["rate_hz"].isna(),
    }
    values = pd.DataFrame(facts, trials.index, dtype=float).join(trials[KEYS]).groupby(KEYS).mean()
    rows = []
    for name, sides in contrasts(by_phase(data, values), compared_groups(data)).items():
        gaps = _gaps(sides)
        for cause, limit in LIMITS.items():
            if gaps[cause] > limit.most:
                rows.append((name, sides.design, cause, gaps[cause]))
    return pd.DataFrame(rows, columns=["contrast", "design", "cause", "gap"])


def _lost_seconds(data: Measured) -> pd.Series:
    """Each trial's time in long gaps between its fixations and saccades."""
    events = data.events[data.events["kind"] != "blink"]
    trial = trial_at(data.trials, events["recording"], events["onset"])
    gaps = events["onset"] - events["offset"].groupby(trial).shift()
    usual = gaps.groupby(events["recording"]).transform("quantile", 0.25)
    lost = gaps.where(gaps > usual + LONGEST_SACCADE_S, 0)
    return lost.groupby(trial).sum().reindex(data.trials.index)


def explained_by_recording(data: Measured, tests: pd.DataFrame) -> pd.Series:
    """For each test, a way in which its sides were recorded that can explain it, or ""."""
    causes = pd.Series("", tests.index)
    relative = tests["value"].abs() / tests[["mean_first", "mean_second"]].abs().max(axis=1)
    for contrast, _, cause, gap in recording_differences(data).itertuples(index=False):
        explained = tests["measure"].str.match(LIMITS[cause].explains)
        reach = max(MOST_MOVED, 2 * gap) if cause == "tracking loss" else MOST_MOVED
        explained &= ~(tests["measure"].str.fullmatch(STEADY) & (relative > reach))
        causes[explained & (tests["contrast"] == contrast)] = cause
    return causes


def explained_by_timing(
    data: Measured, tests: pd.DataFrame, found: Tables, summarise: Summary
) -> pd.Series:
    """For each test, "trial length" or "time in the session" if it fails once that is controlled.

    `summarise` makes the tested measures from the tables `found`, whose rows have a `trial` and an
    `onset`.
    """
    causes = pd.Series("", tests.index)
    groups = compared_groups(data)
    candidates = tests[tests["p"] < ALPHA]
    if candidates.empty:
        return causes
    measures = list(candidates["measure"].unique())

    def measured(tables: Tables, keys: list[str] = KEYS) -> pd.DataFrame:
        return by_phase(data, summarise(tables, keys)).reindex(columns=measures)

    trials = in_a_phase(data.trials)
    values = measured(found)
    plain = contrasts(values, groups)
    detrended = contrasts(values - _drift(data, found, measured).reindex(values.index))

    @cache
    def length_matched(phases: tuple[str, ...]) -> dict[str, Contrast]:
        ends = matched_ends(data, trials[trials["phase"].isin(phases)])
        kept = {kind: rows[rows["onset"] < rows["trial"].map(ends)] for kind, rows in found.items()}
        return contrasts(measured(kept).reindex(values.index), groups)

    lengths = by_phase(data, trials.groupby(KEYS)[["seconds"]].mean().apply(np.log))
    length_of = contrasts(lengths, groups)
    for name in candidates["contrast"].unique():
        rows = candidates[candidates["contrast"] == name]
        if name in detrended:  # which groups are not
            causes[rows.index[_fails(rows, plain[name], detrended[name], TIME)]] = TIME
        if _gaps(length_of[name])["seconds"] > np.log(UNEQUAL_LENGTHS):
            matched = length_matched(plain[name].conditions)[name]
            causes[rows.index[_fails(rows, plain[name], matched, LENGTH)]] = LENGTH
    return causes


def _gaps(sides: Contrast) -> pd.Series:
    return (sides.first.mean() - sides.second.mean()).abs()


def _fails(tests: pd.DataFrame, plain: Contrast, controlled: Contrast, cause: str) -> np.ndarray:
    """Which differences are gone from the controlled contrast. One that it lacks is not judged."""

    def share_and_p(contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
        """How much of each difference is in this contrast, and its p value there."""
        found = t_tests(contrast).set_index("measure").reindex(tests["measure"])
        share = found["value"].to_numpy(float) / tests["value"].to_numpy()
        return share, found["p"].to_numpy(float)

    first, second = plain.first - controlled.first, plain.second - controlled.second
    removed, p_removed = share_and_p(plain._replace(first=first, second=second))
    p_removed = np.where(removed > LEAST_EXPLAINED, p_removed, 1)
    is_at_work = (p_removed < STRICT_ALPHA).any()
    alpha = np.where(is_at_work | (p_removed < SUSPECT_ALPHA), STRICT_ALPHA, ALPHA)
    left, p_left = share_and_p(controlled)
    fails = (left <= 0) | (p_left >= alpha)
    if is_at_work and cause == TIME:  # states turn a steady drift into a step, which is no line
        fails |= tests["measure"].str.startswith("occupancy_").to_numpy()
    return fails


def _drift(data: Measured, found: Tables, measured: Callable) -> pd.DataFrame:
    """What a linear trend adds to each person's measures, at each phase's mean time.

    The slope is from the earlier to the later half of each phase, so no effect of phase is in it.
    """
    trials = in_a_phase(data.trials)
    times = trials.groupby(KEYS)["session_time"]
    # Several trials are split between trials, so that each half has the same course within them.
    middle = trials["session_time"] + trials["seconds"] / 2
    is_late = times.rank() > times.transform("size") / 2
    split = middle.mask(times.transform("size") > 1, np.where(is_late, -np.inf, np.inf))
    halves = {}
    for kind, table in found.items():
        shift = table["trial"].map(trials["session_time"] - trials["onset"])
        time = table["onset"] + shift
        halves[kind] = table.assign(time=time, late=time >= table["trial"].map(split))
    timed = next(iter(halves.values()))
    values = measured(halves, [*KEYS, "late"])
    time = timed.groupby([*KEYS, "late"])["time"].mean().reindex(values.index)
    change = values - values.groupby(KEYS).transform("mean")
    elapsed = time - time.groupby(KEYS).transform("mean")
    products = change.mul(elapsed, axis=0).groupby("person").sum()
    slopes = products / change.notna().mul(elapsed**2, axis=0).groupby("person").sum()

    # Where the order of phases is counterbalanced, their mean times are equal: nothing is added.
    when = timed.groupby(KEYS)["time"].mean()
    when = (when - when.groupby("person").transform("mean")).groupby("phase").transform("mean")
    return slopes.reindex(when.index, level="person").mul(when, axis=0).fillna(0)


def in_one_order(data: Measured) -> bool:
    """Whether everybody had the phases one after the other, and in the same order.

    Parameters
    ----------
    data
        A measured study.

    Returns
    -------
    bool
        If so, the phase cannot be told from the time. False where the order is not known.
    """
    trials = in_a_phase(data.trials).dropna(subset="session_time").sort_values("session_time")
    changes = trials[trials["phase"] != trials.groupby("person")["phase"].shift()]
    orders = [tuple(own) for _, own in changes.groupby("person")["phase"] if len(own) > 1]
    if not orders:
        return False
    longest = max(orders, key=len)
    return all(
        order in (longest, tuple(phase for phase in longest if phase in order)) for order in orders
    )
