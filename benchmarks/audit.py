"""Count each search's calls of the rule, and time it beside those calls alone.

The figures are in docs/auditing.md.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from _timing import figure, main, marked, seconds, table

# isort: split
import numpy as np

from nonaffine import audit, sensitivity, threshold

N, D = 7, 3
MOST_SECONDS = 3  # for one race: a modulus, a threshold or a sensitivity


def mean(g: np.ndarray) -> np.ndarray:
    return g.mean(axis=0)


def median(g: np.ndarray) -> np.ndarray:
    return np.median(g, axis=0)


def noisy_median(g: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return median(g) + rng.normal(size=D) / N


def momentum(rule: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    velocity = np.zeros(D)

    def step(g: np.ndarray) -> np.ndarray:
        velocity[:] = 0.9 * velocity + rule(g)
        return velocity

    return step


def trimmed(g: np.ndarray) -> np.ndarray:
    return np.sort(g, axis=0)[2:-2].sum(axis=0) / (N - 4)


SEARCHES: dict[str, tuple[Callable[..., Any], Callable[..., np.ndarray], dict[str, Any]]] = {
    "`audit`, mean": (audit, mean, {}),
    "`audit`, median": (audit, median, {}),
    "`audit`, median and noise, `draws=1000`": (audit, noisy_median, {"draws": 1000}),
    "`audit`, mean with momentum, `steps=6`": (audit, mean, {"steps": 6}),
    "`audit`, mean, `L=1`": (audit, mean, {"L": 1}),
    "`audit`, trimmed mean, `L=1`": (audit, trimmed, {"L": 1}),
    "`threshold`, trimmed mean": (threshold, trimmed, {}),
    "`sensitivity`, trimmed mean": (sensitivity, trimmed, {"C": 1, "rho": 0.1}),
}


def measure(
    search: Callable[..., Any], rule: Callable[..., np.ndarray], options: dict[str, Any]
) -> list[str]:
    """Record a search's inputs, and time it beside a bare loop over them."""

    def run(rule: Callable[..., np.ndarray]) -> None:
        search(partial(momentum, rule) if "steps" in options else rule, N, D, **options)

    inputs: list[np.ndarray] = []
    keywords = {"rng": np.random.default_rng(0)} if "draws" in options else {}

    def recorded(g: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        inputs.append(g)
        return rule(g, rng) if keywords else rule(g)

    def calls_alone() -> None:
        bare = momentum(rule) if "steps" in options else rule
        for g in inputs:
            bare(g, **keywords)

    run(recorded)
    whole, alone = seconds(partial(run, rule), calls_alone)
    is_race = search is not audit or "L" in options
    time = marked(figure(whole), met=whole <= MOST_SECONDS or not is_race)
    return [f"{len(inputs):,}", time, figure(alone), figure(whole / alone)]


def audits() -> None:
    header = ["Search", "Calls", "Seconds", "The calls alone", "Ratio"]
    rows = {name: measure(*case) for name, case in SEARCHES.items()}
    table(f"Searches at n = {N}, d = {D}", header, rows)


if __name__ == "__main__":
    main(audits)
