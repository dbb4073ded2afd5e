"""The real command, stopped in every way, ends with the results of a run that was never stopped."""

import contextlib
import signal
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.posix

RUNS = 60
MODULE = """
    import os, time
    def f(x):
        if os.path.exists(os.path.join(os.path.dirname(__file__), "slowly")):
            open(f"{os.path.dirname(__file__)}/{os.getpid()}.pid", "w").close()
            time.sleep(0.01)
        return float(x @ x)
"""
STUDY = f"""
    runs = {RUNS}
    methods = [{{name = "pso", particles = 5}}]
    problems = [{{name = "paced:f", bounds = {[[-1, 1]] * 200}, max_evals = 10}}]
"""
COMMAND = ["driftswarm", "study", "study.toml", "--out", "out"]


@pytest.fixture
def study(write):
    write("paced.py", MODULE)
    return write("study.toml", STUDY)


@pytest.fixture
def expected(study, run):
    return run(study, "undisturbed").csv.read_text()


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started.append(psutil.Popen(command, cwd=tmp_path, text=True, **quiet | options))
        return started[-1]

    yield start
    for process in reversed(started):
        if process.poll() is None:
            process.kill()
        process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def stored(folder):
    path = folder / "out/results.sqlite"
    if path.exists():
        with contextlib.closing(sqlite3.connect(path)) as db, contextlib.suppress(sqlite3.Error):
            return db.execute("SELECT count(*) FROM runs").fetchone()[0]
    return 0


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("name", "workers"), [("SIGKILL", "2"), ("SIGINT", "2"), ("SIGINT", "1")])
def test_going_on_after_a_signal(study, expected, run, write, start, tmp_path, name, workers):
    slowly = write("slowly", "")
    process = start(
        *COMMAND,
        "--workers",
        workers,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: stored(tmp_path) >= 3)
    children = process.children(recursive=True)
    process.send_signal(getattr(signal, name))
    assert process.wait(30) == (130 if name == "SIGINT" else -signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, children)))
    slowly.unlink()
    kept, report = stored(tmp_path), run(study)
    assert 3 <= kept < RUNS
    assert (report.computed, report.csv.read_text()) == (RUNS - kept, expected)


def test_going_on_after_a_full_disk(study, expected, run, start, tmp_path):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000))

    process = start(*COMMAND, "--workers", "1", preexec_fn=limit_files, stderr=subprocess.PIPE)
    message = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "Is the disk full" in message
    assert "Traceback" not in message
    kept, report = stored(tmp_path), run(study)
    assert 0 < kept < RUNS
    assert (report.computed, report.csv.read_text()) == (RUNS - kept, expected)


def test_dask_finishes_although_a_worker_is_killed(study, expected, write, start, tmp_path):
    distributed = pytest.importorskip("distributed")
    slowly = write("slowly", "")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", *local, "--port", "0", "--scheduler-file", "scheduler.json")
    joining = ["--scheduler-file", "scheduler.json", "--nthreads", "1", "--no-nanny"]
    workers = [start("dask", "worker", *local, *joining) for _ in range(2)]
    with distributed.Client(scheduler_file=str(tmp_path / "scheduler.json")) as client:
        client.wait_for_workers(2, timeout=120)
        address = client.scheduler.address
    process = start(*COMMAND, "--scheduler", address)
    wait_for(lambda: all((tmp_path / f"{worker.pid}.pid").exists() for worker in workers))
    workers[0].kill()
    assert stored(tmp_path) < RUNS
    slowly.unlink()
    assert process.wait(120) == 0
    assert (tmp_path / "out/runs.csv").read_text() == expected
