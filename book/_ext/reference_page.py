"""The package reference: every public name, in full on the site and in brief when stored."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from sphinx.pycode import ModuleAnalyzer

import nonaffine

# The modules of each section, in the page's order. A new one comes last, under its own name.
SECTIONS = {
    "Your own rule and data": ["auditing", "diagnosis"],
    "Rules": ["rules"],
    "Losses": ["losses"],
    "Worked examples": ["instances"],
    "Geometry": ["geometry"],
    "Witnesses": ["witness"],
    "Runs": ["dynamics"],
    "Methods with memory": ["methods"],
    "Bounds": ["bounds"],
    "Distances": ["distances"],
    "Checks": ["checks"],
    "Figures": ["plots"],
}
PACKAGE = Path(nonaffine.__file__).parent


def _sections() -> Iterator[tuple[str, list[ModuleType]]]:
    public = sorted(
        p.stem for p in PACKAGE.iterdir() if re.fullmatch(r"[a-z]\w*(\.py)?", p.name)
    )
    listed = {name for names in SECTIONS.values() for name in names}
    new = {name.capitalize(): [name] for name in public if name not in listed}
    for heading, names in (SECTIONS | new).items():
        modules = [
            importlib.import_module(f"nonaffine.{n}") for n in names if n in public
        ]
        if modules := [module for module in modules if hasattr(module, "__all__")]:
            yield heading, modules


def _lifted(module: ModuleType) -> list[str]:
    """Return the module's names that a user imports straight from ``nonaffine``."""
    return [
        name
        for name in module.__all__
        if name in nonaffine.__all__
        and getattr(nonaffine, name) is getattr(module, name)
    ]


def _opening(heading: str, modules: list[ModuleType]) -> str:
    names = [
        n
        for m in modules
        for n in _lifted(m) or [m.__name__.removeprefix("nonaffine.")]
    ]
    return f"## {heading}\n\n`from nonaffine import {', '.join(names)}`"


def _autodoc(module: ModuleType) -> list[str]:
    lifted = _lifted(module)
    if not lifted:
        lines = [f".. automodule:: {module.__name__}", "   :members:", ""]
        for name in filter(str.isupper, module.__all__):
            # automodule would miss the comment on a constant in a private file
            comment = _describe(module, name)[2].splitlines()
            lines += [
                f".. py:data:: {name}",
                "",
                *(f"   {line}" for line in comment),
                "",
            ]
        return lines
    results = [
        name for name in module.__all__ if name not in lifted
    ]  # no user builds these
    return [
        *(f".. autofunction:: nonaffine.{name}" for name in lifted),
        *(f".. autoclass:: {module.__name__}.{name}()" for name in results),
    ]


def built() -> str:
    blocks = []
    for heading, modules in _sections():
        lines = [line for module in modules for line in _autodoc(module)]
        blocks += [
            _opening(heading, modules),
            "\n".join(["```{eval-rst}", *lines, "```"]),
        ]
    return "\n\n".join(blocks)


def _markdown(docstring: str) -> str:
    """Return the first paragraph of a docstring, with its roles written as Markdown."""
    text = " ".join(docstring.split("\n\n")[0].split()).replace("``", "`")
    text = re.sub(r":math:`([^`]+)`", r"$\1$", text)
    return re.sub(r":\w+:`(?:~[\w.]*\.)?([^`]+)`", r"`\1`", text)


def _parameters(function: object) -> str:
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(bare)))


def _describe(module: ModuleType, name: str) -> tuple[str, Path, str]:
    """Return how a name is called, the file that defines it, and its documentation."""
    value = getattr(module, name)
    if inspect.isfunction(value) or inspect.isclass(value):
        call = name + _parameters(value)
        if inspect.isabstract(value) or (_lifted(module) and inspect.isclass(value)):
            call = name
        return (
            call,
            Path(inspect.getfile(inspect.unwrap(value))),
            inspect.getdoc(value),
        )
    # A constant is described by the comment above it, in the module or in one of its files.
    home = Path(module.__file__)
    for path in (
        sorted(home.parent.glob("*.py")) if home.stem == "__init__" else [home]
    ):
        comments = ModuleAnalyzer.for_file(
            str(path), module.__name__
        ).find_attr_docs()
        if ("", name) in comments:
            return name, path, "\n".join(comments["", name])
    raise ValueError(
        f"{module.__name__}.{name} needs a comment that starts with '#:'"
    )


def _entry(module: ModuleType, name: str) -> str:
    call, path, docstring = _describe(module, name)
    source = f"../src/nonaffine/{path.relative_to(PACKAGE).as_posix()}"
    return f"- [`{call}`]({source}): {_markdown(docstring)}"


def stored() -> str:
    blocks = [
        "Each name links to its source, which explains its arguments. In a "
        "notebook, `rules.median?` shows the same. The built book has it all on this page."
    ]
    for heading, modules in _sections():
        entries = [
            _entry(module, name)
            for module in modules
            for name in dict.fromkeys(_lifted(module) + module.__all__)
        ]
        blocks += [_opening(heading, modules), "\n".join(entries)]
    return "\n\n".join(blocks)


STORED = {"names": stored}
BUILT = {"names": built}
