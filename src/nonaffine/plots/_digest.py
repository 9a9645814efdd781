"""A figure's numbers condensed into text, since nbval compares text and ignores images."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.quiver import Quiver

from .._inputs import Array

_SURE_DIGITS = 9  # processors agree on these, so a half such as 0.0625 always rounds one way
_OUT_OF_SIGHT = 1.0  # in panels from the centre; beyond it lies rounding noise, on log axes


def digest(fig: Figure) -> str:
    """Return a line for each panel of a drawn figure: its limits, and a pair for each series.

    A pair is a size and a sum with uneven weights, so it changes with sign and order too.
    """
    lines = []
    for k, ax in enumerate(fig.axes, start=1):
        if ax.get_label() == "<colorbar>":
            continue
        series: dict[str, list[Array]] = {}
        for name, values in _series(ax):
            series.setdefault(name, []).append(np.ma.masked_invalid(values).filled(0).ravel())
        limits = " ".join(_rounded(end) for end in (*ax.get_xlim(), *ax.get_ylim()))
        pairs = [f"{name} {_pair(np.concatenate(parts))}" for name, parts in series.items()]
        lines.append(f"panel {k}: {', '.join([f'limits {limits}', *pairs])}")
    return "\n".join(lines)


def _series(ax: Axes) -> Iterator[tuple[str, Any]]:
    """Yield what a panel draws. Positions are taken in the panel, so log axes count evenly."""
    marks = [("curves", line.get_xydata(), line.get_transform()) for line in ax.lines]
    for patch in ax.patches:
        if not isinstance(patch, FancyArrowPatch):  # its outline depends on the layout
            marks.append(("shapes", patch.get_path().vertices, patch.get_transform()))
    for group in ax.collections:
        if isinstance(group, Quiver | PathCollection):
            marks.append(("points", group.get_offsets(), group.get_offset_transform()))
        if isinstance(group, Quiver):
            yield "arrows", np.concatenate([group.U, group.V])
        elif isinstance(group, PolyCollection | LineCollection):
            marks += [("shapes", p.vertices, group.get_transform()) for p in group.get_paths()]
        elif isinstance(group, ContourSet):
            yield "contours", _moments(ax, group)
    for name, points, to_screen in marks:
        in_panel = (to_screen - ax.transAxes).transform(np.ma.filled(points, np.nan)) - 0.5
        x, y = in_panel.clip(-_OUT_OF_SIGHT, _OUT_OF_SIGHT).round(_SURE_DIGITS).T
        yield f"{name} x", x
        yield f"{name} y", y
    for colours in [*ax.images, *ax.findobj(QuadMesh)]:
        yield "map", np.ma.array(colours.get_array(), dtype=float)
        yield "shades", colours.cmap([0.0, 1.0])
    for contours in ax.findobj(ContourSet):
        yield (
            "shades",
            contours.get_facecolor() if contours.filled else contours.get_edgecolor(),
        )


def _moments(ax: Axes, contours: ContourSet) -> Array:
    """Return each level's size and where it lies: rounding can change its number of corners."""
    levels = np.zeros((len(contours.get_paths()), 3))
    for level, path in zip(levels, contours.get_paths(), strict=True):
        in_panel = path.transformed(contours.get_transform() - ax.transAxes)
        in_panel.should_simplify = False
        for corners in in_panel.to_polygons(closed_only=False):
            a, b = np.array(corners)[:-1], np.array(corners)[1:]
            areas = (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
            sizes = areas if contours.filled else np.linalg.norm(b - a, axis=1)
            level += sizes.sum(), *(sizes @ (a + b) / 2)
    return levels.round(_SURE_DIGITS)


def _pair(x: Array) -> str:
    if not x.any():
        return "0"
    weights = np.cos(np.arange(x.size) ** 2)  # fixed, and different at each position
    pattern = round(weights @ x / np.linalg.norm(x), _SURE_DIGITS)
    return f"{_rounded(np.abs(x).mean())} ({round(pattern, 2) + 0.0:.2f})"


def _rounded(x: float) -> str:
    return f"{float(f'{x:.{_SURE_DIGITS}e}') + 0.0:.3g}"
