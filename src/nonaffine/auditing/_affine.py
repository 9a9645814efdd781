"""When no violation is found: fit the form that Theorem 1 predicts, and test it on the rule."""

from collections.abc import Callable, Iterable

import numpy as np

from .._inputs import Array
from .._precision import SAFETY, Rounding

_LONG_STEP = 2**26  # an input this large outweighs an offset, and leaves half of float64's bits
_STANDARD_ERRORS = 6  # a Gaussian estimate is further off once in 500 million times
_UNSEEN = 14  # an event expected this often in all the draws is missed once in a million times


def affine_form(
    sample: Callable[[Array], Array], rounding: Rounding, n: int, d: int, tests: Iterable[Array]
) -> tuple[Array, Array]:
    """Return the weights and the offset, or raise if they do not match the rule on ``tests``.

    ``sample`` maps an input to the rule's outputs, one row for each draw.
    """
    g = np.zeros((n, d))
    offsets = sample(g)
    step = 2.0 ** np.ceil(np.log2(max(_LONG_STEP, abs(offsets).max())))
    step = min(step, rounding.max_scale / 4)
    weights, errors = np.zeros((len(offsets), n)), np.zeros(n)
    for i in range(n):
        g[i] = step
        outputs = sample(g)
        weights[:, i] = (outputs - offsets).mean(axis=1) / step
        errors[i] = rounding.bound(step, outputs, offsets).mean() / (SAFETY * step)
        g[i] = 0
    # A negative weight that gave no witness should be rounding or noise. The tests will tell.
    negative = np.minimum(weights.mean(axis=0), 0)
    errors += np.minimum(-negative, _noise(weights, 0))
    weights -= negative

    is_seen = False  # whether the weights' effect has stood out from the noise on some test
    for g in tests:
        largest = abs(g).max()
        if rounding.may_overflow(largest):
            continue
        outputs = sample(g)
        misfits = outputs - offsets - weights @ g
        # Half the margin of an accusation, since a misfit only withholds the verdict.
        tolerance = rounding.bound(largest, outputs, offsets).mean() / 2 + errors @ abs(g)
        noise = _noise(misfits, weights.mean(axis=0) @ abs(g))
        tolerance += noise
        is_seen |= bool((abs(weights.mean(axis=0) @ g) >= noise).any())
        misfit = abs(misfits.mean(axis=0))
        if (misfit > tolerance).any():
            if len(outputs) > 1:
                limit = f"with {len(outputs)} draws; pass more draws"
            else:
                limit = f"in {rounding.type_name}; if you can, run the rule in a wider type"
            raise ValueError(
                "undecided: the rule is not a sum with fixed non-negative weights, as the fitted "
                f"one is off by {misfit.max():.2g} on an input with entries up to {largest:.2g}, "
                f"but no violation could be confirmed {limit}"
            )
    if not is_seen:
        raise ValueError(
            "undecided: the rule's noise hides its response to every input that was tested, with "
            f"{len(offsets)} draws; pass more draws, and draw the noise from a parameter named rng"
        )
    return np.maximum(weights.mean(axis=0), 0), offsets.mean(axis=0)


def _noise(draws: Array, size: Array | float) -> Array | float:
    """Bound the error in the mean of some draws, allowing for rare jumps of at least ``size``."""
    if len(draws) == 1:
        return 0.0
    jump = np.maximum(abs(draws - draws.mean(axis=0)).max(), size)
    standard_error = draws.std(axis=0) / len(draws) ** 0.5
    return _STANDARD_ERRORS * standard_error + _UNSEEN * jump / len(draws)
