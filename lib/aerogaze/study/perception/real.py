"""A score for real dwells, where nobody knows the true state of mind."""

from collections.abc import Sequence

import pandas as pd

from aerogaze.study.perception.recogniser import Method, fit_perception


def held_out_likelihoods(
    dwells: pd.DataFrame, tested: Sequence, method: Method, seed: int
) -> pd.Series:
    """Each tested person's log-likelihood per dwell, under a model of the others."""
    test = dwells["person"].isin(tested)
    recogniser = fit_perception(dwells[~test], method, seed)
    return recogniser.score(dwells[test]).groupby(dwells["person"]).mean()
