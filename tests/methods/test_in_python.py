"""A method written in Python works wherever a method does."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import driftswarm as ds

BOX = [(-5.0, 5.0), (0.1, 0.7), (3.0, 3.0)]


class Evolution:
    def __init__(self, bounds, maximize, rng, size=6):
        self.low, self.high = np.transpose(bounds)
        self.sign, self.rng, self.size = -1 if maximize else 1, rng, size
        self.x, self.step, self.loss = rng.uniform(self.low, self.high), 0.3, np.inf

    def ask(self):
        moves = self.step * (self.high - self.low) * self.rng.normal(size=(self.size, len(self.x)))
        self.size += self.size > 250  # Past the room that the first batch asked for.
        return np.clip(self.x + moves, self.low, self.high)

    def tell(self, points, values):
        best = np.argmin(self.sign * values)
        self.step *= 1.3 if self.sign * values[best] < self.loss else 0.7
        if self.sign * values[best] < self.loss:
            self.x, self.loss = points[best], self.sign * values[best]

    def notify_change(self):
        self.loss, self.step = np.inf, 0.3


def bowl(x):
    return (x[0] - 1.0) ** 2 + (x[1] - 0.3) ** 2


def by_hand(count, size=6):
    method, seen = Evolution(BOX, False, np.random.default_rng(0), size), []
    while len(seen) < count:
        points = method.ask()
        method.tell(points, np.array(list(map(bowl, points))))
        seen.extend(map(bowl, points))
    return seen[:count]


def solve(function=bowl, **options):
    return ds.minimize(function, BOX, **{"method": Evolution, "max_evals": 100, "rng": 0} | options)


def test_every_loop_visits_the_methods_own_points(tmp_path):
    with ThreadPoolExecutor(3) as executor:
        solve(max_evals=45, checkpoint=tmp_path / "run")
        results = [
            solve(),
            solve(numba.njit(bowl)),
            solve(lambda rows: bowl(rows.T), batch=True),
            solve(workers=executor),
            solve(checkpoint=tmp_path / "run", rng=None),
        ]
    for result in results:
        assert result.trials["fun"].tolist() == by_hand(100)
        assert result.method == "Evolution"


def test_a_batch_may_grow():
    result = solve(method=lambda *given: Evolution(*given, size=255), max_evals=1500)
    assert result.trials["fun"].tolist() == by_hand(1500, 255)


def test_it_takes_every_kind_of_variable_and_constraints():
    space = {
        "rate": ds.Real(1e-3, 1e9, log=True),
        "n": ds.Integer(1, 8),
        "kind": ds.Choice(["a", "b"]),
    }
    result = ds.maximize(
        lambda p: -((np.log10(p["rate"]) - 2) ** 2) + p["n"] + (p["kind"] == "b"),
        space,
        method=Evolution,
        constraints=LinearConstraint([0, 1, 0], 0, 5),
        x0={"rate": 1, "n": 5, "kind": "b"},
        max_evals=600,
        rng=0,
    )
    assert result.x == {"rate": pytest.approx(100, rel=1e-3), "n": 5, "kind": "b"}


def test_an_optimizer_tells_it_of_changes_and_saves_it(tmp_path):
    def play(optimizer, shift):
        for _ in range(300):
            points = optimizer.ask(4)
            optimizer.tell(points, [bowl(x - shift) for x in points])
        optimizer.tell(points := optimizer.ask(1), [bowl(points[0] - shift)])

    optimizer = ds.Optimizer(BOX, Evolution, rng=0)
    play(optimizer, 0)
    optimizer.notify_change()
    optimizer.save(tmp_path / "saved")
    with pytest.raises(ValueError, match="Evolution; pass it as method"):
        ds.Optimizer.load(tmp_path / "saved")
    twin = ds.Optimizer.load(tmp_path / "saved", method=Evolution)
    for each in (optimizer, twin):
        play(each, 0.2)
    assert (
        twin.best.x.tolist() == optimizer.best.x.tolist() == pytest.approx([1.2, 0.5, 3], abs=1e-3)
    )


def test_its_mistakes_reach_the_caller():
    class Broken(Evolution):
        def tell(self, points, values):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        solve(method=Broken, on_error="skip")
    with pytest.raises(TypeError, match="ask and tell"):
        solve(method=lambda *_: 3)
