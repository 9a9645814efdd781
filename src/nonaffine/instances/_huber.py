"""Convex, smooth losses with bounded gradients, as paper A's stability results ask for."""

from typing import Any

import numpy as np

from .._inputs import Array, common, finite
from ..losses import Formula


def huber(directions: Any, linear: Any) -> Formula:
    r"""Return the losses :math:`h(w_i^\top\theta) + b_i^\top\theta`, with Huber's function h.

    The gradient is :math:`w_i \operatorname{clamp}(w_i^\top\theta, -1, 1) + b_i`. So loss i is
    convex and :math:`\|w_i\|^2`-smooth, and its gradient is no longer than
    :math:`\|w_i\| + \|b_i\|`: the setting of paper A's Theorem 6. The family is ours.
    Row i of its ``data``, and the row that ``replace`` takes, is :math:`w_i` and then :math:`b_i`.

    Args:
        directions: The vectors :math:`w_i`, shape ``(n, d)``. A zero gives a linear loss.
        linear: The vectors :math:`b_i`, shape ``(n, d)``.

    Example:
        >>> huber([[1, 2], [0, 0]], [[0, 1], [3, 0]]).gradients([10, 0])
        array([[1., 3.],
               [3., 0.]])
    """
    w, b = _rows("directions", directions), _rows("linear", linear)
    if w.shape != b.shape:
        raise ValueError(
            f"directions and linear must have one shape, got {w.shape} and {b.shape}"
        )
    return Formula(np.hstack([w, b]), _huber_gradient, value=_huber_value, d=w.shape[1])


def two_ramps(inputs: Any, points: Any, gradients: Any) -> Formula:
    r"""Return convex losses, of which the first has chosen gradients at 0 and at two points.

    This is step 1 in our proof of paper A's Lemma 8. A ramp
    :math:`k \operatorname{clamp}(c + r k^\top\theta, 0, 1)` with :math:`r > 0` is the gradient of
    a convex, :math:`r\|k\|^2`-smooth function. The first loss has the gradient u plus two ramps:
    one is zero at both points, and the other rises from 0 to v - u between them. The other losses
    are linear. A row of ``data`` holds the constant gradient, and then k, c and r for each ramp.

    Args:
        inputs: Every loss's gradient at the origin, shape ``(n, d)``.
        points: The two points, shape ``(2, d)``.
        gradients: The first loss's gradients there, u and v, shape ``(2, d)``.

    Raises:
        ValueError: If one of the ramps would have to fall, and so would not be convex.

    Example:
        >>> two_ramps([[0], [7]], points=[[1], [2]], gradients=[[3], [4]]).gradients([1.5])
        array([[3.5],
               [7. ]])
    """
    inputs, points, gradients = common(
        _rows("inputs", inputs), _rows("points", points), _rows("gradients", gradients)
    )
    n, d = inputs.shape
    if not points.shape == gradients.shape == (2, d):
        raise ValueError(
            f"points and gradients must have shape (2, {d}), "
            f"got {points.shape} and {gradients.shape}"
        )
    (first, second), (u, v) = points, gradients
    z = v - u
    if (rise := z @ (second - first)) <= 0:
        raise ValueError(
            "gradients must rise from one of the points to the other, "
            f"but their monotonicity gap is {rise}"
        )
    offset = -(z @ first) / rise
    w = inputs[0] - u - z * np.clip(offset, 0, 1)  # what the first ramp must add at the origin
    fall = min(-points @ w) if np.any(w != 0) else rise  # a ramp of height 0 takes any rate
    if fall <= 0:
        raise ValueError(
            "gradients must rise from the origin to both points, but a ramp from "
            "inputs[0] to them would fall"
        )
    data = np.zeros((n, 3 * d + 4), dtype=inputs.dtype)
    data[:, :d] = inputs
    data[0] = [*u, *w, 1, 1 / fall, *z, offset, 1 / rise]
    return Formula(data, _ramps_gradient, d=d)


def _rows(name: str, value: Any) -> Array:
    rows = finite(name, value)
    if rows.ndim != 2 or rows.size == 0:
        raise ValueError(f"{name} must hold one vector in each row, got shape {rows.shape}")
    return rows


def _inner(x: Array, theta: Array) -> Array:
    return (x * theta).sum(axis=-1, keepdims=True)


def _huber_gradient(theta: Array, row: Array) -> Array:
    w, b = row[..., : theta.shape[-1]], row[..., theta.shape[-1] :]
    return w * np.clip(_inner(w, theta), -1, 1) + b


def _huber_value(theta: Array, row: Array) -> Array:
    w, b = row[..., : theta.shape[-1]], row[..., theta.shape[-1] :]
    s = _inner(w, theta)
    slope = np.clip(s, -1, 1)
    return (slope * (2 * s - slope) / 2 + _inner(b, theta))[..., 0]


def _ramps_gradient(theta: Array, row: Array) -> Array:
    d = theta.shape[-1]
    total = row[..., :d]
    for ramp in np.split(row[..., d:], 2, axis=-1):
        k, offset, rate = np.split(ramp, [d, d + 1], axis=-1)
        total = total + k * np.clip(offset + rate * _inner(k, theta), 0, 1)
    return total
