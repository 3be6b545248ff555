"""The saved results, read back as verdicts and headlines."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from aerogaze.evaluation import Estimate, pick, select
from aerogaze.report import compare, number, span

NEEDS_THEIR_DATA = "Cannot be tested without the authors' data"
BUILT_IN = "Built into the simulator, so no evidence either way"
NOT_RUN = Estimate(np.nan, np.nan, np.nan)
COCKPIT = {"observations": "pooled", "fitting": "guided"}  # the recommended setting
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

    def get(self, notebook: str, **wanted: object) -> Estimate:
        """The one row with these values, or NOT_RUN if this run has none."""
        found = select(self.tables.get(notebook, pd.DataFrame()), **wanted)
        return pick(found, **wanted) if len(found) else NOT_RUN


class Evidence(NamedTuple):
    """An estimate, which a claim says should exceed `over`."""

    label: str
    estimate: Estimate
    form: str = "+.1%"
    over: float = 0

    def __str__(self) -> str:
        return f"{self.label}: {_shown(self.estimate, self.form)}"

    def verdict(self) -> str:
        """The rule: where the whole 95% interval lies."""
        if np.isnan(self.estimate.value):
            return "not run"
        value, low, high = np.subtract(self.estimate, self.over)
        return compare((value, low, high), "**supported**", "**contradicted**", "**not shown**")


class Claim(NamedTuple):
    """The first evidence of each kind decides the verdict, unless the claim is of a `kind` that
    no result here can settle."""

    text: str
    notebooks: Sequence[str]
    simulated: Sequence[Evidence] = ()
    real: Sequence[Evidence] = ()
    kind: str = ""

    def verdict(self) -> str:
        if self.kind:
            return self.kind
        found = (("Simulated", self.simulated), ("Real", self.real))
        return "<br>".join(f"{name}: {rows[0].verdict()}" for name, rows in found if rows)


def standing(lead: Estimate) -> str:
    """Where a paired difference puts one model beside another."""
    return "not run against" if np.isnan(lead.value) else compare(lead, "ahead of", "behind")


def claims_table(claims: Iterable[Claim]) -> str:
    """Markdown, with a row for each claim."""
    rows = [
        (
            f"{claim.text} ({', '.join(f'[{nb[:2]}]({nb}.ipynb)' for nb in claim.notebooks)})",
            claim.verdict(),
            *("<br>".join(map(str, found)) or "none" for found in (claim.simulated, claim.real)),
        )
        for claim in claims
    ]
    return _markdown(("Claim (evidence)", "Verdict", "In simulation", "On real data"), rows)


def headlines(results: Results) -> str:
    """The README's tables, between the marks by which the run finds them there."""

    def row(
        text: str, form: str, notebook: str, column: str, sides: Sequence[str], **wanted: object
    ) -> tuple[str, ...]:
        found = (results.get(notebook, **{column: side}, **wanted) for side in sides)
        return (text, *(_shown(estimate, form) for estimate in found))

    def jin(text: str, notebook: str, dataset: str, model: str) -> tuple[str, ...]:
        protocols, wanted = ("shuffled", "by_person"), {"dataset": dataset, "model": model}
        return row(text, ".1%", notebook, "protocol", protocols, metric="accuracy", **wanted)

    forgetting = [
        jin("**Simulated** controllers: CNN-LSTM", "04", "radar", "cnn_lstm"),
        jin("**Simulated** controllers: logistic regression", "04", "radar", "logistic"),
        jin("**Simulated**, with nothing to find: CNN-LSTM", "09", "radar_null", "cnn_lstm"),
        jin("**Real** mind wandering: CNN-LSTM", "06", "mind_wandering", "cnn_lstm"),
        jin("**Real** mind wandering: logistic regression", "06", "mind_wandering", "logistic"),
    ]

    def gao(text: str, form: str, notebook: str, chance: str, **wanted: object) -> tuple[str, ...]:
        return (*row(text, form, notebook, "model", ("hsmm", "hmm"), **wanted), chance)

    def cockpit(text: str, notebook: str, **wanted: object) -> tuple[str, ...]:
        wanted = {"truth": "true_state", **COCKPIT, **wanted}
        chance = results.get(notebook, model="hmm", metric="chance", **wanted).value
        return gao(text, ".1%", notebook, number(chance, ".1%"), metric="accuracy", **wanted)

    lund = {"dataset": "lund_img", "metric": "kappa_saccade", "coder": "RA"}
    saccades = (
        "**Real** gaze: kappa with a human coder in the best case (saccades, images, boosted)"
    )
    perception = [
        cockpit("**Simulated** pilots: perception recognised", "05"),
        cockpit("The same, with the paper's equation 4 as printed", "05", observations="plain"),
        cockpit(
            "**Simulated**, with spells of no typical length", "09", dataset="cockpit_geometric"
        ),
        gao(
            "**Real** flights: log-likelihood of a dwell",
            ".3f",
            "07",
            "none",
            metric="log_likelihood",
        ),
        (*row(saccades, ".2f", "08", "model", ("hsmm_boosted", "hmm_boosted"), **lund), "0"),
    ]
    mode = results.get("07", model="markov_chain", metric="accuracy", seconds=30)
    lift = results.get("07", dataset="flights", metric="lift", source="real", length="6+")
    flights = [
        ("Flight mode, from 30 s of transitions (balanced accuracy)", _shown(mode, ".1%"), "50%"),
        ("Lift of the best scan patterns of six or more dwells", _shown(lift, ".2f"), "1"),
    ]
    lead = {"model": "cnn_lstm", "against": "logistic", "metric": "accuracy"}
    shuffled, new, real = (
        standing(results.get(notebook, protocol=protocol, **lead))
        for notebook, protocol in (("04", "shuffled"), ("04", "by_person"), ("06", "by_person"))
    )
    summary = (
        f"In simulation, the CNN-LSTM is **{shuffled}** logistic regression under the paper's "
        f"shuffled folds, and **{new}** it on new people. On real people that it has not seen, it "
        f"is {real} logistic regression."
    )
    first = "Balanced accuracy (chance is 50%; Jin et al. report 79.2%)"
    tables = [
        _markdown((first, "Shuffled, as in the paper", "On new people"), forgetting),
        _markdown(
            ("On new people (Gao et al. report 93.55%)", "HSMM", "HMM", "Chance"), perception
        ),
        _markdown(("**Real** flights, on new people", "Score", "Chance"), flights),
    ]
    return "\n\n".join(["<!-- headlines -->", summary, *tables, "<!-- /headlines -->"])


def _shown(estimate: Estimate, form: str) -> str:
    return "not run" if np.isnan(estimate.value) else span(estimate, form, brief=True)


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
