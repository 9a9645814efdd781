"""Judge a random rule by its expected output, with a bounded chance of a false accusation.

A contest picks one pair of points. Only then are the draws taken that decide, so the search
cannot bias them. See docs/auditing.md for the bound.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from .._forms import Recipe
from .._inputs import Array, Progress
from .._precision import Rounding
from ..losses import Quadratics
from ..witness import Witness, one_curved_loss
from ._affine import affine_form
from ._draws import LEVEL, Draws
from ._loss_class import LossClass
from ._options import Options
from ._result import Findings, violation
from ._shortening import rounded, rounded_hessians
from ._walk import lopsided_inputs, probe_inputs
from ._witnesses import convex_loss

_MOVES, _MOVES_PER_TARGET = 544, 4  # this many moves visit all 136 of the walk's inputs
_SHARES, _LEAST_DRAWS = (256, 64, 16, 4, 1), 4  # each round of the contest takes draws / share
_LEAN = 1 / 8  # theta is almost at right angles to the step, so noise along it hardly counts
_CAP = 2  # times the longest jump expected; a quantiser's rare ones are as long as the rest
_PER_DECADE = 0.98  # other things equal, the contest prefers numbers near 1
_SHORT_DIGITS = 2, 3, 4, 6  # that a witness is rounded to, in turn
_KEPT_SCORE = 0.9  # a short witness must keep this much of the score
_BETS = 0.9 / 2.0 ** np.arange(8)  # the values of lambda that the bound tries
_TEST_SCALES = 1e-3, 1.0, 1e3  # of the inputs on which the affine form is tested


class _Trial(NamedTuple):
    """A move of input ``i``, from ``ends[1]`` to ``ends[0]``, and what some draws say of it."""

    score: float
    i: int
    ends: Array
    direction: Array
    gap: float  # along the direction, as are the next two
    cap: float  # a gap above this would be a surprise
    error: float  # a bound on rounding


def audit_random(recipe: Recipe, options: Options, progress: Progress) -> Findings:
    """Find a witness against a rule's expected output, or else its affine form."""
    assert options.draws
    n, d, count, rng = options.n, options.d, options.draws, np.random.default_rng(options.seed)
    source = Draws(recipe, n, d, rng)
    scales, moves = zip(*_moves(n, d, rng), strict=True)
    best, failure = _contest(source, list(moves), count, progress)
    source.require_no_memory()

    found: Findings = {"probes": len(moves), "scales": tuple(sorted(set(scales)))}
    if best.score and (accused := _confirm(source, best, count, LEVEL / (options.steps or 1))):
        return {**found, **accused, "failure": failure}
    if failure:
        raise ValueError(failure)

    keys, g = source.keys(count), source.ordinary_input
    tests = [scale * x for scale in _TEST_SCALES for x in (g, np.tile(g[0], (n, 1)))]

    def sample(g: Array) -> Array:
        if np.isnan(outputs := source.outputs(g, keys)).any():
            raise ValueError(source.rule.failure)
        return outputs

    weights, offset = affine_form(sample, source.rounding, n, d, tests)
    remarks = [source.remark]
    if source.has_varied:
        remarks.append("Noise can hide a bias, and more draws may find a smaller one.")
    return {**found, "weights": weights, "offset": offset, "remarks": tuple(remarks)}


def _moves(
    n: int, d: int, rng: np.random.Generator
) -> Iterator[tuple[float, tuple[int, Array]]]:
    """Yield a sample of the moves along the plain audit's walk, each with its scale."""
    g, targets = rng.normal(size=(n, d)), _MOVES // min(n, _MOVES_PER_TARGET)
    for scale, target in chain(
        islice(probe_inputs(n, d, rng), targets), lopsided_inputs(n, d, rng)
    ):
        chosen = rng.permutation(n)[:_MOVES_PER_TARGET]
        for i in rng.permutation(n):
            if i in chosen and (g[i] != target[i]).any():
                ends = np.array([g, g])
                ends[0, i] = target[i]
                yield scale, (int(i), ends)
            g[i] = target[i]


def _contest(
    source: Draws, moves: list[tuple[int, Array]], count: int, progress: Progress
) -> tuple[_Trial, str | None]:
    """Return the most promising move, and how the rule failed on some, if it did."""
    failure = None
    for share in progress(_SHARES):
        trials = []
        for i, ends in moves:
            outputs = source.paired(ends, max(count // share, _LEAST_DRAWS))
            if np.isnan(outputs).any() and not source.rounding.may_overflow(abs(ends).max()):
                failure = failure or source.rule.failure
            direction = _direction(
                ends[0, i] - ends[1, i], (outputs[0] - outputs[1]).mean(axis=0)
            )
            trials.append(_trial(i, ends, direction, outputs, source.rounding, count))
        trials.sort(key=lambda trial: -trial.score)
        moves = [(trial.i, trial.ends) for trial in trials[: math.ceil(len(trials) / 4)]]
    return trials[0], failure


def _direction(step: Array, change: Array) -> Array:
    """Return a direction that leans towards the step, and away from the output's change."""
    along = step / norm(step)
    aside = change - max(change @ along, 0) * along
    return _LEAN * norm(aside) / norm(change) * along - aside / norm(aside)


def _trial(
    i: int, ends: Array, direction: Array, outputs: Array, rounding: Rounding, draws: int
) -> _Trial:
    """Score a move by its negative gap, against the uncertainty that ``draws`` would leave."""
    step, changes = ends[0, i] - ends[1, i], outputs[0] - outputs[1]
    gaps, largest = changes @ direction, abs(ends).max()
    deviations = outputs - outputs.mean(axis=1, keepdims=True)
    longest_seen = norm(np.vstack([changes, *deviations]), axis=1).max()
    # A quantiser answers a short step by rare jumps, as long as its answer to a whole input.
    whole_input = norm(changes.mean(axis=0)) / norm(step) * norm(ends, axis=-1).max()
    cap = _CAP * norm(direction) * max(longest_seen, whole_input)
    error = rounding.bound(largest, *outputs).mean() * abs(direction).sum()
    score = -(gaps.mean() + error) / (gaps.std() + 3 * cap / draws**0.5)
    score *= _PER_DECADE ** abs(np.log10(largest))
    is_promising = score > 0 and step @ direction > 0  # with no turn, the direction is rounding
    return _Trial(score if is_promising else 0, i, ends, direction, gaps.mean(), cap, error)


def _shortest(source: Draws, best: _Trial, count: int) -> tuple[Quadratics, _Trial]:
    """Return the winner's losses in as few digits as keep its promise, and their trial.

    The trial's direction is theta, and omega is 0.
    """
    after, before = best.ends
    hessian, theta = convex_loss(after[best.i] - before[best.i], best.direction)
    for digits in _SHORT_DIGITS:
        (short,) = rounded_hessians(LossClass(0, 1, "all"), hessian[None], digits)
        if np.isfinite(short).all():
            losses = one_curved_loss(rounded(before, digits), best.i, short)
            point = rounded(theta, digits)
            ends = losses.gradients([point, np.zeros_like(point)])
            trial = _trial(
                best.i, ends, point, source.paired(ends, count), source.rounding, count
            )
            if trial.score >= _KEPT_SCORE * best.score:
                return losses, trial
    stretch = norm(theta) / norm(best.direction)
    gap, cap, error = stretch * best.gap, stretch * best.cap, stretch * best.error
    trial = _Trial(best.score, best.i, best.ends, theta, gap, cap, error)
    return one_curved_loss(before + 0.0, best.i, hessian + 0.0), trial


def _confirm(source: Draws, best: _Trial, count: int, level: float) -> Findings | None:
    """Build the winner's losses, and accuse the rule if fresh draws bound its gap below 0."""
    losses, trial = _shortest(source, best, count)
    theta, omega = trial.direction, np.zeros(losses.d)
    outputs = source.paired(losses.gradients([theta, omega]), count)
    gaps = (outputs[0] - outputs[1]) @ theta
    bound = float(upper_limit(gaps, trial.gap, trial.cap, level) + trial.error)
    if not bound < 0:
        return None
    remark = (
        f"The expected gap is at most {bound:.4g}. The chance of a false accusation is at most "
        f"{LEVEL:g}, if the draws are independent and the rule is not rescued by rare gaps "
        f"above {trial.cap:.3g}, of which none was seen."
    )
    witness = Witness(losses, theta, omega, float(gaps.mean()))
    found = violation(witness, outputs.mean(axis=1), source.rounding)
    return {**found, "bound": bound, "remarks": (remark, source.remark)}


def upper_limit(gaps: Array, guess: float, cap: float, level: float) -> float:
    """Bound the expectation of ``min(gap, cap)``, wrongly with probability at most ``level``.

    This is an empirical Bernstein bound. The ``guess`` at the mean and the ``cap`` must be
    chosen before the gaps are drawn.
    """
    if not gaps.max() <= cap:
        return math.inf
    room = cap - guess
    spread = (-np.log1p(-_BETS) - _BETS) * (((gaps - guess) / room) ** 2).sum()
    margins = room * (spread + math.log(len(_BETS) / level)) / (_BETS * len(gaps))
    return gaps.mean() + margins.min()
