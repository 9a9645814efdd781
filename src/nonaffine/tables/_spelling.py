"""How people write names and numbers: which spellings mean the same."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\ufeff"))
_RAISED = {ord(x): f"^{x}" for x in "⁰¹²³⁴⁵⁶⁷⁸⁹"}  # or 12 with a footnote ¹ would become 121
_LISTED = 20  # names in a message or a summary, before the rest are only counted

# A sign and a currency in either order, digits with their marks, an exponent, and a unit.
_NUMBER = re.compile(
    r"(?P<sign>[-+−]?)(?P<currency>[$€£¥₹]?) ?(?P<inner_sign>[-+−]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?)(?P<exponent>[eE][-+]?[0-9]+)? ?"
    r"(?P<unit>(?:[^\W\d]|[%°$€£¥₹]).*|)"
)
# For each decimal mark, the digits that fit it. Other marks must group the digits by thousands,
# or in the Indian way.
_DIGITS = {
    ".": re.compile(r"([0-9]*|[1-9][0-9]{0,2}(,[0-9]{2})*([,'’ ][0-9]{3})+)(\.[0-9]+)?"),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([.'’ ][0-9]{3})+)(,[0-9]+)?"),
}


class Reading(NamedTuple):
    """A cell as a number: its value for each decimal mark that fits, and its unit or currency."""

    values: dict[str, float]
    unit: str


def tidy(text: str) -> str:
    """Drop what a reader of a cell cannot see, and a closing full stop."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE | _RAISED))
    return " ".join(text.split()).removesuffix(".")


def reading(text: str) -> Reading:
    """Read a tidy cell as a number. It has no values if it is not one."""
    if not (parts := _NUMBER.fullmatch(text)):
        return Reading({}, "")
    sign = "-" if (parts["sign"] or parts["inner_sign"]) in ("-", "−") else ""
    values = {}
    for mark, pattern in _DIGITS.items():
        if fit := pattern.fullmatch(parts["digits"]):
            whole = "".join(filter(str.isdigit, fit[1]))
            if parts["exponent"] and whole != fit[1]:
                continue  # nobody groups thousands before an exponent
            fraction = parts["digits"][fit.end(1) + 1 :]
            values[mark] = float(f"{sign}{whole}.{fraction}{parts['exponent'] or ''}")
    return Reading(values, (parts["currency"] + parts["unit"]).casefold())


def proven_marks(readings: Iterable[Reading]) -> set[str]:
    """Return the decimal marks that some cell cannot be read without."""
    return {mark for r in readings if len(r.values) == 1 for mark in r.values}


def is_ambiguous(r: Reading) -> bool:
    """Tell whether the value depends on the decimal mark, as those of 1,200 and 1.289 do."""
    return len(set(r.values.values())) > 1


def column_key(name: object) -> str:
    """Return what "Body mass", "BODY_MASS" and "body-mass" have in common."""
    return re.sub(r"[ _]|(?<=\D)-(?=\D)", "", tidy(str(name))).casefold()


def position(name: str, header: Sequence[object]) -> int:
    """Return the place of the one column that ``name`` means. Its exact spelling comes first."""
    columns, key = [str(column) for column in header], column_key(name)
    found = [k for k, column in enumerate(columns) if column.strip() == name.strip()]
    found = found or [k for k, column in enumerate(columns) if column_key(column) == key]
    if len(found) > 1:
        raise ValueError(
            f"{name!r} could mean column {found[0] + 1} or {found[1] + 1}, which are named "
            f"{columns[found[0]]!r} and {columns[found[1]]!r}: rename one of them"
        )
    if not found:
        close = difflib.get_close_matches(name, columns, n=1)
        raise ValueError(
            f"there is no column {name!r} among {listed([repr(c) for c in columns])}. "
            + (f"Did you mean {close[0]!r}?" if close else "Name one of those")
        )
    return found[0]


def listed(items: Sequence[str]) -> str:
    """Join the first few items, and count the rest."""
    rest = len(items) - _LISTED
    return ", ".join(items[:_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
