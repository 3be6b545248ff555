"""The tables that measuring a study gives."""

from dataclasses import dataclass, field

import pandas as pd

from aerogaze.recordings import Screen
from aerogaze.study.own.settings import Study


@dataclass
class Measured:
    """A study's tables. Those with a row for each event, window or dwell name its `recording`.

    `quality` is indexed by recording. Times are seconds from a recording's first sample, and
    positions degrees. `failures`, `excluded` and `notes` say what went wrong, and with what.
    `accounting` counts the `rows` of each file and sheet (`source`) by their `fate`.
    """

    study: Study
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    windows: pd.DataFrame = field(default_factory=pd.DataFrame)
    dwells: pd.DataFrame = field(default_factory=pd.DataFrame)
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

    def by_individual(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with one `person` for all the names of one individual."""
        return table.assign(person=table["person"].map(self.individuals))
