"""The trimmed mean of large float arrays, computed in blocks that stay in cache.

Nothing here is careful. A NaN, a kept infinity or an overflow shows as a result that is not
finite, and the caller then falls back on the definition.
"""

from functools import cache

import numpy as np

from .._inputs import Array
from .._pieces import spans

WORTHWHILE = 2**12  # fewer values than this are sorted directly
NETWORK_INPUTS = 26  # with more inputs, sorting beats the network
NETWORK_BLOCK = 100_000
SELECTION_INPUTS = 500  # with more inputs, selecting a median beats sorting


@cache
def comparators(n: int, f: int) -> list[tuple[int, int]]:
    """Return the pairs of Batcher's merge-exchange sort that ranks f to n - f - 1 rest on."""
    pairs = []
    powers = [2**k for k in reversed(range((n - 1).bit_length()))]
    for p in powers:
        for gap, bit in [(p, 0)] + [(q - p, p) for q in powers if q > p]:
            pairs += [(i, i + gap) for i in range(n - gap) if i & p == bit]
    needed, kept = set(range(f, n - f)), []
    for pair in reversed(pairs):
        if needed.intersection(pair):
            needed.update(pair)
            kept.append(pair)
    return kept[::-1]


def _network_sum(block: Array, f: int) -> Array:
    """Sum the middle ranks along the first axis. Minimum and maximum both pass a NaN on."""
    rows = list(block.copy())
    spare = np.empty_like(rows[0])
    for i, j in comparators(len(rows), f):
        np.minimum(rows[i], rows[j], out=spare)
        np.maximum(rows[i], rows[j], out=rows[j])
        rows[i], spare = spare, rows[i]
    for row in rows[f + 1 : len(rows) - f]:
        rows[f] += row
    return rows[f]


def _sorted_sum(block: Array, f: int) -> Array:
    """Do the same by sorting contiguous rows. A NaN sorts last, where we look for it."""
    n = len(block)
    rows = block.transpose(1, 2, 0).copy()
    rows.sort()
    return np.where(np.isnan(rows[..., -1]), np.nan, rows[..., f : n - f] @ np.ones(n - 2 * f))


def _selected_sum(block: Array, f: int) -> Array:
    """Do the same for one or two middle ranks, by selection. A NaN goes to the upper part."""
    rows, upper = block.transpose(1, 2, 0).copy(), len(block) - f - 1
    rows.partition(upper)
    total = rows[..., upper]
    if upper > f:
        total = total + rows[..., :upper].max(axis=-1)
    return np.where(np.isnan(rows[..., upper:].max(axis=-1)), np.nan, total)


def trimmed_mean(x: Array, f: int) -> Array:
    """Return the trimmed mean of ``x``, shape ``(..., n, d)``, or something not finite."""
    n, d = x.shape[-2:]
    result = np.empty((*x.shape[:-2], d))
    source, target = x.reshape(-1, n, d).transpose(1, 0, 2), result.reshape(-1, d)
    if d < 8:  # NumPy is slow on a short last axis, so put the batch there
        source, target = source.transpose(0, 2, 1), target.T
    network = n <= NETWORK_INPUTS and result.size >= 64 * n
    middle_sum, budget = (_network_sum, NETWORK_BLOCK) if network else (_sorted_sum, 2**15)
    if n > SELECTION_INPUTS and n - 2 * f <= 2:
        middle_sum = _selected_sum
    height, width = target.shape
    if d < 8:
        tiles = ((slice(None), j) for j in spans(width, n * height, budget))
    else:
        tiles = (
            (i, j) for i in spans(height, n * width, budget) for j in spans(width, n, budget)
        )
    for i, j in tiles:
        np.divide(middle_sum(source[:, i, j], f), n - 2 * f, out=target[i, j])
    return result
