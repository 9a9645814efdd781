"""claims.toml and the notebooks hold each other in place."""

import json
import re
import shutil
from dataclasses import replace
from graphlib import TopologicalSorter

import pytest
from claims import BOOK, disagreements, load, read_chapter
from docutils.nodes import make_id

CLAIMS = load()
ERRATA = (BOOK / "errata.md").read_text("utf-8")
NUMBERED = {
    "A": {
        "theorem": "1 3 4 6 19 20 22 25 31 38",
        "lemma": "8 11 14 26 27 28 29 30 32 33 35 36 37",
        "corollary": "7 9 12",
        "definition": "5 10 13 15 16 17 18",
        "remark": "2 21 34",
        "assumption": "1",
    },
    "B": {
        "theorem": "2.1 3.1 3.2 3.3 4.1 4.2 E.1 G.1",
        "lemma": "2.1 3.1 3.2 3.3 B.1 D.1 D.2 D.3 D.4 E.1 E.2 E.3 E.4 E.5 E.6 G.1 G.2",
        "corollary": "3.5",
        "definition": "2.1",
        "remark": "3.4",
        "assumption": "3.1 3.2 3.3 3.4 4.1 4.2 B.1 B.2",
    },
}


def test_the_ledger_and_the_notebooks_agree():
    assert disagreements(CLAIMS) == []


@pytest.mark.parametrize(("paper", "count"), [("A", 37), ("B", 36)])
def test_every_numbered_statement_is_listed(paper, count):
    ids = {f"{paper}.{kind}-{k}" for kind, ks in NUMBERED[paper].items() for k in ks.split()}
    assert len(ids) == count
    assert {claim.id for claim in CLAIMS if claim.paper == paper} == ids


def test_no_proof_rests_on_itself():
    order = TopologicalSorter({claim.id: claim.uses for claim in CLAIMS}).static_order()
    assert len(list(order)) == len(CLAIMS)


def test_the_errata_list_each_repair_under_the_ledgers_verdict():
    rows = re.findall(r"^\| ([AB]), (.*\(#(.*?)\).*?) \| ([a-z ]+) \|", ERRATA, re.M)
    listed = {
        (paper, name): (kind, entry)
        for paper, where, entry, kind in rows
        for name in re.findall(r"[A-Z][a-z]+ [\w.]*\d", where)
    }
    repairs = [c for c in CLAIMS if c.verdict in ("vacuous", "corrected", "proof gap", "typo")]
    assert set(listed) == {(c.paper, c.name) for c in repairs}
    _, *pieces = re.split(r"^##+ (.*)$", ERRATA, flags=re.M)
    entries = dict(zip(map(make_id, pieces[::2]), pieces[1::2], strict=True))
    for claim in repairs:
        kind, entry = listed[claim.paper, claim.name]
        assert kind == claim.verdict, claim.id
        assert kind in re.search(r"\*\*Kind\.\*\*(.*)", entries[entry])[1].lower(), claim.id
        assert f"{claim.chapter}#{claim.anchor})" in entries[entry], claim.id


def test_only_what_has_an_erratum_is_refuted():
    for claim in CLAIMS:
        lines = read_chapter(BOOK / claim.chapter)[1]
        if any(line.refuted and line.id == claim.id for line in lines):
            assert f"{claim.chapter}#{claim.anchor})" in ERRATA, claim.id


@pytest.mark.parametrize("page", ["index.ipynb", "../README.md"])
def test_the_front_pages_say_what_the_ledger_and_the_errata_say(page):
    text = (BOOK / page).read_text("utf-8")
    assert ERRATA.split("\n\n")[1] in text
    verdicts = {c.id: c.verdict for c in CLAIMS}
    passed = [f"A.theorem-{k}" for k in (1, 3, 6)] + [
        f"B.theorem-{k}" for k in (3.1, 3.2, 3.3, 4.1)
    ]
    assert {verdicts[id_] for id_ in passed} <= {"holds", "sharpened"}
    assert (verdicts["A.theorem-4"], verdicts["B.theorem-4.2"]) == ("corrected", "vacuous")
    assert f"all {sum(c.paper != 'ours' for c in CLAIMS)} numbered statements" in text
    sources = [c.source for c in CLAIMS if c.paper == "B" and c.verdict == "holds"]
    assert f"{sources.count('rederived')} of its {len(sources)} statements" in text


def test_a_numbered_statement_is_its_own_heading():
    for claim in CLAIMS:
        assert claim.paper == "ours" or claim.anchor == make_id(claim.name)


def test_deleting_any_checking_cell_is_noticed(tmp_path):
    chapter = "paper-a/1-remark-34.ipynb"
    claims = [replace(c, uses=[]) for c in CLAIMS if c.chapter == chapter]
    (tmp_path / "paper-a").mkdir()
    copy = shutil.copy(BOOK / chapter, tmp_path / chapter)
    assert disagreements(claims, tmp_path) == []
    notebook = json.loads(copy.read_text("utf-8"))
    checking = [c for c in notebook["cells"] if "checks" in c["metadata"].get("tags", [])]
    assert len(checking) >= 3
    for cell in checking:
        others = [other for other in notebook["cells"] if other is not cell]
        copy.write_text(json.dumps({**notebook, "cells": others}))
        assert disagreements(claims, tmp_path) != []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"verdict": "corrected"}, "needs a refutation"),
        ({"verdict": "corrected"}, "Coq must refute it"),
        ({"proof": "theorem_4_refuted"}, "Coq must refute it"),
        ({"anchor": "your-turn"}, "no check under its heading"),
        ({"anchor": "nowhere"}, "needs one heading"),
        ({"id": "A.remark-35"}, "A.remark-34: checked in"),
        ({"uses": ["A.lemma-99"]}, "uses A.lemma-99"),
    ],
)
def test_a_wrong_entry_is_noticed(change, message):
    claims = [replace(c, **change) if c.id == "A.remark-34" else c for c in CLAIMS]
    assert message in "\n".join(disagreements(claims))


def test_evidence_that_no_check_prints_is_noticed():
    claims = [replace(c, evidence="sampled") if c.id == "A.lemma-33" else c for c in CLAIMS]
    assert disagreements(claims) == ["A.lemma-33: no check prints sampled evidence"]


def test_a_stored_line_without_its_call_does_not_count(tmp_path):
    cell = {
        "cell_type": "code",
        "source": ['# check("A.theorem-1", 0, below=1)'],
        "outputs": [{"text": ["A.theorem-1 ok 0 < 1 exact\n"]}],
    }
    (tmp_path / "x.ipynb").write_text(json.dumps({"cells": [cell]}))
    assert read_chapter(tmp_path / "x.ipynb") == ([], [], [])
