"""`driftswarm minimize`."""

import contextlib
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

BOWL = 'BEGIN { print "working"; print ({x} - 2)^2 + ({n} - 3)^2 + ("{kind}" == "b" ? 0 : 9) }'
VARIABLES = ["--var", "x=0.01:100:log", "--var", "n=1:8:int", "--var", "kind=a; b,b"]
SMALL = ["--method", "pso", "--set", "particles=10", "--seed", "0"]
COMMAND = [sys.executable, "-m", "driftswarm", "minimize", *SMALL]


def tune(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)


def test_it_tunes_a_program_and_resumes(tmp_path):
    options = [*VARIABLES, "--json", "--checkpoint", tmp_path / "run.ckpt"]
    assert tune(*options, "--max-evals", "50", "--", "awk", BOWL).returncode == 0
    ran = tune(*options, "--max-evals", "200", "--workers", "2", "--", "awk", BOWL)
    result = json.loads(ran.stdout)
    assert "after 50 evaluations" in ran.stderr
    assert result["x"] == {"x": pytest.approx(2, abs=0.05), "n": 3, "kind": "b"}
    assert (result["nfev"], result["success"]) == (200, True)


def test_maximize_from_x0():
    ran = tune("--var", "x=-1:3", "--maximize", "--x0", "x=3", "--target", "3", "--", "echo", "{x}")
    assert ran.stdout.startswith("best value: 3.0\n  x = 3.0\nevaluations: 1 ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "sh", "-c", "echo mesh >&2; exit 3", "{x}"], "mesh\ndriftswarm: error: sh -c"),
        (["--", "echo", "loss={x}"], "on its last line, not a number"),
        (["--", "echo", "{y}"], "never uses the variable {x}"),
        (["--", "./nothing-here", "{x}"], "was not found"),
        (["--var", "y=1", "--", "echo", "{x}"], "write --var as"),
    ],
)
def test_failures_are_explained(arguments, message):
    ran = tune("--var", "x=0:1", *arguments)
    assert ran.returncode == 1
    assert message in ran.stderr
    assert "Traceback" not in ran.stderr


def sleeping(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.name() == "sleep" and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@pytest.mark.parametrize(
    ("how", "workers"), [(signal.SIGTERM, 1), (signal.SIGTERM, 2), (signal.SIGINT, 1)]
)
def test_a_signal_saves_the_run_and_ends_the_program(tmp_path, how, workers):
    """The first run answers. Each later one starts a child that ignores the polite signal."""
    script = "mkdir first && exec echo {x}; (trap '' TERM; exec sleep 100) & wait"
    options = ["--var", "x=0:1", "--workers", str(workers), "--checkpoint", "run.ckpt", "--json"]
    command = [*COMMAND, *options, "--", "sh", "-c", script]
    with psutil.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as cli:
        while len(started := sleeping(cli.children(recursive=True))) < workers:
            assert cli.poll() is None
            time.sleep(0.02)
        cli.send_signal(how)
        assert json.load(cli.stdout)["nfev"] == 1
        assert cli.wait(20) == 128 + how
    assert sleeping(started) == []
    assert (tmp_path / "run.ckpt").exists()
