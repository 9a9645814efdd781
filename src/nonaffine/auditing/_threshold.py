"""The least condition number found at which a rule is not monotone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .._forms import Recipe
from .._inputs import Array, Progress, Rule, integer, progress_bar
from ..witness import Witness
from ._account import CONSEQUENCE, DOUBT, class_witness_lines, paragraph
from ._jumps import find_jump
from ._loss_class import FAMILIES, LossClass
from ._options import class_sizes, family_name
from ._pairs import Pair, best_of, stretches, witness_of
from ._race import Climbers
from ._result import is_doubtful
from ._shortening import shortened
from ._slopes import Slopes
from ._subject import PLAIN_ONLY, Subject, examine

_LEAST, _MOST = 1.01, 1e6  # the condition numbers that are tried
_JUMP_LADDER = 1000, 10, 2, 1.1, _LEAST  # a rule with no jump leaves at the first
_ACCURACY = 1e-5  # relative, of the last bisection
_WITNESS_ROOM = 1.01  # at the threshold itself the gap is 0, and no short witness exists
_WITNESS_DIGITS = 4  # of its L


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdEstimate:
    """The result of :func:`~nonaffine.threshold`. Print it for an account.

    Attributes:
        value: The least L/μ at which the rule was seen to fail. The true threshold may be lower.
            It is 1 if the rule fails at 1.01, and infinity if nothing was found up to 1e6.
        witness: Losses with curvature between 1 and at most ``1.01 * value``, and two points
            with a negative gap; or None.
        jumps: Whether the output was seen to jump against a move, at some condition number.
        outputs: The rule's outputs at ``witness.theta`` and ``witness.omega``, or None.
        doubtful: Whether very coarse rounding in an affine rule could explain the witness.
        failure: How the rule failed on some probe, if it did and others gave a witness.
        n: The argument, as are ``d``, ``family`` and ``seed``.
    """

    value: float
    witness: Witness | None
    jumps: bool
    outputs: Array | None
    doubtful: bool
    failure: str | None
    n: int
    d: int
    family: str
    seed: int

    def __repr__(self) -> str:
        sizes = f"n={self.n}, d={self.d}"
        return f"<ThresholdEstimate {sizes}: {self._verdict}; print it for the account>"

    @property
    def _verdict(self) -> str:
        if not self.witness:
            return f"no violation found up to L/mu = {_MOST:g}"
        if self.value == 1:
            return f"fails from L/mu = {_LEAST}, the least that is tried"
        return f"fails from L/mu = {self.value:.4g}"

    def __str__(self) -> str:
        start = f"For n={self.n}, d={self.d}, on {FAMILIES[self.family]}"
        if not self.witness or self.outputs is None:
            return paragraph(f"{start}: {self._verdict}. This is a search, not a proof.")
        text = f"{start}, the rule {self._verdict}. It may fail sooner: this is a search."
        if self.jumps:
            text += " Its output jumps, or is too steep to tell from a jump."
        lines = [paragraph(text), *class_witness_lines(self.witness, self.outputs)]
        lines.append(paragraph(CONSEQUENCE))
        if self.doubtful:
            lines.append(paragraph(DOUBT))
        if self.failure:
            lines.append(f"Some probes were skipped: {self.failure}.")
        return "\n".join(lines)


def threshold(
    rule: Rule,
    n: int,
    d: int,
    *,
    family: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> ThresholdEstimate:
    """Search for the least condition number L/μ at which ``rule`` is not monotone.

    The losses are all μ-strongly convex and L-smooth. Real calls of the rule confirm a violation
    at the value found, and so at every larger one. The search may miss a smaller one, so the
    result is an upper estimate: it says where the rule fails, and never where it is safe.

    Args:
        rule: Any callable from shape ``(n, d)`` to shape ``(d,)``, with no memory and no noise,
            that computes in float32 or float64.
        n: The number of inputs, with ``n * d`` at most 1000.
        d: Their dimension, from 2 to 50.
        family: Search fewer losses, as in :func:`audit`.
        seed: Fixes the search. Another seed may find a lower value.
        progress: A wrapper for the longest loop, such as ``tqdm``.

    Raises:
        ValueError: If the rule has a memory or noise. If it raises, or returns NaN or the wrong
            shape, on an ordinary input, or on any when no witness is found.

    Example:
        >>> from nonaffine import rules
        >>> found = threshold(rules.median, n=3, d=2)
        >>> round(found.value, 2), found.witness.gap < 0
        (5.83, True)
    """
    (n, d), family, seed = class_sizes(n, d), family_name(family), integer("seed", seed)
    rule, progress = Recipe(rule).plain(PLAIN_ONLY), progress_bar(progress)
    with examine(rule, n, d, seed, PLAIN_ONLY, needs_slopes=True) as subject:
        value, pair = _least_jump(subject, family)
        jumps = pair is not None
        if value > _LEAST and (slope := _least_slope(subject, family, value, progress)):
            value, pair = slope
        witness, outputs = witness_of(subject, pair) if pair else (None, None)
    if subject.rule.failure and not witness:
        raise ValueError(subject.rule.failure)
    return ThresholdEstimate(
        value=1.0 if value <= _LEAST else value,
        witness=witness,
        jumps=jumps,
        outputs=outputs,
        doubtful=bool(witness and is_doubtful(witness, subject.rounding)),
        failure=subject.rule.failure or None,
        n=n,
        d=d,
        family=family,
        seed=seed,
    )


def _least_jump(subject: Subject, family: str) -> tuple[float, Pair | None]:
    """Return the lowest rung of the ladder with a jump against a move, and a short pair."""
    value, jump = math.inf, None
    for L in _JUMP_LADDER:
        if not (lower := find_jump(subject, LossClass(1, L, family), near=jump)):
            break
        value, jump = float(L), lower
    return value, jump and shortened(subject, LossClass(1, value, family), jump, 0)


def _least_slope(
    subject: Subject, family: str, below: float, progress: Progress
) -> tuple[float, Pair] | None:
    """Race for the least L at which a short pair fails, if that is under ``below``."""
    slopes = Slopes(subject, LossClass(1, _MOST, family), least_L=_LEAST)
    winner = slopes.winner(progress)
    high = float(winner.scores[0])
    if not high < below or not (pair := _failing(slopes, winner, high)):
        return None
    # Longer pairs have less rounding than the race's, and can confirm a lower L.
    low = middle = _LEAST
    while high > low * (1 + _ACCURACY):
        if lower := _failing(slopes, winner, middle):
            high, pair = middle, lower
        else:
            low = middle
        middle = math.sqrt(low * high)

    L = high
    if high > _LEAST:
        places = _WITNESS_DIGITS - 1 - math.floor(math.log10(_WITNESS_ROOM * high))
        roomier = round(float(np.floor(_WITNESS_ROOM * high * 10**places)) / 10**places, places)
        if clearer := _failing(slopes, winner, roomier):
            L, pair = roomier, clearer
    return high, shortened(subject, LossClass(1, L, family), pair, pair.ratio / 2)


def _failing(slopes: Slopes, winner: Climbers, L: float) -> Pair | None:
    """Return a pair along the winner's move that is confirmed to fail with curvature up to L."""
    pair = best_of(stretches(slopes.subject, slopes.line(winner, L)))
    return pair if pair.score < 0 else None
