"""The findings page: its numbers, its rule for a verdict, and the comparison of two runs."""

import html
import re
import shutil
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
from aerogaze.study.reproduce import refresh
from support.claims import Claim, Result, Source, verdicts

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"\[([^]]*)\]\(\.\./reports/(\w+\.ipynb)#([^)]*)\)")
NUMBER = re.compile(r"[+−]?\d+(?:\.\d+)?")
PAPERS = {"93.55"}


def text_of(output):
    data = output.get("data", {})
    return data.get("text/markdown", "") + data.get("text/html", "")


def shown(path):
    return [text_of(o) for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]


def at_anchor(outputs, anchor):
    """The table or sentence that follows an anchor, with the next output, such as its caption."""
    place = outputs.index(f'<span id="{anchor}"></span>')
    return html.unescape(re.sub("<[^>]*>", " ", " ".join(outputs[place + 1 : place + 3])))


def numbers(text):
    """Each number, with half a unit of its last digit."""
    found = [text.replace("−", "-") for text in NUMBER.findall(text)]
    return [(float(text), 0.5 / 10 ** len(text.partition(".")[2])) for text in found]


@pytest.fixture(scope="module")
def page(reports):
    return shown(reports / "10_findings.ipynb")


def test_each_number_of_the_findings_stands_where_its_link_lands(page, reports):
    text = " ".join(page)
    links = [link for link in LINK.findall(text) if not link[0].startswith("Notebook")]
    assert len(links) > 40
    outputs = {name: shown(reports / name) for name in {name for _, name, _ in links}}
    for quoted, name, anchor in links:
        there = numbers(at_anchor(outputs[name], anchor))
        for value, rounding in numbers(quoted):
            assert any(
                abs(value - scale * other) <= rounding + scale * their_rounding + 1e-9
                for other, their_rounding in there
                for scale in ((1, 100) if quoted.endswith("%") else (1,))
            ), (quoted, name, anchor)
    assert set(re.findall(r"\d+\.\d+", LINK.sub("", text))) <= PAPERS
    assert "not run" not in text.lower()


def test_the_page_has_the_papers_eight_claims(page):
    rows = [
        line for text in page for line in text.splitlines() if re.match(r"\| [^|]+\| \*\*", line)
    ]
    assert len(rows) == 8


def test_the_readmes_repeat_the_findings_in_few_words(page, reports):
    answer = next(text for text in page if "**Answer.**" in text)
    findings = answer[answer.index("1. **") :].strip()
    assert findings in (reports / "README.md").read_text("utf-8")
    assert findings.replace("../reports/", "reports/") in (ROOT / "README.md").read_text("utf-8")
    assert len(LINK.sub(r"\1", findings).split()) < 175


def result(value, se=0.01, by_seed=None, df=10):
    margin = stats.t.ppf(0.975, df) * se
    estimate = Estimate(value, value - margin, value + margin)
    return Result(estimate, se=se, df=df, by_seed=[value] * 3 if by_seed is None else by_seed)


@pytest.mark.parametrize(
    ("results", "options", "verdict"),
    [
        ([result(0.1)], {}, "Supported"),
        ([result(-0.1)], {}, "Contradicted"),
        ([result(0.9)], {"null": 1}, "Contradicted"),
        ([result(0.1, by_seed=[0.1])], {}, "Cannot tell"),  # one fit
        ([result(0.1, by_seed=[-0.01, 0.1, 0.2])], {}, "Cannot tell"),
        ([result(-0.1, by_seed=[0.01, -0.1, -0.2])], {}, "Not shown"),
        ([result(0.005)], {}, "Not shown"),  # its interval ends at 2.7 points
        ([result(0.015)], {}, "Cannot tell"),
        ([result(0.015)], {"can_tell": True}, "Not shown"),
        ([result(0.0)], {"can_tell": False}, "Cannot tell"),
        ([result(0.1), result(0.2)], {}, "Supported"),
        ([result(0.1), result(0.0)], {}, "Not shown"),
        ([result(0.1), result(-0.1)], {}, "Contradicted"),
        ([Result(NOT_RUN), result(0.1)], {}, "Not run"),
    ],
)
def test_a_verdict_needs_its_tests_every_seed_and_enough_power(results, options, verdict):
    assert verdicts({"claim": Claim(results, "", **options)}) == {"claim": verdict}


def test_a_claim_that_passes_alone_fails_among_twenty():
    marginal = Claim([result(0.03)], "")
    assert marginal.p_values() == pytest.approx([0.0133], abs=1e-4)  # t = 3, 10 degrees of freedom
    assert verdicts({"it": marginal})["it"] == "Supported"
    others = {str(n): Claim([result(0.0)], "") for n in range(19)}
    assert verdicts({"it": marginal, **others})["it"] == "Cannot tell"


@given(st.floats(-0.1, 0.1), st.floats(0.001, 0.03))
def test_a_lone_claim_is_supported_when_its_interval_is_above_zero(value, se):
    lone = result(value, se)
    supported = verdicts({"it": Claim([lone], "")})["it"] == "Supported"
    assert supported == (lone.estimate.low > 0)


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
    source = Source(results, "04_x", "table")
    assert source.get(model="a").by_seed == [0.1, 0.3]
    assert f"{source.get(model='a'):.0%}" == "[20%](../reports/04_x.ipynb#table)"
    assert f"{source.get(model='a'):.1f±}".startswith("[0.2 (0.0 to 1.0)]")
    assert [found.value for found in source.each("model")] == [0.2, 0.3]
    assert f"{Source(results, '06_y', 'table').get(model='a'):points}" == "(not run)"
    with pytest.raises(ValueError, match="2 results"):
        source.get()


def test_partial_results_name_the_notebooks_to_run(reports, tmp_path):
    (tmp_path / "results").mkdir()
    shutil.copy(reports / "results/03_scan_patterns.csv", tmp_path / "results")
    refresh(ROOT / "notebooks/10_findings.ipynb", tmp_path, {"PROFILE": "quick"})
    text = " ".join(shown(tmp_path / "10_findings.ipynb"))
    assert 'make reproduce ONLY="04 05 06 07 09 A1 A2 10"' in text
    assert "**Not run.**" in text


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
