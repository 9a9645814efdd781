"""Argument checks, and the choice between floats and Fractions, for the whole package."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import chain, repeat
from numbers import Integral, Rational, Real
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._labels import COORDINATES, labels, require_same_labels

Array = NDArray[Any]
Number = float | Fraction
Rule = Callable[[Array], Any]
Progress = Callable[[Iterable[Any]], Iterable[Any]]

MAX_ENTRIES = 2**28  # in the arrays of one request: 2 GiB of floats


def fractions(x: Array) -> Array:
    """Return a copy of ``x`` whose entries are Fractions of Python integers."""
    entries = [
        Fraction(int(v.numerator), int(v.denominator))
        if isinstance(v, Rational)
        else Fraction(v)
        for v in x.ravel().tolist()
    ]
    return np.array(entries, dtype=object).reshape(x.shape)


def _is_masked(value: Any) -> bool:
    """Look inside lists too, where NumPy drops a row's mask. A lone masked number becomes NaN."""
    if isinstance(value, list | tuple):
        return bool(value) and not isinstance(value[0], Real) and any(map(_is_masked, value))
    return hasattr(value, "mask") and np.ma.is_masked(value)  # np.ma is slow to load


def numbers(name: str, value: Any) -> Array:
    """Return ``value`` as an array of integers, floats or Fractions, without reading floats."""
    if type(value) is np.ndarray and value.dtype == float:  # the usual case, made quick
        return value
    if _is_masked(value):
        raise ValueError(f"{name} has masked entries; fill or drop them first")
    if isinstance(value, list | tuple) and (first := labels(value, COORDINATES)) is not None:
        for k, row in enumerate(value):
            require_same_labels(f"{name}[0]", first, f"{name}[{k}]", labels(row, COORDINATES))
    try:
        x = np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"{name} must be rectangular, but its rows differ in length"
        ) from error
    if x.dtype == object:
        for entry in x.flat:
            if not isinstance(entry, Real):
                raise TypeError(f"{name} must hold real numbers, got {entry!r}")
        exact = all(isinstance(entry, Rational) for entry in x.flat)
        return fractions(x) if exact else x.astype(float)
    if issubclass(x.dtype.type, np.floating) or x.dtype.kind in "biu":
        return x
    if np.can_cast(x.dtype, np.float32):  # a float type from outside NumPy, such as bfloat16
        return x.astype(np.float32)
    raise TypeError(f"{name} must hold real numbers, got dtype {x.dtype}")


def is_finite(x: Array) -> bool:
    """Tell whether checked numbers hold no NaN and no infinity. Counting is quicker than all."""
    return x.dtype.kind != "f" or bool(np.count_nonzero(np.isfinite(x)) == x.size)


def finite(name: str, value: Any) -> Array:
    """Return ``value`` as :func:`numbers` does, refusing NaN and infinities."""
    x = numbers(name, value)
    if not is_finite(x):
        where = tuple(np.argwhere(~np.isfinite(x))[0].tolist())
        found = "NaN" if np.isnan(x[where]) else x[where]
        raise ValueError(
            f"{name} must be finite, got {found}" + (f" at {where}" if where else "")
        )
    return x


def step_sizes(name: str, value: Any) -> Array:
    """Return ``value`` as :func:`finite` does, refusing negative entries."""
    x = finite(name, value)
    if np.any(x < 0):
        raise ValueError(f"{name} must not be negative, got {x.min()}")
    return x


def widened(x: Array) -> Array:
    """Return checked numbers as float64, full-width integers or Fractions."""
    wide = float if x.dtype.kind == "f" else np.promote_types(x.dtype, np.int64)
    return x.astype(wide, copy=False)


def points(name: str, value: Any, d: int | None = None) -> Array:
    """Return one finite point, shape ``(d,)``, or a batch of them, shape ``(..., d)``."""
    x = finite(name, value)
    if x.ndim == 0 or x.shape[-1] == 0 or d not in (None, x.shape[-1]):
        raise ValueError(f"{name} must have shape (..., {d or 'd'}), got {x.shape}")
    return widened(x)


def is_exact(kinds: set[str]) -> bool:
    """Tell whether arrays with these kinds of dtype meet in Fractions."""
    return "O" in kinds and "f" not in kinds


def common(*values: Any) -> list[Array]:
    """Put checked values in one arithmetic: Fractions if some are and no float is, else floats."""
    arrays = [np.asarray(x) for x in values]
    if is_exact({x.dtype.kind for x in arrays}):
        return [x if x.dtype == object else fractions(x) for x in arrays]
    return [x.astype(float, copy=False) for x in arrays]


def unit_of(x: Array) -> Array:
    """Return a divisor for each vector that keeps its squares in range, and loses no digit."""
    if x.dtype == object:
        return np.ones((*x.shape[:-1], 1), dtype=int)
    return np.ldexp(0.5, np.frexp(abs(x).max(axis=-1, keepdims=True))[1])


def normalised(v: Array) -> Array:
    """Scale vectors to length 1, leaving zero ones as they are."""
    length = np.hypot.reduce(v, axis=-1, keepdims=True, initial=0)
    return v / np.where(length > 0, length, 1)


def integer(name: str, value: Any, *, least: int = 0) -> int:
    """Return ``value`` as an ``int`` of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    return int(value)


def plain(value: Any) -> Any:
    """Turn a NumPy scalar, whose arithmetic may be narrow, into a Python number."""
    return value.item() if isinstance(value, np.generic) else value


def non_negative(name: str, value: Any) -> Any:
    """Return ``value``, a finite real number that is not negative."""
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a real number, got {value!r}")
    if value < 0 or not value < math.inf:
        raise ValueError(f"{name} must be finite and not negative, got {value}")
    return value


def positive(name: str, value: Any) -> Any:
    """Return ``value``, a finite real number above zero."""
    if isinstance(plain(value), Real) and value <= 0:
        raise ValueError(f"{name} must be positive, got {value}")
    return non_negative(name, value)


def trim_count(n: int, f: Any) -> int:
    """Return ``f``, a count of outliers that leaves the other inputs a strict majority."""
    count = integer("f", f)
    if 2 * count >= n:
        raise ValueError(f"f must satisfy 2f < n, so f <= {(n - 1) // 2} for n={n}; got f={f}")
    return count


def batch_size(batch: Any, n: int) -> int:
    """Return the size of a minibatch drawn from ``n`` losses."""
    if integer("batch", batch, least=1) > integer("n", n, least=1):
        raise ValueError(f"batch must be at most the number of losses, {n}; got {batch}")
    return int(batch)


def one_point(start: Any, d: int | None = None) -> Array:
    """Return a single start, in floats."""
    if (theta := points("start", start, d)).ndim != 1:
        raise ValueError(f"start must be one point, of shape ({d or 'd'},); got {theta.shape}")
    return theta.astype(float)


def known_length(values: Iterable[Any]) -> int:
    """Count without reading, or return 0. In a browser, len() of a range fails from 2**31."""
    if isinstance(values, range) and values:
        return values.index(values[-1]) + 1
    return length_hint(values)


def kept_steps(keep: Iterable[int] | None, steps: int, entries: int) -> Array:
    """Return the increasing steps to keep, all unless given; each stores ``entries`` numbers."""
    count = steps + 1 if keep is None else known_length(keep)
    require_memory(count * entries, f"keeping {count:,} steps", "list fewer of them in keep")
    if keep is None:
        return np.arange(count)
    times = np.array([integer("each step in keep", t) for t in keep])
    if times.size == 0 or times[-1] > steps or np.any(np.diff(times) <= 0):
        raise ValueError(f"keep must list increasing steps within 0..{steps}, got {times}")
    return times


def progress_bar(progress: Any) -> Progress:
    """Return a wrapper that shows a loop to ``progress``, which cannot change the loop."""
    if not progress:
        return iter
    if not callable(progress):
        raise TypeError(f"progress must wrap an iterable, as tqdm does; got {progress!r}")
    return lambda loop: (
        x for _, x in zip(chain(progress(loop), repeat(0)), loop, strict=False)
    )


def require_memory(entries: int, cause: str, advice: str) -> None:
    """Refuse a request for more than ``MAX_ENTRIES`` numbers, before it takes any memory."""
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"{cause} would need {entries:,} numbers in memory, and the limit is "
            f"{MAX_ENTRIES:,} (2 GiB); {advice}"
        )
