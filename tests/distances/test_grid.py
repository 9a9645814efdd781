"""Grid laws against closed forms and simulation, and what they refuse."""

from itertools import combinations

import numpy as np
import pytest

from nonaffine import distances, dynamics, losses, rules

GRID = np.linspace(-6, 6, 121)
RUN = {"gamma": 0.3, "noise": 0.9, "grid": GRID, "keep": [0, 1, 5, 2**22], "batch": 1}


def location(*centres):
    return losses.LeastSquares(np.ones((len(centres), 1)), centres)


def laws(first=None, second=None, start=(0.5,), **changes):
    first, second = first or location(0, 0, 1, -1), second or location(0.7, 0, 1, -1)
    return distances.grid_laws(rules.mean, first, second, start, **{**RUN, **changes})


@pytest.mark.parametrize("batch", [1, 2, 3, 4, None])
def test_the_location_model_has_its_closed_form(batch):
    found = laws(batch=batch)
    assert found.distance == pytest.approx(0.7 / 4 * (1 - 0.7**found.times), abs=1e-9)


def test_the_noise_is_scaled_by_the_step():
    found = laws(location(0, 0), location(0, 0))
    mean = found.first @ GRID
    assert mean == pytest.approx(0.5 * 0.7**found.times, abs=1e-9)
    variance = (0.3 * 0.9) ** 2 * (1 - 0.49**found.times) / (1 - 0.49)
    assert found.first @ GRID**2 - mean**2 == pytest.approx(variance, abs=1e-9)


def test_laws_with_equal_means_are_still_apart():
    found = laws(location(0, 0), location(-5, 5), keep=[1], start=[0])
    assert found.distance == pytest.approx(1.5 - 0.27 * np.sqrt(2 / np.pi), abs=5e-3)


def test_equal_samples_are_weighted_as_in_the_list_of_all_minibatches():
    centres, step = (0, 0, 0, 1, 1, -2), {"gamma": 0.3, "noise": 0.9}
    each = [
        distances.grid_kernel(rules.median, location(*pick), GRID, **step)
        for pick in combinations(centres, 3)
    ]
    found = distances.grid_kernel(rules.median, location(*centres), GRID, batch=3, **step)
    np.testing.assert_allclose(found, np.mean(each, axis=0), atol=1e-14)


def test_a_double_well_agrees_with_simulation():
    well = losses.Formula([[0.3], [0], [0]], lambda theta, x: theta - 2 * np.tanh(theta) - x)
    step = {"gamma": 0.3, "noise": 0.9, "batch": 2, "keep": [11]}
    law = laws(well, well, **step).first[0]
    starts = np.full((20_000, 1), 0.5)
    paths = dynamics.descend(rules.mean, well, starts, steps=11, seed=0, **step)
    assert abs(paths.mean() - law @ GRID) < 4 * paths.std() / np.sqrt(paths.size)


def test_a_visit_to_the_edge_between_kept_steps_is_noticed():
    with pytest.raises(ValueError, match="too narrow"):
        laws(start=[5.9], gamma=0.1, noise=2, keep=[1000])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": 0}, "noise must be positive"),
        ({"gamma": 0}, "gamma must be positive"),
        ({"noise": 0.6}, "too coarse"),
        ({"grid": np.linspace(-2, 2, 41)}, "too narrow"),
        ({"gamma": 2.5}, "too narrow"),
        ({"grid": GRID**3}, "equal steps"),
        ({"grid": GRID[::-1]}, "equal steps"),
        ({"grid": [0.5]}, "equal steps"),
        ({"start": [0.55]}, "start must be one point"),
        ({"start": [[0.5], [0]]}, "start must be one point"),
        ({"keep": []}, "at least one step"),
        ({"keep": [-1]}, "each step in keep"),
        ({"batch": 5}, "batch must be at most"),
        ({"second": location(0, 0)}, "neighbour must have n=4"),
        ({"first": losses.LeastSquares([[1, 2]], [0])}, "d=1"),
        (
            {"first": location(*range(40)), "second": location(*range(40)), "batch": 5},
            "over 5000 minibatches",
        ),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        laws(**changes)


def test_a_rule_with_its_own_noise_has_no_kernel():
    rng, data = np.random.default_rng(0), losses.LeastSquares([[1]], [0])
    with pytest.raises(ValueError, match="random or stateful"):
        distances.grid_kernel(
            lambda g: g[0] + rng.normal(), data, np.linspace(-6, 6, 49), gamma=0.5, noise=1
        )
