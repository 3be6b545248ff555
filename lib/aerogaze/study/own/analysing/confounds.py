"""How a contrast's two sides differ besides its factor: in their recording, or by design."""

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.study.own.analysing.design import UNEQUAL_LENGTHS, sides_of
from aerogaze.study.own.loading.measured import Measured

# The starts of the measures' names. Anything may explain a measure that the user has added.
EVENTS = "fixation_|saccade_|blink_"
DWELLS = "mean_dwell|occupancy_|p_"
ORDER = "transition_|stationary_|pattern "
KNOWN = f"{EVENTS}|{DWELLS}|{ORDER}|share_|pupil_"
AREAS = "the set of areas"
LOSS = "tracking loss"
# How far two sides' means may differ, and the measures that a larger difference explains.
LIMITS = {
    "sampling rate": (np.log(1.1), f"{EVENTS}|{DWELLS}"),
    LOSS: (0.05, "(?!share_)"),
    "pupil unit": (0.01, "pupil_"),
    "gaze unit": (0.1, EVENTS),
    "event detection": (0.1, f"{EVENTS}|{DWELLS}"),
    AREAS: (1e-6, f"share_|{DWELLS}|{ORDER}|fixation_areas|fixation_returns"),
}
# A tracker can move these a little: by this share of their size, or by twice the loss.
STEADY = "mean_dwell|fixation_(spread(_px)?|centre(_weighted)?)|saccade_spread"
MOST_MOVED = 0.15
# A tracker that loses gaze too briefly for a blink, in this share of samples, also has longer
# dropouts. Past this many blinks a minute, they are taken to be those.
MOST_FILLED, MOST_BLINKS = 0.001, 30
FEWEST_EXPECTED = 10  # fixations on a named area, for its absence to be no chance


def recording_differences(data: Measured) -> pd.DataFrame:
    """The `factor`, `contrast`, `cause` and `gap` wherever two sides were recorded differently.

    Thresholds decide, since a test would miss it in a few people.
    """
    quality = data.quality.loc[data.trials["recording"]].set_axis(data.trials.index)
    is_flickering = quality["filled"] > MOST_FILLED
    has_false_blinks = is_flickering & (quality["blinks"] > MOST_BLINKS * quality["minutes"])
    dropouts = quality["filled"].fillna(0) + quality["blink"].where(has_false_blinks, 0)
    facts = {
        "sampling rate": np.log(quality["rate_hz"]),
        LOSS: data.trials["lost"] + dropouts,
        "pupil unit": quality["pupil_unit"].map({"mm": 1, "arbitrary": 0}),
        "gaze unit": quality["gaze_unit"] == "deg",
        "event detection": quality["rate_hz"].isna(),
    }
    sets = pd.get_dummies(_area_sets(data))
    rows = []
    for sides in sides_of(data, pd.DataFrame(facts).join(sets)):
        gaps = (sides.first.mean() - sides.second.mean()).abs()
        gaps[AREAS] = gaps[sets.columns].max()
        causes = [cause for cause, (most, _) in LIMITS.items() if gaps[cause] > most]
        rows += [(sides.factor, sides.name, cause, gaps[cause]) for cause in causes]
    return pd.DataFrame(rows, columns=["factor", "contrast", "cause", "gap"])


def _area_sets(data: Measured) -> pd.Series:
    """For each trial, a number for the set of areas that exist in its group and phase.

    Files that name areas do not say which exist. There, one that nobody looked at did not.
    """
    cell = data.trials.groupby(["group", "phase"]).ngroup()
    if data.study.areas or len(data.shown) or data.fixations.empty:
        exists = data.shown.groupby(cell).any()
    else:
        fixations = data.fixations[data.fixations["area"] != gaze.OUTSIDE]
        counts = fixations.groupby([fixations["trial"].map(cell), "area"]).size().unstack()
        expected = np.outer(counts.sum(axis=1), counts.sum()) / len(fixations)
        exists = counts.notna() | (expected < FEWEST_EXPECTED)
    numbers = pd.factorize(np.array([row.tobytes() for row in exists.to_numpy()], object))[0]
    return cell.map(dict(zip(exists.index, numbers, strict=True)))


def explains(cause: str, measures: pd.Series) -> pd.Series:
    """Which of these measures a difference in recording can move."""
    return measures.str.match(LIMITS[cause][1]) | ~measures.str.match(KNOWN)


def confounded(data: Measured, tests: pd.DataFrame) -> pd.Series:
    """For each test, a way in which its sides were recorded that can explain it, or ""."""
    causes = pd.Series("", tests.index)
    relative = tests["value"].abs() / tests[["mean_first", "mean_second"]].abs().max(axis=1)
    is_steady = tests["measure"].str.fullmatch(STEADY)
    for factor, contrast, cause, gap in recording_differences(data).to_numpy():
        reach = {LOSS: max(MOST_MOVED, 2 * gap), AREAS: np.inf}.get(cause, MOST_MOVED)
        explained = explains(cause, tests["measure"]) & ~(is_steady & (relative > reach))
        causes[explained & (tests["factor"] == factor) & (tests["contrast"] == contrast)] = cause
    return causes


def caveats(data: Measured) -> pd.DataFrame:
    """For each `factor` and `contrast`, a `caveat` if the design has one order or unequal lengths.

    These are said beside a finding, and do not remove it: no test can tell them from the factor.
    """
    rows = []
    for sides in sides_of(data, data.trials[["session_time", "seconds"]]):
        first, second = sides.names
        said = []
        if sides.design == "within":
            later = (sides.first - sides.second)["session_time"].dropna()
            if len(later) and ((later > 0).all() or (later < 0).all()):
                before, after = (second, first) if later.iloc[0] > 0 else (first, second)
                said.append(f"everybody had {before} before {after}")
        one, other = (side["seconds"].mean() for side in (sides.first, sides.second))
        is_change = sides.where.startswith(" in (")
        if max(one, other) > UNEQUAL_LENGTHS * min(one, other) and not is_change:
            said.append(f"trials lasted {one:,.1f} s for {first} and {other:,.1f} s for {second}")
        rows.append((sides.factor, sides.name, ", and ".join(said)))
    return pd.DataFrame(rows, columns=["factor", "contrast", "caveat"], dtype=str)
