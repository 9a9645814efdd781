"""Convex losses on which a whole run goes wrong."""

from ..losses import LeastSquares, Quadratics

#: Noiseless least squares, n = d = 3. Each step of the median multiplies (1, 1, 1) by 1 + γ.
MEDIAN_DIVERGENCE = LeastSquares([[3, -1, -1], [-1, 3, -1], [-1, -1, 3]], [0, 0, 0])

#: n = 3, d = 2. For the median the origin is a saddle, and (1, -3/5) and (-3/5, 1) attract.
MEDIAN_SADDLE = Quadratics(
    [[[1, 2], [2, 5]], [[5, 2], [2, 1]], [[1, 0], [0, 1]]],
    [[0, 1], [1, 0], [-1, -1]],
)

#: n = 4, d = 2. For clipping at any positive radius below 2, the origin is a saddle.
CLIPPING_SADDLE = Quadratics(
    2 * [[[1, 2], [2, 5]]] + 2 * [[[5, 2], [2, 1]]],
    [[0, 2], [0, -2], [2, 0], [-2, 0]],
)

#: n = d = 3. The origin is the median's only equilibrium, and runs spiral away from it.
MEDIAN_CYCLE = Quadratics(
    [
        [[1, 2, 1], [2, 5, 1], [1, 1, 3]],
        [[3, 1, 1], [1, 1, 2], [1, 2, 5]],
        [[5, 1, 2], [1, 3, 1], [2, 1, 1]],
    ],
    [[0, 1, -1], [-1, 0, 1], [1, -1, 0]],
)

#: n = 6, d = 3. For clipping at radius 1, runs spiral away from the origin.
CLIPPING_CYCLE = Quadratics(
    2 * [[[26, 5, 0], [5, 1, 0], [0, 0, 1]]]
    + 2 * [[[1, 0, 0], [0, 26, 5], [0, 5, 1]]]
    + 2 * [[[1, 0, 5], [0, 1, 0], [5, 0, 26]]],
    [[2, 0, 0], [-2, 0, 0], [0, 2, 0], [0, -2, 0], [0, 0, 2], [0, 0, -2]],
)
