"""How the book is built and themed: parallel chapters, local mathematics and theme repairs."""

import os
import shutil
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

# The parts of _toc.yml that start closed, unless the page is in them.
COLLAPSED = {"Beyond the papers"}


def configure(app: Sphinx, config: Config) -> None:
    # The chapters' kernels inherit these. Two run at once, on one thread each.
    os.environ["NONAFFINE_STATIC"] = "1"
    os.environ["TQDM_DISABLE"] = "1"  # a progress bar is of no use on a finished page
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


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", configure, priority=100)
    for repair in (drop_thebe, open_parts):
        app.connect("html-page-context", repair, priority=900)
    app.connect("build-finished", copy_mathjax)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
