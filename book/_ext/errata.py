"""Give each entry of the errata a link of its own, and say where to dispute one."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from claims import load
from ledger_html import phrase
from ledger_text import erratum, machine_checked

PAGE = "book/errata"
DISPUTES = "disputing-an-entry"
ANCHOR_WORDS = 6  # enough to tell the rows apart, and short enough for an address


def _entry_line(anchor: str) -> nodes.raw:
    """Return the line under an entry's heading: what Coq has checked, and the two links."""
    tags: dict[str, str] = {}
    # An entry may cover two claims, and one with a refutation is the one to lead to.
    for claim in sorted(load(), key=lambda claim: not claim.refutations):
        if claim.proofs and erratum(claim) == ("erratum", anchor):
            for fact in machine_checked(claim):
                tags.setdefault(fact.text, phrase(fact))
    links = f'<a href="#{anchor}">link to this entry</a> · <a href="#{DISPUTES}">dispute it</a>'
    line = f'<p class="na-verdict">{" ".join(tags.values())} <span>{links}</span></p>'
    return nodes.raw("", line, format="html")


def _link_rows(section: nodes.section) -> None:
    """Name each row of a table of small points by the place that it gives."""
    taken = set()
    for body in section.findall(nodes.tbody):
        for row in body.findall(nodes.row):
            place = row[0].astext()
            words = nodes.make_id(place).split("-")[:ANCHOR_WORDS]
            anchor = "-".join(["at", *words])
            if anchor in taken:
                raise ExtensionError(
                    f"errata.md: two rows start with {place!r}; reword one"
                )
            taken.add(anchor)
            row["ids"].append(anchor)
            link = f'<small><a href="#{anchor}">link to this row</a></small>'
            row[0][-1].append(nodes.raw("", link, format="html"))


def add_links(app: Sphinx, doctree: nodes.document) -> None:
    if app.env.docname != PAGE:
        return
    _, *sections = doctree.findall(nodes.section)  # the first is the whole page
    for section in sections:
        anchor = section["ids"][0]
        if any(isinstance(child, nodes.table) for child in section):
            _link_rows(section)
        elif section[1].astext().startswith("Where."):
            section.insert(1, _entry_line(anchor))
        elif anchor == DISPUTES and (
            address := app.config.html_theme_options["repository_url"]
        ):
            tracker = nodes.reference(
                "", "its issue tracker", refuri=f"{address}/issues"
            )
            section += nodes.paragraph(
                "", "The repository takes disputes in ", tracker, nodes.Text(".")
            )


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", add_links)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
