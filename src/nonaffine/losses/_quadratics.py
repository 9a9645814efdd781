"""Quadratic losses, each with its own Hessian."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from .._inputs import Array, common
from .._labels import COORDINATES, labels, require_same_labels
from ._arrays import Numbers, frozen, picked, replaced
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
        self._coordinates = labels(linear, COORDINATES)
        require_same_labels(
            "linear", self._coordinates, "hessians", labels(hessians, COORDINATES)
        )
        self.hessians = frozen("hessians", hessians, self.n, self.d, self.d)
        self._numbers = Numbers(self.hessians, self.linear)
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
        new = type(self)(
            replaced("hessian", self.hessians, i, hessian, self._coordinates),
            replaced("linear", self.linear, i, linear, self._coordinates),
        )
        new._coordinates = self._coordinates
        return new

    def _gradients(self, theta: Array, rows: Array | None) -> Array:
        h, b, theta = self._numbers.meeting(theta)
        if rows is None:
            g = (theta @ h.reshape(-1, self.d).T).reshape(*theta.shape[:-1], self.n, self.d)
        else:
            g = np.einsum("...ij,...j->...i", picked(h, rows), theta[..., None, :])
        g += picked(b, rows)
        return g

    def _mean_gradient(self, theta: Array, rows: Array | None) -> Array:
        if rows is not None or self._numbers.is_exact(theta):
            return super()._mean_gradient(theta, rows)
        hessian, linear = self._average
        return theta.astype(float, copy=False) @ hessian.T + linear

    @cached_property
    def _average(self) -> list[Array]:
        return [x.mean(axis=0) for x in self._numbers.floats]

    def _cost(self, rows: Array | None) -> int:
        return self.n * self.d if rows is None else rows.shape[-1] * self.d**2

    def _values(self, theta: Array) -> Array:
        _, b, theta = self._numbers.meeting(theta)
        return ((self._gradients(theta, None) + b) * theta[..., None, :]).sum(axis=-1) / 2

    def _curvature(self, groups: Array) -> tuple[Array, Array]:
        h = self.hessians[groups].astype(float).mean(axis=1)
        return h, h
