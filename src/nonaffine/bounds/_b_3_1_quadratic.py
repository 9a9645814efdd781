"""Paper B, §3.1: SGD on least squares."""

import math
from typing import Any

import numpy as np

from .._inputs import (
    Array,
    batch_size,
    one_point,
    positive,
    require_memory,
)
from .._sampling import minibatches, variance_share
from ..losses import LeastSquares, points_for
from ._shared import (
    plain_arguments,
    share_reached,
)

_SLACK = 1e-12  # a computed constant this close to 1 may be 1
_MATRICES = 4  # of d by d, held at once
_MOST_ENTRIES = 10**7  # in the listed minibatches and their matrices: a second's work


def least_squares_rate(
    losses: LeastSquares, *, eta: float, batch: int, mean_square: bool = False
) -> float:
    r"""Return :math:`\rho = E\|I - \eta H/b\|` of Lemma 3.1, summed over all minibatches.

    It is at least 1 when b < d. With ``mean_square``, return our rate
    :math:`\|E(I - \eta H/b)^2\|^{1/2}`, which has a closed form and can be below 1 at any b.
    Here and in :func:`least_squares_w1`, d may be at most 8,192.

    Example:
        >>> axes = LeastSquares(np.eye(2), [0, 0])
        >>> least_squares_rate(axes, eta=1, batch=1)
        1.0
        >>> round(least_squares_rate(axes, eta=1, batch=1, mean_square=True), 4)
        0.7071
    """
    return _contraction_and_push(losses, eta, batch, mean_square)[0]


@plain_arguments
def least_squares_w1(
    losses: LeastSquares,
    neighbour: LeastSquares,
    start: Any,
    *,
    eta: float,
    batch: int,
    steps: int | None = None,
    mean_square: bool = False,
) -> float:
    r"""Bound the distance for SGD on least squares (Theorem 3.1).

    .. math:: \frac{1 - \rho^k}{1 - \rho}\,\frac{2\eta D^2}{n}
        \max\Bigl\{1 + \|\theta_0\|,\ 1 + \frac{\eta E\|\hat q\|}{b(1 - \hat\rho)}\Bigr\}

    D is the length of the longest sample (a, y) in the two data sets. With ``mean_square``,
    root mean squares replace the three means: our extension, which also covers b < d.

    Example:
        >>> data = LeastSquares(np.ones((8, 1)), np.zeros(8))
        >>> least_squares_w1(data.replace(0, target=2), data, [0], eta=0.5, batch=2)
        1.25
    """
    rho, _ = _contraction_and_push(losses, eta, batch, mean_square)
    rho_hat, push = _contraction_and_push(neighbour, eta, batch, mean_square)
    x, x_hat = _samples(losses), _samples(neighbour)
    if x.shape != x_hat.shape or (x != x_hat).any(axis=1).sum() > 1:
        raise ValueError("neighbour must be losses with at most one sample replaced")
    if batch < losses.d and not mean_square:
        raise ValueError(
            f"Theorem 3.1 needs rho < 1, and so batch >= d = {losses.d}; got batch={batch}. "
            "mean_square=True covers smaller batches"
        )
    if max(rho, rho_hat) > 1 - _SLACK:
        raise ValueError(
            f"Theorem 3.1 needs rho < 1 on both data sets, got {rho:.4g} and {rho_hat:.4g}: "
            "eta is too large, or the features leave a direction unseen"
        )
    gap = 2 * eta * (np.r_[x, x_hat] ** 2).sum(axis=1).max() / losses.n
    theta = one_point(points_for(losses, "start", start), losses.d)
    kappa = 1 + max(math.hypot(*theta), push / (1 - rho_hat))
    return float(gap * kappa * share_reached(1 - rho, steps) / (1 - rho))


def _samples(losses: LeastSquares) -> Array:
    if not isinstance(losses, LeastSquares):
        raise TypeError(f"Section 3.1 is about LeastSquares, got {losses!r}")
    if losses.ridge:
        raise ValueError(f"Section 3.1 has no ridge term, got ridge={losses.ridge}")
    return np.column_stack([losses.features, losses.targets]).astype(float)


def _contraction_and_push(
    losses: LeastSquares, eta: Any, b: int, mean_square: bool
) -> tuple[float, float]:
    """Return the sizes of I - ηH/b and of ηq/b, as means or as root mean squares."""
    x, eta = _samples(losses), float(positive("eta", eta))
    n, a, b = losses.n, x[:, :-1], batch_size(b, losses.n)
    require_memory(_MATRICES * losses.d**2, f"losses with d={losses.d}", "use fewer features")
    if mean_square:
        c = variance_share(n, b)
        H, q, squares = a.T @ a / n, a * x[:, -1:], (a * a).sum(axis=1)
        M = np.eye(losses.d) - eta * H
        square = M @ M + c * eta**2 * (a.T * squares @ a / n - H @ H)
        push = (q.mean(axis=0) ** 2 + c * q.var(axis=0)).sum()
        return math.sqrt(np.linalg.norm(square, 2)), eta * math.sqrt(push)

    if b == n:
        batches, chances = x[None], np.ones(1)
    else:
        distinct, kinds = np.unique(x, axis=0, return_inverse=True)
        most = _MOST_ENTRIES // (b * (losses.d + 1) ** 2)
        if not (listed := minibatches(np.sort(kinds.ravel()).tolist(), b, most=most)):
            raise ValueError(
                f"batch={b} of {len(distinct)} distinct samples gives too many minibatches to "
                "list: mean_square=True has a closed form"
            )
        batches, chances = distinct[listed[0]], listed[1]
    moments = eta * batches[..., :-1].mT @ batches / b  # the columns of ηH/b, then ηq/b
    norms = abs(1 - np.linalg.eigvalsh(moments[..., :-1])).max(axis=-1)
    return float(chances @ norms), float(chances @ np.linalg.norm(moments[..., -1], axis=-1))
