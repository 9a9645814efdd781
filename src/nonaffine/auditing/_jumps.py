"""Look for a jump of the output that opposes a move within a class of losses.

Slopes cannot show one, since a short pair hardly ever lies across it. Long pairs do.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.linalg import norm

from .._inputs import Array, normalised
from ._loss_class import LossClass
from ._pairs import Line, Pair, measured
from ._slopes import Slopes
from ._subject import Subject, fastest_cell

AGAINST, ALONG = -1, 1  # how a jump may lie to the move that crosses it

_SCALES = [float(f"1e{decade}") for decade in sorted(range(-6, 7), key=abs)]
_CHORDS, _EVERY = 72, 3  # each takes about 15 calls, and every third is searched twice
_RAYS = 12  # each takes about 50 calls
_STATIONS = np.geomspace(0.1, 1000, 25)  # on a ray, relative to the size of the other inputs
_CELLS = 2.0**24  # between two stations
_SUDDEN = 1000  # a cell this many times faster than its stretch of the ray holds a jump
_CLEARANCE = 4  # times the rounding error, or that alone could carry a pair across the jump
_HALVINGS = 32  # a drop over 2**-32 of the gradients' size counts as a jump
_PATIENCE, _FADE = 8, 3  # after 8 halvings, give up on a change that has halved in the last 3
_RETRIES = 8  # at a jump that is known


def find_jump(subject: Subject, losses: LossClass, near: Pair | None = None) -> Pair | None:
    """Return a very short pair across a jump, with a negative ratio, if one is found.

    ``near`` is such a pair in another class, and so shows where to look first.
    """
    for _ in range(_RETRIES if near else 0):
        if near and (jump := _turned(subject, losses, near)):
            return jump
    for pair, look_twice in _long_pairs(subject, losses):
        if jump := close_in(subject, losses, pair, AGAINST):
            return jump
        edge = close_in(subject, losses, pair, ALONG) if look_twice else None
        if edge and (jump := _turned(subject, losses, edge)):
            return jump
    return None


def close_in(subject: Subject, losses: LossClass, pair: Pair, sign: int) -> Pair | None:
    """Halve a pair down to a jump, ``AGAINST`` its direction or ``ALONG`` it.

    A pair's ratio is the mean of its halves' ratios, so one half is at least as extreme.
    """
    shortest = 2.0**-_HALVINGS * pair.size / losses.L
    heights: list[float] = []
    while pair.length > shortest:
        middle = pair.points.mean(axis=0)
        output = subject.rule.attempt(pair.gradients(middle))
        halves = (pair.outputs - output) @ (pair.points[0] - pair.points[1]) * [1, -1]
        points, outputs = pair.points.copy(), pair.outputs.copy()
        dropped = (sign * halves).argmin()
        points[dropped], outputs[dropped] = middle, output
        pair = measured(subject, pair, points, outputs)
        heights.append((sign * pair.ratio - pair.error) * pair.length)
        if len(heights) > _PATIENCE and not heights[-1] > max(heights[-1 - _FADE] / 2, 0):
            return None
    return pair if len(heights) > _PATIENCE else None


def _turned(subject: Subject, losses: LossClass, edge: Pair) -> Pair | None:
    """Cross a known jump in the worst direction, which the Jacobians beside it show."""
    omega, slopes = edge.points[1], Slopes(subject, losses)
    climber = slopes.score(losses.state(edge.gradients(omega), omega)[None])
    # The jump inflates the Jacobians, and with them the gain.
    pair = measured(subject, replace(slopes.line(climber, losses.L), gain=edge.gain))
    return close_in(subject, losses, pair, AGAINST) if pair.ratio < 0 else None


def _long_pairs(subject: Subject, losses: LossClass) -> Iterator[tuple[Pair, bool]]:
    """Yield pairs that may lie across a jump, and whether to look for one along them too."""
    for turn in range(_CHORDS):
        yield _chord(subject, losses, _draw(subject, turn)), turn % _EVERY == 0
    for turn in range(_RAYS):
        if pair := _outlier(subject, losses, _draw(subject, turn)):
            yield pair, True


def _draw(subject: Subject, turn: int) -> Array:
    """Return a random state. Half have the scale 1, and half are centred on 0."""
    scale = _SCALES[turn // 2 % len(_SCALES)] if turn % 2 else 1.0
    subject.note_scales(scale)
    state = scale * subject.rng.normal(size=(subject.n + 1, subject.d))
    state[0] *= subject.rng.integers(2)
    return state


def _chord(subject: Subject, losses: LossClass, state: Array) -> Pair:
    """Return a long random pair, whose gradients move well apart from each other."""
    u = normalised(subject.rng.normal(size=subject.d))
    p = subject.rng.normal(size=(losses.hessian_count(subject.n), subject.d))
    spread = max(losses.L - losses.mu, subject.step * losses.L)
    reach = state[1:].std() * 10 ** subject.rng.uniform(0, 1) / spread
    return _around(subject, losses, state, p, reach * u)


def _outlier(subject: Subject, losses: LossClass, state: Array) -> Pair | None:
    """Send one input away from the rest, and return a pair across any jump on its way.

    No chord takes an input so far out, so chords miss a rule that filters outliers.
    """
    i, size = subject.rng.integers(subject.n), state[1:].std()
    u = normalised(state[1 + i])

    def placed(distances: Array) -> Array:
        states = np.tile(state, (len(distances), 1, 1))
        states[:, 1 + i] = size * distances[:, None] * u
        return states

    outputs = subject.rule.attempt(losses.gradients(placed(_STATIONS)))
    speeds = np.nan_to_num(norm(np.diff(outputs, axis=0), axis=1) / np.diff(_STATIONS))
    k = speeds.argmax()
    start, cell = _STATIONS[k], (_STATIONS[k + 1] - _STATIONS[k]) / _CELLS

    def outputs_at(cells: Array, _: Array) -> Array:
        return subject.rule.attempt(losses.gradients(placed(start + cells * cell)))

    ends, (inside, outside) = fastest_cell(outputs_at, np.array([_CELLS]))
    if not norm(outside - inside) / cell > _SUDDEN * speeds[k]:
        return None
    state = placed((start + ends[0] * cell) * (1 - _CLEARANCE * subject.step**2))[0]
    # These pulls give input i the curvature L along the ray, and the others mu.
    p = np.where(np.arange(subject.n)[:, None] == i, -u, u)
    reach = subject.step * abs(state).max() / losses.L
    return _around(
        subject, losses, state, p[[i]] if losses.family == "common" else p, reach * u
    )


def _around(subject: Subject, losses: LossClass, state: Array, p: Array, half: Array) -> Pair:
    """Return the pair omega +- half, on the losses that are worst for the pulls ``p``."""
    hessians, omega = losses.worst_hessians(p, normalised(half), state), losses.point(state)
    g = losses.gradients(state)
    gain = abs(subject.rule.attempt(abs(g)) - subject.rounding.centre).max() / abs(g).max()
    points = np.array([omega + half, omega - half])
    return measured(subject, Line(hessians, g - hessians @ omega, points, gain))
