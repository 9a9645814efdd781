"""Time each public function, and the command, beside the code that a user would write.

python benchmarks/functions.py [families] [operators] [runs] [laws] [other_rules] [command]

Each comparison is a function of the size, and returns our call and the plain one. The two must
agree before they are timed, unless they draw at random. benchmarks/rules.py has the other rules.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from _timing import Call, duration, figure, main, peak_bytes, regression, seconds, table

# isort: split
import numpy as np
from numpy.linalg import norm

from nonaffine import bounds, distances, dynamics, geometry, losses, methods, rules, witness

Pair = tuple[Call, Call]
SIZES = {"Small": (30, 3, 1), "Large": (3000, 40, 50)}  # samples, d and points
STEPS, GAMMA = 20, 0.01


def compare(*comparisons: Callable[..., Pair], random: bool = False) -> None:
    rows = {}
    for comparison in comparisons:
        cells = []
        for size in SIZES.values():
            ours, plain = comparison(*size)
            if not random:
                np.testing.assert_allclose(ours(), plain(), rtol=1e-5, atol=1e-7)
            own, other = seconds(ours, plain, total=0.3)
            cells.append(f"{figure(own / other)} ({duration(own)})")
        rows[str(comparison.__doc__)] = [*cells, figure(peak_bytes(ours) / peak_bytes(plain))]
    table("Our time over the plain code's, and our time:", ["Call", *SIZES, "Memory"], rows)


def gaussian(*shape: int) -> np.ndarray:
    return np.random.default_rng(1).normal(size=shape)


def problem(n: int, d: int, points: int) -> tuple[Any, np.ndarray, Callable[..., np.ndarray]]:
    """Return least-squares losses, points, and the gradients in plain NumPy."""
    data = regression(n, d)
    x, y = data.features, data.targets
    return data, gaussian(points, d), lambda theta: (theta @ x.T - y)[..., None] * x


def building(n: int, d: int, points: int) -> Pair:
    """`LeastSquares(...)`, then `replace`"""
    x, y = gaussian(n, d), gaussian(n)

    def plain() -> np.ndarray:
        features, targets = x.copy(), y.copy()
        assert np.isfinite(features).all()
        targets[0] = 5
        return targets

    return lambda: losses.LeastSquares(x, y).replace(0, target=5).targets, plain


def grouping(n: int, d: int, points: int) -> Pair:
    """`Clients(...)`, then `smoothness`"""
    data, groups = regression(n, d), np.array_split(np.arange(n), n // 10)
    x = data.features
    return (
        lambda: losses.Clients(data, groups).smoothness,
        lambda: max(np.linalg.eigvalsh(x[k].T @ x[k] / len(k))[-1] for k in groups),
    )


def gradients(n: int, d: int, points: int) -> Pair:
    """`LeastSquares.gradients`"""
    data, theta, plain = problem(n, d, points)
    return partial(data.gradients, theta), partial(plain, theta)


def values(n: int, d: int, points: int) -> Pair:
    """`Logistic.values`"""
    x, y, theta = gaussian(n, d), np.arange(n) % 2, gaussian(points, d)
    return (
        partial(losses.Logistic(x, y).values, theta),
        lambda: np.logaddexp(0, (1 - 2 * y) * (theta @ x.T)),
    )


def hessians(n: int, d: int, points: int) -> Pair:
    """`hessian_bounds`"""
    data = regression(n, d)
    x = data.features
    return lambda: data.hessian_bounds()[0], lambda: x[:, :, None] * x[:, None]


def quadratics(n: int, d: int, points: int) -> Pair:
    """`Quadratics.gradients`"""
    h, b, theta = gaussian(n, d, d), gaussian(n, d), gaussian(points, d)
    h = h + h.mT
    return (
        partial(losses.Quadratics(h, b).gradients, theta),
        lambda: (h @ theta.T).transpose(2, 0, 1) + b,
    )


def formula(n: int, d: int, points: int) -> Pair:
    """`Formula.gradients`"""
    z, theta = gaussian(n, d), gaussian(points, d)

    def huber(theta: np.ndarray, z: np.ndarray) -> np.ndarray:
        return np.clip(theta - z, -1, 1)

    return partial(losses.Formula(z, huber).gradients, theta), partial(huber, theta[:, None], z)


def client_values(n: int, d: int, points: int) -> Pair:
    """`Clients.values`"""
    data, theta, _ = problem(n, d, points)
    x, y = data.features, data.targets
    return (
        partial(losses.Clients(data, np.arange(n).reshape(10, -1)).values, theta),
        lambda: ((theta @ x.T - y) ** 2 / 2).reshape(points, 10, -1).mean(axis=-1),
    )


def families() -> None:
    compare(building, grouping, gradients, values, hessians, quadratics, formula, client_values)


def median_operators(n: int, d: int, points: int) -> tuple[Any, Any, np.ndarray]:
    data, theta, plain = problem(n, d, points)
    return geometry.operator(rules.median, data), lambda x: np.median(plain(x), axis=-2), theta


def operator(n: int, d: int, points: int) -> Pair:
    """`operator`, with a rule of your own"""
    data, theta, plain = problem(n, d, points)
    rule = partial(np.mean, axis=0)
    return (
        partial(geometry.operator(rule, data), theta),
        lambda: np.array([rule(plain(x)) for x in theta]),
    )


def monotonicity(n: int, d: int, points: int) -> Pair:
    """`monotonicity_gap`"""
    F, plain, x = median_operators(n, d, points)
    return (
        partial(geometry.monotonicity_gap, F, x, -x),
        lambda: np.vecdot(2 * x, plain(x) - plain(-x)),
    )


def cocoercivity(n: int, d: int, points: int) -> Pair:
    """`cocoercivity_gap`"""
    F, plain, x = median_operators(n, d, points)
    return (
        partial(geometry.cocoercivity_gap, F, x, -x, 4),
        lambda: np.vecdot(2 * x - (change := plain(x) - plain(-x)) / 4, change),
    )


def stretching(n: int, d: int, points: int) -> Pair:
    """`squared_expansion`"""
    F, plain, x = median_operators(n, d, points)
    return (
        partial(geometry.squared_expansion, F, x, -x, 1),
        lambda: (norm(2 * x - plain(x) + plain(-x), axis=1) / norm(2 * x, axis=1)) ** 2,
    )


def jacobian(n: int, d: int, points: int) -> Pair:
    """`jacobian`"""
    (F, plain, theta), h = median_operators(n, d, 1), 1e-6 * np.eye(d)
    return (
        partial(geometry.jacobian, F, theta[0]),
        lambda: (plain(theta + h) - plain(theta - h)).T / 2e-6,
    )


def construct(n: int, d: int, points: int) -> Pair:
    """`witness.construct`"""
    g = gaussian(n, d)
    moved = np.r_[-g[:1], g[1:]]

    def plain() -> float:
        w, change = moved[0] - g[0], np.median(moved, axis=0) - np.median(g, axis=0)
        delta, h = w / norm(w) - change / norm(change), np.zeros((n, d, d))
        h[0] = np.outer(w, w) / (w @ delta)
        return delta @ (np.median(h @ delta + g, axis=0) - np.median(g, axis=0))

    return lambda: witness.construct(rules.median, g, moved[0]).gap, plain


def operators() -> None:
    compare(operator, monotonicity, cocoercivity, stretching, jacobian, construct)


def loop(direction: Callable[[np.ndarray], np.ndarray], theta: np.ndarray) -> np.ndarray:
    path = [theta]
    for _ in range(STEPS):
        path.append(path[-1] - GAMMA * direction(path[-1]))
    return np.array(path)


def mean_gradient(data: Any) -> Callable[[np.ndarray], np.ndarray]:
    x, y = data.features, data.targets
    return lambda theta: (theta @ x.T - y) @ x / len(y)


def descend(n: int, d: int, points: int) -> Pair:
    """`descend`, with the mean"""
    data, theta, _ = problem(n, d, points)
    ours = partial(dynamics.descend, rules.mean, data, theta, gamma=GAMMA, steps=STEPS)
    return ours, partial(loop, mean_gradient(data), theta)


def clipped(n: int, d: int, points: int) -> Pair:
    """`descend`, with clipping"""
    data, theta, plain = problem(n, d, 1 + points // 10)
    rule = partial(rules.clipped_mean, radius=1)

    def direction(theta: np.ndarray) -> np.ndarray:
        g = plain(theta)
        return (g / np.maximum(norm(g, axis=-1, keepdims=True), 1)).mean(axis=-2)

    ours = partial(dynamics.descend, rule, data, theta, gamma=GAMMA, steps=STEPS)
    return ours, partial(loop, direction, theta)


def heavy_ball(n: int, d: int, points: int) -> Pair:
    """`descend`, with `HeavyBall`"""
    data, theta, _ = problem(n, d, points)

    def plain() -> np.ndarray:
        momentum, gradient = np.zeros_like(theta), mean_gradient(data)
        return loop(lambda x: np.add(0.9 * momentum, gradient(x), out=momentum), theta)

    return partial(
        dynamics.descend, methods.HeavyBall, data, theta, gamma=GAMMA, steps=STEPS
    ), plain


def coupled(n: int, d: int, points: int) -> Pair:
    """`coupled`, and its `distance`"""
    data, theta, _ = problem(n, d, points)
    both = data, data.replace(0, target=5)
    return (
        lambda: dynamics.coupled(rules.mean, *both, theta, gamma=GAMMA, steps=STEPS).distance,
        lambda: norm(np.subtract(*(loop(mean_gradient(f), theta) for f in both)), axis=-1),
    )


def expansion(n: int, d: int, points: int) -> Pair:
    """`expansion`"""
    data, theta, _ = problem(n, d, points)
    both, plan = (data, data.replace(0, target=5)), {"gamma": GAMMA, "steps": STEPS}

    def plain() -> np.ndarray:
        a, b = (loop(mean_gradient(f), theta) for f in both)
        after = norm(a[1:] - b[:-1] + GAMMA * mean_gradient(data)(b[:-1]), axis=-1)
        return (after - norm(a - b, axis=-1)[:-1]).sum(axis=0)

    return lambda: dynamics.expansion(rules.mean, *both, theta, **plan).total[-1], plain


def extragradient(n: int, d: int, points: int) -> Pair:
    """`extragradient`"""
    data, theta, _ = problem(n, d, points)
    F, plain = geometry.operator(rules.mean, data), mean_gradient(data)
    return (
        partial(methods.extragradient, F, theta, gamma=GAMMA, steps=STEPS),
        partial(loop, lambda x: plain(x - GAMMA * plain(x)), theta),
    )


def noisy_paths(n: int, d: int, points: int) -> Pair:
    """`descend`, 100 times as many noisy paths with batches of 4"""
    data, theta, _ = problem(n, d, 100 * points)
    rng, plan = np.random.default_rng(0), {"gamma": GAMMA, "steps": STEPS, "seed": 0}

    def direction(theta: np.ndarray) -> np.ndarray:
        rows = rng.integers(n, size=(len(theta), 4))  # with replacement, which is easier
        x = data.features[rows]
        slopes = np.einsum("pbj,pj->pb", x, theta) - data.targets[rows]
        return np.einsum("pb,pbj->pj", slopes, x) / 4 - rng.normal(size=theta.shape)

    ours = partial(dynamics.descend, rules.mean, data, theta, batch=4, noise=1, **plan)
    return ours, partial(loop, direction, theta)


def private_sgd(n: int, d: int, points: int) -> Pair:
    """`descend`, with a random rule of your own and batches of 16"""
    data, theta, _ = problem(n, d, points)
    rng, plan = np.random.default_rng(0), {"gamma": GAMMA, "steps": STEPS, "seed": 0}

    def rule(g: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.clip(g, -1, 1).mean(axis=0) + rng.normal(size=d) / len(g)

    def direction(point: np.ndarray) -> np.ndarray:
        rows = rng.choice(n, 16, replace=False)
        x = data.features[rows]
        return rule((x @ point - data.targets[rows])[:, None] * x, rng)

    ours = partial(dynamics.descend, rule, data, theta, batch=16, **plan)
    return ours, lambda: [loop(direction, start) for start in theta]


def runs() -> None:
    compare(descend, clipped, heavy_ball, coupled, expansion, extragradient)
    compare(noisy_paths, private_sgd, random=True)


def on_a_grid(n: int, rule: Any, keep: list[int]) -> Pair:
    """Compare the laws of a location model with 5 samples, in batches of 3."""
    grid = np.linspace(-8, 8, 161 if n < 100 else 801)
    data = losses.LeastSquares(np.ones((5, 1)), [-1, -0.4, 0, 0.3, 1])
    both = data, data.replace(0, target=2)

    def laws(targets: np.ndarray) -> np.ndarray:
        kernel = np.zeros((len(grid), len(grid)))
        for rows in combinations(targets, 3):
            centres = grid[:, None] - 0.5 * rule((grid[:, None] - rows)[..., None])
            kernel += np.exp(-2 * (grid - centres) ** 2)
        kernel /= kernel.sum(axis=1, keepdims=True)
        path = [1.0 * (abs(grid) < 1e-9)]
        for _ in range(keep[-1]):
            path.append(path[-1] @ kernel)
        return np.array(path)[keep].cumsum(axis=1)

    plan = {"gamma": 0.5, "noise": 1, "batch": 3, "grid": grid, "keep": keep}
    return (
        lambda: distances.grid_laws(rule, *both, [0], **plan).distance,
        lambda: abs(np.subtract(*(laws(f.targets) for f in both))).sum(1) * np.diff(grid)[0],
    )


def smooth_grid(n: int, d: int, points: int) -> Pair:
    """`grid_laws`"""
    return on_a_grid(n, rules.mean, list(range(101)))


def jumping_grid(n: int, d: int, points: int) -> Pair:
    """`grid_laws`, with a rule that jumps, which the plain code gets wrong"""
    return on_a_grid(n, rules.sign_majority, [100])


def moments(n: int, d: int, points: int) -> Pair:
    """`moment_bracket`, against 1,000 sampled paths"""
    data, plan = regression(n, min(d, 20)), {"gamma": 1e-3, "steps": 200, "batch": 2}
    both, starts = (data, data.replace(0, target=5)), np.zeros((1000, data.d))
    return (
        partial(distances.moment_bracket, *both, starts[0], **plan),
        lambda: dynamics.coupled(rules.mean, *both, starts, seed=0, **plan).distance,
    )


def bracket(n: int, d: int, points: int) -> Pair:
    """`bracket`, against the run that it reads"""
    data, starts = regression(10, d), np.zeros((1000 + 100 * points, d))
    both, plan = (data, data.replace(0, target=5)), {"gamma": GAMMA, "steps": STEPS}
    run = partial(dynamics.coupled, rules.mean, *both, starts, batch=3, seed=0, **plan)
    return partial(distances.bracket, run()), run


def sample_mean(n: int, d: int, points: int) -> Pair:
    """`sample_mean`"""
    x = gaussian(points * d, n)
    return (
        lambda: distances.sample_mean(x).upper,
        lambda: x.mean(axis=1) + 4 * x.std(axis=1, ddof=1) / n**0.5,
    )


def least_squares_rate(n: int, d: int, points: int) -> Pair:
    """`bounds.least_squares_rate`"""
    data = regression(n, d)
    return (
        partial(bounds.least_squares_rate, data, eta=1e-3, batch=1),
        lambda: np.mean([norm(np.eye(d) - 1e-3 * np.outer(x, x), 2) for x in data.features]),
    )


def laws() -> None:
    compare(smooth_grid, sample_mean, least_squares_rate)
    compare(jumping_grid, moments, bracket, random=True)


def rule_against(name: str, ours: Callable[..., Any], plain: Callable[..., Any]) -> Any:
    def comparison(n: int, d: int, points: int) -> Pair:
        g = gaussian(points, n, d)
        return partial(ours, g), partial(plain, g)

    comparison.__doc__ = f"`{name}`"
    return comparison


def other_rules() -> None:
    compare(
        rule_against(
            "affine",
            lambda g: rules.affine(g, np.ones(g.shape[1])),
            lambda g: np.ones(g.shape[1]) @ g,
        ),
        rule_against(
            "sign_majority", rules.sign_majority, lambda g: np.sign(np.sign(g).sum(axis=1))
        ),
        rule_against(
            "adaptive_scaling",
            rules.adaptive_scaling,
            lambda g: g.mean(axis=1) / np.sqrt((g**2).mean(axis=1)),
        ),
        rule_against(
            "globally_clipped_mean",
            partial(rules.globally_clipped_mean, radius=0.1),
            lambda g: (m := g.mean(axis=1)) / np.maximum(10 * norm(m, axis=1)[:, None], 1),
        ),
        rule_against(
            "norm_weighted_mean",
            rules.norm_weighted_mean,
            lambda g: (g * (w := norm(g, axis=2)[..., None])).sum(axis=1) / w.sum(axis=1),
        ),
    )


def command() -> None:
    """Time the command from outside, so by the clock, beside a script that does the same."""
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        rule = "import numpy as np\ndef rule(g):\n    return np.median(g, axis=0)\n"
        Path(folder, "mine.py").write_text(rule)

        def clock(*words: str) -> float:
            start = time.perf_counter()
            subprocess.run([sys.executable, *words], cwd=folder, capture_output=True)
            return time.perf_counter() - start

        for n, d in (7, 3), (100, 1000):
            script = f"import mine, nonaffine; print(nonaffine.audit(mine.rule, {n}, {d}))"
            calls = [
                ("-m", "nonaffine", "audit", "mine.py:rule", f"-n{n}", f"-d{d}"),
                ("-c", script),
                ("-c", "import numpy"),
            ]
            rows[f"{n} × {d}"] = [duration(min(clock(*c) for _ in range(3))) for c in calls]
    header = ["Inputs", "`nonaffine audit`", "A script that calls `audit`", "Importing NumPy"]
    table("An audit of a median, from the start of Python:", header, rows)


if __name__ == "__main__":
    main(families, operators, runs, laws, other_rules, command)
