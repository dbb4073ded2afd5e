"""An `Optimizer` with many points out."""

import contextlib
import copy
import heapq
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds
from driftswarm.engine import in_flight

BOX = [(-5, 5)] * 4
DEFAULTS = ["adaptive", "tracker"]


def valley(x):
    return float(np.sum(np.cumsum(x - 1) ** 2))


def play(optimizer, workers, count, lost=0.0):
    """On a simulated clock. Returns the share of the points that repeated a running one."""
    rng, running, repeats = np.random.default_rng(0), [], 0
    for job in range(count):
        now = 0.0
        if len(running) == workers:
            now, _, point = heapq.heappop(running)
            if rng.random() >= lost:
                optimizer.tell(point, valley(np.array(point)))
        point = optimizer.ask(1)[0].tolist()
        repeats += any(point == other for _, _, other in running)
        heapq.heappush(running, (now + rng.lognormal(), job, point))
    return repeats / count


@pytest.mark.parametrize(
    ("workers", "lost", "goal"), [(16, 0, 1e-8), (4, 0.2, 1e-8), (200, 0, 1e-4)]
)
def test_adaptive_converges_whatever_is_slow_or_lost(workers, lost, goal):
    """With 200 workers, each has only 15 turns."""
    optimizer = ds.Optimizer(BOX, "adaptive", rng=0)
    assert play(optimizer, workers, 3000, lost) < 0.02
    assert optimizer.best.fun < goal


@pytest.mark.parametrize("method", DEFAULTS)
def test_a_default_method_gives_new_points_however_many_are_out(method):
    optimizer = ds.Optimizer(BOX, method, rng=0)
    for _ in range(3):
        points = optimizer.ask(700)
        assert len(points) == 700
        assert len(np.unique(points, axis=0)) > 650
        optimizer.tell(points[:0:-1], list(map(valley, points[:0:-1])))
    assert optimizer.nfev == 3 * 699


@pytest.mark.parametrize("method", DEFAULTS)
def test_a_copy_with_points_out_goes_on_exactly(method, tmp_path):
    optimizer = ds.Optimizer(BOX, method, rng=0)
    play(optimizer, 16, 300)
    out = optimizer.ask(5)
    optimizer.tell(out[3], ds.Outcome(valley(out[3]), constraints=[-1, -2]))
    optimizer.save(tmp_path / "saved")
    twins = optimizer, copy.deepcopy(optimizer), ds.Optimizer.load(tmp_path / "saved")
    for twin in twins:
        twin.tell(out[:3], list(map(valley, out[:3])))
        play(twin, 16, 300)
    assert len({twin.ask(20).tobytes() for twin in twins}) == 1


def test_only_the_oldest_lost_points_are_forgotten(monkeypatch):
    monkeypatch.setattr(in_flight, "MAX_IN_FLIGHT", 100)
    optimizer = ds.Optimizer(BOX, "adaptive", rng=0)
    slow = optimizer.ask(1)
    play(optimizer, 4, 2000)
    optimizer.tell(slow, [9.0])
    points = [optimizer.ask(1) for _ in range(2000)]
    optimizer.tell(points[-100], [9.0])
    optimizer.tell(optimizer.ask(100), np.ones(100))
    with pytest.raises(ValueError, match="count must be at most 100"):
        optimizer.ask(101)
    with pytest.raises(ValueError, match="never asked"):
        optimizer.tell(points[500], [9.0])


@pytest.mark.parametrize("method", [*DEFAULTS, ds.PSO(particles=5), "ladabpso"])
def test_ctrl_c_at_any_line_does_not_stop_the_search(method, interrupting):
    optimizer, rng = ds.Optimizer(BOX, method, rng=0), np.random.default_rng(0)
    play(optimizer, 3, 10)  # Compiles.
    for _ in range(1500):
        with contextlib.suppress(KeyboardInterrupt), interrupting(int(1000 ** rng.random())):
            points = optimizer.ask(3)
            assert len(points) > 0
            optimizer.tell(points, list(map(valley, points)))
    assert optimizer.nfev > 500
    assert optimizer.best.fun == pytest.approx(valley(optimizer.best.x))


@pytest.mark.parametrize("method", ["adaptive", "pso"])
def test_threads_take_turns(method):
    optimizer = ds.Optimizer(BOX, method, rng=0)
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda _: play(optimizer, 1, 2000), range(4)))
    assert optimizer.best.fun == valley(optimizer.best.x) < 1e-3


@pytest.mark.parametrize("method", [*DEFAULTS, "pso"])
def test_constraints_are_met_by_every_point(method, tmp_path):
    plane = LinearConstraint([1, 1, 1, 1], -np.inf, 2)
    optimizer = ds.Optimizer(BOX, method, constraints=plane, x0=[5] * 4, rng=0)
    for round_ in range(400):
        points = optimizer.ask(6)
        assert points.sum(axis=1).max() <= 2 + 1e-8
        optimizer.tell(points, list(map(valley, points)))
        if round_ == 10:
            optimizer.save(tmp_path / "saved")
            with pytest.raises(ValueError, match="pass them to load"):
                ds.Optimizer.load(tmp_path / "saved")
            optimizer = ds.Optimizer.load(tmp_path / "saved", constraints=plane)
    assert optimizer.best.fun == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("method", [*DEFAULTS, "pso"])
def test_constraints_that_nothing_meets_end_an_ask(method):
    never = NonlinearConstraint(lambda x: x @ x, -2, -1)
    with pytest.raises(ValueError, match="broke the constraints"):
        ds.Optimizer(BOX, method, constraints=never, repair=False).ask(1)


def test_an_infeasible_outcome_is_never_best():
    optimizer = ds.Optimizer(BOX, "adaptive", rng=0)
    points = optimizer.ask(3)
    optimizer.tell(points[0], ds.Outcome(-9.0, constraints=[1e-20]))
    assert optimizer.best is None
    optimizer.tell(points[1:], [ds.Outcome(5.0, constraints=[0.0]), 6.0])
    assert optimizer.best.fun == 5


def test_a_good_point_told_from_elsewhere_is_climbed():
    def well(x):
        return min(1.0, 30 * np.sum((x - 2) ** 2))

    optimizer = ds.Optimizer(BOX, "adaptive", rng=0)
    for tick in range(400):
        if tick == 100:
            optimizer.tell([[2.05] * 4], [well(np.full(4, 2.05))], at=[[2.05] * 4])
        optimizer.tell(points := optimizer.ask(1), [well(points[0])])
    assert optimizer.best.fun < 1e-6
