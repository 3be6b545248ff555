"""Raw gaze of 20 people who inspected a device and searched a scene, wearing a HoloLens 2.

The GEAR repository (Apache-2.0), which goes with Bektaş et al. (2024),
doi:10.1016/j.cag.2024.103909.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from aerogaze.datasets.download import Source, fetch_all
from aerogaze.recordings import Recording, SceneCamera

REPO, COMMIT = "Interactions-HSG/GEAR", "d060d7413ef2c875d613d82a9d0ea39b288c40ae"
# There is no screen. This field of view is assumed, for the three features that count grid cells.
VIEW = SceneCamera.from_field_of_view(1200, 900, 120, 90)


def load_gear() -> list[Recording]:
    """Load the real gaze of 20 people in two tasks, downloading it once.

    Returns
    -------
    list of Recording
        Two for each person, in degrees. Their names end in the task: "Inspection" or "Search".
    """
    files = pd.read_csv(Path(__file__).with_name("gear_sha256.csv"))
    paths = "GEAR2/GazeData/RawGazeData/" + files["name"] + ".csv"
    source = Source(REPO, COMMIT, dict(zip(paths, files["sha256"], strict=True)))
    return [recording_from(pd.read_csv(path), path.stem) for path in fetch_all(source)]


def recording_from(rows: pd.DataFrame, name: str) -> Recording:
    """Directions in the room as degrees: across from their mean, and down from the horizon."""
    rows = rows.sort_values("eyeDataTimestamp", kind="stable").reset_index(drop=True)
    right, up, ahead = (rows[f"gazeDirection_{axis}"].where(rows["gazeHasValue"]) for axis in "xyz")
    bearing = ahead + 1j * right
    samples = {
        "time": (rows["eyeDataTimestamp"] - rows["eyeDataTimestamp"][0]) / 1000,
        "x": np.angle(bearing / bearing.mean(), deg=True),
        "y": -np.degrees(np.arctan2(up, bearing.abs())),
        "pupil": np.nan,
    }
    person = name.partition("_")[0]
    return Recording(
        pd.DataFrame(samples), VIEW, name, person, gaze_unit="deg", origin="centre-down"
    )
