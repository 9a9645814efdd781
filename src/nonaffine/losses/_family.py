"""What every family of losses offers."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._inputs import (
    Array,
    common,
    points,
    require_memory,
)
from .._labels import COORDINATES, labels, require_same_labels
from .._pieces import in_pieces
from ._arrays import indices

_EIGENVALUE_ROUNDING = 1e-14  # per dimension and unit of L: a smaller curvature is a true zero


class Losses(ABC):
    """What every family offers.

    Attributes:
        n: The number of losses.
        d: The dimension of the parameter.
    """

    n: int
    d: int
    _coordinates: Any = None  # the labels of theta's entries, if the data came from pandas

    def gradients(self, theta: Any, index: Any = None) -> Array:
        """Return the gradients at ``theta``, shape ``(..., n, d)``.

        An integer ``index`` of shape ``(..., b)`` picks a minibatch for each point, and the
        result has shape ``(..., b, d)``.
        """
        theta = points_for(self, "theta", theta)
        rows = None if index is None else indices("index", index, self.n)
        count, cost = theta.size // self.d, self._cost(rows)
        if rows is not None:
            count = max(count, rows.size // rows.shape[-1])
        require_memory(
            count * cost, "the gradients", "give theta fewer points, or shorten index"
        )
        return in_pieces(lambda _, x, some: self._gradients(x, some), cost, theta, rows)

    def values(self, theta: Any) -> Array:
        """Return the losses at ``theta``, shape ``(..., n)``."""
        theta = points_for(self, "theta", theta)
        require_memory(theta.size // self.d * self.n, "the values", "give theta fewer points")
        return in_pieces(lambda _, x, __: self._values(x), self._value_cost(), theta)

    def hessian_bounds(self, index: Any = None) -> tuple[Array, Array]:
        """Return matrices below and above each loss's Hessian, each of shape ``(n, d, d)``.

        For a quadratic loss both are the Hessian. A list ``index`` picks some of the losses.
        """
        rows = np.arange(self.n) if index is None else indices("index", index, self.n).ravel()
        require_memory(len(rows) * self.d**2, "the Hessians", "pick fewer with index")
        return self._curvature(rows[:, None])

    @property
    def smoothness(self) -> float:
        """A Lipschitz constant, L, of every gradient in the family."""
        return max(map(abs, self._extremes))

    @property
    def strong_convexity(self) -> float:
        """The least curvature, μ, of any loss; negative if one is not convex."""
        least = self._extremes[0]
        return 0.0 if abs(least) <= _EIGENVALUE_ROUNDING * self.d * self.smoothness else least

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        """The least and the greatest curvature of any loss."""
        return self._curvature_range(np.arange(self.n)[:, None])

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, d={self.d})"

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, name) and not name.startswith("_"):
            raise AttributeError(f"losses are immutable: use replace(i, ...) to change {name}")
        super().__setattr__(name, value)

    @abstractmethod
    def replace(self, i: int, *args: Any, **kwargs: Any) -> Self:
        """Return the neighbouring family, in which sample ``i`` has other data.

        For least-squares and logistic losses, pass ``features``, ``target`` or both.
        """

    @abstractmethod
    def _gradients(self, theta: Array, rows: Array | None) -> Array:
        """Do the work of ``gradients``, on checked arguments."""

    @abstractmethod
    def _values(self, theta: Array) -> Array:
        """Do the work of ``values``, on a checked argument."""

    def _mean_gradient(self, theta: Array, rows: Array | None) -> Array:
        """Average those gradients. A family may know a way that never forms them."""
        g = self._gradients(theta, rows)
        return np.divide(*common(g.sum(axis=-2), g.shape[-2]))

    def _cost(self, rows: Array | None) -> int:
        """Count the numbers that ``_gradients`` holds for each point."""
        return (self.n if rows is None else rows.shape[-1]) * self.d

    def _mean_cost(self, rows: Array | None) -> int:
        """Count the same for ``_mean_gradient``."""
        return self._cost(rows)

    def _value_cost(self) -> int:
        """Count the same for ``_values``."""
        return self._cost(None)

    def _curvature(self, groups: Array) -> tuple[Array, Array]:
        """Bound the Hessian of the average loss over each row of indices in ``groups``."""
        raise TypeError(f"the curvature of {self!r} cannot be computed from its data")

    def _curvature_range(self, groups: Array) -> tuple[float, float]:
        """Return the least and the greatest curvature of those average losses."""
        lower, upper = self._curvature(groups)
        least = np.linalg.eigvalsh(lower)
        greatest = least if upper is lower else np.linalg.eigvalsh(upper)
        return float(least.min()), float(greatest.max())


def common_size(losses: Any, *neighbours: Any) -> tuple[int, int]:
    """Return n and d, refusing all but families of one size."""
    for name, family in [("losses", losses), *(("neighbour", x) for x in neighbours)]:
        if not isinstance(family, Losses):
            raise TypeError(f"{name} must be a family from nonaffine.losses, got {family!r}")
        if (family.n, family.d) != (losses.n, losses.d):
            raise ValueError(f"{name} must have n={losses.n} and d={losses.d}, got {family!r}")
        require_same_labels("losses", losses._coordinates, name, family._coordinates)
    return losses.n, losses.d


def points_for(losses: Losses, name: str, value: Any) -> Array:
    """Return one checked point of the family's space, or a batch of them."""
    if losses._coordinates is not None:
        require_same_labels("the data", losses._coordinates, name, labels(value, COORDINATES))
    return points(name, value, losses.d)
