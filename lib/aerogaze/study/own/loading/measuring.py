"""From a study's files and sheets to its tables."""

import os
from collections.abc import Callable, Mapping

import pandas as pd

from aerogaze import gaze
from aerogaze.progress import progress
from aerogaze.recordings import InputError
from aerogaze.recordings.files import naming
from aerogaze.recordings.log import EXCLUDED
from aerogaze.recordings.names import normalise, one_spelling
from aerogaze.recordings.reading import files_behind
from aerogaze.recordings.vendors import hits
from aerogaze.study.own.loading import accounting, areas, people, placing, timeline
from aerogaze.study.own.loading.dwells import find_dwells
from aerogaze.study.own.loading.files import MeasuredFile, Settings, measure_file
from aerogaze.study.own.loading.measured import Measured
from aerogaze.study.own.loading.sheets import Sheet, read_sheet
from aerogaze.study.own.loading.study_file import Source, Study
from aerogaze.study.own.loading.trials import find_trials, with_trials
from aerogaze.study.run import Run
from aerogaze.study.run.cache import file_digest

QUALITY = ["person", "name", "exported", "format", "clock_start", "gaze_unit", "pupil_unit"]
QUALITY += ["minutes", "rate_hz", "lost_as_read", "tracked", "filled", "blink", "edge", "lost"]
QUALITY += ["precision_deg", "fixations", "saccades", "blinks", "warnings"]
# The columns of the tables that a study may have no rows of.
NO_ROWS = {
    "fixations": ["recording", "onset", "area"],
    "windows": ["recording", "start", "end", "ready", "tracked", *gaze.FEATURES],
}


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
    files = _measure_files(study, run, steps)
    failures = {name: why for file in files for name, why in file.failures.items()}

    # Who is who, and who is analysed.
    everything, people_notes = people.name_people(_recordings(study, files, failures))
    listed = people.match_people(sheets["people"], everything) if "people" in sheets else None
    excluded = people.exclusions(everything, study.choices, listed, failures)
    recordings = everything.drop(list(excluded), errors="ignore")
    _require_any(recordings, failures | excluded)
    used = {"people": people.of_analysed(listed, recordings)} if listed else {}
    groups = people.groups_of(recordings, used.get("people"))
    recordings = recordings.assign(group=[groups.get(one, "") for one in recordings["person"]])

    # Sheets and markers go on the recordings' clocks, and their phases make the trials.
    markers = _markers(recordings)
    excused = _excuses(files)
    aligned: dict[str, Sheet] = {}
    for kind in [kind for kind in sheets if kind not in ("people", "areas")]:
        with naming(study.sheets[kind]):
            sheet = timeline.match_recordings(sheets[kind], everything, excused)
            sheet = sheet.without(sheet.rows["recording"].isin(excluded), timeline.OF_EXCLUDED)
            aligned[kind] = timeline.align(sheet, study.clocks[kind], recordings, markers)
        used[kind] = placing.with_effect(aligned[kind], kind, study, recordings)
    timed, timed_notes = placing.timed_rows(aligned, study, recordings, markers)
    events = _table(files, "events", recordings)
    trials = find_trials(recordings, timed.get("phases"), events)

    # Fixations get their areas, and become dwells.
    fixations = with_trials(_table(files, "fixations", recordings), trials)
    shown = pd.DataFrame()
    if "areas" in sheets:
        with naming(study.sheets["areas"]):
            sheet = areas.match_areas(sheets["areas"], everything, trials, lenient=bool(failures))
            fixations, shown, used["areas"] = areas.apply_areas(
                sheet, study, recordings=recordings, markers=markers, fixations=fixations
            )
        events.loc[events["kind"] == "fixation", "area"] = fixations["area"].to_numpy()
    fixations = _in_one_spelling(fixations)

    notes = {"people": people_notes, "sheets and markers": timed_notes}
    notes |= {f"the sheet of {kind}": sheet.log.sentences() for kind, sheet in used.items()}
    return Measured(
        study=study,
        quality=recordings.reindex(columns=QUALITY),
        trials=trials,
        events=with_trials(events, trials),
        fixations=fixations,
        dwells=find_dwells(study, fixations, trials, timed),
        windows=_table(files, "windows", recordings),
        markers=markers,
        sheets=timed,
        covariates=people.covariates_of(used.get("people")),
        shown=shown,
        screens=dict(recordings["screen"].dropna()),
        groups=groups,
        unnamed=frozenset(recordings.index[~recordings["is_named"]]),
        absent=accounting.absent_people(study, files, everything, excluded),
        accounting=accounting.count_fates(study, files, used, excluded),
        failures=failures,
        excluded=excluded,
        notes=notes | dict(everything["notes"]),
    )


def _measure_files(study: Study, run: Run | None, steps: Mapping) -> list[MeasuredFile]:
    """On any cluster, if its workers see the same files as this machine; else on this one."""
    has_areas = bool(study.areas) or "areas" in study.sheets
    settings = Settings(study.areas, has_areas, {**run.steps, **steps} if run else steps)
    if not run:
        sources = progress(study.sources, "Files")
        return [measure_file(source, settings) for source in sources]
    jobs = [(source, settings, _digests(source)) for source in study.sources]
    # Starting a local worker would take longer than most files.
    if len(jobs) == 1 and not os.environ.get("AEROGAZE_CLUSTER"):
        return [run.cached(_measure_same, *jobs[0])]
    try:
        return run.map(_measure_same, jobs, "Files")
    except OtherFile:
        return run.map(_measure_same, jobs, "Files", local=True)


def _measure_same(source: Source, settings: Settings, digests: list[str]) -> MeasuredFile:
    if _digests(source) != digests:
        raise OtherFile(f"{source.path} changed while the study was running. Run it again.")
    return measure_file(source, settings)


def _digests(source: Source) -> list[str]:
    return list(map(file_digest, files_behind(source.path)))


def _require_any(recordings: pd.DataFrame, reasons: Mapping[str, str]) -> None:
    if recordings.empty:
        lines = "".join(f"\n  {name}: {why}" for name, why in reasons.items())
        raise InputError(f"No recording could be analysed.{lines}")


def _recordings(study: Study, files: list[MeasuredFile], failures: Mapping) -> pd.DataFrame:
    """A row of facts for each recording, with what the study file says of its file."""
    rows: dict[str, dict] = {}
    for number, (source, file) in enumerate(zip(study.sources, files, strict=True)):
        stated: dict = {"file": source.name, "given": source.person, "from_path": source.from_path}
        if source.phase:
            stated["phases"] = [(0, source.phase)]
        rows |= {name: row | stated | {"source": number} for name, row in file.recordings.items()}
    recordings = pd.DataFrame(rows.values(), pd.Index(list(rows), name="recording"))
    _require_any(recordings, failures)
    return recordings


def _markers(recordings: pd.DataFrame) -> pd.DataFrame:
    rows = [(name, *mark) for name, marks in recordings["markers"].items() for mark in marks]
    markers = pd.DataFrame(rows, columns=["recording", "onset", "text", "as_logged"])
    return markers.astype({"onset": float, "text": str, "as_logged": str}).round(9)


def _excuses(files: list[MeasuredFile]) -> Callable[[str], bool]:
    """Whether a sheet's row for a person may be of a file that failed, or of excluded rows."""
    marking = [file for file in files if file.log.left_out[EXCLUDED]]
    names = {normalise(name) for file in marking for name in ("", *file.log.people)}
    has_failed = any(file.failures for file in files)
    return lambda person: has_failed or normalise(person) in names


def _table(files: list[MeasuredFile], kind: str, recordings: pd.DataFrame) -> pd.DataFrame:
    """The rows of these recordings, once each, though a BIDS recording has a file for each eye."""
    parts = []
    for number, file in enumerate(files):
        if (rows := file.tables.get(kind)) is not None:
            parts.append(rows[rows["recording"].map(recordings["source"]) == number])
    table = pd.concat(
        parts or [pd.DataFrame(columns=NO_ROWS[kind], dtype=float)], ignore_index=True
    )
    table.insert(1, "person", table["recording"].map(recordings["person"]))
    if "hits" in table:  # one file may not show that a name is joined, where all together do
        names = hits.rarest(hits.split_joined(table.pop("hits").dropna(), []))
        table.loc[names.index, "area"] = names
    return table


def _in_one_spelling(fixations: pd.DataFrame) -> pd.DataFrame:
    """The fixations with one name for each area, or none of them if no area has any."""
    area = one_spelling(fixations["area"].astype(object).fillna(""), "area")
    area = area.replace("", gaze.OUTSIDE)
    return fixations.assign(area=area) if (area != gaze.OUTSIDE).any() else fixations[:0]
