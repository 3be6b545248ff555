"""The simulated radar study, from raw samples to labelled windows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import gcd

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from aerogaze.datasets.radar import EFFECT, simulate_radar, simulate_task
from aerogaze.gaze import FEATURES, Sequences, label_samples, label_windows, measure, quality
from aerogaze.gaze.features import Feature
from aerogaze.study.run import Run


def learnable(run: Run) -> tuple[Run, float]:
    """The run and the effect. A quick one gets enough people and signal for a network to learn."""
    larger = replace(run.profile, controllers=20, minutes=20, epochs=10)
    return run.pick((run, EFFECT), quick=(replace(run, profile=larger), 3 * EFFECT))


def check_sessions(run: Run) -> pd.DataFrame:
    """For each controller: the recording's quality, and the detector against the true events."""
    jobs = [(n, run.profile.minutes, run.seed, run.steps) for n in range(run.profile.controllers)]
    return pd.DataFrame(run.map(_check_session, jobs, "Recordings")).set_index("person")


def _check_session(
    controller: int, minutes: float, seed: int, steps: Mapping[str, Callable]
) -> dict[str, object]:
    session = simulate_radar(controller, minutes, EFFECT, seed)
    measured = measure(session.recording, (), **steps)
    samples, events, truth = measured.samples, measured.events, session.true_events
    found, true = (label_samples(table, samples["time"]) for table in (events, truth))
    with_gaze = samples["x"].notna().to_numpy()
    row: dict[str, object] = {"person": session.recording.person}
    for kind in ("fixation", "saccade", "blink"):
        rows = slice(None) if kind == "blink" else with_gaze
        row[f"kappa_{kind}"] = cohen_kappa_score(found[rows] == kind, true[rows] == kind)
        row[f"found_{kind}"] = (events["kind"] == kind).sum()
        row[f"true_{kind}"] = (truth["kind"] == kind).sum()
    return row | quality(session.recording, samples)


def radar_windows(
    run: Run,
    effect: float = EFFECT,
    *,
    minutes: float | None = None,
    seed: int | None = None,
    length: float = 5.0,
    overlap: float = 1.0,
    horizon: float = 0.0,
    extra: Mapping[str, Feature] | None = None,
    scenario: str = "steady",
) -> pd.DataFrame:
    """Every controller's windows: the features, a `label`, and the share truly `lapsed`.

    `label` says whether forgetting begins in the window, or in the same span `horizon` seconds
    later. `lapsed` is the hidden state, for scoring alone. `extra` is as in `window_features`.
    """
    seed = run.seed if seed is None else seed
    session = (minutes or run.profile.minutes, float(effect), seed, scenario)
    settings = (float(length), float(overlap), float(horizon), extra, run.steps)
    jobs = [(n, *session, *settings) for n in range(run.profile.controllers)]
    return pd.concat(run.map(_windows, jobs, "Recordings"), ignore_index=True)


def _windows(
    controller: int,
    minutes: float,
    effect: float,
    seed: int,
    scenario: str,
    length: float,
    overlap: float,
    horizon: float,
    extra: Mapping[str, Feature] | None,
    steps: Mapping[str, Callable],
) -> pd.DataFrame:
    session = simulate_radar(controller, minutes, effect, seed, scenario)
    windows = measure(session.recording, (), **steps).windows(length, overlap, extra)
    windows = windows[windows["end"] + horizon <= session.lapsed.size]
    so_far = np.append(0, np.cumsum(session.lapsed))
    start, end = np.interp(windows[["start", "end"]].T + horizon, np.arange(so_far.size), so_far)
    return windows.assign(
        person=session.recording.person,
        recording=session.recording.name,
        label=label_windows(windows, session.forgetting, horizon),
        lapsed=(end - start) / length,
    )


def forgetting_onsets(
    run: Run, effect: float = EFFECT, *, seed: int | None = None, lapse_s: float | None = None
) -> pd.DataFrame:
    """The `person`, `recording` and `onset` (s) of every forgetting event. See `simulate_task`."""
    seed = run.seed if seed is None else seed
    found = []
    for controller in range(run.profile.controllers):
        task = simulate_task(controller, run.profile.minutes, effect, seed, lapse_s=lapse_s)
        whose = {"person": task.person, "recording": task.person}
        found.append(pd.DataFrame({**whose, "onset": task.forgetting}))
    return pd.concat(found, ignore_index=True)


def recut(run: Run, data: Sequences, steps: int, effect: float, seed: int) -> Sequences:
    """The same stretches of gaze and the same labels, with each 25 s cut into `steps` windows.

    As in the paper, neighbouring windows share 1 s.
    """
    if 24 % steps:
        raise ValueError("25 s can be cut into 1, 2, 3, 4, 6, 8, 12 or 24 such windows.")
    stride = 24 // steps
    windows = radar_windows(
        run, effect, seed=seed, length=stride + 1, overlap=stride + 1 - gcd(stride, 4)
    )
    found = windows.round({"start": 0}).set_index(["recording", "start"])[list(FEATURES)]
    whose, start = data.index["recording"], data.index["start"].round()
    parts = [
        found.loc[pd.MultiIndex.from_arrays([whose, start + n * stride])] for n in range(steps)
    ]
    return Sequences(np.stack(parts, axis=1).astype(np.float32), data.index, FEATURES)
