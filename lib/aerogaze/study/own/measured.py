"""The tables that measuring a study gives."""

from dataclasses import dataclass, field

import pandas as pd

from aerogaze.recordings import Screen
from aerogaze.study.own.settings import Study


@dataclass
class Measured:
    """The tables of a user's study, from `measure`.

    Times are seconds from a recording's first sample, and positions are degrees.

    Attributes
    ----------
    quality : pandas.DataFrame
        Indexed by recording.
    trials : pandas.DataFrame
        A row for each recording, or each unbroken phase of one, with its ``person``, ``group``,
        ``phase``, ``onset``, ``offset``, ``seconds``, and its onset in the person's session
        (``session_time``).
    events, windows, dwells, fixations : pandas.DataFrame
        Each row names its ``recording``. Dwells and fixations also name their ``trial``.
    accounting : pandas.DataFrame
        The ``rows`` of each file and sheet (``source``), by their ``fate``.
    failures, excluded, notes : dict
        What went wrong, and with what.
    """

    study: Study
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    windows: pd.DataFrame = field(default_factory=pd.DataFrame)
    dwells: pd.DataFrame = field(default_factory=pd.DataFrame)
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)  # by recording
    states: pd.Series | None = None  # of the dwells, as `people_table` last found them
    markers: pd.DataFrame = field(default_factory=pd.DataFrame)
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)
    screens: dict[str, Screen] = field(default_factory=dict)
    unnamed: set[str] = field(default_factory=set)  # recordings whose person nobody stated
    individuals: dict[str, str] = field(default_factory=dict)  # by person: several may be one
    groups: dict[str, str] = field(default_factory=dict)  # by individual
    failures: dict[str, str] = field(default_factory=dict)
    excluded: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    accounting: pd.DataFrame = field(default_factory=pd.DataFrame)
    absent: set[str] = field(default_factory=set)  # people with no recording that is analysed

    def __repr__(self) -> str:
        return f"<Measured {self.study.title!r}: {len(self.quality):,} recordings>"

    def by_individual(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with one `person` for all the names of one individual."""
        return table.assign(person=table["person"].map(self.individuals))

    def with_trials(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with the `person` (as one individual) and the `phase` of each row's `trial`."""
        return table.drop(columns=["person", "phase"], errors="ignore").join(
            self.trials[["person", "phase"]], on="trial"
        )
