"""Run chapters and store their outputs: python tools/refresh.py [NOTEBOOK ...]

Prints the output lines that changed. A chapter whose cell fails is left as it was.
"""

import base64
import difflib
import io
import os
import sys
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from PIL import Image

BOOK = Path(__file__).parent.parent / "book"
LANDING, LANDING_FIGURE = BOOK / "index.ipynb", BOOK.parent / "docs/landing.png"  # the README's
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
# An author's tag, the book's tag that folds the cell, and what the fold is called.
FOLDS = {
    "figure": ("hide-input", "the figure's code"),
    "your-figure": ("hide-input", "the figure's code"),
    "setup": ("hide-input", "the set-up"),
    "checks": ("hide-cell", "the checks"),  # the build puts their count in its place
    "solution": ("hide-cell", "the solution"),
}
PALETTE = 96  # colours of a stored image: a third of the bytes, with no visible loss
# Processors smooth an edge a little differently, but one changed letter moves 50 pixels a lot.
VISIBLE_CHANGE, STRAY_PIXELS = 16, 20  # out of 255 levels; a count


def chapters() -> list[Path]:
    return sorted(p for p in BOOK.rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts)


def folding(tags: list[str]) -> dict[str, object]:
    """Return the metadata that folds a cell with these tags, in the book and in JupyterLab."""
    for tag, (fold, name) in FOLDS.items():
        if tag in tags:
            return {
                "tags": [*(t for t in tags if t != fold), fold],
                "jupyter": {"source_hidden": True, "outputs_hidden": fold == "hide-cell"},
                "mystnb": {
                    "code_prompt_show": f"Show {name}",
                    "code_prompt_hide": f"Hide {name}",
                },
            }
    if "attempt" in tags:  # room to type, which the built page has no use for
        return {"tags": ["attempt", "remove-cell"]}
    return {"tags": tags} if tags else {}


def pixels(png: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")


def look_alike(one: str, other: str) -> bool:
    a, b = (np.asarray(pixels(png), dtype=int) for png in (one, other))
    return (
        a.shape == b.shape and (abs(a - b).max(axis=2) > VISIBLE_CHANGE).sum() <= STRAY_PIXELS
    )


def to_store(png: str, stored: list[str]) -> str:
    """Return a small copy of an image, or the stored one if it looks the same."""
    out = io.BytesIO()
    small = pixels(png).quantize(PALETTE, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(out, format="png", optimize=True)
    new = base64.b64encode(out.getvalue()).decode()
    return next((old for old in stored if look_alike(old, new)), new)


def images(cell: NotebookNode) -> list[str]:
    shown = [out.get("data", {}) for out in cell.get("outputs", [])]
    return [data["image/png"] for data in shown if "image/png" in data]


def first_image(notebook: NotebookNode) -> bytes:
    return base64.b64decode(next(png for cell in notebook.cells for png in images(cell)))


def tidy(cell: NotebookNode, stored_images: list[str]) -> None:
    """Drop from a cell that has just run whatever would differ on the next run."""
    cell.metadata = nbformat.from_dict(folding(cell.metadata.get("tags", [])))
    if cell.cell_type != "code":
        return
    cell.execution_count = 1  # else a new cell renumbers the rest; with none, nbval skips it
    for out in cell.outputs:
        if "execution_count" in out:
            out.execution_count = 1
        if "data" in out:  # a widget is of no use without its kernel
            out.data = {k: v for k, v in out.data.items() if k.startswith(("text/", "image/"))}
            if "image/png" in out.data:
                out.data["image/png"] = to_store(out.data["image/png"], stored_images)


def printed(notebook: NotebookNode) -> list[str]:
    outputs = [out for cell in notebook.cells for out in cell.get("outputs", [])]
    texts = [out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs]
    return [line for text in texts for line in text.splitlines()]


def refresh(path: Path) -> list[str]:
    """Run one notebook, store it, and return the difference in what it prints."""
    notebook = nbformat.read(path, 4)
    before = printed(notebook)
    stored_images = [png for cell in notebook.cells for png in images(cell)]
    NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=300,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=["--log-level=ERROR"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        tidy(cell, stored_images)
    nbformat.write(notebook, path)
    if path.resolve() == LANDING.resolve():
        LANDING_FIGURE.write_bytes(first_image(notebook))
    changes = difflib.unified_diff(before, printed(notebook), n=0, lineterm="")
    return [line for line in list(changes)[2:] if not line.startswith("@@")]


def main(names: list[str]) -> int:
    os.environ.pop("NONAFFINE_STATIC", None)
    os.environ["TQDM_DISABLE"] = "1"  # a progress bar shows timings, which differ on every run
    failures = 0
    for path in map(Path, names or chapters()):
        try:
            changes = refresh(path)
        except (CellExecutionError, OSError) as error:
            failures += 1
            print(f"{path}: not stored\n{error}", file=sys.stderr)
        else:
            print(f"{os.path.relpath(path)}: {'changed' if changes else 'the same'}")
            print(*(f"  {line}\n" for line in changes), sep="", end="")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
