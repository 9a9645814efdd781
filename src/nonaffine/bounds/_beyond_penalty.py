"""How far one sample can move a run of CWTM on convex losses, with or without weight decay."""

import math

from .._inputs import Number, integer, non_negative, positive
from ._beyond_threshold import trimmed_mean_threshold
from ._shared import plain_arguments, series

_MOST_STEPS = 10**18  # far beyond any run, and well inside the range of floats


def _runaway(m: int, f: int, d: int, step: float, shrink: float, T: int) -> float:
    """Return the distance on the chapter's instance over γC, for step = γL and shrink = γλ."""
    k = max(2, min(d, math.ceil(m / f)))
    s, q = (4 * k - 3) ** -0.5, (k - 1) * min(f, m - 1)
    rate = shrink - step * q * s * s / m
    early, clamped = 0, T  # bisect by hand: in a browser, a range holds under 2**31 numbers
    while early < clamped:
        middle = (early + clamped) // 2
        if step * s * series(rate, middle) >= m:
            clamped = middle
        else:
            early = middle + 1
    start, rest = series(rate, clamped) / m, T - clamped
    return start + ((1 + q * s) / m - shrink * start) * series(shrink, rest)


@plain_arguments
def trimmed_mean_stability(
    *, n: int, f: int, d: int, C: Number, L: Number, gamma: Number, T: int, decay: Number = 0
) -> tuple[float, float]:
    r"""Return a lower and an upper bound on the worst distance between neighbouring runs.

    The runs take the steps :math:`\theta \leftarrow \theta - \gamma(\mathrm{CWTM} +
    \lambda\theta)` from one start, on convex losses. Some data sets attain the lower bound. For
    long runs without decay, with ``f >= 1`` and ``d >= 2``, both have the order
    :math:`\gamma TC\min(\sqrt{f/n}, f\sqrt d/n)`.
    This is in neither paper: the chapter on what trimming costs has the formulas and proofs.

    Args:
        n: The number of samples, of which the data sets differ in one.
        f: How many values are dropped at each end. With 0, both bounds are the mean's.
        d: The dimension.
        C: Bounds the length of every gradient.
        L: The smoothness of every sample's loss.
        gamma: The step size, at most 2/(L + 2λ).
        T: The number of steps, at most 10¹⁸.
        decay: The weight decay λ.

    Example:
        >>> trimmed_mean_stability(n=8, f=0, d=3, C=1, L=1, gamma=1, T=100)
        (25.0, 25.0)
    """
    threshold = trimmed_mean_threshold(n, f, d, 1).threshold
    limit = 2 / (positive("L", L) + 2 * non_negative("decay", decay))
    if positive("gamma", gamma) > limit:
        raise ValueError(f"gamma must be at most 2/(L + 2 decay) = {limit}, got {gamma}")
    if integer("T", T) > _MOST_STEPS:
        raise ValueError(f"T must be at most 10**18, got {T}")
    m, step, shrink = n - 2 * f, float(gamma * L), float(gamma * decay)
    lower = 2 / m * series(shrink, T)  # on linear losses
    if f > 0 and d > 1:
        lower = max(lower, _runaway(m, f, d, step, shrink, T))
    beta = min(math.sqrt(f / (n - f)), 2 * f * math.sqrt(d) / n)
    near_the_mean = 2 * (1 / n + beta) * series(shrink, T)
    nearly_monotone = 2 / m * series(shrink - step / (threshold - 1), T)
    unit = float(gamma * positive("C", C))
    return unit * lower, unit * min(near_the_mean, nearly_monotone)
