"""The losses that show where a robust rule's guarantees end have the constants that they claim."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nonaffine import bounds, dynamics, geometry, instances, rules


@pytest.mark.parametrize("d", [2, 5])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_threshold_quadratics_meet_both_gradients_with_the_least_spread(d, scale):
    rng = np.random.default_rng(d)
    (g, e), delta = rng.normal(size=(2, 6, d)), rng.normal(size=d)
    e[:3] = 0 * delta, delta, -delta  # where a reflection's axis could vanish
    family = instances.threshold_quadratics(g, scale * e, scale * delta, c=3)
    assert_allclose(family.gradients(0 * delta), g)
    assert_allclose(family.gradients(delta), g + 3 * delta + e, atol=1e-12)
    r = np.linalg.norm(e, axis=1) / np.linalg.norm(delta)
    assert_allclose(np.linalg.eigvalsh(family.hessians)[:, [0, -1]].T, [3 - r, 3 + r])


def test_threshold_quadratics_on_the_line():
    family = instances.threshold_quadratics([[0], [0]], [[1], [-1]], [-2])
    assert_allclose(family.hessians.ravel(), [0.5, 1.5])


@pytest.mark.parametrize(("n", "f"), [(3, 1), (7, 2), (20, 3)])
def test_merging_trials_give_robust_rules_one_negative_sum(n, f):
    limit = 1 + 96 * n / f
    trials = instances.merging_trials(n, f, limit)

    def total(rule):
        return sum(
            weight * geometry.monotonicity_gap(geometry.operator(rule, x), v, [0, 0]) / (v @ v)
            for weight, x, v in trials
        )

    assert min(weight for weight, _, _ in trials) > 0
    assert_allclose([x.smoothness / x.strong_convexity for _, x, _ in trials], limit)
    assert total(rules.median) < 0 < total(rules.mean)
    assert_allclose(total(partial(rules.trimmed_mean, f=f)), total(rules.median))


@pytest.mark.parametrize(("n", "f", "d"), [(21, 5, 3), (31, 3, 2), (14, 5, 3), (30, 2, 20)])
@pytest.mark.parametrize("ridge", [0, 0.005])
def test_the_avalanche_attains_the_lower_bound(n, f, d, ridge):
    pair = instances.trimming_avalanche(n, f, d, ridge=ridge)
    cwtm = partial(rules.trimmed_mean, f=f)
    runs = dynamics.coupled(cwtm, *pair, np.zeros(d), gamma=1, steps=150)
    known = {"n": n, "f": f, "d": d, "C": 1, "L": 1, "gamma": 1, "T": 150, "decay": ridge}
    assert_allclose(runs.distance[-1], bounds.trimmed_mean_stability(**known)[0])


@pytest.mark.parametrize("separable", [False, True])
def test_the_avalanche_has_short_gradients_and_changes_one_sample(separable):
    data, neighbour = instances.trimming_avalanche(21, 5, 4, separable=separable)
    points = np.random.default_rng(0).normal(scale=9, size=(50, 4))
    assert_allclose(np.linalg.norm(neighbour.gradients(points), axis=-1).max(), 1)
    assert (data.data != neighbour.data).any(axis=1).sum() == 1
    assert np.count_nonzero(data.data[:, :4], axis=1).max() == (1 if separable else 3)


@pytest.mark.parametrize("separable", [False, True])
def test_turned_quadratics_have_their_constants(separable):
    data, neighbour = instances.turned_quadratics(16, 7, separable=separable)
    assert_allclose(np.linalg.eigvalsh(data.hessians), [[1, 7]] * 16)
    change = np.linalg.norm(data.gradients([3, -2]) - neighbour.gradients([3, -2]), axis=1)
    assert_allclose(change, [2] + [0] * 15)
    assert data.hessians[:, 0, 1].any() != separable


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("threshold_quadratics", ([[0, 0]], [[1, 0]], [0, 0]), "delta must not be zero"),
        ("threshold_quadratics", ([[0, 0]], [1, 0], [1, 0]), "must have the shapes"),
        ("threshold_quadratics", ([[0, 0]], [[np.nan, 0]], [1, 0]), "e must be finite"),
        ("merging_trials", (4, 2, 9), "2f < n"),
        ("merging_trials", (4, 0, 9), "f must be at least 1"),
        ("merging_trials", (4, 1, 1), "condition_number must be above 1"),
        ("merging_trials", (10**6, 1, 9), "in memory"),
        ("trimming_avalanche", (9, 0, 2), "f must be at least 1"),
        ("trimming_avalanche", (9, 2, 1), "d must be at least 2"),
        ("trimming_avalanche", (10**6, 2, 10**6), "in memory"),
        ("turned_quadratics", (8, 0.5), "L must be at least 1"),
        ("turned_quadratics", (0, 2), "n must be at least 1"),
    ],
)
def test_a_bad_argument_is_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(instances, name)(*arguments)
