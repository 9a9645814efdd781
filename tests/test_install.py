"""Install the package as a user would, away from the checkout, and audit a rule from a file."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
PIP = sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"


def run(*command, cwd, status=0):
    # GIT_DIR, as set inside a hook, would point git at the checkout.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "PYTHONPATH"))}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Return a new repository with the files that git tracks or would, as they now stand."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout, to know which files are the project's")
    copy = tmp_path_factory.mktemp("clone")
    listed = run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    settings = "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for command in ["init"], ["add", "."], [*settings, "commit", "--no-verify", "-m", "Copy"]:
        run("git", *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(clone):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=clone)
    (built,) = (clone / "dist").glob("*.whl")
    return built


def test_the_wheel_holds_the_package_and_nothing_else(wheel, clone):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (metadata,) = (archive.read(x).decode() for x in names if x.endswith("/METADATA"))
    tracked = run("git", "ls-files", "nonaffine", cwd=clone / "src").split()
    assert {name for name in names if ".dist-info/" not in name} == set(tracked)
    needs = [x for x in metadata.splitlines() if x.startswith("Requires-Dist") and ";" not in x]
    assert len(needs) == 1 and "numpy" in needs[0]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_with_numpy_alone_audits_a_file(source, wheel, clone, tmp_path):
    home = tmp_path / "env"
    venv.create(home, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    python, command = (Path(paths["scripts"], name) for name in ("python", "nonaffine"))
    for part in Path(np.__file__).parents[1].glob("numpy*"):  # linked, to save a download
        Path(paths["purelib"], part.name).symlink_to(part, target_is_directory=True)
    target = wheel if source == "wheel" else f"git+{clone.as_uri()}"
    run(*PIP, "--python", shutil.which(python), "install", "--no-compile", target, cwd=tmp_path)

    (tmp_path / "mine.py").write_text(
        "import importlib.util, sys, nonaffine, numpy as np\n"
        "assert nonaffine.__file__.startswith(sys.prefix)\n"
        "assert not any(map(importlib.util.find_spec, ['scipy', 'matplotlib']))\n"
        "def median(g): return np.median(g, axis=0)\n"
        "def second(g): return g[1]\n"
        "def private(g, rng): return np.clip(g, -1, 1).mean(0) + rng.normal(size=2)\n"
    )
    assert run(command, "audit", "mine.py:median", cwd=tmp_path, status=1).startswith(
        "Violation"
    )
    report = run(command, "audit", "mine:second", "-n", "3", "--json", cwd=tmp_path)
    assert json.loads(report)["weights"] == [0, 1, 0]
    report = run(
        command, "threshold", "mine.py:median", "-n3", "-d2", "--json", cwd=tmp_path, status=1
    )
    assert json.loads(report)["value"] == pytest.approx(3 + 8**0.5, rel=0.005)
    # At 200 draws this rule is undecided on half of all seeds.
    options = "-n3", "-d2", "--draws", "1000", "--json"
    report = run(command, "audit", "mine.py:private", *options, cwd=tmp_path, status=1)
    assert json.loads(report)["bound"] < 0
