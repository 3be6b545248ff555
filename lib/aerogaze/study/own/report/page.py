"""A study's page, its files, and what its sections leave for the methods and the answer."""

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from aerogaze.recordings import InputError
from aerogaze.report import Page
from aerogaze.report.theme import find_fonts
from aerogaze.study.own import Measured, Skip
from aerogaze.study.run import Run

MOST_SHOWN = 16
# A spreadsheet runs a cell that starts so. Some split cells at semicolons, whatever the quoting.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")
WRITTEN = re.compile(
    r"methods\.txt|models/(hsmm|logistic|cnn_lstm)\.(npz|json)|tables/(accounting|applied_\w+|audit"
    r"|classifiers|coefficients|comparisons|dwells|events|features|left_out|limits|markers|notes"
    r"|patterns|people|predictions|probes|quality|rules|states|transitions|trials)\.csv"
)


class Report(Page):
    """The report of one measured study. Making it removes the files of an earlier one.

    What a section finds is kept under a name, so running the section again replaces it.
    """

    def __init__(self, page: Page, run: Run, data: Measured) -> None:
        super().__init__(page.name, page.folder)
        if data.study.models and data.study.models.resolve() == (self.folder / "models").resolve():
            raise InputError("models: each run rewrites that folder. Copy it out.")
        for file in [*self.folder.glob("*"), *self.folder.glob("*/*")]:
            name = file.relative_to(self.folder).as_posix()
            if WRITTEN.fullmatch(name) or name.startswith(f"figures/{self.name}_"):
                file.unlink()
        (self.folder / f"results/{self.name}.csv").unlink(missing_ok=True)
        self.vector_formats = ("pdf", "svg")
        self.run = run
        self.data = data
        self.origin: Any = "simulated" if data.study.simulated else "own"
        self.dataset = "own_simulated" if data.study.simulated else "own"
        self.skipped: dict[str, str] = {}  # why not, by analysis
        self.findings: dict[str, str] = {}  # the sentences that open the report
        self.methods: dict[str, str] = {}
        self.scores: dict[str, pd.DataFrame] = {}  # the rows of tables/classifiers.csv
        self.analysed: dict[tuple[str, str], pd.DataFrame] = {}  # by analysis and what it needs
        names = data.trials[["recording", "person", "group", "phase"]].to_numpy().flat
        areas = [area.name for area in data.study.areas]
        self.lacking = find_fonts({*names, *areas, *data.fixations["area"].unique()})

    def attempt(self, name: str, analysis: Callable, *arguments: Any) -> Any:
        """What an analysis returns, or None if the study cannot support it. The reason is kept."""
        self.skipped.pop(name, None)
        try:
            return analysis(*arguments)
        except Skip as reason:
            self.skipped[name] = str(reason)
            return None

    def show(self, table: pd.DataFrame, caption: str, form: str = ".2f") -> None:
        """Show a table of this study."""
        self.table(table, caption, data=self.origin, form=form)

    def draw(self, figure: Figure, name: str, caption: str) -> None:
        """Show a figure of this study. The caption's first sentence says what is drawn."""
        # Laid out once, and not again for each format.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        self.figure(figure, name, caption, alt=caption.partition(". ")[0], data=self.origin)

    def write(self, **tables: pd.DataFrame | None) -> None:
        """Save these tables in `tables/`, under their names."""
        for name, table in tables.items():
            if table is not None:
                write_csv(table, self.path(f"tables/{name}.csv"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """UTF-8 that Excel recognises, with an apostrophe before any text that would be a formula."""

    def inert(cell: object) -> object:
        return FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell

    safe = table.round(6).rename(columns=inert)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].astype("category").map(inert, na_action="ignore")
    safe.to_csv(path, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
