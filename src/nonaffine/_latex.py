"""Write a witness as LaTeX, for the body of any document."""

from fractions import Fraction
from typing import Any

import numpy as np

from ._inputs import Array, Number
from .losses import Quadratics

_DIGITS, _GAP_DIGITS = 15, 4  # a short decimal prints as itself in 15 digits
_SURE_DIGITS = 12  # of a gap computed in float64
_MAX_D = 50  # TeX cannot set a much wider matrix


def witness_latex(losses: Quadratics, theta: Array, omega: Array, gap: Number) -> str:
    """Return a paragraph with one display for each loss, one for the points and one for the gap."""
    if losses.d > _MAX_D:
        raise ValueError(
            f"LaTeX is written for d up to {_MAX_D}, got d={losses.d}; look for a witness with a "
            "small d, as a violation needs only two coordinates"
        )
    lines = [
        r"Let $\ell_i(x) = \frac12 x^\top H_i x + b_i^\top x$ for $1 \le i \le "
        f"{losses.n}$, where"
    ]
    for i, (H, b) in enumerate(zip(losses.hessians, losses.linear, strict=True), 1):
        lines.append(rf"\[ H_{{{i}}} = {_matrix(H)}, \qquad b_{{{i}}} = {_vector(b)}. \]")
    relation = "=" if _number(gap, _GAP_DIGITS) == _number(gap, _SURE_DIGITS) else r"\approx"
    return "\n".join(
        [
            *lines,
            r"Write $\mathcal{F}(x)$ for the aggregate of their gradients at $x$. At the points",
            rf"\[ \theta = {_vector(theta)}, \qquad \omega = {_vector(omega)}, \]",
            "the monotonicity gap is negative:",
            r"\[ \langle \theta - \omega, \mathcal{F}(\theta) - \mathcal{F}(\omega) \rangle "
            rf"{relation} {_number(gap, _GAP_DIGITS)}. \]",
        ]
    )


def _number(x: Any, digits: int = _DIGITS) -> str:
    if isinstance(x, Fraction):
        sign = "-" if x < 0 else ""
        return (
            str(x)
            if x.denominator == 1
            else rf"{sign}\frac{{{abs(x.numerator)}}}{{{x.denominator}}}"
        )
    mantissa, _, exponent = f"{float(x) + 0.0:.{digits}g}".partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def _vector(x: Array) -> str:
    return rf"\left({', '.join(map(_number, x))}\right)^\top" if np.any(x != 0) else "0"


def _matrix(H: Array) -> str:
    if np.all(H[0, 0] * np.eye(len(H), dtype=int) == H):
        return {0: "0", 1: "I"}.get(H[0, 0], rf"{_number(H[0, 0])}\, I")
    # An array, since amsmath's matrices stop at ten columns.
    rows = r" \\ ".join(" & ".join(map(_number, row)) for row in H)
    return rf"\left(\begin{{array}}{{{'r' * len(H)}}} {rows} \end{{array}}\right)"
