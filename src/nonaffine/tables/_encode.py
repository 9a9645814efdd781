"""From named columns to a model: which rows, which clients, and what numbers."""

import numpy as np

from .._inputs import Array, Number, require_memory
from ..losses import LeastSquares, Logistic
from ._column import Column, Words
from ._result import Table
from ._spelling import listed

_LOGISTIC_RIDGE = 0.01  # with none, classes that a plane separates leave no minimiser
_MOST_WORDS = 100  # in a feature: with more it is a name or a date, and each costs a column


def encode(columns: list[Column], ridge: Number | None) -> Table:
    """Build the clients from the target, the client and the features, in that order."""
    target, client, *features = columns
    for column in columns:
        column.require_clear_gaps(is_client=column is client)
    rows, about_rows = _complete_rows(columns)
    holders = _holders(client, rows)

    outcome = _varying(target, rows)
    values = [_varying(column, rows) for column in features]
    x, coefficients = _design(features, values, len(rows))
    y, classes, unit = _targets(target, outcome)
    if classes:
        ridge = _LOGISTIC_RIDGE if ridge is None else ridge
        model = f"logistic regression for {target.name}, with {classes[1]} as class 1 "
        model += f"({int(y.sum()):,}) and {classes[0]} as class 0 ({int((1 - y).sum()):,})"
    else:
        ridge, model = ridge or 0, f"least squares for {_describe(target, outcome)}"

    order = np.argsort(
        holders.codes.astype(np.min_scalar_type(len(holders.values))), kind="stable"
    )
    return Table(
        (Logistic if classes else LeastSquares)(x, y, ridge=ridge),
        np.split(order, np.cumsum(holders.counts)[:-1]),
        names=tuple(holders.values),
        coefficients=coefficients,
        target=target.name,
        unit=unit,
        summary=(
            ("Model", f"{model}; ridge {float(ridge):g}"),
            *(("Feature", _describe(*pair)) for pair in zip(features, values, strict=True)),
            ("Rows", about_rows),
            ("Clients", f"{len(holders.values):,} by {client.name}: {holders}"),
        ),
    )


def _complete_rows(columns: list[Column]) -> tuple[Array, str]:
    """Return the rows with no gap, and an account of the others. A blank row is not counted."""
    filled = np.array([column.filled for column in columns])
    present, rows = filled.any(axis=0), np.flatnonzero(filled.all(axis=0))
    if not (total := np.count_nonzero(present)):
        raise ValueError("the table has no rows below its header: save it again, with its data")
    gaps = {column.name: total - np.count_nonzero(column.filled) for column in columns}
    worst_first = sorted(gaps, key=lambda name: -gaps[name])
    where = listed([f"{name} ({gaps[name]:,})" for name in worst_first if gaps[name]])
    if (lost := total - len(rows)) > total / 2:
        raise ValueError(
            f"{lost:,} of the {total:,} rows have a gap, in {where}. Fill the gaps, do without "
            "that column, or drop those rows yourself"
        )
    left_out = f"; {lost:,} left out for a gap in {where}" if lost else ""
    if lost:
        _require_every_client(columns, filled)
    return rows, f"{len(rows):,} used{left_out}"


def _require_every_client(columns: list[Column], filled: Array) -> None:
    # A row that fills the client's column alone is a note, such as the table's source.
    named = np.flatnonzero(filled[1] & (filled[0] | filled[2:].any(axis=0)))
    holders = columns[1].words(named)
    kept = np.bincount(holders.codes, weights=np.logical_and.reduce(filled)[named])
    for k in np.flatnonzero((kept < 2) & (holders.counts > 1)):
        its_rows = named[holders.codes == k]
        worst = columns[filled[:, its_rows].sum(axis=1).argmin()]
        raise ValueError(
            f"client {holders.values[k]!r} would keep {int(kept[k])} of its {len(its_rows):,} "
            f"rows, because of gaps in column {worst.name!r}. Fill them, do without that column, "
            "or drop the client yourself"
        )


def _holders(client: Column, rows: Array) -> Words:
    holders = client.words(rows)
    if (alone := holders.counts[holders.codes] == 1).any():
        raise ValueError(
            f"{client.cell(rows[alone.argmax()])}, and no other complete row does. A client needs "
            "two rows: remove this one if it is a total or a note, or correct its spelling"
            + (
                ". Most rows are like it, so is this the right column?"
                if alone.mean() > 0.5
                else ""
            )
        )
    return holders


def _varying(column: Column, rows: Array) -> Array | Words:
    numbers = column.numbers(rows)
    values = column.words(rows) if numbers is None else numbers
    x = values.codes if isinstance(values, Words) else values
    if x.min() == x.max():
        raise ValueError(
            f"{column.cell(rows[0])}, as does every row in use. Name a column that varies instead"
        )
    return values


def _standardised(x: Array) -> tuple[Array, float]:
    """Return the values with mean 0 and standard deviation 1, and what that deviation was."""
    size = max(-x.min(), x.max())  # so that no square overflows
    x = x / size
    x -= x.mean()
    deviation = np.sqrt(x @ x / len(x))
    return np.divide(x, deviation, out=x), float(size * deviation)


def _design(
    features: list[Column], values: list[Array | Words], n: int
) -> tuple[Array, tuple[str, ...]]:
    """Return the matrix of features, with the intercept's ones last, and its columns' names."""
    names = []
    for column, x in zip(features, values, strict=True):
        if not isinstance(x, Words):
            names.append(column.name)
        elif len(x.values) <= min(_MOST_WORDS, max(n / 2, 2)):
            names += [f"{column.name} = {value}" for value in x.values[1:]]
        else:
            raise ValueError(
                f"feature {column.name!r} has {len(x.values):,} different words in {n:,} rows, "
                f"such as {x.values[0]!r}; the limit is {_MOST_WORDS}, and half the rows. Leave "
                "it out if it is a name, or turn it into numbers if it is a date or an amount"
            )
    require_memory(n * (len(names) + 1), "the features", "name fewer, or use fewer rows")
    blocks = [
        np.arange(1, len(x.values))[:, None] == x.codes
        if isinstance(x, Words)
        else _standardised(x)[0]
        for x in values
    ]
    return np.vstack([*blocks, np.ones(n)]).T, (*names, "intercept")


def _targets(target: Column, values: Array | Words) -> tuple[Array, list[str], float | None]:
    """Return labels and the two classes, or standardised numbers and their unit."""
    if isinstance(values, Words):
        if len(values.values) > 2:
            raise ValueError(
                f"target {target.name!r} must hold numbers or two values, but has "
                f"{len(values.values):,}: {values}. To tell one from the rest, pass a DataFrame "
                f"in which that column is table[{target.name!r}] == {values.values[0]!r}"
            )
        return values.codes, values.values, None
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        return (values == high).astype(int), [_number(low), _number(high)], None
    y, unit = _standardised(values)
    return y, [], unit


def _number(x: float) -> str:
    return f"{x:.8g}"  # with no mark for thousands, which could be taken for a decimal one


def _describe(column: Column, values: Array | Words) -> str:
    if isinstance(values, Words):
        return f"{column.name}: {values}"
    return f"{column.name}, from {_number(values.min())} to {_number(values.max())}"
