import sys
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from nonaffine import diagnose, geometry, instances, methods, plots, rules
from nonaffine.dynamics import descend
from nonaffine.losses import Clients, Formula, LeastSquares, Logistic, Quadratics

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
Y = X @ [1, -2, 0.5] + RNG.normal(size=40)
GROUPS = np.split(np.argsort(Y), [4, 10, 20, 27])  # of unequal sizes
DATA = Clients(LeastSquares(X, Y), GROUPS)
SKEWED = X + 3 * X[:, :1]  # correlated features, on which the median is not monotone
SMALL = {"starts": 4, "swaps": 2, "steps": 600}
REMARK_34 = LeastSquares(np.array([[-2, 4], [1, 1], [1, 1]]) * Fraction(1, 5), [0, 0, 1])
BOWL = LeastSquares([[1.0]], [0.5])  # its one gradient is theta - 1/2
ROWS = np.c_[SKEWED, Y]
SQUARES = (SKEWED**2).sum(axis=1).max()


def huber(theta, z):
    residual = (theta * z[..., :3]).sum(axis=-1, keepdims=True) - z[..., 3:]
    return np.clip(residual, -1, 1) * z[..., :3]


def softmax(theta, z):
    """Three classes on two features, with a ridge of 0.2."""
    x, label = z[..., :2], z[..., 2:]
    odds = np.exp((theta.reshape(*theta.shape[:-1], 3, 2) * x[..., None, :]).sum(axis=-1))
    slope = odds / odds.sum(axis=-1, keepdims=True) - (label == np.arange(3))
    return (slope[..., None] * x[..., None, :]).reshape(*slope.shape[:-1], 6) + 0.2 * theta


def minimiser(features, targets):
    """Weigh the clients equally."""
    w = np.zeros(len(targets))
    for rows in GROUPS:
        w[rows] = len(rows) ** -0.5
    return np.linalg.lstsq(w[:, None] * features, w * targets)[0]


def summary(result):
    return " ".join(str(result).split())


def test_the_mean_matches_the_normal_equations():
    result = diagnose(rules.mean, DATA)
    best = minimiser(X, Y)
    assert result.violation is None and set(result.outcomes) == {"converged"}
    np.testing.assert_allclose(result.equilibria, [best], atol=1e-10)
    assert result.bias < 1e-10
    loss = np.mean([np.mean((X[rows] @ best - Y[rows]) ** 2) / 2 for rows in GROUPS])
    assert result.mean_loss == pytest.approx(loss)
    for (i, j), shift in zip(result.swaps, result.mean_shifts, strict=True):
        rows = np.where(np.arange(40) == i, j, np.arange(40))
        assert i != j
        assert shift == pytest.approx(np.linalg.norm(minimiser(X[rows], Y[rows]) - best))
    assert "not a proof" in summary(result) and "Bias 0 from" in summary(result)


@pytest.mark.parametrize(
    "family",
    [
        Clients(LeastSquares(X, Y, ridge=0.3), [*GROUPS, [0, 0, 5], range(40)]),
        Clients(Logistic(X, Y > 0, ridge=0.1), GROUPS),
        LeastSquares(X[:9], Y[:9], ridge=1),
    ],
)
def test_ends_and_shifts_are_those_of_plain_descent(family):
    rule = partial(rules.trimmed_mean, f=1)
    result = diagnose(rule, family, starts=3, swaps=2)
    run = partial(descend, rule, gamma=1 / family.smoothness, steps=500)
    ends = run(family, result.starts)[-1]
    np.testing.assert_allclose(result.ends, ends, atol=1e-8)
    samples = getattr(family, "samples", family)
    for (i, j), shift in zip(result.swaps, result.shifts, strict=True):
        other = family.replace(i, samples.features[j], samples.targets[j])
        assert shift == pytest.approx(
            np.linalg.norm(run(other, [0] * 3)[-1] - ends[0]), abs=1e-8
        )


def test_the_size_is_the_least_eigenvalue_of_a_linear_operator():
    H, P = np.array([[5.0, 2], [2, 1]]), np.diag([0.1, 1])
    found = diagnose(lambda g: P @ g[0], Quadratics([H], [[1, 2]]), **SMALL).violation
    least = np.linalg.eigvalsh(P @ H + H @ P)[0] / 2
    assert found.size == pytest.approx(-least / np.linalg.eigvalsh(H)[-1])


@pytest.mark.parametrize("rule", [rules.median, lambda g: np.median(g.astype("f4"), axis=0)])
def test_a_violation_holds_in_exact_arithmetic(rule):
    found = diagnose(rule, REMARK_34, **SMALL).violation
    theta, omega = (np.array([*map(Fraction, x)]) for x in (found.theta, found.omega))
    gap = geometry.monotonicity_gap(geometry.operator(rules.median, REMARK_34), theta, omega)
    assert gap < 0 and found.gap == pytest.approx(float(gap), rel=0.01)


@pytest.mark.parametrize(
    "rule",
    [
        rules.mean,
        lambda g: g.astype("f4").mean(axis=0),
        lambda g: g.astype("f4").mean(axis=0).astype(float) / 1.1,
        lambda g: g.astype("f2").mean(axis=0),
        lambda g: g.astype("f2").astype(float).mean(axis=0),
        lambda g: (g.astype("f4") + 4096).mean(axis=0) - 4096,
        lambda g: (g + 1e12).mean(axis=0) - 1e12,
    ],
)
def test_the_mean_is_not_accused_on_collinear_features(rule):
    family = Clients(LeastSquares(np.c_[X, X[:, 0] - X[:, 1]], Y), GROUPS)
    result = diagnose(rule, family, **SMALL)
    assert result.violation is None and not len(result.equilibria)
    assert set(result.outcomes) <= {"flat", "unsettled"}


def test_a_coarse_grid_is_reported_with_a_warning():
    family = Clients(LeastSquares(SKEWED, Y), GROUPS)
    result = diagnose(lambda g: g.mean(axis=0).round(), family, swaps=0, steps=64)
    assert result.violation.doubtful and "rounding could explain" in summary(result)
    assert not diagnose(rules.median, REMARK_34, **SMALL).violation.doubtful


def test_a_run_that_lingers_at_a_repelling_zero_is_not_finished_there():
    family = Quadratics([[[1.0]], [[0.0]]], [[-1e-7], [1]])
    result = diagnose(lambda g: np.sin(-g[0]) / 50, family, starts=1, swaps=0)
    assert result.outcomes == ("converged",) and result.ends[0] == pytest.approx(-np.pi)


def test_a_run_is_not_carried_over_an_obstacle():
    def rule(g):  # linear, but for a narrow stretch on the way, on which the run stops
        return g[0] / 200 * (abs(g[0] + 0.03) > 0.001)

    result = diagnose(rule, BOWL, starts=1, swaps=0)
    assert result.outcomes == ("flat",)
    assert result.ends[0] == pytest.approx(descend(rule, BOWL, [0], gamma=1, steps=999)[-1])


def test_a_run_in_a_tiny_cycle_has_not_converged():
    def rule(g):  # the zero attracts, but a little further out the step overshoots
        return 1.99 * g[0] + 1e-6 * np.sign(g[0]) * (abs(g[0]) > 5e-5)

    assert diagnose(rule, BOWL, starts=1, swaps=0, steps=2000).outcomes == ("unsettled",)


def test_a_kink_is_not_a_violation():
    # Differences across the kinks give an indefinite matrix, but the operator is monotone.
    family = LeastSquares([[1, 0.1], [1, 0.2], [2, 0.3]], [0, 0, 0])
    assert diagnose(partial(rules.clipped_mean, radius=0.01), family, **SMALL).violation is None


def test_several_equilibria_are_told_apart():
    result = diagnose(lambda g: np.sin(8 * g[0]) / 8, BOWL, starts=20)
    turns = (result.equilibria.ravel() - 0.5) * 8 / (2 * np.pi)  # the attracting zeros
    np.testing.assert_allclose(turns, turns.round(), atol=1e-9)
    assert len(set(turns.round())) == len(turns) > 2
    assert f"{len(turns)} found, up to {np.ptp(result.equilibria):.3g}" in summary(result)


@pytest.mark.parametrize(
    ("rule", "family", "outcomes"),
    [
        (rules.mean, Clients(LeastSquares(np.c_[X, X], Y), GROUPS), {"flat"}),
        (partial(rules.clipped_mean, radius=0.2), LeastSquares([[1], [1]], [-1, 1]), {"flat"}),
        (rules.sign_majority, LeastSquares([[1], [1]], [-1, 1]), {"flat"}),
        (rules.sign_majority, DATA, {"unsettled"}),
        (rules.mean, Clients(Logistic(X, X[:, 0] > 0), GROUPS), {"unsettled"}),
        (rules.median, Clients(LeastSquares(X * [1, 1e3, 1e-3], Y), GROUPS), {"unsettled"}),
        (lambda g: 1e6 * g.sum(axis=0), DATA, {"diverged"}),
    ],
)
def test_other_endings_are_not_equilibria(rule, family, outcomes):
    result = diagnose(rule, family, **{**SMALL, "starts": 8})
    assert set(result.outcomes) == outcomes
    assert result.equilibria.shape == (0, family.d)
    assert "Equilibria none counted" in summary(result)
    assert len(plots.diagnosis(result).axes) == 3


def test_krum_ends_only_at_a_clients_own_minimiser():
    result = diagnose(partial(rules.krum, f=1), DATA, **SMALL)
    assert "jumps" in summary(result)
    for x in result.equilibria:
        assert np.linalg.norm(DATA.gradients(x), axis=1).min() < 1e-10


def test_units_do_not_matter():
    a, b = (
        diagnose(rules.median, Clients(LeastSquares(SKEWED * s, Y / s), GROUPS), **SMALL)
        for s in (1, 1e-6)
    )
    assert a.outcomes == b.outcomes
    assert b.violation.size == pytest.approx(a.violation.size)
    np.testing.assert_allclose(b.ends, a.ends * 1e12)


def test_tiny_gradients_are_not_taken_for_rounding():
    tiny = Clients(LeastSquares(X * 1e-9, Y * 1e-9), GROUPS)
    a, b = (diagnose(rules.median, family, **SMALL) for family in (DATA, tiny))
    np.testing.assert_allclose(b.equilibria, a.equilibria)


def test_a_foreign_rule_a_table_and_small_blocks_change_nothing(monkeypatch):
    class Table:
        def __array__(self, dtype=None, copy=None):
            return X

    class Tensor:  # one that tracks gradients, which NumPy cannot read
        def __init__(self, values):
            self.tolist = values.tolist

    def overwriting(g):
        g.sort(axis=0)
        return Tensor(g[2])

    expected = diagnose(rules.median, DATA, **SMALL)
    monkeypatch.setattr("nonaffine.diagnosis._operator.BLOCK", 25)
    result = diagnose(overwriting, Clients(LeastSquares(Table(), list(Y)), GROUPS), **SMALL)
    assert str(result) == str(expected)


def test_a_formula_is_diagnosed_as_the_family_that_it_spells_out():
    def residual(theta, z):
        return (theta * z[..., :3]).sum(axis=-1) - z[..., 3]

    known = Clients(LeastSquares(X, Y), GROUPS)
    formula = Formula(
        np.c_[X, Y],
        lambda theta, z: residual(theta, z)[..., None] * z[..., :3],
        value=lambda theta, z: residual(theta, z) ** 2 / 2,
        d=3,
        smoothness=known.smoothness,
    )
    a, b = (diagnose(rules.median, f, **SMALL) for f in (known, Clients(formula, GROUPS)))
    assert str(b).startswith(str(a)[str(a).index("Monotonicity") :]) and not a.notes
    assert f"smoothness={known.smoothness:.3g} are taken on trust" in summary(b)


@pytest.mark.parametrize("grouped", [True, False])
def test_softmax_regression_ends_where_plain_descent_does(grouped):
    rows = np.c_[X[:, :2], np.digitize(Y, [-1, 1])]
    family = Formula(rows, softmax, d=6, smoothness=(X[:, :2] ** 2).sum(axis=1).max() / 2 + 0.2)
    family = Clients(family, GROUPS) if grouped else family
    rule = partial(rules.trimmed_mean, f=1)
    result = diagnose(rule, family, starts=2, swaps=1)
    i, j = result.swaps[0]
    end, other = (
        descend(rule, f, np.zeros(6), gamma=result.gamma, steps=400)[-1]
        for f in (family, family.replace(i, rows[j]))
    )
    np.testing.assert_allclose(result.equilibria, [end], atol=1e-7)
    assert result.shifts[0] == pytest.approx(np.linalg.norm(other - end), abs=1e-7)


def test_huber_regression_without_its_values_reports_no_loss():
    family = Clients(Formula(ROWS, huber, d=3, smoothness=SQUARES), GROUPS)
    result = diagnose(rules.median, family, starts=3, swaps=0, steps=64)
    pair, F = result.violation, geometry.operator(rules.median, family)
    assert geometry.monotonicity_gap(F, pair.theta, pair.omega) == pytest.approx(pair.gap)
    assert pair.gap < 0
    assert np.isnan([*result.loss, result.mean_loss]).all()
    assert " loss " not in summary(result) and "nan" not in summary(result)
    assert np.isfinite(plots.diagnosis(result).axes[1].lines[1].get_xydata()).all()


def test_the_rule_is_not_blamed_for_a_formula_that_is_concave_in_places():
    def dented(theta, z):  # only near the origin, where no spot check falls
        return theta - z - 2 * np.clip(theta, -0.01, 0.01)

    with pytest.raises(ValueError, match="must be convex"):
        diagnose(rules.mean, Formula([[5], [7]], dented, smoothness=1), **SMALL)


def test_the_mean_is_not_blamed_for_a_formula_in_float32():
    def single(theta, z):
        theta, z = theta.astype("f4"), z.astype("f4")
        return ((theta * z).sum(axis=-1, keepdims=True) - 9 * z[..., :1]) * z

    family = Clients(Formula(np.c_[X, X[:, 0]], single, smoothness=20), GROUPS)
    assert diagnose(rules.mean, family, starts=6, swaps=0, steps=600).violation is None


@pytest.mark.parametrize("offset", [0, 1e7, 1e10])
def test_equilibria_stay_distinct_far_from_the_origin(offset):
    q = instances.MEDIAN_SADDLE
    moved = Quadratics(q.hessians, q.linear - q.hessians @ [offset, offset])
    result = diagnose(rules.median, moved, swaps=0)
    found = {tuple(x) for x in (result.equilibria - offset).round(1)}
    assert found - {(0, 0)} == {(1, -0.6), (-0.6, 1)} and len(found) == len(result.equilibria)
    assert ("centre the data" in summary(result)) == (offset > 0)


def test_a_mean_of_ones_own_has_no_bias_where_runs_are_slow():
    family = Clients(LeastSquares(X * [1, 1, 0.01], Y), GROUPS)
    result = diagnose(lambda g: g.mean(axis=0), family, starts=1, swaps=2, steps=200)
    assert result.outcomes == (result.mean_outcome,) == ("unsettled",) and result.bias < 1e-10
    np.testing.assert_allclose(result.shifts, result.mean_shifts)


def test_a_flat_set_is_put_down_to_its_cause():
    coarse = summary(diagnose(lambda g: g.astype("f2").mean(axis=0), DATA, **SMALL))
    constant = Clients(LeastSquares(np.c_[X, [1] * 40, [3] * 40], Y), GROUPS)
    collinear = summary(diagnose(rules.mean, constant, **SMALL))
    assert "less precision" in coarse and "constant columns" not in coarse
    assert "constant columns" in collinear and "precision" not in collinear


@pytest.mark.parametrize("model", [LeastSquares, Logistic])
def test_float16_data_give_the_float64_answer(model):
    narrow = X.astype("f2")
    a, b = (
        diagnose(rules.median, Clients(model(x, Y > 0, ridge=0.1), GROUPS), starts=2, swaps=1)
        for x in (narrow, narrow.astype(float))
    )
    assert np.array_equal(a.ends, b.ends) and str(a) == str(b)


def test_many_samples_step_by_their_average_smoothness():
    features = np.tile(X, (3, 1))
    result = diagnose(rules.mean, Logistic(features, features[:, 0] > 0, ridge=2), steps=1)
    assert 1 / result.gamma == pytest.approx((X**2).sum(axis=1).mean() / 4 + 2)


@pytest.mark.parametrize(
    ("mean", "outcome"),
    [
        (lambda g: g.astype(np.float32).mean(axis=0, dtype=float), "converged"),
        (lambda g: g.mean(axis=0).astype(np.float16).tolist(), "flat"),
    ],
)
def test_a_short_type_is_found_behind_float64(mean, outcome):
    result = diagnose(mean, LeastSquares(X[:7, :2], Y[:7]), **SMALL)
    assert set(result.outcomes) == {outcome} and result.violation is None


def test_progress_cannot_cut_a_diagnosis_short():
    result = diagnose(rules.median, BOWL, progress=lambda steps: steps[:2], **SMALL)
    assert set(result.outcomes) == {"converged"}


def test_progress_wraps_both_sets_of_runs_and_the_search():
    seen = []
    result = diagnose(
        rules.median, DATA, progress=lambda steps: seen.append(len(steps)) or steps, **SMALL
    )
    assert seen == [600, 600, len(result.times) * len(result.starts)]


def test_the_figure_draws_the_result():
    result = diagnose(rules.median, Clients(LeastSquares(SKEWED, Y), GROUPS), swaps=2)
    along, ends, shifts = plots.diagnosis(result).axes
    assert along.lines[0].get_ydata().max() == pytest.approx(result.violation.size)
    assert ends.lines[1].get_xdata()[0] == pytest.approx(result.bias)
    assert shifts.lines[1].get_ydata().tolist() == sorted(result.shifts)
    with pytest.raises(TypeError, match="result must come from diagnose"):
        plots.diagnosis(DATA)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"rule": rules.trimmed_mean}, ValueError, "the rule raised.*'f'"),
        ({"rule": lambda g: g}, ValueError, "must return shape"),
        ({"rule": lambda g: g[0] * np.nan}, ValueError, "^(?!.*bind).*returned NaN"),
        ({"rule": lambda g: sys.exit(1)}, ValueError, "raised SystemExit"),
        ({"rule": lambda g: g[0] + RNG.normal(size=3)}, ValueError, "random or stateful"),
        ({"rule": 3}, TypeError, "rule must be a callable"),
        ({"losses": X}, TypeError, "losses must be a family"),
        ({"losses": LeastSquares(np.ones((2, 10**5)), [0, 1])}, ValueError, "d <= 200"),
        ({"losses": LeastSquares([[1e200]], [1])}, ValueError, "rescale"),
        ({"losses": Quadratics([[[-1]]], [[0]])}, ValueError, "must be convex"),
        ({"losses": Quadratics([[[0]]], [[1]])}, ValueError, "not all linear"),
        ({"losses": Formula([[0]], np.subtract)}, TypeError, "pass smoothness="),
        ({"losses": Formula(ROWS, huber, d=3, smoothness=0.1)}, ValueError, "too small"),
        (
            {"losses": Formula(X, lambda t, z: z - t, smoothness=1)},
            ValueError,
            "must be convex",
        ),
        (
            {"losses": Formula(X, lambda t, z: t[0] - z, smoothness=1)},
            ValueError,
            "mixes the points",
        ),
        (
            {"losses": Formula(X, lambda t, z: z * np.nan, smoothness=1)},
            ValueError,
            "gradient.*NaN",
        ),
        ({"starts": 10**9}, ValueError, r"starts.*at most 10,000,000"),
        (
            {"losses": Formula(np.zeros((10**5, 1)), np.subtract, d=200)},
            ValueError,
            r"samples \* d",
        ),
        ({"starts": 0}, ValueError, "starts must be at least 1"),
        ({"gamma": 1e200}, ValueError, "gamma must be at most"),
    ],
)
def test_refusals(change, error, words):
    with pytest.raises(error, match=words):
        diagnose(**{"rule": rules.mean, "losses": DATA, **change})


@pytest.mark.parametrize(
    ("rule", "words"),
    [(methods.Adam(beta1=0, beta2=0.5), "random or stateful"), (methods.Adam, "a factory")],
)
def test_a_rule_with_a_memory_is_refused(rule, words):
    with pytest.raises(ValueError, match=words):
        diagnose(rule, DATA, **SMALL)
