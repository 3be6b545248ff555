"""Measuring one file of a study, which may hold many recordings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.gaze.areas import locate
from aerogaze.gaze.clock import sampling_interval
from aerogaze.gaze.data_quality import assess
from aerogaze.gaze.dwells import LONGEST_HOLE_S
from aerogaze.gaze.features import WINDOW_S, features_at, window_starts
from aerogaze.recordings import (
    Fixations,
    InputError,
    NotSamples,
    Recording,
    SceneCamera,
    Screen,
    problems,
    read,
    read_fixations,
)
from aerogaze.recordings.files import count_rows
from aerogaze.recordings.log import ReadLog
from aerogaze.recordings.names import LABELS
from aerogaze.recordings.recording import NoTable
from aerogaze.recordings.summary import LONGEST_INTERVAL_S
from aerogaze.recordings.tobii import SeveralImages
from aerogaze.study.own.settings import Source

SLOWEST_RATE_HZ = 20
LONGEST_GAP_S = 0.5  # between fixations: a longer one is more than a saccade or a blink
# Gaze in degrees needs no screen, but three features count the cells of a grid over one.
ASSUMED_VIEW = SceneCamera.from_field_of_view(1200, 900, 120, 90)


@dataclass
class MeasuredFile:
    """The `tables` of events, windows and fixations, and by recording, all else that was found.

    The rows of the file are those in the `log`, and the `rows` of each recording.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    quality: dict[str, dict] = field(default_factory=dict)
    markers: list[tuple] = field(default_factory=list)
    phases: list[tuple] = field(default_factory=list)
    groups: list[tuple] = field(default_factory=list)
    screens: dict[str, Screen] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    log: ReadLog = field(default_factory=ReadLog)

    def add(
        self, name: str, one: Recording | Fixations, notes: Sequence[str], **row: object
    ) -> None:
        facts = {"exported": one.person, "format": one.format, "clock_start": one.clock_start}
        self.quality[name] = facts | {"trial": one.trial, "gaze_unit": one.gaze_unit} | row
        self.notes[name] = list(notes)
        as_logged = one.as_logged or [text for _, text in one.messages]
        for (time, text), logged in zip(one.messages, as_logged, strict=True):
            self.markers.append((name, time, text, logged))
        for number, (time, phase) in enumerate(one.phases):
            self.phases.append((name, time if number else row["begins"], phase))
        self.groups += [(name, group) for group in one.groups]


def measure_file(source: Source, areas: Sequence[gaze.Area], **steps: Callable) -> MeasuredFile:
    """A failure of any kind is noted, not raised, so that it does not stop the other files."""
    try:
        return _measure_file(source, areas, **steps)
    except Exception as error:
        failures = {source.name: _reason(error, source)}
        return MeasuredFile(failures=failures, rows={source.name: count_rows(source.path)})


def _reason(error: Exception, source: Source) -> str:
    if isinstance(error, InputError):
        return str(error).removeprefix(f"{source.path}: ")
    return f"{type(error).__name__}: {error}"


def _measure_file(source: Source, areas: Sequence[gaze.Area], **steps: Callable) -> MeasuredFile:
    has_areas = bool(areas) or source.has_areas_sheet
    recordings, tables = _read(source, has_areas)
    folder = source.name if source.path.is_dir() else source.name.rpartition("/")[0]
    prefix = f"{folder}/" if folder else ""
    measured, fixations = {}, {}
    found = MeasuredFile(log=(recordings or tables)[0].log)
    found.rows = {prefix + one.name: one.rows for one in recordings or tables}
    for recording in recordings:
        name = prefix + recording.name
        try:
            recording = _with_screen(recording, source, has_areas)
            measured[name] = _measure(recording, name, areas, found, **steps)
        except Exception as error:
            found.failures[name] = _reason(error, source)
    if measured:
        events = _stack({name: one.events for name, one in measured.items()})
        screen = found.screens[next(iter(measured))]  # a file has one
        events = gaze.assign_areas(events, areas, screen) if areas else events
        found.tables = {"events": events, "windows": _windows(measured, events, screen)}
        if has_areas:
            detected = events[events["kind"] == "fixation"]
            x, y = screen.to_pixels(detected["x"], detected["y"])
            found.tables["fixations"] = detected.assign(x_px=x, y_px=y)
    for table in tables:
        name = prefix + table.name
        if name in measured:
            found.notes[name].append("Its dwells are from its own fixations and AOI hits.")
        elif not recordings:
            _describe(table, name, found)
        elif name not in found.failures:
            found.notes[name] = ["Its clock leaps, so its AOI hits are not used. Give [areas]."]
        if name in found.quality:
            fixations[name] = table.looks
    if fixations:
        stated = source.screen or source.study_screen
        found.tables["fixations"] = _placed(_stack(fixations), tables[0].gaze_unit, areas, stated)
        if not measured:
            found.tables["events"] = found.tables["fixations"].drop(columns=["x_px", "y_px"])
            found.screens = dict.fromkeys(fixations, stated) if stated else {}
    if source.phase:
        found.phases = [(name, row["begins"], source.phase) for name, row in found.quality.items()]
    return found


def _read(source: Source, has_areas: bool) -> tuple[list[Recording], list[Fixations]]:
    """A file's samples or its fixations. Pro Lab's has both, and [areas] overrule its AOI hits."""
    try:
        recordings = read(source.path, source.screen, source.columns)
    except NotSamples:
        return [], read_fixations(source.path, source.columns)
    except SeveralImages as error:
        if has_areas or not (hits := _hits(source)):
            raise
        return [], _noting(hits, f"Its samples are not used. {_reason(error, source)}")
    if recordings[0].format != "tobii_pro_lab" or has_areas:
        return recordings, []
    try:
        hits = _hits(source)
    except InputError as error:
        return _noting(recordings, f"Its AOI hits are not used. {_reason(error, source)}"), []
    has_screen = source.screen or source.study_screen
    return recordings if has_screen or not hits else [], hits


def _hits(source: Source) -> list[Fixations]:
    """The fixations in a Pro Lab export of samples, if it has AOI hits."""
    columns = {k: v for k, v in source.columns.items() if k in (*LABELS, "time", "time_unit")}
    try:
        return read_fixations(source.path, columns)
    except NoTable:
        return []


def _noting(recordings: list, note: str) -> list:
    return [replace(one, notes=(*one.notes, note)) for one in recordings]


def _stack(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables.values(), ignore_index=True)
    stacked.insert(0, "recording", np.repeat(list(tables), list(map(len, tables.values()))))
    return stacked


def _with_screen(recording: Recording, source: Source, has_areas: bool) -> Recording:
    """The study's [screen] only fills in for a recording that has no geometry."""
    if not (recording.screen or source.study_screen) and recording.gaze_unit == "deg":
        if has_areas:
            raise InputError("Its gaze is in degrees, and areas are in pixels. Add [screen].")
        note = "With no [screen], the features that count grid cells take a view of 120° by 90°."
        return replace(recording, screen=ASSUMED_VIEW, notes=(*recording.notes, note))
    if recording.screen is None:
        return replace(recording, screen=source.study_screen)
    if source.screen or source.study_screen in (None, recording.screen):
        return recording
    note = "Its own geometry is used, not [screen]. To replace it, give this file a screen."
    return replace(recording, notes=(*recording.notes, note))


def _measure(
    recording: Recording,
    name: str,
    areas: Sequence[gaze.Area],
    found: MeasuredFile,
    **steps: Callable,
) -> gaze.Measurement:
    screen = recording.screen
    gaps = np.diff(recording.samples["time"].to_numpy())
    if screen is None:
        raise InputError("The file lacks the screen's geometry. Add [screen] to the study file.")
    if recording.resolution not in (None, (screen.width_px, screen.height_px)):
        raise InputError(
            f"It was recorded at {recording.resolution} px. Set screen.width_px and "
            "screen.height_px to that, or give this file a screen of its own."
        )
    if recording.time_restarts:
        raise InputError("Its rows are not in order of time. Sort them, or export the trial too.")
    if np.isnan(recording.samples["x"].to_numpy()).all():
        raise InputError("All of its gaze is lost.")
    sampled = gaps[gaps <= LONGEST_INTERVAL_S + 1e-9]
    if not sampled.any() or sampled.mean() > 1 / SLOWEST_RATE_HZ + 1e-9:
        raise InputError(
            f"It has under {SLOWEST_RATE_HZ} samples a second. Export raw samples, or if its rows "
            'are fixations, name their column of times in `columns`: onset = "time".'
        )
    # Areas are assigned to all of a file's events at once, unless a step of the user's needs them.
    measured = gaze.measure(recording, areas if "features" in steps else (), **steps)
    quality, doubts = assess(recording, measured.samples, measured.events)
    has_pupil = not np.isnan(recording.samples["pupil"].to_numpy()).all()
    found.screens[name] = screen
    found.add(
        name,
        recording,
        [*problems(recording), *doubts],
        pupil_unit=recording.pupil_unit if has_pupil else "none",
        **quality,
        doubts=" ".join(doubts),
        begins=0.0,
        ends=measured.samples["time"].to_numpy()[-1],
    )
    return measured


def _windows(
    measured: dict[str, gaze.Measurement], events: pd.DataFrame, screen: Screen
) -> pd.DataFrame:
    """Laid end to end, many short recordings take no longer than one long one."""
    if any(one.features is not gaze.window_features for one in measured.values()):
        return _stack({name: one.windows() for name, one in measured.items()})
    times = [one.samples["time"].to_numpy() for one in measured.values()]
    shifts = np.cumsum([0, *(np.ceil(time[-1] + WINDOW_S) for time in times[:-1])])
    samples = pd.concat(one.samples for one in measured.values())
    samples["time"] += shifts.repeat(list(map(len, times)))
    moved = shifts.repeat([len(one.events) for one in measured.values()])
    events = events.assign(onset=events["onset"] + moved, offset=events["offset"] + moved)
    intervals = np.array(list(map(sampling_interval, times)))
    starts = list(map(window_starts, times, intervals))
    whose = np.arange(len(starts)).repeat(list(map(len, starts)))
    start = np.concatenate(starts)
    shift = shifts[whose]
    windows = features_at(samples, events, screen, start + shift, intervals[whose])
    windows.insert(0, "recording", np.array(list(measured))[whose])
    return windows.assign(start=start, end=start + WINDOW_S, ready=windows["ready"] - shift)


def _describe(table: Fixations, name: str, found: MeasuredFile) -> None:
    onset = table.looks["onset"].to_numpy()
    offset = table.looks["offset"].to_numpy()
    gaps = onset[1:] - offset[:-1]
    ends = max(offset.max(), onset[0] + 0.001)  # so that every recording has a trial
    seconds = ends - onset[0]
    found.add(
        name,
        table,
        [*table.notes, "It has no samples: no saccades, blinks or pupil sizes."],
        pupil_unit="none",
        minutes=seconds / 60,
        tracked=1 - gaps[gaps > LONGEST_GAP_S].sum() / seconds,
        fixations=len(onset),
        doubts="",
        # A table may keep the tracker's clock, whose zero is long before the recording.
        begins=onset[0] if onset[0] > LONGEST_HOLE_S else min(onset[0], 0.0),
        ends=ends,
    )


def _placed(
    fixations: pd.DataFrame, unit: str, areas: Sequence[gaze.Area], screen: Screen | None
) -> pd.DataFrame:
    """Fixations as events, in degrees if the screen is known. [areas] serve if they name none."""
    x = fixations["x"].to_numpy()
    y = fixations["y"].to_numpy()
    across, down = (x, -y) if unit == "deg" else (np.nan, np.nan)
    if unit != "px" and not screen:
        x = y = np.full(len(fixations), np.nan)
    elif unit == "deg" and screen:
        x, y = screen.to_pixels(across, down)
    elif unit == "norm" and screen:
        x, y = x * screen.width_px, y * screen.height_px
    if areas and (fixations["area"] == "").all():
        if unit != "px" and not screen:
            raise InputError(f"Its positions are in {unit}, and [areas] in pixels. Add [screen].")
        fixations = fixations.assign(area=locate(x, y, areas))
    if screen:
        across, down = screen.to_degrees(x, y)
    area = fixations["area"].fillna("").replace("", gaze.OUTSIDE)
    return fixations.assign(
        kind="fixation", area=area, x=across, y=down, amplitude=np.nan, x_px=x, y_px=y
    )
