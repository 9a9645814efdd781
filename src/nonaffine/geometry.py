"""The operator that a rule induces on a family of losses, and its geometry.

Every function takes single points, shape ``(d,)``, or batches, shape ``(..., d)``, and gives
Fractions when the rule, the losses and the points do. A rule or an operator of your own is
called on a copy of one input at a time; if it takes batches, set ``function.batched = True``.
A rule with a memory or noise has no geometry: a few extra calls test for one, and refuse it.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ._calling import Caller, is_ours, type_name
from ._forms import Recipe
from ._inputs import (
    Array,
    Number,
    Rule,
    common,
    non_negative,
    points,
    positive,
    require_memory,
    unit_of,
)
from ._labels import COORDINATES, labels, require_same_labels
from ._precision import narrowest_eps
from .losses import Losses, aggregate, common_size, formula_of, gradient_eps, points_for

__all__ = ["cocoercivity_gap", "jacobian", "monotonicity_gap", "operator", "squared_expansion"]

Operator = Callable[[Array], Array]

NO_GEOMETRY = "audit such a rule with draws or steps, or run it with dynamics.descend"
_JACOBIAN_ERROR = 1e-3  # rounding may take this share of a difference: three digits are left


def operator(rule: Rule, losses: Losses) -> Operator:
    r"""Return :math:`\mathcal F(\theta) = F(g_1(\theta), \dots, g_n(\theta))`, as in update (1).

    The operator takes batches of points whatever the rule, up to 2²⁸ gradient entries at once.

    Example:
        >>> from nonaffine import losses, rules
        >>> operator(rules.median, losses.LeastSquares([[1], [1], [1]], [0, 1, 9]))([3])
        array([2.])
    """
    return _Induced(rule, losses)


class _Induced:
    """An operator that knows its rule and its losses."""

    def __init__(self, rule: Rule, losses: Losses) -> None:
        self._recipe, self.losses = Recipe(rule), losses
        self._call = Caller(self._recipe.plain(NO_GEOMETRY))
        common_size(losses)
        self.batched, self._is_tested = True, is_ours(rule)

    def __call__(self, theta: Any) -> Array:
        theta = points_for(self.losses, "theta", theta)
        require_memory(theta.size * self.losses.n, "the gradients", "give theta fewer points")
        return aggregate([self._call], self.losses, theta)

    @cached_property
    def eps(self) -> float:
        """The spacing of the narrowest float type inside it, which its answers do not show."""
        n, d = self.losses.n, self.losses.d
        eps = max(narrowest_eps(self._call, (n, d)), gradient_eps(self.losses))
        if formula := formula_of(self.losses):
            gradients = Caller(lambda theta: formula.gradients(theta).ravel(), kind="map")
            return max(eps, narrowest_eps(gradients, (d,)))
        return eps

    def require_function(self, theta: Array) -> None:
        """Refuse a rule with a memory or noise; one test is enough."""
        if theta.size and not self._is_tested:
            g = self.losses.gradients(theta[(0,) * (theta.ndim - 1)])
            self._recipe.require_promise(g, NO_GEOMETRY)
            self._is_tested = True


def _points(F: Operator, name: str, value: Any, d: int | None = None) -> Array:
    return (
        points_for(F.losses, name, value) if isinstance(F, _Induced) else points(name, value, d)
    )


def _caller(F: Operator, theta: Array, kind: str) -> Caller:
    if isinstance(F, _Induced):
        F.require_function(theta)
    return Caller(F, kind=kind)


def _changes(F: Operator, theta: Any, omega: Any, *scalars: Number) -> list[Array]:
    """Return the change in the point and in the operator, then the scalars, in one arithmetic."""
    require_same_labels(
        "theta", labels(theta, COORDINATES), "omega", labels(omega, COORDINATES)
    )
    theta = _points(F, "theta", theta)
    omega = _points(F, "omega", omega, theta.shape[-1])
    if object in (theta.dtype, omega.dtype):  # else integers stay, to meet exact losses
        theta, omega = common(theta, omega)
    call = _caller(F, theta, "operator")
    theta, omega, a, b, *rest = common(theta, omega, call(theta), call(omega), *scalars)
    return [theta - omega, a - b, *rest]


def _inner(a: Array, b: Array) -> Any:
    """Return the inner product. An underflow to 0 would hide a violation, so it keeps its sign."""
    product = (a * b).sum(axis=-1)
    if a.dtype == object or np.all(product != 0):
        return product
    sign = np.sign((a / unit_of(a) * (b / unit_of(b))).sum(axis=-1))
    return product + np.where(product == 0, sign * math.ulp(0), 0)


def monotonicity_gap(F: Operator, theta: Any, omega: Any) -> Any:
    r"""Return :math:`\langle \theta - \omega, \mathcal F(\theta) - \mathcal F(\omega) \rangle`.

    Monotonicity, inequality (2) of paper A, needs this to be non-negative. One negative value
    refutes it; a non-negative value speaks for its own pair only. Here and in
    :func:`cocoercivity_gap`, a gap too small for a float comes back as ±5e-324, never as 0.

    Example:
        >>> float(monotonicity_gap(lambda x: -x, [1, 2], [0, 0]))
        -5.0
    """
    return _inner(*_changes(F, theta, omega))


def cocoercivity_gap(F: Operator, theta: Any, omega: Any, L: Number) -> Any:
    r"""Return the monotonicity gap less :math:`\|\mathcal F(\theta) - \mathcal F(\omega)\|^2/L`.

    Co-coercivity with constant ``L``, inequality (3) of paper A, needs this to be non-negative.

    Example:
        >>> float(cocoercivity_gap(lambda x: 2 * x, [1, 2], [0, 0], L=2))
        0.0
    """
    step, change, constant = _changes(F, theta, omega, positive("L", L))
    return _inner(step - change / constant, change)


def squared_expansion(F: Operator, theta: Any, omega: Any, gamma: Number) -> Any:
    """Return the factor by which a step of size ``gamma`` multiplies the squared distance.

    Above 1, the step pushes the two points apart. It is squared so that it can be exact.

    Example:
        >>> float(squared_expansion(lambda x: x, [1, 2], [0, 0], gamma=3))
        4.0
    """
    step, change, size = _changes(F, theta, omega, non_negative("gamma", gamma))
    unit = unit_of(step)
    before = ((step / unit) ** 2).sum(axis=-1)
    if np.any(before == 0):
        raise ValueError("theta and omega must differ, or there is no distance to multiply")
    return (((step - size * change) / unit) ** 2).sum(axis=-1) / before


def jacobian(F: Operator, theta: Any, *, step: Number = 1e-6) -> Array:
    r"""Return :math:`\partial \mathcal F_k / \partial \theta_j` at ``[..., k, j]``.

    It is found by central differences, so within ``step`` of a kink it mixes both sides. On a
    piecewise-linear operator, Fractions for ``theta`` and ``step`` give the exact matrix.

    Raises:
        ValueError: If ``step`` is so small that rounding leaves fewer than three digits, or the
            matrices would hold more than 2²⁸ numbers.

    Example:
        >>> jacobian(lambda x: x @ np.array([[1, 3], [2, 4]]), [0, 0]).round(6)
        array([[1., 2.],
               [3., 4.]])
    """
    theta = _points(F, "theta", theta)
    d = theta.shape[-1]
    require_memory(theta.size * d, "the Jacobians at theta", "pass fewer points or dimensions")
    centre, h = common(theta, positive("step", step))
    call = _caller(F, centre, "map")
    slopes, values = finite_differences(call, centre, h)
    if slopes.dtype != object:
        position = abs(centre.astype(float)).max(axis=-1)
        value, slope = (abs(x).max(axis=(-2, -1)) for x in (values, slopes))
        # Where F is flat, its value stands in for the slope, so that a true 0 is not refused.
        reference = np.maximum(slope, np.minimum(value, 1))
        eps = F.eps if isinstance(F, _Induced) else narrowest_eps(call, (d,))
        allowed = _JACOBIAN_ERROR * h / eps
        if np.any((position > allowed) | (value > allowed * reference)):
            raise ValueError(
                f"step={float(h):g} is lost in rounding, with theta up to {position.max():.2g}, "
                f"values up to {value.max():.2g} and {type_name(eps)}'s precision: use a larger "
                "step, or Fractions"
            )
    return slopes


def finite_differences(
    F: Operator, theta: Array, step: Any, *, base: Array | None = None
) -> tuple[Array, Array]:
    """Return the Jacobians ``(..., k, d)`` at ``theta``, and F one step ahead, ``(..., d, k)``.

    Nothing is checked, and F must take batches. The differences are central, or forward from
    ``base``, the value at ``theta``, which halves the calls. ``step`` may differ from point to
    point.
    """
    centre, unit, h = common(theta[..., None, :], np.eye(theta.shape[-1], dtype=int), step)
    h = h[..., None, None]
    moves = h * unit
    ahead = F(centre + moves)
    behind, width = (F(centre - moves), 2 * h) if base is None else (base[..., None, :], h)
    ahead, behind, width = common(ahead, behind, width)
    return ((ahead - behind) / width).mT, ahead
