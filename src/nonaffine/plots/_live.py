"""A figure in a notebook: ipywidgets controls that redraw an ordinary output."""

import html
import traceback
from typing import Any

import ipywidgets
from IPython.display import DisplayHandle, display

from ._frames import Frames, are_names, shown_as, title_of
from ._style import WIDTH, png_output

# For each cell, the run that made its controls, and those controls. A widget lives until it is
# closed, and keeps the figure's data alive with it.
_OPEN: dict[str, tuple[int, list[Any]]] = {}


def show_live(shell: Any, frames: Frames, text: str, caption: str) -> None:
    """Show the image as an ordinary output, which outlasts the kernel as a widget would not."""
    controls = [
        _live_control(name, values, k)
        for (name, values), k in zip(frames.grid.items(), frames.first, strict=True)
    ]
    if controls:
        box = ipywidgets.VBox(controls)
        hint = f"[Choose Run All Cells to change {', '.join(map(title_of, frames.grid))}]"
        display({**box._repr_mimebundle_(), "text/plain": hint}, raw=True)
        _replace_earlier_run(shell, text.partition("\n")[0], [*controls, box])
    handle = DisplayHandle()
    data, metadata = png_output(frames.opening, text)
    handle.display(data, metadata=metadata, raw=True)

    def redraw(_: Any) -> None:
        try:
            data, metadata = png_output(frames[tuple(c.value for c in controls)], text)
        except Exception:  # JupyterLab would send it to its log, and leave the old picture
            data, metadata = {"text/plain": traceback.format_exc()}, {}
        handle.update(data, metadata=metadata, raw=True)

    for control in controls:
        control.observe(redraw, "value")
    words = f'<p style="max-width:{WIDTH}px">{html.escape(caption)}</p>'
    display({"text/html": words, "text/plain": caption}, raw=True)


def _replace_earlier_run(shell: Any, name: str, widgets: list[Any]) -> None:
    """Close the controls that the running cell made before; ``name`` stands in for its id."""
    request = shell.get_parent() if hasattr(shell, "get_parent") else {}
    cell = request.get("metadata", {}).get("cellId", name)
    run, earlier = _OPEN.get(cell, (None, []))
    if run != shell.execution_count:
        while earlier:
            widget = earlier.pop()
            widget.unobserve_all()
            widget.close()
    _OPEN[cell] = shell.execution_count, [*earlier, *widgets]


def _live_control(name: str, values: list[Any], first: int) -> Any:
    options = {
        "options": [(shown_as(value), k) for k, value in enumerate(values)],
        "value": first,
        "description": title_of(name),
        "layout": {"width": "100%", "max_width": f"{WIDTH}px"},
    }
    style = {"description_width": "initial"}
    if are_names(values):
        return ipywidgets.ToggleButtons(**options, style={**style, "button_width": "auto"})
    return ipywidgets.SelectionSlider(**options, style=style)
