"""The sampled bracket: its ends, its refusal, and the runs that need no sampling."""

import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from nonaffine import distances, dynamics, losses, plots, rules


def location(n, paths, *, rule=rules.mean, shift=1, **options):
    data = losses.LeastSquares(np.ones((n, 1)), np.linspace(0, 2, n))
    options = {"gamma": 0.5, "steps": 8, "batch": 1, "seed": 0, "keep": [0, 1, 8], **options}
    start = np.zeros((paths, 1))
    return dynamics.coupled(rule, data, data.replace(0, target=shift), start, **options)


def pair(first, second):
    return dynamics.Coupled(np.array([1]), first[None], second[None])


@pytest.mark.parametrize("shift", [3, -3])
def test_the_limits_enclose_the_closed_form(shift):
    found = distances.bracket(location(8, 8000, shift=shift))
    truth = 3 * (1 - 0.5**found.times) / 8
    assert np.all((found.lower <= truth) & (truth <= found.upper))
    assert np.all(found.upper - found.lower <= 0.25 * truth)
    assert found.confidence == 0.999


def test_less_confidence_narrows_the_limits_and_keeps_the_estimates():
    run = location(8, 3000, keep=[8])
    wide, narrow = distances.bracket(run), distances.bracket(run, confidence=0.8)
    assert wide.lower < narrow.lower < narrow.upper < wide.upper
    assert wide.upper_estimate == narrow.upper_estimate == pytest.approx(run.distance.mean())


def test_a_change_of_spread_is_found_in_any_direction():
    x = np.random.default_rng(0).normal(size=(6000, 4))
    u = np.array([1, -1, 1, 1]) / 2
    found = distances.bracket(pair(x, x + 0.1 * np.outer(x @ u, u)))
    truth = 0.1 * np.sqrt(2 / np.pi)
    assert 0.9 * truth < found.lower[0] <= truth <= found.upper[0]


def test_independent_draws_from_one_law_have_no_lower_bound():
    draws = np.random.default_rng(0).normal(size=(40, 2, 600, 3))
    assert sum(distances.bracket(pair(*x)).lower[0] > 0 for x in draws) == 0


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_bracket_scales_with_the_run(scale):
    run = location(8, 2000)
    scaled = replace(run, first=scale * run.first, second=scale * run.second)
    found, plain = distances.bracket(scaled), distances.bracket(run)
    assert found.lower / scale == pytest.approx(plain.lower)
    assert found.upper / scale == pytest.approx(plain.upper)


def test_any_rule_will_do():
    run = location(8, 6000, rule=rules.median, batch=3, shift=5, keep=[8])
    found, sorted_gap = distances.bracket(run), np.sort(run.first, 1) - np.sort(run.second, 1)
    assert found.lower[0] < abs(sorted_gap).mean() < found.upper[0]


@pytest.mark.parametrize("paths", [1, 5, 60, 900])
def test_the_refusal_names_enough_paths(paths):
    with pytest.raises(ValueError, match=f"effective paths out of {paths},") as refusal:
        distances.bracket(location(32, paths))
    advised = int(re.search(r"Run about (\d+) paths", str(refusal.value))[1])
    assert advised < 10_000
    assert distances.bracket(location(32, advised, seed=1)).lower[-1] > 0


def test_runs_that_never_separate_are_not_called_equal():
    with pytest.raises(ValueError, match=r"0 effective paths.*leave it out of keep"):
        distances.bracket(location(8, 500, shift=0))


@pytest.mark.parametrize("batch", [None, 2])
def test_a_run_that_draws_nothing_is_exact(batch):
    data = losses.LeastSquares([[1], [1]], [0, 0])
    options = {"gamma": Fraction(1, 2), "steps": 2, "batch": batch, "seed": 0}
    run = dynamics.coupled(rules.mean, data, data.replace(0, target=4), [0], **options)
    found = distances.bracket(run)
    assert found.lower.tolist() == found.upper.tolist() == [0, 1, 1.5]
    assert found.confidence == 1


@pytest.mark.parametrize("options", [{"batch": 1}, {"noise": 1}])
def test_one_random_path_is_refused(options):
    data = losses.LeastSquares([[1], [1]], [0, 0])
    other = data.replace(0, target=4)
    run = dynamics.coupled(rules.mean, data, other, [0], gamma=0.5, steps=5, seed=0, **options)
    with pytest.raises(ValueError, match="out of 1,"):
        distances.bracket(run)


def test_bad_arguments_are_named():
    run = location(4, 1000)
    with pytest.raises(TypeError, match=r"dynamics\.coupled"):
        distances.bracket(run.first)
    for confidence in (0.05, 1, 95):
        with pytest.raises(ValueError, match="confidence"):
            distances.bracket(run, confidence=confidence)
    with pytest.raises(ValueError, match=r"shape \(paths, d\)"):
        distances.bracket(replace(run, first=run.first[:, None], second=run.second[:, None]))


def test_the_mark_draws_times_or_the_last_of_several_brackets():
    found = distances.bracket(location(4, 1000))
    _, ax = plots.figure()
    plots.bracket(ax, found.times, found, "red")
    plots.bracket(ax, [1, 2], [found, found], "red", scale=[1, 10])
    assert ax.lines[0].get_ydata().tolist() == found.upper_estimate.tolist()
    heights = ax.collections[1].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (found.lower[-1], 10 * found.upper[-1])
    with pytest.raises(ValueError, match="x must have shape"):
        plots.bracket(ax, [1, 2], found, "red")


@pytest.mark.parametrize(
    "sampler",
    [
        lambda rng, shape: rng.integers(4, size=1),
        lambda rng, shape: np.full((*shape, 1), rng.integers(4)),
        lambda rng, shape: np.tile(rng.integers(4, size=(50, 1)), (40, 1)),
        lambda rng, shape: np.repeat(rng.integers(4, size=(1000, 1)), 2, axis=0),
    ],
)
def test_draws_that_the_paths_share_are_refused(sampler):
    with pytest.raises(ValueError, match="not independent"):
        distances.bracket(location(4, 2000, batch=sampler))


@pytest.mark.parametrize("steps", [1, 3, 8, 40])
@pytest.mark.parametrize("chances", [[0.25] * 4, [0.97, 0.01, 0.01, 0.01]])
def test_independent_draws_of_your_own_are_accepted(steps, chances):
    def sampler(rng, shape):
        return rng.choice(4, (*shape, 1), p=chances)

    run = location(4, 2000, batch=sampler, steps=steps, keep=[steps])
    assert distances.bracket(run).upper[0] > 0


def test_sorted_starts_do_not_bias_the_lower_limit():
    both = losses.LeastSquares([[1]], [0]), losses.LeastSquares([[1.2]], [0])
    starts = np.linspace(0, 2, 3000)[:, None]
    found = distances.bracket(
        dynamics.coupled(rules.mean, *both, starts, gamma=0.5, steps=1, keep=[1])
    )
    assert 0.2 < found.lower[0] <= 0.22 <= found.upper[0]


def test_the_runs_that_only_just_pass_are_covered_as_promised():
    """A path moves by 1 with the chance 0.09, so 1,050 paths pass about a quarter of the time."""
    moves = np.random.default_rng(0).random((1500, 1050, 1)) < 0.09
    passed = moves[moves.sum(axis=(1, 2)) >= 100].astype(float)
    found = [distances.bracket(pair(0 * x, x), confidence=0.8) for x in passed]
    allowed = 0.1 * len(found) + 3 * np.sqrt(0.09 * len(found))
    assert len(found) > 300
    assert sum(b.lower[0] > 0.09 for b in found) <= allowed
    assert sum(b.upper[0] < 0.09 for b in found) <= allowed


def test_an_exact_run_keeps_its_digits_far_from_the_origin():
    data = losses.LeastSquares([[1]], [10**30])
    other, plan = data.replace(0, target=10**30 + 2), {"gamma": Fraction(1, 2), "steps": 1}
    run = dynamics.coupled(rules.mean, data, other, [10**30], **plan)
    assert distances.bracket(run).upper.tolist() == [0, 1]


def test_the_sample_mean_and_its_errors():
    x = np.random.default_rng(0).normal(size=(50, 3))
    error = x.std(axis=0, ddof=1) / np.sqrt(50)
    for scale in 1, 1e200:
        found = distances.sample_mean(scale * x, axis=0, errors=2)
        assert found.error / scale == pytest.approx(error)
        assert found.lower / scale == pytest.approx(x.mean(axis=0) - 2 * error)
        assert found.upper / scale == pytest.approx(x.mean(axis=0) + 2 * error)
    largest = distances.sample_mean([[1e308, 1.2e308], [0, 0]], errors=1)
    assert largest.upper == pytest.approx([1.2e308, 0])
    widest = np.array([1e308, -1e308] * 5)
    assert distances.sample_mean(widest).error == pytest.approx(1e308 / 3)
    assert widest[0] == 1e308
    with pytest.raises(ValueError, match="at least 2 values"):
        distances.sample_mean([1.0])
