"""The Coq proofs, the guard around them, and what the book quotes from them."""

import os
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import formal
import pytest
from claims import BOOK, load
from docutils import nodes
from docutils.core import publish_doctree
from sphinx.errors import ExtensionError

import proofs

THEOREMS = formal.theorems()
EXAMPLES = proofs.code(proofs.SOURCE / "Examples.v")


@pytest.fixture(scope="module")
def coq():
    if not shutil.which("coqc"):
        (pytest.fail if os.environ.get("REQUIRE_COQ") else pytest.skip)(proofs.NO_COQ)


@pytest.fixture(scope="module")
def checked(coq):
    return proofs.verify()


@pytest.fixture
def project(tmp_path):
    """A scratch project with the real Makefile and tool, and no proofs yet."""
    for folder in ("tools", "proofs"):
        (tmp_path / folder).mkdir()
    for name in ("Makefile", "tools/proofs.py"):
        shutil.copy(proofs.ROOT / name, tmp_path / name)
    return tmp_path


def make_proofs(project, **files):
    for name, text in files.items():
        (project / "proofs" / f"{name}.v").write_text(text, "utf-8")
    command = ["make", "proofs", f"PYTHON={sys.executable}"]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


def test_every_theorem_is_proved_from_the_three_axioms(checked):
    stated = {name.removeprefix("Theorems.") for name in checked if "Theorems." in name}
    assert stated == set(THEOREMS)
    assert "theorem_1" in stated


def test_the_ledger_names_each_theorem_once_and_no_other():
    named = [name for claim in load() for name in claim.proofs]
    # These two check our own definitions against the paper's, and are no claim of anyone's.
    assert sorted([*named, "definition_10", "definition_13"]) == sorted(THEOREMS)


def test_a_theorem_named_for_a_statement_belongs_to_it():
    for claim in load():
        stem = claim.name.lower().replace(" ", "_").replace(".", "_")
        for name in claim.proofs:
            assert claim.paper == "ours" or f"{name}_".startswith(f"{stem}_"), claim.id


def test_a_refutation_spells_out_the_printed_statement_and_denies_it():
    refutations = {name for claim in load() for name in claim.refutations}
    for name, theorem in THEOREMS.items():
        marks = {
            "let printed " in theorem.formal,
            "~ printed " in theorem.formal,
            theorem.words.startswith("Printed: "),
        }
        assert marks == {name in refutations}, name


def test_the_page_lists_what_is_proved_and_what_is_refuted():
    page = (BOOK / "proofs.md").read_text("utf-8")
    _, proved, refuted, *_ = re.split(r"^## .*", page, flags=re.M)
    listed = re.findall(r"^\| ([AB]), \[(.*?)\]", refuted, re.M)
    assert set(listed) == {(c.paper, c.name) for c in load() if c.refutations}
    linked = set(re.findall(r"\]\((\S+?\.ipynb[^)]*)\)", proved))
    for claim in load():
        place = f"{claim.chapter}#{claim.anchor}"
        assert (place in linked) == (claim.proofs != claim.refutations), claim.id


@pytest.mark.parametrize(
    ("proof", "message"),
    [
        ("Admitted.", "Admitted is not allowed"),
        ("apply lemma_14. Qed.", "Unable to unify"),
    ],
)
def test_a_false_lemma_planted_among_the_proofs_fails(checked, project, proof, message):
    shutil.copytree(proofs.SOURCE, project / "proofs", dirs_exist_ok=True)
    shutil.copytree(proofs.BUILD, project / "_build/proofs")
    false_lemma = (
        "From Companion Require Import Definitions Theorems.\n"
        "Lemma planted d (l : loss d) L :\n"
        "  0 < L -> convex l -> smooth L l -> cocoercive (L / 2) (grad l).\n"
    )
    run = make_proofs(project, planted=f"{false_lemma}Proof. {proof}\n")
    assert run.returncode != 0
    assert message in run.stderr
    assert "planted.v" in run.stderr
    assert set(re.findall(r"compiling (\S+)", run.stdout)) <= {"planted.v"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(* one\ntwo *)\nLemma a : False. Abort.", "line 3: Abort"),
        ("Axiom a : False.", "Axiom is not allowed"),
        ("Unset Guard Checking.", "Checking is not allowed"),
        (
            "Class C := c : False. Local Declare Instance h : C. Lemma a : C. exact h. Qed.",
            "assumption: A.h",
        ),
        (
            "Require Import Classical_Prop. Lemma a P : P \\/ ~ P. apply classic. Qed.",
            "assumption: Classical_Prop.classic",
        ),
    ],
)
def test_what_coq_accepts_without_proof_is_refused(coq, project, text, message):
    run = make_proofs(project, A=text)
    assert run.returncode != 0
    assert message in run.stderr


def test_a_changed_definition_is_met_by_the_proofs_that_use_it(coq, project):
    proof = (
        "(* (* no *) Axiom here *) From Companion Require A.\n"
        "Lemma b : A.two = 2. reflexivity. Qed.\n"
    )
    assert make_proofs(project, A="Definition two := 2.", B=proof).returncode == 0
    for _ in range(2):  # a failure leaves nothing behind that a second run could trust
        assert "Unable to unify" in make_proofs(project, A="Definition two := 3.").stderr


def test_without_coq_the_tool_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="apt-get install coq"):
        proofs.main()


def test_a_quoted_statement_is_the_whole_statement():
    """A section would add hypotheses, and an import or a definition could rebind a name."""
    text = proofs.code(formal.THEOREMS)
    rest = re.sub(r"^Theorem .*?\bQed\.", "", text, flags=re.M | re.S)
    header = r"""From Coq Require Import Sorted Permutation\.
        From Companion Require Import Definitions\.
        From Companion Require (?!Import|Export)[\w ]+\."""
    assert re.fullmatch(" ".join(header.split()), " ".join(rest.split()))
    assert list(THEOREMS) == proofs.STATEMENT.findall(text)


def test_each_theorem_is_applied_in_an_example():
    assert set(THEOREMS) <= set(re.findall(r"\w+", EXAMPLES))


def test_each_property_has_a_case_that_fails_it():
    definitions = proofs.code(proofs.SOURCE / "Definitions.v")
    properties = set(re.findall(r"^Definition (\w+)[^.]* : Prop :=", definitions, re.M))
    assert {"convex", "robust"} <= properties <= set(re.findall(r"~ (\w+)", EXAMPLES))


def test_the_page_names_the_axioms_that_are_allowed():
    page = (BOOK / "proofs.md").read_text("utf-8")
    listed = set(re.findall(r"^\| `(\w+)` \|", page, re.M))
    assert listed == {axiom.rpartition(".")[2] for axiom in proofs.AXIOMS}


def test_a_fold_quotes_the_words_the_source_and_the_scope():
    claim = SimpleNamespace(id="A.lemma-14", proofs=["lemma_14"], refutations=[])
    fold = formal.claim_fold(claim, THEOREMS)
    _, words, statement, scope, _ = (child.astext() for child in fold.children)
    assert words.startswith("Let L > 0. The gradient")
    assert statement.startswith("Theorem lemma_14")
    assert f"{statement}\nProof." in formal.THEOREMS.read_text("utf-8")
    assert scope.startswith("Scope. The loss is defined")
    assert "dropdown" in fold["classes"]
    with pytest.raises(ExtensionError, match="no theorem 'lemma_14'"):
        formal.claim_fold(claim, {})


@pytest.mark.parametrize(
    ("id_", "title"),
    [
        ("A.theorem-6", "the formal statement"),
        ("A.theorem-38", "the refutation"),
        ("A.corollary-7", "the refutation and the repair"),
    ],
)
def test_a_folds_title_says_whether_the_statement_or_its_refutation_is_proved(id_, title):
    claim = next(claim for claim in load() if claim.id == id_)
    assert formal.claim_fold(claim, THEOREMS)[0].astext() == f"Proved by machine: {title}"


def test_a_theorem_without_a_scope_is_refused(tmp_path):
    path = tmp_path / "Theorems.v"
    path.write_text("(** Title\n\n    Words. *)\nTheorem t : True.\nProof. easy. Qed.\n")
    with pytest.raises(ExtensionError, match="above t needs three paragraphs"):
        formal.theorems(path)


@pytest.mark.parametrize(
    "body",
    [
        "Lead.\n\n.. note:: Statement.\n\nLater.",
        "Lead.\n\nStatement.\n\n.. container:: cell\n\n   Code.",
        "Statement.\n\n.. admonition:: Proof\n   :class: dropdown\n\n   Steps.",
        "Statement.",
    ],
)
def test_the_fold_follows_the_statement(body):
    page = publish_doctree(f"Before.\n\nClaim\n=====\n\n{body}")
    section = next(page.findall(nodes.section))
    assert section[formal.position(section) - 1].astext() == "Statement."
