"""A rule's output on a family's gradients, at any number of points."""

from collections.abc import Sequence

import numpy as np

from .. import rules
from .._calling import Caller, stages
from .._inputs import Array, is_finite, numbers
from .._pieces import in_pieces
from ._family import Losses


def aggregate(
    calls: Sequence[Caller],
    losses: Losses,
    theta: Array,
    rows: Array | None = None,
    *,
    finite_only: bool = False,
) -> Array:
    """Apply a rule to the gradients at checked points: of all losses, or of those in ``rows``.

    ``calls`` holds one rule for all points, or one for each. The gradients are formed a piece at
    a time, unless the rule asks for whole batches, and for the mean of a linear model not at all.
    With ``finite_only``, gradients that overflow never reach the rule, and give NaN.
    """

    def apply(span: slice, g: Array) -> Array:
        if finite_only and not is_finite(g):
            return np.full((*g.shape[:-2], losses.d), np.nan)
        if len(calls) == 1:
            return calls[0].consume(g)
        inputs = g.reshape(-1, *g.shape[-2:])
        answers = [call.consume(x) for call, x in zip(calls[span], inputs, strict=True)]
        return numbers("the answers", np.array(answers)).reshape(*g.shape[:-2], losses.d)

    def piece(span: slice, points: Array, chosen: Array | None) -> Array:
        return apply(span, losses._gradients(points, chosen))

    if len(calls) == 1 and (parts := stages(calls[0].function)):
        rule, advance = parts
        gradient = aggregate([Caller(rule)], losses, theta, rows, finite_only=finite_only)
        return advance(gradient) if is_finite(gradient) else gradient
    if calls[0].function is rules.mean:
        with np.errstate(over="ignore", invalid="ignore"):
            mean = in_pieces(
                lambda _, x, chosen: losses._mean_gradient(x, chosen),
                losses._mean_cost(rows),
                theta,
                rows,
            )
        if is_finite(mean):  # or else the rule itself, which is careful, has a try
            return mean
    if calls[0].batched and not calls[0].is_ours:  # it may hold something for each point
        return apply(slice(None), losses.gradients(theta, rows))
    return in_pieces(piece, losses._cost(rows), theta, rows)
