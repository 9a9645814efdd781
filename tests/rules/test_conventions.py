"""The conventions of the package docstring, for every rule."""

import re
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nonaffine import rules

N = 5
MOST_DIRECTED = 30  # coordinates: directions need d**2 numbers


def projected(g):
    """Use the exact rule in the plane, and seeded directions above it."""
    d = g.shape[-1] if isinstance(g, np.ndarray) and g.ndim > 1 else 0
    directions = np.linalg.qr(gaussian((2 * d, d))).Q if 2 < d <= MOST_DIRECTED else None
    return rules.projection_trimmed_mean(g, 1, directions=directions)


RULES = {name: getattr(rules, name) for name in rules.__all__} | {
    "affine": lambda g: rules.affine(g, [2, 0, -1, 1, -1]),
    "clipped_mean": lambda g, radius=3: rules.clipped_mean(g, radius),
    "globally_clipped_mean": lambda g, radius=1: rules.globally_clipped_mean(g, radius),
    "krum": lambda g: rules.krum(g, 1),
    "projection_trimmed_mean": projected,
    "smea": lambda g: rules.smea(g, 1),
    "trimmed_mean": lambda g: rules.trimmed_mean(g, 1),
}
EXACT = {"mean", "affine", "trimmed_mean", "median", "sign_majority", "krum"}
SCALE_FREE = {"adaptive_scaling", "sign_majority"}
UNBOUNDED = {"mean", "affine", "norm_weighted_mean"}
G = np.array([[7, -7, 1], [1, 2, 0], [2, 1, -1], [3, 4, 2], [2, 3, 5]])
# Alone; many problems, narrow and wide; one problem of several blocks; several batch axes.
SHAPES = [(N, 3), (1500, N, 2), (40, N, 30), (N, 30_000), (2, 3, N, 4)]

pytestmark = [pytest.mark.parametrize("name", RULES), pytest.mark.filterwarnings("error")]


def gaussian(shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize("shape", [(7000, N, 2), (2, 250, N, 30)])
def test_a_batch_is_its_problems_one_by_one(name, shape):
    g = gaussian(shape)
    result = RULES[name](g)
    assert result.shape == (*shape[:-2], shape[-1])
    problems, results = g.reshape(-1, *shape[-2:]), result.reshape(-1, shape[-1])
    for i in np.linspace(0, len(problems) - 1, 12, dtype=int):
        assert_allclose(results[i], RULES[name](problems[i]), atol=1e-12, rtol=0)


def test_extreme_problems_do_not_disturb_their_batch(name):
    g = G * np.array([1, 1e-300, 0, 1e300, 1])[:, None, None]
    assert_allclose(RULES[name](g), [RULES[name](problem) for problem in g], rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_any_layout_is_read_and_never_shared(name, shape):
    if name == "projection_trimmed_mean":
        shape = (*shape[:-1], min(shape[-1], MOST_DIRECTED))
    g = gaussian(shape)
    expected = RULES[name](g)
    strided = np.repeat(g, 2, axis=-1)[..., ::2]
    for layout in g, np.asfortranarray(g), strided, g.astype(">f8"):
        layout.flags.writeable = False
        result = RULES[name](layout)
        assert np.abs(result - expected).max() < 1e-12
        assert result.flags.writeable and not np.shares_memory(result, layout)


@pytest.mark.parametrize("dtype", [float, object])
@pytest.mark.parametrize("batch", [(0,), (3, 0)])
def test_an_empty_batch_gives_an_empty_result(name, batch, dtype):
    assert RULES[name](np.empty((*batch, N, 2), dtype)).shape == (*batch, 2)


@pytest.mark.parametrize("shape", [(), (N,), (0, 2), (N, 0), (3, 0, 2)])
def test_a_bad_shape_is_named(name, shape):
    with pytest.raises(ValueError, match=f"g must have shape.*{re.escape(str(shape))}"):
        RULES[name](np.ones(shape))


def test_other_things_than_real_arrays_are_refused(name):
    with pytest.raises(ValueError, match="g must be rectangular"):
        RULES[name]([[1, 2], [3]])
    for g in G * 1j, G.astype(str), [[None]] * N:
        with pytest.raises(TypeError, match="g must hold real numbers"):
            RULES[name](g)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("row", range(N))
def test_nan_is_refused_with_its_place(name, shape, row):
    g = gaussian(shape)
    g[..., row - 1, 0] = np.inf  # must not take the blame
    index = [*(size - 1 for size in shape[:-2]), row, shape[-1] - 1]
    g[tuple(index)] = np.nan
    for inputs in g, np.where(np.isinf(g), 0, g):
        with pytest.raises(ValueError, match=f"NaN.*input {row}, at g{re.escape(str(index))}"):
            RULES[name](inputs)


@pytest.mark.parametrize("copies", [(), (400,)])
@pytest.mark.parametrize("outlier", [(np.inf, 1, 2), (-np.inf, np.inf, 7)])
@pytest.mark.parametrize("row", [0, 2, 4])
def test_an_infinite_outlier_is_the_limit_of_far_ones(name, row, outlier, copies):
    g = np.tile(G.astype(float), (*copies, 1, 1))
    g[..., row, :] = outlier
    if name in UNBOUNDED:
        with pytest.raises(ValueError, match=f"infinity in input {row}"):
            RULES[name](g)
    else:
        assert_allclose(RULES[name](g), RULES[name](g.clip(-1e15, 1e15)), atol=1e-12, rtol=0)


def test_no_mix_of_extremes_gives_a_warning_or_a_result_that_is_not_finite(name):
    values = [0, 1, -3, 5e-324, -1e-310, 1e-170, 1e170, 1.7e308, -1.7e308, np.inf, -np.inf]
    for g in np.random.default_rng(0).choice(values, (60, N, 2)):
        try:
            assert np.isfinite(RULES[name](g)).all()
        except ValueError as error:
            assert "infinity in input" in str(error) if name != "affine" else "g " in str(error)
            assert np.isinf(g).any() or name == "affine"


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int64, np.float16, np.float32])
def test_narrow_types_neither_overflow_nor_truncate(name, dtype):
    scale = {np.int64: 2**60, np.float16: 9000, np.float32: 4e37}.get(dtype, 18)
    g = (G.astype(np.int64) * scale).astype(dtype)
    result = RULES[name](g)
    assert result.dtype == np.float64
    assert_array_equal(result, RULES[name](g.astype(float)))


@pytest.mark.parametrize("copies", [(), (400,)])
@pytest.mark.parametrize("power", [-1022, -700, -530, -400, 400, 511, 700, 1020])
def test_the_whole_range_of_floats_is_usable(name, power, copies):
    rule, scale = RULES[name], 2.0**power
    g = np.tile(G + 4.0, (*copies, 1, 1))  # at the largest scale, its sums overflow
    if name == "affine":
        g = g - 8
        g[..., 0, :] = g[..., 2, :] = 8
    radius = {"radius": 3 * scale} if "clipped" in name else {}
    expected = rule(g, **({"radius": 3} if radius else {}))
    result = rule(g * scale, **radius)
    assert_allclose(
        result if name in SCALE_FREE else result / scale, expected, atol=1e-13, rtol=0
    )


@pytest.mark.parametrize("value", [0, 5e-324, 0.1, np.finfo(float).max])
def test_equal_inputs_come_back(name, value):
    radius = {"radius": np.finfo(float).max} if "clipped" in name else {}
    expected = np.sign(value) if name in SCALE_FREE else value
    result = RULES[name](np.full((N, 1), value), **radius)
    assert_allclose(result, [expected], rtol=1e-15)


def test_fractions_stay_exact_or_become_floats(name):
    result = RULES[name](np.stack([G, -G]) * Fraction(1, 3))
    assert all(isinstance(v, Fraction if name in EXACT else float) for v in result.flat)
    assert_allclose(result.astype(float), RULES[name](np.stack([G, -G]) / 3), atol=1e-14)


def test_fractions_beyond_floats(name):
    g = G * Fraction(10**400)
    if name in EXACT:
        scale = 1 if name in SCALE_FREE else 10**400
        assert list(RULES[name](g)) == list(RULES[name](G * Fraction(1)) * scale)
    else:
        with pytest.raises(ValueError, match="g must fit in floats"):
            RULES[name](g)
