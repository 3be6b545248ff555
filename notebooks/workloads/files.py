"""Reading each format, beside pandas; and from a file to events, beside pymovements."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aerogaze.datasets.radar import SCREEN, simulate_radar
from aerogaze.gaze import clean, detect_events
from aerogaze.paths import project_root
from aerogaze.recordings import read, read_fixations
from workloads.clocks import NOT_RUN, Bench, Peer, baseline, row

SESSION_MINUTES, EXPORT_MINUTES = 90, 10


def rows(bench: Bench, folder: Path) -> Iterator[dict]:
    for name, write in {"plain": plain_table, "eyelink": eyelink_file}.items():
        written = cache(partial(write, seed=bench.seed, folder=folder))
        ours = bench.times(lambda n, file=written: partial(_events_in, file(n)), SESSION_MINUTES)
        work = f"File to events, {SESSION_MINUTES} minutes at 100 Hz: {name}"
        peer = pymovements(written(SESSION_MINUTES))
        yield row(f"file_to_events_{name}", work, ours, "pymovements", peer, least=2)

    paths = cache(lambda n: exports(n, bench.seed, Path(tempfile.mkdtemp(dir=folder))))
    for name, path in paths(EXPORT_MINUTES).items():
        if not path.name.startswith(found := read(path)[0].format):
            raise ValueError(f"{path.name} was read as {found}")
        ours = bench.times(lambda n, name=name: partial(read, paths(n)[name]), EXPORT_MINUTES)
        parse = pd.read_excel if path.suffix == ".xlsx" else partial(pd.read_csv, **_dialect(path))
        minutes = EXPORT_MINUTES / (20 if path.suffix == ".xlsx" else 1)
        work = f"`read`, {minutes:g} minutes: {name}"
        yield row(f"read_{name}", work, ours, "pandas, no checks", baseline(partial(parse, path)))

    table = cache(partial(fixation_table, seed=bench.seed, folder=folder))
    ours = bench.times(lambda n: partial(read_fixations, table(n)), 20)
    parsing = baseline(partial(pd.read_csv, table(20)))
    work = "`read_fixations`, 20 × 1,000 rows"
    yield row("read_fixations", work, ours, "pandas, no checks", parsing)


def _events_in(path: Path) -> pd.DataFrame:
    return detect_events(clean(read(path, SCREEN)[0]))


def _samples(minutes: int, seed: int) -> pd.DataFrame:
    """With as many digits as a tracker writes."""
    samples = simulate_radar(0, minutes, seed=seed).recording.samples
    return samples[["time", "x", "y", "pupil"]].round(3)


def plain_table(minutes: int, seed: int, folder: Path, trials: int = 0) -> Path:
    samples, path = _samples(minutes, seed), folder / f"gaze_{minutes}_{trials}.csv"
    if trials:
        samples["trial"] = np.arange(len(samples)) * trials // len(samples)
    samples.to_csv(path, index=False)
    return path


def fixation_table(people: int, seed: int, folder: Path) -> Path:
    rng, path, shape = (
        np.random.default_rng(seed),
        folder / f"fixations_{people}.csv",
        (people, 1000),
    )
    seconds = rng.uniform(0.2, 1, shape).round(3)
    columns = {"person": np.arange(people).repeat(1000), "duration": seconds.ravel()}
    columns |= {"onset": (seconds.cumsum(1) - seconds).ravel().round(3)}
    columns |= {"area": rng.choice(list("ABCDEF"), seconds.size)}
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def eyelink_file(minutes: int, seed: int, folder: Path) -> Path:
    (time, x, y, pupil), path = _samples(minutes, seed).to_numpy().T, folder / f"{minutes}.asc"
    ms = (1000 * time).round().astype(int).tolist()
    lines = ["** CONVERTED FROM a.edf", "START\t0 \tLEFT\tSAMPLES\tEVENTS"]
    lines += ["SAMPLES\tGAZE\tLEFT\tRATE\t 100.00\tTRACKING\tCR\tFILTER\t2"]
    for t, *values in zip(ms, x, y, 300 * np.nan_to_num(pupil), strict=True):
        cells = "\t".join(f"{value:7.1f}" for value in values).replace("nan", "  .")
        lines.append(f"{t}\t{cells}\t...")
        if t % 300 == 0:
            lines.append(f"SFIX L   {t}")
    path.write_text("\n".join([*lines, f"END\t{t} \tSAMPLES\tEVENTS\n"]))
    return path


def exports(minutes: int, seed: int, folder: Path) -> dict[str, Path]:
    """One simulated recording, written with each format's columns."""
    samples = _samples(minutes, seed)
    time, x, y, pupil = (samples[name] for name in ("time", "x", "y", "pupil"))
    ms, seen = (1000 * time).round().astype(int), x.notna() * 1
    u, v = (x / SCREEN.width_px).round(5).fillna(0), (y / SCREEN.height_px).round(5).fillna(0)

    def eyes(*names: str, lost: float = np.nan) -> dict[str, pd.Series]:
        pairs = zip(names, (x, y, pupil), strict=True)
        return {n.format(s, s[0]): c.fillna(lost) for n, c in pairs for s in ("Left", "Right")}

    plain = {"time": time, "x": x, "y": y, "pupil": pupil}
    tables = {
        "plain.csv": plain,
        "plain, UTF-16.csv": plain,
        "plain, workbook.xlsx": {name: c[: len(c) // 20] for name, c in plain.items()},
        "smi_iview.tsv": {"Time": 1000 * ms, "Type": "SMP", "Trial": 1}
        | eyes("{1} POR X [px]", "{1} POR Y [px]", "{1} Mapped Diameter [mm]", lost=0),
        "smi_begaze.tsv": {"RecordingTime [ms]": ms, "Participant": "P1"}
        | {f"Category {s}": np.where(seen, "Fixation", "Blink") for s in ("Left", "Right")}
        | eyes(*(f"Point of Regard {{}} {a} [px]" for a in "XY"), "Pupil Diameter {} [mm]", lost=0),
        "tobii_studio.tsv": {"Timestamp": ms, "GazePointX": x.fillna(0), "GazePointY": y.fillna(0)}
        | {f"Validity{side}": 4 - 4 * seen for side in ("Left", "Right")}
        | eyes("GazePointX{}", "GazePointY{}", "Pupil{}", lost=-1),
        "pygaze_tobii.tsv": {
            "TimeStamp": ms,
            "GazePointX": x.fillna(-1),
            "GazePointY": y.fillna(-1),
        }
        | {f"Validity{side}": seen for side in ("Left", "Right")}
        | eyes("GazePointX{}", "GazePointY{}", "PupilSize{}", lost=-1),
        "tobii_pro_lab.tsv": {"Recording timestamp [ms]": ms, "Sensor": "Eye Tracker"}
        | {"Gaze point X": x, "Gaze point Y": y}
        | eyes("Gaze point {} X", "Gaze point {} Y", "Pupil diameter {}"),
        "pupil_core.csv": {"gaze_timestamp": time, "confidence": seen, "norm_pos_x": u}
        | {"norm_pos_y": v, "base_data": time.map("{0}-0 {0}-1".format)},
        "pupil_neon.csv": {"recording id": "a", "timestamp [ns]": 17 * 10**17 + 10**6 * ms}
        | {"gaze x [px]": x.fillna(0), "gaze y [px]": y.fillna(0), "worn": seen},
        "gazepoint.csv": {"TIME": time, "BPOGX": u, "BPOGY": v, "BPOGV": seen, "LPMM": pupil},
        "bids_physio.tsv.gz": plain,
    }
    paths = {file.split(".")[0].removesuffix("_physio"): folder / file for file in tables}
    for path, columns in zip(paths.values(), tables.values(), strict=True):
        if path.suffix == ".xlsx":
            pd.DataFrame(columns).to_excel(path, index=False)
        else:
            pd.DataFrame(columns).to_csv(path, index=False, **_dialect(path))
    about = {"Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"]}
    (folder / "bids_physio.json").write_text(json.dumps(about | {"x_coordinate": {"Units": "px"}}))
    return paths


def _dialect(path: Path) -> dict[str, Any]:
    return {
        "sep": "," if path.suffix == ".csv" else "\t",
        "encoding": "utf-16" if "UTF-16" in path.name else "utf-8",
    } | ({"header": None} if path.suffix == ".gz" else {})


_PYMOVEMENTS = """
import sys, time, warnings
import pymovements as pm
warnings.simplefilter("ignore")
path, (width, height, *mm) = sys.argv[1], map(float, sys.argv[2:])
seconds = []
while len(seconds) < 7 and sum(seconds) < 5:
    screen = pm.Experiment(int(width), int(height), *(n / 10 for n in mm), "upper left", 100)
    started = time.process_time()
    if path.endswith(".asc"):
        gaze = pm.gaze.from_asc(path, experiment=screen)
    else:
        gaze = pm.gaze.from_csv(
            path, screen, time_column="time", time_unit="s", pixel_columns=["x", "y"]
        )
    gaze.pix2deg()
    gaze.pos2vel()
    gaze.detect("ivt")
    gaze.detect("microsaccades")
    seconds.append(time.process_time() - started)
print(min(seconds), len(gaze.samples), gaze.samples["pixel"].list.get(0).fill_nan(None).mean())
"""


def pymovements(path: Path) -> Peer:
    """Its detectors are not ours, so it agrees if it read our samples.

    It runs in a process of its own, from a folder of its own, since it brings pyarrow.
    """
    folder = project_root() / os.environ.get("AEROGAZE_PEERS", "build/peers")
    if not (folder / "pymovements").exists():
        return NOT_RUN
    threads = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    command = [sys.executable, "-c", _PYMOVEMENTS, path, *map(str, astuple(SCREEN))]
    said = subprocess.check_output(command, env=os.environ | threads | {"PYTHONPATH": str(folder)})
    seconds, *theirs = map(float, said.split())
    x = read(path)[0].samples["x"]
    return seconds, np.allclose(theirs, [len(x), x.mean()])
