"""Run buttons for the "Your turn" cells that need only the package and NumPy."""

import json
import os
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

import live_runtime


def runs_in_a_browser(source: str) -> bool:
    """A cell that reads a table needs pandas, which has no build for the browser."""
    return "tables" not in source


def install(app: Sphinx) -> None:
    cache = Path(app.outdir).parent / "pyodide"
    try:
        live_runtime.fetch(cache)
    except live_runtime.Unavailable as reason:
        if os.environ.get("REQUIRE_PYODIDE"):
            raise
        app.connect("build-finished", lambda *_, why=reason: _explain(why))
        return
    live_runtime.write(cache, Path(app.outdir) / "_static" / "python")
    app.add_css_file("live.css", priority=900)
    app.add_js_file("live.js", **{"data-files": json.dumps(live_runtime.FILES)})


def _explain(reason: Exception) -> None:
    logging.getLogger(__name__).info(f"The pages have no Run buttons: {reason}.")


def mark_cells(app: Sphinx, doctree: nodes.document) -> None:
    for cell in doctree.findall(nodes.container):
        if "tag_your-turn" in cell["classes"]:
            source = next(cell.findall(nodes.literal_block)).astext()
            if runs_in_a_browser(source):
                cell["classes"].append("na-live")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", install)
    app.connect("doctree-read", mark_cells)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
