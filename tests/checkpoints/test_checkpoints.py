"""Nothing is lost, and nothing is paid for twice."""

import functools
import signal
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import driftswarm as ds
from driftswarm.checkpoints import file

BOX = [(-5, 5)] * 3
SMALL = ds.PSO(particles=20)
RING = NonlinearConstraint(lambda x: [x[0] ** 2 + x[1] ** 2, np.sin(3 * x[2])], [4, 0.5], [4, 1])


def bowl(x):
    return (x[0] - 1.0) ** 2 + (x[1] - 2.0) ** 2 + (x[2] - 3.0) ** 2


class Fragile:
    def __init__(self, breaks_at=()):
        self.points, self.breaks_at = [], set(breaks_at)

    def __call__(self, x):
        if len(self.points) in self.breaks_at:
            self.breaks_at.remove(len(self.points))
            raise KeyboardInterrupt
        self.points.append(x.tolist())
        return np.nan if x[0] < -3 else bowl(x)


def solve(function=bowl, bounds=BOX, **options):
    return ds.minimize(function, bounds, **{"method": SMALL, "max_evals": 300, "rng": 0} | options)


def without_repeats(points):
    return list(dict.fromkeys(map(tuple, points)))


def summary(result):
    return (
        result.x.tolist(),
        result.fun,
        result.nfev,
        result.n_failed,
        str(result.history),
        result.trials["x0"].tolist(),
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "dpsola"},
        {"method": ds.methods.DEFAULT_STATIC, "x0": [0.1, 0.2, 0.3]},
        {"method": "tracker"},
        {"constraints": RING, "x0": [0.1, 0.2, 0.3]},
        {"bounds": [ds.Integer(-500, 500)] * 3},
    ],
)
def test_an_interrupted_run_is_the_same_run(path, options, capsys):
    whole, broken = Fragile(), Fragile([0, 7, 20, 133])
    expected = solve(whole, **options)
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            solve(broken, checkpoint=path, **options)
    assert summary(solve(broken, checkpoint=path, **options)) == summary(expected)
    assert summary(solve(broken, checkpoint=path, **options)) == summary(expected)
    # Each resumption measures at most two stored points again.
    assert without_repeats(broken.points) == without_repeats(whole.points)
    assert len(broken.points) <= len(whole.points) + 10
    assert "after 300 evaluations." in capsys.readouterr().err
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("function", [bowl, numba.njit(bowl)])
def test_a_larger_budget_extends_a_run(path, function):
    solve(function, checkpoint=path, max_evals=110)
    assert summary(solve(function, checkpoint=path)) == summary(solve(function))


KILLED = """
import os, signal, sys, driftswarm as ds
parent = os.getpid()
def slow(x):
    with open("calls", "a") as calls:
        print(x.tolist(), file=calls)
    if len(open("calls").readlines()) >= 47 and not os.path.exists("killed"):
        open("killed", "w").close()
        os.kill(parent, signal.SIGKILL)
    return x @ x
r = ds.minimize(slow, [(-5, 5)] * 3, method=ds.PSO(particles=20), max_evals=100, rng=0,
                checkpoint="run.ckpt", workers=int(sys.argv[1]))
print(r.fun)
"""


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.posix
def test_kill_9_costs_only_the_evaluations_under_way(tmp_path, workers):
    command = [sys.executable, "-c", KILLED, str(workers)]
    run = functools.partial(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True)
    assert run().returncode == -signal.SIGKILL
    with (tmp_path / "run.ckpt.journal").open("ab") as journal:
        journal.write(b"half a record")
    assert float(run().stdout) == solve(lambda x: x @ x, max_evals=100).fun
    assert 100 < len((tmp_path / "calls").read_text().splitlines()) <= 102 + workers


def edited():
    def bowl(x, centre=0):
        return x[0] - 2.0

    bowl.__qualname__ = "bowl"
    return bowl


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bounds": [(-5, 6)] * 3}, "space"),
        ({"bounds": [ds.Integer(-5, 5)] * 3}, "space"),
        ({"method": "dpsola"}, "method"),
        ({"method": ds.PSO(particles=20, inertia=0.5)}, "method"),
        ({"function": np.sum}, "objective"),
        ({"function": edited()}, "objective"),
        ({"function": lambda x, scale: scale * bowl(x), "args": (2,)}, "objective"),
        ({"constraints": RING}, "constraints"),
    ],
)
def test_another_runs_file_is_refused_and_left(path, change, message):
    solve(checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        solve(checkpoint=path, **change)
    with pytest.raises(ValueError, match="direction"):
        ds.maximize(bowl, BOX, method=SMALL, checkpoint=path)
    assert path.read_bytes() == before


def test_damage_is_refused_or_harmless(path):
    solve(checkpoint=path, max_evals=110)
    intact, expected, refused = path.read_bytes(), summary(solve()), 0
    for at in np.random.default_rng(0).integers(1, len(intact), 30):
        flipped = intact[:at] + bytes([intact[at] ^ 0xFF]) + intact[at + 1 :]
        for damaged in (intact[:at], flipped):
            path.write_bytes(damaged)
            try:
                assert summary(solve(checkpoint=path)) == expected
            except file.CheckpointError:
                refused += path.read_bytes() == damaged
    assert refused > 45


def test_a_missing_folder_is_found_out_before_any_evaluation(path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.run"):
        solve(pytest.fail, checkpoint=path.parent / "nowhere" / "run")


def test_a_later_format_is_refused(path):
    with path.open("wb") as stored:
        np.savez(stored, header=np.array(b'{"driftswarm_format": 99}'))
    with pytest.raises(ValueError, match="upgrade"):
        solve(checkpoint=path)
