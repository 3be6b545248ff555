"""How good a recording is, in numbers and in words."""

import numpy as np
import pandas as pd

from aerogaze.gaze.blinks import FILLED, STATUSES, status_codes
from aerogaze.gaze.clock import sampling_interval
from aerogaze.gaze.events import KINDS
from aerogaze.recordings import Recording

# Events a minute: the fewest, the minutes needed to say that there are too few, and the most.
PLAUSIBLE = {"blink": (0.5, 10, 60), "saccade": (6, 1, 360)}
MOST_SHUT, MOST_HELD = 1 / 3, 0.4
MOST_NOISE_DEG = 1.0
PRECISION_OVER_NOISE = 2 * np.sqrt(np.log(2))  # the median step of white noise with an SD of 1


def quality(recording: Recording, samples: pd.DataFrame) -> dict[str, float]:
    """Measure a recording's data quality.

    Parameters
    ----------
    recording
        As it was read.
    samples
        From `clean`.

    Returns
    -------
    dict
        ``minutes``, ``rate_hz``, the share ``lost_as_read``, the share of samples with each status,
        and ``precision_deg``, the median distance between successive tracked samples.
    """
    interval = sampling_interval(samples["time"].to_numpy())
    status = status_codes(samples)
    moves = np.hypot(*np.diff(_positions(samples).compress(status != FILLED, axis=1)))
    moves = moves[~np.isnan(moves)]
    shares = np.bincount(status, minlength=len(STATUSES)) / status.size
    return {
        "minutes": len(samples) * interval / 60,
        "rate_hz": 1 / interval,
        "lost_as_read": float(np.isnan(_positions(recording.samples)).any(axis=0).mean()),
        **dict(zip(STATUSES, shares.tolist(), strict=True)),
        "precision_deg": float(np.median(moves)) if moves.size else np.nan,
    }


def _positions(samples: pd.DataFrame) -> np.ndarray:
    return np.array([samples[axis].to_numpy(float) for axis in "xy"])


def doubts(recording: Recording, samples: pd.DataFrame, events: pd.DataFrame) -> list[str]:
    """List the data-quality warnings of a recording.

    Parameters
    ----------
    recording
        As it was read.
    samples
        From `clean`.
    events
        From `detect_events`.

    Returns
    -------
    list of str
        A sentence for each reason not to trust its events. A good recording has none.
    """
    return assess(recording, samples, events)[1]


def assess(
    recording: Recording, samples: pd.DataFrame, events: pd.DataFrame
) -> tuple[dict[str, float], list[str]]:
    """`quality` with the numbers of `fixations`, `saccades` and `blinks`, and its warnings."""
    kinds = events["kind"].tolist()
    said = []
    found = quality(recording, samples) | {f"{kind}s": kinds.count(kind) for kind in KINDS}
    minutes = found["minutes"] * (1 - found["lost"])
    for kind, (fewest, needed, most) in PLAUSIBLE.items():
        count = found[f"{kind}s"]
        # A short recording may pass the limit by chance.
        if count > most * minutes + 2 * np.sqrt(most * minutes):
            said.append(
                f"It has {count / minutes:.0f} {kind}s a minute, and over {most} is implausible. "
                "Faults of tracking are probably among them."
            )
        elif minutes >= needed and count < fewest * minutes:
            said.append(
                f"It has {count} {kind}s in {minutes:.0f} minutes, which is implausibly few. "
                "The export may be filtered, or its units or geometry wrong."
            )
    if (
        recording.blinks
        and minutes >= 0.5
        and (shut := found["blink"] / (1 - found["lost"])) > MOST_SHUT
    ):
        said.append(
            f"Its eyes seem shut for {shut:.0%} of the time. Unless the person dozed, the tracker "
            "has marked its losses as blinks."
        )
    moves = np.abs(np.diff(_positions(recording.samples))).sum(axis=0)
    if (held := (moves == 0).sum() / max(1, (moves >= 0).sum())) > MOST_HELD:
        said.append(
            f"Its samples are held: {held:.0%} repeat the position before. The tracker is slower "
            "than its log, or the export holds fixations, so saccades are only roughly timed."
        )
    if (noise := found["precision_deg"] / PRECISION_OVER_NOISE) > MOST_NOISE_DEG:
        said.append(
            f"Its noise is about {noise:.1f}°. Past {MOST_NOISE_DEG:.0f}°, small saccades are "
            "missed and fixations run together."
        )
    raw = recording.samples
    given = (raw["pupil"].to_numpy() > 0).mean() if "pupil" in raw else 0
    kept = np.isfinite(samples["pupil"].to_numpy()).mean()
    if given > 0.5 and kept < given / 2 * (1 - found["lost"]):
        said.append("Most of its pupil sizes are impossible and were left out. Check their unit.")
    return found, said
