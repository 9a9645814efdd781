"""Make a pair of points on a class of losses short enough to print in a paper.

Every candidate is tried by real calls, so a step here can fail to help but cannot mislead.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .._inputs import Array, normalised
from ._loss_class import LossClass
from ._pairs import Line, Pair, measured, stretches
from ._subject import Subject

DIGITS = range(1, 16)

_LENGTHS = 2.0 ** np.arange(-2, 36)  # enough to make a jump's pair as long as the gradients
_SHARES = 1, 0.7, 0.5, 0.2, 0.05  # of the longest pair: a shorter one leaves room for rounding
_MARGINS = np.r_[0, 2.0 ** np.arange(-4, 5, 0.5)]  # in units of a Hessian's last digit
_HESSIAN_RANGE = 100  # entries this much smaller than the largest still keep all their digits
_ON_THE_EDGE = 1e-14  # of L: the error in an eigenvalue that is exactly mu or L
_NUDGE, _STEADY = 1e-13, 1e-4  # gradients that differ by the one move the ratio by the other


def shortened(subject: Subject, losses: LossClass, pair: Pair, goal: float) -> Pair:
    """Return the pair in the fewest digits at which its ratio is negative and at most ``goal``."""
    trial = _Trial(subject, goal)
    if not losses.has_origin:
        pair = measured(subject, _from_origin(pair))
    if losses.family != "linear":
        pair = trial.first([_ranked(pair)]) or pair
    # Half of the room goes to a longer step, and half is left for rounding.
    halfway = _Trial(subject, (pair.ratio + goal) / 2 if goal else 0)
    pair = halfway.first(stretches(subject, pair, _LENGTHS)) or pair

    def attempt(*digits: int) -> Pair | None:
        return trial.first(_rounded_lines(losses, pair, *digits))

    for most in DIGITS:
        if short := attempt(most, most, most):
            break
    else:
        return pair
    digits = [most] * 3
    for part in range(3):  # the Hessians, the linear terms or the points may need fewer
        for fewer in range(1, most):
            if shorter := attempt(*digits[:part], fewer, *digits[part + 1 :]):
                short, digits[part] = shorter, fewer
                break
    return trial.first([_rescaled(short)]) or short


def with_short_points(subject: Subject, pair: Pair, goal: float) -> Pair:
    """Lengthen a pair and round its points, keeping its losses and a ratio of at most ``goal``."""
    trial = _Trial(subject, goal)
    pair = trial.first(stretches(subject, pair, _LENGTHS)) or pair
    lines = (
        Line(pair.hessians, pair.linear, rounded(pair.points, k), pair.gain) for k in DIGITS
    )
    return trial.first(lines) or pair


@dataclass(frozen=True)
class _Trial:
    """Decides whether a candidate will do."""

    subject: Subject
    goal: float

    def first(self, lines: Iterable[Line]) -> Pair | None:
        for line in lines:
            pair = line if isinstance(line, Pair) else measured(self.subject, line)
            if pair.score < 0 and pair.ratio <= self.goal and self._is_steady(pair):
                return pair
        return None

    def _is_steady(self, pair: Pair) -> bool:
        """Short numbers often tie, and a reader's arithmetic may break a tie the other way."""
        pattern = np.sin(np.arange(pair.linear.size) ** 2.0).reshape(pair.linear.shape)
        nudges = (sign * _NUDGE * pair.size * pattern for sign in (1, -1))
        nudged = (measured(self.subject, replace(pair, linear=pair.linear + x)) for x in nudges)
        return all(
            abs(x.ratio - pair.ratio) < _STEADY * -pair.ratio + pair.error for x in nudged
        )


def rounded(x: Array, digits: int, scale: Array | None = None) -> Array:
    """Round to so many digits of ``scale``, which is each row's largest entry unless given."""
    scale = abs(x).max(axis=-1, keepdims=True) if scale is None else scale
    places = digits - 1 - np.floor(np.log10(np.where(scale > 0, scale, 1)))
    return _shifted(np.round(_shifted(x, places)), -places) + 0.0


def _shifted(x: Array, places: Array) -> Array:
    """Move the decimal point. Only positive powers of ten are exact, so divide by those."""
    power = 10.0 ** abs(places)
    return np.where(places < 0, x / power, x * power)


def rounded_hessians(losses: LossClass, hessians: Array, digits: int) -> Array:
    """Round each Hessian, first drawing its eigenvalues as far inside the class as that needs."""
    centre, radius = (losses.L + losses.mu) / 2, (losses.L - losses.mu) / 2
    eye, result = np.eye(hessians.shape[-1]), hessians.copy()
    last_digit = 10.0 ** (np.floor(np.log10(losses.L)) - digits)
    left = np.arange(len(hessians))
    for margin in np.minimum(last_digit * _MARGINS, radius):
        inner = hessians[left] + (margin / radius if margin else 0) * (
            centre * eye - hessians[left]
        )
        smallest = abs(inner).max(axis=(1, 2), keepdims=True) / _HESSIAN_RANGE
        short = rounded(inner, digits, np.maximum(abs(inner), smallest))
        spectra = np.linalg.eigvalsh(short)
        fits = abs(spectra - centre).max(axis=1) <= radius + _ON_THE_EDGE * losses.L
        result[left[fits]], left = short[fits], left[~fits]
        if not len(left):
            return result
    return np.full_like(hessians, np.nan)


def _rounded_lines(
    losses: LossClass, pair: Pair, hessian_digits: int, linear_digits: int, point_digits: int
) -> Iterable[Line]:
    """Yield rounded copies of a pair and of its middle parts, all of them in the class."""
    middle, half = pair.points.mean(axis=0), (pair.points[0] - pair.points[1]) / 2
    if losses.family == "linear":
        features, hessians = _rounded_features(losses, pair, hessian_digits)
    else:
        hessians = rounded_hessians(losses, pair.hessians, hessian_digits)
    for share in _SHARES if np.isfinite(hessians).all() else ():
        omega = middle - share * half
        g = pair.gradients(omega)
        omega = rounded(omega, linear_digits) if losses.has_origin else np.zeros_like(omega)
        # With a ridge term omega is far from 0, and the sum must keep the digits of the step.
        theta = rounded(omega + rounded(2 * share * half, point_digits), DIGITS[-1])
        linear = g - hessians @ omega
        if losses.family == "linear":  # each linear term must lie along its features
            lengths = np.vecdot(linear, features) / np.vecdot(features, features)
            linear = rounded(np.nan_to_num(lengths)[:, None], linear_digits) * features
        else:
            linear = rounded(linear, linear_digits)
        yield Line(hessians, linear, np.array([theta, omega]), pair.gain)


def _rounded_features(losses: LossClass, pair: Pair, digits: int) -> tuple[Array, Array]:
    """Return short features x_i, and the Hessians mu I + a_i x_i x_i^T with short a_i."""
    eye, theta = np.eye(pair.linear.shape[1]), pair.points[0]
    features = normalised(pair.gradients(theta) - losses.mu * theta)
    features = rounded(features / abs(features).max(axis=1, keepdims=True), (digits + 1) // 2)
    curvature = np.trace(pair.hessians - losses.mu * eye, axis1=1, axis2=2)
    most = curvature / np.vecdot(features, features)
    last_digit = 10.0 ** (np.floor(np.log10(np.where(most > 0, most, 1))) + 1 - digits)
    a = np.floor(most / last_digit * (1 + _ON_THE_EDGE)) * last_digit
    return features, losses.mu * eye + a[:, None, None] * (
        features[..., None] * features[:, None]
    )


def _from_origin(line: Line) -> Line:
    """Call omega 0, so that the step is not lost in the points' last digits."""
    omega = line.points[1]
    return Line(line.hessians, line.gradients(omega), line.points - omega, line.gain)


def _ranked(line: Line) -> Line:
    """Replace each gradient's entries by their ranks, which a rule that trims cannot tell apart."""
    ranks = line.linear.argsort(axis=0, kind="stable").argsort(axis=0) - len(line.linear) // 2
    points = line.points * len(line.linear) / line.size
    return Line(line.hessians, ranks.astype(float), points, line.gain)


def _rescaled(line: Line) -> Line:
    """Move the decimal point until the step is between 1 and 10, as a homogeneous rule allows."""
    places = -np.floor(np.log10(abs(line.points[0] - line.points[1]).max()))
    linear, points = (
        rounded(_shifted(x, places), DIGITS[-1] - 1) for x in (line.linear, line.points)
    )
    return Line(line.hessians, linear, points, line.gain)
