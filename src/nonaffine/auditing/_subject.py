"""A rule under examination: its sizes, its rounding, and what has been tried on it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.linalg import norm

from .._calling import BlackBox
from .._inputs import Array, Rule
from .._precision import SAFETY, Rounding, measure

ADVICE = (
    "pass draws= to audit its expected output, or steps= with a function that builds a fresh "
    "rule to audit one with a memory (--draws and --steps in a shell)"
)
PLAIN_ONLY = (
    "pass a random rule's expected output, or one step with its history held fixed, or use "
    "audit with draws= or steps="
)

_ZOOM = 30  # a second look at the rounding, which a curved rule would inflate
_MIN_STEP = 1e-5  # relative to the gradients; float32 needs a longer one
_FINE_GRID = 2.0**-20  # float16 underflows to a finer grid, and float32 has this one near 10
_GRID_CELLS, _GRID_TESTS = 2.0**30, 8
_GRID_ERROR = 0.01  # of one step, which the float error in a few steps stays far below


@dataclass
class Subject:
    """A rule with no memory and no noise, and the state of one search on it.

    Attributes:
        advice: What to tell the user if the rule turns out to have a memory or noise.
        probes: How many pairs of inputs have been compared.
        scales: The orders of magnitude of those inputs.
    """

    rule: BlackBox
    rounding: Rounding
    n: int
    d: int
    rng: np.random.Generator
    advice: str
    probes: int = 0
    scales: set[float] = field(default_factory=set)

    @property
    def step(self) -> float:
        """A relative step that balances a difference's rounding against the rule's curvature."""
        return max(_MIN_STEP, math.sqrt(SAFETY * self.rounding.relative))

    def note_scales(self, scales: Array | float) -> None:
        """Record the orders of magnitude of some inputs."""
        self.scales |= {float(f"1e{k:.0f}") for k in np.unique(np.round(np.log10(scales)))}


@contextmanager
def examine(
    rule: Rule, n: int, d: int, seed: int, advice: str, *, needs_slopes: bool = False
) -> Iterator[Subject]:
    """Measure a rule's rounding before a search, and afterwards see that it has not changed."""
    box, rng = BlackBox(rule), np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        for g in rng.normal(size=(3, n, d)):
            box.require_repeat(g, box(g), advice)
        try:
            rounding = _rounding(box, n, d, rng, needs_slopes=needs_slopes)
            box.failure = ""  # the measurement goes to larger scales than any search
            yield Subject(box, rounding, n, d, rng, advice)
        except ValueError:
            box.replay(advice)  # a rule that has changed would explain any other fault
            raise
        box.replay(advice)


def _rounding(
    rule: BlackBox, n: int, d: int, rng: np.random.Generator, *, needs_slopes: bool
) -> Rounding:
    rounding = measure(rule, n, d, rng)
    if needs_slopes and rounding.is_short:
        rounding = measure(rule, n, d, rng, zoom=_ZOOM)
        if rounding.is_short:
            raise ValueError(
                f"the rule is only as precise as {rounding.type_name}, and a modulus or a "
                "threshold needs float32 or float64; compute in one of those, or audit it without L"
            )
    return without_grid(rule, rounding, n, d)


def without_grid(rule: BlackBox, rounding: Rounding, n: int, d: int) -> Rounding:
    """Stop excusing an absolute error as rounding, if it is the one grid of a quantiser.

    A quantiser repeats itself when every input moves by one step of its grid. A running sum of
    large numbers rounds to several grids at once, and does not.
    """
    ones = np.ones((n, d))
    gain = (
        abs(rule.attempt(ones * rounding.max_scale) - rounding.centre).max()
        / rounding.max_scale
    )
    if not rounding.floor > gain * _FINE_GRID > 0:
        return rounding
    reach = SAFETY * rounding.floor / gain  # a few steps, since the floor is about half of one

    def along_equal_inputs(cell: Array, _: Array) -> Array:
        return rule.attempt(ones * (reach * (1 + cell / _GRID_CELLS))[:, None, None])

    _, (below, above) = fastest_cell(along_equal_inputs, np.array([_GRID_CELLS]))
    height = abs(above - below).max()
    g = reach * np.random.default_rng(0).uniform(1, 2, (_GRID_TESTS, n, d))
    rises = rule.attempt(g + height / gain) - rule.attempt(g)
    if not abs(rises - height).max() < _GRID_ERROR * height:
        return rounding
    return replace(rounding, floor=0.0, ambiguous_error=SAFETY * float(height))


def fastest_cell(
    outputs_at: Callable[[Array, Array], Array], cells: Array
) -> tuple[Array, Array]:
    """Halve several paths, keeping the half on which the output moves faster, down to one cell.

    So a jump anywhere on a path is kept, however short a cell is.

    Args:
        outputs_at: From positions, counted in cells, and the paths' numbers, to the outputs.
        cells: The length of each path.

    Returns:
        The two ends of each path's cell, shape ``(2, paths)``, and the outputs there.
    """
    ends = np.array([np.zeros_like(cells), np.ceil(cells)])
    outputs = np.array([outputs_at(end, np.arange(len(cells))) for end in ends])
    while len(paths := np.flatnonzero(ends[1] - ends[0] > 1)):
        middle = ends[:, paths].sum(axis=0) // 2
        output = outputs_at(middle, paths)
        speeds = norm(outputs[:, paths] - output, axis=-1) / abs(ends[:, paths] - middle)
        slower = comparable(speeds).argmin(axis=0)
        ends[slower, paths], outputs[slower, paths] = middle, output
    return ends, outputs


def comparable(scores: Array) -> Array:
    """Keep six digits, so that equally good scores tie, and every CPU picks the same one."""
    fraction, exponent = np.frexp(scores)
    return np.ldexp(np.round(fraction * 2**20) / 2**20, exponent)
