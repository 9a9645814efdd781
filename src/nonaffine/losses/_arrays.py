"""Checked, read-only copies of a family's data."""

from typing import Any

import numpy as np

from .._inputs import Array, common, finite, integer, numbers, require_memory


def frozen(name: str, value: Any, *shape: int | str) -> Array:
    """Return a read-only copy of a finite array; a letter in ``shape`` stands for any size."""
    x = finite(name, value).copy()
    if x.ndim != len(shape) or not all(
        got > 0 if isinstance(want, str) else got == want
        for got, want in zip(x.shape, shape, strict=True)
    ):
        wanted = str(shape).replace("'", "")
        raise ValueError(f"{name} must have shape {wanted}, and not be empty; got {x.shape}")
    x.flags.writeable = False
    return x


def replaced(name: str, rows: Array, i: int, row: Any) -> Array:
    """Return ``rows`` with row ``i`` replaced, in a number type that holds both."""
    if integer("i", i) >= len(rows):
        raise ValueError(f"i must be below the number of samples, {len(rows)}; got {i}")
    if row is None:
        return rows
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


def picked(table: Array, rows: Any) -> Array:
    """Return ``table[rows]``, a copy of a sample's data for each index unless all are wanted."""
    if not isinstance(rows, slice):
        entries = rows.size * table.size // len(table)
        require_memory(entries, "the minibatches' data", "shorten index, or use fewer paths")
    return table[rows]
