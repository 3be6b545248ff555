"""Real lapses of attention: 40 people viewed photographs, and said whether their minds wandered.

The source publishes summaries of the last 5, 10, 15, 20 and 25 s before each question, and no raw
samples. data/README.md has its credit and licence.
"""

import numpy as np
import pandas as pd

from aerogaze.datasets.download import Source, fetch_all

SPAN_S = 25
_PATH = "Analysis/Summary/FreeViewing/Data/FreeViewing_Summary_{}sec.csv"
_SHA256 = {
    5: "82db27c208ff2900b3182cad6699651c18064829df875c73cb194cda5412df0e",
    10: "1a5368d288590a11f969e2c57509b1ce6aa2f079b8e3797b09a948db152c3f9c",
    15: "1d6bb20ae04945f428e2c3d4f613ee2eae793c9ca1cfc40826ca2dfb231604dc",
    20: "195fed64936f0d2a2f3200d3aa6f9059234a7bf6172a5f9200c914269117a233",
    25: "dc9e40477a5d88855fbacaf7fc52e838deee6f99e2b7862a6607a0c370c640b5",
}
SOURCE = Source(
    "shiroyang/Mind-Wandering-Exp",
    "253504425d937d1e6b670a8dd3c38a93b2a41c26",
    {_PATH.format(seconds): digest for seconds, digest in _SHA256.items()},
)
# Spatial and recurrence measures of the whole 25 s, under the source's names.
TIME_INDEPENDENT = (
    *("NumFix_Sim", "AvgFixDisp_Sim", "AvgFixDur_Sim", "CoveredArea", "det", "revdet", "meanline"),
    *("maxline", "ent", "relent", "lam", "tt", "corm", "num_rec", "weighted_num_rec"),
    "num_rec_ratio",
)


def load_mind_wandering() -> tuple[np.ndarray, pd.DataFrame, tuple[str, ...]]:
    """Load the 960 real probes of mind wandering, downloading them once.

    Returns
    -------
    values : numpy.ndarray
        Shaped [probe, 5 s window, feature], with the time-independent features last.
    index : pandas.DataFrame
        Each probe's ``person``; its ``label``, true if their mind had wandered; and its ``trial``,
        from 1.
    features : tuple of str
        The names. The three are the fields of a `gaze.Sequences`.
    """
    return probes_from(list(map(pd.read_csv, fetch_all(SOURCE))))


def load_eye_measures() -> pd.DataFrame:
    """Load six real measures of the 25 s before each probe of mind wandering.

    Returns
    -------
    pandas.DataFrame
        A row for each probe, with its ``person``, ``trial``, and whether they had ``lapsed``.
    """
    whole = pd.read_csv(fetch_all(SOURCE)[-1])
    measures = {
        "person": pd.factorize(whole["Participant"])[0],
        "trial": _trials(whole),
        "lapsed": whole["MW"],
        "fixation_count": whole["NumFix"],
        "fixation_mean": whole["AvgFixDur"].replace(0, np.nan) / 1000,  # 0 stands for none
        "gap_count": whole["NumBlink"],
        "closed_or_lost": whole["ClosedEyeDur"] * whole["NumBlink"] / 1000 / SPAN_S,
        "pupil_mean": whole["AvgPupDia"],
        "saccade_length_mean": whole["AvgSacAmp"].replace(0, np.nan),
    }
    return pd.DataFrame(measures)


def _trials(summary: pd.DataFrame) -> pd.Series:
    """The source gives no times. The order of a person's rows is taken to be that of the probes."""
    return summary.groupby("Participant").cumcount() + 1


def probes_from(summaries: list[pd.DataFrame]) -> tuple[np.ndarray, pd.DataFrame, tuple[str, ...]]:
    """Turn summaries of the last 5, 10, ... seconds into separate windows, the earliest first."""

    def stacked(column: str) -> np.ndarray:
        return np.column_stack([summary[column] for summary in summaries]).astype(float)

    def separate(totals: np.ndarray) -> np.ndarray:
        return np.diff(totals, axis=1, prepend=0)[:, ::-1]

    def mean(column: str, weights: np.ndarray) -> np.ndarray:
        own = separate(weights)
        totals = separate(np.nan_to_num(stacked(column)) * weights)
        return totals / np.where(own >= 1, own, np.nan)

    fixations = stacked("NumFix")
    blinks = stacked("NumBlink")
    closed_s = stacked("ClosedEyeDur") * blinks / 1000
    open_s = 5 * np.arange(1, len(summaries) + 1) - closed_s
    related = {
        "fixation_count": separate(fixations),
        "fixation_mean": mean("AvgFixDur", fixations) / 1000,
        "fixation_dispersion": mean("AvgFixDisp", fixations),
        "blink_count": separate(blinks),
        "blink_total": separate(closed_s),
        "saccade_length_mean": mean("AvgSacAmp", np.maximum(fixations - 1, 0)),
        "pupil_mean": mean("AvgPupDia", open_s),
        "off_picture_samples": separate(stacked("OffStimFram")),
    }
    whole = summaries[-1]
    independent = whole[list(TIME_INDEPENDENT)].to_numpy()[:, None].repeat(len(summaries), axis=1)
    values = np.dstack([*related.values(), independent]).astype(np.float32)
    person = [f"P{number + 1:02d}" for number in pd.factorize(whole["Participant"])[0]]
    index = pd.DataFrame({"person": person, "recording": person, "label": whole["MW"] == 1})
    index["trial"] = _trials(whole)
    return values, index, (*related, *TIME_INDEPENDENT)
