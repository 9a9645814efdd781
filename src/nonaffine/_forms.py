"""The three forms that a rule may take, and the one test of what each form promises.

- A *plain rule* is a callable from ``(n, d)`` to ``(d,)``, with no memory and no noise.
- A *random rule* has a second parameter named ``rng``, which is the source of all its noise.
- A *factory* takes no argument and returns a rule of either kind, with a memory of its own.
"""

from __future__ import annotations

import gc
import inspect
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ._calling import Caller, is_ours
from ._inputs import Array, Rule

AnyRule = Callable[..., Any]

_PROBE_SCALES = 1, -2, 4, -8  # growing and alternating, to show a running maximum or a sign
_MOST_PROBES = 1000  # two products of a factory are compared for this many steps, at most
_GENERATORS = {"Generator", "RandomState", "Random"}  # NumPy's, PyTorch's and Python's
# The search for one reaches an object inside a closure, but no long history.
_DEPTH, _BREADTH = 5, 100
_DECLARE = (
    "give it a memory through a factory that builds it anew, as in lambda: MyOptimiser(), and "
    "noise through a second parameter named rng, with a seed"
)


class Recipe:
    """A rule in any of the three forms, from which fresh plain callables are made.

    Attributes:
        has_memory: Whether it came as a factory.
        is_batched: Whether one rule takes many paths at once.
        takes_rng: Whether the rule, or the factory's product, has a parameter named ``rng``.
        needs_rng: Whether that parameter has no default.
    """

    def __init__(self, rule: AnyRule) -> None:
        if not callable(rule):
            raise TypeError(f"rule must be a callable from (n, d) to (d,), got {rule!r}")
        self._rule, self.has_memory = rule, not is_ours(rule) and _is_factory(rule)
        self._sample = self._build()
        self.is_batched, rng = Caller(self._sample).batched, _rng_parameter(self._sample)
        self.takes_rng = rng is not None
        self.needs_rng = rng is not None and rng.default is rng.empty

    def _build(self) -> AnyRule:
        if not self.has_memory:
            return self._rule
        if not callable(rule := self._rule()):
            raise TypeError(f"a factory must return a rule, a callable on (n, d); got {rule!r}")
        return rule

    def fresh(self, seed: Any = None) -> Rule:
        """Return a callable of the inputs alone, with a new memory and its own generator.

        ``seed`` is anything that ``np.random.default_rng`` takes, such as a generator. Without
        one, a parameter ``rng`` keeps its default.
        """
        if self.takes_rng and seed is not None:
            return partial(self._build(), rng=np.random.default_rng(seed))
        if self.needs_rng:
            raise ValueError(
                "the rule takes an rng, so it is random: pass a seed, as in seed=0"
            )
        return self._build()

    def for_paths(self, count: int, seed: int | None) -> list[Caller]:
        """Return a rule for each of ``count`` paths, or a single one that can serve them all.

        With one ``seed``, two calls give equal generators, which differ from path to path.
        """
        is_random = self.takes_rng and seed is not None
        if self.is_batched or not (self.has_memory or is_random):
            count = 1
        if not is_random:
            return [Caller(self.fresh()) for _ in range(count or 1)]
        return [Caller(self.fresh(s)) for s in np.random.SeedSequence(seed).spawn(count or 1)]

    def holds_generator(self) -> bool:
        """Tell whether a factory's rule keeps a generator, in an attribute or a closure."""
        found = [self._sample] if self.has_memory else []
        for _ in range(_DEPTH):
            found = [part for whole in found for part in _parts(whole)]
            if any(type(x).__name__ in _GENERATORS for x in found):
                return True
        return False

    def plain(self, advice: str) -> Rule:
        """Return the rule to a caller that can serve neither a memory nor noise."""
        if self.has_memory:
            raise ValueError(f"rule must have no memory here, got a factory; {advice}")
        if self.needs_rng:
            raise ValueError(f"rule must have no noise here, but it takes an rng; {advice}")
        return self._rule

    def require_promise(
        self, g: Array, advice: str = _DECLARE, *, seed: Any = None, steps: int = 0
    ) -> Callable[[], None]:
        """Refuse a memory or noise that the form does not declare, by asking twice.

        Two fresh rules with one ``seed`` must agree on inputs like ``g``, for ``steps`` calls if
        they have a memory. Return the second asking, so that it can be repeated later.
        """
        answers: list[tuple[Array, Array | None]] = []
        if not is_ours(self._rule) and g.size:
            call, inputs = Caller(self.fresh(seed)), _varied(g)
            count = max(min(steps, _MOST_PROBES) if self.has_memory else 0, len(inputs))
            answers.append((inputs[0], call(inputs[0])))
            for x in islice(cycle(inputs), 1, count):
                answers.append((x, _attempt(call, x)))

        def ask_again() -> None:
            twin = Caller(self.fresh(seed))
            for x, answer in answers:
                if answer is None:  # the failed call may have moved its memory or generator
                    _attempt(twin, x)
                else:
                    twin.require_repeat(x, answer, advice)

        ask_again()
        return ask_again


@np.errstate(all="ignore")
def _attempt(call: Caller, x: Array) -> Array | None:
    """Return the answer or None: a rule need only accept the gradients that it really meets."""
    try:
        return call(x)
    except Exception:
        return None


def _varied(g: Array) -> list[Array]:
    """Return the first input in a batch, and others near it: zeros alone would hide momentum."""
    first, rng = g[(0,) * (g.ndim - 2)], np.random.default_rng(0)
    return [first, *(s * (first + rng.integers(1, 10, first.shape)) for s in _PROBE_SCALES)]


def _parts(whole: Any) -> list[Any]:
    """Return what an object holds, without looking into modules, classes or globals."""
    if isinstance(whole, FunctionType):
        held = whole.__closure__, whole.__defaults__, (whole.__kwdefaults__ or {}).values()
        return [part for parts in held for part in parts or ()]
    return [] if isinstance(whole, ModuleType | type) else gc.get_referents(whole)[:_BREADTH]


def _is_factory(function: AnyRule) -> bool:
    """Tell whether ``function`` is called with no argument and accepts no positional one."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
        signature.bind()
    except (TypeError, ValueError):  # it needs an argument, or is a built-in with no signature
        return False
    return all(p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) for p in signature.parameters.values())


def _rng_parameter(rule: AnyRule) -> inspect.Parameter | None:
    try:
        parameters = {} if is_ours(rule) else inspect.signature(rule).parameters
    except (TypeError, ValueError):  # a built-in with no signature
        return None
    if next(iter(parameters), None) == "rng":
        raise TypeError(
            "rng must be the rule's second parameter, as in rule(g, rng); a factory takes no "
            "argument, and may return such a rule"
        )
    return parameters.get("rng")
