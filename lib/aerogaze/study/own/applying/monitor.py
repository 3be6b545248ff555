"""Saved models applied to gaze as it arrives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from aerogaze import gaze, markov
from aerogaze.classifiers import Classifier
from aerogaze.gaze.clock import RATE_FROM_S, Clock, even_clock, samples_lasting, sampling_interval
from aerogaze.gaze.features import OVERLAP_S, WINDOW_S, features_at
from aerogaze.gaze.segmentation import BLOCK_S
from aerogaze.recordings import InputError, Recording
from aerogaze.recordings.recording import require_columns
from aerogaze.study.own.loading.measured import NO_PHASE, ONLY_PHASE
from aerogaze.study.perception import Recogniser

COLUMNS = ["time", "x", "y", "pupil"]
HOP_S = WINDOW_S - OVERLAP_S
EVERY_S = 1.0  # gaze is measured at fixed times, so the size of a chunk changes nothing
MEMORY_S = 15.0  # how far back cleaning and the noise thresholds look
LONGEST_KEPT_S = 120.0


class Reading(NamedTuple):
    """A monitor's latest answer. What is not known yet is NaN or None.

    Attributes
    ----------
    risk : float
        The probability of forgetting.
    risk_since : float
        The time (s) since which that has been known.
    state : str
        The most probable state of the last whole dwell.
    state_at : float
        The time (s) at which that dwell ended.
    beliefs : dict
        The filtered posterior: each state's probability.
    """

    risk: float = np.nan
    risk_since: float = np.nan
    state: str | None = None
    state_at: float = np.nan
    beliefs: Mapping[str, float] = {}


class Monitor:
    """Saved models, applied to one recording as it arrives. `SavedModels.monitor` makes one.

    Parameters
    ----------
    like
        Gives the screen and the units. Its samples are not read.
    areas
        Those that the models learned from.
    classifier
        The model of risk, or None.
    recogniser
        The model of state, or None.
    shortest_dwell
        In seconds, as the recogniser was fitted.
    """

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
        self.reading = Reading()
        self._like = replace(like, samples=pd.DataFrame(columns=COLUMNS), each_eye={}, blinks=None)
        self._screen = like.screen
        self._areas = areas
        self._classifier = classifier
        self._states = _States(recogniser, shortest_dwell) if recogniser else None

        self._rows = np.empty((0, len(COLUMNS)))  # the recent samples
        self._waiting: list[np.ndarray] = []  # chunks that are not yet among them
        self._clock: Clock | None = None
        self._clean_clock: Clock | None = None
        self._windows = pd.DataFrame()  # the last few
        self._next_window = 0
        self._latest = -np.inf  # the time of the last sample
        self._due = np.nan  # when gaze is next measured
        self._needed_from = -np.inf  # the earliest time that a later window needs
        self._passed_on = -np.inf  # the onset of the last event that was passed on

    def begin_phase(self, name: str, onset: float) -> None:
        """Announce a phase, before giving the samples that follow its onset.

        Parameters
        ----------
        name
            One that the HSMM learned.
        onset
            In seconds, on the samples' clock.
        """
        if self._states:
            self._states.begin_phase(name, onset)

    def update(self, samples: pd.DataFrame) -> Reading:
        """Take the next samples, and give the latest risk and state.

        Parameters
        ----------
        samples
            With ``time`` (s), ``x`` and ``y`` in the recording's units, and any ``pupil``. A lost
            sample is NaN.

        Returns
        -------
        Reading
            It changes about once a second, whatever the size of the chunks.
        """
        require_columns(samples, COLUMNS[:3], "The samples need a time, an x and a y.")
        if list(samples.columns) != COLUMNS:
            samples = samples.reindex(columns=COLUMNS)
        rows = samples.to_numpy(float, copy=True)
        intervals = np.diff(rows[:, 0], prepend=self._latest)
        if not (np.isfinite(rows[:, 0]).all() and (intervals >= 0).all()):
            raise InputError("Samples must come in order of time. Give each recording a monitor.")
        if len(rows):
            self._waiting.append(rows)
            self._latest = rows[-1, 0]
        if not self._waiting or self._latest <= self._due:
            return self.reading

        self._rows = np.concatenate([self._rows, *self._waiting])
        self._waiting = []
        if self._clock is None:
            self._start_clock()
        while self._clock and self._due < self._latest:
            self._measure(self._clock, self._due)
            self._due += EVERY_S
            # Nothing happens in the rest of a long pause.
            self._due += max(0, (self._rows[0, 0] - self._due) // EVERY_S) * EVERY_S
        return self.reading

    def _start_clock(self) -> None:
        """Measure the sampling rate, once there are as many samples as `clean` uses for that."""
        time = self._rows[:, 0]
        if len(time) < 100 or self._latest < time[0] + RATE_FROM_S:
            return
        count = max(100, np.searchsorted(time, time[0] + RATE_FROM_S))
        self._clock = even_clock(self._recording(self._rows[:count]))
        # The interval as it is measured from clean samples, which may differ in its last digit.
        even = time[0] + self._clock.interval * np.arange(2 * self._clock.size)
        self._clean_clock = self._clock._replace(interval=sampling_interval(even))
        self._due = time[count - 1]

    def _recording(self, rows: np.ndarray) -> Recording:
        return replace(self._like, samples=pd.DataFrame(rows, columns=COLUMNS))

    def _measure(self, clock: Clock, now: float) -> None:
        """Measure the recent past again, and pass on what later samples can no longer change."""
        samples = self._clean_recent(clock, now)
        events = gaze.detect_events(samples, whole=self._clean_clock)
        if self._areas:
            events = gaze.assign_areas(events, self._areas, self._screen)
        onset = events["onset"].to_numpy()
        offset = events["offset"].to_numpy()
        is_final = offset + gaze.LOOK_AHEAD_S <= now

        # The HSMM gets each fixation once, when it is final.
        is_new = is_final & (onset > self._passed_on + clock.interval / 2)
        self._passed_on = onset[is_new].max(initial=self._passed_on)
        is_new &= (events["kind"] == "fixation").to_numpy()
        if self._states and is_new.any():
            self.reading = self.reading._replace(**self._states.update(events[is_new]))

        # The classifier gets each window once, when every event that begins in it is final.
        first_kept = int(np.ceil((samples["time"].iloc[0] - clock.start) / HOP_S))
        self._next_window = max(self._next_window, first_kept)
        final_until = onset[~is_final].min(initial=now - gaze.LOOK_AHEAD_S)
        start = clock.start + HOP_S * self._next_window
        while start + WINDOW_S <= final_until + 1e-7:
            if self._classifier:
                starts = np.array([start])
                window = features_at(samples, events, self._screen, starts, clock.interval)
                if window["ready"].iloc[0] > now:
                    break
                self._predict(self._classifier, window)
            self._next_window += 1
            start = clock.start + HOP_S * self._next_window
        self._needed_from = onset[offset > start].min(initial=start)

    def _clean_recent(self, clock: Clock, now: float) -> pd.DataFrame:
        """Forget the samples that nothing needs any more, and clean the rest up to `now`."""
        since = max(self._needed_from - MEMORY_S, now - LONGEST_KEPT_S, clock.start)
        # Whole blocks are skipped, so that noise is estimated on the same ones as offline.
        block = samples_lasting(BLOCK_S, clock.interval)
        skipped = int((since - clock.start) / clock.interval) // block * block
        start = clock.start + skipped * clock.interval
        self._rows = self._rows[np.searchsorted(self._rows[:, 0], start - clock.interval / 4) :]
        rows = self._rows[: np.searchsorted(self._rows[:, 0], now, "right")]
        size = int((now - start) / clock.interval) + 1
        return gaze.clean(self._recording(rows), Clock(start, clock.interval, size))

    def _predict(self, classifier: Classifier, window: pd.DataFrame) -> None:
        self._windows = pd.concat([self._windows, window]).tail(classifier.steps_)
        values = gaze.make_sequences(self._windows.assign(recording=""), classifier.steps_).values
        risk = classifier.predict_proba(values)[0, 1] if len(values) else np.nan
        self.reading = self.reading._replace(risk=risk, risk_since=window["ready"].iloc[0])


class _States:
    """From fixations to dwells, and from each finished dwell to a filtered posterior."""

    def __init__(self, recogniser: Recogniser, shortest_dwell: float) -> None:
        self._recogniser = recogniser
        self._shortest = shortest_dwell
        model = recogniser.model
        self._adapting = None
        if isinstance(model.emissions, markov.Pooled):
            self._adapting = markov.Adapting(model)
            model = model.with_emissions(markov.LogLikelihoods())
        self._filter = markov.Filter(model)
        self._open = pd.DataFrame()  # the last dwell, which may go on, and the fixations after it
        self._last = pd.DataFrame()  # the dwell before that
        self._known_phases = getattr(recogniser.observer, "phases", ())
        first_phase = ONLY_PHASE if ONLY_PHASE in self._known_phases else NO_PHASE
        self._phases = [(-np.inf, first_phase)]  # the current one, and any that are announced

    def begin_phase(self, name: str, onset: float) -> None:
        known = list(self._known_phases)
        if known and name not in (*known, NO_PHASE):
            raise InputError(f"The model knows the phases {known}, and not {name!r}.")
        self._phases = sorted([*self._phases, (onset, name)])

    def update(self, new_fixations: pd.DataFrame) -> dict:
        """The fields of a `Reading` that change, if a dwell has ended."""
        fixations = pd.concat([self._open, new_fixations[["area", "onset", "offset", "duration"]]])
        dwells = gaze.find_dwells(fixations, self._shortest)
        oldest = fixations["offset"].max() - LONGEST_KEPT_S
        since = dwells["offset"].to_numpy().max(initial=oldest)
        self._open = pd.concat([dwells[-1:], fixations[fixations["offset"] > since + 1e-6]])
        if len(dwells) < 2:
            return {}

        done = dwells[:-1].assign(
            recording="", person="", continued=False, phase=self._phases[0][1]
        )
        ended = done["offset"].iloc[-1]
        if n_begun := sum(onset < ended for onset, _ in self._phases[1:]):
            edges = pd.DataFrame(self._phases, columns=["time", "phase"]).assign(recording="")
            done = gaze.cut_dwells(done, edges)
            begun = np.searchsorted(edges["time"], done["onset"] + 1e-6, "right")
            done["phase"] = edges["phase"].to_numpy()[begun - 1]
            del self._phases[:n_begun]

        with_previous = pd.concat([self._last, done], ignore_index=True)
        observed = np.asarray(self._recogniser.observer.observe(with_previous))[len(self._last) :]
        self._last = done[-1:]
        if self._adapting:
            observed = self._adapting.update(observed)
        posterior = self._filter.update(observed)[-1]
        names = self._recogniser.names
        beliefs = dict(zip(names, posterior.tolist(), strict=True))
        return {"state": names[posterior.argmax()], "state_at": ended, "beliefs": beliefs}
