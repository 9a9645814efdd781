"""Features that spread evenly over the plane, whatever their number."""

import numpy as np

from .._inputs import Array, integer, require_memory

_DIRECTIONS = 8  # so few kinds of sample that every minibatch can be listed, at any n


def fan(n: int) -> Array:
    """Return ``n`` unit vectors of the plane, shape ``(n, 2)``: row i has the angle π(i mod 8)/8.

    When 8 divides n, the mean of aaᵀ over the rows is I/2, so the curvature of a linear model
    on these features does not change with n. The example is ours. It supplies the features on
    which the book tests Theorems 3.1 and 3.2 of paper B.

    Example:
        >>> fan(3).round(3)
        array([[1.   , 0.   ],
               [0.924, 0.383],
               [0.707, 0.707]])
    """
    n = integer("n", n, least=1)
    require_memory(2 * n, f"a fan of n={n:,} vectors", "use a smaller n")
    angles = np.pi * (np.arange(n) % _DIRECTIONS) / _DIRECTIONS
    return np.column_stack([np.cos(angles), np.sin(angles)])
