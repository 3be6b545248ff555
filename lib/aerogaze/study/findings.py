"""The saved results: reading them back, and comparing two runs."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from aerogaze.evaluation import Estimate, pick, select

NOT_RUN = Estimate(np.nan, np.nan, np.nan)
NUMBERS = (*Estimate._fields, "se", "df")
# Of a headline accuracy or AUC. Another processor rounds differently, which sends a network's
# training another way.
TOLERANCE = 0.02


def read_results(path: Path) -> pd.DataFrame:
    """One results file. Every column is text, apart from the estimates."""
    types: defaultdict[str, type] = defaultdict(lambda: str, dict.fromkeys(NUMBERS, float))
    return pd.read_csv(path, dtype=types)


class Results:
    """Every chapter's and appendix's saved results.

    Parameters
    ----------
    folder
        Such as ``reports/results``.
    """

    def __init__(self, folder: Path) -> None:
        self.tables = {path.stem: read_results(path) for path in sorted(folder.glob("[0A]*.csv"))}
        if not self.tables:
            raise FileNotFoundError(
                f"There are no results in {folder}. Run `make reproduce` first."
            )

    def rows(self, notebook: str) -> pd.DataFrame:
        """The results of the notebook with this name or number; none if it has not run."""
        names = [name for name in self.tables if notebook in (name, name.partition("_")[0])]
        if len(names) > 1:
            raise ValueError(f"{' and '.join(names)} share a number. Give the whole name.")
        return self.tables[names[0]] if names else pd.DataFrame(columns=NUMBERS)

    def get(self, notebook: str, **wanted: object) -> Estimate:
        """The one row with these values, or NOT_RUN if this run has none."""
        found = select(self.rows(notebook), **wanted)
        return pick(found, **wanted) if len(found) else NOT_RUN


def compare_runs(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """A few lines on whether a run reproduced the findings that it replaced.

    Both tables are results of the findings page, whose rows are named in `finding`. A row is a
    headline number unless it has a `verdict`.
    """
    both = before.merge(after, "outer", on="finding", suffixes=("_before", ""))
    is_claim = both["verdict_before"].notna() | both["verdict"].notna()
    headlines = both[~is_claim].set_index("finding")
    claims = both[is_claim].fillna({"verdict_before": "absent", "verdict": "absent"})
    moved = (headlines["value"] - headlines["value_before"]).abs()
    unmatched = headlines["value"].isna() != headlines["value_before"].isna()
    changed = claims[claims["verdict"] != claims["verdict_before"]]

    lines = [f"Only one of the runs has the headline: {name}" for name in moved.index[unmatched]]
    if moved.max() == 0:
        lines.append("No headline moved.")
    elif moved.max() > 0:
        largest = str(moved.idxmax())
        old, new = headlines["value_before"][largest], headlines["value"][largest]
        side = "within" if moved.max() <= TOLERANCE else "beyond"
        lines.append(
            f"The largest change in a headline is {moved.max():.3f}, {side} the tolerance of "
            f"{TOLERANCE}: {largest} went from {old:.3f} to {new:.3f}."
        )
    for name, was, now in changed[["finding", "verdict_before", "verdict"]].to_numpy():
        lines.append(f'{name}: was "{was}", is "{now}".')
    if changed.empty:
        lines.append(f"All {len(claims)} verdicts are the same.")
    differs = moved.max() > TOLERANCE or unmatched.any() or not changed.empty
    outcome = "differ from" if differs else "reproduce"
    return [f"The findings {outcome} those that they replaced.", *(f"  {line}" for line in lines)]
