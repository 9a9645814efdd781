"""Minibatches, drawn or listed, and the statistics of what was drawn."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ._inputs import Array, finite, non_negative, numbers, unit_of

Sampler = Callable[["np.random.Generator", tuple[int, ...]], Array]

_SURPRISE = 25  # minus the log of a chance that is too small to be chance


def draw_batches(rng: "np.random.Generator", n: int, b: int, shape: tuple[int, ...]) -> Array:
    """Draw ``b`` sorted indices below ``n`` for each entry of ``shape``, by Floyd's method."""
    chosen = np.empty((b, *shape), dtype=np.int32)
    for k, top in enumerate(range(n - b, n)):
        pick = rng.integers(0, top + 1, size=shape, dtype=np.int32)
        chosen[k] = np.where((chosen[:k] == pick).any(axis=0), top, pick)
    return np.sort(np.moveaxis(chosen, 0, -1), axis=-1).astype(np.intp)


class WatchedSampler:
    """A user's sampler of minibatches, with a hash of all that it has drawn for each path."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler, self._hashes = sampler, np.zeros(1, np.uint64)

    def __call__(self, rng: "np.random.Generator", paths: tuple[int, ...]) -> Array:
        if (index := self._sampler(rng, paths)) is not None:
            drawn = (numbers("index", index).astype(np.uint64) + 1) ** 5  # these wrap around
            for_each_path = drawn.sum(axis=-1) + np.zeros(paths, np.uint64)
            self._hashes = 1_000_003 * self._hashes + for_each_path
        return index

    def looks_independent(self) -> bool:
        """Tell whether paths repeat each other's draws no more regularly than chance allows.

        Independent paths can be reordered freely, so two that lie a given distance apart agree
        as often as any two do. Tiled or repeated draws agree far more often at one distance.
        """
        hashes = self._hashes.ravel()
        order = np.argsort(hashes, kind="stable")
        distances = np.diff(order)[np.diff(hashes[order]) == 0]
        if distances.size == 0:
            return True
        apart = np.bincount(distances).argmax()
        agree = hashes[apart:] == hashes[:-apart]
        chance = ((np.unique_counts(hashes).counts / hashes.size) ** 2).sum()
        if chance == 1:
            return False
        # Chernoff's bound for a Poisson count with this mean.
        seen, expected = int(agree.sum()), float(chance * agree.size)
        return seen < expected or seen * math.log(seen / expected) - seen + expected < _SURPRISE


def minibatches(counts: Sequence[int], b: int) -> Iterator[tuple[list[int], float]]:
    """Yield the kinds of sample in each possible minibatch, and its chance; counts are by kind."""
    subsets = math.comb(sum(counts), b)
    for pick in combinations_with_replacement(range(len(counts)), b):
        if ways := math.prod(math.comb(counts[j], m) for j, m in Counter(pick).items()):
            yield list(pick), ways / subsets


def variance_share(n: int, b: int) -> float:
    """Return the variance of a minibatch's mean over that of one sample."""
    return (n - b) / (b * max(n - 1, 1))


@dataclass(frozen=True, eq=False)
class SampleMean:
    """The mean of independent draws, and how far to trust it.

    Attributes:
        mean: The mean.
        error: One standard error.
        lower: The mean, less the chosen number of standard errors.
        upper: The mean, plus as many.
    """

    mean: Any
    error: Any
    lower: Any
    upper: Any


def sample_mean(draws: Any, *, axis: int = -1, errors: float = 4) -> SampleMean:
    """Return the mean of independent draws along ``axis``, give or take ``errors`` standard errors.

    By the normal approximation, four miss the expectation about once in 16,000 times. They miss
    it more often if the draws are few, or if rare ones carry the mean.

    Example:
        >>> found = sample_mean([1, 3])
        >>> print(found.mean, found.error, found.lower, found.upper)
        2.0 1.0 -2.0 6.0
    """
    x = np.moveaxis(finite("draws", draws).astype(float), axis, -1)
    if (count := x.shape[-1]) < 2:
        raise ValueError(f"draws must hold at least 2 values along axis {axis}, got {count}")
    unit = unit_of(x)
    x /= unit
    mean = unit[..., 0] * x.mean(axis=-1)
    error = unit[..., 0] * (x.std(axis=-1) / math.sqrt(count - 1))
    margin = float(non_negative("errors", errors)) * error
    return SampleMean(mean, error, mean - margin, mean + margin)
