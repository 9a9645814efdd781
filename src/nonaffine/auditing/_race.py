"""The one search behind a modulus, a threshold and a sensitivity; see docs/auditing.md.

It minimises a judge's score over *states*, the rows (z, y_1, ..., y_n) that stand for the inputs
z + y_i. Many climbers start, and the worse ones drop out in stages.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._inputs import Array, Progress
from ._subject import Subject, comparable

ENTRANTS = 512

_SCALES = 10.0 ** np.arange(-8, 8.1, 0.25)
_RAYS, _ANYWHERE = 4, 0.1  # rays that look for bends, and the share of starts that ignore them
_SHIFTED = 16  # starts in which each coordinate puts the inputs in another order
_HEATS = (64, 10), (24, 10)  # how many climbers are kept, and how many steps each takes
_FINALS = (12, 15), (6, 20), (3, 25), (1, 70)
_BROOD, _SAMPLE = 8, 24  # mutants that are screened in a step of a heat, and of a final
_WIDTH, _RATE = 0.3, 0.1  # the Gaussian's first width, and how fast it adapts
_ELITE = np.log(8.5 / np.arange(1, 9))  # the weights of the best third of a sample
_ELITE /= _ELITE.sum()


@dataclass
class Climbers:
    """States, their scores, and the judge's notes on them. Each array has a row for each."""

    states: Array
    scores: Array
    notes: dict[str, Array]

    @staticmethod
    def joined(parts: list[Climbers]) -> Climbers:
        return Climbers(
            np.concatenate([part.states for part in parts]),
            np.concatenate([part.scores for part in parts]),
            {
                name: np.concatenate([part.notes[name] for part in parts])
                for name in parts[0].notes
            },
        )

    def __getitem__(self, rows: Array | slice) -> Climbers:
        notes = {name: note[rows] for name, note in self.notes.items()}
        return Climbers(self.states[rows], self.scores[rows], notes)

    def ranking(self) -> Array:
        return _ranking(self.scores)

    def advance(self, new: Climbers) -> Climbers:
        """Keep each new state that is no worse. Ties cross the plateaus of a selection rule."""
        count = len(self.scores)
        is_kept = comparable(new.scores) <= comparable(self.scores)
        return Climbers.joined([self, new])[np.arange(count) + count * is_kept]


class Judge(Protocol):
    """Scores states. Lower is better, and a state on which the rule fails scores infinity."""

    def score(self, states: Array, parents: Climbers) -> Climbers:
        """Score one child of each parent."""

    def screen(self, broods: Array, parents: Climbers) -> Array:
        """Estimate cheaply the scores of several children of each, along a first axis."""


def race(
    judge: Judge,
    climbers: Climbers,
    rng: np.random.Generator,
    progress: Progress,
    goal: float = -math.inf,
) -> Climbers:
    """Return the winner, alone in its batch. A score as low as ``goal`` ends the race."""
    heats, finals = (
        [kept for kept, steps in x for _ in range(steps)] for x in (_HEATS, _FINALS)
    )
    for turn, kept in enumerate(progress(heats + finals)):
        if climbers.scores.min() <= goal:
            break
        best = climbers.ranking()[:kept]
        climbers = climbers[best]
        if turn < len(heats):
            # Screening favours small changes, so every other step goes without.
            children = _mutants(judge, climbers, _BROOD if turn % 2 else 1, rng)
        else:
            if turn == len(heats):
                gaussians = _Gaussians(climbers.states)
            else:
                gaussians.keep(best)
            children = gaussians.step(judge, climbers, rng)
        climbers = climbers.advance(judge.score(children, climbers))
    return climbers[climbers.ranking()[:1]]


def active_scales(subject: Subject) -> Array:
    """Draw a scale for each entrant, mostly where the rule bends along rays from 0."""
    g = _SCALES[:, None, None, None] * subject.rng.normal(size=(_RAYS, subject.n, subject.d))
    outputs, steps = subject.rule.attempt(g), np.diff(_SCALES)[:, None]
    slopes = np.diff(outputs, axis=0) / steps[..., None]
    errors = subject.rounding.bound(largest(g[1:]), outputs[1:], outputs[:-1]) / steps
    bends = abs(np.diff(slopes, axis=0)).max(axis=-1) - errors[1:] - errors[:-1]
    weights, scales = np.fmax(bends, 0).sum(axis=1), _SCALES[1:-1]
    if not weights.any():  # the rule is homogeneous, so one scale is as good as another
        weights = np.where(scales == 1, 1.0, 0.0)
    chances = (1 - _ANYWHERE) * weights / weights.sum() + _ANYWHERE / len(scales)
    return subject.rng.choice(scales, ENTRANTS, p=chances)


def starts(scales: Array, n: int, d: int, rng: np.random.Generator) -> Array:
    """Return a state of each scale: a cloud, perhaps with outliers, clusters, or equal inputs."""
    count, each = len(scales), np.arange(len(scales))
    tails = rng.uniform(0, 1, (count, 1, 1)) * rng.normal(size=(count, n + 1, 1))
    states = np.exp(tails) * rng.normal(size=(count, n + 1, d))
    z, y = states[:, 0], states[:, 1:]
    z *= rng.integers(2, size=(count, 1))  # half the states are centred on 0

    # Pull the inputs towards one, two or three of them: not at all, most of the way, or all of it.
    leaders = rng.integers(rng.integers(1, 4, (count, 1)), size=(count, n)) % n
    pull = rng.choice([0, 0, 0.7, 0.9, 1], (count, 1, 1))
    y[:] = (1 - pull) * y + pull * y[each[:, None], leaders]

    # In a quarter, put one input near the others' mean, where a rule that reweights is steepest.
    some = each[rng.random(count) < 0.25]
    i = rng.integers(n, size=len(some))
    y[some, i] = (y[some].sum(axis=1) - y[some, i]) / max(n - 1, 1) + 0.03 * y[some, i]

    # A rule that trims is at its worst when the coordinates keep different inputs.
    ranks = (np.arange(n)[:, None] + np.arange(d) * n // d) % n
    y[:_SHIFTED] = (4 * ranks - 2 * n + 0.1 * rng.normal(size=(_SHIFTED, n, d))) / n
    return states * scales[:, None, None]


def largest(x: Array) -> Array:
    """Return the largest entry of each matrix."""
    return abs(x).max(axis=(-2, -1))


def _typical(states: Array) -> Array:
    return np.median(abs(states[..., 1:, :]), axis=(-2, -1), keepdims=True)


def _ranking(scores: Array) -> Array:
    return np.argsort(comparable(scores), axis=0, kind="stable")


def _mutants(judge: Judge, parents: Climbers, brood: int, rng: np.random.Generator) -> Array:
    """Return, for each parent, the most promising of a brood of mutants."""
    broods = _mutated(np.tile(parents.states, (brood, 1, 1)), rng)
    if brood == 1:
        return broods
    broods = broods.reshape(brood, *parents.states.shape)
    return broods[_ranking(judge.screen(broods, parents))[0], np.arange(len(parents.states))]


def _mutated(old: Array, rng: np.random.Generator) -> Array:
    """Change each state in one of seven ways, by a width from 0.5% to all of a typical entry."""
    count, rows, d = old.shape
    each = np.arange(count)
    (i, j), k = rng.integers(1, rows, (2, count)), rng.integers(d, size=count)
    width = 10 ** rng.uniform(-2.3, 0, (count, 1, 1))
    noise = _typical(old) * rng.normal(size=old.shape)
    small = width * noise

    rescaled, jittered, shifted, moved, joined, swapped, redrawn = kinds = np.array([old] * 7)
    rescaled *= np.exp(width * rng.normal(size=width.shape))
    jittered += small
    shifted[:, 0] += small[:, 0]
    moved[each, i] += 3 * small[:, 0]
    joined[each, i] = old[each, j] + small[:, 0] / 10
    swapped[each, i, k], swapped[each, j, k] = old[each, j, k], old[each, i, k]
    redrawn[each, i, k] = 3 * noise[:, 0, 0]
    return kinds[rng.integers(len(kinds), size=count), each]


class _Gaussians:
    """A Gaussian for each finalist, which follows the ridges and kinks where mutations stall."""

    def __init__(self, states: Array) -> None:
        self.centres = states
        self.roots = _WIDTH * _typical(states) * np.eye(states[0].size)  # of the covariances

    def keep(self, rows: Array) -> None:
        self.centres, self.roots = self.centres[rows], self.roots[rows]

    def step(self, judge: Judge, parents: Climbers, rng: np.random.Generator) -> Array:
        """Move each Gaussian towards the best of a sample, and return the very best."""
        count, entries, _ = self.roots.shape
        normals = rng.normal(size=(count, _SAMPLE, entries))
        moves = normals @ self.roots
        broods = self.centres + moves.swapaxes(0, 1).reshape(_SAMPLE, *self.centres.shape)
        elite, each = _ranking(judge.screen(broods, parents))[: len(_ELITE)], np.arange(count)
        self.centres = np.tensordot(_ELITE, broods[elite, each], 1)
        normals, moves = (x[each[:, None], elite.T] for x in (normals, moves))
        self.roots += _RATE * ((_ELITE * normals.mT) @ moves - self.roots)
        return broods[elite[0], each]
