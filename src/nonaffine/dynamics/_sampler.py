"""A user's own sampler of minibatches: checked, and watched for draws that paths share."""

import math
from collections.abc import Callable

import numpy as np

from .._inputs import Array
from ..losses import indices

Sampler = Callable[["np.random.Generator", tuple[int, ...]], Array]

_SURPRISE = 25  # minus the log of a chance that is too small to be chance


class WatchedSampler:
    """A user's sampler of minibatches, with a hash of all that it has drawn for each path."""

    def __init__(self, sampler: Sampler, n: int) -> None:
        self._sampler, self._n, self._hashes = sampler, n, np.zeros(1, np.uint64)

    def __call__(self, rng: "np.random.Generator", paths: tuple[int, ...]) -> Array | None:
        if (drawn := self._sampler(rng, paths)) is None:
            return None
        try:
            index = indices("its result", drawn, self._n)
            np.broadcast_to(index, (*paths, index.shape[-1]))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"the sampler passed as batch must return indices of shape {(*paths, 'b')}, with "
                f"one b >= 1 for all paths at each step; redraw an empty minibatch ({error})"
            ) from None
        powers = (index.astype(np.uint64) + 1) ** 5  # these wrap around
        for_each_path = powers.sum(axis=-1) + np.zeros(paths, np.uint64)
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
