"""Samples grouped into clients."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._calling import DOUBLE
from .._inputs import Array, common
from .._pieces import BLOCK, spans
from ._family import Losses
from ._formula import Formula
from ._groups import read_groups
from ._linear import LinearModel

_LARGE_CLIENT = 2**10  # a larger one is cut up, so that a few dozen points still make one block
_GATHERING = 6  # copying out a chosen client's samples makes it about this many times dearer


class Clients(Losses):
    """One loss for each client: the average over the samples that it holds.

    Args:
        samples: The per-sample losses.
        groups: For each client, the positions of its samples, as from ``np.array_split``. A
            dict gives its values, so pandas' ``table.groupby("client").indices`` will do.

    Example:
        >>> from nonaffine.losses import LeastSquares
        >>> samples = LeastSquares([[1], [1], [1]], [1, 3, 10])
        >>> Clients(samples, [[0, 1], [2]]).gradients([0])
        array([[ -2.],
               [-10.]])
    """

    def __init__(self, samples: Losses, groups: Iterable[Any]) -> None:
        if not isinstance(samples, Losses) or isinstance(samples, Clients):
            raise TypeError(f"samples must be a family of per-sample losses, got {samples!r}")
        self._held, self._sizes = read_groups(groups, samples.n)
        self._firsts = np.cumsum(self._sizes) - self._sizes
        self.samples, self.n, self.d = samples, len(self._sizes), samples.d
        self.groups = tuple(np.split(self._held, self._firsts[1:]))
        self._coordinates, self._largest = samples._coordinates, int(self._sizes.max())

    def replace(self, i: int, *args: Any, **kwargs: Any) -> Self:
        """Return the clients after ``samples.replace(i, ...)``: ``i`` counts samples."""
        new = copy(self)
        vars(new)["samples"] = self.samples.replace(i, *args, **kwargs)
        for cached in "_extremes", "_stacks":
            vars(new).pop(cached, None)
        return new

    def __repr__(self) -> str:
        if (held := np.count_nonzero(np.bincount(self._held))) == self.samples.n:
            return super().__repr__()
        return f"Clients(n={self.n}, d={self.d}, holding {held} of {self.samples.n} samples)"

    @property
    def smoothness(self) -> float:
        """A Lipschitz constant, L, of every client's gradient; for a formula, the one given."""
        return self.samples.smoothness if formula_of(self) else super().smoothness

    def _by_size(self, clients: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the places in ``clients`` that have each size, and those clients' samples."""
        sizes = self._sizes[clients]
        for size in np.flatnonzero(np.bincount(sizes)):
            places = np.flatnonzero(sizes == size)
            yield places, self._held[self._firsts[clients[places], None] + np.arange(size)]

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        ranges = [self.samples._curvature_range(x) for _, x in self._by_size(np.arange(self.n))]
        return float(np.min(ranges)), float(np.max(ranges))

    def _curvature(self, groups: Array) -> tuple[Array, Array]:
        lower, upper = np.empty((2, len(groups), self.d, self.d))
        for places, rows in self._by_size(groups.ravel()):
            lower[places], upper[places] = self.samples._curvature(rows)
        return lower, upper

    def _values(self, theta: Array) -> Array:
        return self._average(self.samples._values(theta)[..., self._held, None])[..., 0]

    def _value_cost(self) -> int:
        return self.samples._value_cost()

    def _average(self, per_sample: Array) -> Array:
        sums = np.add.reduceat(per_sample, self._firsts, axis=-2)
        return np.divide(*common(sums, self._sizes[:, None]))

    def _gradients(self, theta: Array, rows: Array | None) -> Array:
        if rows is not None and self._are_few(rows):
            return self._chosen_gradients(theta, rows)
        if isinstance(self.samples, LinearModel) and not self.samples._numbers.is_exact(theta):
            g = self._linear_gradients(self.samples, theta)
        else:
            g = self._average(self.samples._gradients(theta, self._held))
        if rows is None:
            return g
        axes = max(g.ndim, rows.ndim + 1)
        return np.take_along_axis(
            np.array(g, ndmin=axes, copy=None), np.array(rows[..., None], ndmin=axes), axis=-2
        )

    def _are_few(self, rows: Array) -> bool:
        """Tell whether it is quicker to work on the chosen clients alone than on all."""
        return _GATHERING * rows.shape[-1] < self.n

    def _cost(self, rows: Array | None) -> int:
        chosen = 0 if rows is None else rows.shape[-1]
        if rows is not None and self._are_few(rows):
            typical = np.empty((0, -(-len(self._held) // self.n)))
            return chosen * self.samples._cost(typical)
        if isinstance(self.samples, LinearModel):
            return max(max(self.n, chosen) * self.d, min(self._largest, _LARGE_CLIENT))
        return max(self.samples._cost(self._held), chosen * self.d)

    def _chosen_gradients(self, theta: Array, rows: Array) -> Array:
        """Treat each chosen client as a minibatch of its samples."""
        theta, clients = np.broadcast_arrays(theta[..., None, :], rows[..., None])
        points, g = theta.reshape(-1, self.d), np.empty(0)
        for places, samples in self._by_size(clients[..., 0].ravel()):
            mean = self.samples._mean_gradient(points[places], samples)
            g = g if g.size else np.empty(points.shape, mean.dtype)
            g[places] = mean
        return g.reshape(theta.shape)

    @cached_property
    def _stacks(self) -> list[tuple[Array, Array, Array]]:
        """The clients of each size, with a part of their features and targets stacked."""
        assert isinstance(self.samples, LinearModel)
        x, y, _ = self.samples._numbers.floats
        return [
            (clients, x[part], y[part, None])
            for clients, rows in self._by_size(np.arange(self.n))
            for part in np.array_split(rows, 1 + rows.shape[1] // _LARGE_CLIENT, axis=1)
        ]

    def _linear_gradients(self, model: LinearModel, theta: Array) -> Array:
        """Use two matrix products a client, and never form a sample's own gradient."""
        columns = theta.reshape(-1, self.d).T.astype(float, order="C")
        g = np.zeros((self.n, *columns.shape))
        for clients, x, y in self._stacks:
            for some in spans(len(clients), 1 + y.shape[1] * columns.shape[1], BLOCK // 2):
                where = some if len(clients) == self.n else clients[some]  # a slice is quicker
                g[where] += x[some].mT @ model._slope(x[some] @ columns, y[some])
        g /= self._sizes[:, None, None]
        if model.ridge:
            g += float(model.ridge) * columns
        return g.transpose(2, 0, 1).reshape(*theta.shape[:-1], self.n, self.d)


def formula_of(losses: Losses) -> Formula | None:
    """Return the formula behind a family, whether or not it is split into clients."""
    samples = losses.samples if isinstance(losses, Clients) else losses
    return samples if isinstance(samples, Formula) else None


def gradient_eps(losses: Losses) -> float:
    """Return the spacing of the narrowest float type that a gradient has been computed in."""
    formula = formula_of(losses)
    return formula._gradient.eps if formula else DOUBLE
