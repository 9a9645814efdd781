"""Quadratic losses, each with its own Hessian."""

from typing import Any, Self

import numpy as np

from .._inputs import Array, common
from ._arrays import frozen, picked, replaced
from ._family import Losses

_SKEW_ULPS = 100  # a product such as A @ D @ A.T is symmetric to within this much rounding


class Quadratics(Losses):
    r"""The losses :math:`\frac12 \theta^\top H_i \theta + b_i^\top \theta`, convex or not.

    Args:
        hessians: The symmetric matrices :math:`H_i`, shape ``(n, d, d)``.
        linear: The vectors :math:`b_i`, shape ``(n, d)``.

    Example:
        >>> from fractions import Fraction
        >>> Quadratics([[[2, 1], [1, 2]]], [[0, 1]]).gradients([Fraction(1, 3), 0])
        array([[Fraction(2, 3), Fraction(4, 3)]], dtype=object)
    """

    def __init__(self, hessians: Any, linear: Any) -> None:
        self.linear = frozen("linear", linear, "n", "d")
        self.n, self.d = self.linear.shape
        self.hessians = frozen("hessians", hessians, self.n, self.d, self.d)
        (h,) = common(self.hessians)
        rounding = np.finfo(self.hessians.dtype).eps if self.hessians.dtype.kind == "f" else 0
        allowed = _SKEW_ULPS * rounding * abs(h).max(axis=(1, 2))
        skew = abs(h - h.mT).max(axis=(1, 2)) > allowed
        if skew.any():
            raise ValueError(
                f"hessians must be symmetric, but hessians[{skew.argmax()}] is not"
            )

    def replace(self, i: int, hessian: Any = None, linear: Any = None) -> Self:
        """Return the family in which loss ``i`` has another Hessian, linear term or both."""
        return type(self)(
            replaced("hessian", self.hessians, i, hessian),
            replaced("linear", self.linear, i, linear),
        )

    def _gradients(self, theta: Array, rows: Any) -> Array:
        h, b, theta = common(self.hessians, self.linear, theta)
        return np.einsum("...ij,...j->...i", picked(h, rows), theta) + b[rows]

    def _values(self, theta: Array) -> Array:
        g, b, theta = common(self._gradients(theta, slice(None)), self.linear, theta)
        return ((g + b) * theta).sum(axis=-1) / 2

    def _curvature(self, groups: Array) -> tuple[Array, Array]:
        h = self.hessians[groups].astype(float).mean(axis=1)
        return h, h
