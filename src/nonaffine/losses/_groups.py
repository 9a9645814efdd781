"""Read which samples each client holds, as users write it."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from .._inputs import Array, numbers
from ._arrays import indices

_FROM_LABELS = (
    "to group the samples by their labels, pass [np.flatnonzero(labels == k) for k in "
    "np.unique(labels)], or pandas' table.groupby(column).indices"
)


def read_groups(groups: Any, n: int) -> tuple[Array, Array]:
    """Return all clients' samples, one client after another, and how many each holds."""
    if not isinstance(groups, Iterable):
        raise TypeError(f"groups must list each client's sample indices, got {groups!r}")
    listed = groups.values() if isinstance(groups, Mapping) else groups
    each = [_group(f"groups[{k}]", rows, n) for k, rows in enumerate(listed)]
    if not each:
        raise ValueError("the number of groups must be at least 1, got 0")
    held = np.concatenate(each, dtype=int)
    if not 0 <= held.min() <= held.max() < n:
        for k, rows in enumerate(each):  # find the one to name
            indices(f"groups[{k}]", rows, n)
    if len(each) == len(held) == n > len(np.unique(held)):
        raise ValueError(
            f"groups has one number for each of the {n} samples, so it looks like a column of "
            f"labels, but each client needs a list of its samples; {_FROM_LABELS}"
        )
    held.flags.writeable = False
    return held, np.array([len(rows) for rows in each])


def _group(name: str, rows: Any, n: int) -> Array:
    if hasattr(rows, "get_indexer"):
        raise ValueError(
            f"{name} is a pandas Index, whose labels need not be positions: pass "
            "table.groupby(column).indices, not .groups, or table.index.get_indexer(labels)"
        )
    index = numbers(name, sorted(rows) if isinstance(rows, Set) else rows)
    if index.ndim != 1 or index.size == 0:
        raise ValueError(
            f"each client needs a list of at least one of the {n} samples, but {name} is {rows}"
            + (f"; {_FROM_LABELS}" if index.ndim == 0 else "")
        )
    if index.dtype.kind == "f" and np.all((index == index.round()) & (abs(index) <= n)):
        return index.astype(int)  # as np.concatenate leaves them, after an empty list
    return index if index.dtype.kind in "iu" else indices(name, index, n)
