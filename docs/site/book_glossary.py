"""Link each term's first use in a chapter to its heading in the glossary."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from docutils import nodes
from myst_parser.mdit_to_docutils.base import default_slugify
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

GLOSSARY = "docs/glossary"
CHAPTERS = ("reports/", "notebooks/exercises/")
# How the chapters write a term, where that is not its heading or the plural.
SPELLINGS = {
    "Area of interest": "areas? of interest|AOIs?",
    "Boosting": "(?:gradient-)?boost(?:ing|ed)",
    "Degree of visual angle": "degrees? of visual angle",
    "Holm's correction": "Holm",
    "Scan path": "scan ?paths?",
    "Smooth pursuit": "(?:smooth )?pursuit",
    "Standard deviation": "standard deviations?|SDs?",
    "Viterbi decoding": "Viterbi",
}
# These are everyday words too, so they count as terms only where a chapter sets them in italics.
EVERYDAY = {"Confidence", "Effect", "Event", "Gap", "Pattern", "Power", "Profile", "Sample"}
EVERYDAY |= {"Segment", "Smoothing", "Spread", "Support", "Window"}
NOT_PROSE = (nodes.reference, nodes.literal, nodes.math, nodes.raw)


class Term(NamedTuple):
    heading: str
    meaning: str
    pattern: re.Pattern


def setup(app: Sphinx) -> None:
    """Sphinx calls this."""
    app.connect("doctree-read", _link_terms)


@cache
def _terms(glossary: Path) -> list[Term]:
    """The longest first, so that "average precision" is not taken for "precision"."""
    entries = re.findall(r"^### (.+)\n\n((?:.+\n)+)", glossary.read_text("utf-8"), re.M)
    terms = []
    for heading, meaning in sorted(entries, key=lambda entry: -len(entry[0])):
        spelling = SPELLINGS.get(heading, f"{re.escape(heading)}s?")
        pattern = re.compile(rf"(?<![\w-])(?:{spelling})(?![\w-])", re.I)
        plain = re.sub(r"[*`]", "", meaning).replace("\n", " ").strip()
        terms.append(Term(heading, plain, pattern))
    return terms


def _link_terms(app: Sphinx, doctree: nodes.document) -> None:
    page = app.env.docname
    if not page.startswith(CHAPTERS) or GLOSSARY not in app.env.found_docs:
        return
    address = relative_uri(f"{page}.html", f"{GLOSSARY}.html")
    for term in _terms(app.srcdir / f"{GLOSSARY}.md"):
        for text in _prose(doctree):
            if term.heading in EVERYDAY and not _is_italic_alone(text, term):
                continue
            if found := term.pattern.search(text):
                link = nodes.reference("", found[0], internal=True, classes=["term"])
                link["refuri"] = f"{address}#{default_slugify(term.heading)}"
                link["reftitle"] = term.meaning
                before = nodes.Text(text[: found.start()])
                after = nodes.Text(text[found.end() :])
                text.parent.replace(text, [before, link, after])
                break


def _prose(doctree: nodes.document) -> list[nodes.Text]:
    """The text of the paragraphs in order, without their code, formulas and links."""
    return [
        text
        for paragraph in doctree.findall(nodes.paragraph)
        for text in paragraph.findall(nodes.Text)
        if not isinstance(text.parent, NOT_PROSE) and not isinstance(text.parent.parent, NOT_PROSE)
    ]


def _is_italic_alone(text: nodes.Text, term: Term) -> bool:
    return isinstance(text.parent, nodes.emphasis) and bool(term.pattern.fullmatch(text))
