import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from nonaffine.losses import Clients, Formula, LeastSquares, Logistic, Quadratics

rng = np.random.default_rng(0)
X, Y, A = rng.normal(size=(6, 3)), rng.normal(size=6), rng.normal(size=(6, 3, 3))
GROUPS = [[4, 0], [1], [2, 3, 5]]
FAMILIES = {
    "quadratics": Quadratics(A + A.mT, X),
    "least squares": LeastSquares(X, Y, ridge=0.3),
    "logistic": Logistic(X, Y > 0, ridge=0.3),
    "formula": Formula(
        X, lambda t, z: np.sinh(t - z), value=lambda t, z: np.cosh(t - z).sum(-1)
    ),
    "clients": Clients(LeastSquares(X, Y, ridge=0.3), GROUPS),
}
every_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


@every_family
def test_gradients_are_the_derivatives_of_the_values(family):
    theta, h = np.array([0.3, -0.7, 1.1]), 1e-6 * np.eye(3)
    slopes = (family.values(theta + h) - family.values(theta - h)) / 2e-6
    np.testing.assert_allclose(family.gradients(theta), slopes.T, atol=1e-7)


@every_family
def test_index_picks_a_minibatch_for_each_point(family):
    theta, index = X[:2], np.array([[2, 0], [1, 1]])
    expected = [family.gradients(t)[rows] for t, rows in zip(theta, index, strict=True)]
    np.testing.assert_allclose(family.gradients(theta, index), expected)
    np.testing.assert_allclose(family.gradients(theta[0], index)[0], expected[0])
    np.testing.assert_allclose(family.gradients(theta, index[0])[0], expected[0])


@every_family
@pytest.mark.parametrize(
    ("theta", "index", "message"),
    [
        ([0, 0], None, r"theta must have shape \(..., 3\), got \(2,\)"),
        ([0, np.nan, 0], None, r"theta must be finite, got NaN at \(1,\)"),
        ([0, 0, 0], [-1], "index must lie in"),
        ([0, 0, 0], [6], "index must lie in"),
        ([0, 0, 0], [0.5], "array of integers"),
    ],
)
def test_bad_points_are_refused(family, theta, index, message):
    with pytest.raises(ValueError, match=message):
        family.gradients(theta, index)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Quadratics([[[1, 2], [0, 1]]], [[0, 0]]), r"hessians\[0\] is not"),
        (lambda: Quadratics(np.eye(2), [[0, 0]]), r"shape \(1, 2, 2\).*got \(2, 2\)"),
        (lambda: Quadratics([[[np.inf]]], [[0]]), "hessians must be finite"),
        (lambda: LeastSquares([[1], [1, 2]], [0, 0]), "rectangular"),
        (lambda: LeastSquares(X, Y[:, None]), r"targets must have shape \(6,\)"),
        (lambda: LeastSquares(X, Y, ridge=-1), "ridge must be finite and not negative"),
        (lambda: LeastSquares(X[:0], Y[:0]), "not be empty"),
        (lambda: Logistic(X[:2], [-1, 1]), "must be 0 or 1, got -1"),
        (lambda: Clients(LeastSquares(X, Y), [[0], []]), r"client.*6 samples.*groups\[1\]"),
        (
            lambda: Clients(LeastSquares(X, Y), [0, 0, 1]),
            r"client needs a list.*groups\[0\] is 0",
        ),
        (lambda: LeastSquares(X, Y).replace(6, target=0), "i must be below"),
        (lambda: LeastSquares(X, Y).replace(0, features=[1]), r"shape \(3,\)"),
        (lambda: Formula(X, lambda t, z: z[..., :2]).gradients([0, 0, 0]), "must return shape"),
    ],
)
def test_bad_data_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_fractions_in_give_fractions_out():
    third = Fraction(1, 3)
    for q, theta in [
        (Quadratics([[[3]]], [[1]]), [third]),
        (Quadratics([[[third]]], [[1]]), [3]),
        (Quadratics([[[3]]], [[0]]).replace(0, linear=[1]), [third]),
        (Clients(LeastSquares([[1], [1]], [-1, Fraction(-3)]), [[0, 1]]), [0]),
    ]:
        assert q.gradients(theta).tolist() == [[2]]
        assert type(q.gradients(theta)[0, 0]) is type(q.values(theta)[0]) is Fraction
    assert Quadratics([[[third]]], [[1]]).gradients([3.0]).dtype == float


def test_small_integers_do_not_overflow():
    hundred = np.full((1, 1, 1), 100, dtype=np.int8)
    assert Quadratics(hundred, hundred[0]).gradients(hundred[0, 0]).tolist() == [[10100]]


def test_a_family_cannot_be_changed():
    linear = np.zeros((2, 1), dtype=int)
    q = Quadratics(np.ones((2, 1, 1)), linear)
    linear += 1
    assert q.replace(1, linear=[0.5]).linear.tolist() == [[0], [0.5]]
    assert q.linear.tolist() == [[0], [0]]
    with pytest.raises(ValueError, match="read-only"):
        q.linear[0] = 1
    with pytest.raises(AttributeError, match="immutable"):
        q.linear = linear


def test_replacing_a_sample_changes_its_client_alone():
    clients = FAMILIES["clients"]
    moved = clients.replace(3, target=9).gradients(X[0]) != clients.gradients(X[0])
    assert moved.any(axis=1).tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["quadratics", "least squares", "clients"])
def test_constants_are_the_extreme_eigenvalues(name):
    family = FAMILIES[name]
    hessians = family.gradients(np.eye(3)) - family.gradients(np.zeros(3))
    spectrum = np.linalg.eigvalsh(hessians.transpose(1, 0, 2))
    assert family.smoothness == pytest.approx(abs(spectrum).max())
    assert family.strong_convexity == pytest.approx(spectrum.min())


def test_logistic_constants_and_far_points():
    family = Logistic([[3, 4]], [1], ridge=0.5)
    assert (family.strong_convexity, family.smoothness) == (0.5, 25 / 4 + 0.5)
    assert Logistic([[1]], [1]).gradients([[-1e4], [1e4]]).ravel().tolist() == [-1, 0]


@pytest.mark.parametrize("model", [LeastSquares, Logistic])
@pytest.mark.parametrize("shape", [(3,), (2, 40, 3), (0, 3)])
def test_clients_average_their_samples_own_gradients(model, shape):
    rng = np.random.default_rng(0)
    samples = model(rng.normal(size=(900, 3)), rng.random(900) < 0.5, ridge=0.2)
    groups = [rng.integers(900, size=m) for m in (300, 1, 300, 7, 2501, 1, 300, 2501)]
    theta = rng.normal(size=shape)
    expected = np.stack([samples.gradients(theta, rows).mean(axis=-2) for rows in groups], -2)
    np.testing.assert_allclose(Clients(samples, groups).gradients(theta), expected, atol=1e-14)
    every = samples.gradients(theta, np.arange(900))
    np.testing.assert_allclose(samples.gradients(theta), every, atol=1e-14)


def test_clients_of_a_linear_model_form_no_gradient_of_a_sample():
    features, theta = np.ones((3000, 50)), np.ones((20, 50))
    clients = Clients(Logistic(features, np.ones(3000)), np.split(np.arange(3000), [500, 2000]))
    tracemalloc.start()
    clients.gradients(theta)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(theta) * features.nbytes / 5


def test_wide_clients_need_no_square_matrix():
    clients = Clients(LeastSquares(np.ones((4, 10**5)), np.zeros(4), ridge=1), [[0, 1], [2, 3]])
    assert (clients.strong_convexity, clients.smoothness) == pytest.approx((1, 10**5 + 1))


@pytest.mark.parametrize("name", ["quadratics", "least squares", "clients"])
def test_the_bounds_on_a_quadratic_are_its_hessian(name):
    family = FAMILIES[name]
    hessians = (family.gradients(np.eye(3)) - family.gradients(np.zeros(3))).transpose(1, 0, 2)
    np.testing.assert_allclose(family.hessian_bounds(), [hessians] * 2, atol=1e-14)
    np.testing.assert_allclose(family.hessian_bounds([2, 0])[1], hessians[[2, 0]], atol=1e-14)


def test_the_bounds_on_a_logistic_hessian():
    lower, upper = Logistic([[2, 4]], [1], ridge=1).hessian_bounds()
    assert (lower.tolist(), upper.tolist()) == ([[[1, 0], [0, 1]]], [[[2, 2], [2, 5]]])


@pytest.mark.parametrize(
    "ask",
    [
        lambda family: family.gradients(np.zeros((100, 1000))),
        lambda family: family.gradients(np.zeros(1000), np.zeros((1000, 1000), dtype=int)),
        lambda family: family.hessian_bounds(),
    ],
)
def test_a_request_too_large_for_memory_is_refused(ask):
    with pytest.raises(ValueError, match="the limit is 268,435,456"):
        ask(Formula(np.zeros((10**4, 1)), np.subtract, d=1000))


def test_a_formula_keeps_its_smoothness():
    family = Formula(X, np.subtract, smoothness=2)
    assert Clients(family, GROUPS).replace(0, X[1]).smoothness == 2
    with pytest.raises(TypeError, match="pass smoothness="):
        _ = Clients(FAMILIES["formula"], GROUPS).smoothness
    with pytest.raises(ValueError, match="smoothness must be finite"):
        Formula(X, np.subtract, smoothness=np.nan)


def test_a_formula_may_leave_out_leading_axes_but_not_coordinates():
    assert Formula(X, lambda t, z: -z).gradients(X[:2]).tolist() == [(-X).tolist()] * 2
    for gradient in (lambda t, z: (t * z).sum(-1, keepdims=True), lambda t, z: (t * z).sum()):
        with pytest.raises(ValueError, match=r"must return shape \(6, 3\)"):
            Formula(X, gradient).gradients(X[0])


def test_a_formulas_output_is_copied_and_widened():
    buffer = np.zeros((6, 3))
    family = Formula(X, lambda t, z: np.subtract(t, z, out=buffer))
    assert (family.gradients([1, 1, 1]) - family.gradients([0, 0, 0])).round(9).min() == 1
    assert Formula(X, lambda t, z: (t - z).astype("f2")).gradients(X[0]).dtype == float


def test_groups_may_come_in_a_dict():
    clients = Clients(FAMILIES["least squares"], dict(zip("cab", GROUPS, strict=True)))
    assert np.array_equal(clients.gradients(X[0]), FAMILIES["clients"].gradients(X[0]))


@pytest.mark.parametrize(
    "gradient",
    [
        lambda t, z: (t - z) / np.linalg.norm(t - z),
        lambda t, z: (t - z).mean(axis=-2, keepdims=True),
        lambda t, z: t - z.mean(axis=0),
        lambda t, z: t[0] - z,
    ],
)
def test_a_formula_that_mixes_a_batch_is_refused(gradient):
    with pytest.raises(ValueError, match="gradient mixes the points or the samples"):
        Formula(X, gradient).gradients(X[:2])


@pytest.mark.parametrize("norm", [np.linalg.norm, lambda x: abs(x).max()])
def test_mixing_is_found_when_the_last_sample_is_fitted(norm):
    family = Formula([[0], [1], [5]], lambda t, z: (t - z) / max(1, norm(t - z)))
    with pytest.raises(ValueError, match="gradient mixes"):
        family.gradients([5])


def test_a_sum_over_the_samples_is_found_when_n_equals_d():
    family = Formula([[0, 0], [2, 0]], np.subtract, value=lambda t, z: ((t - z) ** 2).sum(0))
    with pytest.raises(ValueError, match="value mixes"):
        family.values([0, 0])


def test_a_total_does_not_pass_for_each_samples_value():
    with pytest.raises(ValueError, match="value mixes"):
        Formula(X, np.subtract, value=lambda t, z: np.sum((t - z) ** 2)).values(X[0])


def test_mixing_that_equal_points_hide_is_found_later():
    family = Formula(X, lambda t, z: t[0] - z)
    family.gradients(np.zeros((2, 3)))
    with pytest.raises(ValueError, match="mixes"):
        family.gradients(X[:2])


@pytest.mark.parametrize(
    "gradient",
    [
        lambda t, z: np.ones(3),
        lambda t, z: Y[:, None] * (t - z),
        lambda t, z: t - z.reshape(6, 3),
        lambda t, z: t - z + rng.normal(size=z.shape),
        lambda t, z: 1e-15 * len(z) * (t + z),  # all rounding, which depends on the batch
    ],
)
def test_an_unusual_formula_is_not_taken_to_mix(gradient):
    assert Formula(X, gradient).gradients(X[:2]).shape == (2, 6, 3)


@pytest.mark.parametrize(
    ("family", "points", "b"),
    [
        (Quadratics(np.zeros((1, 100, 100)), np.zeros((1, 100))), 1, 10**5),
        (Formula(np.zeros((1, 10**4)), np.subtract, d=1), 1, 10**5),
        (Clients(LeastSquares(np.ones((1000, 1)), np.zeros(1000)), [range(1000)]), 10**6, 1),
    ],
)
def test_the_work_behind_a_minibatch_counts_towards_the_limit(family, points, b):
    with pytest.raises(ValueError, match="the limit is 268,435,456"):
        family.gradients(np.zeros((points, family.d)), np.zeros(b, dtype=int))
