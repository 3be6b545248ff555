"""Jin et al.'s experiment: classifiers of forgetting, compared on the same folds."""

from aerogaze.study.forgetting.auditing import audit
from aerogaze.study.forgetting.baselines import (
    knowing_the_state,
    recent_misses,
    taught_the_state,
    usual_answer,
)
from aerogaze.study.forgetting.comparison import (
    PUBLISHED_ACCURACY,
    RECOMMENDED,
    Comparison,
    cross_validate,
    train_on_all,
)
from aerogaze.study.forgetting.epochs import longer_training
from aerogaze.study.forgetting.tables import (
    estimate,
    lead_table,
    protocol_gain,
    score_table,
    seed_table,
)

__all__ = [
    "PUBLISHED_ACCURACY",
    "RECOMMENDED",
    "Comparison",
    "audit",
    "cross_validate",
    "estimate",
    "knowing_the_state",
    "lead_table",
    "longer_training",
    "protocol_gain",
    "recent_misses",
    "score_table",
    "seed_table",
    "taught_the_state",
    "train_on_all",
    "usual_answer",
]
