"""Least-squares and logistic regression."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from .._inputs import Array, Number, non_negative
from .._labels import COORDINATES, ROWS, labels, require_same_labels
from .._pieces import PIECE
from ._arrays import Numbers, frozen, picked, replaced
from ._family import Losses

_MANY_SAMPLES = 500  # beyond this, NumPy is quicker with the samples on the last axis


class LinearModel(Losses):
    """Losses that see ``theta`` through one feature vector each, plus a ridge term."""

    _second_derivative: tuple[float, float]  # its range, as a function of the prediction

    def __init__(self, features: Any, targets: Any, *, ridge: Number = 0) -> None:
        require_same_labels(
            "features", labels(features, ROWS), "targets", labels(targets, ROWS)
        )
        self.features = frozen("features", features, "n", "d")
        self.n, self.d = self.features.shape
        self.targets = frozen("targets", targets, self.n)
        self.ridge = non_negative("ridge", ridge)
        self._coordinates = labels(features, COORDINATES)
        self._numbers = Numbers(self.features, self.targets, self.ridge)

    def replace(self, i: int, features: Any = None, target: Any = None) -> Self:
        """Return the family in which sample ``i`` has other features, target or both."""
        new = type(self)(
            replaced("features", self.features, i, features, self._coordinates),
            replaced("target", self.targets, i, target),
            ridge=self.ridge,
        )
        new._coordinates = self._coordinates
        return new

    def _gradients(self, theta: Array, rows: Array | None) -> Array:
        x, y, ridge, theta = self._numbers.meeting(theta[..., None, :])
        if rows is None and self.n > _MANY_SAMPLES:
            g = np.multiply(self._slope(theta @ x.T, y), x.T, order="C").mT
        else:
            x = picked(x, rows)
            g = (
                self._slope(np.einsum("...j,...j->...", x, theta), picked(y, rows))[..., None]
                * x
            )
        g += ridge * theta
        return g

    def _mean_gradient(self, theta: Array, rows: Array | None) -> Array:
        x, y, ridge, theta = self._numbers.meeting(theta)
        x, y = picked(x, rows), picked(y, rows)
        if x.ndim == 2:  # all points share their samples
            total = self._slope(theta @ x.T, y) @ x
        else:
            slopes = self._slope(np.einsum("...ij,...j->...i", x, theta), y)
            total = np.einsum("...i,...ij->...j", slopes, x)
        return total / y.shape[-1] + ridge * theta

    def _mean_cost(self, rows: Array | None) -> int:
        return self._value_cost() if rows is None else self._cost(rows)

    def _value_cost(self) -> int:
        # Each piece reads all the features, so it gets enough points to be worth that.
        return max(self.d, min(self.n, PIECE // self.d))

    def _values(self, theta: Array) -> Array:
        x, y, ridge, theta = self._numbers.meeting(theta)
        penalty = ridge * (theta * theta).sum(axis=-1, keepdims=True) / 2
        return self._loss(theta @ x.T, y) + penalty

    def _curvature(self, groups: Array) -> tuple[Array, Array]:
        x = picked(self._numbers.floats[0], groups)
        gram = x.mT * x if groups.shape[1] == 1 else x.mT @ x  # the same, but quicker
        lower, upper = (gram * (bound / groups.shape[1]) for bound in self._second_derivative)
        for bound in lower, upper:
            bound[:, range(self.d), range(self.d)] += float(self.ridge)
        return lower, upper

    def _curvature_range(self, groups: Array) -> tuple[float, float]:
        x, size = picked(self._numbers.floats[0], groups), groups.shape[1]
        if size == 1:
            spectrum = np.vecdot(x, x)
        else:  # the two Gram matrices differ only in zero eigenvalues, so take the smaller
            spectrum = np.linalg.eigvalsh(x.mT @ x if size >= self.d else x @ x.mT) / size
        least = spectrum.min() if size >= self.d else 0
        low, high = self._second_derivative
        return float(low * least + self.ridge), float(high * spectrum.max() + self.ridge)

    @abstractmethod
    def _loss(self, prediction: Array, y: Array) -> Array: ...

    @abstractmethod
    def _slope(self, prediction: Array, y: Array) -> Array: ...


class LeastSquares(LinearModel):
    r"""The losses :math:`\frac12 (x_i^\top\theta - y_i)^2 + \frac\lambda2 \|\theta\|^2`.

    Args:
        features: The rows :math:`x_i`, shape ``(n, d)``. Add a column of ones for an intercept.
        targets: The numbers :math:`y_i`, shape ``(n,)``.
        ridge: :math:`\lambda`.

    Example:
        >>> LeastSquares([[1, 2], [3, 0]], [1, 0]).gradients([1, 1])
        array([[2., 4.],
               [9., 0.]])
    """

    _second_derivative = (1.0, 1.0)

    def _loss(self, prediction: Array, y: Array) -> Array:
        return (prediction - y) ** 2 / 2

    def _slope(self, prediction: Array, y: Array) -> Array:
        return prediction - y


class Logistic(LinearModel):
    r"""The logistic losses of labels 0 and 1, plus :math:`\frac\lambda2 \|\theta\|^2`.

    Label 1 costs :math:`\log(1 + e^{-x_i^\top\theta})`, and label 0 costs
    :math:`\log(1 + e^{x_i^\top\theta})`.

    Args:
        features: The rows :math:`x_i`, shape ``(n, d)``. Add a column of ones for an intercept.
        targets: The labels, shape ``(n,)``.
        ridge: :math:`\lambda`.

    Example:
        >>> Logistic([[2, 0]], [1]).gradients([0, 0]) + 0
        array([[-1.,  0.]])
    """

    _second_derivative = (0.0, 0.25)

    def __init__(self, features: Any, targets: Any, *, ridge: Number = 0) -> None:
        super().__init__(features, targets, ridge=ridge)
        if self.features.dtype != float:  # an exponential cannot be exact
            vars(self)["features"] = frozen("features", self.features.astype(float), "n", "d")
            self._numbers = Numbers(self.features, self.targets, self.ridge)
        if (other := self.targets[(self.targets != 0) & (self.targets != 1)]).size:
            raise ValueError(
                f"targets must be 0 or 1, got {other.min()}; for ±1 pass targets > 0"
            )

    def _loss(self, prediction: Array, y: Array) -> Array:
        return np.logaddexp(0, (1 - 2 * y) * prediction)

    @np.errstate(over="ignore")  # an infinite exponential gives the right slope, zero
    def _slope(self, prediction: Array, y: Array) -> Array:
        sign = 2 * y - 1
        return -sign / (1 + np.exp(sign * prediction))
