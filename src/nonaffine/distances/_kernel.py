"""One step of the noisy chain in one dimension, as a matrix on a grid."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import rules
from .._calling import Caller, unbound
from .._forms import Recipe
from .._inputs import Array, Rule, batch_size, finite, positive, require_memory
from .._pieces import spans
from .._sampling import minibatches
from ..losses import Clients, Losses, aggregate, common_size, formula_of

SLACK = 1e-6  # of the spacing, for the rounding in np.linspace
_MATRICES = 6  # the two kernels, and the work of building or squaring one
_MOST_BATCHES = 5000  # each costs a pass over the kernel
_LOG_FLOOR = -300  # of a Gaussian's tail, because subnormal numbers are slow
_ORDERED = rules.affine, rules.krum, rules.smea  # our rules that heed the order of their inputs
_ADVICE = "a grid follows only a plain rule, so sample with distances.bracket"

# A smooth rule's sixth differences, on a grid four times finer, are below this share of its
# largest first difference. A kink's are of the same size as that, and a jump's are larger.
_SMOOTH, _FINER, _ORDER = 1e-3, 4, 6
# A piece of a cell may miss this share of the most that the rule moves over a cell.
_AREA = 1e-4
# A piece's ends, and Gauss's two nodes.
_NODES = np.array([0, 0.5 - 12**-0.5, 0.5 + 12**-0.5, 1])


class GridChain:
    """The chain of ``dynamics.descend`` with noise, on a checked grid ``x`` of spacing ``h``."""

    def __init__(
        self,
        rule: Rule,
        losses: Losses,
        grid: Any,
        gamma: float,
        noise: float,
        batch: int | None,
    ) -> None:
        recipe, (n, d) = Recipe(rule), common_size(losses)
        self._call, self._losses = Caller(recipe.plain(_ADVICE)), losses
        self._gamma = float(positive("gamma", gamma))
        self._width = float(gamma * positive("noise", noise))
        self.x = x = finite("grid", grid).astype(float)
        if d != 1:
            raise ValueError(f"losses must have d=1 to fit on a grid, got d={d}")
        h = np.diff(x) if x.ndim == 1 and x.size > 2 else np.zeros(1)
        if h[0] <= 0 or np.ptp(h) > SLACK * h[0]:
            raise ValueError("grid must rise in equal steps, as from np.linspace(-8, 8, 321)")
        if h[0] > (1 + SLACK) * self._width / 2:
            raise ValueError(
                f"grid is too coarse for the noise: its spacing is {h[0]:.3g}, "
                f"and must be at most gamma * noise / 2 = {self._width / 2:.3g}"
            )
        self.h = float(h[0])
        entries = x.size * max(_MATRICES * x.size, n)
        require_memory(
            entries, f"a grid of {x.size:,} points", "use a coarser or narrower grid"
        )
        self._batches = self._list_batches(n if batch is None else batch_size(batch, n))
        recipe.require_promise(losses.gradients(x[:1], self._batches[0][1]), _ADVICE)

    def _list_batches(self, b: int) -> list[tuple[float, Array | None]]:
        """Return the chance and the samples of each minibatch, taking equal samples together."""
        losses = self._losses
        if b == losses.n:
            return [(1.0, None)]
        if formula := formula_of(losses):  # it may tell two samples apart between grid points
            held = losses.groups if isinstance(losses, Clients) else range(losses.n)
            traits = [formula.data[rows] for rows in held]
        else:
            traits = list(losses.gradients(self.x[:, None]).swapaxes(0, 1))
        first_like: dict[bytes, int] = {}
        kinds = [
            first_like.setdefault(t.astype(float).tobytes(), i) for i, t in enumerate(traits)
        ]
        if self._call.is_ours and unbound(self._call.function) not in _ORDERED:
            kinds.sort()
        if not (listed := minibatches(kinds, b, most=_MOST_BATCHES)):
            raise ValueError(
                f"batch={b} of {len(first_like)} distinct samples gives over {_MOST_BATCHES} "
                "minibatches to list: use a smaller batch, or sample with distances.bracket"
            )
        return list(zip(listed[1], listed[0], strict=True))

    def _outputs(self, points: Array, rows: Array | None) -> Array:
        found = aggregate([self._call], self._losses, points[..., None], rows, finite_only=True)
        return finite("the gradients", found[..., 0].astype(float))

    def _gaussians(self, points: Array, outputs: Array) -> Array:
        """Return the law after a step from each point, as rows that sum to 1."""
        centres = np.clip(points - self._gamma * outputs, self.x[0], self.x[-1])
        bumps = np.square((self.x - centres[:, None]) / (self._width * math.sqrt(2)))
        np.exp(-np.minimum(bumps, -_LOG_FLOOR, out=bumps), out=bumps)
        return np.divide(bumps, bumps.sum(axis=1, keepdims=True), out=bumps)

    def from_points(self, points: Array) -> Array:
        """Return the law after one step from each of these points."""
        kernel = np.zeros((len(points), len(self.x)))
        for chance, rows in self._batches:
            outputs = self._outputs(points, rows)
            for span in spans(len(points), len(self.x)):
                kernel[span] += chance * self._gaussians(points[span], outputs[span])
        return kernel

    def is_smooth(self) -> bool:
        """Tell whether the grid's points can stand for the cells around them."""
        fine = np.linspace(self.x[0], self.x[-1], _FINER * (len(self.x) - 1) + 1)
        steps = (np.diff(self._outputs(fine, rows)) for _, rows in self._batches)
        return all(abs(np.diff(s, _ORDER - 1)).max() <= _SMOOTH * abs(s).max() for s in steps)

    def from_cells(self) -> Array:
        """Return the kernel for a rule with jumps or kinks, which may fall between two points.

        Row i averages over what the rule does between points i - 1 and i + 1, with weights that
        fall linearly to 0 there. So it moves with a jump, however little that moves.
        """
        kernel = np.zeros((len(self.x), len(self.x)))
        for chance, rows in self._batches:
            for cells, places, weight, outputs in self._quadrature(rows):
                for span in spans(len(cells), len(self.x)):
                    left, place = cells[span], places[span]
                    for i, share in (left, 1 - place), (left + 1, place):
                        laws = self._gaussians(self.x[i], outputs[span])
                        np.add.at(kernel, i, chance * weight * share[:, None] * laws)
        return kernel

    def _quadrature(self, rows: Array | None) -> Iterator[tuple[Array, Array, float, Array]]:
        """Halve the cells until the rule is straight on each piece, and yield the pieces' nodes.

        Each has its cell, its place there from 0 to 1, its weight, and the rule's output.
        """
        cells, starts, length = np.arange(len(self.x) - 1), np.zeros(len(self.x) - 1), 1.0
        allowed = None
        while len(cells):
            places = starts[:, None] + length * _NODES
            outputs = self._outputs(self.x[cells, None] + self.h * places, rows)
            if allowed is None:
                allowed = _AREA * np.ptp(outputs, axis=1).max()
            straight = outputs[:, :1] + (outputs[:, -1:] - outputs[:, :1]) * _NODES
            bent = (length * abs(outputs - straight).max(axis=1) > allowed) & (length > _AREA)
            for node in 1, 2:
                yield cells[~bent], places[~bent, node], length / 2, outputs[~bent, node]
            length /= 2
            cells, starts = np.tile(cells[bent], 2), np.r_[starts[bent], starts[bent] + length]
