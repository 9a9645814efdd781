"""Clients that remember the table they came from."""

from collections.abc import Iterable
from typing import Any, Self

from .._account import account
from ..losses import Clients, Losses


class Table(Clients):
    """The ``Clients`` that :func:`clients` returns. Print it to see what was understood.

    Attributes:
        names: The clients' names, in the order of ``groups``.
        coefficients: What each coordinate of θ multiplies. The last is the intercept.
        target: The name of the target's column.
        unit: The standard deviation that the target was divided by; None if it has two classes.
        summary: The printed lines, each as a heading and a text.
    """

    def __init__(
        self,
        samples: Losses,
        groups: Iterable[Any],
        *,
        names: tuple[str, ...],
        coefficients: tuple[str, ...],
        target: str,
        unit: float | None,
        summary: tuple[tuple[str, str], ...],
    ) -> None:
        super().__init__(samples, groups)
        self.names, self.coefficients = names, coefficients
        self.target, self.unit, self.summary = target, unit, summary

    def replace(self, i: int, *args: Any, **kwargs: Any) -> Self:
        """Return the clients with sample ``i`` replaced, in standardised units."""
        new = super().replace(i, *args, **kwargs)
        vars(new)["summary"] = (*self.summary, ("Since then", f"sample {i} was replaced"))
        return new

    def __str__(self) -> str:
        return account(self.summary)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))  # for a notebook; messages keep the short repr
