from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np
import pytest

from nonaffine import dynamics, instances, losses, rules
from nonaffine.dynamics import coupled, descend

DATA = losses.LeastSquares(np.ones((5, 1), dtype=int), [1, 2, 4, 8, 16])


def test_descent_is_exact_and_follows_its_schedule():
    path = descend(rules.median, DATA, [0], gamma=[Fraction(1, 3), Fraction(1, 2)], steps=2)
    assert path.ravel().tolist() == [0, Fraction(4, 3), Fraction(8, 3)]
    assert {type(x) for x in path.ravel()} == {Fraction}


def test_keep_picks_steps_of_the_same_run():
    run = {"gamma": 0.1, "steps": 9, "batch": 2, "noise": 1, "seed": 3}
    whole = descend(rules.mean, DATA, np.zeros((4, 1)), **run)
    some = descend(rules.mean, DATA, np.zeros((4, 1)), keep=[0, 4, 9], **run)
    np.testing.assert_array_equal(some, whole[[0, 4, 9]])


def test_minibatches_are_uniform_subsets():
    # The targets are powers of two, so one full step names the subset that was drawn.
    ends = descend(rules.mean, DATA, np.zeros((20_000, 1)), gamma=1, steps=1, batch=3, seed=0)
    counts = Counter(np.rint(3 * ends[1, :, 0]).astype(int).tolist())
    assert set(counts) == {k for k in range(32) if k.bit_count() == 3}
    assert max(abs(c - 2000) for c in counts.values()) < 5 * np.sqrt(2000 * 0.9)


def test_noise_is_scaled_by_the_step_size():
    ends = descend(
        rules.mean, DATA, np.zeros((20_000, 1)), gamma=0.25, steps=1, noise=2, seed=0
    )
    assert ends[1].std() == pytest.approx(0.5, rel=5 / np.sqrt(40_000))


def test_coupled_runs_share_their_randomness():
    run = {"gamma": 0.1, "steps": 5, "batch": 2, "noise": 1, "seed": 1}
    neighbour, start = DATA.replace(0, target=-1), np.zeros((50, 1))
    pair = coupled(rules.mean, DATA, neighbour, start, **run)
    np.testing.assert_array_equal(pair.first, descend(rules.mean, DATA, start, **run))
    np.testing.assert_array_equal(pair.second, descend(rules.mean, neighbour, start, **run))
    assert set(pair.distance[1].round(9)) == {0, 0.1}
    assert not start.any()


def test_progress_wraps_the_steps():
    seen = []
    descend(
        rules.mean, DATA, [0], gamma=1, steps=3, progress=lambda r: seen.append(len(r)) or r
    )
    assert seen == [3]


def test_progress_cannot_cut_a_run_short():
    run = partial(descend, rules.mean, DATA, [0], gamma=0.5, steps=4)
    assert run(progress=lambda steps: steps[:2]).tolist() == run().tolist()
    with pytest.raises(TypeError, match="progress must wrap"):
        run(progress=True)


@pytest.mark.parametrize("apart", [1e-170, 1e170])
def test_a_distance_need_not_have_a_square_in_floats(apart):
    data = losses.LeastSquares([[1]], [0])
    pair = coupled(rules.mean, data, data.replace(0, target=apart), [0], gamma=1, steps=1)
    assert pair.distance.tolist() == [0, apart]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gamma": -1}, "gamma must not be negative"),
        ({"gamma": [1, 2]}, "one number or 3"),
        ({"steps": -1}, "steps must be at least 0"),
        ({"batch": 6, "seed": 0}, "batch must be at most"),
        ({"batch": 2}, "pass a seed"),
        ({"keep": [2, 1]}, "increasing"),
        ({"keep": [4]}, "within 0..3"),
        ({"gamma": 1e200}, "not finite at step 2"),
    ],
)
def test_bad_runs_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        descend(rules.mean, DATA, [0], **{"gamma": 0.1, "steps": 3, **change})


class Momentum:
    velocity = 0

    def __call__(self, g):
        self.velocity = 0.5 * self.velocity + g.mean(axis=0)
        return self.velocity


class RunningMaximum:
    top = 0

    def __call__(self, g):
        self.top = max(self.top, abs(g).max())
        return g.mean(axis=0) / self.top


def noisy(rng, *, after=0):
    calls = count()
    return lambda g: g.mean(axis=0) + (rng.normal(size=1) if next(calls) >= after else 0)


def test_descend_never_probes_a_rule_with_a_memory():
    assert descend(Momentum(), DATA, [7.2], gamma=1, steps=2).ravel() == pytest.approx(
        [7.2, 6.2, 5.7]
    )


def test_a_factory_gives_each_start_and_data_set_its_own_rule():
    plan, other = {"gamma": 0.1, "steps": 5}, DATA.replace(0, target=9)
    starts = np.arange(6.0).reshape(2, 3, 1)
    run = coupled(Momentum, DATA, other, starts, **plan)
    for k in np.ndindex(2, 3):
        assert (run.first[:, *k] == descend(Momentum(), DATA, starts[k], **plan)).all()
        assert (run.second[:, *k] == descend(Momentum(), other, starts[k], **plan)).all()


def test_a_factory_may_seed_each_rule_alike():
    run = coupled(lambda: noisy(np.random.default_rng(0)), DATA, DATA, [0], gamma=0.5, steps=5)
    assert not run.distance.any()


@pytest.mark.parametrize(
    "make",
    [
        Momentum,
        RunningMaximum,
        lambda: noisy(np.random.default_rng(0)),
        lambda: noisy(np.random.default_rng(0), after=30),
        lambda: lambda *, one=Momentum(): one,  # noqa: B008
        lambda: lambda *, rng=np.random.default_rng(0): noisy(rng, after=30),  # noqa: B008
    ],
)
def test_coupled_refuses_shared_state_and_unshared_noise(make):
    with pytest.raises(ValueError, match=r"random or stateful.*factory"):
        coupled(make(), DATA, DATA, [3], gamma=0.1, steps=40)


def test_coupled_finds_momentum_where_every_gradient_is_zero():
    flat = losses.LeastSquares([[1]], [0])
    with pytest.raises(ValueError, match="random or stateful"):
        coupled(Momentum(), flat, flat, [0], gamma=0.1, steps=1)


def test_coupled_refuses_random_gradients():
    rng = np.random.default_rng(0)
    shaky = losses.Formula([[0]], lambda theta, z: theta + rng.normal())
    with pytest.raises(ValueError, match="two gradients at one point"):
        coupled(rules.mean, shaky, shaky, [1], gamma=0.1, steps=1)


def test_a_rule_need_only_accept_the_gradients_that_it_meets():
    def geometric_mean(g):
        return np.exp(np.log(g).mean(axis=0))

    assert not coupled(geometric_mean, DATA, DATA, [99], gamma=0.1, steps=2).distance.any()


def test_an_exact_run_turns_to_floats_with_its_rule():
    run = descend(lambda g: [0.5], DATA, [1], gamma=Fraction(1, 2), steps=2)
    assert run.dtype == float and run.ravel().tolist() == [1, 0.75, 0.5]


@pytest.mark.parametrize("rule", [rules.mean, rules.median])
def test_expansion_is_theorem_6s_sum(rule):
    data = instances.MEDIAN_SADDLE
    other, gamma = data.replace(0, linear=[0.25, 1]), 0.1

    def step(family, theta):
        return theta - gamma * rule(family.gradients(theta))

    a = b = np.zeros(2)
    total = drift = 0
    for _ in range(12):
        total += np.linalg.norm(step(data, a) - step(data, b)) - np.linalg.norm(a - b)
        drift += np.linalg.norm(step(data, b) - step(other, b))
        a, b = step(data, a), step(other, b)
    found = dynamics.expansion(rule, data, other, [0, 0], gamma=gamma, steps=12)
    ends = found.distance[12], found.drift[12], found.total[12]
    assert ends == pytest.approx((np.linalg.norm(a - b), drift, total))
    assert (total > 0) == (rule is rules.median)
