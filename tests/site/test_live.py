"""The "Your turn" cells, run in the page by the Python that the site ships."""

import nbformat
import pytest
from bs4 import BeautifulSoup
from live import runs_in_a_browser
from playwright.sync_api import expect
from refresh import BOOK, chapters

EXAMPLE = "book/paper-a/1-remark-34.html"
SLOW = 180_000  # milliseconds, for a machine that is busy with other tests
TURNS = {
    f"{path.stem}-{k}": (path, cell)
    for path in chapters()
    for k, cell in enumerate(nbformat.read(path, 4).cells)
    if "your-turn" in cell.metadata.get("tags", []) and runs_in_a_browser(cell.source)
}


@pytest.fixture(scope="module")
def runtime(browser, built, missing):
    if not (folder := built / "_static/python").exists():
        missing("the book was built without Run buttons: install npm")
    return folder


@pytest.fixture(scope="module")
def page(runtime, built, kept_tab):
    """Remark 34 from a folder, which allows less than a server does."""
    kept_tab.goto((built / EXAMPLE).as_uri())
    yield kept_tab
    assert (kept_tab.outside, kept_tab.errors) == ([], [])


def button(page, name):
    return page.locator(".na-run").get_by_role("button", name=name)


def finish(page):
    expect(button(page, "Stop")).to_be_disabled(timeout=SLOW)
    return page.locator(".na-printed").text_content()


def start(page, source):
    page.locator("textarea").fill(source)
    button(page, "Run").click()


def run(page, source):
    start(page, source)
    return finish(page)


@pytest.mark.parametrize("name", TURNS)
def test_a_cell_prints_its_stored_output(page, built, name):
    path, cell = TURNS[name]
    html = (built / path.relative_to(BOOK.parent)).with_suffix(".html").read_text("utf-8")
    shown = BeautifulSoup(html, "html.parser").select(".na-live .cell_input pre")
    assert cell.source in [code.get_text().rstrip() for code in shown]
    assert run(page, cell.source) == "".join(output.text for output in cell.outputs)


def test_the_package_does_not_rely_on_the_width_of_an_integer(page):
    source = """import numpy as np
from nonaffine import bounds, dynamics, losses, rules
print(np.array(1).dtype)
print(rules.mean(np.full((3, 1), 2**31 - 1)), losses.LeastSquares([[2**20]], [0]).gradients([1]))
print(bounds.trimmed_mean_stability(n=5, f=1, d=2, C=1, L=1, gamma=1, T=2**40)[0] > 2**38)
dynamics.descend(rules.mean, losses.LeastSquares([[1]], [0]), [0], gamma=1, steps=2**40,
                 keep=range(2**40))"""
    printed = run(page, source)
    assert printed.startswith("int32\n[2.14748365e+09] [[1.09951163e+12]]\nTrue\n")
    assert "list fewer of them in keep" in printed


def test_what_is_printed_stays_text(page):
    assert run(page, "print('<b>bold</b>'); '<i>'") == "<b>bold</b>\n'<i>'\n"
    assert page.locator(".na-printed *").count() == 0


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("kept = 1\nprint(kept)\nkept / 0", ["line 3", "kept / 0", "ZeroDivisionError"]),
        ("kept", ["NameError"]),
        ("def f(:", ["SyntaxError", "def f(:"]),
        ("input()", ["EOFError"]),
        ("raise SystemExit(3)", ["SystemExit"]),
        ("def f(): f()\nf()", ["RecursionError"]),
    ],
)
def test_an_error_shows_its_traceback(page, source, words):
    printed = run(page, source)
    assert all(word in printed for word in words) and "live_runner" not in printed


def test_stop_ends_endless_printing_and_the_next_run_works(page):
    start(page, "while True: print('again')")
    expect(page.locator(".na-printed")).to_contain_text("Only the first", timeout=SLOW)
    button(page, "Stop").click()
    assert len(finish(page)) < 21_000
    assert run(page, "print(6 * 7)") == "42\n"


def test_an_edit_by_keyboard_on_a_phone_under_a_sub_path(runtime, site, tab):
    tab.set_viewport_size({"width": 375, "height": 800})
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(f"{site}/{EXAMPLE}")
    editor, stale = tab.locator("textarea"), tab.locator(".na-stale")
    original = editor.input_value()
    editor.fill(original.replace("-0.3", "0.3"))
    expect(stale).to_be_visible()
    tab.reload()
    assert "[0.3, 0.8]" in editor.input_value()
    assert not any("/python/" in address for address in asked)

    editor.press("Shift+Enter")
    expect(tab.locator(".na-run")).to_contain_text("Python")
    assert "+0.00640" in finish(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    stored = tab.locator(".na-live .cell_output")
    expect(stored).to_be_hidden()
    tab.emulate_media(media="print")
    assert "-0.3" in tab.locator(".na-live").inner_text()
    assert "-0.00280" in tab.locator(".na-live").inner_text()
    expect(button(tab, "Run")).to_be_hidden()
    tab.emulate_media(media="screen")

    button(tab, "Reset").press("Enter")
    expect(editor).to_have_value(original)
    expect(stored).to_be_visible()
    expect(stale).to_be_hidden()
    assert (tab.outside, tab.errors) == ([], [])


def test_the_site_ships_the_licences(runtime, page):
    assert (
        page.locator(".na-run a").get_attribute("href") == (runtime / "licences.txt").as_uri()
    )
    text = (runtime / "licences.txt").read_text("utf-8")
    for words in "Mozilla Public License", "NumPy Developers", "PYTHON SOFTWARE FOUNDATION":
        assert words in text
