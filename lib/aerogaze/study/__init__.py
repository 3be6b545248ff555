"""The machinery of a run, the two papers' experiments, and a user's own study."""

from aerogaze.study.run import Run, begin

__all__ = ["Run", "begin"]
