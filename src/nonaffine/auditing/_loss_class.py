"""A class of losses, and which of its Hessians are the worst for a rule.

A search is over *states*: the rows (z, y_1, ..., y_n) of one array, which stand for the gradients
z + y_i at the point omega. Every method takes a batch of them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import Array, normalised

FAMILIES = {
    "all": "all losses",
    "separable": "separable losses",
    "common": "losses that differ only by linear terms",
    "linear": "losses of linear models",
}


@dataclass(frozen=True)
class LossClass:
    """The mu-strongly convex and L-smooth losses of one family."""

    mu: float
    L: float
    family: str

    @property
    def has_origin(self) -> bool:
        """Whether a ridge term fixes the origin. Otherwise any point can be called 0."""
        return self.family == "linear" and self.mu > 0

    def hessian_count(self, n: int) -> int:
        """Return how many Hessians can be chosen freely for ``n`` losses."""
        return 1 if self.family == "common" else n

    def gradients(self, states: Array) -> Array:
        """Return the gradients that states stand for."""
        if self.family == "linear" and not self.mu:  # only the ridge term can add z
            return states[..., 1:, :]
        return states[..., 1:, :] + states[..., :1, :]

    def point(self, state: Array) -> Array:
        """Return omega. In a linear model, y_i lies along the features and z is mu omega."""
        return state[0] / self.mu if self.has_origin else np.zeros_like(state[0])

    def state(self, gradients: Array, omega: Array) -> Array:
        """Return the state that stands for these gradients at omega."""
        return np.vstack([self.mu * omega, gradients - self.mu * omega])

    def steep_parts(self, p: Array, u: Array, states: Array) -> Array:
        """Return the projections P_i for which mu I + (L - mu) P_i minimises <p_i, H_i u>.

        They depend on neither mu nor L. ``u`` is a unit vector, and ``p`` has a row for each input.
        """
        u = u[..., None, :]
        if self.family == "separable":
            return (p * u < 0)[..., None] * np.eye(u.shape[-1])
        if self.family == "linear":
            x = normalised(states[..., 1:, :])
            is_steep = np.vecdot(p, x) * np.vecdot(u, x) < 0
        else:
            x, is_steep = normalised(u - normalised(p)), np.any(p, axis=-1)
        x = np.where(is_steep[..., None], x, 0)
        return x[..., None] * x[..., None, :]

    def worst_hessians(self, p: Array, u: Array, states: Array, L: Any = None) -> Array:
        """Return the Hessians that minimise each <p_i, H_i u>, with an ``L`` for each state."""
        spread = np.asarray(self.L if L is None else L)[..., None, None, None] - self.mu
        return self.mu * np.eye(u.shape[-1]) + spread * self.steep_parts(p, u, states)


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply a batch of matrices by a batch of vectors."""
    return np.vecdot(matrices, vectors[..., None, :])
