"""A study's dwells, from its fixations, with their trials and any labels of perception."""

from collections.abc import Mapping

import pandas as pd

from aerogaze import gaze
from aerogaze.recordings import InputError
from aerogaze.recordings.names import normalise
from aerogaze.study import perception
from aerogaze.study.own.loading.study_file import Study
from aerogaze.study.own.loading.trials import value_during, with_trials


def find_dwells(
    study: Study, fixations: pd.DataFrame, trials: pd.DataFrame, sheets: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """Stacked as `study.scanning` asks. A study with no areas has none."""
    if fixations.empty:
        return pd.DataFrame()
    # A dwell may run from one trial into the next, and is then cut at the edge.
    dwells = gaze.find_dwells(fixations.drop(columns="trial"), study.choices.shortest_dwell)
    edges = trials[trials["recording"].duplicated()].rename(columns={"onset": "time"})
    dwells = with_trials(gaze.cut_dwells(dwells, edges), trials)
    dwells.insert(1, "person", dwells["trial"].map(trials["person"]))
    labels = pd.Series(None, dwells.index, dtype=object)
    if "perception" in sheets:
        rows = sheets["perception"]
        moments = rows[rows["offset"].isna()].rename(columns={"onset": "time", "value": "label"})
        labels = perception.label_dwells(dwells, moments)
        labels = labels.where(labels.notna(), value_during(dwells, rows.dropna(subset="offset")))
    if "reports" in sheets:
        reports = sheets["reports"].rename(columns={"onset": "time", "value": "task"})
        spoken = perception.label_reports(reports, dwells, _tasks(study, fixations))
        labels = labels.where(labels.notna(), perception.label_dwells(dwells, spoken))
    return dwells.assign(label=labels)


def _tasks(study: Study, fixations: pd.DataFrame) -> dict[str, list[str]]:
    """The study's tasks, with their areas spelled as the fixations' are."""
    names = [*(area.name for area in study.areas), *fixations["area"].unique()]
    spellings = {normalise(name, "area"): name for name in names}
    needed = {need: normalise(need, "area") for needs in study.tasks.values() for need in needs}
    unseen = sorted(need for need in needed if needed[need] not in spellings)
    if unseen and not study.areas:
        raise InputError(f"tasks: no fixation is in {unseen}. Check the spelling.")
    return {
        task: [spellings.get(needed[need], need) for need in needs]
        for task, needs in study.tasks.items()
    }
