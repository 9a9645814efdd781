"""What the benchmarks share. Import it before NumPy, which reads its thread count once."""

import importlib.metadata
import math
import os
import platform
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from typing import Any

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

Call = Callable[[], Any]


def seconds(*calls: Call, rounds: int = 2, total: float = 1) -> list[float]:
    """Return the least CPU time of each call in turn, over ``rounds`` to 15 in ``total`` s."""
    best, start = [math.inf] * len(calls), time.process_time()
    for done in range(1, 16):
        for i, call in enumerate(calls):
            before = time.process_time()
            call()
            best[i] = min(best[i], time.process_time() - before)
        if done >= rounds and time.process_time() - start > total:
            break
    return best


def peak_bytes(call: Call) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def duration(time: float) -> str:
    factor, unit = (1, "s") if time >= 1 else (1e3, "ms") if time >= 1e-3 else (1e6, "µs")
    return f"{figure(factor * time)} {unit}"


def regression(n: int, d: int, dtype: type = float) -> Any:
    """Return least-squares losses on Gaussian data."""
    import numpy as np

    from nonaffine import losses

    rng = np.random.default_rng(0)
    return losses.LeastSquares(rng.normal(size=(n, d)).astype(dtype), rng.normal(size=n))


def marked(cell: str, *, met: bool) -> str:
    return cell if met else f"{cell} **missed**"


def table(title: str, header: Iterable[str], rows: dict[str, list[str]]) -> None:
    names = list(header)
    print(f"\n{title}\n\n| {' | '.join(names)} |\n|{'---|' * len(names)}")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main(*sections: Callable[[], None], peers: Iterable[str] = ()) -> None:
    """Run the sections that the command line names, or all of them."""
    named = {section.__name__: section for section in sections}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"unknown section {min(unknown)!r}; choose from {', '.join(named)}")
    found = [f"Python {platform.python_version()} on {platform.machine()}"]
    for package in ("NumPy", *peers):
        try:
            found.append(f"{package} {importlib.metadata.version(package)}")
        except importlib.metadata.PackageNotFoundError:
            found.append(f"{package} is not installed, so its rows are left out")
    print(", ".join(found) + ".")
    for name in sys.argv[1:] or named:
        named[name]()
