"""From raw flights to dwells, and from dwells to a rule base of scan patterns.

A stacked table of dwells has `person`, `recording`, `area`, `onset`, `offset` and `duration`, a
unique index, and each recording's rows together and in time order. If it has a `leg`, each leg
gets rules of its own.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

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
        leg=flight.legs.set_index("onset").asof(dwells["onset"])["leg"].to_numpy(),
        true_area=truth["area"].to_numpy(),
        true_state=truth["state"].to_numpy(),
    )
    return Cohort(dwells, flight.reports.assign(recording=flight.pilot))


def observe_cohort(run: Run, perception: cockpit.Perception = USUAL_PERCEPTION) -> Cohort:
    """Every simulated cadet of the run's profile."""
    size = run.profile
    jobs = [(pilot, size.circuits, run.seed, perception, run.steps) for pilot in range(size.pilots)]
    flights = run.map(observe_flight, jobs, "Flights")
    return Cohort(*(pd.concat(part, ignore_index=True) for part in zip(*flights, strict=True)))


def _leg(table: pd.DataFrame) -> list[str]:
    """The column of legs, to group by, if there is one."""
    return ["leg"] if "leg" in table else []


def stretches(
    dwells: pd.DataFrame, seconds: float | None = STRETCH_S, least_filled: float = 1
) -> pd.DataFrame:
    """Cut each unbroken pass of a leg into numbered sequences, whose `item` is the area.

    What is left at the end of a pass is dropped, so that every sequence has the same chance of
    holding a pattern. A shorter pass is one sequence if it has the share `least_filled` of the
    `seconds`. With no `seconds`, every whole pass is one.
    """
    legs = dwells[_leg(dwells)]
    passes = dwells.groupby([unbroken_parts(dwells), (legs != legs.shift()).any(axis=1).cumsum()])
    steps = dwells[["person", "recording", *legs]].assign(
        sequence=passes.ngroup(), item=dwells["area"]
    )
    if seconds is None:
        return steps
    began = passes["onset"].transform("first")
    order = (dwells["onset"] - began) // seconds
    needed = (order + 1).mask(order == 0, least_filled) * seconds
    whole = began + needed <= passes["offset"].transform("last")
    return steps.assign(sequence=steps.groupby(["sequence", order]).ngroup())[whole]


def mine_legs(
    steps: pd.DataFrame, min_support: float = 0.05, max_length: int = 8, max_gap: int = 1
) -> pd.DataFrame:
    """The rule base of each leg: `leg`, `pattern`, `length`, `support`, `confidence`.

    `steps` is from `stretches`. A rule needs a share `min_support` of its leg's sequences, and
    never fewer than three of them.
    """
    bases = []
    for leg, part in steps.groupby("leg", sort=False) if _leg(steps) else [(None, steps)]:
        needed = max(3, int(np.ceil(round(min_support * part["sequence"].nunique(), 9))))
        bases.append(mine_rules(part, needed, max_length, max_gap).assign(leg=leg))
    columns = [*_leg(steps), "pattern", "length", "support", "confidence"]
    return pd.concat(bases, ignore_index=True)[columns] if bases else pd.DataFrame(columns=columns)


def top_rules(rules: pd.DataFrame, shortest: int = LONG, per_leg: int = 3) -> pd.DataFrame:
    """Each leg's best supported rules of at least `shortest` dwells."""
    long = rules[rules["length"] >= shortest]
    return (long.groupby("leg") if _leg(rules) else long).head(per_leg)


def count_rules(
    rules: pd.DataFrame, steps: pd.DataFrame, seed: int = 0, max_gap: int = 1
) -> pd.DataFrame:
    """For each rule and person: `sequences`, how many hold it (`seen`), and how many `expected`.

    Surrogates keep the transitions of the same recording and leg, so neither a person's habit
    nor what one occasion called for earns any lift.
    """
    rng, keys, rows = np.random.default_rng(seed), [*_leg(steps), "person"], []
    for key, part in steps.groupby(keys):
        patterns = rules["pattern"][rules["leg"] == key[0]] if _leg(rules) else rules["pattern"]
        counts = count_against_chance(part, patterns, rng, max_gap)
        total = part["sequence"].nunique()
        rows += [(*key, p, total, *n) for p, n in zip(patterns, counts, strict=True)]
    counted = pd.DataFrame(rows, columns=[*keys, "pattern", "sequences", "seen", "expected"])
    return counted.astype({"sequences": int, "seen": float, "expected": float})


def held_out_lift(
    rules: pd.DataFrame, steps: pd.DataFrame, seed: int = 0, max_gap: int = 1
) -> pd.DataFrame:
    """`rules` in other people's steps: `held_out` and `expected` support, `lift`, `low`, `high`."""
    keys, found = [*_leg(rules), "pattern"], []
    for key, own in count_rules(rules, steps, seed, max_gap).groupby(keys, sort=False):
        shares = own[["seen", "expected"]].sum() / own["sequences"].sum()
        found.append((*key, *shares, *pooled_lift(own, seed)))
    lifts = pd.DataFrame(found, columns=[*keys, "held_out", "expected", "lift", "low", "high"])
    return rules.join(lifts.set_index(keys), on=keys)


def telling_rules(steps: pd.DataFrame, per_leg: int = 3, shortest: int = 3) -> pd.DataFrame:
    """Each leg's rules whose `support` most exceeds that in the other legs (`elsewhere`)."""
    rules = mine_legs(steps).query("length >= @shortest")
    rules["elsewhere"] = [
        share
        for leg, own in rules.groupby("leg", sort=False)
        for share in support_of(steps[steps["leg"] != leg], own["pattern"])
    ]
    ranked = rules.loc[(rules["elsewhere"] - rules["support"]).sort_values(kind="stable").index]
    return ranked.groupby("leg").head(per_leg).sort_values("leg", kind="stable")


def cross_count(
    steps: pd.DataFrame,
    pick: Callable[[pd.DataFrame], pd.DataFrame],
    n_folds: int,
    seed: int,
    max_gap: int = 1,
) -> pd.DataFrame:
    """`count_rules` for every person, on the rules that `pick` finds in the other folds' steps."""
    counts = []
    for known, _ in person_folds(steps["person"], n_folds, seed):
        training = steps["person"].isin(known)
        counts.append(count_rules(pick(steps[training]), steps[~training], seed, max_gap))
    return pd.concat(counts, ignore_index=True)


def without_memory(steps: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A null control: `steps` reordered, keeping each recording's transitions in each leg."""
    rng = np.random.default_rng(seed)
    parts = (part for _, part in steps.groupby([*_leg(steps), "person"]))
    return pd.concat(part.assign(item=markov_surrogates(part, 1, rng)[0]) for part in parts)


def pooled_lift(counts: pd.DataFrame, seed: int) -> Estimate:
    """All that was seen over all that was expected, with an interval over people."""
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
    """Whether a pattern goes to and fro between two areas, or scans three or more.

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
    seed, same_people
        The seed of the bootstrap, and whether every ``seed`` has the same people.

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
