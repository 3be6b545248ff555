"""The simulated radar study, from raw samples to labelled windows."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from aerogaze.datasets.radar import EFFECT, simulate_radar, simulate_task
from aerogaze.gaze import label_windows, measure
from aerogaze.gaze.features import Feature
from aerogaze.study.run import Run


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
    """Simulate every controller of a run, and compute their labelled windows.

    Parameters
    ----------
    run
        Gives the number of controllers, the cache and the workers.
    effect
        A lapse shifts the eyes by this many times the shifts measured in real ones.
    minutes
        The length of a session. By default, that of the run's profile.
    seed
        Of the cohort. By default, the run's.
    length
        Of a window, in seconds.
    overlap
        Between neighbouring windows, in seconds.
    horizon
        Label each window by the same span this many seconds later.
    extra
        Features of your own by name, as in `window_features`.
    scenario
        "steady", "build_up" or "reminder", as in `simulate_radar`.

    Returns
    -------
    pandas.DataFrame
        The windows, with ``person``, ``recording``, a ``label`` that says whether forgetting begins
        there, and the share truly ``lapsed``, which is for scoring alone.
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
    """List the forgetting events of a run's simulated controllers.

    Parameters
    ----------
    run
        Gives the number of controllers, and the length of a session.
    effect
        That of the matching `radar_windows`.
    seed
        Of the cohort. By default, the run's.
    lapse_s
        Replaces the mean length of a lapse, in seconds.

    Returns
    -------
    pandas.DataFrame
        Each event's ``person``, ``recording`` and ``onset`` (s).
    """
    seed = run.seed if seed is None else seed
    found = []
    for controller in range(run.profile.controllers):
        task = simulate_task(controller, run.profile.minutes, effect, seed, lapse_s=lapse_s)
        whose = {"person": task.person, "recording": task.person}
        found.append(pd.DataFrame({**whose, "onset": task.forgetting}))
    return pd.concat(found, ignore_index=True)
