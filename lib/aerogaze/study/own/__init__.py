"""The study's analyses on your own recordings, as a `study.toml` describes them."""

from aerogaze.study.forgetting import train_on_all
from aerogaze.study.own.accounting import compared, left_out_people, much_unused
from aerogaze.study.own.analysis import (
    audit,
    compare_classifiers,
    compare_recognisers,
    fit_states,
    forgetting_sequences,
    rule_base,
    scanned,
)
from aerogaze.study.own.comparing import (
    comparisons,
    people_table,
    states_at_probes,
    telling_patterns,
)
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.measuring import measure
from aerogaze.study.own.methods import methods_paragraph
from aerogaze.study.own.models import SavedModels
from aerogaze.study.own.monitor import Monitor, Reading
from aerogaze.study.own.output import Skip, Skipped, write_csv
from aerogaze.study.own.settings import Study, load_study

__all__ = [
    "Measured",
    "Monitor",
    "Reading",
    "SavedModels",
    "Skip",
    "Skipped",
    "Study",
    "audit",
    "compare_classifiers",
    "compare_recognisers",
    "compared",
    "comparisons",
    "fit_states",
    "forgetting_sequences",
    "left_out_people",
    "load_study",
    "measure",
    "methods_paragraph",
    "much_unused",
    "people_table",
    "rule_base",
    "scanned",
    "states_at_probes",
    "telling_patterns",
    "train_on_all",
    "write_csv",
]
