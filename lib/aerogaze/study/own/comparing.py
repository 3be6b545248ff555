"""What differs between an experiment's groups, phases and answers."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from aerogaze.evaluation.groups import FEWEST_IN_A_GROUP, adjusted, differences
from aerogaze.mining.rules import support_of
from aerogaze.study import scanning
from aerogaze.study.own import confounds
from aerogaze.study.own.analysis import stretch_seconds, stretches
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.own.settings import suggest
from aerogaze.study.own.summaries import KEYS, by_phase, observations, summarise
from aerogaze.study.own.timeline import STALEST_S
from aerogaze.study.own.trials import compared_groups, in_a_phase
from aerogaze.study.perception import Recogniser

PRIMARY = ("share_*", "mean_dwell", "transition_entropy", "occupancy_*", "pattern *")
ENOUGH_SEQUENCES = 10  # in a person's phase, for a support to be about normal


def states_at_probes(data: Measured, recogniser: Recogniser) -> pd.DataFrame:
    """Find the hidden state before each probe, from the dwells that had ended by then.

    Parameters
    ----------
    data
        A measured study with probes.
    recogniser
        From `fit_states`.

    Returns
    -------
    pandas.DataFrame
        Each probe, with the likeliest ``state``, and each state's probability as ``p_<state>``.
    """
    if "probes" not in data.sheets:
        raise Skip("the study has no probes")
    filtered = recogniser.filter(data.dwells)
    known = filtered.add_prefix("p_").assign(
        state=filtered.idxmax(axis=1), **data.dwells[["recording", "person", "offset"]]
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
    _require_names(data)
    trials = in_a_phase(data.trials)
    groups = compared_groups(data)
    if trials["phase"].nunique() < 2 and len(set(groups.values())) < 2:
        raise Skip("the study has neither two groups nor two phases")
    scanpaths = in_a_phase(stretches(data))
    people = pd.Series(sorted(scanpaths["person"].unique())).sample(frac=1, random_state=seed)
    picking = people[people.groupby(people.map(groups), dropna=False).cumcount() % 2 == 1]
    if picking.empty:
        raise Skip("too few people: half of them pick the patterns, and the others test them")
    picks = scanpaths["person"].isin(picking)
    found = []
    for kind, sets in {
        "group": scanpaths["person"].map(data.groups),
        "phase": scanpaths["phase"],
    }.items():
        sides = scanpaths.assign(phase=sets).dropna(subset="phase")
        known, new = (sides[mask[sides.index]] for mask in (picks, ~picks))
        if known["phase"].nunique() > 1 and len(rules := scanning.distinctive_rules(known)):
            found.append(scanning.held_out_lift(rules, new, seed).assign(kind=kind))
    if not found:
        raise Skip(
            f"among the {len(picking)} people who pick patterns, no two groups or phases have "
            f"stretches of {stretch_seconds(data):.3g} s in which a run of three dwells recurs"
        )
    patterns = pd.concat(found, ignore_index=True).rename(columns={"phase": "typical_of"})
    distinct = list(patterns["pattern"].unique())
    names = [f"pattern {' → '.join(pattern)}" for pattern in distinct]

    def supports(tables: Mapping[str, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
        labelled = scanpaths[["sequence", "item"]].merge(tables["sequences"], on="sequence")
        rows = {key: support_of(own, distinct) for key, own in labelled.groupby(keys)}
        return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=keys), names)

    sequences = scanpaths[~picks].drop_duplicates("sequence").drop(columns="item")
    tested = {"sequences": _as_many_each(sequences, groups)}
    tests = differences(by_phase(data, supports(tested, KEYS)), groups)
    tests["confounded"] = confounds.explained_by_timing(data, tests, tested, supports)
    patterns["pattern"] = patterns["pattern"].map(" → ".join)
    return patterns.drop(columns=["length", "confidence"]), tests


def _as_many_each(sequences: pd.DataFrame, groups: Mapping[str, str]) -> pd.DataFrame:
    """If one side has few sequences a person, keep as few of every side's, evenly spread.

    The support in one sequence is 0 or 1. A t test can set that against its like, but not against
    the steady support in many.
    """
    counts = sequences.groupby(KEYS).size()
    group = [groups.get(person, "") for person, _ in counts.index]
    fewest = np.ceil(counts.groupby([group, counts.index.get_level_values(1)]).median().min())
    if fewest >= ENOUGH_SEQUENCES:
        return sequences
    cells = sequences.groupby(KEYS)["sequence"]
    step = fewest / cells.transform("size")
    place = cells.cumcount() * step + 0.5
    return sequences[np.floor(place + step) > np.floor(place)]


def comparisons(
    data: Measured,
    people: pd.DataFrame,
    probes: pd.DataFrame | None = None,
    more: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Test what differs between groups, phases and answers, with the person as the unit.

    Parameters
    ----------
    data
        A measured study.
    people, probes
        From `people_table` and `states_at_probes`.
    more
        The tests from `distinctive_patterns`.

    Returns
    -------
    pandas.DataFrame
        As from `evaluation.groups.differences`, with each test's `family` and Holm's `p_adjusted`
        within it. A test that is `confounded` names what can explain it, and has no `p_adjusted`.
    """
    _require_names(data)
    values = by_phase(data, in_a_phase(people).set_index(KEYS))
    values = values.drop(columns=["group", "dwells", "seconds"], errors="ignore")
    occupancies = values.filter(regex="^occupancy_").columns
    measured = differences(values, compared_groups(data), bimodal=occupancies)
    found = {kind: in_a_phase(table) for kind, table in observations(data).items()}
    measured["confounded"] = confounds.explained_by_timing(data, measured, found, summarise)
    tables = [measured, more]
    if probes is not None:
        answer = probes["correct"].map({True: "right", False: "wrong"})
        chances = probes.filter(regex="^p_").groupby([data.by_individual(probes)["person"], answer])
        tables.append(differences(chances.mean().sort_index(level=1)).assign(confounded=""))
    filled = [table for table in tables if table is not None and len(table)]
    if not filled:
        raise Skip(f"that needs two groups of {FEWEST_IN_A_GROUP} people, or as many in two phases")
    tests = _in_families(pd.concat(filled, ignore_index=True), data.study.choices.measures)

    by_timing = tests.pop("confounded").where(tests["p_adjusted"] < confounds.ALPHA, "")
    by_recording = confounds.explained_by_recording(data, tests)
    tests["confounded"] = by_recording.mask(by_recording == "", by_timing)
    tests["p_adjusted"] = tests["p_adjusted"].where(tests["confounded"] == "")
    return tests


def _in_families(tests: pd.DataFrame, chosen: tuple[str, ...]) -> pd.DataFrame:
    """Each family with its own correction. Measures that the user has chosen are the only one."""
    primary = pd.Series(False, tests.index)
    for name in chosen or PRIMARY:
        fits = tests["measure"].str.fullmatch(".*".join(map(re.escape, name.split("*"))))
        if chosen and not fits.any():
            advice = suggest(name, list(tests["measure"].unique()))
            raise Skip(f"choices.measures has {name!r}, which fits no test. {advice.rstrip('.')}")
        primary |= fits
    tests = tests.assign(family=np.where(primary, "primary", "exploratory"))
    families = [tests[primary]] if chosen else [tests[primary], tests[~primary]]
    return pd.concat((adjusted(rows) for rows in families if len(rows)), ignore_index=True)


def _require_names(data: Measured) -> None:
    if data.unnamed:
        raise Skip(f"people cannot be counted until {min(data.unnamed)} has a person")
