"""The event detector against the true events of simulated controllers, for notebook 01."""

from collections.abc import Callable, Mapping

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from aerogaze.datasets.radar import EFFECT, simulate_radar
from aerogaze.gaze import label_samples, measure, quality
from aerogaze.study.run import Run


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
