from fractions import Fraction

import numpy as np
import pytest
from scipy import special

from nonaffine import geometry, instances, rules


def test_huber_losses_agree_with_scipy():
    rng = np.random.default_rng(0)
    (w, b), theta = rng.normal(size=(2, 4, 3)), rng.normal(size=(50, 3))
    family = instances.huber(w, b)
    assert family.values(theta) == pytest.approx(special.huber(1, theta @ w.T) + theta @ b.T)
    slopes = geometry.jacobian(family.values, theta)
    assert family.gradients(theta) == pytest.approx(slopes, abs=1e-6)  # central differences


def test_huber_losses_are_exact_on_both_sides_of_the_bend():
    family, theta = instances.huber([[1, 0], [4, 1]], [[0, 1], [1, 1]]), [Fraction(1, 3), 0]
    assert family.gradients(theta).tolist() == [[Fraction(1, 3), 1], [5, 2]]
    assert family.values(theta).tolist() == [Fraction(1, 18), Fraction(7, 6)]
    assert family.replace(1, [0, 0, 8, 9]).gradients(theta)[1].tolist() == [8, 9]


def test_two_ramps_are_convex_and_take_the_chosen_gradients():
    rng, built = np.random.default_rng(0), 0
    for _ in range(100):
        inputs, points, gradients = rng.integers(-4, 5, (3, 2, 3)) * Fraction(1, 3)
        try:
            family = instances.two_ramps(inputs, points, gradients)
        except ValueError:
            continue
        built += 1
        assert family.gradients([0, 0, 0]).tolist() == inputs.tolist()
        assert family.gradients(points).tolist() == [[[*g], [*inputs[1]]] for g in gradients]
        F = geometry.operator(rules.mean, family)
        assert geometry.monotonicity_gap(F, *rng.normal(size=(2, 200, 3))).min() > -1e-12
    assert built >= 10


def test_one_ramp_is_enough_when_the_origin_lies_on_it():
    family = instances.two_ramps([[1]], [[-1], [1]], [[0], [2]])
    assert family.gradients([[-9], [0], [0.5], [9]]).ravel().tolist() == [0, 1, 1.5, 2]


@pytest.mark.parametrize(
    ("build", "arguments", "message"),
    [
        (instances.huber, ([1, 2], [0, 0]), "directions must hold one vector in each row"),
        (instances.huber, ([[1, 2]], [[0]]), "must have one shape"),
        (instances.huber, ([[1]], [[np.nan]]), "linear must be finite"),
        (instances.two_ramps, ([[0]], [[1]], [[3]]), r"shape \(2, 1\)"),
        (instances.two_ramps, ([[0]], [[1], [2]], [[4], [3]]), "monotonicity gap is -1"),
        (instances.two_ramps, ([[5]], [[1], [2]], [[3], [4]]), "from the origin"),
    ],
)
def test_bad_arguments_are_named(build, arguments, message):
    with pytest.raises(ValueError, match=message):
        build(*arguments)
