"""A linear recursion at chosen times, by single steps or by squaring its matrix."""

from collections.abc import Callable, Iterator

import numpy as np

from .._inputs import Array
from .._pieces import spans

_STATES = 2**22  # numbers in the states that are held at once: 32 MB
# A product of matrices does its arithmetic this much faster than single steps.
_PRODUCT_GAIN = 8
_OVERHEAD = 4000  # a NumPy call takes as long as a step with a matrix of this many entries


def evolve(
    matrix: Array, state: Array, times: Array, tidy: Callable[[Array], Array] = np.asarray
) -> Iterator[tuple[slice, Array]]:
    """Yield spans of the increasing ``times``, with ``state @ matrix**t`` for each time there.

    ``tidy`` is applied to each square of the matrix.
    """
    now, size = 0, len(state)
    for span in spans(len(times), size, _STATES):
        waits = times[span] - now
        states, longest = np.tile(state, (len(waits), 1)), int(waits[-1])
        per_bit = matrix.size * (size + len(waits) / 2) / _PRODUCT_GAIN + _OVERHEAD
        if longest * (matrix.size + _OVERHEAD) <= longest.bit_length() * per_bit:
            for k, wait in enumerate(np.diff(waits, prepend=0)):
                for _ in range(wait):
                    state = state @ matrix
                states[k] = state
        else:
            power = matrix
            for bit in range(longest.bit_length()):
                power = tidy(power @ power) if bit else power
                due = (waits >> bit) % 2 == 1
                states[due] = states[due] @ power
        now, state = now + longest, states[-1]
        yield span, states
