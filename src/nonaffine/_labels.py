"""Refuse pandas objects whose labels disagree, since arrays are paired by position.

Aligning them would be a guess: after ``reset_index``, equal labels may name different rows.
"""

from typing import Any

ROWS, COORDINATES = 0, -1


def labels(value: Any, axis: int) -> Any:
    """Return a pandas object's labels along one axis, and None for anything else."""
    if axis == COORDINATES and isinstance(value, list | tuple) and value:
        return labels(value[0], axis)
    return value.axes[axis] if hasattr(value, "iloc") else None


def require_same_labels(name: str, one: Any, other_name: str, other: Any) -> None:
    """Raise if two sets of labels would pair the entries otherwise than their positions do."""
    if one is None or other is None or len(one) != len(other) or one.equals(other):
        return
    # pandas numbers what has no labels. Such numbers say nothing, unless the others reorder them.
    if list(range(len(one))) in (list(one), list(other)) and set(one) != set(other):
        return
    raise ValueError(
        f"{name} and {other_name} have different pandas labels, or one index in two orders: "
        f"{one[:3].tolist()}... and {other[:3].tolist()}... Align them with .loc or .reindex, or "
        "pass .to_numpy() to pair them by position"
    )
