"""What a reader does on the built site: filter, search, print, copy and download."""

import io
import re

import nbformat
import numpy as np
import pytest
from claims import VERDICTS, load
from ledger_text import REPAIRS, title
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader
from refresh import BOOK

CLAIMS = load()
EXAMPLE = "book/paper-a/1-remark-34"


def rows(tab):
    script = "rows => rows.filter((row) => row.checkVisibility()).map((row) => row.id)"
    return tab.locator(".na-ledger tbody tr").evaluate_all(script)


def press(tab, name, value):
    tab.locator(f".na-filter button[name='{name}'][value='{value}']").click()


def test_the_ledger_opens_short_with_the_repairs_and_filters(visit, tab):
    visit(tab, "book/ledger.html")
    worst_first = sorted(CLAIMS, key=lambda claim: list(VERDICTS).index(claim.verdict))
    repairs = [claim.id for claim in worst_first if claim.verdict in REPAIRS]
    assert rows(tab) == repairs
    assert tab.evaluate("document.documentElement.scrollHeight") < 7000
    assert tab.locator(".na-ledger tbody tr").count() == len(CLAIMS)
    for name in repairs:
        if not name.startswith("ours"):
            expect(tab.locator(f"[id='{name}'] a[href^='errata.html#']")).to_be_visible()

    press(tab, "verdict", "holds")
    press(tab, "verdict", "corrected")
    press(tab, "paper", "A")
    chosen = [c for c in CLAIMS if c.paper == "A" and c.verdict in ("holds", "corrected")]
    assert set(rows(tab)) == {claim.id for claim in chosen}
    press(tab, "proved", True)
    assert set(rows(tab)) == {claim.id for claim in chosen if claim.proofs}
    tab.get_by_role("button", name="Clear").click()
    assert rows(tab) == repairs

    for text, found in [("Theorem 3", "A.theorem-3"), ("B.lemma-3.1", "B.lemma-3.1")]:
        tab.fill(".na-filter input", text)
        assert rows(tab) == [found]
    tab.fill(".na-filter input", "CLIPP")
    assert set(rows(tab)) >= {c.id for c in CLAIMS if " clipping" in c.statement} > set()
    tab.fill(".na-filter input", "zebra")
    expect(tab.locator(".na-filter [role=status]")).to_have_text(
        f"0 of {len(CLAIMS)} statements"
    )


def test_a_link_reveals_a_folded_or_filtered_row(visit, tab):
    visit(tab, "book/ledger.html#B.lemma-3.1")
    expect(tab.locator("[id='B.lemma-3.1']")).to_be_in_viewport()
    press(tab, "paper", "B")
    tab.evaluate("location.hash = 'A.remark-34'")
    expect(tab.locator("[id='A.remark-34']")).to_be_in_viewport()


def test_search_finds_every_statement_by_id_and_by_name(visit, tab):
    visit(tab, "search.html")
    tab.wait_for_function("Search.hasIndex()")
    script = """queries => queries.map((query) => {
      const [page, , anchor] = Search._performSearch(...Search._parseQuery(query)).at(-1);
      return `${page}.ipynb${anchor}`;
    })"""
    places = [f"book/{claim.chapter}#{claim.anchor}" for claim in CLAIMS]
    assert tab.evaluate(script, [claim.id for claim in CLAIMS]) == places
    by_name = tab.evaluate(script, [title(claim) for claim in CLAIMS])
    # Two chapters may give a result of ours the same heading.
    assert [place.split("#")[1] for place in by_name] == [claim.anchor for claim in CLAIMS]


SEARCHES = {  # a query, and the pages that must come first, in order
    "Section 4": ["paper-a/4-separable", "paper-b/4-1-noiseless"],
    "§3.2": ["paper-a/3-2-stability", "paper-b/3-2-strongly-convex"],
    "paper B sec. 3.2": ["paper-b/3-2-strongly-convex"],
    "Appendix D": ["paper-a/3-2-stability", "paper-b/3-2-strongly-convex"],
    "appendix a": ["paper-a/appendix-a-b-regularity", "paper-b/2-perturbation"],
    "B's Appendix C.1": ["paper-b/3-1-quadratic"],
    "equation (14)": ["paper-a/3-1-last-iterate"],
    "eq. 17": ["paper-a/3-2-stability"],
    "inequality (3)": ["paper-a/1-aggregation-rules"],
    "(18)": ["paper-a/3-2-stability"],
    "Fig. 1": ["paper-a/1-remark-34"],
    "Thm 38": ["paper-a/appendix-g-poisoning"],
    "CWTM co-coercivity": ["paper-a/1-remark-34"],
    "cocoercive": ["paper-a/1-aggregation-rules"],
    "monotonicity": ["paper-a/1-aggregation-rules"],
    "CWTM": ["paper-a/4-separable"],
    "trimmed mean": ["paper-a/4-separable"],
    "Wasserstein distance": ["paper-b/2-perturbation"],
}


def test_search_leads_with_the_papers_place_or_the_definition(visit, tab):
    visit(tab, "search.html")
    tab.wait_for_function("Search.hasIndex()")
    script = (
        "q => Search._performSearch(...Search._parseQuery(q)).map(([page]) => page).reverse()"
    )
    found = {
        query: [
            page.removeprefix("book/") for page in tab.evaluate(script, query)[: len(pages)]
        ]
        for query, pages in SEARCHES.items()
    }
    assert found == SEARCHES


def test_the_keyboard_stops_at_controls_and_shows_where_it_is(visit, tab):
    tab.set_viewport_size({"width": 1280, "height": 650})
    visit(tab, f"{EXAMPLE}.html")
    tab.locator("article p a").first.focus()
    where = """() => {
      const stop = document.activeElement;
      const marked = [stop, stop.closest(".admonition-title") ?? stop].some((box) => {
        const { outlineStyle, boxShadow } = getComputedStyle(box);
        return outlineStyle !== "none" || boxShadow !== "none";
      });
      const kind = stop.matches(".handle") ? "handle" : stop.localName;
      return stop.closest("article") && [kind, marked];
    }"""
    kinds = set()
    while tab.keyboard.press("Tab") or (stop := tab.evaluate(where)):
        kind, marked = stop
        kinds.add(kind)
        if kind == "handle":
            for part in ".na-drag [role=status]", ".na-drag .knob":
                expect(tab.locator(part)).to_be_in_viewport(ratio=0.99)
        else:
            assert marked, kind
    assert (
        {"handle", "summary"}
        <= kinds
        <= {"a", "button", "summary", "input", "textarea", "handle"}
    )


def test_search_results_show_no_raw_tex(visit, tab):
    visit(tab, "book/index.html")
    tab.keyboard.press("Control+k")
    tab.keyboard.type("Remark 34")
    tab.keyboard.press("Enter")
    results = tab.locator("#search-results")
    first = results.locator("li a").first
    expect(first).to_have_attribute("href", f"{EXAMPLE}.html#remark-34", timeout=30_000)

    visit(tab, "search.html?q=median")
    expect(results).to_contain_text("Search finished", timeout=30_000)
    expect(results.locator("li:not(:has(p.context, .na-badge, span))")).to_have_count(
        0, timeout=60_000
    )
    expect(results.locator(".math:not(:has(mjx-container))")).to_have_count(0, timeout=30_000)
    assert results.locator("mjx-container").count() > 0
    assert not re.search(r"\\[a-zA-Z(\[]|\$", results.inner_text())
    assert tab.outside == []


def test_on_a_phone_in_the_dark(visit, tab):
    tab.set_viewport_size({"width": 375, "height": 800})
    tab.emulate_media(color_scheme="dark")
    visit(tab, f"{EXAMPLE}.html")
    picture = tab.locator(".na-explore img:visible").first.screenshot()
    shade = np.asarray(Image.open(io.BytesIO(picture)).convert("L"))
    assert np.median(shade[:, 1]) < 50  # the margin is dark,
    assert np.percentile(shade, 99.9) > 120  # and the marks stand out from it

    tab.locator("button.secondary-toggle:visible").click()
    tab.locator("dialog[open] a[href='#remark-34']").click()
    expect(tab.locator("dialog[open]")).to_have_count(0)
    expect(tab.locator("#remark-34 > :is(h2, h3)")).to_be_in_viewport()
    tab.evaluate("scrollTo(0, 0)")
    tab.locator("button.primary-toggle:visible").click()
    expect(tab.locator(".bd-sidenav").get_by_role("link").first).to_be_in_viewport()

    visit(tab, "book/notation.html")
    table = tab.locator("article .pst-scrollable-table-container").first
    assert table.evaluate("box => { box.scrollLeft = 100; return box.scrollLeft }") == 100


def ink(pdf):
    """Return the printout's text, and every colour that fills something on it."""
    pages = PdfReader(io.BytesIO(pdf)).pages
    steps = [step for page in pages for step in page.get_contents().operations]
    colours = {tuple(map(float, values)) for values, operator in steps if operator == b"rg"}
    return " ".join(" ".join(page.extract_text() for page in pages).split()), colours


def test_a_printout_is_the_same_from_light_and_dark_mode(visit, tab):
    visit(tab, f"{EXAMPLE}.html")
    text, colours = ink(tab.pdf(format="A4", print_background=True))
    tab.evaluate(
        "Object.assign(document.documentElement.dataset, {mode: 'dark', theme: 'dark'})"
    )
    assert ink(tab.pdf(format="A4", print_background=True)) == (text, colours)
    expect(tab.locator("html")).to_have_attribute("data-theme", "dark")

    assert text.startswith("Remark 34: CWTM")
    assert "Theorem " in text  # of the formal statement, whose fold is closed on the screen
    assert "Show the" not in text


def test_the_copy_button_leaves_out_prompts_and_results(visit, tab):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(tab, "book/reference.html")
    example = tab.locator("div.highlight:has(.gp):has(.go)").first
    example.locator(".copybtn").click()
    lines = example.locator("pre").text_content().splitlines()
    code = [line[4:] for line in lines if line.startswith((">>> ", "... "))]
    copied = tab.evaluate("navigator.clipboard.readText()").splitlines()
    assert [line for line in copied if line] == code


@pytest.mark.parametrize("served", [True, False], ids=["served", "from a folder"])
def test_the_download_button_saves_the_notebook(site, built, tab, served):
    tab.goto(f"{site if served else built.as_uri()}/{EXAMPLE}.html")
    tab.locator(".dropdown-download-buttons > button").hover()
    with tab.expect_download() as download:
        tab.locator("a.btn-download-source-button").click()
    assert download.value.suggested_filename == "1-remark-34.ipynb"
    note, *cells = nbformat.read(download.value.path(), 4).cells
    assert "pip install" in note.source
    assert cells == nbformat.read(BOOK.parent / f"{EXAMPLE}.ipynb", 4).cells


@pytest.mark.usefixtures("site")
def test_sliders_and_search_work_from_a_folder(built, tab):
    tab.goto((built / "index.html").as_uri())
    figure = tab.locator(".na-explore:has(input)").first
    figure.get_by_role("slider").first.press("Home")
    before = figure.locator("img").get_attribute("src")
    figure.get_by_role("slider").first.press("ArrowRight")
    expect(figure.locator("img")).not_to_have_attribute("src", before)
    expect(figure.locator("img")).to_have_js_property("naturalWidth", 960)

    tab.goto(f"{built.as_uri()}/search.html?q=A.lemma-11")
    expect(tab.locator("#search-results li a").first).to_have_text("A, Lemma 11")
