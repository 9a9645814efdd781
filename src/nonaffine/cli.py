"""The ``nonaffine`` command: ``audit``, ``threshold`` and ``sensitivity``.

The rule runs in a worker process, which leaves its report in a file. So the exit status comes
from that report alone, whatever the rule does to its own process.
"""

import argparse
import contextlib
import importlib.util
import json
import math
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

import numpy as np

from .auditing import audit, sensitivity, threshold
from .witness import Witness

Sizes = dict[str, int]

_PASSED, _VIOLATION, _FAILED, _INTERRUPTED = 0, 1, 2, 128 + signal.SIGINT
_SMALL = {"n": 7, "d": 3}
# A rule that trims a share of its inputs, or keeps ten coordinates, is the mean at a small size.
# On a class of losses the calls grow with n d, so the second size is lower there.
_LARGE, _LARGE_IN_A_CLASS = {"n": 100, "d": 32}, {"n": 20, "d": 6}
_GRACE = 2  # seconds in which a finished worker may run the rule's exit handlers
_MOST_LISTED = 20  # names that a module has, in the message for one that it lacks
_WORKER = (
    "import json, sys; sys.path[:], *job = json.loads(sys.argv.pop()); "
    "from nonaffine.cli import _work; _work(*job)"
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_parser().parse_args(argv))
    try:
        status, text = _supervise(options.pop("timeout"), options)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:  # left to Python it would exit with 1, which means a violation
        status, text = _FAILED, str(error)
    if status == _FAILED:
        _write(f"nonaffine: could not audit {options['rule']}: {text}", sys.stderr)
        return _FAILED
    return status if _write(text, sys.stdout) else _FAILED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nonaffine")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, statuses: str, larger: str) -> Callable[..., Any]:
        add = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=f"Exit status: {statuses}, 2 no verdict.",
        ).add_argument
        add("rule", help="FILE.py:NAME or MODULE:NAME, a callable from shape (n, d) to (d,)")
        add("-n", type=int, help=f"the number of inputs (default: {_SMALL['n']}{larger})")
        add("-d", type=int, help=f"their dimension (default: {_SMALL['d']}{larger})")
        add("--seed", type=int, default=0, help="fixes the search (default: 0)")
        add(
            "--timeout", type=float, metavar="SECONDS", help="give up after this, with status 2"
        )
        add("--json", action="store_true", help="print the result as JSON")
        return add

    verdicts, then = "0 no violation found, 1 violation", ", then more if that finds nothing"
    families = "all (the default), separable, common or linear"

    add = command(
        "audit", "search for convex losses on which a rule is not monotone", verdicts, then
    )
    add(
        "--draws",
        type=int,
        help="judge a random rule's expected output, from 200 draws or more",
    )
    add("--steps", type=int, help="judge this many steps; NAME builds a rule with a memory")
    add("--L", type=float, help="search only L-smooth losses, and report the modulus")
    add("--mu", type=float, help="with --L, the losses' strong convexity (default: 0)")
    add("--family", help=f"with --L: {families}")

    add = command(
        "threshold", "search for the least L/mu at which a rule fails", verdicts, then
    )
    add("--family", help=f"the losses: {families}")

    add = command(
        "sensitivity", "search for the most that one input moves a rule", "0 a result", ""
    )
    add("--C", type=float, required=True, help="the bound on every input's length")
    add("--rho", type=float, required=True, help="the longest move of one input")
    return parser


def _write(text: str, stream: TextIO) -> bool:
    """Print, and tell whether that worked: the reader may have gone, or the disk be full."""
    try:
        print(text, file=stream, flush=True)
    except (OSError, ValueError) as error:
        with contextlib.suppress(OSError):
            stream.close()  # or Python would flush it again on exit, and exit with 120
        if stream is not sys.stderr and not isinstance(error, BrokenPipeError):
            _write(f"nonaffine: could not write the report: {error}", sys.stderr)
        return False
    return True


def _supervise(timeout: float | None, options: dict[str, Any]) -> tuple[int, str]:
    """Run the worker, and return the status and the text that it reports."""
    if timeout is not None and not 0 < timeout < math.inf:
        raise ValueError(f"--timeout must be a positive number of seconds, got {timeout}")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        job = json.dumps([sys.path, str(report), options], default=str)
        worker = subprocess.Popen(
            [sys.executable, "-P", "-c", _WORKER, job],
            stdin=subprocess.PIPE,  # closed when we go, however we go
            stdout=2,  # what the rule prints goes to standard error, and stays out of the report
            start_new_session=True,
        )
        with worker:
            try:
                reason = f"the rule ended its process, with status {worker.wait(timeout)}"
            except subprocess.TimeoutExpired:
                reason = (
                    f"no result after {timeout:g} seconds; raise --timeout if the rule is slow"
                )
            finally:
                worker.kill()
                _kill_group(worker.pid)
        return json.loads(report.read_bytes()) if report.exists() else (_FAILED, reason)


def _kill_group(leader: int) -> None:
    """End the worker's process group, which holds any processes that the rule started."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _work(report: str, options: dict[str, Any]) -> None:
    """Audit the rule, as the worker, and leave the status and the text in the file ``report``."""
    threading.Thread(target=_follow_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    target, as_json, pid = options.pop("rule"), options.pop("json"), os.getpid()
    try:
        status, result, passed = _answer(options.pop("command"), _load(target), options)
        if as_json:
            text = json.dumps({**_plain(result), "also_tried": passed}, default=_plain)
        else:
            text = str(result)
            if passed:
                text += f"\nNo violation was found at {_named(passed)}."
    except BaseException as error:
        status, text = _FAILED, str(error) or repr(error)
    if os.getpid() == pid:  # and not a copy that the rule forked
        draft = Path(report).with_suffix(".part")
        draft.write_text(json.dumps([status, text]))
        draft.replace(report)
    deadline = threading.Timer(_GRACE, os._exit, [0])
    deadline.daemon = True
    deadline.start()


def _answer(command: str, rule: Any, options: dict[str, Any]) -> tuple[int, Any, Sizes | None]:
    """Return the status, the result, and the other size that was tried without a violation."""
    given = {name: size for name in _SMALL if (size := options.pop(name)) is not None}
    small = _SMALL | given
    if command == "sensitivity":
        return _PASSED, sensitivity(rule, small["n"], small["d"], **options), None

    search: Callable[..., Any] = audit if command == "audit" else threshold
    result = search(rule, **small, **options)
    large = _larger(given, in_a_class=command == "threshold" or options["L"] is not None)
    if result.witness or large == small:
        return _VIOLATION if result.witness else _PASSED, result, None
    try:
        second = search(rule, **large, **options)
    except ValueError as error:
        raise ValueError(
            f"no violation was found at {_named(small)}, but at {_named(large)}, {error}; to try "
            "one size only, pass -n and -d"
        ) from error
    return (_VIOLATION, second, small) if second.witness else (_PASSED, result, large)


def _larger(given: Sizes, *, in_a_class: bool) -> Sizes:
    """Return the second size, in which what the user left open grows as far as the cost allows."""
    large = _LARGE_IN_A_CLASS if in_a_class else _LARGE
    sizes, entries = _SMALL | given, math.prod(large.values())
    for name, other in ("n", "d"), ("d", "n"):
        if name not in given:
            sizes[name] = max(sizes[name], min(large[name], entries // sizes[other]))
    return sizes


def _named(sizes: Sizes) -> str:
    return f"n={sizes['n']}, d={sizes['d']}"


def _follow_parent(pipe: int) -> None:
    """Wait until the command has gone, and then end the worker too."""
    os.read(pipe, 1)
    _kill_group(os.getpid())
    os._exit(_FAILED)


def _load(target: str) -> Any:
    source, _, name = target.rpartition(":")  # the last colon, as a drive letter has one too
    if not source or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError("name the rule as FILE.py:NAME or MODULE:NAME")
    is_file = source.endswith(".py") or "/" in source or "\\" in source
    if is_file and not Path(source).is_file():
        raise ValueError(f"there is no file {source}")
    sys.path.insert(0, str(Path.cwd()))
    try:
        module = (
            _import_file(Path(source).resolve())
            if is_file
            else pkgutil.resolve_name(f"{source}:")
        )
    except SystemExit as stop:
        raise ValueError(
            f"{source} called sys.exit({stop.code!r}) while it was imported; "
            "move that code under `if __name__ == '__main__':`"
        ) from None
    except Exception as error:
        raise ValueError(f"importing {source} raised {type(error).__name__}: {error}") from None
    try:
        return attrgetter(name)(module)
    except AttributeError as error:
        known = [
            k for k in dir(error.obj) if k[0] != "_" and callable(getattr(error.obj, k, None))
        ]
        listed = f"; it has {', '.join(known)}" if 0 < len(known) <= _MOST_LISTED else ""
        raise ValueError(f"{source} has no {name}{listed}") from None


def _import_file(path: Path) -> ModuleType:
    """Import a file so that it finds its neighbours, by absolute or by relative imports.

    It stays in ``sys.modules``, unlike under ``runpy``, so that the rule can still be pickled.
    """
    root = path.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    sys.path[:0] = [str(root), str(path.parent)]
    if root == path.parent and root.is_relative_to(Path.cwd()):
        root = Path.cwd()  # a package needs no __init__.py
    parts = [*path.parent.relative_to(root).parts, path.stem]
    name = ".".join(parts)
    if name in sys.modules or "." in path.stem:  # such as a file called random.py
        name = ".".join([*parts[:-1], "_audited_rule"])
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("the file's name must end in .py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _plain(value: Any) -> Any:
    """Turn the result and its parts into what JSON can hold, under their attribute names."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, Witness):
        losses = {"hessians": value.losses.hessians, "linear": value.losses.linear}
        return {**vars(value), "losses": losses, "size": value.size}
    # JSON has no infinity.
    return {
        k: None if isinstance(v, float) and math.isinf(v) else v for k, v in vars(value).items()
    }
