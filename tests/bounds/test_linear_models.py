"""Our bound for ridge and logistic regression, against distances found without the package."""

from itertools import combinations

import numpy as np
import pytest
from numpy.linalg import norm

from nonaffine import bounds, distances
from nonaffine.losses import LeastSquares, Logistic, Quadratics


def mean_distances(family, x, y, other_x, other_y, ridge, eta, batch, steps, start):
    """Return E|θ - θ'| after each step, by following every sequence of minibatches."""
    batches, runs = np.array([*combinations(range(len(x)), batch)]), []
    for rows, targets in (x[batches], y[batches]), (other_x[batches], other_y[batches]):
        thetas = [start[None]]
        for _ in range(steps):
            fitted = np.einsum("pj,mbj->pmb", thetas[-1], rows)
            if family is Logistic:
                fitted = (1 + np.tanh(fitted / 2)) / 2
            g = np.einsum("pmb,mbj->pmj", fitted - targets, rows) / batch
            moved = (1 - eta * ridge) * thetas[-1][:, None] - eta * g
            thetas.append(moved.reshape(-1, len(start)))
        runs.append(thetas)
    return np.array([norm(a - b, axis=1).mean() for a, b in zip(*runs, strict=True)])


def random_case(rng, family, most_rows):
    """Return losses, a covered neighbour at the edge of what is allowed, and a run's settings."""
    n, d = rng.integers(1, most_rows + 1), rng.integers(1, 4)
    x = rng.normal(size=(n, d)) * 10 ** rng.uniform(-1, 1, size=rng.choice([1, d]))
    y = rng.integers(2, size=n) if family is Logistic else rng.normal(size=n)
    data, i = family(x, y, ridge=10 ** rng.uniform(-2, 1)), rng.integers(n)
    row = rng.normal(size=d)
    row *= norm(x, axis=1).max() / norm(row) * rng.choice([1, 1, rng.random()])
    target = rng.integers(2) if family is Logistic else rng.choice([-1, 1]) * abs(y).max()
    batch = int(rng.integers(1, n + 1))
    eta = bounds.linear_model_step_limit(data, batch=batch) * rng.choice(
        [0.01, 0.3, 0.7, 0.999]
    )
    start = rng.normal(size=d) * rng.choice([0, 1, 10])
    return data, data.replace(i, row, target), {"eta": eta, "batch": batch, "start": start}


@pytest.mark.parametrize("family", [LeastSquares, Logistic])
def test_it_holds_on_every_sequence_of_minibatches(family):
    rng, shares = np.random.default_rng(0), []
    for _ in range(300):
        data, other, run = random_case(rng, family, most_rows=4)
        arrays, steps = (data.features, data.targets, other.features, other.targets), 4
        true = mean_distances(family, *arrays, data.ridge, steps=steps, **run)
        shares += [
            true[: k + 1].max() / bounds.linear_model_w1(data, steps=k, **run) for k in (1, 4)
        ]
    assert 0.5 < max(shares) <= 1  # the left side shows that the cases are not idle


def test_it_holds_for_a_long_time_by_exact_moments():
    rng, shares = np.random.default_rng(1), []
    for _ in range(100):
        data, other, run = random_case(rng, LeastSquares, most_rows=30)
        exact = distances.moment_bracket(
            data,
            other,
            run["start"],
            gamma=run["eta"],
            batch=run["batch"],
            steps=4**8,
            keep=4 ** np.arange(9),
        )
        shares.append(exact.lower.max() / bounds.linear_model_w1(data, **run))
    assert 0.5 < max(shares) <= 1


def test_a_flipped_target_attains_it_in_the_first_steps():
    """One step moves by 2η/n. While the run stays near zero, each further step adds as much."""
    data = LeastSquares(np.ones((10, 1)), [1, -1] * 5, ridge=0.5)
    for k in 1, 50:
        true = 2 / 10 * (1 - (1 - 1e-4 * 1.5) ** k) / 1.5
        assert true <= bounds.linear_model_w1(data, eta=1e-4, batch=10, steps=k) <= 1.001 * true


def test_for_logistic_losses_it_is_the_direct_bound_with_a_longer_step():
    data = Logistic(3 * np.eye(8), [0, 1] * 4, ridge=0.1)
    direct = bounds.direct_w1(mu=0.1, K1=2.35, G=6, eta=0.2, n=8, steps=30)
    assert bounds.linear_model_w1(data, eta=0.2, batch=2, steps=30) == pytest.approx(direct)
    # c = 3/7, and the mean's curvature on a neighbour is at most (9/8 + 9/8) / 4.
    L = (4 / 7 * 9 / 4 + 3 / 7 * 9) / 4
    assert bounds.linear_model_step_limit(data, batch=2) == pytest.approx(2 / (L + 0.2))


def test_least_squares_follows_the_chapters_formulas():
    """Work out both bounds with dense matrices, and with no bisection or update formula."""
    rng = np.random.default_rng(2)
    x, y, start = rng.normal(size=(40, 3)), rng.normal(size=40), rng.normal(size=3)
    x[0] *= 4  # a long row, on which the bound in mean square gains
    n, b, ridge, eta = 40, 30, 0.1, 0.05
    R, a, c = norm(x, axis=1).max(), 1 - eta * ridge, (n - b) / (b * (n - 1))
    G, eye = x.T @ x / n, np.eye(3)
    g, V = np.linalg.eigh(G)
    without = G - x[:, :, None] * x[:, None] / n
    low = np.linalg.eigvalsh(without).min()
    alpha0 = 2 * a - eta * ((1 - c) * min(R**2, g[-1] + R**2 / n) + c * R**2)
    best, winners = np.linalg.solve(G + ridge * eye, x.T @ y / n), set()
    for k in 1, 1000:
        ends = (start - best) @ V * np.array([np.ones(3), (a - eta * g) ** k])
        z, h = best @ V + ends.mean(axis=0), np.ptp(ends, axis=0) / 2
        r = abs(x @ V @ z - y) + abs(x @ V) @ h
        K, N = ridge * (1 + a) * eye + alpha0 * G, x.T * r**2 @ x / n
        s2 = eta * c * np.linalg.eigvals(np.linalg.solve(K, N)).real.max()
        old = np.sqrt(r**2 + s2 * norm(x, axis=1) ** 2)
        new = np.sqrt((abs(y).max() + R * norm(abs(z) + h)) ** 2 + s2 * R**2)
        gap, rho = R * new + (norm(x, axis=1) * old).max(), np.sqrt(a**2 - eta * alpha0 * low)
        found = [eta * gap / n * (1 - rho**k) / (1 - rho)]
        shares = np.array([1, 10, 20, 35, 50, 60, 70, 80, 90, 95, 99]) / 100
        for alpha in alpha0 * shares:
            M, beta = ridge * (1 + a) + alpha * low, (2 * a - alpha) / (alpha0 - alpha)
            inverses = np.linalg.inv(ridge * (1 + a) * eye + alpha * without)
            removed = (old * np.sqrt(np.einsum("ij,ijk,ik->i", x, inverses, x))).max()
            for t in shares:
                A = new * R / np.sqrt((1 - t) * M + alpha * R**2 / n) + removed / np.sqrt(1 - t)
                source = (a * A / n) ** 2 + eta * beta * gap**2 / (n * b)
                found.append(np.sqrt(source * (1 - (1 - eta * t * M) ** k) / (t * M)))
        data = LeastSquares(x, y, ridge=ridge)
        ours = bounds.linear_model_w1(data, eta=eta, batch=b, steps=k, start=start)
        assert ours == pytest.approx(min(found), rel=1e-7)
        winners.add(np.argmin(found) == 0)
    assert winners == {True, False}, "each of the two bounds should be tested"


def test_it_rises_from_zero_to_the_bound_for_all_times():
    data = LeastSquares([[1, 2], [2, 4], [3, 6]], [1, 0, 2], ridge=0.1)  # collinear
    times = 0, 1, 10, 1000, 10**30, None
    found = [bounds.linear_model_w1(data, eta=0.04, batch=2, steps=k) for k in times]
    assert found[0] == 0 and (np.diff(found[:-1]) > 0).all() and found[-2] == found[-1]


def test_what_it_cannot_serve_is_named():
    data = LeastSquares([[1], [1]], [0, 1], ridge=0.5)
    with pytest.raises(ValueError, match="below the step limit, 1 for these losses"):
        bounds.linear_model_w1(data, eta=1, batch=1)
    with pytest.raises(ValueError, match="needs a ridge term"):
        bounds.linear_model_w1(LeastSquares([[1]], [0]), eta=0.1, batch=1)
    with pytest.raises(ValueError, match="entries below 1e50"):
        bounds.linear_model_w1(LeastSquares([[1]], [1e200], ridge=1), eta=0.1, batch=1)
    with pytest.raises(TypeError, match="must be LeastSquares or Logistic"):
        bounds.linear_model_w1(Quadratics([[[1]]], [[0]]), eta=0.1, batch=1)
