"""Draw a random rule's outputs, and test that the draws do not depend on earlier calls."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.linalg import norm

from .._calling import SINGLE, BlackBox
from .._forms import Recipe
from .._inputs import Array
from .._precision import assume, measure
from ._subject import without_grid

LEVEL = 1e-6  # the chance of a false accusation, in one whole audit

_REPEATS = 32  # equal answers that show a draw can be repeated
_COMPARED = 128  # answers before the search, and as many after it, that a memory would part
_LOUD = 1000  # times an ordinary input: enough to leave a trace, and inside float16's range


class Draws:
    """A random rule. Calls that share a ``key`` get equal generators, if the rule takes one.

    Attributes:
        ordinary_input: An input with entries near 1.
        has_varied: Whether any input has had two answers.
    """

    def __init__(self, recipe: Recipe, n: int, d: int, rng: np.random.Generator) -> None:
        self._rng, self._key, self._takes_rng = rng, 0, recipe.takes_rng
        self.rule = BlackBox(
            (lambda g: recipe.fresh(self._key)(g)) if self._takes_rng else recipe.fresh()
        )
        self.ordinary_input, self.has_varied = rng.normal(size=(n, d)), False
        answers = np.array([self.rule(self.ordinary_input) for _ in range(_REPEATS)])
        self._repeats = bool((answers == answers[0]).all())
        self._first_answers = self.outputs(self.ordinary_input, self.keys(_COMPARED))
        if self._repeats:  # one draw shows the rounding of that draw only, so add float32's
            rounding = measure(self.rule, n, d, rng)
            if not self.has_varied:
                rounding = without_grid(self.rule, rounding, n, d)
            self.rounding = replace(rounding, per_input=rounding.per_input + SINGLE)
        else:
            self.rounding = assume(self.rule, answers)

    @property
    def remark(self) -> str:
        """Where the noise came from, in a sentence for the account."""
        if not self.has_varied:
            return (
                "But every draw gave the same answer, so the rule is not random. If it reseeds a "
                "generator at each call, only that one draw was judged: let it take an rng."
            )
        if not self._takes_rng:
            return "The rule drew its own noise; a parameter named rng would give more power."
        if self._repeats:
            return "The rule got an rng, seeded alike at the two points of each draw."
        return "The rule got an rng, but has other noise too."

    def keys(self, count: int) -> Array:
        return self._rng.integers(2**63, size=count, dtype=np.int64)

    def outputs(self, g: Array, keys: Array) -> Array:
        """Return one output for each key, or NaNs from the first failure on."""
        rows = np.full((len(keys), g.shape[1]), np.nan)
        for k, self._key in enumerate(keys.tolist()):
            rows[k] = self.rule.attempt(g)
            if math.isnan(rows[k, 0]):
                break
        self.has_varied = self.has_varied or bool((abs(rows - rows[0]) > 0).any())
        return rows

    def paired(self, ends: Array, count: int) -> Array:
        """Return fresh outputs at two inputs, shape ``(2, count, d)``."""
        keys = self.keys(count)
        return np.array([self.outputs(g, keys) for g in ends])

    def require_no_memory(self) -> None:
        """Refuse a rule that answers the first input differently now, just after a loud one.

        With no memory the early and the late answers have one law. So an early one is above a
        late one in half of all pairs, up to Hoeffding's bound for the Mann-Whitney statistic.
        """
        g, late = self.ordinary_input, []
        for keys in self.keys(2 * _COMPARED).reshape(-1, 2):
            self.outputs(_LOUD * g, keys[:1])
            late.append(self.outputs(g, keys[1:])[0])
        before, after = (
            np.column_stack([x, norm(x, axis=1)]) for x in (self._first_answers, np.array(late))
        )
        lead = np.mean([np.nan_to_num(np.sign(after - x)).mean(axis=0) for x in before], axis=0)
        if abs(lead).max() > math.sqrt(2 * math.log(2 * len(lead) / LEVEL) / _COMPARED):
            raise ValueError(
                "the rule's answers depend on its earlier calls, so it has a memory, which draws= "
                "cannot average out; pass steps= with a function that builds a fresh rule, and "
                "draws= too if it is also random (--steps in a shell)"
            )
