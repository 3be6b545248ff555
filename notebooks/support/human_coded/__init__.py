"""The event detector, the HSMM and the HMM, against people who coded real gaze."""

from support.human_coded.agreement import (
    PUBLISHED,
    detector_labels,
    event_f1,
    kappa,
    kappa_table,
    label_events,
    sample_table,
    window_table,
    without_blinks,
)
from support.human_coded.models import STATES, STEP_S, decode_held_out, make_track

__all__ = [
    "PUBLISHED",
    "STATES",
    "STEP_S",
    "decode_held_out",
    "detector_labels",
    "event_f1",
    "kappa",
    "kappa_table",
    "label_events",
    "make_track",
    "sample_table",
    "window_table",
    "without_blinks",
]
