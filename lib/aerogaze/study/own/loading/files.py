"""Measuring one file of a study, which may hold many recordings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.gaze.areas import locate
from aerogaze.gaze.clock import sampling_interval
from aerogaze.gaze.data_quality import assess
from aerogaze.gaze.dwells import LONGEST_HOLE_S
from aerogaze.gaze.features import WINDOW_S, features_at, window_starts
from aerogaze.gaze.runs import run_sums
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
from aerogaze.recordings.recording import NoTable, in_degrees
from aerogaze.recordings.summary import LONGEST_INTERVAL_S
from aerogaze.recordings.vendors.tobii import SeveralImages
from aerogaze.study.own.loading.study_file import Source

SLOWEST_RATE_HZ = 20
LONGEST_GAP_S = 0.5  # between fixations: a longer one is more than a saccade or a blink
OF_HITS = "Its dwells are from its own fixations and AOI hits."
NO_HITS = "It has no fixations, or its clock leaps, so it has no AOI hits to use. Give [areas]."
# Gaze in degrees needs no screen, but three features count the cells of a grid over one.
ASSUMED_VIEW = SceneCamera.from_field_of_view(1200, 900, 120, 90)


class Settings(NamedTuple):
    """All that measuring a file needs of its study, so that no other edit empties the cache."""

    areas: Sequence[gaze.Area]
    has_areas: bool  # those, or a sheet of them
    steps: Mapping[str, Callable]


class MeasuredFile(NamedTuple):
    """The `tables` of events, windows and fixations, and the facts about each of its `recordings`.

    The rows of the file are those in the `log`, and the `rows` of each recording.
    """

    recordings: dict[str, dict]
    tables: dict[str, pd.DataFrame]
    failures: dict[str, str]
    rows: dict[str, int]
    log: ReadLog


def measure_file(source: Source, settings: Settings) -> MeasuredFile:
    """A failure of any kind is noted, not raised, so that it does not stop the other files."""
    try:
        return _measure_file(source, settings)
    except Exception as error:
        failures = {source.name: _reason(error, source)}
        return MeasuredFile({}, {}, failures, {source.name: count_rows(source.path)}, ReadLog())


def _reason(error: Exception, source: Source) -> str:
    if isinstance(error, InputError):
        return str(error).removeprefix(f"{source.path}: ")
    return f"{type(error).__name__}: {error}"


def _measure_file(source: Source, settings: Settings) -> MeasuredFile:
    recordings, exported = _read(source, settings.has_areas)
    folder = source.name if source.path.is_dir() else source.name.rpartition("/")[0]
    prefix = f"{folder}/" if folder else ""
    measured, facts, failures = {}, {}, {}
    for recording in recordings:
        name = prefix + recording.name
        try:
            one = _measure(_with_screen(recording, source, settings.has_areas), settings)
            facts[name] = _facts_of_samples(one)
            measured[name] = one
        except Exception as error:
            failures[name] = _reason(error, source)
    tables = _tables_of_samples(measured, settings) if measured else {}

    screen = source.screen or source.study_screen
    if not recordings:
        facts = {prefix + one.name: _facts_of_fixations(one, screen) for one in exported}
    if usable := {prefix + one.name: one for one in exported if prefix + one.name in facts}:
        fixations = _placed(usable, settings.areas, screen)
        if settings.has_areas or exported[0].has_areas:
            tables["fixations"] = fixations
        if not recordings:
            tables["events"] = _with_blinks(fixations, usable)
    if exported:
        for name in measured:
            facts[name]["notes"].append(OF_HITS if name in usable else NO_HITS)
    rows = {prefix + one.name: one.rows for one in recordings or exported}
    return MeasuredFile(facts, tables, failures, rows, (recordings or exported)[0].log)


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


def _measure(recording: Recording, settings: Settings) -> gaze.Measurement:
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
    areas = settings.areas if "features" in settings.steps else ()
    return gaze.measure(recording, areas, **settings.steps)


def _facts(one: Recording | Fixations, screen: Screen | None) -> dict[str, Any]:
    """What the file says about a recording."""
    as_logged = one.as_logged or [text for _, text in one.messages]
    return {
        "exported": one.person,
        "format": one.format,
        "clock_start": one.clock_start,
        "gaze_unit": one.gaze_unit,
        "trial": one.trial,
        "groups": one.groups,
        "phases": one.phases,
        "markers": [(*mark, text) for mark, text in zip(one.messages, as_logged, strict=True)],
        "screen": screen,
    }


def _facts_of_samples(measured: gaze.Measurement) -> dict[str, Any]:
    recording = measured.recording
    quality, warnings = assess(recording, measured.samples, measured.events)
    has_pupil = not np.isnan(recording.samples["pupil"].to_numpy()).all()
    return _facts(recording, recording.screen) | {
        "pupil_unit": recording.pupil_unit if has_pupil else "none",
        **quality,
        "warnings": " ".join(warnings),
        "notes": [*problems(recording), *warnings],
        "begins": 0.0,
        "ends": measured.samples["time"].to_numpy()[-1],
    }


def _facts_of_fixations(table: Fixations, screen: Screen | None) -> dict[str, Any]:
    onset = table.looks["onset"].to_numpy()
    offset = table.looks["offset"].to_numpy()
    gaps = onset[1:] - offset[:-1]
    ends = max(offset.max(), onset[0] + 0.001)  # so that every recording has a trial
    seconds = ends - onset[0]
    return _facts(table, screen) | {
        "pupil_unit": "none",
        "minutes": seconds / 60,
        "tracked": 1 - gaps[gaps > LONGEST_GAP_S].sum() / seconds,
        "fixations": len(onset),
        "blinks": np.nan if table.blinks is None else len(table.blinks),
        "warnings": "",
        "notes": [*table.notes, "It has no samples: no saccades or pupil sizes."],
        # A table may keep the tracker's clock, whose zero is long before the recording.
        "begins": onset[0] if onset[0] > LONGEST_HOLE_S else min(onset[0], 0.0),
        "ends": ends,
    }


def _tables_of_samples(
    measured: dict[str, gaze.Measurement], settings: Settings
) -> dict[str, pd.DataFrame]:
    screen: Any = next(iter(measured.values())).recording.screen  # a file has one
    events = _stack({name: one.events for name, one in measured.items()})
    if settings.areas:
        events = gaze.assign_areas(events, settings.areas, screen)
    tables = {"windows": _windows(measured, events, screen)}
    x, y = screen.to_pixels(events["x"], events["y"])
    pupil = np.concatenate(list(map(_pupil_sizes, measured.values())))
    tables["events"] = events.assign(x_px=x, y_px=y, pupil=pupil)
    if settings.has_areas:
        tables["fixations"] = tables["events"][events["kind"] == "fixation"]
    return tables


def _pupil_sizes(measured: gaze.Measurement) -> np.ndarray:
    """The mean during each event."""
    time = measured.samples["time"].to_numpy()
    pupil = measured.samples["pupil"].to_numpy()
    first = np.searchsorted(time, measured.events["onset"].to_numpy())
    stop = np.searchsorted(time, measured.events["offset"].to_numpy())
    is_known = np.isfinite(pupil)
    with np.errstate(invalid="ignore"):  # an event may have none
        return run_sums(np.where(is_known, pupil, 0), first, stop) / run_sums(is_known, first, stop)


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


def _placed(
    exported: dict[str, Fixations], areas: Sequence[gaze.Area], screen: Screen | None
) -> pd.DataFrame:
    """Fixations as events, in degrees and pixels where known. [areas] serve if they name none."""
    fixations = _stack({name: one.looks for name, one in exported.items()})
    first = next(iter(exported.values()))
    degrees = pixels = np.full((2, len(fixations)), np.nan)
    if screen or first.gaze_unit == "deg":
        degrees = np.array(in_degrees(fixations, first.gaze_unit, first.origin, screen))
    if (first.gaze_unit, first.origin) == ("px", "top-left"):
        pixels = fixations[["x", "y"]].to_numpy().T
    elif screen:
        pixels = np.round(screen.to_pixels(*degrees), 6)
    elif areas and not first.has_areas:
        raise InputError("[areas] are in pixels from the top left, and it is not. Add [screen].")
    area = fixations["area"]
    if areas and (area == "").all():
        area = pd.Series(locate(pixels[0], pixels[1], areas))
    return fixations.assign(
        kind="fixation",
        area=area.fillna("").replace("", gaze.OUTSIDE),
        x=degrees[0],
        y=degrees[1],
        amplitude=np.nan,
        x_px=pixels[0],
        y_px=pixels[1],
        pupil=np.nan,
    )


def _with_blinks(fixations: pd.DataFrame, exported: dict[str, Fixations]) -> pd.DataFrame:
    spans = [(name, *span) for name, one in exported.items() for span in one.blinks or ()]
    if not spans:
        return fixations
    blinks = pd.DataFrame(spans, columns=["recording", "onset", "offset"])
    blinks = blinks.assign(kind="blink", duration=blinks["offset"] - blinks["onset"])
    events = pd.concat([fixations, blinks])
    recording = pd.factorize(events["recording"])[0]
    return events.iloc[np.lexsort([events["onset"].to_numpy(), recording])]
