"""From raw flights to dwells, and from dwells to a rule base of scan patterns.

A stacked table of dwells has `person`, `recording`, `area`, `onset`, `offset` and `duration`, a
unique index, and each recording's rows together and in time order. If it has a `phase`, such as
the leg of a circuit, each phase gets rules of its own.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aerogaze.datasets import cockpit
from aerogaze.evaluation import Estimate, Resampled, person_folds, table_over_seeds
from aerogaze.evaluation.intervals import POSITIVE, resampled_counts
from aerogaze.gaze import measure, read_areas
from aerogaze.gaze.dwells import unbroken_parts
from aerogaze.mining.rules import count_against_chance, mine_rules, support_of
from aerogaze.mining.surrogates import markov_surrogates
from aerogaze.study.run import Run

STRETCH_S = 30.0
LONG = 6  # dwells: Gao et al. look for patterns of at least this length
USUAL_PERCEPTION = cockpit.Perception()


class Cohort(NamedTuple):
    """The cadets' measured dwells and spoken reports. `true_` columns are for scoring alone."""

    dwells: pd.DataFrame
    reports: pd.DataFrame


def observe_flight(
    pilot: int,
    circuits: int,
    seed: int,
    perception: cockpit.Perception,
    steps: Mapping[str, Callable] | None = None,
) -> Cohort:
    """Simulate one cadet, and take the raw samples through cleaning, events and areas."""
    recording, flight = cockpit.record_flight(pilot, circuits, seed, perception)
    dwells = measure(recording, read_areas(cockpit.PANEL), **(steps or {})).dwells()
    middle = (dwells["onset"] + dwells["offset"]) / 2
    truth = flight.true_dwells.set_index("onset").asof(middle)
    dwells = dwells.assign(
        person=flight.pilot,
        recording=flight.pilot,
        phase=flight.legs.set_index("onset").asof(dwells["onset"])["leg"].to_numpy(),
        true_area=truth["area"].to_numpy(),
        true_state=truth["state"].to_numpy(),
    )
    return Cohort(dwells, flight.reports.assign(recording=flight.pilot))


def observe_cohort(run: Run, perception: cockpit.Perception = USUAL_PERCEPTION) -> Cohort:
    """Simulate every cadet of a run, and take their raw samples through to dwells.

    Parameters
    ----------
    run
        Gives the number of cadets and circuits, the seed, the cache and the workers.
    perception
        The simulator's settings.

    Returns
    -------
    dwells : pandas.DataFrame
        With ``person``, ``recording`` and ``phase`` (the leg of the circuit). ``true_area`` and
        ``true_state`` are for scoring alone.
    reports : pandas.DataFrame
        The ``recording``, ``time`` (s) and ``task`` of each spoken report.
    """
    size = run.profile
    jobs = [(pilot, size.circuits, run.seed, perception, run.steps) for pilot in range(size.pilots)]
    flights = run.map(observe_flight, jobs, "Flights")
    return Cohort(*(pd.concat(part, ignore_index=True) for part in zip(*flights, strict=True)))


def _phase(table: pd.DataFrame) -> list[str]:
    """The column of phases, to group by, if there is one."""
    return ["phase"] if "phase" in table else []


def stretches(
    dwells: pd.DataFrame, seconds: float | None = STRETCH_S, least_filled: float | None = None
) -> pd.DataFrame:
    """Cut dwells into the scanpaths that the miner takes as sequences.

    No scanpath spans two phases, two recordings or a hole in time. What is left at the end is
    dropped, so that every scanpath has the same chance of holding a pattern.

    Parameters
    ----------
    dwells
        From `find_dwells`, with any ``person``, ``recording`` and ``phase``.
    seconds
        The length of a scanpath. With None, every unbroken pass of a phase is one.
    least_filled
        A shorter pass is one scanpath if it lasts this share of `seconds`. By default none is,
        unless every pass is shorter.

    Returns
    -------
    pandas.DataFrame
        A row for each dwell that is kept, with its ``sequence`` and its area as the ``item``.
    """
    phases = dwells[_phase(dwells)]
    phase_number = (phases != phases.shift()).any(axis=1).cumsum()
    passes = dwells.groupby([unbroken_parts(dwells), phase_number])
    scanpaths = dwells.filter(["person", "recording", "phase"])
    scanpaths = scanpaths.assign(sequence=passes.ngroup(), item=dwells["area"])
    began = passes["onset"].transform("first")
    ended = passes["offset"].transform("last")
    if seconds is None or (least_filled is None and (began + seconds > ended).all()):
        return scanpaths
    order = (dwells["onset"] - began) // seconds
    needed = (order + 1).mask(order == 0, least_filled or 1) * seconds
    scanpaths["sequence"] = scanpaths.groupby(["sequence", order]).ngroup()
    return scanpaths[began + needed <= ended]


def mine_phases(
    scanpaths: pd.DataFrame, min_support: float = 0.05, max_length: int = 8, max_gap: int = 1
) -> pd.DataFrame:
    """Mine the rule base of each phase.

    Parameters
    ----------
    scanpaths
        From `stretches`.
    min_support
        The share of a phase's scanpaths that must hold a rule, and never fewer than three.
    max_length
        The most dwells in a rule.
    max_gap
        The most dwells from one step of a rule to the next. At 1, none is skipped.

    Returns
    -------
    pandas.DataFrame
        As from `mining.rules.mine_rules`, with any ``phase``.
    """
    bases = []
    parts: Any = scanpaths.groupby("phase", sort=False) if _phase(scanpaths) else [(0, scanpaths)]
    for phase, part in parts:
        needed = max(3, int(np.ceil(round(min_support * part["sequence"].nunique(), 9))))
        bases.append(mine_rules(part, needed, max_length, max_gap).assign(phase=phase))
    columns = [*_phase(scanpaths), "pattern", "length", "support", "confidence"]
    return pd.concat(bases, ignore_index=True)[columns] if bases else pd.DataFrame(columns=columns)


def top_rules(rules: pd.DataFrame, shortest: int = LONG, per_phase: int = 3) -> pd.DataFrame:
    """Keep each phase's best supported long rules.

    Parameters
    ----------
    rules
        From `mine_phases`.
    shortest
        In dwells. Gao et al. (2023) look for six.
    per_phase
        How many to keep.

    Returns
    -------
    pandas.DataFrame
        Those rows.
    """
    long = rules[rules["length"] >= shortest]
    return (long.groupby("phase") if _phase(rules) else long).head(per_phase)


def count_rules(
    rules: pd.DataFrame, scanpaths: pd.DataFrame, seed: int = 0, max_gap: int = 1
) -> pd.DataFrame:
    """For each rule and person: `sequences`, how many hold it (`seen`), and how many `expected`.

    Surrogates keep the transitions of the same recording and phase, so neither a person's habit
    nor what one occasion called for earns any lift.
    """
    rng = np.random.default_rng(seed)
    keys = [*_phase(scanpaths), "person"]
    rows = []
    for key, part in scanpaths.groupby(keys):
        patterns = rules["pattern"][rules["phase"] == key[0]] if _phase(rules) else rules["pattern"]
        counts = count_against_chance(part, patterns, rng, max_gap)
        total = part["sequence"].nunique()
        rows += [(*key, p, total, *n) for p, n in zip(patterns, counts, strict=True)]
    counted = pd.DataFrame(rows, columns=[*keys, "pattern", "sequences", "seen", "expected"])
    return counted.astype({"sequences": int, "seen": float, "expected": float})


def held_out_lift(
    rules: pd.DataFrame, scanpaths: pd.DataFrame, seed: int = 0, max_gap: int = 1
) -> pd.DataFrame:
    """Test rules on other people, against first-order Markov surrogates.

    Parameters
    ----------
    rules
        From `mine_phases`.
    scanpaths
        From `stretches`, of people who played no part in finding the rules.
    seed
        Of the surrogates and the participant-level bootstrap.
    max_gap
        In dwells.

    Returns
    -------
    pandas.DataFrame
        The rules with their ``held_out`` support, that ``expected`` from the surrogates, and the
        ratio: ``lift``, ``low`` and ``high``.
    """
    keys, found = [*_phase(rules), "pattern"], []
    for key, own in count_rules(rules, scanpaths, seed, max_gap).groupby(keys, sort=False):
        shares = own[["seen", "expected"]].sum() / own["sequences"].sum()
        found.append((*key, *shares, *pooled_lift(own, seed)))
    lifts = pd.DataFrame(found, columns=[*keys, "held_out", "expected", "lift", "low", "high"])
    return rules.join(lifts.set_index(keys), on=keys)


def distinctive_rules(
    scanpaths: pd.DataFrame, per_phase: int = 3, shortest: int = 3
) -> pd.DataFrame:
    """Find the rules that most set each phase apart from the others.

    Parameters
    ----------
    scanpaths
        From `stretches`, with two or more phases.
    per_phase
        How many to keep.
    shortest
        In dwells.

    Returns
    -------
    pandas.DataFrame
        As from `mine_phases`, with each rule's support in the other phases (``elsewhere``).
    """
    rules = mine_phases(scanpaths).query("length >= @shortest")
    rules["elsewhere"] = [
        share
        for phase, own in rules.groupby("phase", sort=False)
        for share in support_of(scanpaths[scanpaths["phase"] != phase], own["pattern"])
    ]
    ranked = rules.loc[(rules["elsewhere"] - rules["support"]).sort_values(kind="stable").index]
    return ranked.groupby("phase").head(per_phase).sort_values("phase", kind="stable")


def cross_count(
    scanpaths: pd.DataFrame,
    pick: Callable[[pd.DataFrame], pd.DataFrame],
    n_folds: int,
    seed: int,
    max_gap: int = 1,
) -> pd.DataFrame:
    """Count rules in people held out, by leave-participants-out cross-validation.

    Parameters
    ----------
    scanpaths
        From `stretches`.
    pick
        A function from the training people's scanpaths to the rules to count.
    n_folds
        The number of groups of people, each held out in turn.
    seed
        Of the folds and the surrogates.
    max_gap
        In dwells.

    Returns
    -------
    pandas.DataFrame
        For each ``person`` and ``pattern``: their ``sequences``, how many hold it (``seen``), and
        how many surrogates do on average (``expected``).
    """
    counts = []
    for test in person_folds(scanpaths["person"], n_folds, seed):
        counts.append(count_rules(pick(scanpaths[~test]), scanpaths[test], seed, max_gap))
    return pd.concat(counts, ignore_index=True)


def markov_null(scanpaths: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Make null data: the same scanpaths, with no memory beyond the last area.

    Parameters
    ----------
    scanpaths
        From `stretches`.
    seed
        Of the shuffle.

    Returns
    -------
    pandas.DataFrame
        With ``item`` reordered, keeping each recording's transition counts in each phase.
    """
    rng = np.random.default_rng(seed)
    parts = (part for _, part in scanpaths.groupby([*_phase(scanpaths), "person"]))
    return pd.concat(part.assign(item=markov_surrogates(part, 1, rng)[0]) for part in parts)


def pooled_lift(counts: pd.DataFrame, seed: int) -> Estimate:
    """Divide all the occurrences that were seen by all that were expected.

    Parameters
    ----------
    counts
        From `cross_count`.
    seed
        Of the participant-level bootstrap.

    Returns
    -------
    Estimate
        The lift, which is 1 by chance.
    """
    return resampled_lift(counts, seed).estimate()


def resampled_lift(counts: pd.DataFrame, seed: int) -> Resampled:
    """`pooled_lift` in each resample of the people in `count_rules`' table."""
    if not counts["expected"].sum():
        return Resampled(np.full(1, np.nan), [])
    own = counts.groupby("person")[["seen", "expected"]].sum()
    seen, expected = (resampled_counts(len(own), seed) @ own.to_numpy()).T
    lifts = seen / np.where(expected > 0, expected, np.nan)
    return Resampled(lifts, list(own.index), POSITIVE, (own["expected"] > 0).sum())


def kind_of_pattern(pattern: Sequence[str]) -> str:
    """Tell an alternation between two areas from a scan of three or more.

    Parameters
    ----------
    pattern
        Areas in order.

    Returns
    -------
    str
        "two_areas" or "three_areas".

    Examples
    --------
    >>> kind_of_pattern("ABAB"), kind_of_pattern("ABAC")
    ('two_areas', 'three_areas')
    """
    return "three_areas" if len(set(pattern)) >= 3 else "two_areas"


def lift_table(counts: pd.DataFrame, seed: int, same_people: bool = False) -> pd.DataFrame:
    """The pooled lift of held-out patterns, by their length and kind.

    Parameters
    ----------
    counts
        Tables of `cross_count`, with their ``source`` and ``seed``.
    seed
        Of the participant-level bootstrap.
    same_people
        Whether every ``seed`` in the counts has the same people.

    Returns
    -------
    pandas.DataFrame
        As from `table_over_seeds`, by ``source``, ``length`` (2 to 5, and "6+") and ``metric``:
        "lift" for all patterns, and "lift_two_areas" and "lift_three_areas" for each kind.
    """
    names = {length: str(length) for length in range(2, LONG)} | {LONG: f"{LONG}+"}
    lengths = counts["pattern"].map(len).clip(upper=LONG)
    counts = counts.assign(length=lengths.map(names), kind=counts["pattern"].map(kind_of_pattern))

    def statistics(rows: pd.DataFrame) -> dict[tuple, Resampled]:
        found = {}
        for source, length in product(counts["source"].unique(), names.values()):
            own = rows[(rows["source"] == source) & (rows["length"] == length)]
            found[source, length, "lift"] = resampled_lift(own, seed)
            for kind in ("two_areas", "three_areas"):
                of_kind = own[own["kind"] == kind]
                found[source, length, f"lift_{kind}"] = resampled_lift(of_kind, seed)
        return found

    columns = ["source", "length", "metric"]
    return table_over_seeds(counts, statistics, columns, same_people=same_people)
