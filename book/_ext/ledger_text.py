"""What the ledger says about the claims, and the plain Markdown that its stored page holds.

ledger_html.py shows the same facts on the built site, and decides none of them.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from docutils.nodes import make_id

from claims import (
    BOOK,
    CHECK_LINE,
    EVIDENCE,
    SOURCES,
    VERDICTS,
    Claim,
    load,
    read_chapter,
)

PAPERS = {"A": "Paper A", "B": "Paper B", "ours": "Ours"}
REPAIRS = [v for v in VERDICTS if v in ("vacuous", "corrected", "proof gap", "typo")]
COLUMNS = ["Statement", "In our words", "Verdict"]
WORDS = {
    **{f"{kind} evidence": meaning for kind, meaning in EVIDENCE.items()},
    "formula re-derived": SOURCES["rederived"],
    "not in the paper": SOURCES["ours"],
    "machine-checked": (
        "Coq has checked a proof of the statement, in whole or in part. "
        "[The proofs' page](proofs.md) quotes each theorem and gives its scope."
    ),
    "machine-checked refutation": (
        "Coq has checked that the statement fails as printed, or that nothing meets it."
    ),
    "machine-checked repair": (
        "Coq has checked a proof of the statement as we repair it, in whole or in part."
    ),
}
TEX = re.compile(r"\$([^$]+)\$")


@dataclass(frozen=True)
class Fact:
    """A phrase beside a verdict. It may lead to an anchor on the proofs' page or the errata."""

    text: str
    page: str = ""
    anchor: str = ""


def title(claim: Claim) -> str:
    """Return 'A, Theorem 4' for a paper's statement, and its heading for one of ours."""
    if claim.paper != "ours":
        return f"{claim.paper}, {claim.name}"
    headings = read_chapter(BOOK / claim.chapter)[0]
    return next((h for h in headings if make_id(h) == claim.anchor), claim.name)


def machine_checked(claim: Claim) -> list[Fact]:
    """Return what Coq has checked of the claim, each leading to the first such theorem."""
    proofs = [name for name in claim.proofs if name not in claim.refutations]
    repaired = claim.verdict in ("corrected", "typo")
    kinds = {
        "machine-checked refutation": claim.refutations,
        "machine-checked repair" if repaired else "machine-checked": proofs,
    }
    return [
        Fact(text, "proofs", make_id(names[0]))
        for text, names in kinds.items()
        if names
    ]


def support(claim: Claim) -> list[Fact]:
    """Return what else the verdict rests on, and the claim's erratum."""
    facts = [Fact(f"{claim.evidence} evidence")]
    if claim.source == "rederived":
        facts.append(Fact("formula re-derived"))
    if found := erratum(claim):
        facts.append(Fact(found[0], "errata", found[1]))
    return facts


def erratum(claim: Claim) -> tuple[str, str] | None:
    """Return a link's text, and the slug of the section of the errata that links to the claim."""
    page = (BOOK / "errata.md").read_text("utf-8")
    _, *pieces = re.split(r"^##+ (.*)$", page, flags=re.M)
    headings = [
        heading
        for heading, text in zip(pieces[::2], pieces[1::2], strict=True)
        if f"]({claim.chapter}#{claim.anchor})" in text
    ]
    if not headings:
        return None
    # Other entries may mention it in passing: "Theorems 19 and 22" is that of Theorem 22.
    kind, _, number = claim.name.partition(" ")
    own = [
        h for h in headings if kind in h and number in re.findall(r"\w+(?:\.\w+)*", h)
    ]
    text = "erratum" if claim.verdict in REPAIRS else "in the errata"
    return text, make_id((own or headings)[0])


def with_verdict(verdict: str) -> list[Claim]:
    return [claim for claim in load() if claim.verdict == verdict]


def in_need_of_repair() -> dict[str, list[Claim]]:
    """Return the claims that need repair by verdict, worst first."""
    return {
        verdict: claims for verdict in REPAIRS if (claims := with_verdict(verdict))
    }


def sound(paper: str) -> list[Claim]:
    """Return a paper's claims that need no repair."""
    return [c for c in load() if c.paper == paper and c.verdict not in REPAIRS]


def markdown(text: str) -> str:
    """Escape text for a table's cell, where even a bar in a formula would end the cell."""
    pieces = TEX.split(text)
    pieces[::2] = [
        re.sub(r"([\\`*_<\[\]|])", r"\\\1", words) for words in pieces[::2]
    ]
    pieces[1::2] = [
        "${}$".format(tex.replace(r"\|", r"\Vert{}").replace("|", r"\vert{}"))
        for tex in pieces[1::2]
    ]
    return "".join(pieces)


def table(head: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [head, ["---" for _ in head], *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def _link(claim: Claim) -> str:
    return f"[{markdown(title(claim))}]({claim.chapter}#{claim.anchor})"


def _fact(fact: Fact) -> str:
    if fact.page == "proofs":  # only the built page has an anchor for each theorem
        return f"[{fact.text}](proofs.md#the-statements)"
    return f"[{fact.text}]({fact.page}.md#{fact.anchor})" if fact.page else fact.text


def _row(claim: Claim) -> list[str]:
    verdict = [
        f"**{claim.verdict}**",
        *map(_fact, machine_checked(claim) + support(claim)),
    ]
    words = markdown(claim.statement)
    if claim.note:
        words += f" **Note.** {markdown(claim.note)}"
    return [_link(claim), words, ", ".join(verdict)]


def summary() -> str:
    numbered = [claim for claim in load() if claim.paper != "ours"]
    repairs = sum(claim.verdict in REPAIRS for claim in numbered)
    return (
        f"The two papers have {len(numbered)} numbered statements. Each has a verdict here, "
        "and cells check an instance or a step of the proof for each. "
        f"**{repairs} need repair**, and they come first. "
        f"The {len(load()) - len(numbered)} results of our own are listed apart."
    )


def rederived() -> str:
    holds = [claim for claim in with_verdict("holds") if claim.paper == "B"]
    count = sum(claim.source == "rederived" for claim in holds)
    return f"That is so for {count} of the {len(holds)} statements whose verdict is *holds*."


def repairs() -> str:
    return "\n\n".join(
        f"**{verdict.capitalize()}.** {VERDICTS[verdict]}\n\n{table(COLUMNS, map(_row, claims))}"
        for verdict, claims in in_need_of_repair().items()
    )


def rows(paper: str) -> str:
    return table(COLUMNS, map(_row, sound(paper)))


def dependencies(paper: str) -> str:
    claims = {claim.id: claim for claim in load()}
    lines = [
        f"- {_link(claim)} rests on {'; '.join(_link(claims[used]) for used in claim.uses)}."
        for claim in claims.values()
        if claim.paper == paper and claim.uses
    ]
    return "\n".join([":::{admonition} The list", ":class: dropdown", *lines, ":::"])


def counts() -> str:
    def count(verdicts: Iterable[str]) -> list[int]:
        papers = [claim.paper for claim in load() if claim.verdict in verdicts]
        return [papers.count(paper) for paper in PAPERS]

    lines = [[f"**{v}**", meaning, *count([v])] for v, meaning in VERDICTS.items()]
    head = ["Verdict", "Meaning", *PAPERS.values()]
    return table(head, [*lines, ["All", "", *count(VERDICTS)]])


def key() -> str:
    return table(["Word", "Meaning"], WORDS.items())


def _sample(claims: Iterable[Claim], word: str) -> str:
    """Return the shortest exact line in which a check of one of the claims printed this word."""
    lines = []
    for claim in claims:
        cells = json.loads((BOOK / claim.chapter).read_text("utf-8"))["cells"]
        outputs = [out for cell in cells for out in cell.get("outputs", [])]
        text = "".join("".join(out.get("text", "")) for out in outputs)
        lines += [
            m[0]
            for m in CHECK_LINE.finditer(text)
            if m.group(1, 2) == (claim.id, word)
        ]
    return min((line for line in lines if line.endswith(" exact")), key=len)


def samples() -> str:
    remark = [claim for claim in load() if claim.id == "A.remark-34"]
    lines = [
        _sample(remark, "ok"),
        _sample(remark, "control"),
        _sample(with_verdict("corrected"), "refuted"),
    ]
    return "\n".join(["```text", *lines, "```"])


PARTS = {
    "summary": summary,
    "filter": lambda: "",  # only the built page has one
    "repairs": repairs,
    "rederived": rederived,
    "rows": rows,
    "dependencies": dependencies,
    "counts": counts,
    "key": key,
    "samples": samples,
}
