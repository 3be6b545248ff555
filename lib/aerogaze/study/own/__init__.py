"""The study's analyses on your own recordings, as a `study.toml` describes them.

`loading` turns its files into `Measured`, `analysing` reads that, and `applying` uses saved models
on it. `report` shows what they return.
"""

from aerogaze.study.forgetting import train_on_all
from aerogaze.study.own.analysing.classifying import balanced_accuracy, classify, coefficients
from aerogaze.study.own.analysing.comparing import comparisons
from aerogaze.study.own.analysing.forgetting import (
    audit,
    compare_classifiers,
    forgetting_sequences,
    gaze_beyond_history,
    has_sequences,
)
from aerogaze.study.own.analysing.measures import people_table, trials_table
from aerogaze.study.own.analysing.patterns import distinctive_patterns, rule_base
from aerogaze.study.own.analysing.requirements import Skip
from aerogaze.study.own.analysing.states import (
    compare_recognisers,
    decode_states,
    fit_states,
    states_at_probes,
)
from aerogaze.study.own.applying.models import SavedModels
from aerogaze.study.own.applying.monitor import Monitor, Reading
from aerogaze.study.own.loading.measured import Measured
from aerogaze.study.own.loading.measuring import measure
from aerogaze.study.own.loading.study_file import Study, load_study

__all__ = [
    "Measured",
    "Monitor",
    "Reading",
    "SavedModels",
    "Skip",
    "Study",
    "audit",
    "balanced_accuracy",
    "classify",
    "coefficients",
    "compare_classifiers",
    "compare_recognisers",
    "comparisons",
    "decode_states",
    "distinctive_patterns",
    "fit_states",
    "forgetting_sequences",
    "gaze_beyond_history",
    "has_sequences",
    "load_study",
    "measure",
    "people_table",
    "rule_base",
    "states_at_probes",
    "train_on_all",
    "trials_table",
]
