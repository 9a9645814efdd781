"""Every built page: its markup, and one visit in Chromium as a desktop, a printer and a phone."""

import base64
import functools
import io
import json
from urllib.parse import unquote, urlsplit

import nbformat
import numpy as np
import pytest
import yaml
from bs4 import BeautifulSoup
from claims import CHECK_LINE, load
from PIL import Image
from refresh import BOOK

ROOT = BOOK.parent
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [TOC["root"], *(page["file"] for part in TOC["parts"] for page in part["chapters"])]
CHAPTERS = [name for name in PAGES if (ROOT / f"{name}.ipynb").exists()]
DESKTOP = {"width": 1280, "height": 1000}
PHONE = {"width": 375, "height": 800}
PAPER = {"width": 672, "height": 1000}  # A4, less the margins


@functools.cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


@pytest.mark.usefixtures("browser")  # with no browser, the book is not worth building
class TestMarkup:
    @pytest.mark.parametrize("name", PAGES)
    def test_links_lead_somewhere_and_the_page_is_light(self, built, name):
        path = built / f"{name}.html"
        page = parsed(path)
        for link in page.select("article a"):
            address = urlsplit(link.get("href") or link.get("xlink:href") or "")
            if not address.scheme:
                target = (
                    (path.parent / unquote(address.path)).resolve() if address.path else path
                )
                assert target.is_file(), link
                assert not address.fragment or parsed(target).find(id=address.fragment), link
        files = [i["src"] for i in page.select("img") if not i["src"].startswith("data:")]
        assert sum(p.stat().st_size for p in [path, *(path.parent / f for f in files)]) < 2e6

    @pytest.mark.parametrize("name", CHAPTERS)
    def test_every_step_of_a_control_has_its_own_frame(self, built, name):
        page = parsed(built / f"{name}.html")
        stored = (BOOK.parent / f"{name}.ipynb").read_text("utf-8")
        with_controls = page.select(".na-explore:has(.na-control)")
        assert page.select(".na-explore")
        assert len(with_controls) == stored.count("[Choose Run All Cells to change")
        for figure in page.select(".na-explore"):
            assert figure.img["alt"]
            assert figure.figcaption.get_text()
            pdf = (built / name).parent / figure.select_one(".na-pdf")["href"]
            assert pdf.read_bytes().startswith(b"%PDF")
            frames = [frame or figure.img["src"] for frame in json.loads(figure.script.string)]
            images = [Image.open(io.BytesIO(base64.b64decode(f.split(",")[1]))) for f in frames]
            assert {image.width for image in images} == {960}
            assert (
                images[0].convert("L").getpixel((0, 0)) == 255
            )  # dark mode inverts white paper
            sizes = [
                int(control.input["max"]) + 1 if control.input else len(control("button"))
                for control in figure.select(".na-control")
            ]
            grid = np.reshape([frames.index(frame) for frame in frames], sizes)
            for axis in range(grid.ndim):  # for some setting of the other controls
                assert np.diff(grid, axis=axis).all(axis=axis).any(), figure.img["alt"]

    @pytest.mark.parametrize("name", CHAPTERS)
    def test_a_fold_of_checks_is_titled_with_their_count(self, built, name):
        cells = nbformat.read(ROOT / f"{name}.ipynb", 4).cells
        counts = [
            len(CHECK_LINE.findall("".join(out.get("text", "") for out in cell.outputs)))
            for cell in cells
            if "checks" in cell.metadata.get("tags", [])
        ]
        folds = parsed(built / f"{name}.html").select(".tag_checks details:not([open])")
        assert [int(fold.summary.get_text().split()[0]) for fold in folds] == counts

    def test_the_reference_shows_the_constants(self, built):
        page = parsed(built / "book/reference.html")
        for name in "instances.MEDIAN_SADDLE", "plots.COLOURS":
            assert page.find(id=f"nonaffine.{name}").find_next("dd").get_text().strip()

    def test_every_claim_has_its_verdict_under_its_heading(self, built):
        for claim in load():
            page = parsed((built / "book" / claim.chapter).with_suffix(".html"))
            line = page.find("a", string=claim.id).find_parent("p", class_="na-verdict")
            assert line.parent["id"] == claim.anchor
            assert line.select_one(".na-badge").string == claim.verdict
            assert ("not in the paper" in line.get_text()) == (claim.paper == "ours")
            assert ("machine-checked" in line.get_text()) == bool(claim.proofs)

    @pytest.mark.parametrize(
        ("name", "closed"),
        [
            ("book/index", ["Beyond the papers"]),
            ("book/beyond/3-cycles", []),
        ],
    )
    def test_our_own_part_starts_closed_unless_the_page_is_in_it(self, built, name, closed):
        parts = parsed(built / f"{name}.html").select(".bd-links details:not([open]) > summary")
        assert [part.get_text().strip() for part in parts] == closed


# Work every control through its positions, and list the figures that show another frame.
STUCK_FIGURES = """figures => figures.filter((figure) => {
  const image = figure.querySelector("img"), opening = image.src;
  const frames = JSON.parse(figure.querySelector("script").textContent);
  const controls = [...figure.querySelectorAll(".na-control")].map((control) => {
    const slider = control.querySelector("input");
    if (!slider) return [...control.querySelectorAll("button")].map((b) => () => b.click());
    return Array.from({ length: +slider.max + 1 }, (_, k) => () => {
      slider.value = k;
      slider.dispatchEvent(new Event("input", { bubbles: true }));
    });
  });
  const shown = [];
  const work = ([first, ...rest]) =>
    first ? first.forEach((move) => (move(), work(rest))) : shown.push(image.src);
  work(controls);
  return shown.some((frame, k) => frame !== (frames[k] ?? opening));
}).map((figure) => figure.querySelector("img").alt)"""
# A formula is thousands of empty boxes, which would take most of axe's time. Keep only its size.
HOLLOW_FORMULAS = """() => {
  const formulas = [...document.querySelectorAll("mjx-math")];
  const sizes = formulas.map((formula) => formula.getBoundingClientRect());
  formulas.forEach((formula, k) => {
    formula.replaceChildren();
    Object.assign(formula.style, { width: `${sizes[k].width}px`, height: `${sizes[k].height}px` });
  });
  document.querySelectorAll("mjx-assistive-mml").forEach((copy) => copy.remove());
}"""
# Text, folded or not, below WCAG's contrast of 4.5. Axe's rule for this takes seconds a page.
FAINT_TEXT = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const over = ([r, g, b, a = 1], below) => [r, g, b].map((x, k) => a * x + (1 - a) * below[k]);
  const ground = (box) =>
    box ? over(channels(getComputedStyle(box).backgroundColor), ground(box.parentElement))
        : [255, 255, 255];
  const linear = (x) => (x <= 10.3 ? x / 3294.6 : ((x / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const hasText = (box) => [...box.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const boxes = document.querySelectorAll("article :not(script, style, svg *, .headerlink)");
  return [...boxes].filter(hasText).filter((box) => {
    const below = ground(box);
    const ratio = light(over(channels(getComputedStyle(box).color), below)) / light(below);
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((box) => box.outerHTML.slice(0, 80));
}"""
TOO_WIDE = """boxes => boxes.filter((box) => box.checkVisibility() && (
  box.scrollWidth > box.clientWidth + 1 || box.getBoundingClientRect().right > innerWidth + 1
)).map((box) => box.textContent.slice(0, 80))"""

OPEN_FOLDS = """() => {
  document.querySelectorAll("article details").forEach((fold) => (fold.open = true));
  document.querySelectorAll(".toggle-hidden").forEach((x) => x.classList.remove("toggle-hidden"));
}"""
# A box must show the sign, scroll and take the focus exactly when its content does not fit.
WRONGLY_MARKED = """async () => {
  for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
  const boxes = document.querySelectorAll(
    "article :is(pre:not(:has(+ textarea)), .math, .pst-scrollable-table-container)");
  return [...boxes].filter((box) => box.checkVisibility()).filter((box) => {
    const inner = box.querySelector(":scope > * > mjx-math")?.offsetWidth ?? box.scrollWidth;
    const cut = inner > box.clientWidth + 1;
    const sign = getComputedStyle(box, "::before").content.includes("scroll");
    const scrolls = getComputedStyle(box).overflowX === "auto";
    const stop = box.tabIndex === 0 || Boolean(box.querySelector("[tabindex='0']"));
    return cut ? !(sign && scrolls && stop) : sign || (stop && box.matches(".math"));
  }).map((box) => box.outerHTML.slice(0, 120));
}"""


def serious_faults(tab, **options):
    """Return what axe finds in the article; the theme's header and sidebars are not ours."""
    from axe_playwright_python.sync_playwright import Axe

    options |= {"resultTypes": ["violations"], "preload": False}  # it would refetch the styles
    if not tab.evaluate("'axe' in window"):
        tab.evaluate(Axe().axe_script)
    run = "options => axe.run('article.bd-article', options).then((found) => found.violations)"
    return [
        (fault["id"], fault["nodes"][0]["html"][:120], fault["nodes"][0]["failureSummary"])
        for fault in tab.evaluate(run, options)
        if fault["impact"] in ("serious", "critical")
    ]


def look_at(tab, visit, name):
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(media="screen", color_scheme="light")
    tab.outside, tab.errors = [], []
    visit(tab, f"{name}.html")
    assert tab.locator("mjx-merror").all_inner_texts() == []
    assert tab.locator("article .math:not(:has(mjx-container))").all_inner_texts() == []
    assert "$" not in "".join(tab.locator("article :is(p, td)").all_text_contents())
    assert tab.locator(".na-explore").evaluate_all(STUCK_FIGURES) == []
    tab.evaluate(HOLLOW_FORMULAS)
    assert serious_faults(tab, rules={"color-contrast": {"enabled": False}}) == []
    assert tab.evaluate(FAINT_TEXT) == []
    tab.evaluate(OPEN_FOLDS)
    assert tab.evaluate("document.documentElement.scrollWidth") <= DESKTOP["width"]

    tab.set_viewport_size(PHONE)
    tab.emulate_media(color_scheme="dark")
    tab.wait_for_function("document.documentElement.dataset.theme === 'dark'")
    tab.evaluate("document.getAnimations().forEach((fade) => fade.finish())")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert tab.evaluate(WRONGLY_MARKED) == []
    assert tab.evaluate(FAINT_TEXT) == []
    styles = "(boxes, key) => boxes.map((box) => getComputedStyle(box)[key])"
    assert all(
        "invert" in f for f in tab.locator(".na-explore img").evaluate_all(styles, "filter")
    )
    printed = tab.locator(".cell:not(.tag_checks) .cell_output pre")
    assert set(printed.evaluate_all(styles, "whiteSpace")) <= {"pre"}

    tab.set_viewport_size(PAPER)
    tab.emulate_media(media="print")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tab.locator("article :is(pre, table, div.math)").evaluate_all(TOO_WIDE) == []
    assert set(tab.locator("article figure").evaluate_all(styles, "breakInside")) <= {"avoid"}
    assert (tab.outside, tab.errors) == ([], [])


# pytest hands a whole class to one worker, so two classes let two workers share the pages.
class TestEvenPages:
    @pytest.mark.parametrize("name", PAGES[::2])
    def test_page(self, kept_tab, visit, name):
        look_at(kept_tab, visit, name)


class TestOddPages:
    @pytest.mark.parametrize("name", PAGES[1::2])
    def test_page(self, kept_tab, visit, name):
        look_at(kept_tab, visit, name)
