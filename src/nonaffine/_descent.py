"""The one loop of descent."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ._inputs import Array, common, is_finite


def iterates(
    direction: Callable[[Array], Array], theta: Array, sizes: Iterable[Any]
) -> Iterator[Array]:
    """Yield the point after each step against ``direction``, one for each size in ``sizes``."""
    for t, size in enumerate(sizes, start=1):
        with np.errstate(over="ignore", invalid="ignore"):
            theta, move, size = common(theta, direction(theta), size)
            theta = theta - size * move
        if not is_finite(theta):
            raise ValueError(
                f"the run is not finite at step {t}: use fewer steps or a smaller gamma, and "
                "check the sign of the rule, whose output is subtracted"
            )
        yield theta
