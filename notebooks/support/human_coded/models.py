"""Eye movements as the hidden states of an HSMM and an HMM, trained on coder RA's labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt
from sklearn.ensemble import HistGradientBoostingClassifier

from aerogaze.datasets.lund import CodedRecording
from aerogaze.evaluation import person_folds
from aerogaze.gaze import measure
from aerogaze.markov import HSMM, Durations, Gaussian, LogLikelihoods
from aerogaze.markov.durations import Family
from aerogaze.study.run import Run
from support.human_coded.agreement import kappa_of_counts

STATES = ("fixation", "saccade", "pso", "pursuit", "blink")  # undefined counts as blink
STEP_S, LONGEST_STEPS = 0.002, 2500
GAUSSIAN_FEATURES = ["speed_4", "speed_20", "speed_at_-10", "speed_at_10", "peak_before_50"]
GAUSSIAN_FEATURES += ["peak_after_50", "stretch_drift"]
# Neighbouring samples share most of their evidence, so a step's may need a weight below 1; and
# dividing out the whole prior may overrate rare states. Training people choose both.
WEIGHTS, PRIOR_POWERS = (1.0, 0.3, 0.1), (1.0, 0.5, 0.0)
STICKINESS = (1, 30, 1000)  # how many times less likely than counted a change of state is made


class Track(NamedTuple):
    """A recording in steps of 2 ms: features, RA's states, and the step of each original sample."""

    person: str
    features: pd.DataFrame
    states: np.ndarray
    steps: np.ndarray


class Decoded(NamedTuple):
    """One fold's held-out labels, a table for each test track, and what it learned."""

    labels: list[pd.DataFrame]
    models: dict[str, HSMM]
    weight: float
    prior_power: float
    stickiness: dict[str, float]


def make_track(coded: CodedRecording, **replaced: Callable) -> Track:
    """Put a recording on the models' clock, whatever its rate. No feature uses a label."""
    measured = measure(coded.recording, (), **replaced)
    samples, events = measured.samples, measured.events
    time = samples["time"].to_numpy()
    steps = np.rint(time / STEP_S).astype(int)
    grid = STEP_S * np.arange(steps[-1] + 1)
    nearest = np.rint(grid / time[1]).astype(int).clip(max=len(time) - 1)
    seen = samples["x"].notna().to_numpy()
    gaze = np.interp(grid, time[seen], (samples["x"] + 1j * samples["y"])[seen])
    jumps = events.loc[events["kind"] == "saccade", ["onset", "offset"]].to_numpy() / STEP_S
    features = _features(gaze, seen[nearest], np.rint(jumps).astype(int))
    states = pd.Index(STATES).get_indexer(
        pd.Index(coded.labels["RA"].replace("undefined", "blink"))
    )
    return Track(coded.recording.person, features, states[nearest], steps)


def _features(gaze: np.ndarray, seen: np.ndarray, saccades: np.ndarray) -> pd.DataFrame:
    """Speeds at several spans and lags, and slow drift. Numbers in the names are milliseconds."""
    step = np.arange(len(gaze))

    def at(values: np.ndarray, ms: float) -> np.ndarray:
        return values[(step + round(ms / 1000 / STEP_S)).clip(0, step[-1])]

    def rate(values: np.ndarray, ms: int) -> np.ndarray:
        return (at(values, ms / 2) - at(values, -ms / 2)) * 1000 / ms

    velocity = rate(gaze, 8)
    speed = abs(velocity)
    sizes = {f"speed_{ms}": abs(rate(gaze, ms)) for ms in (4, 8, 20, 48)}
    sizes |= {f"speed_at_{ms}": at(speed, ms) for ms in (-20, -10, -4, 4, 10, 20)}
    for ms in (20, 50):
        shifts = range(0, ms + 1, 2)
        sizes[f"peak_before_{ms}"] = np.max([at(speed, -lag) for lag in shifts], axis=0)
        sizes[f"peak_after_{ms}"] = np.max([at(speed, lag) for lag in shifts], axis=0)
    sizes["acceleration"] = abs(rate(velocity, 8))
    sizes["noise"] = np.full(len(gaze), np.median(speed[seen]))

    # Pursuit is steady drift between saccades: cut those out, with 20 ms of oscillation after each.
    calm = seen.copy()
    for onset, offset in saccades:
        calm[max(onset - 2, 0) : offset + 10] = False
    slow = np.cumsum(np.diff(gaze, prepend=gaze[0]) * calm)
    sizes |= {f"drift_{ms}": abs(rate(slow, ms)) for ms in (100, 300, 1000)}
    stretch = pd.Series(np.cumsum(np.diff(calm.astype(int), prepend=0) > 0))
    points = pd.DataFrame({"t": step * STEP_S, "x": slow.real, "y": slow.imag})
    points -= points.groupby(stretch).transform("mean")
    spread = (points**2).groupby(stretch).transform("mean")
    trend = points[["x", "y"]].mul(points["t"], axis=0).groupby(stretch).transform("mean")
    drift = (np.hypot(trend["x"], trend["y"]) / (spread["t"] + 1e-9)).to_numpy()
    seconds = np.sqrt(12 * spread["t"].to_numpy())
    sizes |= {"stretch_drift": drift, "stretch_length": seconds, "stretch_reach": drift * seconds}

    features = pd.DataFrame({name: np.log(size + 0.5) for name, size in sizes.items()})
    features["stretch_straightness"] = drift**2 * spread["t"] / (spread["x"] + spread["y"] + 1e-9)
    # After a saccade the eye turns back: the cosine between its movement now and just before.
    for ms in (10, 30):
        features[f"turn_{ms}"] = np.cos(np.angle(velocity * (gaze - at(gaze, -ms)).conj()))
    ends = np.r_[-np.inf, saccades[:, 1]]
    features["since_saccade"] = (step - ends[np.searchsorted(ends, step, "right") - 1]).clip(0, 100)
    features["to_loss"] = 100 if seen.all() else distance_transform_edt(seen).clip(0, 100)
    return features


def decode_held_out(
    run: Run, tracks: Sequence[Track], family: Family = "lognormal"
) -> tuple[pd.DataFrame, list[Decoded]]:
    """Each model's label for every original sample, from the fold that held its person out."""
    people = [track.person for track in tracks]
    folds = person_folds(people, run.profile.folds, run.seed)
    tested = [np.flatnonzero(test) for test in folds]
    settings = (family, *run.pick((100, 2), quick=(10, 8)), run.seed)
    jobs = [(*_split(tracks, test), *settings) for test in folds]
    results = run.map(decode_fold, jobs, "Folds")
    tables = [table for result in results for table in result.labels]
    order = np.concatenate(tested).argsort()
    return pd.concat([tables[i] for i in order], ignore_index=True), results


def _split(tracks: Sequence[Track], test: np.ndarray) -> tuple[list[Track], list[Track]]:
    return list(compress(tracks, ~test)), list(compress(tracks, test))


def decode_fold(
    train: list[Track], test: list[Track], family: Family, trees: int, stride: int, seed: int
) -> Decoded:
    """Fit all four models on `train` and decode `test`. Boosting sees every `stride`-th step."""
    states = [track.states for track in train]
    prior = np.log(np.bincount(np.concatenate(states)) / sum(map(len, states)))
    vectors = [_vectors(track) for track in train]
    models: dict[str, HSMM] = {}
    for name, durations in {"hmm": "geometric", "hsmm": family}.items():
        model = HSMM.from_labels(vectors, states, len(STATES), Gaussian(), durations, LONGEST_STEPS)
        boosted = HSMM(model.start, model.transitions, model.durations, LogLikelihoods())
        models |= {name: model, f"{name}_boosted": boosted}

    # Two halves of the training people predict each other. The HMM and the HSMM vote alike, and
    # share the choice, so their emissions stay identical.
    truth, evidence = [], []
    for half in person_folds([track.person for track in train], 2, seed):
        known, checked = _split(train, half)
        truth += [track.states for track in checked]
        evidence += _boost(known, checked, trees, stride, seed)

    def merit(choice: tuple[float, float]) -> float:
        paths = [
            models[name].decode(choice[0] * (log_p - choice[1] * prior))[1]
            for name in ("hmm_boosted", "hsmm_boosted")
            for log_p in evidence
        ]
        return _mean_kappa(np.concatenate(truth * 2), np.concatenate(paths))

    weight, power = max(product(WEIGHTS, PRIOR_POWERS), key=merit)

    def stickiness_merit(name: str, factor: float) -> float:
        model = _stickier(models[name], factor)
        if "boosted" in name:
            true, seen = truth, [weight * (log_p - power * prior) for log_p in evidence]
        else:
            true, seen = states, vectors
        paths = [model.decode(one)[1] for one in seen]
        return _mean_kappa(np.concatenate(true), np.concatenate(paths))

    stickiness: dict[str, float] = {
        name: max(STICKINESS, key=partial(stickiness_merit, name)) for name in models
    }
    decoders = {name: _stickier(model, stickiness[name]) for name, model in models.items()}
    labels = []
    for track, log_p in zip(test, _boost(train, test, trees, stride, seed), strict=True):
        table = {}
        for name, model in decoders.items():
            seen = weight * (log_p - power * prior) if "boosted" in name else _vectors(track)
            path = np.where(track.features["to_loss"] > 0, model.decode(seen)[1], len(STATES) - 1)
            table[name] = np.take(STATES, path[track.steps])
        labels.append(pd.DataFrame(table))
    return Decoded(labels, models, weight, power, stickiness)


def _stickier(model: HSMM, factor: float) -> HSMM:
    """The model for decoding, with every change of state `factor` times less likely."""
    durations = model.durations
    if durations.family == "geometric":
        durations = Durations.geometric(1 - (1 - durations.stay) / factor)
    else:
        durations = replace(durations, log_table=durations.log_table - np.log(factor))
    return HSMM(model.start, model.transitions, durations, model.emissions)


def _vectors(track: Track) -> np.ndarray:
    return track.features[GAUSSIAN_FEATURES].where(track.features["to_loss"] > 0).to_numpy()


def _boost(
    train: list[Track], test: list[Track], trees: int, stride: int, seed: int
) -> list[np.ndarray]:
    """Log P(state | features) for each test track, [steps, states]."""
    booster = HistGradientBoostingClassifier(
        max_iter=trees,
        learning_rate=min(0.3, 8 / trees),
        max_leaf_nodes=15,
        min_samples_leaf=50,
        l2_regularization=10,
        max_features=0.3,
        early_stopping=False,
        random_state=seed,
    )
    x = np.concatenate([track.features.to_numpy()[::stride] for track in train])
    booster.fit(x, np.concatenate([track.states[::stride] for track in train]))
    # A state that these people never showed has no column, and gets the floor.
    columns = np.eye(len(STATES))[booster.classes_]
    return [np.log(booster.predict_proba(t.features.to_numpy()) @ columns + 1e-9) for t in test]


def _mean_kappa(true: np.ndarray, found: np.ndarray) -> float:
    """The mean of the kappas for fixation, saccade and PSO."""
    counts = np.bincount(true * len(STATES) + found, minlength=len(STATES) ** 2)
    table = counts.reshape(len(STATES), -1)
    return kappa_of_counts(table.sum(0), table.sum(1), table.diagonal(), counts.sum())[:3].mean()
