"""Paper B on your data: which theorems apply, our bound, and the distance that a run reaches."""

import math
from typing import Any

import numpy as np

from .. import bounds
from .._inputs import Progress, integer, one_point, positive, progress_bar
from ..losses import Clients, Losses, points_for
from ._measure import Measurement, measure
from ._paper import constants, theorems
from ._result import Stability

__all__ = ["Stability", "stability"]


def stability(
    losses: Losses,
    *,
    eta: float,
    batch: int,
    steps: int | None = None,
    start: Any = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Stability:
    """Report how far replacing one sample can move minibatch SGD, with the mean, on your data.

    It works out paper B's constants and tries each of its theorems. Then it gives our bound,
    :func:`~nonaffine.bounds.linear_model_w1`, beside the distance measured for a bad neighbour.
    That comes from a search among twelve, so the worst neighbour may be worse.

    The bound depends on these data, so it is not a bound on generalisation. It does not cover
    standardising the data again after the replacement.

    Measuring takes well under a minute: on large data it follows fewer steps or neighbours, and
    where too many paths are needed it says so. For the bound alone, call ``linear_model_w1``.

    Args:
        losses: ``LeastSquares`` or ``Logistic``, with a ridge above zero. ``Clients`` of those are
            pooled: SGD draws from all their samples, whoever holds them.
        eta: The step size. From the step limit on, there is no bound and nothing is run.
        batch: The size of a minibatch, drawn afresh at each step without replacement.
        steps: The time; the bound holds for all times unless given.
        start: Where both runs begin; the origin unless given.
        seed: Fixes the minibatches of the measurement. The bound is not random.
        progress: A wrapper for the measurement's loops, as in ``progress=tqdm``.

    Raises:
        TypeError: For any other family of losses.
        ValueError: If there is no ridge term.

    Example:
        >>> from nonaffine import losses
        >>> data = losses.Logistic(np.ones((100, 1)), np.arange(100) % 2, ridge=0.1)
        >>> result = stability(data, eta=1, batch=10, steps=50)
        >>> round(result.bound, 3), bool(result.measured.upper[0] < result.bound)
        (0.199, True)
    """
    samples: Any = _pooled(losses) if isinstance(losses, Clients) else losses
    step_limit = bounds.linear_model_step_limit(samples, batch=batch)
    eta, batch, seed = float(positive("eta", eta)), int(batch), integer("seed", seed)
    steps = None if steps is None else integer("steps", steps, least=1)
    start = np.zeros(samples.d) if start is None else points_for(samples, "start", start)
    start = one_point(start, samples.d)
    progress = progress_bar(progress)

    run: dict[str, Any] = {"eta": eta, "batch": batch, "steps": steps, "start": start}
    bound = bounds.linear_model_w1(samples, **run) if eta < step_limit else math.inf
    found = (
        measure(samples, **run, seed=seed, progress=progress)
        if 0 < bound < math.inf
        else Measurement()
    )
    known = constants(samples)
    return Stability(
        bound=bound,
        step_limit=step_limit,
        constants=known,
        paper=theorems(known, samples.n, **run),
        neighbour=found.neighbour,
        measured=found.bracket,
        measured_steps=found.steps,
        full_batch_distance=found.full_batch_distance,
        samples=samples,
        eta=eta,
        batch=batch,
        steps=steps,
    )


def _pooled(clients: Clients) -> Any:
    if not np.array_equal(
        np.sort(np.concatenate(clients.groups)), np.arange(clients.samples.n)
    ):
        raise ValueError(
            "losses must give each sample to exactly one client, for them to be pooled: pass "
            "the LeastSquares or Logistic of the rows that SGD draws from"
        )
    return clients.samples
