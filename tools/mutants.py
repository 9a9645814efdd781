"""Do the chapters notice a wrong package? python tools/mutants.py [FUNCTION ...]

Each mutant lives in a scratch copy of src/, and meets the chapters that execute its line,
under nbval. General mutation tools run one fixed test command for every mutant, or look for
the code under test in their own process; here it runs in kernels, and the whole book for each
mutant would take hours.

Exits with 1 if some function has no mutant that nbval catches.
"""

import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from coverage import CoverageData
from mutations import Mutant, mutants
from refresh import BOOK, chapters

import nonaffine

ROOT = BOOK.parent
SOURCE = ROOT / "src"
MODULES = [
    "rules",
    "instances",
    "geometry",
    "witness",
    "dynamics",
    "methods",
    "bounds",
    "distances",
]
INSTRUMENTS = "audit", "threshold", "sensitivity", "diagnose", "stability"
READERS = {"your-turn", "your-figure"}
CHECK, CRASH = "a cell's check", "a cell raises"
OUTPUT, SURVIVED = "stored output only", "SURVIVED"


@dataclass(frozen=True)
class Chapter:
    path: Path
    code: str
    executed: dict[Path, set[int]]


def trace(path: Path) -> Chapter:
    """Run a chapter's cells as a script, and record the lines of src/ that they execute.

    The reader's own cells hold no checks, so a line that only they reach does not count.
    """
    cells = json.loads(path.read_text("utf-8"))["cells"]
    code = "\n".join(
        "".join(cell["source"])
        for cell in cells
        if cell["cell_type"] == "code" and READERS.isdisjoint(cell["metadata"].get("tags", ()))
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cells.py").write_text(code, "utf-8")
        command = [sys.executable, "-m", "coverage", "run", f"--source={SOURCE}", "cells.py"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if run.returncode:
            raise SystemExit(f"{path.name} fails before any mutation:\n{run.stderr}")
        data = CoverageData(Path(folder, ".coverage"))
        data.read()
        executed = {Path(file): set(data.lines(file) or ()) for file in data.measured_files()}
    return Chapter(path, code, executed)


def nbval(flag: str, paths: list[Path], source: Path) -> str:
    """Return nbval's report of its first failure, or '' if all cells pass."""
    options = ["-xq", "--color=no", "--nbval-cell-timeout=60", "-p", "no:cacheprovider"]
    options += ["-k", "not again"]  # one pass over the cells is enough
    run = subprocess.run(
        [sys.executable, "-m", "pytest", flag, *options, *paths],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
    )
    if run.returncode > 1:
        raise SystemExit(f"pytest could not run:\n{run.stdout}{run.stderr}")
    return run.stdout if run.returncode else ""


def fate(name: str, file: Path, mutant: Mutant, book: list[Chapter]) -> str:
    """Try the chapters that reach the line: first those that name the function, then the short."""
    reach = [c for c in book if mutant.line in c.executed.get(file, ())]
    if not reach:
        return SURVIVED
    paths = [c.path for c in sorted(reach, key=lambda c: (name not in c.code, len(c.code)))]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(shutil.copytree(SOURCE, Path(folder, "src")))
        (source / file.relative_to(SOURCE)).write_text(mutant.source, "utf-8")
        if report := nbval("--nbval-lax", paths, source):
            # The first text comes from check and control, the second from refute.
            checked = " failed: " in report or " was not refuted: " in report
            return CHECK if checked and "AssertionError" in report else CRASH
        return OUTPUT if nbval("--nbval", paths, source) else SURVIVED


def public_functions() -> dict[str, object]:
    found = {name: getattr(nonaffine, name) for name in INSTRUMENTS}
    for name in MODULES:
        module = getattr(nonaffine, name)
        found |= {f"{name}.{member}": getattr(module, member) for member in module.__all__}
    return {name: inspect.unwrap(f) for name, f in found.items() if inspect.isfunction(f)}


def main(wanted: list[str]) -> int:
    functions = public_functions()
    if unknown := set(wanted) - set(functions):
        raise SystemExit(f"unknown: {', '.join(unknown)}. Choose from: {', '.join(functions)}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        book = list(pool.map(trace, chapters()))
        jobs = []
        for name in wanted or functions:
            file = Path(inspect.getfile(functions[name])).resolve()
            executed = set().union(*(chapter.executed.get(file, ()) for chapter in book))
            for mutant in mutants(file.read_text("utf-8"), name.split(".")[-1], executed):
                jobs.append((name, mutant, pool.submit(fate, name, file, mutant, book)))
        fates = []
        for name, mutant, job in jobs:
            fates.append((name, job.result()))
            print(f"{job.result():19}{name}, {mutant.kind}: {mutant.change}", flush=True)

    counts = Counter(result for _, result in fates)
    print(f"\n{len(fates)} mutants of {len(wanted or functions)} functions")
    print(f"--nbval catches {len(fates) - counts[SURVIVED]}")
    print(f"--nbval-lax catches {counts[CHECK] + counts[CRASH]}, {counts[CHECK]} by a check")
    holes = set(wanted or functions) - {name for name, result in fates if result != SURVIVED}
    if holes:
        print(f"no mutant caught: {', '.join(sorted(holes))}")
    return bool(holes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
