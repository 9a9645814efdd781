"""A diagnosis in the reader's terms, against scores that are worked out from the raw table."""

import numpy as np
import pandas as pd
import pytest

from nonaffine import diagnose, losses, plots, rules, tables

RNG = np.random.default_rng(0)
HEIGHT = RNG.normal(170, 10, size=60)
GRAMS = 400 * HEIGHT + RNG.normal(0, 3000, size=60)
TOWN = np.searchsorted(np.quantile(GRAMS, [0.2, 0.5]), GRAMS)  # of unequal sizes
X = np.c_[(HEIGHT - HEIGHT.mean()) / HEIGHT.std(), np.ones(60)]
SMALL = {"starts": 3, "swaps": 1}


def diagnosed(target):
    table = pd.DataFrame({"height": HEIGHT, "mass": target, "town": TOWN})
    clients = tables.clients(table, target="mass", client="town", features=["height"])
    return diagnose(rules.median, clients, **SMALL)


def summary(result):
    return " ".join(str(result).split())


def test_the_error_is_in_the_units_of_the_target():
    result = diagnosed(GRAMS)
    ours, means = (
        X @ end * GRAMS.std() + GRAMS.mean() for end in (result.ends[0], result.mean_end)
    )
    errors = [np.sqrt(np.mean(x**2)) for x in (ours - GRAMS, means - GRAMS, ours - means)]
    found = result.predictions
    assert [found.scores[0], found.mean_score, found.change] == pytest.approx(errors)
    assert found.constant_score == pytest.approx(GRAMS.std())
    assert summary(result).startswith(
        "Predictions root-mean-square error for mass, on the training rows: "
        f"{errors[0]:.0f} with the rule, {errors[1]:.0f} with the mean"
    )
    assert plots.diagnosis(result).axes[1].lines[0].get_ydata() == pytest.approx(errors[1])


def test_labels_get_an_accuracy():
    heavy = np.quantile(GRAMS, 0.7) < GRAMS
    result = diagnosed(np.where(heavy, "yes", "no"))
    ours, means = X @ result.ends[0] > 0, X @ result.mean_end > 0
    shares = np.mean([ours == heavy, means == heavy, ours != means], axis=1)
    found = result.predictions
    assert [found.scores[0], found.mean_score, found.change] == pytest.approx(shares)
    assert shares[0] != shares[1] and found.constant_score == pytest.approx(0.7)
    assert f"{shares[0]:.1%} with the rule, {shares[1]:.1%} with the mean" in summary(result)


def test_only_the_rows_that_clients_hold_are_scored():
    samples = losses.LeastSquares(np.ones((4, 1)), [1, 3, 2, 1000])
    found = diagnose(rules.mean, losses.Clients(samples, [[0, 1], [2]]), **SMALL).predictions
    assert found.mean_score == pytest.approx((2 / 3) ** 0.5)


def test_no_score_is_printed_without_a_model_or_an_end():
    bowls = diagnose(rules.median, losses.Quadratics([[[1]]] * 3, [[0], [1], [5]]), **SMALL)
    lost = diagnose(lambda g: 10 * g.sum(axis=0), losses.LeastSquares(X, X[:, 0]), **SMALL)
    assert bowls.predictions is None and lost.outcomes[0] == "diverged"
    assert "Predictions" not in summary(bowls) + summary(lost)


def test_the_legend_is_boxed_and_clear_of_every_panel():
    fig = plots.diagnosis(diagnosed(GRAMS))
    fig.draw_without_rendering()
    (legend,) = fig.legends
    assert legend.get_frame_on() and [x.get_text() for x in legend.texts] == ["mean", "rule"]
    assert not any(
        ax.get_legend() or ax.bbox.overlaps(legend.get_window_extent()) for ax in fig.axes
    )
