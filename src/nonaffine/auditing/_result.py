"""What an audit returns, and its printed account."""

from dataclasses import dataclass
from typing import Any

from .._inputs import Array
from .._precision import Rounding
from ..witness import Witness
from ._account import (
    CONSEQUENCE,
    DIGITS,
    DOUBT,
    class_witness_lines,
    paragraph,
    plain_witness_lines,
    text,
)
from ._loss_class import FAMILIES

Findings = dict[str, Any]  # what one method measured, under the names of Audit's attributes

_NOTABLE_FLOOR = 1e-12  # float64's own rounding, on numbers near 1, stays below this


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The result of :func:`~nonaffine.audit`. Print it for an account that can be redone on paper.

    What an audit did not measure is None. With ``draws``, the gap, the outputs, the weights and
    the offset are estimates. With ``steps``, the result is that of the last step audited.

    Attributes:
        witness: The simplest witness found, or None. ``witness.size`` is its own violation
            per unit of smoothness. With ``L``, it lies in the class, and ``modulus`` is its ratio.
        worst: The witness of the largest size found, or None. ``worst.size`` is a lower bound
            on the rule's worst case.
        outputs: The rule's outputs at ``witness.theta`` and ``witness.omega``, or None.
        weights: The fitted weight of each input, or None if there is a witness or a class.
        offset: The fitted constant term, likewise.
        n: The number of inputs.
        d: Their dimension.
        seed: The seed of the search.
        probes: How many moves of one input were tried; with ``L``, how many pairs of points.
        scales: The orders of magnitude of the inputs tried.
        floor: The absolute error in the output that was put down to rounding.
        doubtful: Whether very coarse rounding in an affine rule could explain the witness.
        failure: How the rule failed on some probe, if it did and others gave a witness.
        draws: The option, as are ``steps``, ``mu``, ``L`` and ``family``.
        bound: With ``draws``, a negative upper confidence limit on the witness's expected gap.
        history: With ``steps``, the inputs that a fresh rule gets before the step that was
            judged: shape ``(t, n, d)`` for step ``t + 1``.
        modulus: With ``L``, the least ``gap / |theta - omega|^2`` found, over all steps audited.
            It is 0 if rounding hides its sign. A negative one is that of a short witness, which
            may give up 0.5% of L - mu. The true modulus may be lower, so a negative one
            refutes monotonicity and a positive one proves nothing.
        jumps: With ``L``, whether the output jumps against a move, within the class. Then
            ``modulus`` is minus infinity, which the command's JSON writes as null.
        remarks: What the account adds about assumptions and precision.
    """

    witness: Witness | None = None
    worst: Witness | None = None
    outputs: Array | None = None
    weights: Array | None = None
    offset: Array | None = None
    n: int = 0
    d: int = 0
    seed: int = 0
    probes: int = 0
    scales: tuple[float, ...] = ()
    floor: float = 0.0
    doubtful: bool = False
    failure: str | None = None
    draws: int | None = None
    bound: float | None = None
    steps: int | None = None
    history: Array | None = None
    mu: float | None = None
    L: float | None = None
    family: str | None = None
    modulus: float | None = None
    jumps: bool | None = None
    remarks: tuple[str, ...] = ()

    def __repr__(self) -> str:
        found = "violation" if self.witness else "no violation found"
        if self.history is not None:
            found += f" {'at' if self.witness else 'up to'} step {len(self.history) + 1}"
        if self.modulus is not None:
            found += f", modulus={self.modulus:.4g}"
        elif self.witness and self.worst:
            found += f", gap={self.witness.gap:.4g}, worst.size={self.worst.size:.3g}"
        else:
            found += f", weights={text(self.weights, 4)}"
        return f"<Audit n={self.n}, d={self.d}: {found}; print it for the account>"

    def __str__(self) -> str:
        lines = _violation(self) if self.witness else _no_violation(self)
        paragraphs = " ".join([*_scope(self), *self.remarks]), _memory(self)
        lines += [paragraph(words) for words in paragraphs if words]
        lines.append(
            f"Tried {self.probes} {'pairs of points' if self.L else 'moves of one input'}, at "
            f"scales {self.scales[0]:g} to {self.scales[-1]:g}, with seed {self.seed}."
        )
        if self.doubtful:
            lines.append(paragraph(DOUBT))
        if self.failure:
            lines.append(f"Some probes were skipped: {self.failure}.")
        return "\n".join(lines)


def violation(witness: Witness, outputs: Array, rounding: Rounding) -> Findings:
    """Return the findings that go with a witness."""
    doubtful = is_doubtful(witness, rounding)
    return {"witness": witness, "worst": witness, "outputs": outputs, "doubtful": doubtful}


def is_doubtful(witness: Witness, rounding: Rounding) -> bool:
    """Tell whether rounding that is too coarse to excuse could explain a witness."""
    explained = rounding.ambiguous_error * abs(witness.theta - witness.omega).sum()
    return bool(rounding.is_erratic or -witness.gap < explained)


def _no_violation(result: Audit) -> list[str]:
    lines = [
        f"No violation found for n={result.n}, d={result.d}. This is a search, not a proof."
    ]
    if result.weights is not None:
        digits = 3 if result.draws else DIGITS
        lines += [
            "  The fitted form is sum(weights[i] * g[i]) + offset, with",
            f"  weights = {text(result.weights, digits)}",
            f"  offset  = {text(result.offset, digits)}",
        ]
    if result.floor > _NOTABLE_FLOOR:
        lines.append(f"  Errors of about {result.floor:.0e} were put down to rounding.")
    return lines


def _violation(result: Audit) -> list[str]:
    w, worst, outputs = result.witness, result.worst, result.outputs
    assert w is not None and worst is not None and outputs is not None
    lines = [
        f"Violation for n={result.n}, d={result.d}: the rule is not monotone on convex losses."
    ]
    if result.L:
        return [*lines, *class_witness_lines(w, outputs), paragraph(CONSEQUENCE)]
    return [
        *lines,
        *plain_witness_lines(w, outputs, "averages" if result.draws else "gives"),
        paragraph(CONSEQUENCE),
        f"Size, -gap / (L |theta - omega|^2): {w.size:.3g} for this witness, "
        f"{worst.size:.3g} for the worst found.",
    ]


def _scope(result: Audit) -> list[str]:
    """Say which class of losses was searched, or that the outputs are expected ones."""
    if result.draws:
        return [f"This concerns the expected output, estimated from {result.draws} draws."]
    if not result.family:
        return []
    if result.jumps:
        meaning = (
            "The output jumps, or is too steep to tell from a jump. The points are close so as "
            "to show that; threshold gives a shorter witness."
        )
    elif result.witness:
        meaning = "The true modulus may be lower."
    else:
        meaning = "The true modulus may be lower, so this proves nothing."
    return [
        f"On {FAMILIES[result.family]}, with mu={result.mu:g} and L={result.L:g}, the modulus "
        f"(the least gap / |theta - omega|^2 found) is {result.modulus:.4g}. {meaning}"
    ]


def _memory(result: Audit) -> str:
    """Say which steps were judged, and how to replay the last."""
    if result.history is None:
        return ""
    step = len(result.history) + 1
    if not result.witness:
        return (
            f"This covers one random history, up to step {step}, and any weights are the last "
            "step's. Each step was judged with the past held fixed: convergence does not follow."
        )
    if step == 1:
        return (
            "This is step 1, so there is no history to replay: use a fresh rule at each point."
        )
    return (
        f"This is step {step}; the earlier ones passed. At each point, build a fresh rule, call "
        "it on the inputs in the result's history, in order, and then on the gradients."
    )
