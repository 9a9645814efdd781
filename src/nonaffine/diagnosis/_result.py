"""What a diagnosis returns, and its printed summary."""

from dataclasses import dataclass

import numpy as np
from numpy.linalg import norm

from .._account import account
from .._inputs import Array
from ._predictions import Predictions

_OUTCOMES = {
    "converged": "converged",
    "flat": "stopped on a flat set",
    "unsettled": "did not settle",
    "diverged": "diverged",
}
_ZERO = 1e-9  # of the length of the mean's end: a shorter distance is rounding, and prints as 0
_MAX_ZERO = 1e-6  # but a distance that a reader could care about never does


@dataclass(frozen=True, eq=False)
class Violation:
    """Two points at which the rule is not monotone, confirmed by evaluating it there.

    Attributes:
        theta: One point.
        omega: The other. Their difference is the violating direction.
        gap: Their monotonicity gap, which is negative.
        size: ``-gap / (L * |theta - omega|**2)``. It has no limit where a rule jumps.
        doubtful: Whether very coarse rounding in an affine rule could explain the gap.
    """

    theta: Array
    omega: Array
    gap: float
    size: float
    doubtful: bool


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What :func:`~nonaffine.diagnose` saw. Print it for a summary.

    Attributes:
        violation: The largest that was confirmed, or None.
        times: The steps at which the runs were searched for one.
        sizes: The largest size confirmed at each of those steps, or 0.
        starts: Where each run began, shape ``(starts, d)``. The first is the origin.
        ends: Where it ended.
        outcomes: How: ``"converged"`` to an isolated zero, stopped at a zero on a ``"flat"``
            set, still ``"unsettled"`` when the steps ran out, or ``"diverged"``.
        equilibria: The distinct ends of the converged runs, in order of first appearance.
        loss: The average loss at each end. Every client counts equally, whatever its size.
            It is NaN for a ``Formula`` without ``value``, as is ``mean_loss``.
        mean_end: Where the mean's run from the origin ended.
        mean_outcome: How it ended.
        mean_loss: The average loss there.
        swaps: Rows ``(i, j)``: sample ``i`` was replaced by a copy of sample ``j``.
        shifts: How far each swap moved the end of the rule's run from the origin.
        mean_shifts: How far it moved the mean's.
        unfinished: How many of the runs behind those shifts did not settle, or diverged.
        gamma: The step size.
        steps: The most steps that a run was allowed.
        notes: What was taken on trust, and where precision limits the findings.
        predictions: The prediction error or the accuracy at each end, beside the mean's. It is
            None unless the losses are those of least squares or logistic regression.
    """

    violation: Violation | None
    times: Array
    sizes: Array
    starts: Array
    ends: Array
    outcomes: tuple[str, ...]
    equilibria: Array
    loss: Array
    mean_end: Array
    mean_outcome: str
    mean_loss: float
    swaps: Array
    shifts: Array
    mean_shifts: Array
    unfinished: int
    gamma: float
    steps: int
    notes: tuple[str, ...] = ()
    predictions: Predictions | None = None

    @property
    def bias(self) -> float:
        """The distance between the rule's end and the mean's, both from the origin."""
        return float(norm(self.ends[0] - self.mean_end))

    def __repr__(self) -> str:
        has_ends = "diverged" not in (self.outcomes[0], self.mean_outcome)
        lines = []
        if self.predictions and has_ends:
            lines.append(("Predictions", self._predictions(self.predictions)))
        lines += [
            ("Monotonicity", self._monotonicity()),
            ("Runs", self._runs()),
            ("Equilibria", self._equilibria()),
            ("Bias", self._bias()),
        ]
        if len(self.swaps) and has_ends:
            lines.append(("One sample", self._one_sample()))
        lines += [("Note", note) for note in self.notes]
        return account(lines)

    def _predictions(self, found: Predictions) -> str:
        def shown(value: float) -> str:
            if found.measure == "accuracy":
                return f"{value:.1%}"
            if value <= _ZERO * found.constant_score:
                return "0"
            return f"{value:.0f}" if 1e3 <= value < 1e9 else f"{value:.4g}"

        if found.measure == "accuracy":
            what, constant = "accuracy", "the commoner class"
            change = f"on {shown(found.change)} of the rows"
        else:
            what, constant = "root-mean-square error", "a constant"
            change = f"by {shown(found.change)}"
        text = (
            f"{what} for {found.target}, on the training rows: {shown(found.scores[0])} with the"
            f" rule, {shown(found.mean_score)} with the mean, and {shown(found.constant_score)}"
            f" with {constant}. The two models' predictions differ {change}"
        )
        scores = found.scores[np.array(self.outcomes) != "diverged"]
        if (least := shown(scores.min())) != (most := shown(scores.max())):
            text += f". Over all starts, the rule gives {least} to {most}"
        if "unsettled" in (self.outcomes[0], self.mean_outcome):
            text += ". A run did not settle, so these figures are provisional"
        return text

    def _monotonicity(self) -> str:
        if not self.violation:
            return "no violation found along these runs, which is not a proof"
        text = f"violated on a pair of points, by {self.violation.size:.3g} per unit of L"
        if self.violation.size > 1:
            text += ", which suggests that the rule jumps"
        if self.violation.doubtful:
            text += ". Warning: rounding could explain a gap this small"
        return text

    def _runs(self) -> str:
        counts = [(self.outcomes.count(key), words) for key, words in _OUTCOMES.items()]
        text = f"of {len(self.starts)}, " + ", ".join(f"{k} {w}" for k, w in counts if k)
        if "unsettled" in self.outcomes:
            return (
                f"{text}. Unscaled features can need far more than {self.steps:,} steps. With"
                " collinear ones, separable classes and no ridge, or a rule that jumps or"
                " cycles, a run may never settle"
            )
        if "diverged" in self.outcomes:
            return f"{text}. A gamma below {self.gamma:.3g} may help"
        if self.mean_outcome == "flat":
            return f"{text}. Drop collinear features or constant columns, or add a ridge term"
        return text

    def _equilibria(self) -> str:
        count = len(self.equilibria)
        if count < 2:
            return "1 found" if count else "none counted"
        widest = max(norm(self.equilibria - x, axis=1).max() for x in self.equilibria)
        return f"{count} found, up to {widest:.3g} apart"

    def _bias(self) -> str:
        ends = self.outcomes[0], self.mean_outcome
        how = f"The rule {_OUTCOMES[ends[0]]}, and the mean {_OUTCOMES[ends[1]]}"
        if "diverged" in ends:
            return f"not measured. {how}"
        text = f"{self._denoised(self.bias):.3g} from the mean's end"
        text += f", whose length is {norm(self.mean_end):.3g}"
        if not np.isnan(self.mean_loss):
            text += f"; loss {self.loss[0]:.3g} against {self.mean_loss:.3g}"
            text += ", clients weighted equally"
        if "unsettled" in ends:
            return f"{text}. {how}, so these figures are provisional"
        return f"{text}. {how}" if "flat" in ends else text

    def _one_sample(self) -> str:
        ours, means = (
            f"{self._denoised(np.median(x)):.2g} typically and {self._denoised(x.max()):.2g}"
            for x in (self.shifts, self.mean_shifts)
        )
        text = f"replacing it moves the end by {ours} at most in {len(self.swaps)} trials"
        text += f", and the mean's by {means} at most"
        if self.unfinished:
            text += f"; {self.unfinished} of these runs did not settle"
        return text

    def _denoised(self, distance: float) -> float:
        return distance if distance > min(_ZERO * float(norm(self.mean_end)), _MAX_ZERO) else 0
