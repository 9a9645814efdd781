"""Checked, read-only copies of a family's data."""

from functools import cached_property
from typing import Any

import numpy as np

from .._inputs import (
    Array,
    common,
    finite,
    fractions,
    integer,
    is_exact,
    numbers,
)
from .._labels import COORDINATES, labels, require_same_labels


class Numbers:
    """A family's arrays, converted once to whichever arithmetic the points call for."""

    def __init__(self, *arrays: Any) -> None:
        self._arrays = [np.asarray(x) for x in arrays]
        self._kinds = {x.dtype.kind for x in self._arrays}

    @cached_property
    def floats(self) -> list[Array]:
        return [_read_only(x.astype(float, copy=False)) for x in self._arrays]

    @cached_property
    def _fractions(self) -> list[Array]:
        return [_read_only(fractions(x)) for x in self._arrays]

    def is_exact(self, theta: Array) -> bool:
        return is_exact({theta.dtype.kind, *self._kinds})

    def meeting(self, theta: Array) -> list[Array]:
        """Return the arrays and then ``theta``, in one arithmetic."""
        if self.is_exact(theta):
            return [*self._fractions, theta if theta.dtype == object else fractions(theta)]
        return [*self.floats, theta.astype(float, copy=False)]


def frozen(name: str, value: Any, *shape: int | str) -> Array:
    """Return a read-only copy of a finite array; a letter in ``shape`` stands for any size."""
    x = finite(name, value).copy()
    if x.ndim != len(shape) or not all(
        got > 0 if isinstance(want, str) else got == want
        for got, want in zip(x.shape, shape, strict=True)
    ):
        wanted = str(shape).replace("'", "")
        raise ValueError(f"{name} must have shape {wanted}, and not be empty; got {x.shape}")
    return _read_only(x)


def _read_only(x: Array) -> Array:
    x.flags.writeable = False
    return x


def replaced(name: str, rows: Array, i: int, row: Any, columns: Any = None) -> Array:
    """Return ``rows`` with row ``i`` replaced, in a number type that holds both."""
    if integer("i", i) >= len(rows):
        raise ValueError(f"i must be below the number of samples, {len(rows)}; got {i}")
    if row is None:
        return rows
    require_same_labels("the data", columns, name, labels(row, COORDINATES))
    new = frozen(name, row, *rows.shape[1:])
    if not rows.dtype.kind == new.dtype.kind == "i":  # integers stay, to meet exact points
        rows, new = common(rows, new)
    return np.concatenate([rows[:i], new[None], rows[int(i) + 1 :]])


def indices(name: str, value: Any, n: int) -> Array:
    index = numbers(name, value)
    if index.ndim == 0 or index.shape[-1] == 0 or index.dtype.kind not in "iu":
        raise ValueError(f"{name} must be a non-empty array of integers, got {value!r}")
    if index.size and not 0 <= index.min() <= index.max() < n:
        raise ValueError(f"{name} must lie in 0..{n - 1}, got {index.min()}..{index.max()}")
    return index


def picked(table: Array, rows: Array | None) -> Array:
    """Return the data of these samples: a copy for each index, unless all are wanted."""
    return table if rows is None else table.take(rows, axis=0)
