"""The places that a search can name: statements, the map's rows, defined terms and titles."""

import html
import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from sphinx.application import Sphinx

from claims import BOOK, load
from ledger_html import badge, typeset
from ledger_text import title

LINK = re.compile(r"\[([^\]]*)\]\(([^)#]*)#?([^)]*)\)")


def _place(names: list[str], text: str) -> dict[str, Any]:
    """Return a place that leads where the first link in ``text`` does."""
    _, path, anchor = LINK.search(text).groups()
    return {
        "names": names,
        "title": html.escape(names[0]),
        "page": f"book/{posixpath.splitext(path)[0]}",
        "anchor": anchor,
        "words": typeset(re.sub(r"[*`]", "", LINK.sub(r"\1", text))),
    }


def map_rows() -> Iterator[dict[str, Any]]:
    """Yield each row of map.md, named by its paper and its first column."""
    _, *parts = re.split(r"^## ", (BOOK / "map.md").read_text("utf-8"), flags=re.M)
    for part in parts:
        paper = part.splitlines()[0]
        for name, what, where in re.findall(
            r"^\| (.*?) \| (.*?) \| (\[.*) \|$", part, re.M
        ):
            place = _place([f"{paper}, {name}"], where)
            yield place | {"words": typeset(what)}


def terms() -> Iterator[dict[str, Any]]:
    """Yield each word of notation.md whose entry links to its definition."""
    page = (BOOK / "notation.md").read_text("utf-8")
    for names, text in re.findall(r"^(.+)\n: (.+)$", page, re.M):
        if LINK.search(text):
            yield _place(names.split(", "), text) | {"title": html.escape(names)}


def statements() -> Iterator[dict[str, Any]]:
    for claim in load():
        yield {
            "names": [claim.id, title(claim)],
            "title": typeset(title(claim)),
            "page": f"book/{claim.chapter.removesuffix('.ipynb')}",
            "anchor": claim.anchor,
            "words": f"{badge(claim.verdict)} {typeset(claim.statement)}",
        }


def add_to_search(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    if page == "search":
        chapters = [
            {"names": [text], "title": html.escape(text), "page": name, "anchor": ""}
            for name, node in sorted(app.env.titles.items())
            for text in [node.astext()]
        ]
        places = [*map_rows(), *terms(), *statements(), *chapters]
        app.add_js_file(None, body=f"const PLACES = {json.dumps(places)};")
        app.add_js_file("search.js")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", add_to_search)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
