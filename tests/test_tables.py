"""Tables as people save them: the clean file's clients, or a message whose cure works."""

import io
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from nonaffine import losses, tables

CLEAN = """\
age,body_mass,cost,clinic
59,32.1,1510,North
48,21.6,750,South
72,30.5,1410,Zürich
24,25.3,2060,North
50,23.0,1350,South
23,22.6,970,Zürich
36,22.0,1380,North
66,26.2,630,South
60,32.1,1100,Zürich
"""
HEADER, *ROWS = CLEAN.splitlines()
NUMBERS = np.array([row.split(",")[:3] for row in ROWS], dtype=float)
NAMES = {"target": "cost", "client": "clinic", "features": ["age", "body_mass"]}
SEMICOLONS = CLEAN.replace(",", ";")
EUROPEAN = SEMICOLONS.replace(".", ",")


def lines(*parts):
    return "\n".join(parts) + "\n"


def written(column, style, sep=",", text=CLEAN):
    """Return the file with one column of numbers written in another style."""
    table = pd.read_csv(io.StringIO(text), dtype=str)
    table[column] = [style(float(x)) for x in table[column]]
    return table.to_csv(index=False, sep=sep)


def with_column(name, cells):
    return lines(f"{HEADER},{name}", *(f"{a},{b}" for a, b in zip(ROWS, cells, strict=True)))


def german(x):
    return f"{x:,.0f}".replace(",", ".")


@pytest.fixture
def load(tmp_path):
    def read(text, **options):
        path = tmp_path / "mine.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tables.clients(path, **NAMES | options)

    return read


def summary(found):
    return " ".join(str(found).split())


def assert_clean(found):
    """Compare with clients that are built without pandas."""
    z = (NUMBERS - NUMBERS.mean(axis=0)) / NUMBERS.std(axis=0)
    assert type(found.samples) is losses.LeastSquares and found.samples.ridge == 0
    np.testing.assert_allclose(found.samples.features, np.c_[z[:, :2], np.ones(9)], atol=1e-12)
    np.testing.assert_allclose(found.samples.targets, z[:, 2], atol=1e-12)
    assert np.array_equal(found.groups, np.arange(9).reshape(3, 3).T)
    assert found.unit == pytest.approx(NUMBERS[:, 2].std())


def test_the_result_says_what_was_understood(load):
    found = load(CLEAN)
    assert_clean(found)
    assert found.names == ("North", "South", "Zürich")
    assert found.coefficients == ("age", "body_mass", "intercept")
    assert summary(found) == (
        "Model least squares for cost, from 630 to 2060; ridge 0. Feature age, from 23 to 72. "
        "Feature body_mass, from 21.6 to 32.1. Rows 9 used. "
        "Clients 3 by clinic: North (3), South (3), Zürich (3)."
    )


SAME = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": SEMICOLONS,
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": written("body_mass", lambda x: str(x).replace(".", ",")),
    "decimal commas and grouping points": re.sub(r";(\d)(\d{3});", r";\1.\2;", EUROPEAN),
    "a comma in a name": lines(*(f"{x};a, b, c" for x in SEMICOLONS.splitlines())),
    "a line break in a name": CLEAN.replace("body_mass", '"Body\nmass"'),
    "a title": lines('The "cost, by clinic and age', "", "clinic,all", HEADER, *ROWS),
    "a wrapped title": "\ufeff" + lines('"Costs,\nby clinic";;;', ";;;", "") + SEMICOLONS,
    "a title on an old Mac": lines("Costs", "", "2024", HEADER, *ROWS).replace("\n", "\r"),
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "a note below": lines(HEADER, *ROWS, "", "Source: our records"),
    "a note below the clients": lines(HEADER, *ROWS, ",,,preliminary"),
    "an unnamed total": lines(HEADER, *ROWS, "438,235.4,11160,"),
    "capitals and words": lines("AGE ,Body Mass, Cost,CLINIC", *ROWS),
    "blank rows": lines("", HEADER, "", *ROWS[:4], ",,,", "  ", *ROWS[4:], ",,,"),
    "empty columns": lines(*(f",{row}," for row in [HEADER, *ROWS])),
    "a comma after each sample": lines(HEADER, *(f"{row}," for row in ROWS)),
    "other columns": with_column("age.1", ['"1,2"', "", "?"] * 3),
    "another order": lines(*(",".join(row.split(",")[::-1]) for row in [HEADER, *ROWS])),
    "quotes": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS])),
    "spaces": CLEAN.replace(",", " , "),
    "a client in other spellings": CLEAN.replace("North", ' "NORTH.\u00a0"', 1),
    "an accent typed separately": CLEAN.replace("ü", "u\u0308", 1),
    "numbered clients": CLEAN.replace("North", "1.1").replace("South", "1.10"),
    "a client called None": CLEAN.replace("North", "None"),
    "gaps": lines(HEADER, "NA,1,2,North", "1, n/a ,2,North", "1,2,None,South", *ROWS, "1,2,3,"),
    "currency": written("cost", "${:,.2f}".format),
    "a unit": written("body_mass", "{} kg/m²".format),
    "spaces between thousands": written("cost", lambda x: german(x).replace(".", "\u202f")),
    "Swiss thousands": written("cost", lambda x: german(x).replace(".", "’")),
    "a typeset minus": written("age", lambda x: f"{x - 50:.0f}".replace("-", "−")),
    "exponents": written("cost", lambda x: f"{x:.3E}".replace(".", ","), sep=";"),
    "Indian grouping": written("age", "{:.0f},00,000".format),
    "huge numbers": written("age", "{:.0f}e200".format),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_another_way_of_saving_gives_the_same_clients(load, text):
    assert_clean(load(text))


def test_western_letters_survive_a_windows_file(load):
    text = CLEAN.replace("age", "año").replace("North", "Genève").replace("South", "São Paulo")
    found = load(text.encode("cp1252"), features=["AÑO", "body mass"])
    assert found.names == ("Genève", "São Paulo", "Zürich")


INTEGERS = written("body_mass", lambda x: round(10 * x))
CURED = {
    "grouping commas": (written("cost", "{:,.0f}".format), 'thousands=","', {"thousands": ","}),
    "three decimals": (
        written("age", lambda x: f"{x / 10:.3f}".replace(".", ",")),
        'decimal=","',
        {"decimal": ","},
    ),
    "grouping points": (
        written("cost", german, ";", INTEGERS),
        'thousands="."',
        {"thousands": "."},
    ),
    "NA as a client": (
        CLEAN.replace("North", "NA"),
        "keep_default_na=False",
        {"keep_default_na": False},
    ),
    "NA as no client": (CLEAN + "1,2,3,NA\n", 'na_values=["NA"]', {"na_values": ["NA"]}),
    "a mark for gaps": (
        CLEAN + "?,2,3,North\n",
        "na_values=[...]",
        {"na_values": {"Age": "?"}},
    ),
    "no header": (lines(*ROWS), "names=[...]", {"names": HEADER.split(",")}),
    "spaces as separators": (CLEAN.replace(",", "  "), "sep if", {"sep": r"\s+"}),
}


@pytest.mark.parametrize(("text", "advice", "options"), CURED.values(), ids=CURED)
def test_the_advice_works(load, text, advice, options):
    with pytest.raises(ValueError, match=re.escape(advice)):
        load(text)
    assert_clean(load(text, **options))


def test_options_go_to_pandas(load):
    assert_clean(load(lines(HEADER, "years,kg,EUR,-", *ROWS), skiprows=[1]))
    assert_clean(load(CLEAN + "-999,2,3,North\n", na_values=[-999]))
    assert_clean(load(CLEAN + "1,2,3,North\n", nrows=9))
    russian = CLEAN.replace("Zürich", "Тверь").encode("cp1251")
    assert load(russian, encoding="cp1251").names[2] == "Тверь"


@pytest.mark.parametrize("options", [{"thousands": "."}, {"decimal": ","}])
def test_an_option_does_not_change_a_number_with_one_reading(load, options):
    assert "body_mass, from 21.6 to 32.1" in summary(load(CLEAN, **options))


def workbook():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr(zipfile.ZipInfo("xl/workbook.xml"), CLEAN, zipfile.ZIP_DEFLATED)
    return data.getvalue()


REFUSED = {
    "column 'body_mass', row 3, holds '#DIV/0!'": CLEAN.replace("21.6", "#DIV/0!"),
    "row 6, holds '?'": "Title\n\n" + EUROPEAN.replace("\n48;21,6", "\n\n48;?"),
    "holds '21,6', but its decimal mark is '.'": CLEAN.replace("21.6", '"21,6"'),
    "holds '48¹'": CLEAN.replace("48", "48¹"),
    "holds '48%'": CLEAN.replace("48", "48%"),
    "holds 'inf', which is not finite": CLEAN.replace("48", "inf"),
    "row 11, holds 'Total', and no other": CLEAN + "438,235.4,11160,Total\n",
    "row 2, holds 'Nroth', and no other": CLEAN.replace("North", "Nroth", 1),
    "client 'South' would keep 0 of its 3 rows, because of gaps in column 'cost'": re.sub(
        r"\d+,South", ",South", CLEAN
    ),
    "6 of the 9 rows have a gap, in age (6)": re.sub(r"(?m)^[2-5]\d", "", CLEAN),
    "holds '5', as does every row": written("age", lambda x: 5),
    "'cost' could mean column 3 or 5": with_column("cost", range(9)),
    "no column 'clinic' among 'age', 'body_mass', 'cost', 'clinics'. Did you mean 'clinics'?": (
        CLEAN.replace("clinic", "clinics")
    ),
    "must hold numbers or two values, but has 3": written("cost", lambda x: "abc"[int(x) % 3]),
    "'age' has 9 different words": written("age", "{:.0f}-01-01".format),
    "do not all fit its header": CLEAN.replace("32.1", "32,1", 1),
    "Expected 4 fields in line 3": "Title\n" + CLEAN.replace("21.6", "21,6"),
    "no rows below its header": lines(HEADER),
    "mine.csv is empty": "",
    "Excel workbook": workbook(),
}


@pytest.mark.parametrize(("words", "text"), REFUSED.items(), ids=list(REFUSED))
def test_a_fault_is_named(load, words, text):
    with pytest.raises(ValueError, match=re.escape(words)):
        load(text)


def test_a_late_fault_in_a_long_file_is_not_blamed_on_a_good_cell(load):
    header, *rows = EUROPEAN.splitlines()
    with pytest.raises(ValueError, match=r"row 144002, holds '\?'"):
        load(lines(header, *rows * 16_000, "1;?;3;North"))


def test_a_grouping_point_far_down_is_not_taken_for_a_decimal_one(load):
    text = lines("age;body_mass;cost;clinic", *["1;2;950;A", "2;3;990;B"] * 500, "3;4;1.200;A")
    with pytest.raises(ValueError, match=r"row 1002, holds '1\.200', which has two readings"):
        load(text)
    assert "cost, from 950 to 1200" in summary(load(text, thousands="."))


@pytest.mark.parametrize("labels", [("0", "1"), ("-1", "1"), ("FALSE", "True"), ("no", "Yes")])
def test_two_values_get_logistic_regression(load, labels):
    text = written("cost", lambda x: labels[x > 1200])
    found = load(text)
    assert type(found.samples) is losses.Logistic and found.samples.ridge == 0.01
    assert np.array_equal(found.samples.targets, NUMBERS[:, 2] > 1200) and found.unit is None
    assert f"{labels[1]} as class 1 (5)" in summary(found)
    assert load(text, ridge=0).samples.ridge == 0


def test_words_become_indicators(load):
    text = with_column("sport", ["None", "some", "Lots", "SOME ", "None", "NA", *["Lots"] * 3])
    found = load(text, features="sport")
    assert found.coefficients == ("sport = None", "sport = some", "intercept")
    assert found.samples.features.T.tolist() == [
        [1, 0, 0, 0, 1, 0, 0, 0],
        [0, 1, 0, 1, 0, 0, 0, 0],
        [1] * 8,
    ]
    assert "8 used; 1 left out for a gap in sport (1)" in summary(found)


def test_codes_are_words_on_request_and_ranks_always(load):
    text = with_column("site", [1, 2, 7] * 3)
    assert load(text, features=["site"]).d == 2
    assert load(text, features=["site"], dtype={"site": "category"}).d == 3
    assert load(with_column("rank", ["3rd"] * 7 + ["1st", "2nd"]), features=["rank"]).d == 3


def test_na_among_codes_is_not_taken_for_a_gap(load):
    with pytest.raises(ValueError, match="keep_default_na=False"):
        load(with_column("region", ["EU", "NA", "APAC", "EU"] * 2 + ["EU"]), features="region")


def test_a_data_frame_is_read_by_position_and_left_alone():
    table = pd.read_csv(io.StringIO(CLEAN)).set_axis([5, 5, 3, 8, 1, 0, 2, 9, 4])
    before = table.copy()
    for frame in table, table.convert_dtypes(), table.astype(str), table.set_index("clinic"):
        assert_clean(tables.clients(frame, **NAMES))
    pd.testing.assert_frame_equal(table, before)
    with pytest.raises(ValueError, match="'age' has the type datetime"):
        tables.clients(table.assign(age=pd.date_range("2020", periods=9)), **NAMES)
    with pytest.raises(TypeError, match="sep is an option for a file"):
        tables.clients(table, **NAMES, sep=";")


def test_bad_arguments(load, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="'cost' is named twice"):
        load(CLEAN, features=["age", "Cost"])
    with pytest.raises(ValueError, match="ridge must be"):
        load(CLEAN, ridge=-1)
    with pytest.raises(TypeError, match="source must be a file's path"):
        tables.clients(NUMBERS, **NAMES)
    with pytest.raises(FileNotFoundError, match="A relative path starts from"):
        tables.clients(tmp_path / "absent.csv", **NAMES)
    monkeypatch.setattr("nonaffine.tables._source._MOST_BYTES", 100)
    with pytest.raises(ValueError, match="the limit is 100"):
        load(CLEAN)


def test_a_neighbour_keeps_the_names(load):
    found = load(CLEAN).replace(0, target=3)
    assert found.samples.targets[0] == 3 and found.names[0] == "North"
    assert "sample 0 was replaced" in summary(found)


def test_without_pandas_the_extra_is_named():
    script = """import sys; sys.modules["pandas"] = None
from nonaffine import tables
tables.clients("a.csv", target="a", client="b", features=["c"])"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "needs pandas: install nonaffine with the extra [tables]" in run.stderr
