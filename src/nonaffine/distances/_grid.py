"""The laws of the noisy chain in one dimension, computed on a grid with no sampling."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import Array, Rule, integer, known_length, points, require_memory
from ..losses import Losses, common_size
from ._kernel import SLACK, GridChain
from ._powers import evolve

_NEGLIGIBLE = 1e-100  # a smaller chance becomes 0, because subnormal numbers are slow
_EDGE_MASS = 1e-9  # the chance of leaving the grid that a result may ignore


@dataclass(frozen=True, eq=False)
class GridLaws:
    """The laws of two chains on one grid.

    Attributes:
        times: The steps that were kept, shape ``(times,)``.
        grid: The points, shape ``(points,)``.
        first: The mass at each point on the first data set, shape ``(times, points)``.
        second: The same on its neighbour.
    """

    times: Array
    grid: Array
    first: Array
    second: Array

    @property
    def distance(self) -> Array:
        """W₁, the area between the two distribution functions, shape ``(times,)``."""
        gap = np.cumsum(self.first - self.second, axis=-1)[:, :-1]
        return np.asarray(abs(gap) @ np.diff(self.grid))


def grid_kernel(
    rule: Rule,
    losses: Losses,
    grid: Any,
    *,
    gamma: float,
    noise: float,
    batch: int | None = None,
) -> Array:
    """Return the transition matrix of ``dynamics.descend`` with noise, for d = 1.

    Row i mixes one Gaussian for each possible minibatch, and is scaled to sum to 1, so it is
    wrong where a step can leave the grid. :func:`grid_laws` has the arguments, and guards that.
    """
    chain = GridChain(rule, losses, grid, gamma, noise, batch)
    return chain.from_points(chain.x)


def grid_laws(
    rule: Rule,
    losses: Losses,
    neighbour: Losses,
    start: Any,
    *,
    gamma: float,
    noise: float,
    grid: Any,
    keep: Iterable[int],
    batch: int | None = None,
) -> GridLaws:
    """Return the laws of the two runs of ``dynamics.coupled``, for d = 1.

    The transition matrix is squared repeatedly, so step 2²² costs 22 products. For a smooth rule
    the grid leaves almost no error. Where a rule jumps or bends, it is integrated between the
    points, and the error falls as the square of their spacing.

    Args:
        rule: A plain rule: one with no memory and no noise of its own.
        losses: The first data set.
        neighbour: The second.
        start: The common start, shape ``(1,)``: a point of the grid.
        gamma: The step size.
        noise: The standard deviation of ξ, so that a step's is ``gamma * noise``.
        grid: Equally spaced points, at most half of ``gamma * noise`` apart. There may be 6,688,
            or fewer if the points times n, or times the kept steps, would pass 2²⁸.
        keep: The steps at which the laws are wanted.
        batch: The size of a minibatch; all the data unless given.

    Raises:
        ValueError: If there is no noise, if the grid is too coarse for it, or if a run has a
            chance above 1e-9 of touching the grid's edge by the last step.

    Example:
        >>> from nonaffine import losses, rules
        >>> data = losses.LeastSquares([[1], [1]], [0, 0])
        >>> run = dict(gamma=0.5, noise=1, batch=1, grid=np.linspace(-6, 6, 49), keep=[1, 2**22])
        >>> grid_laws(rules.mean, data, data.replace(0, target=1), [0], **run).distance.round(6)
        array([0.25, 0.5 ])
    """
    common_size(losses, neighbour)
    chains = [GridChain(rule, f, grid, gamma, noise, batch) for f in (losses, neighbour)]
    x, theta = chains[0].x, points("start", start, 1).astype(float)
    at = abs(x - theta.sum()) < SLACK * (x[1] - x[0])
    if theta.size != 1 or not at.any():
        raise ValueError(f"start must be one point of the grid, got {start}")
    require_memory(2 * x.size * known_length(keep), "the laws", "list fewer steps in keep")
    times = np.array([integer("each step in keep", t) for t in keep])
    if times.size == 0:
        raise ValueError("keep must list at least one step")
    is_smooth = all(chain.is_smooth() for chain in chains)  # one method, so that errors cancel
    return GridLaws(times, x, *(_laws(chain, is_smooth, at, times) for chain in chains))


def _tidy(kernel: Array) -> Array:
    kernel[kernel < _NEGLIGIBLE] = 0
    kernel /= kernel.sum(axis=1, keepdims=True)
    return kernel


def _laws(chain: GridChain, is_smooth: bool, start: Array, times: Array) -> Array:
    """Return the laws at ``times``. The two end points absorb, and so count every visit."""
    kernel = chain.from_points(chain.x) if is_smooth else chain.from_cells()
    kernel[[0, -1]] = 0
    kernel[0, 0] = kernel[-1, -1] = 1
    # The start is one point, not a cell, so the first step is taken from there.
    is_plain = is_smooth or start[0] or start[-1]
    first = kernel[start] if is_plain else chain.from_points(chain.x[start])
    laws = np.tile(start.astype(float), (len(times), 1))
    later = np.argsort(times)[np.count_nonzero(times == 0) :]
    for span, states in evolve(_tidy(kernel), _tidy(first)[0], times[later] - 1, _tidy):
        laws[later[span]] = states
    if (lost := laws[:, [0, -1]].sum(axis=1).max()) > _EDGE_MASS:
        raise ValueError(
            f"grid is too narrow: a mass of {lost:.2g} reaches its edge by step {times.max()}, "
            f"and at most {_EDGE_MASS:g} may"
        )
    return laws
