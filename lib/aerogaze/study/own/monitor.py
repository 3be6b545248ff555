"""Saved models applied to gaze as it arrives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from aerogaze import gaze, markov
from aerogaze.classifiers import Classifier
from aerogaze.gaze.clock import RATE_FROM_S, Clock, even_clock, sampling_step, ticks
from aerogaze.gaze.features import OVERLAP_S, WINDOW_S, features_at
from aerogaze.gaze.steps import BLOCK_S
from aerogaze.recordings import InputError, Recording
from aerogaze.study.own.timeline import NO_PHASE, in_phases
from aerogaze.study.perception import Recogniser

COLUMNS = ["time", "x", "y", "pupil"]
HOP_S = WINDOW_S - OVERLAP_S
EVERY_S = 1.0  # gaze is measured at fixed times, so the size of a chunk changes nothing
MEMORY_S = 15.0  # how far back cleaning and the noise thresholds look
LONGEST_KEPT_S = 120.0


class Reading(NamedTuple):
    """The `risk` known since `risk_since`, and the `state` of the dwell that ended at `state_at`.

    `beliefs` gives each state's probability. What is not known yet is NaN or None.
    """

    risk: float = np.nan
    risk_since: float = np.nan
    state: str | None = None
    state_at: float = np.nan
    beliefs: Mapping[str, float] = {}


class Monitor:
    """Follows one recording. `like` gives its screen and units; its samples are not read."""

    def __init__(
        self,
        like: Recording,
        areas: Sequence[gaze.Area],
        classifier: Classifier | None,
        recogniser: Recogniser | None,
        shortest_dwell: float,
    ) -> None:
        if like.screen is None:
            raise InputError("A monitor needs the screen's geometry.")
        self.reading, self._screen, self._areas = Reading(), like.screen, areas
        self._like = replace(like, samples=pd.DataFrame(columns=COLUMNS), each_eye={}, blinks=None)
        self._classifier, self._windows, self._next_window = classifier, pd.DataFrame(), 0
        self._states = _States(recogniser, shortest_dwell) if recogniser else None
        self._rows = np.empty((0, len(COLUMNS)))
        self._waiting: list[np.ndarray] = []
        self._clock: Clock | None = None
        self._whole: Clock | None = None
        self._due, self._needed, self._settled, self._latest = np.nan, -np.inf, -np.inf, -np.inf

    def begin_phase(self, name: str, onset: float) -> None:
        """Say that a phase begins at this time, before giving the samples that follow."""
        if self._states:
            self._states.begin_phase(name, onset)

    def update(self, samples: pd.DataFrame) -> Reading:
        """Take the next samples: `time` (s), `x`, `y` and any `pupil`, with NaN where lost."""
        if list(samples.columns) != COLUMNS:
            if missing := set(COLUMNS[:3]) - set(samples):
                raise InputError(f"The samples lack the columns {sorted(missing)}.")
            samples = samples.reindex(columns=COLUMNS)
        rows = samples.to_numpy(float, copy=True)
        steps = np.diff(rows[:, 0], prepend=self._latest)
        if not (np.isfinite(rows[:, 0]).all() and (steps >= 0).all()):
            raise InputError("Samples must come in order of time. Give each recording a monitor.")
        if len(rows):
            self._waiting.append(rows)
            self._latest = rows[-1, 0]
        if not self._waiting or self._latest <= self._due:
            return self.reading
        self._rows, self._waiting = np.concatenate([self._rows, *self._waiting]), []
        time = self._rows[:, 0]
        if self._clock is None and len(time) >= 100 and self._latest >= time[0] + RATE_FROM_S:
            count = max(100, np.searchsorted(time, time[0] + RATE_FROM_S))
            self._clock = even_clock(self._recording(self._rows[:count]))
            # The step as it is measured from clean samples, which may differ in its last digit.
            even = time[0] + self._clock.step * np.arange(2 * self._clock.size)
            self._whole, self._due = self._clock._replace(step=sampling_step(even)), time[count - 1]
        while self._clock and self._due < self._latest:
            self._measure(self._clock, self._due)
            self._due += EVERY_S
            # Nothing happens in the rest of a long pause.
            self._due += max(0, (self._rows[0, 0] - self._due) // EVERY_S) * EVERY_S
        return self.reading

    def _recording(self, rows: np.ndarray) -> Recording:
        return replace(self._like, samples=pd.DataFrame(rows, columns=COLUMNS))

    def _measure(self, clock: Clock, now: float) -> None:
        """Measure the recent past again, and pass on what later samples can no longer change."""
        since = max(self._needed - MEMORY_S, now - LONGEST_KEPT_S, clock.start)
        block = ticks(BLOCK_S, clock.step)
        skipped = int((since - clock.start) / clock.step) // block * block
        start = clock.start + skipped * clock.step
        self._rows = self._rows[np.searchsorted(self._rows[:, 0], start - clock.step / 4) :]
        rows = self._rows[: np.searchsorted(self._rows[:, 0], now, "right")]
        part = Clock(start, clock.step, int((now - start) / clock.step) + 1)
        samples = gaze.clean(self._recording(rows), part)
        events = gaze.detect_events(samples, whole=self._whole)
        if self._areas:
            events = gaze.assign_areas(events, self._areas, self._screen)
        onset, offset = events["onset"].to_numpy(), events["offset"].to_numpy()
        over = offset + gaze.LOOK_AHEAD_S <= now

        new = over & (onset > self._settled + clock.step / 2)
        self._settled = onset[new].max(initial=self._settled)
        if self._states and (new := new & (events["kind"] == "fixation").to_numpy()).any():
            self.reading = self.reading._replace(**self._states.update(events[new]))

        self._next_window = max(self._next_window, int(np.ceil((start - clock.start) / HOP_S)))
        known = onset[~over].min(initial=now - gaze.LOOK_AHEAD_S)
        while (begins := clock.start + HOP_S * self._next_window) + WINDOW_S <= known + 1e-7:
            if self._classifier:
                window = features_at(samples, events, self._screen, np.array([begins]), clock.step)
                if window["ready"].iloc[0] > now:
                    break
                self._judge(self._classifier, window)
            self._next_window += 1
        self._needed = onset[offset > begins].min(initial=begins)

    def _judge(self, classifier: Classifier, window: pd.DataFrame) -> None:
        self._windows = pd.concat([self._windows, window]).tail(classifier.steps_)
        values = gaze.make_sequences(self._windows.assign(recording=""), classifier.steps_).values
        risk = classifier.predict_proba(values)[0, 1] if len(values) else np.nan
        self.reading = self.reading._replace(risk=risk, risk_since=window["ready"].iloc[0])


class _States:
    """From fixations to dwells, and from each finished dwell to a belief."""

    def __init__(self, recogniser: Recogniser, shortest_dwell: float) -> None:
        self._recogniser, self._shortest, model = recogniser, shortest_dwell, recogniser.model
        pooled = isinstance(model.emissions, markov.Pooled)
        self._adapting = markov.Adapting(model) if pooled else None
        self._filter = markov.Filter(
            model.with_emissions(markov.LogLikelihoods()) if pooled else model
        )
        self._legs = getattr(recogniser.observer, "legs", ())
        self._open = self._last = pd.DataFrame()
        self._phases = [(-np.inf, "all" if "all" in self._legs else NO_PHASE)]  # this, and later

    def begin_phase(self, name: str, onset: float) -> None:
        if self._legs and name not in (*self._legs, NO_PHASE):
            raise InputError(f"The model knows the phases {list(self._legs)}, and not {name!r}.")
        self._phases = sorted([*self._phases, (onset, name)])

    def update(self, fixations: pd.DataFrame) -> dict:
        looks = pd.concat([self._open, fixations[["area", "onset", "offset", "duration"]]])
        dwells = gaze.find_dwells(looks, self._shortest)
        # The last dwell may go on, and the looks after it may yet become one.
        since = dwells["offset"].to_numpy().max(initial=looks["offset"].max() - LONGEST_KEPT_S)
        self._open = pd.concat([dwells[-1:], looks[looks["offset"] > since + 1e-6]])
        if len(dwells) < 2:
            return {}
        done = dwells[:-1].assign(recording="", person="", continued=False, leg=self._phases[0][1])
        if begun := sum(onset < done["offset"].iloc[-1] for onset, _ in self._phases[1:]):
            spans = pd.DataFrame(self._phases, columns=["onset", "value"])
            done = in_phases(done, spans.assign(recording="", offset=np.nan))
            del self._phases[:begun]
        both = pd.concat([self._last, done], ignore_index=True)
        seen = np.asarray(self._recogniser.observer.observe(both))[len(self._last) :]
        belief = self._filter.update(self._adapting.update(seen) if self._adapting else seen)[-1]
        self._last, names = done[-1:], self._recogniser.names
        beliefs = dict(zip(names, belief.tolist(), strict=True))
        return {
            "state": names[belief.argmax()],
            "state_at": done["offset"].iloc[-1],
            "beliefs": beliefs,
        }
