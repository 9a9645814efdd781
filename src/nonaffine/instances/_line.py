"""Two functions on the line: a double well, and Cantor's staircase."""

from fractions import Fraction
from typing import Any

import numpy as np

from .._inputs import Array, Number, finite, fractions, integer, numbers
from ..losses import Formula


def double_well_gradient(theta: Any, x: Any) -> Any:
    """Return θ - 2 tanh θ - x, the slope of the loss θ²/2 - 2 log cosh θ - xθ on the line."""
    theta, x = numbers("theta", theta).astype(float), numbers("x", x).astype(float)
    return theta - 2 * np.tanh(theta) - x


def double_well(n: int, tilt: Number) -> Formula:
    """Return ``n`` double wells, on the samples ``(tilt, 0, ..., 0)``: two tilts make neighbours.

    Example:
        >>> double_well(2, 0.125).gradients([0])
        array([[-0.125],
               [ 0.   ]])
    """

    def value(theta: Array, x: Array) -> Array:
        log_cosh = np.logaddexp(theta, -theta) - np.log(2)
        return (theta**2 / 2 - 2 * log_cosh - x * theta)[..., 0]

    samples = np.zeros((integer("n", n, least=1), 1))
    samples[0] = finite("tilt", tilt)
    return Formula(samples, double_well_gradient, value=value)


def cantor(x: Any) -> Any:
    """Return the Cantor function of each entry: 0 up to 0, and 1 from 1 on. Exact for Fractions.

    Example:
        >>> cantor(Fraction(1, 4))
        Fraction(1, 3)
    """
    x = finite("x", x)
    heights = np.vectorize(_cantor, otypes=[object])(fractions(x))
    return (heights.astype(float) if x.dtype.kind == "f" else heights)[()]


def _cantor(x: Fraction) -> Fraction:
    """Read ternary digits until one is a 1 or they repeat; the answer is height + share * C(x)."""
    height, share = Fraction(0), Fraction(1)
    seen: dict[Fraction, tuple[Fraction, Fraction]] = {}
    while 0 < x < 1 and x not in seen:
        seen[x] = height, share
        share /= 2
        if 3 * x > 2:
            x, height = 3 * x - 2, height + share
        else:
            x = 3 * x
    if x in seen:  # two expressions for the answer, which fix C(x)
        old_height, old_share = seen[x]
        return height + share * (height - old_height) / (old_share - share)
    return height + share if x >= 1 else height
