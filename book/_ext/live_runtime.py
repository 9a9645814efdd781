"""The Python that runs in a reader's browser: fetched from its makers, checked, and packed."""

import base64
import gzip
import hashlib
import io
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import nonaffine

PYODIDE = "pyodide-314.0.8.tgz"
NUMPY = "numpy-2.6.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl"
# Pyodide's own package lacks the text of its licence, which its build tool's has.
PYODIDE_LICENCE = "pyodide_build-0.39.2-py3-none-any.whl"
PIP = [
    *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
    *("--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32"),
]
SOURCES = {  # a file's name, the command that fetches it, and its SHA-256
    PYODIDE: (
        ["npm", "pack", "pyodide@314.0.8"],
        "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    ),
    NUMPY: (
        [*PIP, "numpy==2.6.0"],
        "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    ),
    PYODIDE_LICENCE: (
        [*PIP, "pyodide-build==0.39.2"],
        "9041cbb02e561a253674a42aaf90a86c32a11867aee46a9d41d049173604f1d9",
    ),
}
FROM_PYODIDE = [
    *("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm"),
    *("pyodide-lock.json", "python_stdlib.zip"),
]
FILES = [*FROM_PYODIDE, "numpy.whl", "nonaffine.whl", "live-worker.js"]
HERE = Path(__file__).parent
NOTICE = """The Run buttons use these programs, unchanged. Their licences follow.

- Pyodide, under the Mozilla Public License 2.0. Source: https://github.com/pyodide/pyodide
- Python, which Pyodide compiles with Emscripten (MIT licence, https://emscripten.org)
- NumPy
"""


class Unavailable(Exception):
    """The runtime cannot be had here, so the book goes without it."""


def fetch(cache: Path) -> None:
    """Put each source in ``cache`` unless it is there, and check its hash."""
    cache.mkdir(parents=True, exist_ok=True)
    for name, ((program, *words), digest) in SOURCES.items():
        if not (path := cache / name).exists():
            if not (found := shutil.which(program)):
                raise Unavailable(
                    f"{program} is not installed, and is needed to get {name}"
                )
            subprocess.run([found, *words], cwd=cache, capture_output=True)
            if not path.exists():
                raise Unavailable(f"{name} could not be downloaded")
        if hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            path.unlink()
            raise RuntimeError(
                f"{name} does not have its pinned hash, and was deleted"
            )


def _package() -> bytes:
    """Return the package and the cell's runner as one archive."""
    package, out = Path(nonaffine.__file__).parent, io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for path in sorted(package.rglob("*.py")):
            archive.write(path, path.relative_to(package.parent))
        archive.write(HERE / "live_runner.py", "live_runner.py")
    return out.getvalue()


def _licences(cache: Path) -> str:
    texts = [NOTICE]
    for name in PYODIDE_LICENCE, NUMPY:
        with zipfile.ZipFile(cache / name) as wheel:
            for member in wheel.namelist():
                if (
                    "/licenses/" in member
                    and "/vendor/" not in member
                    and member[-1] != "/"
                ):
                    texts.append(f"{member}\n\n{wheel.read(member).decode()}")
    # Every release of Python has the same licence. Windows keeps it one folder up.
    library = Path(sysconfig.get_path("stdlib"))
    for path in library / "LICENSE.txt", library.parent / "LICENSE.txt":
        if path.exists():
            texts.append(f"Python\n\n{path.read_text('utf-8')}")
    return f"\n\n{'=' * 79}\n".join(texts)


def write(cache: Path, target: Path) -> None:
    """Write each file as a script, since a page in a folder may read nothing else."""
    with tarfile.open(cache / PYODIDE) as archive:
        files = {n: archive.extractfile(f"package/{n}").read() for n in FROM_PYODIDE}
    files["numpy.whl"] = (cache / NUMPY).read_bytes()
    files["nonaffine.whl"] = _package()
    files["live-worker.js"] = (HERE / "live-worker.js").read_bytes()
    target.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        text = base64.b64encode(gzip.compress(files[name], 6, mtime=0)).decode()
        (target / f"{name}.js").write_text(
            f'document.currentScript.deliver("{text}");'
        )
    (target / "licences.txt").write_text(_licences(cache), "utf-8")
