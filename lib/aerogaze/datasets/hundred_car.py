"""Drivers' glances from the 100-Car Naturalistic Driving Study, coded from video at 10 Hz.

Virginia Tech Transportation Institute, doi:10.15787/VTT1/CEU6RB.
"""

import pandas as pd

from aerogaze.datasets.download import Source, fetch

FRAME_S = 0.1
_FOLDER = "dataset/VTTI Data Sets/100-Car Data"
_GLANCES = f"{_FOLDER}/100CarEventEyeglanceData_v1_3.zip"
_EVENTS = f"{_FOLDER}/100CarEventVideoReducedData_v1_5.zip"
SOURCE = Source(
    "dinateimouri/rear-end-collision-warning-system",
    "babba34997afe9b2d4be35ee9f1919cc5533d477",
    {
        _GLANCES: "a1b3fc9bd86bbb1736462c4b5646a44dcfee01f973d8a74036044ac6f9313568",
        _EVENTS: "6c6abcb5f96a05149a2de308bc93ce0d3a4caa7092465ffd055e56a4bcb1c1dd",
    },
)


def load_glances() -> pd.DataFrame:
    """The glances around each crash and near-crash: `epoch`, `person`, `area`, `frames`.

    Rows are in time order. `area` is missing where there was no video, and `person` where the
    driver is unknown; drivers are renumbered. The release's baseline epochs are left out: they
    last 6 s, so their edges cut off half of their glances.
    """
    glances = _read(_GLANCES, {0: "epoch", 3: "frames", 4: "area"})
    events = _read(_EVENTS, {0: "epoch", 5: "driver"}).set_index("epoch")
    drivers = pd.to_numeric(events["driver"], errors="coerce").rank(method="dense").dropna()
    person = glances["epoch"].map(drivers.map("driver {:02.0f}".format))
    area = glances["area"].str.lower()
    return glances.assign(person=person, area=area.mask(area == "no video"))


def as_dwells(glances: pd.DataFrame) -> pd.DataFrame:
    """Known drivers' glances as dwells, with a new `recording` at each epoch and loss of video.

    A recording's first glance began at an unknown time, and its last ended at one.
    """
    starts = (glances["epoch"] != glances["epoch"].shift()) | glances["area"].shift().isna()
    known = glances.assign(recording=starts.cumsum()).dropna(subset=["area", "person"])
    frames, ends = known["frames"], known.groupby("recording")["frames"].cumsum()
    times = pd.DataFrame({"onset": ends - frames, "offset": ends, "duration": frames}) * FRAME_S
    return known[["person", "recording", "area"]].join(times).reset_index(drop=True)


def _read(path: str, columns: dict[int, str]) -> pd.DataFrame:
    file = fetch(SOURCE, path)
    table = pd.read_csv(file, sep="\t", header=None, usecols=list(columns), encoding="latin-1")
    return table.rename(columns=columns)
