"""How well the runs' ends predict, in terms that the owner of the data would use."""

from dataclasses import dataclass

import numpy as np

from .._inputs import Array
from ..losses import Clients, LeastSquares, Logistic, Losses
from ..tables import Table


@dataclass(frozen=True, eq=False)
class Predictions:
    """Scores on the rows that were trained on. Every row counts equally, whoever holds it.

    Attributes:
        measure: ``"accuracy"``, the share of labels predicted rightly, or ``"error"``, the root
            mean square of the residuals. For a table, that is in the target's own units.
        target: The name of the target.
        scores: The score at each of the rule's ends. The first run began at the origin.
        mean_score: The score at the mean's end.
        constant_score: That of predicting the average target, or the commoner label, for all.
        change: How far the first run's predictions are from the mean's: the share of labels that
            differ, or the root mean square of the differences.
    """

    measure: str
    target: str
    scores: Array
    mean_score: float
    constant_score: float
    change: float


@np.errstate(over="ignore", invalid="ignore")  # at the end of a run that diverged
def predictions(losses: Losses, ends: Array, mean_end: Array) -> Predictions | None:
    """Score the ends of a linear model's runs. Other losses make no predictions."""
    samples = losses.samples if isinstance(losses, Clients) else losses
    if not isinstance(samples, LeastSquares | Logistic):
        return None
    held = (
        np.unique(np.concatenate(losses.groups)) if isinstance(losses, Clients) else slice(None)
    )
    x, y = np.asarray(samples.features, dtype=float), samples.targets[held].astype(float)
    target, unit = (
        (losses.target, losses.unit) if isinstance(losses, Table) else ("the target", 1)
    )
    has_labels = isinstance(samples, Logistic)

    def predict(theta: Array) -> Array:
        return (x @ theta > 0 if has_labels else x @ theta)[held]

    def apart(one: Array, other: Array) -> float:
        if has_labels:
            return float(np.mean(one != other))
        return float((unit or 1) * np.sqrt(np.mean((one - other) ** 2)))

    def score(predicted: Array) -> float:
        return 1 - apart(predicted, y) if has_labels else apart(predicted, y)

    return Predictions(
        measure="accuracy" if has_labels else "error",
        target=target,
        scores=np.array([score(predict(theta)) for theta in ends]),
        mean_score=score(predict(mean_end)),
        constant_score=score(y.mean() > 0.5 if has_labels else y.mean()),
        change=apart(predict(ends[0]), predict(mean_end)),
    )
