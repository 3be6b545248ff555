"""A simulation of the experiment of Gao et al. (2023): cadets flying circuits of an airfield.

Every parameter is in the table below. "Calibrated" ones come from aggregates of 39 pilots flying
an instrument approach (D2 Lab, California State University, Long Beach); the rest are assumed.
"""

import tomllib
from bisect import bisect
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from aerogaze.datasets.eye import Eye, record
from aerogaze.recordings import Recording, Screen

PANEL = Path(__file__).with_suffix(".toml")
SCREEN = Screen(1920, 1080, width_mm=531, height_mm=299, distance_mm=650)
AREAS = ["A", "B", "C", "D", "E", "F", "outside"]
LEGS = ["upwind", "crosswind", "downwind", "base", "final"]
STATES = ["high", "moderate", "low"]

# Calibrated, by area. C and F share the measured altimeter, and A stands in for the rev counter.
FIXATION_S = np.array([0.360, 0.368, 0.415, 0.345, 0.401, 0.415, 0.305])
REFIXATION = np.array([0.45, 0.22, 0.48, 0.28, 0.44, 0.48, 0.72])  # P(the next fixation stays)
POOR_SHARE = np.array([0.41, 1.31, 0.84, 0.75, 0.87, 0.84, 3.04])  # unsuccessful / successful
FIXATION_SPREAD = 0.6  # calibrated: SD of the logarithm, within a pilot
PACE_SPREAD = 0.22  # calibrated: the same for mean fixation time, between pilots
HABIT_SPREAD = 0.5  # calibrated: the same for an area's share, between pilots

# Assumed, by leg. The shares put numbers to the words of the paper's section 4.3.
LEG_S = np.array([65, 40, 100, 40, 70])  # each flown up to 10% shorter or longer
LEG_SHARES = np.array(
    [
        [0.16, 0.28, 0.10, 0.18, 0.06, 0.07, 0.15],
        [0.03, 0.15, 0.12, 0.36, 0.14, 0.08, 0.12],
        [0.03, 0.08, 0.19, 0.30, 0.18, 0.14, 0.08],
        [0.04, 0.14, 0.20, 0.32, 0.13, 0.08, 0.09],
        [0.15, 0.27, 0.11, 0.15, 0.07, 0.09, 0.16],
    ]
)
ROUTINES = ["BDAC", "DEBC", "DCFE", "DCBE", "BDAF"]  # the scan that is taught, as a loop

# Assumed, by state.
STATE_DWELLS = np.array([50, 35, 25])  # mean duration, in dwells
STATE_CHANGES = np.array([[0, 0.8, 0.2], [0.6, 0, 0.4], [0.3, 0.7, 0]])
ROUTINE_PULL = np.array([8.0, 3.0, 1.0])  # multiplies the odds of the routine's next instrument
TUNNELLING = np.array([1.0, 1.25, 1.5])  # a power on the shares: minor instruments go unchecked
POORNESS = np.array([0.0, 0.5, 1.0])  # a power on POOR_SHARE
LINGERING = np.array([1.0, 1.15, 1.35])  # multiplies the fixations in a dwell
BORNE_OUT = np.array([0.9, 0.6, 0.25])  # P(a report names a task that the eyes are on)

# Assumed.
SHORTEST_DWELL_S = 0.28  # a dwell gains fixations until it is this long, saccades included
STRAY_GLANCE = 0.05  # P(a glance elsewhere, too short to be a dwell, ends a dwell)
STRAY_GLANCE_S = 0.15
AIM_SD_PX = 45
WINDOW_PX = (960, 190)
REPORT_EVERY_S = (2, 6)
TASKS = {
    "speed": ("B", "D"),
    "heading": ("D", "E"),
    "position": ("E", "C"),
    "height": ("C", "F"),
    "climb": ("F", "B"),
    "configuration": ("A",),
}


@dataclass(frozen=True)
class Perception:
    """The settings of the simulated cockpit.

    Parameters
    ----------
    spread
        The SD of a state's duration over its mean. None makes durations geometric.
    contrast
        How far gaze in high and low perception lies from moderate. At 0 the states look the same.
    habits
        The SD of the cadets' random effects on the areas that they favour. At 0 all scan alike.
    """

    spread: float | None = 0.25
    contrast: float = 1.0
    habits: float = HABIT_SPREAD

    def __post_init__(self) -> None:
        spread_fits = self.spread is None or self.spread > 0
        if not (spread_fits and self.contrast >= 0 and self.habits >= 0):
            raise ValueError("spread must be positive or None, and contrast and habits at least 0.")

    def durations(self, longest: int = 1000) -> np.ndarray:
        """P(a state lasts 1, 2, ... `longest` dwells), as [state, length]."""
        lengths = np.arange(1, longest + 1)
        means = STATE_DWELLS[:, None]
        if self.spread is None:
            weights = stats.geom.pmf(lengths, 1 / means)
        else:
            weights = stats.norm.pdf(lengths, means, self.spread * means)
        return weights / weights.sum(axis=1, keepdims=True)

    def scaled(self, by_state: np.ndarray) -> np.ndarray:
        """A parameter's three values, moved towards or away from the moderate one."""
        return by_state[1] + self.contrast * (by_state - by_state[1])

    def moves(self, liking: np.ndarray) -> np.ndarray:
        """P(next area), as [state, leg, area, next area], given a cadet's `liking` for each."""
        shares = LEG_SHARES ** self.scaled(TUNNELLING)[:, None, None]
        shares = shares * POOR_SHARE ** self.scaled(POORNESS)[:, None, None] * liking
        visits = shares * (1 - REFIXATION) / FIXATION_S  # long dwells need fewer visits
        odds = visits[:, :, None, :] * (1 - np.eye(len(AREAS)))
        for leg, routine in enumerate(ROUTINES):
            loop = [AREAS.index(area) for area in routine]
            pull = np.exp(self.scaled(np.log(ROUTINE_PULL)))
            odds[:, leg, loop, np.roll(loop, -1)] *= pull[:, None]
        return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Flight:
    """One cadet's circuits. An experimenter would have `legs` and `reports`; the rest is truth."""

    pilot: str
    legs: pd.DataFrame  # onset, leg
    reports: pd.DataFrame  # time, task
    true_dwells: pd.DataFrame  # onset, offset, duration, area, phase (the leg), state
    true_fixations: pd.DataFrame  # onset, x, y (degrees): one row a fixation
    true_moves: np.ndarray  # see Perception.moves


def cadet(pilot: int) -> str:
    """The name of cadet number `pilot`, counted from 0."""
    return f"cadet {pilot + 1:02d}"


def plan_flight(pilot: int, circuits: int, seed: int, perception: Perception) -> Flight:
    """Decide where cadet number `pilot` looks, in what state, and what they say."""
    if circuits < 1:
        raise ValueError("A flight needs at least one circuit.")
    rng = np.random.default_rng([seed, pilot])
    moves = perception.moves(rng.lognormal(0, perception.habits, len(AREAS)))
    pace = rng.lognormal(-(PACE_SPREAD**2) / 2, PACE_SPREAD)
    leg_ends = np.cumsum(np.tile(LEG_S, circuits) * rng.uniform(0.9, 1.1, len(LEGS) * circuits))
    states = _draw_states(int(leg_ends[-1] / SHORTEST_DWELL_S) + 1, perception, rng)
    fixation_s = pace * FIXATION_S * np.exp(-(FIXATION_SPREAD**2) / 2)
    leaving = (1 - REFIXATION) / np.exp(perception.scaled(np.log(LINGERING)))[:, None]
    thresholds = moves.cumsum(axis=-1)[..., :-1].tolist()

    time = 0.0
    area = len(AREAS) - 1
    rows: list[tuple] = []
    fixations: list[tuple] = []
    while time < leg_ends[-1]:
        onset = time
        state = states[len(rows)]
        leg = bisect(leg_ends, time) % len(LEGS)
        area = bisect(thresholds[state][leg][area], rng.random())
        while time - onset < SHORTEST_DWELL_S or rng.random() > leaving[state, area]:
            fixations.append((time, area))
            time += max(0.1, fixation_s[area] * rng.lognormal(0, FIXATION_SPREAD))
        if rng.random() < STRAY_GLANCE:
            fixations.append((time, (area + rng.integers(1, len(AREAS))) % len(AREAS)))
            time += STRAY_GLANCE_S
        rows.append((onset, time, time - onset, AREAS[area], LEGS[leg], STATES[state]))

    dwells = pd.DataFrame(rows, columns=["onset", "offset", "duration", "area", "phase", "state"])
    legs = pd.DataFrame({"onset": np.r_[0, leg_ends[:-1]], "leg": LEGS * circuits})
    return Flight(
        cadet(pilot), legs, draw_reports(dwells, rng), dwells, _aim(fixations, rng), moves
    )


def record_flight(
    pilot: int, circuits: int, seed: int, perception: Perception
) -> tuple[Recording, Flight]:
    """Simulate one cadet's circuits of an airfield, at 100 Hz.

    Parameters
    ----------
    pilot
        The person's number, from 0.
    circuits
        Each has five legs, and lasts about five minutes.
    seed
        Of the cohort.
    perception
        The simulator's settings.

    Returns
    -------
    recording : Recording
        The raw samples.
    flight : Flight
        The ``legs`` and spoken ``reports``, and the truth for scoring.
    """
    flight = plan_flight(pilot, circuits, seed, perception)
    rng = np.random.default_rng([seed, pilot, 1])
    duration = flight.true_dwells["offset"].iloc[-1]
    samples, _ = record(flight.true_fixations, duration, Eye.draw(rng), SCREEN, rng)
    return Recording(samples, SCREEN, name=flight.pilot, person=flight.pilot), flight


def _draw_states(n_dwells: int, perception: Perception, rng: np.random.Generator) -> list[int]:
    durations = perception.durations()
    state = int(rng.integers(len(STATES)))
    states: list[int] = []
    while len(states) < n_dwells:
        states += [state] * (1 + rng.choice(durations.shape[1], p=durations[state]))
        state = rng.choice(len(STATES), p=STATE_CHANGES[state])
    return states


def _aim(fixations: list, rng: np.random.Generator) -> pd.DataFrame:
    panel = tomllib.loads(PANEL.read_text(encoding="utf-8"))["areas"]
    centres = [np.reshape(panel[a]["rectangle"], (2, 2)).mean(axis=0) for a in AREAS[:-1]]
    onsets, areas = np.transpose(fixations)
    pixels = rng.normal(np.vstack([*centres, WINDOW_PX])[areas.astype(int)], AIM_SD_PX)
    x, y = SCREEN.to_degrees(*pixels.T)
    return pd.DataFrame({"onset": onsets, "x": x, "y": y})


def draw_reports(dwells: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """What a cadet says (`time`, `task`): their gaze bears it out more often in a better state."""
    onsets, areas, states = (dwells[column].to_numpy() for column in ("onset", "area", "state"))
    rows = []
    time = rng.uniform(*REPORT_EVERY_S)
    while time < onsets[-1]:
        first, now, last = np.searchsorted(onsets, [time - 1, time, time + 1], side="right") - 1
        seen = set(areas[first : last + 1])
        borne_out = rng.random() < BORNE_OUT[STATES.index(states[now])]
        fitting = [task for task, needs in TASKS.items() if seen.isdisjoint(needs) != borne_out]
        choices = fitting or list(TASKS)
        rows.append((time, choices[rng.integers(len(choices))]))
        time += rng.uniform(*REPORT_EVERY_S)
    return pd.DataFrame(rows, columns=["time", "task"])
