"""Whatever version 0.1.0 offered still works the same way. released.json is never edited.

That record is the output of this file, run as a script on the release.
"""

import dataclasses
import importlib
import inspect
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import pytest

import nonaffine
from nonaffine import instances, losses, rules

RECORD = Path(__file__).with_name("released.json")
RELEASED = json.loads(RECORD.read_text("utf-8")) if __name__ != "__main__" else {}


def arguments(function):
    """List each argument as its kind's initials, its name and its default."""
    found = []
    for p in inspect.signature(function).parameters.values():
        kind = "".join(word[0] for word in p.kind.name.split("_"))
        found.append(f"{kind} {p.name}" + ("" if p.default is p.empty else f"={p.default!r}"))
    return found


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def attributes(cls):
    fields = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return public({*dir(cls), *fields})


@cache
def examples():
    """Objects whose attributes the class alone does not show, or whose class is not exported."""
    samples = losses.LeastSquares([[1], [2]], [0, 1])
    diagnosis = nonaffine.diagnose(rules.median, instances.MEDIAN_SADDLE, starts=2, swaps=1)
    return {
        "audit": nonaffine.audit(rules.median, 3, 2),
        "diagnose": diagnosis,
        "diagnose.violation": diagnosis.violation,
        "Quadratics": instances.MEDIAN_SADDLE,
        "LeastSquares": samples,
        "Logistic": losses.Logistic([[1]], [1]),
        "Formula": losses.Formula([[0]], min),
        "Clients": losses.Clients(samples, [[0], [1]]),
    }


def command(*words):
    line = [sys.executable, "-m", "nonaffine", "audit", *words]
    return subprocess.run(line, capture_output=True, text=True).stdout


def flags():
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z]+", command("--help"))))


def keys(tree, prefix=""):
    for key, value in tree.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys(value, f"{prefix}{key}.")


def json_keys(rule):
    return sorted(keys(json.loads(command(f"nonaffine.rules:{rule}", "-n3", "-d2", "--json"))))


def record():
    names, pending = {}, ["nonaffine", "nonaffine.plots", "nonaffine.cli:main"]
    for name in pending:
        thing = resolve_name(name)
        if inspect.ismodule(thing):
            for member in thing.__all__:
                joint = "." if inspect.ismodule(getattr(thing, member)) else ":"
                pending.append(name + joint + member)
            continue
        names[name] = arguments(thing) if callable(thing) else None
        if inspect.isclass(thing):
            pending += [
                f"{name}.{m}" for m in public(dir(thing)) if callable(getattr(thing, m))
            ]
    classes = [name for name in names if inspect.isclass(resolve_name(name))]
    return {
        "names": names,
        "classes": {name: attributes(resolve_name(name)) for name in classes},
        "objects": {name: public(dir(thing)) for name, thing in examples().items()},
        "command": {"flags": flags()},
        "json": {rule: json_keys(rule) for rule in ("mean", "median")},
    }


@pytest.mark.parametrize("name", RELEASED.get("names", ()))
def test_a_name_keeps_its_arguments(name):
    module, _, member = name.partition(":")
    exported = getattr(importlib.import_module(module), "__all__", [member])
    assert member.split(".")[0] in exported
    thing, old = resolve_name(name), RELEASED["names"][name]
    if old is not None:
        new = arguments(thing)
        positional = [a for a in old if a.startswith("PO")]
        assert set(old) <= set(new) and new[: len(positional)] == positional
        assert all("=" in a or a.startswith("V") for a in set(new) - set(old))


@pytest.mark.parametrize("name", RELEASED.get("classes", ()))
def test_a_class_keeps_its_attributes(name):
    assert set(RELEASED["classes"][name]) <= set(attributes(resolve_name(name)))


@pytest.mark.parametrize("name", RELEASED.get("objects", ()))
def test_a_result_keeps_its_attributes(name):
    assert set(RELEASED["objects"][name]) <= set(dir(examples()[name]))


def test_the_command_keeps_its_flags():
    assert set(RELEASED["command"]["flags"]) <= set(flags())


@pytest.mark.parametrize("rule", RELEASED.get("json", ()))
def test_the_json_keeps_its_keys(rule):
    assert set(RELEASED["json"][rule]) <= set(json_keys(rule))


if __name__ == "__main__":
    sections = []
    for section, entries in record().items():
        lines = ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())
        sections.append(f' "{section}": {{\n{lines}\n }}')
    print("{\n" + ",\n".join(sections) + "\n}")
