"""Least-squares and logistic regression."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from .._inputs import Array, Number, common, finite, non_negative
from ._arrays import frozen, replaced
from ._family import Losses

_MANY_SAMPLES = 500  # beyond this, NumPy is quicker with the samples on the last axis


class LinearModel(Losses):
    """Losses that see ``theta`` through one feature vector each, plus a ridge term."""

    _second_derivative: tuple[float, float]  # its range, as a function of the prediction

    def __init__(self, features: Any, targets: Any, *, ridge: Number = 0) -> None:
        self.features = frozen("features", features, "n", "d")
        self.n, self.d = self.features.shape
        self.targets = frozen("targets", targets, self.n)
        self.ridge = non_negative("ridge", ridge)

    def replace(self, i: int, features: Any = None, target: Any = None) -> Self:
        """Return the family in which sample ``i`` has other features, target or both."""
        return type(self)(
            replaced("features", self.features, i, features),
            replaced("target", self.targets, i, target),
            ridge=self.ridge,
        )

    def _gradients(self, theta: Array, rows: Any) -> Array:
        x, y, ridge, theta = common(self.features, self.targets, self.ridge, theta)
        if isinstance(rows, slice) and self.n > _MANY_SAMPLES:
            g = np.multiply(self._slope(theta @ x.T, y), x.T, order="C")
            return np.add(g, ridge * theta.mT, out=g).mT
        x = x[rows]
        slope = self._slope(np.einsum("...j,...j->...", x, theta), y[rows])
        return slope[..., None] * x + ridge * theta

    def _is_exact(self, theta: Array) -> bool:
        return common(self.features[0], self.targets[:1], self.ridge, theta)[0].dtype == object

    def _values(self, theta: Array) -> Array:
        x, y, ridge, theta = common(self.features, self.targets, self.ridge, theta)
        return self._loss(theta[..., 0, :] @ x.T, y) + ridge * (theta * theta).sum(axis=-1) / 2

    def _curvature(self, groups: Array) -> tuple[Array, Array]:
        x = self.features[groups].astype(float)
        gram, ridge = x.mT @ x / groups.shape[1], float(self.ridge) * np.eye(self.d)
        low, high = self._second_derivative
        return low * gram + ridge, high * gram + ridge

    def _curvature_range(self, groups: Array) -> tuple[float, float]:
        x, size = self.features[groups].astype(float), groups.shape[1]
        # The two Gram matrices differ only in zero eigenvalues, so take the smaller.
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
        super().__init__(finite("features", features).astype(float), targets, ridge=ridge)
        if other := sorted(set(self.targets.tolist()) - {0, 1}):
            raise ValueError(f"targets must be 0 or 1, got {other[0]}; for ±1 pass targets > 0")

    def _loss(self, prediction: Array, y: Array) -> Array:
        return np.logaddexp(0, (1 - 2 * y) * prediction)

    @np.errstate(over="ignore")  # an infinite exponential gives the right slope, zero
    def _slope(self, prediction: Array, y: Array) -> Array:
        sign = 2 * y - 1
        return -sign / (1 + np.exp(sign * prediction))
