"""Losses from a user's own formula."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np

from .._calling import DOUBLE, epsilon, to_array
from .._inputs import (
    Array,
    Number,
    integer,
    non_negative,
)
from .._labels import COORDINATES, labels
from ._arrays import Numbers, frozen, picked, replaced
from ._family import Losses

# An entry computed alone may differ by the batch's largest answer over _MIXING, which is beyond
# bfloat16's rounding, and by its largest input over _CANCELLING, for an answer that is all error.
_MIXING, _CANCELLING = 50, 10**6


class Formula(Losses):
    """One formula of your own, applied to each row of a data set.

    Both functions take ``(theta, z)``, of shapes ``(..., 1, d)`` and ``(..., b, k)``, and
    must broadcast over all axes but the last. A sum or norm over another axis is refused when a
    spot check shows it. Nothing checks here that the formula is convex, or as smooth as you say.

    Args:
        data: The samples ``z``, shape ``(n, k)``.
        gradient: Returns shape ``(..., b, d)``.
        value: Returns shape ``(..., b)``. Needed only by ``values``. Kept as the attribute
            ``value``.
        d: The dimension of ``theta``; ``k`` unless given.
        smoothness: A Lipschitz constant of every sample's gradient, which ``diagnose`` needs.
            ``Clients`` and ``replace`` keep it, so it must hold for a replacement too.

    Example:
        >>> huber = Formula([[0], [5]], lambda theta, z: np.clip(theta - z, -1, 1))
        >>> huber.gradients([0.5])
        array([[ 0.5],
               [-1. ]])
    """

    def __init__(
        self,
        data: Any,
        gradient: Callable[[Array, Array], Any],
        *,
        value: Callable[[Array, Array], Any] | None = None,
        d: int | None = None,
        smoothness: Number | None = None,
    ) -> None:
        self.data = frozen("data", data, "n", "k")
        self.n, self._numbers = len(self.data), Numbers(self.data)
        self._columns = labels(data, COORDINATES)
        self.d = self.data.shape[1] if d is None else integer("d", d, least=1)
        self.value, self._value = value, _FormulaCaller("value", value)
        self._gradient = _FormulaCaller("gradient", gradient, self.d)
        self._L = None if smoothness is None else float(non_negative("smoothness", smoothness))

    @property
    def smoothness(self) -> float:
        """The constant that was given."""
        if self._L is None:
            raise TypeError(
                f"the curvature of {self!r} is unknown: pass smoothness= to Formula"
            )
        return self._L

    def replace(self, i: int, sample: Any) -> Self:
        """Return the family in which row ``i`` of the data is ``sample``."""
        data = replaced("sample", self.data, i, sample, self._columns)
        gradient = self._gradient.formula
        new = type(self)(data, gradient, value=self.value, d=self.d, smoothness=self._L)
        new._columns = self._columns
        return new

    def _gradients(self, theta: Array, rows: Array | None) -> Array:
        data, theta = self._numbers.meeting(theta)
        return self._gradient(theta[..., None, :], picked(data, rows))

    def _cost(self, rows: Array | None) -> int:
        return (self.n if rows is None else rows.shape[-1]) * max(self.d, self.data.shape[1])

    def _values(self, theta: Array) -> Array:
        if self.value is None:
            raise TypeError("values needs the loss itself: pass value= to Formula")
        data, theta = self._numbers.meeting(theta)
        return self._value(theta[..., None, :], data)


class _FormulaCaller:
    """A formula of points ``(..., 1, d)`` and samples ``(..., b, k)``, to ``(..., b, *tail)``.

    Attributes:
        eps: The spacing of the narrowest float type that the formula has answered in.
    """

    def __init__(self, name: str, formula: Any, *tail: int) -> None:
        self.formula, self.eps = formula, DOUBLE
        self._name, self._tail = name, tail
        self._calls: Counter[tuple[int, ...]] = Counter()

    def __call__(self, theta: Array, z: Array) -> Array:
        batch = np.broadcast_shapes(theta.shape[:-1], z.shape[:-1])
        answer, shape = self._answer(theta, z), (*batch, *self._tail)
        # A gradient may leave out leading axes, but one number cannot stand for d coordinates.
        if answer.shape != shape and self._tail in ((), np.atleast_1d(answer).shape[-1:]):
            with suppress(ValueError):
                answer = np.broadcast_to(answer, shape).copy()
        if answer.shape != shape:
            raise ValueError(f"{self._name} must return shape {shape}, got {answer.shape}")
        self._calls[batch] += 1
        is_due = self._calls[batch].bit_count() == 1  # at calls 1, 2, 4, ... of each shape
        places = _places(answer, batch) if is_due and math.prod(batch) > 1 else []
        if any(self._mixes(theta, z, answer, at) for at in places):
            raise ValueError(
                f"{self._name} mixes the points or the samples of a batch: one of them gets "
                "another answer alone; give each sum, mean and norm axis=-1"
            )
        return answer

    def _answer(self, theta: Array, z: Array) -> Array:
        value = self.formula(theta.copy(), z)
        self.eps = max(self.eps, epsilon(value))
        return to_array(self._name, value)

    @np.errstate(all="ignore")
    def _mixes(self, theta: Array, z: Array, answer: Array, at: tuple[Any, ...]) -> bool:
        """Tell whether the point and the sample ``at`` one place get another answer alone."""
        theta, z = (_alone(x, at) for x in (theta, z))
        try:  # the lone answer may be a whole batch, if the formula holds data of its own
            alone, again = (
                np.broadcast_to(self._answer(theta, z.copy()), answer.shape)[at]
                for _ in range(2)
            )
        except Exception:  # it need only take the batches that it is given
            return False
        change = np.max(abs(alone - answer[at]))
        if change == 0 or np.any(alone != again):  # a random formula cannot be judged
            return False
        inputs = max(abs(theta).max(), abs(z).max())
        return bool(change > abs(answer).max() / _MIXING + inputs / _CANCELLING)


def _places(answer: Array, batch: tuple[int, ...]) -> list[tuple[Any, ...]]:
    """Return the last place, the largest answer's and a middling one's: zeros hide mixing."""
    sizes = abs(answer).reshape(math.prod(batch), -1).max(axis=1)
    order, active = np.argsort(sizes, kind="stable"), np.count_nonzero(sizes)
    places = {len(order) - 1, order[-1], order[-1 - active // 2]}
    return [np.unravel_index(k, batch) for k in places]


def _alone(x: Array, at: tuple[Any, ...]) -> Array:
    """Return the row of ``x`` that broadcasts to the place ``at``, keeping its axes."""
    index = zip(at[len(at) + 1 - x.ndim :], x.shape[:-1], strict=True)
    return x[tuple(slice(k, k + 1) if size > 1 else slice(1) for k, size in index)]
