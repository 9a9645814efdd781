"""Theorem 1 as a tool: search a black box for convex losses on which it is not monotone.

This file checks the options and picks the method. ``_search``, ``_witnesses`` and ``_affine`` are
the plain audit, in that order; ``_random`` serves ``draws``, and ``_classes`` serves ``L``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from .._calling import BlackBox, build, is_factory
from .._inputs import (
    Array,
    Progress,
    integer,
    non_negative,
    positive,
    progress_bar,
    require_memory,
)
from .._precision import SAFETY, Rounding, measure
from ._affine import affine_form
from ._classes import audit_class
from ._random import audit_random, rng_parameter
from ._result import FAMILIES, Audit, with_witness
from ._search import ADVICE, lopsided_inputs, probe_inputs, search
from ._witnesses import largest, simplest

__all__ = ["Audit", "audit"]

_MAX_ENTRIES, _MAX_INPUTS, _MAX_STEPS = 10**7, 4096, 1000
_MAX_CLASS_ENTRIES, _MAX_CLASS_D = 1000, 50  # n d, and d
_MIN_L, _MAX_L = 1e-100, 1e100  # beyond these, squared distances leave float64's range
_MIN_DRAWS = 200  # fewer can miss the rare jumps that make a quantiser unbiased
_HELD_MOVES, _HELD_OUTPUTS = 1300, 16  # inputs in a race, and arrays of draws in a trial
_WORTH_A_REMARK = 1e-3  # rounding that hides a departure this large, relative to the output


def audit(
    rule: Callable[..., Any],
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

    Adding and subtracting a large number rounds to a grid. So a grid counts as a fault only if
    its step is one decimal digit, such as 0.01, or if it is coarse: an error above about 1e-3
    in float64, or 1 in a shorter type. If a huge offset could have made that grid too, the
    result is marked ``doubtful``, and the account warns of it.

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
            most 50, and no ``draws``. It takes about 8,000 calls, or ``230 * n * d`` if more.
        family: With ``L``: ``"all"``, the default; ``"separable"``, sums over coordinates;
            ``"common"``, losses that differ only by linear terms; or ``"linear"``, a convex
            function of one linear prediction each, plus the ridge term ``mu/2 |theta|^2``.
        progress: A wrapper for the longest loop, such as ``tqdm``.

    Raises:
        ValueError: If the rule answers one input in two ways, without ``draws``. If it raises,
            or returns NaN or the wrong shape, on an ordinary input, or on any when no witness
            is found. If the audit is undecided: no weights fit, yet rounding or noise leaves
            no violation large enough to confirm.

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
    blank = _with_class(_checked(n, d, seed, draws, steps), mu, L, family)
    if not callable(rule):
        raise TypeError(f"rule must be a callable from (n, d) to (d,), got {rule!r}")
    progress = progress_bar(progress)
    with np.errstate(all="ignore"):
        if blank.steps:
            return _audit_steps(rule, blank, progress)
        if is_factory(rule):
            raise ValueError("rule takes no input; if it builds a fresh rule, pass steps=")
        return _audit_once(rule, blank, progress)


def _checked(n: Any, d: Any, seed: Any, draws: Any, steps: Any) -> Audit:
    """Return a result that holds the options, and no findings yet."""
    n, d, seed = integer("n", n, least=1), integer("d", d, least=1), integer("seed", seed)
    if d == 1:
        raise ValueError(
            "d must be at least 2, got 1: Theorem 1 fails on a line, where any rule that is "
            "non-decreasing in each input, such as the median, stays monotone; use d=2"
        )
    if n * d * d > _MAX_ENTRIES:
        raise ValueError(
            f"n * d**2 must be at most {_MAX_ENTRIES:,}, got n={n} and d={d}: a witness holds n "
            "dense d-by-d Hessians; a small d such as 3 is enough, as a violation needs only "
            "two coordinates"
        )
    if n > _MAX_INPUTS:
        raise ValueError(
            f"n must be at most {_MAX_INPUTS}, got {n}: every input is moved at every scale, so "
            "audit the rule on fewer"
        )
    if draws is not None:
        draws = integer("draws", draws, least=_MIN_DRAWS)
        entries = _HELD_MOVES * n * d + _HELD_OUTPUTS * draws * (n + d)
        require_memory(entries, f"draws={draws} with n={n} and d={d}", "lower one of them")
    if steps is not None:
        steps = integer("steps", steps, least=1)
        if steps > _MAX_STEPS:
            raise ValueError(
                f"steps must be at most {_MAX_STEPS}, got {steps}: every call replays the history"
            )
    return Audit(n=n, d=d, seed=seed, draws=draws, steps=steps)


def _with_class(blank: Audit, mu: Any, L: Any, family: Any) -> Audit:
    """Add the class of losses to the options, if there is one."""
    if L is None:
        if mu is not None or family is not None:
            raise ValueError("mu and family describe a class of losses, which needs L as well")
        return blank
    L, mu = positive("L", L), non_negative("mu", 0 if mu is None else mu)
    family = "all" if family is None else family
    if not _MIN_L <= L <= _MAX_L:
        raise ValueError(f"L must lie between {_MIN_L:g} and {_MAX_L:g}, got {L}")
    if mu > L:
        raise ValueError(f"mu must be at most L, got mu={mu} and L={L}")
    if not isinstance(family, str) or family not in FAMILIES:
        raise ValueError(f"family must be one of {', '.join(FAMILIES)}; got {family!r}")
    if blank.draws:
        raise ValueError(
            "L cannot be combined with draws: noise drowns the differences that a modulus needs; "
            "pass the rule's expected output as the rule, or leave out L"
        )
    if blank.n * blank.d > _MAX_CLASS_ENTRIES or blank.d > _MAX_CLASS_D:
        raise ValueError(
            f"with L, n * d must be at most {_MAX_CLASS_ENTRIES} and d at most {_MAX_CLASS_D}, "
            f"got n={blank.n} and d={blank.d}: each trial differentiates the rule in every entry"
        )
    return replace(blank, mu=float(mu), L=float(L), family=family)


def _audit_steps(factory: Callable[..., Any], blank: Audit, progress: Progress) -> Audit:
    """Audit one step after another, and stop at the first that fails."""
    assert blank.steps
    try:
        fresh = build(factory)
    except Exception as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            "with steps, rule must take no argument and return a fresh rule, as "
            f"lambda: Momentum(0.9) does; building one raised {error!r}"
        ) from error
    (rng,) = np.random.default_rng(blank.seed).spawn(1)
    history = rng.normal(size=(blank.steps - 1, blank.n, blank.d))
    parameter, moduli = rng_parameter(fresh), []
    pass_rng = bool(parameter and (blank.draws or parameter.default is parameter.empty))
    for t in progress(range(blank.steps)):
        try:
            result = _audit_once(_after(factory, history[:t], pass_rng), blank, iter)
        except ValueError as error:
            raise ValueError(f"at step {t + 1}, {error}") from error
        if result.modulus is not None:
            moduli.append(result.modulus)
        if result.witness:
            break
    return replace(result, history=history[:t], modulus=min(moduli, default=None))


def _after(factory: Callable[..., Any], history: Array, pass_rng: bool) -> Callable[..., Any]:
    """Return the map from the next input to the output, which is a rule with no memory."""

    def step(g: Array, **keywords: np.random.Generator) -> Any:
        rule = factory()
        for past in history:
            rule(past.copy(), **keywords)
        return rule(g, **keywords)

    return (lambda g, rng: step(g, rng=rng)) if pass_rng else step


def _audit_once(rule: Callable[..., Any], blank: Audit, progress: Progress) -> Audit:
    """Audit a rule with no memory."""
    if blank.draws:
        return audit_random(rule, blank, progress)
    if (parameter := rng_parameter(rule)) and parameter.default is parameter.empty:
        raise ValueError("the rule needs an rng, so it is random; pass draws= to audit it")
    box, rng = BlackBox(rule), np.random.default_rng(blank.seed)
    for g in rng.normal(size=(3, blank.n, blank.d)):
        box.require_repeat(g, box(g), ADVICE)
    rounding = measure(box, blank.n, blank.d, rng)
    method = audit_class if blank.L else _audit_plain
    try:
        result = method(box, rounding, replace(blank, floor=rounding.floor), rng, progress)
    except ValueError:
        box.replay(ADVICE)  # a rule that has changed meanwhile would explain any other fault
        raise
    box.replay(ADVICE)
    if result.failure and not result.witness:
        raise ValueError(result.failure)
    return result


def _audit_plain(
    rule: BlackBox,
    rounding: Rounding,
    blank: Audit,
    rng: np.random.Generator,
    progress: Progress,
) -> Audit:
    """Fill in a witness, or else the affine form."""
    n, d = blank.n, blank.d
    found = search(rule, rounding, n, d, rng, progress)
    scales = tuple(sorted(found.scales))
    result = replace(blank, probes=found.probes, scales=scales, failure=found.failure)
    builders = (simplest, largest) if found.moves else ()
    if witnesses := [w for builder in builders if (w := builder(rule, rounding, found.moves))]:
        first = witnesses[0]
        outputs = np.array(
            [rule(first.losses.gradients(x)) for x in (first.theta, first.omega)]
        )
        result = with_witness(result, first, outputs, rounding)
        return replace(result, worst=max(witnesses, key=lambda w: w.size))
    if found.failure:
        return result

    tests = (g for _, g in chain(probe_inputs(n, d, rng), lopsided_inputs(n, d, rng)))
    weights, offset = affine_form(lambda g: rule(g)[None], rounding, n, d, tests)
    result = replace(result, weights=weights, offset=offset)
    hidden = SAFETY * (rounding.relative + rounding.per_input / (weights.sum() or 1))
    if hidden < _WORTH_A_REMARK:
        return result
    remark = f"The rule's precision hides any departure from it below about {hidden:.1%}."
    return replace(result, remarks=(remark,))
