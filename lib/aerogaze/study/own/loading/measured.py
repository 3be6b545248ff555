"""The tables that measuring a study gives."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from aerogaze.recordings import Screen
from aerogaze.study.own.loading.study_file import Study

NO_PHASE = "no phase"  # of the time between phases, which is not compared
ONLY_PHASE = "all"  # of a study that has none


@dataclass(frozen=True, repr=False)
class Measured:
    """The tables of a user's study, from `measure`. No analysis changes them.

    Times are seconds from a recording's first sample, and positions are degrees.

    Attributes
    ----------
    study : Study
        What the study file says.
    quality : pandas.DataFrame
        Indexed by recording.
    trials : pandas.DataFrame
        A row for each recording, or each unbroken phase of one, with its ``person``, ``group``,
        ``phase``, ``onset``, ``offset`` and ``seconds``, the share ``lost``, and its onset in the
        person's session (``session_time``), which is NaN if their order is not known.
    events : pandas.DataFrame
        Fixations, saccades and blinks, each with its ``recording``, ``person`` and ``trial``.
    fixations : pandas.DataFrame
        Those of the recordings that have areas, each with its ``area``.
    dwells : pandas.DataFrame
        Runs of those fixations on one area, cut at the edges of trials.
    windows : pandas.DataFrame
        The 44 features of raw samples.
    markers : pandas.DataFrame
        The ``onset`` and ``text`` of each marker in the exports.
    sheets : dict
        By kind of sheet, its rows on their recordings' clocks.
    covariates : pandas.DataFrame
        The other columns of the sheet of people, by recording.
    shown : pandas.DataFrame
        By trial, whether each area of the sheet of areas exists in it.
    screens : dict
        Each recording's geometry, where it is known.
    groups : dict
        Each person's group.
    unnamed : frozenset
        The recordings whose person nobody stated.
    absent : dict
        Why each of these people has no recording that is analysed.
    accounting : pandas.DataFrame
        The ``rows`` of each file and sheet (``source``), by their ``fate``.
    failures : dict
        Why each file or recording could not be analysed.
    excluded : dict
        Why each recording was excluded.
    notes : dict
        What was assumed or found wrong, by file, sheet or recording.
    """

    study: Study
    quality: pd.DataFrame
    trials: pd.DataFrame
    events: pd.DataFrame
    fixations: pd.DataFrame
    dwells: pd.DataFrame
    windows: pd.DataFrame
    markers: pd.DataFrame
    sheets: Mapping[str, pd.DataFrame]
    covariates: pd.DataFrame
    shown: pd.DataFrame
    screens: Mapping[str, Screen]
    groups: Mapping[str, str]
    unnamed: frozenset[str]
    absent: Mapping[str, str]
    accounting: pd.DataFrame
    failures: Mapping[str, str]
    excluded: Mapping[str, str]
    notes: Mapping[str, list[str]]

    def __repr__(self) -> str:
        return f"<Measured {self.study.title!r}: {len(self.quality):,} recordings>"


def in_a_phase(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that are compared."""
    return table[table["phase"] != NO_PHASE]
