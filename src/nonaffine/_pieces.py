"""Work on a large batch a piece at a time, so that it needs little more memory than its result."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ._inputs import Array, common

BLOCK = 2**16  # values handled at a time: half a megabyte, which stays in cache
PIECE = 2**18  # the same for work that takes many NumPy calls, whose overhead it must repay


def spans(count: int, cost: int, budget: int = BLOCK) -> Iterator[slice]:
    """Cut ``count`` things of ``cost`` values each into slices of about ``budget`` values."""
    step = max(1, budget // cost)
    return (slice(start, start + step) for start in range(0, count, step))


def in_pieces(
    work: Callable[[slice, Array, Array | None], Array],
    cost: int,
    points: Array,
    rows: Array | None = None,
) -> Array:
    """Return ``work(span, points, rows)``, for points ``(..., d)`` that each take ``cost`` values.

    ``rows`` holds a minibatch for each point, shape ``(..., b)``. A batch that fits in one piece
    keeps its shape. A larger one is flattened, and ``span`` says which part of it has come.
    """
    batch = points.shape[:-1]
    if rows is not None and rows.shape[:-1] != batch:
        batch = np.broadcast_shapes(batch, rows.shape[:-1])
    if (count := math.prod(batch)) <= max(1, PIECE // cost):
        return work(slice(0, count), points, rows)

    def flat(x: Array) -> Array:
        return np.broadcast_to(x, (*batch, x.shape[-1])).reshape(count, -1)

    points, rows, result = flat(points), None if rows is None else flat(rows), np.empty(0)
    for span in spans(count, cost, PIECE):
        part = work(span, points[span], None if rows is None else rows[span])
        if span.start == 0:
            result = np.empty((count, *part.shape[1:]), part.dtype)
        elif part.dtype != result.dtype:  # a rule may answer in integers here and floats there
            result = result.astype(common(result[:0], part)[0].dtype, copy=False)
        result[span] = part
    return result.reshape(*batch, *result.shape[1:])
