"""The three protocols: who and what a model may learn from, and what it is tested on."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold

PROTOCOLS = ("shuffled", "blocked", "by_person")
STOPPING_SHARE = 0.2
FEWEST_TO_TRAIN = 5


class Fold(NamedTuple):
    """Row numbers. `validation` is held out of the training side, to decide when to stop."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def without_validation(self) -> "Fold":
        """The same test rows, with the validation rows given to training."""
        return Fold(np.union1d(self.train, self.validation), self.validation[:0], self.test)


def person_folds(people: ArrayLike, n_folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """(training people, test people) for each fold. Everybody is tested once."""
    names = np.unique(np.asarray(people))
    if not 2 <= n_folds <= len(names):
        raise ValueError(f"Cannot hold out {len(names)} people in {n_folds} folds.")
    splits = KFold(n_folds, shuffle=True, random_state=seed).split(names)
    return [(names[train], names[test]) for train, test in splits]


def make_folds(index: pd.DataFrame, protocol: str, n_folds: int, seed: int) -> list[Fold]:
    """Split rows that have a `person`, a `recording`, and a `start` and `end` in seconds.

    Labels play no part, so a held-out person's data cannot move a split.
    """
    if protocol == "shuffled":
        splits = KFold(n_folds, shuffle=True, random_state=seed).split(index)
        return [Fold(train, np.array([], int), test) for train, test in splits]
    if protocol == "blocked":
        return [_blocked_fold(index, fold, n_folds) for fold in range(n_folds)]
    if protocol == "by_person":
        rng, folds = np.random.default_rng(seed), []
        for known, tested in person_folds(index["person"], n_folds, seed):
            folds.append(_people_fold(index, known, tested, rng))
        return folds
    raise ValueError(f"Unknown protocol {protocol!r}: choose from {', '.join(PROTOCOLS)}.")


def final_fold(index: pd.DataFrame, seed: int) -> Fold:
    """For a model that is to be kept: nobody is tested, and a fifth of the people stop it."""
    people = np.unique(index["person"])
    if people.size > 1:
        return _people_fold(index, people, people[:0], np.random.default_rng(seed))
    train, stopping, rest = _blocked_fold(index, 0, 10)
    return Fold(train, np.union1d(stopping, rest), rest[:0])


def _people_fold(
    index: pd.DataFrame, known: np.ndarray, tested: np.ndarray, rng: np.random.Generator
) -> Fold:
    stopping = rng.choice(known, max(1, round(STOPPING_SHARE * len(known))), replace=False)
    sides = (np.setdiff1d(known, stopping), stopping, tested)
    return Fold(*(np.flatnonzero(index["person"].isin(side)) for side in sides))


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
    """Which rows share some time with a row that the mask `chosen` marks, itself included."""
    start, end = index["start"].to_numpy(), index["end"].to_numpy()
    shared = np.zeros(len(index), bool)
    for rows in index.groupby("recording").indices.values():
        others = rows[chosen[rows]]
        begun = np.searchsorted(np.sort(start[others]), end[rows], "left")
        over = np.searchsorted(np.sort(end[others]), start[rows], "right")
        shared[rows] = begun > over
    return shared


def can_train(index: pd.DataFrame, protocol: str, n_folds: int, seed: int) -> bool:
    """Whether every fold has FEWEST_TO_TRAIN rows of each `label` to learn from."""
    trained = (index["label"].iloc[f.train] for f in make_folds(index, protocol, n_folds, seed))
    return all(min(labels.sum(), (~labels).sum()) >= FEWEST_TO_TRAIN for labels in trained)
