"""Scan patterns: each phase's rule base, and the patterns that set a group or phase apart."""

import numpy as np
import pandas as pd

from aerogaze.evaluation import Estimate
from aerogaze.evaluation.groups import differences
from aerogaze.mining.rules import support_of
from aerogaze.study import scanning
from aerogaze.study.own.analysing.design import KEYS, by_phase, fitting_seconds
from aerogaze.study.own.analysing.requirements import FEWEST_PEOPLE, Skip, require_names, scanned
from aerogaze.study.own.analysing.states import by_trial
from aerogaze.study.own.loading.measured import Measured, in_a_phase
from aerogaze.study.run import Run

SHORTEST_STRETCH_S = 2.0  # a shorter one hardly ever holds three dwells
LEAST_FILLED = 0.8  # of a stretch, by a trial that is shorter than one
ENOUGH_SEQUENCES = 10  # in a person's phase, for a support to be about normal


def stretch_seconds(data: Measured) -> float:
    """The length of a sequence for the miner: the study's `stretch`, or what its trials allow."""
    fitting = fitting_seconds(data.trials, SHORTEST_STRETCH_S, scanning.STRETCH_S)
    return data.study.choices.stretch or fitting


def stretches(data: Measured) -> pd.DataFrame:
    """`scanning.stretches` of each trial."""
    dwells = scanned(data)
    seconds = stretch_seconds(data)
    scanpaths = scanning.stretches(by_trial(dwells), seconds, LEAST_FILLED)
    if scanpaths.empty:
        raise Skip(f"no trial has {seconds:.3g} s of unbroken dwells; set choices.stretch lower")
    return scanpaths.assign(recording=dwells["recording"])


def rule_base(run: Run, data: Measured) -> tuple[pd.DataFrame, Estimate | None]:
    """Mine each phase's rules, and test the best long ones on people held out.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    data
        A measured study with areas.

    Returns
    -------
    rules : pandas.DataFrame
        As from `scanning.mine_phases`. Those that were tested have a ``lift``, ``low`` and
        ``high``.
    lift : Estimate or None
        Of those together, if there are enough people.
    """
    scanpaths = stretches(data)
    try:
        rules = scanning.mine_phases(scanpaths)
    except ValueError as error:
        raise Skip(str(error)) from None
    if rules.empty:
        raise Skip(f"no pattern recurs in three {stretch_seconds(data):.3g} s stretches of a phase")
    if scanpaths["person"].nunique() < FEWEST_PEOPLE or data.unnamed:
        return rules, None
    counts = scanning.cross_count(
        scanpaths,
        lambda known: scanning.top_rules(scanning.mine_phases(known), shortest=3, per_phase=10),
        run.profile.folds,
        run.seed,
    )
    keys = ["phase", "pattern"]
    each = [(*key, *scanning.pooled_lift(own, run.seed)) for key, own in counts.groupby(keys)]
    lifts = pd.DataFrame(each, columns=[*keys, "lift", "low", "high"])
    return rules.merge(lifts, "left", keys), scanning.pooled_lift(counts, run.seed)


def distinctive_patterns(data: Measured, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Find the scan patterns that most set each group or phase apart.

    Parameters
    ----------
    data
        A measured study.
    seed
        Splits the people. Half pick the patterns, and the others give the lifts and the tests.

    Returns
    -------
    patterns : pandas.DataFrame
        Each `pattern`, what it is `typical_of`, its support, and its lift in people held out.
    tests : pandas.DataFrame
        The tests of their support, to be passed to `comparisons`.
    """
    require_names(data)
    trials = in_a_phase(data.trials)
    if trials["phase"].nunique() < 2 and len(set(data.groups.values())) < 2:
        raise Skip("the study has neither two groups nor two phases")
    scanpaths = in_a_phase(stretches(data))
    scanpaths = scanpaths.assign(group=scanpaths["person"].map(data.groups))
    picks = scanpaths["person"].isin(_every_other_person(scanpaths, seed))
    if not picks.any():
        raise Skip("too few people: half of them pick the patterns, and the others test them")
    found = []
    for kind in ("group", "phase"):
        sides = scanpaths.assign(phase=scanpaths[kind]).dropna(subset="phase")
        known, new = (sides[mask[sides.index]] for mask in (picks, ~picks))
        if known["phase"].nunique() > 1:
            rules = scanning.distinctive_rules(known).query("support > elsewhere")
            if len(rules):
                found.append(scanning.held_out_lift(rules, new, seed).assign(kind=kind))
    if not found:
        raise Skip(
            "among the half of the people who pick patterns, no run of three dwells is commoner "
            f"in the {stretch_seconds(data):.3g} s stretches of one group or phase"
        )
    patterns = pd.concat(found, ignore_index=True).rename(columns={"phase": "typical_of"})
    distinct = list(patterns["pattern"].unique())
    tested = _as_many_each(scanpaths[~picks])
    supports = {key: support_of(own, distinct) for key, own in tested.groupby(KEYS)}
    values = pd.DataFrame(
        supports.values(),
        pd.MultiIndex.from_tuples(supports, names=KEYS),
        [f"pattern {' → '.join(pattern)}" for pattern in distinct],
    )
    patterns["pattern"] = patterns["pattern"].map(" → ".join)
    tests = differences(by_phase(data, values), data.groups)
    return patterns.drop(columns=["length", "confidence"]), tests


def _every_other_person(scanpaths: pd.DataFrame, seed: int) -> pd.Index:
    """A random half, with half of the people of each group and of each set of phases."""
    cells = scanpaths.drop_duplicates(KEYS)
    had = pd.crosstab(cells["person"], cells["group"].astype(object).fillna("") + cells["phase"])
    shuffled = had.sample(frac=1, random_state=seed)
    return shuffled.sort_values(list(had.columns), kind="stable").index[1::2]


def _as_many_each(scanpaths: pd.DataFrame) -> pd.DataFrame:
    """If one side has few sequences a person, keep as few of every side's, evenly spread.

    The support in one sequence is 0 or 1. A t test can set that against its like, but not against
    the steady support in many.
    """
    sequences = scanpaths.drop_duplicates("sequence")
    counts = sequences.groupby(["group", *KEYS], dropna=False).size()
    fewest = np.ceil(counts.groupby(["group", "phase"], dropna=False).median().min())
    if fewest >= ENOUGH_SEQUENCES:
        return scanpaths
    cells = sequences.groupby(KEYS)["sequence"]
    step = fewest / cells.transform("size")
    place = cells.cumcount() * step + 0.5
    kept = sequences["sequence"][np.floor(place + step) > np.floor(place)]
    return scanpaths[scanpaths["sequence"].isin(kept)]
