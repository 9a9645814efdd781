"""Estimate a rule's modulus on a class of losses: the least ratio of any pair of points."""

from __future__ import annotations

import math

import numpy as np

from .._inputs import Progress
from ._jumps import AGAINST, close_in, find_jump
from ._loss_class import LossClass
from ._pairs import Line, Pair, best_of, measured, stretches, witness_of
from ._result import Findings, violation
from ._shortening import shortened, with_short_points
from ._slopes import Slopes
from ._subject import Subject
from ._walk import find_turns
from ._witnesses import largest

_PRICE_OF_BREVITY = 0.005  # of L - mu: what a short witness may lose of the best ratio
_STEEP = 2e6  # times L: the ratio of a witness across a jump is at least this far below 0
_WORTH_A_REMARK = 1e-6  # an uncertainty in the modulus, relative to L


def audit_class(subject: Subject, losses: LossClass, progress: Progress) -> Findings:
    """Find the modulus, and a short witness if it is negative."""
    if jump := find_jump(subject, losses):
        return _across(subject, losses, jump)
    slopes = Slopes(subject, losses)
    best = best_of(stretches(subject, slopes.line(slopes.winner(progress), losses.L)))
    if best.score >= 0 and losses.mu == 0 and losses.family == "all":
        best = _with_one_curved_loss(subject, losses.L) or best

    found: Findings = {"jumps": False, "failure": subject.rule.failure or None}
    if best.score >= 0:
        if best.error > _WORTH_A_REMARK * losses.L:
            found["remarks"] = (f"Its rounding error is below {best.error:.1g}.",)
        return {**found, "modulus": best.ratio if best.ratio > best.error else 0.0}
    if jump := close_in(subject, losses, best, AGAINST):  # the race came upon one
        return _across(subject, losses, jump)

    # A rule with tiny outputs has a tiny modulus, so the price shrinks with its gain.
    price = _PRICE_OF_BREVITY * (losses.L - losses.mu) * min(best.gain or 1, 1)
    goal = min(best.score + price, best.ratio / 2)
    witness, outputs = witness_of(subject, shortened(subject, losses, best, goal))
    step = witness.theta - witness.omega
    found["modulus"] = float(witness.gap / (step @ step))
    return found | violation(witness, outputs, subject.rounding)


def _across(subject: Subject, losses: LossClass, jump: Pair) -> Findings:
    """Report a jump, with short losses and two points close enough to show that it is one."""
    short = shortened(subject, losses, jump, 0)
    jump = close_in(subject, losses, short, AGAINST) or jump
    steep = with_short_points(subject, jump, max(-_STEEP * losses.L, jump.ratio / 2))
    found = violation(*witness_of(subject, steep), subject.rounding)
    return {
        **found,
        "modulus": -math.inf,
        "jumps": True,
        "failure": subject.rule.failure or None,
    }


def _with_one_curved_loss(subject: Subject, L: float) -> Pair | None:
    """Return the plain audit's witness. Its losses are convex, and its search goes wider."""
    if not (w := largest(subject, find_turns(subject, iter).turns)):
        return None
    points = np.array([w.theta, w.omega]) / L
    return measured(subject, Line(L * w.losses.hessians, w.losses.linear, points, 0))
