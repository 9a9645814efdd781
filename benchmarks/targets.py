"""Measure the ratios that have a target, and print the first table of docs/performance.md.

python benchmarks/targets.py

Each row is a function that returns its ratio. Times are CPU times.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from _timing import figure, main, marked, peak_bytes, regression, seconds, table

# isort: split
import numpy as np

from nonaffine import diagnose, distances, dynamics, losses, rules

GAMMA = 1e-3
descend = partial(dynamics.descend, rules.mean, gamma=GAMMA)


def time_ratio(ours: Callable[[], object], other: Callable[[], object]) -> float:
    own, peer = seconds(ours, other, rounds=3)
    return own / peer


def minibatches() -> float:
    """Minibatch SGD, 512 of 40,000 samples | a plain NumPy loop"""
    data, batch, steps = regression(40_000, 12), 512, 200

    def plain() -> None:
        rng, theta = np.random.default_rng(0), np.zeros(data.d)
        for _ in range(steps):
            rows = rng.choice(data.n, batch, replace=False)
            x = data.features[rows]
            theta = theta - GAMMA / batch * (x @ theta - data.targets[rows]) @ x

    ours = partial(descend, data, np.zeros(data.d), steps=steps, batch=batch, seed=0)
    return time_ratio(ours, plain)


def narrow_features() -> float:
    """Minibatch SGD on float32 or integer features | float64"""
    runs = (
        partial(
            descend, regression(80_000, 40, dtype), np.zeros(40), steps=200, batch=8, seed=0
        )
        for dtype in (float, np.float32, int)
    )
    wide, *narrow = seconds(*runs)
    return max(narrow) / wide


def many_paths() -> float:
    """3,000 full-batch paths with the mean | two matrix products"""
    data, steps = regression(300, 16), 10
    starts = np.random.default_rng(1).normal(size=(3000, data.d))

    def plain() -> None:
        x, theta = data.features, starts
        for _ in range(steps):
            theta = theta - GAMMA / data.n * ((theta @ x.T - data.targets) @ x)

    return time_ratio(partial(descend, data, starts, steps=steps), plain)


def sampled_clients() -> float:
    """10 clients sampled from 5,000 | 10 from 100"""

    def run(count: int) -> Callable[[], object]:
        groups = np.arange(count * 40).reshape(count, 40)
        clients = losses.Clients(regression(groups.size, 16), groups)
        return partial(descend, clients, np.zeros(16), steps=200, batch=10, seed=0)

    return time_ratio(run(5000), run(100))


def small_clients() -> float:
    """`Clients.gradients` on 1,000 samples, at 24 points | two matrix products"""
    data, theta = regression(1000, 20), np.ones((24, 20))
    clients = losses.Clients(data, np.arange(1000).reshape(10, 100))
    x, y = data.features.reshape(10, 100, 20), data.targets.reshape(10, 100, 1)

    def repeated(call: Callable[[], object]) -> Callable[[], object]:
        return lambda: [call() for _ in range(500)]

    return time_ratio(
        repeated(partial(clients.gradients, theta)),
        repeated(lambda: x.mT @ (x @ theta.T - y) / 100),
    )


def long_krum() -> float:
    """Krum on 80 vectors of length 250,000 | a Gram matrix, which cancels under an offset"""
    g, f = np.random.default_rng(0).normal(size=(80, 250_000)), 15

    def plain() -> None:
        products = g @ g.T
        squares = products.diagonal() + products.diagonal()[:, None] - 2 * products
        np.sort(squares)[:, : len(g) - f - 1].sum(axis=1).argmin()

    return time_ratio(partial(rules.krum, g, f), plain)


def thinned_moments() -> float:
    """`moment_bracket`, keeping every tenth step | keeping all"""
    data, steps = regression(80, 8), 300
    both = data, data.replace(0, target=5)
    run = partial(
        distances.moment_bracket, *both, np.zeros(8), gamma=GAMMA, steps=steps, batch=4
    )
    return time_ratio(partial(run, keep=range(0, steps + 1, 10)), run)


def silent_share() -> float:
    """The longest time that `diagnose` shows no progress | its whole time"""
    data, moments = regression(800, 25), [time.process_time()]

    def progress(loop: Iterable[int]) -> Iterator[int]:
        for item in loop:
            moments.append(time.process_time())
            yield item

    diagnose(rules.median, data, steps=64, progress=progress)
    moments.append(time.process_time())
    return float(np.diff(moments).max() / np.ptp(moments))


def run_memory() -> float:
    """The peak memory of a run | its result"""
    data, starts, steps = regression(30, 8), np.zeros((4000, 8)), 500
    peak = peak_bytes(partial(descend, data, starts, steps=steps, batch=2, seed=0))
    return peak / ((steps + 1) * starts.nbytes)


def bracket_memory() -> float:
    """The peak memory of `bracket` | the run that it reads"""
    data, starts = regression(30, 6), np.zeros((4000, 6))
    both = data, data.replace(0, target=5)
    run = dynamics.coupled(rules.mean, *both, starts, gamma=GAMMA, steps=250, batch=2, seed=0)
    return peak_bytes(partial(distances.bracket, run)) / (run.first.nbytes + run.second.nbytes)


TARGETS = {
    minibatches: 3,
    narrow_features: 1.5,
    many_paths: 2,
    sampled_clients: 1.5,
    small_clients: 1.5,
    long_krum: 3,
    thinned_moments: 1.5,
    silent_share: 0.25,
    run_memory: 1.3,
    bracket_memory: 0.5,
}


def targets() -> None:
    rows = {}
    for row, most in TARGETS.items():
        ratio = row()
        rows[str(row.__doc__)] = [marked(figure(ratio), met=ratio <= most), f"{most:g}"]
    table("Ratios with a target:", ["Call", "Against", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main(targets)
