"""Small faults to plant in one function's source: a constant, a sign, an off-by-one, or 1%."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass

# Appended to a module, to make every number that a function returns 1% too large.
ONE_PERCENT = """
def _one_percent(x):
    import copy, dataclasses, fractions, numpy
    if dataclasses.is_dataclass(x):
        changed = {f.name: _one_percent(getattr(x, f.name)) for f in dataclasses.fields(x)}
        return dataclasses.replace(x, **changed)
    if isinstance(x, tuple):
        parts = map(_one_percent, x)
        return type(x)(*parts) if hasattr(x, "_fields") else tuple(parts)
    if isinstance(x, (float, fractions.Fraction, numpy.ndarray)):
        return x if numpy.asarray(x).dtype.kind in "biu" else x * 101 / 100
    if callable(x):
        scaled = lambda *args, **kwargs: _one_percent(x(*args, **kwargs))
        vars(scaled).update(vars(x))  # an operator stays batched
        return scaled
    if hasattr(x, "_gradients"):  # a family of losses
        x = copy.copy(original := x)
        for name in "_gradients", "_mean_gradient":
            vars(x)[name] = _one_percent(getattr(original, name))
    return x
"""


@dataclass(frozen=True)
class Mutant:
    kind: str
    line: int
    change: str
    source: str


def mutants(source: str, name: str, executed: set[int]) -> Iterator[Mutant]:
    """Yield one mutant of each kind that the function ``name`` has a place for.

    The place is the last one that the book executes: in the function itself if it has one,
    or else in a private function of the same file that it calls.
    """
    tree = ast.parse(source)
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    reached = [name]
    for caller in reached:
        called = {n.id for n in ast.walk(functions[caller]) if isinstance(n, ast.Name)}
        reached += [f for f in functions if f in called and f[0] == "_" and f not in reached]

    wrapped = f"{source}\n{ONE_PERCENT}\n{name} = _one_percent({name})\n"
    start = functions[name].body[bool(ast.get_docstring(functions[name]))].lineno
    first = min(line for line in executed | {functions[name].end_lineno} if line >= start)
    yield Mutant("1%", first, "the result times 1.01", wrapped)
    for kind, alter in {
        "constant": _constant,
        "sign": _sign,
        "off by one": _off_by_one,
    }.items():
        for node in (n for f in reached for n in _arithmetic(functions[f])):
            if node.lineno in executed and (new := alter(copy.deepcopy(node))):
                change = f"{ast.unparse(node)}  ->  {ast.unparse(new)}"
                yield Mutant(kind, node.lineno, change, _spliced(source, node, new))
                break


def _arithmetic(function: ast.FunctionDef) -> list[ast.BinOp]:
    """List a function's sums and products, last line first, but not its guards or messages."""
    found, pending = [], list[ast.AST](function.body)
    for node in pending:
        if isinstance(node, ast.BinOp):
            found.append(node)
        guard = isinstance(node, ast.Call) and ast.unparse(node.func) == "require_memory"
        if not guard and not isinstance(node, ast.Raise | ast.Compare | ast.JoinedStr):
            pending += ast.iter_child_nodes(node)
    return sorted(found, key=lambda node: -node.lineno)


def _literal(node: ast.BinOp) -> ast.Constant | None:
    sides = [side for side in (node.right, node.left) if isinstance(side, ast.Constant)]
    return next((side for side in sides if type(side.value) in (int, float)), None)


def _constant(node: ast.BinOp) -> ast.BinOp | None:
    if isinstance(node.op, ast.Mult | ast.Div | ast.Pow) and (literal := _literal(node)):
        literal.value *= 2
        return node
    return None


def _sign(node: ast.BinOp) -> ast.BinOp | None:
    if isinstance(node.op, ast.Add | ast.Sub):
        node.op = ast.Sub() if isinstance(node.op, ast.Add) else ast.Add()
        return node
    return None


def _off_by_one(node: ast.BinOp) -> ast.BinOp | None:
    """Add one to an integer in a sum, or to a count that divides."""
    literal = _literal(node)
    if isinstance(node.op, ast.Add | ast.Sub) and literal and isinstance(literal.value, int):
        literal.value += 1
        return node
    divisor = ast.unparse(node.right)
    if isinstance(node.op, ast.Div) and (divisor in ("n", "b", "m") or ".shape[" in divisor):
        node.right = ast.BinOp(node.right, ast.Add(), ast.Constant(1))
        return node
    return None


def _spliced(source: str, old: ast.expr, new: ast.expr) -> str:
    lines = source.encode().splitlines(keepends=True)  # the offsets count bytes
    head = b"".join(lines[: old.lineno - 1]) + lines[old.lineno - 1][: old.col_offset]
    tail = b"".join(lines[old.end_lineno - 1 :])[old.end_col_offset :]
    return f"{head.decode()}({ast.unparse(new)}){tail.decode()}"
