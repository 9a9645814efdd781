"""What must never pass an audit, what a violation is said to mean, and a witness in LaTeX."""

import re
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest

from nonaffine import audit, rules, sensitivity, threshold, witness


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("step", [1 / 8, 1 / 1024, 0.001])
def test_a_fixed_point_quantiser_is_not_the_mean(dtype, step):
    def rule(g):
        return (step * np.round(g.astype(dtype) / step)).mean(axis=0)

    w = audit(rule, 4, 2).witness
    ends = [rule(w.losses.gradients(x)) for x in (w.theta, w.omega)]
    assert (w.theta - w.omega) @ (ends[0] - ends[1]) < 0


def test_noise_that_drowns_a_rule_is_undecided():
    noise = np.random.default_rng(0)
    with pytest.raises(ValueError, match="undecided"):
        audit(lambda g: np.tanh(g).mean(axis=0) + 30 * noise.normal(size=2), 3, 2, draws=200)


def test_a_memory_is_not_taken_for_noise():
    owed = np.zeros(2)

    def sign_with_feedback(g):
        owed[:] += g.mean(axis=0)
        sent = np.sign(owed) * abs(owed).mean()
        owed[:] -= sent
        return sent

    def decaying_mean(g, calls=iter(range(1, 10**9))):  # noqa: B008
        return g.mean(axis=0) / next(calls) ** 0.5

    for rule in sign_with_feedback, decaying_mean:
        with pytest.raises(ValueError, match=r"has a memory.*steps="):
            audit(rule, 3, 2, draws=200)


def test_a_rule_that_reseeds_itself_is_not_called_random():
    found = audit(lambda g: g[np.random.default_rng(7).integers(3)], 3, 2, draws=200)
    assert "the rule is not random" in words(found)


def test_extras_beside_the_vector_get_short_advice():
    with pytest.raises(ValueError, match="drop the extras") as refusal:
        audit(lambda g: (g.mean(axis=0), {"kept": 3}), 3, 2)
    assert len(str(refusal.value)) < 300


def test_a_random_rules_witness_is_short():
    def private(g, rng):
        return rules.clipped_mean(g, 1) + rng.normal(size=2)

    w = audit(private, 3, 2, draws=1000).witness
    for x in *w.losses.linear.flat, *w.theta, *w.omega:
        assert float(f"{x:.6g}") == x


def test_each_account_says_what_follows():
    assert "not co-coercive for any constant" in words(audit(rules.median, 3, 2))
    account = words(threshold(rules.median, 3, 2))
    assert "fails from L/mu = 5.828" in account and "safe" not in account
    assert "a step of any size moves these two points further apart" in account
    assert "Stab" in words(sensitivity(rules.median, 3, 2, C=1, rho=0.1))


def witnesses():
    g = np.array([[0, 0], [1, 0], [0, Fraction(1, 3)]])
    return [
        audit(rules.median, 3, 2, mu=1, L=7).witness,
        audit(rules.median, 3, 12).witness,  # wider than amsmath's matrices
        audit(lambda g: rules.clipped_mean(g, 1e-7), 3, 2).witness,  # with exponents
        witness.construct(rules.median, g, [Fraction(1, 2), -1]),
    ]


def test_the_latex_holds_the_witness():
    w = audit(rules.median, 3, 2, mu=1, L=7).witness
    *displays, points, gap = re.findall(r"\\\[(.*?)\\\]", w.to_latex())

    def numbers(text):
        return [float(x) for x in re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"_\{\d+\}", "", text))]

    for text, H, b in zip(displays, w.losses.hessians, w.losses.linear, strict=True):
        matrix, vector = text.split(r"\qquad")
        assert (numbers(matrix) or [1, 0, 0, 1]) == pytest.approx(H.ravel())
        assert numbers(vector) == pytest.approx(b)
    assert numbers(points) == pytest.approx([*w.theta, 0]) and not w.omega.any()
    assert numbers(gap) == pytest.approx([w.gap], rel=1e-3)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_no_package(tmp_path):
    body = "\n\n".join(w.to_latex() for w in witnesses())
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "witness.tex").write_text(source, "ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "witness.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
