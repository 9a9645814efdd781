"""Minibatches without replacement: drawn, or listed with their chances."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ._inputs import Array
from ._pieces import spans


def draw_batches(rng: "np.random.Generator", n: int, b: int, shape: tuple[int, ...]) -> Array:
    """Draw ``b`` sorted indices below ``n`` for each entry of ``shape``, by Floyd's method.

    Its k-th pick is uniform up to ``n - b + k``, and gives way to that top if it is already taken.
    """
    if math.prod(shape) == 1:  # NumPy has the method too, but only for one draw at a time
        return np.sort(rng.choice(n, b, replace=False, shuffle=False)).reshape(*shape, b)
    tops = np.arange(n - b, n, dtype=np.int32)
    picks = rng.integers(0, tops[:, None] + 1, (b, math.prod(shape)), dtype=np.int32)
    chosen = np.empty(picks.shape[::-1], dtype=np.int32)
    for span in spans(len(chosen), b):
        chosen[span] = _without_repeats(picks[:, span].T, tops)
    return chosen.reshape(*shape, b)


def _without_repeats(picks: Array, tops: Array) -> Array:
    """Apply Floyd's rule to each row of picks, with no loop over the picks, and sort the rows."""
    b = len(tops)
    bits = b.bit_length()
    keys = np.left_shift(picks, bits, dtype=np.int64, order="C") | np.arange(b)
    keys.sort()  # by pick, and then by turn
    values = keys >> bits
    repeats = values[:, 1:] == values[:, :-1]
    if not repeats.any():
        return values
    # A pick is taken if an earlier pick equals it, or if it is the top of a pick that gave way.
    picks, taken = picks.ravel(), np.zeros(picks.size, dtype=bool)
    rows, places = repeats.nonzero()
    taken[b * rows + (keys[rows, places + 1] & (2**bits - 1))] = True
    high = np.flatnonzero(picks >= tops[0])
    owner = high - high % b + (picks[high] - tops[0])  # the pick whose top it is
    while (new := taken[owner] & ~taken[high]).any():
        taken[high[new]] = True
    result = np.where(taken.reshape(-1, b), tops, picks.reshape(-1, b))
    result.sort()
    return result


def minibatches(kinds: Sequence[int], b: int, *, most: int) -> tuple[Array, Array] | None:
    """List the distinct minibatches as rows of kinds, in the data's order, and their chances.

    ``kinds`` says which samples are equal. Sort it if the order within a minibatch does not
    matter, which leaves fewer to list. Return None if there are more than ``most``.
    """
    begun: Counter[tuple[int, ...]] = Counter({(): 1})
    complete: Counter[tuple[int, ...]] = Counter()
    left = len(kinds)
    for kind, run in groupby(kinds):
        length = len(list(run))
        left -= length
        before, begun = begun, Counter()
        for start, ways in before.items():
            missing = b - len(start)
            for taken in range(max(0, missing - left), min(length, missing) + 1):
                longer = complete if taken == missing else begun
                longer[start + (kind,) * taken] += ways * math.comb(length, taken)
        if len(complete) > most or len(begun) > b * most:
            return None
    subsets = math.comb(len(kinds), b)
    return np.array(list(complete)), np.array([ways / subsets for ways in complete.values()])


def variance_share(n: int, b: int) -> float:
    """Return the variance of a minibatch's mean over that of one sample."""
    return (n - b) / (b * max(n - 1, 1))
