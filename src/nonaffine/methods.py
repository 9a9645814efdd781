"""Optimisers with a memory, and extragradient.

An instance of each class is a rule that remembers its earlier inputs. It keeps a memory for each
problem along the leading axes, after aggregating with ``rule``, which must be plain. The class,
or a ``partial`` of it, is a factory, as ``dynamics.coupled`` and ``audit(steps=...)`` need. A
subclass inherits ``batched = True``, so it must take ``(..., n, d)`` too, or set that to False.

Example:
    >>> from functools import partial
    >>> from nonaffine import dynamics, losses
    >>> bowl = losses.LeastSquares([[1]], [0])
    >>> dynamics.descend(partial(HeavyBall, beta=0.5), bowl, [8], gamma=0.5, steps=3).ravel()
    array([ 8.,  4.,  0., -2.])
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any

import numpy as np

from . import rules
from ._calling import Caller, Optimiser
from ._descent import iterates
from ._forms import Recipe
from ._inputs import (
    Array,
    Number,
    Rule,
    common,
    finite,
    integer,
    is_finite,
    non_negative,
    numbers,
    points,
    require_memory,
    step_sizes,
)

__all__ = ["Adam", "ErrorFeedback", "HeavyBall", "extragradient"]

_WRAP = "call it first in a rule of your own, and hand its output to the method as one input"


class _Memory(Optimiser):
    """What the optimisers share: a plain ``rule`` that comes before the memory."""

    _is_tested = False

    def _aggregate(self, g: Any) -> Array:
        if (x := numbers("g", g)).ndim < 2:
            raise ValueError(f"g must have shape (..., n, d), got {x.shape}")
        call = Caller(self.rule)
        if not self._is_tested:
            recipe = Recipe(self.rule)
            recipe.plain(_WRAP)
            if x.ndim > 2 and not call.batched:  # the problems would share whatever it hides
                recipe.require_promise(x, _WRAP)
            self._is_tested = True
        return call(x)


def _decay(name: str, value: Number) -> Number:
    if (value := non_negative(name, value)) >= 1:
        raise ValueError(f"{name} must be below 1, got {value}")
    return value


@dataclass(kw_only=True, eq=False)
class HeavyBall(_Memory):
    r"""Polyak's momentum: answer with :math:`m \leftarrow \beta m + g`. Exact for Fractions.

    Attributes:
        beta: :math:`\beta`, from 0 to below 1.
        momentum: :math:`m`. To start as if from :math:`\theta_{-1}`, pass
            :math:`(\theta_{-1} - \theta_0) / \gamma`.
        rule: What turns the inputs into :math:`g`.
    """

    beta: Number = 0.9
    momentum: Any = 0
    rule: Rule = rules.mean

    def __post_init__(self) -> None:
        self.beta, self.momentum = _decay("beta", self.beta), finite("momentum", self.momentum)

    def _advance(self, gradient: Array) -> Array:
        beta, momentum, gradient = common(self.beta, self.momentum, gradient)
        self.momentum = beta * momentum + gradient
        return self.momentum.copy()


@dataclass(kw_only=True, eq=False)
class Adam(_Memory):
    r"""Adam or AMSGrad: answer with :math:`m / (\sqrt v + \varepsilon)`, in floats; 0/0 is 0.

    Attributes:
        beta1: The decay of :math:`m`, the running mean of :math:`g`.
        beta2: The decay of :math:`v`, the running mean of :math:`g^2`.
        eps: :math:`\varepsilon`.
        amsgrad: Whether to divide by the largest :math:`v` so far.
        bias_correction: Whether each mean is then divided by :math:`1 - \beta^t`.
        rule: What turns the inputs into :math:`g`.
        steps: :math:`t`, the number of calls so far.
        momentum: :math:`m`.
        scale: :math:`\sqrt v`, which does not overflow where :math:`v` would.
        largest_scale: The largest ``scale`` so far.
    """

    beta1: Number = 0.9
    beta2: Number = 0.999
    eps: Number = 1e-8
    amsgrad: bool = False
    bias_correction: bool = True
    rule: Rule = rules.mean
    steps: int = field(default=0, init=False)
    momentum: Any = field(default=0, init=False)
    scale: Any = field(default=0, init=False)
    largest_scale: Any = field(default=0, init=False)

    def __post_init__(self) -> None:
        self.beta1, self.beta2 = _decay("beta1", self.beta1), _decay("beta2", self.beta2)
        self.eps = non_negative("eps", self.eps)

    def _advance(self, gradient: Array) -> Array:
        gradient = gradient.astype(float)
        beta1, beta2 = float(self.beta1), float(self.beta2)
        self.steps += 1
        self.momentum = beta1 * self.momentum + (1 - beta1) * gradient
        self.scale = np.hypot(beta2**0.5 * self.scale, (1 - beta2) ** 0.5 * gradient)
        self.largest_scale = np.maximum(self.largest_scale, self.scale)
        momentum, scale = self.momentum, self.largest_scale if self.amsgrad else self.scale
        if self.bias_correction:
            momentum = momentum / (1 - beta1**self.steps)
            scale = scale / (1 - beta2**self.steps) ** 0.5
        scale = scale + float(self.eps)
        return np.divide(momentum, scale, out=np.zeros_like(scale), where=scale > 0)


@dataclass(kw_only=True, eq=False)
class ErrorFeedback(_Memory):
    """Compress the gradient plus what earlier steps discarded. Exact for Fractions.

    The error is kept in the gradient's units, which is the usual method at a constant step size.

    Attributes:
        compress: A map from ``(d,)`` to ``(d,)``. Unless given, the signs times the mean magnitude.
        rule: What turns the inputs into the gradient.
        error: What has been discarded so far.
    """

    compress: Callable[[Array], Any] | None = None
    rule: Rule = rules.mean
    error: Any = field(default=0, init=False)

    def _advance(self, gradient: Array) -> Array:
        wanted = np.add(*common(self.error, gradient))
        if self.compress is None:
            sent = np.sign(wanted) * abs(wanted).sum(axis=-1, keepdims=True) / wanted.shape[-1]
        else:
            sent = Caller(self.compress, kind="operator")(wanted)
        self.error = np.subtract(*common(wanted, sent))
        return sent


def extragradient(
    F: Callable[[Array], Any], start: Any, *, gamma: Number, steps: int, alpha: Any = None
) -> Array:
    r"""Run :math:`\theta \leftarrow \theta - \gamma F(\theta - \alpha F(\theta))`.

    It asks the operator at a second point, so it is not a rule. It is exact for Fractions.

    Args:
        F: An operator, as from :func:`nonaffine.geometry.operator`.
        start: One start, shape ``(d,)``, or many, shape ``(..., d)``.
        gamma: The step size.
        steps: How many steps to take. The iterates may hold 2²⁸ numbers in all.
        alpha: The look-ahead, or an array that broadcasts against ``start``; ``gamma`` unless
            given. At 0 this is plain descent.

    Returns:
        The iterates, shape ``(steps + 1, ..., d)``.

    Example:
        >>> extragradient(lambda x: x, [16], gamma=0.5, steps=2).ravel()
        array([16., 12.,  9.])
    """
    call, gamma = Caller(F, kind="operator"), non_negative("gamma", gamma)
    look_ahead = step_sizes("alpha", gamma if alpha is None else alpha)
    theta, look_ahead, size = common(points("start", start), look_ahead, gamma)
    theta = np.broadcast_arrays(theta, look_ahead)[0]
    require_memory((integer("steps", steps) + 1) * theta.size, f"steps={steps}", "take fewer")

    def ahead(point: Array) -> Array:
        point, rate, move = common(point, look_ahead, call(point))
        return call(there) if is_finite(there := point - rate * move) else there

    run = np.zeros((steps + 1, *theta.shape), theta.dtype)
    for t, now in enumerate(chain([theta], iterates(ahead, theta, repeat(size, steps)))):
        run = run.astype(now.dtype, copy=False)  # an exact run turns to floats with F
        run[t] = now
    return run
