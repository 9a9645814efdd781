from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from nonaffine import geometry, losses, methods, rules

FIFTH = Fraction(1, 5)
SAMPLES = losses.LeastSquares(np.array([[-2, 4], [1, 1], [1, 1]]) * FIFTH, [0, 0, 1])
F = geometry.operator(partial(rules.trimmed_mean, f=1), SAMPLES)


def test_remark_34_without_the_package():
    def median_gradient(w):
        rows = [((-2 * FIFTH, 4 * FIFTH), 0), ((FIFTH, FIFTH), 0), ((FIFTH, FIFTH), 1)]
        g = [[(a[0] * w[0] + a[1] * w[1] - y) * ak for ak in a] for a, y in rows]
        return [sorted(column)[1] for column in zip(*g, strict=True)]

    theta = [FIFTH, FIFTH]
    change = np.subtract(median_gradient(theta), median_gradient([0, 0]))
    gap = geometry.monotonicity_gap(F, theta, [0, 0])
    assert gap == change @ theta == Fraction(-2, 625)
    assert geometry.cocoercivity_gap(F, theta, [0, 0], L=2) == gap - change @ change / 2
    assert geometry.squared_expansion(F, theta, [0, 0], gamma=1) == Fraction(137, 125)


def test_a_foreign_rule_sees_one_array_at_a_time():
    buffer = np.zeros(2)

    def careless(g):
        g.sort(axis=0)
        buffer[:] = g[1]
        return buffer

    theta = np.random.default_rng(0).normal(size=(4, 3, 2))
    np.testing.assert_array_equal(geometry.operator(careless, SAMPLES)(theta), F(theta))


def test_a_rule_can_ask_for_batches():
    shapes = []

    def rule(g):
        shapes.append(g.shape)
        return g.mean(axis=-2)

    rule.batched = True
    geometry.operator(rule, SAMPLES)(np.zeros((5, 2)))
    assert shapes == [(5, 3, 2)]


def test_the_jacobian_is_exact_for_fractions():
    q = losses.Quadratics([[[1, 2], [2, 5]]], [[0, 0]])
    G = geometry.operator(lambda g: g[0] * [1, 0], q)
    assert geometry.jacobian(G, [0, 0], step=FIFTH).tolist() == [[1, 2], [0, 0]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: geometry.operator(np.mean, SAMPLES)([0, 0]),
            ValueError,
            r"shape \(2,\), got \(\)",
        ),
        (lambda: geometry.operator(lambda g: [np.nan, 0], SAMPLES)([0, 0]), ValueError, "NaN"),
        (lambda: geometry.operator("median", SAMPLES), TypeError, "rule must be a callable"),
        (lambda: geometry.operator(rules.mean, [[0]]), TypeError, "losses must be a family"),
        (
            lambda: geometry.monotonicity_gap(F, [0, 0], [0]),
            ValueError,
            "omega must have shape",
        ),
        (lambda: geometry.cocoercivity_gap(F, [0, 0], [0, 1], L=0), ValueError, "L must be"),
        (lambda: geometry.squared_expansion(F, [0, 1], [0, 1], 1), ValueError, "must differ"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


A = np.array([[1.0, 2], [3, 4]])


@pytest.mark.parametrize("shape", [(2,), (2, 2), (3, 1, 2)])
def test_a_plain_function_gets_one_point_at_a_time(shape):
    theta = np.random.default_rng(0).normal(size=shape)
    slopes = geometry.jacobian(lambda x: A @ x, theta)
    np.testing.assert_allclose(slopes, np.broadcast_to(A, (*shape, 2)), rtol=1e-8)
    gaps = geometry.monotonicity_gap(lambda x: A @ x, theta, [0, 0])
    np.testing.assert_allclose(gaps, np.vecdot(theta, theta @ A.T))


def test_an_operator_may_reuse_its_output_and_overwrite_its_input():
    out, theta = np.zeros(2), np.array([1.0, 2])
    for G in (lambda x: np.negative(x, out=out), lambda x: np.negative(x, out=x)):
        assert geometry.monotonicity_gap(G, theta, [0, 0]) == -5
        assert geometry.squared_expansion(G, theta, [0, 0], 1) == 4
        np.testing.assert_allclose(geometry.jacobian(G, theta), -np.eye(2), atol=1e-9)


def test_the_jacobian_need_not_be_square_but_an_operator_must():
    assert geometry.jacobian(lambda x: x[:1] * 3, [0, 0], step=FIFTH).tolist() == [[3, 0]]
    for G in (lambda x: x[:1], lambda x: x[:, None], np.sum):
        with pytest.raises(ValueError, match=r"operator must return shape \(2,\)"):
            geometry.monotonicity_gap(G, [1, 2], [0, 0])


@pytest.mark.parametrize(
    ("G", "theta", "step"),
    [
        (lambda x: 3 * x, [1e12, 1], 1e3),
        (lambda x: 3 * (x - 1e9), [1e9, 1e9], 1),
        (lambda x: 3 * x + 1e12, [0, 0], 1e3),
        (lambda x: np.float32(3 * x), [1, 1], 0.125),
    ],
)
def test_a_step_that_is_lost_in_rounding_is_refused(G, theta, step):
    with pytest.raises(ValueError, match="step=1e-06 is lost in rounding"):
        geometry.jacobian(G, theta)
    np.testing.assert_allclose(geometry.jacobian(G, theta, step=step), 3 * np.eye(2), rtol=1e-6)


@pytest.mark.parametrize(
    "G", [lambda x: 1000 * np.sign(x), lambda x: [37.0, 1.0], lambda x: x.round(2), np.round]
)
def test_a_flat_operator_has_a_zero_jacobian(G):
    assert not geometry.jacobian(G, [5, -2]).any()


def test_an_operator_need_only_answer_near_the_point():
    slope = geometry.jacobian(lambda x: np.sqrt(x - 100), [104])
    assert slope.item() == pytest.approx(1 / 4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_narrow_points_are_widened_before_the_operator_sees_them(dtype):
    theta, omega = np.array([[127], [1]], dtype)
    assert geometry.monotonicity_gap(lambda x: x * x * x, theta, omega) == 126 * (127**3 - 1)


def test_an_operator_that_needs_a_batch_gets_batches_of_one():
    gaps = geometry.monotonicity_gap(lambda x: x[:, ::-1], [[1, 2], [3, 4]], [[0, 0]])
    assert gaps.tolist() == [4, 24]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("hand_back", [np.asarray, np.float64, np.ndarray.tolist])
def test_a_narrow_type_inside_an_operator_is_not_forgotten(dtype, hand_back):
    narrow = losses.Formula(A, lambda theta, z: hand_back((theta - z).astype(dtype)))
    for G in (
        lambda x: hand_back(np.tanh(x).astype(dtype)),
        lambda x: hand_back(x.astype(dtype)) / np.float64(3),
        geometry.operator(lambda g: hand_back(g.astype(dtype).mean(axis=0)), SAMPLES),
        geometry.operator(lambda g: g.astype(dtype).mean(axis=0, dtype=float), SAMPLES),
        geometry.operator(rules.mean, narrow),
        geometry.operator(rules.mean, losses.Clients(narrow, [[0, 1]])),
    ):
        with pytest.raises(ValueError, match=f"lost in rounding.* {dtype}"):
            geometry.jacobian(G, [1, 1])


@pytest.mark.parametrize("method", [methods.HeavyBall, methods.Adam])
@pytest.mark.parametrize("theta", [[5, 5], [[5, 5], [1, 2]]])
def test_a_rule_with_a_memory_has_no_geometry(method, theta):
    for measure in (partial(geometry.monotonicity_gap, omega=[4, 5]), geometry.jacobian):
        with pytest.raises(ValueError, match="random or stateful"):
            measure(geometry.operator(method(), SAMPLES), theta)


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e-160, 1e170, 1e300])
def test_the_expansion_does_not_depend_on_the_unit_of_length(scale):
    theta = [[scale, 2 * scale], [1, 2]]
    found = geometry.squared_expansion(lambda x: -x, theta, [0, 0], gamma=0.3)
    assert found == pytest.approx([1.69, 1.69], rel=1e-14)


@pytest.mark.parametrize(
    "gap", [geometry.monotonicity_gap, partial(geometry.cocoercivity_gap, L=2)]
)
def test_a_gap_too_small_for_a_float_keeps_its_sign(gap):
    theta = np.array([[1e-170, 0], [0, 1e-170], [0, 0], [2, 0]])
    found = gap(lambda x: x * [-1, 1], theta, [0, 0])
    assert np.sign(found).tolist() == [-1, 1, 0, -1]
    assert abs(found[:2]).max() < 1e-323
    assert found[3] == gap(lambda x: -x, [2, 0], [0, 0]) <= -4
    assert isinstance(alone := gap(lambda x: -x, theta[0], [0, 0]), float) and alone < 0


def test_terms_that_cancel_give_a_gap_of_zero_at_any_scale():
    theta = np.outer([1, 1e-170], [3, 7])
    gaps = geometry.monotonicity_gap(lambda x: x[::-1] * [-1, 1], theta, [0, 0])
    assert gaps.tolist() == [0, 0]
