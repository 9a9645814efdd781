"""The race's judge on a class of losses: it scores a state by one real, short pair of points.

Let J_i be the rule's Jacobian in input i, u the direction of the pair, and p_i = J_i^T u. To first
order the pair's ratio is the sum of <p_i, H_i u>. On the worst Hessians that is
mu A - (L - mu) B, where neither A nor B depends on mu or L.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .._inputs import Array, Progress, normalised
from .._pieces import PIECE, spans
from .._precision import SAFETY
from ..geometry import finite_differences
from ._loss_class import LossClass, times
from ._pairs import Line
from ._race import Climbers, active_scales, largest, race, starts
from ._subject import Subject, comparable

_DIFFERENCE = 1 / 8  # of a pair's step, so that a finite difference crosses fewer kinks
_DIRECTIONS, _ROUNDS = 4, 4  # starts and rounds of the alternation between u and the Hessians
_BEYOND = 1.001  # times the root in L, so that the pair's ratio is below 0 and not at it


@dataclass(frozen=True)
class Slopes:
    """Scores a state by its pair's ratio, or by the least L at which that is negative.

    Attributes:
        least_L: If given, the score is an L between this and ``losses.L``, or infinity.
    """

    subject: Subject
    losses: LossClass
    least_L: float | None = None

    def winner(self, progress: Progress) -> Climbers:
        """Run the race."""
        subject, scales = self.subject, active_scales(self.subject)
        subject.note_scales(scales)
        entrants = self.score(starts(scales, subject.n, subject.d, subject.rng))
        return race(self, entrants, subject.rng, progress, self.least_L or -math.inf)

    def line(self, climber: Climbers, L: float) -> Line:
        """Return the first climber's losses and points, with the largest curvature ``L``."""
        state = climber.states[0]
        p, u, gain = (climber.notes[name][0] for name in ("p", "u", "gain"))
        g, omega = self.losses.gradients(state), self.losses.point(state)
        hessians = self.losses.worst_hessians(p, u, state, L)
        points = np.array([omega + self.subject.step * largest(g) / L * u, omega])
        return Line(hessians, g - hessians @ omega, points, float(gain))

    def screen(self, broods: Array, parents: Climbers) -> Array:
        """Spend two calls on each. To first order, a parent's worst move is its child's too."""
        base = self.subject.rule.attempt(self.losses.gradients(broods))
        return self._ratios(broods, base, *(parents.notes[k] for k in ("p", "u", "L")))

    def score(self, states: Array, parents: Climbers | None = None) -> Climbers:
        """Spend n d + 2 calls on each, to find its worst move and to try it."""
        n, d = self.subject.n, self.subject.d
        directions = normalised(self.subject.rng.normal(size=(len(states), _DIRECTIONS, d)))
        if parents:
            directions[:, 0] = parents.notes["u"]
        chunks = spans(len(states), (n * d) ** 2, PIECE)
        return Climbers.joined([self._score(states[k], directions[k]) for k in chunks])

    def _score(self, states: Array, u: Array) -> Climbers:
        g, mu = self.losses.gradients(states), self.losses.mu
        base, step = self.subject.rule.attempt(g), _DIFFERENCE * self.subject.step * largest(g)
        transposed = self._jacobians(g, base, step).mT[:, None]  # one for all directions
        error = (self.subject.rounding.bound(largest(g), base, base) / (4 * step))[:, None]

        total, L = transposed.sum(axis=2), np.full(u.shape[:-1], self.losses.L)
        for turn in range(_ROUNDS + 1):  # the worst Hessians for u, and the worst u for those
            p = times(transposed, u[..., None, :])
            steep = (self.losses.steep_parts(p, u, states[:, None]) @ transposed).sum(axis=2)
            A, B = np.vecdot(u, times(total, u)), -np.vecdot(u, times(steep, u))
            if self.least_L:
                L = self._failing_L(A, B, error)
            if turn < _ROUNDS:
                u = _lowest_direction(mu * total + (L - mu)[..., None, None] * steep, u)

        merit = L if self.least_L else mu * A - (L - mu) * B
        best = np.arange(len(states)), comparable(merit).argmin(axis=1)
        p, u, L = p[best], u[best], L[best]
        ratios = self._ratios(states, base, p, u, L)
        scores = np.where(ratios < 0, L, np.inf) if self.least_L else ratios
        gain = abs(transposed).sum(axis=(1, 2, 3)).max(axis=-1)
        return Climbers(states, scores, {"p": p, "u": u, "L": L, "gain": gain})

    def _jacobians(self, g: Array, base: Array, step: Array) -> Array:
        """Return the Jacobian in each input, or in all at once if they can only move together."""
        count, n, d = g.shape
        rows = self.losses.hessian_count(n)

        def moved(moves: Array) -> Array:
            return self.subject.rule.attempt(g[:, None] + moves.reshape(count, -1, rows, d))

        origin = np.zeros((count, rows * d))
        slopes, _ = finite_differences(moved, origin, step, base=base)
        return (
            np.where(np.isfinite(slopes), slopes, 0).reshape(count, d, rows, d).swapaxes(1, 2)
        )

    def _failing_L(self, A: Array, B: Array, error: Array) -> Array:
        """Return an L just above the root of the ratio, allowing for the error in A and B."""
        assert self.least_L
        sure_B = B - error
        root = self.losses.mu * (A + B) / np.where(sure_B > 0, sure_B, np.nan)
        L = np.fmax(np.fmin(_BEYOND * root, self.losses.L), self.least_L)
        return np.where(A + error < 0, self.least_L, L)

    def _ratios(self, states: Array, base: Array, p: Array, u: Array, L: Array) -> Array:
        """Try each pair, and return the most that its ratio could be without rounding."""
        subject, g = self.subject, self.losses.gradients(states)
        length = subject.step * largest(g) / L
        velocities = times(self.losses.worst_hessians(p, u, states, L), u[..., None, :])
        outputs = subject.rule.attempt(g + length[..., None, None] * velocities)
        subject.probes += length.size
        error = subject.rounding.bound(largest(g), outputs, base)
        error += (
            SAFETY * subject.rounding.relative * largest(states) * abs(p).sum(axis=(-2, -1))
        )
        return np.fmin((np.vecdot(u, outputs - base) + error) / length, np.inf)  # NaN loses


def _lowest_direction(matrices: Array, near: Array) -> Array:
    """Return the unit vectors that minimise <u, M u>, on the same side as ``near``."""
    u = np.linalg.eigh(matrices + matrices.mT)[1][..., 0]
    return u * np.copysign(1, np.vecdot(u, near))[..., None]
