"""Does it matter on this data? Train with a rule and with the mean, and compare."""

import numpy as np
from numpy.linalg import norm

from .. import rules
from .._calling import SINGLE
from .._forms import Recipe
from .._inputs import Array, Progress, Rule, integer, positive, progress_bar
from ..losses import Losses, common_size
from ._curvature import default_step
from ._data import Data
from ._operator import RuleOnData
from ._predictions import Predictions, predictions
from ._result import Diagnosis, Violation
from ._runs import equilibria, run
from ._violation import largest, search

__all__ = ["Diagnosis", "Predictions", "Violation", "diagnose"]

_MAX_STEP = 1e6  # times 1 / L: a longer step could overflow before a run is seen to diverge
# Minimisers this far apart, over the length scale, differ but lie below the search's reach.
_CROWDED = 1e-14, 1e-5


def diagnose(
    rule: Rule,
    losses: Losses,
    *,
    starts: int = 12,
    swaps: int = 12,
    steps: int = 20_000,
    gamma: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Diagnosis:
    """Measure what ``rule`` does to full-batch training on your own convex losses.

    It runs update (1) of paper A from many starts, and from the origin with one sample replaced.
    A run has converged once plain steps have stopped at an isolated zero of the operator, or have
    come within 0.1% of an attracting one, with the operator all but linear on the rest of the way.
    Newton's method supplies the last digits. Only ``rules.mean`` on quadratics, whose operator is
    known to be linear, is finished from further off, and not when it is the baseline for a rule
    whose run from the origin does not settle.

    At steps 0, 1, 2, 4, ... and at the end, the least eigenvector of the Jacobian's symmetric
    part proposes a pair of points. The pair counts only if evaluating the rule on it gives a gap
    that is negative beyond float32 rounding, and beyond the rule's own, which is measured as in
    :func:`~nonaffine.audit`.

    A ``Formula`` is trusted to be convex and as smooth as it says. Both are checked on a few
    random pairs, and on any pair that is reported. Without ``value``, no loss is reported.

    A search proves nothing about what it misses. The mean, as the baseline, and the reported
    loss give each client the same weight, however many samples it holds.

    Args:
        rule: A plain rule: a callable from ``(n, d)`` to ``(d,)`` with no memory and no noise.
        losses: ``LeastSquares``, ``Logistic``, ``Quadratics`` or a ``Formula`` with its
            ``smoothness``, alone or split into ``Clients``. Standardise the features, or runs
            will be slow.
        starts: How many: the origin, then Gaussian points around the mean's end.
        swaps: How many trials in which a random sample is replaced by a copy of another.
        steps: The most steps for a run.
        gamma: The step size; ``1 / losses.smoothness`` unless given. On more than 100 ungrouped
            samples of a linear model, their average smoothness stands in for the largest.
        seed: Fixes the starts and the swaps.
        progress: A wrapper for each long loop, as in ``progress=tqdm``: the mean's steps, the
            rule's steps, and the search. It is left early once every run has ended.

    Raises:
        ValueError: If the rule raises, is random or stateful, has the wrong sign, or returns NaN
            or the wrong shape; if the losses are not convex; if d is over 200; or if samples × d,
            clients × d² or (starts + swaps) × max(d, clients) is over 10 million.

    Example:
        >>> from nonaffine import losses, rules
        >>> result = diagnose(rules.median, losses.LeastSquares([[1], [1], [1]], [0, 1, 8]))
        >>> result.violation, result.equilibria.round(6), round(result.bias, 6)
        (None, array([[1.]]), 2.0)
    """
    _, d = common_size(losses)
    rule = Recipe(rule).plain("dynamics.descend and dynamics.coupled run such a rule")
    starts, swaps = integer("starts", starts, least=1), integer("swaps", swaps)
    steps, rng = integer("steps", steps, least=1), np.random.default_rng(integer("seed", seed))
    progress, data = progress_bar(progress), Data(losses, starts, swaps, rng)
    gamma = float(default_step(losses) if gamma is None else positive("gamma", gamma))
    if gamma * data.L > _MAX_STEP:
        raise ValueError(f"gamma must be at most 1e6 / L, with L = {data.L:.3g}; got {gamma}")
    mean, F = RuleOnData(rules.mean, data, gamma), RuleOnData(rule, data, gamma)

    # The mean runs from the origin, once on each version of the data.
    versions = np.arange(len(data.swaps))
    origins = np.zeros((len(versions), d))
    mean_ends, mean_outcomes, _ = run(mean, origins, versions, steps, progress)

    # So does the rule, and on the original data also from points around the mean's end.
    centre = origins[0] if mean_outcomes[0] == "diverged" else mean_ends[0]
    points = centre + data.length_scale(centre) * rng.normal(size=(starts, d))
    points[0] = 0
    every_version = np.r_[np.zeros(starts, dtype=int), versions[1:]]
    ends, outcomes, path = run(F, np.r_[points, origins[1:]], every_version, steps, progress)
    if {"diverged", "unsettled"} & set(outcomes) and F.points_uphill():
        raise ValueError(
            "the rule has the wrong sign: when all gradients move one way, its output moves the "
            "opposite way, so runs go uphill at any gamma. Return the gradient to subtract, not "
            "the update to add"
        )
    if outcomes[0] == "unsettled" and mean.is_linear and not F.is_linear:
        mean.is_linear = False  # or the mean's head start would pass for the rule's bias
        mean_ends, mean_outcomes, _ = run(mean, origins, versions, steps, progress)

    zeros, outcomes[:starts] = equilibria(F, ends[:starts], outcomes[:starts])
    bounded = np.flatnonzero(outcomes[:starts] != "diverged")
    found = search(F, [x[bounded] if t else points for t, x in path.items()], progress)
    F.require_repeatable()
    *loss, mean_loss = _average_losses(data, [*ends[:starts], mean_ends[0]])
    behind_shifts = [outcomes[0], *outcomes[starts:], *mean_outcomes]
    return Diagnosis(
        violation=largest(found),
        times=np.array(list(path)),
        sizes=np.array([v.size if v else 0.0 for v in found]),
        starts=points,
        ends=ends[:starts],
        outcomes=tuple(outcomes[:starts]),
        equilibria=zeros,
        loss=np.array(loss),
        mean_end=mean_ends[0],
        mean_outcome=mean_outcomes[0],
        mean_loss=mean_loss,
        swaps=data.swaps[1:],
        shifts=norm(ends[starts:] - ends[0], axis=1),
        mean_shifts=norm(mean_ends[1:] - mean_ends[0], axis=1),
        unfinished=sum(end in ("unsettled", "diverged") for end in behind_shifts),
        gamma=gamma,
        steps=steps,
        notes=_notes(F, outcomes, centre, mean_outcomes[0]),
        predictions=predictions(losses, ends[:starts], mean_ends[0]),
    )


def _average_losses(data: Data, points: list[Array]) -> list[float]:
    if data.formula and data.formula.value is None:
        return [np.nan] * len(points)
    return [float(data.losses.values(x).mean()) for x in points]


def _notes(
    F: RuleOnData, outcomes: Array, mean_end: Array, mean_outcome: str
) -> tuple[str, ...]:
    data, notes = F.data, []
    if data.left_out:
        notes.append(
            f"{data.left_out:,} of the {data.samples.n:,} samples belong to no client, and are"
            " left out; pandas' groupby drops the rows whose key is blank"
        )
    if data.formula:
        notes.append(f"convexity and smoothness={data.L:.3g} are taken on trust")
    if F.eps > SINGLE and "flat" in outcomes:
        notes.append(
            "the rule has less precision than float32 (float16, say, or signs), which alone"
            " makes it flat around a zero"
        )
    spread = norm(data.losses.gradients(mean_end), axis=1).mean() / data.L
    is_crowded = _CROWDED[0] < spread / data.length_scale(mean_end) < _CROWDED[1]
    if is_crowded and mean_outcome == "converged":
        notes.append(
            "the losses' minimisers are so close, for their distance from the origin, that"
            " violations and equilibria among them may be missed; centre the data"
        )
    return tuple(notes)
