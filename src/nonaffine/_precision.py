"""Measure a rule's rounding error, so that it is never mistaken for a violation.

An affine rule maps a ray ``t * g`` to a straight line. So do the median, Krum and the other
homogeneous rules, and clipping does away from its threshold. What is left after fitting a
parabola to a short piece of the ray, its *roughness*, is therefore rounding at all but a few
scales. Roughness that grows with the scale is a relative error. Roughness that stays level is
an absolute one, which comes from underflow, from a large offset, or from a quantiser.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._calling import DOUBLE, SINGLE, BlackBox, Caller, is_ours
from ._inputs import Array

SAFETY = 16  # a violation must exceed this many times the error that was measured

_HALF, _HALF_TINY, _HALF_SCALE = 2.0**-10, 2.0**-24, 4.0**7  # float16's epsilon and range
_SHORT_TYPES = 2.0**-7, _HALF, SINGLE  # the epsilons of bfloat16, float16 and float32
_SCALES = 4.0 ** np.r_[-15:8, 8:21:3]  # from 1e-9 to 1e12, and dense where float16 works
_PIECE, _JITTER = np.linspace(0.85, 1.15, 10), 0.015  # jitter keeps the points off any grid
_MAX_PER_INPUT, _MAX_PER_OUTPUT = 1 / 64, 1 / 8  # above these, no float type is so coarse
_LEVEL_GROWTH = 4  # over two scales; a relative error would grow at least 16 times
_MAX_DOUBLE_GRID, _MAX_SHORT_GRID = 1e-3, 1.0  # from an offset of 1e13; of 1e7 in float32
_DOUBLE_BELOW = 1e-10  # a relative error this small rules out float32 anywhere in the rule
_SHORT_ABOVE = 1e-5  # and one this large is too much for float32, even on a long sum
_HALF_RANGE = 1e6  # float16 ends at 65504, but a rule may scale its inputs down first
_NEGLIGIBLE = 1 / 64  # as a share of an absolute error
_TYPE_SCALES = np.geomspace(
    8, 1 / 32, 16
)  # too wide a range for a fixed grid to pass for floats
_FEWER_BITS = 8  # a type this many times coarser loses something of most numbers
_HALVINGS = 44  # leave two points 2e-13 apart, which float64 still tells apart


@dataclass(frozen=True)
class Rounding:
    """The error in one coordinate of a rule's output.

    Attributes:
        per_input: The error per unit of the input's largest entry.
        per_output: The error per unit of the output's distance from ``centre``.
        floor: The error at every scale.
        ambiguous_error: A bound on errors too coarse to excuse, though floats could make them.
        eps: The epsilon of the output's own float type.
        centre: The output for vanishing inputs.
        max_scale: The largest scale at which the rule answered.
        is_erratic: Whether its relative error is too coarse to excuse, as when it cancels a
            large multiple of an input, or quantises to powers of two.
    """

    per_input: float
    per_output: float
    floor: float
    ambiguous_error: float
    eps: float
    centre: Array
    max_scale: float
    is_erratic: bool = False

    def bound(self, largest: Any, a: Array, b: Array) -> Any:
        """Bound the error in the outputs' difference ``a - b``, given the ``largest`` input."""
        ends = np.array([a, b])
        # On average, storing a number loses a quarter of its type's epsilon.
        error = self.per_output * abs(ends - self.centre) + self.eps * abs(ends) / 4
        return SAFETY * (self.per_input * largest + error.max(axis=(0, -1)) + self.floor)

    @property
    def relative(self) -> float:
        """The rule's precision, as a share of its output."""
        return max(self.per_output, self.eps)

    @property
    def is_short(self) -> bool:
        """Whether the rule computes in a type shorter than float32."""
        return self.relative > _SHORT_ABOVE

    @property
    def type_name(self) -> str:
        """The float type that the rule's precision suggests."""
        if self.is_short:
            return "float16 or bfloat16"
        return "float64" if self.relative < _DOUBLE_BELOW else "float32"

    def may_overflow(self, largest: float) -> bool:
        """Tell whether float16's range would explain a failure on inputs this large."""
        return self.is_short and self.max_scale < min(_HALF_RANGE, 4 * largest)


def working_eps(rule: Caller, inputs: Array, answers: Array) -> float:
    """Return the epsilon of the shortest float type that holds all a rule reads, or writes."""
    for eps in _SHORT_TYPES:
        writes_no_more = np.array_equal(_rounded(answers, eps), answers)
        if writes_no_more or np.array_equal(rule(_rounded(inputs, eps)), answers):
            return eps
    return DOUBLE


@np.errstate(all="ignore")
def narrowest_eps(call: Caller, shape: tuple[int, ...]) -> float:
    """Return the epsilon of a function's float type, even if ``tolist()`` or a cast hides it.

    A hidden type holds all that the function reads, or all that it writes, and its last bits
    are in use. Signs, constants and decimal grids leave those idle. Float64 takes four calls.
    """
    if call.eps > DOUBLE or is_ours(call.function):
        return call.eps
    rng = np.random.default_rng(0)
    with suppress(Exception):  # it need only take the inputs that it is given
        one = rng.uniform(0.5, 1, shape)
        if working_eps(call, one, call(one)) == DOUBLE:
            return DOUBLE
        inputs = np.array([scale * rng.uniform(0.5, 1, shape) for scale in _TYPE_SCALES])
        answers = call(inputs)
        eps, distinct = working_eps(call, inputs, answers), np.unique(answers, axis=0)
        if np.array_equal(_rounded(answers, eps), answers):
            is_lost = _rounded(distinct, _FEWER_BITS * eps) != distinct
        else:
            is_lost = call(_rounded(inputs, _FEWER_BITS * eps)) != answers
        if is_lost.any(axis=-1).sum() > len(inputs) / 2:
            return eps
    return DOUBLE


def _rounded(x: Array, eps: float) -> Array:
    """Round to the float type with this epsilon, and an unlimited exponent."""
    fraction, exponent = np.frexp(x)
    spacing = eps / 2  # as the fraction lies in [1/2, 1)
    return np.ldexp(np.round(fraction / spacing) * spacing, exponent)


def assume(rule: BlackBox, answers: Array) -> Rounding:
    """Guess the rounding of a rule whose noise prevents measuring it: float32's, at least."""
    eps = max(rule.spacing(answers), SINGLE)
    floor, max_scale = (_HALF_TINY, _HALF_SCALE) if eps == _HALF else (0.0, _SCALES[-1])
    return Rounding(eps, eps, floor, 0.0, eps, np.zeros(answers.shape[-1]), float(max_scale))


def measure(
    rule: BlackBox, n: int, d: int, rng: np.random.Generator, *, zoom: float = 1
) -> Rounding:
    """Follow two rays through all scales: unrelated rows, and equal ones, whose errors add up.

    This takes about 600 calls. A ``zoom`` above 1 shortens the pieces, so that a curved ray,
    such as a square root's, passes less easily for a rough one.
    """
    unrelated, equal = rays = rng.uniform(0.5, 1, (2, n, d))
    unrelated *= rng.choice([-1, 1], (n, d))
    equal[:] = equal[0]
    t = _PIECE + rng.uniform(-_JITTER, _JITTER, len(_PIECE))
    t = 1 + (t - 1) / zoom
    outputs = np.array(
        [[[rule.attempt(x * scale * g) for x in t] for scale in _SCALES] for g in rays]
    )
    centre, eps = np.nan_to_num(outputs[0, 0, 0]), rule.spacing(outputs)
    roughness = _roughness(t, outputs)  # one row for each ray, one column for each scale
    distance = abs(outputs - centre).max(axis=(-2, -1))
    top = np.flatnonzero(np.isfinite(roughness).all(axis=0) | (_SCALES == 1))[-1]
    gain = float(np.nan_to_num(distance[1, top] / (_SCALES[top] * t[-1] * equal.max())))

    per_input, per_output = _least(roughness[0] / _SCALES), _least(roughness[1] / distance[1])
    is_erratic = per_input > _MAX_PER_INPUT * max(gain, 1) or per_output > _MAX_PER_OUTPUT
    if is_erratic:
        per_input = per_output = 0.0

    relative = per_input * _SCALES + per_output * distance.max(axis=0)
    absolute, first_scale = _absolute_error(roughness.max(axis=0), relative)
    precision, offset = max(per_output, eps), abs(centre).max()
    floor, ambiguous = eps * offset * n**0.5 / 4, 0.0  # from adding the offset, n times over
    if absolute:
        max_grid = _MAX_DOUBLE_GRID if precision < _DOUBLE_BELOW else _MAX_SHORT_GRID
        coarse = absolute > max_grid * max(gain, 1) + 4 * n * precision * offset
        cause = _cause(rule, first_scale * equal, absolute, gain, coarse=coarse)
        if cause == "floats":
            floor = absolute
        elif cause == "either":
            ambiguous = 3 * SAFETY * absolute  # 3, as the grid is wider than its roughness
    return Rounding(
        per_input,
        per_output,
        float(floor),
        ambiguous,
        eps,
        centre,
        float(_SCALES[top]),
        is_erratic,
    )


def _roughness(t: Array, outputs: Array) -> Array:
    """Return the largest distance of outputs, shape ``(..., t, d)``, from a parabola in ``t``."""
    basis = np.linalg.qr(np.vander(t - t.mean(), 3))[0]
    change = outputs - outputs[..., :1, :]
    return abs(change - basis @ (basis.T @ change)).max(axis=(-2, -1))


def _least(ratio: Array) -> float:
    """Return the least ratio from scale 1 on, passing over inputs too small to register."""
    ratio = ratio[(_SCALES >= 1) & np.isfinite(ratio)]
    return float(ratio[ratio > 0].min()) if ratio[-1:].any() else 0.0


def _absolute_error(roughness: Array, relative: Array) -> tuple[float, float]:
    """Return the roughness that ``relative`` errors leave unexplained, and its first scale.

    A threshold roughens a few scales only. An absolute error lasts through all larger ones.
    """
    lasting = np.fmin.accumulate(roughness[::-1])[::-1]
    is_level = np.r_[lasting[2:], np.inf, np.inf] < _LEVEL_GROWTH * lasting
    unexplained = np.where(is_level & (lasting > 2 * relative), lasting, 0)
    error = float(unexplained.max())
    return error, float(_SCALES[np.argmax(unexplained >= error / 2)])


def _cause(
    rule: BlackBox, g: Array, error: float, gain: float, *, coarse: bool
) -> Literal["floats", "design", "either"]:
    """Say whether an absolute error comes from floats, from the rule's design, or from either."""
    n = len(g)

    def has_period(period: float) -> bool:
        t = 0.25 + np.arange(2.0, 14) ** 3  # whole periods apart, unevenly, and off the steps
        outputs = np.array([rule.attempt(np.full(g.shape, x * period)) for x in t])
        return bool(_roughness(t, outputs) < _NEGLIGIBLE * error)

    jump = _jump_height(rule, g)
    if jump < _NEGLIGIBLE * error / n:  # a smooth ripple
        return "design"
    grid_step = jump / gain if gain else 0
    # The grid may round the output, or one input. Then a step from 1/2 up could be binary.
    for step, limit in (grid_step, np.inf), (n * grid_step, 0.5):
        one_digit = float(f"{step:.0e}")
        is_decimal = one_digit < limit and abs(step - one_digit) < one_digit / 100
        if is_decimal and has_period(one_digit):
            is_also_binary = 0.5 in np.frexp([one_digit, one_digit * n, one_digit / n])[0]
            return "either" if is_also_binary else "design"
    if not coarse:
        return "floats"
    # A running sum rounds to several binary grids at once, and a quantiser to only one.
    widest_grid = 2 ** np.ceil(np.log2(8 * error / gain)) if gain else 1
    if widest_grid < 1 and has_period(widest_grid) and not has_period(grid_step):
        return "floats"
    return "either"


def _jump_height(rule: BlackBox, g: Array) -> float:
    """Close in on a jump along the ray through ``g``, if there is one, and return its height."""
    ends = [0.0, 4.0]  # up to the next scale
    outputs = [rule.attempt(t * g) for t in ends]
    for _ in range(_HALVINGS):
        middle = sum(ends) / 2
        output = rule.attempt(middle * g)
        nearer = int(abs(output - outputs[1]).max() < abs(output - outputs[0]).max())
        ends[nearer], outputs[nearer] = middle, output
    return float(abs(outputs[1] - outputs[0]).max())
