"""What every chapter must be, so that nbval really compares it and a reader can play with it."""

import ast
import re
import runpy
import sys

import nbformat
import pytest
import yaml
from cell_names import missing, shared_rebindings, turn_leaks
from claims import CHECK_CALL
from docutils.nodes import make_id
from markdown_it import MarkdownIt
from refresh import (
    BOOK,
    LANDING,
    LANDING_FIGURE,
    METADATA,
    chapters,
    first_image,
    folding,
    images,
)

CONTENTS = yaml.safe_load((BOOK.parent / "_toc.yml").read_text("utf-8"))
PAGES = [entry["file"] for part in CONTENTS["parts"] for entry in part["chapters"]]
LONGEST_VISIBLE_CELL = 20  # lines; a "Your turn" cell aims at fifteen
# JupyterLab shows the first line of a folded cell.
OPENINGS = {
    "setup": "# Set-up",
    "figure": "# Figure: ",
    "your-figure": "# Figure: ",
    "checks": "# Checks",
    "solution": "# Solution\n",
    "attempt": "# Your attempt",
}


@pytest.fixture(params=chapters(), ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def notebook(path):
    return nbformat.read(path, 4)


def code(notebook, tag=None):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in cells if tag is None or tag in tags(cell)]


def tags(cell):
    return cell.metadata.get("tags", [])


def visible(notebook):
    return [cell for cell in code(notebook) if not set(tags(cell)) & set(OPENINGS)]


def prose(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    cells = nbformat.read(path, 4).cells
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def anchors(path):
    tokens = MarkdownIt().parse(prose(path))
    return {
        make_id(tokens[k + 1].content) for k, t in enumerate(tokens) if t.type == "heading_open"
    }


def test_every_cell_is_run_and_compared(notebook):
    for cell in code(notebook):
        assert cell.execution_count == 1, "run make refresh"
        assert "nbval" not in cell.source.lower()
        assert "PYTEST_VALIDATE" not in cell.source
        folds = {"hide-input", "hide-cell", "remove-cell"}
        assert set(tags(cell)) <= {*OPENINGS, *folds, "imports", "your-turn", "drag"}
        assert cell.metadata == folding(tags(cell)), "run make refresh"


def test_outputs_are_text_and_small_images(notebook):
    assert notebook.metadata == METADATA, "run make refresh"
    for cell in code(notebook):
        assert all(len(png) < 100_000 for png in images(cell))
        for output in cell.outputs:
            assert output.get("name") == "stdout" or "text/plain" in output.data
            assert set(output.get("data", {})) <= {"text/plain", "text/html", "image/png"}
            text = output.get("text") or output.data["text/plain"]
            assert not re.search(r"np\.(float|int)|-0\.0+\b| at 0x|<Figure", text)
            assert not text.startswith("[Figure") or "image/png" in output.data


@pytest.mark.parametrize("folder", sorted({p.parent.name for p in chapters()} - {"book"}))
def test_a_folder_lists_its_chapters_in_reading_order(folder):
    files = [f"book/{folder}/{p.stem}" for p in sorted((BOOK / folder).glob("*.ipynb"))]
    assert [page for page in PAGES if page.startswith(f"book/{folder}/")] == files


def test_a_papers_chapter_names_its_section_in_its_file_and_its_title(path, notebook):
    title = notebook.cells[0].source.splitlines()[0]
    if path.parent.name.startswith("paper") and "Remark 34" not in title:
        section, letters = re.match(r"# (?:§([\d.]+) |Appendi\w+ (.*?): )", title).groups()
        parts = section.split(".") if section else ["appendix", *letters.lower().split(" and ")]
        assert path.name.startswith("-".join(parts) + "-")


def test_a_chapter_has_a_figure_and_room_for_each_exercise(path, notebook):
    assert any(images(cell) for cell in code(notebook))
    assert code(notebook, "solution") or path.stem == "index"
    for before, cell in zip(notebook.cells, notebook.cells[1:], strict=False):
        assert ("attempt" in tags(before)) == ("solution" in tags(cell))


def test_a_folded_cell_gives_nothing_away(notebook):
    for tag, opening in OPENINGS.items():
        for cell in code(notebook, tag):
            assert cell.source.startswith(opening)


def test_checks_are_folded(notebook):
    for cell in code(notebook):
        if CHECK_CALL.search(cell.source):
            assert {"checks", "solution"} & set(tags(cell)), cell.source
        else:
            assert "checks" not in tags(cell), cell.source
        assert not re.search(r"refute\([^\n]*\bcontrol\b", cell.source), "use control(...)"


def test_the_imports_come_first_and_stand_alone(path, notebook):
    if path != LANDING:
        assert code(notebook, "imports") == code(notebook)[:1]
        statements = ast.parse(code(notebook)[0].source).body
        assert all(isinstance(s, ast.Import | ast.ImportFrom) for s in statements)


def test_the_visible_cells_are_a_script_that_prints_the_same(notebook, tmp_path, capsys):
    cells, script = visible(notebook), tmp_path / "pasted.py"
    assert max((len(c.source.splitlines()) for c in cells), default=0) <= LONGEST_VISIBLE_CELL
    assert missing([cell.source for cell in cells]) == set()
    outputs = [output for cell in cells for output in cell.outputs]
    assert all("text" in o or "image/png" in o.data for o in outputs), "a script needs print"
    script.write_text("\n\n".join(cell.source for cell in cells), "utf-8")
    runpy.run_path(str(script))
    assert capsys.readouterr().out == "".join(output.get("text", "") for output in outputs)


def test_the_readers_turn_needs_only_the_package_and_numpy(notebook):
    for cell in code(notebook, "your-turn"):
        assert missing([cell.source]) == set()
        imported = set(re.findall(r"^\s*(?:from|import) (\w+)", cell.source, re.M))
        if "tables" not in cell.source:
            assert imported - sys.stdlib_module_names <= {"nonaffine", "numpy"}
            assert "plots" not in cell.source
        assert "nonaffine" in imported


def test_an_attempt_keeps_its_names_to_itself(notebook):
    for cell in code(notebook, "attempt"):
        definition, call = ast.parse(cell.source).body
        assert (definition.name, ast.unparse(call)) == ("attempt", "attempt()")


def test_exponents_are_typeset(notebook):
    for output in (output for cell in code(notebook) for output in cell.outputs):
        assert not re.search(r"\d\^-?\d", output.get("text") or output.data["text/plain"])


def test_no_cell_rebinds_a_name_that_another_reads(notebook):
    assert shared_rebindings([cell.source for cell in code(notebook)]) == set()


def test_only_the_readers_figure_depends_on_the_readers_turn(notebook):
    cells = code(notebook)
    turns = [
        k for k, cell in enumerate(cells) if {"your-turn", "your-figure"} & set(tags(cell))
    ]
    assert turn_leaks([cell.source for cell in cells], turns) == set()


def test_figures_stay_legible_on_a_phone(notebook):
    source = "\n".join(cell.source for cell in code(notebook))
    sizes = re.findall(r"(?:fontsize|labelsize)['\"]?[=:] ?([\d.]+)", source)
    assert min(map(float, sizes), default=11) >= 11


def test_markup_works_in_jupyterlab_too(path):
    text = prose(path)
    assert set(re.findall(r"(?::::|```)\{([\w-]+)\}", text)) <= {"admonition"}
    assert not re.search(r"\{(cite|ref|eq|doc|glue)[:\w]*\}`|<details", text)


def test_links_name_a_heading(path):
    links = re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", prose(path))
    lost = [
        f"{page}#{anchor}"
        for page, anchor in links
        if anchor not in anchors(path.parent / page if page else path)
    ]
    assert lost == []


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["x = 1", "print(x)", "x = 2"], {"x"}),
        (["x = 1", "x += 1"], {"x"}),
        (["x = 1", "for x in 1, 2: pass", "[x for _ in 'a']"], {"x"}),
        (["k = 1\ndef f(): return k", "k = 2", "f()"], {"k"}),
        (["x = 1\nprint(x)", "for x in 1, 2: print(x)", "def f(x): return x"], set()),
    ],
)
def test_a_rebinding_is_noticed(cells, names):
    assert shared_rebindings(cells) == names


def test_a_leak_from_the_readers_turn_is_noticed():
    assert turn_leaks(["mine = 1", "print(mine)"], [0]) == {"mine"}


def test_a_hidden_helper_is_noticed():
    assert missing(["x = 1", "def f(): return explain(x)", "print(f())"]) == {"explain"}


def test_the_readme_shows_the_landing_figure():
    assert LANDING_FIGURE.read_bytes() == first_image(nbformat.read(LANDING, 4))
