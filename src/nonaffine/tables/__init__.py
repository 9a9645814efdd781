"""From a table, with one row for each sample, to clients' losses. Needs the extra ``[tables]``."""

from collections.abc import Iterable
from typing import Any

from .._inputs import Number, non_negative
from ._result import Table

__all__ = ["Table", "clients"]


def clients(
    source: Any,
    *,
    target: str,
    client: str,
    features: Iterable[str],
    ridge: Number | None = None,
    **options: Any,
) -> Table:
    """Read a table into one loss for each client. Print the result to see what was understood.

    A target with two values gets logistic regression, and any other least squares. Columns of
    numbers are standardised, a feature of words becomes one indicator for each value but the
    first, and an intercept comes last. Rows with a gap in a named column are left out and counted.
    Names of columns, clients and categories are matched whatever their case and spacing.

    Args:
        source: The path of a text file of up to 1 GB, such as a CSV file, or a pandas DataFrame.
            The file's separator, header line and decimal mark are found for you.
        target: The column to predict.
        client: The column that says who holds each row.
        features: The columns to predict it from. All other columns are ignored.
        ridge: The penalty λ; unless given, 0.01 for logistic regression and 0 for least squares.
        **options: For ``pandas.read_csv``, such as ``na_values=[-999]`` or ``encoding="cp1251"``.
            With ``dtype={"site": "category"}`` a feature's numbers count as words. ``decimal`` or
            ``thousands`` settles a column such as 1,200, and serves a DataFrame too.

    Raises:
        ValueError: If the table is ambiguous or cannot be used. The message names the cause,
            and the cure.

    Example:
        >>> import pandas as pd
        >>> visits = pd.DataFrame({
        ...     "age": [31, 45, 52, 60, None], "smokes": ["no", "Yes", "no", "yes", "no"],
        ...     "pulse": [62, 80, 71, 87, 66], "ward": ["A", "A", "B", "B", "B"],
        ... })
        >>> print(clients(visits, target="pulse", client="ward", features=["age", "smokes"]))
        Model         least squares for pulse, from 62 to 87; ridge 0.
        Feature       age, from 31 to 60.
        Feature       smokes: no (2), Yes (2).
        Rows          4 used; 1 left out for a gap in age (1).
        Clients       2 by ward: A (2), B (2).
    """
    try:  # here, so that the rest of the package needs NumPy alone
        from ._encode import encode
        from ._source import read
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"tables.clients needs {error.name}: install nonaffine with the extra [tables], "
            "or run pip install pandas charset-normalizer"
        ) from error
    if not isinstance(features, Iterable):
        raise TypeError(f"features must list the names of columns, got {features!r}")
    if ridge is not None:
        ridge = non_negative("ridge", ridge)
    names = [features] if isinstance(features, str) else list(features)
    return encode(
        read(source, [str(name) for name in (target, client, *names)], options), ridge
    )
