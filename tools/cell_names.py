"""Which global names a notebook's cells bind, and which they read from one another."""

import ast
import builtins
import symtable
from collections import Counter
from collections.abc import Iterator


class _AsGenerators(ast.NodeTransformer):
    """From Python 3.12, symtable lists a comprehension's names as its module's, but not these."""

    def visit(self, node: ast.AST) -> ast.AST:
        node = self.generic_visit(node)
        if isinstance(node, ast.DictComp):
            return ast.GeneratorExp(ast.Tuple([node.key, node.value]), node.generators)
        if isinstance(node, ast.ListComp | ast.SetComp):
            return ast.GeneratorExp(node.elt, node.generators)
        return node


def _statements(cell: str) -> Iterator[tuple[set[str], set[str]]]:
    """Yield the names that each top-level statement binds, and those that it needs."""
    for statement in _AsGenerators().visit(ast.parse(cell)).body:
        table = symtable.symtable(ast.unparse(statement), "cell", "exec")
        symbols = table.get_symbols()
        bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
        read = {s.get_name() for s in symbols if s.is_referenced()} | _inner_reads(table)
        if isinstance(statement, ast.AugAssign):
            read |= bound
        elif not isinstance(statement, ast.Assign):  # a loop reads what it has just bound
            read -= bound
        yield bound, read


def _inner_reads(table: symtable.SymbolTable) -> set[str]:
    names = set()
    for child in table.get_children():
        names |= {s.get_name() for s in child.get_symbols() if s.is_global()}
        names |= _inner_reads(child)
    return names


def _bound(cell: str) -> set[str]:
    return {name for bound, _ in _statements(cell) for name in bound}


def _imported(cell: str) -> set[str]:
    imports = [s for s in ast.parse(cell).body if isinstance(s, ast.Import | ast.ImportFrom)]
    return {name for statement in imports for name in _bound(ast.unparse(statement))}


def _borrowed(cells: list[str]) -> set[str]:
    """Return the names that some cell needs from another, directly or through a function."""
    borrowed: set[str] = set()
    needs: dict[str, set[str]] = {}
    for cell in cells:
        own: set[str] = set()
        for node, (bound, read) in zip(ast.parse(cell).body, _statements(cell), strict=True):
            is_function = isinstance(node, ast.FunctionDef | ast.ClassDef)
            if is_function:  # its body runs later, when the rest of the cell is bound
                needs.setdefault(node.name, set()).update(read)
            borrowed |= read - (_bound(cell) if is_function else own)
            own |= bound
    while more := {name for f in borrowed for name in needs.get(f, ())} - borrowed:
        borrowed |= more
    return borrowed


def shared_rebindings(cells: list[str]) -> set[str]:
    """Return the names that pass between cells although several cells bind them."""
    counts = Counter(name for cell in cells for name in _bound(cell) - _imported(cell))
    counts.update({name for cell in cells for name in _imported(cell)})  # harmless to repeat
    return {name for name in _borrowed(cells) if counts[name] > 1}


def turn_leaks(cells: list[str], turns: list[int]) -> set[str]:
    """Return the names that the cells at ``turns`` bind, and that the other cells need."""
    others = [cell for k, cell in enumerate(cells) if k not in turns]
    own = {name for k in turns for name in _bound(cells[k]) - _imported(cells[k])}
    return _borrowed(others) & own


def missing(cells: list[str]) -> set[str]:
    """Return the names that the cells need, and that neither they nor Python provide."""
    return (
        _borrowed(cells) - {name for cell in cells for name in _bound(cell)} - {*dir(builtins)}
    )
