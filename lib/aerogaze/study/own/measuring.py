"""From a study's files and sheets to its tables."""

import os
from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from tqdm import tqdm

from aerogaze import gaze
from aerogaze.recordings import InputError, hits
from aerogaze.recordings.files import naming
from aerogaze.recordings.log import EXCLUDED
from aerogaze.recordings.names import one_spelling
from aerogaze.recordings.reading import files_behind
from aerogaze.study import perception
from aerogaze.study.own import accounting, placing, timeline, trials
from aerogaze.study.own.areas import apply_areas
from aerogaze.study.own.files import MeasuredFile, measure_file
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.people import groups_from_sheet, match_people, name_people, set_groups
from aerogaze.study.own.settings import Source, Study, suggest
from aerogaze.study.own.sheets import read_sheet
from aerogaze.study.run import Run
from aerogaze.study.run.cache import file_digest

NO_WINDOWS = ("recording", "start", "end", "ready", "tracked", *gaze.FEATURES)
BY_NAME = "The study file or the sheet of people excludes it by name."
OF_SAMPLES = ("rate_hz", "precision_deg", "saccades", "blinks", "filled")


class OtherFile(InputError):
    """A worker does not see the file that it was asked to measure."""


def measure(study: Study, run: Run | None = None, **steps: Callable) -> Measured:
    """Read and measure a study's files, and put its sheets on their clocks.

    Parameters
    ----------
    study
        From `load_study`.
    run
        Measures the files in parallel, with its cache and its own steps.
    **steps
        Replacements for the steps of `gaze.measure`.

    Returns
    -------
    Measured
        The study's tables. A file that fails is in `failures`, and does not stop the rest.
    """
    sheets = {kind: read_sheet(study, kind) for kind in study.sheets}
    if run:
        files = _measure_apart(run, study, {**run.steps, **steps})
    else:
        sources = tqdm(study.sources, "Files", leave=False, delay=3)
        files = [measure_file(source, study.areas, **steps) for source in sources]
    data = _gather(study, files)
    everything = data.quality
    people = match_people(data, sheets.get("people"))
    _exclude(data, people)
    if data.quality.empty:
        raise InputError(f"No recording could be analysed.{_reasons(data)}")
    data.quality = data.quality.drop(columns=["begins", "ends", "trial"])
    data.events = _table(data, files, "events")
    fixations = _table(data, files, "fixations")
    data.windows = _table(data, files, "windows", NO_WINDOWS)

    # A sheet may still have rows for trials or people that a file marks as excluded.
    excused = [
        name for file in files if file.log.left_out[EXCLUDED] for name in ("", *file.log.people)
    ]
    used = {}
    for kind, (rows, log) in sheets.items():
        with naming(study.sheets[kind]):
            if kind == "people":
                used[kind] = groups_from_sheet(data, people, log)
            elif kind != "areas":
                rows = timeline.match_recordings(
                    rows, everything, log, bool(data.failures), excused
                )
                used[kind] = placing.place_sheet(data, kind, rows, log, everything)
        data.notes[f"the sheet of {kind}"] = log.sentences()
    placing.complete_sheets(data, files, everything)
    if not data.groups:
        set_groups(data, [pair for file in files for pair in file.groups])
    data.trials = trials.find_trials(data, everything.loc[data.quality.index])
    if len(fixations):
        fixations["trial"] = trials.trial_at(
            data.trials, fixations["recording"], fixations["onset"]
        )
    if "areas" in sheets:
        with naming(study.sheets["areas"]):
            used["areas"] = apply_areas(data, fixations, sheets["areas"], everything)
    data.accounting = accounting.count_fates(data, files, sheets, used)
    data.absent = accounting.absent_people(data, files, [*everything["person"], *data.absent])
    if len(fixations):
        data.fixations = _spelled_alike(data, fixations)
        data.dwells = _dwells(data, data.fixations)
    return data


def _measure_apart(run: Run, study: Study, steps: Mapping[str, Callable]) -> list[MeasuredFile]:
    """On any cluster, if its workers see the same files as this machine; else on this one."""
    jobs = [(source, study.areas, steps, _digests(source)) for source in study.sources]
    # Starting a local worker would take longer than most files.
    if len(jobs) == 1 and not os.environ.get("AEROGAZE_CLUSTER"):
        return [run.cached(_measure_same, *jobs[0])]
    try:
        return run.map(_measure_same, jobs, "Files")
    except OtherFile:
        return run.map(_measure_same, jobs, "Files", local=True)


def _measure_same(
    source: Source, areas: Sequence[gaze.Area], steps: Mapping[str, Callable], digests: list[str]
) -> MeasuredFile:
    if _digests(source) != digests:
        raise OtherFile(f"{source.path} changed while the study was running. Run it again.")
    return measure_file(source, areas, **steps)


def _digests(source: Source) -> list[str]:
    return list(map(file_digest, files_behind(source.path)))


def _reasons(data: Measured) -> str:
    return "".join(f"\n  {name}: {why}" for name, why in (data.failures | data.excluded).items())


def _gather(study: Study, files: list[MeasuredFile]) -> Measured:
    data = Measured(study)
    markers = []
    rows: dict[str, dict] = {}
    for source, file in zip(study.sources, files, strict=True):
        if file.quality.keys() & rows.keys():  # a BIDS recording has a file for each eye
            file.tables, file.markers = {}, []
        whose = {"file": source.name, "given": source.person, "from_path": source.from_path}
        rows |= {name: whose | row for name, row in file.quality.items()}
        markers += file.markers
        data.screens |= file.screens
        data.failures |= file.failures
        data.notes |= file.notes
    if not rows:
        raise InputError(f"No recording could be analysed.{_reasons(data)}")
    quality = pd.DataFrame(rows.values(), pd.Index(list(rows), name="recording"))
    person, data.unnamed, data.individuals, data.notes["people"] = name_people(quality)
    quality.insert(0, "person", person)
    data.quality = quality.reindex(columns=list(dict.fromkeys([*quality, *OF_SAMPLES]))).drop(
        columns=["file", "given", "from_path"]
    )
    data.markers = pd.DataFrame(markers, columns=["recording", "onset", "text", "as_logged"])
    data.markers = data.markers.astype({"onset": float, "text": str, "as_logged": str}).round(9)
    return data


def _exclude(data: Measured, people: pd.DataFrame) -> None:
    choices, quality = data.study.choices, data.quality
    unread = pd.DataFrame({"person": "", "exported": "", "trial": ""}, list(data.failures))
    find = timeline.finder(pd.concat([quality, unread]))
    for name in choices.exclude:
        # A person comes first: "3" is also a name of everybody's third trial.
        if not (fits := find(name, "") or find("", name)):
            known = [*quality.index, *quality["person"].unique()]
            raise InputError(f"choices.exclude: {name!r} fits nothing. {suggest(name, known)}")
        data.excluded |= dict.fromkeys(sorted(fits), BY_NAME)
    for fits in people.loc[people["excluded"], "recordings"]:
        data.excluded |= dict.fromkeys(sorted(fits), BY_NAME)
    for name, tracked, doubts in quality[["tracked", "doubts"]].itertuples():
        if tracked < choices.least_tracked:
            data.excluded[name] = f"Only {tracked:.0%} of it is tracked."
        elif doubts and choices.exclude_doubtful:
            data.excluded[name] = doubts
    data.quality = quality.drop(list(data.excluded), errors="ignore")
    data.unnamed -= data.excluded.keys()
    data.markers = data.markers[data.markers["recording"].isin(data.quality.index)]


def _table(data: Measured, files: list[MeasuredFile], kind: str, empty: tuple = ()) -> pd.DataFrame:
    parts = [file.tables[kind] for file in files if kind in file.tables]
    table = pd.concat(parts or [pd.DataFrame(columns=list(empty or ["recording"]), dtype=float)])
    table = table[table["recording"].isin(data.quality.index)].reset_index(drop=True)
    table.insert(1, "person", table["recording"].map(data.quality["person"]))
    if "hits" in table:  # one file may not show that a name is joined, where all together do
        names = hits.rarest(hits.split_joined(table.pop("hits").dropna(), []))
        table.loc[names.index, "area"] = names
    return table


def _spelled_alike(data: Measured, fixations: pd.DataFrame) -> pd.DataFrame:
    """The fixations, with one spelling of each area that the files name."""
    fixations = fixations.assign(area=fixations["area"].fillna(gaze.OUTSIDE))
    if data.study.areas:
        return fixations
    fixations = fixations.assign(
        area=one_spelling(fixations["area"], "area").replace("", gaze.OUTSIDE)
    )
    names = pd.Series(fixations["area"].unique())
    if len(alike := names[names.str.casefold().duplicated(keep=False)]):
        data.notes["areas"] = [
            f"{sorted(alike)} differ only in letter case, and are kept apart. "
            f"{gaze.OUTSIDE!r} is gaze in no area."
        ]
    return fixations


def _dwells(data: Measured, fixations: pd.DataFrame) -> pd.DataFrame:
    """Stacked as `study.scanning` asks, with each dwell's `phase` and any `label`."""
    # A dwell may run from one trial into the next, and is cut at the edge below.
    dwells = gaze.find_dwells(fixations.drop(columns="trial"), data.study.choices.shortest_dwell)
    sheets = data.sheets
    dwells.insert(1, "person", dwells["recording"].map(data.quality["person"]))
    if "phases" in sheets:
        dwells = timeline.in_phases(dwells, sheets["phases"])
    else:
        dwells = dwells.assign(continued=False, phase="all")
    dwells["trial"] = trials.trial_at(data.trials, dwells["recording"], dwells["onset"])
    labels = pd.Series(None, dwells.index, dtype=object)
    if "perception" in sheets:
        rows = sheets["perception"]
        moments = rows[rows["offset"].isna()].rename(columns={"onset": "time", "value": "label"})
        labels = perception.label_dwells(dwells, moments)
        during = timeline.value_during(dwells, rows.dropna(subset="offset"))
        labels = labels.where(labels.notna(), during)
    if "reports" in sheets:
        needed = {area for areas in data.study.tasks.values() for area in areas}
        if not data.study.areas and (unseen := needed - set(fixations["area"])):
            raise InputError(f"tasks: no fixation is in {sorted(unseen)}. Check the spelling.")
        reports = sheets["reports"].rename(columns={"onset": "time", "value": "task"})
        spoken = perception.label_reports(reports, dwells, data.study.tasks)
        labels = labels.where(labels.notna(), perception.label_dwells(dwells, spoken))
    return dwells.assign(label=labels)
