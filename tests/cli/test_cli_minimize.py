"""`driftswarm minimize`."""

import contextlib
import functools
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.posix

BOWL = 'BEGIN { print "working"; print ({x} - 2)^2 + ({n} - 3)^2 + ("{kind}" == "b" ? 0 : 9) }'
VARIABLES = ["--var", "x=0.01:100:log", "--var", "n=1:8:int", "--var", "kind=a; b,b"]
SMALL = ["--method", "pso", "--set", "particles=10", "--seed", "0"]
COMMAND = [sys.executable, "-m", "driftswarm", "minimize", *SMALL]


@pytest.fixture
def tune(command):
    return functools.partial(command, "minimize", *SMALL)


def test_it_tunes_a_program_and_resumes(tune, tmp_path):
    options = [*VARIABLES, "--json", "--checkpoint", tmp_path / "run.ckpt"]
    assert tune(*options, "--max-evals", "50", "--", "awk", BOWL).returncode == 0
    ran = tune(*options, "--max-evals", "200", "--workers", "2", "--", "awk", BOWL)
    result = json.loads(ran.stdout)
    assert "after 50 evaluations" in ran.stderr
    assert result["x"] == {"x": pytest.approx(2, abs=0.05), "n": 3, "kind": "b"}
    assert (result["nfev"], result["success"]) == (200, True)


def test_a_noisy_programs_value_comes_with_its_error(tune):
    options = ["--var", "x=0:1", "--noisy", "--max-evals", "30", "--json"]
    result = json.loads(tune(*options, "--", "sh", "-c", "echo 0.$$ # {x}").stdout)
    assert result["fun_error"] > 0
    assert "noisy" in result["message"]


def test_maximize_from_x0(tune):
    ran = tune("--var", "x=-1:3", "--maximize", "--x0", "x=3", "--target", "3", "--", "echo", "{x}")
    assert ran.stdout.startswith("best value: 3.0\n  x = 3.0\nevaluations: 1 ")


def test_a_name_that_the_output_cannot_encode_loses_no_result(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    options = ["--var", "θ=0:1", "--x0", "θ=1", "--max-evals", "1", "--", "echo", "{θ}"]
    assert subprocess.check_output([*COMMAND, *options]).startswith(b"best value: 1.0\n  ? = 1.0")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "sh", "-c", "echo mesh >&2; exit 3", "{x}"], "mesh\ndriftswarm: error: sh -c"),
        (["--", "echo", "epoch 3 loss={x}"], "on its last line, which has 2 numbers; --pick"),
        (["--", "echo", "{y}"], "never uses the variable {x}"),
        (["--", "./nothing-here", "{x}"], "was not found"),
        (["--var", "y=1", "--", "echo", "{x}"], "write --var as"),
    ],
)
def test_failures_are_explained(tune, arguments, message):
    ran = tune("--var", "x=0:1", *arguments)
    assert ran.returncode == 1
    assert message in ran.stderr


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


def test_kill_9_ends_the_program_of_a_single_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = "echo 7 loss {x}; mkdir first || { sleep 100 & wait; }"
    command = [*COMMAND, "--var", "x=0:1", "--pick", "loss", "--", "sh", "-c", script]
    with psutil.Popen(command, cwd=tmp_path) as cli:
        while not (started := sleeping(cli.children(recursive=True))):
            assert cli.poll() is None
            time.sleep(0.02)
        cli.kill()
    deadline = time.monotonic() + 30
    while sleeping(started) or list(tmp_path.glob("driftswarm-*")):
        assert time.monotonic() < deadline
        time.sleep(0.02)


BEAM = (
    'BEGIN { printf "{\\"value\\": %.17g, \\"constraints\\": [%.17g], \\"twice\\": %.17g}", '
    "{x}, 2 - {x}, 2 * {x} }"
)


def test_outcomes_a_log_and_a_warm_start(tune, tmp_path):
    log = tmp_path / "log.csv"
    options = ["--max-evals", "30", "--workers", "2", "--asynchronous", "--log", log, "--trials"]
    result = json.loads(tune("--var", "x=0:5", *options, "--", "awk", BEAM).stdout)
    best = min(trial["x"] for trial in result["trials"] if trial["x"] >= 2)
    assert (result["fun"], result["violation"], result["extras"]) == (best, 0, {"twice": 2 * best})
    assert len(result["trials"]) == 30
    ran = tune("--var", "x=0:5", "--warm-start", log, "--max-evals", "1", "--", "awk", BEAM)
    assert ran.stdout.startswith(f"best value: {best}\n  x = {best}\ntwice: {2 * best}\n")


def test_the_least_violation_is_reported(tune):
    ran = tune("--var", "x=0:1", "--x0", "x=1", "--max-evals", "5", "--", "awk", BEAM)
    assert ran.stdout.startswith("least violation: 1.0\n  x = 1.0\ntwice: 2\n")
    assert ran.returncode == 1


def test_a_changed_program_is_refused_on_resuming(tune, tmp_path):
    options = ["--var", "x=0:1", "--checkpoint", tmp_path / "run.ckpt", "--max-evals", "5", "--"]
    assert tune(*options, "echo", "{x}").returncode == 0
    ran = tune(*options, "echo", "1{x}")
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "--warm-start" in ran.stderr


OWN_METHOD = """
class Steps:
    def __init__(self, bounds, maximize, rng, particles):
        self.x, self.step = 0.0, 1 / particles

    def ask(self):
        self.x += self.step
        return [[self.x]]

    def tell(self, points, values):
        pass
"""


def test_a_method_written_in_python(tune, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(OWN_METHOD)
    monkeypatch.chdir(tmp_path)
    options = ["--method", "mine:Steps", "--set", "particles=8", "--max-evals", "3", "--trials"]
    result = json.loads(tune("--var", "x=0:1", *options, "--", "echo", "{x}").stdout)
    assert [trial["x"] for trial in result["trials"]] == [0.125, 0.25, 0.375]
