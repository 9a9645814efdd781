"""Estimate a rule's modulus of monotonicity on a class of losses; see docs/auditing.md.

The modulus is the least *ratio* <theta - omega, F(theta) - F(omega)> / |theta - omega|^2, and
quadratics reach it. The search is over *states*: the rows (z, y_1, ..., y_n) of one array, which
stand for the gradients z + y_i at omega. A state with one y gives every input the same gradient.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.linalg import norm

from .._calling import BlackBox
from .._inputs import Array, Progress
from .._precision import SAFETY, Rounding, measure
from ..losses import Quadratics
from ..witness import Witness
from ._result import Audit, with_witness
from ._search import ADVICE, search
from ._witnesses import largest

_SCALES = [float(f"1e{decade}") for decade in sorted(range(-6, 7), key=abs)]
_CHORDS, _EVERY = 72, 3  # each takes about 15 calls, and every third is searched twice
_EQUAL_TRIALS, _FREE_TRIALS = 250, 200  # the least that a climb tries; each takes n d + 2 calls
_FREE_CALLS = 4000  # with few inputs, trials are cheap, and it goes on for this many calls
_MIN_STEP = 1e-5  # of theta, relative to the gradients; float32 needs a longer one
_DIFFERENCE = 1 / 8  # of that step, so that a finite difference crosses fewer kinks
_STARTS, _ROUNDS, _LAST_ROUNDS = 8, 6, 200  # of the alternation between direction and Hessians
_SCALE_POWERS = 0.5 ** np.arange(1, 13)  # these tune a scale to within 0.1%
_HALVINGS = 32  # a drop over 2**-32 of the gradients' size counts as a jump
_PATIENCE, _FADE = 8, 3  # after 8 halvings, give up on a change that has halved in the last 3
_ZOOM = 30  # a second look at the rounding, which a curved rule would inflate
_WORTH_A_REMARK = 1e-6  # an uncertainty in the modulus, relative to L
_TIE = 1e-6  # relative; a smaller gain could be rounding, which differs by CPU


@dataclass(frozen=True)
class LossClass:
    """The mu-strongly convex and L-smooth losses of one family."""

    mu: float
    L: float
    family: str

    def gradients(self, state: Array) -> Array:
        """Return the gradients that a state stands for."""
        if self.family == "linear" and not self.mu:  # only the ridge term can add z
            return state[1:]
        return state[1:] + state[0]

    def point(self, state: Array) -> Array:
        """Return omega. In a linear model, y_i lies along the features and z is mu omega."""
        if self.family == "linear" and self.mu:
            return state[0] / self.mu
        return np.zeros_like(state[0])

    def worst_hessians(self, p: Array, u: Array, state: Array) -> Array:
        """Return the Hessians in the class that minimise each <p_i, H_i u>, for a batch of u."""
        eye, u = np.eye(u.shape[-1]), u[..., None, :]
        if self.family == "separable":
            return np.where(p * u < 0, self.L, self.mu)[..., None] * eye
        if self.family == "linear":
            features = _unit(state[1:])
            opposes = np.vecdot(p, features) * np.vecdot(u, features) < 0
            steep = np.where(opposes[..., None], features, 0)
        else:
            steep = _unit(u - _unit(p))
        return self.mu * eye + (self.L - self.mu) * (steep[..., None] * steep[..., None, :])


@dataclass(frozen=True)
class Pair:
    """Quadratics, two points, and the rule's real outputs at them."""

    hessians: Array
    linear: Array
    points: Array
    outputs: Array
    gain: float  # how much the rule magnifies an error in these gradients
    ratio: float
    error: float  # a bound on the rounding in the ratio

    @property
    def score(self) -> float:
        """The most that the ratio could be, without rounding."""
        return math.inf if math.isnan(self.ratio + self.error) else self.ratio + self.error

    @property
    def length(self) -> float:
        return float(norm(self.points[0] - self.points[1]))


@dataclass
class _Hunt:
    """The searches of one audit, and the best pair that any of them has met."""

    rule: BlackBox
    rounding: Rounding
    losses: LossClass
    n: int
    d: int
    rng: np.random.Generator
    best: Pair = field(init=False)

    def __post_init__(self) -> None:
        # This step balances the rounding in a difference against the rule's curvature.
        self.step = max(_MIN_STEP, math.sqrt(SAFETY * self.rounding.relative))
        self.pairs, self.scales, self.least = 0, set[float](), math.inf

    def ask(self, g: Array) -> Array:
        return self.rule.attempt(g if len(g) == self.n else g.repeat(self.n, axis=0))

    def draw(self, rows: int, scale: float) -> Array:
        self.scales.add(float(scale))
        state = scale * self.rng.normal(size=(rows + 1, self.d))
        if self.rng.integers(2):  # half the states are centred on 0
            state[0] = 0
        return state

    def size(self, linear: Array, points: Array) -> float:
        """Return the size of the terms that make up the gradients."""
        return abs(linear).max() + self.losses.L * abs(points).max()

    def pair(
        self,
        hessians: Array,
        linear: Array,
        points: Array,
        gain: float,
        a: Any = None,
        b: Any = None,
    ) -> Pair:
        """Evaluate and note a pair of points. The outputs ``a`` and ``b`` may be known already."""
        a = self.ask(hessians @ points[0] + linear) if a is None else a
        b = self.ask(hessians @ points[1] + linear) if b is None else b
        delta, size = points[0] - points[1], self.size(linear, points)
        error = self.rounding.bound(size, a, b) + SAFETY * self.rounding.relative * gain * size
        ratio, error = np.array([delta @ (a - b), error * norm(delta)]) / (delta @ delta)
        pair = Pair(
            hessians, linear, points, np.array([a, b]), gain, float(ratio), float(error)
        )
        self.least = min(self.least, pair.score)
        if pair.score <= self.least + _TIE * abs(self.least):  # the last pairs are the tidiest
            self.best = pair
        self.pairs += 1
        return pair

    def evaluate(self, state: Array, rounds: int = _ROUNDS) -> Pair:
        """Return the short pair at a state that the rule's Jacobians say is worst."""
        g, omega = self.losses.gradients(state), self.losses.point(state)
        base, step = self.ask(g), self.step * abs(g).max()
        rows = 1 if self.losses.family == "common" else len(g)  # its inputs move together
        jacobians = np.empty((rows, self.d, self.d))  # transposed, one for each input
        for i, k in np.ndindex(rows, self.d):
            move = np.zeros((rows, self.d))
            move[i, k] = _DIFFERENCE * step
            jacobians[i, k] = (self.ask(g + move) - base) / move[i, k]
        jacobians[~np.isfinite(jacobians)] = 0

        u = _unit(self.rng.normal(size=(_STARTS, self.d)))
        for _ in range(rounds):  # the worst Hessians for u, and the worst u for the Hessians
            hessians = self.losses.worst_hessians(np.inner(u, jacobians), u, state)
            jacobian = (hessians @ jacobians).sum(axis=1)
            values, vectors = np.linalg.eigh(jacobian + jacobian.mT)
            u = vectors[..., 0] * np.copysign(1, np.vecdot(u, vectors[..., 0]))[:, None]
        k = values[:, 0].argmin()
        points = np.array([omega + step / self.losses.L * u[k], omega])
        gain = abs(jacobians).sum(axis=(0, 1)).max()
        return self.pair(hessians[k], g - hessians[k] @ omega, points, gain, b=base)

    def mutate(self, state: Array) -> Array:
        rng, new, rows = self.rng, state.copy(), len(state) - 1
        width = 10 ** rng.uniform(-2, 0)
        kinds = ["rescale", "jitter", "entry"]
        match rng.choice([*kinds, "row", "swap", "swap"] if rows > 1 else kinds):
            case "rescale":
                new *= np.exp(width * rng.normal())
            case "jitter":  # at a constant length, to stay on a clipping sphere
                new += width * abs(new).max() * rng.normal(size=new.shape)
                new *= norm(self.losses.gradients(state)) / norm(self.losses.gradients(new))
            case "entry":
                new[rng.integers(rows + 1), rng.integers(self.d)] *= 3 * rng.normal()
            case "row":
                new[1 + rng.integers(rows)] = new[1:].std() * rng.normal(size=self.d)
            case "swap":  # two entries of a column, which changes who is trimmed there
                two, k = 1 + rng.choice(rows, 2, replace=False), rng.integers(self.d)
                new[two, k] = new[two[::-1], k]
        return new

    def climb(self, rows: int, trials: int, progress: Progress = iter) -> None:
        """Start from the best of one state at each scale, and keep the mutations that help."""
        state = self.draw(rows, 1)
        current = self.evaluate(state)

        def offer(new: Array, *, ties: bool = False) -> bool:
            nonlocal state, current
            pair = self.evaluate(new)
            margin = pair.error / SAFETY + _TIE * abs(pair.ratio)
            is_better = pair.score < current.score + (margin if ties else -margin)
            if is_better:
                state, current = new, pair
            return is_better

        def tune_scale() -> None:  # equal inputs reach a threshold together, as in clipping
            for power in _SCALE_POWERS if rows == 1 else []:
                if not offer(state * 10**-power):
                    offer(state * 10**power)

        for scale in _SCALES[1:]:
            offer(self.draw(rows, scale))
        tune_scale()
        for _ in progress(range(trials)):
            offer(self.mutate(state), ties=True)  # ties cross the plateaus of a selection rule
        tune_scale()
        offer(state / abs(state).max(), ties=True)  # numbers near 1, if the rule allows them
        self.stretch(self.evaluate(state, _LAST_ROUNDS))

    def chord(self, scale: float) -> Pair:
        """Return a long random pair, whose gradients move well apart from each other."""
        losses, state = self.losses, self.draw(self.n, scale)
        u = _unit(self.rng.normal(size=self.d))
        p = self.rng.normal(size=(1 if losses.family == "common" else self.n, self.d))
        hessians, omega = losses.worst_hessians(p, u, state), losses.point(state)
        spread = max(losses.L - losses.mu, self.step * losses.L)
        reach = scale * 10 ** self.rng.uniform(0, 1) / spread
        points = np.array([omega + reach * u, omega - reach * u])
        g = losses.gradients(state)
        gain = abs(self.ask(abs(g)) - self.rounding.centre).max() / abs(g).max()
        return self.pair(hessians, g - hessians @ omega, points, gain)

    def close_in(self, pair: Pair, sign: int) -> Pair | None:
        """Halve a pair down to a jump, against its direction (``sign=-1``) or along it (+1).

        A pair's ratio is the mean of its halves' ratios, so one half is at least as extreme.
        """
        shortest = 2.0**-_HALVINGS * self.size(pair.linear, pair.points) / self.losses.L
        heights: list[float] = []
        while pair.length > shortest:
            middle = pair.points.mean(axis=0)
            output = self.ask(pair.hessians @ middle + pair.linear)
            halves = (pair.outputs - output) @ (pair.points[0] - pair.points[1]) * [1, -1]
            points, outputs = pair.points.copy(), pair.outputs.copy()
            dropped = (sign * halves).argmin()
            points[dropped], outputs[dropped] = middle, output
            pair = self.pair(pair.hessians, pair.linear, points, pair.gain, *outputs)
            heights.append((sign * pair.ratio - pair.error) * pair.length)
            if len(heights) > _PATIENCE and not heights[-1] > max(heights[-1 - _FADE] / 2, 0):
                return None
        return pair if len(heights) > _PATIENCE else None

    def find_jump(self) -> Pair | None:
        """Look along random chords for a jump that opposes the move, within the class."""
        for turn in range(_CHORDS):
            chord = self.chord(_SCALES[turn // 2 % len(_SCALES)] if turn % 2 else 1)
            if jump := self.close_in(chord, -1):
                return jump
            # A jump that goes with this move may go against another, which the Jacobians show.
            if turn % _EVERY == 0 and (edge := self.close_in(chord, +1)):
                omega = edge.points[1]
                z = self.losses.mu * omega
                pair = self.evaluate(np.vstack([z, edge.hessians @ omega + edge.linear - z]))
                pair = replace(pair, gain=edge.gain)  # as the jump inflates the Jacobians
                if pair.ratio < 0 and (jump := self.close_in(pair, -1)):
                    return jump
        return None

    def move_one_input(self) -> None:
        """Try the plain audit's witness. Its losses are convex, and its search goes wider."""
        found = search(self.rule, self.rounding, self.n, self.d, self.rng, iter)
        if w := largest(self.rule, self.rounding, found.moves):
            points = np.array([w.theta, w.omega]) / self.losses.L
            self.pair(self.losses.L * w.losses.hessians, w.losses.linear, points, 0)

    def stretch(self, pair: Pair) -> None:
        """Try longer and shorter pairs on the same line: a longer one has less rounding."""
        theta, omega = pair.points
        for factor in 4.0 ** np.arange(-2, 9):
            for sign in 1, -1:
                points = np.array([omega + sign * factor * (theta - omega), omega])
                self.pair(pair.hessians, pair.linear, points, pair.gain, b=pair.outputs[1])


def audit_class(
    rule: BlackBox,
    rounding: Rounding,
    blank: Audit,
    rng: np.random.Generator,
    progress: Progress,
) -> Audit:
    """Fill in the modulus of a rule, on the class of losses that ``blank`` names."""
    assert blank.mu is not None and blank.L and blank.family
    n, d, losses = blank.n, blank.d, LossClass(blank.mu, blank.L, blank.family)
    if rounding.is_short:
        rounding = measure(rule, n, d, rng, zoom=_ZOOM)
    if rounding.is_short:
        raise ValueError(
            f"the rule is only as precise as {rounding.type_name}, and a modulus needs float32 "
            "or float64; compute in one of those, or leave out L"
        )
    hunt = _Hunt(rule, rounding, losses, n, d, rng)
    jump = hunt.find_jump()
    if not jump:
        hunt.climb(1, _EQUAL_TRIALS)
        hunt.climb(n, max(_FREE_TRIALS, _FREE_CALLS // (n * d + 2)), progress)
        if hunt.best.score >= 0 and losses.mu == 0 and losses.family == "all":
            hunt.move_one_input()
        if hunt.best.score < 0:  # the best pair may lie across a jump
            jump = hunt.close_in(hunt.best, -1)

    best, scales = jump or hunt.best, tuple(sorted(hunt.scales))
    failure = rule.failure or None
    result = replace(blank, jumps=bool(jump), probes=hunt.pairs, scales=scales, failure=failure)
    if best.error > _WORTH_A_REMARK * losses.L and not jump:
        result = replace(result, remarks=(f"Its rounding error is below {best.error:.1g}.",))
    if best.score >= 0:
        return replace(result, modulus=best.ratio if best.ratio > best.error else 0.0)
    hessians = np.broadcast_to(best.hessians, (n, d, d))
    quadratics = Quadratics(hessians + 0.0, np.broadcast_to(best.linear, (n, d)))
    rule.require_repeat(quadratics.gradients(best.points), best.outputs, ADVICE)
    (theta, omega), (a, b) = best.points, best.outputs
    witness = Witness(quadratics, theta, omega, float((theta - omega) @ (a - b)))
    result = replace(result, modulus=-math.inf if jump else best.ratio)
    return with_witness(result, witness, best.outputs, rounding)


def _unit(v: Array) -> Array:
    """Scale vectors to length 1, leaving zero ones as they are."""
    length = np.hypot.reduce(v, axis=-1, keepdims=True)
    return v / np.where(length > 0, length, 1)
