"""Instruments for a reader's own rule: ``audit``, ``threshold`` and ``sensitivity``.

This file picks the audit's method. docs/auditing.md says which file does what.
"""

from __future__ import annotations

from dataclasses import asdict
from itertools import chain
from typing import Any

import numpy as np

from .._forms import AnyRule, Recipe
from .._inputs import Array, Progress, progress_bar
from .._precision import SAFETY
from ._affine import affine_form
from ._modulus import audit_class
from ._options import Options, audit_options
from ._random import audit_random
from ._result import Audit, Findings, violation
from ._sensitivity import SensitivityEstimate, sensitivity
from ._subject import ADVICE, Subject, examine
from ._threshold import ThresholdEstimate, threshold
from ._walk import Move, find_turns, lopsided_inputs, probe_inputs
from ._witnesses import largest, simplest

__all__ = [
    "Audit",
    "Move",
    "SensitivityEstimate",
    "ThresholdEstimate",
    "audit",
    "sensitivity",
    "threshold",
]

_WORTH_A_REMARK = 1e-3  # rounding that hides a departure this large, relative to the output


def audit(
    rule: AnyRule,
    n: int,
    d: int,
    *,
    seed: int = 0,
    draws: int | None = None,
    steps: int | None = None,
    mu: float | None = None,
    L: float | None = None,
    family: str | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Search for convex quadratics and two points at which ``rule`` is not monotone.

    By Theorem 1 of paper A they exist unless the rule is a sum of its inputs with fixed
    non-negative weights, plus a constant. The search moves one input at a time, at scales
    from 1e-8 to 1e8, until the output moves in another direction. The proof's construction
    turns that move into a witness, which is confirmed by calling the rule on its gradients.
    If there is none, the weights are fitted, and tested against the rule.

    Finding none proves nothing. A fault can hide outside those scales, on inputs that the
    search does not visit, or under the rule's own rounding error, which is measured first.

    Rounding to one fixed grid counts as a fault, unless its step is under about 1e-6 and not a
    decimal. Adding and subtracting a large number can round to a grid too. If that could explain
    the witness, the result is marked ``doubtful``, and the account warns of it.

    Args:
        rule: Any callable from shape ``(n, d)`` to shape ``(d,)``. It gets a new float64 array
            at each call, which it may overwrite, and may return an array, a list or a tensor.
        n: The number of inputs, at most 4096.
        d: Their dimension: at least 2, with ``n * d**2`` at most 1e7. A small one is enough.
        seed: Fixes the search.
        draws: For a random rule: judge its expected output, with up to this many draws (200 or
            more) for one estimate, and about ``(n + 35) * draws`` calls. A false accusation has
            a chance of at most 1e-6, under assumptions that the account states. A parameter
            named ``rng`` gets a NumPy generator, which cancels most of the noise. The draws
            and inputs held at once must fit in 2 GiB.
        steps: For a rule with a memory: ``rule`` then takes no argument and builds a fresh
            rule. After one random history, each step up to this one (at most 1000) is audited,
            until one fails. Step t replays the history, and so costs t audits.
        mu: With ``L``, the losses' strong convexity; 0 by default.
        L: Search only ``mu``-strongly convex and ``L``-smooth losses, and report the
            ``modulus``. It needs a rule in float32 or float64, ``n * d`` at most 1000, ``d`` at
            most 50, and no ``draws``. It takes about ``33,000 + 1,800 * n * d`` calls.
        family: With ``L``: ``"all"``, the default; ``"separable"``, sums over coordinates;
            ``"common"``, losses that differ only by linear terms; or ``"linear"``, a convex
            function of one linear prediction each, plus the ridge term ``mu/2 |theta|^2``.
        progress: A wrapper for the longest loop, such as ``tqdm``.

    Raises:
        ValueError: If the rule shows noise without ``draws``, or a memory without ``steps``. If it
            raises, or returns NaN or the wrong shape, on an ordinary input, or on any when no
            witness is found. If the audit is undecided: rounding or noise leaves neither a
            violation nor the weights large enough to confirm.

    Example:
        >>> def median(g):
        ...     return np.median(g, axis=0)
        >>> audit(median, n=3, d=2).witness.gap
        -1.0
        >>> round(audit(median, n=3, d=2, mu=1, L=4).modulus, 4)
        0.3787
        >>> result = audit(lambda g: (3 * g[0] + g[1]) / 4, n=2, d=2)
        >>> result.witness is None, result.weights
        (True, array([0.75, 0.25]))
    """
    options = audit_options(
        n, d, seed=seed, draws=draws, steps=steps, mu=mu, L=L, family=family
    )
    progress = progress_bar(progress)
    if options.steps:
        found = _audit_steps(_factory(rule), options, progress)
    elif (recipe := Recipe(rule)).has_memory:
        raise ValueError("rule takes no input; if it builds a fresh rule, pass steps=")
    else:
        found = _audit_once(recipe, options, progress)
    arguments = asdict(options)
    losses = arguments.pop("losses") or {}
    return Audit(**arguments, **losses, **found)


def _factory(rule: AnyRule) -> Recipe:
    """Read ``rule`` as a factory. ``steps`` says that it is one, whatever defaults it has."""
    try:
        return Recipe(lambda: rule())
    except Exception as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            "with steps, rule must take no argument and return a fresh rule, as "
            f"lambda: MyOptimiser() does; building one raised {error!r}"
        ) from error


def _audit_steps(factory: Recipe, options: Options, progress: Progress) -> Findings:
    """Audit one step after another, and stop at the first that fails."""
    assert options.steps
    (rng,) = np.random.default_rng(options.seed).spawn(1)
    history, moduli = rng.normal(size=(options.steps - 1, options.n, options.d)), []
    for t in progress(range(options.steps)):
        try:
            found = _audit_once(_after(factory, history[:t], options), options, iter)
        except ValueError as error:
            raise ValueError(f"at step {t + 1}, {error}") from error
        if "modulus" in found:
            moduli.append(found["modulus"])
        if "witness" in found:
            break
    return {**found, "history": history[:t], "modulus": min(moduli, default=None)}


def _after(factory: Recipe, history: Array, options: Options) -> Recipe:
    """Return the map from the next input to the output, which is a rule with no memory."""

    def step(g: Array, rng: np.random.Generator | None) -> Any:
        rule = factory.fresh(rng)
        for past in history:
            rule(past.copy())
        return rule(g)

    is_random = factory.takes_rng if options.draws else factory.needs_rng
    return Recipe(step if is_random else lambda g: step(g, None))


def _audit_once(recipe: Recipe, options: Options, progress: Progress) -> Findings:
    """Audit a rule with no memory."""
    if options.draws:
        with np.errstate(all="ignore"):
            return audit_random(recipe, options, progress)
    rule, losses = recipe.plain("pass draws= to audit it (--draws in a shell)"), options.losses
    n, d, seed = options.n, options.d, options.seed
    with examine(rule, n, d, seed, ADVICE, needs_slopes=losses is not None) as subject:
        if losses:
            found = audit_class(subject, losses, progress)
        else:
            found = _audit_plain(subject, progress)
    if found["failure"] and "witness" not in found:
        raise ValueError(found["failure"])
    scales = tuple(sorted(subject.scales))
    return {
        **found,
        "probes": subject.probes,
        "scales": scales,
        "floor": subject.rounding.floor,
    }


def _audit_plain(subject: Subject, progress: Progress) -> Findings:
    """Find a witness, or else the affine form."""
    rule, rounding, rng = subject.rule, subject.rounding, subject.rng
    n, d = subject.n, subject.d
    walk = find_turns(subject, progress)
    found: Findings = {"failure": walk.failure}
    builders = (simplest, largest) if walk.turns else ()
    if witnesses := [w for builder in builders if (w := builder(subject, walk.turns))]:
        first = witnesses[0]
        outputs = np.array(
            [rule(first.losses.gradients(x)) for x in (first.theta, first.omega)]
        )
        worst = max(witnesses, key=lambda w: w.size)
        return {**found, **violation(first, outputs, rounding), "worst": worst}
    if walk.failure:
        return found

    tests = (g for _, g in chain(probe_inputs(n, d, rng), lopsided_inputs(n, d, rng)))
    weights, offset = affine_form(lambda g: rule(g)[None], rounding, n, d, tests)
    hidden = SAFETY * (rounding.relative + rounding.per_input / (weights.sum() or 1))
    if hidden >= _WORTH_A_REMARK:
        remark = f"The rule's precision hides any departure from it below about {hidden:.1%}."
        found["remarks"] = (remark,)
    return {**found, "weights": weights, "offset": offset}
