"""What ``stability`` returns, and its printed summary."""

import math
from dataclasses import dataclass

from .._account import account
from ..distances import Bracket
from ..losses import LeastSquares, Logistic


@dataclass(frozen=True, eq=False)
class Stability:
    """What :func:`~nonaffine.stability` found. Print it for a summary.

    Attributes:
        bound: Ours, on W1 at every step up to ``steps``. It covers any one sample replaced by any
            other with a row no longer than R, and a target no larger in size than Y.
        step_limit: From this step size on, ``bound`` is infinite and nothing is run.
        constants: R and Y, and paper B's ``mu``, ``K1``, ``K2``, ``D`` and ``E``.
        paper: For each of paper B's theorems, its bound with our re-derived constants, or a text
            that says why it gives none here.
        neighbour: The worst that the search found, by full-batch descent; None if nothing was run.
        measured: The bracket on W1 for that neighbour, at the last measured step. It is None if
            nothing was run, or if too many paths would be needed.
        measured_steps: How many steps were run: ``steps``, or 2,000 for all times. It is at most
            10,000, and fewer if steps × n × d would pass 10⁹.
        full_batch_distance: How far that neighbour moves full-batch descent in as many steps.
        samples: The losses that SGD draws from.
        eta: The step size.
        batch: The size of a minibatch.
        steps: The time, or None for all times.
    """

    bound: float
    step_limit: float
    constants: dict[str, float]
    paper: dict[str, float | str]
    neighbour: LeastSquares | Logistic | None
    measured: Bracket | None
    measured_steps: int
    full_batch_distance: float | None
    samples: LeastSquares | Logistic
    eta: float
    batch: int
    steps: int | None

    def __repr__(self) -> str:
        lines = [(name, _verdict(x)) for name, x in self.paper.items()]
        values = ", ".join(f"{name}={x:.3g}" for name, x in self.constants.items())
        lines += [("Constants", values), ("Our bound", self._bound())]
        if self.neighbour is not None:
            lines.append(("Measured", self._measured()))
        return account(lines)

    def _bound(self) -> str:
        if self.bound == math.inf:
            return (
                f"none: with batches of {self.batch:,} it needs eta below {self.step_limit:.4g},"
                f" and eta is {self.eta:g}. Nothing was run. Take a smaller step; a larger batch"
                " or standardised features may raise the limit"
            )
        time = "at all times" if self.steps is None else f"up to step {self.steps:,}"
        target = "either label" if isinstance(self.samples, Logistic) else "|y| <= Y"
        return (
            f"{self.bound:.3g} on W1, {time}, if one of the {self.samples.n:,} samples is replaced"
            f" by any with |x| <= R and {target}. It needs eta below {self.step_limit:.3g}"
        )

    def _measured(self) -> str:
        where = f"for a bad neighbour at step {self.measured_steps:,}"
        if self.measured is None:
            text = f"{where}, full-batch descent moves by {self.full_batch_distance:.3g}"
            return f"{text}. For SGD, a bracket on W1 would take too many paths"
        low, high = self.measured.lower[0], self.measured.upper[0]
        if self.measured.confidence == 1:
            text = f"{where}, W1 is {high:.3g}"
        else:
            text = f"{where}, W1 lies between {low:.3g} and {high:.3g}"
            text += f", with {self.measured.confidence:.1%} confidence"
        if low > 0:
            text += f". The bound is at most {self.bound / low:.1f} times that"
        return text


def _verdict(bound: float | str) -> str:
    if isinstance(bound, str):
        return f"does not apply: {bound}"
    return f"applies, and as we re-derived it gives {bound:.3g}"
