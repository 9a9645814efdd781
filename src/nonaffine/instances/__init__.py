"""Worked examples that recur in the book.

The constants are convex losses on which a whole run goes wrong. In each, the average loss is
strongly convex and least at the origin, so the mean converges there. The data are integers: a
start and a step size in Fractions give the median's run exactly. They and the double well are
ours, and appear in neither paper.

Example:
    >>> from nonaffine import dynamics, rules
    >>> dynamics.descend(rules.median, MEDIAN_DIVERGENCE, [1, 1, 1], gamma=0.125, steps=1)[-1]
    array([1.125, 1.125, 1.125])
"""

from ._fan import fan
from ._huber import huber, two_ramps
from ._line import cantor, double_well, double_well_gradient
from ._nonconvex import bumps, fastest_trimming, waves
from ._robust import merging_trials, threshold_quadratics, trimming_avalanche, turned_quadratics
from ._runs import (
    CLIPPING_CYCLE,
    CLIPPING_SADDLE,
    MEDIAN_CYCLE,
    MEDIAN_DIVERGENCE,
    MEDIAN_SADDLE,
)

__all__ = [
    "CLIPPING_CYCLE",
    "CLIPPING_SADDLE",
    "MEDIAN_CYCLE",
    "MEDIAN_DIVERGENCE",
    "MEDIAN_SADDLE",
    "bumps",
    "cantor",
    "double_well",
    "double_well_gradient",
    "fan",
    "fastest_trimming",
    "huber",
    "merging_trials",
    "threshold_quadratics",
    "trimming_avalanche",
    "turned_quadratics",
    "two_ramps",
    "waves",
]
