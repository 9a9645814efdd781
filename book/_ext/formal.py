"""Quote the theorems of proofs/Theorems.v in the book. This reads text, and needs no Coq."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from claims import BOOK, Claim, load

THEOREMS = BOOK.parent / "proofs" / "Theorems.v"
DEFINITIONS = THEOREMS.with_name("Definitions.v")
PAGE = "book/proofs"
ARCHIVE = "coq-proofs.zip"
# A comment with its paragraphs, then the statement as far as its proof.
ENTRY = re.compile(r"\(\*\*((?:(?!\*\)).)*)\*\)\n(Theorem (\w+).*?)\nProof\.", re.S)


@dataclass(frozen=True)
class Theorem:
    """One statement of Theorems.v, with the three paragraphs of the comment above it."""

    title: str
    words: str
    scope: str
    formal: str


def theorems(path: Path = THEOREMS) -> dict[str, Theorem]:
    """Return the theorems by name, in the order of the file."""
    found = {}
    for comment, formal, name in ENTRY.findall(path.read_text("utf-8")):
        parts = [" ".join(paragraph.split()) for paragraph in comment.split("\n\n")]
        if len(parts) != 3 or not parts[2].startswith("Scope: "):
            raise ExtensionError(
                f"{path.name}: the comment above {name} needs three paragraphs: "
                "a title, the statement in words, and one that starts with 'Scope:'"
            )
        title, words, scope = parts
        found[name] = Theorem(title, words, scope.removeprefix("Scope: "), formal)
    return found


def _coq(text: str) -> nodes.literal_block:
    return nodes.literal_block(text, text, language="coq")


def _quotation(theorem: Theorem) -> list[nodes.Element]:
    scope = nodes.paragraph(
        "", "", nodes.strong(text="Scope. "), nodes.Text(theorem.scope)
    )
    return [nodes.paragraph(text=theorem.words), _coq(theorem.formal), scope]


def _fold(
    title: str, body: list[nodes.Element], anchor: str = ""
) -> nodes.admonition:
    return nodes.admonition(
        "",
        nodes.title(text=title),
        *body,
        classes=["dropdown", "na-formal"],
        ids=[anchor] if anchor else [],
    )


def claim_fold(claim: Claim, known: dict[str, Theorem]) -> nodes.admonition:
    """Return the closed fold that quotes every theorem that a claim names."""
    body = []
    for name in claim.proofs:
        if name not in known:
            raise ExtensionError(
                f"{claim.id}: {THEOREMS.name} has no theorem {name!r}"
            )
        if len(claim.proofs) > 1:
            body.append(nodes.paragraph("", "", nodes.strong(text=known[name].title)))
        body += _quotation(known[name])
    link = addnodes.pending_xref(
        "",
        nodes.inline(text="How to read this, and what you must trust"),
        refdomain="std",
        reftype="doc",
        reftarget=f"/{PAGE}",
        refexplicit=True,
        refwarn=True,
    )
    limit = "Coq checks the mathematics, and not the Python code. "
    body.append(nodes.paragraph("", limit, link, nodes.Text(".")))
    title = "Proved by machine: the formal statement"
    if claim.refutations:
        repaired = claim.proofs != claim.refutations
        title = f"Proved by machine: the refutation{' and the repair' if repaired else ''}"
    return _fold(title, body)


def position(section: nodes.section) -> int:
    """Return the place after the statement's box, or else after the opening prose."""
    for k, child in enumerate(section.children):
        if isinstance(child, nodes.Admonition) and "dropdown" not in child["classes"]:
            return k + 1
    for k, child in enumerate(section.children):
        if isinstance(child, nodes.section | nodes.container | nodes.Admonition):
            return k
    return len(section.children)


def add_folds(app: Sphinx, doctree: nodes.document) -> None:
    """Quote each claim's theorems in its chapter, and both files on the page about them."""
    page = app.env.docname
    sections = {i: s for s in doctree.findall(nodes.section) for i in s["ids"]}
    for claim in reversed(load()):
        here = f"book/{claim.chapter}" == f"{page}.ipynb"
        if here and claim.proofs and claim.anchor in sections:
            section = sections[claim.anchor]
            section.insert(position(section), claim_fold(claim, theorems()))
    if page == PAGE:
        definitions = _coq(DEFINITIONS.read_text("utf-8"))
        sections["the-definitions"] += _fold(
            "All the definitions", [definitions], "definitions"
        )
        sections["check-it-yourself"] += _offer()
        for name, theorem in theorems().items():
            fold = _fold(theorem.title, _quotation(theorem), nodes.make_id(name))
            sections["the-statements"] += fold


def _offer() -> nodes.paragraph:
    link = nodes.reference(
        "", "download the Coq files", refuri=f"../_static/{ARCHIVE}"
    )
    command = nodes.literal(text="python3 tools/proofs.py")
    return nodes.paragraph(
        "",
        "Without the repository, ",
        link,
        nodes.Text(", unpack them, and run "),
        command,
        nodes.Text(" in that folder. It needs Coq and Python, and nothing else."),
    )


def write_archive(app: Sphinx, error: Exception | None) -> None:
    """Pack the proofs with the script that checks them."""
    if error is None and app.builder.format == "html":
        root = BOOK.parent
        paths = [*sorted(root.glob("proofs/**/*.v")), root / "proofs/_CoqProject"]
        target = Path(app.outdir) / "_static" / ARCHIVE
        with zipfile.ZipFile(
            target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            for path in [*paths, root / "tools/proofs.py", root / "LICENSE"]:
                archive.write(path, target.stem / path.relative_to(root))


def add_script(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    if page == PAGE:
        app.add_js_file("proofs.js")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", add_folds)
    app.connect("html-page-context", add_script)
    app.connect("build-finished", write_archive)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
