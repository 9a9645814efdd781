"""Paper A, Appendix F: the constants of the trimmed mean."""

import math

from .._inputs import (
    integer,
)
from ._shared import (
    kept_count,
)


def trimmed_mean_lipschitz(n: int, f: int) -> float:
    r"""Return Lemma 35's Lipschitz constant for the trimmed mean, in the Euclidean norm.

    This is :math:`\sqrt n/(n - 2f)`, as paper A prints it. It is attained only for ``f=0``:
    the least constant is :math:`1/\sqrt{n - 2f}`.

    Example:
        >>> round(trimmed_mean_lipschitz(n=7, f=2), 4)
        0.8819
    """
    kept = kept_count(n, f)
    return math.sqrt(n) / kept


def trimmed_mean_smoothness(n: int, f: int, d: int) -> float:
    r"""Return a factor :math:`\kappa` for which CWTM of L-smooth losses is κL-Lipschitz.

    This is :math:`\min(\sqrt{n/(n - 2f)}, \sqrt d)`, our sharper form of the factor
    :math:`\min(n/(n - 2f), \sqrt n, \sqrt d)` in Lemmas 36 and 37 of paper A. The losses need
    not be convex. It is attained when :math:`d(n - 2f)` is at most ``n`` or a multiple of it.

    Example:
        >>> trimmed_mean_smoothness(n=8, f=3, d=100)
        2.0
    """
    kept = kept_count(n, f)
    return math.sqrt(min(int(n) / kept, integer("d", d, least=1)))
