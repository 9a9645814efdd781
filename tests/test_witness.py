from fractions import Fraction

import numpy as np
import pytest

from nonaffine import methods, rules
from nonaffine.witness import construct

INPUTS = np.array([[0, 0], [10, 0], [-10, 0]])


def gap(rule, w):
    ends = [rule(w.losses.gradients(x)) for x in (w.theta, w.omega)]
    return (w.theta - w.omega) @ (ends[0] - ends[1])


def test_the_witness_is_the_proofs():
    w = construct(rules.median, INPUTS, [Fraction(3), 4])
    assert w.theta.tolist() == [Fraction(-2, 5), Fraction(4, 5)]  # (3, 4)/5 - (1, 0)
    assert w.losses.gradients(w.omega).tolist() == INPUTS.tolist()
    assert w.losses.gradients(w.theta).tolist() == [[3, 4], [10, 0], [-10, 0]]
    assert w.gap == gap(rules.median, w) == Fraction(-6, 5)


def test_irrational_lengths_still_give_an_exact_witness():
    w = construct(rules.median, INPUTS[::-1], [Fraction(1), 1], i=2)
    (a, b), (c, d) = w.losses.hessians[2]
    assert a > 0 and b == c and a * d == b * c
    assert isinstance(w.gap, Fraction) and w.gap == gap(rules.median, w) < 0


@pytest.mark.parametrize("L", [Fraction(1, 7), 3, 250.0])
def test_the_size_does_not_depend_on_the_smoothness(L):
    w = construct(rules.median, INPUTS, [Fraction(3), 4], L=L)
    assert w.losses.smoothness == pytest.approx(L)
    assert w.size == pytest.approx((5 * 3 - 9) / (2 * 25))


def test_a_negative_weight_gives_a_witness():
    w = construct(lambda g: g[0] - g[1] / 2, INPUTS, [11, 2], i=1)
    assert w.size == pytest.approx(0.5)


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_rounding_gives_none(dtype):
    for g in np.random.default_rng(0).normal(size=(50, 8, 3)) + 100:
        assert construct(lambda x: x.astype(dtype).mean(axis=0), g[1:], g[0]) is None


@pytest.mark.parametrize(
    "mean",
    [
        lambda g: g.astype(np.float32).mean(axis=0).tolist(),
        lambda g: g.astype(np.float32).mean(axis=0, dtype=float),
        lambda g: g.mean(axis=0).astype(np.float16).astype(float),
        lambda g: g.astype(np.float16).mean(axis=0, dtype=float),
    ],
)
def test_rounding_that_the_answers_type_hides_gives_none(mean):
    for g in np.random.default_rng(0).uniform(-1, 1, size=(20, 3, 2)):
        assert construct(mean, g, g[0] + [3, 2]) is None


@pytest.mark.parametrize("places", [0, 1, 2, 3])
def test_a_quantiser_is_not_excused_as_a_short_type(places):
    inputs, unit = np.full((3, 2), 200.0), 10.0**-places
    move = unit * np.array([3, 1])  # the mean's first coordinate goes up by a unit, alone
    found = construct(lambda g: g.mean(axis=0).round(places), inputs * unit, 200 * unit + move)
    assert found.gap < 0


def test_an_output_or_input_that_stays_put_gives_none():
    assert construct(rules.median, INPUTS, [20, 0], i=1) is None
    assert construct(rules.median, INPUTS, [0, 0]) is None


@pytest.mark.parametrize(
    ("moved", "options", "message"),
    [
        ([1, 2, 3], {}, "shapes"),
        ([1, np.nan], {}, "moved must be finite"),
        ([1, 2], {"i": 3}, "i must be below"),
        ([1, 2], {"L": 0}, "L must be positive"),
    ],
)
def test_bad_arguments(moved, options, message):
    with pytest.raises(ValueError, match=message):
        construct(rules.median, INPUTS, moved, **options)


def test_a_batched_rule_may_overwrite_its_input():
    def median(g):
        g.sort(axis=-2)
        return g[..., 1, :]

    median.batched = True
    assert construct(median, INPUTS, [3, 4]).gap == pytest.approx(-1.2)


def test_a_move_that_rounding_leaves_undecided_is_refused():
    with pytest.raises(ValueError, match=r"precision.*undecided"):
        construct(lambda g: np.median(g, axis=0).astype(np.float16), 100 * INPUTS, [3, 4])
    with pytest.raises(ValueError, match=r"precision.*undecided"):
        construct(rules.median, INPUTS + 1e15, [1e15 + 3, 1e15 + 4])


def test_noise_is_no_witness():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="random or stateful"):
        construct(lambda g: g.mean(axis=0) + rng.normal(size=2), INPUTS, [3, 4])


def test_a_memory_that_hides_from_a_repeated_input_is_found():
    adam = methods.Adam(beta1=0, beta2=0.5)
    with pytest.raises(ValueError, match="random or stateful"):
        construct(adam, [[1, 1]], [2, 2])


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e300])
def test_a_witness_does_not_depend_on_the_unit_of_the_gradients(scale):
    inputs, moved = scale * INPUTS, scale * np.array([3, 4])
    for L in None, scale:
        w = construct(rules.median, inputs, moved, L=L)
        assert w.size == pytest.approx(3 / 25, rel=1e-12)
        assert gap(rules.median, w) / w.gap == pytest.approx(1)
    assert construct(rules.mean, inputs, moved) is None


@pytest.mark.parametrize("L", [1e-300, 1e-170, 1e170, 1e300])
def test_the_size_of_a_witness_does_not_depend_on_the_smoothness(L):
    assert construct(rules.median, INPUTS, [3, 4], L=L).size == pytest.approx(3 / 25, rel=1e-12)


@pytest.mark.parametrize("power", [-200, -160, 200])
def test_a_witness_that_floats_cannot_hold_is_refused_and_fractions_find_it(power):
    scale = Fraction(10) ** power
    inputs, moved = scale * INPUTS, scale * np.array([3, 4])
    with pytest.raises(ValueError, match=r"outside float64's range.*Fractions"):
        construct(rules.median, inputs.astype(float), moved.astype(float), L=1)
    assert construct(rules.median, inputs, moved, L=1).gap == -15 * scale**2
