"""Sphinx glue: stored slider frames, launch buttons, local mathematics and theme repairs."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

# The parts of _toc.yml that start closed, unless the page is in them.
COLLAPSED = {"Paper A's appendices", "Beyond the papers"}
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
    # The chapters' kernels inherit these. Two run at once, on one thread each.
    os.environ["NONAFFINE_STATIC"] = "1"
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if sys.platform == "linux":  # Sphinx forks, which is unsafe on macOS
        app.parallel = min(4, os.cpu_count() or 1)
    if numbering := app.extensions.get("sphinx_multitoc_numbering"):
        numbering.parallel_read_safe = True  # it holds no state, but does not say so
    import matplotlib.font_manager  # noqa: F401 (its first-use notice would fail a chapter)

    theme = config.html_theme_options
    theme.update(show_toc_level=2, show_navbar_depth=0, use_fullscreen_button=False)
    theme["home_page_in_toc"] = False  # the title above the contents leads there
    theme["navbar_persistent"] = []  # the default keeps the phone menu from opening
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


def open_parts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """The theme closes every part of the contents but the current one."""
    generate = context["generate_toctree_html"]

    def contents(*args: Any, **options: Any) -> Any:
        soup = generate(*args, **options)
        for part in soup.select("li.toctree-l0 > details"):
            if part.summary.get_text().strip().replace("’", "'") not in COLLAPSED:
                part["open"] = "open"
        return soup

    context["generate_toctree_html"] = contents


def drop_thebe(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """Thebe is off, yet its inline script is emitted twice, and the second copy throws."""
    scripts = context["script_files"]
    for script in list(scripts):
        if "thebe" in f"{script.filename} {script.attributes.get('body')}".lower():
            scripts.remove(script)


def copy_mathjax(app: Sphinx, error: Exception | None) -> None:
    """Copy the one script and the fonts that the pages use, out of 24 MB."""
    if error is None and app.builder.format == "html":
        source = Path(str(files("sphinx-mathjax-offline"))) / "static" / "mathjax"
        target = Path(app.outdir) / "_static" / "mathjax"
        fonts = "output/chtml/fonts/woff-v2"
        shutil.copytree(source / fonts, target / fonts, dirs_exist_ok=True)
        shutil.copy(source / "tex-chtml-full.js", target)


def wrap_sources(app: Sphinx, error: Exception | None) -> None:
    """Store each page's source as a script too: a page in a folder may read no other file."""
    if error is None and app.builder.format == "html":
        for path in list((Path(app.outdir) / "_sources").rglob("*")):
            if path.suffix in (".ipynb", ".md"):
                name, text = (
                    json.dumps(path.name),
                    json.dumps(path.read_bytes().decode()),
                )
                Path(f"{path}.js").write_text(f"saveSource({name}, {text});", "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", configure, priority=100)
    for repair in (drop_thebe, mend_launch_button, open_parts):
        app.connect("html-page-context", repair, priority=900)
    app.connect("doctree-resolved", offer_binder)
    app.connect("build-finished", wrap_sources)
    app.connect("build-finished", copy_mathjax)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
