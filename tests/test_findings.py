"""The findings page: its numbers, its rule for a verdict, and the comparison of two runs."""

import html
import re
from collections import defaultdict
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aerogaze.evaluation import Estimate
from aerogaze.study.findings import NOT_RUN, Results, compare_runs
from support.claims import Evidence, Result, Section, verdicts

ROOT = Path(__file__).resolve().parents[1]
LINK = re.compile(r"\[([^]]*)\]\((\d\d_\w+\.ipynb)#([^)]*)\)")
NUMBER = re.compile(r"[+−]?\d+(?:\.\d+)?")
PAPERS = {"79.2", "71.3", "74.6"}


def computed_text(cell):
    shown = [output.get("data", {}) for output in cell.get("outputs", [])]
    tables = [html.unescape(re.sub("<[^>]*>", " ", data.get("text/html", ""))) for data in shown]
    return " ".join([*tables, *(data.get("text/markdown", "") for data in shown)])


def sections(path):
    """What a report shows under each heading, up to the very next one."""
    found, heading = defaultdict(str), ""
    for cell in nbformat.read(path, 4).cells:
        for title in re.findall(r"^#+ (.*)", cell.source * (cell.cell_type == "markdown"), re.M):
            heading = title.replace(" ", "-")
            found[heading] = ""
        found[heading] += computed_text(cell)
    return dict(found)


def numbers(text):
    return f" {' '.join(NUMBER.findall(text.replace('95% interval', '')))} "


@pytest.fixture(scope="module")
def cells(reports):
    return nbformat.read(reports / "10_findings.ipynb", 4).cells


def test_each_number_of_the_findings_stands_in_the_section_that_it_links_to(cells, reports):
    page = " ".join(map(computed_text, cells))
    links = LINK.findall(page)
    assert len(links) > 50
    shown = {name: sections(reports / name) for name in {name for _, name, _ in links}}
    for text, name, heading in links:
        assert numbers(text).strip(), text
        assert numbers(text) in numbers(shown[name][heading]), (text, name, heading)
    assert set(re.findall(r"\d+\.\d+", LINK.sub("", page))) <= PAPERS
    assert "not run" not in page.lower()


def test_the_links_of_its_prose_lead_to_a_section(cells, reports):
    links = LINK.findall(" ".join(cell.source for cell in cells))
    assert links
    for _, name, heading in links:
        assert heading in sections(reports / name)


@pytest.mark.parametrize("readme", ["README.md", "reports/README.md"])
def test_the_readme_repeats_the_findings_word_for_word(readme, cells):
    answer = next(text for text in map(computed_text, cells) if "**Answer.**" in text)
    findings = LINK.sub(r"\1", answer[answer.index("1. **") :]).strip()
    assert findings in (ROOT / readme).read_text("utf-8")


def result(value, se=0.01, by_seed=None, df=10):
    margin = stats.t.ppf(0.975, df) * se
    estimate = Estimate(value, value - margin, value + margin)
    return Result(estimate, se=se, df=df, by_seed=[value] * 3 if by_seed is None else by_seed)


@pytest.mark.parametrize(
    ("evidence", "verdict"),
    [
        (Evidence(result(0.1), result(0.02)), "Supported"),
        (Evidence(result(-0.1)), "Contradicted"),
        (Evidence(result(0.9), over=1), "Contradicted"),
        (Evidence(result(0.1, by_seed=[0.1])), "Not shown"),  # one fit
        (Evidence(result(0.1, by_seed=[-0.01, 0.1, 0.2])), "Not shown"),
        (Evidence(result(-0.1, by_seed=[0.01, -0.1, -0.2])), "Not shown"),
        (Evidence(result(0.1), result(0.09)), "Not shown"),
        (Evidence(result(0.1), beat_majority=False), "Not shown"),
        (Evidence(result(0.015)), "Not shown"),
        (Evidence(result(0.02)), "Borderline"),  # the threshold is at 0.0223
        (Evidence(result(0.025)), "Borderline"),
        (Evidence(result(-0.004, se=1e-5)), "Borderline"),  # no more than rounding
        (Evidence(Result(NOT_RUN)), "Not run"),
    ],
)
def test_a_verdict_needs_its_test_every_seed_and_its_control(evidence, verdict):
    assert verdicts({"claim": evidence}) == {"claim": verdict}


def test_a_claim_that_passes_alone_fails_among_twenty():
    marginal = Evidence(result(0.03))
    assert marginal.p() == pytest.approx(0.0133, abs=1e-4)  # t = 3 with 10 degrees of freedom
    assert verdicts({"it": marginal})["it"] == "Supported"
    others = {str(n): Evidence(result(0.0)) for n in range(19)}
    assert verdicts({"it": marginal, **others})["it"] == "Not shown"


@given(st.floats(-0.1, 0.1), st.floats(-0.009, 0.009), st.floats(0.001, 0.03))
def test_rounding_never_turns_one_definite_verdict_into_another(value, shift, se):
    before, after = (
        verdicts({"it": Evidence(result(v, se))})["it"] for v in (value, value + shift)
    )
    assert before == after or "Borderline" in (before, after)


def test_a_result_is_found_once_or_not_at_all(tmp_path):
    rows = {
        "model": list("aaaab"),
        "against": ["", "", "", "b", ""],
        "seed": ["all", "1", "2", "all", "all"],
        "value": [0.2, 0.1, 0.3, -0.1, 0.3],
    }
    pd.DataFrame(rows).assign(low=0, high=1, se=1, df=1).to_csv(tmp_path / "04_x.csv", index=False)
    results = Results(tmp_path)
    assert results.get("04", model="b") == (0.3, 0, 1)
    assert np.isnan([results.get("04", model="c").value, results.get("06", model="a").value]).all()
    section = Section(results, "04_x", "A part")
    assert section.get(model="a").by_seed == [0.1, 0.3]
    assert section.get(".0%", model="a").short == "[20%](04_x.ipynb#A-part)"
    assert section.closest_rival(model="a").value == -0.1
    assert str(Section(results, "06_y", "A part").get(model="a")) == "(not run)"
    with pytest.raises(ValueError, match="2 results"):
        section.get()


def run(score=0.75, verdict="Supported"):
    rows = {"finding": ["Score", "Wins"], "value": [score, 9 * score], "verdict": [None, verdict]}
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("after", "outcome", "detail"),
    [
        (run(), "reproduce", "No headline moved"),
        (run(0.74), "reproduce", "0.010, within the tolerance"),
        (run(0.72), "differ", "0.030, beyond the tolerance"),
        (run(np.nan), "differ", "Only one of the runs has the headline: Score"),
        (run(verdict="Not shown"), "differ", 'Wins: was "Supported", is "Not shown"'),
        (run()[:1], "differ", 'is "absent"'),
    ],
)
def test_two_runs_are_compared(after, outcome, detail):
    first, *rest = compare_runs(run(), after)
    assert outcome in first
    assert detail in "\n".join(rest)
