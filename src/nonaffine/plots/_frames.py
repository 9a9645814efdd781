"""The images of a figure with controls, and how its controls are named."""

import sys
import unicodedata
from collections.abc import Callable
from numbers import Real
from types import FunctionType
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

from ._digest import digest
from ._style import _RC, picture


class Frames:
    """The images of one figure, by the positions of its controls."""

    def __init__(
        self, draw: Callable[..., Figure], grid: dict[str, list[Any]], first: tuple[int, ...]
    ) -> None:
        self.draw, self.grid, self.first = _pinned(draw), grid, first
        self.boxes: list[Any] = []
        fig = self.opening_figure = self.figure(first)
        self.opening = picture(fig)
        self.boxes = [ax.get_position(original=True) for ax in fig.axes]
        self.digest = digest(fig)

    def __getitem__(self, positions: tuple[int, ...]) -> Image.Image:
        return self.opening if positions == self.first else picture(self.figure(positions))

    def figure(self, positions: tuple[int, ...]) -> Figure:
        values = {
            name: self.grid[name][k] for name, k in zip(self.grid, positions, strict=True)
        }
        with mpl.rc_context(_RC):
            fig = self.draw(**values)
        if not isinstance(fig, Figure):
            raise TypeError(f"draw must return a Matplotlib figure, got {fig!r}")
        if pyplot := sys.modules.get("matplotlib.pyplot"):  # it keeps every figure it made
            pyplot.close(fig)
        if len(self.boxes) == len(fig.axes):  # halves the time, and nothing jitters
            fig.set_layout_engine("none")
            for ax, box in zip(fig.axes, self.boxes, strict=True):
                ax.set_position(box)
        return fig


def _pinned(draw: Callable[..., Figure]) -> Callable[..., Figure]:
    """Tie ``draw`` to the variables as they are now, whatever later cells assign."""
    if not isinstance(draw, FunctionType):
        return draw
    scope = dict(draw.__globals__)

    def pin(f: FunctionType) -> FunctionType:
        twin = FunctionType(f.__code__, scope, f.__name__, f.__defaults__, f.__closure__)
        twin.__kwdefaults__, twin.__dict__ = f.__kwdefaults__, f.__dict__
        return twin

    for name, value in scope.items():
        if isinstance(value, FunctionType) and value.__globals__ is draw.__globals__:
            scope[name] = pin(value)
    return pin(draw)


def shown_as(value: Any) -> str:
    return f"{float(value):.6g}".replace("-", "−") if isinstance(value, Real) else str(value)


def title_of(name: str) -> str:
    words = []
    for word in name.split("_"):
        try:
            greek = unicodedata.lookup(f"GREEK SMALL LETTER {word.replace('lambda', 'lamda')}")
            words.append(greek if word.islower() else word)
        except KeyError:
            words.append(word)
    return " ".join(words)


def are_names(values: list[Any]) -> bool:
    return all(isinstance(value, str) for value in values)
