"""The fan of features behind the chapters on paper B's Theorems 3.1 and 3.2."""

import numpy as np
import pytest

from nonaffine import instances


def test_the_rows_turn_by_an_eighth_of_a_half_turn_and_then_repeat():
    rows = instances.fan(19) @ [1, 1j]
    np.testing.assert_allclose(rows[:8], np.exp(1j * np.pi / 8) ** np.arange(8), atol=1e-15)
    np.testing.assert_array_equal(rows[8:], rows[:-8])


@pytest.mark.parametrize("n", [8, 64, 1000])
def test_every_direction_has_the_same_curvature(n):
    a = instances.fan(n)
    np.testing.assert_allclose(a.T @ a / n, np.eye(2) / 2, atol=1e-14)


@pytest.mark.parametrize("n", [0, -8, 2.5, "8", 10**12])
def test_a_bad_count_is_refused_by_name(n):
    with pytest.raises((TypeError, ValueError), match=r"\bn\b"):
        instances.fan(n)
