"""Definition 5 of paper A from below: the most that one input's move was seen to move a rule."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.linalg import norm

from .._forms import Recipe
from .._inputs import Array, Progress, Rule, integer, positive, progress_bar
from .._precision import SAFETY
from ._account import DIGITS, paragraph, rows, text
from ._options import race_sizes
from ._race import ENTRANTS, Climbers, active_scales, race, starts
from ._subject import PLAIN_ONLY, Subject, examine, fastest_cell
from ._walk import Move

_MIN_C, _MAX_C = 1e-100, 1e100  # beyond these, squared lengths leave float64's range
_MIN_RHO = 1e-9  # times C; a shorter move keeps too few digits of float64
_MOST_ROUNDING = 0.01  # as a share of the value


@dataclass(frozen=True, eq=False, repr=False)
class SensitivityEstimate:
    """The result of :func:`~nonaffine.sensitivity`. Print it for an account.

    Attributes:
        value: The longest move of the output that was found. The true S may be larger, so this
            gives Stab ≥ γ T × value, and must not go into Theorem 6's upper bound.
        witness: The move that attains it, with ``inputs``, ``i`` and ``moved``.
        outputs: The rule's outputs before and after that move.
        n: The argument, as are ``d``, ``C``, ``rho`` and ``seed``.
    """

    value: float
    witness: Move
    outputs: Array
    n: int
    d: int
    C: float
    rho: float
    seed: int

    def __repr__(self) -> str:
        found = f"n={self.n}, d={self.d}: S >= {self.value:.4g}"
        return f"<SensitivityEstimate {found}; print it for the account>"

    def __str__(self) -> str:
        move, (before, after) = self.witness, self.outputs
        claim = (
            f"For n={self.n}, d={self.d}, C={self.C:g} and rho={self.rho:g}, the sensitivity S of "
            f"Definition 5 is at least {self.value:.4g}. It may be larger: this is a search."
        )
        consequence = (
            "Linear losses with these gradients give two neighbouring data sets on which T steps "
            f"of size gamma end {self.value:.4g} gamma T apart. So Stab >= {self.value:.4g} "
            "gamma T. Theorem 6's upper bound needs S from above, which no search gives."
        )
        return "\n".join(
            [
                paragraph(claim),
                *rows("g", move.inputs, DIGITS),
                f"  Moving g[{move.i}] to {text(move.moved)} moves the output",
                f"  from {text(before)} to {text(after)}.",
                paragraph(consequence),
            ]
        )


def sensitivity(
    rule: Rule,
    n: int,
    d: int,
    *,
    C: float,
    rho: float,
    seed: int = 0,
    progress: Progress | None = None,
) -> SensitivityEstimate:
    r"""Search for the most that the output moves when one input moves by at most ``rho``.

    This estimates :math:`S_{n,C}(F, \rho)`, from Definition 5 of paper A, from below. Linear
    losses with the gradients found show that :math:`\text{Stab} \ge \gamma T` times the value,
    as in the proof of Theorem 6.

    Args:
        rule: Any callable from shape ``(n, d)`` to shape ``(d,)``, with no memory and no noise.
        n: The number of inputs, with ``n * d`` at most 1000.
        d: Their dimension.
        C: The bound on every input's length, before and after the move.
        rho: The longest move of one input, at least ``1e-9 * C``.
        seed: Fixes the search. Another seed may find a larger value.
        progress: A wrapper for the longest loop, such as ``tqdm``.

    Raises:
        ValueError: If the rule has a memory or noise. If it raises, or returns NaN or the wrong
            shape, on inputs no longer than ``C``. If its rounding could explain the value.

    Example:
        >>> from nonaffine import rules
        >>> round(sensitivity(rules.median, n=3, d=2, C=1, rho=0.1).value, 3)
        0.1
    """
    (n, d), seed = race_sizes(n, d), integer("seed", seed)
    C, rho = float(positive("C", C)), float(positive("rho", rho))
    if not _MIN_C <= C <= _MAX_C:
        raise ValueError(f"C must lie between {_MIN_C:g} and {_MAX_C:g}, got {C}")
    if rho < _MIN_RHO * C:
        raise ValueError(
            f"rho must be at least {_MIN_RHO:g} * C, or rounding hides the move; got rho={rho} "
            f"and C={C}"
        )
    rule, progress = Recipe(rule).plain(PLAIN_ONLY), progress_bar(progress)
    with examine(rule, n, d, seed, PLAIN_ONLY) as subject:
        move = _Moves(subject, C, min(rho, 2 * C)).winner(progress)
        if subject.rule.failure:
            raise ValueError(subject.rule.failure)
        outputs = subject.rule(np.array([move.inputs, move.after]))
    value = float(np.hypot.reduce(outputs[1] - outputs[0], initial=0))
    error = subject.rounding.bound(abs(move.inputs).max(), *outputs) / SAFETY
    if 0 < _MOST_ROUNDING * value < error:
        raise ValueError(
            f"undecided: the output moves by {value:.2g}, and rounding in "
            f"{subject.rounding.type_name} accounts for about {error:.1g}; use a larger rho, or "
            "run the rule in a wider type"
        )
    return SensitivityEstimate(value, move, outputs, n, d, C, rho, seed)


@dataclass(frozen=True)
class _Moves:
    """The race's judge. A state has one extra point, towards which input ``i`` goes.

    That way is cut into cells of length ``rho``, and the score is minus the output's move in the
    fastest. So a jump anywhere on the way counts, however small ``rho`` is.
    """

    subject: Subject
    C: float
    rho: float

    def winner(self, progress: Progress) -> Move:
        subject, rng = self.subject, self.subject.rng
        scales = np.r_[np.fmin(active_scales(subject), self.C), np.full(ENTRANTS, self.C)]
        subject.rule.failure = ""  # those rays left the ball, and S does not
        states = starts(scales, subject.n + 1, subject.d, rng)
        entrants = self._score(states, rng.integers(subject.n, size=len(states)))
        notes = race(self, entrants, rng, progress).notes
        return Move(notes["inputs"][0], int(notes["i"][0]), notes["moved"][0])

    def score(self, states: Array, parents: Climbers) -> Climbers:
        return self._score(states, parents.notes["i"])

    def screen(self, broods: Array, parents: Climbers) -> Array:
        movers = np.tile(parents.notes["i"], len(broods))
        return self._score(np.concatenate(broods), movers).scores.reshape(len(broods), -1)

    def _score(self, states: Array, i: Array) -> Climbers:
        points, each = _within(states[:, 1:] + states[:, :1], self.C), np.arange(len(states))
        way = points[:, -1] - points[each, i]
        cells = np.fmax(norm(way, axis=-1) / self.rho, 1)

        def inputs_at(position: Array, paths: Array) -> Array:
            g, share = points[paths, :-1], np.fmin(position / cells[paths], 1)
            g[np.arange(len(paths)), i[paths]] += share[:, None] * way[paths]
            return g

        ends, outputs = fastest_cell(
            lambda *at: self.subject.rule.attempt(inputs_at(*at)), cells
        )
        scores = np.fmin(-norm(outputs[1] - outputs[0], axis=-1), np.inf)  # NaN loses
        before, after = (inputs_at(end, each) for end in ends)
        states = np.concatenate([np.zeros_like(states[:, :1]), points], axis=1)
        return Climbers(states, scores, {"i": i, "inputs": before, "moved": after[each, i]})


def _within(points: Array, radius: float) -> Array:
    """Project points onto the ball."""
    return points * (radius / np.maximum(norm(points, axis=-1, keepdims=True), radius))
