"""Each optimiser against its textbook recursion, and as a factory."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nonaffine import dynamics, geometry, instances, losses, methods, rules


def test_the_heavy_ball_closes_its_cycle_exactly():
    bent = losses.Formula([[0]], lambda x, z: 25 * x - 24 * np.minimum(np.maximum(x - 1, 0), 1))
    a, b, c = np.array([792, -2208, 2592]) * Fraction(1, 1225)
    ball = methods.HeavyBall(beta=Fraction(4, 9), momentum=9 * (c - a))
    run = dynamics.descend(ball, bent, [a], gamma=Fraction(1, 9), steps=3)
    assert run.ravel().tolist() == [a, b, c, a]


@pytest.mark.parametrize("amsgrad", [False, True])
@pytest.mark.parametrize("corrected", [False, True])
def test_adam_follows_its_recursion(amsgrad, corrected):
    adam = methods.Adam(
        beta1=0.8, beta2=0.5, eps=0.1, amsgrad=amsgrad, bias_correction=corrected
    )
    m = v = top = 0
    for t, g in enumerate(np.random.default_rng(0).normal(size=(12, 3, 2)), start=1):
        m, v = 0.8 * m + 0.2 * g.mean(0), 0.5 * v + 0.5 * g.mean(0) ** 2
        top = np.maximum(top, v) if amsgrad else v
        a, b = (1 - 0.8**t, 1 - 0.5**t) if corrected else (1, 1)
        assert_allclose(adam(g), m / a / (np.sqrt(top / b) + 0.1))


def test_adams_first_step_is_a_sign_at_every_scale():
    assert_allclose(methods.Adam(eps=0)([[1e200, -1e-200, 0]]), [1, -1, 0])


def test_error_feedback_loses_nothing():
    feedback = methods.ErrorFeedback()
    inputs = np.array([[[3, -1]], [[0, 2]], [[1, 1]]]) * Fraction(1)
    sent = [feedback(g) for g in inputs]
    assert sent[0].tolist() == [2, -2] and sent[1].tolist() == [2, 2]
    assert (sum(sent) + feedback.error).tolist() == [4, 2]


def top_one(x):
    return np.where(np.arange(len(x)) == abs(x).argmax(), x, 0)


@pytest.mark.parametrize(
    "factory",
    [
        methods.Adam,
        partial(methods.HeavyBall, rule=lambda g: np.median(g, axis=0)),
        partial(methods.ErrorFeedback, compress=top_one, rule=rules.median),
    ],
)
def test_each_start_and_each_data_set_has_its_own_memory(factory):
    data, plan = instances.MEDIAN_SADDLE, {"gamma": 0.1, "steps": 6}
    other, starts = data.replace(0, linear=[3, 3]), np.array([[1, 2], [-3, 0.5], [0, 4]])
    run = dynamics.coupled(factory, data, other, starts, **plan)
    for k, start in enumerate(starts):
        assert_allclose(run.second[:, k], dynamics.descend(factory(), other, start, **plan))
    with pytest.raises(ValueError, match="factory"):
        dynamics.coupled(factory(), data, other, starts, **plan)


def test_extragradient_tames_a_rotation_exactly():
    turn, gamma = (lambda x: x[::-1] * [1, -1]), Fraction(1, 2)
    end = methods.extragradient(turn, [1, 0], gamma=gamma, steps=3)[-1]
    assert end @ end == (1 - gamma**2 + gamma**4) ** 3


def test_extragradient_without_a_look_ahead_is_descent():
    data, starts = instances.MEDIAN_SADDLE, [[1, 2], [-3, 0.5]]
    F, plan = geometry.operator(rules.median, data), {"gamma": 0.1, "steps": 4}
    both = methods.extragradient(F, starts, alpha=[[[0]], [[0.1]]], **plan)
    assert_array_equal(both[:, 0], dynamics.descend(rules.median, data, starts, **plan))
    assert_array_equal(both[:, 1], methods.extragradient(F, starts, **plan))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: methods.HeavyBall(beta=1), "beta must be below 1"),
        (lambda: methods.HeavyBall(momentum=[np.nan]), "momentum must be finite"),
        (lambda: methods.Adam(beta2=-0.1), "beta2 must be finite and not negative"),
        (lambda: methods.extragradient(abs, [1], gamma=1, steps=1, alpha=-1), "alpha"),
        (lambda: methods.extragradient(abs, [1], gamma=1, steps=10**12), "steps=.*limit"),
        (lambda: methods.extragradient(abs, [-1], gamma=1e200, steps=9), "smaller gamma"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_extragradient_turns_to_floats_with_its_operator():
    run = methods.extragradient(lambda x: [0.5], [1], gamma=Fraction(1, 2), steps=2)
    assert run.dtype == float and run.ravel().tolist() == [1, 0.75, 0.5]


@pytest.mark.parametrize("method", [methods.HeavyBall, methods.Adam, methods.ErrorFeedback])
@pytest.mark.parametrize("rule", [rules.mean, rules.median])
def test_a_run_in_pieces_agrees_with_calls_on_whole_batches(method, rule):
    rng = np.random.default_rng(0)
    data = losses.LeastSquares(rng.normal(size=(301, 5)), rng.normal(size=301))
    theta = starts = rng.normal(size=(400, 5))
    by_hand = method(rule=rule)
    for _ in range(3):
        theta = theta - 0.1 * by_hand(data.gradients(theta))
    run = dynamics.descend(partial(method, rule=rule), data, starts, gamma=0.1, steps=3)
    np.testing.assert_allclose(run[-1], theta)


def test_a_subclass_that_reads_the_inputs_still_gets_them():
    class FirstOnly(methods.HeavyBall):
        def __call__(self, g):
            return super().__call__(g[..., :1, :])

    data = losses.LeastSquares([[1], [1]], [0, 100])
    assert dynamics.descend(FirstOnly, data, [8], gamma=0.5, steps=1)[-1] == 4
