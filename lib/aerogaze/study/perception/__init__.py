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
    GaussianObserver,
    Observer,
    PooledObserver,
)
from aerogaze.study.perception.recogniser import (
    FITTINGS,
    MODELS,
    OBSERVATIONS,
    Method,
    Recogniser,
    fit_perception,
)
from aerogaze.study.perception.validation import HeldOut, cross_validate

__all__ = [
    "FITTINGS",
    "MODELS",
    "OBSERVATIONS",
    "STATES",
    "AreaObserver",
    "GaussianObserver",
    "HeldOut",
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
