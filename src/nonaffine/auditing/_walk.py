"""Step 1 of Theorem 1's proof as a search: move one input, and see where the output goes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .._inputs import Array, Progress
from ._subject import Subject

_DECADES = sorted(range(-8, 9), key=abs)  # ordinary scales first
_INPUTS_PER_DECADE = 8
_LEAST_PROBES = 900  # with few inputs, the walk is repeated until it has made this many moves
_ENOUGH_PROBES = 8000  # with many, it stops here once it has found a violation
_RATIOS = 1e4, 1e6, 1e9, 1e13  # between the entries of one input, up to what float64 resolves
_NOISE_MARGIN = 3  # the bisector is computed from the noisy change too
_REFINE_TRIALS = 150
_FIRST_WIDTH, _LAST_WIDTH = 0.5, 0.05  # of a perturbation, relative to the step's largest entry
_MIN_GAIN = 1.001  # less could be rounding, which differs by CPU


@dataclass(frozen=True, eq=False)
class Move:
    """A change of one input: row ``i`` of ``inputs`` is replaced by ``moved``."""

    inputs: Array
    i: int
    moved: Array

    @property
    def step(self) -> Array:
        """The change in that input."""
        return self.moved - self.inputs[self.i]

    @property
    def after(self) -> Array:
        """All the inputs after the move."""
        inputs = self.inputs.copy()
        inputs[self.i] = self.moved
        return inputs


@dataclass(frozen=True, eq=False)
class Turn(Move):
    """A move that the output does not follow."""

    size: float
    angle: float


@dataclass
class Walk:
    """The sharpest turns met on a walk, and how the rule failed on the way, if it did."""

    turns: list[Turn] = field(default_factory=list)
    failure: str | None = None


def misalignment(step: Array, change: Array, error: Array) -> tuple[Array, Array, Array]:
    """Compare an input's ``step`` with the output's ``change``, along the last axis.

    Returns:
        The proof's bisector; its length, which is about the angle between the two, or 0 if
        ``error`` could explain it; and the size of the witness that it gives.
    """
    step_length, change_length = (np.hypot.reduce(x, axis=-1) for x in (step, change))
    bisector = step / step_length[..., None] - change / change_length[..., None]
    square = (bisector * bisector).sum(axis=-1)
    is_clear = change_length * square > _NOISE_MARGIN * error * abs(bisector).sum(axis=-1)
    angle = np.where(is_clear, np.sqrt(square), 0)
    size = np.where(is_clear, change_length * square / (4 * step_length), 0)
    # Seven digits, so that equally good moves tie, and every CPU picks the same one.
    return bisector, angle.astype(np.float32), size.astype(np.float32)


def response(subject: Subject, inputs: Array, i: int, step: Array) -> tuple[Array, Array]:
    """Return the output's change when input ``i`` takes a step, and a bound on its error."""
    after = inputs.copy()
    after[i] += step
    a, b = subject.rule.attempt(inputs), subject.rule.attempt(after)
    return b - a, subject.rounding.bound(max(abs(inputs).max(), abs(after).max()), a, b)


def find_turns(subject: Subject, progress: Progress) -> Walk:
    """Walk through inputs of every scale, and refine the largest violation on the way."""
    found, n, d, rng = Walk(), subject.n, subject.d, subject.rng
    _walk(subject, rng.normal(size=(n, d)), probe_inputs(n, d, rng, progress), found)
    if not found.turns:
        _walk(subject, np.zeros((n, d)), lopsided_inputs(n, d, rng), found)
    if found.turns:
        found.turns.append(_refine(subject, max(found.turns, key=lambda turn: turn.size)))
    return found


def _walk(
    subject: Subject, g: Array, targets: Iterable[tuple[float, Array]], found: Walk
) -> None:
    """Go from ``g`` to each target in turn, one row at a time in a random order.

    Every input thus moves at every scale, and a rule that is affine in two regions but not
    across them is caught on the way between.
    """
    rule, rounding, enough = subject.rule, subject.rounding, subject.probes + _ENOUGH_PROBES
    for scale, target in targets:
        start, order = g.copy(), subject.rng.permutation(len(g))
        outputs = [rule.attempt(g)]
        for i in order:
            g[i] = target[i]
            outputs.append(rule.attempt(g))
        path, largest = np.array(outputs), max(abs(start).max(), abs(target).max())
        changes = np.diff(path, axis=0)

        answered = int(np.isfinite(changes[:, 0]).sum())
        subject.probes += answered
        if answered == len(g):
            subject.scales.add(scale)
        elif not rounding.may_overflow(largest):
            found.failure = found.failure or rule.failure

        error = rounding.bound(largest, path[:-1], path[1:])
        _, angle, size = misalignment((target - start)[order], changes, error)
        for k in sorted({int(size.argmax()), int(angle.argmax())}) if angle.any() else []:
            before, i = start.copy(), int(order[k])
            before[order[:k]] = target[order[:k]]
            after = before.copy()
            after[i] = target[i]
            rule.require_repeat(before, path[k], subject.advice)
            rule.require_repeat(after, path[k + 1], subject.advice)
            found.turns.append(Turn(before, i, target[i], float(size[k]), float(angle[k])))
        if found.turns and subject.probes > enough:
            return


def _refine(subject: Subject, best: Turn) -> Turn:
    """Perturb a move at random, keeping each trial that enlarges its violation."""
    i, rng = best.i, subject.rng
    for width in np.geomspace(_FIRST_WIDTH, _LAST_WIDTH, _REFINE_TRIALS):
        inputs, step = best.inputs.copy(), best.step
        start_noise, step_noise = width * abs(step).max() * rng.normal(size=(2, len(step)))
        if rng.integers(2):  # half the trials also shift the start
            inputs[i] += start_noise
        step += step_noise
        _, angle, size = misalignment(step, *response(subject, inputs, i, step))
        if size > _MIN_GAIN * best.size:
            best = Turn(inputs, i, inputs[i] + step, float(size), float(angle))
    return best


def probe_inputs(
    n: int, d: int, rng: np.random.Generator, progress: Progress = iter
) -> Iterator[tuple[float, Array]]:
    """Yield the sets of inputs to visit, each with its scale."""
    rounds = math.ceil(_LEAST_PROBES / (_INPUTS_PER_DECADE * len(_DECADES) * n))
    for decade in progress(_DECADES * rounds):
        scale = float(f"1e{decade}")
        spread = scale * 10 ** rng.uniform(-0.3, 0.3)  # off the round numbers that rules use
        first, second, small, outliers, shared = spread * rng.normal(size=(5, n, d))
        for inputs in (
            first,
            second,  # ordinary moves
            second + small / 30,  # small ones
            100 * outliers,  # which also straddle any threshold in between
            scale * rng.integers(-2, 3, (n, d)),  # ties
            abs(shared[0]) + first / 100,  # near agreement
            np.tile(small[0], (n, 1)),  # through two camps, to full agreement
            np.zeros((n, d)),
        ):
            yield scale, inputs


def lopsided_inputs(n: int, d: int, rng: np.random.Generator) -> Iterator[tuple[float, Array]]:
    """Yield inputs around scale 1 whose rows or columns differ in size by a large ratio.

    These cross a threshold that a rule sets relative to its own input.
    """
    for ratio in _RATIOS:
        small, other = rng.normal(size=(2, n, d)) / math.sqrt(ratio)
        row, column = np.arange(n)[:, None] == rng.integers(n), np.arange(d) == rng.integers(d)
        yield 1.0, small
        for is_large in row, ~row, column, ~column:
            inputs = np.where(is_large, ratio * small, small)
            yield 1.0, inputs
            yield 1.0, inputs + other
