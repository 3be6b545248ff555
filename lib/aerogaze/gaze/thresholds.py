"""The thresholds of cleaning and of saccade detection, in seconds and degrees.

Each is a keyword of `clean` or of `detect_events`. docs/features.md gives its meaning and unit.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Cleaning(NamedTuple):
    """What counts as an outlier, a blink or tracking loss."""

    shortest_loss: float = 0.05  # a shorter gap is interpolated
    longest_fill: float = 0.1  # and one up to this long, if it is evidently no blink
    longest_blink: float = 0.5  # of a loss with no other sign of the lid
    longest_closure: float = 4.0  # of a loss with such a sign
    shortest_valid: float = 0.04  # a shorter valid run between two losses is part of the loss
    longest_pupil_gap: float = 0.7  # a blink and its edges, or the interval of a slow pupil signal

    # The lid distorts the samples on each side of a blink.
    shortest_edge: float = 0.05
    longest_closing: float = 0.2
    longest_opening: float = 0.5
    longest_half_blink: float = 0.4
    # Shares of the pupil's size a moment before or after, by how far the lid is down.
    pupil_covered: float = 0.86
    pupil_lifted: float = 0.9
    pupil_open: float = 0.96
    # The lid drags gaze up or down at least this fast, far and long.
    drag_speed: float = 10.0
    drag_size: float = 1.0
    shortest_drag: float = 0.06

    # An outlier jumps away and back: at once (a spike), or faster than an eye can move (a leap).
    spike_size: float = 2.0
    longest_spike: float = 0.01
    leap_size: float = 8.0
    leap_speed: float = 1000.0
    longest_leap: float = 0.3


class Detection(NamedTuple):
    """What counts as a saccade."""

    # Speeds as multiples of the noise's median, and their floors.
    peak_over_noise: float = 4.4
    onset_over_noise: float = 2.7
    lowest_peak_speed: float = 30.0
    lowest_onset_speed: float = 15.0
    highest_speed: float = 1000.0
    highest_noise: float = 20.0  # in more noise, speed shows only the middle of a saccade
    speed_span: float = 0.01
    smallest_saccade: float = 0.5
    shortest_saccade: float = 0.008
    # A smaller movement this soon after a saccade is a post-saccadic oscillation (PSO).
    pso_within: float = 0.04

    # Noise may rise at once in a burst. So brief an estimate may pass the usual noise by a share.
    burst_span: float = 0.2
    burst_tolerance: float = 0.7

    # A share of any smooth pursuit is taken off the velocity.
    pursuit_span: float = 0.05
    pursuit_share: float = 0.5
    fastest_pursuit: float = 40.0

    # Saccades that noise hides are found as shifts in the mean position.
    smallest_shift: float = 0.8
    shift_over_noise: float = 9.0  # the fall in squared error, in variances of the noise
    shortest_shift: float = 0.015
    small_saccade: float = 0.025  # the duration of one of about a degree
    look_behind: float = 0.7
    look_ahead: float = 0.3
    hop: float = 0.1
    # The main sequence: the usual duration of a saccade, and the SD of its logarithm.
    usual_duration: float = 0.021
    usual_duration_per_degree: float = 0.0022
    duration_spread: float = 0.25


# Each key is capped by another threshold, whose default makes way for a user's higher value.
CAPS = {
    "shortest_loss": ["longest_fill"],
    "longest_blink": ["longest_closure"],
    "shortest_edge": ["longest_closing", "longest_opening"],
    "onset_over_noise": ["peak_over_noise"],
    "lowest_onset_speed": ["lowest_peak_speed"],
}


def with_keywords(kind: Any, keywords: Mapping[str, float]) -> Any:
    """`Cleaning` or `Detection`, with a user's values in place of some defaults."""
    values = kind()._asdict()
    for name, value in keywords.items():
        if name not in kind._fields:
            raise TypeError(f"{name!r} is no threshold. Choose from {', '.join(kind._fields)}.")
        if not 0 < value < float("inf"):
            raise ValueError(f"{name} must be above zero, not {value}.")
        values[name] = float(value)
        for cap in CAPS.get(name, []):
            if cap not in keywords:
                values[cap] = max(values[cap], values[name])
    return kind(**values)
