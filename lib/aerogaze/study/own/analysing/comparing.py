"""What differs between an experiment's groups, phases and answers."""

import re

import numpy as np
import pandas as pd

from aerogaze.evaluation.groups import FEWEST_IN_A_GROUP, adjusted, differences
from aerogaze.study.own.analysing.confounds import caveats, confounded
from aerogaze.study.own.analysing.design import KEYS, by_phase
from aerogaze.study.own.analysing.requirements import Skip, require_names
from aerogaze.study.own.loading.measured import Measured, in_a_phase
from aerogaze.study.own.loading.study_file import suggest

PRIMARY = ("share_*", "mean_dwell", "transition_entropy", "occupancy_*", "pattern *")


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
    people
        From `people_table`, with any measures of your own.
    probes
        From `states_at_probes`.
    more
        The tests from `distinctive_patterns`.

    Returns
    -------
    pandas.DataFrame
        As from `evaluation.groups.differences`, with each test's `family` and Holm's `p_adjusted`
        within it. A test that is `confounded` names what can explain it, and has no `p_adjusted`.
        A `caveat` says if everybody had one order, or the trials' lengths differ.
    """
    require_names(data)
    values = by_phase(data, in_a_phase(people).set_index(KEYS))
    values = values.drop(columns=["group", "dwells", "seconds"], errors="ignore")
    occupancies = values.filter(regex="^occupancy_").columns
    tables = [differences(values, data.groups, bimodal=occupancies), more]
    if probes is not None:
        answer = probes["correct"].map({True: "right", False: "wrong"})
        chances = probes.filter(regex="^p_").groupby([probes["person"], answer]).mean()
        tables.append(differences(chances.sort_index(level=1)).assign(factor="answer"))
    filled = [table for table in tables if table is not None and len(table)]
    if not filled:
        raise Skip(f"that needs two groups of {FEWEST_IN_A_GROUP} people, or as many in two phases")
    tests = _in_families(pd.concat(filled, ignore_index=True), data.study.choices.measures)
    tests["confounded"] = confounded(data, tests)
    tests["p_adjusted"] = tests["p_adjusted"].where(tests["confounded"] == "")
    return tests.merge(caveats(data), "left", ["factor", "contrast"]).fillna({"caveat": ""})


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
