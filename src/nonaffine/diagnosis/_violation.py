"""Let the Jacobian propose violating pairs, and confirm them on the rule itself."""

from collections.abc import Iterable

import numpy as np
from numpy.linalg import norm

from .._inputs import Array, Progress
from ._curvature import concavity
from ._operator import RuleOnData
from ._result import Violation

# In units of the length scale.
_LONG_STEP = 0.03  # a difference this long sees a rule that jumps
_PAIR_LENGTHS = np.geomspace(2e-4, 0.2, 4)  # short pairs avoid kinks, long ones beat rounding

_SIZE_DIGITS = 7  # sizes that agree this far are tied, so that every CPU picks the same pair


def search(F: RuleOnData, stages: list[Array], progress: Progress) -> list[Violation | None]:
    """Return the largest confirmed violation around the points of each stage of the runs."""
    found: list[list[Violation | None]] = [[] for _ in stages]
    for k, point in progress([(k, point) for k, stage in enumerate(stages) for point in stage]):
        if len(moves := _propose(F, point)):
            found[k].append(_confirm(F, point, moves))
    return [largest(each) for each in found]


def largest(found: Iterable[Violation | None]) -> Violation | None:
    return max(filter(None, found), key=lambda v: round(v.size, _SIZE_DIGITS), default=None)


def _propose(F: RuleOnData, point: Array) -> Array:
    """Return moves along the direction in which the operator falls most, if it falls."""
    scale, moves = F.data.length_scale(point), []
    for step in (F.difference_step, _LONG_STEP):
        J = F.jacobian(point, step * scale)
        slopes, directions = np.linalg.eigh(J + J.T)
        if slopes[0] < 0:
            direction = directions[:, 0]
            direction *= np.sign(direction[abs(direction).argmax()])  # alike on every CPU
            moves += [x * scale * direction for x in (*_PAIR_LENGTHS, *-_PAIR_LENGTHS)]
    return np.array(moves)


def _confirm(F: RuleOnData, omega: Array, moves: Array) -> Violation | None:
    """Return the worst move whose gap is beyond the rounding in the rule and in the losses."""
    thetas = omega + moves
    moves = thetas - omega  # as rounded
    gaps, lengths = np.vecdot(moves, F(thetas) - F(omega)), norm(moves, axis=1)
    sizes = -gaps / lengths**2 / F.data.L
    for k in np.argsort(-sizes.round(_SIZE_DIGITS), kind="stable"):
        if gaps[k] >= 0:
            break
        error = F.error(thetas[k], F.violation_eps) + F.error(omega, F.violation_eps)
        error += concavity(F.data.losses, thetas[k], omega) * lengths[k]
        if gaps[k] < -error * lengths[k]:
            doubtful = bool(-gaps[k] < F.ambiguous_error * abs(moves[k]).sum())
            return Violation(thetas[k], omega, float(gaps[k]), float(sizes[k]), doubtful)
    return None
