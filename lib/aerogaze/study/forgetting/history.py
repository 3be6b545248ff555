"""A control: what does gaze add to time on task and a person's earlier outcomes?"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aerogaze.classifiers import Classifier
from aerogaze.evaluation import Fold, make_folds
from aerogaze.evaluation.folds import fit_fold
from aerogaze.evaluation.intervals import t_interval, with_seeds
from aerogaze.gaze import Sequences
from aerogaze.study.forgetting.comparison import with_seed
from aerogaze.study.run import Run

HALF_LIVES = (1, 4, 16, np.inf)  # in outcomes
INNER_FOLDS = 4
FEWEST_PEOPLE = 4  # to test, to combine, to tune and to train


def gaze_beyond_history(
    run: Run, data: Sequences, model: Classifier, delay: float, time: str = "end"
) -> pd.DataFrame:
    """Predict new people's outcomes from time on task and earlier outcomes, with and without gaze.

    Each prediction is a logistic regression. Gaze enters it as the score of `model`, by stacking:
    the training people's scores come from a cross-validation among themselves. One regression on
    everything would let hundreds of gaze features swamp the few others.

    Parameters
    ----------
    run
        Gives the number of folds, and the seed of the folds and the model.
    data
        Its index needs ``person``, ``recording``, ``label`` and the column `time`.
    model
        The classifier of gaze.
    delay
        How long after a row's time its label is known, in the units of `time`. Whatever the
        delay, a row never sees its own label.
    time
        The column that says when each prediction is made: seconds, or a trial number.

    Returns
    -------
    pandas.DataFrame
        Held-out predictions, as `seed_table` takes them, of the models "time_on_task", "history",
        "time_and_history", "gaze", "time_and_gaze" and "time_history_and_gaze". What gaze adds is
        the paired difference between the last and "time_and_history".
    """
    if missing := {"person", "recording", "label", time} - set(data.index):
        raise ValueError(f"The sequences' index lacks the columns {sorted(missing)}.")
    people = data.index["person"].nunique()
    n_folds = min(run.profile.folds, people)
    if people - np.ceil(people / n_folds) < FEWEST_PEOPLE - 1:
        raise ValueError(f"Each fold needs {FEWEST_PEOPLE - 1} people to learn from.")
    index = data.index.reset_index(drop=True)
    folds = make_folds(index, "by_person", n_folds, run.seed)
    folds = [fold.without_validation() for fold in folds]
    jobs = [(with_seed(model, run.seed), data.values, index, fold, run.seed) for fold in folds]
    gaze_scores = run.map(_gaze_scores, jobs, "Folds")

    on_task = _time_on_task(index, time)
    history = outcome_history(index, delay, time).to_numpy()
    found = []
    for number, (fold, gaze) in enumerate(zip(folds, gaze_scores, strict=True)):
        # With the mean so far, the regression can set a score against the person's usual one.
        in_order = pd.Series(gaze).loc[on_task["elapsed"].sort_values().index]
        usual = in_order.groupby(index["recording"]).expanding().mean().droplevel(0).sort_index()
        predictors: dict[str, list] = {
            "time_on_task": [on_task],
            "history": [history],
            "time_and_history": [on_task, history],
            "gaze": [gaze],
            "time_and_gaze": [on_task, gaze, usual],
            "time_history_and_gaze": [on_task, history, gaze, usual],
        }
        for name, columns in predictors.items():
            predicted = _regression(np.column_stack(columns), index, fold)
            found.append(predicted.assign(model=name, fold=number))
    return pd.concat(found).assign(protocol="by_person", seed=run.seed)


def gaze_odds_ratio(predictions: pd.DataFrame, delay: float, time: str = "end") -> pd.DataFrame:
    """Estimate the odds ratio for one SD of the held-out gaze score, given time and history.

    It comes from a logistic regression, with standard errors clustered by person.

    Parameters
    ----------
    predictions
        From `gaze_beyond_history`, for one seed or several.
    delay
        How long after a row's time its label is known.
    time
        The column that says when each prediction is made.

    Returns
    -------
    pandas.DataFrame
        The ``metric`` "odds_ratio" with its 95% interval, for each ``seed`` and for "all", whose
        interval includes the variance between seeds. The rows of "log_odds_ratio" also have the
        standard error ``se`` and degrees of freedom ``df``.
    """
    designs = {}
    for seed, own in predictions[predictions["model"] == "gaze"].groupby("seed"):
        own = own.reset_index(drop=True)
        odds = logit(own["score"])
        design = _time_on_task(own, time).join(outcome_history(own, delay, time))
        design = design.assign(constant=1, gaze=odds / odds.std())
        designs[str(seed)] = design.join(own[["label", "person"]])
    fits = {seed: _gaze_coefficient(design) for seed, design in designs.items()}
    value, error, df = _gaze_coefficient(pd.concat(designs.values()))
    fits["all"] = value, *with_seeds(error**2, df, [fit[0] for fit in fits.values()])
    rows = []
    for seed, (value, error, df) in fits.items():
        estimate = t_interval(value, error, df)
        rows.append((seed, "odds_ratio", *np.exp(estimate), np.nan, np.nan))
        rows.append((seed, "log_odds_ratio", *estimate, error, df))
    return pd.DataFrame(rows, columns=["seed", "metric", "value", "low", "high", "se", "df"])


def _gaze_coefficient(design: pd.DataFrame) -> tuple[float, float, float]:
    """With its cluster-robust standard error, and its degrees of freedom."""
    from statsmodels.genmod.api import GLM, families  # slow to import, and no worker needs it

    person, people = pd.factorize(design["person"])
    predictors = design.drop(columns=["label", "person"])
    regression = GLM(design["label"].astype(float), predictors, families.Binomial())
    fitted = regression.fit(cov_type="cluster", cov_kwds={"groups": person})
    return fitted.params["gaze"], fitted.bse["gaze"], len(people) - 1


def _time_on_task(index: pd.DataFrame, time: str) -> pd.DataFrame:
    """With its square, since lapses may be commonest early and late."""
    elapsed = index[time] - index.groupby("recording")[time].transform("min")
    return pd.DataFrame({"elapsed": elapsed, "squared": elapsed**2})


def outcome_history(index: pd.DataFrame, delay: float, time: str = "end") -> pd.DataFrame:
    """What is known at each row of the earlier labels of its recording, on a log scale.

    The columns count the positives and the negatives, discounted with each of HALF_LIVES, and give
    the time since the last positive, or since the start if there was none.
    """
    parts = []
    for _, own in index.sort_values(time).groupby("recording"):
        times = own[time].to_numpy(float)
        labels = own["label"].to_numpy(bool)
        earlier = np.searchsorted(times, times, "left")
        n_known = np.minimum(earlier, np.searchsorted(times + delay, times, "right"))
        columns = {}
        for half_life in HALF_LIVES:
            for name, outcomes in {"positives": labels, "negatives": ~labels}.items():
                counts = lfilter([1], [1, -(0.5 ** (1 / half_life))], np.append(0.0, outcomes))
                columns[f"{name}_{half_life}"] = counts[n_known]
        last_positive = np.maximum.accumulate(np.where(labels, times, times[0]))
        columns["since_positive"] = times - np.append(times[0], last_positive)[n_known]
        parts.append(pd.DataFrame(columns, own.index))
    return pd.concat(parts).loc[index.index].apply(np.log1p)


def _gaze_scores(
    model: Classifier, x: np.ndarray, index: pd.DataFrame, fold: Fold, seed: int
) -> np.ndarray:
    """Each row's standardised log-odds, from models that saw neither its person nor a test one."""
    y = index["label"].to_numpy(bool)
    training = index.iloc[fold.train]
    inner_folds = make_folds(training, "by_person", INNER_FOLDS, seed)
    scores = np.zeros(len(y))
    for inner in inner_folds:
        inner = Fold(*(fold.train[rows] for rows in inner))
        probability = fit_fold(model, x, y, inner).balanced_proba(x)
        odds = logit(probability.clip(1e-6, 1 - 1e-6))
        # Each fold tunes its own model, and so has its own scale.
        scaled = (odds - odds[fold.train].mean()) / (odds[fold.train].std() or 1)
        scores[inner.test] = scaled[inner.test]
        scores[fold.test] += scaled[fold.test] / len(inner_folds)
    return scores


def _regression(x: np.ndarray, index: pd.DataFrame, fold: Fold) -> pd.DataFrame:
    """The test rows, with their `probability`, and their `score` for even classes."""
    y = index["label"].to_numpy(bool)[fold.train]
    fitted = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(
        x[fold.train], y
    )
    odds = fitted.decision_function(x[fold.test])
    return index.iloc[fold.test].assign(
        probability=expit(odds), score=expit(odds - logit(y.mean()))
    )
