"""The line that ends a checking cell: compare, print the comparison, and raise if it is wrong."""

import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from ._inputs import Array, finite, fractions, non_negative

__all__ = ["check", "control", "refute"]

_SYMBOLS = {  # what is printed when the relation holds, and when it fails
    "equals": ("==", "!="),
    "close_to": ("~", "!~"),
    "at_most": ("<=", ">"),
    "at_least": (">=", "<"),
    "below": ("<", ">="),
    "above": (">", "<="),
}
_HINT = (
    "If you changed a number in an earlier cell, this may be no fault: a check holds the "
    'values that it was written for. No check depends on a cell headed "Your turn".'
)
_FIRST_DIGITS, _FLOAT_DIGITS = 4, 17  # shown at first, and enough to tell any two floats apart
_SURE = 10**9  # entries within one part in this may swap places on another processor


def check(claim: str, value: Any, *, label: str = "", tol: Any = None, **relation: Any) -> None:
    """Print one line if ``value`` stands in the given relation, and raise if it does not.

    Arrays are compared entry by entry, and the line shows the tightest entry. It ends with
    ``exact`` when both sides are integers or Fractions and no tolerance is given.

    Args:
        claim: The statement's id in the ledger.
        value: A number or an array.
        label: A few words on what is compared.
        tol: The absolute error allowed: needed by ``close_to``, and open to ``at_most`` and
            ``at_least``, for a bound that floats attain.
        **relation: One of ``equals``, ``close_to``, ``at_most``, ``at_least``, ``below`` and
            ``above``.

    Raises:
        AssertionError: If the relation fails at any entry.
        ValueError: If a side is empty or not finite.

    Example:
        >>> check("A.remark-34", Fraction(-2, 625), below=0)
        A.remark-34 ok -2/625 < 0 exact
        >>> check("A.lemma-35", [0.2, 0.57735], at_most=0.88192, label="ratio")
        A.lemma-35 ok ratio: 0.5774 <= 0.8819 (2 values)
    """
    holds, line = _compare(value, label, tol, relation)
    _report(claim, line, holds, "ok", "failed")


def control(
    claim: str, value: Any, *, label: str = "", tol: Any = None, **relation: Any
) -> None:
    """Like :func:`check`, for what holds once a hypothesis is dropped or the rule is the mean.

    A control comes out the other way from the check beside it, and so shows that the check
    could have failed.

    Example:
        >>> control("A.remark-34", Fraction(4, 625), above=0, label="the mean")
        A.remark-34 control the mean: 4/625 > 0 exact
    """
    holds, line = _compare(value, label, tol, relation)
    _report(claim, line, holds, "control", "control failed")


def refute(
    claim: str, value: Any, *, label: str = "", tol: Any = None, **relation: Any
) -> None:
    """Print one line if the relation fails at some entry, and raise if it holds at all of them.

    This is the mirror image of :func:`check`, with the same arguments. It states a
    counterexample to a false statement. The line shows what is true instead.

    Example:
        >>> refute("medians-are-monotone", Fraction(-2, 625), at_least=0)
        medians-are-monotone refuted -2/625 < 0 exact
    """
    holds, line = _compare(value, label, tol, relation)
    _report(claim, line, not holds, "refuted", "was not refuted")


def _report(claim: str, line: str, passed: bool, success: str, failure: str) -> None:
    if not passed:
        error = AssertionError(f"{claim} {failure}: {line}")
        error.add_note(_HINT)
        raise error
    print(f"{claim} {success} {line}")


def _compare(value: Any, label: str, tol: Any, relation: dict[str, Any]) -> tuple[bool, str]:
    if len(relation) != 1 or not relation.keys() <= _SYMBOLS.keys():
        raise TypeError(f"give one relation out of {', '.join(_SYMBOLS)}; got {list(relation)}")
    ((name, target),) = relation.items()
    if tol is None and name == "close_to":
        raise TypeError("close_to needs a tolerance, such as tol=1e-12")
    if tol is not None and name in ("equals", "below", "above"):
        raise TypeError(f"tol goes with close_to, at_most or at_least, not with {name}")
    slack = 0 if tol is None else non_negative("tol", tol)
    a, b = finite("value", value), finite(name, target)
    exact = "f" not in (a.dtype.kind, b.dtype.kind)
    a, b = _sides(a, b)

    # The excess is positive where the relation fails; for a strict one, zero fails too.
    excess = b - a if name in ("at_least", "above") else a - b
    if name in ("equals", "close_to"):
        excess = abs(excess)
    fails = excess >= 0 if name in ("below", "above") else excess > slack
    holds = not fails.any()
    if holds and name in ("equals", "close_to"):
        k = _first_largest(abs(b), 0, exact)  # rounding noise would choose the largest error
    else:
        among = np.arange(a.size) if holds else np.flatnonzero(fails)
        k = among[_first_largest(excess[among], slack, exact)]

    digits = _FIRST_DIGITS
    if a[k] != b[k] and (not holds or name in ("below", "above")):  # show where they differ
        while digits < _FLOAT_DIGITS and _decimal(a[k], digits) == _decimal(b[k], digits):
            digits += 1
    left, right = (_text(x[k], digits, slack if holds else 0, exact) for x in (a, b))
    line = f"{left} {_SYMBOLS[name][not holds]} {right}"
    notes = []
    if a.size > 1:
        notes.append(f"{a.size} values")
    if tol is not None:
        notes.append(f"tol {float(slack):.2g}")
    if notes:
        line += f" ({', '.join(notes)})"
    if exact and tol is None:
        line += " exact"
    return holds, f"{label}: {line}" if label else line


def _sides(a: Array, b: Array) -> list[Array]:
    """Return both sides flat and of one length, as floats only if some are and none rounds."""
    if a.size == 0 or b.size == 0:
        raise ValueError("there is nothing to compare: a side is empty")
    try:
        shape = np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        shape = None
    if shape not in (a.shape, b.shape):
        raise ValueError(f"the sides must match entry by entry, got {a.shape} and {b.shape}")
    in_floats = "f" in (a.dtype.kind, b.dtype.kind) and _fits_floats(a) and _fits_floats(b)
    return [
        x.ravel().astype(float) if in_floats else fractions(x.ravel())
        for x in np.broadcast_arrays(a, b)
    ]


def _fits_floats(x: Array) -> bool:
    return x.dtype.kind == "f" or all(
        abs(entry) <= sys.float_info.max and float(entry) == entry
        for entry in x.ravel().tolist()
    )


def _first_largest(x: Array, slack: Any, exact: bool) -> int:
    """Return the first entry that is the largest up to rounding, so that CPUs agree on it."""
    top = x.max()
    margin = 0 if exact else max(abs(top) / _SURE, slack)
    return int(np.argmax(x >= top - margin))


def _text(x: Any, digits: int, slack: Any, exact: bool) -> str:
    """Format a number without the digits that rounding or the tolerance leave open."""
    if exact and max(abs(x.numerator), x.denominator) < 10**10:
        return str(x)
    return _decimal(round(float(x), -math.floor(math.log10(slack))) if slack else x, digits)


def _decimal(x: Any, digits: int) -> str:
    if isinstance(x, Fraction) and x and not 1e-300 < abs(x) < 1e300:  # beyond the floats
        return f"{Decimal(x.numerator) / x.denominator:.{digits}g}"
    x = float(f"{float(x):.{digits + 5}e}")  # so that noise cannot tip a half such as 0.015625
    return f"{x + 0.0:.{digits}g}"
