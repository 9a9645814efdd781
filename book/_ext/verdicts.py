"""Show each claim's verdict under its heading."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

from claims import Claim, load
from ledger_html import badge, phrase
from ledger_text import Fact, machine_checked, support


def _line(claim: Claim, page: str) -> str:
    folder = relative_uri(page, "book/ledger.html").removesuffix("ledger.html")
    badges = [badge(claim.verdict)]
    if claim.source == "ours":
        badges.append('<span class="na-tag">not in the paper</span>')
    badges += [phrase(fact, folder) for fact in machine_checked(claim)]
    facts = [
        phrase(fact, folder)
        for fact in [*support(claim), Fact(claim.id, "ledger", claim.id)]
    ]
    return f'<p class="na-verdict">{" ".join(badges)} <span>{" · ".join(facts)}</span></p>'


def add_verdicts(app: Sphinx, doctree: nodes.document) -> None:
    """Put each claim's verdict under its heading, linked to its row of the ledger."""
    page = app.env.docname
    sections = {i: s for s in doctree.findall(nodes.section) for i in s["ids"]}
    for claim in reversed(load()):
        if f"book/{claim.chapter}" == f"{page}.ipynb" and claim.anchor in sections:
            line = nodes.raw("", _line(claim, f"{page}.html"), format="html")
            sections[claim.anchor].insert(1, line)


def add_scripts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    if page == "book/ledger":
        app.add_js_file("ledger.js")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", add_verdicts)
    app.connect("html-page-context", add_scripts)
    app.set_html_assets_policy(
        "always"
    )  # else MathJax skips a page whose formulas are all ours
    return {"parallel_read_safe": True, "parallel_write_safe": True}
