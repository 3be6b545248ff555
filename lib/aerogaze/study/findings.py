"""The saved results, read back as verdicts and headlines."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from aerogaze.evaluation import Estimate, pick, select
from aerogaze.report import compare, number, points, span

NOT_RUN = Estimate(np.nan, np.nan, np.nan)
OVER_SEEDS = {"metric": "accuracy_over_seeds", "seed": "all"}
TEXT_BUT_ESTIMATES: defaultdict[str, type] = defaultdict(
    lambda: str, dict.fromkeys(Estimate._fields, float)
)


class Results:
    """Every numbered notebook's results in one folder."""

    def __init__(self, folder: Path) -> None:
        self.tables = {
            path.name[:2]: pd.read_csv(path, dtype=TEXT_BUT_ESTIMATES.copy())
            for path in sorted(folder.glob("0*.csv"))
        }
        if not self.tables:
            raise FileNotFoundError(
                f"There are no results in {folder}. Run `make reproduce` first."
            )

    def rows(self, notebook: str, **wanted: object) -> pd.DataFrame:
        """The rows with these values. Paired differences count only if `against` is given."""
        return select(self.tables.get(notebook, pd.DataFrame(columns=Estimate._fields)), **wanted)

    def get(self, notebook: str, **wanted: object) -> Estimate:
        """The one row with these values, or NOT_RUN if this run has none."""
        found = self.rows(notebook, **wanted)
        return pick(found, **wanted) if len(found) else NOT_RUN

    def over_seeds(self, notebook: str, **wanted: object) -> tuple[Estimate, list[float]]:
        """The estimate whose `seed` is "all", and the value of each single seed."""
        rows = self.rows(notebook, **wanted)
        each = rows["value"][rows["seed"] != "all"].tolist() if len(rows) else []
        return self.get(notebook, seed="all", **wanted), each


class Evidence(NamedTuple):
    """An estimate that a claim says should exceed `over`, with its value in each of some `seeds`,
    and the same quantity in a `control` where it should not."""

    estimate: Estimate
    seeds: Sequence[float] = ()
    control: Estimate | None = None
    over: float = 0
    form: str = "points"

    def verdict(self) -> str:
        """The rule that the findings page states."""
        if np.isnan(self.estimate.value):
            return "not run"
        bar = self.over if self.control is None else np.fmax(self.over, self.control.value)
        once = "" if len(self.seeds) > 1 else " in one sample"
        if self.estimate.low > bar and all(value > self.over for value in self.seeds):
            return f"**Supported**{once}"
        if self.estimate.high < self.over and all(value < self.over for value in self.seeds):
            return f"**Contradicted**{once}"
        return "**Not shown**"

    def __str__(self) -> str:
        if np.isnan(self.estimate.value):
            return "not run"
        control = "" if self.control is None else f"; control {shown(self.control, self.form)}"
        return f"{self.verdict()}<br>{shown(self.estimate, self.form)}{control}"


def shown(estimate: Estimate, form: str = ".1%") -> str:
    """An estimate with its interval in brackets. The form "points" is for differences of shares."""
    if np.isnan(estimate.value):
        return "not run"
    return points(estimate, brief=True) if form == "points" else span(estimate, form, brief=True)


def link(notebook: str, heading: str, text: str = "") -> str:
    """A Markdown link to a section of a numbered notebook."""
    return f"[{text or notebook[:2]}]({notebook}.ipynb#{heading.replace(' ', '-')})"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown, so that cells can hold links and emphasis."""
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def three_findings(results: Results) -> str:
    """What the study found, as a Markdown list whose words follow from the results."""

    def radar(model: str, against: str = "") -> Estimate:
        return results.get("04", model=model, against=against, **OVER_SEEDS)

    def percent(estimate: Estimate) -> str:
        return "(not run)" if np.isnan(estimate.value) else f"{estimate.value:.0%}"

    def standing(lead: Estimate) -> str:
        ahead = compare(lead, "ahead of", "behind", "level with")
        return "not run against" if np.isnan(lead.value) else ahead

    design = {"model": "nearest_neighbour", "overlap": "overlapping", "balancing": "undersampled"}
    leaky, honest = (
        results.rows("09", protocol=protocol, **design)["value"]
        for protocol in ("shuffled", "by_person")
    )
    cockpit = {"dataset": "cockpit", "metric": "accuracy", "model": "hsmm"}
    pooled, plain = (results.get("09", observations=o, **cockpit) for o in ("pooled", "plain"))
    chance = results.get("09", observations="pooled", **cockpit | {"metric": "chance"})
    lead = results.get("09", observations="pooled", against="hmm", **cockpit)
    real = results.get("07", model="hsmm", metric="log_likelihood", against="hmm")
    return (
        "1. **What shuffled folds measure.** On simulated gaze that holds nothing, Jin et al.'s "
        f"way of testing gives a nearest neighbour {number(leaky.min(), '.0%')} to "
        f"{number(leaky.max(), '.0%')}, depending on how their label is read. They report 79.2%. "
        f"On new people the same model gets at most {number(honest.max(), '.0%')}.\n"
        f"2. **Forgetting in a new person.** In simulation the CNN-LSTM gets "
        f"{percent(radar('cnn_lstm'))}, {standing(radar('cnn_lstm', 'logistic'))} logistic "
        f"regression. The person's recent misses, with no gaze, get "
        f"{percent(radar('recent_misses'))}.\n"
        f"3. **Perception in a new pilot.** In simulation, the HSMM as printed gets "
        f"{percent(plain)} of the states right, where chance is {percent(chance)}. Allowing for "
        f"context and habits, it gets {percent(pooled)}, and is {standing(lead)} the HMM. On real "
        f"flights it is {standing(real)} the HMM."
    )


def headlines(results: Results) -> str:
    """The README's tables, between the marks by which the run finds them there."""

    def jin(text: str, notebook: str, dataset: str, model: str) -> tuple[str, ...]:
        wanted = {"dataset": dataset, "model": model}
        shuffled = results.get(notebook, protocol="shuffled", metric="accuracy", **wanted)
        new = results.get(notebook, **OVER_SEEDS, **wanted)
        return text, "n/a" if np.isnan(shuffled.value) else shown(shuffled), shown(new)

    def gao(text: str, notebook: str, form: str, chance: str, **wanted: object) -> tuple[str, ...]:
        found = (results.get(notebook, model=model, **wanted) for model in ("hsmm", "hmm"))
        return text, *(shown(estimate, form) for estimate in found), chance

    def cockpit(text: str, dataset: str, observations: str = "pooled") -> tuple[str, ...]:
        wanted = {"dataset": dataset, "observations": observations}
        chance = number(results.get("09", model="hmm", metric="chance", **wanted).value, ".1%")
        return gao(
            f"**Simulated** pilots: {text}", "09", ".1%", chance, metric="accuracy", **wanted
        )

    forgetting = [
        jin("**Simulated** controllers: CNN-LSTM", "04", "radar", "cnn_lstm"),
        jin("**Simulated**: logistic regression", "04", "radar", "logistic"),
        jin(
            "**Simulated**: the same, against a person's own past",
            "04",
            "radar",
            "logistic_relative",
        ),
        jin("**Simulated**: recent misses, with no gaze", "04", "radar", "recent_misses"),
        jin("**Simulated**, with nothing to find: CNN-LSTM", "09", "radar_null", "cnn_lstm"),
        jin("**Real** mind wandering: CNN-LSTM", "06", "mind_wandering", "cnn_lstm"),
        jin("**Real** mind wandering: logistic regression", "06", "mind_wandering", "logistic"),
        jin("**Real** raw gaze in two tasks: CNN-LSTM", "06", "gear", "cnn_lstm"),
        jin("**Real** raw gaze in two tasks: logistic regression", "06", "gear", "logistic"),
    ]
    perception = [
        cockpit("the paper's equation 4", "cockpit", "plain"),
        cockpit("pooled", "cockpit"),
        cockpit("pooled, with spells of no typical length", "cockpit_geometric"),
        gao(
            "**Real** flights: log-likelihood of a dwell",
            "07",
            ".2f",
            "n/a",
            metric="log_likelihood",
        ),
    ]
    mode = results.get("07", model="markov_chain", metric="accuracy", seconds=30)
    lift = results.get("07", dataset="flights", metric="lift", source="real", length="6+")
    flights = [
        ("Flight mode, from 30 s of transitions", shown(mode), "50%"),
        ("Lift of the best patterns of six or more dwells", shown(lift, ".2f"), "1"),
    ]
    tables: list[tuple[Sequence[str], Sequence[Sequence[str]]]] = [
        (("Balanced accuracy (chance is 50%)", "Shuffled folds", "New people"), forgetting),
        (("States recognised in new people", "HSMM", "HMM", "Chance"), perception),
        (("**Real** flights, in new people", "Score", "Chance"), flights),
    ]
    parts = [markdown_table(*table) for table in tables]
    return "\n\n".join(["<!-- headlines -->", *parts, "<!-- /headlines -->"])
