"""Recognising a pilot's level of perception from a stacked table of dwells (see `scanning`).

Fitting reads the dwells and, if there is one, their `label` column. It never reads the truth.
"""

from aerogaze.study.perception.labels import (
    STATES,
    label_dwells,
    label_reports,
    name_states,
    with_labels,
)
from aerogaze.study.perception.observers import (
    AreaObserver,
    Observer,
    PooledObserver,
)
from aerogaze.study.perception.recogniser import (
    MODELS,
    Method,
    Recogniser,
    fit_perception,
)
from aerogaze.study.perception.validation import cross_validate

__all__ = [
    "MODELS",
    "STATES",
    "AreaObserver",
    "Method",
    "Observer",
    "PooledObserver",
    "Recogniser",
    "cross_validate",
    "fit_perception",
    "label_dwells",
    "label_reports",
    "name_states",
    "with_labels",
]
