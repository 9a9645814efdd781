"""The pieces of a printed account: paragraphs, arrays on one line, and a witness."""

import sys
import textwrap

import numpy as np

from .._inputs import Array
from ..witness import Witness

DIGITS, EXACT_DIGITS = 6, 15  # a short decimal prints as itself in either

CONSEQUENCE = (
    "So on these losses the rule is not co-coercive for any constant, and a step of any size "
    "moves these two points further apart."
)
DOUBT = (
    "Warning: rounding could explain a violation this small. The output moves in steps, as it "
    "does when a rule quantises, but also when it adds a huge number and takes it off again."
)

_WIDTH = 84  # of a paragraph, so that it fits a cell on the page
_MAX_DIGITS, _GAP_ACCURACY = 17, 1e-3  # the printed outputs must give the gap back
_MAX_LINES, _MAX_ENTRIES = 12, 64  # longer lists and arrays are cut short


def paragraph(words: str) -> str:
    return textwrap.fill(words, _WIDTH)


def text(x: object, digits: int = DIGITS) -> str:
    """Write an array on one line, in plain numbers, leaving out the middle of a long one."""
    lines = np.array2string(
        np.asarray(x, dtype=float) + 0.0,
        max_line_width=sys.maxsize,
        separator=", ",
        formatter={"float_kind": lambda entry: f"{entry:.{digits}g}"},
        threshold=_MAX_ENTRIES,
        edgeitems=2,
        legacy=False,
    )
    return lines.replace("\n", "")


def rows(name: str, entries: Array, digits: int) -> list[str]:
    """List an array with one row for each input, giving equal rows one line."""
    groups: dict[bytes, list[int]] = {}
    for i, row in enumerate(entries + 0.0):
        groups.setdefault(row.tobytes(), []).append(i)
    lines = [
        f"  {name}[i] = {text(entries[group[0]], digits)} for i = {text(group)[1:-1]}"
        for group in list(groups.values())[:_MAX_LINES]
    ]
    return lines if len(groups) <= _MAX_LINES else [*lines, "  and so on: see the witness"]


def class_witness_lines(w: Witness, outputs: Array) -> list[str]:
    """Describe a witness in which every loss may be curved."""
    return [
        "  Loss i has the gradient H[i] x + b[i] at x, where",
        *rows("H", w.losses.hessians, EXACT_DIGITS),
        *_evaluation(w, outputs, ["the rule gives"] * 2),
    ]


def plain_witness_lines(w: Witness, outputs: Array, verb: str) -> list[str]:
    """Describe a witness with one curved loss."""
    i = int(w.losses.hessians.any(axis=(1, 2)).argmax())
    gradients = w.losses.gradients([w.theta, w.omega])[:, i]
    digits = _digits_needed(w, outputs)
    return [
        f"  Loss i has the constant gradient b[i], but loss {i} has H x + b[{i}] at x, where",
        f"  H = {text(w.losses.hessians[i], EXACT_DIGITS)}",
        *_evaluation(
            w,
            outputs,
            [f"gradient {i} is {text(g, digits)} and the rule {verb}" for g in gradients],
        ),
    ]


def _evaluation(w: Witness, outputs: Array, phrases: list[str]) -> list[str]:
    lines, digits = rows("b", w.losses.linear, EXACT_DIGITS), _digits_needed(w, outputs)
    for name, x, phrase, output in zip(
        ("theta", "omega"), (w.theta, w.omega), phrases, outputs, strict=True
    ):
        lines.append(f"  At {name} = {text(x, EXACT_DIGITS)}, {phrase} {text(output, digits)}.")
    gap = f"  The gap <theta - omega, F(theta) - F(omega)> is {w.gap:.4g}, below 0."
    return [*lines, gap]


def _digits_needed(witness: Witness, outputs: Array) -> int:
    """Return how many digits of the outputs it takes to get the gap back."""
    for digits in range(DIGITS, _MAX_DIGITS):
        a, b = np.array([[float(f"{entry:.{digits}g}") for entry in x] for x in outputs])
        if abs((witness.theta - witness.omega) @ (a - b) / witness.gap - 1) < _GAP_ACCURACY:
            return digits
    return _MAX_DIGITS
