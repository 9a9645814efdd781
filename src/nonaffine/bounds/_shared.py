"""What several bounds have in common."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from .._inputs import integer, plain, positive, trim_count

_P = ParamSpec("_P")
_R = TypeVar("_R")


def plain_arguments(bound: Callable[_P, _R]) -> Callable[_P, _R]:
    """Hand a bound Python numbers, so that a float32 or an int32 cannot narrow its arithmetic."""

    @wraps(bound)
    def call(*args: Any, **kwargs: Any) -> _R:
        return bound(*map(plain, args), **{name: plain(x) for name, x in kwargs.items()})

    return call


def require_curvature(mu: Any, K1: Any) -> None:
    """Refuse a strong convexity that no K1-smooth loss has."""
    if positive("mu, the strong convexity,", mu) > positive("K1", K1):
        raise ValueError(f"no loss has mu above its smoothness K1, got mu={mu} and K1={K1}")


def require_step_limit(eta: Any, name: str, pull: Any, K1: Any, DK2: Any) -> None:
    """Enforce the limit of Theorems 3.2, 3.3 and 4.1. It is below the other one, 1/pull."""
    if positive("eta", eta) >= (limit := pull / (K1**2 + 64 * DK2**2)):
        raise ValueError(
            f"eta must be below the step limit {name} / (K1² + 64 D² K2²) = {float(limit):.4g}, "
            f"got {eta}"
        )


def share_reached(x: Any, steps: int | None) -> Any:
    """Return 1 - (1 - x)**steps, or its limit, without cancellation when x is a small float."""
    if steps is None:
        return 1
    k = integer("steps", steps)
    if isinstance(x, float) and x < 0.5:
        return -math.expm1(k * math.log1p(-x))
    return 1 - (1 - x) ** k


def series(rate: float, steps: int | None) -> float:
    """Add up (1 - rate)**t over t < steps, or over all t. The rate may be negative."""
    if not rate:
        return math.inf if steps is None else steps
    try:
        return share_reached(rate, steps) / rate
    except OverflowError:
        return math.inf


def kept_count(n: int, f: int) -> int:
    """Return how many of ``n`` values are left after trimming ``f`` at each end."""
    size = integer("n", n, least=1)
    return size - 2 * trim_count(size, f)
