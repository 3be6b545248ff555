"""From a study's files and sheets to its tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from tqdm import tqdm

from aerogaze import gaze
from aerogaze.recordings import InputError, Screen
from aerogaze.recordings.files import naming
from aerogaze.recordings.reading import files_behind
from aerogaze.study import perception
from aerogaze.study.own import timeline
from aerogaze.study.own.files import MeasuredFile, measure_file
from aerogaze.study.own.people import name_people
from aerogaze.study.own.settings import Source, Study, suggest
from aerogaze.study.own.sheets import one_spelling, read_sheet
from aerogaze.study.run import Run
from aerogaze.study.run.cache import file_digest

NO_WINDOWS = ("recording", "start", "end", "ready", "tracked", *gaze.FEATURES)
OF_SAMPLES = ("rate_hz", "precision_deg", "saccades", "blinks")


class OtherFile(InputError):
    """A worker does not see the file that it was asked to measure."""


@dataclass
class Measured:
    """A study's tables. Those with a row for each event, window or dwell name its `recording`.

    `quality` is indexed by recording. Times are seconds from a recording's first sample, and
    positions degrees. `failures`, `excluded` and `notes` say what went wrong, and with what.
    """

    study: Study
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    windows: pd.DataFrame = field(default_factory=pd.DataFrame)
    dwells: pd.DataFrame = field(default_factory=pd.DataFrame)
    markers: pd.DataFrame = field(default_factory=pd.DataFrame)
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)
    screens: dict[str, Screen] = field(default_factory=dict)
    unnamed: set[str] = field(default_factory=set)  # recordings whose person nobody stated
    individuals: dict[str, str] = field(default_factory=dict)  # by person: several may be one
    groups: dict[str, str] = field(default_factory=dict)  # by individual
    failures: dict[str, str] = field(default_factory=dict)
    excluded: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)

    def by_individual(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with one `person` for all the names of one individual."""
        return table.assign(person=table["person"].map(self.individuals))


def measure(study: Study, run: Run | None = None, **steps: Callable) -> Measured:
    """Read and measure every file, with any `steps` of `gaze.measure` replaced.

    A `run` does so in parallel, with its cache and its own steps. A file that fails is noted, and
    does not stop the rest.
    """
    typed = {kind: read_sheet(study, kind) for kind in study.sheets}
    if run:
        files = _measure_apart(run, study, {**run.steps, **steps})
    else:
        sources = tqdm(study.sources, "Files", leave=False, delay=3)
        files = [measure_file(source, study.areas, **steps) for source in sources]
    data = _gather(study, files)
    everything = data.quality
    _exclude(data)
    if data.quality.empty:
        raise InputError(f"No recording could be analysed.{_reasons(data)}")
    data.quality = data.quality.drop(columns="ends")
    data.events, looks = _table(data, files, "events"), _table(data, files, "looks")
    data.windows = _table(data, files, "windows", NO_WINDOWS)

    people = typed.pop("people", None)
    for kind, (rows, notes) in typed.items():
        with naming(study.sheets[kind]):
            rows, unfitted = timeline.match_recordings(rows, everything, bool(data.failures))
            rows = rows[rows["recording"].isin(data.quality.index)]
            rows, timed = timeline.align(rows, study.clocks.get(kind, {}), everything, data.markers)
        data.sheets[kind], data.notes[f"the sheet of {kind}"] = rows, notes + unfitted + timed
    _complete_sheets(data, looks)
    _find_groups(data, people, looks, everything)
    if len(looks):
        data.dwells = _dwells(data, looks)
    return data


def _measure_apart(run: Run, study: Study, steps: Mapping[str, Callable]) -> list[MeasuredFile]:
    """On any cluster, if its workers see the same files as this machine; else on this one."""
    jobs = [(source, study.areas, steps, _digests(source)) for source in study.sources]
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
    data, markers = Measured(study), []
    rows: dict[str, dict] = {}
    for source, file in zip(study.sources, files, strict=True):
        whose = {"file": source.name, "given": source.person, "from_path": source.from_path}
        rows |= {name: whose | row for name, row in file.quality.items()}
        markers += [(name, *marker) for name, own in file.markers.items() for marker in own]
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
    data.markers = pd.DataFrame(markers, columns=["recording", "onset", "text"])
    data.markers = data.markers.astype({"onset": float, "text": str}).round(9)
    return data


def _exclude(data: Measured) -> None:
    choices, quality = data.study.choices, data.quality
    unread = pd.DataFrame({"person": "", "exported": ""}, list(data.failures))
    find = timeline.finder(pd.concat([quality, unread]))
    for name in choices.exclude:
        if not (fits := find(name, "") or find("", name)):
            known = [*quality.index, *quality["person"].unique()]
            raise InputError(f"choices.exclude: {name!r} fits nothing. {suggest(name, known)}")
        data.excluded |= dict.fromkeys(sorted(fits), "The study file names it.")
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
    return table


def _complete_sheets(data: Measured, looks: pd.DataFrame) -> None:
    """Add what markers and a table's own column of phases say, and sort the rows by time."""
    sheets = data.sheets
    if "correct" in sheets.get("forgetting", ()):
        answers = sheets["forgetting"]
        sheets["forgetting"] = answers[~answers["correct"]]
        sheets["probes"] = pd.concat([sheets.get("probes"), answers.dropna(subset="onset")])
        data.notes["the sheet of forgetting"].append("It has answers, so its rows are probes.")
    elif {"forgetting", "probes"} <= {*sheets, *data.study.markers}:
        data.notes["forgetting"] = ["The probes are used, and the other events are not."]
    for kind, patterns in data.study.markers.items():
        with naming(f"markers.{kind}"):
            rows = timeline.rows_from_markers(data.markers, kind, patterns)
        sheets[kind] = pd.concat([sheets.get(kind), rows])
    if "phase" in looks and "phases" in sheets:
        data.notes["phases"] = ["The study file's phases are used, not the tables' own column."]
    elif "phase" in looks:
        rows = timeline.rows_from_looks(looks)
        sheets["phases"] = rows.assign(value=one_spelling(rows["value"]))
    for kind, rows in sheets.items():
        sheets[kind] = rows.sort_values("onset", kind="stable")


def _find_groups(
    data: Measured, sheet: tuple | None, looks: pd.DataFrame, recordings: pd.DataFrame
) -> None:
    if sheet:
        (rows, notes), find, pairs = sheet, timeline.finder(recordings), []
        for name, person, group in rows[["recording", "person", "value"]].to_numpy():
            if not (fits := find(name, person) if name or person else set()):
                notes.append(f"{person or name!r} has no recording that was read.")
            pairs += [(recordings["person"][fit], group) for fit in fits]
    elif "group" in looks:
        named = looks[["person", "group"]].dropna().astype(str).query("group != ''")
        pairs, notes = list(zip(named["person"], one_spelling(named["group"]), strict=True)), []
    else:
        return
    for person, group in dict.fromkeys(pairs):
        if data.groups.setdefault(who := data.individuals[person], group) != group:
            raise InputError(
                f"{who!r} is in the groups {data.groups[who]!r} and {group!r}. A person has one "
                "group; what changes within a person is a phase."
            )
    if missing := set(data.by_individual(data.quality)["person"]) - data.groups.keys():
        notes.append(
            f"{sorted(missing)} have no group, and are left out where groups are compared."
        )
    data.notes["the sheet of people" if sheet else "groups"] = notes


def _dwells(data: Measured, looks: pd.DataFrame) -> pd.DataFrame:
    """Stacked as `study.scanning` asks, with each dwell's phase as its `leg`, and any `label`."""
    if not data.study.areas:
        looks = looks.assign(area=one_spelling(looks["area"]))
    dwells, sheets = gaze.find_dwells(looks, data.study.choices.shortest_dwell), data.sheets
    dwells.insert(1, "person", dwells["recording"].map(data.quality["person"]))
    if "phases" in sheets:
        dwells = timeline.in_phases(dwells, sheets["phases"])
    else:
        dwells = dwells.assign(continued=False, leg="all")
    labels = pd.Series(None, dwells.index, dtype=object)
    if "perception" in sheets:
        rows = sheets["perception"]
        moments = rows[rows["offset"].isna()].rename(columns={"onset": "time", "value": "label"})
        labels = perception.label_dwells(dwells, moments)
        during = timeline.value_during(dwells, rows.dropna(subset="offset"))
        labels = labels.where(labels.notna(), during)
    if "reports" in sheets:
        needed = {area for areas in data.study.tasks.values() for area in areas}
        if not data.study.areas and (unseen := needed - set(looks["area"])):
            raise InputError(f"tasks: no fixation is in {sorted(unseen)}. Check the spelling.")
        reports = sheets["reports"].rename(columns={"onset": "time", "value": "task"})
        spoken = perception.label_reports(reports, dwells, data.study.tasks)
        labels = labels.where(labels.notna(), perception.label_dwells(dwells, spoken))
    return dwells.assign(label=labels)
