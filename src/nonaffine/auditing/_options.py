"""What the caller asked for, checked once: the sizes, the draws, the steps and the class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._inputs import integer, non_negative, positive, require_memory
from ._loss_class import FAMILIES, LossClass

_MAX_ENTRIES, _MAX_INPUTS, _MAX_STEPS = 10**7, 4096, 1000
_MAX_RACE_ENTRIES, _MAX_CLASS_D = 1000, 50  # n d, and d
_MIN_L, _MAX_L = 1e-100, 1e100  # beyond these, squared distances leave float64's range
_MIN_DRAWS = 200  # fewer can miss the rare jumps that make a quantiser unbiased
_HELD_MOVES, _HELD_OUTPUTS = 1300, 16  # inputs in a race, and arrays of draws in a trial


@dataclass(frozen=True)
class Options:
    """The arguments of one audit."""

    n: int
    d: int
    seed: int
    draws: int | None
    steps: int | None
    losses: LossClass | None


def audit_options(
    n: Any, d: Any, *, seed: Any, draws: Any, steps: Any, mu: Any, L: Any, family: Any
) -> Options:
    """Check the arguments of :func:`audit`."""
    n, d = sizes(n, d) if L is None else class_sizes(n, d)
    if draws is not None:
        draws = integer("draws", draws, least=_MIN_DRAWS)
        entries = _HELD_MOVES * n * d + _HELD_OUTPUTS * draws * (n + d)
        require_memory(entries, f"draws={draws} with n={n} and d={d}", "lower one of them")
    if steps is not None:
        steps = integer("steps", steps, least=1)
        if steps > _MAX_STEPS:
            raise ValueError(
                f"steps must be at most {_MAX_STEPS}, got {steps}: every call replays the history"
            )
    losses = _loss_class(mu, L, family)
    if losses and draws:
        raise ValueError(
            "L cannot be combined with draws: noise drowns the differences that a modulus needs; "
            "pass the rule's expected output as the rule, or leave out L"
        )
    return Options(n, d, integer("seed", seed), draws, steps, losses)


def sizes(n: Any, d: Any) -> tuple[int, int]:
    """Return sizes at which a witness can be looked for."""
    n, d = integer("n", n, least=1), integer("d", d, least=1)
    if d == 1:
        raise ValueError(
            "d must be at least 2, got 1: Theorem 1 fails on a line, where any rule that is "
            "non-decreasing in each input, such as the median, stays monotone; use d=2"
        )
    if n * d * d > _MAX_ENTRIES:
        raise ValueError(
            f"n * d**2 must be at most {_MAX_ENTRIES:,}, got n={n} and d={d}: a witness holds n "
            "dense d-by-d Hessians; a small d such as 3 is enough, as a violation needs only "
            "two coordinates"
        )
    if n > _MAX_INPUTS:
        raise ValueError(
            f"n must be at most {_MAX_INPUTS}, got {n}: every input is moved at every scale, so "
            "audit the rule on fewer"
        )
    return n, d


def race_sizes(n: Any, d: Any) -> tuple[int, int]:
    """Return sizes at which a race over all the inputs' entries can be run."""
    n, d = integer("n", n, least=1), integer("d", d, least=1)
    if n * d > _MAX_RACE_ENTRIES:
        raise ValueError(
            f"n * d must be at most {_MAX_RACE_ENTRIES} for a modulus, a threshold or a "
            f"sensitivity, got n={n} and d={d}: the search tunes every entry of every input"
        )
    return n, d


def class_sizes(n: Any, d: Any) -> tuple[int, int]:
    """Return sizes at which a class of losses can be searched."""
    n, d = race_sizes(n, d)
    if d > _MAX_CLASS_D:
        raise ValueError(
            f"d must be at most {_MAX_CLASS_D} on a class of losses, got {d}: each trial builds "
            "a d-by-d Hessian for every input"
        )
    return sizes(n, d)


def family_name(family: Any) -> str:
    """Return the name of a family of losses; None stands for all of them."""
    if family is None:
        return "all"
    if not isinstance(family, str) or family not in FAMILIES:
        raise ValueError(f"family must be one of {', '.join(FAMILIES)}; got {family!r}")
    return family


def _loss_class(mu: Any, L: Any, family: Any) -> LossClass | None:
    if L is None:
        if mu is not None or family is not None:
            raise ValueError("mu and family describe a class of losses, which needs L as well")
        return None
    L, mu = positive("L", L), non_negative("mu", 0 if mu is None else mu)
    if not _MIN_L <= L <= _MAX_L:
        raise ValueError(f"L must lie between {_MIN_L:g} and {_MAX_L:g}, got {L}")
    if mu > L:
        raise ValueError(f"mu must be at most L, got mu={mu} and L={L}")
    return LossClass(float(mu), float(L), family_name(family))
