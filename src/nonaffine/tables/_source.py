"""From a file or a DataFrame to the columns that the reader named."""

import csv
import io
import math
import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from ._column import GAPS, Column, Habits
from ._spelling import column_key, position, proven_marks, reading, tidy

_MOST_BYTES = 10**9  # reading takes several times a file's size in memory
_TOP = 2**18  # characters at the start of a file, in which the header must lie
_SAMPLE = 100  # rows that show how a file writes its numbers
_SEPARATORS = "\t;|,"  # a column's name may hold a comma, so that is the last choice
# What spreadsheets save. Given a free choice, the library takes Western text for Czech.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NO_MARK = "\a"  # a character that no number holds
_OWN_LAYOUT = {"header", "names", "skiprows"}
_NOT_TEXT = (
    "If it is an Excel workbook, save it as CSV, or pass pandas.read_excel(path) in place of the "
    'path. If it is text in another encoding, name that, as in encoding="cp1251"'
)


def read(source: Any, names: list[str], options: dict[str, Any]) -> list[Column]:
    """Return the named columns. The first two are the target and the client."""
    decimal = _given_mark(options.pop("decimal", None), options.pop("thousands", None))
    if isinstance(source, pd.DataFrame):
        if options:
            raise TypeError(
                f"{min(options)} is an option for a file, but source is a DataFrame"
            )
        keys = [name for name in source.index.names if name and name not in source]
        table = source.reset_index(keys) if keys else source
        habits = Habits(decimal, doubted=",", gaps=frozenset())
        cells = [table.iloc[:, k] for k in _positions(names, list(table))]
        return [Column(x, habits, is_words=x.dtype == "category") for x in cells]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"source must be a file's path or a pandas DataFrame, got {type(source).__name__}"
        )
    path = Path(source).expanduser()
    _require_file(path)
    try:
        # pandas only warns of a first row that is too long, and drops its end.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            return _columns(path, names, decimal, options)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ValueError(
            f"the rows of {path.name} do not all fit its header. Put quotes around a cell that "
            "holds the separator, and close every quote. Counting from the header, pandas "
            f"says: {str(error).strip()}"
        ) from None
    except csv.Error as error:
        raise ValueError(
            f"{path.name} does not look like a table ({error}). Pass sep if its separator is not "
            "a comma, semicolon, tab or bar, and close every quote above the header"
        ) from None


def _given_mark(decimal: Any, thousands: Any) -> str | None:
    """Return the decimal mark that the options imply. pandas would not check the grouping."""
    if decimal not in (None, ".", ",") or (decimal and decimal == thousands):
        raise ValueError(
            f'decimal must be "." or ",", and not the same as thousands; got {decimal!r}'
        )
    return decimal or {",": ".", ".": ","}.get(thousands)


def _positions(names: list[str], header: list[Any]) -> list[int]:
    places = [position(name, header) for name in names]
    for k, place in enumerate(places):
        if place in places[2:k] or (k and place == places[0]):  # the client may be a feature
            raise ValueError(
                f"column {header[place]!r} is named twice: the target must differ from the "
                "client and from the features, and each feature is listed once"
            )
    return places


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise FileNotFoundError(
            f"there is no file {str(path)!r}. A relative path starts from {Path.cwd()}"
        )
    if (size := path.stat().st_size) > _MOST_BYTES:
        raise ValueError(
            f"{path.name} has {size:,} bytes, and the limit is {_MOST_BYTES:,}: read the columns "
            "that you need with pandas, and pass the DataFrame"
        )


def _encoding(path: Path) -> str:
    found = charset_normalizer.from_path(
        path, cp_isolation=_ENCODINGS, threshold=math.inf
    ).best()
    if found is None:
        raise ValueError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. {_NOT_TEXT}"
        )
    return found.encoding


def _header(file: str, lines: list[str], names: list[str], sep: str | None) -> tuple[int, str]:
    """Return the first row that names the most columns: the lines above it, and its text."""
    any_separator = sep if sep and len(sep) > 1 else f"[{re.escape(sep or _SEPARATORS)}]"

    def with_commas(text: str) -> str:
        return re.sub(any_separator, ",", text)

    # The separator is not yet known, so a name such as "mass, kg" counts by its first part.
    wanted = {column_key(with_commas(name).split(",")[0]) for name in names}
    rows = csv.reader(map(with_commas, lines), skipinitialspace=True)
    best, most, first = (0, ""), 0, 0
    for cells in rows:
        count = len(wanted & {column_key(cell.split(",")[0]) for cell in cells})
        if count > most:
            best, most = (
                (first, "".join(lines[first : rows.line_num])),
                count,
            )  # a name may wrap
        if most == len(wanted):
            break
        first = rows.line_num
    if most:
        return best
    if not (opening := next((line.strip() for line in lines if line.strip()), "")):
        raise ValueError(f"{file} is empty: save the table again")
    raise ValueError(
        f"no line of {file} has a column {names[0]!r} or {names[1]!r}; it starts "
        f"{opening[:200]!r}. Check the names. Pass names=[...] if there is no header, and sep if "
        f"the separator is not a comma, semicolon, tab or bar. {_NOT_TEXT}"
    )


def _separator(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(line, _SEPARATORS).delimiter


def _columns(
    path: Path, names: list[str], decimal: str | None, options: dict[str, Any]
) -> list[Column]:
    """Find the header, learn from the first rows how the cells are written, and read them all."""
    sep = options.pop("sep", None) or options.pop("delimiter", None)
    dtype, na_values = options.pop("dtype", {}), options.pop("na_values", [])
    gaps = GAPS if options.pop("keep_default_na", True) else ()
    encoding = options.pop("encoding", None) or _encoding(path)
    with path.open(encoding=encoding) as file:
        lines = file.readlines(_TOP) or [""]
    if "names" in options:  # with no header, any line of data shows the separator
        top, heading = 0, lines[len(lines) // 2]
    else:
        top, heading = _header(path.name, lines, names, sep)
    sep = sep or _separator(heading)
    is_padded = any(f"{sep} " in line for line in lines)  # skipping spaces slows pandas down
    layout = {"sep": sep, "skipinitialspace": is_padded, "index_col": False}
    if not (has_own_layout := bool(_OWN_LAYOUT & set(options))):
        # Blank lines count as rows, so that every row keeps its number.
        layout["skip_blank_lines"] = False

    def parse(**how: Any) -> pd.DataFrame:
        with path.open(encoding=encoding) as file:
            for _ in range(0 if has_own_layout else top):
                file.readline()  # pandas' skiprows miscounts some titles, and loses a row
            return pd.read_csv(file, **layout | how)

    sample = parse(**options | {"nrows": _SAMPLE}, dtype=str)
    if has_own_layout or "usecols" in options:
        header = list(sample)
    else:  # read as data, since pandas renames a name that a header repeats
        plain = {"header": None, "dtype": str, "na_filter": False, "engine": "python"}
        row = pd.read_csv(io.StringIO(heading), sep=sep, skipinitialspace=True, **plain)
        header = list(row.iloc[0])
    labels = [sample.columns[k] for k in _positions(names, header)]
    # With semicolons, decimal commas are likely, and a column that is not named may show them.
    seen = {
        label: [reading(tidy(cell)) for cell in sample[label].dropna().unique()]
        for label in (sample if sep == ";" else labels)
    }
    marks = proven_marks(r for x in seen if x != labels[1] for r in seen[x] if not r.unit)
    habits = Habits(
        decimal or ("," if marks == {","} else None),
        doubted=",." if sep == ";" and marks != {"."} else ",",
        gaps=frozenset(gap.casefold() for gap in gaps),
    )

    types: dict[Any, Any] = {labels[1]: "category"}  # or 1.1 and 1.10 would be one client
    missing = {}
    for label in labels:
        missing[label] = ["", *np.array(_part(na_values, label, []), dtype=object).ravel()]
        if kind := _part(dtype, label, None):
            types.setdefault(label, kind)
        elif label not in types and any(r.values and not r.unit for r in seen[label]):
            missing[label] += [*gaps, "None"]  # among words, Column looks for the gaps
        elif seen[label]:
            types[label] = "category"  # which spares a string for each cell
    cells: dict[str, Any] = {
        "dtype": types,
        "na_values": missing,
        # While the mark is in doubt, pandas reads whole numbers only, and leaves the rest as text.
        "decimal": habits.decimal or (_NO_MARK if "." in habits.doubted else "."),
    }
    if "engine" not in options:
        cells["low_memory"] = False  # or each piece of a column would get its own type
    # Every column is read: with usecols, pandas would let a row with too many cells pass.
    table = parse(keep_default_na=False, **cells | options)
    first, word = (1, "data row") if has_own_layout else (top + 2, "row")
    table.index = pd.RangeIndex(first, first + len(table), name=word)
    return [
        Column(table[x], habits, is_words=_part(dtype, x, None) == "category") for x in labels
    ]


def _part(option: Any, column: Any, default: Any) -> Any:
    """Return a column's part of an option that pandas takes for all columns, or by name."""
    if not isinstance(option, Mapping):
        return option
    return {column_key(name): x for name, x in option.items()}.get(column_key(column), default)
