"""Paper B, §4.2: our replacement for Theorem 4.2, for uniformly convex losses."""

from .._inputs import integer, non_negative, positive
from ._shared import plain_arguments, require_curvature


@plain_arguments
def uniformly_convex_w1(
    *, n: int, eta: float, p: float, mu: float, K1: float, G: float
) -> float:
    r"""Return a bound on W₁ for SGD without noise, at every time and for every batch size.

    It is :math:`(G / \mu_\eta n)^{1/(p-1)} + \eta G/n`, with
    :math:`\mu_\eta = \mu(1 - \eta K_1/2)`, and full-batch descent attains it as η → 0. Each loss
    is convex and smooth, and both chains stay in a set on which ``mu`` and ``G`` hold.

    Args:
        n: The size of the data set.
        eta: The step size, below ``2 / K1``.
        p: At least 2: the gap ⟨∇f(θ) - ∇f(ω), θ - ω⟩ is at least μ‖θ - ω‖ᵖ.
        mu: See ``p``.
        K1: The Lipschitz constant of each gradient.
        G: A bound on how far the differing point moves its gradient.

    Example:
        >>> round(uniformly_convex_w1(n=1000, eta=0.01, p=4, mu=1, K1=3, G=1), 4)
        0.1005
    """
    if positive("p", p) < 2:
        raise ValueError(f"p must be at least 2, got {p}: no function has a gap of lower order")
    if p == 2:
        require_curvature(mu, K1)
    if positive("eta", eta) * positive("K1", K1) >= 2:
        raise ValueError(f"eta must be below the step limit 2 / K1 = {2 / K1}, got {eta}")
    push = non_negative("G", G) / integer("n", n, least=1)
    pull = positive("mu", mu) * (1 - eta * K1 / 2)
    return float((push / pull) ** (1 / (p - 1)) + eta * push)
