"""The search for a bad neighbour, and the distance that SGD reaches on it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.linalg import norm

from .. import distances, dynamics, rules
from .._inputs import Array, Progress, normalised
from ..losses import LeastSquares, Logistic

Linear = LeastSquares | Logistic

_HORIZON, _LONGEST = 2000, 10_000  # steps run for "all times", and at most
_WORK = 2 * 10**9  # entries of the data read by the search, and by the paths: some seconds each
_HELD = 2**23  # entries of all the paths' minibatches at one step, which are held at once
_DRAW = 8  # drawing one sample costs about as much as reading this many entries
_EFFECTIVE_PATHS = 200  # twice what distances.bracket needs
_ANGLES = np.linspace(0, np.pi / 2, 6)


@dataclass(frozen=True, eq=False)
class Measurement:
    """What was run. It is empty if nothing was, and has no bracket if that would cost too much."""

    neighbour: Linear | None = None
    steps: int = 0
    full_batch_distance: float | None = None
    bracket: distances.Bracket | None = None


def measure(
    losses: Linear,
    *,
    eta: float,
    batch: int,
    steps: int | None,
    start: Array,
    seed: int,
    progress: Progress,
) -> Measurement:
    """Pick the neighbour that moves full-batch descent farthest, and bracket W1 for SGD on it."""
    per_step = losses.n * losses.d
    steps = min(steps or _HORIZON, _LONGEST, max(_WORK // (2 * per_step), 1))

    def end(family: Linear, progress: Progress | None = None) -> Array:
        return dynamics.descend(
            rules.mean, family, start, gamma=eta, steps=steps, keep=[steps], progress=progress
        )[0]

    theta = end(losses, progress)
    response = _Response(losses, theta, eta, steps)
    swaps = response.candidates()[: max(_WORK // (steps * per_step) - 1, 1)]
    apart = np.array([end(losses.replace(*swap)) for swap in progress(swaps)]) - theta
    worst = int(norm(apart, axis=1).argmax())
    neighbour, distance = losses.replace(*swaps[worst]), float(norm(apart[worst]))

    bracket = None
    paths = 1 if batch == losses.n else response.paths(apart[worst], batch / losses.n)
    most_paths = max(min(_WORK // steps, _HELD) // (batch * (losses.d + _DRAW)), 1)
    while distance and bracket is None and paths <= most_paths:
        run = dynamics.coupled(
            rules.mean,
            losses,
            neighbour,
            np.tile(start, (paths, 1)),
            gamma=eta,
            steps=steps,
            batch=batch,
            seed=seed,
            keep=[steps],
            progress=progress,
        )
        try:
            bracket = distances.bracket(run)
        except ValueError:  # too few of the paths carry the distance
            paths *= 4
    return Measurement(neighbour, steps, distance, bracket)


class _Response:
    """How full-batch descent, linearised at its end, answers a change in one sample."""

    def __init__(self, losses: Linear, theta: Array, eta: float, steps: int) -> None:
        self.x, self.y = losses.features.astype(float), losses.targets.astype(float)
        self.theta, self.steps, self.has_labels = theta, steps, isinstance(losses, Logistic)
        fitted = self._fitted(self.x)
        weights = fitted * (1 - fitted) if self.has_labels else 1
        curvatures, self.axes = np.linalg.eigh(self.x.T * weights @ self.x / losses.n)
        rates = eta * (curvatures.clip(0) + float(losses.ridge))
        self.factors = 1 - rates  # by which a step shrinks a difference along each axis
        gains = self._sum_of_powers(self.factors)
        self.gain = self.axes * (gains / gains.max()) @ self.axes.T  # only its shape matters
        self.pushes = (fitted - self.y)[:, None] * self.x @ self.gain

    def _fitted(self, rows: Array) -> Array:
        linear = rows @ self.theta
        return (1 + np.tanh(linear / 2)) / 2 if self.has_labels else linear

    def _sum_of_powers(self, factors: Array) -> Array:
        return np.array([np.sum(factor ** np.arange(self.steps)) for factor in factors])

    def candidates(self) -> list[tuple[int, Array, float]]:
        """Return twelve replacements (i, row, target), the most promising first.

        Each row is as long as allowed, with the lowest target. It lies between the direction that
        makes its error largest and another: the flattest, or that against the strongest sample.
        """
        flattest = self.axes[:, 0] * math.copysign(1, self.axes[:, 0] @ self.theta)
        against = -normalised(self.pushes[norm(self.pushes, axis=1).argmax()])
        along = np.outer(np.sin(_ANGLES), normalised(self.gain @ self.theta))
        directions = np.vstack(
            [np.outer(np.cos(_ANGLES), v) + along for v in (flattest, against)]
        )
        rows = norm(self.x, axis=1).max() * normalised(directions)
        target = 0.0 if self.has_labels else -float(abs(self.y).max())
        pushes = (self._fitted(rows) - target)[:, None] * rows @ self.gain
        # Each replaces the sample whose own push is most opposed to it.
        replaced = [int(norm(self.pushes - push, axis=1).argmax()) for push in pushes]
        promise = norm(self.pushes[replaced] - pushes, axis=1)
        return [(replaced[k], rows[k], target) for k in np.argsort(-promise, kind="stable")]

    def paths(self, difference: Array, chance: float) -> int:
        """Estimate how many paths a bracket needs, if a step draws the sample with this chance.

        Each draw adds a kick that then fades, and the distance varies with the number of kicks.
        """
        fading = abs(self.factors) @ normalised(difference @ self.axes) ** 2
        total, squares = self._sum_of_powers(np.array([fading, fading**2]))
        return math.ceil(_EFFECTIVE_PATHS * (1 + (1 - chance) * squares / (chance * total**2)))
