"""What a study left out: rows of its files and sheets, and people."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from aerogaze.recordings.names import normalise
from aerogaze.study.own.files import MeasuredFile
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.sheets import Sheet
from aerogaze.study.own.timeline import NO_PHASE

USED = "used"
OF_EXCLUDED = "of an excluded recording"
MOST_UNUSED = 0.1


def count_fates(
    data: Measured, files: list[MeasuredFile], sheets: dict[str, Sheet], used: dict[str, int]
) -> pd.DataFrame:
    """The `rows` of each `source` by `fate`. `used` counts the rows of each sheet that are."""
    study, fates = data.study, {}
    for source, file in zip(study.sources, files, strict=True):
        fates[source.name] = counts = Counter({USED: 0})
        for name, rows in file.rows.items():
            why_not = OF_EXCLUDED if name in data.excluded else "could not be analysed"
            counts[USED if name in data.quality.index else why_not] += rows
        counts.update(file.log.left_out)
    for kind, sheet in sheets.items():
        name = Path(os.path.relpath(study.sheets[kind], study.path.parent)).as_posix()
        name = f"{name} ({kind})" if name in fates else name  # one file may serve as two sheets
        fates[name] = Counter({USED: used[kind], **sheet.log.left_out})
    table = [(name, *count) for name in fates for count in fates[name].items()]
    return pd.DataFrame(table, columns=["source", "fate", "rows"])


def absent_people(data: Measured, files: list[MeasuredFile], named: list[str]) -> set[str]:
    """Who has no analysed recording, of those `named` and those in the study file and exports."""
    for source, file in zip(data.study.sources, files, strict=True):
        named = named + ([source.person] if source.person else sorted(file.log.people))
    present = {normalise(name) for name in ["", *data.quality["person"], *data.quality["exported"]]}
    spellings = {normalise(name): name for name in reversed(named)}
    return {spellings[name] for name in spellings.keys() - present}


def much_unused(data: Measured) -> dict[str, str]:
    """Find the sources of which more than a tenth of the rows went unused.

    Parameters
    ----------
    data
        A measured study.

    Returns
    -------
    dict
        For each such file or sheet, a sentence with the counts and the reasons.
    """
    sentences = {}
    for source, fates in data.accounting.groupby("source", sort=False):
        total = fates["rows"].sum()
        unused = fates[fates["fate"] != USED]
        if unused["rows"].sum() > MOST_UNUSED * total:
            counts = (f"{fate}: {rows:,}" for fate, rows in unused[["fate", "rows"]].to_numpy())
            share = unused["rows"].sum() / total
            sentences[str(source)] = f"{share:.0%} of its rows ({'; '.join(counts)})."
    return sentences


def left_out_people(data: Measured, analysed: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Name whoever is missing from an analysis.

    Parameters
    ----------
    data
        A measured study.
    analysed
        For each analysis that ran, the table that it worked on, with a column `person`.

    Returns
    -------
    pandas.DataFrame
        A row for each `analysis` and `person`. Somebody with no usable recording has one row.
    """
    everybody = set(data.by_individual(data.quality)["person"])
    rows = [("every analysis", person) for person in sorted(data.absent)]
    for analysis, table in analysed.items():
        present = {data.individuals.get(person, person) for person in table["person"].unique()}
        rows += [(analysis, person) for person in sorted(everybody - present)]
    return pd.DataFrame(rows, columns=["analysis", "person"])


def compared(people: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of a `people_table` that enter the comparison of groups, and those of each phase."""
    in_a_phase = people[people["phase"] != NO_PHASE]
    tables = {}
    if people["group"].any():
        tables["the comparison of groups"] = in_a_phase[in_a_phase["group"] != ""]
    for phase, rows in in_a_phase.groupby("phase", sort=False):
        tables["the comparisons" if phase == "all" else f"the phase “{phase}”"] = rows
    return tables
