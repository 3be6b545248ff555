"""From a recording to its events, windows and dwells, by steps that can each be replaced."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from aerogaze.gaze.areas import Area, assign_areas
from aerogaze.gaze.cleaning import clean
from aerogaze.gaze.dwells import SHORTEST_DWELL_S, find_dwells
from aerogaze.gaze.events import detect_events
from aerogaze.gaze.features import window_features
from aerogaze.recordings import InputError, Recording, Screen

EVENT_COLUMNS = ("kind", "onset", "offset", "duration", "x", "y", "amplitude")
Step = Callable[..., pd.DataFrame]


@dataclass(frozen=True)
class Measurement:
    """A recording with its clean `samples` and its `events`."""

    recording: Recording
    samples: pd.DataFrame
    events: pd.DataFrame
    features: Step = window_features

    def windows(self, *settings: Any, **named: Any) -> pd.DataFrame:
        """The features of each window. The settings are those of `window_features`."""
        screen = _screen(self.recording)
        return self.features(self.samples, self.events, screen, *settings, **named)

    def dwells(self, shortest: float = SHORTEST_DWELL_S) -> pd.DataFrame:
        """The dwells on the areas that `measure` was given."""
        if "area" not in self.events:
            raise ValueError("Dwells need areas: pass them to measure.")
        return find_dwells(self.events, shortest)


def measure(
    recording: Recording,
    areas: Sequence[Area] = (),
    *,
    clean: Step = clean,
    detect: Step = detect_events,
    features: Step = window_features,
) -> Measurement:
    """Clean a recording, find its events, and place them in any areas.

    A step of your own takes and gives what the one that it replaces does.
    """
    samples = clean(recording)
    events = detect(samples)
    if missing := [name for name in EVENT_COLUMNS if name not in getattr(events, "columns", ())]:
        raise ValueError(f"A detector returns a table of events, and this one lacks {missing}.")
    if areas:
        events = assign_areas(events, areas, _screen(recording))
    return Measurement(recording, samples, events, features)


def _screen(recording: Recording) -> Screen:
    if recording.screen is None:
        raise InputError(
            "Areas and features need the screen's geometry, which this recording lacks."
        )
    return recording.screen
