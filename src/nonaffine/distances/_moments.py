"""The first two moments of coupled SGD on quadratic losses, with no sampling."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._inputs import Array, batch_size, integer, kept_steps, non_negative, one_point
from .._sampling import variance_share
from ..losses import LeastSquares, Losses, Quadratics, common_size, points_for
from ._bracket import Bracket
from ._powers import evolve

_LARGEST_D = 20  # the recursion's matrix has (2d + 1)⁴ entries
_BLOCK = 1024  # samples whose matrices are held at once


def moment_bracket(
    losses: Losses,
    neighbour: Losses,
    start: Any,
    *,
    gamma: float,
    steps: int,
    batch: int | None = None,
    keep: Iterable[int] | None = None,
) -> Bracket:
    r"""Bracket :math:`W_1` by exact moments, for the mean of quadratic losses' gradients.

    With :math:`\Delta = \theta - \hat\theta` under shared minibatches,

    .. math:: \|E\Delta\| \le W_1 \le W_2 \le \sqrt{E\|\Delta\|^2}.

    Both moments obey linear recursions, so a million steps cost a few matrix products. At a
    fixed batch size the upper end falls only as :math:`n^{-1/2}`. The arguments are those of
    :func:`nonaffine.dynamics.coupled`, with one start, one step size, at most 20 dimensions
    and at most 2²⁶ kept steps. An end below about 1e-150 underflows when squared, and is lost.

    Example:
        >>> data = LeastSquares([[1], [1]], [0, 0])
        >>> other = data.replace(0, target=4)
        >>> found = moment_bracket(data, other, [0], gamma=0.5, steps=2, batch=1)
        >>> found.lower, found.upper.round(3)
        (array([0. , 1. , 1.5]), array([0.   , 1.414, 1.871]))
    """
    for name, family in {"losses": losses, "neighbour": neighbour}.items():
        if not isinstance(family, LeastSquares | Quadratics):
            raise TypeError(f"{name} must be LeastSquares or Quadratics, got {family!r}")
    n, d = common_size(losses, neighbour)
    if d > _LARGEST_D:
        raise ValueError(f"losses must have d <= {_LARGEST_D}, got {losses!r}")
    b = n if batch is None else batch_size(batch, n)
    theta, size = (
        one_point(points_for(losses, "start", start), d),
        float(non_negative("gamma", gamma)),
    )
    times = kept_steps(keep, integer("steps", steps), entries=4)
    blocks = np.array_split(np.arange(n), -(-n // _BLOCK))
    centre = _destination(losses, blocks, theta, horizon=size * times[-1])

    # Sample i takes z = (θ - centre, Δ, 1) to z - γ G[i] z. Carrying Δ itself, and θ from where
    # the run is heading, avoids cancellation.
    def slopes(rows: Array) -> Array:
        H, H2 = (f.hessian_bounds(rows)[0] for f in (losses, neighbour))
        g, g2 = (f.gradients(centre, rows)[..., None] for f in (losses, neighbour))
        constant = np.zeros((len(rows), 1, 2 * d + 1))
        return np.block([[H, np.zeros_like(H), g], [H - H2, H2, g - g2], [constant]])

    mean = sum(slopes(rows).sum(axis=0) for rows in blocks) / n
    M = np.eye(2 * d + 1) - size * mean
    step = np.kron(M, M)
    if b < n:
        deviations = ((slopes(rows) - mean).reshape(len(rows), -1) for rows in blocks)
        covariance = np.reshape(sum(x.T @ x for x in deviations) / n, (2 * d + 1,) * 4)
        step += variance_share(n, b) * size**2 * covariance.swapaxes(1, 2).reshape(step.shape)

    z = np.r_[theta - centre, np.zeros(d), 1]
    lower, upper = np.empty((2, len(times)))
    with np.errstate(over="ignore", invalid="ignore"):
        for span, states in evolve(step.T, np.outer(z, z).ravel(), times):
            if not (is_finite := np.isfinite(states).all(axis=1)).all():
                late = times[span][is_finite.argmin()]
                raise ValueError(f"the moments overflow by step {late}: use a smaller gamma")
            second = states.reshape(-1, *M.shape)
            lower[span] = np.linalg.norm(second[:, d:-1, -1], axis=1)
            upper[span] = abs(np.trace(second[:, d:-1, d:-1], axis1=1, axis2=2)) ** 0.5
    return Bracket(times, lower, upper, lower, upper, 1.0)


def _destination(losses: Losses, blocks: list[Array], start: Array, horizon: float) -> Array:
    """Minimise the total loss, in the directions that a run of this length has time to relax."""
    hessian = sum(losses.hessian_bounds(rows)[0].sum(axis=0) for rows in blocks)
    gradient = sum(losses.gradients(start, rows).sum(axis=0) for rows in blocks)
    curvatures, axes = np.linalg.eigh(hessian)
    relaxed = curvatures * horizon >= losses.n
    return start - axes[:, relaxed] @ (gradient @ axes[:, relaxed] / curvatures[relaxed])
