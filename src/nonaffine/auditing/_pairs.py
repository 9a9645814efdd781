"""Real pairs of points on quadratics, which are the only evidence of a violation in a class.

A pair's *ratio* is <theta - omega, F(theta) - F(omega)> / |theta - omega|^2.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.linalg import norm

from .._inputs import Array
from .._precision import SAFETY
from ..losses import Quadratics
from ..witness import Witness
from ._subject import Subject, comparable

_STRETCHES = 4.0 ** np.arange(-2, 10)  # from a step of 1e-5 to one as long as the gradients


@dataclass(frozen=True)
class Line:
    """Quadratics, and two points that are yet to be tried.

    Attributes:
        hessians: One for each input, or a single one that all share.
        points: The rows theta and omega.
        gain: How much the rule magnifies an error in these gradients.
    """

    hessians: Array
    linear: Array
    points: Array
    gain: float

    def gradients(self, x: Array) -> Array:
        return self.hessians @ x + self.linear

    @property
    def size(self) -> float:
        """The size of the terms that make up the gradients."""
        return float(abs(self.linear).max() + (abs(self.hessians) @ abs(self.points).T).max())

    @property
    def length(self) -> float:
        return float(norm(self.points[0] - self.points[1]))


@dataclass(frozen=True)
class Pair(Line):
    """Quadratics, two points, and the rule's real outputs at them."""

    outputs: Array
    ratio: float
    error: float  # a bound on the rounding in the ratio

    @property
    def score(self) -> float:
        """The most that the ratio could be, without rounding."""
        return math.inf if math.isnan(self.ratio + self.error) else self.ratio + self.error


def measured(
    subject: Subject, line: Line, points: Array | None = None, outputs: Array | None = None
) -> Pair:
    """Call the rule at a line's points, or at others, unless the outputs are known."""
    line = Line(
        line.hessians, line.linear, line.points if points is None else points, line.gain
    )
    if outputs is None:
        outputs = np.array([subject.rule.attempt(line.gradients(x)) for x in line.points])
    subject.probes += 1
    rounding, delta, size = subject.rounding, line.points[0] - line.points[1], line.size
    error = rounding.bound(size, *outputs) + SAFETY * rounding.relative * line.gain * size
    gap = delta @ (outputs[0] - outputs[1])
    ratio, error = np.array([gap, error * norm(delta)]) / (delta @ delta)
    return Pair(**vars(line), outputs=outputs, ratio=float(ratio), error=float(error))


def stretches(subject: Subject, line: Line, factors: Array = _STRETCHES) -> Iterator[Pair]:
    """Yield pairs on the same line, longest first: ahead of omega, behind it, and around both."""
    theta, omega = line.points
    for factor in factors[::-1]:
        step = factor * (theta - omega)
        for start in omega, omega - step, (theta + omega - step) / 2:
            yield measured(subject, line, np.array([start + step, start]))


def best_of(pairs: Iterator[Pair] | list[Pair]) -> Pair:
    """Return the first pair with the least score."""
    return min(pairs, key=lambda pair: float(comparable(np.array(pair.score))))


def witness_of(subject: Subject, pair: Pair) -> tuple[Witness, Array]:
    """Return a pair as a witness, with the rule's outputs on the losses as they are stored."""
    hessians = np.broadcast_to(pair.hessians, (subject.n, subject.d, subject.d))
    losses = Quadratics(hessians + 0.0, pair.linear + 0.0)  # adding 0 turns -0 into 0
    theta, omega = pair.points + 0.0
    g = np.array([losses.gradients(x) for x in (theta, omega)])
    outputs = subject.rule(g)
    subject.rule.require_repeat(g, outputs, subject.advice)
    gap = float((theta - omega) @ (outputs[0] - outputs[1]))
    return Witness(losses, theta, omega, gap), outputs
