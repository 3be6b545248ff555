"""Telling a trial's phase or group from its gaze, in people held out."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from aerogaze.classifiers.classifier import penalty
from aerogaze.evaluation import Estimate
from aerogaze.evaluation.groups import FEWEST_IN_A_GROUP
from aerogaze.evaluation.intervals import SHARE, resampled_counts, standard_error, t_interval
from aerogaze.study.own.analysing.confounds import explains, recording_differences
from aerogaze.study.own.analysing.design import lengths_differ
from aerogaze.study.own.analysing.requirements import Skip, require_people
from aerogaze.study.own.analysing.windows import features, tile
from aerogaze.study.own.loading.measured import Measured, in_a_phase
from aerogaze.study.own.loading.study_file import TARGETS
from aerogaze.study.run import Run

PENALTY = 0.1  # scikit-learn's C. It is fixed, since a few people are too few to tune it on


def classify(run: Run, data: Measured, target: str) -> pd.DataFrame:
    """Predict the phase or the group of new people's trials, by logistic regression.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    data
        A measured study. If it sets a `window`, its trials are cut into windows of that length.
    target
        "phase" or "group". Features that a difference in its recording can explain are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each trial, with its `person`, true `label` and held-out `predicted` class.
    """
    cases, x = _cases(data, target)
    n_folds = min(run.profile.folds, cases.groupby("label")["person"].nunique().min())
    folds = StratifiedGroupKFold(n_folds, shuffle=True, random_state=run.seed)
    y = cases["label"].to_numpy()
    predicted = cross_val_predict(_model(), x.to_numpy(), y, groups=cases["person"], cv=folds)
    return cases.assign(predicted=predicted)


def coefficients(data: Measured, target: str) -> pd.DataFrame:
    """Fit the model of `classify` to everybody, to see what it rests on.

    Parameters
    ----------
    data
        A measured study.
    target
        "phase" or "group".

    Returns
    -------
    pandas.DataFrame
        Each `feature`'s `coefficient`: what one SD of it adds to the log odds of the class `label`.
    """
    cases, x = _cases(data, target)
    model = _model().fit(x.to_numpy(), cases["label"].to_numpy())[-1]
    labels = pd.Index(model.classes_[-len(model.coef_) :], name="label")  # of two, the second
    table = pd.DataFrame(model.coef_, labels, x.columns.rename("feature"))
    return table.melt(value_name="coefficient", ignore_index=False).reset_index()


def _model() -> Pipeline:
    return make_pipeline(
        SimpleImputer(keep_empty_features=True),
        StandardScaler(),
        LogisticRegression(**penalty(PENALTY), class_weight="balanced", max_iter=2000),
    )


def _cases(data: Measured, target: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials or windows, each with its `label`, and their features."""
    if target not in TARGETS:
        raise ValueError(f"Choose a target from {TARGETS}, not {target!r}.")
    trials = in_a_phase(data.trials)
    trials = trials[trials[target] != ""]
    if trials[target].nunique() < 2:
        raise Skip(f"the study has fewer than two {target}s")
    length = data.study.choices.window or trials["seconds"].max()
    windows = tile(trials.reset_index(), length, length)
    x = features(data, windows)
    if lengths_differ(windows.assign(seconds=windows["offset"] - windows["onset"])):
        x = x.drop(columns=x.filter(regex="^fixation_spread"))  # it grows with the length
    differing = recording_differences(data)
    for cause in differing.loc[differing["factor"] == target, "cause"].unique():
        x = x.loc[:, ~explains(cause, x.columns.to_series())]
        if x.columns.empty:
            raise Skip(f"the {target}s differ in {cause}, which can explain every feature")

    cases = windows.loc[x.index, ["person", "recording", "trial", "onset", "offset"]]
    cases["label"] = windows[target]
    cases = cases[cases.groupby("label")["person"].transform("nunique") >= FEWEST_IN_A_GROUP]
    if cases["label"].nunique() < 2:
        raise Skip(f"no two {target}s have {FEWEST_IN_A_GROUP} people with fixations")
    require_people(data, cases, "fixations")
    return cases, x.loc[cases.index]


def balanced_accuracy(predictions: pd.DataFrame, seed: int = 0) -> Estimate:
    """The mean of the classes' recalls.

    Parameters
    ----------
    predictions
        From `classify`.
    seed
        Of the participant-level bootstrap.

    Returns
    -------
    Estimate
        With its 95% interval. Chance is one over the number of classes.
    """
    right = predictions["label"] == predictions["predicted"]
    cells = right.groupby([predictions["person"], predictions["label"]])
    hits = cells.sum().unstack(fill_value=0)
    totals = cells.size().unstack(fill_value=0)
    drawn = resampled_counts(len(hits), seed)
    with np.errstate(invalid="ignore"):  # a resample may lack a class
        recalls = (drawn @ hits.to_numpy()) / (drawn @ totals.to_numpy())
    accuracy = recalls.mean(axis=1)
    error, df = standard_error(accuracy[1:], len(hits))
    if accuracy[0] in (0, 1):  # no resample differs, so this is the exact interval for the people
        exact = binomtest(int(accuracy[0]) * len(hits), len(hits)).proportion_ci()
        return Estimate(accuracy[0], *exact)
    # The bootstrap holds the models fixed, but each person also trains those that score the others.
    # Where there is nothing to find, that about doubles the variance.
    return t_interval(accuracy[0], np.sqrt(2) * error, df, SHARE)
