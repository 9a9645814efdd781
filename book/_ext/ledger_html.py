"""The ledger as the built site shows it: rows that ledger.js filters, and the graphs."""

import html
import re
from importlib.util import find_spec

import ledger_text
from claims import VERDICTS, Claim, load
from ledger_text import COLUMNS, PAPERS, TEX, Fact, machine_checked, support, title


def typeset(text: str) -> str:
    """Escape text, and mark its formulas for MathJax."""
    span = r'<span class="math notranslate nohighlight">\\(\1\\)</span>'
    return TEX.sub(span, html.escape(text))


def address(claim: Claim) -> str:
    """Return the address of the claim's heading, from the folder book/."""
    return f"{claim.chapter.removesuffix('.ipynb')}.html#{claim.anchor}"


def _colour(verdict: str) -> str:
    return f"na-{verdict.replace(' ', '-')}"


def badge(verdict: str) -> str:
    return f'<span class="na-badge {_colour(verdict)}">{verdict}</span>'


def phrase(fact: Fact, folder: str = "") -> str:
    """Return a fact as text or a link. ``folder`` leads from the page to book/."""
    if not fact.page:
        return fact.text
    style = ' class="na-tag"' if fact.page == "proofs" else ""
    return f'<a{style} href="{folder}{fact.page}.html#{fact.anchor}">{fact.text}</a>'


def _keys(claim: Claim) -> dict[str, object]:
    """Return what the filter's buttons choose by."""
    return {
        "verdict": claim.verdict,
        "paper": claim.paper,
        "proved": bool(claim.proofs),
        "refuted": bool(claim.refutations),
    }


def _raw(markup: str) -> str:
    return f"````{{raw}} html\n{markup}\n````"


def _fold(summary: str, body: str) -> str:
    return f'<details class="na-fold"><summary>{summary}</summary>{body}</details>'


def _row(claim: Claim) -> str:
    facts = machine_checked(claim) + support(claim)
    small = "".join(f"<small>{phrase(fact)}</small>" for fact in facts)
    note = f"<small>{typeset(claim.note)}</small>" if claim.note else ""
    shown = [claim.id, title(claim), claim.statement, claim.note, claim.verdict]
    words = " ".join([*shown, *(fact.text for fact in facts)])
    keys = "".join(f' data-{key}="{value}"' for key, value in _keys(claim).items())
    return (
        f'<tr id="{claim.id}"{keys} data-words="{html.escape(words)}">'
        f'<th scope="row"><a href="{address(claim)}">{typeset(title(claim))}</a></th>'
        f"<td>{typeset(claim.statement)}{note}</td>"
        f"<td>{badge(claim.verdict)}{small}</td></tr>"
    )


def _table(claims: list[Claim], caption: str = "") -> str:
    head = "".join(f'<th scope="col">{name}</th>' for name in COLUMNS)
    return (
        f'<table class="na-ledger">{caption}<thead class="visually-hidden"><tr>{head}</tr></thead>'
        f"<tbody>{''.join(map(_row, claims))}</tbody></table>"
    )


def repairs() -> str:
    tables = [
        _table(
            claims,
            f"<caption><b>{verdict.capitalize()}.</b> {VERDICTS[verdict]}</caption>",
        )
        for verdict, claims in ledger_text.in_need_of_repair().items()
    ]
    return _raw("".join(tables))


def rows(paper: str) -> str:
    claims = ledger_text.sound(paper)
    summary = f"The {len(claims)} statements with no repair"
    if paper == "ours":
        summary = f"The {len(claims)} results"
    return _raw(_fold(summary, _table(claims)))


def _button(key: str, value: object, text: str, colour: str = "") -> str:
    count = sum(_keys(claim)[key] == value for claim in load())
    if not count:
        return ""
    return (
        f'<button type="button" class="{colour}" name="{key}" value="{value}" '
        f'aria-pressed="false">{text} ({count})</button>'
    )


def filter_bar() -> str:
    verdicts = [_button("verdict", v, v, _colour(v)) for v in VERDICTS]
    papers = [_button("paper", paper, name) for paper, name in PAPERS.items()]
    machine = _button("proved", True, "machine-checked")
    machine += _button("refuted", True, "machine-checked refutation")
    return _raw(
        '<form class="na-filter" aria-label="Filter the ledger" hidden>'
        '<input type="search" aria-label="Filter by name, id or words" autocomplete="off" '
        'placeholder="Filter: Lemma 11, clipping, proof gap …">'
        f'<div role="group" aria-label="Verdict">{"".join(verdicts)}</div>'
        f'<div role="group" aria-label="Source">{"".join(papers)}{machine}</div>'
        '<p><span role="status"></span> <button type="reset" hidden>Clear</button></p></form>'
    )


def dependencies(paper: str) -> str:
    """Draw which of a paper's results rests on which, or list it where Graphviz has no wheel."""
    if not find_spec("pygraphviz"):
        return ledger_text.dependencies(paper)
    import pygraphviz

    own = [claim for claim in load() if claim.paper == paper]
    edges = [(used, claim.id) for claim in own for used in claim.uses]
    shown = {claim.id for claim in own} | {used for used, _ in edges}
    graph = pygraphviz.AGraph(directed=True, rankdir="LR", bgcolor="transparent")
    graph.graph_attr.update(nodesep=0.14, ranksep=0.3, id=f"graph-{paper}")
    graph.node_attr.update(shape="box", style="rounded,filled", margin="0.07,0.04")
    graph.node_attr.update(fontname="Helvetica", fontsize=12, height=0.4)
    graph.edge_attr.update(arrowsize=0.6)
    for claim in (claim for claim in load() if claim.id in shown):
        prefix = "" if claim.paper == paper else f"{claim.paper}: "
        graph.add_node(
            claim.id,
            label=rf"{prefix}{claim.name}\n{claim.verdict}",
            href=address(claim),
            tooltip=f"{claim.name}, {claim.verdict}",
            **{"class": _colour(claim.verdict)},
        )
    graph.add_edges_from(edges)
    svg = graph.tred(copy=True).draw(format="svg", prog="dot").decode()
    svg = re.sub(r"<!--.*?-->", "", svg[svg.index("<svg") :], flags=re.S)
    body = (
        "<p>An arrow leads from a result to one whose proof uses it; an arrow that a longer "
        "chain implies is left out. Each box is a link.</p>"
        f'<div class="na-graph" role="group" tabindex="0" '
        f'aria-label="{PAPERS[paper]}: which result rests on which">{svg}</div>'
    )
    return _raw(_fold("The graph", body))


PARTS = {
    "filter": filter_bar,
    "repairs": repairs,
    "rows": rows,
    "dependencies": dependencies,
}
