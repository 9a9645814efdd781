"""The layout of a printed result: short headings, each with a sentence or two."""

import textwrap
from collections.abc import Iterable

_HEADING, _WIDTH = 14, 76  # characters; the whole fits a notebook's cell on the page


def account(lines: Iterable[tuple[str, str]]) -> str:
    """Set each text beside its heading, and close it with a full stop."""
    return "\n".join(
        textwrap.fill(f"{name:{_HEADING}}{text}.", _WIDTH, subsequent_indent=" " * _HEADING)
        for name, text in lines
    )
