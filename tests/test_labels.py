"""Rows are paired, and clients get their rows, only where that cannot go wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nonaffine import diagnose, dynamics, losses, rules

TABLE = pd.DataFrame(
    {"a": [3.0, 1, 4, 2], "b": [0.0, 1, 1, 5], "y": [1, 0, 0, 1], "site": list("NSSN")}
)
SORTED = TABLE.sort_values("a")
SAMPLES = losses.LeastSquares(np.ones((6, 1)), [0, 1, 2, 3, 4, 8])


@pytest.mark.parametrize("model", [losses.LeastSquares, losses.Logistic])
def test_features_and_targets_must_be_in_one_order(model):
    with pytest.raises(ValueError, match="label"):
        model(SORTED[["a", "b"]], TABLE.y)
    agreed, plain = (
        model(x[["a", "b"]], x.y).gradients([1, 1]).mean(0) for x in (SORTED, TABLE)
    )
    assert_allclose(agreed, plain)


@pytest.mark.parametrize(
    "call",
    [
        lambda data, point: data.gradients(point),
        lambda data, point: data.replace(0, point),
        lambda data, point: dynamics.descend(rules.mean, data, point, gamma=0.1, steps=1),
        lambda data, point: rules.mean([point, point.sort_index()]),
        lambda data, point: rules.affine(TABLE[["a", "b"]].T, point),
    ],
)
def test_labels_in_two_orders_are_refused(call):
    data, point = losses.LeastSquares(TABLE[["a", "b"]], TABLE.y), pd.Series({"b": 1.0, "a": 2})
    with pytest.raises(ValueError, match="label"):
        call(data, point)
    call(data, point.sort_index())


def test_after_a_sort_each_client_still_gets_its_own_rows():
    samples, by_site = losses.LeastSquares(np.ones((4, 1)), SORTED.a), SORTED.groupby("site")
    with pytest.raises(ValueError, match=r"\.indices"):
        losses.Clients(samples, by_site.groups)
    assert_allclose(losses.Clients(samples, by_site.indices).values([0]), [13 / 4, 17 / 4])


@pytest.mark.parametrize("labels", [np.arange(6) % 2, (np.arange(6) % 2)[:, None]])
def test_a_column_of_labels_is_not_read_as_groups(labels):
    with pytest.raises(ValueError, match="group the samples by their labels"):
        losses.Clients(SAMPLES, labels)


@pytest.mark.parametrize(
    "groups", [{"n": {0, 1, 2}, "s": {5, 3, 4}}, [np.arange(3.0), np.arange(3.0, 6)]]
)
def test_sets_and_whole_floats_are_read_as_positions(groups):
    assert_allclose(losses.Clients(SAMPLES, groups).gradients([0]).ravel(), [-1, -5])


def test_samples_that_no_client_holds_are_counted():
    clients = losses.Clients(SAMPLES, [[0, 1], [4, 5]])
    assert "holding 4 of 6 samples" in repr(clients)
    account = " ".join(str(diagnose(rules.mean, clients, starts=2, swaps=0)).split())
    assert "2 of the 6 samples" in account
