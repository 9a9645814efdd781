"""A figure with controls: ipywidgets where there is a kernel, and stored frames in the book."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from ._frames import Frames, shown_as
from ._live import show_live
from ._stored import stored

_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def explore(
    draw: Callable[..., Figure],
    *,
    alt: str,
    caption: str,
    start: Mapping[str, Any] | None = None,
    **sliders: Iterable[Any],
) -> None:
    """Show ``draw(**values)``, with one control for each further keyword, or as a still figure.

    With a kernel, each move of a control calls ``draw``. The book's build draws every
    combination in advance, so that the controls work on the published page. All frames take the
    margins of the first, so keep the axes' limits fixed. A script gets only the caption: there,
    or for a talk, save a frame with ``draw(...).savefig("figure.pdf")``.

    Args:
        draw: Returns a Matplotlib figure.
        alt: What the figure shows, for a reader who cannot see it.
        caption: The finding, in plain text. Exponents such as 10^45 and 2e-07 are raised.
        start: The first value of some controls; the others start in the middle.
        **sliders: The values that each control offers. Numbers get a slider, and strings get
            buttons. ``gamma`` is shown as γ, and likewise for other Greek letters.
    """
    grid = {name: list(values) for name, values in sliders.items()}
    for name, values in grid.items():
        if len(values) < 2:
            raise ValueError(f"slider {name} needs at least two values, got {values}")
    first = {name: len(values) // 2 for name, values in grid.items()}
    for name, value in (start or {}).items():
        if shown_as(value) not in (shown := [shown_as(v) for v in grid.get(name, [])]):
            raise ValueError(f"start gives {name}={value}, but its slider offers {shown}")
        first[name] = shown.index(shown_as(value))

    frames, caption = Frames(draw, grid, tuple(first.values())), _typeset(caption)
    text, shell = f"[Figure: {alt}]\n{frames.digest}", get_ipython()
    if shell is None:
        print(f"[Figure: {alt}]\n{caption}\nIn a script, use draw(...).savefig('figure.pdf').")
    elif os.environ.get("NONAFFINE_STATIC"):
        display({"text/html": stored(frames, alt, caption), "text/plain": text}, raw=True)
    else:
        show_live(shell, frames, text, caption)


def _typeset(caption: str) -> str:
    """Write 10^45 as 10⁴⁵, and 2.5e-07 as 2.5 × 10⁻⁷."""
    caption = re.sub(r"\b(\d(?:\.\d+)?)e(?:\+|(-))0?(\d+)\b", r"\1 × 10^\2\3", caption)
    return re.sub(r"(?<=\d)\^(-?\d+)(?!\.?\d)", lambda m: m[1].translate(_RAISED), caption)
