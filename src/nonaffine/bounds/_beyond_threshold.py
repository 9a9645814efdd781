"""The condition number up to which CWTM stays monotone, and the stability that follows."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from .._inputs import Number, batch_size, integer, non_negative, positive, trim_count
from ._shared import plain_arguments, share_reached

_LARGEST_N, _MOST_CHOICES = 16, 50_000  # the search stops here, within a second


@dataclass(frozen=True)
class Threshold:
    """Whether CWTM is monotone on all losses of a given conditioning.

    Attributes:
        verdict: ``"safe"``, or ``"not guaranteed"``, which says nothing of your own losses.
        kappa: The most that the output can move, over the longest move of an input.
        threshold: The largest safe condition number, (κ + 1)/(κ − 1), rounded to a float.
        exact: If true, κ is right to 12 digits, and some quadratics fail at any condition
            number above the threshold. If false, κ is an upper bound: "safe" can still be
            trusted, but the true threshold may be higher.
    """

    verdict: str
    kappa: float
    threshold: float
    exact: bool

    def __str__(self) -> str:
        kappa, threshold = ("=", "=") if self.exact else ("<=", ">=")
        return (
            f"{self.verdict}: kappa {kappa} {self.kappa:.5g}, threshold {threshold} "
            f"{self.threshold:.5g} ({'exact' if self.exact else 'kappa is an upper bound'})"
        )


@plain_arguments
def trimmed_mean_threshold(n: int, f: int, d: int, condition_number: Number) -> Threshold:
    r"""Tell whether CWTM is monotone on all μ-strongly convex, L-smooth losses.

    It is exactly when :math:`L/\mu \le (\kappa + 1)/(\kappa - 1)`. This is in neither paper:
    the chapter on the threshold has the proof.

    Args:
        n: The number of inputs; for SGD, the size of a minibatch.
        f: How many values are dropped at each end; ``(n - 1) // 2`` for the median.
        d: The dimension.
        condition_number: L/μ, or ``math.inf`` if μ = 0. Both constants must hold for each
            input's own loss, not only for their average.

    Example:
        >>> print(trimmed_mean_threshold(n=3, f=1, d=2, condition_number=5))
        safe: kappa = 1.4142, threshold = 5.8284 (exact)
        >>> print(trimmed_mean_threshold(n=101, f=10, d=8, condition_number=30))
        not guaranteed: kappa <= 1.1167, threshold >= 18.145 (kappa is an upper bound)
    """
    n, d = integer("n", n, least=1), integer("d", d, least=1)
    f = trim_count(n, f)
    unbounded = isinstance(condition_number, float) and condition_number == math.inf
    if not unbounded and positive("condition_number", condition_number) < 1:
        raise ValueError(f"condition_number is L/mu, so at least 1; got {condition_number}")
    excess, exact = _excess(n, f, d)
    threshold = 1 + 2 / excess if excess else math.inf
    verdict = "safe" if condition_number <= threshold else "not guaranteed"
    return Threshold(verdict, 1 + excess, threshold, exact)


@plain_arguments
def trimmed_mean_w1(
    *,
    n: int,
    batch: int,
    f: int,
    d: int,
    mu: Number,
    L: Number,
    G: Number,
    eta: Number,
    steps: int | None = None,
    separable: bool = False,
) -> float:
    r"""Bound W1 between two runs of SGD with CWTM, on data sets that differ in one point.

    .. math:: \frac{b}{b - 2f}\,\frac{G}{n\mu_F}\bigl(1 - (1 - \eta\mu_F)^k\bigr),
        \qquad \mu_F = \frac{L + \mu}2 - \kappa\,\frac{L - \mu}2.

    This is in neither paper: the chapter on the bridge has the proof.

    Args:
        n: The size of each data set.
        batch: The size b of a minibatch.
        f: How many of its values are dropped at each end.
        d: The dimension.
        mu: The strong convexity of every sample's loss.
        L: The smoothness of every sample's loss.
        G: Bounds the difference of the two points' gradients, wherever one chain can go.
        eta: The step size, at most 2/(L + μ).
        steps: The number of steps k. If None, the bound holds for all of them.
        separable: Each loss is a sum over coordinates. Then κ is replaced by 1.

    Raises:
        ValueError: If a hypothesis fails, such as L/μ being below the threshold.

    Example:
        >>> trimmed_mean_w1(n=100, batch=5, f=2, d=4, mu=1, L=2, G=3, eta=0.5)
        0.3
    """
    b, f = batch_size(batch, n), integer("f", f)
    if 2 * f >= b:
        raise ValueError(f"f must satisfy 2f < batch, so f <= {(b - 1) // 2}; got f={f}")
    if positive("mu", mu) > positive("L", L):
        raise ValueError(f"mu must be at most L={L}, got {mu}")
    if positive("eta", eta) > 2 / (L + mu):
        raise ValueError(f"the bound needs eta <= 2/(L + mu) = {2 / (L + mu)}, got {eta}")
    threshold = trimmed_mean_threshold(b, f, d, L / mu).threshold
    modulus = float(mu if separable else mu - (L - mu) / (threshold - 1))
    if modulus <= 0:
        raise ValueError(
            f"the bound needs separable losses, or L/mu below the threshold "
            f"{threshold:.5g} for batch={b}, f={f}, d={d}; got L/mu = {float(L / mu):.5g}"
        )
    push = b / (b - 2 * f) * non_negative("G", G) / n
    return float(push * share_reached(float(eta) * modulus, steps) / modulus)


def _excess(n: int, f: int, d: int) -> tuple[float, bool]:
    """Return κ - 1 or an upper bound on it, and whether it is κ - 1.

    The threshold divides by this. Under light trimming, subtracting 1 from a rounded κ would
    lose most of its digits, and could put the threshold too high.
    """
    if f == 0 or d == 1:
        return 0.0, True
    m = n - 2 * f
    if d * m <= n:
        return math.sqrt(d) - 1, True
    odds = max(2 * f / m, 1e-300)  # an underflow to 0 would make everything safe
    cap = odds / (1 + math.sqrt(n / m))  # this is sqrt(n/m) - 1
    if _squares(n, m) <= d:
        return cap, True
    s = math.sqrt(1 - 1 / d)
    cap = min(cap, odds * s / (1 + s))
    if 2 * f * d <= n:  # no input need be dropped twice
        return cap, True
    kappa, exact = _search(n, m, d, 1 + cap)
    return (kappa - 1, True) if exact else (cap, False)


def _squares(n: int, m: int) -> int:
    """Count the squares that Euclid's algorithm cuts from an n-by-m rectangle."""
    count = 0
    while m:
        count, n, m = count + n // m, m, n % m
    return count


@lru_cache
def _search(n: int, m: int, d: int, cap: float) -> tuple[float, bool]:
    """Find κ by trying every way to keep m inputs in each coordinate, or give up."""
    if n > _LARGEST_N:
        return cap, False
    sets = np.array([[i in kept for i in range(n)] for kept in combinations(range(n), m)])
    codes = sets[:1].astype(np.int64)  # bit k of entry i: whether coordinate k keeps input i
    for _ in range(d - 1):
        if len(codes) * len(sets) > _MOST_CHOICES:
            return cap, False
        codes = np.unique(np.sort(2 * codes[:, None] + sets).reshape(-1, n), axis=0)
    kept = (codes[..., None] >> np.arange(d) & 1).astype(float)

    # For each choice, the mean length is concave in the weights w, which sum to 1. So any w
    # gives a lower end, and its tangent plane an upper end, whether or not the ascent settles.
    w = np.full((len(kept), d), 1 / d)
    for _ in range(200):
        lengths = np.sqrt(np.einsum("cik,ck->ci", kept, w))
        slopes = np.einsum("cik,ci->ck", kept, 1 / np.maximum(lengths, 1e-150)) / m
        lower = lengths.sum(axis=1) / m
        upper = np.minimum((lower + slopes.max(axis=1)) / 2, cap)
        if upper.max() - lower.max() < 1e-13:
            return float(upper.max()), True
        alive = upper >= lower.max() - 1e-13
        kept, w = kept[alive], (w * slopes**2)[alive]
        w = np.maximum(w / w.sum(axis=1, keepdims=True), 1e-100)
    return float(upper.max()), False
