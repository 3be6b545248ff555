"""The book, built into a temporary folder and opened from disk in headless Chromium."""

import ast
import base64
import inspect
import io
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname
from zipfile import ZipFile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image
from playwright.sync_api import Download, Locator, sync_playwright

from aerogaze.gaze.thresholds import Cleaning, Detection
from aerogaze.study import own

ROOT = Path(__file__).resolve().parents[2]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SURVEY = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    all("details").forEach(folded => folded.open = true);
    return {
        links: all("a[href]").map(link => link.href),
        ids: all("[id]").map(element => element.id),
        broken: all("img").filter(image => !image.naturalWidth).map(image => image.src),
        // Where a page gives no alt text, Sphinx puts the file's name.
        mute: all("article img").filter(image => !/ /.test(image.alt)).map(image => image.src),
        width: document.documentElement.scrollWidth,
    };
}"""
# Each piece of code on a page: its size, its colour, and the nearest colour behind it.
CODE = """() => [...document.querySelectorAll("article :is(pre, pre span, code, .sig span)")]
    .filter(code => code.textContent.trim())
    .map(code => {
        const paper = element => {
            const colour = getComputedStyle(element).backgroundColor;
            return colour.startsWith("rgba") ? paper(element.parentElement) : colour;
        };
        const style = getComputedStyle(code);
        return [code.textContent, parseFloat(style.fontSize), style.color, paper(code)];
    })"""


def build(*options):
    command = [sys.executable, ROOT / "docs" / "site" / "build.py", *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH to open the site with")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def tab(browser):
    """A page at a phone's width, with no network."""
    context = browser.new_context(viewport={"width": 390, "height": 800}, offline=True)
    yield context.new_page()
    context.close()


@pytest.fixture(scope="module")
def site(tmp_path_factory, reports):
    folder = tmp_path_factory.mktemp("site")
    built = build("--output", folder)
    assert built.returncode == 0, built.stderr
    return folder


def watch(tab):
    """A list that gains each console error, failed request and outside request."""
    faults = []

    def note(fault):
        faults.append(f"{Path(tab.url).name}: {fault}")

    tab.on("console", lambda message: message.type == "error" and note(message.text))
    tab.on("pageerror", lambda error: note(f"script error {error}"))
    # Moving on to the next page aborts the icon's request, which is no fault.
    tab.on("requestfailed", lambda r: "ABORTED" in r.failure or note(f"{r.failure} {r.url}"))
    tab.on("request", lambda r: r.url.startswith(("file:", "data:")) or note(f"outside {r.url}"))
    return faults


def faults_of(tab, pages):
    faults, found = watch(tab), {}
    for page in pages:
        tab.goto(page.as_uri())
        found[page] = tab.evaluate(SURVEY)
    for page, survey in found.items():
        faults += [f"{page.name}: broken image {image}" for image in survey["broken"]]
        faults += [f"{page.name}: no alt text for {image}" for image in survey["mute"]]
        if survey["width"] > 390:
            faults.append(f"{page.name}: too wide at {survey['width']} px")
        for link in {link for link in survey["links"] if link.startswith("file:")}:
            target, anchor = Path(url2pathname(urlsplit(link).path)), urlsplit(link).fragment
            if not target.is_file():
                faults.append(f"{page.name}: broken link {link}")
            elif anchor and target in found and unquote(anchor) not in found[target]["ids"]:
                faults.append(f"{page.name}: broken anchor {link}")
    return faults


def test_the_survey_finds_planted_faults(tab, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(
        '<article><img src="none.png"><a href="none.html">a</a><a href="#none">b</a>'
        '<div style="width: 500px">c</div><script>none()</script></article>'
    )
    faults = "\n".join(faults_of(tab, [page]))
    assert "ERR_FILE_NOT_FOUND" in faults
    for kind in ("broken image", "broken link", "broken anchor", "no alt", "too wide", "script"):
        assert kind in faults


def test_every_page_is_whole_and_offline(tab, site):
    pages = sorted(site.rglob("*.html"))
    sources = [*ROOT.glob("reports/*.ipynb"), *ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md"]
    assert {site / path.relative_to(ROOT).with_suffix(".html") for path in sources} <= set(pages)
    faults = faults_of(tab, pages)
    assert not faults, "\n".join(faults)


def test_every_table_and_figure_reaches_the_book(site):
    for report in ROOT.glob("reports/*.ipynb"):
        cells = nbformat.read(report, 4).cells
        shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
        page = (site / "reports" / f"{report.stem}.html").read_text("utf-8")
        assert all(data["text/html"] in page for data in shown if "text/html" in data)
        assert page.count("<img ") >= sum("image/png" in data for data in shown)


def test_findings_come_first(tab, site):
    tab.goto((site / "index.html").as_uri())
    order = tab.eval_on_selector_all(".sidebar-tree a", "links => links.map(a => a.href)")
    assert [Path(link).stem[:2] for link in order[:10]] == [f"{n:02}" for n in (10, *range(1, 10))]


def found_by(query, tab, site):
    tab.goto(f"{(site / 'search.html').as_uri()}?q={query}")
    tab.wait_for_selector(".search-summary:not(:empty)")
    links = tab.eval_on_selector_all("ul.search a", "links => links.map(a => a.pathname)")
    return [Path(link).parent.name + "/" + Path(link).stem for link in links]


def test_search_for_a_word_or_a_number_puts_the_reference_last(tab, site):
    assert "reports/04_forgetting" in found_by("79.2", tab, site)
    in_reference = [page.startswith("api/") for page in found_by("hsmm", tab, site)]
    assert in_reference == sorted(in_reference)
    assert not in_reference[0] and in_reference[-1]
    for word in ("blink", "perception", "cross-validation"):
        assert found_by(word, tab, site)[0].startswith(("reports/", "docs/")), word


@pytest.mark.parametrize(
    ("query", "entry"),
    [
        ("mine", "mining.mine"),
        ("HSMM.fit", "markov.HSMM.fit"),
        ("hsmm.fit()", "markov.HSMM.fit"),
        ("HSMM", "markov.HSMM"),
        ("aerogaze.gaze.find_dwells", "gaze.find_dwells"),
    ],
)
def test_search_for_a_name_puts_its_entry_first(query, entry, tab, site):
    pages = found_by(query, tab, site)
    assert tab.get_attribute("ul.search a", "href").endswith(f"#aerogaze.{entry}")
    if query == "mine":
        assert "reports/03_scan_patterns" in pages


def test_search_for_a_term_puts_its_definition_first(tab, site):
    assert "reports/01_preprocessing" in found_by("kappa", tab, site)
    tab.click("ul.search a")
    assert "0 at chance" in tab.inner_text("section:target")


def test_every_chapter_links_terms_to_the_glossary_once_each(site):
    for page in site.glob("reports/0*.html"):
        linked = re.findall(r'class="term [^>]*glossary.html#([\w-]+)', page.read_text("utf-8"))
        assert len(linked) == len(set(linked)) > 5, page.name


def test_the_cover_and_the_manual_show_the_examples_reports(tab, site):
    for page in ("index.html", "docs/your-study.html"):
        tab.goto((site / page).as_uri())
        tab.click("article a[href$='examples/fixations.html']")
        tab.wait_for_url("**/fixations.html")
        assert "Simulated data" in tab.inner_text("body")


def test_a_number_on_the_cover_opens_with_that_number_in_view(tab, site):
    tab.goto((site / "index.html").as_uri())
    tab.click("article a[href$='#table-1']")
    tab.wait_for_url("**#table-1")
    sentence = tab.get_by_text("The HSMM's counts give").bounding_box()
    assert 0 <= sentence["y"] < 200


def test_the_cover_fits_a_phone_and_its_figure_enlarges(tab, site):
    tab.goto((site / "index.html").as_uri())
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(tab.eval_on_selector_all("article td", edges)) <= 390
    sign = "link => getComputedStyle(link, '::after').content"
    assert "enlarge" in tab.eval_on_selector("article a:has(img)", sign)
    tab.click("article img")
    box = tab.locator("dialog")
    assert box.locator("img").bounding_box()["width"] > 2 * 390
    assert box.locator("img").bounding_box()["x"] >= 0  # or its left edge would be out of reach
    tab.mouse.wheel(300, 0)
    tab.wait_for_function("document.querySelector('dialog').scrollLeft > 200")
    box.get_by_text("Close").click()
    box.wait_for(state="detached")


@pytest.mark.parametrize("width", [390, 1024, 1280, 1366, 1920])
def test_no_code_on_the_cover_is_clipped(width, tab, site):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto((site / "index.html").as_uri())
    hidden = "blocks => blocks.map(block => block.scrollWidth - block.clientWidth)"
    assert set(tab.eval_on_selector_all("html, article pre", hidden)) == {0}
    assert tab.locator("article pre").count() > 0


def luminance(colour: str) -> float:
    """Relative luminance, as WCAG 2 defines it."""
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("system", ["light", "dark"])
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_code_is_legible(system, theme, tab, site):
    tab.emulate_media(color_scheme=system)
    tab.add_init_script(f"localStorage.setItem('theme', '{theme}')")
    for page in ("index", "reports/05_perception", "docs/your-study", "api/markov"):
        tab.goto((site / f"{page}.html").as_uri())
        pieces = tab.evaluate(CODE)
        assert pieces
        for text, size, ink, paper in pieces:
            darker, lighter = sorted([luminance(ink), luminance(paper)])
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (page, text, ink, paper)
            assert size >= 12, (page, text)


def download(link: Locator) -> Download:
    """Click a link, which must save a file and not show it."""
    with link.page.expect_download() as saving:
        link.click()
    return saving.value


def test_every_chapter_and_exercise_offers_its_runnable_notebook(tab, site):
    pages = {f"reports/{path.stem}": path.name for path in ROOT.glob("reports/*.ipynb")}
    for path in ROOT.glob("notebooks/exercises/*.ipynb"):
        pages[f"notebooks/exercises/{path.stem}"] = f"exercises/{path.name}"
    for page, name in pages.items():
        tab.goto((site / f"{page}.html").as_uri())
        saved = download(tab.get_by_text("Download this notebook"))
        notebook = ROOT / "notebooks" / name
        assert saved.suggested_filename == notebook.name
        assert saved.path().read_bytes() == notebook.read_bytes()
        note = tab.inner_text(".take-away")
        assert ("checks/" in note) == ("exercises" in page)
        assert ("support/" in note) == ("from support" in notebook.read_text("utf-8"))


def test_the_study_downloads_with_what_its_notebooks_need_and_no_solution(tab, site):
    tab.goto((site / "notebooks" / "exercises" / "1_events.html").as_uri())
    with ZipFile(download(tab.get_by_text("download the study")).path()) as archive:
        names = {name.removeprefix("aerogaze/") for name in archive.namelist()}
    patterns = ["Makefile", "requirements.txt", "pyproject.toml", "reports/results/*.csv"]
    patterns += ["lib/**/*.py", "notebooks/support/**/*.py", "notebooks/exercises/checks/*.py"]
    patterns += ["notebooks/*.ipynb", "notebooks/exercises/*.ipynb"]
    needed = {path.relative_to(ROOT).as_posix() for one in patterns for path in ROOT.glob(one)}
    assert needed <= names
    assert not [name for name in names if "solutions" in name or "__pycache__" in name]


@pytest.fixture
def lab(site, tmp_path):
    """The address of JupyterLab on this machine, serving the book's download of the study."""
    shutil.unpack_archive(next(site.rglob("aerogaze.zip")), tmp_path)
    study = tmp_path / "aerogaze"
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path) for kind in ("RUNTIME", "CONFIG", "DATA")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | folders | {"PYTHONPATH": str(study / "lib"), "PATH": path}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options += ["--LabApp.extension_manager=readonly"]  # the usual one asks PyPI for its list
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=study, env=environment) as server:
        try:
            # It writes this page after the file that holds its address.
            while not any(tmp_path.glob("jpserver-*.html")):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.1)
            running = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())
            yield f"{running['url']}lab/tree/{{}}?token={running['token']}"
        finally:
            server.terminate()


def test_jupyterlab_runs_the_first_cells_of_the_downloaded_study(browser, lab):
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        tab = context.new_page()
        tab.goto(lab.format("notebooks/01_preprocessing.ipynb"))
        tab.get_by_text("| Idle").wait_for()
        tab.click(".jp-Notebook h1")
        for _ in range(7):  # as far as the first table
            tab.keyboard.press("Shift+Enter")
        shown = tab.locator(".jp-OutputArea table, [data-mime-type$='stderr']").first
        assert "pupil" in shown.inner_text()


def test_the_examples_download_with_their_data(tab, site, tmp_path):
    tab.goto((site / "docs" / "your-study.html").as_uri())
    links = tab.locator("a", has_text="download it with its data").all()
    for link in links:
        shutil.unpack_archive(download(link).path(), tmp_path, "zip")
    files = list(tmp_path.glob("*/study.toml"))
    assert len(files) == 2
    for file in files:
        study = own.load_study(file)
        assert own.trials_table(own.measure(study))["person"].nunique() >= 6


def library_names(code: str) -> set[str]:
    """The library's functions and classes that code imports or uses, by the path that it types."""
    nodes = list(ast.walk(ast.parse(code)))
    imported = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for name in node.names:
                imported[name.asname or name.name] = f"{node.module}.{name.name}"
        elif isinstance(node, ast.Import):
            for name in node.names:
                imported[name.asname or name.name] = name.name
    paths = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Attribute) and re.fullmatch(r"[\w.]+", ast.unparse(node)):
            first, _, rest = ast.unparse(node).partition(".")
            paths.add(f"{imported.get(first)}.{rest}")
    found = {path: pkgutil.resolve_name(path) for path in paths if path.startswith("aerogaze.")}
    return {
        path
        for path, value in found.items()
        if inspect.isclass(value) or inspect.isfunction(value) or inspect.ismethod(value)
    }


def test_names_are_found_through_modules_aliases_and_classes():
    code = (
        "from aerogaze import gaze as eyes\n"
        "from aerogaze.markov import HSMM as Model\n"
        "eyes.clean(eyes.FEATURES).round(Model.load)"
    )
    paths = {"gaze.clean", "markov.HSMM", "markov.HSMM.load"}
    assert library_names(code) == {f"aerogaze.{path}" for path in paths}


def taught_code() -> dict[str, str]:
    """The code of each page of the docs, and of each notebook's teaching cells."""
    code = {}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        if page.name != "architecture.md":
            blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
            code[page.name] = "\n".join(blocks)
    for path in (
        *ROOT.glob("notebooks/0*.ipynb"),
        *ROOT.glob("notebooks/exercises/solutions/*.ipynb"),
    ):
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        taught = [cell.source for cell in cells if "report" not in cell.metadata.get("tags", [])]
        code[path.name] = "\n".join(taught)
    return code


def test_the_reference_has_every_name_that_is_taught(site):
    pages = "".join(page.read_text("utf-8") for page in site.glob("api/*.html"))
    entries = set(re.findall(r'<dt class="sig[^>]* id="([\w.]+)"', pages))
    missing = [
        f"{name}, used in {source}"
        for source, code in taught_code().items()
        for name in sorted(library_names(code) - entries)
    ]
    assert not missing, "Add to docs/site/api/:\n" + "\n".join(missing)


def test_the_reference_shows_short_types_and_defaults(tab, site):
    signatures = []
    for page in site.glob("api/*.html"):
        tab.goto(page.as_uri())
        signatures += tab.locator("dt.sig").all_text_contents()
        assert " -- " not in tab.inner_text("article")
    shown = "\n".join(signatures)
    assert "max_gap: float | None = None" in shown
    assert "start: ArrayLike" in shown
    assert not re.findall(r".*(?:_SupportsArray|~|<).*", shown)


def test_the_reference_gives_each_threshold_a_meaning_and_a_default(tab, site):
    tab.goto((site / "api" / "gaze.html").as_uri())
    for function, thresholds in {"clean": Cleaning, "detect_events": Detection}.items():
        entry = tab.inner_text(f"[id='aerogaze.gaze.{function}'] + dd")
        assert set(re.findall(r"(\w+) – .+ Default: ", entry)) == set(thresholds._fields)


def test_search_works_from_disk(tab, site):
    faults = watch(tab)
    tab.goto((site / "search.html").as_uri() + "?q=viterbi")
    tab.click("ul.search a[href*='05_perception']")
    tab.wait_for_url("**/05_perception.html*")
    assert faults == []


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A made-up project with one of each kind of output and link, and how its build ended."""
    root = tmp_path_factory.mktemp("tiny")
    for folder in ("docs", "reports", "notebooks"):
        (root / folder).mkdir()
    (root / "README.md").write_text(
        "# Tiny\n\n[a](notebooks/01_a.ipynb) [b](LICENSE) [c](gone.md) [d](docs/b.md#gone)"
    )
    (root / "pyproject.toml").write_text(
        '[tool.hatch.build.targets.wheel]\nonly-include = ["docs"]\nforce-include = {}'
    )
    (root / "docs" / "glossary.md").write_text(
        "# Glossary\n\n## All\n\n### Kappa\n\nAgreement.\n\n### Support\n\nA count.\n"
    )
    (root / "LICENSE").write_text("Terms")
    (root / "docs" / "b.md").write_text("# B\n\n## 2.1 What's `this`?\n\n$$\\frac{a}{b}$$")
    Image.new("RGB", (900, 90)).save(picture := io.BytesIO(), "PNG")
    shown = [
        {"text/markdown": "See [B](../docs/b.md#21-whats-this).\n\n| x |\n|---|\n| $N_1$ |"},
        {"image/png": base64.b64encode(picture.getvalue()).decode()},
        {"text/html": f"<table class='dataframe'><tr>{'<td>column</td>' * 30}</tr></table>"},
    ]
    alt = {"image/png": {"alt": 'Dark: a "bar" [1] <b>'}}
    outputs = [new_output("display_data", data, metadata=alt) for data in shown]
    prose = "# A\n\n`kappa`, Kappas and kappa support a pattern's *support*."
    cells = [new_markdown_cell(prose), new_code_cell("taught()")]
    cells.append(new_code_cell("page.never_run()", outputs=outputs))
    language = {"language_info": {"name": "python"}}
    nbformat.write(new_notebook(cells=cells, metadata=language), root / "reports" / "01_a.ipynb")
    return root / "build" / "site", build("--root", root)


def test_a_broken_link_fails_the_build_by_name(tiny):
    _, built = tiny
    assert built.returncode == 1
    assert built.stderr.count("WARNING") == 2, built.stderr
    assert "no such file: gone.md" in built.stderr
    assert "no such heading: docs/b.md#gone" in built.stderr


def test_outputs_and_links_survive(tab, tiny):
    site, _ = tiny
    assert faults_of(tab, [site / "reports" / "01_a.html", site / "docs" / "b.html"]) == []
    tab.goto((site / "index.html").as_uri())
    assert (site / tab.get_attribute("article a:text-is('b')", "href")).read_text() == "Terms"
    tab.click("article a:text-is('a')")
    assert tab.get_attribute("article img", "alt") == 'Dark: a "bar" [1] <b>'
    assert tab.locator("table math msub").count() == 1
    assert tab.locator("table.dataframe td:visible").count() == 30
    assert tab.get_by_text("taught").is_visible()
    assert not tab.get_by_text("never_run").is_visible()
    tab.get_by_text("Show code").click()
    assert tab.get_by_text("never_run").is_visible()
    tab.click("article a:text-is('B')")
    tab.wait_for_selector("math mfrac")
    assert tab.url.endswith("docs/b.html#21-whats-this")


def test_a_term_is_linked_at_its_first_use_in_prose(tab, tiny):
    tab.goto((tiny[0] / "reports" / "01_a.html").as_uri())
    assert tab.locator("a.term").all_inner_texts() == ["Kappas", "support"]
    assert tab.get_attribute("em a.term", "title") == "A count."
    tab.click("a.term")
    assert "Agreement" in tab.inner_text("section:target")


def test_a_folder_of_other_files_is_not_replaced(tiny, tmp_path):
    (tmp_path / "thesis.txt").write_text("Mine")
    built = build("--root", tiny[0].parents[1], "--output", tmp_path)
    assert "other than a built book" in built.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
