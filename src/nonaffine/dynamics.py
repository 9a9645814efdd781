"""Runs of update (1): descent, minibatch SGD with or without noise, and coupled pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from ._calling import Factory
from ._inputs import (
    Array,
    Number,
    Progress,
    Rule,
    batch_size,
    common,
    finite,
    integer,
    is_finite,
    kept_steps,
    non_negative,
    points,
    progress_bar,
    require_memory,
    step_sizes,
)
from ._sampling import Sampler, WatchedSampler, draw_batches
from ._state import for_each_start, require_coupling
from .geometry import operator
from .losses import Losses, common_size

__all__ = ["Coupled", "Expansion", "coupled", "descend", "expansion"]

Batch = int | Sampler | None

_SAME_GRADIENTS = 1e-4  # relative: above float32's error, should a formula sum in any order


@dataclass(frozen=True, eq=False)
class Coupled:
    """Two runs that shared their start, their minibatches and their noise.

    Attributes:
        times: The steps that were kept, shape ``(times,)``.
        first: The iterates on the first data set, shape ``(times, ..., d)``.
        second: The iterates on its neighbour.
        random: Whether minibatches or noise were drawn.
        share: The chance b/n that a step uses a given sample; 1/n under a sampler of your own.
        independent: False if a sampler of your own was seen to repeat its draws across paths.
        shuffled: Whether the paths are known to be in random order: they have one start, and no
            sampler of your own.
    """

    times: Array
    first: Array
    second: Array
    random: bool = True
    share: float = 1.0
    independent: bool = True
    shuffled: bool = False

    @property
    def distance(self) -> Array:
        """The Euclidean distance between the runs, in floats, shape ``(times, ...)``."""
        return _lengths(self.first - self.second)


def descend(
    rule: Rule | Factory,
    losses: Losses,
    start: Any,
    *,
    gamma: Any,
    steps: int,
    batch: Batch = None,
    noise: float = 0,
    seed: int | None = None,
    keep: Iterable[int] | None = None,
    progress: Progress | None = None,
) -> Array:
    r"""Run :math:`\theta \leftarrow \theta - \gamma F(\text{gradients}) + \gamma\xi`.

    With the defaults this is update (1) of paper A, exact for Fractions. With ``batch`` and
    ``noise`` it is the chain of paper B, whose step size is called :math:`\eta`.

    Args:
        rule: Any rule, or a factory: a callable that takes no argument and returns a fresh rule.
            Each start then gets its own, unless the rule sets ``batched = True`` and keeps
            the starts apart itself. Without a factory, all starts share one rule's memory.
        losses: The family whose gradients it aggregates.
        start: One start, shape ``(d,)``, or many, shape ``(..., d)``. For many random paths
            from one point, repeat it: ``np.zeros((paths, d))``.
        gamma: The step size, or one for each step.
        steps: How many steps to take.
        batch: The size of a minibatch, drawn without replacement, afresh for each step and
            path, and passed to the rule in the data's order. Or a function of a generator and
            the batch axes' shape that returns indices of shape ``(..., b)``.
        noise: The standard deviation of each coordinate of the Gaussian :math:`\xi`.
        seed: Needed with ``batch`` or ``noise``.
        keep: The increasing steps whose iterates are returned; all of ``0..steps`` unless given.
            They may hold 2²⁸ numbers in all, and so may the gradients of one step.
        progress: A wrapper for the range of steps, such as ``tqdm``.

    Returns:
        The iterates, shape ``(times, ..., d)``.

    Example:
        >>> from nonaffine import losses, rules
        >>> descend(rules.mean, losses.LeastSquares([[1]], [0]), [8], gamma=0.5, steps=3).ravel()
        array([8., 4., 2., 1.])
    """
    _, runs = _run(rule, [losses], start, gamma, steps, batch, noise, seed, keep, progress)
    return runs[0]


def coupled(
    rule: Rule | Factory,
    losses: Losses,
    neighbour: Losses,
    start: Any,
    *,
    gamma: Any,
    steps: int,
    batch: Batch = None,
    noise: float = 0,
    seed: int | None = None,
    keep: Iterable[int] | None = None,
    progress: Progress | None = None,
) -> Coupled:
    """Run :func:`descend` on two data sets at once, with the same minibatches and noise.

    A rule with a memory needs a factory, such as ``lambda: Momentum(0.9)``, so that each run
    has its own. A random rule's products must all have one seed, so every path meets the same
    draws: for noise that differs from path to path, use ``noise``.

    Raises:
        ValueError: If the runs would differ for a reason other than their data: the rule gives
            two answers to one input, two products of the factory disagree, or the gradients are
            random. The first two are tested on a few extra inputs.

    Example:
        >>> from nonaffine import losses, rules
        >>> data = losses.LeastSquares([[1], [1]], [0, 0])
        >>> coupled(rules.mean, data, data.replace(0, target=4), [0], gamma=0.5, steps=2).distance
        array([0. , 1. , 1.5])
    """
    both, batch = [losses, neighbour], WatchedSampler(batch) if callable(batch) else batch
    times, runs = _run(rule, both, start, gamma, steps, batch, noise, seed, keep, progress)
    first, second = runs
    if isinstance(batch, WatchedSampler):
        independent = batch.looks_independent()
        return Coupled(times, first, second, share=1 / losses.n, independent=independent)
    share = 1.0 if batch is None else int(batch) / losses.n
    starts = np.reshape(start, (-1, losses.d))
    random, one_start = bool(noise or share < 1), bool((starts == starts[:1]).all())
    return Coupled(times, first, second, random=random, share=share, shuffled=one_start)


@dataclass(frozen=True, eq=False)
class Expansion:
    """What parts two runs. Each array has shape ``(steps + 1, ...)``, and entry T is after T steps.

    At every step, ``distance <= drift + total``.

    Attributes:
        distance: The distance between the runs.
        drift: The sum of what the changed sample added to each step. It is at most γTS.
        total: The sum of what each step added to the distance already there, or took from it.
            Its supremum over all neighbours is Theorem 6's 𝓘(F).
    """

    distance: Array
    drift: Array
    total: Array

    def __str__(self) -> str:
        style: Any = {"float_kind": "{:.4g}".format}
        distance, drift, total = (
            np.array2string(x[-1, ...], formatter=style) for x in astuple(self)
        )
        return (
            f"After {len(self.distance) - 1} steps: distance {distance}, "
            f"at most drift {drift} + expansion {total}"
        )


def expansion(
    rule: Rule,
    losses: Losses,
    neighbour: Losses,
    start: Any,
    *,
    gamma: Number,
    steps: int,
    progress: Progress | None = None,
) -> Expansion:
    r"""Split the distance between two runs into drift and expansion, as paper A's Theorem 6 does.

    With :math:`G(\theta) = \theta - \gamma\mathcal F(\theta)` the step on ``losses``, the
    expansion is :math:`\sum_{t<T} \|G(\theta_t) - G(\theta'_t)\| - \|\theta_t - \theta'_t\|`.
    Bound (17) takes its supremum over all neighbours, so one pair estimates that from below.
    The arguments are those of :func:`coupled`, for a rule with no memory and no noise.

    Example:
        >>> from nonaffine import losses, rules
        >>> data = losses.LeastSquares([[1], [1]], [0, 0])
        >>> print(expansion(rules.mean, data, data.replace(0, target=4), [0], gamma=0.5, steps=2))
        After 2 steps: distance 1.5, at most drift 2 + expansion -0.5
    """
    F, gamma = operator(rule, losses), non_negative("gamma", gamma)
    run = coupled(rule, losses, neighbour, start, gamma=gamma, steps=steps, progress=progress)
    before, move, size = common(run.second[:-1], F(run.second[:-1]), gamma)
    unchanged = before - size * move  # the neighbour's next iterate, had its sample not changed

    def summed(lengths: Array) -> Array:
        return np.insert(lengths.cumsum(axis=0), 0, 0, axis=0)

    distance = run.distance
    drift = summed(_lengths(run.second[1:] - unchanged))
    return Expansion(
        distance, drift, summed(_lengths(run.first[1:] - unchanged) - distance[:-1])
    )


def _lengths(vectors: Array) -> Array:
    return np.hypot.reduce(vectors.astype(float), axis=-1, initial=0)


def _run(
    rule: Any,
    families: Sequence[Losses],
    start: Any,
    gamma: Any,
    steps: int,
    batch: Batch,
    noise: float,
    seed: int | None,
    keep: Iterable[int] | None,
    progress: Progress | None,
) -> tuple[Array, Array]:
    """Return the kept times and each family's iterates then; two families share their draws."""
    n, d = common_size(*families)
    start, steps = points("start", start, d), integer("steps", steps)
    paths, times = start.shape[:-1], kept_steps(keep, steps, len(families) * start.size)
    if (sizes := step_sizes("gamma", gamma)).shape not in ((), (steps,)):
        raise ValueError(
            f"gamma must be one number or {steps} of them, got shape {sizes.shape}"
        )
    sizes = np.broadcast_to(sizes, (steps,))
    if (non_negative("noise", noise) or batch is not None) and seed is None:
        raise ValueError("a run with batch or noise is random: pass a seed, such as seed=0")
    rng = np.random.default_rng(0 if seed is None else integer("seed", seed))
    b = 1 if callable(batch) else batch_size(n if batch is None else batch, n)
    require_memory(start.size * b, "one step's gradients", "use a smaller start or batch")

    if sizes.dtype == object:  # an exact step size makes an integer start exact
        start = common(start, sizes[:1])[0]
    now = [common(start, sizes[:1], losses.gradients(start, [0]))[0] for losses in families]
    calls = [for_each_start(rule, start.size // d) for _ in families]
    runs = np.zeros((len(families), len(times), *start.shape), common(*now)[0].dtype)
    filled, ask_again = 0, None
    if times[0] == 0:
        runs[:, 0], filled = now, 1
    for t in progress_bar(progress)(range(steps)):
        if callable(batch):
            index: Any = batch(rng, paths)
        else:
            index = draw_batches(rng, n, b, paths) if b < n else None
        if t == 0 and len(families) > 1 and start.size:
            g = [_repeatable_gradients(losses, now[0], index) for losses in families]
            ask_again = require_coupling(rule, g[-1], steps)
        xi = float(noise) * rng.standard_normal(start.shape) if noise else None
        now = [
            _step(call, losses, theta, index, sizes[t], xi, t)
            for call, losses, theta in zip(calls, families, now, strict=True)
        ]
        if filled < len(times) and times[filled] == t + 1:
            if any(theta.dtype != object for theta in now):  # an exact run may turn to floats
                runs = runs.astype(float, copy=False)
            runs[:, filled], filled = now, filled + 1
    if ask_again:
        ask_again()
    return times, runs


@np.errstate(over="ignore", invalid="ignore")
def _repeatable_gradients(losses: Losses, start: Array, index: Any) -> Array:
    g, again = (finite("the gradients", losses.gradients(start, index)) for _ in range(2))
    if np.any(g != again) and abs(g - again).max() > _SAME_GRADIENTS * abs(g).max():
        raise ValueError("losses gave two gradients at one point: draw with batch or noise")
    return g


@np.errstate(over="ignore", invalid="ignore")
def _step(
    call: Rule, losses: Losses, theta: Array, index: Any, size: Any, xi: Any, t: int
) -> Array:
    if is_finite(g := losses.gradients(theta, index)):
        move = call(g) if xi is None else call(g).astype(float, copy=False) - xi
        theta, move, size = common(theta, move, size)
        if is_finite(theta := theta - size * move):
            return theta
    raise ValueError(
        f"the run is not finite at step {t + 1}: use fewer steps or a smaller gamma"
    )
