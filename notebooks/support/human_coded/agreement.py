"""The event detector against human coders, per sample, per event and per feature."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aerogaze.datasets.lund import CODERS, CodedRecording
from aerogaze.evaluation import Resampled
from aerogaze.evaluation.intervals import Estimate, resampled_counts
from aerogaze.gaze import FEATURES, label_samples, measure
from aerogaze.recordings import Recording

# Cohen's kappa against coder RA, for fixations, saccades and PSOs, as published by Dar, Wagner and
# Hanke (2021), Behavior Research Methods 53, 399-414.
PUBLISHED = pd.DataFrame(
    [
        [0.84, 0.91, 0.76, 0.65, 0.81, 0.62, 0.65, 0.87, 0.65],
        [0.55, 0.78, 0.59, 0.37, 0.72, 0.38, 0.44, 0.76, 0.45],
    ],
    index=["MN", "remodnav"],
    columns=pd.MultiIndex.from_product(
        [["img", "dots", "video"], ["fixation", "saccade", "pso"]], names=["stimulus", "kind"]
    ),
)


def sample_table(coded: Sequence[CodedRecording]) -> pd.DataFrame:
    """Every sample: its recording, person, stimulus, time, x and y (degrees), and labels."""
    tables = []
    for item in coded:
        recording, (x, y) = item.recording, item.recording.degrees()
        names = {"recording": recording.name, "person": recording.person, "stimulus": item.stimulus}
        tables.append(item.labels.assign(**names, time=recording.samples["time"], x=x, y=y))
    return pd.concat(tables, ignore_index=True)


def detector_labels(
    coded: Sequence[CodedRecording], rate: float | None = None, **steps: Callable
) -> np.ndarray:
    """The detector's label for each original sample, when it sees only `rate` samples a second."""
    labels = []
    for item in coded:
        seen = item.recording if rate is None else _thinned(item.recording, rate)
        labels.append(
            label_samples(measure(seen, (), **steps).events, item.recording.samples["time"])
        )
    return np.concatenate(labels)


def _thinned(recording: Recording, rate: float) -> Recording:
    """The nearest sample to each tick of a slower clock. No averaging, so the noise is the same."""
    time = recording.samples["time"].to_numpy()
    ticks = np.arange(0, time[-1], 1 / rate)
    samples = recording.samples.iloc[np.rint(ticks / time[1]).astype(int)].assign(time=ticks)
    return replace(recording, samples=samples.reset_index(drop=True))


def without_blinks(samples: pd.DataFrame) -> pd.DataFrame:
    """The samples that neither coder calls a blink or undefined."""
    return samples[~samples[list(CODERS)].isin(["blink", "undefined"]).any(axis=1)]


def kappa_of_counts(
    ours: np.ndarray, theirs: np.ndarray, both: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """Cohen's kappa for many yes-or-no tables at once, from who said yes; NaN if nobody did."""
    chance = ours * theirs / total
    with np.errstate(invalid="ignore"):
        return 2 * (both - chance) / (ours + theirs - 2 * chance)


def kappa(
    samples: pd.DataFrame, source: str, coder: str, kind: str, seed: int, minus: str | None = None
) -> Estimate:
    """Cohen's kappa for "is this sample a `kind`?", pooled over samples, with an interval.

    With `minus`, the paired difference between the kappas of two sources.
    """
    person, people = pd.factorize(samples["person"])
    draws, truth = resampled_counts(len(people), seed), (samples[coder] == kind).to_numpy()

    def resampled(column: str) -> Resampled:
        said = (samples[column] == kind).to_numpy()
        counts = [np.bincount(person, flags) for flags in (said, truth, said & truth, None)]
        return Resampled(kappa_of_counts(*np.array(counts) @ draws.T), list(people), (-1, 1))

    return (resampled(source) - resampled(minus) if minus else resampled(source)).estimate()


def kappa_table(
    samples: pd.DataFrame,
    sources: Sequence[str],
    kinds: Sequence[str],
    seed: int,
    coder: str = "RA",
    minus: str | None = None,
) -> pd.DataFrame:
    """`kappa` for each stimulus, source and kind: a row each, with `value`, `low` and `high`."""
    rows = [
        {"stimulus": stimulus, "model": source, "kind": kind, "coder": coder}
        | kappa(part, source, coder, kind, seed, minus)._asdict()
        for stimulus, part in samples.groupby("stimulus", sort=False)
        for source in sources
        for kind in kinds
    ]
    return pd.DataFrame(rows)


def label_events(samples: pd.DataFrame, source: str) -> pd.DataFrame:
    """Runs of one label, with the columns of `detect_events` and a `recording`."""
    tables = []
    for name, part in samples.groupby("recording", sort=False):
        kind, time = part[source].to_numpy(), part["time"].to_numpy()
        first = np.flatnonzero(np.r_[True, kind[1:] != kind[:-1]])
        size = np.diff(first, append=len(kind))
        gaze = part[["x", "y"]].interpolate(limit_direction="both").to_numpy() @ np.array([1, 1j])
        landing, moving = gaze[(first + size).clip(max=len(gaze) - 1)], kind[first] == "saccade"
        place = np.where(moving, landing, np.add.reduceat(gaze, first) / size)
        duration = size * (time[1] - time[0])
        columns = {"kind": kind[first], "onset": time[first], "offset": time[first] + duration}
        columns |= {"duration": duration, "x": place.real, "y": place.imag}
        columns["amplitude"] = np.where(moving, abs(landing - gaze[first]), np.nan)
        tables.append(pd.DataFrame(columns).assign(recording=str(name)))
    return pd.concat(tables, ignore_index=True)


def event_f1(found: pd.DataFrame, true: pd.DataFrame, kind: str) -> float:
    """F1 of whole events. Two match if they share over half of their joint span."""
    ours, theirs = (events[events["kind"] == kind] for events in (found, true))
    pairs = ours.merge(theirs, on="recording")
    onsets, offsets = (pairs[[f"{edge}_x", f"{edge}_y"]].to_numpy() for edge in ("onset", "offset"))
    overlap = (offsets.min(1) - onsets.max(1)) / (offsets.max(1) - onsets.min(1))
    return 2 * (overlap > 0.5 + 1e-9).sum() / (len(ours) + len(theirs))


def window_table(
    coded: Sequence[CodedRecording], events: pd.DataFrame | None, **steps: Callable
) -> pd.DataFrame:
    """The 44 features of each window, from the output of `label_events` or else the detector's."""
    tables = []
    for item in coded:
        measured = measure(item.recording, (), **steps)
        if events is not None:
            own = events[events["recording"] == item.recording.name].reset_index(drop=True)
            measured = replace(measured, events=own)
        tables.append(measured.windows()[list(FEATURES)])
    return pd.concat(tables, ignore_index=True)
