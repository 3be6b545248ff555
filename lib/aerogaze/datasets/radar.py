"""A simulation of Jin et al.'s radar task, in which lapses of attention cause forgetting.

docs/simulators.md gives each parameter's source, or marks it as an assumption.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from aerogaze.compiled import kernel
from aerogaze.datasets.eye import TRAITS, Eye, Trait, record, renewal_times, skewed, wander
from aerogaze.recordings import Recording, Screen

SCREEN = Screen(1920, 1080, 531, 299, distance_mm=650)
SECTOR = (60, 60, 1460, 1020)  # left, top, right, bottom, in pixels
EXITS = {"North": (760, 60), "East": (1460, 540), "South": (760, 1020), "West": (60, 540)}
AIRPORTS = {"Airport 1": (430, 760), "Airport 2": (1090, 320)}
CONTROLS = {"Direction": (1700, 240), "Speed": (1700, 540), "Altitude": (1700, 840)}

EFFECT = 2.0
ARRIVALS_PER_S, CROSSING_S, INSTRUCTIONS_EACH = 1 / 12, 120, 3
LAPSE_S = 60.0
LAPSE_SHARE = 0.2
LAPSE_SHARE_BETWEEN = 0.35
EDGES_OVER_MIDDLE = 3.0
FORGETTING_S, MISS_ALERT, MISS_LAPSED = 5.0, 0.008, 0.45
SAME_TARGET_DEG, AIM_ERROR_DEG, SACCADE_S = 2.5, 0.5, 0.034
SCENARIOS = ("steady", "build_up", "reminder")
# What a reminder multiplies each trait by: the controller looks up, and searches the screen.
REACTION_S = 4
REACTION = {"fixation_s": 0.75, "amplitude_deg": 1.5, "pupil_mm": 1.05, "losses_per_s": 0.25}


@dataclass(frozen=True)
class RadarSession:
    """One simulated controller. `true_events` and `lapsed` are for scoring alone."""

    recording: Recording
    forgetting: np.ndarray  # onsets, s
    aircraft: pd.DataFrame  # second, aircraft, x, y (pixels)
    true_events: pd.DataFrame
    lapsed: np.ndarray  # one flag a second


class Task(NamedTuple):
    """A session before its gaze is drawn. `depth` is that of the lapse in each second."""

    person: str
    eye: Eye
    aircraft: pd.DataFrame
    lapsed: np.ndarray
    depth: np.ndarray
    forgetting: np.ndarray


def simulate_radar(
    controller: int,
    minutes: float = 90,
    effect: float = EFFECT,
    seed: int = 0,
    scenario: str = "steady",
    traits: Mapping[str, Trait] = TRAITS,
) -> RadarSession:
    """Simulate one controller's session of Jin et al.'s radar task, at 100 Hz.

    Parameters
    ----------
    controller
        The person's number, from 0.
    minutes
        The length of the session.
    effect
        A lapse shifts the eyes by this many times the shifts measured in real ones. At 0 this gives
        null data: forgetting then ignores the traffic and the time too, so nothing in the gaze can
        foretell it.
    seed
        Of the cohort.
    scenario
        "steady"; "build_up", in which a lapse deepens from start to end; or "reminder", in which
        the eyes react to each forgetting.
    traits
        The parameters of the simulated eye.

    Returns
    -------
    RadarSession
        The ``recording``, the onsets (s) of ``forgetting``, and the truth for scoring.
    """
    task = simulate_task(controller, minutes, effect, seed, scenario, traits)
    gaze = np.random.default_rng([seed, controller]).spawn(4)[-1]
    course = task.eye.over_time(effect * task.depth, gaze)
    if scenario == "reminder":
        after = np.ceil(task.forgetting)[:, None] + range(REACTION_S)
        course.loc[course.index.isin(after.ravel()), list(REACTION)] *= list(REACTION.values())
    fixations = _fixations(task.aircraft, course, gaze)
    samples, events = record(fixations, task.lapsed.size, task.eye, SCREEN, gaze, course)
    recording = Recording(samples, SCREEN, task.person, task.person)
    return RadarSession(recording, task.forgetting, task.aircraft, events, task.lapsed)


def simulate_task(
    controller: int,
    minutes: float = 90,
    effect: float = EFFECT,
    seed: int = 0,
    scenario: str = "steady",
    traits: Mapping[str, Trait] = TRAITS,
    lapse_s: float | None = None,
) -> Task:
    """All of `simulate_radar` but the gaze. `lapse_s` replaces the mean length of a lapse."""
    if minutes < 1 or effect < 0:
        raise ValueError("A session lasts a minute or more, and its effect is not negative.")
    if scenario not in SCENARIOS:
        raise ValueError(f"Unknown scenario {scenario!r}: choose from {', '.join(SCENARIOS)}.")
    # Separate streams, so that changing the effect leaves the person and the traffic alone.
    person, traffic, task = np.random.default_rng([seed, controller]).spawn(3)
    seconds = round(minutes * 60)
    eye = Eye.draw(person, traits)
    share = min(0.6, LAPSE_SHARE * float(skewed(person.normal(), LAPSE_SHARE_BETWEEN)))
    aircraft, due = _traffic(seconds, traffic)
    lapsed = _lapses(seconds, share, lapse_s or LAPSE_S, EDGES_OVER_MIDDLE if effect else 1, task)
    if not effect:
        count = task.poisson(ARRIVALS_PER_S * INSTRUCTIONS_EACH * seconds)
        due = np.sort(task.uniform(0, seconds, count))
    depth = _deepening(lapsed) if scenario == "build_up" else lapsed.astype(float)
    forgetting = _forgetting(due, depth, task)
    return Task(f"C{controller + 1:02d}", eye, aircraft, lapsed, depth, forgetting)


def _traffic(seconds: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Every aircraft's position in each second, and the times at which instructions fall due."""
    busy = ARRIVALS_PER_S * skewed(wander(seconds + CROSSING_S, 300, rng), 0.25)
    entered = renewal_times(busy, rng.gamma(4, 0.25, seconds + CROSSING_S)).astype(int) - CROSSING_S
    places = np.array([complex(*place) for place in (EXITS | AIRPORTS).values()])
    origin = rng.integers(len(EXITS), size=entered.size)
    destination = (origin + rng.integers(1, places.size, entered.size)) % places.size
    turn = rng.uniform(300, 1220, entered.size) + 1j * rng.uniform(200, 880, entered.size)
    flown = np.linspace(0, 1, CROSSING_S)[:, None]
    path = (1 - flown) ** 2 * places[origin] + 2 * flown * (1 - flown) * turn
    path += flown**2 * places[destination]
    second = entered + np.arange(CROSSING_S)[:, None]
    shown = (second >= 0) & (second < seconds)
    aircraft = pd.DataFrame({"second": second[shown], "aircraft": np.nonzero(shown)[1]})
    due = np.sort(entered + rng.uniform(0, CROSSING_S, (INSTRUCTIONS_EACH, entered.size)), None)
    return aircraft.assign(x=path.real[shown], y=path.imag[shown]), due[(due > 0) & (due < seconds)]


def _lapses(
    seconds: int, share: float, mean_s: float, edges: float, rng: np.random.Generator
) -> np.ndarray:
    """Lapses that begin `edges` times as readily at the session's ends as in its middle."""
    proneness = 1 + (edges - 1) * np.linspace(-1, 1, seconds) ** 2
    hazard = share / (1 - share) / mean_s * proneness / proneness.mean()
    begins = rng.random(seconds) < hazard
    lapsed = np.zeros(seconds, bool)
    for second in np.flatnonzero(begins):
        if not lapsed[second]:
            lapsed[second : second + round(rng.gamma(4, mean_s / 4))] = True
    return lapsed


def _deepening(lapsed: np.ndarray) -> np.ndarray:
    """A depth that rises evenly from 0 to 2 through each lapse, so that its mean is still 1."""
    stretch = pd.Series(lapsed).groupby(np.cumsum(np.diff(lapsed, prepend=False)))
    return 2 * lapsed * ((stretch.cumcount() + 0.5) / stretch.transform("size")).to_numpy()


def _forgetting(due: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Onsets of missed instructions. One that is missed during another belongs to it."""
    chance = MISS_ALERT + (MISS_LAPSED - MISS_ALERT) * depth[due.astype(int)]
    onsets: list[float] = []
    for missed in due[rng.random(due.size) < chance]:
        if not onsets or missed >= onsets[-1] + FORGETTING_S:
            onsets.append(missed)
    return np.array(onsets)


def _fixations(
    aircraft: pd.DataFrame, traits: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Each saccade draws a length, and goes to the target that lies nearest that far away."""
    rate = 1 / (traits["fixation_s"].to_numpy() + SACCADE_S)
    intervals = 0.42 + 0.58 * skewed(rng.normal(size=2 * int(rate.sum())), 0.75)
    onsets = np.append(0, renewal_times(rate, intervals))
    second = onsets.astype(int)
    lengths = traits["amplitude_deg"].to_numpy()[second] * rng.gamma(2.5, 0.4, onsets.size)
    errors = AIM_ERROR_DEG * (rng.normal(size=onsets.size) + 1j * rng.normal(size=onsets.size))

    fixed = _degrees(*np.transpose(list((EXITS | AIRPORTS | CONTROLS).values())))
    slot = aircraft.groupby("second").cumcount().to_numpy()
    targets = np.full((len(traits), slot.max(initial=0) + 1), complex(np.inf))
    targets[aircraft["second"], slot] = _degrees(aircraft["x"], aircraft["y"])
    targets = np.hstack([targets, np.tile(fixed, (len(traits), 1))])

    path = _hop(targets, second, lengths, errors, SAME_TARGET_DEG)
    return pd.DataFrame({"onset": onsets, "x": path.real, "y": path.imag})


@kernel
def _hop(
    targets: np.ndarray, second: np.ndarray, lengths: np.ndarray, errors: np.ndarray, same: float
) -> np.ndarray:
    here = 0j
    path = np.empty_like(errors)
    for fixation in range(path.size):
        length, error, shown = lengths[fixation], errors[fixation], targets[second[fixation]]
        if length < same:
            here += max(length, 1) * error / abs(error)
        else:
            chosen, least = shown[0], np.inf
            for target in shown:
                distance = abs(target - here)
                if distance >= same and abs(distance - length) < least:
                    chosen = target
                    least = abs(distance - length)
            here = chosen + error
        path[fixation] = here
    return path


def _degrees(x: np.ndarray | pd.Series, y: np.ndarray | pd.Series) -> np.ndarray:
    across, down = SCREEN.to_degrees(x, y)
    return across + 1j * down
