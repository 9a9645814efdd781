"""One column of a table, understood as numbers or as words."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import Array
from ._spelling import is_ambiguous, listed, proven_marks, reading, tidy

GAPS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")


@dataclass(frozen=True)
class Habits:
    """What is known of how a table was written.

    Attributes:
        decimal: The decimal mark of a column that fits either, if it is known.
        doubted: If it is not, the marks that could as well group thousands.
        gaps: The words, in lower case, that stand for an empty cell.
    """

    decimal: str | None
    doubted: str
    gaps: frozenset[str]


@dataclass(frozen=True)
class Words:
    """A column's distinct values, in order, with their counts and each row's place among them."""

    values: list[str]
    counts: Array
    codes: Array

    def __str__(self) -> str:
        pairs = zip(self.values, self.counts, strict=True)
        return listed([f"{value} ({count:,})" for value, count in pairs])


class Column:
    """A named column. Its methods take ``rows``, the positions of the rows in use.

    Attributes:
        filled: For each row, whether its cell has a value.
    """

    def __init__(self, cells: pd.Series, habits: Habits, *, is_words: bool) -> None:
        self.name, self._cells, self._habits = str(cells.name).strip(), cells, habits
        self._is_words, self._is_numbers = is_words, cells.dtype.kind in "iuf"
        if cells.dtype.kind in "cmM":
            raise ValueError(
                f"column {self.name!r} has the type {cells.dtype}: turn it into real numbers first"
            )
        self.filled = cells.notna().to_numpy()
        if not self._is_numbers:
            self._codes, self._texts = _distinct(cells)
            blank = habits.gaps | {""}
            is_value = [text.casefold() not in blank for text in self._texts]
            self.filled = np.array([*is_value, False])[self._codes]

    def cell(self, row: int) -> str:
        """Quote a cell, and say where it is."""
        index = self._cells.index
        place = f"{index.name or 'index'} {index[row]}"
        return f"column {self.name!r}, {place}, holds {str(self._cells.iloc[row]).strip()!r}"

    def require_clear_gaps(self, *, is_client: bool) -> None:
        """Refuse an NA that could be a name: that of a client, or a code among codes like EU."""
        if self._is_numbers or "na" not in self._habits.gaps or "NA" not in self._texts:
            return
        if is_client or any(
            re.fullmatch("[A-Z]{2}", x) for x in set(self._texts) - {"NA", "NO"}
        ):
            row = int(np.argmax(self._codes == self._texts.index("NA")))
            raise ValueError(
                f"{self.cell(row)}. If that is a name, pass keep_default_na=False; if it marks a "
                'gap, pass na_values=["NA"]'
            )

    def words(self, rows: Array) -> Words:
        """Merge spellings that differ in case, and keep the most usual one."""
        codes, texts = (
            _distinct(self._cells) if self._is_numbers else (self._codes, self._texts)
        )
        codes = codes[rows]
        counts = np.bincount(codes, minlength=len(texts))
        usual: dict[str, str] = {}
        for k in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            usual.setdefault(texts[k].casefold(), texts[k])
        place = {key: k for k, key in enumerate(sorted(usual))}
        codes = np.array([place.get(text.casefold(), -1) for text in texts], dtype=int)[codes]
        return Words([usual[key] for key in place], np.bincount(codes), codes)

    def numbers(self, rows: Array) -> Array | None:
        """Return the values, or None if the column is not mostly of numbers."""
        if self._is_words:
            return None
        x = (
            self._cells.to_numpy(float, na_value=np.nan)[rows]
            if self._is_numbers
            else self._parsed(rows)
        )
        if x is not None:
            self._refuse(rows, ~np.isfinite(x), "which is not finite. Correct it, or empty it")
        return x

    def _parsed(self, rows: Array) -> Array | None:
        codes, used = pd.factorize(self._codes[rows])
        texts = [self._texts[k] for k in used]
        readings = [reading(text) for text in texts]
        units = Counter(r.unit for r in readings if r.values)
        unit = units.most_common(1)[0][0] if units else ""
        fits = np.array([bool(r.values) and r.unit == unit for r in readings])
        # One frequent value, such as "1st" among "2nd" and "3rd", does not make its ending a unit.
        if fits.mean() <= 0.5 and (unit or fits[codes].mean() <= 0.5):
            return None
        self._refuse(
            rows,
            ~fits[codes],
            "but most of it is numbers" + (f" in {unit!r}" if unit else "") + ". Correct that "
            "cell; or list it in na_values=[...] if it marks a gap; or pass "
            f'dtype={{{self.name!r}: "category"}} if the column holds categories',
        )

        votes = Counter(mark for r in readings for mark in proven_marks([r]))
        mark = votes.most_common(1)[0][0] if votes else self._habits.decimal
        if mark is None:
            for sign in self._habits.doubted:
                unclear = [
                    is_ambiguous(r) and sign in x for r, x in zip(readings, texts, strict=True)
                ]
                self._refuse(
                    rows,
                    np.array(unclear)[codes],
                    f'which has two readings. Pass thousands="{sign}" if that mark groups '
                    f'thousands, or decimal="{sign}" if it starts the decimals',
                )
        x = np.array([r.values.get(mark or ".", np.nan) for r in readings])[codes]
        self._refuse(
            rows, np.isnan(x), f"but its decimal mark is {mark!r} elsewhere. Correct it"
        )
        return x

    def _refuse(self, rows: Array, bad: Array, reason: str) -> None:
        if bad.any():
            raise ValueError(f"{self.cell(rows[bad.argmax()])}, {reason}")


def _distinct(cells: Any) -> tuple[Array, list[str]]:
    """Return each cell's place among the distinct ones, or -1 if it is empty, and those as text."""
    codes, values = pd.factorize(cells)
    return codes, [tidy(str(value)).strip('"') for value in values.tolist()]
