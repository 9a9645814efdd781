"""The build itself, on a scratch book with the real configuration."""

import os
import re
import shutil
import subprocess
import sys

import live_runtime
import nbformat
import pytest
from launch import EXAMPLE, repository_url
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from refresh import BOOK, METADATA, refresh

ADDRESSES = ("BOOK_REPOSITORY_URL", "GITHUB_REPOSITORY")
NO_NPM = {"PATH": "", "REQUIRE_PYODIDE": ""}
TO_EXAMPLE = "[the example](paper-a/1-remark-34.md)"


def write(path, *, code="x = 1", prose=""):
    cells = [new_markdown_cell(f"# Page\n\n{prose}"), new_code_cell(code)]
    nbformat.write(new_notebook(cells=cells, metadata=METADATA), path)


def build(root, *, address="", **page):
    """Build with the flags that the Makefile uses, and return the run and the page."""
    for folder in ("_ext", "_static"):
        shutil.copytree(BOOK / folder, root / "book" / folder, dirs_exist_ok=True)
    for name in "_config.yml", "LICENSE", "proofs/_CoqProject", "tools/proofs.py":
        (root / name).parent.mkdir(exist_ok=True)
        shutil.copy(BOOK.parent / name, root / name)
    (root / "book/claims.toml").write_text("claim = []")
    for name in "map.md", "notation.md":
        (root / "book" / name).touch()
    (root / EXAMPLE).parent.mkdir()
    (root / f"{EXAMPLE}.md").write_text("# The example")
    contents = f"format: jb-book\nroot: book/page\nchapters: [file: {EXAMPLE}]"
    (root / "_toc.yml").write_text(contents)
    write(root / "book/page.ipynb", **page)
    flags = re.search("jupyter-book (build .*)", (BOOK.parent / "Makefile").read_text())[1]
    run = subprocess.run(
        [
            sys.executable,
            "-c",
            "from jupyter_book.cli.main import main; main()",
            *flags.split(),
        ],
        cwd=root,
        env=os.environ | dict.fromkeys(ADDRESSES, "") | {ADDRESSES[0]: address} | NO_NPM,
        capture_output=True,
        text=True,
    )
    built = root / "_build/html/book/page.html"
    return run, built.read_text("utf-8") if built.exists() else ""


def test_a_failed_cell_fails_the_build(tmp_path):
    run, _ = build(tmp_path, code="assert 2 < 1")
    assert run.returncode != 0
    assert "AssertionError" in run.stdout + run.stderr


def test_a_warning_or_a_dead_link_fails_the_build(tmp_path):
    links = f"[file](gone.ipynb), [heading](page.ipynb#lost), {TO_EXAMPLE}"
    run, page = build(tmp_path, code="import warnings; warnings.warn('careful')", prose=links)
    assert run.returncode != 0
    for fault in ("stderr", "gone.ipynb", "lost"):  # the build fails on any one warning
        assert re.search(f"(WARNING|ERROR): .*{fault}", run.stdout + run.stderr)
    # This build knew no address, so it offers no launch.
    assert "remark-34.html" in page
    assert "mybinder.org" not in page
    assert "github.com" not in page


@pytest.mark.parametrize(
    ("address", "in_binder"),
    [
        ("https://github.com/owner/name", "gh/owner/name"),
        ("https://example.org/owner/name", "git/https%3A%2F%2Fexample.org%2Fowner%2Fname"),
    ],
)
def test_binder_links_name_the_repository_and_the_file(tmp_path, address, in_binder):
    run, page = build(tmp_path, address=address, prose=TO_EXAMPLE)
    assert run.returncode == 0, run.stderr
    assert f'href="{address}"' in page
    for name in ("book/page", EXAMPLE):
        assert f"mybinder.org/v2/{in_binder}/main?urlpath=lab/tree/{name}.ipynb" in page
    saved = nbformat.read(tmp_path / "_build/html/_sources/book/page.ipynb", 4)
    assert f'pip install "nonaffine[book] @ git+{address}"' in saved.cells[0].source
    # This build had no npm.
    assert run.stdout.count("The pages have no Run buttons: npm is not installed") == 1
    assert "live.js" not in page


def test_a_runtime_with_another_hash_is_refused(tmp_path):
    (tmp_path / live_runtime.PYODIDE).write_text("something else")
    with pytest.raises(RuntimeError, match="pinned hash"):
        live_runtime.fetch(tmp_path)


@pytest.mark.parametrize(
    ("remote", "slug", "expected"),
    [
        ("git@github.com:owner/name.git", "", "https://github.com/owner/name"),
        ("https://me:secret@github.com/owner/na.me/", "", "https://github.com/owner/na.me"),
        ("https://example.org/owner/name", "", ""),
        ("../elsewhere", "ci/name", "https://github.com/ci/name"),
    ],
)
def test_the_address_comes_from_ci_or_the_remote(tmp_path, monkeypatch, remote, slug, expected):
    monkeypatch.setenv(ADDRESSES[0], "")
    monkeypatch.setenv(ADDRESSES[1], slug)
    for words in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True)
    assert repository_url(tmp_path) == expected


def test_refresh_reports_changes_and_is_otherwise_silent(tmp_path):
    path = tmp_path / "page.ipynb"
    write(path, code="print(6 * 7)")
    assert refresh(path) == ["+42"]
    stored = path.read_bytes()
    assert refresh(path) == []
    assert path.read_bytes() == stored
