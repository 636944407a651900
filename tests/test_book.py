"""The built book, as a browser with no network shows it."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
BUILT = ROOT / "_build/html"
NAMES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
SURVEY = """async () => {
    await window.MathJax?.startup?.promise;
    const all = (selector) => [...document.querySelectorAll(selector)];
    const outer = (elements) => elements.map((element) => element.outerHTML.slice(0, 200));
    return {
        links: all("a[href]").map((a) => a.href),
        anchors: all("[id]").map((element) => element.id),
        figures: all(".cell_output figure > img + figcaption").length,
        faults: outer([
            ...all("article img").filter((image) => !image.naturalWidth || !image.alt || image.alt.endsWith(".png")),
            ...all("article .math").filter((formula) => !formula.querySelector("mjx-container")),
            ...all("mjx-merror, [data-mml-node=merror]"),
        ]),
        overflow: document.documentElement.scrollWidth - innerWidth,
    };
}"""


def address(name):
    return (BUILT / f"{name}.html").as_uri()


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which(os.environ.get("GANCOND_CHROMIUM", "chromium"))
    if not (chromium and BUILT.is_dir()):
        pytest.skip("needs make book, and chromium on the path or a browser in GANCOND_CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(offline=True, viewport={"width": 390, "height": 800})  # A phone.


@pytest.fixture(scope="module")
def pages(tab):
    found, failed = {}, []
    tab.on("requestfailed", lambda request: failed.append(request.url))
    for name in NAMES:
        tab.goto(address(name))
        found[address(name)] = tab.evaluate(SURVEY) | {"failed": failed.copy()}
        failed.clear()
    return found


def test_the_contents_hold_every_page():
    written = [*ROOT.glob("book/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    assert sorted(NAMES) == sorted(path.relative_to(ROOT).with_suffix("").as_posix() for path in written)


@pytest.mark.parametrize("name", NAMES)
def test_a_page_shows_its_figures_and_mathematics_on_a_phone(pages, name):
    page = pages[address(name)]
    assert (page["failed"], page["faults"], page["overflow"]) == ([], [], 0)
    if name.startswith("notebooks"):
        assert page["figures"] == (ROOT / f"{name}.ipynb").read_text().count('"image/png"')
        assert (BUILT / f"_sources/{name}.ipynb").as_uri() in page["links"]


def test_no_link_inside_the_book_is_broken(pages):
    links = {link for page in pages.values() for link in page["links"] if link.startswith("file:")}
    assert len(links) > len(pages)
    for link in links:
        target, _, anchor = link.partition("#")
        assert Path(url2pathname(urlsplit(link).path)).is_file(), link
        assert not anchor or unquote(anchor) in pages[target]["anchors"], link


def test_search_finds_pacgan(tab):
    tab.goto(address("search") + "?q=PacGAN")
    for name in ("ch1_objectives", "ch2_texture"):
        tab.wait_for_selector(f"#search-results a[href*={name}]")
