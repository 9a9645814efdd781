"""The cell in which a reader loads a CSV file, on files as people save them."""

from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from refresh import BOOK

from nonaffine import diagnose, losses, rules

CLEAN = """\
age,bmi,progression,clinic
59,32.1,151,North
48,21.6,75,South
72,30.5,141,Zürich
24,25.3,206,North
50,23.0,135,South
23,22.6,97,Zürich
36,22.0,138,North
66,26.2,63,South
60,32.1,110,Zürich
"""
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EUROPEAN_OPTIONS = 'sep=";", decimal=","'


def lines(*parts):
    return "\n".join(parts) + "\n"


def expected(model=losses.LeastSquares):
    """Build the clean file's clients without pandas."""
    z = np.array([row.split(",")[:3] for row in ROWS], dtype=float)
    scaled = (z - z.mean(axis=0)) / z.std(axis=0)
    features = np.c_[scaled[:, :2], np.ones(9)]
    if model is losses.Logistic:
        samples = model(features, z[:, 2] > 120, ridge=0.01)
    else:
        samples = model(features, scaled[:, 2])
    return losses.Clients(samples, np.arange(9).reshape(3, 3).T)


def assert_same(family, other):
    theta = [[0, 0, 0], [1, -2, 0.5]]
    np.testing.assert_allclose(family.gradients(theta), other.gradients(theta), atol=1e-12)


@pytest.fixture(scope="module")
def chapter():
    cells = nbformat.read(BOOK / "your-own" / "2-real-data.ipynb", 4).cells
    names = {}
    for cell in cells:
        if "your-turn" in cell.metadata.get("tags", []):
            yield names, cell.source
            break
        if (
            "setup" in cell.metadata.get("tags", [])
            and "without the package" not in cell.source
        ):
            exec(cell.source, names)
    names["folder"].cleanup()


@pytest.fixture
def load(chapter, tmp_path, monkeypatch, capsys):
    """Run the cell on a file. Unless it should train, stop where it calls diagnose."""
    names, source = chapter

    def run(text, options='sep=","', *, train=False):
        seen, path = SimpleNamespace(family=None, shown=[], figures=[]), tmp_path / "mine.csv"
        if text is not None:
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

        def record(rule, family, **options):
            seen.family = family
            return diagnose(rule, family, **options) if train else ""

        def show(output):
            seen.shown.append(output.data)

        monkeypatch.setitem(names, "EXAMPLE", path)
        monkeypatch.setitem(names, "diagnose", record)
        monkeypatch.setitem(
            names, "DisplayHandle", lambda: SimpleNamespace(display=show, update=show)
        )
        monkeypatch.setattr(
            "nonaffine.plots.explore", lambda draw, **_: seen.figures.append(draw)
        )
        assert source.count("pd.") == source.count('sep=","') == 1
        exec(source.replace('sep=","', options), names)
        seen.printed, errors = capsys.readouterr()
        assert not errors
        return seen

    return run


def test_a_clean_file_gets_a_bar_a_diagnosis_and_a_figure(load):
    seen = load(CLEAN, train=True)
    assert seen.printed.strip() == str(diagnose(rules.median, expected()))
    assert seen.shown[0].startswith("Least squares on age, bmi.\n9 rows and 3 clients")
    assert any("0/20000" in text for text in seen.shown) and seen.shown[-1] == seen.shown[0]
    assert len(seen.figures[0]().axes) == 3


SAME = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank lines": lines("", HEADER, "", *ROWS, "", ""),
    "empty rows": lines(HEADER, *ROWS[:4], ",,,", *ROWS[4:], ",,,"),
    "empty columns": lines(*(f",{row}," for row in [HEADER, *ROWS])),
    "a comma after each sample": lines(HEADER, *(f"{row}," for row in ROWS)),
    "spaces": CLEAN.replace(",", " , "),
    "a space after one name": CLEAN.replace("North", "North ", 1),
    "a space before one name": CLEAN.replace("North", " North", 1),
    "a space before one quoted name": CLEAN.replace("North", ' "North"', 1),
    "spaces within quotes": CLEAN.replace("North", '" North "', 1),
    "a tab and a no-break space": CLEAN.replace("North", "\tNorth\u00a0", 1),
    "two spaces inside one name": CLEAN.replace("North", "Far North").replace(" ", "  ", 1),
    "an accent typed separately": CLEAN.replace("ü", "u\u0308", 1),
    "quotes": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS])),
    "another order": lines(*(",".join(row.split(",")[::-1]) for row in [HEADER, *ROWS])),
    "numbered clients": CLEAN.replace("North", "1.1")
    .replace("South", "1.10")
    .replace("Zürich", "2"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_harmless_change_gives_the_same_clients(load, text):
    assert_same(load(text).family, expected())


@pytest.mark.parametrize(
    ("text", "advice", "options"),
    [
        (CLEAN.replace(",", ";"), 'sep=";"', 'sep=";"'),
        (CLEAN.replace(",", "\t"), r'sep="\t"', r'sep="\t"'),
        (EUROPEAN, 'decimal=","', EUROPEAN_OPTIONS),
        (lines("Patients", HEADER, *ROWS), "skiprows=1", "skiprows=1"),
        (lines("Patients,,,", HEADER, *ROWS), "skiprows=1", "skiprows=1"),
        (CLEAN.encode("cp1252"), 'encoding="cp1252"', 'encoding="cp1252"'),
        (CLEAN.encode("utf-16"), '"utf-16"', 'encoding="utf-16"'),
        (CLEAN.replace("North", "NA"), "keep_default_na=False", "keep_default_na=False"),
    ],
)
def test_another_layout_gets_advice_that_works(load, text, advice, options):
    seen = load(text)
    assert seen.family is None and advice in seen.printed
    assert_same(load(text, options).family, expected())


REFUSED = {
    "Column 'bmi', row 2 below the header, is empty": CLEAN.replace("21.6", ""),
    "Column 'progression', row 3 below the header, is empty": CLEAN.replace("141", "N/A"),
    "Column 'bmi', row 2 below the header, holds '#DIV/0!'": CLEAN.replace("21.6", "#DIV/0!"),
    "Column 'bmi', row 2 below the header, holds '21,6'": CLEAN.replace("21.6", '"21,6"'),
    "Column 'age', row 2 below the header, holds 'inf'": CLEAN.replace("48", "inf"),
    "Column 'clinic', row 2 below the header, names no client": CLEAN.replace("South", "", 1),
    "Column 'clinic' was read as numbers": SAME["numbered clients"].replace(
        "clinic", "clinic "
    ),
    "'Total' in the last row": lines(HEADER, *ROWS, "438,235.4,1116,Total"),
    "'Unnamed: 0' has values but no name": lines(
        f",{HEADER}", *(f"{k},{row}" for k, row in enumerate(ROWS))
    ),
    "Two columns are named 'progression'": CLEAN.replace("bmi", "progression"),
    "Column 'site' never changes": lines(f"site,{HEADER}", *(f"3,{row}" for row in ROWS)),
    "No column 'clinic' among ['age',": CLEAN.replace("clinic", "Clinic"),
    "do not all have the header's columns": CLEAN.replace("32.1", "32,1", 1),
    "needs rows": lines(HEADER),
    "No columns to parse": "",
    "mine.csv": None,
}


@pytest.mark.parametrize(("words", "text"), REFUSED.items(), ids=list(REFUSED))
def test_a_fault_is_named(load, words, text):
    seen = load(text)
    assert seen.family is None and words in seen.printed


@pytest.mark.parametrize(("old", "new"), [("151", "1.151"), ("21,6", "?")])
def test_among_decimal_commas_the_odd_cell_is_named(load, old, new):
    seen = load(EUROPEAN.replace(old, new), EUROPEAN_OPTIONS)
    assert seen.family is None and f"holds '{new}'" in seen.printed


@pytest.mark.parametrize(
    ("name", "typed", "row"),
    [("South", "south", 2), ("North", " NORTH ", 1), ("Zürich", "ZÜRICH", 3)],
)
def test_a_client_in_other_capitals_is_named_with_its_row(load, name, typed, row):
    seen = load(CLEAN.replace(name, typed, 1))
    assert seen.family is None
    assert seen.printed.startswith(
        f"Column 'clinic', row {row} below the header, has {typed.strip()!r}, and another row"
        f" has {name!r}. They differ only in capitals"
    )


def test_a_misspelt_client_shows(load):
    assert (
        "4 clients; the smallest, 'Nroth', holds 1"
        in load(CLEAN.replace("North", "Nroth", 1)).shown[0]
    )


@pytest.mark.parametrize("labels", [("0", "1"), ("FALSE", "TRUE")])
def test_labels_get_logistic_regression(load, labels):
    cells = [row.split(",") for row in ROWS]
    rows = [f"{a},{b},{labels[int(target) > 120]},{c}" for a, b, target, c in cells]
    assert_same(load(lines(HEADER, *rows, ",,,")).family, expected(losses.Logistic))
