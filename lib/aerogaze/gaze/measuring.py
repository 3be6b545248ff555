"""From a recording to its events, windows and dwells, by steps that can each be replaced."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from aerogaze.gaze.areas import Areas, assign_areas
from aerogaze.gaze.cleaning import clean
from aerogaze.gaze.dwells import SHORTEST_DWELL_S, find_dwells
from aerogaze.gaze.events import detect_events
from aerogaze.gaze.features import window_features
from aerogaze.recordings import InputError, Recording, Screen
from aerogaze.recordings.recording import require_columns

EVENT_COLUMNS = ("kind", "onset", "offset", "duration", "x", "y", "amplitude")
Step = Callable[..., pd.DataFrame]


@dataclass(frozen=True)
class Measurement:
    """A recording after `measure`.

    Attributes
    ----------
    recording : Recording
        As it was read.
    samples : pandas.DataFrame
        From `clean`.
    events : pandas.DataFrame
        From `detect_events`, with an ``area`` if `measure` was given areas.
    features : callable
        The function that `windows` calls.
    """

    recording: Recording
    samples: pd.DataFrame
    events: pd.DataFrame
    features: Step = window_features

    def __repr__(self) -> str:
        return f"<Measurement of {self.recording.name!r}: {len(self.events):,} events>"

    def windows(self, *settings: Any, **named: Any) -> pd.DataFrame:
        """Compute the features of each window.

        Parameters
        ----------
        *settings
            The `length`, `overlap` and `extra` of `window_features`, in that order.
        **named
            Any of those three, by name.

        Returns
        -------
        pandas.DataFrame
            As from `window_features`.
        """
        screen = _screen(self.recording)
        return self.features(self.samples, self.events, screen, *settings, **named)

    def dwells(self, shortest: float = SHORTEST_DWELL_S) -> pd.DataFrame:
        """Merge the fixations into dwells on the areas that `measure` was given.

        Parameters
        ----------
        shortest
            Shorter dwells are dropped, in seconds.

        Returns
        -------
        pandas.DataFrame
            As from `find_dwells`.
        """
        if "area" not in self.events:
            raise ValueError("Dwells need areas: pass them to measure.")
        return find_dwells(self.events, shortest)


def measure(
    recording: Recording,
    areas: Areas = (),
    *,
    clean: Step = clean,
    detect: Step = detect_events,
    features: Step = window_features,
) -> Measurement:
    """Clean a recording, detect its events, and place them in any areas of interest (AOIs).

    Parameters
    ----------
    recording
        One of those from `read`, or from a simulator.
    areas
        From `parse_areas`, or the dictionary that it takes.
    clean
        Takes the recording and returns its samples, as `clean` does.
    detect
        Takes the samples and returns their events, as `detect_events` does.
    features
        Takes the samples, events and screen and returns windows, as `window_features` does.

    Returns
    -------
    Measurement
        With the clean ``samples`` and the ``events``, from which it makes windows and dwells.

    Examples
    --------
    >>> from aerogaze.datasets.radar import simulate_radar
    >>> len(measure(simulate_radar(controller=0, minutes=1).recording).windows())
    14
    """
    samples = clean(recording)
    events = detect(samples)
    require_columns(events, EVENT_COLUMNS, "A detector returns a table of events.")
    if areas:
        events = assign_areas(events, areas, _screen(recording))
    return Measurement(recording, samples, events, features)


def _screen(recording: Recording) -> Screen:
    if recording.screen is None:
        raise InputError(
            "Areas and features need the screen's geometry, which this recording lacks."
        )
    return recording.screen
