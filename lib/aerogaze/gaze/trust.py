"""How good a recording is, in numbers and in words."""

import numpy as np
import pandas as pd

from aerogaze.gaze.blinks import STATUSES
from aerogaze.gaze.clock import sampling_step
from aerogaze.recordings import Recording

# Events a minute: the fewest, the minutes needed to say that there are too few, and the most.
PLAUSIBLE = {"blink": (0.5, 10, 60), "saccade": (6, 1, 360)}
MOST_SHUT, MOST_HELD = 1 / 3, 0.4
MOST_NOISE_DEG = 1.0
PRECISION_OVER_NOISE = 2 * np.sqrt(np.log(2))  # the median step of white noise with an SD of 1


def quality(recording: Recording, samples: pd.DataFrame) -> dict[str, float]:
    """Length, rate, the share of samples with each status, and precision.

    Precision is the median distance between successive tracked samples, in degrees.
    """
    step = sampling_step(samples["time"].to_numpy())
    moves = samples.loc[samples["status"] != "filled", ["x", "y"]].diff()
    shares = samples["status"].value_counts(normalize=True)
    return {
        "minutes": len(samples) * step / 60,
        "rate_hz": 1 / step,
        "lost_as_read": float(recording.samples[["x", "y"]].isna().any(axis=1).mean()),
        **{status: float(shares[status]) for status in STATUSES},
        "precision_deg": float(pd.Series(np.hypot(moves["x"], moves["y"])).dropna().median()),
    }


def doubts(recording: Recording, samples: pd.DataFrame, events: pd.DataFrame) -> list[str]:
    """A sentence for each reason not to trust a recording's events. A good one has none."""
    found, said = quality(recording, samples), []
    minutes = found["minutes"] * (1 - found["lost"])
    for kind, (fewest, needed, most) in PLAUSIBLE.items():
        count = int((events["kind"] == kind).sum())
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
    moves = recording.samples[["x", "y"]].diff().dropna()
    if (held := (moves == 0).all(axis=1).mean()) > MOST_HELD:
        said.append(
            f"Its samples are held: {held:.0%} repeat the position before. The tracker is slower "
            "than its log, or the export holds fixations, so saccades are only roughly timed."
        )
    if (noise := found["precision_deg"] / PRECISION_OVER_NOISE) > MOST_NOISE_DEG:
        said.append(
            f"Its noise is about {noise:.1f}°. Past {MOST_NOISE_DEG:.0f}°, small saccades are "
            "missed and fixations run together."
        )
    sizes = recording.samples.get("pupil", pd.Series(dtype=float)) > 0
    if sizes.mean() > 0.5 and samples["pupil"].notna().mean() < sizes.mean() / 2 * (
        1 - found["lost"]
    ):
        said.append("Most of its pupil sizes are impossible and were left out. Check their unit.")
    return said
