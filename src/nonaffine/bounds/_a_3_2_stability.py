"""Paper A, §3.2: how far one sample moves a run, under any rule."""

from fractions import Fraction

from .._inputs import Number, integer, non_negative, positive
from ._shared import kept_count, plain_arguments


@plain_arguments
def argument_stability(
    gamma: Number, T: int, sensitivity: Number, expansivity: Number
) -> tuple[Number, Number]:
    r"""Return a lower and an upper bound on the worst distance between neighbouring runs.

    They are :math:`(\gamma T S + \mathcal I)/3` and :math:`\gamma T S + \mathcal I`, from
    Theorem 6 of paper A. The proof puts no limit on the step size. Fractions stay exact.

    Args:
        gamma: The step size.
        T: The number of steps.
        sensitivity: :math:`S`, from Definition 5.
        expansivity: :math:`\mathcal I`, the largest sum of the steps' expansions over all
            neighbouring data sets. Linear losses give 0, so it is never negative.

    Example:
        >>> argument_stability(gamma=0.5, T=8, sensitivity=0.25, expansivity=5)
        (2.0, 6.0)
    """
    horizon = positive("gamma", gamma) * integer("T", T, least=1)
    upper = horizon * non_negative("sensitivity", sensitivity)
    upper += non_negative("expansivity", expansivity)
    return upper / 3, upper


def trimmed_mean_sensitivity(n: int, f: int, C: Number, rho: Number) -> Number:
    r"""Return the most that CWTM moves when one input moves by at most ``rho``.

    This is :math:`\min(\rho, 2C)/(n - 2f)`, for inputs of length at most ``C``. It is the
    sensitivity of Definition 5 in paper A; the closed form is ours, and is attained. With
    ``f=0`` it is the sensitivity of the mean. Integers and Fractions give a Fraction.

    Example:
        >>> trimmed_mean_sensitivity(n=7, f=2, C=1, rho=5)
        Fraction(2, 3)
    """
    return min(positive("rho", rho), 2 * positive("C", C)) / Fraction(kept_count(n, f))
