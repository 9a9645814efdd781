"""One style, one colour for each rule, and the marks that most figures use."""

import base64
import io
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from PIL import Image

from .._calling import Caller
from .._inputs import Array, points
from ._digest import digest

#: A colour for each rule, under its name in ``rules``, for five roles (``bound``, which is
#: also plain ink, ``violation``, ``safe``, ``accent`` and ``faint``), and for the running example's
#: ``client 1``, ``client 2`` and ``client 3``.
COLOURS: Mapping[str, str] = MappingProxyType(
    {
        "mean": "#6b7280",
        "median": "#d55e00",
        "trimmed_mean": "#a87400",
        "clipped_mean": "#0072b2",
        "globally_clipped_mean": "#3d9bd1",
        "adaptive_scaling": "#008a65",
        "norm_weighted_mean": "#bf5a96",
        "sign_majority": "#7446c2",
        "krum": "#8c564b",
        "geometric_median": "#0e8f9e",
        "smea": "#6d7f12",
        "projection_trimmed_mean": "#00798c",
        "client 1": "#0072b2",
        "client 2": "#008a65",
        "client 3": "#a8488a",
        "bound": "#1f2430",
        "violation": "#c81e3c",
        "safe": "#23843b",
        "accent": "#3f51b5",
        "faint": "#c3c8d1",
    }
)

# Our colours are made for white paper, so the reader's own style must not show through.
_LOOKS = ("axes", "figure", "font", "grid", "legend", "lines", "patch", "savefig", "text")
_RC: dict[Any, Any] = {
    **{
        k: v
        for k, v in mpl.rcParamsDefault.items()
        if k.startswith((*_LOOKS, "xtick", "ytick"))
    },
    "font.size": 13,  # about 10 pixels on a phone
    "axes.titlesize": 13,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#4b5563",
    "axes.prop_cycle": cycler(color=[COLOURS["accent"], COLOURS["bound"]]),
    "xtick.labelsize": 12,
    "ytick.labelsize": 12,
    "lines.linewidth": 2,
    "legend.frameon": False,
    "legend.fontsize": 12,
    "pdf.fonttype": 42,  # TrueType: journals refuse the default
}

_DPI = 150
WIDTH = 600  # of a figure on the page, in CSS pixels


def picture(fig: Figure) -> Image.Image:
    """Draw a figure in the book's style."""
    with mpl.rc_context(_RC):
        fig.set_dpi(_DPI)
        canvas = FigureCanvasAgg(fig)
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def png_output(image: Image.Image, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the data and metadata of a notebook output that shows ``image``."""
    out = io.BytesIO()
    image.save(out, format="png", compress_level=2)  # quick enough to follow a slider
    data = {"image/png": base64.b64encode(out.getvalue()).decode(), "text/plain": text}
    size = {"width": WIDTH, "height": round(WIDTH * image.height / image.width)}
    return data, {"image/png": size}


class _ShownFigure(Figure):
    """A figure that appears when it ends a cell, with no pyplot and no backend set up."""

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        image = picture(self)
        return png_output(image, f"[Figure]\n{digest(self)}")

    def savefig(self, *args: Any, **options: Any) -> None:
        with mpl.rc_context(_RC):  # ticks take their style as they are drawn
            super().savefig(*args, **options)


def figure(
    rows: int = 1,
    columns: int = 1,
    *,
    height: float = 3.8,
    plane: float | None = None,
    **shared: Any,
) -> tuple[Figure, Any]:
    """Return a figure as wide as the page, and its axes.

    Args:
        rows: Rows of panels.
        columns: Columns of panels.
        height: In inches; the width is 6.4.
        plane: If given, each panel shows the square of this half-width, with equal axes.
        **shared: Passed on to ``Figure.subplots``.
    """
    with mpl.rc_context(_RC):
        fig = _ShownFigure(figsize=(6.4, height), layout="constrained")
        axes = fig.subplots(rows, columns, **shared)
    if plane is not None:
        for ax in fig.axes:
            ax.set(xlim=(-plane, plane), ylim=(-plane, plane), aspect="equal")
            ax.locator_params(nbins=4)
    return fig, axes


def label(ax: Axes, at: Any, text: str, colour: str, **options: Any) -> None:
    """Write ``text`` at a point, with a halo that keeps it legible over lines.

    ``options`` go to ``Axes.annotate``. It is centred unless ``ha`` or ``va`` say otherwise, and
    ``xytext`` shifts it, in points.
    """
    halo = [withStroke(linewidth=3, foreground="white")]
    style = {"ha": "center", "va": "center", "xytext": (0, 0), "zorder": 9, **options}
    x, y = map(float, at)
    note = ax.annotate(text, (x, y), color=colour, textcoords="offset points", **style)
    note.set(path_effects=halo, in_layout=False)


def arrow(
    ax: Axes, vector: Any, colour: str, *, start: Any = (0, 0), text: str = "", width: float = 2
) -> None:
    """Draw ``vector`` from ``start`` at its true length, with ``text`` beyond its tip."""
    tail, body = (
        points("start", start, 2).astype(float),
        points("vector", vector, 2).astype(float),
    )
    ax.quiver(
        *tail, *body, color=colour, angles="xy", scale_units="xy", scale=1,
        units="inches", width=width / 72, headwidth=4, headlength=5, headaxislength=4.5, zorder=5,
    )  # fmt: skip
    if text:
        way = body / np.linalg.norm(body) if body.any() else np.array([1.0, 0.0])
        ha = "left" if way[0] > 0.4 else "right" if way[0] < -0.4 else "center"
        va = "bottom" if way[1] > 0.4 else "top" if way[1] < -0.4 else "center"
        label(ax, tail + body, text, colour, xytext=tuple(3 * way), ha=ha, va=va)


def field(ax: Axes, F: Callable[[Array], Array], colour: str, *, arrows: int = 13) -> None:
    """Fill the panel's current limits with the directions of descent, ``-F``, in the plane.

    Lengths grow as the square root of the true ones, so that slow regions stay readable.
    """
    middles = (np.arange(arrows) + 0.5) / arrows
    xs, ys = (low + (high - low) * middles for low, high in (ax.get_xlim(), ax.get_ylim()))
    grid = np.stack(np.meshgrid(xs, ys), axis=-1)
    move = -Caller(F, kind="operator")(grid).astype(float)
    length = np.linalg.norm(move, axis=-1, keepdims=True)
    move = move / np.sqrt(np.where(length > 0, length * length.max(), 1))
    ax.quiver(
        *grid.T, *move.T, color=colour, angles="xy", pivot="middle", scale_units="width",
        scale=1.1 * arrows, units="inches", width=0.014, headwidth=4,
    )  # fmt: skip
