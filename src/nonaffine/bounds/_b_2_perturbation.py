"""Paper B, §2: the perturbation lemma for two Markov chains."""

from typing import Any

from .._inputs import Number, non_negative, positive
from ._shared import plain_arguments, share_reached

_SLACK = 1e-12  # a computed constant this close to 1 may be 1


@plain_arguments
def perturbation_w1(
    *,
    rho: Number,
    delta: Number,
    L: Number,
    gap: Number,
    V0: Number,
    steps: int | None = None,
    C: Number = 1,
    W0: Number = 0,
) -> Any:
    r"""Bound the distance between two Markov chains (Lemma 2.1). Exact for Fractions.

    .. math:: C\rho^k W_0 + C\gamma\max\{V_0, L/(1 - \delta)\}\,(1 - \rho^k)/(1 - \rho)

    The first chain contracts W1 by :math:`C\rho^k`, the second has the drift
    :math:`\hat PV \le \delta V + L`, and their steps differ by at most ``gap`` (γ) times V.
    At the start V has the mean ``V0`` under the second chain, and the distance is ``W0``.

    Example:
        >>> perturbation_w1(rho=0.5, delta=0.5, L=1, gap=0.25, V0=1, steps=2)
        0.75
    """
    if non_negative("rho", rho) >= 1:
        raise ValueError(f"the contraction needs rho < 1, got {rho}")
    if non_negative("delta", delta) >= 1:
        raise ValueError(f"the drift condition needs delta < 1, got {delta}")
    if positive("V0", V0) < 1:
        raise ValueError(f"a Lyapunov function is at least 1, so V0 must be too; got {V0}")
    if delta + positive("L", L) < 1 - _SLACK:
        raise ValueError(f"V is at least 1, so its drift needs delta + L >= 1, got {delta + L}")
    if positive("C", C) < 1:
        raise ValueError(f"the contraction needs C >= 1, to hold at step 0; got {C}")
    kappa, reached = max(V0, L / (1 - delta)), share_reached(1 - rho, steps)
    added = non_negative("gap", gap) * kappa * reached / (1 - rho)
    return C * ((1 - reached) * non_negative("W0", W0) + added)
