"""Losses that show where a robust rule's guarantees end. They are ours, and in neither paper."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._inputs import (
    Array,
    Number,
    finite,
    integer,
    non_negative,
    require_memory,
    trim_count,
)
from ..losses import Formula, Quadratics
from ._huber import _huber_gradient


def threshold_quadratics(g: Any, e: Any, delta: Any, *, c: Number = 1) -> Quadratics:
    r"""Return quadratics with the gradients :math:`g_i` at 0, and :math:`g_i + c\delta + e_i` at δ.

    Loss ``i`` has the Hessian :math:`cI + r_i R_i`, where :math:`r_i = \|e_i\|/\|\delta\|` and
    the reflection :math:`R_i` turns δ towards :math:`e_i`. So its curvatures are
    :math:`c \pm r_i`, and it is convex if :math:`r_i \le c`. The construction is ours: it shows
    that the threshold on the condition number is sharp. It computes in floats.

    Args:
        g: The gradients at 0, shape ``(n, d)``.
        e: Their moves, apart from the common :math:`c\delta`, shape ``(n, d)``.
        delta: The second point, shape ``(d,)``.
        c: The middle of the curvatures, :math:`(L + \mu)/2`.

    Example:
        >>> bowl = threshold_quadratics([[5, 5]], [[0, 1]], [1, 0], c=2)
        >>> bowl.gradients([1, 0]).round(9)
        array([[7., 6.]])
    """
    g, e, delta = (finite(*x).astype(float) for x in (("g", g), ("e", e), ("delta", delta)))
    if g.ndim != 2 or e.shape != g.shape or delta.shape != g.shape[1:]:
        raise ValueError(
            "g, e and delta must have the shapes (n, d), (n, d) and (d,), "
            f"got {g.shape}, {e.shape} and {delta.shape}"
        )
    if not delta.any():
        raise ValueError("delta must not be zero")
    require_memory(g.size * len(delta), "the Hessians", "use fewer inputs or coordinates")
    length, sizes = math.hypot(*delta), np.hypot.reduce(e, axis=1, initial=0)
    sizes = np.where(e @ (delta / length) < 0, -sizes, sizes)[
        :, None
    ]  # so that w cannot cancel
    w = delta / length + np.divide(e, sizes, out=np.zeros_like(e), where=sizes != 0)
    w /= np.linalg.norm(w, axis=1, keepdims=True)
    eye = np.eye(len(delta))
    tilts = sizes[:, None] / length * (2 * w[:, :, None] * w[:, None, :] - eye)
    return Quadratics(float(non_negative("c", c)) * eye + tilts, g)


def merging_trials(
    n: int, f: int, condition_number: Number
) -> list[tuple[float, Quadratics, Array]]:
    r"""Return the families of quadratics in the plane that defeat every robust rule.

    Each entry is ``(weight, losses, delta)``, with a positive weight and :math:`L + \mu = 2`.
    Take a rule's monotonicity gap between δ and 0, over :math:`\|\delta\|^2`. The weighted sum
    of these is the same for all rules that return the vector on which ``n - f`` inputs agree,
    and is negative from the condition number :math:`1 + 96n/f` on. The proof is ours, and
    carries on from paper A's Corollary 12. It merges groups of ``f`` inputs, two at a time.

    Example:
        >>> [round(family.smoothness, 6) for _, family, _ in merging_trials(3, 1, 7)]
        [1.75, 1.75, 1.75]
    """
    f = integer("f", trim_count(integer("n", n, least=3), f), least=1)
    if non_negative("condition_number", condition_number) <= 1:
        raise ValueError(f"condition_number must be above 1, got {condition_number}")
    count, eps = math.ceil(n / f), 2 / (float(condition_number) - 1)
    require_memory(18 * count * int(n), "the families", "use a smaller n or a larger f")
    low, high = np.array_split(np.equal.outer(np.arange(count), np.arange(n) // f), 2)
    trials = []
    for weight, g, moved, push in *_merges(low, 1, 0, 1, eps), *_merges(high, -1, 1, 1, eps):
        delta = (1 + eps) * push
        family = threshold_quadratics(_xy(g), _xy(moved - g - delta), _xy(delta))
        trials.append((weight * abs(delta), family, _xy(delta)))
    return trials


def _xy(z: Any) -> Array:
    return np.stack([np.real(z), np.imag(z)], axis=-1)


def _merges(
    groups: Array, x: complex, a: complex, weight: float, eps: float
) -> Iterator[tuple[float, Array, Array, complex]]:
    """Yield each use of the speed limit: its weight, its two lists of inputs, and its t v.

    Points of the plane are complex numbers. The groups sit at ``x + a``, and the rest at ``a``.
    """
    if (k := len(groups)) == 1:
        return
    h = 1 / (8 * math.sqrt(k) - 7)
    unit, halves = x / (1 - h), (groups[: k // 2], groups[k // 2 :])
    tips = [unit * complex(1, side * math.sqrt(1 + 2 * h)) for side in (1, -1)]
    push = unit * (1 + h) ** 2 / (2 * h)
    parts = [b * half.sum(axis=0) for b, half in zip(tips, halves, strict=True)]
    split = parts[0] + parts[1] + a + eps * push
    yield weight / abs(x), x * groups.sum(axis=0) + a, split, push
    for b, half, part in zip(tips, halves, parts, strict=True):
        second = b * (1 + h) / (2 * h)
        shift = a + eps * (push + second)
        yield weight * abs(b / (2 * unit * x)), split, part + shift, second
        yield from _merges(half, b, shift, weight * (1 + h) / (1 - h), eps)


def trimming_avalanche(
    n: int, f: int, d: int, *, separable: bool = False, ridge: Number = 0
) -> tuple[Formula, Formula]:
    r"""Return two neighbouring data sets on which CWTM's runs from 0 part fast, with C = L = 1.

    Let :math:`m = n - 2f` and :math:`k = \max(2, \min(d, \lceil m/f\rceil))`, and use only
    ``k`` coordinates. There are :math:`\min(f, m - 1)` Huber losses along each of the unit
    vectors in the directions :math:`2ke_j - (1, \dots, 1)`, and ``f`` linear losses that fall
    along the diagonal. The rest are zero, but in the neighbour the last one falls too. The rows of
    ``data`` are those of :func:`huber`. The data are ours: they give
    the order of the penalty that paper A's Section 3.2 leaves open.

    Args:
        n: The number of samples.
        f: How many values CWTM drops at each end, at least 1.
        d: The dimension, at least 2.
        separable: Turn the Huber losses on to the axes, which stops the avalanche.
        ridge: Adds λθ to every gradient, which for CWTM is a weight decay λ.

    Example:
        >>> data, neighbour = trimming_avalanche(5, 1, 2)
        >>> (neighbour.gradients([0, 0]) - data.gradients([0, 0]))[-1].round(3)
        array([-0.707, -0.707])
    """
    n, d = integer("n", n, least=3), integer("d", d, least=2)
    f, decay = integer("f", trim_count(n, f), least=1), float(non_negative("ridge", ridge))
    require_memory(4 * n * d, "the data", "use a smaller n or d")

    def gradient(theta: Array, z: Array) -> Any:
        return _huber_gradient(theta, z) + decay * theta

    m = n - 2 * f
    k = max(2, min(d, math.ceil(m / f)))
    axes = np.eye(k, d)
    leaning = (2 * k * axes - axes.sum(axis=0)) / math.sqrt(k * (4 * k - 3))
    hubers = np.repeat(axes if separable else leaning, min(f, m - 1), axis=0)
    rows = np.zeros((n, 2 * d))
    rows[: len(hubers), :d] = hubers
    rows[-f - 1 : -1, d:] = -axes.sum(axis=0) / math.sqrt(k)
    data = Formula(rows, gradient, d=d, smoothness=1 + decay)
    return data, data.replace(n - 1, rows[-2])


def turned_quadratics(
    n: int, L: Number, *, separable: bool = False
) -> tuple[Quadratics, Quadratics]:
    r"""Return two neighbouring sets of ``n`` quadratics in the plane, with curvatures 1 and ``L``.

    Loss ``i`` is flattest at the angle :math:`i\pi/8`, or :math:`i\pi/2` if ``separable``, and its
    gradient at 0 is the unit vector at the angle :math:`i\pi/4`. The neighbour reverses that
    vector for loss 0, which changes its gradient by G = 2 everywhere. The data are ours: they
    try the bound of paper B's Section 3.2 with a trimmed mean.

    Example:
        >>> data, neighbour = turned_quadratics(8, 3)
        >>> data.gradients([1, 1])[0], neighbour.gradients([1, 1])[0]
        (array([2., 3.]), array([0., 3.]))
    """
    if non_negative("L", L) < 1:
        raise ValueError(f"L must be at least 1, the least curvature; got {L}")
    require_memory(12 * integer("n", n, least=1), "the data", "use a smaller n")
    i = np.arange(n)
    w = np.eye(2)[i % 2] if separable else _xy(np.exp(1j * np.pi * i / 8))
    hessians = float(L) * np.eye(2) - float(L - 1) * (w[:, :, None] * w[:, None, :])
    data = Quadratics(hessians, _xy(np.exp(1j * np.pi * i / 4)))
    return data, data.replace(0, linear=[-1, 0])
