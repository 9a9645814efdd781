"""Samples grouped into clients."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._calling import DOUBLE
from .._inputs import Array, common, integer, numbers, require_memory
from ._arrays import frozen, indices
from ._family import Losses
from ._formula import Formula
from ._linear import LinearModel

_BLOCK = 2**15  # predictions computed at once: few enough to stay in cache
_PIECE = 2**10  # a larger client is cut up, so that a few dozen points still make one block


def _group(k: int, rows: Any, n: int) -> Array:
    name = f"groups[{k}]"
    if (index := numbers(name, rows)).ndim != 1 or index.size == 0:
        raise ValueError(
            f"each client needs a list of at least one of the {n} samples, but {name} is {rows}"
        )
    return frozen(name, indices(name, index, n), "m")


class Clients(Losses):
    """One loss for each client: the average over the samples that it holds.

    Args:
        samples: The per-sample losses.
        groups: For each client, the indices of its samples, as from ``np.array_split``. A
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
        if not isinstance(groups, Iterable):
            raise TypeError(f"groups must list each client's sample indices, got {groups!r}")
        self.samples = samples
        listed = groups.values() if isinstance(groups, Mapping) else groups
        self.groups = tuple(_group(k, rows, samples.n) for k, rows in enumerate(listed))
        self.n, self.d = integer("the number of groups", len(self.groups), least=1), samples.d
        self._order = np.concatenate(self.groups, dtype=int)
        self._sizes = np.array([len(rows) for rows in self.groups])

    def replace(self, i: int, *args: Any, **kwargs: Any) -> Self:
        """Return the clients after ``samples.replace(i, ...)``: ``i`` counts samples."""
        return type(self)(self.samples.replace(i, *args, **kwargs), self.groups)

    @property
    def smoothness(self) -> float:
        """A Lipschitz constant, L, of every client's gradient; for a formula, the one given."""
        return self.samples.smoothness if formula_of(self) else super().smoothness

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        ranges = np.array([self.samples._curvature_range(rows[None]) for rows in self.groups])
        return float(ranges.min()), float(ranges.max())

    @cached_property
    def _stacks(self) -> list[tuple[Array, Array, Array]]:
        """The clients of each size, with a piece of their features and targets stacked."""
        assert isinstance(self.samples, LinearModel)
        x, y = self.samples.features.astype(float), self.samples.targets.astype(float)
        stacks = []
        for size in np.unique(self._sizes):
            clients = np.flatnonzero(self._sizes == size)
            rows = np.array([self.groups[k] for k in clients], dtype=int)
            pieces = np.array_split(rows, 1 + size // _PIECE, axis=1)
            stacks += [(clients, x[piece], y[piece, None]) for piece in pieces]
        return stacks

    def _average(self, per_sample: Array) -> Array:
        sums = np.add.reduceat(per_sample, np.cumsum(self._sizes) - self._sizes, axis=-2)
        return np.divide(*common(sums, self._sizes[:, None]))

    def _linear_gradients(self, model: LinearModel, theta: Array) -> Array:
        """Use two matrix products a client, and never form a sample's own gradient."""
        columns = theta.reshape(-1, self.d).T.astype(float, order="C")
        per_point = max(self.n * self.d, min(len(self._order), _PIECE))
        require_memory(per_point * columns.shape[1], "the clients' sums", "use fewer points")
        g = np.zeros((self.n, *columns.shape))
        for clients, x, y in self._stacks:
            count = 1 + _BLOCK // (1 + y.shape[1] * columns.shape[1])
            for k in range(0, len(clients), count):
                some = slice(k, k + count)
                g[clients[some]] += x[some].mT @ model._slope(x[some] @ columns, y[some])
        g /= self._sizes[:, None, None]
        if model.ridge:
            g += float(model.ridge) * columns
        return g.transpose(2, 0, 1).reshape(*theta.shape[:-2], self.n, self.d)

    def _gradients(self, theta: Array, rows: Any) -> Array:
        if isinstance(self.samples, LinearModel) and not self.samples._is_exact(theta):
            g = self._linear_gradients(self.samples, theta)
        else:
            g = self._average(self.samples.gradients(theta[..., 0, :], self._order))
        if isinstance(rows, slice):
            return g
        axes = max(g.ndim, rows.ndim + 1)
        return np.take_along_axis(
            np.array(g, ndmin=axes), np.array(rows[..., None], ndmin=axes), axis=-2
        )

    def _values(self, theta: Array) -> Array:
        values = self.samples.values(theta[..., 0, :])
        return self._average(values[..., self._order, None])[..., 0]

    def _curvature(self, groups: Array) -> tuple[Array, Array]:
        bounds = [self.samples._curvature(self.groups[k][None]) for k in groups.ravel()]
        lower, upper = np.concatenate(bounds, axis=1)
        return lower, upper


def formula_of(losses: Losses) -> Formula | None:
    """Return the formula behind a family, whether or not it is split into clients."""
    samples = losses.samples if isinstance(losses, Clients) else losses
    return samples if isinstance(samples, Formula) else None


def gradient_eps(losses: Losses) -> float:
    """Return the spacing of the narrowest float type that a gradient has been computed in."""
    formula = formula_of(losses)
    return formula._gradient.eps if formula else DOUBLE
