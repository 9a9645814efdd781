"""Faults of an argument that every part of the package must treat alike."""

import numpy as np
import pytest

from nonaffine import bounds, distances, dynamics, geometry, losses, rules, witness

DATA = losses.LeastSquares(np.ones((1000, 1)), np.zeros(1000))
WIDE = losses.LeastSquares(np.ones((1, 8193)), [0])
MANY, HUGE = np.broadcast_to(0.0, (10**6, 1)), 10**12
PLAN = {"gamma": 0.5, "noise": 1}
WELL = {"m": 0.5, "K": 8, "K1": 1, "K2": 1, "D": 0.125, "E": 0.125}


def laws(size, keep):
    grid = np.linspace(-6, 6, size)
    return distances.grid_laws(rules.mean, DATA, DATA, [0], grid=grid, keep=keep, **PLAN)


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: dynamics.descend(rules.mean, DATA, [0], gamma=1, steps=HUGE), "keep"),
        (lambda: dynamics.descend(rules.mean, DATA, MANY, gamma=1, steps=1), "start"),
        (
            lambda: dynamics.coupled(
                rules.mean, DATA, DATA, [0], gamma=1, steps=HUGE, keep=range(HUGE)
            ),
            "keep",
        ),
        (lambda: distances.moment_bracket(DATA, DATA, [0], gamma=1, steps=HUGE), "keep"),
        (lambda: laws(6689, [1]), "grid"),
        (lambda: laws(49, range(HUGE)), "keep"),
        (lambda: laws(49, range(10**20)), "keep"),  # too long for len()
        (lambda: geometry.operator(rules.mean, DATA)(MANY), "theta"),
        (lambda: geometry.jacobian(abs, MANY[:, 0]), "theta"),
        (lambda: witness.construct(rules.mean, MANY.T, MANY[:, 0]), "inputs"),
        (lambda: bounds.least_squares_rate(WIDE, eta=1, batch=1), "d=8193"),
        (lambda: rules.krum(MANY[:11_586], 1), "inputs in g"),
    ],
)
def test_a_request_past_the_memory_limit_is_refused_at_once(call, argument):
    with pytest.raises(ValueError, match="the limit is 268,435,456") as refusal:
        call()
    assert argument in str(refusal.value)


def test_a_mask_inside_a_list_is_not_dropped():
    rows = [np.ma.masked_equal(row, -999) for row in ([1, 2], [3, -999])]
    for g in rows, [rows], ([1, 2], rows[1]):
        with pytest.raises(ValueError, match="masked"):
            rules.mean(g)
    assert rules.mean(rows[:1]).tolist() == [1, 2]


def noisy_w1(*, m, K, K1, K2, D, E, **run):
    well = bounds.Dissipative(m=m, K=K, K1=K1, K2=K2, D=D, E=E)
    return bounds.log_noisy_w1(well, start=[0], **run)


@pytest.mark.parametrize(
    ("bound", "arguments"),
    [
        (bounds.direct_w1, dict(mu=1, K1=2, G=1, eta=1e-4, n=100, steps=100)),
        (bounds.strongly_convex_w1, dict(mu=9, K1=12, K2=1, D=1, E=0.3, eta=0.01, n=100)),
        (bounds.uniformly_convex_w1, dict(n=100, eta=0.01, p=4, mu=1, K1=3, G=1)),
        (bounds.perturbation_w1, dict(rho=0.1, delta=0.3, L=1, gap=0.3, V0=1, steps=3)),
        (bounds.trimmed_mean_w1, dict(n=100, batch=5, f=2, d=4, mu=70, L=100, G=3, eta=1e-3)),
        (bounds.poisoning_stability, dict(n=8, m=100, T=100, c=1, C=1, L=1, loss_bound=0.3)),
        (bounds.argument_stability, dict(gamma=0.1, T=100, sensitivity=0.3, expansivity=5)),
        (noisy_w1, dict(n=100, batch=1, eta=0.2, variance=4, log_minorisation=-9.1, **WELL)),
    ],
)
def test_narrow_scalars_give_the_bound_of_their_values(bound, arguments):
    narrow = {
        k: np.int8(x) if isinstance(x, int) else np.float16(x) for k, x in arguments.items()
    }
    assert repr(bound(**narrow)) == repr(bound(**{k: x.item() for k, x in narrow.items()}))


def test_a_narrow_count_of_steps_does_not_wrap():
    assert len(dynamics.descend(rules.mean, DATA, [0], gamma=1, steps=np.int8(127))) == 128


@pytest.mark.parametrize(
    ("bound", "arguments", "message"),
    [
        (bounds.uniformly_convex_w1, dict(n=9, eta=0.1, p=2, mu=5, K1=1, G=1), "mu above"),
        (bounds.perturbation_w1, dict(rho=0, delta=0.5, L=0.25, gap=1, V0=1), r"delta \+ L"),
        (bounds.perturbation_w1, dict(rho=0, delta=0.5, L=1, gap=1, V0=1, C=0.5), "C >= 1"),
    ],
)
def test_an_impossible_hypothesis_is_refused(bound, arguments, message):
    with pytest.raises(ValueError, match=message):
        bound(**arguments)
