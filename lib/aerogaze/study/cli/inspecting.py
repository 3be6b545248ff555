"""`aerogaze inspect`: what a file holds, and what looks wrong with it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from aerogaze.recordings import (
    Fixations,
    InputError,
    NotSamples,
    Recording,
    Screen,
    problems,
    read,
    read_fixations,
    summarise,
)

SHOWN = 10  # recordings described one by one
MARKERS_SHOWN = 20


def _quality_warnings(recording: Recording) -> list[str]:
    """Why its events could not be trusted. A usual desktop screen stands in for an unknown one."""
    from aerogaze import gaze  # here, so that the other commands do not wait for numba

    assumed = recording.screen is None and recording.gaze_unit != "deg"
    if assumed:
        width, height = recording.resolution or (1920, 1080)
        recording = replace(recording, screen=Screen(width, height, 531, 531 * height / width, 650))
    try:
        measured = gaze.measure(recording)
    except ValueError as error:
        return [f"Its events cannot be found. {error}"]
    found = gaze.doubts(recording, measured.samples, measured.events)
    caveat = " (This takes it to be a 24-inch screen at 65 cm.)" if assumed else ""
    return [warning + caveat for warning in found]


def _markers(recording: Recording | Fixations) -> list[str]:
    """Lines on its clock, and on when each text was first logged."""
    times = defaultdict(list)
    for time, text in recording.messages:
        times[text].append(time)
    # A tracker logs its set-up before the first sample, and the experiment's own markers after.
    texts = sorted(times, key=lambda text: times[text][0] < -0.5)
    lines = [f"  time 0 is {recording.clock_start:.3f} s on the file's clock"]
    for text in texts[:MARKERS_SHOWN]:
        first, *later = times[text]
        again = f", and {len(later)} more times" if later else ""
        lines.append(f"  marker {text[:70]!r} at {first:.3f} s{again}")
    if len(texts) > MARKERS_SHOWN:
        lines.append("  ... --json lists every marker")
    return lines


def _every_marker(recordings: Sequence[Recording | Fixations]) -> list[dict]:
    return [
        {"recording": one.name, "time": round(time, 6), "text": text}
        for one in recordings
        for time, text in one.messages
    ]


def _inspect_fixations(path: Path, tables: list[Fixations], as_json: bool) -> str:
    fixations = pd.concat([one.looks for one in tables])
    found = {
        "format": tables[0].format,
        "recordings": len(tables),
        "fixations": len(fixations),
        "median_s": round(fixations["duration"].median(), 6),
        "areas": sorted(set(fixations["area"]) - {""}),
    }
    if as_json:
        return json.dumps({"file": str(path), **found, "markers": _every_marker(tables)})
    lines = [f"{name:14}{value}" for name, value in found.items()]
    for one in tables[:SHOWN]:
        lines += ["", f"{one.name!r}: fixations {len(one.looks)}, person {one.person!r}"]
        lines += [*_markers(one), *(f"  - {note}" for note in one.notes)]
    return "\n".join([*lines, "", "It has no samples, so it gives only the features of fixations."])


def inspect(path: Path, columns: Sequence[str], as_json: bool) -> str:
    """What a file holds, and what looks wrong with it."""
    if unpaired := [column for column in columns if "=" not in column]:
        raise InputError(f"--columns takes ROLE=NAME, such as time=Zeit, not {unpaired[0]!r}.")
    roles = dict(column.split("=", 1) for column in columns)
    try:
        recordings = read(path, columns=roles)
    except NotSamples:
        return _inspect_fixations(path, read_fixations(path, roles), as_json)
    found = summarise(recordings)
    if as_json:
        warnings = [line for one in recordings[:SHOWN] for line in _quality_warnings(one)]
        more = {"doubts": warnings, "markers": _every_marker(recordings)}
        return json.dumps({"file": str(path), **found, **more})

    def amount(name: str, unit: str) -> str:
        return "none" if found[name] is None else f"{found[name]:.6g} {unit}"

    lines = [
        f"format        {found['format']}",
        f"recordings    {found['recordings']}",
        f"samples       {found['samples']:,}, of which {found['lost_share']:.1%} are lost",
        f"rate          {amount('rate_hz', 'Hz')}",
        f"duration      {amount('duration_s', 's')}",
        f"median x      {amount('median_x', found['gaze_unit'])}",
        f"median y      {amount('median_y', found['gaze_unit'])}",
        f"origin        {recordings[0].origin}",
        f"median pupil  {amount('median_pupil', found['pupil_unit'])}",
    ]
    for recording in recordings[:SHOWN]:
        facts = {
            "samples": len(recording.samples),
            "person": recording.person,
            "eyes": recording.eyes,
            "messages": len(recording.messages),
        }
        stated = ", ".join(f"{name} {value!r}" for name, value in facts.items() if value)
        lines += ["", f"{recording.name!r}: {stated}", *_markers(recording)]
        lines += [f"  - {problem}" for problem in problems(recording)]
        lines += [f"  - Do not trust it: {line}" for line in _quality_warnings(recording)]
    if len(recordings) > SHOWN:
        lines += ["", f"... and {len(recordings) - SHOWN} more recordings."]
    return "\n".join(lines)
