"""The tables of an experiment: each person's measures, and what differs between them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.evaluation.groups import FEWEST_IN_A_GROUP, adjusted, differences
from aerogaze.markov import HSMM, Durations
from aerogaze.mining.rules import support_of
from aerogaze.study import scanning
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.own.settings import suggest
from aerogaze.study.own.timeline import NO_PHASE, STALEST_S, value_during
from aerogaze.study.perception import Recogniser

KEYS = ["person", "leg"]
ENTROPIES = ["stationary_entropy", "transition_entropy"]
TESTED = "_tested"
FEWEST_FOR_ENTROPY, MOST_BLOCKS = 20, 8


def people_table(data: Measured, recogniser: Recogniser | None = None) -> pd.DataFrame:
    """A row for each `person` and `phase`, with any `group`, and a column for each measure.

    Some measures would differ between phases for their length or place alone. Each has a twin
    ending in `_tested`: entropy over blocks of one length, and occupancy by a `_timeless` model.
    """
    parts: list = []
    if len(data.dwells):
        dwells = data.by_individual(data.dwells)
        cells = dwells.groupby(KEYS)
        length = dwells["duration"].groupby((~dwells["continued"]).cumsum()).transform("sum")
        begun = dwells.assign(duration=length)[~dwells["continued"]]
        sizes = cells.size()
        block = sizes[sizes >= max(FEWEST_FOR_ENTROPY, sizes.median() / 4)].min()
        parts += [
            cells["duration"].agg(dwells="size", seconds="sum"),
            gaze.dwell_shares(dwells, KEYS).add_prefix("share_"),
            begun.groupby(KEYS)["duration"].mean().rename("mean_dwell"),
            begun.pivot_table("duration", KEYS, "area").add_prefix("mean_dwell_"),
            cells.apply(gaze.entropies),
            cells.apply(_matched_entropies, block).add_suffix(TESTED),
        ]
        for model, ending in (
            ((recogniser, ""), (_timeless(recogniser), TESTED)) if recogniser else ()
        ):
            occupied = gaze.dwell_shares(dwells.assign(area=model.decode(data.dwells)), KEYS)
            occupied = occupied.reindex(columns=list(model.names), fill_value=0)
            parts.append(occupied.add_prefix("occupancy_").add_suffix(ending))
    if len(data.windows):
        windows = data.by_individual(data.windows[data.windows["tracked"] >= 0.5]).assign(leg="all")
        if "phases" in data.sheets:
            first, last = (
                value_during(windows.assign(onset=time), data.sheets["phases"]).fillna(NO_PHASE)
                for time in (windows["start"], windows["end"] - 1e-3)
            )
            windows = windows.assign(leg=first)[first == last]
        parts.append(windows.groupby(KEYS)[list(gaze.FEATURES)].mean())
    if not parts:
        raise Skip("there are neither dwells nor windows")
    table = pd.concat(parts, axis=1).reset_index()
    table = _by_phase(data, table, table["leg"]).sort_values("person", kind="stable")
    table.insert(1, "group", [data.groups.get(person, "") for person in table["person"]])
    return table.rename(columns={"leg": "phase"}).reset_index(drop=True)


def _timeless(recogniser: Recogniser) -> Recogniser:
    """The same states as an HMM at rest.

    A learned first state and its length would give everybody one timetable, whatever their gaze.
    """
    model, means = recogniser.model, np.maximum(recogniser.model.durations.means, 1)
    lazy = (model.transitions + np.eye(model.n_states)) / 2
    usual = np.linalg.matrix_power(lazy, 1000).mean(axis=0) * means
    lasting = Durations.geometric(1 - 1 / means)
    at_rest = HSMM(usual / usual.sum(), model.transitions, lasting, model.emissions)
    return replace(recogniser, model=at_rest)


def _by_phase(data: Measured, table: pd.DataFrame, phases: pd.Series | pd.Index) -> pd.DataFrame:
    """The rows in the order in which phases first begin, so that every contrast runs one way."""
    named = list(data.sheets["phases"]["value"]) if "phases" in data.sheets else []
    order = pd.Index(dict.fromkeys([*named, NO_PHASE, "all"]))
    return table.iloc[order.get_indexer(pd.Index(phases)).argsort(kind="stable")]


def _matched_entropies(dwells: pd.DataFrame, block: float) -> pd.Series:
    if not len(dwells) >= block:
        return pd.Series(np.nan, ENTROPIES)
    count = min(int(np.ceil(len(dwells) / block)), MOST_BLOCKS)
    starts = np.linspace(0, len(dwells) - block, count).astype(int)
    return pd.DataFrame(gaze.entropies(dwells.iloc[at : at + int(block)]) for at in starts).mean()


def states_at_probes(data: Measured, recogniser: Recogniser) -> pd.DataFrame:
    """Each probe, with the `state` and the chance of each, from the dwells that ended before it."""
    if "probes" not in data.sheets:
        raise Skip("the study has no probes")
    beliefs = recogniser.filter(data.dwells)
    known = beliefs.add_prefix("p_").assign(
        state=beliefs.idxmax(axis=1), **data.dwells[["recording", "person", "offset"]]
    )
    probes = data.sheets["probes"][["recording", "onset", "correct"]].astype({"recording": str})
    found = pd.merge_asof(
        probes,
        known.astype({"recording": str}).sort_values("offset"),
        left_on="onset",
        right_on="offset",
        by="recording",
        tolerance=STALEST_S,
    )
    if found["state"].isna().all():
        raise Skip("no probe comes soon after a dwell")
    return found.dropna(subset="state").drop(columns="offset")


def telling_patterns(data: Measured, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scan patterns that most set each group or phase apart, and their tests.

    Half of the people pick them. The others give each its own lift, and the tests.
    """
    steps = scanning.stretches(data.by_individual(data.dwells))
    steps = steps[steps["leg"] != NO_PHASE]
    people = pd.Series(sorted(steps["person"].unique())).sample(frac=1, random_state=seed)
    picking = people[people.groupby(people.map(data.groups), dropna=False).cumcount() % 2 == 1]
    picks, found = steps["person"].isin(picking), []
    for kind, sets in {"group": steps["person"].map(data.groups), "phase": steps["leg"]}.items():
        sides = steps.assign(leg=sets).dropna(subset="leg")
        known, new = (sides[mask[sides.index]] for mask in (picks, ~picks))
        if known["leg"].nunique() > 1 and len(new) and not data.unnamed:
            rules = scanning.telling_rules(known)
            if len(rules):
                found.append(scanning.held_out_lift(rules, new, seed).assign(kind=kind))
    if not found:
        raise Skip("that needs two groups or phases with recurring patterns, in named people")
    patterns = pd.concat(found, ignore_index=True).rename(columns={"leg": "typical_of"})
    distinct = list(patterns["pattern"].unique())
    supports = {key: support_of(own, distinct) for key, own in steps[~picks].groupby(KEYS)}
    names = [f"pattern {' → '.join(pattern)}" for pattern in distinct]
    values = pd.DataFrame(supports.values(), pd.MultiIndex.from_tuples(supports), names)
    values = _by_phase(data, values, values.index.get_level_values(1))
    patterns["pattern"] = patterns["pattern"].map(" → ".join)
    return patterns.drop(columns=["length", "confidence"]), differences(values, data.groups)


def comparisons(
    data: Measured,
    people: pd.DataFrame,
    probes: pd.DataFrame | None = None,
    more: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Every test of a `people_table`, of `states_at_probes` and `more`, corrected as one family."""
    if data.unnamed:
        raise Skip(f"people cannot be counted until {min(data.unnamed)} has a person")
    values = _by_phase(data, people, people["phase"]).query("phase != @NO_PHASE")
    values = values.set_index(["person", "phase"])
    twins = {name + TESTED: name for name in values.columns if name + TESTED in values}
    values = values.drop(columns=["group", "dwells", "seconds", *twins.values()], errors="ignore")
    tests = [differences(values.rename(columns=twins), data.groups)]
    if probes is not None:
        answer = probes["correct"].map({True: "right", False: "wrong"})
        chances = probes.filter(regex="^p_").groupby([data.by_individual(probes)["person"], answer])
        tests.append(differences(chances.mean().sort_index(level=1)))
    found = [table for table in (*tests, more) if table is not None and len(table)]
    if not found:
        raise Skip(f"that needs two groups of {FEWEST_IN_A_GROUP} people, or as many in two phases")
    rows = pd.concat(found, ignore_index=True)
    chosen = pd.Series(False, rows.index)
    for name in data.study.choices.measures:
        fits = rows["measure"].str.fullmatch(".*".join(map(re.escape, name.split("*"))))
        if not fits.any():
            advice = suggest(name, list(rows["measure"].unique()))
            raise Skip(f"choices.measures has {name!r}, which fits no test. {advice.rstrip('.')}")
        chosen |= fits
    return adjusted(rows[chosen])
