"""Wasserstein distances: exact, or a lower and an upper end. And the error of a sampled mean."""

from ._bracket import Bracket, bracket
from ._grid import GridLaws, grid_kernel, grid_laws
from ._mean import SampleMean, sample_mean
from ._moments import moment_bracket

__all__ = [
    "Bracket",
    "GridLaws",
    "SampleMean",
    "bracket",
    "grid_kernel",
    "grid_laws",
    "moment_bracket",
    "sample_mean",
]
