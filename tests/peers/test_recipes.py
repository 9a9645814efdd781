"""Run the recipes of the chapter "Test your own rule" against the real libraries."""

import importlib
import json
import re
import sys
from functools import partial
from itertools import permutations
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from nonaffine import audit, rules

try:
    importlib.import_module("torchvision")
except RuntimeError:  # built for another torch; ByzFL imports it only to load image data sets
    sys.modules["torchvision"] = MagicMock()

CHAPTER = Path(__file__).parents[2] / "book" / "your-own" / "1-audit.ipynb"
CELLS = json.loads(CHAPTER.read_text(encoding="utf-8"))["cells"]
PROSE = "\n".join("".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "markdown")
RECIPES = dict(
    re.findall(r"\{admonition\} (\w+):(?:(?!:::).)*?```python\n(.*?)```", PROSE, re.S)
)
INPUTS = np.random.default_rng(0).normal(size=(20, 7, 3))


def run(library):
    """Run a recipe as printed, and return its names and the audits that it printed."""
    printed = []
    names = {"audit": audit, "np": np, "print": printed.append}
    exec(RECIPES[library], names)
    return names, printed


def true_gap(result, rule):
    """Evaluate a witness on another implementation of the rule, or of its expectation."""
    w = result.witness
    a, b = (np.array(rule(w.losses.gradients(x)).tolist()) for x in (w.theta, w.omega))
    return (w.theta - w.omega) @ (a - b)


def test_every_recipe_is_tested():
    assert set(RECIPES) == {"PyTorch", "Opacus", "ByzFL", "Flower", "SciPy"}
    assert PROSE.count("```python") == len(RECIPES)


def test_pytorch_radam_fails_at_step_6():
    names, (result,) = run("PyTorch")
    assert len(result.history) == 5

    def replayed(g):
        rule = names["make"]()
        return [rule(x) for x in (*result.history, g)][-1]

    assert true_gap(result, replayed) == pytest.approx(result.witness.gap)
    assert result.witness.gap < 0


def test_pytorch_momentum_passes_and_adam_fails_at_once():
    def audited(optimiser):
        names = {"audit": audit, "print": (printed := []).append}
        exec(RECIPES["PyTorch"].replace("RAdam([p],", optimiser), names)
        return printed[0]

    assert audited("SGD([p], momentum=0.9,").weights == pytest.approx([1 / 3] * 3)
    assert len(audited("Adam([p],").history) == 0


def test_opacus_is_convicted_of_clipping_with_its_noise_on():
    names, (result,) = run("Opacus")
    assert true_gap(result, partial(rules.clipped_mean, radius=1)) < result.bound < 0
    rng = np.random.default_rng(0)
    noise = [names["rule"](g, rng).numpy() - rules.clipped_mean(g, 1) for g in INPUTS]
    assert np.std(noise) == pytest.approx(1 / 7, rel=0.3)


def test_byzfl_bucketing_and_centered_clipping_fail():
    _, (bucketing, centered) = run("ByzFL")

    def expected(g):
        orders = np.array([*permutations(range(6))])
        return rules.median(g[orders].reshape(-1, 3, 2, 3).mean(axis=2)).mean(axis=0)

    assert true_gap(bucketing, expected) < bucketing.bound < 0
    assert len(centered.history) == 0
    assert true_gap(centered, partial(rules.clipped_mean, radius=1)) < 0


@pytest.mark.parametrize(
    ("library", "ours"),
    [("Flower", partial(rules.krum, f=2)), ("SciPy", partial(rules.trimmed_mean, f=2))],
)
def test_the_recipe_adapts_the_rule_and_finds_a_witness(library, ours):
    names, (result,) = run(library)
    for g in INPUTS:
        assert names["rule"](g.copy()) == pytest.approx(ours(g), abs=1e-12)
    assert true_gap(result, names["rule"]) == pytest.approx(result.witness.gap, rel=1e-6, abs=0)
    assert result.witness.gap < 0


def test_the_libraries_own_means_are_not_accused():
    from byzfl import Average
    from flwr.app import ArrayRecord, MetricRecord, RecordDict
    from flwr.serverapp.strategy.strategy_utils import aggregate_arrayrecords

    def fedavg(g):
        replies = [
            RecordDict({"a": ArrayRecord([row]), "m": MetricRecord({"examples": count})})
            for row, count in zip(g, [10, 30], strict=True)
        ]
        return aggregate_arrayrecords(replies, "examples").to_numpy_ndarrays()[0]

    single = audit(lambda g: Average()(torch.as_tensor(g)), n=7, d=3)
    assert single.weights == pytest.approx([1 / 7] * 7)
    counted = audit(fedavg, n=2, d=3)
    assert counted.weights == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_tensors_that_require_gradients(dtype):
    def tensor(g):
        return torch.tensor(g, dtype=dtype, requires_grad=True)

    assert audit(lambda g: tensor(g).mean(dim=0), n=4, d=3).weights == pytest.approx([0.25] * 4)
    assert audit(lambda g: list(tensor(g).median(dim=0).values), n=3, d=3).witness.gap < 0


def test_a_rule_with_noise_or_a_memory_must_be_declared():
    from byzfl import SMEA, CenteredClipping

    for rule in CenteredClipping(tau=1.0), SMEA(f=2):
        with pytest.raises(ValueError, match=r"random or stateful.*draws=.*steps="):
            audit(rule, n=7, d=3)
