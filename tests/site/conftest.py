"""A real Chromium that may ask for nothing beyond this machine, and the built site."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from filelock import FileLock
from refresh import BOOK

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # No other host resolves. Playwright's own way to block a request turns the cache off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
OUTSIDE = re.compile(r"^(https?|wss?)://(?!127\.0\.0\.1[:/])")


@pytest.fixture(scope="session")
def missing():
    """Skip for want of something, unless this run requires the browser tests."""
    return pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip


@pytest.fixture(scope="module")
def browser(missing):
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("CHROMIUM", ""), "google-chrome", "chromium", "chromium-browser"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        missing("no browser: install Chromium, or name its program in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="session")
def built():
    """The folder of the built book, which is built first if it is older than its sources."""
    if given := os.environ.get("BOOK_HTML"):
        return Path(given)
    root = BOOK.parent
    kinds = {".yml", ".py", ".ipynb", ".md", ".toml", ".css", ".js", ".v"}
    sources = [
        *root.glob("_*.yml"),
        *root.glob("src/**/*"),
        *root.glob("proofs/**/*"),
        *BOOK.rglob("*"),
    ]
    newest = max(path.stat().st_mtime for path in sources if path.suffix in kinds)
    index = root / "_build/html/searchindex.js"
    index.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(root / "_build/lock"):  # two workers may get here at once
        if not index.exists() or index.stat().st_mtime < newest:
            build = "from jupyter_book.cli.main import main; main()"
            subprocess.run(
                [sys.executable, "-c", build, "build", root, "--all", "-Wn"], check=True
            )
    return index.parent


@pytest.fixture(scope="module")
def site(browser, built):
    """The address of the built book, served on loopback under a sub-path, as GitHub Pages does."""

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def end_headers(self):
            self.send_header("Cache-Control", "max-age=3600")
            super().end_headers()

    handler = functools.partial(Quiet, directory=built.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{built.name}"
        server.shutdown()


def new_tab(browser):
    """A tab whose ``outside`` lists the requests it was denied, and ``errors`` its faults."""
    page = browser.new_page(viewport={"width": 1280, "height": 1000}, reduced_motion="reduce")
    page.set_default_timeout(90_000)  # the other worker may be keeping the machine busy
    page.outside, page.errors = [], []
    page.on("request", lambda r: OUTSIDE.match(r.url) and page.outside.append(r.url))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("requestfailed", lambda request: page.errors.append(request.url[:200]))
    page.on("response", lambda r: r.status >= 400 and page.errors.append(r.url))
    return page


@pytest.fixture
def tab(browser):
    with new_tab(browser) as page:
        yield page


@pytest.fixture(scope="module")
def kept_tab(browser):
    """One tab for many pages, which compiles the theme's scripts and MathJax only once."""
    with new_tab(browser) as page:
        yield page


@pytest.fixture
def visit(site):
    """Open a page of the built book in a tab, and wait for its formulas."""

    def go(tab, address):
        tab.goto(f"{site}/{address}")
        tab.evaluate("window.MathJax?.startup?.promise.then(() => true)")

    return go
