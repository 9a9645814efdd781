"""Plain rules, rules with an rng and factories mean the same in every function that runs one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nonaffine import (
    diagnose,
    distances,
    dynamics,
    geometry,
    losses,
    rules,
    sensitivity,
    threshold,
)

DATA = losses.LeastSquares([[1, 0], [0, 2], [1, 1], [2, -1], [1, 3]], [1, 0, 2, -1, 4])
NEIGHBOUR = DATA.replace(0, target=6)
STARTS = np.array([[4.0, 0], [-3, 1], [0, 0]])
PLAN = {"gamma": 0.1, "steps": 12}


def momentum():
    velocity = np.zeros(2)

    def rule(g):
        velocity[:] = 0.8 * velocity + g.mean(axis=0)
        return velocity

    return rule


def private(g, rng):
    return np.clip(g, -1, 1).mean(axis=0) + rng.normal(size=2)


def two_at_random(g, rng):
    return g[rng.choice(len(g), 2, replace=False)].mean(axis=0)


def test_each_start_gets_its_own_memory():
    together = dynamics.descend(momentum, DATA, STARTS, **PLAN)
    for k, start in enumerate(STARTS):
        assert_allclose(together[:, k], dynamics.descend(momentum(), DATA, start, **PLAN))


def test_a_memory_that_starts_would_share_is_refused():
    with pytest.raises(ValueError, match="through a factory"):
        dynamics.descend(momentum(), DATA, STARTS, **PLAN)
    shared = momentum()
    with pytest.raises(ValueError, match="builds it anew"):
        dynamics.descend(lambda: shared, DATA, STARTS, **PLAN)


@pytest.mark.parametrize("rule", [private, lambda: private], ids=["itself", "from a factory"])
def test_a_random_rule_has_noise_by_path_and_by_seed_and_coupled_runs_share_it(rule):
    starts = np.zeros((4, 2))
    first, again, other = (
        dynamics.descend(rule, DATA, starts, seed=seed, **PLAN)[-1] for seed in (3, 3, 4)
    )
    assert_array_equal(first, again)
    assert len(np.unique(np.r_[first, other], axis=0)) == 8
    run = dynamics.coupled(rule, DATA, DATA, starts, seed=3, **PLAN)
    assert_array_equal([run.first[-1], run.second[-1]], [first, first])
    with pytest.raises(ValueError, match="pass a seed"):
        dynamics.descend(rule, DATA, starts, **PLAN)


def test_a_rule_that_samples_gets_the_bracket_of_the_same_minibatches():
    plan = PLAN | {"keep": [12]}
    exact = distances.moment_bracket(DATA, NEIGHBOUR, [0, 0], batch=2, **plan)
    run = dynamics.coupled(two_at_random, DATA, NEIGHBOUR, np.zeros((600, 2)), seed=0, **plan)
    sampled = distances.bracket(run)
    assert 0 < sampled.lower < sampled.upper
    assert sampled.lower <= exact.upper and exact.lower <= sampled.upper


def test_noise_that_every_path_repeats_gets_no_bracket():
    def seeded():
        rng = np.random.default_rng(0)
        return lambda g: two_at_random(g, rng)

    with pytest.raises(ValueError, match="rng"):
        distances.bracket(dynamics.coupled(seeded, DATA, NEIGHBOUR, np.zeros((300, 2)), **PLAN))


@pytest.mark.parametrize(("rule", "cause"), [(momentum, "memory"), (private, "noise|random")])
@pytest.mark.parametrize(
    "call",
    [
        lambda rule: geometry.operator(rule, DATA),
        lambda rule: diagnose(rule, DATA),
        lambda rule: threshold(rule, 3, 2),
        lambda rule: sensitivity(rule, 3, 2, C=1, rho=0.1),
    ],
)
def test_a_function_that_needs_a_plain_rule_says_so(call, rule, cause):
    with pytest.raises(ValueError, match=cause):
        call(rule)


def test_a_rule_that_points_uphill_is_not_blamed_on_the_step_size():
    with pytest.raises(ValueError, match="the wrong sign"):
        diagnose(lambda g: -rules.mean(g), DATA, starts=2, swaps=0)


@pytest.mark.parametrize(
    ("rule", "targets", "moved", "batch"),
    [
        (rules.sign_majority, [-1, 0.02, 1], 0.045, None),  # the jump moves inside one cell
        (lambda g: g[0], [1, 0, 1, 0], 0.5, 2),  # the order of equal samples matters
    ],
    ids=["jump", "order"],
)
def test_grid_laws_agrees_with_simulated_chains(rule, targets, moved, batch):
    data = losses.LeastSquares(np.ones((len(targets), 1)), targets)
    both = data, data.replace(1, target=moved)
    plan = {"gamma": 0.5, "noise": 1, "batch": batch, "keep": [6]}
    laws = distances.grid_laws(rule, *both, [0], grid=np.linspace(-8, 8, 201), **plan)

    def batched(g):
        return rules.sign_majority(g) if rule is rules.sign_majority else g[..., 0, :]

    batched.batched = True
    run = dynamics.coupled(batched, *both, np.zeros((200_000, 1)), steps=6, seed=0, **plan)
    simulated = abs(np.sort(run.first.ravel()) - np.sort(run.second.ravel())).mean()
    # About one path in twenty feels the jump, so the sampling error is near 1%.
    assert laws.distance[0] == pytest.approx(simulated, rel=0.05)
    assert simulated > 0.01


def test_an_empty_minibatch_from_a_sampler_names_batch():
    def sampler(rng, paths):
        return np.flatnonzero(rng.random(DATA.n) < 0.01)

    with pytest.raises(ValueError, match="passed as batch"):
        dynamics.descend(rules.mean, DATA, [0, 0], batch=sampler, seed=0, **PLAN)
