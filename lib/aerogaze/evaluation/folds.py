"""Cross-validation: shuffled, blocked in time, or leave-participants-out."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import KFold

PROTOCOLS = ("shuffled", "blocked", "by_person")
STOPPING_SHARE = 0.2
FEWEST_TO_TRAIN = 5


class Fold(NamedTuple):
    """One split of cross-validation.

    Attributes
    ----------
    train : numpy.ndarray
        The numbers of the rows to learn from.
    validation : numpy.ndarray
        The numbers of the rows that are held out of the training side, to stop or tune a model.
    test : numpy.ndarray
        The numbers of the rows to score.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def without_validation(self) -> "Fold":
        """The same test rows, with the validation rows given to training."""
        return Fold(np.union1d(self.train, self.validation), self.validation[:0], self.test)


def person_folds(people: ArrayLike, n_folds: int, seed: int) -> list[np.ndarray]:
    """Leave-participants-out cross-validation, in which everybody is tested once.

    Parameters
    ----------
    people
        The person of each row.
    n_folds
        With fewer people than this, each is a fold.
    seed
        Of the assignment of people to folds.

    Returns
    -------
    list of numpy.ndarray
        For each fold, a mask of the rows that are tested. The others are for training.

    Examples
    --------
    >>> [test.tolist() for test in person_folds(["Ann", "Ann", "Bo"], n_folds=2, seed=1)]
    [[True, True, False], [False, False, True]]
    """
    person, names = pd.factorize(pd.Series(np.asarray(people)), sort=True)
    if min(n_folds, len(names)) < 2:
        raise ValueError(f"Cannot hold out {len(names)} people in {n_folds} folds.")
    splits = KFold(min(n_folds, len(names)), shuffle=True, random_state=seed).split(names)
    return [np.isin(person, tested) for _, tested in splits]


def make_folds(index: pd.DataFrame, protocol: str, n_folds: int, seed: int) -> list[Fold]:
    """Split sequences for cross-validation. Labels play no part.

    Parameters
    ----------
    index
        A row for each sequence, with ``person`` and ``recording``, and ``start`` and ``end`` in
        seconds.
    protocol
        "shuffled", as in Jin et al. (2023); "blocked", in stretches of time with no sample on both
        sides; or "by_person", which leaves participants out.
    n_folds
        With "by_person", at most one for each person.
    seed
        Of the split.

    Returns
    -------
    list of Fold
        The row numbers of ``train``, ``validation`` and ``test``. Shuffled folds have no validation
        rows.
    """
    if protocol == "shuffled":
        splits = KFold(n_folds, shuffle=True, random_state=seed).split(index)
        return [Fold(train, np.array([], int), test) for train, test in splits]
    if protocol == "blocked":
        return [_blocked_fold(index, fold, n_folds) for fold in range(n_folds)]
    if protocol == "by_person":
        rng = np.random.default_rng(seed)
        tests = person_folds(index["person"], n_folds, seed)
        return [_people_fold(index["person"], test, rng) for test in tests]
    raise ValueError(f"Unknown protocol {protocol!r}: choose from {', '.join(PROTOCOLS)}.")


def final_fold(index: pd.DataFrame, seed: int) -> Fold:
    """For a model that is to be kept: nobody is tested, and a fifth of the people stop it."""
    if index["person"].nunique() > 1:
        nobody = np.zeros(len(index), bool)
        return _people_fold(index["person"], nobody, np.random.default_rng(seed))
    train, stopping, rest = _blocked_fold(index, 0, 10)
    return Fold(train, np.union1d(stopping, rest), rest[:0])


def _people_fold(people: pd.Series, test: np.ndarray, rng: np.random.Generator) -> Fold:
    known = np.unique(people[~test])
    stopping = rng.choice(known, max(1, round(STOPPING_SHARE * len(known))), replace=False)
    validation = people.isin(stopping)
    train = ~test & ~validation
    return Fold(np.flatnonzero(train), np.flatnonzero(validation), np.flatnonzero(test))


def _blocked_fold(index: pd.DataFrame, fold: int, n_folds: int) -> Fold:
    """Test one stretch of every recording, and stop on part of the stretch after it."""
    order = index.groupby("recording")["start"]
    position = ((order.rank(method="first") - 0.5) / order.transform("size")).to_numpy()
    since_test_start = (position - fold / n_folds) % 1
    test = since_test_start < 1 / n_folds
    stopping = since_test_start < (1 + STOPPING_SHARE * (n_folds - 1)) / n_folds
    validation = stopping & ~overlaps(index, test)
    train = ~overlaps(index, test | validation)
    return Fold(np.flatnonzero(train), np.flatnonzero(validation), np.flatnonzero(test))


def overlaps(index: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
    """Find the sequences that share some time with chosen ones.

    Parameters
    ----------
    index
        With ``recording``, and ``start`` and ``end`` in seconds.
    chosen
        A mask of the rows.

    Returns
    -------
    numpy.ndarray
        A mask, which includes the chosen rows.
    """
    start = index["start"].to_numpy()
    end = index["end"].to_numpy()
    shared = np.zeros(len(index), bool)
    for rows in index.groupby("recording").indices.values():
        others = rows[chosen[rows]]
        begun = np.searchsorted(np.sort(start[others]), end[rows], "left")
        over = np.searchsorted(np.sort(end[others]), start[rows], "right")
        shared[rows] = begun > over
    return shared


def can_train(index: pd.DataFrame, protocol: str, n_folds: int, seed: int) -> bool:
    """Whether every fold has FEWEST_TO_TRAIN rows of each `label` to learn from."""
    if len(index) < n_folds or (protocol == "by_person" and index["person"].nunique() < 2):
        return False
    for fold in make_folds(index, protocol, n_folds, seed):
        labels = index["label"].iloc[fold.train]
        if min(labels.sum(), (~labels).sum()) < FEWEST_TO_TRAIN:
            return False
    return True


def fit_fold(classifier: Any, x: np.ndarray, y: np.ndarray, fold: Fold, watch: bool = False) -> Any:
    """A fitted copy. With `watch`, the test rows get a learning curve, and steer nothing."""
    extra = {}
    if fold.validation.size:
        extra["validation"] = x[fold.validation], y[fold.validation]
    elif watch:
        extra["watch"] = x[fold.test], y[fold.test]
    return clone(classifier, safe=False).fit(x[fold.train], y[fold.train], **extra)


def predict_fold(
    classifier: Any, x: np.ndarray, y: np.ndarray, fold: Fold, watch: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The test rows' balanced `score` and true-rate `probability`, and any learning curves."""
    fitted = fit_fold(classifier, x, y, fold, watch)
    score = fitted.balanced_proba(x[fold.test])
    predicted = pd.DataFrame({"score": score, "probability": fitted.at_true_rate(score)}, fold.test)
    return predicted, getattr(fitted.estimator_, "history_", pd.DataFrame())
