"""Smooth losses that are not convex, for paper A's Appendices E, F and G."""

from typing import Any

import numpy as np

from .._inputs import Array, finite, integer, require_memory, trim_count
from ..losses import Formula, Quadratics


def waves(samples: Any) -> Formula:
    """Return the losses (1 + z₁ sin θ + z₂ cos θ)/2 on the line, one for each row z.

    If no row is longer than 1, they lie in [0, 1] and are 1/2-Lipschitz and 1/2-smooth, as
    paper A's Theorem 38 asks. The example is ours.

    Example:
        >>> waves([[1, 0], [-1, 0]]).gradients([0])
        array([[ 0.5],
               [-0.5]])
    """

    def value(theta: Array, z: Array) -> Array:
        angle = theta.astype(float)
        height = z[..., :1] * np.sin(angle) + z[..., 1:] * np.cos(angle)
        return (1 + height[..., 0]) / 2

    def gradient(theta: Array, z: Array) -> Array:
        angle = theta.astype(float)
        slope: Array = z[..., :1] * np.cos(angle) - z[..., 1:] * np.sin(angle)
        return slope / 2

    rows = finite("samples", samples).astype(float)
    if rows.ndim != 2 or rows.shape[1] != 2:
        raise ValueError(f"samples must have shape (n, 2), got {rows.shape}")
    return Formula(rows, gradient, value=value, d=1)


def bumps() -> Formula:
    """Return two 1-smooth losses in the plane, each a sum of three separate bumps.

    Bump k, for k = 1, 100 and 10,000, is centred on (1000k, 0). Within 100k of its centre, at
    the offset x, the first loss is ‖x‖²/200 and the second is kx₁. Both fade to zero by 200k.
    The example is ours, and serves our repair of the proof of paper A's Lemma 32.

    Example:
        >>> bumps().gradients([100_050, 0])
        array([[  0.5,   0. ],
               [100. ,   0. ]])
    """

    def gradient(theta: Array, z: Array) -> Array:
        total: Any = 0
        for k in 1, 100, 10_000:
            x, radius = theta.astype(float) - np.array([1000 * k, 0]), 100 * k
            squares = (x * x).sum(axis=-1, keepdims=True)
            t = np.clip((squares / radius**2 - 1) / 3, 0, 1)
            fade, fade_gradient = 1 - 3 * t**2 + 2 * t**3, 4 * (t**2 - t) * x / radius**2
            inner = z[..., :1] * squares / 2 + z[..., 1:] * k * x[..., :1]
            inner_gradient = z[..., :1] * x + z[..., 1:] * np.array([k, 0])
            total = total + fade * inner_gradient + inner * fade_gradient
        return np.asarray(total)

    return Formula([[1 / 100, 0], [0, 1]], gradient, d=2)


def fastest_trimming(n: int, f: int, d: int) -> Quadratics:
    """Return 1-smooth quadratics on which a step of CWTM pushes (1, ..., 1) away from 0 fast.

    Each coordinate keeps n - 2f losses, dealt out in turn; linear terms hold the others far
    away. Each Hessian is zero, or the reflection that turns (1, ..., 1) against the coordinates
    in which its loss is kept. A step of size γ multiplies the distance between the two points
    by 1 + γκ, with the κ of :func:`~nonaffine.bounds.trimmed_mean_smoothness`, whenever
    d(n - 2f) is at most n or a multiple of n. The example is ours, for paper A's Lemma 36.

    Example:
        >>> from nonaffine import rules
        >>> rules.trimmed_mean(fastest_trimming(3, 1, 2).gradients([1, 1]), f=1).round(3)
        array([-1.414, -1.414])
    """
    n, d = integer("n", n, least=1), integer("d", d, least=1)
    f = trim_count(n, f)
    require_memory(n * d * d, "the Hessians", "lower n or d")
    far = 100 * np.sqrt(d)  # no gradient moves by more than √d between the two points
    order = [0] * (n - 2 * f) + [-far, far] * f
    linear = np.stack([np.roll(order, k * (n - 2 * f)) for k in range(d)], axis=1)
    hessians = np.zeros((n, d, d))
    for i, kept in enumerate(linear == 0):
        if kept.any():
            normal = 1 / np.sqrt(d) + kept / np.sqrt(kept.sum())
            hessians[i] = np.eye(d) - 2 * np.outer(normal, normal) / (normal @ normal)
    return Quadratics(hessians, linear)
