"""The construction in the proofs of Theorems 1 and 3: from two inputs to convex losses."""

import math
import sys
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ._calling import Caller, type_name
from ._forms import Recipe
from ._inputs import (
    Array,
    Number,
    Rule,
    common,
    finite,
    integer,
    positive,
    require_memory,
    unit_of,
)
from ._labels import COORDINATES, labels, require_same_labels
from ._latex import witness_latex
from ._precision import narrowest_eps
from .geometry import NO_GEOMETRY, monotonicity_gap, operator
from .losses import Quadratics

__all__ = ["Witness", "construct"]

_ROUNDING = 8  # an output is off by under this many times n * eps times the largest entry
_RESOLUTION = 0.1  # of the mean's response to the move; coarser rounding decides nothing


@dataclass(frozen=True, eq=False)
class Witness:
    """Convex losses, and two points between which a rule is not monotone on them.

    Attributes:
        losses: The convex quadratics.
        theta: One point.
        omega: The other.
        gap: The monotonicity gap, which is negative, from evaluating the rule at both.
    """

    losses: Quadratics
    theta: Array
    omega: Array
    gap: Number

    @property
    def size(self) -> float:
        r"""The violation per unit of smoothness, :math:`-\text{gap} / (L \|\theta - \omega\|^2)`.

        On ``L``-smooth convex losses the rule is not :math:`\rho`-hypomonotone (Remark 2) for
        any :math:`\rho` below ``L`` times this number.
        """
        step = self.theta - self.omega
        unit = unit_of(step).item()
        return float(-self.gap / unit / (step / unit @ step)) / self.losses.smoothness

    def to_latex(self) -> str:
        """Return the losses, the points and the gap as LaTeX, which needs no package.

        The losses are numbered from 1, as in the paper. The dimension must be at most 50.
        """
        return witness_latex(self.losses, self.theta, self.omega, self.gap)


def construct(
    rule: Rule, inputs: Any, moved: Any, *, i: int = 0, L: Number | None = None
) -> Witness | None:
    r"""Turn one move of one input into a witness, as Theorem 1's proof does.

    Input ``i`` goes from :math:`v` to :math:`u`, and the rule's output changes by
    :math:`\Delta`. With :math:`w = u - v`, the direction
    :math:`\delta = w/\|w\| - \Delta/\|\Delta\|` leans towards :math:`w` and away from
    :math:`\Delta`. Loss ``i`` has the gradient :math:`v` at 0 and the Hessian
    :math:`ww^\top/\langle w, \delta\rangle`, so its gradient at :math:`\delta` is :math:`u`.
    The other losses are linear. For Fractions, an irrational length is rounded to a fraction
    that keeps both signs, and the witness is exact.

    Args:
        rule: Any rule.
        inputs: The inputs before the move, shape ``(n, d)``.
        moved: Where input ``i`` goes, shape ``(d,)``.
        i: The input that moves.
        L: If given, :math:`\delta` is rescaled so that the Hessian has norm ``L`` (Theorem 3).

    Returns:
        The witness, or None if the output stays put or moves the same way as the input (for
        floats, up to the rounding of the largest input or output).

    Raises:
        ValueError: If rounding is too coarse to tell, the gap lies outside float64's range, or
            the Hessians would hold more than 2²⁸ numbers.

    Example:
        >>> from nonaffine import rules
        >>> construct(rules.median, [[0, 0], [10, 0], [-10, 0]], [Fraction(3), 4]).gap
        Fraction(-6, 5)
        >>> construct(rules.mean, [[0, 0], [10, 0], [-10, 0]], [3, 4]) is None
        True
    """
    require_same_labels(
        "inputs", labels(inputs, COORDINATES), "moved", labels(moved, COORDINATES)
    )
    before, u = common(finite("inputs", inputs), finite("moved", moved))
    if before.ndim != 2 or u.shape != before.shape[1:]:
        raise ValueError(
            f"inputs and moved must have shapes (n, d) and (d,), got {before.shape} and {u.shape}"
        )
    if integer("i", i) >= len(before):
        raise ValueError(f"i must be below the number of inputs, {len(before)}; got {i}")
    smoothness = None if L is None else positive("L", L)
    require_memory(
        before.size * len(u), "the Hessians for these inputs", "use a smaller n or d"
    )
    pair = np.array([before, before])
    pair[1, i] = u
    call = Caller(Recipe(rule).plain(NO_GEOMETRY))
    outputs = call(pair)
    # In the other order, since Adam answers a constant input with a constant.
    call.require_repeat(pair[::-1], outputs[::-1], NO_GEOMETRY)
    eps = narrowest_eps(call, before.shape) if outputs.dtype.kind == "f" else 0
    pair, outputs = common(pair, outputs)
    w, change = pair[1, i] - pair[0, i], outputs[1] - outputs[0]
    if not np.any(w != 0):
        return None
    way = w / unit_of(w)  # products of w with itself may leave the range of floats
    off_ray = abs(change - max(change @ way, 0) / (way @ way) * way).max()
    rounding = _ROUNDING * len(before) * eps * max(abs(pair).max(), abs(outputs).max())
    if off_ray <= rounding:
        if off_ray > 0 and rounding > _RESOLUTION * abs(w).max() / len(before):
            raise ValueError(
                f"at {type_name(eps)}'s precision, rounding may move the output by "
                f"{rounding:.2g}, which leaves this move undecided: use a longer move, float64 "
                "or Fractions"
            )
        return None
    delta = _separator(way, change / unit_of(change))
    if delta is None:
        return None
    with np.errstate(all="ignore"):  # a result out of range is refused just below
        hessian, delta = rank_one(w, delta, smoothness)
        depth = abs(delta @ change)
    if delta.dtype != object and not sys.float_info.min <= depth < math.inf:
        raise ValueError(
            "the witness's gap lies outside float64's range: bring the inputs or L nearer to 1, "
            "or use Fractions"
        )
    losses, origin = one_curved_loss(pair[0], i, hessian), delta - delta
    gap = monotonicity_gap(operator(rule, losses), delta, origin)
    if gap >= 0:  # rounding carried the moved input across a jump of the rule
        return None
    return Witness(losses, delta, origin, gap if isinstance(gap, Fraction) else float(gap))


def rank_one(step: Array, direction: Array, L: Number | None = None) -> tuple[Array, Array]:
    """Return the proof's Hessian, and the point along ``direction`` that it maps to ``step``.

    The two vectors must make an acute angle. The point is ``direction`` itself, or with ``L`` the
    multiple of it for which the Hessian has norm ``L``.
    """
    way, point = step / unit_of(step), direction
    if L is not None:
        step, way, direction, norm = common(step, way, direction, L)
        point = direction * (way @ step) / (norm * (way @ direction))
    return np.outer(step, way) / (way @ point), point


def one_curved_loss(inputs: Array, i: int, hessian: Array) -> Quadratics:
    """Return losses with the gradients ``inputs`` at 0, all of them linear but loss ``i``."""
    hessians = np.zeros((len(inputs), *hessian.shape), dtype=hessian.dtype)
    hessians[i] = hessian
    return Quadratics(hessians, inputs)


def _separator(w: Array, change: Array) -> Array | None:
    """Return the bisector of ``w`` and ``-change``, or None if rounding spoils its signs."""
    if w.dtype != object:
        delta = w / np.linalg.norm(w) - change / np.linalg.norm(change)
        return delta if w @ delta > 0 > change @ delta else None
    digits = 1
    while True:  # ends, because the true bisector separates strictly
        delta = w / _root(w @ w, digits) - change / _root(change @ change, digits)
        if w @ delta > 0 > change @ delta:
            return delta
        digits *= 2


def _root(x: Any, digits: int) -> Fraction:
    """Return the square root of ``x`` if it is rational, and else a fraction near it."""
    scale = 10**digits
    return Fraction(math.isqrt(x.numerator * x.denominator * scale**2), x.denominator * scale)
