import dataclasses
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from nonaffine import audit, rules
from nonaffine.auditing import Audit
from nonaffine.cli import main

COMMAND = sys.executable, "-m", "nonaffine", "audit"
RULES = """
import numpy as np

def mean(g): return g.mean(axis=0)
def median(g): return np.median(g, axis=0)
def broken(g): raise KeyError("layer")
class Server:
    rule = staticmethod(median)
number = 3
def noisy(g, rng): return np.median(g, axis=0) + rng.normal(size=g.shape[1])
def signs(g): return np.sign(g.mean(axis=0))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(RULES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    return tmp_path


@pytest.mark.parametrize(
    ("rule", "status", "start"),
    [
        ("mine.py:mean", 0, "No violation found"),
        ("mine:median", 1, "Violation"),
        ("mine.py:Server.rule", 1, "Violation"),
    ],
)
def test_exit_status_and_account(rule, status, start, capsys):
    assert main(["audit", rule, "--timeout", "300"]) == status
    out, err = capsys.readouterr()
    assert out.startswith(start) and "n=7, d=3" in out and not err


def test_json_has_the_results_attributes(capsys):
    assert main(["audit", "nonaffine.rules:median", "-n5", "-d2", "--seed=4", "--json"]) == 1
    report, result = json.loads(capsys.readouterr().out), audit(rules.median, 5, 2, seed=4)
    assert list(report) == [*(field.name for field in dataclasses.fields(Audit)), "also_tried"]
    assert report["worst"]["size"] == result.worst.size and report["weights"] is None
    w = report["witness"]
    H, b = (np.array(w["losses"][key]) for key in ("hessians", "linear"))
    change = np.median(H @ w["theta"] + b, axis=0) - np.median(H @ w["omega"] + b, axis=0)
    assert np.subtract(w["theta"], w["omega"]) @ change == w["gap"] < 0


def test_the_default_size_does_not_clear_a_rule_that_trims_a_tenth(folder, capsys):
    source = (
        "from nonaffine import rules\ndef rule(g): return rules.trimmed_mean(g, len(g) // 10)"
    )
    (folder / "tenth.py").write_text(source)
    assert main(["audit", "tenth.py:rule"]) == 1
    assert "n=100" in capsys.readouterr().out
    assert main(["audit", "tenth.py:rule", "-n7", "-d3"]) == 0


def test_threshold_and_sensitivity_have_json_and_the_same_statuses(capsys):
    def report(arguments, status):
        assert main([*arguments.split(), "-n3", "-d2", "--json"]) == status
        return json.loads(capsys.readouterr().out or "null", parse_constant=pytest.fail)

    failed = report("threshold mine:median", 1)
    assert failed["value"] == pytest.approx(3 + 8**0.5, rel=1e-3)
    assert failed["witness"]["gap"] < 0
    passed = report("threshold mine:median --family separable", 0)
    assert passed["value"] is None and passed["witness"] is None
    moved = report("sensitivity mine:mean --C 1 --rho 0.3", 0)
    assert moved["value"] == pytest.approx(0.1) and len(moved["witness"]["inputs"]) == 3
    assert report("threshold mine:broken", 2) is None
    assert report("sensitivity mine:mean --C 1 --rho -1", 2) is None


def test_a_forgotten_steps_is_named_and_a_relative_import_works(folder, capsys):
    (folder / "make.py").write_text("def rule(rate=0.9): return lambda g: g[0]")
    assert main(["audit", "make.py:rule"]) == 2
    assert "steps" in capsys.readouterr().err
    (folder / "server").mkdir()
    (folder / "server/maths.py").write_text("from mine import median")
    (folder / "server/rules.py").write_text("from .maths import median")
    assert main(["audit", "server/rules.py:median"]) == 1


def test_the_options_reach_the_audit(folder, capsys):
    def report(arguments, status):
        assert main(["audit", *arguments.split(), "-n3", "-d2", "--json"]) == status
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    separable = report("mine:median --mu 1 --L 9 --family separable", 0)
    assert separable["modulus"] == pytest.approx(1) and separable["jumps"] is False
    jump = report("mine:signs --L 1", 1)
    assert jump["jumps"] is True and jump["modulus"] is None
    (folder / "factory.py").write_text("from mine import noisy\ndef make(): return noisy")
    both = report("factory:make --draws 200 --steps 2", 1)
    assert both["bound"] < 0 and both["history"] == [] and both["modulus"] is None


@pytest.mark.parametrize(
    "text",
    [
        "import atexit, os; atexit.register(os._exit, 1)",
        "import threading; threading.Thread(target=threading.Event().wait).start()",
        "import sys; sys.stdout.close(); sys.stderr.close()",
    ],
)
def test_what_the_rule_leaves_behind_does_not_change_the_status(text, folder):
    (folder / "untidy.py").write_text(f"{text}\nfrom mine import mean")
    assert main(["audit", "untidy.py:mean", "-n2"]) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("end", ["timeout", "kill"])
def test_no_process_outlives_the_command(end, folder):
    (folder / "stuck.py").write_text(
        "import subprocess, time\nsubprocess.Popen(['sleep', '100'])\n"
        "print('started', flush=True)\ntime.sleep(100)"
    )
    line = [*COMMAND, "stuck.py:rule", "--timeout", "2" if end == "timeout" else "100"]
    environment = {**os.environ, "TMPDIR": str(folder)}
    with subprocess.Popen(line, stderr=subprocess.PIPE, env=environment) as command:
        if end == "kill":
            assert b"started" in command.stderr.readline()
            command.kill()
        command.communicate(timeout=50)  # returns once no process holds the pipe
    assert command.returncode == (2 if end == "timeout" else -9)


@pytest.mark.parametrize(("stream", "rule"), [("stdout", "mean"), ("stderr", "broken")])
def test_a_closed_pipe_gives_status_2_quietly(stream, rule):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writer}
    done = subprocess.run([*COMMAND, f"mine:{rule}", "-n2"], **streams)
    os.close(writer)
    assert done.returncode == 2 and not done.stdout and not done.stderr


def test_json_stays_valid_when_the_file_prints(folder):
    chatty = "import os\nprint('hello')\nos.write(1, b'from C')\n"
    (folder / "loud.py").write_text(chatty + "def rule(g):\n print(1)\n return g[1]")
    command = [*COMMAND, "loud.py:rule", "-n2", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["weights"] == [0, 1]
    assert "hello" in done.stderr and "from C" in done.stderr


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("lib/rule.py", "from neighbour import mean"),
        ("lib/random.py", "import random\nrandom.seed\nfrom neighbour import mean"),
        ("lib/rule.v2.py", "from neighbour import mean"),
        ("pack/rule.py", "from .neighbour import mean"),
        ("pack/rule.py", "from pack.neighbour import mean"),
        pytest.param(
            "C:/rule.py",
            "from neighbour import mean",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="tmp_path has a drive"),
        ),
    ],
)
def test_a_file_can_import_its_neighbours(file, text, folder):
    path = folder / file
    path.parent.mkdir()
    path.write_text(text)
    path.with_name("neighbour.py").write_text(RULES)
    if file.startswith("pack"):
        path.with_name("__init__.py").touch()
    assert main(["audit", f"{path}:mean"]) == 0


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("mine.py", "", "FILE.py:NAME or MODULE:NAME"),
        (r"C:\rules\mine.py", "", "FILE.py:NAME or MODULE:NAME"),
        (r"C:\rules\absent.py:mean", "", r"there is no file C:\rules\absent.py"),
        ("absent:mean", "", "No module named 'absent'"),
        ("mine.py:meen", "", "has no meen; it has Server, broken, mean, median, noisy, signs"),
        ("mine.py:number", "", "must be a callable"),
        ("mine.py:broken", "", "the rule raised KeyError('layer')"),
        ("mine.py:mean --mu 1", "", "needs L"),
        ("mine.py:mean --timeout nan", "", "--timeout must be a positive"),
        ("bad.py:rule --timeout 1", "def rule(g):\n while True: pass", "after 1 seconds"),
        ("bad.py:rule", "import os\ndef rule(g): os._exit(1)", "ended its process"),
        ("bad.py:rule", "import os\nos._exit(0)", "ended its process"),
        ("bad.py:rule", "def rule(g): raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("bad.py:rule", "def rule(g): input()", "EOFError"),
        ("mine.py:mean -d1", "", "d must be at least 2"),
        ("bad.py:rule", "import absent", "importing bad.py raised ModuleNotFoundError"),
        ("bad.py:rule", "def rule(", "SyntaxError"),
        ("bad.py:rule", "import sys; sys.exit(0)", "called sys.exit(0)"),
    ],
)
def test_errors_exit_with_2_and_one_line(arguments, text, message, folder, capsys):
    (folder / "bad.py").write_text(text)
    assert main(["audit", *arguments.split(), "--json"]) == 2
    out, err = capsys.readouterr()
    assert not out and message in err and err.count("\n") == 1
