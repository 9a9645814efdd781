"""The modulus on a class of losses. Set AUDIT_SEEDS to try more seeds, and -rP shows the errors."""

import os
from math import inf, sqrt

import numpy as np
import pytest

from nonaffine import audit

SEEDS = range(int(os.environ.get("AUDIT_SEEDS", 1)))
FAMILIES = "all", "separable", "common", "linear"


def mean(g):
    return g.sum(axis=0) / len(g)


def trimmed(f):
    return lambda g: mean(np.sort(g, axis=0)[f:-f])


def clipping(g):
    return mean(g / np.maximum(np.sqrt(np.vecdot(g, g)), 1)[:, None])


def krum(g):
    squares = np.sort(((g[:, None] - g) ** 2).sum(axis=-1), axis=1)
    return g[(squares[:, 1] + squares[:, 2]).argmin()]


median = trimmed(1)  # of three


def confirm(rule, result):
    """Check, without the package, that the witness is in the class and attains the modulus."""
    w, mu, L = result.witness, result.mu, result.L
    H, b, delta = w.losses.hessians, w.losses.linear, w.theta - w.omega
    spectra = np.linalg.eigvalsh(H)
    assert mu - 1e-12 * L <= spectra.min() and spectra.max() <= L * (1 + 1e-12)
    if result.family == "separable":
        assert (H * np.eye(result.d) == H).all()
    if result.family == "common":
        assert (H[0] == H).all()
    if result.family == "linear":  # one steep direction, along which the linear term lies
        across = np.einsum("ijk,ik->ij", H, b) - spectra[:, -1:] * b
        assert spectra[:, -2].max() <= mu + 1e-12
        assert abs(across).max() <= 1e-9 * (abs(b).max() + abs(w.omega).max())
    gap = delta @ (rule(H @ w.theta + b).astype(float) - rule(H @ w.omega + b))
    assert gap < 0 and gap == pytest.approx(w.gap, rel=1e-6, abs=0)
    ratio = gap / (delta @ delta)
    assert ratio < -1e6 * L if result.jumps else ratio == pytest.approx(result.modulus)


def assert_modulus(rule, n, d, mu, L, family, true, *, seed=0, share=0.01):
    result = audit(rule, n, d, mu=mu, L=L, family=family, seed=seed)
    print("error / (L - mu):", 0 if result.jumps else (result.modulus - true) / (L - mu))
    assert true - 2e-6 * L <= result.modulus <= true + share * (L - mu)
    assert result.jumps == (true == -inf) and result.weights is None
    if true < 0:
        confirm(rule, result)
    else:
        assert result.witness is None and "proves nothing" in " ".join(str(result).split())


TABLE = [  # the rule, n, mu, L, and the modulus on each family at d = 2
    (median, 3, 0, 1, [-0.207107, 0, 0, -0.207107]),
    (median, 3, 1, 4, [0.378680, 1, 1, 0.378680]),
    (clipping, 3, 0, 1, [-0.125, -0.125, -0.125, 0]),
    (clipping, 3, 1, 4, [-0.225, -0.225, -0.225, -0.225]),
    (krum, 5, 0, 1, [-inf, -inf, 0, -inf]),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("rule", "n", "mu", "L", "moduli"), TABLE)
def test_the_modulus_on_each_family(rule, n, mu, L, moduli, family, seed):
    assert_modulus(rule, n, 2, mu, L, family, moduli[FAMILIES.index(family)], seed=seed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("rule", "n", "mu", "family", "true"),
    [
        (mean, 3, 0.1, "all", 0.1),
        (median, 3, 0, "all", -0.207107),
        (clipping, 3, 0.25, "linear", -0.05625),
        (clipping, 3, 0, "linear", 0),
        (krum, 5, 0, "all", -inf),
        (krum, 5, 0, "common", 0),
    ],
)
def test_rules_in_float32(rule, n, mu, family, true, seed):
    assert_modulus(lambda g: rule(g.astype(np.float32)), n, 2, mu, 1, family, true, seed=seed)


def test_linear_models_are_the_hardest_family():
    assert_modulus(median, 3, 3, 0, 1, "linear", -0.366025, share=0.05)


@pytest.mark.parametrize(("gain", "L"), [(1e-20, 1e50), (1e6, 1e-50)])
def test_the_units_of_the_output_and_of_the_losses_do_not_matter(gain, L):
    result = audit(lambda g: gain * median(g), 3, 2, L=L)
    assert 0 <= result.modulus / (gain * L) - (1 - sqrt(2)) / 2 <= 0.005  # for a short witness
    assert audit(lambda g: gain * krum(g), 5, 2, L=L).jumps


@pytest.mark.parametrize("mu", [0, 0.9])
def test_the_sign_jumps_against_some_move_in_any_class(mu):
    assert_modulus(lambda g: np.sign(mean(g)), 3, 2, mu, 1, "all", -inf)


def test_a_very_steep_rule_reads_as_a_jump_and_a_singular_one_does_not():
    assert audit(lambda g: np.tanh(1e13 * mean(g)), 3, 2, L=1).jumps
    normalised = audit(lambda g: mean(g) / np.linalg.norm(mean(g)), 3, 2, L=1)
    assert -inf < normalised.modulus < -1e6 and not normalised.jumps


def test_equal_curvature_leaves_only_the_shift():
    assert audit(median, 3, 2, mu=2, L=2).modulus == pytest.approx(2)


def test_all_convex_losses_include_the_plain_audits_witness():
    def rule(g):
        return mean(g * (abs(g) >= 1e-10 * abs(g).max()))

    confirm(rule, audit(rule, 3, 2, L=2))


def test_a_curved_rule_is_not_mistaken_for_a_coarse_one():
    def root(g):
        return np.sign(mean(g)) * np.sqrt(abs(mean(g)))

    confirm(root, audit(root, 2, 2, L=1))
    with pytest.raises(ValueError, match="float16 or bfloat16"):
        audit(lambda g: median(g).astype(np.float16), 3, 2, L=1)


def test_a_rule_that_fails_on_some_inputs_is_not_cleared():
    with pytest.raises(ValueError, match="NaN"):
        audit(lambda g: mean(g) * (np.nan if g.max() > 1e3 else 1), 2, 2, mu=1, L=2)


def test_with_steps_the_modulus_is_the_least_over_the_steps():
    def factory():
        gains = iter([0.5, 1])
        return lambda g: next(gains) * mean(g)

    result = audit(factory, 1, 2, mu=1, L=2, family="common", steps=2)
    assert result.modulus == pytest.approx(0.5) and len(result.history) == 1
