"""Run gradient descent from many points at once, and tell how each run ends."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from numpy.linalg import norm

from .._calling import SINGLE
from .._descent import iterates
from .._inputs import Array, Progress
from ._operator import RuleOnData

# Distances, in units of the length scale.
_NEAR = 1e-3  # plain steps must come this close to a zero before Newton's method may finish
_STOPPED = 1e-5  # or this close to a flat set, which has no contraction to vouch for the rest
_SLOW = 3e-2  # a run that came further since the last look is seldom done, and not examined
_FAR = 1e8  # a run this far out has diverged, long before it overflows

_FIRST_LOOK, _LOOK_EVERY = 64, 512  # in steps; a look costs Jacobians, so it must be rare
_NEWTON_STEPS = 6  # quadratic convergence takes _NEAR to the last digit in three
_DOUBLINGS = 30  # the linearised run is followed for 2**30 steps
_NONLINEAR_SHARE = 1 / 4  # of a step's contraction: what the nonlinear part may undo
_SAME_ZERO = 4  # two ends of one zero are within this many of their errors, and of steps
_BETWEEN = 0.618  # not 1/2, where a symmetric problem has a zero of its own


def run(
    F: RuleOnData, starts: Array, versions: Array, steps: int, progress: Progress
) -> tuple[Array, Array, dict[int, Array]]:
    """Return each run's end and outcome, and the iterates at steps 0, 1, 2, 4, ..."""
    ends, outcomes = starts.copy(), np.full(len(starts), "unsettled", dtype=object)
    live, path = np.arange(len(starts)), {0: starts}
    far = _FAR * F.data.length_scale(starts).max()

    def descent(theta: Array, versions: Array) -> Iterator[Array]:
        return iterates(lambda x: F(x, versions), theta, repeat(F.gamma))

    later = descent(starts, versions)
    for t in progress(range(1, steps + 1)):
        theta = next(later)
        is_recorded = t.bit_count() == 1 or t == steps
        if not (is_recorded or t % _LOOK_EVERY == 0 or abs(theta).max() > far):
            continue
        is_slow = norm(theta - ends[live], axis=1) < _SLOW * F.data.length_scale(theta)
        ends[live] = theta
        for k, point, slow in zip(live, theta, is_slow, strict=True):
            if abs(point).max() > far:
                outcomes[k] = "diverged"
            elif t == steps or (t >= _FIRST_LOOK and (slow or F.is_linear)):
                ends[k], outcomes[k] = _settle(F, point, versions[k])
        live = np.flatnonzero(outcomes == "unsettled")
        later = descent(ends[live], versions[live])
        if is_recorded or not live.size:
            path[t] = ends.copy()
        if not live.size:
            break
    return ends, outcomes, path


def _settle(F: RuleOnData, theta: Array, version: int) -> tuple[Array, str]:
    """Find the zero that a run has all but reached; otherwise leave the run where it is."""
    point, value, scale = theta, F(theta, version), F.data.length_scale(theta)
    reach = np.inf if F.is_linear else _NEAR * scale
    if F.gamma * norm(value) > 2 * reach:  # a step this long would overshoot any zero in reach
        return theta, "unsettled"
    error, h = F.error(theta, F.zero_eps), F.difference_step * scale
    is_stuck = np.array_equal(theta - F.gamma * value, theta)
    for _ in range(_NEWTON_STEPS):
        J = F.jacobian(point, h, version)
        u, slopes, v = np.linalg.svd(J)
        real = slopes > error / h  # the slopes that rounding cannot explain
        if norm(value) <= error:
            is_isolated = real.all() and F.eps <= SINGLE  # a coarser rule is flat everywhere
            if is_isolated and (
                is_stuck or _contracts_to_zero(F, version, J, theta, point, error)
            ):
                return point, "converged"
            if not is_isolated and norm(point - theta) <= _STOPPED * scale:
                return point, "flat"
            break
        point = point - (value @ u[:, real] / slopes[real]) @ v[real]
        if not real.any() or norm(point - theta) > reach:
            break
        value = F(point, version)
    return theta, "unsettled"


def _contracts_to_zero(
    F: RuleOnData, version: int, J: Array, theta: Array, zero: Array, error: float
) -> bool:
    """Tell whether ``zero`` attracts, and F is all but linear on the way from ``theta``."""
    leap = np.eye(len(J)) - F.gamma * J
    contraction = 1 - abs(np.linalg.eigvals(leap)).max()
    if contraction <= 0 or np.array_equal(theta, zero):
        return bool(contraction > 0)
    offsets = [theta - zero]
    for _ in range(_DOUBLINGS):
        offsets.append(leap @ offsets[-1])
        leap = leap @ leap
    x = np.array(offsets)
    nonlinear = norm(F(zero + x, version) - x @ J.T, axis=1)
    allowed = _NONLINEAR_SHARE * contraction / F.gamma * norm(x, axis=1) + 2 * error
    return bool(np.all(nonlinear <= allowed))


def equilibria(F: RuleOnData, ends: Array, outcomes: Array) -> tuple[Array, Array]:
    """Return the distinct ends of the converged runs, and the outcomes, corrected.

    Two ends with a zero between them are one equilibrium if close, and else on a flat set.
    """

    def has_zero_between(i: int, j: int) -> bool:
        point = _BETWEEN * ends[i] + (1 - _BETWEEN) * ends[j]
        return bool(norm(F(point)) <= _SAME_ZERO * F.error(point, F.zero_eps))

    runs_at: dict[int, list[int]] = {}  # by the first run that ended there
    for k in np.flatnonzero(outcomes == "converged").tolist():
        radius = _SAME_ZERO * F.difference_step * F.data.length_scale(ends[k])
        close = (j for j in runs_at if norm(ends[j] - ends[k]) < radius)
        first = next((j for j in close if has_zero_between(j, k)), k)
        runs_at.setdefault(first, []).append(k)
    zeros, outcomes = [*runs_at, *np.flatnonzero(outcomes == "flat")], outcomes.copy()
    for k, runs in runs_at.items():
        if any(has_zero_between(k, j) for j in zeros if j != k):
            outcomes[runs] = "flat"
    return ends[[k for k in runs_at if outcomes[k] == "converged"]], outcomes
