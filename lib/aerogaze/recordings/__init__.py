"""Recordings of gaze, the screens they were made on, and one reader per tracker."""

from aerogaze.recordings.fixation_rows import Fixations
from aerogaze.recordings.fixations import read_fixations
from aerogaze.recordings.reading import read
from aerogaze.recordings.recording import InputError, NotSamples, Recording, SceneCamera, Screen
from aerogaze.recordings.summary import problems, summarise

__all__ = [
    "Fixations",
    "InputError",
    "NotSamples",
    "Recording",
    "SceneCamera",
    "Screen",
    "problems",
    "read",
    "read_fixations",
    "summarise",
]
