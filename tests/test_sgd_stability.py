"""Paper B on a reader's data: the constants, the verdicts, and the measured neighbour."""

import math

import numpy as np
import pytest
from numpy.linalg import norm
from sklearn.datasets import load_diabetes, load_wine

from nonaffine import bounds, distances, losses, stability

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 2))
Y = X @ [1, -1] + RNG.normal(size=30)
RIDGE, LOGISTIC = losses.LeastSquares(X, Y, ridge=0.1), losses.Logistic(X, Y > 0, ridge=0.1)
RUN = {"eta": 0.1, "batch": 5, "steps": 30}


def summary(result):
    return " ".join(str(result).split())


def standardised(a):
    return (a - a.mean(axis=0)) / a.std(axis=0)


@pytest.mark.parametrize("data", [RIDGE, LOGISTIC])
def test_the_constants_meet_the_papers_assumptions(data):
    known, rng = stability(data, **RUN).constants, np.random.default_rng(1)
    x, count = rng.normal(size=(2, 5000, 2)), 5000
    x[1, ::2] = x[0, ::2] + 0.01 * x[1, ::2]  # near pairs test the slopes
    x *= known["R"] / norm(x, axis=-1, keepdims=True)
    y = np.tile(rng.choice([-1, 1], count), (2, 1)) * known["Y"]
    y[1, 1::2] *= -1
    is_logistic = data is LOGISTIC
    z = x * y[..., None] if is_logistic else np.dstack([x, y])
    theta = rng.normal(size=(2, count, 2)) * 10 ** rng.uniform(-2, 2, size=(count, 1))
    theta[1, ::4] = theta[0, ::4]

    def gradient(k, at):
        family = type(data)(x[k], y[k] > 0 if is_logistic else y[k], ridge=0.1)
        return family.gradients(at, np.arange(count)[:, None])[:, 0]

    step, rounding = theta[0] - theta[1], 1 + 1e-12
    change = norm(gradient(0, theta[0]) - gradient(1, theta[1]), axis=1)
    weight = norm(theta, axis=-1).sum(axis=0) + 1
    allowed = (
        known["K1"] * norm(step, axis=1) + known["K2"] * norm(z[0] - z[1], axis=1) * weight
    )
    assert 0.5 < (change / allowed).max() <= 1
    pull = np.vecdot(gradient(0, theta[0]) - gradient(0, theta[1]), step)
    assert (pull * rounding >= known["mu"] * np.vecdot(step, step)).all()
    assert norm(z, axis=-1).max() == pytest.approx(known["D"])
    assert norm(gradient(0, 0 * step), axis=1).max() == pytest.approx(known["E"])


def test_the_papers_theorems_come_first_and_apply_below_their_limit():
    known = stability(LOGISTIC, **RUN).constants
    limit = known["mu"] / (known["K1"] ** 2 + 64 * (known["D"] * known["K2"]) ** 2)
    below, above = (stability(LOGISTIC, **RUN | {"eta": k * limit}) for k in (0.99, 1.01))
    assert summary(above).startswith("Theorem 3.1 does not apply")
    for name in "Theorem 3.2", "Theorem 4.1":
        assert f"{limit:.4g}" in above.paper[name]
        assert below.paper[name] > below.bound > below.measured.upper[0]
        assert f"{name} applies, and as we re-derived it gives" in summary(below)


def test_the_neighbour_is_covered_and_its_bracket_meets_the_exact_one():
    result = stability(RIDGE, **RUN, start=[2, 1])
    other, known = result.neighbour, result.constants
    assert ((other.features != X).any(axis=1) | (other.targets != Y)).sum() == 1
    assert norm(other.features, axis=1).max() == pytest.approx(known["R"])
    assert abs(other.targets).max() == known["Y"]
    exact = distances.moment_bracket(RIDGE, other, [2, 1], gamma=0.1, batch=5, steps=30)
    assert result.measured.lower <= exact.upper[-1] and exact.lower[-1] <= result.measured.upper
    assert result.full_batch_distance == pytest.approx(exact.lower[-1])
    assert result.bound == bounds.linear_model_w1(RIDGE, **RUN, start=[2, 1])


@pytest.mark.parametrize("load", [load_diabetes, load_wine])
def test_on_real_data_the_bound_is_within_three_times_the_distance(load):
    x, y = load(return_X_y=True)
    family, y = (
        (losses.Logistic, y == 0) if y.max() == 2 else (losses.LeastSquares, standardised(y))
    )
    result = stability(family(standardised(x), y, ridge=0.1), eta=0.01, batch=32, steps=500)
    assert result.measured.upper < result.bound < 3 * result.measured.lower


def test_a_full_batch_is_measured_exactly_and_a_seed_repeats():
    exact = stability(LOGISTIC, **RUN | {"batch": 30})
    assert exact.measured.lower[0] == pytest.approx(exact.full_batch_distance)
    assert "W1 is" in summary(exact)
    one, again, other = (stability(RIDGE, **RUN, seed=k).measured.upper for k in (3, 3, 4))
    assert one == again != other


def test_past_the_step_limit_nothing_is_run():
    result = stability(RIDGE, **RUN | {"eta": 5}, progress=lambda steps: 1 / 0)
    assert result.bound == math.inf and result.measured is result.neighbour is None
    assert f"it needs eta below {result.step_limit:.4g}, and eta is 5" in summary(result)


def test_a_bracket_that_needs_too_many_paths_is_left_out():
    many = losses.LeastSquares(np.tile(X, (4000, 1)), np.tile(Y, 4000), ridge=0.1)
    result = stability(many, eta=0.1, batch=1, steps=1)
    assert result.measured is None and 0 < result.full_batch_distance <= result.bound
    assert "would take too many paths" in summary(result)


def test_clients_are_pooled_if_they_share_out_the_samples():
    halves = losses.Clients(RIDGE, np.split(np.arange(30), 2))
    assert summary(stability(halves, **RUN)) == summary(stability(RIDGE, **RUN))
    with pytest.raises(ValueError, match="each sample to exactly one client"):
        stability(losses.Clients(RIDGE, [[0, 1], [1, 2]]), **RUN)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"eta": 0}, "eta"),
        ({"batch": 31}, "batch"),
        ({"steps": 0}, "steps"),
        ({"start": [0, 0, 0]}, "start"),
    ],
)
def test_a_bad_argument_is_named(change, words):
    with pytest.raises(ValueError, match=words):
        stability(RIDGE, **RUN | change)
