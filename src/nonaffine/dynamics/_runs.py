"""Descent on one data set, or on two with shared draws."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from .._calling import Caller
from .._descent import iterates
from .._forms import AnyRule, Recipe
from .._inputs import (
    Array,
    Progress,
    batch_size,
    common,
    finite,
    integer,
    kept_steps,
    non_negative,
    progress_bar,
    require_memory,
    step_sizes,
)
from .._pieces import spans
from .._sampling import draw_batches
from ..losses import Losses, aggregate, common_size, formula_of, points_for
from ._sampler import Sampler, WatchedSampler

Batch = int | Sampler | None

_SAME_GRADIENTS = 1e-4  # relative: above float32's error, should a formula sum in any order
# A length between these has lost nothing to the range of its square.
_TINY, _HUGE = 1e-140, 1e140


@dataclass(frozen=True, eq=False)
class Coupled:
    """Two runs that shared their start, their minibatches and their noise.

    Attributes:
        times: The steps that were kept, shape ``(times,)``.
        first: The iterates on the first data set, shape ``(times, ..., d)``.
        second: The iterates on its neighbour.
        random: Whether minibatches or noise were drawn, by the run or by its rule.
        share: The chance b/n that a step uses a given sample; 1/n under a sampler of your own.
        independent: False if the paths may share their draws: a sampler of your own repeated
            them, or a factory's rules have noise that does not come from ``rng``.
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
        return distance_between(self.first, self.second)


def descend(
    rule: AnyRule,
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
        rule: A plain rule; a random one, ``rule(g, rng)``; or, for a memory, a factory that
            takes no argument and returns either. Each start gets its own generator and its own
            memory. A rule that sets ``batched = True`` gets all starts at once instead, and
            must keep them apart itself.
        losses: The family whose gradients it aggregates.
        start: One start, shape ``(d,)``, or many, shape ``(..., d)``. For many random paths
            from one point, repeat it: ``np.zeros((paths, d))``.
        gamma: The step size, or one for each step.
        steps: How many steps to take.
        batch: The size of a minibatch, drawn without replacement, afresh for each step and
            path, and passed to the rule in the data's order. Or a function of a generator and
            the batch axes' shape that returns indices of shape ``(..., b)``.
        noise: The standard deviation of each coordinate of the Gaussian :math:`\xi`.
        seed: Needed with ``batch``, ``noise`` or a random rule.
        keep: The increasing steps whose iterates are returned; all of ``0..steps`` unless given.
            They may hold 2²⁸ numbers in all, and so may the gradients of one step.
        progress: A wrapper for the range of steps, such as ``tqdm``.

    Returns:
        The iterates, shape ``(times, ..., d)``.

    Raises:
        ValueError: If several starts would share a memory, or noise that does not come from
            ``rng``. A few extra calls of the rule test for that.

    Example:
        >>> from nonaffine import losses, rules
        >>> descend(rules.mean, losses.LeastSquares([[1]], [0]), [8], gamma=0.5, steps=3).ravel()
        array([8., 4., 2., 1.])
    """
    run = _Run(rule, [losses], start, batch, noise, seed)
    return run.take(gamma, steps, keep, progress)[1][0]


def coupled(
    rule: AnyRule,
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

    A rule with a memory needs a factory, such as ``lambda: MyOptimiser()``, so that each run
    has its own. A random rule, ``rule(g, rng)``, gets equal generators in the two runs of a path.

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
    run = _Run(rule, [losses, neighbour], start, batch, noise, seed)
    times, (first, second) = run.take(gamma, steps, keep, progress)
    if run.sampler:
        independent = run.sampler.looks_independent() and not run.may_repeat_noise()
        return Coupled(times, first, second, share=1 / losses.n, independent=independent)
    return Coupled(
        times,
        first,
        second,
        random=run.is_random or run.b < losses.n,
        share=run.b / losses.n,
        independent=not run.may_repeat_noise(),
        shuffled=run.has_one_start(),
    )


@np.errstate(over="ignore")
def distance_between(first: Array, second: Array) -> Array:
    """Return the Euclidean distances along the last axis, in floats."""
    result = np.empty(first.shape[:-1])
    for span in spans(len(first), math.prod(first.shape[1:]) or 1):
        change = (first[span] - second[span]).astype(float, copy=False)
        lengths = np.sqrt(np.einsum("...j,...j->...", change, change), out=result[span])
        if (lost := (lengths < _TINY) | (lengths > _HUGE)).any() and change[lost].any():
            lengths[lost] = np.hypot.reduce(change[lost], axis=-1, initial=0)
    return result


class _Run:
    """One run on each family. The runs of a path share their start and all their draws."""

    def __init__(
        self,
        rule: AnyRule,
        families: Sequence[Losses],
        start: Any,
        batch: Batch,
        noise: float,
        seed: int | None,
    ) -> None:
        self.n, d = common_size(*families)
        self.recipe, self.families = Recipe(rule), families
        self.start = points_for(families[0], "start", start)
        self.paths, self.count = self.start.shape[:-1], self.start.size // d
        self.noise, self.batch = float(non_negative("noise", noise)), batch
        if seed is None and (noise or batch is not None or self.recipe.needs_rng):
            raise ValueError(
                "a run with batch, noise or a rule that takes an rng is random: pass a seed, "
                "such as seed=0"
            )
        self.rng = np.random.default_rng(0 if seed is None else integer("seed", seed))
        self.seed = seed if self.recipe.takes_rng else None  # of the rule's own draws
        self.sampler = WatchedSampler(batch, self.n) if callable(batch) else None
        self.b = 1 if self.sampler else batch_size(self.n if batch is None else batch, self.n)
        require_memory(
            self.start.size * self.b, "one step's gradients", "use a smaller start or batch"
        )
        self.is_random = bool(noise) or self.seed is not None or self.recipe.holds_generator()
        self.calls: list[list[Caller]] = []
        self.ask_again: Callable[[], None] | None = None

    def take(
        self, gamma: Any, steps: int, keep: Iterable[int] | None, progress: Progress | None
    ) -> tuple[Array, Array]:
        """Return the kept times, and each family's iterates then."""
        self.steps = integer("steps", steps)
        times = kept_steps(keep, self.steps, len(self.families) * self.start.size)
        if (sizes := step_sizes("gamma", gamma)).shape not in ((), (self.steps,)):
            raise ValueError(
                f"gamma must be one number or {steps} of them, got shape {sizes.shape}"
            )
        sizes = np.broadcast_to(sizes, (self.steps,))
        theta = self._first_iterates(sizes[:1])
        later = iterates(
            self._direction,
            theta,
            (sizes[t] for t in progress_bar(progress)(range(self.steps))),
        )
        runs, kept = np.zeros((len(theta), len(times), *self.start.shape), theta.dtype), 0
        for t, now in enumerate(chain([theta], later)):
            if kept < len(times) and times[kept] == t:
                if now.dtype != runs.dtype:  # an exact run turns to floats with its rule
                    runs = runs.astype(float)
                runs[:, kept], kept = now, kept + 1
        if self.ask_again:  # a memory may show only late
            self.ask_again()
        return times, runs

    def _first_iterates(self, size: Array) -> Array:
        """Return the start once for each family, in the arithmetic of the whole run."""
        start = common(self.start, size)[0] if size.dtype == object else self.start
        gradients = [losses.gradients(start, [0]) for losses in self.families]
        return np.array([common(start, size, *gradients)[0]] * len(self.families))

    def _direction(self, theta: Array) -> Array:
        """Draw one step's minibatches and noise, and return what each run is to subtract."""
        rows = None
        if self.sampler:
            rows = self.sampler(self.rng, self.paths)
        elif self.b < self.n:
            rows = draw_batches(self.rng, self.n, self.b, self.paths)
        if not self.calls:
            self._make_rules(theta[0], rows)
        moves = [
            aggregate(calls, losses, point, rows, finite_only=True)
            for calls, losses, point in zip(self.calls, self.families, theta, strict=True)
        ]
        move = np.array(common(*moves)) if len(moves) > 1 else moves[0][None]
        if self.noise:
            xi = self.noise * self.rng.standard_normal(self.start.shape)
            return move.astype(float, copy=False) - xi
        return move

    def _make_rules(self, theta: Array, rows: Array | None) -> None:
        """Give each run its rules. If there are several runs, test that they share nothing."""
        self.calls = [self.recipe.for_paths(self.count, self.seed) for _ in self.families]
        is_coupled, call = len(self.families) > 1, self.calls[0][0]
        if not self.count or not (is_coupled or (self.count > 1 and not call.batched)):
            return
        first = (slice(1),) * len(self.paths)  # one path is enough for both tests
        if rows is not None:
            rows = np.broadcast_to(rows, (*self.paths, rows.shape[-1]))[first]
        for losses in self.families:
            if is_coupled and formula_of(losses):
                _require_repeatable(losses, theta[first], rows)
        if not call.is_ours:
            g = finite("the gradients", self.families[-1].gradients(theta[first], rows))
            again = self.recipe.require_promise(g, seed=self.seed, steps=self.steps)
            self.ask_again = None if self.recipe.has_memory else again

    def has_one_start(self) -> bool:
        starts = self.start.reshape(self.count, self.start.shape[-1])
        return bool((starts == starts[:1]).all())

    def may_repeat_noise(self) -> bool:
        """Tell whether a factory seems to give every path the same noise of its own.

        No test can tell seeded noise from a memory. But its rules may hold a generator, or a
        run that draws nothing may repeat one start, which makes sense only if the rule is random.
        """
        if not self.recipe.has_memory or self.recipe.is_batched:
            return False
        is_repeated = self.count > 1 and self.has_one_start()
        draws_nothing = self.batch is None and not self.is_random
        return self.recipe.holds_generator() or (is_repeated and draws_nothing)


def _require_repeatable(losses: Losses, start: Array, rows: Array | None) -> None:
    g, again = (finite("the gradients", losses.gradients(start, rows)) for _ in range(2))
    if np.any(g != again) and abs(g - again).max() > _SAME_GRADIENTS * abs(g).max():
        raise ValueError("losses gave two gradients at one point: draw with batch or noise")
