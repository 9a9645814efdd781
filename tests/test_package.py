"""The package's layers, and what it needs and offers."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import nonaffine

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "nonaffine"
MATHEMATICS = ["rules", "losses", "instances", "geometry", "witness", "dynamics", "methods"]
MATHEMATICS += ["bounds", "distances"]
INSTRUMENTS = ["auditing", "tables", "diagnosis", "sgd_stability"]
TOOLS = ["checks", "plots"]
# A module imports only those before it. Private top-level files need no place of their own.
LAYERS = [*MATHEMATICS, *INSTRUMENTS, *TOOLS, "__init__", "cli", "__main__"]
LIBRARIES = {
    "plots": {"matplotlib", "ipywidgets", "IPython", "PIL", "cycler"},
    "tables": {"pandas", "charset_normalizer"},
}
FILES = sorted(path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.py"))


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def layer_of(file):
    return file.split("/")[0].removesuffix(".py")


@cache
def nodes(file):
    return list(ast.walk(ast.parse((SOURCE / file).read_text("utf-8"))))


def imports(file):
    """Yield the absolute name of everything that a file imports."""
    package = ["nonaffine", *file.split("/")[:-1]]
    for node in nodes(file):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


@cache
def imported_layers(layer):
    """Return the other top-level modules that any file of this one imports."""
    tops = set(map(layer_of, FILES))
    found = {
        rest[0] if rest and rest[0] in tops else "__init__"
        for file in FILES
        if layer_of(file) == layer
        for top, *rest in imports(file)
        if top == "nonaffine"
    }
    return found - {layer}


def reached(layer):
    """Return all that importing this module imports, directly or through others."""
    found = list(imported_layers(layer))
    for other in found:
        found += imported_layers(other) - set(found)
    return set(found)


@pytest.mark.parametrize("layer", sorted(set(map(layer_of, FILES))))
def test_a_module_imports_only_those_before_it(layer):
    assert layer not in reached(layer), "a cycle of imports"
    if not is_private(layer):
        public = {name for name in reached(layer) if not is_private(name)}
        assert public <= set(LAYERS[: LAYERS.index(layer)]) - {"plots"}


@pytest.mark.parametrize("layer", MATHEMATICS)
def test_the_mathematics_imports_no_instrument_and_no_tool(layer):
    assert not reached(layer) & {*INSTRUMENTS, *TOOLS, "cli", "__init__"}


@pytest.mark.parametrize("file", FILES)
def test_only_plots_and_tables_need_more_than_numpy(file):
    allowed = {
        "nonaffine",
        "numpy",
        *sys.stdlib_module_names,
        *LIBRARIES.get(layer_of(file), ()),
    }
    assert {top for top, *_ in imports(file)} <= allowed


@pytest.mark.parametrize("file", FILES)
def test_no_private_name_crosses_a_border(file):
    """A top-level module such as _inputs is shared, but its own private names are not."""
    for top, *rest in imports(file):
        if top == "nonaffine" and rest and rest[0] != layer_of(file):
            assert not any(map(is_private, rest[1:])), ".".join(rest)

    # A private attribute must be one that this package defines.
    own = [
        node for other in FILES if layer_of(other) == layer_of(file) for node in nodes(other)
    ]
    defined = {node.name for node in own if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    for node in own:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            defined.add(node.id if isinstance(node, ast.Name) else node.attr)
    used = {node.attr for node in nodes(file) if isinstance(node, ast.Attribute)}
    assert set(filter(is_private, used)) <= defined | {"_exit"}  # os._exit is documented


@pytest.mark.parametrize("file", FILES)
def test_no_text_or_list_is_multiplied_by_a_condition(file):
    def is_sequence(node):
        text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        return text or isinstance(node, ast.JoinedStr | ast.List)

    def is_condition(node):
        negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        cast = isinstance(node, ast.Call) and ast.unparse(node.func) == "bool"
        return negation or cast or isinstance(node, ast.Compare | ast.BoolOp)

    for node in nodes(file):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            sides = node.left, node.right
            assert not (any(map(is_sequence, sides)) and any(map(is_condition, sides)))


def test_importing_loads_numpy_alone():
    script = """import sys, numpy.random; before = set(sys.modules); import nonaffine
print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert set(run.stdout.split()) - {"numpy"} == {"nonaffine"}


def test_the_reference_lists_everything_public():
    page = (ROOT / "book" / "reference.md").read_text("utf-8")
    listed = set(re.findall(r"^- \[`(\w+)", page, re.MULTILINE))
    for name in [*nonaffine.__all__, "plots"]:
        thing = getattr(nonaffine, name, None) or importlib.import_module(f"nonaffine.{name}")
        assert listed >= set(getattr(thing, "__all__", [name]))


def test_every_public_function_is_used_by_a_chapter():
    book = "".join(path.read_text("utf-8") for path in (ROOT / "book").rglob("*.ipynb"))
    for name in [*nonaffine.__all__, "plots"]:
        module = getattr(nonaffine, name, None) or importlib.import_module(f"nonaffine.{name}")
        for member in getattr(module, "__all__", []):
            if inspect.isfunction(getattr(module, member)):
                assert f"{name}.{member}" in book
