"""The study's analyses on your own recordings, as a `study.toml` describes them."""

from aerogaze.study.forgetting import train_on_all
from aerogaze.study.own.accounting import compared, left_out_people, much_unused
from aerogaze.study.own.analysis import (
    compare_recognisers,
    fit_states,
    rule_base,
    scanned,
    stretch_seconds,
    stretches,
)
from aerogaze.study.own.comparing import comparisons, distinctive_patterns, states_at_probes
from aerogaze.study.own.confounds import in_one_order, recording_differences
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.measuring import measure
from aerogaze.study.own.models import SavedModels
from aerogaze.study.own.monitor import Monitor, Reading
from aerogaze.study.own.output import Skip, Skipped, write_csv
from aerogaze.study.own.predicting import (
    audit,
    balanced_accuracy,
    classify,
    compare_classifiers,
    forgetting_sequences,
    gaze_beyond_history,
    has_sequences,
)
from aerogaze.study.own.settings import Study, load_study
from aerogaze.study.own.summaries import people_table, trials_table
from aerogaze.study.own.windows import window_seconds

__all__ = [
    "Measured",
    "Monitor",
    "Reading",
    "SavedModels",
    "Skip",
    "Skipped",
    "Study",
    "audit",
    "balanced_accuracy",
    "classify",
    "compare_classifiers",
    "compare_recognisers",
    "compared",
    "comparisons",
    "distinctive_patterns",
    "fit_states",
    "forgetting_sequences",
    "gaze_beyond_history",
    "has_sequences",
    "in_one_order",
    "left_out_people",
    "load_study",
    "measure",
    "much_unused",
    "people_table",
    "recording_differences",
    "rule_base",
    "scanned",
    "states_at_probes",
    "stretch_seconds",
    "stretches",
    "train_on_all",
    "trials_table",
    "window_seconds",
    "write_csv",
]
