"""Rules that score candidates by the distances between inputs, and keep the best."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs import Array, integer, require_memory, trim_count
from .._pieces import BLOCK, spans
from ._stack import EPS, average, checked, refuse_nan, stack

SMEA_LIMIT = 10**9  # matrix entries over all subsets: about a minute of eigenvalues
_SMALL, _LARGE = 2.0**-800, 2.0**800  # squares between these have lost nothing to their range
_SHORTLIST_FROM = 2**19  # n * n * d: for less work, all the differences are quicker
_SAMPLED_COLUMNS = 64  # enough to find an input that is no outlier
_GRAM = 2**19  # inner products held at once
_GRAM_ROUNDINGS = 16  # times (n + d) * EPS: covers the products, the centring, and a tie
_SQUARE_ARRAYS = 2  # the distances between inputs, and a working copy


def _squared_distances(x: Array, zoom: float, chosen: Array | None = None) -> Array:
    """Return the ``(batch, n, n)`` squared distances between the inputs times ``zoom``.

    With ``chosen``, return those rows alone. They come from differences, since inner products
    cancel under an offset. An infinite input is infinitely far from every input, itself included.
    """
    batch, n, d = x.shape
    squares = np.zeros((batch, n if chosen is None else len(chosen), n), dtype=x.dtype)
    for columns in spans(d, batch * n, 2 * BLOCK):
        part = x[..., columns] * zoom if zoom < 1 else np.ascontiguousarray(x[..., columns])
        ends = part if chosen is None else part[:, chosen]
        for rows in spans(ends.shape[1], part.size, BLOCK // 4):
            others = slice(rows.start if chosen is None else 0, None)  # each pair once
            gaps = ends[:, rows, None] - part[:, None, others]
            if zoom > 1:
                gaps *= zoom
            squares[:, rows, others] += np.vecdot(gaps, gaps)
    if chosen is None:
        squares = np.maximum(squares, squares.swapaxes(1, 2))
    return squares if x.dtype == object else np.fmin(squares, np.inf)  # inf - inf gave NaN


def _nearest_sum(squares: Array, count: int) -> Array:
    """Add up the distances to ``count`` neighbours. The nearest of all is the input itself."""
    return np.sort(squares)[..., : count + 1].sum(axis=-1)


def _shortlist(x: Array, count: int) -> Array:
    """Return the inputs of one problem that may win Krum, judging by inner products.

    Those are quick, but cancel. So they are taken about a central input, and each score gets an
    interval that covers the worst rounding. An overflow leaves every input on the list.
    """
    n, d = x.shape
    sample = x[:, :: 1 + d // _SAMPLED_COLUMNS]
    centre = x[abs(sample - np.sort(sample, axis=0)[n // 2]).sum(axis=1).argmin()]
    slack, lower, upper = _GRAM_ROUNDINGS * (n + d) * EPS, np.empty(n), np.empty(n)
    for rows in spans(n, n, _GRAM):
        gram, lengths = np.zeros((len(lower[rows]), n)), np.zeros(n)
        for columns in spans(d, n, max(2 * BLOCK, _SAMPLED_COLUMNS * n)):
            y = x[:, columns] - centre[columns]
            gram += y[rows] @ y.T
            lengths += np.vecdot(y, y)
        for bound, factor in (lower, 1 - slack), (upper, 1 + slack):
            squares = factor * (lengths[rows, None] + lengths) - 2 * gram
            bound[rows] = _nearest_sum(squares, count)
        if not lengths.max() < _LARGE:
            return np.arange(n)
    return np.flatnonzero(lower <= upper.min() + _SMALL)


def _select(x: Array, members: Array, score: Callable[[Array, float], Array]) -> Array:
    """Average the inputs in the first row of ``members`` that has the least score.

    ``score`` takes problems ``(batch, n, d)``, and a factor by which to scale them first.
    """
    refuse_nan(x)
    n, d = x.shape[-2:]
    require_memory(_SQUARE_ARRAYS * n * n, f"comparing the {n:,} inputs in g", "use fewer")
    problems, result = x.reshape(-1, n, d), np.empty((*x.shape[:-2], d), dtype=x.dtype)
    for span in spans(len(problems), max(n * d, n * n, len(members))):
        block = problems[span]
        scores = score(block, 1)
        least = scores.min(axis=1, keepdims=True)
        if x.dtype != object:
            # Where the winner's squares left the range of floats, look again at another scale.
            for lost, zoom in (
                (least[:, 0] < _SMALL, 2.0**700),
                (least[:, 0] > _LARGE, 2.0**-700),
            ):
                if lost.any():
                    scores[lost] = score(block[lost], zoom)
            least = scores.min(axis=1, keepdims=True) * (1 + 4 * (n + d) * EPS)
        winners = members[(scores <= least).argmax(axis=1)]
        chosen = average(block[np.arange(len(block))[:, None], winners])
        result.reshape(-1, d)[span] = np.where(least < np.inf, chosen, np.nan)
    return checked(result, x)


@np.errstate(all="ignore")
def krum(g: Any, f: int, *, neighbours: int | None = None) -> Array:
    """Return the input with the least sum of squared distances to its nearest neighbours.

    Libraries disagree on how many neighbours count. The default is Flower's ``n - f - 2``,
    or 1 if that is less; ByzFL uses ``n - f - 1``. A tie goes to the lowest index. An
    infinite input is never returned. Time grows with ``n**2``, and ``n`` may be at
    most 11,585.

    Args:
        g: The inputs, shape ``(..., n, d)``.
        f: How many outliers to allow for: an integer with ``0 <= 2f < n``.
        neighbours: How many of the other inputs enter each score, from 1 to ``n - 1``.

    Example:
        >>> g = [[-4, 3], [5, -5], [0, -5], [4, -5], [2, -5]]
        >>> krum(g, f=1), krum(g, f=1, neighbours=3)
        (array([ 4., -5.]), array([ 2., -5.]))
    """
    x = stack(g, exact=True)
    n = x.shape[-2]
    count = max(1, n - trim_count(n, f) - 2)
    if neighbours is not None:
        count = integer("neighbours", neighbours, least=1)
        if count >= n:
            raise ValueError(f"neighbours must be at most n - 1 = {n - 1}, got {count}")

    def score(problems: Array, zoom: float) -> Array:
        if x.dtype == object or n * n * x.shape[-1] < _SHORTLIST_FROM:
            return _nearest_sum(_squared_distances(problems, zoom), count)
        scores = np.full(problems.shape[:2], np.inf)
        for problem, found in zip(problems, scores, strict=True):
            listed = _shortlist(problem, count)
            for span in spans(len(listed), n, _GRAM):
                squares = _squared_distances(problem[None], zoom, listed[span])[0]
                found[listed[span]] = _nearest_sum(squares, count)
        return scores

    return _select(x, np.arange(n)[:, None], score)


@np.errstate(all="ignore")
def smea(g: Any, f: int) -> Array:
    """Average the ``n - f`` inputs whose covariance has the smallest top eigenvalue, in floats.

    Paper A names this rule, smallest maximum eigenvalue averaging, without defining it.
    Every subset is tried, and a tie goes to the first in lexicographic order. A subset with
    an infinite input is never chosen.

    Args:
        g: The inputs, shape ``(..., n, d)``.
        f: How many inputs to leave out: an integer with ``0 <= 2f < n``.

    Raises:
        ValueError: At once, if the number of subsets times ``(n - f)**2`` exceeds ``10**9``.
            Every ``f`` is allowed up to ``n = 25``.

    Example:
        >>> smea([[0, 0], [2, 0], [1, 3], [50, 50]], f=1)
        array([1., 1.])
    """
    x = stack(g)
    n = x.shape[-2]
    f = trim_count(n, f)
    if f == 0:
        return checked(average(x), x)
    size = n - f
    if math.comb(n, min(f, 30)) * size**2 > SMEA_LIMIT:  # 30 is far past the limit already
        raise ValueError(
            f"n={n} and f={f} give too many subsets: smea tries all C(n, f) of them, and "
            f"allows {SMEA_LIMIT // size**2:,} of size {size}. Lower f or n, or use another rule"
        )
    indices = itertools.chain.from_iterable(itertools.combinations(range(n), size))
    subsets = np.fromiter(indices, dtype=np.min_scalar_type(n)).reshape(-1, size)
    centring = np.eye(size) - 1 / size

    def score(problems: Array, zoom: float) -> Array:
        # Centring a subset's squared distances on both sides gives -2 times the Gram matrix
        # of its centred inputs, whose top eigenvalue is that of the covariance times n - f.
        squares = _squared_distances(problems, zoom)
        scores = np.empty((len(squares), len(subsets)))
        for span in spans(len(subsets), len(squares) * size**2):
            within = squares[:, subsets[span, :, None], subsets[span, None, :]]
            far = within.max(axis=(2, 3)) > 2.0**900
            within[far] = 0
            lowest = np.linalg.eigvalsh(centring @ within @ centring)[..., 0]
            scores[:, span] = np.where(far, np.inf, abs(lowest))
        return scores

    return _select(x, subsets, score)
