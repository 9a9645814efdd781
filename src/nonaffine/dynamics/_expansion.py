"""Theorem 6 of paper A: the distance between two runs, split into drift and expansion."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from .._inputs import Array, Number, Progress, Rule, common, non_negative
from ..geometry import operator
from ..losses import Losses
from ._runs import coupled, distance_between


@dataclass(frozen=True, eq=False)
class Expansion:
    """What parts two runs. Each array has shape ``(steps + 1, ...)``, and entry T is after T steps.

    At every step, ``distance <= drift + total``.

    Attributes:
        distance: The distance between the runs.
        drift: The sum of what the changed sample added to each step. It is at most γTS.
        total: The sum of what each step added to the distance already there, or took from it.
            Its supremum over all neighbours is Theorem 6's 𝓘(F).
    """

    distance: Array
    drift: Array
    total: Array

    def __str__(self) -> str:
        style: Any = {"float_kind": "{:.4g}".format}
        distance, drift, total = (
            np.array2string(x[-1, ...], formatter=style) for x in astuple(self)
        )
        return (
            f"After {len(self.distance) - 1} steps: distance {distance}, "
            f"at most drift {drift} + expansion {total}"
        )


def expansion(
    rule: Rule,
    losses: Losses,
    neighbour: Losses,
    start: Any,
    *,
    gamma: Number,
    steps: int,
    progress: Progress | None = None,
) -> Expansion:
    r"""Split the distance between two runs into drift and expansion, as paper A's Theorem 6 does.

    With :math:`G(\theta) = \theta - \gamma\mathcal F(\theta)` the step on ``losses``, the
    expansion is :math:`\sum_{t<T} \|G(\theta_t) - G(\theta'_t)\| - \|\theta_t - \theta'_t\|`.
    Bound (17) takes its supremum over all neighbours, so one pair estimates that from below.
    The arguments are those of :func:`coupled`, for a rule with no memory and no noise.

    Example:
        >>> from nonaffine import losses, rules
        >>> data = losses.LeastSquares([[1], [1]], [0, 0])
        >>> print(expansion(rules.mean, data, data.replace(0, target=4), [0], gamma=0.5, steps=2))
        After 2 steps: distance 1.5, at most drift 2 + expansion -0.5
    """
    F, gamma = operator(rule, losses), non_negative("gamma", gamma)
    run = coupled(rule, losses, neighbour, start, gamma=gamma, steps=steps, progress=progress)
    before, move, size = common(run.second[:-1], F(run.second[:-1]), gamma)
    unchanged = before - size * move  # the neighbour's next iterate, had its sample not changed

    def summed(lengths: Array) -> Array:
        return np.insert(lengths.cumsum(axis=0), 0, 0, axis=0)

    distance = run.distance
    drift = summed(distance_between(run.second[1:], unchanged))
    return Expansion(
        distance, drift, summed(distance_between(run.first[1:], unchanged) - distance[:-1])
    )
