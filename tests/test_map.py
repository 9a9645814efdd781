"""The map has every section of both papers, and every equation that a chapter cites."""

import re

import nbformat
import pytest
from places import map_rows
from refresh import BOOK

NAMES = {row["names"][0] for row in map_rows()}
SECTIONS = {"A": "1 2 3 3.1 3.2 4 5 6", "B": "1 2 2.1 2.2 3 3.1 3.2 3.3 4 4.1 4.2 5"}
CITED = {"A": r" \((\d\d?)\)", "B": r" \((\d\.\d+)\)"}  # each paper numbers in its own way


@pytest.mark.parametrize("paper", SECTIONS)
def test_every_section_and_appendix_has_a_row(paper):
    parts = [f"Section {k}" for k in SECTIONS[paper].split()]
    parts += [f"Appendix {letter}" for letter in "ABCDEFG"]
    assert {f"Paper {paper}, {part}" for part in parts} <= NAMES


@pytest.mark.parametrize(("paper", "known"), [("A", "2 3 14 17 18"), ("B", "2.7 3.9")])
def test_every_cited_equation_has_a_row(paper, known):
    cells = [cell for path in BOOK.glob("*/*.ipynb") for cell in nbformat.read(path, 4).cells]
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    cited = set(
        re.findall(CITED[paper], re.sub(r"\$\$.*?\$\$|\$.*?\$", "X", prose, flags=re.S))
    )
    assert cited >= set(known.split())
    assert {f"Paper {paper}, Equation ({number})" for number in cited} <= NAMES
