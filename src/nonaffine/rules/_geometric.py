"""The geometric median, by Newton's method with care for the kinks at the inputs."""

from typing import Any

import numpy as np

from .._inputs import Array
from .._pieces import BLOCK, spans
from ._coordinatewise import median
from ._stack import EPS, checked, normalised, refuse_nan, stack

TOLERANCE = 16 * EPS  # on the mean of the unit vectors towards the inputs
MAX_STEPS = 1000  # about ten suffice, unless the inputs cluster at many scales
NEAR, FAR = 2.0**-200, 2.0**100  # in units of the spread: as good as zero, and as infinity


def _lengths(r: Array) -> Array:
    return np.sqrt(np.vecdot(r, r))


def _change(r: Array, lengths: Array, step: Array) -> Array:
    """Return what ``step`` adds to the sum of distances, without subtracting two such sums."""
    moved = r - step[:, None]
    total = np.maximum(lengths + _lengths(moved), NEAR)
    return -(np.vecdot(r + moved, step[:, None]) / total).sum(axis=1)


def _distances_at_optimum(r: Array) -> Array:
    """Move a point to the geometric median; ``r`` holds the vectors from it to the inputs.

    Updating these vectors, not the point, keeps a short one accurate in direction.
    """
    batch, n, d = r.shape
    distances, active, identity = np.empty((batch, n)), np.arange(batch), np.eye(d)
    noise = 2 * n * EPS  # in the change of the sum of distances, per unit of step
    for _ in range(MAX_STEPS):
        lengths = distances[active] = _lengths(r)
        weights = np.where(lengths > NEAR, 1 / lengths, 0)
        pull = (weights[:, None] @ r)[:, 0]
        held = (lengths <= NEAR).sum(axis=1)  # each input at the point resists a pull of 1
        excess = _lengths(pull) - held
        going = excess > n * TOLERANCE
        if not going.any():
            return distances
        if not going.all():
            state = active, r, lengths, weights, pull, held, excess
            active, r, lengths, weights, pull, held, excess = (a[going] for a in state)
        pull *= (excess / (excess + held))[:, None]
        # The Hessian, damped because it is singular for collinear inputs. On an input there
        # is none: the first term alone then gives Weiszfeld's step, which always descends.
        diagonal = weights.sum(axis=1) * (1 + 8 * EPS) + excess / np.sort(lengths)[:, n // 2]
        bend = r.swapaxes(1, 2) * (weights**3 * (held == 0)[:, None])[:, None] @ r
        step = np.linalg.solve(diagonal[:, None, None] * identity - bend, pull[..., None])[
            ..., 0
        ]
        for _ in range(MAX_STEPS):
            change = _change(r, lengths, step)
            overshot = change > noise * _lengths(step) - np.vecdot(pull, step) / 4
            if not overshot.any():
                break
            step[overshot] /= 2
        # Newton's method never lands on a kink, so offer it the nearest input too.
        jump = r[np.arange(len(r)), np.where(weights > 0, lengths, np.inf).argmin(axis=1)]
        better = _change(r, lengths, jump) + noise * _lengths(jump) < change
        r = r - np.where(better[:, None], jump, step)[:, None]
    raise ValueError(f"the geometric median of g did not converge in {MAX_STEPS} steps")


def _span_coordinates(y: Array) -> Array:
    """Return ``n`` vectors in ``n`` dimensions with the lengths and angles of those in ``y``."""
    n, d = y.shape[1:]
    gram = y @ y.swapaxes(1, 2)
    lengths = np.sqrt(gram.diagonal(axis1=1, axis2=2)).clip(min=NEAR)
    if np.linalg.eigvalsh(gram / lengths[:, None] / lengths[..., None]).min() > 0.01:
        return np.linalg.cholesky(gram)  # quick, and accurate for vectors this independent
    r: Any = np.empty((len(y), 0, n))
    for columns in spans(d, n, max(BLOCK, 8 * n * n)):
        r = np.linalg.qr(np.hstack([r, y[..., columns].swapaxes(1, 2)]), mode="r")
    return r.swapaxes(1, 2)


def _solve(x: Array) -> Array:
    """Return the geometric medians of ``(batch, n, d)`` inputs; NaN where half are infinite."""
    n, d = x.shape[1:]
    lost = 2 * np.isinf(x).any(axis=2).sum(axis=1) >= n
    if lost.any():
        return np.where(lost[:, None], np.nan, _solve(np.where(lost[:, None, None], 0, x)))
    # Centre and scale by the majority, and draw remote inputs in along their rays. Halves
    # are subtracted because their difference cannot overflow.
    centre = median(x)
    y = x / 2
    y -= centre[:, None] / 2
    y, top = normalised(y, 2, out=y)
    spread = np.sort(top, axis=1)[:, n // 2]
    y *= np.where(spread[:, None] > 0, np.minimum(top / spread[:, None], FAR), 0)
    rounding = median(y)  # the centre's error, which would move it off a line of inputs
    y -= rounding[:, None]
    r = _span_coordinates(y) if d > n else y
    distances = _distances_at_optimum(r)
    # The optimum is an input, or else their mean weighted by inverse distance.
    weights = 1 / np.maximum(distances, NEAR)
    weights /= weights.sum(axis=1, keepdims=True)
    shift = spread * (rounding + (weights[:, None] @ y)[:, 0])
    result = centre + shift + shift
    on_input = (distances <= TOLERANCE * _lengths(r)) & (spread > 0)
    found = on_input.any(axis=1)
    result[found] = x[found, on_input.argmax(axis=1)[found]]
    return result


@np.errstate(all="ignore")
def geometric_median(g: Any) -> Array:
    r"""Return the point with the least sum of distances to the inputs, in floats.

    This is :math:`\arg\min_z \sum_i \|g_i - z\|`. The iteration stops only when the unit
    vectors from :math:`z` to the inputs cancel to rounding error, or :math:`z` is an input
    that they cannot pull it from. For an even number of collinear inputs a whole segment
    is optimal, and we return its midpoint; close to that case the optimum is ill-conditioned.
    An infinite input pulls with a unit vector like any other.

    Raises:
        ValueError: If half of the inputs or more are infinite, or the iteration stalls.

    Example:
        >>> geometric_median([[0, 0], [4, 0], [0, 3]]).round(4)
        array([0.6958, 0.7512])
    """
    x = stack(g)
    refuse_nan(x)
    n, d = x.shape[-2:]
    problems, result = x.reshape(-1, n, d), np.empty((*x.shape[:-2], d))
    for span in spans(len(problems), n * d, BLOCK // 2):
        result.reshape(-1, d)[span] = _solve(problems[span])
    return checked(result, x)
