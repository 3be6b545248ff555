"""Small gaze recordings with known answers."""

import numpy as np
import pandas as pd

from aerogaze.gaze import clean, detect_events
from aerogaze.recordings import Recording, Screen

SCREEN = Screen(1920, 1080, 531, 299, 650)


def in_degrees(time, x, y=0.0, pupil=3.5):
    samples = pd.DataFrame({"time": time, "x": x, "y": y, "pupil": pupil})
    return Recording(samples, SCREEN, gaze_unit="deg", origin="centre-down")


def staircase(time, noise=0.02, places=(0, 6, -4, 3, 10), seed=0):
    """One second in each place, with jumps of 40 ms between them."""
    rng = np.random.default_rng(seed)
    corners = np.add.outer(np.arange(len(places)), [0, 0.96]).ravel()
    x = np.interp(time, corners, np.repeat(places, 2))
    return in_degrees(time, x + rng.normal(0, noise, time.size), rng.normal(0, noise, time.size))


def lose(recording, start, stop):
    time = recording.samples["time"]
    recording.samples.loc[(time >= start - 1e-9) & (time < stop - 1e-9), ["x", "y", "pupil"]] = (
        np.nan
    )
    return recording


def scan(time, noise=0.02, sizes=(3, 12), seed=0):
    """Gaze as x + iy, and the number of saccades. Their lengths in time follow their sizes."""
    rng = np.random.default_rng(seed)
    places, onsets, lengths = [0j], [], []
    now = 0.3
    while now < round(time[-1]) - 0.4:
        heading = np.exp(2j * np.pi * rng.random())
        if abs(places[-1]) > 6:
            heading = -places[-1] / abs(places[-1])
        size = np.exp(rng.uniform(*np.log(sizes)))
        places.append(places[-1] + size * heading)
        onsets.append(now)
        lengths.append(0.02 + 0.0025 * size)
        now += lengths[-1] + 0.15 + rng.gamma(2, 0.07)
    number = np.maximum(np.searchsorted(onsets, time) - 1, 0)
    part = np.clip((time - np.take(onsets, number)) / np.take(lengths, number), 0, 1)
    gaze = np.take(places, number) + np.diff(places)[number] * np.sin(np.pi * part / 2) ** 2
    return gaze + rng.normal(0, noise, (time.size, 2)) @ [1, 1j], len(onsets)


def of_gaze(time, gaze, pupil=3.5):
    return in_degrees(time, gaze.real, gaze.imag, pupil)


def two_eyes(left, right):
    """The recording that a reader makes of two eyes: their plain mean, and each of them."""
    eyes = {"left": left.samples, "right": right.samples}
    mean = pd.concat(eyes.values()).groupby("time", as_index=False).mean()
    return Recording(mean, SCREEN, gaze_unit="deg", origin="centre-down", each_eye=eyes)


def lid(recording, start, stop, closing=0.06, opening=0.12, depth=0.5):
    """The lid's drag on gaze and pupil, fully down from `start` to `stop`."""
    samples = recording.samples
    down = np.interp(samples["time"], [start - closing, start, stop, stop + opening], [0, 1, 1, 0])
    samples["y"] += 10 * depth * down
    samples["pupil"] *= 1 - depth * down
    return recording


def counts(recording):
    """Fixations, saccades and blinks."""
    kinds = detect_events(clean(recording))["kind"]
    return tuple(int((kinds == kind).sum()) for kind in ("fixation", "saccade", "blink"))
