"""What Sphinx needs in order to show pages that were written for GitHub, with no network."""

import posixpath
import re
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from book_sources import FINDINGS, PICTURES
from docutils import nodes
from latex2mathml.converter import convert
from numpy.typing import ArrayLike
from PIL import Image
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish
from sphinx.util import logging
from sphinx.util.osutil import relative_uri
from sphinx.util.typing import stringify_annotation
from sphinx.writers.html5 import HTML5Translator

logger = logging.getLogger(__name__)
FIGURE_SCALE = 0.85  # a figure's lettering is then about the size of the text
SAME_PAGE = {"README": "index", "reports": f"reports/{FINDINGS}"}
SHORT_FORMS = {
    re.escape(stringify_annotation(ArrayLike, "smart")): "ArrayLike",  # it would fill five lines
    r"\[\[\.\.\.\], ": "[..., ",  # a Callable with any arguments
    # Sphinx cannot parse a dataclass's signature that has one of these two defaults.
    "<factory>": "...",
    r"<function (\w+)>": r"\1",
    r", _\w+: [^=]+ = \w+": "",  # a private field
}


class SearchWithDecimals(SearchEnglish):
    """Keeps a number such as 79.2 as one word, in the index and in a query."""

    _word_re = re.compile(r"\d+\.\d+|\w+")
    js_splitter_code = r"var splitQuery = (q) => q.match(/\d+\.\d+|[\p{L}\p{N}_]+/gu) ?? [];"


def setup(app: Sphinx) -> None:
    """Sphinx calls this."""
    app.add_config_value("book_root", "", "env")
    app.add_config_value("book_reports", "", "env")
    app.add_html_math_renderer("mathml", (_mathml, None), (_mathml, None))
    app.add_search_language(SearchWithDecimals)
    app.connect("doctree-read", _prepare, priority=400)  # before Sphinx looks for the images
    app.connect("doctree-read", _set_dashes)
    app.connect("doctree-resolved", _resolve_links)
    app.connect("autodoc-process-docstring", _keep_tables)
    app.connect("autodoc-process-docstring", _list_thresholds, priority=400)  # before napoleon
    app.connect("autodoc-process-signature", _shorten_types)
    app.connect("autodoc-skip-member", _skip_fields)


def _mathml(translator: HTML5Translator, node: nodes.Element) -> None:
    if isinstance(node, nodes.math_block):
        markup = f'<div class="math">{convert(node.astext(), display="block")}</div>'
    else:
        markup = convert(node.astext())
    translator.body.append(markup)
    raise nodes.SkipNode


def _keep_tables(app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list) -> None:
    """Show a docstring's Markdown table as it was typed."""
    for number in reversed(range(len(lines))):
        if lines[number].startswith("|"):
            opening = [] if lines[number - 1].startswith("|") else [".. code-block:: text", ""]
            lines[number : number + 1] = [*opening, f"   {lines[number]}"]


def _list_thresholds(
    app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list
) -> None:
    """List a function's thresholds as its keywords, from their table in the manual."""
    if "**thresholds" not in lines:
        return
    manual = Path(app.config.book_root, "docs", "features.md").read_text("utf-8")
    table = manual.split(f"| Keyword of `{obj.__name__}` |")[1].partition("\n\n")[0]
    section = ["Keyword Arguments", "-----------------"]
    for keyword, default, meaning in re.findall(r"^\| `(\w+)` \| (.+) \| (.+) \|$", table, re.M):
        if keyword not in lines:  # a named parameter has its entry already
            section += [keyword, f"    {meaning}. Default: {default}."]
    returns = lines.index("Returns")
    lines[returns:returns] = [*section, ""]


def _shorten_types(
    app: Sphinx, what: str, name: str, obj: Any, options: Any, *signature: str | None
) -> tuple[str, ...] | None:
    """Show the parameters and the return type much as the source has them."""
    if not any(signature):  # a property or an exception
        return None
    parts = [part or "" for part in signature]
    for unfolded, short in SHORT_FORMS.items():
        parts = [re.sub(unfolded, short, part) for part in parts]
    return tuple(parts)


def _skip_fields(app: Sphinx, what: str, name: str, obj: Any, skip: bool, options: Any) -> bool:
    """A named tuple's signature lists its fields, whose own docstrings say nothing."""
    return skip or str(obj.__doc__).startswith("Alias for field number")


def _from_root(page: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(link)))


def _project_file(app: Sphinx, name: str) -> Path | None:
    """The file or folder with this path in the project, if there is one."""
    first, _, rest = name.partition("/")
    if first in ("", ".."):
        return None
    inside = (app.config.book_reports, rest) if first == "reports" else (app.config.book_root, name)
    return Path(*inside) if Path(*inside).exists() else None


def _prepare(app: Sphinx, doctree: nodes.document) -> None:
    """Give headings the anchors that GitHub and Jupyter give them, and bring in the images."""
    for section in doctree.findall(nodes.section):
        if section.get("slug"):
            anchors = (section["slug"], section[0].astext().replace(" ", "-"))
            section["ids"] = list(dict.fromkeys([*section["ids"], *anchors]))
    for image in doctree.findall(nodes.image):
        name = _from_root(app.env.docname, image["uri"])
        if urlsplit(image["uri"]).netloc:
            logger.warning("%s would need the network", image["uri"], location=image)
        elif file := _project_file(app, name):
            _copy(file, app.srcdir / name)
        # Given a width, Sphinx links a picture to its full size, which enlarge.js then shows.
        if (picture := app.srcdir / name).suffix in PICTURES.values() and picture.is_file():
            with Image.open(picture) as opened:
                image.setdefault("width", f"{round(FIGURE_SCALE * opened.width)}px")


def _set_dashes(app: Sphinx, doctree: nodes.document) -> None:
    """Sphinx types -- after a name or a type, and counts on smart quotes to make it a dash."""
    for field in doctree.findall(nodes.field_body):
        for text in list(field.findall(nodes.Text)):
            if " -- " in text and not isinstance(text.parent, nodes.literal):
                text.parent.replace(text, nodes.Text(text.replace(" -- ", " – ")))


def _resolve_links(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Point each relative link at a page of the book, or else at a copy of its file."""
    for link in list(doctree.findall(nodes.reference)):
        parts = urlsplit(link.get("refuri", ""))
        if link.get("internal") or "refuri" not in link or parts.scheme or parts.netloc:
            continue
        name = _from_root(page, parts.path) if parts.path else page
        file = _project_file(app, name)
        if target := _page_of(app, name):
            if parts.fragment and unquote(parts.fragment) not in _anchors(app, target):
                logger.warning("no such heading: %s", link["refuri"], location=link)
            anchor = f"#{parts.fragment}" if parts.fragment else ""
            link["refuri"] = relative_uri(f"{page}.html", f"{target}.html") + anchor
        elif file and file.is_file():
            _copy(file, app.outdir / "files" / name)
            link["refuri"] = quote(relative_uri(f"{page}.html", f"files/{name}"))
        else:  # a book has no folders to browse
            if not file:
                logger.warning("no such file: %s", link["refuri"], location=link)
            link.replace_self(nodes.inline("", "", *link.children))


def _anchors(app: Sphinx, page: str) -> set[str]:
    """Of its headings, and those that are written as HTML."""
    doctree = app.env.get_doctree(page)
    of_headings = {name for section in doctree.findall(nodes.section) for name in section["ids"]}
    return of_headings | set(re.findall(r'<span id="([^"]+)">', doctree.astext()))


def _page_of(app: Sphinx, name: str) -> str | None:
    """The page for a path. A notebook's is its report, and a folder's its README."""
    stem = name.removesuffix(".md").removesuffix(".ipynb")
    choices = [stem, SAME_PAGE.get(stem), f"{stem}/README", stem.replace("notebooks/", "reports/")]
    return next((choice for choice in choices if choice in app.env.found_docs), None)


def _copy(file: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, destination)
