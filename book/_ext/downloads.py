"""What a reader takes away: a notebook that says what it needs, and each figure as a PDF."""

import base64
import itertools
import json
import re
from pathlib import Path

import nbformat
from docutils import nodes
from sphinx.application import Sphinx

INLINE_PDF = re.compile(r'(?<=class="na-pdf" download href=")data:[^,]*,([^"]*)')
INSTALL = """This notebook needs the package `nonaffine`. Install it once, {where}:

```sh
pip install {what}
```

Then choose *Run All Cells*. Links to other chapters work only inside the book."""


def install_note(address: str) -> str:
    """Return how to install what a chapter needs, from the repository's address if it is known."""
    if address:
        where, package = "in a terminal", f"nonaffine[book] @ git+{address}"
    else:
        where, package = "in a clone of the book's repository", ".[book]"
    return INSTALL.format(where=where, what=f'"{package}"')


def move_pdfs(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Move each figure's PDF out of the page, into a file beside it."""
    stem, numbers = Path(app.outdir) / page, itertools.count(1)

    def save(found: re.Match[str]) -> str:
        path = stem.with_name(f"{stem.name}-figure-{next(numbers)}.pdf")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(found[1]))
        return path.name

    for raw in doctree.findall(nodes.raw):
        raw.children = [nodes.Text(INLINE_PDF.sub(save, raw.astext()))]


def prepare_sources(app: Sphinx, error: Exception | None) -> None:
    """Add the note to each notebook, and store each source as a script too.

    A page in a folder may read no file but a script.
    """
    if error is not None or app.builder.format != "html":
        return
    note = install_note(app.config.html_theme_options["repository_url"])
    for path in list((Path(app.outdir) / "_sources").rglob("*")):
        if path.suffix == ".ipynb":
            notebook = nbformat.read(path, 4)
            others = [cell for cell in notebook.cells if cell.get("id") != "install"]
            notebook.cells = [
                nbformat.v4.new_markdown_cell(note, id="install"),
                *others,
            ]
            nbformat.write(notebook, path)
        if path.suffix in (".ipynb", ".md"):
            name, text = json.dumps(path.name), json.dumps(path.read_text("utf-8"))
            Path(f"{path}.js").write_text(f"saveSource({name}, {text});", "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", move_pdfs)
    app.connect("build-finished", prepare_sources)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
