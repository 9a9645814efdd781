"""Scripts read `nonaffine audit --json`, so its keys stay. New ones may join them."""

import json
import subprocess
import sys

import pytest

KEYS = {"n", "d", "seed", "probes", "scales", "floor", "doubtful", "failure", "outputs"}
KEYS |= {"weights", "offset", "witness", "worst"}


@pytest.mark.parametrize(
    ("rule", "witnesses"), [("mean", []), ("median", ["witness", "worst"])]
)
def test_the_json_keeps_its_keys(rule, witnesses):
    words = ["audit", f"nonaffine.rules:{rule}", "-n3", "-d2", "--json"]
    done = subprocess.run([sys.executable, "-m", "nonaffine", *words], capture_output=True)
    found = json.loads(done.stdout)
    assert set(found) >= KEYS
    for name in witnesses:
        assert set(found[name]) >= {"losses", "theta", "omega", "gap", "size"}
        assert set(found[name]["losses"]) >= {"hessians", "linear"}
