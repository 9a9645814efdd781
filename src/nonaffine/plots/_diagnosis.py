"""The picture of a diagnosis: violations along training, the runs' ends, and one sample's pull."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..diagnosis import Diagnosis
from ._style import _RC, COLOURS, figure, label

_MARKS = {
    "converged": ("o", "rule"),
    "flat": ("_", "rule, on a flat set"),
    "unsettled": ("x", "rule, not settled"),
}


def diagnosis(result: Diagnosis, *, colour: str = COLOURS["accent"]) -> Figure:
    """Draw what :func:`~nonaffine.diagnose` found, with the mean in grey.

    Args:
        result: The diagnosis.
        colour: The rule's, such as ``COLOURS["median"]``.
    """
    if not isinstance(result, Diagnosis):
        raise TypeError(f"result must come from diagnose(rule, losses), got {result!r}")
    with mpl.rc_context(_RC):
        fig, unused = figure(height=5.6)
        unused.remove()
        axes = fig.subplot_mosaic("aa;bc", height_ratios=[2, 3])
        _violations(axes["a"], result)
        _ends(axes["b"], result, colour)
        _shifts(axes["c"], result, colour)
        _key(fig)
    return fig


def _key(fig: Figure) -> None:
    """Explain the marks in a box under the panels, where it cannot be taken for data."""
    lines = [line for ax in fig.axes for line in ax.get_legend_handles_labels()[0]]
    marks = {str(line.get_label()): line for line in lines}
    if marks:
        columns = 2 if len(marks) > 3 else 3
        style: dict[str, Any] = {"frameon": True, "handletextpad": 0, "columnspacing": 1}
        fig.legend(
            handles=list(marks.values()), loc="outside lower center", ncols=columns, **style
        )


def _note(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.6, text, color=COLOURS["mean"], ha="center", transform=ax.transAxes)


def _violations(ax: Axes, result: Diagnosis) -> None:
    colour = COLOURS["violation" if result.violation else "safe"]
    ax.plot(result.times, result.sizes, "o-", color=colour, ms=4, clip_on=False)
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.set(title="Largest confirmed violation", xlabel="step", ylabel="per unit of L")
    ax.set(xlim=(0, None), ylim=(0, 1.15 * result.sizes.max() or 1))
    if not result.violation:
        _note(ax, "none found")


def _ends(ax: Axes, result: Diagnosis, colour: str) -> None:
    ax.set(title="Where the runs end", xlabel="distance from the mean's end", ylabel="loss")
    outcomes = np.array(result.outcomes)
    if result.mean_outcome == "diverged" or (outcomes == "diverged").all():
        _note(ax, "diverged")
        return
    distance = np.linalg.norm(result.ends - result.mean_end, axis=1)
    height, mean_height = result.loss, result.mean_loss
    if found := result.predictions:
        is_share = found.measure == "accuracy"
        height, mean_height = found.scores, found.mean_score
        ax.set(ylabel="accuracy" if is_share else "prediction error")
        if is_share:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
    elif np.isnan(mean_height):  # a formula that gives no values
        height, mean_height = np.arange(1, len(outcomes) + 1), 0
        ax.set(ylabel="runs", yticks=[])
    ax.plot(0, mean_height, "s", color=COLOURS["mean"], ms=8, label="mean")
    for outcome, (mark, name) in _MARKS.items():
        if (among := outcomes == outcome).any():
            ax.plot(distance[among], height[among], mark, color=colour, label=name)
    if lost := result.outcomes.count("diverged"):
        ax.set_title(f"Where the runs end\n({lost} diverged)")
    if len(result.equilibria) > 1:
        runs = np.flatnonzero(outcomes == "converged")
        nearest = np.linalg.norm(result.ends[runs, None] - result.equilibria, axis=2).argmin(1)
        _, firsts, counts = np.unique(nearest, return_index=True, return_counts=True)
        for k, count in zip(runs[firsts], counts, strict=True):
            label(ax, (distance[k], height[k]), f"×{count}", colour, xytext=(0, 10))
    # An invisible point keeps the axes from zooming in on rounding errors.
    ax.update_datalim([(0.05 * np.linalg.norm(result.mean_end), 0.99 * mean_height)])
    ax.margins(0.15)


def _shifts(ax: Axes, result: Diagnosis, colour: str) -> None:
    ax.set(title="Replacing one sample", xlabel="trials, sorted", ylabel="shift of the end")
    if not len(result.swaps) or "diverged" in (result.outcomes[0], result.mean_outcome):
        _note(ax, "not measured")
        return
    # The scale is linear below this, so that a shift of zero has a place.
    floor = 1e-3 * max(result.mean_shifts.max(), 1e-6 * np.linalg.norm(result.mean_end)) or 1e-9
    rank = np.arange(1, len(result.swaps) + 1)
    ax.plot(rank, np.sort(result.mean_shifts), "s", color=COLOURS["mean"], ms=4)
    ax.plot(rank, np.sort(result.shifts), "o", color=colour, ms=4, label="rule")
    ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(floor)), linscale=0.5)
    ax.set_ylim(-floor / 3, 3 * max(result.shifts.max(), result.mean_shifts.max(), floor))
    ax.locator_params(axis="x", integer=True, nbins=5)
    if result.unfinished:
        ax.set_title(f"Replacing one sample\n({result.unfinished} not settled)")
