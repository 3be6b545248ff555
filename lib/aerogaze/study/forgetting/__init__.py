"""Jin et al.'s experiment: classifiers of forgetting, compared on the same folds."""

from aerogaze.study.forgetting.baselines import knowing_the_state, usual_answer
from aerogaze.study.forgetting.comparison import PUBLISHED_ACCURACY, Comparison, cross_validate
from aerogaze.study.forgetting.epochs import longer_training
from aerogaze.study.forgetting.tables import estimate, lead_table, protocol_gain, score_table

__all__ = [
    "PUBLISHED_ACCURACY",
    "Comparison",
    "cross_validate",
    "estimate",
    "knowing_the_state",
    "lead_table",
    "longer_training",
    "protocol_gain",
    "score_table",
    "usual_answer",
]
