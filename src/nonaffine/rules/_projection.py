"""The trimmed mean along every direction, not only along the axes."""

from typing import Any

import numpy as np

from .._inputs import Array, finite, trim_count
from .._labels import COORDINATES, labels, require_same_labels
from .._pieces import spans
from ._coordinatewise import median, trimmed_mean
from ._stack import checked, refuse_nan, stack

PLANE_LIMIT = 500  # inputs: one sort for each pair of them then takes a few seconds
BALANCE = 1e-6  # how far directions may be from balanced: above float32's rounding
LARGE, SHRINK = 2.0**960, 2.0**-64  # values are kept this far below overflow, for their sums


def _project(y: Array, u: Array) -> Array:
    """Return the ``(batch, directions, n)`` projections; infinities grow at one rate."""
    far = np.isinf(y)
    along = u @ np.where(far, 0, y).mT
    if not far.any():
        return along
    growth = u @ np.where(far, np.sign(y), 0).mT
    return np.where(growth == 0, along, growth * np.inf)


def _over_the_circle(y: Array, f: int) -> Array:
    """Integrate over the arcs between the directions along which two inputs tie."""
    batch, n, _ = y.shape
    i, j = np.tri(n, k=-1).nonzero()
    gaps = y[:, i] - y[:, j]
    ties = np.fmax(np.arctan2(gaps[..., 0], -gaps[..., 1]) % np.pi, 0)  # inf - inf gave NaN
    ends = np.sort(np.hstack([ties, np.tile([0, np.pi], (batch, 1))]))
    widths, middles = np.diff(ends), (ends[:, :-1] + ends[:, 1:]) / 2
    total, bounded = np.zeros((batch, 2)), np.where(np.isinf(y), 0, y)
    for arcs in spans(widths.shape[1], batch * n):
        s, cos, sin = widths[:, arcs], np.cos(middles[:, arcs]), np.sin(middles[:, arcs])
        u, normal = np.stack([cos, sin], axis=-1), np.stack([-sin, cos], axis=-1)
        # Averaging the very projections that were sorted keeps a far outlier's rounding out.
        along = _project(y, u)
        kept = along.argsort()[..., f : n - f]
        along = np.take_along_axis(along, kept, -1).mean(axis=-1) * (s + np.sin(s))
        across = np.take_along_axis(normal @ bounded.mT, kept, -1).mean(axis=-1)
        across *= s - np.sin(s)
        total += (along[..., None] * u + across[..., None] * normal).sum(axis=1)
    return total / np.pi


def _over_directions(y: Array, f: int, u: Array) -> Array:
    batch, n, d = y.shape
    total = np.zeros((batch, d))
    for rows in spans(len(u), batch * n):
        total += np.sort(_project(y, u[rows]))[..., f : n - f].mean(axis=-1) @ u[rows]
    return total


def _balanced(directions: Any, d: int) -> Array:
    """Return the directions, scaled so that their outer products add up to the identity."""
    u = finite("directions", directions).astype(float)
    if u.ndim != 2 or u.shape[1] != d or len(u) < d:
        raise ValueError(f"directions must have shape (k, {d}) with k >= {d}, got {u.shape}")
    u /= abs(u).max()
    u *= np.sqrt(d) / np.linalg.norm(u)
    if not np.allclose(u.T @ u, np.eye(d), rtol=0, atol=BALANCE):
        raise ValueError(
            "directions must be balanced, so that directions.T @ directions is a positive "
            "multiple of the identity; np.linalg.qr(directions).Q is"
        )
    return u


@np.errstate(all="ignore")
def projection_trimmed_mean(g: Any, f: int, *, directions: Any = None) -> Array:
    r"""Average the coordinate-wise trimmed mean over all rotations of the axes, in floats.

    This is :math:`d\,\mathbb E[u\,\mathrm{TM}(\langle u, g_1\rangle, \dots, \langle u,
    g_n\rangle)]`, for a uniform unit vector :math:`u`. It is in neither paper. With the median
    for TM it is the orthomedian of Grübel (1996), also called the projection median.
    It is exact for ``d <= 2``. In the plane that takes one sort for each pair of inputs, and
    ``n`` may be at most 500.

    Args:
        g: The inputs, shape ``(..., n, d)``.
        f: How many values to drop at each end: an integer with ``0 <= 2f < n``.
        directions: Rows to use in place of all unit vectors, needed if ``d > 2``. Their shape is
            ``(k, d)``, and ``directions.T @ directions`` must be a multiple of the identity.
            The rule stays as robust. But it no longer commutes with rotations, and loses its
            higher threshold of monotonicity: only :math:`\kappa \le \sqrt{n/(n - 2f)}` is
            proved, as for :func:`trimmed_mean`.

    Example:
        >>> projection_trimmed_mean([[0, 0], [1, 0], [0, 1]], f=1)
        array([0.25, 0.25])
    """
    x = stack(g)
    refuse_nan(x)
    n, d = x.shape[-2:]
    f = trim_count(n, f)
    require_same_labels(
        "g", labels(g, COORDINATES), "directions", labels(directions, COORDINATES)
    )
    u = None if directions is None else _balanced(directions, d)
    if d == 1:
        return trimmed_mean(x, f)
    if u is None and d > 2:
        raise ValueError(
            f"directions are needed for d={d}, since the rule is exact only for d <= 2: try "
            f"np.linalg.qr(rng.normal(size=({10 * d}, {d}))).Q. The rule then stays robust, but "
            "its higher threshold of monotonicity is no longer guaranteed"
        )
    if u is None and n > PLANE_LIMIT:
        raise ValueError(f"n must be at most {PLANE_LIMIT} without directions, got {n}")
    problems, centres = x.reshape(-1, n, d), median(x).reshape(-1, d)
    result = np.empty_like(centres)
    for span in spans(len(problems), n**3 if u is None else n * len(u)):
        zoom = np.where(abs(problems[span]).max(axis=(1, 2)) > LARGE, SHRINK, 1)[:, None]
        centre = zoom * centres[span]  # taken out, so that a large offset costs no digits
        y = zoom[:, None] * problems[span] - centre[:, None]
        shift = _over_the_circle(y, f) if u is None else _over_directions(y, f, u)
        result[span] = (centre + shift) / zoom
    return checked(result.reshape(*x.shape[:-2], d), x)
