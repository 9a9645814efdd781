"""The ledger's data: claims.toml, and what the notebooks print under each claim's heading."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from docutils.nodes import make_id
from markdown_it import MarkdownIt

BOOK = Path(__file__).parent.parent

VERDICTS = {  # worst first
    "vacuous": "Nothing meets its hypotheses.",
    "corrected": (
        "It is false under the paper's own definitions, and the repair is ours. "
        "We say where another reading saves it."
    ),
    "proof gap": "It is true as intended, but its proof needs a new argument, which we give.",
    "typo": "Its letter is false, but the paper shows the intended form, which holds.",
    "sharpened": "It holds, and we prove a tighter form.",
    "holds": "No check contradicts it.",
    "definition": "A definition or an assumption.",
}
EVIDENCE = {
    "exact": (
        "Rational arithmetic on chosen instances. "
        "It can refute a universal statement, but cannot prove one."
    ),
    "numeric": "Deterministic floating point.",
    "sampled": "Seeded random trials; an estimate comes with its interval.",
}
SOURCES = {
    "printed": "As the paper prints it.",
    "rederived": "Our copy lacks the paper's formula, so we derived it again.",
    "ours": "Stated by us, and not by either paper.",
}
# What check, control and refute print: the id, the word, and the comparison.
CHECK_LINE = re.compile(r"^((?:A|B|ours)\.\S+) (ok|control|refuted) (.*)$", re.M)
CHECK_CALL = re.compile(r'^[^#\n]*\b(?:check|control|refute)\(\s*"([^"]+)"', re.M)


@dataclass(frozen=True)
class Claim:
    """One ``[[claim]]`` table; docs/extending.md explains the keys."""

    id: str
    statement: str
    verdict: str
    source: str
    chapter: str
    anchor: str
    checks: int
    evidence: str
    note: str = ""
    uses: list[str] = field(default_factory=list)
    proof: str | list[str] = ""

    @property
    def proofs(self) -> list[str]:
        """The theorems in proofs/ that refute it, or prove it or its repair, if only in part."""
        if isinstance(self.proof, str):
            return self.proof.split()
        return self.proof

    @property
    def refutations(self) -> list[str]:
        """Those of its theorems that refute it as printed."""
        return [name for name in self.proofs if name.endswith("_refuted")]

    @property
    def paper(self) -> str:
        return self.id.partition(".")[0]

    @property
    def name(self) -> str:
        """'Lemma D.2' for ``B.lemma-D.2``."""
        words = self.id.partition(".")[2].replace("-", " ")
        return words[0].upper() + words[1:]


@dataclass(frozen=True)
class Line:
    """One line that a check printed, and the headings above its cell."""

    id: str
    refuted: bool
    exact: bool
    headings: tuple[str, ...]


def load(path: Path = BOOK / "claims.toml") -> list[Claim]:
    return [
        Claim(**table) for table in tomllib.loads(path.read_text("utf-8"))["claim"]
    ]


def read_chapter(path: Path) -> tuple[list[str], list[Line], list[str]]:
    """Return a notebook's headings, its check lines, and the ids that its code names."""
    headings, lines, named = [], [], []
    above: dict[str, str] = {}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            tokens = MarkdownIt().parse(source)
            for k, token in enumerate(tokens):
                if token.type == "heading_open" and token.markup.startswith("#"):
                    headings.append(tokens[k + 1].content)
                    above = {tag: s for tag, s in above.items() if tag < token.tag}
                    above[token.tag] = make_id(headings[-1])
            continue
        calls = CHECK_CALL.findall(source)
        named += calls
        text = "".join(
            "".join(out.get("text", "")) for out in cell.get("outputs", [])
        )
        for id_, word, rest in CHECK_LINE.findall(text):
            if id_ in calls:  # a stored line whose call is gone counts for nothing
                exact = rest.endswith(" exact")
                lines.append(
                    Line(id_, word == "refuted", exact, tuple(above.values()))
                )
    return headings, lines, named


def disagreements(claims: list[Claim], book: Path = BOOK) -> list[str]:
    """Compare the ledger with the notebooks, both ways."""
    chapters = {
        path.relative_to(book).as_posix(): read_chapter(path)
        for path in sorted(book.rglob("*.ipynb"))
        if ".ipynb_checkpoints" not in path.parts
    }
    ids = [claim.id for claim in claims]
    found = [f"{id_}: listed twice" for id_ in sorted(set(ids)) if ids.count(id_) > 1]
    for chapter, (_, _, named) in chapters.items():
        found += [
            f"{id_}: checked in {chapter}, but not listed"
            for id_ in set(named) - set(ids)
        ]
    for claim in claims:
        headings, lines, _ = chapters.get(claim.chapter, ([], [], []))
        own = [x for x in lines if x.id == claim.id and claim.anchor in x.headings]
        faults = _faults(claim, own)
        if [make_id(h) for h in headings].count(claim.anchor) != 1:
            faults = [
                f"{claim.chapter} needs one heading with the slug {claim.anchor}"
            ]
        faults += [
            f"uses {other}, which is not listed"
            for other in set(claim.uses) - set(ids)
        ]
        found += [f"{claim.id}: {fault}" for fault in faults]
    return found


def _faults(claim: Claim, lines: list[Line]) -> list[str]:
    needs = {
        f"verdict must be one of {list(VERDICTS)}": claim.verdict in VERDICTS,
        f"source must be one of {list(SOURCES)}": claim.source in SOURCES,
        "source is ours exactly when the id is": (claim.source == "ours")
        == (claim.paper == "ours"),
        f"lists {claim.checks} checks, but its heading has {len(lines)}": claim.checks
        == len(lines),
        "has no check under its heading": bool(lines),
        f"evidence must be one of {list(EVIDENCE)}": claim.evidence in EVIDENCE,
        f"no check prints {claim.evidence} evidence": not lines
        or any(line.exact == (claim.evidence == "exact") for line in lines),
        "a correction needs a refutation and a checked repair": claim.verdict
        not in ("corrected", "typo")
        or {line.refuted for line in lines} == {True, False},
        "Coq must refute it exactly when it is corrected, or is the empty assumption": (
            bool(claim.refutations)
            == (
                claim.verdict == "corrected"
                or (claim.verdict == "vacuous" and "assumption" in claim.id)
            )
        ),
        "this verdict needs a note that explains it": bool(claim.note)
        or claim.verdict in ("holds", "definition"),
    }
    return [fault for fault, met in needs.items() if not met]
