"""Paper B, §3.3 and §4.1: dissipative losses, with noise and without."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import (
    batch_size,
    finite,
    integer,
    non_negative,
    one_point,
    positive,
)
from ._shared import (
    plain_arguments,
    require_step_limit,
    share_reached,
)


@dataclass(frozen=True, kw_only=True)
class Dissipative:
    """The constants of a loss that meets Assumptions 3.1 and 3.3 of paper B.

    Attributes:
        m: The gap ⟨∇f(θ) - ∇f(ω), θ - ω⟩ is at least m‖θ - ω‖² - K.
        K: See ``m``. It is 0 for a strongly convex loss.
        K1: The gradient's Lipschitz constant in θ.
        K2: Its pseudo-Lipschitz constant in the data point.
        D: A bound on the norm of a data point.
        E: A bound on the norm of a gradient at θ = 0.

    Example:
        >>> well = Dissipative(m=0.5, K=8, K1=1, K2=1, D=1 / 8, E=1 / 8)
        >>> round(well.radius, 3), round(well.drift(eta=0.2, variance=4), 2)
        (4.127, 20.73)
    """

    m: float
    K: float
    K1: float
    K2: float
    D: float
    E: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            checked = non_negative if name in ("K", "D", "E") else positive
            object.__setattr__(self, name, checked(name, value))
        if self.m > self.K1:
            raise ValueError(
                f"Assumptions 3.1 and 3.3 together need m <= K1, got m={self.m}, K1={self.K1}"
            )

    @property
    def radius(self) -> float:
        """Q, a bound on the norm of every minimiser (Lemma E.6)."""
        return (self.E + math.sqrt(self.E**2 + 4 * self.m * self.K)) / (2 * self.m)

    @plain_arguments
    def drift(self, *, eta: float, variance: float) -> float:
        """Return K₀ in PV ≤ (1 - mη)V + ηK₀, for noise with E‖ξ‖² = variance (Lemma E.3)."""
        require_step_limit(eta, "m", self.m, self.K1, self.D * self.K2)
        spread = 8 * (self.D * self.K2) ** 2
        noise = non_negative("variance", variance) + spread * (1 + 8 * self.radius**2)
        return float(self.m + 2 * self.K + eta * noise)


@plain_arguments
def log_gaussian_minorisation(
    loss: Dissipative, *, eta: float, noise: Any, epsilon: float = 0.5
) -> float:
    """Return log η̂, a minorisation constant that Gaussian noise provides (Corollary 3.5).

    Args:
        loss: The constants.
        eta: The step size.
        noise: The standard deviations of ξ along its d principal axes, shape ``(d,)``.
        epsilon: The slack in the level R = 2K₀(1 + ε)/m of Remark 3.4.

    Example:
        >>> well = Dissipative(m=0.5, K=8, K1=1, K2=1, D=1 / 8, E=1 / 8)
        >>> round(log_gaussian_minorisation(well, eta=0.2, noise=[2]))
        -1488
    """
    s = finite("noise", noise).astype(float)
    if s.ndim != 1 or s.size == 0 or s.min() <= 0:
        raise ValueError(
            f"Assumption 3.4 needs noise to list d positive standard deviations, got {noise}"
        )
    variance = float(s @ s)
    level = 2 * _drift(loss, eta, variance) * (1 + _slack(epsilon)) / loss.m
    shift = (1 + eta * loss.K1) * math.sqrt(level - 1)
    reach = eta * (2 * (loss.E + loss.K1 * loss.radius) + math.sqrt(2 * variance))
    return float(-shift * (shift + 2 * reach) / (eta * s.min()) ** 2)


@plain_arguments
def log_noisy_w1(
    loss: Dissipative,
    *,
    n: int,
    batch: int,
    eta: float,
    variance: float,
    log_minorisation: float,
    start: Any,
    steps: int | None = None,
    epsilon: float = 0.5,
) -> float:
    """Return the natural logarithm of the bound on W₁ in Theorems 3.3 and E.1.

    The free constants are those of Remark 3.4. The bound itself would overflow a float.

    Args:
        loss: The constants.
        n: The size of the data set.
        batch: The size of a minibatch.
        eta: The step size.
        variance: E‖ξ‖², for any noise that meets Assumption 3.4.
        log_minorisation: log η̂, for an η̂ that meets both conditions of Lemma E.2 with this
            noise and ``epsilon``, as :func:`log_gaussian_minorisation` does. It is not verified.
        start: The common start, shape ``(d,)``.
        steps: The time; the bound holds for all times unless given.
        epsilon: The slack in the level R.

    Example:
        >>> well = Dissipative(m=0.5, K=8, K1=1, K2=1, D=1 / 8, E=1 / 8)
        >>> run = dict(n=128, batch=1, eta=0.2, variance=4, start=[0])
        >>> round(log_noisy_w1(well, log_minorisation=-1488, **run))
        2234
    """
    K0, epsilon = _drift(loss, eta, variance), _slack(epsilon)
    if variance == 0:
        raise ValueError("Assumption 3.4 needs variance > 0; see noiseless_w2 for 0")
    if np.ndim(log_minorisation) or finite("log_minorisation", log_minorisation) >= 0:
        raise ValueError(f"log_minorisation must be a negative number, got {log_minorisation}")
    overlap, rate, stretch = math.exp(log_minorisation), loss.m * eta, 1 + eta * loss.K1
    log_psi = log_minorisation - math.log(2 * eta * K0)
    psi = math.exp(log_psi)
    log_memory = math.log((4 / (1 + epsilon) + 2 * overlap / rate) / epsilon) - log_minorisation
    if steps is not None:
        log_memory = min(log_memory, math.log(integer("steps", steps, least=1)))
    offset = (1 + stretch) * loss.radius + eta * loss.E
    gap = max(1 + psi * (1 + eta**2 * variance + 2 * offset**2), 2 * psi * stretch**2)
    size = batch_size(batch, n) / n * gap * _moment(loss, K0, start)
    return math.log(size) + log_memory - (log_psi + math.log1p(psi)) / 2


@plain_arguments
def noiseless_w2(
    loss: Dissipative, *, n: int, batch: int, eta: float, start: Any, steps: int | None = None
) -> float:
    """Return the bound on W₂ in Theorem 4.1. Its square tends to 2K/m as n and time grow.

    The arguments are those of :func:`log_noisy_w1`.

    Example:
        >>> well = Dissipative(m=0.5, K=8, K1=1, K2=1, D=1 / 8, E=1 / 8)
        >>> round(noiseless_w2(well, n=1024, batch=1, eta=0.2, start=[0]) ** 2, 1)
        32.7
    """
    K0 = _drift(loss, eta, 0)
    B = 2 * loss.radius**2 + 2 * (_moment(loss, K0, start) - 1)
    push = 2 * loss.D * loss.K2 / batch_size(batch, n)
    error = eta * push**2 * (8 * B + 2) + 2 * push * (1 + eta * loss.K1) * (5 * B + 1)
    return math.sqrt(
        share_reached(eta * loss.m, steps) * (batch / n * error + 2 * loss.K) / loss.m
    )


def _drift(loss: Dissipative, eta: float, variance: float) -> float:
    if not isinstance(loss, Dissipative):
        raise TypeError(f"loss must be a bounds.Dissipative, got {loss!r}")
    return loss.drift(eta=eta, variance=variance)


def _slack(epsilon: float) -> float:
    if positive("epsilon", epsilon) >= 1:
        raise ValueError(f"Remark 3.4 needs epsilon below 1, got {epsilon}")
    return epsilon


def _moment(loss: Dissipative, K0: float, start: Any) -> float:
    """Return κ, a bound on the mean of V = 1 + ‖θ - θ*‖² at all times."""
    return max(1 + (math.hypot(*one_point(start)) + loss.radius) ** 2, K0 / loss.m)
