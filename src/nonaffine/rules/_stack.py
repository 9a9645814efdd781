"""What all rules share: the checks on input and result, and sums that stay in range.

Rules run with floating-point warnings off and look at what came out. That costs less than
screening the input, and leaves the careful arithmetic to the rare input that needs it.
"""

import math
from typing import Any

import numpy as np

from .._inputs import Array, numbers

EPS = 2.0**-52


def stack(g: Any, *, exact: bool = False) -> Array:
    """Return ``g`` as float64 of shape ``(..., n, d)``; if ``exact``, Fractions are kept."""
    x = numbers("g", g)
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise ValueError(f"g must have shape (..., n, d) with n, d >= 1, got {x.shape}")
    try:
        return x if exact and x.dtype == object else x.astype(float, copy=False)
    except OverflowError as error:
        raise ValueError("g must fit in floats for this rule, got a larger number") from error


def _first(mask: Array) -> str:
    """Name the first entry of ``g`` that ``mask`` marks."""
    index = [int(i) for i in np.unravel_index(mask.argmax(), mask.shape)]
    return f"input {index[-2]}, at g{index}"


def refuse_nan(x: Array) -> None:
    """Raise if the inputs hold a NaN."""
    if x.dtype != object and math.isnan(x.min(initial=0.0)):
        raise ValueError(f"g must not hold NaN, got one in {_first(np.isnan(x))}")


def all_finite(result: Array) -> bool:
    """Try the sum of squares first: it is quicker, and finite unless some entry is huge."""
    return math.isfinite(np.vdot(result, result)) or bool(np.isfinite(result).all())


def checked(result: Array, x: Array) -> Array:
    """Return ``result`` if it is finite; otherwise raise, blaming an entry of ``x``."""
    if result.dtype == object or all_finite(result):
        return result
    refuse_nan(x)
    blamed = np.isinf(x) & ~np.isfinite(result)[..., None, :]
    if not blamed.any():
        raise ValueError("g is too large for this rule: the result does not fit in a float")
    raise ValueError(
        f"g must be finite where the rule cannot discard it, got infinity in {_first(blamed)}"
    )


def average(x: Array) -> Array:
    """Average over the inputs. The result is finite wherever they all are."""
    n = x.shape[-2]
    if x.dtype == object:
        return x.sum(axis=-2) / n
    result = np.ones(n) @ x
    result /= n
    if not all_finite(result):
        shrink = 0.5 ** n.bit_length()
        np.copyto(result, np.full(n, shrink) @ x / (n * shrink), where=~np.isfinite(result))
    return result


def normalised(x: Array, axis: int | tuple[int, int], out: Array | None = None) -> list[Array]:
    """Return ``x / top`` and ``top``, the largest magnitude along ``axis``.

    Zero over zero is zero, and infinity over infinity is its sign.
    """
    top = np.maximum(x.max(axis, keepdims=True), -x.min(axis, keepdims=True))
    if np.isinf(top).any():
        signs = np.isposinf(x).astype(np.int8) - np.isneginf(x)
        y = np.divide(x, np.where(top > 0, top, 1), out=out)
        np.copyto(y, signs, where=signs != 0)
        return [y, top]
    return [np.divide(x, np.where(top > 0, top, 1), out=out), top]
