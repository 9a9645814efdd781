"""The one place that calls a user's rule or operator, and reads what it returns.

Such a function may reduce the wrong axis of a batch, overwrite its input, reuse its output
buffer or answer with a tensor. So it gets a copy, one at a time unless it declares
``batched = True``, and its answer is copied, widened and checked.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from . import rules
from ._inputs import Array, Rule, is_finite, numbers, widened

DOUBLE, SINGLE = 2.0**-52, 2.0**-23  # the spacings of float64 and float32 at 1
_NARROW = {"float8": 2.0**-2, "bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": SINGLE}
_REORDERING = 4  # summing n terms in another order moves the sum by under this * sqrt(n) * eps
_REPLAY_ENTRIES = 2**21  # of all the inputs kept for a replay: 16 MB
_SHAPES = {"rule": "(n, d) to (d,)", "operator": "(d,) to (d,)", "map": "(d,) to (k,)"}
_OUR_RULES = {id(getattr(rules, name)) for name in rules.__all__}


def to_array(name: str, value: Any) -> Array:
    """Copy a function's output into an array of float64, integers or Fractions."""
    return widened(numbers(name, _without_tensors(value))).copy()


def _without_tensors(value: Any) -> Any:
    """Turn tensors, on any device and with or without gradients, into lists."""
    if isinstance(value, list | tuple):
        return [_without_tensors(entry) for entry in value]
    if isinstance(value, np.ndarray) or not hasattr(value, "tolist"):
        return value
    return value.tolist()


def epsilon(value: Any) -> float:
    """Return the spacing of the narrowest float type in an output, or float64's."""
    if isinstance(value, np.ndarray) and value.dtype == float:
        return DOUBLE
    if isinstance(value, list | tuple):
        return max(map(epsilon, value), default=DOUBLE)
    dtype = str(getattr(value, "dtype", ""))
    return next((eps for name, eps in _NARROW.items() if name in dtype), DOUBLE)


def type_name(eps: float) -> str:
    """Name the float type with this spacing."""
    return next((name for name, spacing in _NARROW.items() if spacing == eps), "float64")


def unbound(function: Any) -> Any:
    """Return the function behind any number of ``partial``s."""
    while type(function) is partial:
        function = function.func
    return function


def is_ours(function: Any) -> bool:
    """Tell whether ``function`` is one of our rules, perhaps with its parameters bound."""
    return id(unbound(function)) in _OUR_RULES


def _is_batched(function: Any) -> bool:
    while type(function) is partial and not hasattr(function, "batched"):
        function = function.func
    if getattr(getattr(function, "__wrapped__", None), "batched", False):
        return False  # functools.wraps copied the flag, which says nothing of the wrapper
    return getattr(function, "batched", is_ours(function)) is True


class Optimiser(ABC):
    """A memory behind a plain ``rule``, so that a run can apply the rule a piece at a time."""

    rule: Rule
    batched = True

    def __call__(self, g: Any) -> Array:
        return self._advance(self._aggregate(g))

    @abstractmethod
    def _aggregate(self, g: Any) -> Array:
        """Apply the rule."""

    @abstractmethod
    def _advance(self, gradient: Array) -> Array:
        """Update the memory with the rule's output, and return the answer."""


def stages(function: Any) -> tuple[Rule, Callable[[Array], Array]] | None:
    """Split an optimiser into one of our rules and what follows it, if it is no more than that."""
    if type(function).__call__ is Optimiser.__call__ and is_ours(function.rule):
        return function.rule, function._advance
    return None


class Caller:
    """A rule, from ``(..., n, d)`` to ``(..., d)``, whose own exceptions pass through.

    With ``kind="operator"`` it goes from ``(..., d)`` to ``(..., d)``, and with ``kind="map"``
    from ``(..., d)`` to ``(..., k)`` for any ``k``.

    Attributes:
        eps: The spacing of the narrowest float type that the function has answered in.
        batched: Whether it takes a whole batch in one call.
        is_ours: Whether it is one of our rules, which need no copy and no check.
    """

    def __init__(self, function: Rule, *, kind: str = "rule") -> None:
        if not callable(function):
            raise TypeError(f"{kind} must be a callable from {_SHAPES[kind]}, got {function!r}")
        self._kind, self._axes = kind, 2 if kind == "rule" else 1
        self.function, self.eps = function, DOUBLE
        self.is_ours = kind == "rule" and is_ours(function)
        self.batched = _is_batched(function)

    def __call__(self, x: Array) -> Array:
        """Return the finite answers: float64, or integers or Fractions if those came."""
        return self._answers(x, np.ndarray.copy)

    def consume(self, x: Array) -> Array:
        """Do the same for inputs that nothing else will read, and so need no copy."""
        return self._answers(x, np.ascontiguousarray)

    def _answers(self, x: Array, hand_over: Callable[[Array], Array]) -> Array:
        if self.is_ours and self.batched:
            return self._invoke(x)
        if self.batched or x.ndim == self._axes:
            answers = self._answer(hand_over(x))
        else:
            batch, inputs = x.shape[: -self._axes], x.reshape(-1, *x.shape[-self._axes :])
            each = [self._answer_one(hand_over(one), len(batch)) for one in inputs]
            length = len(each[0]) if each else x.shape[-1]
            answers = numbers("the answers", np.array(each)).reshape(*batch, length)
        if not is_finite(answers):
            at = tuple(np.argwhere(~np.isfinite(answers))[0][:-1])
            found = "NaN" if np.isnan(answers[at]).any() else "an infinity"
            raise ValueError(
                f"the {self._kind}'s output must be finite, but it returned {found} for "
                f"{describe(x[at])}; guard its divisions, roots and exponentials"
            )
        return answers

    def _answer_one(self, x: Array, batch_axes: int) -> Array:
        try:
            return self._answer(x)
        except Exception:
            if self._kind != "rule":  # it may index the batch axes, and a batch of one is safe
                with suppress(Exception):
                    return self._answer(x[(None,) * batch_axes]).ravel()
            raise

    def _invoke(self, x: Array) -> Any:
        return self.function(x)

    def _answer(self, x: Array) -> Array:
        """Call the function, and return a copy of its answer in the right shape."""
        value, shape = self._invoke(x), (*x.shape[: -self._axes], x.shape[-1])
        if type(value) is np.ndarray and value.dtype == float and value.shape == shape:
            return value.copy()  # the usual case, made quick
        if callable(value):
            raise TypeError(
                f"the {self._kind} returned a callable, {value!r}, where numbers are needed; a "
                "factory takes no argument, as in lambda: MyOptimiser(), and audit needs steps= "
                "with it"
            )
        if (
            isinstance(value, tuple)
            and len(shape) == 1
            and value
            and np.ndim(_without_tensors(value[0]))
        ):
            raise ValueError(
                f"the {self._kind} must return one vector, got a tuple of {len(value)}; drop the "
                "extras, as in lambda g: rule(g)[0]"
            )
        self.eps = max(self.eps, epsilon(value))
        answer = to_array(f"the {self._kind}'s output", value)
        if self._kind == "map" and answer.ndim:
            shape = (*shape[:-1], answer.shape[-1])
        if answer.shape != shape:
            raise ValueError(
                f"the {self._kind} must return shape {shape}, got {answer.shape} "
                f"for {describe(x)}; it should take {_SHAPES[self._kind]}"
            )
        return answer

    def spacing(self, answers: Array) -> float:
        """Return :attr:`eps`, or float32's spacing if that is larger and the answers fit it."""
        with np.errstate(over="ignore"):
            fit = np.array_equal(answers, answers.astype(np.float32), equal_nan=True)
        return max(self.eps, SINGLE) if fit else self.eps

    def require_repeat(self, g: Array, answer: Array, advice: str) -> None:
        """Ask again, and raise if the answer moves more than another order of summation could."""
        if np.array_equal(answer, again := self(g)):
            return
        both = np.array([answer, again], dtype=float)
        change = abs(both[1] - both[0]).max(axis=-1)
        size = abs(g.astype(float)).max(axis=(-2, -1)) + abs(both[0]).max(axis=-1)
        if np.any(change > _REORDERING * math.sqrt(g.shape[-2]) * self.spacing(both) * size):
            raise ValueError(
                f"the rule gave two answers, {change.max():.2g} apart, to one input, so it is "
                f"random or stateful; {advice}"
            )


class BlackBox(Caller):
    """A rule under examination: it answers in float64, and fails only with a ValueError.

    Attributes:
        failure: Why the latest :meth:`attempt` that gave no answer gave none.
    """

    def __init__(self, rule: Rule) -> None:
        super().__init__(rule)
        self.failure, self._calls, self._room = "", 0, _REPLAY_ENTRIES
        self._kept: list[tuple[Array, Array]] = []

    def __call__(self, g: Array) -> Array:
        """Return the finite answers, or raise a ValueError that says what to change."""
        try:
            answer = super().__call__(g).astype(float, copy=False)
        except (TypeError, OverflowError) as error:  # from reading the answer
            raise ValueError(f"{error}; return one vector of shape {g.shape[-1:]}") from None
        self._calls += 1
        # Counts with at most two bits set are a sample of the calls that thins as it goes.
        if self._calls.bit_count() <= 2 and g.size and math.prod(g.shape[-2:]) <= self._room:
            last = (-1,) * (g.ndim - 2)  # one input of a batch is enough
            self._room -= g[last].size
            self._kept.append((g[last].copy(), answer[last].copy()))
        return answer

    def _invoke(self, x: Array) -> Any:
        try:
            return super()._invoke(x)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # SystemExit and asyncio's CancelledError too
            raise ValueError(
                f"the rule raised {error!r} on {describe(x)}; it must accept any float64 array "
                "of that shape, so bind its parameters, convert the array, or change n and d"
            ) from error

    def attempt(self, g: Array) -> Array:
        """Return the answers, with NaNs for each input on which a call would raise."""
        try:
            return self(g)
        except ValueError as error:
            self.failure = str(error)
        if g.ndim == 2:
            return np.full(g.shape[-1], np.nan)
        return np.array([self.attempt(one) for one in g])

    def replay(self, advice: str) -> None:
        """Repeat a sample of the calls so far, to catch a rule that has changed since."""
        for g, answer in self._kept[::-1]:
            self.require_repeat(g, answer, advice)


def describe(x: Array) -> str:
    """Describe an input by what most often makes a rule fail on it."""
    text = f"an input of shape {x.shape} with entries up to {float(abs(x).max(initial=0)):.2g}"
    if x.ndim != 2:
        return text
    if not x.any(axis=1).all():
        return f"{text} and a zero row"
    if len(np.unique(x.astype(float), axis=0)) < len(x):
        return f"{text} and equal rows"
    return text
