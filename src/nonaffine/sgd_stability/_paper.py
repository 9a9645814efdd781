"""Paper B's constants for ridge and logistic regression, and what its theorems make of them."""

import math

from numpy.linalg import norm

from .. import bounds
from .._inputs import Array
from ..losses import LeastSquares, Logistic


def constants(losses: LeastSquares | Logistic) -> dict[str, float]:
    """Return constants that meet Assumptions 3.1 and 3.2, as we rebuilt them, on every neighbour.

    A sample of least squares is its row with its target. A logistic one is its row, with its sign
    changed for label 0.
    """
    R, mu = float(norm(losses.features.astype(float), axis=1).max()), float(losses.ridge)
    if isinstance(losses, Logistic):
        Y, K1, K2, D, E = 1.0, mu + R**2 / 4, max(1.0, R / 4), R, R / 2
    else:
        Y = float(abs(losses.targets.astype(float)).max())
        K1, K2, D, E = mu + R**2, math.hypot(R, Y), math.hypot(R, Y), R * Y
    return {"R": R, "Y": Y, "mu": mu, "K1": K1, "K2": K2, "D": D, "E": E}


def theorems(
    known: dict[str, float], n: int, *, eta: float, batch: int, steps: int | None, start: Array
) -> dict[str, float | str]:
    """Return each theorem's bound, or why it gives none."""
    mu, shared = known["mu"], {name: known[name] for name in ("K1", "K2", "D", "E")}
    convex: float | str
    dissipative: float | str
    try:
        convex = bounds.strongly_convex_w1(
            mu=mu, **shared, eta=eta, n=n, steps=steps, start_norm=float(norm(start))
        )
        # A strongly convex loss is dissipative with any K > 0, so K tends to 0. Also W1 ≤ W2.
        loss = bounds.Dissipative(m=mu, K=0, **shared)
        dissipative = bounds.noiseless_w2(
            loss, n=n, batch=batch, eta=eta, start=start, steps=steps
        )
    except ValueError as refusal:  # the two share their step limit
        convex = dissipative = str(refusal)
    return {
        "Theorem 3.1": "it is for least squares with no ridge term",
        "Theorem 3.2": convex,
        "Theorem 3.3": "it is for SGD with added noise",
        "Theorem 4.1": dissipative,
        "Theorem 4.2": "no loss meets its Assumption 4.1",
    }
