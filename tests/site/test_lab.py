"""The chapters in a real JupyterLab, on loopback."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from claims import load
from nbformat.v4 import new_markdown_cell, new_notebook
from playwright.sync_api import expect
from refresh import BOOK, METADATA, chapters

# LAB_PYTHON points these tests at another environment, such as a replay of Binder's.
PYTHON = os.environ.get("LAB_PYTHON", sys.executable)
EXAMPLE = "paper-a/1-remark-34.ipynb"
CURRENT = "jupyterapp.shell.currentWidget"
SLOW = 60_000  # milliseconds, for a machine that is busy with other tests
LATE_FIGURE = """heading => {
    for (let box = heading; box; box = box.parentElement) box.style.overflowAnchor = "none";
    heading.style.marginTop = "1500px";
}"""


def prose(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    cells = nbformat.read(path, 4).cells
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A copy of the book, so that saving cannot touch the real one."""
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(BOOK, folder / "book")
    for name in "src", "proofs":
        shutil.copytree(BOOK.parent / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def lab(browser, home):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    options = f"""--no-browser --allow-root --ip=127.0.0.1 --port={port} --expose-app-in-browser
        --ServerApp.port_retries=0 --IdentityProvider.token={token} --LabApp.news_url=None
        --LabApp.extension_manager=readonly
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    (as_make_lab,) = re.findall(r"jupyter-lab (.*)", (BOOK.parent / "Makefile").read_text())
    folders = {f"JUPYTER_{k.upper()}_DIR": str(home / k) for k in ("config", "data", "runtime")}
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [PYTHON, "-m", "jupyterlab", *options.split(), *as_make_lab.split()],
            cwd=home,
            env=os.environ | folders,
            stdout=log,
            stderr=log,
        )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert server.poll() is None, (home / "log").read_text()
            time.sleep(0.2)
        yield lambda name: f"http://127.0.0.1:{port}/lab/tree/book/{name}?token={token}&reset"
    finally:
        server.terminate()
        server.wait(60)


def command(tab, name, arguments=None):
    script = "([name, args]) => jupyterapp.commands.execute(name, args).then(() => true)"
    tab.evaluate(script, [name, arguments or {}])


def start(tab, address):
    tab.goto(address)
    tab.wait_for_function("window.jupyterapp?.restored.then(() => true)", timeout=2 * SLOW)


def wait_for_kernel(tab):
    kernel = f"{CURRENT}?.sessionContext?.session?.kernel"
    tab.wait_for_function(f"{kernel}?.status === 'idle'", timeout=2 * SLOW)


def reopen(tab, name):
    """Close every page, and open this one as a double click in the file browser does."""
    tab.evaluate("[...jupyterapp.shell.widgets('main')].forEach((open) => open.dispose())")
    expect(tab.locator(".jp-Document")).to_have_count(0)
    command(tab, "docmanager:open", {"path": f"book/{name}"})


def test_a_chapter_shows_runs_follows_a_drag_and_survives_saving(lab, tab):
    cells = nbformat.read(BOOK / EXAMPLE, 4).cells
    stored = sum("image/png" in o.get("data", {}) for c in cells for o in c.get("outputs", []))
    checks = sum("checks" in cell.metadata.get("tags", []) for cell in cells)
    images = tab.locator(".jp-OutputArea .jp-RenderedImage img")
    hints = tab.locator(".jp-OutputArea-output", has_text="Choose Run All Cells to change")
    tab.set_viewport_size({"width": 1100, "height": 12_000})  # only cells in view are drawn
    start(tab, lab(EXAMPLE))
    assert stored > 0
    expect(images).to_have_count(stored, timeout=SLOW)

    wait_for_kernel(tab)
    expect(hints.first).to_be_visible()
    command(tab, "notebook:run-all-cells")  # as the hint says
    folds = tab.locator(".jp-OutputArea details:not([open]) summary", has_text="passed")
    expect(folds).to_have_count(checks, timeout=SLOW)
    expect(images).to_have_count(stored)
    assert tab.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

    figures = tab.locator(".jp-OutputArea:has(.noUi-handle)")
    expect(figures.first).to_be_visible(timeout=SLOW)
    for figure in figures.all():
        for slider in figure.locator(".noUi-base").all():
            image, handle = figure.locator("img"), slider.locator(".noUi-handle")
            before, track = image.get_attribute("src"), slider.bounding_box()
            handle.hover()
            tab.mouse.down()
            to_the_right = handle.bounding_box()["x"] < track["x"] + track["width"] / 2
            tab.mouse.move(track["x"] + (track["width"] if to_the_right else 0), track["y"])
            expect(image).not_to_have_attribute("src", before, timeout=SLOW)  # still held
            tab.mouse.up()
            expect(image).to_have_js_property("naturalWidth", 960)

    sliding = figures.count()
    command(tab, "docmanager:save")
    tab.evaluate(f"{CURRENT}.sessionContext.shutdown()")
    reopen(tab, EXAMPLE)
    wait_for_kernel(tab)
    expect(images).to_have_count(stored, timeout=SLOW)
    expect(hints).to_have_count(sliding)
    expect(tab.locator(".jp-OutputArea .jupyter-widgets")).to_have_count(0)
    assert tab.outside == []


def test_a_link_leads_to_its_heading(lab, home, tab):
    places = {claim.id: f"{claim.chapter}#{claim.anchor}" for claim in load()}
    targets = {
        "Lemma 11": places["A.lemma-11"],
        "Theorem G.1": places["B.theorem-G.1"],
        "Reading a check": "ledger.md#reading-a-check",
        "The end": "#the-end",
    }
    links = " ".join(f"[to {heading}]({address})" for heading, address in targets.items())
    filler = [new_markdown_cell("text\n\n" * 5) for _ in range(30)]
    cells = [new_markdown_cell(links), *filler, new_markdown_cell("## The end")]
    nbformat.write(new_notebook(cells=cells, metadata=METADATA), home / "book/links.ipynb")
    start(tab, lab("links.ipynb"))
    for heading in ["Lemma 11", *targets]:  # the second time, that chapter is already open
        link = tab.get_by_role("link", name=f"to {heading}")
        expect(link).to_have_attribute("href", re.compile("/files/|^#"), timeout=SLOW)
        link.click()
        found = tab.locator(".myst :is(h2, h3)", has_text=re.compile(f"^{heading}\\W*$"))
        expect(found).to_be_in_viewport(timeout=SLOW)
        if ".ipynb" in targets[heading]:  # no time goes on the cells far above it
            assert tab.evaluate(f"{CURRENT}.content.notebookConfig.windowingMode") == "full"
        tab.wait_for_timeout(1500)  # and it stays, once the figures above it are drawn
        expect(found).to_be_in_viewport()
        found.evaluate(LATE_FIGURE)
        expect(found).to_be_in_viewport(timeout=SLOW)
        tab.keyboard.press("Shift")
        tab.evaluate(f"{CURRENT}.content.scrollToItem?.(0).catch(() => {{}})")
        command(tab, "docmanager:open", {"path": "book/links.ipynb"})


def test_a_link_opens_a_source_file(lab, tab):
    start(tab, lab(""))
    for name, ending in ("reference.md", ".py"), ("proofs.md", ".v"):
        reopen(tab, name)
        link = tab.locator(f".myst a[href*='/files/'][href*='{ending}']").first
        link.click()
        tab.wait_for_function(f"{CURRENT}?.context?.path.endsWith('{ending}')")
        expect(tab.locator(".jp-FileEditor .cm-line").first).not_to_be_empty(timeout=SLOW)


def test_every_page_renders_without_raw_markup(lab, home, tab):
    start(tab, lab(""))
    page = tab.locator(".jp-MarkdownViewer .myst")
    for path in [*sorted(BOOK.glob("*.md")), *chapters()]:
        # One renderer draws cells and Markdown files, and a file opens several times faster.
        name, source = path.relative_to(BOOK).with_suffix(".md"), prose(path)
        (home / "book" / name).write_text(f"{source}\n\nEnd of the page.", "utf-8")
        reopen(tab, name.as_posix())
        expect(page).to_contain_text("End of the page.", timeout=SLOW)
        boxes = len(re.findall(r"^\s*[:`]{3,}\{(?!math)", source, re.M))
        assert page.locator("aside, details").count() == boxes, name
        assert page.locator("table").count() == len(re.findall(r"^\| ?:?---", source, re.M)), (
            name
        )
        assert page.locator("a[href*='.ipynb']").count() >= source.count(".ipynb)"), name
        text = page.inner_text()
        raw = r".*(?::::|:class:|\]\(|\$|\\[a-z]{3}|\*\*|<!--|Unknown Directive).*"
        for code in page.locator("code").all_inner_texts():
            text = text.replace(code, "", 1) if "*" in code or "$" in code else text
        assert re.findall(raw, text) == [], name
        assert page.locator(".katex-error, .text-red-500").count() == 0, name
