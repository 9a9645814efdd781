"""The search for a modulus, a threshold and a sensitivity, on rules like those that are published.

``make test`` runs the cases marked ``quick``. AUDIT_SEEDS=3 runs them all on three seeds, and
``-rP`` prints each miss. Every witness is checked in plain NumPy.
"""

import os
from functools import cache
from math import inf

import numpy as np
import pytest
from scipy.optimize import differential_evolution

from nonaffine import audit, bounds, sensitivity, threshold

SEEDS = range(int(os.environ.get("AUDIT_SEEDS", 1)))
SLOW = pytest.mark.skipif("AUDIT_SEEDS" not in os.environ, reason="set AUDIT_SEEDS to run it")
EDGE = 1e-12  # relative: the rounding in an eigenvalue or a length that is on its limit

pytestmark = pytest.mark.parametrize("seed", SEEDS)


def quick(*values):
    return pytest.param(*values)


def slow(*values):
    return pytest.param(*values, marks=SLOW)


def batched(rule):
    rule.batched = True
    return rule


def length(x):
    return np.sqrt(np.vecdot(x, x))[..., None]


def clip(x, radius):
    return x * (radius / np.maximum(length(x), np.maximum(radius, 1e-300)))


def trim(g, f):
    return np.sort(g, axis=-2)[..., f : g.shape[-2] - f, :].mean(-2)


def weighted(g, w):
    return (w * g).sum(-2) / w.sum(-2)


def around(v, g):
    return g - v[..., None, :]


def squared_distances(g):
    return ((g[..., :, None, :] - g[..., None, :, :]) ** 2).sum(-1)


def trimmed(f):
    return batched(lambda g: trim(g, f))


@batched
def mean(g):
    return g.mean(-2)


@batched
def median(g):
    return trim(g, (g.shape[-2] - 1) // 2)


@batched
def clipping(g):
    return mean(clip(g, 1.0))


@batched
def soft_mixing(g):
    """Mix neighbours with Gaussian weights, and then trim one value at each end."""
    w = np.exp(-squared_distances(g) / 2)
    return trim(w @ g / w.sum(-1, keepdims=True), 1)


@batched
def hard_mixing(g):
    """Average each input's n - 1 nearest, and then take the median."""
    kept = g.shape[-2] - 1
    return median((squared_distances(g).argsort(-1).argsort(-1) < kept) @ g / kept)


@batched
def weiszfeld(g):
    """Take three smoothed steps from the mean towards the geometric median."""
    v = mean(g)
    for _ in range(3):
        v = weighted(g, 1 / np.maximum(length(around(v, g)), 0.1))
    return v


@batched
def tiny_welsch(g):
    """Take one gradient step of Welsch's M-estimator from the median, at a scale of 0.003."""
    r = around(median(g), g)
    return median(g) + mean(r * np.exp(-((length(r) / 0.003) ** 2)))


@batched
def centered_clipping(g):
    return median(g) + mean(clip(around(median(g), g), 1.0))


@batched
def softmax_weights(g):
    s = length(around(mean(g), g)) ** 2
    return weighted(g, np.exp(-s / (s.mean(-2, keepdims=True) + 1e-300)))


@batched
def winsorised(g):
    s = np.sort(g, axis=-2)
    return mean(np.clip(g, s[..., 2:3, :], s[..., -3:-2, :]))


@batched
def mean_and_clipping(g):
    return 0.2 * mean(g) + 0.8 * mean(clip(g, 2e-4))


@batched
def cauchy_weights(g):
    r = length(around(median(g), g))
    return weighted(g, 1 / (1 + (r / (median(r)[..., None, :] + 1e-300)) ** 2))


@batched
def outlier_filter(g):
    return weighted(g, length(g) <= 3 * median(length(g))[..., None, :])


# The next five are compared with an independent search, at the end of this file.


@batched
def huber(g):
    """Take two reweighted steps from the mean towards Huber's M-estimator."""
    v = mean(g)
    for _ in range(2):
        v = weighted(g, 1 / np.maximum(length(around(v, g)), 5))
    return v


@batched
def adaptive_clipping(g):
    """Clip the longest input to the length of the next, and then trim one value at each end."""
    return trim(clip(g, np.sort(length(g), axis=-2)[..., -2:-1, :]), 1)


@batched
def hodges_lehmann(g):
    """Take the median of the means of all pairs."""
    i, j = np.triu_indices(g.shape[-2])
    return median(g[..., i, :] + g[..., j, :]) / 2


@batched
def biweight(g):
    """Weight each coordinate by Tukey's biweight, in units of six median absolute deviations."""
    r = around(median(g), g)
    scaled = r / (6 * median(abs(r))[..., None, :] + 1e-300)
    return weighted(g, np.maximum(1 - scaled**2, 0) ** 2)


@batched
def spectral_weights(g):
    """Give less weight to an input that lies far along the directions of most variance."""
    r = around(mean(g), g)
    covariance = r.mT @ r / g.shape[-2]
    scores = np.vecdot(r @ covariance, r)[..., None]
    return weighted(g, 1 / (1 + scores / (mean(scores)[..., None, :] + 1e-300)))


def ratio(rule, w, mu, L):
    """Check that a witness lies in the class, and recompute its ratio."""
    H, b, step = w.losses.hessians, w.losses.linear, w.theta - w.omega
    spectra = np.linalg.eigvalsh(H)
    assert (H.mT == H).all()
    assert mu - EDGE * L <= spectra.min() and spectra.max() <= L * (1 + EDGE)
    return step @ (rule(H @ w.theta + b) - rule(H @ w.omega + b)) / (step @ step)


def most_digits(w):
    entries = np.r_[w.losses.hessians.flat, w.losses.linear.flat, w.theta, w.omega]
    return max(map(digits, entries))


def digits(x):
    return next(k for k in range(1, 18) if float(f"{x:.{k}g}") == x)


def confirmed_audit(rule, n, d, L, seed, best, share):
    """Audit with mu = 1, and allow a miss of ``share`` times L - mu above the best known."""
    found = audit(rule, n, d, mu=1, L=L, seed=seed)
    miss = 0 if found.modulus == best else (found.modulus - best) / (L - 1)
    print(f"miss: modulus {miss:+.2%} of L - mu: {found.modulus:.4f} for {best:.4f}")
    assert miss <= share and found.jumps == (best == -inf)
    assert bool(found.witness) == (found.modulus < 0)
    if found.jumps:
        assert ratio(rule, found.witness, 1, L) < -1e6
    elif found.witness:
        assert ratio(rule, found.witness, 1, L) == pytest.approx(found.modulus)
    else:
        assert best > 0 and miss >= -share
    return found


def confirmed_threshold(rule, n, d, seed, best, share):
    found = threshold(rule, n, d, seed=seed)
    print(f"miss: threshold {found.value / best - 1:+.2%}: {found.value:.4f} for {best:.4f}")
    assert 1 <= found.value <= best * (1 + share)
    assert ratio(rule, found.witness, 1, 1.01 * found.value) < 0
    return found


def confirmed_sensitivity(rule, n, d, C, rho, seed, best, share):
    found = sensitivity(rule, n, d, C=C, rho=rho, seed=seed)
    print(f"miss: sensitivity {1 - found.value / best:+.2%}: {found.value:.5g} for {best:.5g}")
    assert found.value >= best * (1 - share)
    before, after = found.witness.inputs, found.witness.inputs.copy()
    after[found.witness.i] = found.witness.moved
    assert length(np.array([before, after])).max() <= C * (1 + EDGE)
    assert np.linalg.norm(after - before) <= rho + EDGE * C
    assert np.linalg.norm(rule(after) - rule(before)) == pytest.approx(found.value)
    return found


# Each best known value in these three tables is attained by a real pair, so a better one passes.
@pytest.mark.parametrize(
    ("rule", "n", "d", "L", "best", "share"),
    [
        quick(soft_mixing, 5, 2, 5, -0.5108, 0.02),
        quick(hard_mixing, 5, 2, 2, -inf, 0),
        quick(outlier_filter, 7, 3, 2, -inf, 0),
        quick(cauchy_weights, 7, 3, 2.4, -0.23, 0.02),
        slow(weiszfeld, 5, 2, 4, -18.1913, 0.56),
        quick(tiny_welsch, 5, 2, 3, -0.191, 0.02),
        slow(centered_clipping, 5, 3, 4, -0.2084, 0.039),
        slow(softmax_weights, 6, 2, 4, 0.3945, 0.02),
        slow(winsorised, 7, 2, 6, -0.0355, 0.007),
        slow(mean_and_clipping, 4, 2, 20, -0.8286, 0.02),
    ],
)
def test_the_modulus_nears_the_best_known(rule, n, d, L, best, share, seed):
    confirmed_audit(rule, n, d, L, seed, best, share)


@pytest.mark.parametrize(
    ("rule", "n", "d", "best", "share"),
    [
        quick(soft_mixing, 5, 2, 3.6476, 0.02),
        quick(hard_mixing, 5, 2, 1, 0),
        quick(clipping, 3, 2, 1, 0),
        slow(weiszfeld, 5, 2, 1.1564, 0.05),
        slow(tiny_welsch, 5, 2, 2.6793, 0.02),
        slow(centered_clipping, 5, 3, 3.4838, 0.08),
        slow(softmax_weights, 6, 2, 5.9547, 0.02),
        slow(winsorised, 7, 2, 5.8284, 0.02),
        slow(mean_and_clipping, 4, 2, 6.8542, 0.02),
    ],
)
def test_the_threshold_nears_the_best_known(rule, n, d, best, share, seed):
    assert confirmed_threshold(rule, n, d, seed, best, share).jumps == (rule is hard_mixing)


@pytest.mark.parametrize(
    ("rule", "n", "d", "C", "rho", "best"),
    [
        quick(soft_mixing, 5, 2, 4, 0.5, 0.28828),
        quick(hard_mixing, 5, 2, 4, 0.001, 2.0002),
        slow(hard_mixing, 5, 2, 4, 0.5, 2.125),
        slow(weiszfeld, 5, 2, 4, 0.5, 0.71257),
        slow(tiny_welsch, 5, 2, 0.012, 0.0015, 0.0020035),
        slow(centered_clipping, 5, 3, 4, 0.5, 0.5),
        slow(softmax_weights, 6, 2, 4, 0.5, 0.28955),
        slow(winsorised, 7, 2, 4, 0.5, 0.21429),
        slow(mean_and_clipping, 4, 2, 0.0008, 0.0001, 2.5e-05),
    ],
)
def test_the_sensitivity_nears_the_best_known(rule, n, d, C, rho, best, seed):
    confirmed_sensitivity(rule, n, d, C, rho, seed, best, share=0.02)


@pytest.mark.parametrize(
    ("n", "f", "d"),
    [
        quick(3, 1, 2),
        slow(3, 1, 3),
        slow(5, 1, 2),
        slow(5, 1, 5),
        slow(7, 1, 2),
        quick(7, 2, 3),
        slow(7, 3, 3),
        slow(9, 2, 9),
        slow(11, 5, 4),
        slow(15, 7, 15),
        slow(20, 2, 10),
        slow(25, 5, 25),
        slow(25, 12, 25),
    ],
)
def test_the_trimmed_mean_gets_its_exact_modulus_and_a_witness_in_four_digits(n, f, d, seed):
    known = bounds.trimmed_mean_threshold(n, f, d, 1)
    L = round(1.5 * known.threshold, 1)
    exact = (L + 1) / 2 - known.kappa * (L - 1) / 2
    found = confirmed_audit(trimmed(f), n, d, L, seed, exact, share=0.01)
    assert known.exact and found.modulus >= exact - EDGE * L
    assert most_digits(found.witness) <= 4


@SLOW
def test_the_median_is_not_cleared_just_above_its_threshold(seed):
    kappa = bounds.trimmed_mean_threshold(15, 7, 15, 1).kappa
    confirmed_audit(median, 15, 15, 1.75, seed, 1.375 - 0.375 * kappa, share=0.01)


@pytest.mark.parametrize(("n", "f", "d"), [slow(3, 1, 2), quick(7, 2, 3), slow(9, 4, 9)])
def test_the_trimmed_mean_gets_its_exact_threshold(n, f, d, seed):
    exact = bounds.trimmed_mean_threshold(n, f, d, 1).threshold
    found = confirmed_threshold(trimmed(f), n, d, seed, exact, share=0.005)
    assert found.value >= exact and most_digits(found.witness) <= 4


@pytest.mark.parametrize(("n", "f", "d", "rho"), [quick(3, 1, 2, 0.1), quick(7, 2, 3, 5)])
def test_the_trimmed_mean_gets_its_exact_sensitivity(n, f, d, rho, seed):
    exact = float(bounds.trimmed_mean_sensitivity(n, f, 1, rho))
    found = confirmed_sensitivity(trimmed(f), n, d, 1, rho, seed, exact, share=0.005)
    assert found.value <= exact * (1 + EDGE)


def test_the_mean_has_no_threshold(seed):
    found = threshold(mean, 3, 2, seed=seed)
    assert found.value == inf and found.witness is None
    assert "not a proof" in " ".join(str(found).split())


def evolved(score, size):
    """Minimise a function of a batch of points in a cube, by three runs of SciPy's evolution."""
    options = {"popsize": 12, "maxiter": 500, "tol": 0, "polish": False, "vectorized": True}
    options |= {"strategy": "randtobest1bin", "recombination": 0.9, "updating": "deferred"}
    cube = [(-1, 1)] * size
    return min(
        differential_evolution(lambda x: score(x.T), cube, rng=k, **options).fun
        for k in range(3)
    )


class ShortPairs:
    """Real pairs of points for five inputs in the plane, without any code of the package.

    A row of ``x`` holds the angle of the pair's direction u, a scale, and the gradients. Gradient
    i changes by (L + 1) u / 2 - (L - 1) v_i / 2, with the unit vector v_i that does most harm.
    """

    def __init__(self, rule, x):
        scale = 1000 ** x[:, 1, None, None]
        self.rule, self.g, self.h = rule, scale * x[:, 2:].reshape(-1, 5, 2), scale * 1e-6
        self.u = np.stack([np.cos(np.pi * x[:, 0]), np.sin(np.pi * x[:, 0])], axis=-1)
        self.pulls = self.slope(np.eye(10).reshape(10, 1, 5, 2)).T.reshape(-1, 5, 2)

    def slope(self, move):
        change = self.rule(self.g + self.h * move) - self.rule(self.g)
        return np.vecdot(change, self.u) / self.h.ravel()

    def ratios(self, L):
        v, spread = self.pulls / (length(self.pulls) + 1e-300), np.reshape(L, (-1, 1, 1))
        return L * self.slope(
            ((spread + 1) * self.u[:, None] - (spread - 1) * v) / (2 * spread)
        )

    def failing_L(self):
        along, across = self.slope(self.u[:, None]), length(self.pulls).sum(axis=(1, 2))
        L = np.maximum(1.001 * (across + along) / np.maximum(across - along, 1e-6), 1.01)
        return np.where(self.ratios(L) < 0, L, 1e7)


@cache
def evolved_answers(rule, L, C, rho):
    def minus_move(x):  # these rules treat all inputs alike, so the first one moves
        before = clip(C * x[:, 2:].reshape(-1, 5, 2), C)
        after = before.copy()
        after[:, 0] = clip(before[:, 0] + clip(2 * rho * x[:, :2], rho), C)
        return -length(rule(after) - rule(before)).ravel()

    modulus = evolved(lambda x: ShortPairs(rule, x).ratios(L), 12)
    least_L = evolved(lambda x: ShortPairs(rule, x).failing_L(), 12)
    return modulus, least_L, -evolved(minus_move, 12)


@SLOW
@pytest.mark.parametrize(
    ("rule", "L"),
    [
        (huber, 6),
        (adaptive_clipping, 4),
        (hodges_lehmann, 8),
        (biweight, 3),
        (spectral_weights, 8),
    ],
)
def test_an_independent_search_finds_nothing_much_worse(rule, L, seed):
    modulus, least_L, move = evolved_answers(rule, L, C=20, rho=2)
    confirmed_audit(rule, 5, 2, L, seed, modulus, share=0.02)
    confirmed_threshold(rule, 5, 2, seed, least_L, share=0.02)
    confirmed_sensitivity(rule, 5, 2, 20, 2, seed, move, share=0.02)
