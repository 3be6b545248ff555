"""What a study left out: rows of its files and sheets, and people."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from aerogaze.recordings.names import normalise
from aerogaze.study.own.loading.files import MeasuredFile
from aerogaze.study.own.loading.sheets import Sheet
from aerogaze.study.own.loading.study_file import Study
from aerogaze.study.own.loading.timeline import OF_EXCLUDED

USED = "used"


def count_fates(
    study: Study, files: list[MeasuredFile], sheets: Mapping[str, Sheet], excluded: Mapping
) -> pd.DataFrame:
    """The `rows` of each `source` by `fate`. The `sheets` have only their used rows left."""
    fates = {}
    for source, file in zip(study.sources, files, strict=True):
        fates[source.name] = counts = Counter({USED: 0})
        for name, rows in file.rows.items():
            fate = "could not be analysed" if name in file.failures else USED
            counts[OF_EXCLUDED if name in excluded else fate] += rows
        counts.update(file.log.left_out)
    for kind, path in study.sheets.items():
        name = Path(os.path.relpath(path, study.path.parent)).as_posix()
        name = f"{name} ({kind})" if name in fates else name  # one file may serve as two sheets
        fates[name] = Counter({USED: len(sheets[kind].rows), **sheets[kind].log.left_out})
    table = [(name, *count) for name in fates for count in fates[name].items()]
    return pd.DataFrame(table, columns=["source", "fate", "rows"])


def absent_people(
    study: Study, files: list[MeasuredFile], recordings: pd.DataFrame, excluded: Mapping[str, str]
) -> dict[str, str]:
    """Why each person whom a file or the study file names has no recording that is analysed."""
    reasons: dict[str, str] = {}
    for source, file in zip(study.sources, files, strict=True):
        reason = next(iter(file.failures.values()), "Their file marks their rows as excluded.")
        reasons |= dict.fromkeys([source.person] if source.person else file.log.people, reason)
    is_excluded = recordings.index.isin(list(excluded))
    for recording, name in recordings["name"][is_excluded].items():
        reasons[name] = excluded[str(recording)]
    analysed = recordings[~is_excluded]
    present = set(map(normalise, ["", *analysed["name"], *analysed["exported"]]))
    spellings = {normalise(name): name for name in reasons}
    return {spellings[key]: reasons[spellings[key]] for key in sorted(spellings.keys() - present)}
