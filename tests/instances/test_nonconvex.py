"""The nonconvex examples have the constants that their docstrings give."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from nonaffine import geometry, instances, rules


def test_waves_have_their_formula_and_its_slope():
    family = instances.waves([[0.6, -0.8], [0, 1]])
    theta = np.linspace(-4, 4, 33)[:, None]
    expected = (1 + [0.6, 0] * np.sin(theta) + [-0.8, 1] * np.cos(theta)) / 2
    slopes = (family.values(theta + 1e-6) - family.values(theta - 1e-6)) / 2e-6
    assert family.values(theta) == pytest.approx(expected)
    assert family.gradients(theta)[..., 0] == pytest.approx(slopes, abs=1e-8)


def test_fractions_are_taken_as_floats():
    half = Fraction(1, 2)
    assert instances.waves([[half, 0]]).gradients([half]) == pytest.approx(np.cos(0.5) / 4)
    assert instances.bumps().gradients([1000 + half, 0])[:, 0] == pytest.approx([0.005, 1])


@pytest.mark.parametrize("samples", [[1, 0], [[1]], [[1, 0, 0]], [[np.nan, 0]]])
def test_waves_refuse_what_is_not_a_list_of_pairs(samples):
    with pytest.raises(ValueError, match="samples"):
        instances.waves(samples)


@pytest.mark.parametrize("k", [1, 100, 10_000])
def test_a_bump_is_a_quadratic_near_its_centre_and_zero_far_from_it(k):
    near = instances.bumps().gradients([1060 * k, -70 * k])
    assert near == pytest.approx(np.array([[0.6 * k, -0.7 * k], [k, 0]]))
    assert not instances.bumps().gradients([1000 * k, 201 * k]).any()


@pytest.mark.parametrize("weights", [[1, 0], [0, 1]])
def test_a_bump_fades_as_the_gradient_of_a_1_smooth_loss(weights):
    F = geometry.operator(partial(rules.affine, weights=weights), instances.bumps())
    theta = np.random.default_rng(0).uniform([790, -210], [1210, 210], (500, 2))
    hessians = geometry.jacobian(F, theta, step=1e-4)
    assert hessians == pytest.approx(hessians.mT, abs=1e-6)
    assert np.linalg.norm(hessians, 2, axis=(1, 2)).max() <= 1


@pytest.mark.parametrize(
    ("n", "f", "d", "squared"), [(1, 0, 1, 1), (3, 1, 2, 2), (9, 3, 2, 2), (5, 1, 10, 5 / 3)]
)
def test_fastest_trimming_attains_the_factor(n, f, d, squared):
    family = instances.fastest_trimming(n, f, d)
    F = geometry.operator(partial(rules.trimmed_mean, f=f), family)
    assert family.smoothness == pytest.approx(1)
    assert F(np.ones(d)) - F(np.zeros(d)) == pytest.approx(-np.sqrt(squared))


@pytest.mark.parametrize(
    ("size", "cause"), [((4, 2, 2), "2f < n"), ((3, 1, 0), "d"), ((3, 1, 10**6), "n or d")]
)
def test_fastest_trimming_refuses_a_bad_size(size, cause):
    with pytest.raises(ValueError, match=cause):
        instances.fastest_trimming(*size)
