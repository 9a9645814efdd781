"""The repository's address, and the links that open a chapter in Binder."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

EXAMPLE = "book/paper-a/1-remark-34"
GITHUB = "https://github.com/"
PROVIDERS = ("github", "bitbucket", "gitlab")  # the theme refuses any other


def repository_url(root: Path) -> str:
    """Return the repository's address from the environment or the git remote, or ''."""
    if given := os.environ.get("BOOK_REPOSITORY_URL"):
        return given.rstrip("/").removesuffix(".git")
    name = os.environ.get("GITHUB_REPOSITORY")
    if not name and shutil.which("git"):
        command = ["git", "-C", str(root), "remote", "get-url", "origin"]
        remote = subprocess.run(
            command, capture_output=True, text=True
        ).stdout.strip()
        found = re.search(r"[/@]github\.com[:/]([\w.-]+/[\w.-]+?)(\.git)?/?$", remote)
        name = found and found[1]
    return GITHUB + name if name else ""


def configure(app: Sphinx, config: Config) -> None:
    theme = config.html_theme_options
    address = repository_url(Path(app.srcdir))
    host = urlsplit(address).netloc
    theme["repository_url"] = address
    theme["repository_provider"] = next((p for p in PROVIDERS if p in host), "gitlab")
    theme["use_repository_button"] = bool(address)
    if not address:  # the theme would link to Jupyter Book's own repository
        theme["launch_buttons"] = {}


def binder_url(config: Config, page: str) -> str:
    """Return the address that opens a chapter in Binder."""
    theme = config.html_theme_options
    address = theme["repository_url"]
    if address.startswith(GITHUB):
        repository = f"gh/{address.removeprefix(GITHUB)}"
    else:  # the theme leaves the slashes in, and Binder would take the first for the branch
        repository = f"git/{quote(address, safe='')}"
    hub, branch = theme["launch_buttons"]["binderhub_url"], theme["repository_branch"]
    return f"{hub}/v2/{repository}/{branch}?urlpath=lab/tree/{page}.ipynb"


def mend_launch_button(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    for group in context.get("header_buttons", []):
        for button in group.get("buttons", []):
            if button.get("text") == "Binder":
                button["url"] = binder_url(app.config, page)


def offer_binder(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Put a link to Binder beside the landing page's first link to the central example."""
    if (
        page != app.config.root_doc
        or not app.config.html_theme_options["repository_url"]
    ):
        return
    target = app.builder.get_relative_uri(page, EXAMPLE)
    for link in doctree.findall(nodes.reference):
        if link.get("refuri") == target:
            binder = nodes.reference(
                "", "run it in Binder", refuri=binder_url(app.config, EXAMPLE)
            )
            link.parent.insert(
                link.parent.index(link) + 1, [nodes.Text(", or "), binder]
            )
            return


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", configure, priority=100)
    app.connect("html-page-context", mend_launch_button, priority=900)
    app.connect("doctree-resolved", offer_binder)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
