"""What a user's function is given, and how its answer is read."""

from fractions import Fraction
from functools import partial, wraps

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nonaffine import rules
from nonaffine._calling import BlackBox, Caller
from nonaffine._forms import Recipe

G = np.random.default_rng(0).normal(size=(3, 3, 2))  # as many problems as inputs


class Tensor:
    """Like a tensor that tracks gradients, it cannot be read as an array."""

    def __init__(self, values, dtype):
        self.values, self.dtype = values, dtype

    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("detach the tensor first")

    def tolist(self):
        return self.values.tolist()


def declared(function):
    function.batched = True
    return function


@pytest.mark.parametrize("name", rules.__all__)
def test_our_rules_are_batched_through_partial(name):
    assert Caller(partial(partial(getattr(rules, name)))).batched


@pytest.mark.parametrize("wrapped", [rules.median, declared(lambda g: rules.median(g))])
def test_a_wrapper_does_not_inherit_batching(wrapped):
    rule = wraps(wrapped)(lambda g: np.median(g, axis=0))
    assert_array_equal(Caller(rule)(G), rules.median(G))


def test_a_declaration_decides():
    ours = partial(rules.median)
    ours.batched = False
    assert not Caller(ours).batched and Caller(partial(declared(lambda g: g))).batched


def test_a_batched_rule_gets_a_copy_and_its_answer_is_copied():
    out, g = np.zeros((3, 2)), G.copy()
    call = Caller(declared(lambda g: np.mean(np.negative(g, out=g), axis=-2, out=out)))
    first, _ = call(g), call(2 * g)
    assert_array_equal(first, -G.mean(axis=-2))
    assert_array_equal(g, G)


@pytest.mark.parametrize(
    ("convert", "eps"),
    [
        (lambda x: x, 2**-52),
        (lambda x: x.astype(np.float16), 2**-10),
        (lambda x: list(x.astype(np.float32)), 2**-23),
        (lambda x: Tensor(x, "torch.bfloat16"), 2**-7),
        (lambda x: [Tensor(entry, "torch.float16") for entry in x], 2**-10),
    ],
)
def test_floats_are_widened_and_their_precision_is_recorded(convert, eps):
    call = Caller(lambda g: convert(g[0]))
    answer = call(np.ones((4, 3, 2)))
    assert answer.dtype == float and (answer == 1).all() and call.eps == eps


def test_integers_and_fractions_stay_exact():
    assert (2 * Caller(lambda g: np.int8([100, 1]))(G)).tolist() == [[200, 2]] * 3
    third = Caller(lambda g: [Fraction(1, 3), 2])(G)
    assert {type(x) for x in third.flat} == {Fraction}
    assert BlackBox(lambda g: [Fraction(1, 4), 2])(G[0]).dtype == float


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda g: g.mean(axis=1), r"shape \(2,\), got \(3,\)"),
        (lambda g: g[0] * np.nan, "returned NaN"),
        (lambda g: np.ma.masked_all(2), "masked"),
        (lambda g: None, "real numbers"),
        (lambda g: rules.mean, "a factory takes no argument"),
    ],
)
def test_a_bad_answer_is_named(rule, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Caller(rule)(G)
    box = BlackBox(rule)
    assert np.isnan(box.attempt(G)).all()
    with pytest.raises(ValueError, match=message):
        raise ValueError(box.failure)


@pytest.mark.parametrize("kind", [KeyError, SystemExit, GeneratorExit])
def test_a_rules_exception_passes_through_except_under_examination(kind):
    def rule(g):
        raise kind

    with pytest.raises(kind):
        Caller(rule)(G)
    with pytest.raises(ValueError, match=f"raised {kind.__name__}"):
        BlackBox(rule)(G)


def test_another_order_of_summation_is_no_second_answer():
    rng = np.random.default_rng(0)
    g = rng.normal(size=(500, 4))
    box = BlackBox(lambda g: rng.permutation(g).astype(np.float32).mean(axis=0))
    box.require_repeat(g, box(g), "")
    box = BlackBox(lambda g: g.mean(axis=0) + 1e-9 * rng.normal(size=4))
    box(g)
    with pytest.raises(ValueError, match="random or stateful; some advice"):
        box.replay("some advice")


def test_a_factory_is_what_accepts_no_positional_argument():
    factories = [lambda: np.mean, lambda *, a=1: np.mean, partial(lambda a: np.mean, 1)]
    assert all(Recipe(factory).has_memory for factory in factories)
    plain = [lambda g=0: 0, lambda *g: 0, np.median, max]
    assert not any(Recipe(rule).has_memory for rule in plain)
    with pytest.raises(TypeError, match="must return a rule"):
        Recipe(lambda: 0)
