"""Our bound on W1 for ridge and logistic regression, with its constants taken from the data.

It follows the recursion of paper B's Lemma 2.1, but is not in the paper. The proofs are in the
chapter on paper B with your data, whose letters the comments here use.
"""

import math
from typing import Any

import numpy as np
from numpy.linalg import norm

from .._inputs import Array, batch_size, integer, one_point, positive, require_memory
from .._sampling import variance_share
from ..losses import LeastSquares, Logistic, points_for
from ._shared import plain_arguments, series

_ROUNDING = 1e-9  # relative: the bound can be attained, so rounding must not bring it lower
_EIGENVALUE_ROUNDING = 1e-12  # of the largest eigenvalue: what we take off a least one
_HALVINGS = 30  # of the interval that holds it; stopping early only loosens the bound
_MATRICES = 4  # of d by d, held at once
_MAGNITUDE = 1e50  # the bound multiplies up to six numbers of this size, and must not overflow
# Both free parameters of the bound in mean square run through these. Any choice is valid.
_SHARES = (0.01, 0.1, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def linear_model_step_limit(losses: LeastSquares | Logistic, *, batch: int) -> float:
    r"""Return the step size below which :func:`linear_model_w1` holds, :math:`2/(L + 2\lambda)`.

    L falls from the curvature of the longest row, for a batch of one, towards that of the mean
    loss. The limit is sufficient, and not necessary.

    Example:
        >>> linear_model_step_limit(LeastSquares([[1], [1]], [0, 1], ridge=0.5), batch=1)
        1.0
    """
    return _Problem(losses, batch).step_limit


@plain_arguments
def linear_model_w1(
    losses: LeastSquares | Logistic,
    *,
    eta: float,
    batch: int,
    steps: int | None = None,
    start: Any = None,
) -> float:
    r"""Bound how far one sample moves SGD on ridge or logistic regression. The bound is ours.

    .. math:: W_1 \le E\|\theta_k - \theta'_k\| \le \eta\Gamma(1 - \rho^k)/(n(1 - \rho))

    A step contracts by ρ, and Γ bounds the difference between the gradients of the old sample and
    the new. For logistic losses ρ = 1 - ηλ and Γ = 2R, which gives :func:`direct_w1` with a longer
    step. For least squares both come from the data, and we return the lesser of this and a like
    bound in mean square.

    It covers every step up to ``steps``, and any one sample replaced by any other whose row is no
    longer than the longest, R, and whose target is no larger in size than the largest.

    Args:
        losses: ``LeastSquares`` or ``Logistic``, with a ridge λ above zero and d at most 8,192.
        eta: The step size, below :func:`linear_model_step_limit`.
        batch: The size of a minibatch, drawn afresh at each step without replacement.
        steps: The time; the bound holds for all times unless given.
        start: Where both runs begin; the origin unless given.

    Example:
        >>> data = Logistic(np.ones((100, 1)), np.arange(100) % 2, ridge=0.1)
        >>> round(linear_model_w1(data, eta=1, batch=10), 6)
        0.2
    """
    problem, eta = _Problem(losses, batch), float(positive("eta", eta))
    steps = None if steps is None else integer("steps", steps)
    start = np.zeros(losses.d) if start is None else points_for(losses, "start", start)
    start = one_point(start, losses.d)
    if abs(start).max() > _MAGNITUDE:
        raise ValueError(f"start must have entries below 1e50, got {abs(start).max():.2g}")
    if eta >= problem.step_limit:
        raise ValueError(
            f"eta must be below the step limit, {problem.step_limit:.4g} for these losses and "
            f"batch={batch}; got {eta}"
        )
    if isinstance(losses, Logistic):
        bound = 2 * problem.R / losses.n * eta * series(eta * problem.ridge, steps)
    else:
        bound = _RidgeBound(problem, eta, steps, start).least()
    return float(bound * (1 + _ROUNDING))


class _Problem:
    """Checked data, the eigenvalues g of G = XᵀX/n, and the smoothness L of a minibatch."""

    def __init__(self, losses: LeastSquares | Logistic, batch: int) -> None:
        if not isinstance(losses, LeastSquares | Logistic):
            raise TypeError(
                f"losses must be LeastSquares or Logistic, got {losses!r}. For another loss, work "
                "out its constants and call bounds.strongly_convex_w1 or bounds.direct_w1"
            )
        if not losses.ridge:
            raise ValueError(
                "the bound needs a ridge term, which makes every sample's loss strongly convex: "
                "build the losses, or call tables.clients, with ridge=0.1, say"
            )
        require_memory(
            _MATRICES * losses.d**2, f"losses with d={losses.d}", "use fewer features"
        )
        self.x, self.y = (np.asarray(a, dtype=float) for a in (losses.features, losses.targets))
        self.n, self.b, self.ridge = losses.n, batch_size(batch, losses.n), float(losses.ridge)
        size = max(self.x.max(), -self.x.min(), abs(self.y).max(), self.ridge, 1 / self.ridge)
        if size > _MAGNITUDE:
            raise ValueError("losses must have entries below 1e50, and a ridge above 1e-50")
        self.lengths = np.sqrt(np.einsum("ij,ij->i", self.x, self.x))
        self.R, self.c = float(self.lengths.max()), variance_share(self.n, self.b)
        g, self.basis = np.linalg.eigh(self.x.T @ self.x / self.n)
        self.g = g.clip(0)
        on_average = min(self.R**2, self.g[-1] + self.R**2 / self.n)  # on any neighbour
        kappa = 0.25 if isinstance(losses, Logistic) else 1
        self.L = kappa * ((1 - self.c) * on_average + self.c * self.R**2)
        self.step_limit = float(2 / (self.L + 2 * self.ridge))


class _RidgeBound:
    """The two bounds for least squares, worked out along the eigenvectors of G."""

    def __init__(self, problem: _Problem, eta: float, steps: int | None, start: Array) -> None:
        self.problem, self.eta, self.steps = problem, eta, steps
        self.a = 1 - eta * problem.ridge
        self.alpha0 = 2 * (1 - eta / problem.step_limit)  # which is 2a - ηL
        self.from_ridge = problem.ridge * (1 + self.a)  # K(α) is this, plus αG
        rows = problem.x @ problem.basis
        self.squares = rows * rows
        self.floor = self._least_curvature()
        self.old, self.new = self._residuals(rows, start @ problem.basis)
        self.gap = problem.R * self.new + float((problem.lengths * self.old).max())

    def least(self) -> float:
        pull = self.eta * (self.from_ridge + self.alpha0 * self.floor)  # 1 - ρ²
        rho = math.sqrt(max(1 - pull, 0))
        in_mean = self.eta * self.gap / self.problem.n * series(pull / (1 + rho), self.steps)
        return min(in_mean, *(self._in_mean_square(share * self.alpha0) for share in _SHARES))

    def _least_curvature(self) -> float:
        """Return g₋ from below: the least eigenvalue of G once any one row is deleted.

        Below G's own, τ is at most that exactly when xᵀ(G - τI)⁻¹x ≤ n for every row x.
        """
        g = self.problem.g
        slack = _EIGENVALUE_ROUNDING * g[-1]
        low, high = 0.0, g[0] - slack
        for _ in range(_HALVINGS if high > 0 else 0):
            tau = (low + high) / 2
            if (self.squares @ (1 / (g - tau))).max() <= self.problem.n:
                low = tau
            else:
                high = tau
        return max(low - slack, 0.0)

    def _residuals(self, rows: Array, start: Array) -> tuple[Array, float]:
        """Bound the root-mean-square residual of each old sample, and of any new one, at any step.

        The mean iterate stays in a box, and the covariance around it stays below s²I.
        """
        p, eta = self.problem, self.eta
        best, factor = rows.T @ p.y / p.n / (p.g + p.ridge), self.a - eta * p.g
        last = 0 if self.steps is None else factor**self.steps
        least = np.minimum(factor, last)  # of the powers of the factor, up to that step
        centre = best + (start - best) * (1 + least) / 2
        half_width = abs(start - best) * (1 - least) / 2
        at_mean = abs(rows @ centre - p.y) + abs(rows) @ half_width
        scaled = at_mean[:, None] * rows / np.sqrt(self.from_ridge + self.alpha0 * p.g)
        s = math.sqrt(eta * p.c * np.linalg.eigvalsh(scaled.T @ scaled / p.n)[-1])
        new_at_mean = abs(p.y).max() + p.R * norm(abs(centre) + half_width)
        return np.hypot(at_mean, s * p.lengths), math.hypot(new_at_mean, s * p.R)

    def _in_mean_square(self, alpha: float) -> float:
        """Return the second bound, in which a long new row's curvature limits its own pull."""
        p, eta, a = self.problem, self.eta, self.a
        M = self.from_ridge + alpha * self.floor
        # xᵀK⁻¹x for each row x, with that row deleted from K, by Sherman and Morrison's formula.
        with_row = self.squares @ (1 / (self.from_ridge + alpha * p.g))
        rest, reach = 1 - alpha * with_row / p.n, p.lengths**2 / M
        is_accurate = rest > math.sqrt(_ROUNDING)  # elsewhere, the cruder |x|²/M stands
        np.minimum(
            with_row / np.where(is_accurate, rest, 1), reach, out=reach, where=is_accurate
        )
        removed = (self.old * np.sqrt(reach)).max()
        noise = eta * (2 * a - alpha) / (self.alpha0 - alpha) * self.gap**2 / (p.n * p.b)
        squares = []
        for t in _SHARES:
            added = self.new * p.R / math.sqrt((1 - t) * M + alpha * p.R**2 / p.n)
            A = added + removed / math.sqrt(1 - t)
            squares.append(eta * ((a * A / p.n) ** 2 + noise) * series(eta * t * M, self.steps))
        return math.sqrt(min(squares))
