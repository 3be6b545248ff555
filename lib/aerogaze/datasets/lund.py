"""Lund 2013: raw gaze in which two human coders, RA and MN, labelled every sample.

Andersson, Larsson, Holmqvist, Stridh and Nyström (2017), Behavior Research Methods 49, 616-637;
GPL-3.0. One of MN's files is taken as corrected by Zemblys and colleagues (2018).
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from aerogaze.datasets.download import Source, fetch_all
from aerogaze.recordings import Recording, Screen

REPO = "richardandersson/EyeMovementDetectorEvaluation"
COMMIT = "3e12416ab3fd6254c81811cf03f8e5d67c5d7129"
CODERS = ("RA", "MN")
KINDS = ("fixation", "saccade", "pso", "pursuit", "blink", "undefined")  # the files' labels 1 to 6
SCREEN = Screen(1024, 768, width_mm=380, height_mm=300, distance_mm=670)
STATED_RATE_HZ = 500


@dataclass(frozen=True)
class CodedRecording:
    """A recording, what was on the screen (img, dots or video), and each coder's labels."""

    recording: Recording
    stimulus: str
    labels: pd.DataFrame


def load_lund() -> list[CodedRecording]:
    """Load the 34 real recordings that both of Lund's coders labelled, downloading them once.

    Returns
    -------
    list of CodedRecording
        Each with its ``recording``, its ``stimulus``, and each coder's ``labels`` of the samples.
    """
    listed = pd.read_csv(Path(__file__).with_name("lund_sha256.csv")).to_dict("records")
    pinned = {_path(row["stimulus"], row["name"], c): row[c] for row in listed for c in CODERS}
    files = iter(fetch_all(Source(REPO, COMMIT, pinned)))
    coded = []
    for row in listed:
        stimulus, name = row["stimulus"], row["name"]
        by_coder = {coder: _read(next(files)) for coder in CODERS}
        size = min(map(len, by_coder.values()))  # some files end in a few rows of padding
        microseconds, width, _, x, y, _ = by_coder["RA"][:size].T
        # Three files were recorded at 200 Hz, and those of the dots have no timestamps.
        intervals = np.diff(microseconds[microseconds > 0])
        rate = round(1e6 / np.median(intervals), -1) if intervals.size else STATED_RATE_HZ
        samples = pd.DataFrame({"x": x, "y": y, "pupil": width})
        samples = samples.mask((samples["x"] == 0) & (samples["y"] == 0))
        samples.insert(0, "time", np.arange(size) / rate)
        labels = {c: np.take(KINDS, rows[:size, 5].astype(int) - 1) for c, rows in by_coder.items()}
        recording = Recording(samples, SCREEN, name, person=name[:4], pupil_unit="arbitrary")
        coded.append(CodedRecording(recording, stimulus, pd.DataFrame(labels)))
    return coded


def _path(stimulus: str, name: str, coder: str) -> str:
    if (name, coder) == ("UH29_img_Europe", "MN"):
        return f"annotated_data/fix_by_Zemblys2018/{name}_labelled_FIX_MN.mat"
    return f"annotated_data/data used in the article/{stimulus}/{name}_labelled_{coder}.mat"


def _read(file: Path) -> np.ndarray:
    return loadmat(file, squeeze_me=True, struct_as_record=False)["ETdata"].pos
