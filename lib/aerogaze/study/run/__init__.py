"""The machinery of a run: profiles, the cache, parallel jobs, notebooks and publishing.

Nothing here knows of gaze.
"""

from aerogaze.study.run.opening import begin
from aerogaze.study.run.profiles import PROFILES, Profile
from aerogaze.study.run.stages import Run

__all__ = ["PROFILES", "Profile", "Run", "begin"]
