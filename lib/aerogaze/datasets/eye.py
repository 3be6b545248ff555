"""The simulators' shared model of an eye and of the tracker that records it.

docs/simulators.md gives each parameter's source, or marks it as an assumption.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from aerogaze.recordings import Screen

RATE_HZ = 100
SACCADE_BASE_S, SACCADE_S_PER_DEGREE = 0.021, 0.0022  # the main sequence
BLINK_EDGE_S, BLINK_SWEEP_DEG, BLINK_PUPIL_LOSS = 0.03, 3.0, 0.4
SHORTEST_CLOSURE_S = 0.07
LONGEST_BLINK_S = 0.5
LONGEST_CLOSURE_S = 4.0
LONGEST_LOSS_S = 10.0
DROPOUTS_PER_S, OUTLIERS_PER_S = 0.1, 0.05
LOSS_SPREAD, CLOSED_SHARE = 1.0, 0.5  # of a loss's length; of long losses, the rest looking away
RARE_LOSS = {"losses_per_s": 1 / 600, "loss_s": 3.0}
NOISE_DEG, NOISE_BETWEEN = 0.05, 0.3
WANDER_S, DRIFT_SHARE = 40.0, 0.25


class Trait(NamedTuple):
    """A measure of the eye. The other three fields are shares of its mean."""

    mean: float
    between: float  # SD between people
    wander: float  # SD within a person
    lapse: float  # shift during a lapse, at effect 1


# All but the blinks are fitted to real eyes, by aerogaze.study.calibration.
TRAITS = {
    "fixation_s": Trait(0.337, 0.264, 0.236, 0.019),
    "blinks_per_s": Trait(0.25, 0.55, 0.16, 0.0),
    "blink_s": Trait(0.2, 0.25, 0.15, 0.0),
    "losses_per_s": Trait(0.371, 1.349, 0.319, 0.481),
    "loss_s": Trait(0.649, 2.597, 1.445, 0.554),
    "pupil_mm": Trait(3.644, 0.146, 0.097, -0.006),
    "amplitude_deg": Trait(5.763, 0.14, 0.269, -0.006),
}


def skewed(normal: np.ndarray | float, spread: float) -> np.ndarray:
    """Turn standard normal draws into log-normal ones with mean 1 and SD `spread`."""
    sigma = np.sqrt(np.log1p(spread**2))
    return np.exp(sigma * np.asarray(normal) - sigma**2 / 2)


def wander(n: int, time_constant: float, rng: np.random.Generator) -> np.ndarray:
    """`n` values of unit-variance noise with this time constant, counted in values."""
    keep = np.exp(-1 / time_constant)
    start = [keep * rng.normal()]
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=n), zi=start)[0]


def renewal_times(rate: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Times of events, given their rate in each second and enough intervals of mean 1."""
    expected = np.concatenate([[0], np.cumsum(rate)])
    due = np.cumsum(intervals)
    return np.interp(due[due < expected[-1]], expected, np.arange(expected.size))


@dataclass(frozen=True)
class Eye:
    """One person's usual values, and how noisily the tracker sees them."""

    traits: Mapping[str, Trait]
    usual: Mapping[str, float]
    noise_deg: float

    @classmethod
    def draw(cls, rng: np.random.Generator, traits: Mapping[str, Trait] = TRAITS) -> "Eye":
        """A person from the population."""
        usual = {k: float(t.mean * skewed(rng.normal(), t.between)) for k, t in traits.items()}
        return cls(traits, usual, float(NOISE_DEG * skewed(rng.normal(), NOISE_BETWEEN)))

    def over_time(self, lapse: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """Each trait in each second. `lapse` is the effect in that second: 0 when alert."""
        session = np.linspace(-1, 1, lapse.size) * np.sqrt(3)
        course = {}
        for name, trait in self.traits.items():
            change = np.sqrt(1 - DRIFT_SHARE) * wander(lapse.size, WANDER_S, rng)
            change += np.sqrt(DRIFT_SHARE) * rng.normal() * session
            shift = np.maximum(1 + trait.lapse * lapse, 0.1)
            course[name] = self.usual[name] * skewed(change, trait.wander) * shift
        return pd.DataFrame(course)


def record(
    fixations: pd.DataFrame,
    duration: float,
    eye: Eye,
    screen: Screen,
    rng: np.random.Generator,
    traits: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What a 100 Hz tracker would write, and the true events.

    `fixations` has the `x` and `y` (degrees) of each fixation and the `onset` (s) of the saccade to
    it. `traits` comes from `Eye.over_time`; by default there is no lapse, and loss is rare. The
    samples have `time`, `x`, `y` (pixels), `pupil` (mm) and `confidence`; the events `kind`,
    `onset`, `offset` and `duration`.
    """
    if traits is None:
        traits = eye.over_time(np.zeros(int(np.ceil(duration))), rng).assign(**RARE_LOSS)
    time = np.arange(round(duration * RATE_HZ)) / RATE_HZ
    gaze, moving = _follow(fixations, time)
    for size, seconds in ((0.2, 120), (0.06, 0.5)):  # calibration slips; a fixating eye drifts
        gaze += size * wander(time.size, seconds * RATE_HZ, rng)
        gaze += size * wander(time.size, seconds * RATE_HZ, rng) * 1j
    gaze += eye.noise_deg * (rng.normal(size=time.size) + 1j * rng.normal(size=time.size))
    pupil = np.interp(time, np.arange(len(traits)), traits["pupil_mm"])
    pupil += rng.normal(0, 0.02, time.size)

    shut, absent = _losses(traits, time, rng)
    closed = shut | _blinks(traits, time, rng)
    lid = _lid(closed)
    gaze += 1j * BLINK_SWEEP_DEG * lid
    pupil *= 1 - BLINK_PUPIL_LOSS * lid
    outliers = np.flatnonzero(rng.random(time.size) < OUTLIERS_PER_S / RATE_HZ)
    directions = np.exp(2j * np.pi * rng.random(outliers.size))
    gaze[outliers] += rng.uniform(4, 15, outliers.size) * directions
    dropouts = rng.uniform(0, duration, rng.poisson(DROPOUTS_PER_S * duration))
    lost = closed | absent | _covered(time, dropouts, rng.uniform(0.01, 0.03, dropouts.size))

    x, y = screen.to_pixels(gaze.real, gaze.imag)
    samples = pd.DataFrame({"time": time, "x": x, "y": y, "pupil": pupil, "confidence": 1 - lid})
    samples.loc[lost, ["x", "y", "pupil", "confidence"]] = [np.nan, np.nan, np.nan, 0]
    return samples, _true_events(np.select([absent, closed, moving], [3, 2, 1], 0))


def _follow(fixations: pd.DataFrame, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Noise-free gaze as x + iy, and whether the eye is in flight."""
    onset = fixations["onset"].to_numpy()
    target = fixations["x"].to_numpy() + 1j * fixations["y"].to_numpy()
    jump = np.diff(target, prepend=target[0])
    flight = SACCADE_BASE_S + SACCADE_S_PER_DEGREE * np.abs(jump)
    fixation = np.maximum(_count_by(onset, time) - 1, 0)
    gaze, progress = target[fixation], (time - onset[fixation]) / flight[fixation]
    moving = progress < 1
    gaze[moving] -= jump[fixation[moving]] * ((1 + np.cos(np.pi * progress[moving].clip(0))) / 2)
    return gaze, moving & (fixation > 0)


def _blinks(traits: pd.DataFrame, time: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rate = traits["blinks_per_s"].to_numpy()
    onsets = renewal_times(rate, rng.gamma(2, 0.5, 2 * int(rate.sum()) + 50))
    usual = traits["blink_s"].to_numpy()[onsets.astype(int)]
    lengths = usual * skewed(rng.normal(size=onsets.size), 0.4)
    return _covered(time, onsets, np.clip(lengths, SHORTEST_CLOSURE_S, LONGEST_BLINK_S))


def _losses(
    traits: pd.DataFrame, time: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """When the tracker loses the eye because it is shut, and when because it is turned away."""
    second = np.repeat(np.arange(len(traits)), rng.poisson(traits["losses_per_s"]))
    onsets = second + rng.random(second.size)
    lengths = traits["loss_s"].to_numpy()[second] * skewed(
        rng.normal(size=second.size), LOSS_SPREAD
    )
    lengths = np.clip(lengths, SHORTEST_CLOSURE_S, LONGEST_LOSS_S)
    shut = (lengths <= LONGEST_BLINK_S) | (rng.random(second.size) < CLOSED_SHARE)
    return _covered(time, onsets[shut], lengths[shut]), _covered(
        time, onsets[~shut], lengths[~shut]
    )


def _lid(closed: np.ndarray) -> np.ndarray:
    """How far the lid is down, from 0 to 1."""
    edge = round(BLINK_EDGE_S * RATE_HZ)
    lid = closed.astype(float)
    for away in range(1, edge + 1):
        near = np.roll(closed, away) | np.roll(closed, -away)
        lid = np.maximum(lid, near * (1 - away / (edge + 1)))
    return lid


def _covered(time: np.ndarray, onsets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    begun, ended = (_count_by(np.sort(edges), time) for edges in (onsets, onsets + lengths))
    return begun > ended


def _count_by(moments: np.ndarray, time: np.ndarray) -> np.ndarray:
    """How many of the sorted moments have come by each time. It searches for the fewer of them."""
    spans = np.diff(np.searchsorted(time, moments), prepend=0, append=time.size)
    return np.arange(spans.size, dtype=np.int32).repeat(spans)


def _true_events(code: np.ndarray) -> pd.DataFrame:
    first = np.flatnonzero(np.diff(code, prepend=-1))
    onset, offset = first / RATE_HZ, np.append(first[1:], code.size) / RATE_HZ
    kind = np.array(["fixation", "saccade", "blink", "loss"])[code[first]]
    duration = (offset - onset).round(6)
    kind[(kind == "blink") & (duration > LONGEST_CLOSURE_S)] = "loss"
    return pd.DataFrame({"kind": kind, "onset": onset, "offset": offset, "duration": duration})
