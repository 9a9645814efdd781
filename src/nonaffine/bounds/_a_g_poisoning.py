"""Paper A, Appendix G: the stability of SGD with CWTM under poisoning."""

from .._inputs import Number, integer, positive
from ._shared import plain_arguments


@plain_arguments
def poisoning_stability(
    n: int, m: int, T: int, c: Number, C: Number, L: Number, loss_bound: Number
) -> float:
    r"""Bound the expected change in any test loss when one sample of one worker changes.

    This is our repair of Theorem 38 in paper A, for SGD with CWTM:

    .. math:: \frac2m \Bigl(\frac{2C^2}{nL}\Bigr)^{1/(c+1)} (T\ell_\infty)^{c/(c+1)}
        + \frac{\ell_\infty}m.

    Step :math:`t = 1, \dots, T` must have a size of at most :math:`(1 - 2f/n)\,c/(Lt)`, which
    is the only place where the trim count enters. Poisoned workers use the same points in both
    runs. A value above ``loss_bound`` says nothing.

    Args:
        n: The number of workers.
        m: The number of samples from which each honest worker draws one at each step.
        T: The number of steps.
        c: The constant in the step size.
        C: A bound on the length of every gradient.
        L: The smoothness of every loss, which need not be convex.
        loss_bound: :math:`\ell_\infty`. Every loss must lie between 0 and it.

    Example:
        >>> round(poisoning_stability(n=8, m=1000, T=100, c=1, C=1, L=1, loss_bound=1), 6)
        0.011
    """
    scale = 2 * positive("C", C) ** 2 / (integer("n", n, least=1) * positive("L", L))
    horizon = integer("T", T, least=1) * positive("loss_bound", loss_bound)
    power = 1 / (positive("c", c) + 1)
    balanced = scale**power * horizon ** (1 - power)
    return float((2 * balanced + loss_bound) / integer("m", m, least=1))
