"""A lower and an upper end for the Wasserstein distance between two chains."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from .._inputs import Array, common, finite, numbers, positive, unit_of
from ..dynamics import Coupled

_ENOUGH = 100  # effective paths; the chapter on measuring shows the coverage on either side
_CELLS = 12  # the pieces of the zigzag that gives the lower end
_HEADROOM = 1.5  # the advised number of paths is this many times what the estimate needs
_TOO_FEW = 5  # effective paths, from which nothing can be extrapolated
_FARTHEST = 37  # standard errors: the normal tail beyond this underflows


@dataclass(frozen=True, eq=False)
class Bracket:
    """Two ends between which the distance W1 lies. Each array has shape ``(times,)``.

    Compare a bound with the limits, ``lower`` and ``upper``. The estimates leave out the
    sampling error, so they may cross; use them for slopes.

    Attributes:
        times: The steps that were kept.
        lower: The lower limit.
        upper: The upper limit.
        lower_estimate: The lower end as measured.
        upper_estimate: The upper end as measured.
        confidence: That both limits hold, at each time on its own; 1 if nothing was sampled.
    """

    times: Array
    lower: Array
    upper: Array
    lower_estimate: Array
    upper_estimate: Array
    confidence: float


def bracket(run: Coupled, *, confidence: float = 0.999) -> Bracket:
    r"""Bracket the distance :math:`W_1` between the laws of two chains, at each kept time.

    For any coupling, and any 1-Lipschitz :math:`h`,

    .. math:: E[h(\theta) - h(\hat\theta)] \le W_1 \le E\|\theta - \hat\theta\|.

    We choose :math:`h` on a random third of the paths and evaluate it on the rest. The limits
    are normal ones, widened for skewness. They need 100 effective paths, counted from the
    distances :math:`r` as :math:`(\sum r)^2 / \sum r^2`. A run that only just has them may owe
    that to luck, so its limits widen further. They cannot allow for an event so rare that no
    path met it.

    Args:
        run: From :func:`nonaffine.dynamics.coupled`, with a start of shape ``(paths, d)``.
            Starts that differ count as independent draws from a shared initial law. A run with
            no minibatches or noise needs one start only, and its bracket is exact. A sampler of
            your own must draw independently for each path.
        confidence: The chance that both limits hold, at each time on its own.

    Raises:
        ValueError: If too few paths carry the distance. The message says how many to run. Also
            if a sampler or a factory gave the paths the same draws.

    Example:
        Here the distance after 20 steps is 0.1, to six digits.

        >>> from nonaffine import dynamics, losses, rules
        >>> data = losses.LeastSquares(np.ones((10, 1)), np.zeros(10))
        >>> run = dynamics.coupled(
        ...     rules.mean, data, data.replace(0, target=1), np.zeros((4000, 1)),
        ...     gamma=0.5, steps=20, batch=2, seed=0, keep=[20],
        ... )
        >>> found = bracket(run)
        >>> found.lower.round(3), found.upper.round(3)
        (array([0.092]), array([0.104]))
    """
    if not isinstance(run, Coupled):
        raise TypeError(f"run must come from dynamics.coupled, got {type(run).__name__}")
    confidence = float(positive("confidence", confidence))
    if not 0.5 <= confidence < 1:
        raise ValueError(f"confidence must be at least 0.5 and below 1, got {confidence}")
    if run.first.ndim > 3:
        raise ValueError(
            f"the run's start must have shape (paths, d), got {run.first.shape[1:]}"
        )
    if not run.independent:
        raise ValueError(
            "the paths are not independent draws. Either the sampler passed as batch repeated its "
            "minibatches, and must return shape (paths, b); or a factory gives every path the same "
            "noise, which must come from a parameter named rng. If nothing is random, pass a "
            "single start"
        )
    shape = len(run.times), -1, run.first.shape[-1]
    first, second = (numbers("run", x).reshape(shape) for x in (run.first, run.second))
    pairs = list(zip(first, second, strict=True))
    if not run.random and all((x == x[:1]).all() for pair in pairs for x in pair):
        exact = replace(
            run, first=finite("run", first[:, 0]), second=finite("run", second[:, 0])
        )
        distance = exact.distance
        return Bracket(run.times, distance, distance, distance, distance, 1.0)

    # One time after another, so that nothing as large as the run is held beside it.
    paths = first.shape[1]
    effective = np.array([_effective_paths(_apart(*pair)[0]) for pair in pairs])
    effective[run.times == 0] = np.inf
    _require_paths(run, effective, paths)
    order = slice(None) if run.shuffled else np.random.default_rng(0).permutation(paths)
    # The refusal was closest at the time in hand, or at the one with the fewest effective paths.
    weakest = effective.min(), _apart(*pairs[effective.argmin()])[0][order]
    tail, ends = (1 - confidence) / 2, np.zeros((4, len(run.times)))
    for t, pair in enumerate(pairs):
        one, other = common(*(x[order] for x in pair))
        apart, unit = _apart(one, other)
        if apart.any():
            gains, tests = _held_out(one, other, unit), [(effective[t], apart), weakest]
            upper = _limit(apart, tail, tests)
            lower = np.clip(-_limit(-gains, tail, tests), 0, upper)
            ends[:, t] = unit * np.array([lower, upper, max(gains.mean(), 0), apart.mean()])
    least, most, below, above = ends
    return Bracket(run.times, least, most, below, above, confidence)


def _apart(first: Array, second: Array) -> tuple[Array, float]:
    """Return the paths' distances at one time, in a unit that keeps their powers in range."""
    change = np.subtract(*common(finite("run", first), finite("run", second))).astype(float)
    unit = float(unit_of(change.ravel()).item())
    change /= unit
    return np.sqrt(np.einsum("ij,ij->i", change, change)), unit


def _effective_paths(apart: Array) -> float:
    """Count them in units of the longest, so that equal distances give a whole number."""
    shares = apart / (apart.max() or 1)
    return float(shares.sum() ** 2 / max(shares @ shares, 1))


def _require_paths(run: Coupled, effective: Array, paths: int) -> None:
    """Refuse a run in which, at some time, a few paths carry the mean."""
    t = int(effective.argmin())
    if effective[t] >= _ENOUGH:
        return
    needed = _HEADROOM * _ENOUGH * paths / max(effective[t], 1)
    if effective[t] < _TOO_FEW:  # count on the last step alone
        needed = max(needed, _HEADROOM * _ENOUGH / run.share)
    digit = 10 ** int(math.log10(needed) - 1)
    message = (
        f"at step {run.times[t]} the distance rests on {int(effective[t])} effective paths out "
        f"of {paths}, and an honest interval needs {_ENOUGH}: the differing point moves the "
        f"chain too rarely within its memory. Run about {math.ceil(needed / digit) * digit} "
        "paths, from a start of shape (paths, d)"
    )
    if effective[t] == 0:
        message += ". If the runs cannot differ at that step, leave it out of keep"
    raise ValueError(message)


def _limit(x: Array, tail: float, tests: list[tuple[float, Array]]) -> float:
    """Return a limit that the expectation of ``x`` exceeds with the chance ``tail``.

    ``x`` comes from the last paths. Each test is an effective count that passed, with its
    distances. Had the mean been ``room`` standard errors higher, a test would have failed, so we
    use the normal law cut off there. The Cornish-Fisher term only ever widens the limit.
    """
    spread = x.std()
    if spread == 0:
        return float(x.mean())
    standard, room = (x - x.mean()) / spread, math.inf
    for effective, r in tests:
        if effective < math.inf:
            influence = 2 * r / r.mean() - r**2 / np.mean(r**2)  # on log(effective), by path
            slope = influence[-len(x) :] @ standard / (len(r) * math.sqrt(len(x)))
            if slope < 0:
                room = min(room, math.log(effective / _ENOUGH) / -slope)
    low, z = 0.0, float(_FARTHEST)
    while low < (middle := (low + z) / 2) < z:  # solve P(Z > z | Z > z - room) = tail
        if math.erfc(middle / 2**0.5) > tail * math.erfc((middle - room) / 2**0.5):
            low = middle
        else:
            z = middle
    skew = np.mean(standard**3) / math.sqrt(len(x))
    plain = -NormalDist().inv_cdf(tail)
    margin = z + max(skew, 0) * (2 * plain**2 + 1) / 6
    return float(x.mean() + margin * spread / math.sqrt(len(x) - 1))


def _held_out(first: Array, second: Array, unit: float) -> Array:
    """Fit h on the first third of the pairs, and return h(first) - h(second) on the rest, in units.

    Each candidate is a projection followed by a zigzag of slope ±1, with one cell or several.
    """
    first, second = (np.array([first, second]) - first[0]).astype(float) / unit
    m = len(first) // 3
    change = first[:m] - second[:m]
    mean = change.mean(axis=0)
    directions = [*np.linalg.svd(change, full_matrices=False)[2][:2]]
    if mean.any() and len(mean) > 1:
        directions.append(mean / np.linalg.norm(mean))

    def pieces(u: Array, cuts: Array, rows: slice) -> Array:
        low, high = np.r_[-np.inf, cuts][:, None], np.r_[cuts, np.inf][:, None]
        return np.clip(first[rows] @ u, low, high) - np.clip(second[rows] @ u, low, high)

    def score(candidate: tuple[Array, Array]) -> float:
        gains = pieces(*candidate, slice(m))  # each cell pays for the sign that it fits
        return float(np.sum(abs(gains.mean(axis=1)) - 2 * gains.std(axis=1) / math.sqrt(m)))

    both, levels = np.r_[first[:m], second[:m]], np.arange(1, _CELLS) / _CELLS
    candidates = [(u, np.empty(0)) for u in directions]
    candidates += [(u, np.quantile(both @ u, levels)) for u in directions]
    best = max(candidates, key=score)
    signs = np.where(pieces(*best, slice(m)).mean(axis=1) < 0, -1, 1)
    return signs @ pieces(*best, slice(m, None))
