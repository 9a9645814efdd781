import math
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import partial
from itertools import combinations, combinations_with_replacement

import numpy as np
import pytest

from nonaffine import dynamics, losses, rules
from nonaffine.bounds import _beyond_threshold, trimmed_mean_threshold, trimmed_mean_w1

SMALL = [(n, f, d) for n in range(3, 9) for f in range(1, (n + 1) // 2) for d in range(2, 7)]
SETTING = {"n": 40, "batch": 5, "f": 1, "d": 2, "mu": 0.5, "L": 2, "G": 3, "eta": 0.25}


def kappa(n, f, d):
    return trimmed_mean_threshold(n, f, d, 1).kappa


def largest_move(n, f, d):
    """Move the rule's own output as far as a plain search over all kept sets can."""
    sets = [np.isin(range(n), kept) for kept in combinations(range(n), n - 2 * f)]
    others = combinations_with_replacement(sets, d - 1)
    kept = np.array([[sets[0], *rest] for rest in others]).mT
    u = np.ones((len(kept), 1, d))
    for _ in range(200):
        e = kept * u / np.maximum(np.linalg.norm(kept * u, axis=-1, keepdims=True), 1e-300)
        u = e.sum(axis=1, keepdims=True)
    g = np.where(kept, 0, np.where(np.cumsum(~kept, axis=1) <= f, -9, 9))
    move = rules.trimmed_mean(g + e, f) - rules.trimmed_mean(g, f)
    return np.linalg.norm(move, axis=-1).max()


@pytest.mark.parametrize(
    "size",
    [(3, 1, 2), (3, 1, 4), (4, 1, 3), (5, 1, 2), (5, 1, 3), (5, 1, 4), (5, 2, 3), (6, 1, 3),
     (7, 1, 2), (7, 1, 3), (7, 1, 4), (7, 2, 3), (7, 2, 4), (9, 2, 3)],
)  # fmt: skip
def test_kappa_is_the_largest_move_of_the_rule(size):
    found = trimmed_mean_threshold(*size, 2)
    assert found.exact
    assert found.kappa == pytest.approx(largest_move(*size), abs=1e-10)


def test_the_search_agrees_with_every_closed_form():
    for n, f, d in SMALL:
        assert trimmed_mean_threshold(n, f, d, 2).exact
        if d <= 4:
            searched, settled = _beyond_threshold._search(n, n - 2 * f, d, math.inf)
            excess = searched - kappa(n, f, d)  # an ascent that has not settled stays above
            assert -1e-12 < excess < (1e-12 if settled else 1e-3), (n, f, d)


@pytest.mark.parametrize("limit", ["_LARGEST_N", "_MOST_CHOICES"])
def test_a_search_that_gives_up_errs_on_the_safe_side_and_says_so(monkeypatch, limit):
    truth = trimmed_mean_threshold(7, 2, 3, 4.85)
    monkeypatch.setattr(_beyond_threshold, limit, 0)
    monkeypatch.setattr(
        _beyond_threshold, "_search", _beyond_threshold._search.__wrapped__
    )  # not cached
    rough = _beyond_threshold.trimmed_mean_threshold(7, 2, 3, 4.85)
    assert (truth.verdict, rough.verdict) == ("safe", "not guaranteed")
    assert rough.kappa > truth.kappa
    assert not rough.exact
    assert "upper bound" in str(rough)


def test_large_sizes_get_an_answer():
    assert not trimmed_mean_threshold(10**9 + 7, 3 * 10**8, 5, 2).exact
    assert trimmed_mean_threshold(100, 10, 10**9, 2).kappa == pytest.approx(math.sqrt(1.25))
    assert trimmed_mean_threshold(10**30, 1, 10**40, math.inf).verdict == "not guaranteed"


@pytest.mark.parametrize("n", [7 * 10**power for power in range(1, 20, 2)])
def test_light_trimming_does_not_round_the_threshold_upwards(n):
    with localcontext(prec=60):
        s = (1 - Decimal(1) / 3).sqrt()
        kappas = {n: (Decimal(n) / (n - 2)).sqrt(), 3: 1 + 2 * s / (1 + s) / (n - 2)}
        truths = {d: float((k + 1) / (k - 1)) for d, k in kappas.items()}
    for d, truth in truths.items():
        assert trimmed_mean_threshold(n, 1, d, truth * (1 - 1e-14)).verdict == "safe"
        assert trimmed_mean_threshold(n, 1, d, truth * (1 + 1e-14)).verdict != "safe"


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ((3, 1, 2, 5.828), "safe"),
        ((3, 1, 2, 5.829), "not guaranteed"),
        ((5, 2, 4, Fraction(3)), "safe"),
        ((5, 2, 4, math.inf), "not guaranteed"),
        ((5, 0, 4, math.inf), "safe"),
        ((5, 2, 1, math.inf), "safe"),
    ],
)
def test_the_verdict_turns_at_the_threshold(arguments, verdict):
    assert trimmed_mean_threshold(*arguments).verdict == verdict


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((0, 0, 2, 2), ValueError, "n must"),
        ((4, 2, 2, 2), ValueError, "2f < n"),
        ((5, 0.2, 2, 2), TypeError, "f must"),
        ((5, 1, 0, 2), ValueError, "d must"),
        ((5, 1, 2, 0.5), ValueError, "at least 1"),
        ((5, 1, 2, math.nan), ValueError, "condition_number"),
        ((5, 1, 2, np.ones(2)), TypeError, "condition_number"),
    ],
)
def test_bad_questions_are_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        trimmed_mean_threshold(*arguments)


def test_the_wasserstein_bound_is_attained_when_the_changed_point_is_kept():
    data = losses.Quadratics(np.full((5, 1, 1), 0.5), [[-99], [-99], [0], [99], [99]])
    run = dynamics.coupled(
        partial(rules.trimmed_mean, f=1), data, data.replace(2, linear=[3]), [0],
        gamma=0.25, steps=7,
    )  # fmt: skip
    bound = trimmed_mean_w1(**SETTING | {"n": 5, "d": 1}, steps=7)
    assert run.distance[-1] == pytest.approx(bound)


def test_the_wasserstein_bound_pays_for_kappa_unless_the_losses_separate():
    modulus = 1.25 - 0.75 * (1 + 2 * math.sqrt(2)) / 3
    assert trimmed_mean_w1(**SETTING) == pytest.approx(5 / 40 / modulus)
    apart = trimmed_mean_w1(**SETTING | {"L": 7}, separable=True)
    assert apart == pytest.approx(5 / 40 / 0.5)


def test_just_below_the_threshold_the_wasserstein_bound_is_the_sum_of_the_pushes():
    edge = {"f": 2, "d": 4, "L": math.nextafter(1.5, 0)}
    assert trimmed_mean_w1(**SETTING | edge, steps=10) == pytest.approx(10 * 0.25 * 5 * 3 / 40)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"L": 4.2}, "below the threshold 8.2426"),
        ({"f": 2, "d": 4, "L": 1.5}, "below the threshold 3"),
        ({"eta": 0.81}, r"eta <= 2/\(L \+ mu\)"),
        ({"mu": 0}, "mu must be positive"),
        ({"mu": 3}, "mu must be at most L"),
        ({"batch": 41}, "batch must be at most the number of losses, 40"),
        ({"f": 3}, "2f < batch"),
        ({"G": -1}, "G must"),
        ({"steps": -1}, "steps must"),
    ],
)
def test_the_wasserstein_bound_names_the_hypothesis_that_fails(change, words):
    with pytest.raises(ValueError, match=words):
        trimmed_mean_w1(**SETTING | change)
