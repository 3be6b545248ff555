"""Jin et al.'s experiment: classifiers of forgetting, compared on the same folds."""

from aerogaze.study.forgetting.auditing import LABEL_RULES, audit, label_sequences
from aerogaze.study.forgetting.baselines import (
    oracle,
    recent_misses,
    usual_answer,
)
from aerogaze.study.forgetting.comparison import (
    PUBLISHED_ACCURACY,
    RECOMMENDED,
    cross_validate,
    over_seeds,
    train_on_all,
)
from aerogaze.study.forgetting.history import gaze_beyond_history, gaze_odds_ratio
from aerogaze.study.forgetting.tables import (
    lead_table,
    score_table,
    seed_table,
)

__all__ = [
    "LABEL_RULES",
    "PUBLISHED_ACCURACY",
    "RECOMMENDED",
    "audit",
    "cross_validate",
    "gaze_beyond_history",
    "gaze_odds_ratio",
    "label_sequences",
    "lead_table",
    "oracle",
    "over_seeds",
    "recent_misses",
    "score_table",
    "seed_table",
    "train_on_all",
    "usual_answer",
]
