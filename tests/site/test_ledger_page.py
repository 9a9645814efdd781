"""From the ledger to a proof or an erratum: the filter, the badges and the links to send."""

import re
import zipfile

import formal
import pytest
from claims import BOOK, load
from playwright.sync_api import expect

CLAIMS = load()


def ids(**wanted):
    return {c.id for c in CLAIMS if all(getattr(c, key) == v for key, v in wanted.items())}


def shown(tab):
    script = "rows => rows.filter((row) => row.checkVisibility()).map((row) => row.id)"
    return set(tab.locator(".na-ledger tbody tr").evaluate_all(script))


def test_the_filter_reads_a_statement_as_people_cite_it(visit, tab):
    refuted = {claim.id for claim in CLAIMS if claim.refutations}
    found = {
        "A's Theorem 38": {"A.theorem-38"},
        "paper A’s Theorem 38": {"A.theorem-38"},
        "paper A Thm 38": {"A.theorem-38"},
        "Thm. 38 of paper A": {"A.theorem-38"},
        "B's Theorem 38": set(),
        "Cor. 7": {"A.corollary-7"},
        "paper B, Lemma E.1": {"B.lemma-E.1"},
        "Definition 5": {"A.definition-5"},
        "typo": ids(verdict="typo"),
        "Typos in paper B": ids(verdict="typo", paper="B"),
        "proof gap": ids(verdict="proof gap"),
        "refutation": refuted,
        "machine-checked refutation": refuted,
        "machine-checked": {claim.id for claim in CLAIMS if claim.proofs},
    }
    visit(tab, "book/ledger.html")
    for text, rows in found.items():
        tab.fill(".na-filter input", text)
        assert shown(tab) == rows, text
    tab.fill(".na-filter input", "typo")
    tab.get_by_role("button", name="Paper A").click()
    assert shown(tab) == ids(verdict="typo", paper="A")
    assert tab.errors == []


def test_a_badge_says_what_coq_has_checked(visit, tab):
    visit(tab, "book/ledger.html")
    badges = {
        "A.theorem-6": ["machine-checked"],
        "A.theorem-4": ["machine-checked refutation", "machine-checked repair"],
        "A.theorem-38": ["machine-checked refutation"],
        "A.lemma-37": ["machine-checked repair"],
        "A.lemma-8": [],
        "ours.trimmed-mean-kappa": ["machine-checked"],
    }
    for id_, texts in badges.items():
        assert tab.locator(f"[id='{id_}'] .na-tag").all_text_contents() == texts, id_


@pytest.mark.parametrize(
    ("page", "place", "badge", "theorem"),
    [
        ("ledger", "A.theorem-38", "refutation", "theorem_38_refuted"),
        ("errata", "theorems-19-and-22", "repair", "theorem_22"),
        ("paper-a/3-2-stability", "theorem-6", "machine-checked", "theorem_6"),
    ],
)
def test_a_badge_leads_to_its_theorem_opened(visit, tab, page, place, badge, theorem):
    visit(tab, f"book/{page}.html")
    tab.locator(f"[id='{place}'] a.na-tag", has_text=badge).click()
    tab.wait_for_url("**/proofs.html#*")  # and for its scripts, which close every fold
    opened = tab.locator(".na-formal:not(.toggle-hidden)")
    expect(opened).to_have_count(1)
    expect(opened.locator("pre")).to_have_text(re.compile(rf"^Theorem {theorem}\s"))
    expect(opened.locator(".admonition-title")).to_be_in_viewport()


def test_the_site_offers_the_coq_files_with_their_checker(visit, tab):
    visit(tab, "book/proofs.html")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="download the Coq files").click()
    root = BOOK.parent
    with zipfile.ZipFile(download.value.path()) as archive:
        for path in [*formal.THEOREMS.parent.rglob("*.v"), root / "tools/proofs.py"]:
            name = f"coq-proofs/{path.relative_to(root).as_posix()}"
            assert archive.read(name) == path.read_bytes()


def test_each_erratum_has_a_link_of_its_own(visit, tab):
    errata = (BOOK / "errata.md").read_text("utf-8")
    visit(tab, "book/errata.html")
    entries = tab.get_by_role("link", name="link to this entry")
    rows = tab.get_by_role("link", name="link to this row")
    expect(entries).to_have_count(errata.count("**Where.**"))
    expect(rows).to_have_count(tab.locator("article section section tbody tr").count())
    strays = "links => links.filter((a) => a.closest('tr, section').id !== a.hash.slice(1))"
    assert entries.or_(rows).evaluate_all(strays) == []

    sent = tab.locator("tr", has_text="Lemma 25").get_by_role("link").evaluate("a => a.href")
    tab.goto("about:blank")
    tab.goto(sent)
    expect(tab.locator("tr:target")).to_contain_text("Theorem 25")
    expect(tab.locator("tr:target")).to_be_in_viewport()

    tab.locator("#corollary-9").get_by_role("link", name="dispute it").click()
    expect(tab.get_by_role("heading", name="Disputing an entry")).to_be_in_viewport()
    # The tracker is named exactly when the site knows its repository.
    repository = tab.locator("a.btn-source-repository-button").evaluate_all(
        "links => links.map((a) => `${a.href}/issues`)"
    )
    outward = tab.locator("#disputing-an-entry a.external")
    assert outward.evaluate_all("links => links.map((a) => a.href)") == repository
