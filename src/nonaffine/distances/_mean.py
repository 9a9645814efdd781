"""The mean of independent draws, with its standard error."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import finite, non_negative, unit_of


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
