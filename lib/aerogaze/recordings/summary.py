"""What recordings hold as read, before any cleaning, and what looks wrong with them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.recordings.recording import Recording

LONGEST_INTERVAL_S = 0.1  # a longer step is a hole in the recording, and no part of its rate


def summarise(recordings: Sequence[Recording]) -> dict[str, Any]:
    """Counts, the delivered rate and medians in the file's own units; None where there is none."""
    intervals = np.concatenate([np.diff(recording.samples["time"]) for recording in recordings])
    sampled = intervals[intervals <= LONGEST_INTERVAL_S + 1e-9]
    samples = pd.concat([recording.samples[["x", "y", "pupil"]] for recording in recordings])
    medians = {name: samples[name].dropna().median() for name in ("x", "y", "pupil")}
    summary = {
        "format": recordings[0].format,
        "recordings": len(recordings),
        "samples": len(samples),
        "rate_hz": 1 / sampled.mean() if sampled.any() else None,
        "duration_s": intervals.sum(),
        "lost_share": samples["x"].isna().mean(),
        "median_x": medians["x"],
        "median_y": medians["y"],
        "gaze_unit": recordings[0].gaze_unit,
        "median_pupil": medians["pupil"],
        "pupil_unit": recordings[0].pupil_unit if pd.notna(medians["pupil"]) else None,
    }
    for name, value in summary.items():
        if isinstance(value, float):
            summary[name] = None if np.isnan(value) else round(float(value), 6)
    return summary


def problems(recording: Recording) -> list[str]:
    """Sentences for the user: the reader's notes, and what the samples themselves show."""
    found = list(recording.notes)
    samples = recording.samples
    screen = recording.screen
    time, x, pupil = (samples[name].to_numpy(float) for name in ("time", "x", "pupil"))
    intervals = np.diff(time)
    valid = np.flatnonzero(~np.isnan(x))
    lost = 1 - len(valid) / len(samples)
    if lost > 0.2:
        found.append(f"{lost:.0%} of the samples are lost." if len(valid) else "All gaze is lost.")
    if recording.time_restarts:
        found.append("The rows are not in order of time: sort them, or export the trial too.")
    if repeats := (intervals == 0).sum():
        found.append(f"{repeats} samples repeat the time before them.")
    if (holes := intervals[intervals > LONGEST_INTERVAL_S + 1e-9]).size:
        found.append(
            f"Holes in time: {holes.size}, {holes.sum():.3g} s in all. They count as loss."
        )
    sampled = intervals[(intervals > 0) & (intervals <= LONGEST_INTERVAL_S)]
    uneven = sampled.size and sampled.max() > 1.15 * sampled.min()  # which spares the median
    if uneven and sampled.mean() > 1.15 * np.median(sampled):
        found.append(
            f"Rows are missing or uneven: the usual step suggests {1 / np.median(sampled):.0f} Hz, "
            f"but {1 / sampled.mean():.0f} Hz arrive."
        )
    if len(valid) and (with_pupil := (~np.isnan(pupil[valid])).mean()) < 0.9:
        share = f"{with_pupil:.0%}" if with_pupil else "none"
        found.append(f"Pupil size is on {share} of the samples that have gaze.")
    if screen is None:
        stated = " (it states {} × {} px)".format(*recording.resolution or (0, 0))
        found.append(
            f"The file lacks the geometry for degrees{stated if recording.resolution else ''}. "
            "Supply the screen's size in pixels and millimetres and its distance, or for glasses "
            "the scene image's size in pixels and degrees."
        )
    else:
        if recording.resolution not in (None, (screen.width_px, screen.height_px)):
            found.append(f"The file states {recording.resolution} px, unlike the screen given.")
        x, y = screen.to_pixels(*recording.degrees())
        off = ((x < 0) | (x > screen.width_px) | (y < 0) | (y > screen.height_px)).sum()
        if off > 0.2 * len(valid):
            found.append(f"{off / len(valid):.0%} of the gaze is off the screen; check its size.")
    return found
