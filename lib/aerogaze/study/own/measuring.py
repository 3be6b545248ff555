"""From a study's files to its events, windows and dwells, one recording at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pandas as pd
from tqdm import tqdm

from aerogaze import gaze
from aerogaze.recordings import InputError, Recording, Screen, problems, read, summarise
from aerogaze.recordings.files import naming
from aerogaze.study import perception
from aerogaze.study.own.settings import Source, Study
from aerogaze.study.own.sheets import match_recordings, read_sheet, value_during

SLOWEST_RATE_HZ = 20


@dataclass
class Measured:
    """A study's tables. Those with a row for each event, window or dwell name its `recording`.

    `quality` is indexed by recording. Times are seconds from a recording's first sample, and
    positions degrees. `failures` and `notes` say, by file or recording, what went wrong.
    """

    study: Study
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    windows: pd.DataFrame = field(default_factory=pd.DataFrame)
    dwells: pd.DataFrame = field(default_factory=pd.DataFrame)
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)
    screens: dict[str, Screen] = field(default_factory=dict)
    unnamed: set[str] = field(default_factory=set)  # recordings whose person nobody stated
    failures: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)


def measure(study: Study, **steps: Callable) -> Measured:
    """Read and measure every file, with any `steps` of `gaze.measure` replaced.

    A file that fails is noted, and does not stop the rest.
    """
    sheets = {kind: read_sheet(study, kind) for kind in study.sheets}
    data, tables = Measured(study, sheets=sheets), {}
    for source in tqdm(study.sources, "Files", leave=False, delay=3):
        try:
            recordings = read(source.path, source.screen, source.columns)
        except InputError as error:
            data.failures[source.name] = str(error).partition(f"{source.path}")[2].lstrip(": ")
            continue
        for recording in recordings:
            folder = source.name if source.path.is_dir() else source.name.rpartition("/")[0]
            name = f"{folder}/{recording.name}" if folder else recording.name
            try:
                tables[name] = _measure(
                    _with_screen(recording, source), name, source, data, **steps
                )
            except ValueError as error:
                data.failures[name] = str(error)
    if not tables:
        reasons = "".join(f"\n  {name}: {reason}" for name, reason in data.failures.items())
        raise InputError(f"No recording could be analysed.{reasons}")
    quality, data.events, data.windows = (
        pd.concat(parts, ignore_index=True) for parts in zip(*tables.values(), strict=True)
    )
    data.quality = quality.set_index("recording")
    for kind, rows in sheets.items():
        with naming(study.sheets[kind]):
            sheets[kind], notes = match_recordings(rows, data.quality, bool(data.failures))
        data.notes[f"the sheet of {kind}"] = notes
    if study.areas:
        data.dwells = _dwells(data)
    return data


def _with_screen(recording: Recording, source: Source) -> Recording:
    """The study's [screen] only fills in for a recording that has no geometry."""
    if recording.screen is None:
        return replace(recording, screen=source.study_screen)
    if source.screen or source.study_screen in (None, recording.screen):
        return recording
    note = "Its own geometry is used, not [screen]. To replace it, give this file a screen."
    return replace(recording, notes=(*recording.notes, note))


def _measure(
    recording: Recording, name: str, source: Source, data: Measured, **steps: Callable
) -> list[pd.DataFrame]:
    """The recording's quality, events and windows."""
    found, screen = summarise([recording]), recording.screen
    if screen is None:
        raise InputError("The file lacks the screen's geometry. Add [screen] to the study file.")
    if recording.resolution not in (None, (screen.width_px, screen.height_px)):
        raise InputError(
            f"It was recorded at {recording.resolution} px. Set screen.width_px and "
            "screen.height_px to that, or give this file a screen of its own."
        )
    if recording.time_restarts:
        raise InputError("Its rows are not in order of time. Sort them, or export the trial too.")
    if found["lost_share"] == 1:
        raise InputError("All of its gaze is lost.")
    if (found["rate_hz"] or 0) < SLOWEST_RATE_HZ:
        raise InputError(f"It has under {SLOWEST_RATE_HZ} samples a second. Export raw samples.")
    measured = gaze.measure(recording, data.study.areas, **steps)
    samples, events = measured.samples, measured.events
    row = {"format": recording.format, "pupil_unit": found["pupil_unit"] or "none"}
    row |= gaze.quality(recording, samples)
    row |= {f"{kind}s": (events["kind"] == kind).sum() for kind in ("fixation", "saccade", "blink")}
    doubts = gaze.doubts(recording, samples, events)
    row["doubts"] = " ".join(doubts)
    tables = [pd.DataFrame([row]), events, measured.windows()]

    data.screens[name], data.notes[name] = screen, [*problems(recording), *doubts]
    person = source.person or recording.person
    if not person:
        data.unnamed.add(name)
    for table in tables:
        table.insert(0, "person", person or source.name)
        table.insert(0, "recording", name)
    return tables


def _dwells(data: Measured) -> pd.DataFrame:
    """Stacked as `study.scanning` asks, with each dwell's phase as its `leg`, and any `label`."""
    dwells, sheets = gaze.find_dwells(data.events), data.sheets
    dwells.insert(1, "person", dwells["recording"].map(data.quality["person"]))
    dwells["leg"], labels = "all", pd.Series(None, dwells.index, dtype=object)
    if "phases" in sheets:
        dwells["leg"] = value_during(dwells, sheets["phases"]).fillna("no phase")
    if "perception" in sheets:
        rows = sheets["perception"]
        moments = rows[rows["offset"].isna()].rename(columns={"onset": "time", "value": "label"})
        labels = perception.label_dwells(dwells, moments)
        labels = labels.where(labels.notna(), value_during(dwells, rows.dropna(subset="offset")))
    if "reports" in sheets:
        reports = sheets["reports"].rename(columns={"onset": "time", "value": "task"})
        spoken = perception.label_reports(reports, dwells, data.study.tasks)
        labels = labels.where(labels.notna(), perception.label_dwells(dwells, spoken))
    return dwells.assign(label=labels)
