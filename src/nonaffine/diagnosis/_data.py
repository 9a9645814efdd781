"""The losses and their neighbours, in a form that lets all runs share each step."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import norm

from .._inputs import Array, finite
from ..losses import Clients, LeastSquares, Losses, Quadratics, formula_of
from ._curvature import concavity, require_convex

_MAX_D, _MAX_ENTRIES = 200, 10**7  # Jacobians are dense, and a step reads all the data
_MAX_MAGNITUDE = 1e50  # a loss is a product of four such numbers, and must not overflow
_SPOT_CHECKS = np.geomspace(1, 0.01, 8)  # the lengths of the pairs that a formula is tried on


class Data:
    """Checked losses, in several versions: 0 is the original, and each other has one swap.

    Attributes:
        swaps: For each version, ``(i, j)``: sample i is replaced by sample j.
        left_out: How many samples no client holds.
        unit: A typical distance from the origin to a loss's minimiser.
        entries_per_point: How many numbers the gradients at one point take to compute.
    """

    def __init__(
        self, losses: Losses, starts: int, swaps: int, rng: np.random.Generator
    ) -> None:
        self.losses, self.samples, n, d = losses, losses, losses.n, losses.d
        self.groups: tuple[Array, ...] = ()
        if isinstance(losses, Clients):
            self.samples, self.groups = losses.samples, losses.groups
        held = np.concatenate(self.groups, dtype=int) if self.groups else np.arange(n)
        clients, runs = len(self.groups), starts + min(swaps, len(held))
        sizes = {
            "samples * d": max(self.samples.n, len(held)) * d,
            "clients * d**2": clients * d**2,
            "(starts + swaps) * max(d, clients)": runs * max(d, clients),
        }
        if d > _MAX_D:
            raise ValueError(f"losses must have d <= {_MAX_D}, got {d}; take fewer features")
        for name, size in sizes.items():
            if size > _MAX_ENTRIES:
                raise ValueError(f"{name} must be at most {_MAX_ENTRIES:,}, got {size:,}")

        with np.errstate(all="ignore"):
            self.at_origin = losses.gradients(np.zeros(d)).astype(float)
        features = np.asarray(getattr(self.samples, "features", 0), dtype=float)
        top = max(abs(features).max(), abs(self.at_origin).max())
        if top >= _MAX_MAGNITUDE:
            raise ValueError(
                f"losses must have entries below 1e50, got {top:.2g}; rescale them"
            )
        require_convex(losses)
        self.L, self.formula = losses.smoothness, formula_of(losses)
        lengths = norm(finite("the gradients at the origin", self.at_origin), axis=1)
        self.unit = float(lengths.mean()) / self.L or 1.0
        pairs = self.unit * np.random.default_rng(0).normal(size=(len(_SPOT_CHECKS), 2, d))
        for length, (point, step) in zip(_SPOT_CHECKS, pairs, strict=True):
            concavity(losses, point + length * step, point)

        distinct = np.flatnonzero(np.bincount(held))
        self.left_out = self.samples.n - len(distinct)
        self.swaps = np.r_[[[0, 0]], _draw_swaps(distinct, swaps, rng)]
        self._weights = np.transpose([_weight(self.swaps[:, 0], rows) for rows in self.groups])
        self.is_quadratic = isinstance(self.samples, LeastSquares | Quadratics)
        self._hessians, self.entries_per_point = None, n * d
        if self.groups and self.is_quadratic:  # then a step need not read the samples
            self._hessians = losses.hessian_bounds()[0].reshape(n * d, d).T
        elif self.formula:
            self.entries_per_point = len(held) * d

    def length_scale(self, theta: Array) -> Any:
        """Return a length that small distances near ``theta`` are measured against."""
        return norm(theta, axis=-1) + self.unit

    def gradients(self, theta: Array, versions: Array) -> Array:
        """Return the gradients at each row of ``theta``, in that row's version of the data."""
        if self._hessians is None:
            g = self.losses.gradients(theta).astype(float, copy=False)
        else:
            g = (theta @ self._hessians).reshape(-1, *self.at_origin.shape) + self.at_origin
        if versions.any():
            swaps, each = self.swaps[versions], np.arange(len(g))
            if self.groups:
                old, new = self.samples.gradients(theta, swaps).astype(float).swapaxes(0, 1)
                g += self._weights[versions, :, None] * (new - old)[:, None]
            else:
                g[each, swaps[:, 0]] = g[each, swaps[:, 1]]
        return finite("the formula's gradient", g) if self.formula else g


def _draw_swaps(held: Array, count: int, rng: np.random.Generator) -> Array:
    """Pick distinct samples to replace, and for each another that takes its place."""
    if len(held) == 1:
        return np.zeros((0, 2), dtype=int)
    old = rng.permutation(len(held))[:count]
    new = (old + rng.integers(1, len(held), len(old))) % len(held)
    return held[np.c_[old, new]]


def _weight(samples: Array, rows: Array) -> Array:
    """Return each sample's weight in the loss of the client that holds ``rows``."""
    rows = np.sort(rows)
    return (rows.searchsorted(samples, "right") - rows.searchsorted(samples)) / len(rows)
