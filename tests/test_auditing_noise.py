"""Random rules, and rules with a memory. AUDIT_SEEDS=40 makes 200 runs on unbiased rules."""

import os
from functools import partial

import numpy as np
import pytest

from nonaffine import audit
from nonaffine.auditing._random import upper_limit

SEEDS = range(int(os.environ.get("AUDIT_SEEDS", 1)))


def mean(g):
    return g.sum(axis=0) / len(g)


def median(g):  # of three
    return np.sort(g, axis=0)[1]


def lengths(g):
    return np.sqrt(np.vecdot(g, g))[..., None]


def clip(g):
    return g / np.maximum(lengths(g), 1)


def words(result):
    return " ".join(str(result).split())


def own_source(rule, seed=0):
    rng = np.random.default_rng([seed, 1])
    return lambda g: rule(g, rng)


def gaussian(g, rng):
    return mean(g) + rng.normal(size=g.shape[1])


def qsgd(g, rng):
    level = lengths(g) / 2 + 1e-300
    return mean(level * np.floor(g / level + rng.random(g.shape)))


def sparsified(g, rng):
    """Keep one random coordinate of each row, rescaled to be unbiased."""
    n, d = g.shape
    return d * g * np.eye(d)[rng.integers(d, size=n)]


def rand_k(g, rng):
    return mean(sparsified(g, rng))


def client_sampling(g, rng):
    return mean(g[rng.permutation(len(g))[:2]])


def masked(g, rng):
    masks = 4096 * rng.standard_normal(g.shape, dtype=np.float32)
    return mean(g.astype(np.float32) + masks - masks[::-1])


def dp_sgd(g, rng, multiplier=1):
    return mean(clip(g)) + multiplier * rng.normal(size=g.shape[1]) / len(g)


def bucketed_median(g, rng):
    return median(rng.permutation(g).reshape(3, 2, -1).sum(axis=1) / 2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rule", [gaussian, qsgd, rand_k, client_sampling, masked])
def test_noise_alone_does_not_convict(rule, seed):
    """The fewest draws are the hardest case: they miss the most rare jumps."""
    result = audit(
        own_source(rule, seed) if rule is rand_k else rule, 6, 4, draws=200, seed=seed
    )
    assert result.witness is None and result.bound is None and result.history is None
    assert result.weights == pytest.approx([1 / 6] * 6, abs=0.08)
    assert "expected output" in words(result) and "more draws may find" in words(result)


@pytest.mark.parametrize("seed", [14, 29, 32])
def test_a_short_step_of_a_long_input_does_not_convict_a_quantiser(seed):
    """These seeds reach inputs near an axis, which QSGD rounds alike in all 200 draws."""
    assert audit(qsgd, 6, 4, draws=200, seed=seed).witness is None


@pytest.mark.parametrize(
    ("rule", "expected", "noise"),
    [
        (dp_sgd, lambda g: mean(clip(g)), "seeded alike"),
        (own_source(dp_sgd), lambda g: mean(clip(g)), "its own noise"),
        (bucketed_median, None, "seeded alike"),
    ],
)
def test_a_bias_is_convicted_and_the_bound_is_true(rule, expected, noise):
    result = audit(rule, 6, 4, draws=1000)
    w = result.witness
    if not expected:

        def expected(g):
            rng = np.random.default_rng(1)
            return np.mean([rule(g, rng) for _ in range(3000)], axis=0)

    a, b = (expected(w.losses.gradients(x)) for x in (w.theta, w.omega))
    gap = (w.theta - w.omega) @ (a - b)
    assert gap < result.bound < 0 and w.gap == pytest.approx(gap, rel=0.3)
    assert w.losses.strong_convexity >= 0 and not result.doubtful
    assert all(x in words(result) for x in (noise, "1000 draws", "1e-06", "independent"))


def test_a_rescue_is_seen_unless_it_is_much_rarer_than_the_draws():
    def rule(g, rng, rarity):
        rescue = rarity * (mean(g) - median(g)) if rng.random() < 1 / rarity else 0
        return median(g) + rescue

    assert audit(partial(rule, rarity=10_000), 3, 2, draws=1000).witness
    with pytest.raises(ValueError, match="undecided"):  # ten rescues cannot fix the weights
        audit(partial(rule, rarity=100), 3, 2, draws=1000)


@pytest.mark.parametrize(
    "rule", [lambda g, rng: 0.9 * qsgd(g, rng) + 0.1 * median(g), partial(dp_sgd, multiplier=3)]
)
def test_an_rng_finds_a_bias_under_heavy_noise(rule):
    assert audit(rule, 3, 2, draws=1000).bound < 0


def test_noise_that_hides_every_witness_does_not_clear_the_rule():
    with pytest.raises(ValueError, match=r"undecided.*more draws"):
        audit(own_source(partial(dp_sgd, multiplier=5)), 3, 2, draws=1000)


def test_a_random_rule_that_fails_on_some_inputs_is_not_cleared():
    with pytest.raises(ValueError, match="NaN"):
        audit(lambda g, rng: gaussian(g * lengths(g) / lengths(g), rng), 2, 2, draws=200)


@pytest.mark.parametrize("source", [lambda rule: rule, own_source])
def test_float16_may_overflow_and_underflow(source):
    def rule(g, rng):
        return client_sampling(g.astype(np.float16), rng)

    assert audit(source(rule), 3, 2, draws=200).weights.sum() == pytest.approx(1, abs=0.15)


def test_the_confidence_limit_allows_for_a_rescue_that_was_not_seen():
    # A gap of 49 once in 50 draws cancels the -1s, and 200 draws miss it 1.8% of the time.
    limit = partial(upper_limit, guess=-1, cap=49, level=0.01)
    assert limit(np.full(200, -1)) > 0 and -1 < limit(np.full(20_000, -1)) < -0.97
    assert limit(np.array([-1, -1, 50])) == np.inf


class HeavyBall:
    velocity = 0

    def __call__(self, g):
        self.velocity = 0.9 * self.velocity + mean(g)
        return self.velocity


class Muon(HeavyBall):
    def __call__(self, g):
        x = super().__call__(g).reshape(2, 2)
        x = x / (np.linalg.norm(x) + 1e-7)
        for _ in range(5):  # Newton-Schulz steps towards the nearest orthogonal matrix
            gram = x @ x.T
            x = 3.4445 * x - 4.775 * gram @ x + 2.0315 * gram @ gram @ x
        return x.ravel()


class Adam:
    first = second = t = 0

    def __call__(self, g):
        self.t += 1
        self.first += 0.1 * (mean(g) - self.first)
        self.second += 0.001 * (mean(g) ** 2 - self.second)
        return self.scaled(self.first / (1 - 0.9**self.t))

    def scaled(self, momentum):
        return momentum / (np.sqrt(self.second / (1 - 0.999**self.t)) + 1e-8)


class RAdam(Adam):
    def scaled(self, momentum):
        rho = 1999 - 2 * self.t * 0.999**self.t / (1 - 0.999**self.t)
        if rho <= 5:
            return momentum
        rectifier = (rho - 4) * (rho - 2) * 1999 / (1995 * 1997 * rho)
        return np.sqrt(rectifier) * super().scaled(momentum)


class CenteredClipping:
    centre = 0

    def __call__(self, g):
        self.centre += mean(clip(g - self.centre))
        return self.centre


class TopOneWithFeedback:
    owed = 0

    def __call__(self, g):
        total = mean(g) + self.owed
        sent = total * np.eye(len(total))[abs(total).argmax()]
        self.owed = total - sent
        return sent


class Diana:
    shifts = 0

    def __call__(self, g, rng):
        sent = sparsified(g - self.shifts, rng)
        estimate = mean(self.shifts + sent)
        self.shifts += sent / g.shape[1]
        return estimate


@pytest.mark.parametrize(
    ("factory", "step"),
    [(Adam, 1), (RAdam, 6), (Muon, 1), (CenteredClipping, 1), (TopOneWithFeedback, 1)],
)
def test_the_failing_step_can_be_replayed(factory, step):
    result = audit(factory, 6, 4, steps=6)
    assert result.history.shape == (step - 1, 6, 4) and f"This is step {step}" in words(result)

    def output(x):
        rule = factory()
        for past in result.history:
            rule(past)
        return rule(w.losses.gradients(x))

    w = result.witness
    gap = (w.theta - w.omega) @ (output(w.theta) - output(w.omega))
    assert gap < 0 and gap == pytest.approx(w.gap, rel=1e-9, abs=0)


def test_momentum_passes_with_its_past_as_the_offset():
    result = audit(HeavyBall, 6, 4, steps=6)
    past = 0.9 ** np.arange(5, 0, -1) @ result.history.mean(axis=1)
    assert result.weights == pytest.approx([1 / 6] * 6) and result.offset == pytest.approx(past)
    assert "convergence does not follow" in words(result)


def test_a_memory_and_noise_combine():
    result = audit(Diana, 6, 4, steps=2, draws=200)
    assert result.witness is None and len(result.history) == 1


def test_a_rule_may_overwrite_the_history_it_is_given():
    def rule(g):
        g[0] = mean(g)
        return g[0]

    seen, clean = (audit(lambda r=r: r, 2, 2, steps=2).history for r in (rule, mean))
    assert (seen == clean).all()


SHARED = HeavyBall()


@pytest.mark.parametrize(
    ("factory", "error", "message"),
    [
        (mean, TypeError, "return a fresh rule"),
        (SHARED, TypeError, "return a fresh rule"),
        (lambda: 3, TypeError, "return a fresh rule"),
        (lambda: {}["lr"], ValueError, "raised KeyError"),
        (lambda: SHARED, ValueError, "at step 1.*random or stateful"),
        (Diana, ValueError, "pass draws="),
    ],
)
def test_says_what_is_wrong_with_a_factory(factory, error, message):
    with pytest.raises(error, match=message):
        audit(factory, 3, 2, steps=2)
