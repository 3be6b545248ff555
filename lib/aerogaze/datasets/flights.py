"""Dwells on instruments of 22 people flying a simulator, under two modes of automation.

The VAT-Processing repository (MIT), which goes with Lyu et al. (2024), Knowledge-Based Systems
299, 112086.
"""

from pathlib import Path

import pandas as pd

from aerogaze.datasets.download import Source, fetch_all

REPO, COMMIT = "TomyLv-Mengtao/VAT-Processing", "9946d3d998144c29bc4303c1361a1fe48868706f"
MODES = {"pos": "AP", "neg": "SAP"}
AREAS = {
    "spd": "airspeed",
    "att": "attitude",
    "alt": "altimeter",
    "vsp": "vertical speed",
    "nos": "nose",
    "otw": "window",
    "oth": "other",
}


def load_flights() -> pd.DataFrame:
    """Load the real flights, downloading them once.

    A recording is an unbroken part of a flight, in one mode of automation. The source has no clock,
    so times add up the durations, and leave out the saccades between them.

    Returns
    -------
    pandas.DataFrame
        Every visit to an area in order, with ``person`` (renumbered), ``recording``, ``mode``,
        ``area``, and ``onset``, ``offset`` and ``duration`` in seconds.
    """
    files = pd.read_csv(Path(__file__).with_name("flights_sha256.csv"))
    keys = ["kind", "_", "person", "flight", "part", "slice"]
    files[keys] = files["name"].str.split("_", expand=True)
    files = files.astype({"slice": int}).sort_values(keys[2:])
    paths = "Duration_Slices/30/" + files["kind"].str.title() + "/" + files["name"] + ".xlsx"
    source = Source(REPO, COMMIT, dict(zip(paths, files["sha256"], strict=True)))
    slices = pd.concat(map(pd.read_excel, fetch_all(source)), keys=files.index)
    rows = slices.droplevel(1).join(files).reset_index(drop=True)

    person = pd.Series(pd.factorize(rows["person"])[0] + 1).map("person {:02d}".format)
    recording = person + ", flight " + rows["flight"].str[1:] + "." + rows["part"]
    offset = rows["duration"].groupby(recording).cumsum()
    columns = {"person": person, "recording": recording, "mode": rows["kind"].map(MODES)}
    times = {"onset": offset - rows["duration"], "offset": offset, "duration": rows["duration"]}
    return pd.DataFrame(columns).assign(area=rows["dwell"].map(AREAS), **pd.DataFrame(times) / 1000)
