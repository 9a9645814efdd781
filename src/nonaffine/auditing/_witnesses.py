"""From a misaligned move to a confirmed witness: the largest one, and one in small integers."""

import math
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from .._calling import DOUBLE
from .._inputs import Array
from ..witness import Witness, one_curved_loss, rank_one
from ._subject import Subject
from ._walk import Turn, misalignment, response

_CANDIDATES, _SIMPLIFIED = 32, 3  # moves are tried until this many have been simplified
_EDITS = 400  # tried on each
_WIDE_ANGLE = 0.3  # in radians; a narrower one needs large integers
_PLAIN_STEP = 3  # a step of about this length rounds to small integers as it stands
_MAX_DIGITS = 4  # kept of a step, when it is rounded
_PERTURBATION = 2.0**-10  # enough to break a tie between integers, and no more
_TO_SIGN = 1e-9  # edits round up, so this factor leaves only an entry's sign
_SMALL_INTEGER = 1000  # up to here, products in a Hessian stay readable
_FRACTION_COST = 4  # a number that is not an integer counts as this many more binary digits


def convex_loss(step: Array, direction: Array) -> tuple[Array, Array]:
    """Return the proof's Hessian of norm 1 and its point, with a ridge that keeps it convex."""
    hessian, theta = rank_one(step, direction, L=1)
    # Rounded, a matrix of rank one is slightly skew and indefinite.
    return (hessian + hessian.T) / 2 + 4 * DOUBLE * len(step) * np.eye(len(step)), theta


def largest(subject: Subject, moves: list[Turn]) -> Witness | None:
    """Return the proof's witness, with L = 1, for the largest move that is confirmed."""
    for move in sorted(moves, key=lambda move: -float(f"{move.size:.3g}")):
        change, error = response(subject, move.inputs, move.i, move.step)
        hessian, theta = convex_loss(move.step, misalignment(move.step, change, error)[0])
        if witness := _confirm(subject, move.inputs, move.i, hessian, theta):
            return witness
    return None


def simplest(subject: Subject, moves: list[Turn]) -> Witness | None:
    """Return a witness in small integers, times a power of ten if the rule needs one."""
    min_angle = min(max(move.angle for move in moves) / 4, _WIDE_ANGLE)

    def awkwardness(move: Turn) -> tuple[bool, bool, float]:
        start, length = abs(move.inputs[move.i]).max(), abs(move.step).max()
        starts_far_out = start > _PLAIN_STEP * length
        return move.angle < min_angle, starts_far_out, abs(math.log10(length / _PLAIN_STEP))

    candidates = sorted(moves, key=awkwardness)[:_CANDIDATES]
    shrunk = (_shrink(subject, x, min(min_angle, x.angle / 2)) for x in candidates)
    return min(islice(filter(None, shrunk), _SIMPLIFIED), key=_digits, default=None)


def _digits(witness: Witness) -> float:
    """Score how much there is to write down."""
    entries = np.r_[witness.theta, witness.losses.linear.flat, witness.losses.hessians.flat]
    entries = abs(entries[entries != 0])
    return float((1 + abs(np.log2(entries)) + np.where(entries % 1, _FRACTION_COST, 0)).sum())


def _confirm(
    subject: Subject, linear: Array, i: int, hessian: Array, theta: Array
) -> Witness | None:
    """Evaluate the rule on the losses as stored, as a sceptic would."""
    if not np.isfinite(theta).all() or not _is_semidefinite(hessian):
        return None
    # Adding 0 turns -0 into 0.
    losses, omega = one_curved_loss(linear + 0.0, i, hessian + 0.0), np.zeros(len(theta))
    g = np.array([losses.gradients(x) for x in (theta, omega)])  # a batch rounds otherwise
    a, b = subject.rule.attempt(g)
    gap, error = theta @ (a - b), subject.rounding.bound(abs(g).max(), a, b)
    if not gap < -error * abs(theta).sum() or theta @ (g[0, i] - g[1, i]) <= 0:
        return None
    subject.rule.require_repeat(g, np.array([a, b]), subject.advice)
    return Witness(losses, theta + 0.0, omega, float(gap))


def _is_semidefinite(hessian: Array) -> bool:
    """Apply the test in floats, which even an exact matrix of rank one can fail."""
    return bool(min(np.linalg.eigvalsh(hessian)[0], np.linalg.eigh(hessian)[0][0]) >= 0)


def _shrink(subject: Subject, move: Turn, min_angle: float) -> Witness | None:
    """Round a move to integers, then make them smaller for as long as it stays misaligned.

    The move is held as one ``table``, in multiples of ``unit``: the inputs, and then the step.
    """

    def is_misaligned(table: Array, unit: float) -> bool:
        change, error = response(subject, unit * table[:-1], move.i, unit * table[-1])
        return bool(misalignment(table[-1], change, error)[1] > min_angle)

    def survives_perturbation(table: Array, unit: float) -> bool:  # so it hangs on no tie
        shift = _PERTURBATION * np.sin(np.arange(table.size) ** 2).reshape(table.shape)
        return all(is_misaligned(table + sign * shift, unit) for sign in (0, 1, -1))

    top = math.ceil(math.log10(abs(move.step).max()))
    units = [float(f"1e{top - digits}") for digits in range(_MAX_DIGITS)]
    for is_valid, unit in product((survives_perturbation, is_misaligned), units):
        table = np.round(np.vstack([move.inputs, move.step]) / unit)
        if is_valid(table, unit):
            break
    else:
        return None
    if is_valid(table, 1.0):
        unit = 1.0
    edits_left, before = _EDITS, np.zeros_like(table)
    while edits_left and not np.array_equal(table, before):
        before = table.copy()
        for edited in _edits(table):
            if edits_left and not np.array_equal(edited, table):
                edits_left -= 1
                if is_valid(edited, unit):
                    table[:] = edited
    inputs, step = unit * table[:-1], table[-1]
    hessian, theta = _integer_loss(step, *response(subject, inputs, move.i, unit * step))
    return _confirm(subject, inputs, move.i, hessian, unit * theta)


def _edits(table: Array) -> Iterator[Array]:
    """Yield simpler copies of ``table``, bold ones first; the caller may update it meanwhile."""

    def blocks(size: int) -> list[slice]:
        widths = [2**k for k in reversed(range(size.bit_length()))]
        return [slice(at, at + width) for width in widths for at in range(0, size, width)[::-1]]

    def scaled(where: Any, factor: float) -> Array:
        copy = table.copy()
        copy[where] = np.sign(table[where]) * np.ceil(abs(table[where]) * factor)
        return copy

    rows, columns = table.shape
    yield from (scaled(np.s_[:, block], 0) for block in blocks(columns))
    yield from (scaled(np.s_[:], factor) for factor in (_TO_SIGN, 0.1, 0.5))
    for factor in 0, _TO_SIGN, 0.5:
        yield from (scaled(np.s_[:-1, k], factor) for k in range(columns))
        yield from (scaled(block, factor) for block in blocks(rows))
    for entry in map(tuple, np.argwhere(table)[::-1]):
        yield from (scaled(entry, factor) for factor in (0, _TO_SIGN, 0.5, 0.65))


def _integer_loss(step: Array, change: Array, error: Array) -> tuple[Array, Array]:
    """Return an integer Hessian, and a point opposing ``change`` that it maps to ``step``."""
    divisor, eye = np.gcd.reduce(step.astype(int)), np.eye(len(step))
    a = step / divisor
    # Start on an axis where <a, theta> = 1. Dividing by a power of two is exact, so prefer one.
    k = min(np.flatnonzero(a), key=lambda j: (math.log2(abs(a[j])) % 1 > 0, abs(a[j])))
    theta = eye[k] / a[k]
    excess = theta @ change + error * abs(theta).sum()
    if excess >= 0:  # slide at right angles to a, until the gap is negative with half to spare
        slides = a[k] * eye - np.outer(a, eye[k])
        slopes = abs(slides @ change) - error * abs(slides).sum(axis=1)
        slide = slides[slopes.argmax()]
        theta = theta - np.sign(slide @ change) * (1.5 * excess // slopes.max() + 1) * slide
    hessian = divisor * np.outer(a, a)
    if abs(theta).max() < _SMALL_INTEGER and not _is_semidefinite(hessian):
        hessian += (theta @ theta) * eye - np.outer(theta, theta)  # definite, in floats too
    return hessian, theta
