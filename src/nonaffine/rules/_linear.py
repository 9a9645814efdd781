"""The affine rules, which Theorem 1 of paper A singles out."""

from typing import Any

import numpy as np

from .._inputs import Array, common, finite, numbers
from .._labels import COORDINATES, ROWS, labels, require_same_labels
from ._stack import all_finite, average, checked, refuse_nan, stack


@np.errstate(all="ignore")
def mean(g: Any) -> Array:
    """Average the inputs.

    Example:
        >>> mean([[1, 2], [2, 6]])
        array([1.5, 4. ])
    """
    x = stack(g, exact=True)
    return checked(average(x), x)


@np.errstate(all="ignore")
def affine(g: Any, weights: Any, *, offset: Any = 0) -> Array:
    r"""Return a fixed weighted sum of the inputs, plus an offset.

    This is :math:`\sum_i a_i g_i + b`. By Theorem 1 of paper A, the rules that preserve
    monotonicity are those of this form with no negative weight. Negative weights are
    accepted, to show what goes wrong. The result is exact if some argument holds Fractions
    and none holds floats.

    Args:
        g: The inputs, shape ``(..., n, d)``.
        weights: The :math:`a_i`, shape ``(n,)``.
        offset: The vector :math:`b`, shape ``(d,)``, or one number for every coordinate.

    Example:
        >>> affine([[1, 2], [2, 6]], [3, 1], offset=[0, -2])
        array([ 5., 10.])
    """
    require_same_labels("g", labels(g, ROWS), "weights", labels(weights, ROWS))
    require_same_labels("g", labels(g, COORDINATES), "offset", labels(offset, COORDINATES))
    a, b = finite("weights", weights), finite("offset", offset)
    x, a, b = common(numbers("g", g), a, b)
    x = stack(x, exact=True)
    n, d = x.shape[-2:]
    if a.shape != (n,):
        raise ValueError(f"weights must have shape ({n},), one for each input; got {a.shape}")
    if b.shape not in ((), (d,)):
        raise ValueError(f"offset must be a number or have shape ({d},), got {b.shape}")
    refuse_nan(x)
    result = a @ x + b
    if x.dtype != object and not all_finite(result):
        # Leave out the inputs of weight zero. If the sum still overflows, scale it down.
        used, a = x[..., a != 0, :], a[a != 0]
        result = a @ used + b
        shift = np.frexp(abs(a).max(initial=1))[1] + n.bit_length()
        small = a @ np.ldexp(used, -shift, out=used) + np.ldexp(b, -shift)
        np.copyto(result, np.ldexp(small, shift), where=~np.isfinite(result))
    return checked(result, x)
