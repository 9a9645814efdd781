"""Paper B, §3.2: SGD on strongly convex losses, and the classical bound beside it."""

from typing import Any

from .._inputs import Number, integer, non_negative, positive
from ._shared import plain_arguments, require_curvature, require_step_limit, share_reached


@plain_arguments
def strongly_convex_w1(
    *,
    mu: Number,
    K1: Number,
    K2: Number,
    D: Number,
    E: Number,
    eta: Number,
    n: int,
    steps: int | None = None,
    start_norm: Number = 0,
) -> Any:
    r"""Bound the distance under Assumptions 3.1 and 3.2 (Theorem 3.2). Exact for Fractions.

    .. math:: &\frac{8DK_2(1 + Q)(1 - (1 - \eta\mu/2)^k)}{n\mu} \\
        &\quad\times\max\bigl\{1 + (\|\theta_0\| + Q)^2,\ 1 + 8\eta D^2K_2^2(1 + 8Q^2)/\mu\bigr\}

    D bounds the samples' length, E the gradients' length at the origin, and Q is E/μ.

    Example:
        >>> strongly_convex_w1(mu=1, K1=1.25, K2=1, D=1, E=0.5, eta=0.01, n=100)
        0.15
    """
    require_curvature(mu, K1)
    spread, Q = positive("D", D) * positive("K2", K2), non_negative("E", E) / mu
    require_step_limit(eta, "mu", mu, K1, spread)
    V0 = 1 + (non_negative("start_norm", start_norm) + Q) ** 2
    kappa = max(V0, 1 + 8 * eta * spread**2 * (1 + 8 * Q**2) / mu)
    reached = share_reached(eta * mu / 2, steps)
    return 8 * spread * (1 + Q) * kappa * reached / (integer("n", n, least=1) * mu)


@plain_arguments
def direct_w1(
    *, mu: Number, K1: Number, G: Number, eta: Number, n: int, steps: int | None = None
) -> Any:
    r"""Return the classical bound :math:`G(1 - (1 - \eta\mu)^k)/(n\mu)`. Exact for Fractions.

    Each loss is μ-strongly convex and K1-smooth, and G bounds the difference between the
    gradients of the replaced sample and of its replacement. The location model attains it.

    Example:
        >>> direct_w1(mu=1, K1=1, G=2, eta=0.5, n=8)
        0.25
    """
    require_curvature(mu, K1)
    if positive("eta", eta) > 1 / K1:
        raise ValueError(f"the direct bound needs eta <= 1/K1 = {float(1 / K1):.4g}, got {eta}")
    return (
        non_negative("G", G) * share_reached(eta * mu, steps) / (integer("n", n, least=1) * mu)
    )
