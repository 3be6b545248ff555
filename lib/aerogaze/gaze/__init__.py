"""Cleaning, events, window features, areas and dwells."""

from aerogaze.gaze.areas import OUTSIDE, Area, assign_areas, parse_areas, read_areas
from aerogaze.gaze.cleaning import LOOK_AHEAD_S, clean
from aerogaze.gaze.data_quality import doubts, quality
from aerogaze.gaze.dwells import (
    behavior_database,
    cut_dwells,
    dwell_shares,
    entropies,
    find_dwells,
    non_dwell_times,
    previous_area,
    transition_matrix,
)
from aerogaze.gaze.events import detect_events, label_samples
from aerogaze.gaze.features import (
    DEFINITIONS,
    FEATURES,
    TIME_INDEPENDENT,
    TIME_RELATED,
    window_features,
)
from aerogaze.gaze.measuring import Measurement, measure
from aerogaze.gaze.sequences import Sequences, label_windows, make_sequences, relative_features

__all__ = [
    "DEFINITIONS",
    "FEATURES",
    "LOOK_AHEAD_S",
    "OUTSIDE",
    "TIME_INDEPENDENT",
    "TIME_RELATED",
    "Area",
    "Measurement",
    "Sequences",
    "assign_areas",
    "behavior_database",
    "clean",
    "cut_dwells",
    "detect_events",
    "doubts",
    "dwell_shares",
    "entropies",
    "find_dwells",
    "label_samples",
    "label_windows",
    "make_sequences",
    "measure",
    "non_dwell_times",
    "parse_areas",
    "previous_area",
    "quality",
    "read_areas",
    "relative_features",
    "transition_matrix",
    "window_features",
]
